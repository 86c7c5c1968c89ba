"""A config and rows to the output table."""

import math
from collections import defaultdict

from .aggregates import aggregate
from .measures import MEASURES, Stretches, measure
from .outputs import derive
from .tables import output_name
from .terms import SECOND, label, rank
from .windows import Window, cut

ON_GRID = ("tumbling", "sliding", "cumulative")


def view(config: dict, rows: list[dict], watermark=math.inf, wait_for_rows: bool = False) -> list[dict]:
    """The windows, without `window_warnings`. `wait_for_rows`: a closing row must be behind the watermark."""
    partitions = defaultdict(list)
    for number, row in enumerate(filter(config.get("filter", bool), rows)):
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
    kind = config["window"]["type"]
    zone = config.get("time_zone", "UTC")
    windows = cut(config["window"], rows, rows[0][zone["field"]] if isinstance(zone, dict) else zone)
    stretches = {
        field["to_field"]: Stretches(field, rows, windows if kind == "session" else [])
        for field in config["fields"]
        if field["function"] in MEASURES
    }
    for window in windows:
        if kind == "session":
            complete = watermark > window.end
        else:
            if kind == "calendar":
                closed = watermark >= window.end and not window.is_open
            elif kind in ON_GRID:
                is_right = config["window"].get("closed") == "right"
                closed = watermark > window.end if is_right else watermark >= window.end
            else:
                closed = window.closing_time is not None and (
                    not wait_for_rows or watermark > window.closing_time
                )
            complete = closed and all(
                each.known_across(window.end, watermark, wait_for_rows) for each in stretches.values()
            )
        yield {
            config["time_field"]: window.start,
            **{output_name(name): value for name, value in window.key.items()},
            **{f["to_field"]: _result(f, window, stretches.get(f["to_field"])) for f in config["fields"]},
            "window_end": window.end,
            "window_complete": complete,
        }


def _result(field: dict, window: Window, stretches: Stretches | None):
    if field["function"] == "duration":
        return (window.end - window.start) / SECOND
    items = stretches.within(window) if stretches else list(filter(field.get("filter", bool), window.rows))

    def compute(items):
        return measure(field, window, items) if stretches else aggregate(field, items)

    if "group_by" not in field:
        return compute(items)
    groups = defaultdict(list)
    for item in items:
        groups[label(field["group_by"](item[0] if stretches else item))].append(item)
    return {group: compute(members) for group, members in groups.items()}
