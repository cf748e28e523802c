"""Ends everything that a command started. Also run as a script, from inside, so it imports nothing of Wakeful's."""

import contextlib
import os
import select
import signal
import sys


def end_all(leader: int) -> list[int]:
    """Kill the process groups of the Unix session that `leader` began, its own group last. Returns who was in it.

    `timeout` and job control move processes into new groups, which only /proc reveals.
    """
    groups = _groups_in(leader)
    for group in (*set(groups.values()) - {leader}, leader):
        end_group(group)
    return list(groups)


def await_ends(killed: list[int]) -> None:
    """A sandbox's first process ends after all its others, and only then may its protections be lifted."""
    if sys.platform == "linux":
        for pid in killed:
            with contextlib.suppress(OSError), open(os.pidfd_open(pid), "rb", buffering=0) as process:  # noqa: PTH123
                ended = select.poll()
                ended.register(process, select.POLLIN)
                ended.poll(1000)


def end_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
        os.killpg(group, signal.SIGKILL)


def _groups_in(session: int) -> dict[int, int]:
    groups: dict[int, int] = {}
    if sys.platform == "linux":
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
            with contextlib.suppress(OSError):
                if os.getsid(pid) == session:
                    groups[pid] = os.getpgid(pid)
    return groups


if __name__ == "__main__":
    end_all(int(sys.argv[1]))
