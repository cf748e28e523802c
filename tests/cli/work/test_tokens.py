import pytest


@pytest.mark.parametrize("served", [False, True])
async def test_a_tokens_life(shell, served):
    if served:
        await shell.serve()
    made = await shell.finish("tokens", "create", "alice", "--max-cost", "5", "--share", "memory,tasks")
    [secret] = made.stdout.decode().split()
    await shell.finish("tokens", "update", "alice", "--max-cost", "none", "--max-tokens", "1000")
    row = (await shell.finish("tokens")).stdout.decode().splitlines()[1]
    assert row.split()[:6] == ["alice", "read,chat", "memory,tasks", "1,000", "tokens", "issued"]
    assert secret.startswith("wkf_") and (await shell.json("tokens", "rotate", "alice"))["secret"] != secret
    await shell.finish("tokens", "revoke", "alice")
    assert (await shell.json("tokens", "list"))[0]["revoked_at"]


async def test_bad_options_are_named(shell):
    for option, value, named in ("--scopes", "write", "scopes"), ("--max-tokens", "1.5", "--max-tokens"):
        assert named in (await shell.finish("tokens", "create", "alice", option, value, status=1)).stderr
