"""`Runtime.tasks`."""

from wakeful.runtime.parts import Parts


class Tasks:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
