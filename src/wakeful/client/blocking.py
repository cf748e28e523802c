"""`Blocking`. Each method borrows its signature from `Client`, and calls the one of that name on its target."""

import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from wakeful.client import Client
from wakeful.client.daemons import Daemons
from wakeful.client.memory import Memory
from wakeful.client.portal import Portal
from wakeful.client.tasks import Tasks
from wakeful.client.tokens import Tokens
from wakeful.client.upkeep import Upkeep

if TYPE_CHECKING:
    from wakeful.runtime import Runtime

P = ParamSpec("P")
T = TypeVar("T")
Target = TypeVar("Target", bound="Runtime | Client")


class _Methods:
    def __init__(self, portal: Portal, target: Callable[[], object]) -> None:
        self._portal, self._target = portal, target


def _call(method: Callable[Concatenate[Any, P], Awaitable[T]]) -> Callable[Concatenate[_Methods, P], T]:
    return _through(Portal.run, method)


def _stream(
    method: Callable[Concatenate[Any, P], AsyncIterator[T]],
) -> Callable[Concatenate[_Methods, P], Generator[T, None, None]]:
    return _through(Portal.iterate, method)


def _through(way: Callable[..., Any], method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def blocking(self: _Methods, /, *args: Any, **kwargs: Any) -> Any:
        return way(self._portal, lambda: getattr(self._target(), method.__name__)(*args, **kwargs))

    return blocking


class _Tasks(_Methods):
    create = _call(Tasks.create)
    list = _call(Tasks.list)
    get = _call(Tasks.get)
    cancel = _call(Tasks.cancel)
    respond = _call(Tasks.respond)
    subscribe = _call(Tasks.subscribe)


class _Daemons(_Methods):
    list = _call(Daemons.list)
    pause = _call(Daemons.pause)
    resume = _call(Daemons.resume)
    trigger = _call(Daemons.trigger)


class _Memory(_Methods):
    add = _call(Memory.add)
    get = _call(Memory.get)
    edit = _call(Memory.edit)
    delete = _call(Memory.delete)
    search = _call(Memory.search)
    export = _call(Memory.export)
    list = _call(Memory.list)


class _Tokens(_Methods):
    create = _call(Tokens.create)
    get = _call(Tokens.get)
    update = _call(Tokens.update)
    rotate = _call(Tokens.rotate)
    revoke = _call(Tokens.revoke)
    list = _call(Tokens.list)


class _Upkeep(_Methods):
    prune = _call(Upkeep.prune)
    export = _stream(Upkeep.export)
    export_part = _call(Upkeep.export_part)


class Blocking(_Methods, Generic[Target]):
    """A `Runtime` or a `Client` for scripts and notebooks: its methods with no `await`, and its streams for `for`.

    The target runs in a thread of its own, so agents work on between calls. Ctrl-C ends a call, and not the work.
    """

    def __init__(self, target: Target) -> None:
        portal = Portal(target)
        super().__init__(portal, lambda: target)
        self._team = target
        self.tasks = _Tasks(portal, lambda: target.tasks)
        self.daemons = _Daemons(portal, lambda: target.daemons)
        self.memory = _Memory(portal, lambda: target.memory)
        self.tokens = _Tokens(portal, lambda: target.tokens)
        self.upkeep = _Upkeep(portal, lambda: target.upkeep)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """With `stop`, in place of a `with` block, which can't span a notebook's cells."""
        self._portal.start()
        return self

    def stop(self) -> None:
        self._portal.stop()

    def run(self, work: Callable[[Target], Awaitable[T]]) -> T:
        """Await anything else, as in `team.run(lambda runtime: runtime.upkeep.backup(path))`."""
        return self._portal.run(lambda: work(self._team))

    is_ready = _call(Client.is_ready)
    chat = _call(Client.chat)
    request = _call(Client.request)
    cancel = _call(Client.cancel)
    close = _call(Client.close)
    resume = _call(Client.resume)
    approvals = _call(Client.approvals)
    approval = _call(Client.approval)
    decide = _call(Client.decide)
    answer = _call(Client.answer)
    grants = _call(Client.grants)
    revoke = _call(Client.revoke)
    agents = _call(Client.agents)
    model_for = _call(Client.model_for)
    sessions = _call(Client.sessions)
    find = _call(Client.find)
    session = _call(Client.session)
    tree = _call(Client.tree)
    messages = _call(Client.messages)
    log = _call(Client.log)
    mail = _call(Client.mail)
    receipt = _call(Client.receipt)
    spend = _call(Client.spend)
    traces = _call(Client.traces)
    trace = _call(Client.trace)
    events = _stream(Client.events)
    watch = _stream(Client.watch)
