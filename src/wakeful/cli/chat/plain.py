"""A chat through pipes: each line is a message, and the next is read once the team is done with it."""

import asyncio
import os
import select
import sys
from collections import deque
from contextlib import suppress

from wakeful.cli.chat import slash
from wakeful.cli.chat.conversation import Conversation
from wakeful.cli.chat.view import View
from wakeful.cli.host.keyboard import STDIN
from wakeful.cli.run.asking import attend_to
from wakeful.errors import TooLarge

POLL_SECONDS = 0.05
MAX_LINE_BYTES = 2**25


class Plain:
    def __init__(self, conversation: Conversation, view: View) -> None:
        self._conversation = conversation
        self._view = view
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._has_ended = False
        self._attended: str | None = None

    async def run(self) -> None:
        """Returns at the end of the input."""
        conversation = self._conversation
        while True:
            await conversation.until(lambda: conversation.is_at_rest or self._is_asked)
            if self._is_asked:
                self._attend()
            elif self._lines:
                if not self._enter(self._lines.popleft().decode(errors="replace").rstrip("\r")):
                    return
            elif self._has_ended:
                return
            else:
                await self._read()

    @property
    def _is_asked(self) -> bool:
        return self._conversation.asked is not None and self._conversation.asked.id != self._attended

    def _attend(self) -> None:
        conversation, asked = self._conversation, self._conversation.asked
        assert asked
        self._attended, wait = asked.id, conversation.order.wait_for_approvals

        async def decided() -> None:
            await conversation.until(lambda: conversation.asked is not asked)

        conversation.do(lambda backend: attend_to(asked, backend, self._view, decided, wait=wait))

    def _enter(self, line: str) -> bool:
        """Whether to go on."""
        if (command := slash.parse(line)) is None:
            if line.strip():
                self._conversation.send(line.strip())
        elif objection := slash.objection(*command):
            self._view.warn(objection)
        elif command[0] == "/exit":
            return False
        else:
            slash.obey(command[0], self._conversation, self._view)
        return True

    async def _read(self) -> None:
        # Polled: a file can't be watched, and a thread would take the line that answers an approval.
        if sys.platform != "win32" and not select.select([STDIN], [], [], 0)[0]:
            await asyncio.sleep(POLL_SECONDS)
            return
        data = b""
        with suppress(OSError):  # The terminal has hung up.
            data = os.read(STDIN, 2**16)
        self._has_ended = not data
        self._partial += data or b"\n"
        if self._has_ended or b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            self._lines += map(bytes, lines)
        if len(self._partial) > MAX_LINE_BYTES:
            raise TooLarge(f"A line of the input has more than {MAX_LINE_BYTES:,} bytes.")
