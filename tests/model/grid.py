"""Time windows, found by listing every edge of the grid near the rows."""

import bisect
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from .terms import UNITS, duration

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)


def time_windows(window: dict, zone_name: str, earliest: int, latest: int) -> list[tuple[int, int]]:
    """The start and end of each window from well before `earliest` to well after `latest`."""
    if "step" in window:
        return _cumulative(window, zone_name, earliest, latest)
    zone = ZoneInfo(zone_name)
    size = duration(window["size"])
    slide = duration(window.get("slide", window["size"]))
    hours, minutes = map(int, window.get("origin", "00:00").split(":"))
    origin = hours * UNITS["hour"] + minutes * UNITS["minute"]
    if slide % (7 * UNITS["day"]) == 0:
        origin += 4 * UNITS["day"]

    margin = 2 * (size + slide) + (0 if zone_name == "UTC" else UNITS["day"])
    steps = range((earliest - margin - origin) // slide, (latest + 2 * margin - origin) // slide)
    found_edges = set()
    for local in (origin + step * slide for step in steps):
        found_edges.update(_instants(local, zone)[: 2 if slide <= UNITS["hour"] else 1])
    edges = sorted(found_edges)

    found = []
    for index, start in enumerate(edges[: bisect.bisect(edges, latest)]):
        if "slide" in window and "day" in str(window["size"]):
            shown = _local(start, zone)
            end = _instants(shown - (shown - origin) % slide + size, zone)[0]
        else:
            end = edges[index + size // slide] if size % slide == 0 else start + size
        found.append((start, max(end, edges[index + 1]) if size >= slide else end))
    return found


def _cumulative(window: dict, zone_name: str, earliest: int, latest: int) -> list[tuple[int, int]]:
    origin = {"origin": window.get("origin", "00:00")}
    wholes = time_windows({"size": window["size"], **origin}, zone_name, earliest, latest)
    steps = time_windows({"size": window["step"], **origin}, zone_name, wholes[0][0], wholes[-1][1])
    return [
        (start, edge)
        for start, end in wholes
        for edge in [*(edge for edge, _ in steps if start < edge < end), end]
    ]


def _local(instant: int, zone) -> int:
    moment = (EPOCH + instant * MICROSECOND).replace(tzinfo=timezone.utc)
    return instant + moment.astimezone(zone).utcoffset() // MICROSECOND


def _instants(local: int, zone) -> list[int]:
    """When the clock shows `local`: once, twice or, for a time that it skips, at the jump."""
    clock = EPOCH + local * MICROSECOND
    guesses = sorted(
        {local - clock.replace(tzinfo=zone, fold=fold).utcoffset() // MICROSECOND for fold in (0, 1)}
    )
    if shown := [guess for guess in guesses if _local(guess, zone) == local]:
        return shown
    between = range(guesses[0], guesses[-1] + 1)
    return [between[bisect.bisect(between, local, key=lambda instant: _local(instant, zone))]]
