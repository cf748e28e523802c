"""`Client.tasks`."""

from wakeful.client.connection import Connection


class Tasks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
