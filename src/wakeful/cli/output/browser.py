"""Opening a sign-in link in the user's browser."""

import html
import subprocess
import sys
from pathlib import Path

# With no TERM, no text-mode browser is chosen: it could not run the console.
_OPEN = "import os, sys, webbrowser; os.environ.pop('TERM', None); webbrowser.open(sys.argv[1])"


def open_link(link: str, state_dir: Path) -> None:
    """From a process of its own, since `webbrowser` may wait for the browser, or give it this terminal."""
    # Every user of the machine can read a browser's command line, so that names a private page which leads to the link.
    page = state_dir / "signin.html"
    page.touch(0o600)
    page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">', encoding="utf-8")
    subprocess.Popen(
        [sys.executable, "-I", "-c", _OPEN, page.absolute().as_uri()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
