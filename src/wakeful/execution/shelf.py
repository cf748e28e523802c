"""An agent's MCP and user tools, which are deferred if they take too long to describe."""

import re
import threading
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import msgspec

from wakeful.schema.records import ToolSpec
from wakeful.tools.deferred import tool_search
from wakeful.tools.index import QUERY_CHARS, ToolIndex
from wakeful.tools.names import is_mcp

LOADED_BY_A_SEARCH = 5
CHARS_OF_A_SEARCH = 12_000
"""The best match is loaded whatever its size."""
ALSO_NAMED = 10
_SUMMARY_CHARS = 400
_WORTH_LOADING = 0.4
"""Of the best match's score."""


def chars_of(specs: Sequence[ToolSpec]) -> int:
    return len(msgspec.json.encode(specs))


class Shelf:
    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self.specs = specs
        self.by_name = {spec.name: spec for spec in specs}
        self.chars = chars_of(specs)
        self._index: ToolIndex | None = None
        self._indexing = threading.Lock()

    @cached_property
    def summary(self) -> str:
        """What there is to find, in a bounded number of characters."""
        servers = Counter(name.split("__")[1] for name in self.by_name if is_mcp(name))
        parts = [f"{server} ({count:,})" for server, count in servers.most_common()]
        parts += [name for name in self.by_name if not is_mcp(name)]
        listing = ", ".join(parts)
        if len(listing) > _SUMMARY_CHARS:
            listing = listing[:_SUMMARY_CHARS].rpartition(", ")[0] + ", and more"
        return f"There are {len(self.specs):,} to find: {listing}." if parts else "There are none to find just now."

    @cached_property
    def search_spec(self) -> ToolSpec:
        return msgspec.structs.replace(tool_search.spec, description=f"{tool_search.spec.description} {self.summary}")

    def search(self, query: str) -> tuple[list[ToolSpec], list[ToolSpec]]:
        """The tools to load, and the runners-up. The first search builds the index, so call it in a thread."""
        found = self._named(query)
        worth = len(found)
        if not found:
            with self._indexing:
                self._index = self._index or ToolIndex(self.specs)
            scored = self._index.best(query, LOADED_BY_A_SEARCH + ALSO_NAMED)
            found = [spec for spec, _ in scored]
            worth = sum(score >= _WORTH_LOADING * scored[0][1] for _, score in scored)
        count = min(worth, LOADED_BY_A_SEARCH)
        while count > 1 and chars_of(found[:count]) > CHARS_OF_A_SEARCH:
            count -= 1
        return found[:count], found[count : count + ALSO_NAMED]

    def _named(self, query: str) -> list[ToolSpec]:
        """If the query is nothing but whole names."""
        names = [query] if query in self.by_name else re.findall(r"[^\s,`]+", query[:QUERY_CHARS])
        return [self.by_name[name] for name in dict.fromkeys(names)] if self.by_name.keys() >= set(names) else []
