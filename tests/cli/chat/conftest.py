import asyncio
import os
import pty
import termios
from contextlib import suppress

import pyte
import pytest

# Makes the pseudo-terminal the controlling one, so that it signals a resize and a hang-up.
AT_A_KEYBOARD = ("-c", "import os; os.login_tty(os.dup(0)); from wakeful.cli import main; main()")


class Window:
    """`wakeful chat` in a pseudo-terminal, and what a person would see in it."""

    def __init__(self):
        self._ours, self._theirs = pty.openpty()
        self.screen = pyte.HistoryScreen(80, 24, history=1000)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        self._wrote = asyncio.Event()
        self.resize(24, 80)
        asyncio.get_running_loop().add_reader(self._ours, self._read)

    async def start(self, shell, arguments, env):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs)
        env = {"TERM": "xterm-256color", **env}
        self.command = await shell.start("chat", *arguments, env=env, python=AT_A_KEYBOARD, **streams)
        await self.until(lambda: self.line == ">")

    def _read(self):
        data = os.read(self._ours, 65536)
        self.raw += data
        self._stream.feed(data)
        self._wrote.set()

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self._theirs, (rows, columns))

    @property
    def text(self):
        """The scrollback and the screen."""
        past = ["".join(row[x].data for x in range(self.screen.columns)) for row in self.screen.history.top]
        return "\n".join(line.rstrip() for line in [*past, *self.screen.display]).rstrip()

    @property
    def line(self):
        return self.screen.display[self.screen.cursor.y].rstrip()

    def type(self, text):
        os.write(self._ours, text.encode())

    async def until(self, is_so):
        """It must hold of a finished frame, which ends by showing the cursor."""
        with suppress(TimeoutError):
            async with asyncio.timeout(30):
                while self.screen.cursor.hidden or not is_so():
                    self._wrote.clear()
                    await self._wrote.wait()
        assert is_so() and not self.screen.cursor.hidden, self.text

    async def shows(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def leave(self):
        self.type("\x04")
        await self.shows("To come back")
        assert await self.command.exit_status() == 0

    def close(self):
        if asyncio.get_running_loop().remove_reader(self._ours):
            os.close(self._ours)
            os.close(self._theirs)


@pytest.fixture
async def chat(shell):
    windows = []

    async def start(*arguments, **env):
        windows.append(window := Window())
        await window.start(shell, arguments, env)
        return window

    yield start
    for window in windows:
        window.close()
