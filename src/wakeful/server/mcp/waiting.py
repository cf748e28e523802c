"""Waiting for a request, and saying meanwhile what its team does."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wakeful.errors import Unauthorized, Unavailable, WakefulError
from wakeful.schema.records import OPEN_STATES
from wakeful.schema.views import Changes, Request, SessionInfo
from wakeful.server.mcp.results import Outcome, activity_of, needs_of, outcome_of

if TYPE_CHECKING:
    from wakeful.runtime import Runtime

Report = Callable[[float, float | None, str | None], Awaitable[None]]
"""Takes the progress, the total and a message."""

REST_SECONDS = 0.5
HEARTBEAT_SECONDS = 10.0
NAMED_SESSIONS = 5


class Wait:
    """It only reads, so ending it at any point leaves the work alone."""

    def __init__(self, runtime: "Runtime", request: Request, report: Report) -> None:
        self._runtime, self._request, self._report = runtime, request, report
        self._team: dict[str, SessionInfo] = {}
        self._news = asyncio.Event()

    async def outcome(
        self, seconds: float, *, until_mid_run: bool = False, until_needed: bool = True, offset: int = 0
    ) -> Outcome:
        """It raises no error of the runtime's, since the model must get the ids whatever happens."""
        trouble = ""
        try:
            if self._is_open:
                await self._load_team()
            if self._is_open and seconds > 0:
                await self._reporting(seconds, self._follow(until_mid_run, until_needed))
        except Unauthorized as error:  # Revoking a token cancels its work, so nothing is known to go on.
            return replace(outcome_of(self._request, [], offset), next=f"The wait ended early: {error} Tell the user.")
        except WakefulError as error:
            trouble = f"The wait ended early: {error}"
        return outcome_of(self._request, needs_of(self._team.values()) if self._is_open else [], offset, trouble)

    @property
    def _is_open(self) -> bool:
        return self._request.state in OPEN_STATES

    async def _reporting(self, seconds: float, work: Awaitable[None]) -> None:
        reports = asyncio.create_task(self._keep_reporting())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(work, seconds)
        finally:
            reports.cancel()

    async def _follow(self, until_mid_run: bool, until_needed: bool) -> None:
        root_id = self._team[self._request.session_id].root_id
        async with aclosing(self._runtime.watch(root_id=root_id)) as stream:
            async for changes in stream:
                if not await self._take(changes):
                    continue
                self._news.set()
                if not self._is_open or (until_mid_run and self._request.kind == "mid_run"):
                    return
                if until_needed and needs_of(self._team.values()):
                    return
        await self._runtime.request(self._request.request_id)  # It raises if the token no longer holds.
        raise Unavailable("The server is stopping, or the token has changed. The request is stored.")

    async def _take(self, changes: Changes) -> bool:
        """Whether any were of this team."""
        if changes.resync:
            await self._load_team()
        ours = set(self._team) if changes.resync else set()
        for session in changes.sessions:
            if known := self._team.get(session.id):
                self._team[session.id] = max(session, known, key=lambda each: each.updated_at)
                ours.add(session.id)
            elif session.parent_id in self._team:
                self._team[session.id] = session
                ours.add(session.id)
        if self._request.session_id in ours:
            self._request = await self._runtime.request(self._request.request_id)
        return bool(ours)

    async def _load_team(self) -> None:
        self._team = {each.id: each for each in (await self._runtime.tree(self._request.session_id)).sessions}

    async def _keep_reporting(self) -> None:
        for count in itertools.count(1):
            self._news.clear()
            await self._report(count, None, self._line())
            await asyncio.sleep(REST_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._news.wait()

    def _line(self) -> str:
        busy = [each for each in self._team.values() if each.status not in ("idle", "closed")]
        parts = [f"{each.instance_name or each.agent} {activity_of(each)}" for each in busy[:NAMED_SESSIONS]]
        if len(busy) > NAMED_SESSIONS:
            parts.append(f"{len(busy) - NAMED_SESSIONS:,} more")
        return f"{', '.join(parts) or self._request.state} ({self._request.request_id})"
