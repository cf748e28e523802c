"""Runs the trials that the chosen rows need. In each round the contenders take their turns in a new random order."""

import random
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from statistics import median

from benchmarks import cluster, library, servers
from benchmarks.contenders import AGENTOS, FLOOR, WAKEFUL, Contender
from benchmarks.plan import Figures, Sizes
from benchmarks.stage import Invalid

Heat = tuple[str, dict[Contender, Callable[[], Figures]]]
"""A title, and each contender's trial of the same work."""
Values = dict[str, dict[str, list[float]]]
"""By figure and contender, one for each round."""
CLUSTER_TRIALS = {"cluster-steps": cluster.steps, "cluster-wake": cluster.wake, "cluster-scale": cluster.scale}


def heats_for(rows: Collection[str], peers: Sequence[Contender], sizes: Sizes, postgres: str = "") -> list[Heat]:
    needed = {*rows, "throughput"} if "cluster-steps" in rows and peers else set(rows)
    processes = [chosen for process in library.PROCESSES if (chosen := [row for row in process if row in needed])]
    if "start" in rows and not processes:  # Otherwise every process gives a sample of it.
        processes = [["start"]]
    heats: list[Heat] = [
        (", ".join(chosen), {each: partial(library.measure, each, chosen, sizes) for each in (WAKEFUL, FLOOR, *peers)})
        for chosen in processes
    ]
    if "http" in rows:
        hosts = [WAKEFUL, *(AGENTOS for peer in peers if peer.name == "agno")]
        heats.append(("http", {each: partial(servers.measure, each, sizes) for each in hosts}))
    heats += [(row, {WAKEFUL: partial(trial, postgres, sizes)}) for row, trial in CLUSTER_TRIALS.items() if row in rows]
    return heats


def run(heats: Sequence[Heat], rounds: int) -> Values:
    values: Values = defaultdict(lambda: defaultdict(list))
    for number in range(1, rounds + 1):
        samples = defaultdict(list)
        for title, trials in heats:
            for contender in random.sample(list(trials), len(trials)):
                print(f"Round {number} of {rounds}: {contender.name}: {title}", file=sys.stderr)
                try:
                    for figure, value in trials[contender]():
                        samples[figure, contender.name].append(value)
                except Invalid as error:
                    raise Invalid(f"{contender.name} failed at {title}: {error}") from None
        for (figure, name), taken in samples.items():
            values[figure][name].append(median(taken))
    return values
