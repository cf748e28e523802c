"""What several commands' declarations share. It imports none of the runtime."""

from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any

import typer

from wakeful.errors import InvalidInput, WakefulError


def agent_names() -> list[str]:
    """For shell completion, which must print nothing else."""
    import logging

    from wakeful.project.project import Project
    from wakeful.project.state import find_project

    logging.disable()
    try:
        return list(Project(find_project(Path.cwd())).agents())
    except (WakefulError, OSError):
        return []


Agent = Annotated[
    str, typer.Argument(metavar="AGENT", help="One that `wakeful agents` lists.", autocompletion=agent_names)
]
Message = Annotated[
    list[str] | None,
    typer.Argument(metavar="MESSAGE", help="What is piped in is added to it. A `-` after it waits for a slow pipe."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Model = Annotated[str | None, typer.Option("--model", metavar="PROVIDER:MODEL", help="In place of the agent's model.")]
MaxTokens = Annotated[
    int | None, typer.Option("--max-tokens", min=0, metavar="N", help="Stop the team after this many tokens.")
]
MaxCost = Annotated[
    float | None, typer.Option("--max-cost", min=0, metavar="USD", help="Stop the team after this many dollars.")
]


def budget_of(max_tokens: int | None, max_cost: float | None) -> dict[str, float]:
    limits = {"max_tokens": max_tokens, "max_cost_usd": max_cost}
    return {name: limit for name, limit in limits.items() if limit is not None}


def require_utf8(arguments: dict[str, str | None]) -> None:
    for name, text in arguments.items():
        try:
            (text or "").encode()
        except UnicodeEncodeError:
            raise InvalidInput(f"{name} is not valid UTF-8.") from None


def require_text(name: str, text: str) -> None:
    require_utf8({name: text})
    if not text.strip():
        raise InvalidInput(f"{name} is empty.")


def perform(work: Coroutine[Any, Any, None]) -> None:
    from wakeful.cli.host.process import run_loop

    run_loop(work)
