"""A coder and a reviewer take turns on this folder's files, in a plain script with no `await`.

python code_review.py "Add a --verbose flag to cli.py"
"""

import sys
from dataclasses import dataclass
from typing import Any

from wakeful import Agent, Blocking, Request, Runtime

ROUNDS = 3
READING = ["glob", "grep", "read_file"]
AGENTS = [
    Agent(
        name="coder",
        prompt="Make the smallest change that does the job. End by listing the files that you changed.",
        tools=[*READING, "write_file", "edit_file"],
    ),
    Agent(name="reviewer", prompt="Read the changed files. List only what must be fixed.", tools=READING),
]


@dataclass
class Review:
    problems: list[str]


def ask(team: Blocking[Runtime], agent: str, message: str, session: str | None = None, output: Any = None) -> Request:
    request = team.chat(agent, message, session_id=session, output_schema=output, wait="none")
    try:
        request = team.request(request.request_id, wait="final", output_type=output)
    except KeyboardInterrupt:
        team.cancel(request.session_id)  # or the next server here would go on editing
        sys.exit("Cancelled.")
    if request.state != "answered":
        sys.exit(f"Stopped: {request.content}")
    return request


def main(job: str) -> None:
    with Blocking(Runtime(".", agents=AGENTS, resume=False)) as team:
        message, coder = job, None  # The coder keeps its session, and each review starts afresh.
        for _ in range(ROUNDS):
            work = ask(team, "coder", message, session=coder)
            brief = f"The job: {job}\n\nThe coder says: {work.content}"
            review = ask(team, "reviewer", brief, output=Review).output
            if not review.problems:
                print(f"Approved. {work.content}")
                return
            message, coder = "\n- ".join(["Fix these:", *review.problems]), work.session_id
            print(message)
    sys.exit(f"Not approved after {ROUNDS} rounds.")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
