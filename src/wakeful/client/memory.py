"""`Client.memory`."""

from wakeful.client.connection import Connection


class Memory:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
