"""Ranks tools for a query in plain words."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from wakeful.schema import words
from wakeful.schema.records import ToolSpec

QUERY_CHARS = 1000
_FIELD_CHARS = 2000
_SCHEMA_PARTS = 200
_NAME, _FIRST_SENTENCE, _DESCRIPTION, _PARAMETERS = 1.0, 0.5, 0.5, 0.3
"""Each is weighed by itself, so that a long schema doesn't drown a name."""
_SYNONYM = 0.6

_SENTENCE_END = re.compile(r"\.\s|\n\n")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_HUMPED = re.compile(r"[A-Za-z0-9]{1,40}[A-Z][A-Za-z0-9]{0,40}")
_FILLER = frozenset(
    words.terms(
        "a an the this that these those of to in on at by for from with into and or is are was be it its i me my we "
        "our you your do does can could would should how what please need want some any so if have has mcp"
    )
)
_SAME_ACTIONS = [
    words.terms(group)
    for group in (
        "create add make new",
        "delete remove erase drop destroy",
        "get read fetch retrieve show view see describe",
        "list show see all which",
        "update edit change modify set put",
        "search find query lookup",
        "send post publish put",
        "write put upload save store",
        "read receive download get",
        "start run launch execute invoke trigger",
        "stop cancel abort terminate",
    )
]


class ToolIndex:
    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self._specs = specs
        self._weights: dict[str, dict[int, float]] = {}
        self._names = [set(_terms(_HUMP.sub(" ", spec.name[:_FIELD_CHARS]))) for spec in specs]
        self._add(_NAME, (spec.name for spec in specs))
        self._add(_FIRST_SENTENCE, (_SENTENCE_END.split(spec.description[:_FIELD_CHARS], 1)[0] for spec in specs))
        self._add(_DESCRIPTION, (spec.description for spec in specs))
        self._add(_PARAMETERS, (" ".join(islice(_texts(spec.parameters), _SCHEMA_PARTS)) for spec in specs))

    def _add(self, share: float, texts: Iterable[str]) -> None:
        counts = [Counter(_terms(text[:_FIELD_CHARS])) for text in texts]
        average = sum(each.total() for each in counts) / max(len(counts), 1)
        for position, terms in enumerate(counts):
            length = terms.total()
            for term, count in terms.items():
                weights = self._weights.setdefault(term, {})
                weights[position] = weights.get(position, 0) + share * words.weight(count, length, average)

    def best(self, query: str, count: int) -> list[tuple[ToolSpec, float]]:
        """With their scores, the highest first."""
        scores: dict[int, float] = {}
        asked: set[str] = set()
        for term in dict.fromkeys(_terms(query[:QUERY_CHARS])):
            alike = {other: _SYNONYM for group in _SAME_ACTIONS if term in group for other in group} | {term: 1.0}
            asked.update(alike)
            for position, score in self._scores(alike).items():
                scores[position] = scores.get(position, 0) + score
        for position in scores:  # so that `delete_bucket` comes before `delete_bucket_policy`
            name = self._names[position]
            scores[position] *= 1 + len(name & asked) / (len(name) or 1)
        return [(self._specs[each], scores[each]) for each in heapq.nlargest(count, scores, key=scores.__getitem__)]

    def _scores(self, alike: dict[str, float]) -> dict[int, float]:
        """For a term and its synonyms, which count as one, so that a rare synonym is worth no more than the term."""
        found: dict[int, float] = {}
        for other, share in alike.items():
            for position, weight in self._weights.get(other, {}).items():
                found[position] = max(found.get(position, 0), share * weight)
        rarity = words.rarity(len(found), len(self._specs))
        return {position: rarity * weight for position, weight in found.items()}


def _terms(text: str) -> list[str]:
    """`GitHub` counts as `git`, `hub` and `github`."""
    parts = (_HUMP.sub(" ", word) for word in _HUMPED.findall(text))
    whole = " ".join([text, *(each for each in parts if " " in each)])
    return [term for term in words.terms(whole) if term not in _FILLER]


def _texts(schema: dict[str, Any]) -> Iterator[str]:
    """Parameters' names, descriptions and choices, the outermost first. A server's schema can have any shape."""
    parts: list[Any] = [schema]
    for part in parts:
        if isinstance(part, list):
            parts += part
        elif isinstance(part, dict):
            for key, value in part.items():
                if key == "properties" and isinstance(value, dict):
                    yield from value
                    parts += value.values()
                elif key == "description" and isinstance(value, str):
                    yield value[:200]
                elif key == "enum" and isinstance(value, list):
                    yield from (each for each in value[:20] if isinstance(each, str))
                else:
                    parts.append(value)
