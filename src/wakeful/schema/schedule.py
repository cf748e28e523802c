"""When a daemon ticks, and whether its schedule makes sense."""

import functools
import math
import re
import time
from datetime import UTC, datetime, timedelta, tzinfo

from wakeful.errors import InvalidInput
from wakeful.schema.config import Daemon
from wakeful.schema.parse import closest, shown

_DAY = 24 * 3600
_LONGEST_INTERVAL_DAYS = 3660
_MAX_CRON_CHARS = 1000
_HORIZON_YEARS = 50
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * sun",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = {
    "minute": "0-59",
    "hour": "0-23",
    "day of the month": "1-31, or L for the last",
    "month": "1-12 or jan-dec",
    "day of the week": "0-7 or sun-sat",
}
_UNITS = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", _DAY),
        ("w week weeks", 7 * _DAY),
    )
    for name in names.split()
}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,12})?"
_SPAN = rf"({_NUMBER})\s*([a-z]+)"


def next_tick(daemon: Daemon, after: float, anchor: float) -> float:
    """The first tick strictly after `after`. Intervals count from `anchor`, which is not itself a tick."""
    if daemon.every is not None:
        interval = _interval(daemon.every)
        count = max(math.floor((after - anchor) / interval), 1)
        while anchor + count * interval <= after:
            count += 1
        return anchor + count * interval
    assert daemon.cron is not None
    return _next_match(_expanded(daemon.cron), _zone(daemon.timezone), after)


def local_time(daemon: Daemon, at: float) -> str:
    """As in `2027-03-28 03:00 CEST`."""
    return f"{datetime.fromtimestamp(at, _zone(daemon.timezone)):%Y-%m-%d %H:%M %Z}"


def check_schedule(daemon: Daemon) -> None:
    """Raise InvalidInput unless `next_tick` can work with it."""
    if daemon.cron is not None and daemon.every is not None:
        raise _invalid("daemon", "has both `cron` and `every`: keep one")
    if daemon.cron is not None:
        _check_cron(daemon.cron, _zone(daemon.timezone))
    elif daemon.every is None:
        raise _invalid("daemon", "needs a schedule: `cron`, as in `0 9 * * mon-fri`, or `every`, as in `15m`")
    elif daemon.timezone is not None:
        raise _invalid("daemon.timezone", "goes with `cron` only: `every` counts elapsed time, which has no zone")
    else:
        _interval(daemon.every)
    if not daemon.message.strip():
        raise _invalid("daemon.message", "is blank: say what to do at each tick, or leave the field out")


def _next_match(cron: str, zone: tzinfo, after: float) -> float:
    """Infinity if there is none. As in Debian's cron, a fixed time has no `*` to start its minute or hour."""
    from cronsim import CronSim

    start = datetime.fromtimestamp(math.floor(after), zone)
    if not any(part.startswith("*") for part in cron.split()[:2]):
        # cronsim gives the first pass through a repeated hour, even if `after` is in the second.
        return next((match.timestamp() for match in CronSim(cron, start) if match.timestamp() > after), math.inf)
    # Given a zone, cronsim misses ticks where clocks change by half an hour, so it gets only the wall clock.
    to_be_repeated = timedelta(seconds=start.replace(fold=1).timestamp() - start.timestamp())
    repeated = math.inf
    for wall in CronSim(cron, start.replace(tzinfo=None) - to_be_repeated):
        first, second = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        if first <= after < second:
            repeated = min(repeated, second)
        elif after < first <= second:  # the two are reversed for a time that is skipped
            return min(repeated, first)
        elif wall.year > start.year + _HORIZON_YEARS:
            break
    return repeated


def _expanded(cron: str) -> str:
    return _NICKNAMES.get(cron.strip().lower(), cron)


def _check_cron(cron: str, zone: tzinfo) -> None:
    if len(cron) > _MAX_CRON_CHARS:
        raise _invalid("daemon.cron", f"is longer than {_MAX_CRON_CHARS:,} characters")
    if flaw := _cron_flaw(_expanded(cron).split(), zone):
        raise _invalid("daemon.cron", f"can't be {shown(cron, 60)}: {flaw}")


def _cron_flaw(parts: list[str], zone: tzinfo) -> str | None:
    from cronsim import CronSim, CronSimError

    if parts and parts[0].startswith("@"):
        return f"the short forms are {', '.join(_NICKNAMES)}. For an interval, use `every`"
    if len(parts) != len(_FIELDS):
        flaw = f"it needs five fields ({', '.join(_FIELDS)}), and has {len(parts)}"
        ambiguous = ". A sixth is the second in some crons and the year in others. For seconds, use `every`"
        return flaw + ambiguous if len(parts) == 6 else flaw
    now = datetime.now(UTC)
    for index, (name, values) in enumerate(_FIELDS.items()):
        alone = ["*"] * index + [parts[index]] + ["*"] * (len(parts) - index - 1)
        try:
            CronSim(" ".join(alone), now)
        except (CronSimError, RecursionError):
            return f"{shown(parts[index], 30)} is not a valid {name} ({values}; with `*`, lists, rising ranges, steps)"
    try:
        fires = math.isfinite(_next_match(" ".join(parts), zone, time.time()))
    except CronSimError:
        fires = False
    return None if fires else "no date matches it, so it would never tick"


def seconds_in(duration: str, field: str) -> float:
    """Of a length of time, as a person writes one."""
    text = duration.strip().lower()
    if re.fullmatch(_NUMBER, text):
        raise _invalid(field, f"needs a unit: write `{text}s` for seconds, `{text}m` for minutes or `{text}d` for days")
    if re.search(r"[0-9]\s*M\b", duration):
        raise _invalid(field, "has `M`, which could mean months: write `m` for minutes, or count in days")
    spans = re.findall(_SPAN, text) if re.fullmatch(rf"(?:{_SPAN}[\s,]*(?:and\s+)?){{1,5}}", text[:200]) else []
    if not spans or len(text) > 200 or any(unit not in _UNITS for _, unit in spans):
        forms = "such as `90s`, `15 minutes`, `1h30m`, `1d` or `2w`"
        raise _invalid(field, f"must be a length of time, {forms}, not {shown(duration, 60)}")
    return sum(float(amount) * _UNITS[unit] for amount, unit in spans)


@functools.lru_cache(maxsize=256)
def _interval(every: str) -> float:
    seconds = seconds_in(every, "daemon.every")
    if not 1 <= seconds <= _LONGEST_INTERVAL_DAYS * _DAY:
        raise _invalid("daemon.every", f"must be from 1 second to {_LONGEST_INTERVAL_DAYS:,} days, not {shown(every)}")
    return seconds


@functools.lru_cache(maxsize=256)
def _zone(name: str | None) -> tzinfo:
    if name is None:
        return UTC
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = sorted(zoneinfo.available_timezones())
        by_city = {zone.rpartition("/")[2]: zone for zone in known}
        city = closest(name.rpartition("/")[2].replace(" ", "_"), by_city)
        meant = by_city[city] if city else closest(name, known)
        is_offset = any(char.isdigit() for char in name)  # `UTC+2` looks like `UTC`, and `Etc/GMT+2` is its opposite
        hint = (
            f"Did you mean `{meant}`?"
            if meant and not is_offset
            else "Name a region and a city, as in `America/New_York`."
        )
        raise _invalid("daemon.timezone", f"names no known time zone: {shown(name, 60)}. {hint}") from None


def _invalid(field: str, complaint: str) -> InvalidInput:
    return InvalidInput(f"`{field}` {complaint}", field)
