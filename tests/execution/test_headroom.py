"""The process's file limit and garbage collector, which large teams need changed."""

import gc
import subprocess
import sys

import pytest

from wakeful.execution import headroom
from wakeful.testing import Gate, say

RAISE = """
import resource, sys
from wakeful.execution.headroom import allow_files_for
resource.setrlimit(resource.RLIMIT_NOFILE, (400, 1000))
for calls in 10, 200, 500, 900:
    allow_files_for(calls)
    print(resource.getrlimit(resource.RLIMIT_NOFILE)[0], file=sys.stderr)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such limit.")
def test_the_file_limit_rises_with_need_and_one_that_cannot_is_explained():
    lines = subprocess.run([sys.executable, "-c", RAISE], capture_output=True, text=True).stderr.splitlines()
    warning = lines.pop(3)
    assert lines == ["400", "656", "1000", "1000"]
    assert "limits.model_calls is 900" in warning
    assert "raise the hard limit to 2056" in warning


async def test_full_collections_are_rare_only_while_there_is_a_crowd(rig, model, monkeypatch):
    monkeypatch.setattr(headroom, "CROWD", 2)
    usual, gate = gc.get_threshold(), Gate()
    runtime = await rig.start("lead")
    model.always("lead", gate.hold(say("Done.")))

    for expected in usual, (*usual[:2], headroom.YOUNG_COLLECTIONS_PER_FULL):
        await runtime.chat("lead", "Go.", wait="none")
        await gate.reached()
        assert gc.get_threshold() == expected
    await rig.stop()
    assert gc.get_threshold() == usual


def test_a_threshold_that_the_application_sets_meanwhile_is_kept():
    usual = gc.get_threshold()
    try:
        headroom.collector.count(+headroom.CROWD)
        gc.set_threshold(*usual[:2], 77)
        headroom.collector.count(-headroom.CROWD)
        assert gc.get_threshold() == (*usual[:2], 77)
    finally:
        gc.set_threshold(*usual)
