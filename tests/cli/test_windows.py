"""What can be told of Windows from another system."""

import ntpath
import os
import subprocess
import sys

import pytest

from wakeful.tools.processes import environment

# The libraries are loaded first, as they are, so that only Wakeful believes in the disguise.
IMPORT_ALL = """
import importlib, os, pkgutil, signal, sys, wakeful

left_out = ("wakeful.__main__", "wakeful.tools.layout")  # The second is the sandbox's, and loaded only with it.
names = [each.name for each in pkgutil.walk_packages(wakeful.__path__, "wakeful.") if each.name not in left_out]
for name in names:
    importlib.import_module(name)
for name in ("wakeful", *names):
    del sys.modules[name]

sys.platform = "win32"
sys.modules.update(dict.fromkeys(("fcntl", "grp", "pty", "pwd", "resource", "termios", "tty", "uvloop")))
del os.getuid, os.killpg, os.mkfifo, os.register_at_fork, os.O_NOFOLLOW, os.O_NONBLOCK
del signal.SIGALRM, signal.SIGHUP, signal.SIGKILL, signal.SIGPIPE
for name in names:
    importlib.import_module(name)
"""


@pytest.mark.slow
def test_every_module_is_imported_without_what_only_unix_has():
    imported = subprocess.run([sys.executable, "-c", IMPORT_ALL], capture_output=True, text=True)
    assert imported.returncode == 0, imported.stderr


def test_a_search_can_find_the_home_folder(monkeypatch):
    monkeypatch.setenv("USERPROFILE", r"C:\Users\me")
    with monkeypatch.context() as child:
        child.setattr(os, "environ", environment())
        assert ntpath.expanduser("~") == r"C:\Users\me"
