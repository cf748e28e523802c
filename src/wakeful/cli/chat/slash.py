"""The lines that are commands to the chat, and not messages."""

import difflib
import re

from wakeful.cli.chat.conversation import Conversation
from wakeful.cli.chat.status import roster
from wakeful.cli.chat.view import View
from wakeful.cli.output.display import cost
from wakeful.cli.output.text import count, one_line
from wakeful.cli.run.job import Backend

COMMANDS = {
    "/help": "list the commands and keys",
    "/ps": "what each agent is doing",
    "/cost": "what each agent has spent",
    "/cancel": "stop the agent and its helpers",
    "/new": "start a new chat",
    "/exit": "leave",
}
KEYS = {
    "Enter": "send, also while the agent works",
    "Alt-Enter": "a new line; so are Ctrl-J, and Enter after a \\",
    "Up, Ctrl-R": "recall and search what you have sent",
    "Ctrl-C": "cancel; with nothing running, clear the line",
    "Ctrl-D": "leave",
}
_COMMAND = re.compile(r"(/[a-z]+)(?:\s+(.*))?", re.DOTALL)


def parse(line: str) -> tuple[str, str] | None:
    """A command and what follows it. `/etc/hosts is wrong` is none, and nor is a line that starts with a space."""
    match = _COMMAND.fullmatch(line.rstrip())
    return (match[1], match[2] or "") if match else None


def objection(name: str, rest: str) -> str | None:
    if name not in COMMANDS:
        close = difflib.get_close_matches(name, COMMANDS, n=1)
        advice = f"Did you mean {close[0]}?" if close else "/help lists them."
        return f"{one_line(name, 30)} is no command. {advice} A space before it sends it."
    return f"{name} takes nothing after it. A space before it sends it." if rest else None


def obey(name: str, conversation: Conversation, view: View) -> None:
    """Any of `COMMANDS` but `/exit`, which is for whoever reads the lines."""

    async def show_cost(backend: Backend) -> None:
        if conversation.session_id is None:
            view.note("Nothing has been spent.")
            return
        tree = await backend.tree(conversation.session_id)
        rows = [*((one_line(s.instance_name or s.agent, 24), s.spend) for s in tree.sessions), ("in all", tree.spend)]
        width = max(len(name) for name, _ in rows)
        view.note("\n".join(f"{n:<{width}}  {count(spend.tokens, 'token'):>16}  {cost(spend)}" for n, spend in rows))

    match name:
        case "/help":
            view.note("\n".join(f"{key:<12}{meaning}" for key, meaning in (COMMANDS | KEYS).items()))
        case "/ps":
            story = conversation.story
            view.note("\n".join([*roster(story.team), f"Session {story.session_id}"]) if story else "No session yet.")
        case "/cost":
            conversation.do(show_cost)
        case "/cancel":
            conversation.cancel()
        case "/new":
            conversation.start_anew()
