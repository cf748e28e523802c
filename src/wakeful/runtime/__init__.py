"""The one public object. The HTTP API and the commands are thin doors onto it."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from wakeful.core import recovery, reports, stopping
from wakeful.errors import Unavailable
from wakeful.execution.roster import Roster
from wakeful.project import state
from wakeful.project.project import Project
from wakeful.runtime import inbox, requests
from wakeful.runtime.access import Access
from wakeful.runtime.deps import with_deps
from wakeful.runtime.lifecycle import Setup, start
from wakeful.runtime.parts import Parts
from wakeful.runtime.paths import absolute
from wakeful.runtime.reading import Reading
from wakeful.runtime.watch import Watch
from wakeful.schema.approvals import Approval, Decision
from wakeful.schema.arguments import ApprovalFilter, CallOptions, last_id, parse_chat
from wakeful.schema.config import Agent, BudgetOverride, Provider, Settings
from wakeful.schema.history import History
from wakeful.schema.images import ImageSource
from wakeful.schema.output_type import OutputType
from wakeful.schema.parse import parse
from wakeful.schema.people import ADMIN, Caller
from wakeful.schema.views import AgentInfo, Page, Request, SessionInfo, Wait
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction
from wakeful.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from wakeful.runtime.daemons import Daemons
    from wakeful.runtime.exchange import Exchanges
    from wakeful.runtime.memory import Memory
    from wakeful.runtime.tasks import Tasks
    from wakeful.runtime.tokens import Tokens
    from wakeful.runtime.upkeep import Upkeep


class Runtime(Reading):
    """Runs a team of agents, for as long as it is entered with `async with`.

    Args:
        project: A folder whose `.wakeful/` is loaded, along with the built-in agents.
        agents: Agents defined in code. They win over the project's.
        providers: Providers defined in code. They win over those of the settings.
        settings: In place of the project's `settings.toml`.
        model: In place of the settings' default model.
        workspace: Where file tools work. Default: the project, else the current folder.
        state_dir: Where the database lives. Default: `WAKEFUL_STATE_DIR`, else a folder for this workspace.
        database_url: `postgresql://...` in place of SQLite. Default: `WAKEFUL_DATABASE_URL`.
        resume: If false, no daemon ticks, and interrupted runs are left alone until a request or `resume` addresses
            their tree.
        deps: Anything that your own tools need, such as a connection pool. They get it as `ToolContext.deps`.
        execute: If false, work is only stored, for another process to do.
    """

    def __init__(
        self,
        project: str | Path | None = None,
        *,
        agents: Sequence[Agent] = (),
        providers: Mapping[str, Provider] | None = None,
        settings: Settings | None = None,
        model: str | None = None,
        workspace: str | Path | None = None,
        state_dir: str | Path | None = None,
        database_url: str | None = None,
        resume: bool = True,
        execute: bool = True,
        deps: object = None,
    ) -> None:
        agents = [with_deps(agent, deps) for agent in agents]
        folder = None if project is None else absolute(project)
        self.workspace = absolute(workspace or folder or ".")
        self.state_dir = absolute(state_dir or state.state_dir(self.workspace))
        self._project = Project(
            folder, agents=agents, providers=providers, settings=settings, model=model, state_dir=self.state_dir
        )
        self._setup = Setup(
            project=self._project,
            workspace=self.workspace,
            state_dir=self.state_dir,
            own_agents=[agent.name for agent in agents],
            has_files=folder is not None,
            resume=resume and execute,
            execute=execute,
            database_url=database_url or state.database_url(),
            metrics=Metrics(),
        )
        self._open: Parts | None = None
        self.caller = ADMIN

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self._open = await start(stack, self._setup)
            self._watch = Watch(self._open)
            self._resources = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._resources.aclose()

    def acting_as(self, caller: Caller) -> Self:
        """This runtime, once entered, with the caller's rights: each method checks its scope, and finds only what is
        the caller's. A `Token` is checked anew at each use.
        """
        self._access.caller.require("admin")
        view = copy(self)
        view.caller = caller
        return view

    async def is_ready(self) -> bool:
        """Whether it takes requests, and its database answers within a second."""
        return await self._parts.is_ready()

    def begin_shutdown(self) -> None:
        """Refuse new requests, and end waits and event streams. Unfinished work continues at the next start."""
        self.caller.require("admin")
        if self._open:
            self._open.begin_shutdown()

    @property
    def settings(self) -> Settings:
        return self._project.settings

    @property
    def scratch_dir(self) -> Path:
        """The folder that this process holds locked: the state folder or, on PostgreSQL, its own part of that."""
        return self._roster.workspace.scratch_dir

    @property
    def _access(self) -> Access:
        return Access(self._parts, self.caller)

    @property
    def _roster(self) -> Roster:
        return self._parts.roster

    @property
    def _parts(self) -> Parts:
        if self._open is None:
            raise Unavailable("The runtime isn't started. Use `async with Runtime(...) as runtime`.")
        return self._open

    @property
    def tasks(self) -> "Tasks":
        from wakeful.runtime.tasks import Tasks

        return Tasks(self._access)

    @property
    def daemons(self) -> "Daemons":
        from wakeful.runtime.daemons import Daemons

        return Daemons(self._access)

    @property
    def memory(self) -> "Memory":
        from wakeful.runtime.memory import Memory

        return Memory(self._access)

    @property
    def upkeep(self) -> "Upkeep":
        from wakeful.runtime.upkeep import Upkeep

        return Upkeep(self._access)

    @property
    def tokens(self) -> "Tokens":
        from wakeful.runtime.tokens import Tokens

        return Tokens(self._access)

    @property
    def exchange(self) -> "Exchanges":
        from wakeful.runtime.exchange import Exchanges

        return Exchanges(self._access)

    @property
    def metrics(self) -> Metrics:
        self.caller.require("metrics")
        return self._setup.metrics

    # Sending

    async def chat(
        self,
        agent: str,
        message: str,
        *,
        images: Sequence[ImageSource] = (),
        history: History = (),
        output_schema: Any = None,
        session_id: str | None = None,
        cwd: str | Path | None = None,
        model: str | None = None,
        wait: Wait = "reply",
        followup: bool = False,
        full_steps: bool = False,
        budget_override: BudgetOverride | Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Request:
        """Send a request to a new session of `agent`, or to `session_id`. It is on disk before this waits or returns.

        `wait` is for the first reply of any kind, for the `final` one, or for `none`. Cancelling the call only ends the
        wait: use `cancel` to stop the work. `output_schema` is a JSON schema or a type, for the final answer to fit.
        """
        parse({"wait": wait, "idempotency_key": idempotency_key}, CallOptions)
        chat = parse_chat(agent, message, session_id, cwd and str(cwd), model, followup, full_steps, budget_override)
        request_id, kind = await requests.send(
            self._access, chat, "chat", images, output_schema, idempotency_key, history
        )
        return await requests.outcome(self._access, request_id, wait, kind)

    async def request(self, request_id: str, *, wait: Wait = "none", output_type: Any = None) -> Request:
        """A request and its latest reply, after waiting as in `chat`. `output_type` is the type it was sent with."""
        parse({"wait": wait}, CallOptions)
        kind = None if output_type is None else OutputType(output_type, "output_type")
        return await requests.outcome(self._access, request_id, wait, kind)

    # Steering

    async def cancel(self, session_id: str, *, tree: bool = True) -> SessionInfo:
        """Stop a session's work, and that of all its descendants. The sessions take new requests afterwards."""
        store = self._access.store("chat")
        await store.write(stopping.cancel, session_id, "Cancelled by a person.", tree=tree)
        return await store.read(reports.session, session_id)

    async def close(self, session_id: str, *, tree: bool = True) -> SessionInfo:
        """Cancel a session, and end it for good. Its history stays."""
        store = self._access.store("chat")
        await store.write(stopping.cancel, session_id, "Closed by a person.", tree=tree, close=True)
        return await store.read(reports.session, session_id)

    async def resume(self, session_id: str) -> SessionInfo:
        """Continue a paused session, and its paused descendants."""
        store = self._access.store("chat")
        await store.write(recovery.resume, session_id)
        if self._parts.recovery.left_alone:
            self._parts.recovery.left_alone.difference_update(await store.read(Queries.tree_ids, session_id))
        return await store.read(reports.session, session_id)

    # Approvals

    async def approvals(
        self,
        *,
        state: Literal["pending", "all"] = "pending",
        session_id: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page[Approval]:
        """The calls and questions that wait for a person, oldest first. With `session_id`, those of its tree."""
        parse({"state": state}, ApprovalFilter)
        after, store = last_id(cursor, limit, "apr_"), self._access.store("read", "approve", share="approvals")
        return await store.read(reports.approvals, after, limit, state == "pending", session_id)

    async def approval(self, approval_id: str) -> Approval:
        return await self._access.store("read", "approve", share="approvals").read(Queries.approval, approval_id)

    async def decide(
        self, approval_id: str, decision: Decision, *, reason: str | None = None, rules: Sequence[str] | None = None
    ) -> Approval:
        """Answer an approval. `always` also grants `rules`, by default its own. The model sees why it was denied."""
        return await inbox.decide(self._access, approval_id, decision, reason, rules)

    async def answer(self, approval_id: str, message: str) -> Approval:
        """Answer a question. To dismiss it instead, deny it."""
        return await inbox.answer(self._access, approval_id, message)

    async def grants(self) -> list[str]:
        """The rules that a person has allowed for always."""
        return await self._access.store("admin").read(Queries.grants)

    async def revoke(self, rule: str) -> None:
        await self._access.store("admin").write(Transaction.delete_grant, rule)

    # Agents

    async def agents(self) -> list[AgentInfo]:
        """By name."""
        return [AgentInfo(name, agent.description) for name, agent in sorted(self._project.agents().items())]

    async def model_for(self, agent: str, model: str | None = None) -> str:
        """The `PROVIDER:MODEL` that a new session of `agent` would use."""
        self._access.check_model(model, agent, "chat")
        return self._roster.usable_models(model, self._roster.agent(agent, "chat")[0])[0]
