"""`Client.upkeep`."""

from wakeful.client.connection import Connection


class Upkeep:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
