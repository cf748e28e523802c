"""Times Wakeful beside other agent runtimes, against a mock model that answers at once."""

import argparse
import compileall
import json
import resource
import sys
from collections.abc import Callable, Collection
from dataclasses import asdict, fields
from pathlib import Path

import wakeful
from benchmarks import chart, cluster, report, rounds
from benchmarks.contenders import PEERS
from benchmarks.mock import FRAMING_CHUNKS
from benchmarks.plan import CLUSTER_ROWS, LIBRARY_ROWS, ROWS, Sizes
from benchmarks.script import ANSWER
from benchmarks.stage import Invalid

OPEN_FILES = 10_000


def _names(known: Collection[str], **groups: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name for word in text.split(",") for name in groups.get(word, [word])]
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join([*known, *groups])}")
        return names

    return parse


def _positive(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < float("inf"):
            raise argparse.ArgumentTypeError("it must be more than 0")
        return value

    return number


def _output(text: str) -> Path:
    if (path := Path(text)).is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} isn't a file in a folder that exists")
    return path


def _options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    add, peers = parser.add_argument, [peer.name for peer in PEERS]
    add("--peers", type=_names(peers, none=()), default=peers, help=f"some of {','.join(peers)} (all), or none")
    rows = _names(ROWS, library=LIBRARY_ROWS, cluster=CLUSTER_ROWS, all=ROWS)
    add("--rows", type=rows, default="library", help=f"some of {', '.join(ROWS)}; or library (default), cluster, all")
    add("--rounds", type=_positive(int), default=3, help="how often each figure is measured (3)")
    add("--json", type=_output, metavar="FILE", help="write every round's figures")
    add("--chart", type=_output, metavar="FILE", help="draw an SVG")
    add("--postgres", default="", metavar="URL", help="for the cluster rows: a server on which to create databases")
    sizes = parser.add_argument_group("sizes")
    for size in fields(Sizes):
        flag, meaning = f"--{size.name.replace('_', '-')}", f"{size.metadata['help']} ({size.default})"
        sizes.add_argument(flag, type=_positive(size.type), default=size.default, metavar="N", help=meaning)
    options = parser.parse_args(arguments)
    if bool(options.postgres) != any(row in CLUSTER_ROWS for row in options.rows):
        parser.error("--postgres and the cluster rows need each other: --rows cluster --postgres URL")
    if options.chunks < (fewest := len(ANSWER) + FRAMING_CHUNKS):
        parser.error(f"an answer has at least {fewest} --chunks")
    return options


def main(arguments: list[str] | None = None) -> None:
    options = _options(arguments)
    sizes = Sizes(**{size.name: getattr(options, size.name) for size in fields(Sizes)})
    peers = [peer for peer in PEERS if peer.name in options.peers]
    heats = rounds.heats_for(options.rows, peers, sizes, options.postgres)
    contenders = list(dict.fromkeys(contender for _, trials in heats for contender in trials))
    setting = report.machine()
    if options.postgres:
        setting["PostgreSQL"] = cluster.describe(options.postgres)
    setting["Figures"] = f"the median of the rounds ({options.rounds}), and their range"
    for contender in contenders:
        contender.install()
    compileall.compile_dir(wakeful.__path__[0], quiet=1)  # as pip has done for the peers

    results = report.results(rounds.run(heats, options.rounds), options.rows, sizes)
    print(report.markdown(results, contenders, setting))
    if options.json:
        about = {each.name: {"versions": each.versions(), "persistence": each.persistence} for each in contenders}
        record = {"setting": setting, "sizes": asdict(sizes), "runtimes": about, "results": list(map(asdict, results))}
        options.json.write_text(json.dumps(record, indent=2) + "\n")
    if options.chart:
        caption = f"Medians of the rounds ({options.rounds}), their range, and the ratio to the best peer."
        options.chart.write_text(chart.draw(results, f"{caption} {setting['Machine']}."), encoding="utf-8")


if __name__ == "__main__":
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < OPEN_FILES:  # Each session has a socket, and in some peers a database file.
        resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES if hard < 0 else min(OPEN_FILES, hard), hard))
    try:
        main()
    except Invalid as error:
        sys.exit(str(error))
