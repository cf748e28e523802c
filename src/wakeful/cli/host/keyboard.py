"""Whether there is a person to ask."""

import os
import sys

STDIN, STDERR = 0, 2


def can_ask() -> bool:
    """True on a terminal, in the foreground. Reading would stop a background job, and all its work."""
    if not (os.isatty(STDIN) and os.isatty(STDERR)):
        return False
    try:
        return sys.platform == "win32" or os.tcgetpgrp(STDIN) == os.getpgrp()
    except OSError:  # not the controlling terminal, so no job control
        return True
