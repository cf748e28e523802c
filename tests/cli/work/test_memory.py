import json
import shlex
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("model")


async def memory(shell, *arguments, **options):
    return (await shell.finish("memory", *arguments, **options)).stdout.decode()


async def test_with_and_without_a_server(shell):
    text = "Deploy \x1b[2J on\x9b Fridays."
    entry = json.loads(await memory(shell, "add", text, "--agent", "lead", "--json"))
    assert await memory(shell) == f"{entry['id']}  agent lead  Deploy \\x1b[2J on\\x9b Fridays.\n"
    await shell.serve()
    assert json.loads(await memory(shell, "search", "fridays", "deploy", "--json")) == [entry]
    assert json.loads(await memory(shell, "export", "--json"))[0]["content"] == text
    assert "```text\nDeploy \\x1b[2J" in await memory(shell, "export")
    assert "It was:\n\nDeploy \\x1b[2J" in await memory(shell, "edit", entry["id"], "Never.")
    stale = await shell.finish("memory", "delete", entry["id"], "--if-version", str(entry["version"]), status=1)
    assert "is at version" in stale.stderr
    assert "Never." in await memory(shell, "delete", entry["id"])
    assert (await shell.api("GET", "/memory"))["items"] == []


async def test_an_editors_text_is_saved_unless_the_entry_changed_meanwhile(shell, tmp_path):
    id = json.loads(await memory(shell, "add", "one", "--json"))["id"]
    drafts = tmp_path / "drafts"
    drafts.mkdir()
    await memory(shell, "edit", id, env={"EDITOR": "echo two >>", "TMPDIR": str(drafts)})
    assert list(drafts.iterdir()) == []

    racing = f"{shlex.quote(sys.executable)} -m wakeful memory edit {id} newer && echo mine >>"
    refused = await shell.finish("memory", "edit", id, env={"EDITOR": racing, "TMPDIR": str(drafts)}, status=1)
    assert Path(refused.stderr.partition("is kept in ")[2].strip()).read_text() == "one\ntwo\nmine\n"
    assert (await memory(shell, "show", id)).endswith("by a person\n\nnewer\n")


async def test_an_option_before_the_command_is_not_ignored(shell):
    assert "after `add`" in (await shell.finish("memory", "--agent", "lead", "add", "x", status=2)).stderr
