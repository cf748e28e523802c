"""The `wakeful` command."""

import io
import sys

from wakeful.cli.declare.commands import app
from wakeful.cli.output.text import DEBUG_VARIABLE, is_debugging, one_line, printable
from wakeful.errors import WakefulError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may not have a model's every character.
    try:
        app(prog_name="wakeful")
    except Exception as error:
        if is_debugging():
            raise
        if isinstance(error, WakefulError | OSError):
            sys.exit(f"error: {printable(str(error))}")
        cause = one_line(f"{type(error).__name__}: {error}", 1000)
        sys.exit(f"error: {cause}\nThis is likely a bug in Wakeful. {DEBUG_VARIABLE}=1 shows where it happened.")
