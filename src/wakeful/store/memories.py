"""Memory's entries and their index. A shelf's row guards both: `lock` it before changing either."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from wakeful.schema.memory import MemoryEntry
from wakeful.store.database import BY_OWNER, Row
from wakeful.store.queries import Queries
from wakeful.store.tables import Table
from wakeful.store.transaction import Transaction


class Shelf(Struct):
    id: str
    revision: int
    """Counts its changes. An entry's version is the revision that wrote it, so no two on a shelf have the same."""
    entries: int
    length: int
    """The terms of all its entries."""
    owner: str | None


class Filed(MemoryEntry):
    """An entry, with what the store keeps beside it."""

    shelf: str
    fingerprint: str
    index_format: int
    terms: str
    """As they were indexed, with spaces between, so that they can be taken out whatever the stemmer has become."""

    @property
    def entry(self) -> MemoryEntry:
        return MemoryEntry(*(getattr(self, name) for name in MemoryEntry.__struct_fields__))


_SHELVES = Table("memory_shelves", Shelf, mutable="revision entries length")
_ENTRIES = Table("memories", MemoryEntry, json="content")
_FILED = Table("memories", Filed, json="content")
_TERM = "shelf = :shelf AND term = :term"


# Reading


async def shelves(queries: Queries, ids: Sequence[str] | None) -> list[Shelf]:
    """Those of `ids` that have entries, or else all that do."""
    among = "" if ids is None else "AND id = ANY(:ids)"
    return await queries.select(_SHELVES, f"WHERE {BY_OWNER} entries > 0 {among} ORDER BY id", ids=ids)


async def filed(queries: Queries, id: str) -> Filed | None:
    return next(iter(await queries.select(_FILED, "WHERE id = :id", id=id)), None) if id.isprintable() else None


async def with_text(queries: Queries, shelf: str, fingerprint: str) -> MemoryEntry | None:
    clauses = "WHERE shelf = :shelf AND fingerprint = :fingerprint"
    return next(iter(await queries.select(_ENTRIES, clauses, shelf=shelf, fingerprint=fingerprint)), None)


async def page(queries: Queries, shelf: str | None, after: str, limit: int) -> tuple[list[MemoryEntry], bool]:
    clauses = f"WHERE {'shelf = :shelf AND' if shelf else BY_OWNER} id > :after ORDER BY id"
    return await queries.select_page(_ENTRIES, clauses, limit, after=after, shelf=shelf)


async def newest(queries: Queries, shelf: str, limit: int) -> list[MemoryEntry]:
    clauses = "WHERE shelf = :shelf ORDER BY version DESC LIMIT :limit"
    return await queries.select(_ENTRIES, clauses, shelf=shelf, limit=limit)


async def at_versions(queries: Queries, shelf: str, versions: list[int]) -> list[MemoryEntry]:
    clauses = "WHERE shelf = :shelf AND version = ANY(:versions)"
    return await queries.select(_ENTRIES, clauses, shelf=shelf, versions=versions)


async def indexed_before(queries: Queries, index_format: int, limit: int) -> list[str]:
    sql = "SELECT id FROM memories WHERE index_format < :index_format LIMIT :limit"
    return await queries.column(sql, index_format=index_format, limit=limit)


async def entries_by_term(queries: Queries, shelf: str, terms: list[str]) -> dict[str, int]:
    sql = "SELECT term, entries FROM memory_terms WHERE shelf = :shelf AND term = ANY(:terms)"
    return {row[0]: row[1] for row in await queries.connection.fetch(sql, {"shelf": shelf, "terms": terms})}


async def postings_after(queries: Queries, shelf: str, term: str, after: int, limit: int) -> list[Row]:
    """Each is a version, the term's uses, and the entry's length."""
    clauses = f"WHERE {_TERM} AND version > :after ORDER BY version LIMIT :limit"
    params = {"shelf": shelf, "term": term, "after": after, "limit": limit}
    return await queries.connection.fetch(f"SELECT version, uses, length FROM memory_postings {clauses}", params)


async def postings_among(queries: Queries, shelf: str, term: str, versions: list[int]) -> list[Row]:
    sql = f"SELECT version, uses, length FROM memory_postings WHERE {_TERM} AND version = ANY(:versions)"
    return await queries.connection.fetch(sql, {"shelf": shelf, "term": term, "versions": versions})


# Writing


async def lock(tx: Transaction, id: str, owner: str | None) -> Shelf:
    await tx.connection.execute_rows(f"{_SHELVES.insert} ON CONFLICT DO NOTHING", [(id, 0, 0, 0, owner)])
    return await tx.select_one(_SHELVES, id, "WHERE id = :id FOR NO KEY UPDATE")


async def insert(tx: Transaction, shelf: Shelf, entry: Filed) -> None:
    terms, write = entry.terms.split(), tx.connection.execute_rows
    uses = Counter(terms)
    await write(_FILED.insert, [_FILED.row(entry)])
    await write(
        "INSERT INTO memory_postings VALUES (:shelf, :term, :version, :uses, :length)",
        [(shelf.id, term, entry.version, count, len(terms)) for term, count in uses.items()],
    )
    await write(
        "INSERT INTO memory_terms VALUES (:shelf, :term, 1)"
        " ON CONFLICT (shelf, term) DO UPDATE SET entries = memory_terms.entries + 1",
        [(shelf.id, term) for term in uses],
    )
    await _count(tx, shelf, 1, len(terms))


async def delete(tx: Transaction, shelf: Shelf, entry: Filed) -> None:
    terms, write = entry.terms.split(), tx.connection.execute_rows
    keys = [(shelf.id, term) for term in set(terms)]
    await write("DELETE FROM memories WHERE id = :id", [(entry.id,)])
    await write(
        f"DELETE FROM memory_postings WHERE {_TERM} AND version = :version", [(*k, entry.version) for k in keys]
    )
    await write(f"DELETE FROM memory_terms WHERE {_TERM} AND entries = 1", keys)
    await write(f"UPDATE memory_terms SET entries = entries - 1 WHERE {_TERM}", keys)
    await _count(tx, shelf, -1, -len(terms))


async def _count(tx: Transaction, shelf: Shelf, entries: int, length: int) -> None:
    shelf.revision += 1
    shelf.entries += entries
    shelf.length += length
    await tx.connection.execute_rows(_SHELVES.update, [_SHELVES.changes(shelf)])
