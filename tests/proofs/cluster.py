"""Three servers on one database work through jobs while they are killed and frozen, and the database crashes."""

import asyncio
import itertools
import random
import signal
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress

import aiohttp

from tests.proofs import job
from tests.proofs.server import Server
from wakeful.store.postgres.link import STALL_SECONDS

CLIENTS = 6
ASK_SECONDS = 3
"""Then a client asks another server, since this one may be frozen."""
ROUND_SECONDS = 180
ROUNDS = (["kill", "freeze"], ["crash", "kill"], ["kill"], ["freeze"], ["kill", "kill"], ["crash"], ["crash", "freeze"])
EXPECTED = ("Lost the database", "Can't reach the database")


class ClusterChaos:
    def __init__(self, postgres, model, folder, seed):
        self.servers = [Server(folder, model, job.AGENTS) for _ in range(3)]
        self.effects = self.servers[0].workspace / "effects"
        self.effects.touch()
        self.requests, self.failed_sends, self.kill_times, self.faults = {}, {}, [], []
        self._postgres = postgres
        self._random, self._noise = random.Random(seed), random.Random(seed)
        self._rounds = []
        self._in_flight = {}
        self._up = []
        self._job = job.Job(job.leave_in_a_file)
        self._model_called = asyncio.Event()
        for agent in job.AGENTS:
            model.always(agent, self._answer)

    async def _answer(self, call):
        self._model_called.set()
        await asyncio.sleep(self._noise.uniform(0, 0.03))
        return self._job(call)

    async def run(self, trees, takeover_seconds):
        names = (f"job{number}" for number in range(1, trees + 1))
        async with AsyncExitStack() as stack:
            for server in self.servers:
                server.takeover_seconds = takeover_seconds
                await stack.enter_async_context(server)
            await asyncio.gather(*map(self._start, self.servers))
            try:
                async with asyncio.TaskGroup() as tasks:
                    clients = [tasks.create_task(self._client(names)) for _ in range(CLIENTS)]
                    for blows in itertools.cycle(ROUNDS):
                        await self._pick_a_moment()
                        if all(client.done() for client in clients):
                            break
                        await self._round(blows)
                        print(f"After {' and '.join(blows)}: {len(self.requests)} jobs accepted", file=sys.stderr)
            except* TimeoutError:
                self.faults.append(f"jobs never ended: {', '.join(self._in_flight)}")
            for server in self.servers:
                if status := await server.stop(signal.SIGTERM):
                    self.faults.append(f"a server exited with status {status}")
                self.faults += [line for line in server.complaints if not any(text in line for text in EXPECTED)]

    async def _pick_a_moment(self):
        with suppress(TimeoutError):
            async with asyncio.timeout(5):
                for _ in range(self._random.randrange(3, 20)):
                    self._model_called.clear()
                    await self._model_called.wait()
        await asyncio.sleep(self._random.uniform(0, 0.04))

    async def _round(self, blows):
        """It lasts until the jobs that it hit have ended, so that each takeover has a known beginning."""
        self._rounds.append((time.time(), blows))
        hit, victims = list(self._in_flight.values()), self._random.sample(self.servers, len(blows))
        self._database_is_up = asyncio.Event()
        if "crash" not in blows:
            self._database_is_up.set()
        async with asyncio.timeout(ROUND_SECONDS):
            await asyncio.gather(*(getattr(self, f"_{blow}")(each) for blow, each in zip(blows, victims, strict=True)))
            await asyncio.gather(*(ended.wait() for ended in hit))

    async def _start(self, server):
        await server.start()
        self._up.append(server)

    async def _kill(self, server):
        self._up.remove(server)
        self.kill_times.append(time.time())
        if (status := await server.stop(signal.SIGKILL)) != -signal.SIGKILL:
            self.faults.append(f"a server exited by itself, with status {status}")
        await self._database_is_up.wait()
        await self._start(server)

    async def _freeze(self, server):
        """Sometimes for too short a time to lose its runs or its locks."""
        server.signal(signal.SIGSTOP)
        try:
            await asyncio.sleep(self._random.uniform(0.3, 1.3) * (server.takeover_seconds + STALL_SECONDS))
        finally:
            server.signal(signal.SIGCONT)

    async def _crash(self, _):
        await asyncio.to_thread(self._postgres.stop)
        await asyncio.sleep(self._random.uniform(0, 2))
        await asyncio.to_thread(self._postgres.start)
        self._database_is_up.set()

    async def _client(self, names):
        for name in names:
            self._in_flight[name] = asyncio.Event()
            request = self.requests[name] = await self._until_heard(self._send, name)
            self.requests[name] = await self._until_heard(Server.final, request)
            if (await self._until_heard(self._send, name)).request_id != request.request_id:
                self.faults.append(f"doubled: the idempotency key of {name} made a second request")
            self._in_flight.pop(name).set()

    async def _send(self, server, name):
        try:
            return await server.send("lead", job.order(name), key=name)
        except (aiohttp.ClientError, asyncio.CancelledError):
            if name not in self.requests:
                self.failed_sends[name] = time.time()
            raise

    async def _until_heard(self, ask, argument):
        while True:
            with suppress(aiohttp.ClientError, TimeoutError):
                return await asyncio.wait_for(ask(self._noise.choice(self._up), argument), ASK_SECONDS)
            await asyncio.sleep(0.05)

    def figures(self, history):
        blows = Counter(blow for _, blows in self._rounds for blow in blows)
        takeovers = []
        for event in history.events("run.resumed"):
            began, cause = max((each for each in self._rounds if each[0] < event.at), default=(event.at, []))
            takeovers.append((cause, round(1000 * (event.at - began))))

        def longest(fits):
            return max((ms for cause, ms in takeovers if fits(cause)), default=0)

        return {
            "freezes": blows["freeze"],
            "crashes of the database": blows["crash"],
            "resumed for a crash alone": sum(cause == ["crash"] for cause, _ in takeovers),
            "longest takeover, ms": longest(lambda cause: "crash" not in cause),
            "  with a crash, ms": longest(lambda cause: "crash" in cause),
        }
