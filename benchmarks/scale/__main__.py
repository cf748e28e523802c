"""Prints a Markdown table for each row that is asked for."""

import argparse
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack

import uvloop

from benchmarks.cluster import database
from benchmarks.scale import crowds, disk, growth, idle, soak
from benchmarks.scale.jobs import JOBS
from benchmarks.scale.node import Row, figure
from benchmarks.script import raise_file_limit
from benchmarks.stage import Invalid


async def show(name: str, rows: AsyncIterator[Row]) -> None:
    head = await anext(rows)
    print(f"### {name}\n\n| {' | '.join(map(str, head))} |\n|{'---|' * len(head)}")
    async for row in rows:
        print(f"| {' | '.join(map(figure, row))} |", flush=True)
    print()


def main(arguments: list[str] | None = None) -> None:
    tables = {
        "crowds": crowds.crowds,
        "idle": lambda: idle.idle(options.sessions, url),
        "features": lambda: growth.features(options.jobs, url),
        "doors": growth.doors,
        "disk": disk.disk,
        "soak": lambda: soak.soak(options.minutes),
    }
    parser = argparse.ArgumentParser("benchmarks/wide", description="Times Wakeful at large sizes.")
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(tables)}. Default: all but soak")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS), metavar="JOB", help="of %(choices)s")
    parser.add_argument("--sessions", type=int, default=100_000, help="idle ones (default: %(default)s)")
    parser.add_argument("--minutes", type=float, default=20, help="of the soak (default: %(default)s)")
    parser.add_argument("--postgres", metavar="URL", help="a server, for `idle` and `features` to use as well")
    options = parser.parse_args(arguments)
    if unknown := set(options.rows) - set(tables):
        parser.error(f"there is no row {', '.join(sorted(unknown))}")
    try:
        for name in options.rows or [name for name in tables if name != "soak"]:
            with ExitStack() as stack:
                wanted = options.postgres and name in ("idle", "features")
                url = stack.enter_context(database(options.postgres)) if wanted else None
                uvloop.run(show(name, tables[name]()))
    except Invalid as error:
        sys.exit(str(error))


if __name__ == "__main__":
    raise_file_limit()
    main()
