import asyncio
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from wakeful.schema.config import Limits
from wakeful.tools import search
from wakeful.tools.base import ToolError
from wakeful.tools.search import glob, grep

ENDLESS = {"pattern": "(a+)+$"}
ENDLESS_LINE = "a" * 80 + "!"

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", "a.py"),
        ("**/*.py", "a.py .ci/e.py src/b.py src/deep/c.py"),
        ("src/**", "src/b.py src/d.ts src/deep/c.py"),
        ("./src/*.{py,ts}", "src/b.py src/d.ts"),
        ("*/[!b-d].p?", ".ci/e.py"),
        ("{src/**,*}/c.py", "src/deep/c.py"),
        ("{root}/src/deep/c.py", "src/deep/c.py"),
        ("src/deep/", "src/deep/c.py"),
        (r"\[id\].md", "[id].md"),
    ],
)
async def test_glob_patterns(root, put, call, pattern, found):
    for path in ("a.py", "[id].md", ".ci/e.py", "src/b.py", "src/d.ts", "src/deep/c.py", ".git/x.py"):
        put(path)
    assert (await call(glob, pattern=pattern.replace("{root}", str(root)))).split() == found.split()


async def test_results_are_relative_to_the_working_folder(root, put, context, call):
    put("a/x", "hit"), put("b/y", "hit")
    inside = replace(context, cwd=root / "a")
    assert await call(glob, inside, pattern="**") == "x"
    assert await call(grep, inside, pattern="hit", path="../b") == "../b/y:1:hit"


@pytest.mark.skipif(not shutil.which("git"), reason="compares with git")
async def test_what_is_ignored_agrees_with_git(root, put, call):
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    put(".git/info/exclude", "private\n")
    rules = "#comment\n*.log\n!keep.log\n/top\nbuild/\n!build/a.py\ndoc/*.txt\n**/gen/**\n!**/gen/a.py\n\\#hash\n"
    put(".gitignore", "\ufeff" + (rules + "pad  \n[a-c]?.o\n[z-a]\n[open\n{x,y}\nend\\\n!\n/\n").replace("\n", "\r\n"))
    put("sub/.gitignore", "!*.log\n/a.py\n")
    put("only/.gitignore", "*\n!*/\n!*.py\n")
    names = "a.py a.log keep.log top a.txt #hash #comment pad b1.o d1.o x {x,y} [open private end"
    for folder in ("", "sub/", "sub/in/", "build/", "sub/build/", "doc/", "doc/in/", "sub/gen/", "only/", "only/in/"):
        for name in names.split():
            put(folder + name, "hit")
    put("doc/build", "hit")
    listed = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=root, text=True).split()
    assert sorted((await call(glob, pattern="**")).split()) == sorted(listed)
    found = (await call(grep, pattern="hit", path="sub/in")).split()
    assert sorted(found) == sorted(f"{path}:1:hit" for path in listed if path.startswith("sub/in/"))


async def test_an_ignored_path_is_searched_when_named(put, call):
    put(".gitignore", "vendor/\n"), put("vendor/a", "hit")
    assert (await call(grep, pattern="hit")).startswith("No matches")
    assert await call(grep, pattern="hit", path="vendor") == "vendor/a:1:hit"


async def test_searches_obey_the_path_rule(root, put, call):
    for path in ("ok", ".env.example", ".env", "sub/.env.local", "state/token", "../outside/file"):
        put(path, "hit")
    links = {"good": "ok", "env": ".env", "token": "state/token", "out": "../outside/file", "up": "..", "loop": "loop"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "fifo")
    os.mkfifo(root / "sub/.gitignore")
    assert await call(glob, pattern="**") == ".env.example\ngood\nok"
    assert await call(grep, pattern="hit") == ".env.example:1:hit\nok:1:hit"
    assert await call(grep, pattern="hit", path="good") == "good:1:hit"
    for pattern in ("../outside/*", "up/outside/*", "state/*"):
        with pytest.raises(ToolError, match=r"outside the workspace|state folder"):
            await call(glob, pattern=pattern)


async def test_grep_reads_files_as_people_save_them(put, call):
    put("bom.py", "\ufeffHit\r\nmiss\r\nhit\r\n"), put("in/latin.py", b"\xe9\nhit"), put("binary.py", b"\0\nhit\n")
    put("other.md", "hit")
    found = await call(grep, pattern="^hit$", glob="*.py", ignore_case=True)
    assert found == "bom.py:1:Hit\nbom.py:3:hit\nin/latin.py:2:hit"
    assert await call(grep, pattern="^hit$", path="bom.py") == "bom.py:3:hit"


async def test_grep_counts_lines_through_a_big_file_and_cuts_long_ones(put, call):
    put("f", "filler\n" * 400_000 + "x" * 3_000_000 + "hit" + "x" * 1000 + "\nhit\n")
    assert await call(grep, pattern="hit") == f"f:400001:…{'x' * 100}hit{'x' * 297}…\nf:400002:hit"


@pytest.mark.parametrize("line", ["hit", "hit" * 200])
async def test_many_results_are_cut_with_a_note(put, call, line):
    put("f", f"{line}\n" * 1000)
    found = await call(grep, pattern="hit")
    assert found.endswith("to see the rest.]")
    assert len(found) < Limits().tool_output_chars


@needs_proc
async def test_a_name_that_is_not_utf8(put, call):
    put(os.fsdecode(b"caf\xe9"))
    assert await call(glob, pattern="*") == "caf?"


async def test_nothing_is_imported_from_the_workspace(root, put, call, monkeypatch):
    put("json.py", "raise SystemExit(1)")
    monkeypatch.chdir(root)
    assert await call(glob, pattern="*") == "json.py"


@pytest.mark.parametrize(
    ("tool", "arguments", "why"),
    [
        (grep, {"pattern": "f("}, "not a valid Python regular expression.*backslash"),
        (grep, {"pattern": "a", "path": "missing"}, "doesn't exist"),
        (grep, {"pattern": "a", "path": "binary"}, "binary file"),
        (glob, {"pattern": "*.{a"}, "not a valid glob"),
        (glob, {"pattern": "*", "path": "missing"}, "doesn't exist"),
        (glob, {"pattern": "*", "path": "binary"}, "is a file"),
    ],
)
async def test_wrong_calls_say_how_to_fix_them(put, call, tool, arguments, why):
    put("binary", b"\0")
    with pytest.raises(ToolError, match=why):
        await call(tool, **arguments)


async def test_an_endless_pattern_times_out_with_what_it_found(put, call, monkeypatch):
    monkeypatch.setattr(search, "TIMEOUT_SECONDS", 0.5)
    put("1", "aaa"), put("2", ENDLESS_LINE)
    with pytest.raises(ToolError, match=r"stopped after 0.5 seconds.*\nFound until then:\n1:1:aaa"):
        await call(grep, **ENDLESS)


def reader_of(file, parent):
    """Wait for a child of `parent` to open `file`, and return its /proc folder."""
    while True:
        for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
            if any(os.path.realpath(fd) == str(file) for fd in Path(f"/proc/{child}/fd").glob("*")):
                return Path(f"/proc/{child}")
        time.sleep(0.01)


def has_ended(process):
    try:
        return "State:\tZ" in (process / "status").read_text()
    except OSError:
        return True


@needs_proc
async def test_an_endless_pattern_blocks_nobody_and_can_be_cancelled(put, call):
    file = put("f", ENDLESS_LINE)
    task = asyncio.create_task(call(grep, **ENDLESS))
    searcher = await asyncio.to_thread(reader_of, file, os.getpid())
    assert await call(glob, pattern="*") == "f"
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert has_ended(searcher)


@needs_proc
@pytest.mark.timeout(20)  # less than the search's own timeout
def test_a_search_dies_with_the_runtime(put, call_elsewhere):
    file = put("f", ENDLESS_LINE)
    runtime = call_elsewhere(grep, **ENDLESS)
    searcher = reader_of(file, runtime.pid)
    assert not has_ended(searcher)
    runtime.kill()
    while not has_ended(searcher):
        time.sleep(0.01)
