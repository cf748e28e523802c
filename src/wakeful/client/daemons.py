"""`Client.daemons`."""

from wakeful.client.connection import Connection


class Daemons:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
