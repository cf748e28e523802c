"""Stands between a node and the test's database, and cuts a connection as it commits."""

import asyncio
from contextlib import suppress


class Proxy:
    def __init__(self, port):
        self._port = port
        self._tasks = set()
        self.cuts = []
        """For each of the next commits: `before` the server gets it, `after`, or None for no cut."""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.url = f"postgresql://postgres@127.0.0.1:{self._server.sockets[0].getsockname()[1]}/postgres"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await asyncio.gather(*self._tasks)

    async def _connect(self, from_node, to_node):
        self._tasks.add(asyncio.current_task())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)

        async def pump(reader, writer):
            with suppress(ConnectionError):
                while data := await reader.read(2**16):
                    cut = self.cuts.pop(0) if self.cuts and data.endswith(b"COMMIT\0") else None
                    if cut:
                        to_node.close()
                    if cut != "before" and not writer.is_closing():
                        writer.write(data)
                    if cut:
                        break
            writer.close()

        await asyncio.gather(pump(from_node, to_server), pump(from_server, to_node))
