"""What chats keep in the state folder, for the user's eyes only."""

from pathlib import Path


def history_file(state: Path) -> Path:
    return _private(state / "chat-history")


def remember(state: Path, agent: str, session_id: str) -> None:
    with _private(state / "chats").open("a", encoding="utf-8") as file:
        file.write(f"{session_id} {agent}\n")


def latest(state: Path, agent: str | None) -> str | None:
    """The session last chatted with. The runtime can't tell those from the sessions of `run` or the API."""
    chats = [line.partition(" ") for line in _private(state / "chats").read_text(encoding="utf-8").splitlines()]
    return next((session_id for session_id, _, name in reversed(chats) if agent in (None, name)), None)


def _private(path: Path) -> Path:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    return path
