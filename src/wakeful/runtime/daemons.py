"""`Runtime.daemons`."""

from wakeful.runtime.parts import Parts


class Daemons:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
