"""`wakeful trust`, and the same question at the start of other commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from wakeful.cli.host.keyboard import can_ask
from wakeful.cli.output.text import printable
from wakeful.errors import ConfigError, InvalidInput

if TYPE_CHECKING:
    from wakeful.project.trust import Change


def review(*, yes: bool, revoke: bool) -> None:
    from wakeful.project import trust as records
    from wakeful.project.configuration import wants_of
    from wakeful.project.state import find_project

    if yes and revoke:
        raise InvalidInput("Give --yes or --revoke, not both.")
    workspace = find_project(Path.cwd())
    record = records.record_path(workspace)
    if revoke:
        try:
            record.unlink(missing_ok=True)
        except OSError as error:
            raise ConfigError(f"{record} can't be removed: {error.strerror}") from None
        _say(f"{workspace} is not trusted now.")
        return
    wants = wants_of(workspace)
    if changes := records.changes(wants, records.load(record)):
        _show(workspace, changes)
        if not (yes or can_ask()):
            raise InvalidInput("There is no terminal to ask on. To accept the above: wakeful trust --yes")
        if not (yes or _agrees()):
            _say("Not trusted.")
            raise typer.Exit(1)
    records.save(record, wants)  # what was shown, whatever the files have become meanwhile
    _say("Trusted. A running server uses it from now on." if changes else f"Nothing in {workspace} waits for trust.")


def confirm(workspace: Path) -> None:
    """Ask about whatever in the project waits for trust. With no terminal, say what is ignored."""
    from wakeful.project import trust as records

    if records.trusts_everything():
        return
    import msgspec

    from wakeful.project.configuration import wants_of

    record, wants = records.record_path(workspace), wants_of(workspace)
    trusted = records.load(record)
    if not (changes := records.changes(wants, trusted)):
        return
    if not can_ask():  # this may be a public log, and a value may be a secret
        _say(f"{workspace} is not trusted as it is now, so these are ignored:")
        for subject in dict.fromkeys(change.subject for change in changes):
            _say(f"  {subject}")
        _say(f"To accept them, run `wakeful trust`, or set {records.TRUST_VARIABLE}=1.")
        _mute_the_log_of(records.changes(msgspec.structs.replace(wants, daemons={}), trusted))
        return
    _show(workspace, changes)
    if _agrees():
        records.save(record, wants)
    else:
        _say("Going on without them.")


def _show(workspace: Path, changes: list["Change"]) -> None:
    _say(f"{workspace} wants:")
    for change in changes:
        _say(f"  {change.subject}")
        _say(f"      {change.detail}")
    _say("These can send your keys elsewhere, spend money or run code. Accept them only if you trust their author.")


def _mute_the_log_of(changes: list["Change"]) -> None:
    """The runtime is about to log the same of the settings. What comes to wait later, it still logs."""
    import logging

    from wakeful.project.configuration import ignored

    said = ignored(changes)
    log = logging.getLogger("wakeful")

    def is_news(record: logging.LogRecord) -> bool:
        if repeats := record.getMessage().startswith(said):
            log.filters = [each for each in log.filters if each is not is_news]
        return not repeats

    log.addFilter(is_news)


def _agrees() -> bool:
    print("Trust this project? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


def _say(line: str) -> None:
    print(printable(line.replace("\n", "\\n")), file=sys.stderr)
