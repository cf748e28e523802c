"""Delivers notifications."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeful.project.project import Project
from wakeful.store.store import Store


@asynccontextmanager
async def notifying(store: Store, project: Project) -> AsyncIterator[None]:
    yield
