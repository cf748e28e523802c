"""Hypothesis plays the model and the people. Whatever they do, the team comes to rest with every invariant intact."""

import asyncio
import sys

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.proofs.team import AGENTS, LONG_TIMEOUT_SECONDS, Team

pytestmark = pytest.mark.slow


def weighted(*choices):
    """Of (weight, strategy) pairs."""
    return st.sampled_from([strategy for weight, strategy in choices for _ in range(weight)]).flatmap(lambda s: s)


def fields(optional=None, **required):
    required = {key: v if isinstance(v, st.SearchStrategy) else st.just(v) for key, v in required.items()}
    return st.fixed_dictionaries(required, optional=optional)


numbers, flags, agents = st.integers(0, 11), st.booleans(), st.sampled_from(list(AGENTS))
seldom = st.sampled_from([False, False, False, True])
blanks = st.sampled_from([None, None, None, "", " \n"])
addresses = st.tuples(st.sampled_from(["parent", "child", "anybody"]), numbers)

job = fields(async_inform=flags, full_steps=seldom)
spawn = fields(tool="agent_spawn", agent=agents, mode=st.sampled_from(["chat", "subagent"]), initial_message=job)
request = fields(
    tool="agent_message",
    to=addresses,
    async_inform=flags,
    followup=seldom,
    full_steps=seldom,
    timeout_seconds=st.sampled_from([None, None, LONG_TIMEOUT_SECONDS, 0, 0.002]),
)
uses = weighted(
    (5, spawn),
    (9, request),
    (2, fields(tool="agent_message", to=addresses, no_reply=True)),
    (1, fields(tool="agent_spawn", agent=agents)),
    (
        1,
        fields(
            tool="agent_control", action=st.sampled_from(["cancel", "close"]), to=st.tuples(st.just("child"), numbers)
        ),
    ),
    (5, fields(tool="task_create", agent=agents)),
    (3, fields(tool="ask_user")),
    (6, fields(tool="task_subscribe", task=numbers)),
    (1, fields(tool="sleep", seconds=0)),
)

# One rule with weights, since Hypothesis would give rules equal shares, and stops would end teams before they grow.
moves = weighted(
    (
        16,
        st.tuples(
            st.just(Team.answer), fields(which=numbers, blank=blanks, uses=st.lists(uses, min_size=1, max_size=3))
        ),
    ),
    (12, st.tuples(st.just(Team.answer), fields(which=numbers, blank=blanks))),
    (2, st.tuples(st.just(Team.answer), fields(which=numbers, fails=True))),
    (4, st.tuples(st.just(Team.ask), fields(agent=agents, to=numbers, followup=flags, full_steps=seldom))),
    (1, st.tuples(st.just(Team.ask), fields(agent=agents))),
    (2, st.tuples(st.just(Team.create_task), fields(agent=agents))),
    (2, st.tuples(st.just(Team.answer_a_question), fields(which=numbers))),
    (3, st.tuples(st.just(Team.stop), fields(which=numbers, tree=flags, close=seldom))),
    (1, st.tuples(st.just(Team.restart), fields())),
)


class RandomTeam(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner = asyncio.Runner()
        self.team = Team()

    @initialize(agent=agents, wake_window_ms=st.sampled_from([0, 3]), size=st.sampled_from([2, 3, 4, 100]))
    def start(self, agent, wake_window_ms, size):
        self.runner.run(self.team.start(wake_window_ms, size))
        self.runner.run(self.team.ask(agent))
        self.runner.run(self.team.settle())

    @rule(move=moves, races_the_next=seldom)
    def play(self, move, races_the_next):
        action, arguments = move
        self.runner.run(action(self.team, **arguments))
        self.runner.run(asyncio.sleep(0) if races_the_next else self.team.settle())

    def teardown(self):
        with self.runner:
            try:
                if self.team.sessions and not sys.exception():
                    faults = self.runner.run(self.team.faults_at_rest())
                    assert not faults, "\n".join(faults)
            finally:
                self.runner.run(self.team.close())


@pytest.mark.timeout(3600)  # for the long profile; each wait has a limit of its own
def test_a_random_team_comes_to_rest_with_nothing_lost_or_doubled(database_url, request):
    def on_an_empty_database():
        if database_url:
            request.getfixturevalue("postgres").emptied()
        return RandomTeam()

    teams = settings().max_examples // 2  # a team costs far more than most examples
    run_state_machine_as_test(on_an_empty_database, settings=settings(max_examples=teams))
