"""Opening a sign-in link in the user's browser."""

import subprocess
import sys

# With no TERM, no text-mode browser is chosen: it could not run the console.
# Every user of the machine can read a browser's command line, so that names a private page which leads on to the link.
_OPEN = """
import html, os, pathlib, sys, tempfile, threading, time, webbrowser
os.environ.pop("TERM", None)
with tempfile.TemporaryDirectory(prefix="wakeful-signin-") as folder:
    page = pathlib.Path(folder, "signin.html")
    page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(sys.stdin.read())}">')
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
    time.sleep(60)
"""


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
