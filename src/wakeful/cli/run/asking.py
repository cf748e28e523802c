"""What `wakeful run` does about a call or a question that waits: asks, says how to answer, or denies."""

import asyncio
import json
import os
import select
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

from wakeful.cli.host.keyboard import STDIN, can_ask
from wakeful.cli.host.process import end
from wakeful.cli.output.display import Display
from wakeful.cli.output.text import count, one_line, quoted, spelled_out
from wakeful.errors import AlreadyDecided
from wakeful.schema.approvals import Approval, Decision
from wakeful.tools.rules import ASKS_FIRST

if TYPE_CHECKING:
    from wakeful.cli.run.job import Backend

T = TypeVar("T")
Wait = Callable[[], Coroutine[Any, Any, None]]

POLL_SECONDS = 0.05
LONG_RULE = 300
NOBODY_TO_ANSWER = "This run has no terminal to ask on, and was started without --wait-for-approvals."
_WORDS: dict[str, Decision] = {
    **dict.fromkeys(("y", "yes"), "allow"),
    **dict.fromkeys(("a", "always"), "always"),
    **dict.fromkeys(("n", "no"), "deny"),
}
CHAT_MARGINS = 3
_GOES_ON = "  + "


def describe(approval: Approval, stream: TextIO) -> str:
    """The whole subject, behind a margin, so that none of its lines can pass for ours."""
    width = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0
    if approval.kind == "question":
        return f"{spelled_out(approval.agent)} asks:\n{_folded(quoted(approval.subject), width)}"
    lines = [f"  | {spelled_out(line)}" for line in approval.subject.split("\n")]
    if len(lines) > 10 or len(approval.subject) > 800:  # Its start may have scrolled away.
        lines.append(f"  ({count(len(lines), 'line')}, {count(len(approval.subject), 'character')})")
    heading = spelled_out(f"{approval.agent} wants to call {approval.tool} ({approval.why}):")
    return "\n".join([heading, _folded("\n".join(lines), width)])


@lru_cache(1)  # A chat asks at every frame.
def _folded(text: str, width: int) -> str:
    """A row that the terminal wrapped would have no margin. One that goes on from the row above has a `+`."""
    room = width - len(_GOES_ON) - CHAT_MARGINS
    if room < 2:
        return text
    from rich.cells import chop_cells

    rows = []
    for line in text.expandtabs(4).split("\n"):
        margin, rest = line[: len(_GOES_ON)], line[len(_GOES_ON) :]
        rows.append(margin + f"\n{_GOES_ON}".join(chop_cells(rest, room)))
    return "\n".join(rows)


async def attend_to(approval: Approval, backend: "Backend", display: Display, decided: Wait, *, wait: bool) -> None:
    """`decided` returns once it has been decided, wherever that happens."""
    is_question = approval.kind == "question"
    with suppress(AlreadyDecided):
        if can_ask() and sys.platform != "win32":
            await (_get_answer if is_question else _get_decision)(approval, backend, display, decided)
        elif wait or can_ask():
            how = f"answer {approval.id} TEXT" if is_question else f"allow {approval.id}"
            instead = f"(or: deny {approval.id} --reason TEXT)"
            display.warn(f"{describe(approval, sys.stderr)}\nWaiting for: wakeful approvals {how}   {instead}")
        else:
            reason = NOBODY_TO_ANSWER if is_question else _nobody_to_ask(approval)
            await backend.decide(approval.id, "deny", reason=reason)
            display.warn(
                f"{describe(approval, sys.stderr)}\n{'Dismissed' if is_question else 'Denied'}. {spelled_out(reason)}"
            )


async def _get_decision(approval: Approval, backend: "Backend", display: Display, decided: Wait) -> None:
    if ruling := await _ask_until(decided, _ask(approval, display), display):
        await backend.decide(approval.id, ruling[0], reason=ruling[1])


async def _get_answer(question: Approval, backend: "Backend", display: Display, decided: Wait) -> None:
    answer = await _ask_until(decided, _ask_freely(question, display), display)
    if answer:
        await backend.answer(question.id, answer)
    elif answer is not None:
        await backend.decide(question.id, "deny")


def _nobody_to_ask(approval: Approval) -> str:
    rules = ", ".join(json.dumps(rule, ensure_ascii=False) for rule in approval.rules)
    if approval.why.endswith(ASKS_FIRST):  # which `allow` doesn't override
        remedy = "remove that rule from `permissions.ask`"
    else:
        remedy = f"add {rules if 0 < len(rules) <= LONG_RULE else 'a rule for it'} to `permissions.allow`"
    return (
        f"It needs approval ({approval.why}), and this run has no terminal to ask on. The user can {remedy}, "
        "or pass --wait-for-approvals and answer with `wakeful approvals`."
    )


async def _ask_until(decided: Wait, ask: Coroutine[Any, Any, T], display: Display) -> T | None:
    with display.held():
        asking, waiting = asyncio.create_task(ask), asyncio.create_task(decided())
        try:
            await asyncio.wait([asking, waiting], return_when=asyncio.FIRST_COMPLETED)
        finally:
            await end(asking)
            await end(waiting)
            if asking.cancelled():
                _drop_typed()  # or half an answer would go to the shell
                display.prompt("\nThat no longer waits for an answer.\n" if not waiting.cancelled() else "\n")
    return None if asking.cancelled() else asking.result()


async def _ask(approval: Approval, display: Display) -> tuple[Decision, str | None]:
    _drop_typed()  # What was typed before the question is no answer to it.
    rules = one_line(", ".join(approval.rules), 60)
    display.prompt(f"\n{describe(approval, sys.stderr)}\n")
    while True:
        display.prompt(f"  y  allow once\n  a  allow always: {rules}\n  n  deny; a reason may follow the n\nAllow? ")
        line = await _read_line()
        if not line:
            display.prompt("\n")
            return "deny", "The user's terminal closed its input."
        word, _, reason = line.strip().partition(" ")
        decision = _WORDS.get(word.lower().rstrip(",:"))
        if decision == "deny" or (decision and not reason):  # "a bad idea" is no `always`
            return decision, reason.strip() or None


async def _ask_freely(question: Approval, display: Display) -> str:
    _drop_typed()
    display.prompt(f"\n{describe(question, sys.stderr)}\nAnswer (an empty line dismisses): ")
    line = await _read_line()
    if not line.endswith("\n"):
        display.prompt("\n")
    _drop_typed()  # or the rest of a paste would go to the shell
    return line.strip()


async def _read_line() -> str:
    """The terminal does the editing, and has nothing to read until a line is complete."""
    # Polled, since uvloop makes what it watches non-blocking, and standard error and the shell share that flag.
    while not select.select([STDIN], [], [], 0)[0]:
        await asyncio.sleep(POLL_SECONDS)
    try:
        return os.read(STDIN, 2**16).decode(errors="replace")
    except OSError:  # The terminal has hung up.
        return ""


def _drop_typed() -> None:
    import termios

    with suppress(termios.error):  # The terminal has hung up.
        termios.tcflush(STDIN, termios.TCIFLUSH)
