"""The tool that runs a command."""

import contextlib
import errno
import sys
from typing import Annotated

from msgspec import Meta

from wakeful.tools import processes, sandbox
from wakeful.tools.base import ToolContext, ToolError, tool
from wakeful.tools.survey import system_program

DEFAULT_TIMEOUT_SECONDS = 300


@tool(exclusive=True)
async def shell(
    context: ToolContext,
    command: str,
    timeout_seconds: Annotated[float, Meta(gt=0, le=24 * 3600)] | None = DEFAULT_TIMEOUT_SECONDS,
) -> str:
    """Run a bash command in your working folder, and get its exit status and output.

    Each call is a new shell with no input: `cd` and variables don't carry over. Background processes are ended when
    the command returns, so start a server and use it in the same command. Keep files that you need again in
    your working folder: /tmp may not carry over either.
    """
    if sys.platform == "win32":
        raise ToolError("shell needs Linux, macOS or WSL, and this is Windows.")
    if not command.strip() or "\0" in command:
        raise ToolError("The command is blank, or has a NUL character in it.")
    seconds = timeout_seconds or DEFAULT_TIMEOUT_SECONDS
    workspace, settings = context.workspace, context.workspace.settings().sandbox
    arguments = [system_program("bash") or "/bin/sh", "-c", "--", command]
    plain = processes.Command(arguments, processes.environment(*settings.env))
    is_confined = await sandbox.available()
    prepared = sandbox.confined(arguments, context, settings) if is_confined else contextlib.nullcontext(plain)
    try:
        async with workspace.processes, prepared as ready:
            outcome = await processes.run(
                ready, cwd=context.cwd, state_dir=workspace.scratch_dir, timeout_seconds=seconds
            )
    except OSError as error:
        if error.errno == errno.E2BIG:
            raise ToolError("The command is too long. Save it with write_file, and run that file.") from None
        raise ToolError(f"The command couldn't be started: {error}") from None
    if outcome.status is None:
        raise ToolError(
            f"The command was killed after {seconds:g} seconds. If it needs longer, raise timeout_seconds. "
            f"Its output until then:\n{outcome.output}"
        )
    # The status comes first, where cutting a long result can't lose it.
    note = sandbox.explanation(outcome.output, settings) if is_confined and outcome.status else ""
    return f"Exit status {outcome.status}\n{note}{outcome.output}"
