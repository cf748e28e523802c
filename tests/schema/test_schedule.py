from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeful.errors import InvalidInput
from wakeful.schema.config import Daemon
from wakeful.schema.schedule import check_schedule, local_time, next_tick


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def ticks(cron, timezone, after, count):
    daemon, at = Daemon(cron=cron, timezone=timezone), moment(after)
    check_schedule(daemon)
    return [local_time(daemon, at := next_tick(daemon, at, 0))[5:] for _ in range(count)]


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * *", "2027-03-27T12:00Z", ["03-28 03:00 CEST", "03-29 02:30 CEST"]),
        ("0,30 2,3 * * *", "2027-03-27T12:00Z", ["03-28 03:00 CEST", "03-28 03:30 CEST", "03-29 02:00 CEST"]),
        ("30 2 * * *", "2027-10-30T12:00Z", ["10-31 02:30 CEST", "11-01 02:30 CET"]),
        ("30 2 * * *", "2027-10-31T02:10+01:00", ["11-01 02:30 CET"]),
        ("*/30 * * * *", "2027-03-28T01:10+01:00", ["03-28 01:30 CET", "03-28 03:00 CEST"]),
        ("30 * * * *", "2027-10-31T02:00+02:00", ["10-31 02:30 CEST", "10-31 02:30 CET", "10-31 03:30 CET"]),
        ("@Daily", "2027-03-27T12:00Z", ["03-28 00:00 CET", "03-29 00:00 CEST"]),
        ("0 9 * * mon-fri", "2027-01-08T08:00Z", ["01-11 09:00 CET"]),
    ],
)
def test_cron_keeps_local_time_across_clock_changes(cron, after, expected):
    assert ticks(cron, "Europe/Berlin", after, len(expected)) == expected


def test_the_default_zone_is_utc_and_a_leap_day_is_found():
    assert ticks("0 0 29 2 *", None, "2027-01-01T00:00Z", 1) == ["02-29 00:00 UTC"]


CHANGES = [
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("America/Santiago", "2027-04-04"),  # at midnight
    ("America/Santiago", "2027-09-05"),
    ("America/Havana", "2027-11-07"),
    ("Australia/Lord_Howe", "2027-04-04"),  # by half an hour
    ("Australia/Lord_Howe", "2027-10-03"),
]


@pytest.mark.parametrize(("zone", "day"), CHANGES)
@pytest.mark.parametrize("hour", ["*", "0", "2", "3", "23"])
@pytest.mark.parametrize("only_that_day", [False, True])
def test_a_wildcard_job_ticks_whenever_the_wall_clock_matches(zone, day, hour, only_that_day):
    start = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(days=1)
    times = [(start + timedelta(minutes=15 * step)).astimezone(ZoneInfo(zone)) for step in range(1, 4 * 60)]
    date = str(int(day[-2:])) if only_that_day else "*"
    expected = [at.timestamp() for at in times if hour in ("*", str(at.hour)) and date in ("*", str(at.day))]
    daemon, at = Daemon(cron=f"*/15 {hour} {date} * *", timezone=zone), start.timestamp()
    found = []
    while (at := next_tick(daemon, at, 0)) <= times[-1].timestamp():
        found.append(at)
    assert found == expected


@given(st.floats(1e9, 2e9), st.floats(-100, 1e8), st.sampled_from([("1.1s", 1.1), ("15m", 900), ("1d", 86400)]))
def test_an_interval_keeps_to_its_grid(anchor, elapsed, every):
    daemon, after = Daemon(every=every[0]), anchor + elapsed
    tick = next_tick(daemon, after, anchor)
    count = round((tick - anchor) / every[1])
    assert tick == anchor + count * every[1] and tick > after
    assert count == 1 or anchor + (count - 1) * every[1] <= after
    assert next_tick(daemon, tick, anchor) == anchor + (count + 1) * every[1]


@pytest.mark.parametrize(
    ("every", "seconds"),
    [("1s", 1), ("15 Minutes", 900), ("1h30m", 5400), ("1 hour and 30 min", 5400), ("1.5h", 5400), (" 2w ", 1209600)],
)
def test_intervals_as_people_write_them(every, seconds):
    assert next_tick(Daemon(every=every), 0, 0) == seconds


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({}, "daemon", "needs a schedule"),
        ({"cron": "@daily", "every": "1d"}, "daemon", "both"),
        ({"cron": ""}, "daemon.cron", "five fields"),
        ({"cron": "0 0 9 * * *"}, "daemon.cron", "the second in some crons and the year in others"),
        ({"cron": "@reboot"}, "daemon.cron", "@hourly"),
        ({"cron": "0 24 * * *"}, "daemon.cron", "`24` is not a valid hour"),
        ({"cron": "*/0 * * * *"}, "daemon.cron", "valid minute"),
        ({"cron": "0 0 * * fri-mon"}, "daemon.cron", "valid day of the week"),
        ({"cron": "0 0 * * 1#2-3/2"}, "daemon.cron", "valid day of the week"),
        ({"cron": "0 0 30 2 *"}, "daemon.cron", "never"),
        ({"cron": "0 0 */31 2 mon#2"}, "daemon.cron", "never"),
        ({"cron": "* 2 * 3 0L", "timezone": "Europe/Berlin"}, "daemon.cron", "never"),
        ({"cron": "1," * 1000}, "daemon.cron", "longer than"),
        ({"cron": "@daily", "timezone": "Europe/Berlim"}, "daemon.timezone", "`Europe/Berlin`?"),
        ({"cron": "@daily", "timezone": "new york"}, "daemon.timezone", "`America/New_York`?"),
        ({"cron": "@daily", "timezone": "Europe"}, "daemon.timezone", "no known time zone"),
        ({"cron": "@daily", "timezone": "../x\0"}, "daemon.timezone", "no known time zone"),
        ({"cron": "@daily", "timezone": "UTC+2"}, "daemon.timezone", "a region and a city"),
        ({"cron": "@daily", "timezone": "PST"}, "daemon.timezone", "a region and a city"),
        ({"every": "1d", "timezone": "UTC"}, "daemon.timezone", "`cron` only"),
        ({"every": "15"}, "daemon.every", "`15s` for seconds, `15m` for minutes"),
        ({"every": "1M"}, "daemon.every", "months"),
        ({"every": "0.5s"}, "daemon.every", "from 1 second"),
        ({"every": "99999d"}, "daemon.every", "from 1 second"),
        *(({"every": text}, "daemon.every", "a length of time") for text in ("", "-5m", "1 month", "1,5h", "1h30")),
        ({"every": "1h", "message": " \n"}, "daemon.message", "blank"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_field_and_cause(fields, field, words):
    with pytest.raises(InvalidInput) as refusal:
        check_schedule(Daemon(**fields))
    assert refusal.value.field == field and words in str(refusal.value)
