"""Agents or skills as a model sees them: a list of bounded size, and a search for what the list leaves out."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from wakeful.schema import words

LISTING_CHARS = 6000
DESCRIPTION_CHARS = 1024
SHORT_DESCRIPTION_CHARS = 150
MATCHES = 8

_NAME_WEIGHT = 3


class Catalog:
    def __init__(self, descriptions: Mapping[str, str], search_tool: str, first: Iterable[str] = ()) -> None:
        """The names in `first` are listed even if the others are too many."""
        self._entries = {name: " ".join(text[: 4 * DESCRIPTION_CHARS].split()) for name, text in descriptions.items()}
        self.listing = self._lines(self._entries, DESCRIPTION_CHARS)
        self.is_complete = len(self.listing) <= LISTING_CHARS
        if not self.is_complete:
            self.listing = self._abridged(search_tool, [name for name in first if name in self._entries])

    def _abridged(self, search_tool: str, first: list[str]) -> str:
        note = f"\nThere are {len(self._entries):,} in all. Call {search_tool} with a few words to find the right one."
        room = LISTING_CHARS - len(note)
        short = self._lines(self._entries, SHORT_DESCRIPTION_CHARS)
        if len(short) <= room:
            return short + note
        described = self._lines(first[:20], SHORT_DESCRIPTION_CHARS)
        names = ", ".join(name for name in self._entries if name not in first[:20])
        if len(described) + len(names) + 1 > room:  # the first few of the alphabet would only mislead
            names = ""
        return ("\n".join(filter(None, (described, names))) + note).lstrip()

    def _lines(self, names: Iterable[str], limit: int) -> str:
        def line(name: str) -> str:
            text = self._entries[name]
            return f"- {name}: {text if len(text) <= limit else text[: limit - 1] + '…'}" if text else f"- {name}"

        return "\n".join(map(line, names))

    def search(self, query: str) -> str:
        """The best matches, by BM25 over names and descriptions."""
        scores: dict[str, float] = {}
        for term in dict.fromkeys(words.terms(query[:1000])):
            weights = self._index.get(term, {})
            rarity = words.rarity(len(weights), len(self._entries))
            for name, weight in weights.items():
                scores[name] = scores.get(name, 0) + rarity * weight
        if query.strip() in self._entries:
            scores[query.strip()] = math.inf
        best = heapq.nlargest(MATCHES, scores, key=scores.__getitem__)
        return self._lines(best, DESCRIPTION_CHARS) or "Nothing matches. Try other words for the same thing."

    @cached_property
    def _index(self) -> dict[str, dict[str, float]]:
        counts = {
            name: Counter(words.terms(name) * _NAME_WEIGHT + words.terms(text)) for name, text in self._entries.items()
        }
        average = sum(each.total() for each in counts.values()) / max(len(counts), 1)
        index: dict[str, dict[str, float]] = {}
        for name, terms in counts.items():
            length = terms.total()
            for term, count in terms.items():
                index.setdefault(term, {})[name] = words.weight(count, length, average)
        return index
