import subprocess
import sys
from pathlib import Path

import pytest

CHAOS = Path(__file__).parents[2] / "scripts/chaos"


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_kills_a_freeze_and_a_crash_of_the_database_lose_and_double_nothing():
    command = [sys.executable, CHAOS, "--trees", "18", "--takeover", "2"]
    chaos = subprocess.run(command, capture_output=True, text=True)
    assert chaos.returncode == 0, chaos.stdout + chaos.stderr
    figures = dict(line.strip().rsplit(maxsplit=1) for line in chaos.stdout.splitlines())
    assert (figures["jobs answered"], figures["faults"]) == ("18", "0")
    assert "0" not in (figures["kills"], figures["freezes"], figures["runs resumed"])
