"""The foot of the terminal: what is still changing, the line being typed, and the status."""

import asyncio
import math
import os
import sys
from pathlib import Path

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, Dimension, FormattedTextControl, HSplit, Layout, VerticalAlign, Window
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.renderer import CPR_Support
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar
from rich.text import Text

from wakeful.cli.chat import slash, status
from wakeful.cli.chat.asked import RULINGS, Asked
from wakeful.cli.chat.conversation import Conversation
from wakeful.cli.chat.scrollback import Scrollback
from wakeful.cli.output.display import unless_closed
from wakeful.cli.output.text import one_line

DRAW_SECONDS = 0.05
"""How long one frame may spend on the scrollback."""
UNREAD_ROWS = 3


class Prompt:
    def __init__(self, conversation: Conversation, scrollback: Scrollback, history: Path) -> None:
        self._conversation = conversation
        self._scrollback = scrollback
        self._asked = Asked(conversation, scrollback)
        self._hint = ""
        self._buffer = Buffer(history=FileHistory(history), multiline=True, on_text_changed=self._forget_hint)
        search = SearchToolbar()
        line = Window(
            BufferControl(self._buffer, search_buffer_control=search.control, preview_search=True),
            height=lambda: Dimension(min=1, max=max(1, self._rows // 3)),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=self._prefix,
        )
        above, below = (
            Window(FormattedTextControl(text), dont_extend_height=True) for text in (self._above, self._below)
        )
        self._app: Application[None] = Application(
            # The status is below the cursor: above it, rows that a narrowed window wraps couldn't be erased.
            Layout(HSplit([above, line, search, below], align=VerticalAlign.TOP), line),
            key_bindings=self._keys(),
            style=Style.from_dict({"quiet": "dim", "prompt": "bold ansimagenta"}),
            color_depth=ColorDepth.MONOCHROME if os.environ.get("NO_COLOR") else None,
            erase_when_done=True,
            min_redraw_interval=1 / 30,
            before_render=self._print,
        )
        self._app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED  # Nothing here needs the cursor's row.

    async def run(self) -> None:
        """Returns when the user leaves. Raises `EOFError` or `OSError` if the terminal does."""

        def animate() -> None:
            self._app.create_background_task(self._animate())

        self._conversation.on_change = self._scrollback.on_change = self._app.invalidate
        try:
            await self._app.run_async(pre_run=animate, handle_sigint=False, set_exception_handler=False)
        finally:
            self._scrollback.on_change = self._print_all
            self._print_all()

    @property
    def _rows(self) -> int:
        return self._app.output.get_size().rows

    async def _animate(self) -> None:
        while True:
            await self._conversation.until(lambda: self._conversation.is_busy)
            await asyncio.sleep(status.FRAME_SECONDS)
            self._app.invalidate()

    def _print(self, app: Application[None]) -> None:
        """Unlike `run_in_terminal`, this never leaves raw mode, where a key would be echoed into the output."""
        if not self._buffer.text:
            self._asked.line_is_empty()
        if text := self._scrollback.take(DRAW_SECONDS):
            app.renderer.erase()
            app.output.enable_bracketed_paste()  # or a paste in the meantime would be sent line by line
            app.output.write_raw(text)
        if self._scrollback.is_behind:
            asyncio.get_running_loop().call_soon(app.invalidate)

    def _print_all(self) -> None:
        with unless_closed(sys.stdout):
            print(self._scrollback.take(math.inf), end="", flush=True)

    def _above(self) -> ANSI:
        conversation, width = self._conversation, self._app.output.get_size().columns - 1
        waiting = [(text, "unread") for text in (conversation.story.unread.values() if conversation.story else ())]
        waiting += [(draft.text, "sending") for draft in conversation.drafts]
        lines = [""] if waiting else []
        for text, state in waiting[-UNREAD_ROWS:]:
            row = Text(f"> {one_line(text, max(10, width - 14))}  ({state})", "dim", no_wrap=True)
            lines += self._scrollback.painter.lines(row, width)
        lines += self._asked.lines(width, self._rows // 3)
        room = max(1, self._rows // 2 - len(lines))
        return ANSI("\n".join([*self._scrollback.tail()[-room:], *lines, ""]))

    def _prefix(self, line: int, wraps: int) -> StyleAndTextTuples:
        asked = self._asked.target
        prefix = "answer > " if asked and asked.kind == "question" else "> "
        return [("class:prompt", " " * len(prefix) if line or wraps else prefix)]

    def _below(self) -> StyleAndTextTuples:
        story = self._conversation.story
        rows = status.at_work(story.team, max(1, self._rows // 6)) if story else []
        return [part for row in [*rows, self._footer()] for part in [("", "\n"), *row]]

    def _footer(self) -> StyleAndTextTuples:
        conversation, text = self._conversation, self._buffer.text
        if self._hint:
            return [("ansiyellow", f"  {self._hint}")]
        if matches := self._completions(text):
            meaning = f"  {slash.COMMANDS[matches[0]]}" if len(matches) == 1 else ""
            return [("class:quiet", f"  {'  '.join(matches)}{meaning}")]
        parts = [
            one_line(conversation.order.agent, 24),
            *(status.spend(conversation.story.team) if conversation.story else []),
        ]
        if conversation.has_lost_server:
            parts.append("waiting for the server")
        parts.append("Ctrl-C cancels" if conversation.is_busy else "/help")
        return [("class:quiet", f"  {' · '.join(parts)}")]

    def _completions(self, text: str) -> list[str]:
        is_ruling = self._asked.target and text in RULINGS
        return [name for name in slash.COMMANDS if name.startswith(text)] if text and not is_ruling else []

    def _forget_hint(self, _: Buffer) -> None:
        self._hint = ""

    def _keys(self) -> KeyBindings:
        keys, buffer = KeyBindings(), self._buffer
        typing = has_focus(buffer)

        @keys.add("enter", filter=typing)
        def _(_: KeyPressEvent) -> None:
            if buffer.document.char_before_cursor == "\\" and buffer.cursor_position:
                buffer.delete_before_cursor()
                buffer.insert_text("\n")
            elif buffer.text.strip():
                self._enter(buffer.text)

        @keys.add("escape", "enter", filter=typing)
        @keys.add("c-j", filter=typing)
        def _(_: KeyPressEvent) -> None:
            buffer.insert_text("\n")

        @keys.add("tab", filter=typing)
        def _(_: KeyPressEvent) -> None:
            if len(matches := self._completions(buffer.text)) == 1:
                buffer.cursor_position = len(buffer.text)
                buffer.insert_text(matches[0][len(buffer.text) :])

        @keys.add("c-c", filter=typing)
        def _(_: KeyPressEvent) -> None:
            if not self._conversation.is_busy:
                hint = "" if buffer.text else "Nothing is running. Ctrl-D leaves."
                self._clear()
                self._hint = hint
            self._conversation.cancel()  # It asks the runtime, which may know of work that isn't shown yet.

        @keys.add("c-d", filter=typing & Condition(lambda: not buffer.text))
        def _(_: KeyPressEvent) -> None:
            self._app.exit()

        return keys

    def _enter(self, line: str) -> None:
        command = slash.parse(line)
        if command and command[0] in RULINGS:
            objection = self._asked.rule(*command)
            self._clear()  # It stays out of the history, where Up and Enter would repeat it.
            self._hint = objection or ""
        elif command and (objection := slash.objection(*command)):
            self._hint = objection
        elif self._asked.is_near_miss(line):
            self._clear()
            self._hint = "Not sent. To decide, type /y, /n or /a."
        else:
            self._buffer.text = line = line.encode(errors="replace").decode()
            self._buffer.append_to_history()
            if command is None:
                if not self._asked.answer(line.strip()):
                    self._conversation.send(line.strip())
            elif command[0] == "/exit":
                self._app.exit()
            else:
                self._scrollback.message(command[0])
                slash.obey(command[0], self._conversation, self._scrollback)
            self._clear()

    def _clear(self) -> None:
        self._buffer.reset()
        self._hint = ""
        self._asked.line_is_empty()
