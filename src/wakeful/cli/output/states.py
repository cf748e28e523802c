"""A session's state and waits, in words."""

import time
from typing import Literal

from wakeful.cli.output.text import one_line, some
from wakeful.schema.views import SessionInfo

State = Literal["asking", "paused", "interrupted", "running", "waiting", "failed", "cancelled", "idle", "closed"]


def name_of(session: SessionInfo) -> str:
    return one_line(session.instance_name or session.agent, 40)


def state_of(session: SessionInfo, *, interrupted: bool = False) -> State:
    """Finer than `status`, by which a session that waits for a person or a blocking call is `running`."""
    if session.status == "paused":
        return "paused"
    if session.approvals:
        return "asking"
    if interrupted:
        return "interrupted"
    if session.status == "running":
        return "waiting" if any(wait.blocking for wait in session.waits) else "running"
    if session.status != "waiting" and session.outcome in ("failed", "cancelled"):
        return "failed" if session.outcome == "failed" else "cancelled"
    return session.status


def doing(session: SessionInfo, *, interrupted: bool = False) -> str:
    """One printable line, such as `shell make test` or `waiting for scout`. What needs a person comes first."""
    asks, others, helpers = [], [], []
    for wait in session.waits:
        text = one_line(wait.text or "", 120)
        match wait.reason:
            case "paused":
                asks.append(f"paused: {text}" if text else "paused")
            case "approval":
                asks.append(f"needs approval: {one_line(wait.name or '')} {text}")
            case "question":
                asks.append(f"asks: {text}")
            case "reply":
                helpers.append(one_line(wait.name or "a reply", 40))
            case "sleep":
                others.append(f"sleeping until {moment(wait.until)}" if wait.until else "sleeping")
            case "tick":
                others.append(f"next tick at {moment(wait.until)}" if wait.until else "waiting for its next tick")
    if helpers:
        others.insert(0, f"waiting for {some(list(dict.fromkeys(helpers)))}")
    if interrupted:
        return "; ".join(["interrupted", *asks])
    state = state_of(session)
    if state == "running":
        tools = [one_line(f"{tool.name} {tool.preview}", 120) for tool in session.tools]
        others.insert(0, some(tools, limit=1) or "thinking")
    return "; ".join([*asks, *others]) or ("done" if (state, session.outcome) == ("closed", "completed") else state)


def moment(at: float) -> str:
    """Local time, with the date unless that is today."""
    when = time.localtime(at)
    return time.strftime("%H:%M:%S" if when[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M", when)
