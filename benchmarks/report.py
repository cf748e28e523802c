"""A run's results, with the machine that gave them, and their tables in Markdown."""

import os
import platform
import re
import tempfile
import time
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from benchmarks.contenders import FLOOR, WAKEFUL, Contender
from benchmarks.plan import FIGURES, Sizes
from benchmarks.rounds import Values


@dataclass
class Spread:
    median: float
    rounds: list[float]

    def __str__(self) -> str:
        if len(self.rounds) == 1:
            return number(self.median)
        return f"{number(self.median)} ({number(min(self.rounds))} to {number(max(self.rounds))})"


@dataclass
class Result:
    name: str
    label: str
    unit: str
    more_is_better: bool
    contenders: dict[str, Spread]
    best_peer: str | None
    ratio: float | None
    """How many times better Wakeful's median is than the best peer's. Under 1, it is worse."""


def results(values: Values, rows: Collection[str], sizes: Sizes) -> list[Result]:
    found = []
    for figure in (figure for figure in FIGURES if figure.row in rows):
        borrowed = {name: rounds for name, rounds in values.get(figure.against, {}).items() if name != FLOOR.name}
        taken = borrowed | values[figure.name]
        spreads = {name: Spread(median(rounds), rounds) for name, rounds in sorted(taken.items())}
        peers = {name: spread.median for name, spread in spreads.items() if name not in (WAKEFUL.name, FLOOR.name)}
        best = (max if figure.more_is_better else min)(peers, key=peers.__getitem__, default=None)
        ours, ratio = spreads[WAKEFUL.name].median, None
        if best:
            ratio = ours / peers[best] if figure.more_is_better else peers[best] / ours
        label = figure.label.format(**asdict(sizes))
        found.append(Result(figure.name, label, figure.unit, figure.more_is_better, spreads, best, ratio))
    return found


def number(value: float) -> str:
    """About three significant digits."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def machine() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "Machine": f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory / 2**30:.0f} GiB",
        "System": f"{platform.system()} {platform.release()}, Python {platform.python_version()}",
        "Disk": f"{_sync_ms():.2f} ms to write and sync a page",
        "Load before the run": f"{os.getloadavg()[0]:.1f}",
    }


def _sync_ms() -> float:
    times = []
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(25):
            began = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - began)
    return 1000 * median(times)


def markdown(found: list[Result], contenders: list[Contender], setting: dict[str, str]) -> str:
    summary = [
        [
            f"{result.label}, {result.unit}",
            result.contenders[WAKEFUL.name],
            f"{result.contenders[result.best_peer]}, {result.best_peer}" if result.best_peer else "",
            f"{result.ratio:.1f}x" if result.ratio else "",
            result.contenders.get(FLOOR.name, ""),
        ]
        for result in found
    ]
    parts = [_table(["Work", "Wakeful", "Best peer", "Times better", "Floor"], summary)]
    if len(peers := [each.name for each in contenders if each.is_peer]) > 1:
        detail = [
            [f"{result.name}, {result.unit}", *(result.contenders.get(peer, "") for peer in peers)]
            for result in found
            if result.best_peer
        ]
        parts.append(_table(["Row", *peers], detail))
    about = [[each.name, ", ".join(map(" ".join, each.versions().items())), each.persistence] for each in contenders]
    parts.append(_table(["Runtime", "Versions", "What it saves"], about))
    parts.append("\n".join(f"- {name}: {value}" for name, value in setting.items()))
    return "\n\n".join(parts)


def _table(head: list[str], body: Iterable[list[object]]) -> str:
    lines = [head, *([str(cell) for cell in line] for line in body)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
