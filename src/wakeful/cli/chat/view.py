"""What a chat shows, in its plainest form: the agent's words on standard output, the rest on standard error."""

import sys

from wakeful.cli.output.display import Display, unless_closed
from wakeful.cli.output.text import printable, quoted


class View(Display):
    def message(self, text: str, remark: str = "") -> None:
        """The user's, at the place where the agent read it."""

    def tool(self, name: str, arguments: str) -> None:
        self.note(f"{name} {arguments}".rstrip())

    def mail(self, route: str, kind: str, text: str) -> None:
        self.note(f"{route} ({kind}):\n{quoted(text)}")

    def delta(self, text: str, *, after_gap: bool) -> None:
        """More of the agent's present text. `after_gap`: some of it may have been missed."""

    def start_over(self) -> None:
        """The deltas so far are void."""

    def said(self, text: str | None) -> None:
        """The whole of the agent's present text, or None if it was cut short."""
        if text and text.strip():
            with unless_closed(sys.stdout, BrokenPipeError):
                print(printable(text).rstrip(), flush=True)
