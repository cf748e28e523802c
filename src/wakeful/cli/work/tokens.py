"""The work of `wakeful tokens`."""

import sys
from typing import Any

from wakeful.cli.host.reach import reach
from wakeful.cli.output.listing import every, local_time, say, say_json, say_table
from wakeful.schema.people import IssuedToken, Token

_HEADING = ("NAME", "SCOPES", "SHARED", "DAILY BUDGET", "STATE", "MODELS")


async def list_tokens(as_json: bool) -> None:
    async with reach() as team:
        tokens = await every(team.tokens.list)
    if as_json:
        say_json(tokens)
    elif tokens:
        say_table(_HEADING, map(_row, tokens))
    else:
        say("There are no named tokens. `wakeful tokens create NAME` makes one.")


async def create(name: str, options: dict[str, Any], as_json: bool) -> None:
    async with reach() as team:
        _hand_over(await team.tokens.create(name, **options), as_json)


async def update(name: str, changes: dict[str, Any], as_json: bool) -> None:
    async with reach() as team:
        token = await team.tokens.update(name, **changes)
    if as_json:
        say_json(token)
    else:
        say_table(_HEADING, [_row(token)])


async def rotate(name: str, as_json: bool) -> None:
    async with reach() as team:
        _hand_over(await team.tokens.rotate(name), as_json)


async def revoke(name: str) -> None:
    async with reach() as team:
        await team.tokens.revoke(name)
    say(f"Revoked {name}, and cancelled its open work. `wakeful tokens rotate {name}` lets the same owner in again.")


def _hand_over(issued: IssuedToken, as_json: bool) -> None:
    """Standard output has the secret alone, for a script to take."""
    if as_json:
        say_json(issued)
    else:
        print(f"The secret of {issued.token.name} follows. It isn't stored, so keep it now.", file=sys.stderr)
        say(issued.secret)


def _row(token: Token) -> tuple[str, ...]:
    limits = [] if token.max_tokens is None else [f"{token.max_tokens:,} tokens"]
    limits += [] if token.max_cost_usd is None else [f"${token.max_cost_usd:g}"]
    state = f"revoked {local_time(token.revoked_at)}" if token.revoked_at else f"issued {local_time(token.issued_at)}"
    scopes, shared, models = (",".join(each) or "-" for each in (token.scopes, token.shared, token.models))
    return token.name, scopes, shared, ", ".join(limits) or "-", state, models
