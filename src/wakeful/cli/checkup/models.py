"""A round trip with a tool call to each model that the project may use, on each engine that would call it."""

import asyncio
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from wakeful.cli.checkup.check import Check, Status
from wakeful.cli.checkup.probe import Probe
from wakeful.cli.output.text import count, some
from wakeful.engines.base import Engine
from wakeful.engines.builtin import BuiltInEngine
from wakeful.engines.claude import account as claude
from wakeful.errors import ConfigError, WakefulError
from wakeful.execution.roster import models_of
from wakeful.project.library import built_in_agents
from wakeful.project.project import Project, for_mode
from wakeful.project.validation import MODES
from wakeful.providers.catalog import resolve
from wakeful.providers.models import Models
from wakeful.schema.config import EngineName, Settings

AT_ONCE = 8


async def examine(project: Project, seconds: float) -> list[Check]:
    users: defaultdict[tuple[str, EngineName], dict[str, None]] = defaultdict(dict)
    without: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for name, definition in project.agents().items():
        for agent in (for_mode(definition, mode) for mode in MODES):  # type: ignore[arg-type]
            try:
                for model in models_of(agent, project.settings):
                    users[model, agent.engine][name] = None
            except ConfigError as error:
                without[str(error)][name] = None
    # A project whose own agents all name their models can do without a default.
    is_optional = bool(users) and all(names.keys() <= built_in_agents().keys() for names in without.values())
    status: Status = "warning" if is_optional else "failed"
    checks = [Check("models", status, f"the default, for {some(list(who))}", why) for why, who in without.items()]
    turn = asyncio.Semaphore(AT_ONCE)

    async def check(model: str, engine: EngineName) -> Check:
        subject = f"{model}{' on claude-cli' * (engine == 'claude-cli')}, for {some(list(users[model, engine]))}"
        async with turn:
            status, detail = await _try(project, model, engine, seconds)
        return Check("models", status, subject, detail)

    return checks + await asyncio.gather(*(check(*choice) for choice in sorted(users)))


async def _try(project: Project, model: str, engine_name: EngineName, seconds: float) -> tuple[Status, str]:
    async with AsyncExitStack() as stack:
        probe = Probe(model, Path(stack.enter_context(TemporaryDirectory(prefix="wakeful-doctor-"))))
        try:
            project.check()
            project.check_model(model)
            engine = await _engine(stack, engine_name, probe, project.settings)
            began = time.monotonic()
            async with asyncio.timeout(seconds):
                await engine.run(probe)
        except WakefulError as error:
            return "failed", str(error).removeprefix(f"{model}: ")
        except TimeoutError:
            cause = f"Its last error was: {probe.last_retry}" if probe.last_retry else "If it is slow, raise --timeout."
            return "failed", f"It didn't finish in {seconds:g} s. {cause}"
        return _verdict(probe, time.monotonic() - began)


async def _engine(stack: AsyncExitStack, name: EngineName, probe: Probe, settings: Settings) -> Engine:
    """One that makes no retries, so that a problem shows at once."""
    endpoint = (claude.endpoint_for if name == "claude-cli" else resolve)(probe.model, settings.providers)
    providers = {**settings.providers, endpoint.provider: replace(endpoint.settings, max_retries=0)}
    models = Models()
    stack.push_async_callback(models.close)
    if name != "claude-cli":
        return BuiltInEngine(lambda model: models.open(model, providers))
    module = await asyncio.to_thread(import_module, "wakeful.engines.claude.engine")  # slow, and others are being timed
    engine = module.ClaudeEngine(models.prices, probe.cwd / "claude", lambda: replace(settings, providers=providers))
    stack.push_async_callback(engine.close)
    return engine  # type: ignore[no-any-return]


def _verdict(probe: Probe, seconds: float) -> tuple[Status, str]:
    usages = [step.usage for step in probe.steps]
    took = f"{seconds:.1f} s and {count(sum(usage.tokens for usage in usages), 'token')}"
    if any(usage.cost_usd is None for usage in usages):
        provider, _, name = probe.model.partition(":")
        return "warning", (
            f"It used a tool, in {took}. Its price is unknown, so no cost is shown or capped. "
            f'Set providers.{provider}.prices."{name}" in the settings.'
        )
    return "ok", f"used a tool, in {took} (${sum(usage.cost_usd or 0 for usage in usages):.4f})"
