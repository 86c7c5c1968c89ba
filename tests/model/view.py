"""A config and rows to the output table."""

import math
from collections import defaultdict

from .aggregates import aggregate
from .course import is_measure
from .outputs import derive
from .plain import PlainCourse
from .signals import SignalCourse, Signals, is_present
from .tables import output_name
from .terms import SECOND, duration, label, rank
from .windows import Window, cut

ON_GRID = ("tumbling", "sliding", "cumulative", "calendar")


def view(config: dict, rows: list[dict], watermark=math.inf, wait_for_rows: bool = False) -> list[dict]:
    """The windows, without `window_warnings`. `wait_for_rows`: a closing row must be behind the watermark."""
    partitions = defaultdict(list)
    for number, row in enumerate(row for row in rows if is_present(config, row)):
        time = row[config["time_field"]]
        instant = rank(time, *(row[name] for name in config.get("order_by", [])))
        key = tuple((output_name(name), row[name]) for name in config.get("partition_by", []))
        partitions[key].append({**row, "time": time, "instant": instant, "number": number})

    output = []
    for key, members in partitions.items():
        members.sort(key=lambda row: row["instant"])
        windows = _partition(config, members, watermark, wait_for_rows)
        output += derive(config, [{**dict(key), **row} for row in windows])
    return [row for row in output if row["window_complete"] or config.get("emit_window") != "when_complete"]


def _partition(config, rows, watermark, wait_for_rows):
    def trust(time):
        """The watermark from which a row of this time is taken as known."""
        return time + 1 if wait_for_rows or time == math.inf else -math.inf

    shape, zone = config["window"], config.get("time_zone", "UTC")
    zone = rows[0][zone["field"]] if isinstance(zone, dict) else zone
    signals = Signals(config, rows, watermark) if "signals" in config else None
    windows = signals.windows(zone, watermark) if signals else cut(shape, rows, zone, watermark)
    courses = {
        field["to_field"]: SignalCourse(field, signals)
        if signals and signals.is_own(field, True)
        else PlainCourse(
            field, signals.rows if signals else rows, windows if shape["type"] == "session" else []
        )
        for field in filter(is_measure, config["fields"])
    }
    is_right = shape.get("closed") == "right"
    for window in windows:
        if window.end - window.start < duration(shape.get("min_duration", 0)):
            continue
        needed = [course.complete_at(window, trust) for course in courses.values()]
        if shape["type"] in (*ON_GRID, "session"):
            needed.append(
                math.inf if window.is_open else window.end + (is_right or shape["type"] == "session")
            )
        else:
            needed.append(trust(math.inf if window.closing_time is None else window.closing_time))
        if signals:
            takes_the_end = is_right or shape["type"] not in ON_GRID
            takes_the_end |= any(course.takes_the_end(window) for course in courses.values())
            has_measures = any(isinstance(course, SignalCourse) for course in courses.values())
            needed.append(signals.known_at(window.end, takes_the_end, has_measures, trust))
        yield {
            config["time_field"]: window.start,
            **{output_name(name): value for name, value in window.key.items()},
            **{
                f["to_field"]: _result(f, window, courses.get(f["to_field"]), signals)
                for f in config["fields"]
            },
            "window_end": window.end,
            "window_complete": max(needed) < math.inf and watermark >= max(needed),
        }


def _result(field: dict, window: Window, course, signals: Signals | None):
    if field["function"] == "duration":
        return (window.end - window.start) / SECOND
    if course:
        return course.value(window)
    rows = signals.samples(field, window) if signals and signals.is_own(field, False) else window.rows
    rows = list(filter(field.get("filter", bool), rows))
    if "group_by" not in field:
        return aggregate(field, rows)
    groups = defaultdict(list)
    for row in rows:
        groups[label(field["group_by"](row))].append(row)
    return {group: aggregate(field, members) for group, members in groups.items()}
