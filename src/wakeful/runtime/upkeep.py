"""`Runtime.upkeep`."""

from wakeful.runtime.parts import Parts


class Upkeep:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
