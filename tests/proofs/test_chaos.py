import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHAOS = Path(__file__).parents[2] / "scripts/chaos"


@pytest.mark.sqlite_only
def test_a_few_real_kills_lose_and_double_nothing():
    chaos = subprocess.run([sys.executable, CHAOS, "--kills", "5"], capture_output=True, text=True)
    assert chaos.returncode == 0, chaos.stdout + chaos.stderr
    figures = dict(line.strip().rsplit(maxsplit=1) for line in chaos.stdout.splitlines())
    assert (figures["kills"], figures["faults"]) == ("5", "0")
    assert figures["jobs answered"] == figures["jobs accepted"] != "0"
    assert figures["runs resumed"] != "0"
