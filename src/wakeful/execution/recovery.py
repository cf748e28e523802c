"""Takes up the runs that an earlier process left unfinished: all at the start, or each tree once it is addressed."""

import asyncio

from wakeful.core import recovery
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

BATCH = 200


class Recovery:
    def __init__(self, *, clustered: bool) -> None:
        """In a cluster an unfinished run may be live elsewhere, and it is the queue that finds those which aren't."""
        self._clustered = clustered
        self.left_alone: set[str] = set()
        """The sessions whose interrupted runs nobody has addressed yet."""

    async def start(self, store: Store, *, resume: bool) -> None:
        if resume and self._clustered:
            return
        ids = await store.read(Queries.ids_with_a_run)
        self.left_alone = set() if resume else set(ids)
        if resume:
            batches = (ids[at : at + BATCH] for at in range(0, len(ids), BATCH))
            await asyncio.gather(*(store.write(recovery.recover, batch) for batch in batches))

    async def take_up_tree(self, tx: Transaction, request_id: str) -> None:
        """What was left alone in the tree that a request went to. Its other runs are live."""
        if self.left_alone:
            session = await tx.session((await tx.request(request_id)).session_id)
            interrupted = [id for id in await tx.tree_ids(session.root_id) if id in self.left_alone]
            await recovery.recover(tx, interrupted, check_age=not self._clustered)
            tx.after_commit.append(lambda: self.left_alone.difference_update(interrupted))
