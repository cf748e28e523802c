"""A three-level job whose right outcome is known, however its steps interleave and wherever it is interrupted.

    lead ── blocking ──> clerk, a subagent
      └──── async ─────> manager ── blocking ──> asker, who asks it back and gets a mid-run reply
                            └────── async ─────> clerk

The lead and the manager are held while their helpers work. Each of the three leaves makes one call that is safe to
repeat and one that isn't. The model keeps no state: it answers from the transcript alone, as a real one does.
"""

import re
from collections import Counter

from wakeful.testing import say, use, use_all

AGENTS = ("lead", "manager", "asker", "clerk")
PARTS = ("a", "b", "c")
UNKNOWN = "outcome is unknown"


def order(name):
    return f"Do <{name}>."


def leave_in_a_file(tag):
    return [("shell", {"command": f"echo {tag} >> effects"}), ("sleep", {"seconds": 0.01})]


class Job:
    """`tools(tag)` gives a leaf's tool calls. The one that isn't safe to repeat leaves the tag somewhere."""

    def __init__(self, tools):
        self._tools = tools

    def __call__(self, call):
        name = re.search(r"Do <(.*?)>", call.seen)[1]
        return getattr(self, call.agent)(call, name)

    def lead(self, call, name):
        if call.steps == 0:
            manager = {"agent": "manager", "initial_message": {"message": order(name), "async_inform": True}}
            clerk = {"agent": "clerk", "mode": "subagent", "initial_message": order(f"{name}/a")}
            return use_all([("agent_spawn", manager), ("agent_spawn", clerk)])
        return self._report(call, expected=3)

    def manager(self, call, name):
        if call.steps == 0:
            return use("agent_spawn", agent="asker", initial_message=order(f"{name}/b"))
        if call.steps == 1:
            assert "May I?" in call.news
            job = {"message": order(f"{name}/c"), "async_inform": True}
            return use("agent_spawn", "You may.", agent="clerk", initial_message=job)
        return self._report(call, expected=2)

    def asker(self, call, tag):
        if call.steps == 0:
            return use("agent_message", session_id="parent", message="May I?")
        assert "You may." in call.seen and "mid-run reply" in call.seen
        return self._work(call, tag, first_step=1)

    def clerk(self, call, tag):
        return self._work(call, tag, first_step=0)

    def _work(self, call, tag, first_step):
        if call.steps == first_step:
            return use_all(self._tools(tag))
        return say(f"{{{tag} {'unknown' if UNKNOWN in call.news else 'done'}}}")

    def _report(self, call, expected):
        results = sorted(re.findall(r"{.*?}", call.seen))
        return say(" ".join(results) if len(results) >= expected else "Waiting for my helpers.")


def outcomes(request):
    """What the final text says of each leaf's unrepeatable call."""
    return re.findall(r"{(\S+) (done|unknown)}", request.content or "")


def faults(history, requests, effects):
    """`requests` has each job's settled request by name, and `effects` the tags that the unrepeatable tool left."""
    counts = Counter(effects)
    for name, request in requests.items():
        if request.state != "answered" or [tag for tag, _ in outcomes(request)] != [f"{name}/{p}" for p in PARTS]:
            yield f"wrong answer: {name} is {request.state}, with {request.content!r}"
        for tag, outcome in outcomes(request):
            if counts[tag] > 1 or (outcome == "done" and not counts[tag]):
                yield f"wrong effect: {tag} is reported {outcome}, and happened {counts[tag]} times"

    jobs = len(requests)
    teams = Counter(session.agent for session in history.sessions.values())
    if teams != Counter(lead=jobs, manager=jobs, asker=jobs, clerk=2 * jobs):
        yield f"wrong teams: {jobs} jobs made {dict(teams)}"
    replies = Counter(reply.reply_kind for reply in history.mail_of_kind("reply"))
    if (replies["final"], replies["mid_run"], replies["error"]) != (5 * jobs, jobs, 0):
        yield f"wrong replies: {jobs} jobs made {dict(replies)}"
