"""The built-in loop."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from wakeful.engines.base import Host
from wakeful.providers.base import Model, Prompt
from wakeful.schema.events import Turn


class BuiltInEngine:
    def __init__(self, open_model: Callable[[str], Model]) -> None:
        self._open_model = open_model
        self._models: WeakKeyDictionary[Prompt, tuple[Model, list[Turn]]] = WeakKeyDictionary()
        """A prompt that outlasts its run keeps the model that has its turns encoded."""

    async def run(self, host: Host) -> None:
        model = self._open_model(host.model)
        earlier, encoded = self._models.get(host.prompt, (model, None))
        if encoded is host.prompt.turns and earlier.endpoint == model.endpoint:
            model = earlier
        self._models[host.prompt] = model, host.prompt.turns
        while not host.ended:
            await host.read_mail()
            async with host.model_call() as listener:
                await host.record(await model.complete(host.prompt, listener))
            await host.call_tools()
