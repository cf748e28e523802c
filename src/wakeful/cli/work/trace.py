"""The work of `wakeful trace`: what became of a job, for somebody who wasn't watching."""

import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator

from msgspec import Struct

from wakeful.cli.host.lookup import find_session, find_trace
from wakeful.cli.host.reach import Backend, interrupted_among, reach
from wakeful.cli.output.display import cost, dollars, duration
from wakeful.cli.output.listing import Cell, Toned, every, local_time, painted, say, say_json, say_table, write
from wakeful.cli.output.states import doing, name_of, state_of
from wakeful.cli.output.team import Tone
from wakeful.cli.output.text import count, job_in_brief, one_line, quoted, some
from wakeful.cli.run.asking import describe
from wakeful.cli.work.ps import STATE_TONES, advice_on, as_tree, brief_cost, shown_id
from wakeful.core.reports import spend
from wakeful.schema import events as ev
from wakeful.schema.approvals import Approval
from wakeful.schema.records import OPEN_STATES
from wakeful.schema.views import RunInfo, Spend, Trace

_TONES: dict[str, Tone] = {"answered": "wake", "coalesced": "wake", "completed": "wake", "failed": "failure"}


class Failure(Struct):
    session_id: str
    name: str
    reason: str


class Report(Struct, kw_only=True):
    state: str
    """Of the request. A daemon's tick has none, and gives its run's outcome, or `running`."""
    answer: str | None
    failures: list[Failure]
    refused: list[Approval]
    pending: list[Approval]
    interrupted: list[str]
    trace: Trace


async def list_traces(name: str | None, as_json: bool) -> None:
    async with reach(quietly=True) as team:
        traces = await every(team.traces, session_id=None if name is None else (await find_session(team, name)).id)
    if as_json:
        say_json(traces)
    elif traces:
        rows = ((shown_id(t.id), local_time(t.created_at), t.agent, t.state or "-", t.title) for t in reversed(traces))
        say_table(("ID", "STARTED", "AGENT", "STATE", "JOB"), rows)
    else:
        say("There are no traces. `wakeful run AGENT MESSAGE` starts one.")


async def show(name: str | None, as_json: bool) -> None:
    async with reach(quietly=True) as team:
        report = await _gather(team, await team.trace(await find_trace(team, name)))
    if as_json:
        say_json(report)
        return
    trace = report.trace
    names = {session.id: name_of(session) for session in trace.sessions}
    _say_outcome(report, names)
    _heading("Team")
    say_table(("ID", "AGENT", "STEPS", "TOKENS", "COST", "OUTCOME"), _team(report), right=(2, 3, 4), last_width=400)
    branches = {s.branch: names[s.id] for s in reversed(trace.sessions) if s.branch}
    _section("Branches", [f"{one_line(branch)}  by {name}" for branch, name in reversed(branches.items())])
    _section("Failures", list(_failures(report)))
    _section("Waiting for you", [f"{each.id}  {describe(each, sys.stdout)}" for each in report.pending])
    current = [session for session in trace.sessions if session.trace_id == trace.id]
    if advice := advice_on(team, current, set(report.interrupted)):
        say("", *advice)


async def _gather(team: Backend, trace: Trace) -> Report:
    first, names = trace.mail[0], {session.id: name_of(session) for session in trace.sessions}
    state: str = "running"
    answer = None
    if first.kind == "request":
        request = await team.request(first.id)
        state, answer = request.state, request.content or request.note
    elif runs := [run for run in trace.runs if run.session_id == first.session_id]:
        state = runs[-1].outcome or state
        answer = (await _ending(team, runs[-1]))[1] if runs[-1].outcome else None
    failures = [
        Failure(run.session_id, names[run.session_id], (await _ending(team, run))[0])
        for run in trace.runs
        if run.outcome == "failed"
    ]
    asked = [each for each in await every(team.approvals, state="all") if each.trace_id == trace.id]
    return Report(
        state=state,
        answer=answer,
        failures=failures,
        refused=[each for each in asked if each.state in ("denied", "expired")],
        pending=[each for each in asked if each.state == "pending"],
        interrupted=sorted(
            await interrupted_among(team, [each for each in trace.sessions if each.trace_id == trace.id])
        ),
        trace=trace,
    )


async def _ending(team: Backend, run: RunInfo) -> tuple[str, str | None]:
    """Why a run ended, and its last text."""
    reason = None
    async for event in _backwards(team, run.session_id):
        if isinstance(event, ev.RunFinished) and event.run_id == run.id:
            reason = event.reason or ""
        elif reason is not None and isinstance(event, ev.Step | ev.RunStarted):
            return reason, event.text if isinstance(event, ev.Step) else None
    return reason or "", None


async def _backwards(team: Backend, session_id: str) -> AsyncIterator[ev.StoredEvent]:
    before = None
    while events := (await team.log(session_id, before=before)).items:
        for event in events:
            yield event
        before = events[-1].seq


def _say_outcome(report: Report, names: dict[str, str]) -> None:
    trace, first = report.trace, report.trace.mail[0]
    is_open = report.state in (*OPEN_STATES, "running")
    if is_open:
        outcome = "waiting for you" if report.pending else "interrupted" if report.interrupted else "at work"
    else:
        ended = first.settled_at or max((run.finished_at or 0 for run in trace.runs), default=0)
        outcome = f"{report.state} in {duration(max(0, ended - first.created_at))}"
    limits, used = trace.budget.limits, trace.budget
    spent = f"{count(trace.tokens, 'token')}, {cost(Spend(trace.tokens, trace.cost_usd, trace.unpriced_tokens))}"
    if limits.max_cost_usd:
        spent += f" ({used.cost_usd / limits.max_cost_usd:.0%} of its {dollars(limits.max_cost_usd)} budget is used)"
    facts = {
        "job": f"{names.get(first.session_id or '', '?')}: {one_line(job_in_brief(first.text))}",
        "outcome": painted(outcome, _TONES.get(report.state, "warning")),
        "started": local_time(first.created_at),
        "spent": spent,
        "trace": trace.id,
    }
    write("".join(f"{painted(name.ljust(9), 'idle')}{fact}\n" for name, fact in facts.items()))
    if report.answer:
        title = "Latest word" if is_open else "Reason" if report.state in ("failed", "cancelled") else "Answer"
        _section(title, [quoted(report.answer)])


def _team(report: Report) -> Iterator[tuple[Cell, ...]]:
    """What each session did for this trace. It may have gone on to others."""
    trace = report.trace
    runs: defaultdict[str, list[RunInfo]] = defaultdict(list)
    for run in trace.runs:
        runs[run.session_id].append(run)
    mail = {each.id: each for each in trace.mail}
    jobs = {each.session_id: each for each in reversed(trace.mail) if each.kind == "request"}
    for branch, session in as_tree(trace.sessions):
        own, job = runs[session.id], jobs.get(session.id)
        if session.trace_id == trace.id and session.status in ("running", "waiting", "paused"):
            interrupted = session.id in report.interrupted
            tone = STATE_TONES[state_of(session, interrupted=interrupted)]
            outcome = Toned(doing(session, interrupted=interrupted), tone)
        else:
            state = job.state if job else (own and own[-1].outcome) or "idle"
            reply = mail.get(job.reply_id or "") if job and job is not trace.mail[0] and state == "answered" else None
            words = f"{state}: {one_line(reply.text, 100)}" if reply else state
            outcome = Toned(words, "failure" if state == "failed" else "plain")
        spent = spend(*(run.spend for run in own))
        yield (
            Toned(shown_id(session.id), "idle"),
            Toned(branch + name_of(session), "plain"),
            f"{sum(run.steps for run in own):,}",
            f"{spent.tokens:,}",
            brief_cost(spent),
            outcome,
        )


def _failures(report: Report) -> Iterator[str]:
    by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for failure in report.failures:
        by_reason[one_line(failure.reason, 500)].append(failure.name)
    for reason, names in by_reason.items():
        yield f"{some(names)}: {reason}"
    for each in report.refused:
        what = "its question went unanswered" if each.kind == "question" else f"{each.tool} {each.state}"
        yield one_line(f"{each.agent}: {what}: {each.subject}")


def _section(title: str, lines: list[str]) -> None:
    if lines:
        _heading(title)
        say(*lines)


def _heading(title: str) -> None:
    write(f"\n{painted(title, 'caption')}\n")
