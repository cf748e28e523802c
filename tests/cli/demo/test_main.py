import re
from pathlib import Path

import pytest

STORY = [
    "you request to lead",
    "lead spawns surveyor",
    "lead spawns searcher",
    "lead idle, waiting for surveyor and searcher",
    "surveyor final reply to lead",
    "lead woken by surveyor",
    "lead request to searcher",
    "lead idle, waiting for searcher",
    "searcher mid-run reply to lead",
    "lead woken by searcher",
    "searcher final reply to lead",
    "lead woken by searcher",
]


async def demo(shell, files, **env):
    for name, content in files.items():
        (shell.folder / name).parent.mkdir(exist_ok=True)
        (shell.folder / name).write_bytes(content)
    before = sorted(shell.folder.rglob("*"))
    command = await shell.finish("demo", env=env)
    assert re.search(".*".join(STORY), "\n".join(command.story), re.DOTALL), command.stderr
    assert sorted(shell.folder.rglob("*")) == before
    return command


async def test_it_reports_what_is_really_there_and_leaves_nothing(shell, tmp_path):
    files = {
        "README.md": b"# Orchard\n",
        "a.py": b"x = 1\n# TODO: y\n",
        "src/b.py": b"# FIXME\n",
        "ROADMAP": b"",
    }
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = await demo(shell, files, TMPDIR=str(scratch))
    assert command.stdout.decode().splitlines() == [
        "This folder has 4 files, including 2 .py and 1 .md.",
        'Its README.md begins "Orchard".',
        "TODO is on 1 line, first at a.py:2.",
        "FIXME is on 1 line, first at src/b.py:1.",
        "Plans are kept in ROADMAP.",
    ]
    assert "The model is scripted" in command.stderr
    assert not shell.state.exists() and not [*scratch.iterdir(), *Path(shell.env["HOME"]).iterdir()]


@pytest.mark.parametrize(("files", "counted"), [({}, "0 files"), ({"README": b"\0binary"}, "1 file")])
async def test_a_folder_with_nothing_to_read(shell, files, counted):
    report = (await demo(shell, files)).stdout.decode()
    assert report == f"This folder has {counted}.\nNo line says TODO.\nNo line says FIXME.\n"


async def test_in_a_huge_folder_it_claims_only_what_it_saw(shell):
    report = (await demo(shell, {f"{n}.txt": b"TODO\n" for n in range(1500)})).stdout.decode()
    assert "more than 1,000 files" in report and "at least 300 lines" in report
    assert "No line says FIXME in the part that was searched." in report


async def test_a_project_and_a_proxy_make_no_difference(shell):
    files = {".wakeful/settings.toml": b"not = [toml"}
    assert "WARNING" not in (await demo(shell, files, http_proxy="not a proxy", HTTP_PROXY="not a proxy")).stderr
