import re
import signal

from tests.proofs.server import Server
from wakeful.testing import use_all


async def test_a_kill_among_writes_and_deletes_loses_and_repeats_none(model, tmp_path):
    async with Server(tmp_path, model, ["lead"]) as server:
        await server.start()
        old = [await server.api("POST", "/memory", json={"content": f"old {n}"}) for n in range(20)]
        await server.send("lead", "Tidy up.")
        before = await model.next("lead")
        deletes = [("memory_delete", {"id": entry["id"]}) for entry in old]
        writes = [("memory_write", {"scope": "project", "content": f"new {n}"}) for n in range(20)]
        # The exclusive call holds back the second half for as long as the first process lives.
        gate = ("shell", {"command": "sleep 600"})
        before.answer(use_all([*deletes[:10], *writes[:10], gate, *deletes[10:], *writes[10:]]))
        while len((await server.api("GET", "/memory?query=new"))["items"]) < 10:
            pass
        await server.stop(signal.SIGKILL)
        await server.start()

        after = await model.next("lead")
        assert after.system == before.system
        assert re.findall(r"Deleted (mem_\w+)", after.news) == [entry["id"] for entry in old]
        kept = (await server.api("GET", "/memory"))["items"]
        assert sorted(re.findall(r"Saved as (mem_\w+)", after.news)) == [entry["id"] for entry in kept]
        assert sorted(entry["content"] for entry in kept) == sorted(f"new {n}" for n in range(20))
        assert (await server.api("GET", "/memory?query=old"))["items"] == []
