"""A real runtime on a real database, with the scripted model."""

import asyncio
from contextlib import aclosing

from msgspec.structs import replace

from wakeful import Agent, Runtime, Settings
from wakeful.schema.parse import parse


class Rig:
    def __init__(self, model, folder, engine=None, execute=True):
        """`engine`, if given, is that of every agent."""
        self._execute = execute
        self.engine = engine
        self.model = model
        self.workspace = folder / "workspace"
        self.state_dir = folder / "state"
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.runtime = None

    async def start(self, *agents, resume=True, **settings):
        """An agent is an `Agent`, or a name for one with the default tools. Settings are as in settings.toml."""
        self._agents = [Agent(name=agent) if isinstance(agent, str) else agent for agent in agents]
        if self.engine:
            self._agents = [replace(agent, engine=self.engine) for agent in self._agents]
        self._settings = parse(settings, Settings)
        return await self.restart(resume=resume)

    async def restart(self, resume=True):
        await self.stop()
        self.runtime = await Runtime(
            agents=self._agents,
            providers=self.model.providers,
            model=self.model.name,
            settings=self._settings,
            workspace=self.workspace,
            state_dir=self.state_dir,
            resume=resume,
            execute=self._execute,
        ).__aenter__()
        return self.runtime

    async def stop(self):
        runtime, self.runtime = self.runtime, None
        if runtime:
            await runtime.__aexit__()

    async def event(self, session_id, type, *, after=0, **fields):
        """The first event of a type whose fields have these values, waiting for it if need be."""
        async with asyncio.timeout(10), aclosing(self.runtime.events(session_id, after=after)) as events:
            async for event in events:
                if event.type == type and all(getattr(event, name) == value for name, value in fields.items()):
                    return event
        raise AssertionError(f"the runtime shut down before {type}")

    async def log(self, session_id, type=None):
        """The events stored so far."""
        events = [event async for event in self.runtime.events(session_id, follow=False)]
        return [event for event in events if type in (None, event.type)]

    async def final(self, request):
        async with asyncio.timeout(10):
            return await self.runtime.request(request.request_id, wait="final")
