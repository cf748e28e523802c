"""`wakeful resume`: a person's go-ahead, given to the process that has the work."""

from contextlib import aclosing
from pathlib import Path

from wakeful.cli.discovery import find_server
from wakeful.cli.text import count
from wakeful.client import Client
from wakeful.errors import Unavailable
from wakeful.project.state import api_token, find_project, state_dir


async def resume(session_id: str) -> int:
    state = state_dir(find_project(Path.cwd()))
    server = find_server(state)
    if server is None:
        raise Unavailable("Nothing is running this project's work. Start `wakeful serve`, and resume again.")
    async with aclosing(Client(server.url, api_token(state))) as client:
        paused = sum(session.status == "paused" for session in (await client.tree(session_id)).sessions)
        await client.resume(session_id)
    print(f"Resumed {count(paused, 'session')}." if paused else "Neither it nor any of its helpers was paused.")
    return 0
