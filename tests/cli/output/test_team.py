from wakeful.cli.output.team import Team
from wakeful.schema import events as ev


def log(session_id, *timed):
    for seq, (at, event) in enumerate(timed, 1):
        event.session_id, event.seq, event.at = session_id, seq, at
    return [event for _, event in timed]


def mail(kind, sender, **fields):
    return ev.MailQueued(mail_id=kind, kind=kind, preview="text", state="queued", from_session_id=sender, **fields)


def replay():
    """A lead's log and then its helper's, as a stream gives them to a late reader."""
    lead = log(
        "a",
        (1, ev.SessionCreated(agent="coder")),
        (1, ev.RunStarted(run_id="1", trace_id="t")),
        (3, ev.RunFinished(run_id="1", outcome="completed", waiting=True)),
        (4, mail("reply", "b", reply_kind="final")),
        (5, ev.RunStarted(run_id="2", trace_id="t")),
    )
    helper = log("b", (2, ev.SessionCreated(agent="coder", parent_id="a")), (2, mail("request", "a")))
    return lead + helper


def test_a_replay_is_told_in_order_and_namesakes_apart():
    assert [f"{line.who} {line.what}" for line in Team("a", since=0).follow(replay())] == [
        "coder spawns coder#2",
        "coder request to coder#2:",
        "coder idle, waiting for coder#2",
        "coder#2 final reply to coder:",
        "coder woken by coder#2",
    ]


def test_nothing_is_told_twice():
    team = Team("a", since=0)
    assert team.follow(replay()) and not team.follow(replay())


def test_the_past_only_sets_the_scene():
    assert [line.what for line in Team("a", since=5).follow(replay())] == ["woken by coder#2"]


def test_the_view_shows_who_waits_for_approval():
    team = Team("a", since=0)
    started, asked, decided = log(
        "a",
        (1, ev.RunStarted(run_id="1", trace_id="t")),
        (2, ev.ApprovalRequested(approval_id="1", tool="shell", preview="make\ntest")),
        (3, ev.ApprovalDecided(approval_id="1", state="denied")),
    )
    team.follow([started, asked])
    assert (team.root.shown_status, team.root.activity) == ("asking", "waiting for approval: shell make test")
    team.follow([decided])
    assert (team.root.shown_status, team.root.activity, team.approvals) == ("running", "thinking", {})


def test_a_compaction_is_told_and_counted():
    team = Team("a", since=0)
    compacted = ev.ContextCompacted(summary="So far.", restated=[], kept_from=1, usage=ev.Usage(input_tokens=7))
    assert [line.what for line in team.follow(log("a", (1, compacted)))] == ["compacts its context"]
    assert team.tokens == 7
