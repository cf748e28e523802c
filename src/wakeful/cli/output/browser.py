"""Opening a sign-in link in the user's browser."""

import subprocess
import sys

# With no TERM, no text-mode browser is chosen: it could not run the console.
_OPEN = "import os, sys, webbrowser; os.environ.pop('TERM', None); webbrowser.open(sys.stdin.read())"


def open_link(link: str) -> None:
    """From a process of its own, since `webbrowser` may wait for the browser, or give it this terminal."""
    opener = subprocess.Popen(
        [sys.executable, "-I", "-c", _OPEN],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        text=True,
    )
    assert opener.stdin
    with opener.stdin:
        opener.stdin.write(link)
