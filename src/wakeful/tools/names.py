"""The built-in tools' names, for code that must know them without importing the tools."""

MEMORY = ("memory_write", "memory_search", "memory_delete")
BUILT_IN = (
    "agent_spawn",
    "agent_message",
    "agent_control",
    "task_create",
    "task_respond",
    "task_subscribe",
    "ask_user",
    *MEMORY,
    "tool_search",
    "sleep",
    "read_file",
    "write_file",
    "edit_file",
    "glob",
    "grep",
    "shell",
    "web_fetch",
    "read_output",
)

CLAUDE_OWN = {
    "Bash": "shell",
    "Read": "read_file",
    "Write": "write_file",
    "Edit": "edit_file",
    "NotebookEdit": "edit_file",
}
"""The Claude CLI's own tools that a `claude-cli` agent can list, and the tool whose permissions each one has."""

SPAWNERS = frozenset({"agent_spawn", "task_create"})
ADDRESSERS = frozenset({"agent_message", "agent_control", "task_respond", "task_subscribe"})
WRITERS = frozenset({"write_file", "edit_file", "shell", "Bash", "Write", "Edit", "NotebookEdit"})
"""Those that can change the workspace."""


def is_mcp(entry: object) -> bool:
    """Whether an entry of an agent's `tools` stands for tools of an MCP server."""
    return isinstance(entry, str) and entry.startswith("mcp__")
