import asyncio
import base64
import hashlib
import hmac
import json
import signal
import sys

import pytest
from aiohttp import web

from tests.postgres import rows
from tests.proofs.server import Server
from wakeful import Agent, Runtime
from wakeful.execution import courier
from wakeful.schema.config import Daemon
from wakeful.store import outbox
from wakeful.testing import fail, say, use

KEY = b"a key for the tests of webhooks!"
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"


class Post:
    def __init__(self, request, body):
        self.path, self.headers, self.body = request.path_qs, request.headers, body
        self.id, self.type, self.data = self.headers["webhook-id"], json.loads(body)["type"], json.loads(body)["data"]
        self.response = asyncio.get_running_loop().create_future()

    def answer(self, status=204, **headers):
        self.response.set_result(web.Response(status=status, headers=headers))
        return self


class Receiver:
    """Holds each POST until the test answers it."""

    def __init__(self):
        self.posts = asyncio.Queue()

    async def handle(self, request):
        post = Post(request, await request.read())
        self.posts.put_nowait(post)
        return await post.response

    async def next(self):
        post = await asyncio.wait_for(self.posts.get(), 10)
        signed = f"{post.id}.{post.headers['webhook-timestamp']}.".encode() + post.body
        expected = base64.b64encode(hmac.new(KEY, signed, hashlib.sha256).digest()).decode()
        assert post.headers["webhook-signature"] == f"v1,{expected}"
        return post

    def hook(self, path="/in", **fields):
        return {"url": self.url + path, "secret_env": "HOOK_SECRET", **fields}

    def toml(self):
        return f'[[webhooks]]\nurl = "{self.url}/in"\nsecret_env = "HOOK_SECRET"\n'


@pytest.fixture
async def receiver(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    receiver = Receiver()
    runner = web.ServerRunner(web.Server(receiver.handle, handler_cancellation=True, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    receiver.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield receiver
    await runner.cleanup()


@pytest.fixture
def logged(caplog):
    async def logged(words, times=1):
        async with asyncio.timeout(10):
            while caplog.text.count(words) < times:
                await asyncio.sleep(0.002)

    return logged


@pytest.fixture
def short_flush(monkeypatch):
    monkeypatch.setattr(courier, "FLUSH_SECONDS", 0.05)


def stored(state_dir):
    return rows(state_dir, "SELECT id, failures FROM outbox")


def test_the_signature_is_what_the_reference_library_makes():
    assert (
        courier.signature(KEY, "ntf_1", 1800000000, '{"a":"é"}'.encode())
        == "v1,MAOmjuQ+DN/O+vpzdAN2FYyS5XzePRp1lWiy9ZOSATk="
    )


async def test_only_an_outside_request_that_has_settled_is_announced(rig, model, receiver):
    runtime = await rig.start("lead", "helper", webhooks=[receiver.hook()])
    job = {"message": "Count.", "async_inform": True}
    model.script("lead", use("agent_spawn", agent="helper", initial_message=job), say("On it."), say("é\0" * 3000))
    request = await runtime.chat("lead", "How many?")
    assert (request.state, stored(rig.state_dir)) == ("held", [])
    (await model.next("helper")).say("Twelve.")
    post = (await receiver.next()).answer()
    assert post.type == "request.settled"
    assert post.data == {
        "session_id": request.session_id,
        "agent": "lead",
        "mode": "chat",
        "request_id": request.request_id,
        "trace_id": request.trace_id,
        "state": "answered",
        "text": "é\0" * 2000,
        "truncated": True,
    }
    await rig.stop()
    assert receiver.posts.empty() and stored(rig.state_dir) == []


async def test_a_task_announces_its_question_and_its_outcome(rig, model, receiver):
    runtime = await rig.start("lead", webhooks=[receiver.hook()])
    model.script("lead", use("ask_user", question="Which colour?"), fail("No such model."))
    task = await runtime.tasks.create("lead", "Paint it.")
    post = (await receiver.next()).answer()
    assert (post.type, post.data["text"], post.data["session_id"]) == ("question.waiting", "Which colour?", task.id)
    await runtime.tasks.respond(task.id, "Red.")
    post = (await receiver.next()).answer()
    assert (post.type, post.data["mode"], post.data["state"]) == ("request.settled", "task", "failed")


@pytest.mark.parametrize("timeout", [0, 1e15])
async def test_an_approval_is_announced_if_it_waits(rig, model, receiver, timeout):
    runtime = await rig.start(
        "lead", webhooks=[receiver.hook()], permissions={"ask": ["shell"]}, approval_timeout_seconds=timeout
    )
    model.script("lead", use("shell", command="true"), say("Denied."))
    await runtime.chat("lead", "Go.", wait="none")
    post = (await receiver.next()).answer()
    expected = ("approval.waiting", "true", "shell") if timeout else ("request.settled", "Denied.", None)
    assert (post.type, post.data["text"], post.data.get("tool")) == expected


async def test_a_pause_and_a_failed_tick_go_to_the_webhooks_that_want_them(rig, model, receiver):
    hooks = [receiver.hook("/pauses", events=["session.paused"]), receiver.hook("/ticks", events=["tick.failed"])]
    runtime = await rig.start("lead", Agent(name="watch", daemon=Daemon(every="1d")), webhooks=hooks)
    model.script("lead", fail("No such model."), fail("Your credit balance is too low.", status=402))
    await runtime.chat("lead", "Fail, which is no tick.")
    await runtime.chat("lead", "Go.", wait="none")
    post = (await receiver.next()).answer()
    assert (post.path, post.type) == ("/pauses", "session.paused") and "credit balance" in post.data["text"]
    model.script("watch", fail("No such model."))
    await runtime.daemons.trigger("watch")
    post = (await receiver.next()).answer()
    assert (post.path, post.type, post.data["agent"]) == ("/ticks", "tick.failed", "watch")
    await rig.stop()
    assert receiver.posts.empty()


async def test_it_is_retried_for_a_day_across_restarts_and_no_secret_is_kept(
    rig, model, receiver, clock, logged, caplog
):
    url = receiver.url.replace("//", "//me:hush@") + "/hush?key=hush"
    runtime = await rig.start("lead", webhooks=[{"url": url, "secret_env": "HOOK_SECRET"}])
    model.always("lead", say("Done."))
    await runtime.chat("lead", "Go.")
    first = post = await receiver.next()
    assert (first.path, first.headers["Authorization"]) == ("/hush?key=hush", "Basic bWU6aHVzaA==")
    for failures, delay in enumerate(courier.RETRY_SECONDS, 1):
        post.answer(307 if failures % 2 else 500, Location="/elsewhere")
        await logged("tried again", failures)
        if failures % 3 == 0:
            await rig.restart()
        assert stored(rig.state_dir) == [(first.id, failures)] and receiver.posts.empty()
        clock.advance(delay * 1.1)
        post = await receiver.next()
        assert (post.id, post.path, post.body) == (first.id, first.path, first.body)
    assert 24 <= (int(post.headers["webhook-timestamp"]) - int(first.headers["webhook-timestamp"])) / 3600 < 27
    post.answer(500)
    await logged("given up")
    assert stored(rig.state_dir) == []
    kept = caplog.text.encode() + b"".join(path.read_bytes() for path in rig.state_dir.glob("wakeful.db*"))
    assert not any(secret in kept for secret in (b"hush", KEY, SECRET.encode()))


async def test_what_a_dead_process_left_undelivered_is_taken_up(rig, model, receiver, clock):
    model.script("solo", say("Done."))
    await (await rig.start("solo", webhooks=[receiver.hook()])).chat("solo", "Go.")
    first = await receiver.next()
    [(endpoint, body)] = rows(rig.state_dir, "SELECT endpoint, body FROM outbox")
    first.answer()
    async with asyncio.timeout(10):
        while stored(rig.state_dir):
            await asyncio.sleep(0.01)
    await rig.runtime.sessions()  # the courier's last look was asked for before this
    rows(rig.state_dir, "INSERT INTO outbox VALUES ('left', $1, $2, $3, 0)", endpoint, body, clock.time())
    clock.advance(courier.LEASE_SECONDS)
    assert (await receiver.next()).answer().id == "left"


async def test_an_endpoint_can_ask_for_time_or_for_no_more(rig, model, receiver, clock, logged):
    runtime = await rig.start("lead", webhooks=[receiver.hook()])
    model.always("lead", say("Done."))
    await runtime.chat("lead", "Go.")
    (await receiver.next()).answer(429, **{"Retry-After": "9" * 400})
    await logged("tried again in 3600 s")
    clock.advance(3600)
    (await receiver.next()).answer(410)
    await logged("HTTP 410. It is given up")


async def test_a_silent_endpoint_is_hung_up_on(rig, model, receiver, logged, monkeypatch):
    monkeypatch.setattr(courier, "ATTEMPT_SECONDS", 0.05)
    runtime = await rig.start("lead", webhooks=[receiver.hook()])
    model.always("lead", say("Done."))
    await runtime.chat("lead", "Go.")
    await logged("no answer in 0.05 s")


async def test_a_silent_endpoint_holds_up_no_other_and_not_the_shutdown(rig, model, receiver, short_flush):
    runtime = await rig.start("lead", webhooks=[receiver.hook("/silent"), receiver.hook("/well")])
    model.always("lead", say("Done."))
    count = 3 * courier.AT_ONCE
    await asyncio.gather(*(runtime.chat("lead", "Go.") for _ in range(count)))
    paths = []
    for _ in range(count + courier.AT_ONCE):
        paths.append((post := await receiver.next()).path)
        if post.path == "/well":
            post.answer()
    assert paths.count("/well") == count
    await rig.restart()
    again = set()
    while len(again) < count:  # at once: the shutdown gave back what it had claimed
        if (post := (await receiver.next()).answer()).path == "/silent":
            again.add(post.id)


async def test_a_shutdown_waits_for_what_is_due(rig, model, receiver):
    runtime = await rig.start("lead", webhooks=[receiver.hook()])
    model.always("lead", say("Done."))
    await runtime.chat("lead", "Go.")
    stopping = asyncio.create_task(rig.stop())
    (await receiver.next()).answer()
    await stopping
    assert stored(rig.state_dir) == []


@pytest.mark.parametrize(("value", "words"), [("", "isn't set"), ("hush hush", "base64"), ("whsec_hush", "24")])
async def test_without_its_secret_nothing_is_lost(rig, model, receiver, clock, monkeypatch, caplog, value, words):
    monkeypatch.setenv("HOOK_SECRET", value)
    runtime = await rig.start("lead", webhooks=[receiver.hook()])
    model.always("lead", say("Done."))
    request = await runtime.chat("lead", "Go.")
    await rig.stop()
    [error] = caplog.messages
    assert "HOOK_SECRET" in error and words in error and "hush" not in error and receiver.posts.empty()
    clock.advance(2 * courier.STRAY_SECONDS)
    monkeypatch.setenv("HOOK_SECRET", SECRET.rstrip("=") + "\n")
    await rig.restart()
    assert (await receiver.next()).answer().data["request_id"] == request.request_id


async def test_a_webhook_may_come_and_go_while_it_runs(tmp_path, model, receiver, clock, logged, monkeypatch):
    monkeypatch.setenv("WAKEFUL_TRUST_PROJECT", "1")
    settings, state = tmp_path / ".wakeful/settings.toml", tmp_path / "state"
    settings.parent.mkdir()
    model.always("assistant", say("Done."))
    options = {"providers": model.providers, "model": model.name, "state_dir": state}
    async with Runtime(tmp_path, **options) as runtime:
        await runtime.chat("assistant", "Before.")
        settings.write_text(receiver.toml())
        request = await runtime.chat("assistant", "After.")
        old = (await receiver.next()).answer(503)
        assert old.data["request_id"] == request.request_id
        await logged("tried again")
        settings.write_text(receiver.toml().replace("/in", "/new"))
        clock.advance(courier.STRAY_SECONDS + 60)
        await runtime.chat("assistant", "Later.")
        assert (await receiver.next()).answer().path == "/new"
    assert receiver.posts.empty() and stored(state) == [(old.id, 1)]
    async with Runtime(tmp_path, **options):
        pass
    assert stored(state) == []


async def test_a_claim_excludes_others_until_its_lease_ends(rig, clock):
    store = (await rig.start("lead"))._store
    await store.write(outbox.add, [outbox.Notification("ntf_1", "there", "{}", 0)])
    [first] = await store.write(outbox.claim, "there", 5, 30)
    assert await store.write(outbox.claim, "there", 5, 30) == []
    clock.advance(31)
    [second] = await store.write(outbox.claim, "there", 5, 30)
    await store.write(outbox.give_back, first, 0, 1)
    assert await store.read(outbox.next_due, "there") == second.due_at


async def test_one_that_a_kill_caught_in_flight_is_sent_again_with_its_id(
    tmp_path, model, receiver, clock, monkeypatch
):
    model.always("lead", say("Done."))
    spawn = asyncio.create_subprocess_exec

    def with_secret(*command, env, **options):
        return spawn(*command, env=env | {"HOOK_SECRET": SECRET}, **options)

    async with Server(tmp_path, model, ["lead"]) as server:
        with monkeypatch.context() as patch:
            patch.setattr(asyncio, "create_subprocess_exec", with_secret)
            await server.start(receiver.toml())
        await server.send("lead", "Go.")
        first = await receiver.next()
        assert await server.stop(signal.SIGKILL) == -signal.SIGKILL
    monkeypatch.setenv("WAKEFUL_TRUST_PROJECT", "1")
    async with Runtime(server.workspace, state_dir=server.state_dir):
        clock.advance(courier.LEASE_SECONDS)
        second = (await receiver.next()).answer()
    assert (second.id, second.body) == (first.id, first.body) and stored(server.state_dir) == []


async def test_without_a_webhook_nothing_of_it_is_imported(tmp_path, model):
    model.always("assistant", say("Done."))
    (tmp_path / ".wakeful").mkdir()
    (tmp_path / ".wakeful/settings.toml").write_text(model.settings_toml)
    program = """
import asyncio, os, sys, wakeful
os.environ["WAKEFUL_TRUST_PROJECT"] = "1"
async def main():
    async with wakeful.Runtime(".") as runtime:
        assert (await runtime.chat("assistant", "Go.")).content == "Done."
asyncio.run(main())
sys.exit([name for name in sys.modules if name.endswith(("courier", "outbox", "notifications", "cronsim"))] or 0)
"""
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", program, cwd=tmp_path)
    assert await process.wait() == 0
