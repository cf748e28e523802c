"""`Runtime.memory`."""

from wakeful.runtime.parts import Parts


class Memory:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
