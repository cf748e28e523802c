from wakeful.testing import fail, say, use

NO_CREDIT = fail("Add credit.", 402)


async def test_a_run_that_is_out_of_credit_says_how_to_go_on_and_waits(shell, model):
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Look."), say("Done."))
    model.script("helper", NO_CREDIT, say("Seen."))
    await shell.serve()
    run = await shell.start("run", "lead", "go")
    await run.says("wakeful resume ses_")
    resume = await shell.finish("resume", run.stderr.rpartition("wakeful resume ")[2].split()[0])
    assert resume.stdout == b"Resumed 1 session.\n"
    assert (await run.exit_status(), run.stdout) == (0, b"Done.")


async def test_continuing_a_paused_session_resumes_it(shell, model):
    model.script("lead", NO_CREDIT, say("Done."))
    first = await shell.start("run", "lead", "go")
    await first.says("wakeful resume ses_")
    first.process.kill()
    await first.exit_status()
    second = await shell.finish("run", "lead", "go on", "--session", model.calls[0].session_id)
    assert second.stdout == b"Done."


async def test_an_unknown_session_starts_no_server(shell):
    assert "ses_1" in (await shell.finish("resume", "ses_1", status=1)).stderr
    assert not (shell.state / "server.log").exists()
