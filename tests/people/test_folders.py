"""An owner's files, commands and MCP tools."""

import subprocess
from pathlib import Path

import pytest

from tests.people.test_owners import APPROVER, asked, once
from tests.tools.mcp.test_sessions import configure
from wakeful import Agent, Runtime
from wakeful.errors import Forbidden, InvalidInput
from wakeful.repository.snapshots import Snapshots
from wakeful.testing import say, use
from wakeful.tools import layout, sandbox

SECRET = "marmalade"


def folder_of(rig, name):
    return rig.state_dir / "people" / name / "workspace"


async def results(view, model, *calls, **options):
    model.always("lead", once(*calls))
    return (await view.chat("lead", "Go.", wait="final", **options)).content


@pytest.fixture
async def sandboxed():
    if not await sandbox.available():
        pytest.skip("bubblewrap can't start here")


async def test_file_tools_cwd_children_and_snapshots_stay_in_the_owners_folder(rig, model, person):
    runtime = await rig.start("lead", "helper")
    alice, bob = await person("alice"), await person("bob")
    (rig.workspace / "src").mkdir()
    (rig.workspace / "src/a.txt").write_text(SECRET)
    model.always("helper", once(("write_file", {"path": "notes/a.txt", "content": SECRET})))
    await results(alice, model, ("agent_spawn", {"agent": "helper", "initial_message": "Write."}))
    hers = folder_of(rig, "alice") / "notes/a.txt"
    assert hers.read_text() == SECRET and SECRET in await results(
        alice, model, ("read_file", {"path": "a.txt"}), cwd="notes"
    )
    assert len(Snapshots(hers.parents[1], hers.parents[2]).all()) == 1 and not (rig.state_dir / "snapshots").exists()

    paths = (hers, "../../alice/workspace/notes/a.txt", rig.workspace / "src/a.txt")
    reads = [("read_file", {"path": str(path)}) for path in paths]
    assert (await results(bob, model, *reads)).count("outside the workspace") == 3
    assert "outside the workspace" in await results(runtime, model, reads[0])
    for cwd in ("src", "..", str(rig.workspace), str(hers.parent)):
        with pytest.raises(InvalidInput, match="not a folder inside"):
            await bob.chat("lead", "Go.", cwd=cwd)
    assert "worktree can't be made" in await results(
        bob, model, ("agent_spawn", {"agent": "helper", "isolation": "worktree"})
    )


async def test_a_shared_workspace_is_the_projects_until_that_is_taken_back(rig, model, person):
    runtime = await rig.start("lead")
    staff = await person("staff", shared=["workspace"])
    (rig.workspace / "a.txt").write_text(SECRET)
    request = await staff.chat("lead", "Go.", wait="none")
    (await model.next("lead")).use("read_file", path="a.txt")
    call = await model.next("lead")
    assert SECRET in call.news
    await runtime.tokens.update("staff", shared=[])
    call.use("write_file", path="b.txt", content="b")
    assert "no longer shared" in (await rig.final(request)).content and not (rig.workspace / "b.txt").exists()


@pytest.mark.parametrize("place", ["apart", "in the repository", "in a wider repository", "in a system folder"])
async def test_a_command_sees_no_other_folder(rig, model, person, sandboxed, monkeypatch, tmp_path, place):
    if place == "in the repository":
        rig.state_dir = rig.workspace / "state"
    elif place == "in a system folder":
        monkeypatch.setattr(layout, "SYSTEM", (*layout.SYSTEM, str(tmp_path)))
    top = tmp_path if place == "in a wider repository" else rig.workspace
    subprocess.run(["git", "init", "-q", top], check=True)
    for name in ("a.txt", ".venv/a.txt", "../cache/a.txt"):
        (rig.workspace / name).parent.mkdir(exist_ok=True)
        (rig.workspace / name).write_text("common" if "cache" in name else SECRET)
    monkeypatch.setenv("VIRTUAL_ENV", str(rig.workspace / ".venv"))
    monkeypatch.setenv("PASSED_ON", SECRET)
    await rig.start("lead", sandbox={"write": [str(tmp_path / "cache")], "env": ["PASSED_ON"]})
    alice, bob = await person("alice"), await person("bob")
    await results(alice, model, ("shell", {"command": f"echo {SECRET} > a.txt"}))
    assert SECRET in (folder_of(rig, "alice") / "a.txt").read_text()

    command = (
        f"echo own > b.txt; cat b.txt; env; grep -rha marma {tmp_path}; cat {top}/.git/HEAD;"
        f"touch {tmp_path}/cache/b.txt"
    )
    seen = await results(bob, model, ("shell", {"command": command}))
    assert "own\n" in seen and SECRET not in seen and "refs/heads" not in seen
    assert not (tmp_path / "cache/b.txt").exists()


async def test_the_sandboxs_network_must_be_shared(rig, model, person, sandboxed):
    await rig.start("lead", sandbox={"network": True})
    look, ours = ("shell", {"command": "readlink /proc/self/ns/net"}), str(Path("/proc/self/ns/net").readlink())
    seen = [await results(view, model, look) for view in (await person("a"), await person("b", shared=["network"]))]
    assert [("net:[" in each, ours in each) for each in seen] == [(True, False), (True, True)]


async def test_no_rule_or_approval_takes_an_owner_out_of_the_sandbox(rig, model, person, monkeypatch):
    monkeypatch.setattr(sandbox, "_works", False)
    runtime = await rig.start("lead", permissions={"allow": ["shell(echo *)"]})
    alice = await person("alice", scopes=APPROVER, shared=["approvals"])
    for command in ("echo hi", "true"):
        assert "the host isn't shared" in await results(alice, model, ("shell", {"command": command}))
    _, projects = await asked(rig, runtime)
    with pytest.raises(Forbidden, match="host"):
        await alice.decide(projects, "allow")

    staff = await person("staff", scopes=APPROVER, shared=["host"])
    request, approval_id = await asked(rig, staff)
    await staff.decide(approval_id, "allow")
    assert "Exit status 0" in (await rig.final(request)).content


@pytest.mark.parametrize("share", ["host", "workspace"])
async def test_a_call_that_waits_for_approval_keeps_no_share_that_is_taken_back(rig, model, person, monkeypatch, share):
    monkeypatch.setattr(sandbox, "_works", False)
    runtime = await rig.start("lead")
    model.always("lead", once(("shell", {"command": "touch made"})))
    request, approval_id = await asked(rig, await person("staff", scopes=APPROVER, shared=["host", "workspace"]))
    staff = runtime.acting_as(await runtime.tokens.update("staff", shared=list({"host", "workspace"} - {share})))
    await staff.decide(approval_id, "allow")
    assert "shared with staff" in (await rig.final(request)).content
    assert not (rig.workspace / "made").exists()


@pytest.fixture
async def project(rig, model, monkeypatch):
    monkeypatch.setenv("WAKEFUL_TRUST_PROJECT", "1")
    options = {"providers": model.providers, "model": model.name, "state_dir": rig.state_dir}

    async def start():
        rig.runtime = await Runtime(rig.workspace, agents=[Agent(name="lead")], **options).__aenter__()

    return start


async def test_instructions_are_the_owners_own_and_skills_are_common(rig, model, person, project):
    (rig.workspace / "AGENTS.md").write_text(SECRET)
    (rig.workspace / ".wakeful/skills/tidy").mkdir(parents=True)
    (rig.workspace / ".wakeful/skills/tidy/SKILL.md").write_text("Tidy up.")
    await project()
    alice, own = await person("alice"), folder_of(rig, "alice")
    model.always("lead", say("Done."))
    await alice.chat("lead", "Go.")
    (own / "sub").mkdir()
    (own / "AGENTS.md").symlink_to(rig.workspace / "AGENTS.md")
    (own / "sub/AGENTS.md").write_text(f"Be brief. @{rig.workspace}/AGENTS.md")
    await alice.chat("lead", "Go.", cwd="sub")
    await rig.runtime.chat("lead", "Go.")
    empty, linked, admins = (call.system for call in model.calls)
    assert SECRET in admins and SECRET not in empty + linked
    assert not list(own.parent.glob("*.md"))
    assert "Tidy up." in empty and "Be brief." in linked and f"{own}/sub" in linked


async def test_mcp_servers_are_the_projects_unless_shared(rig, model, person, project):
    configure(rig.workspace)
    await project()
    model.always("lead", say("Done."))
    await (await person("alice")).chat("lead", "Go.")
    request = await (await person("staff", shared=["mcp"])).chat("lead", "Go.")
    assert ["mcp__peer__about" in call.tools for call in model.calls] == [False, True]

    staff = rig.runtime.acting_as(await rig.runtime.tokens.update("staff", shared=[]))
    model.script("lead", use("mcp__peer__about"))
    await staff.chat("lead", "Again.", session_id=request.session_id)
    assert "aren't shared" in model.calls[-1].news
