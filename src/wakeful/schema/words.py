"""Splits text into search terms, and weighs them by BM25.

A text's score is the sum, over the terms of the query, of `rarity` times `weight`.
"""

import math
import re
from functools import lru_cache

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+[+#]*")  # Chinese and Japanese have no spaces
_ENDING = re.compile(r"(?<=\w{3})(ations?|ions?|ings?|ers?|ors?|ies|ed|es|(?<!s)s|e|(?<![aeou])y)$")
_DOUBLED = re.compile(r"(?<=\w\w)([a-z])\1$")


def terms(text: str) -> list[str]:
    """Words without their endings, so that `debugging` finds `debugger`."""
    return [_stem(word[:40]) for word in _WORD.findall(text.lower())]


def weight(count: int, length: int, average_length: float) -> float:
    """Of a term that is `count` of a text's `length` terms. Between 0 and 1."""
    return count / (count + 1.2 * (0.25 + 0.75 * length / (average_length or 1)))


def rarity(having: int, texts: int) -> float:
    """Of a term that `having` of all the `texts` have."""
    return math.log(1 + (texts - having + 0.5) / (having + 0.5))


@lru_cache(4096)
def _stem(word: str) -> str:
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word))
