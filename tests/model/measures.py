"""Measures over time, from the list of all stretches between a partition's values."""

import bisect
import itertools
import math
from collections import Counter
from fractions import Fraction

from .aggregates import input_of
from .terms import SECOND, duration, label
from .windows import Window

MEASURES = ("integral", "time_weighted_mean", "time_in_state", "increase")


class Stretches:
    """One field's stretches in one partition. Each is a pair of rows with a `value`."""

    def __init__(self, field: dict, rows: list[dict], sessions: list[Window]):
        self.field = field
        self.max_gap = duration(field["max_gap"]) if "max_gap" in field else math.inf
        points = [{**row, "value": input_of(field, row)} for row in rows]
        points = [point for point in points if point["value"] is not None]
        counts, group = field.get("filter", bool), field.get("group_by", bool)
        points.sort(key=lambda row: (row["instant"], row["value"], counts(row), label(group(row))))
        self.times = [point["time"] for point in points]
        session_starts = [session.start for session in sessions]
        self.covered = [
            (since, until)
            for since, until in itertools.pairwise(points)
            if until["time"] - since["time"] <= self.max_gap
            and counts(since)
            and bisect.bisect(session_starts, since["time"]) == bisect.bisect(session_starts, until["time"])
        ]

    def known_across(self, end: int, watermark, wait_for_rows: bool) -> bool:
        """Whether nothing that may still come in order can change the stretch across `end`."""
        index = bisect.bisect_left(self.times, end)
        if index == 0 or watermark > self.times[index - 1] + self.max_gap:
            return True
        return index < len(self.times) and (not wait_for_rows or watermark > self.times[index])

    def within(self, window: Window) -> list[tuple[dict, dict]]:
        low = bisect.bisect_left(self.covered, window.start, key=lambda pair: pair[1]["time"])
        high = bisect.bisect(self.covered, window.end, key=lambda pair: pair[0]["time"])
        near = self.covered[low:high]
        if self.field["function"] == "increase":
            members = {row["number"] for row in window.rows}
            return [pair for pair in near if pair[1]["number"] in members]
        return [(a, b) for a, b in near if max(a["time"], window.start) < min(b["time"], window.end)]


def measure(field: dict, window: Window, stretches: list[tuple[dict, dict]]):
    if field["function"] == "increase":
        steps = [(Fraction(since["value"]), Fraction(until["value"])) for since, until in stretches]
        restart = field.get("on_drop") != "ignore"
        return float(sum(new - old if new >= old else max(new, 0) * restart for old, new in steps))

    area, held = 0, Counter()
    for since, until in stretches:
        start, end = max(since["time"], window.start), min(until["time"], window.end)
        held[label(since["value"])] += end - start
        if field["function"] != "time_in_state":
            height = Fraction(since["value"])
            if field.get("method") == "linear":
                slope = (Fraction(until["value"]) - height) / (until["time"] - since["time"])
                height += slope * (Fraction(start + end, 2) - since["time"])
            area += height * (end - start)
    match field["function"]:
        case "integral":
            return float(area / duration(field.get("unit", 1)))
        case "time_weighted_mean":
            return float(area / held.total()) if held else None
    return {state: micros / SECOND for state, micros in held.items()}
