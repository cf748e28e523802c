"""Where a project is, and where its state and API token are kept."""

import os
import re
from pathlib import Path

from wakeful.errors import ConfigError
from wakeful.tools.placeholders import is_placeholder

PROJECT_FOLDER = ".wakeful"
SETTINGS_FILE = f"{PROJECT_FOLDER}/settings.toml"
MCP_FILE = ".mcp.json"

# In each of these, the first wins.
AGENT_FOLDERS = (f"{PROJECT_FOLDER}/agents", ".claude/agents")
SKILL_FOLDERS = (f"{PROJECT_FOLDER}/skills", ".claude/skills", ".agents/skills")
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")

_TOKEN = re.compile(r"[!-~]+")  # what a header carries unchanged


def find_project(start: Path) -> Path:
    """The nearest folder, from `start` upwards, that has a `.wakeful/`; else `start`.

    The search stays inside a git repository and below the home folder, so that a stray `.wakeful/` further up
    doesn't make all that is under it the workspace.
    """
    here, home = start.resolve(), Path(os.path.expanduser("~")).resolve()  # noqa: PTH111 (Path.home may raise)
    for folder in (here, *here.parents):
        if folder != here and home.is_relative_to(folder) and here.is_relative_to(home):
            break
        own = folder / PROJECT_FOLDER
        if os.path.isdir(own) and not is_placeholder(own):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            return folder
        if os.path.lexists(folder / ".git") and not is_placeholder(folder / ".git"):
            break
    return start


def state_dir(workspace: Path) -> Path:
    """The folder for the database and the token. It is outside the workspace by default, and is not created here."""
    if chosen := os.environ.get("WAKEFUL_STATE_DIR"):
        return Path(chosen).expanduser().resolve()
    return default_state_dir(workspace)


def default_state_dir(workspace: Path) -> Path:
    import platformdirs

    resolved = workspace.resolve()
    label = re.sub(r"[^\w-]+", "-", resolved.name).strip("-")[:40] or "project"
    return platformdirs.user_state_path("wakeful", appauthor=False) / f"{label}-{digest_of(resolved)[:12]}"


def digest_of(folder: Path) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:32]


def api_token(state_dir: Path) -> str:
    """WAKEFUL_TOKEN, else a token that is generated once and kept in the state folder."""
    if (given := os.environ.get("WAKEFUL_TOKEN")) is not None:
        return _usable(given, "WAKEFUL_TOKEN", "Unset it")
    path = state_dir / "token"
    try:
        if not path.exists():
            _generate(path)
        return _usable(path.read_text("utf-8", "replace"), f"The token in {path}", "Delete the file")
    except OSError as error:
        raise ConfigError(f"The API token can't be kept in {path}: {error.strerror}. Set WAKEFUL_TOKEN") from None


def _usable(text: str, subject: str, remedy: str) -> str:
    if not _TOKEN.fullmatch(token := text.strip()):
        reason = "must be printable ASCII with no spaces" if token else "is blank"
        raise ConfigError(f"{subject} {reason}. {remedy} to have a token generated")
    return token


def _generate(path: Path) -> None:
    import contextlib
    import secrets
    import tempfile

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix="token.", dir=path.parent)  # with mode 0600
    try:
        with os.fdopen(descriptor, "w", encoding="ascii") as file:
            file.write(secrets.token_urlsafe(32) + "\n")
            file.flush()
            os.fsync(descriptor)
        with contextlib.suppress(FileExistsError):  # a link appears whole, and only the first one does
            os.link(draft, path)
    finally:
        Path(draft).unlink()


def database_url() -> str | None:
    """None: SQLite, in the state folder."""
    return os.environ.get("WAKEFUL_DATABASE_URL", "").strip() or None
