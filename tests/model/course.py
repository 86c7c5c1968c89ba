"""Measures by time, from a list of pieces: what an input does over each span in which it is known."""

import bisect
import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from quicktions import Fraction

from .statistics import root
from .terms import SECOND, duration, label, rank
from .windows import Window

BY_TIME = ("integral", "time_weighted_mean", "time_in_state", "increase", "coverage", "transitions")


def is_measure(field: dict) -> bool:
    return field["function"] in BY_TIME or "method" in field


@dataclass
class Point:
    """A value, with the row that the filter, the groups and the weight read there and just before."""

    time: int
    value: object
    row: dict
    before: dict | None = None


@dataclass
class Piece:
    """Where it has no length, it is the value at one instant."""

    start: int
    end: int
    row: dict
    since: Point
    until: Point | None = None  # the far end of a line

    def at(self, time):
        if self.until is None:
            return self.since.value
        a, b = Fraction(self.since.value), Fraction(self.until.value)
        return a + (b - a) * Fraction(time - self.since.time) / (self.until.time - self.since.time)

    def integral(self, start: int, end: int, power: int) -> Fraction:
        """Of the value or its square. Simpson's rule is exact for both."""
        if self.until is None:
            return Fraction(self.since.value) ** power * (end - start)
        first, last = self.at(start), self.at(end)
        return (first**power + 4 * ((first + last) / 2) ** power + last**power) * Fraction(end - start, 6)

    def holds(self, time: int) -> bool:
        return self.start <= time < self.end or self.start == time


class Course:
    """One field in one partition.

    `chains` are its known values, in runs that no step leaves. `settings` has (start, end, row) for all time.
    """

    def __init__(self, field: dict, pieces: list[Piece], chains: list[list[Point]], settings: list[tuple]):
        self.field, self.function, self.chains, self.settings = field, field["function"], chains, settings
        self.counts = field.get("filter", bool)
        self.pieces = [piece for piece in pieces if self.counts(piece.row)]
        self.starts = [piece.start for piece in self.pieces]
        self.ends = [piece.end for piece in self.pieces]
        self.steps, self.states = [], []
        for chain in chains:
            self._walk(chain)
        self.times = [point.time for point, *_ in self.states]
        self.step_ends = [until.time for _, until, _ in self.steps]

    def _walk(self, chain: list[Point]) -> None:
        """Notes each step, and after each value the last that counted and any drop that is in doubt."""
        last = drop = None
        for point in chain:
            if self.function != "increase":
                self.steps += [(last, point, 1)] if last and last.value != point.value else []
                last = point
            else:
                if drop and self._is_drop(last, point):
                    self.steps.append((last, drop, self._restart(last, drop)))
                    last = drop
                drop = None
                if last and self._is_drop(last, point) and self._rollover(last, point) is None:
                    on_drop = self.field.get("on_drop", "restart")
                    drop = point if on_drop == "confirm" else None
                    growth = self._restart(last, point) if on_drop == "restart" else 0
                elif last and self._is_drop(last, point):
                    growth = self._rollover(last, point)
                elif last:
                    growth = self._limited(last, point, Fraction(point.value) - Fraction(last.value))
                if last is None:
                    last = point
                elif drop is None and (point.value >= last.value or self._is_drop(last, point)):
                    self.steps.append((last, point, growth))
                    last = point
            self.states.append((point, last, drop))

    def _is_drop(self, last: Point, point: Point) -> bool:
        return Fraction(last.value) - Fraction(point.value) > Fraction(self.field.get("tolerance", 0))

    def _limited(self, last: Point, point: Point, growth, otherwise=0):
        if "max_rate" not in self.field:
            return growth
        rate = Fraction(self.field["max_rate"]) / duration(self.field.get("unit", 1))
        return growth if growth <= rate * (point.time - last.time) else otherwise

    def _rollover(self, last: Point, point: Point):
        if "rollover" not in self.field:
            return None
        growth = Fraction(self.field["rollover"]) - Fraction(last.value) + Fraction(point.value)
        return self._limited(last, point, growth, None) if growth >= 0 else None

    def _restart(self, last: Point, point: Point):
        return self._limited(last, point, max(Fraction(point.value), 0))

    def takes_the_end(self, window: Window) -> bool:
        is_linear_extreme = self.function in ("min", "max") and self.field["method"] == "linear"
        is_instant = window.start == window.end and self.function in ("first", "min", "max")
        return self.function == "last" or is_linear_extreme or is_instant

    def result(self, window: Window, holds):
        """`holds` says whether a point's row is the window's."""
        items = (
            self._steps(window, holds) if self.function in ("increase", "transitions") else self._cuts(window)
        )
        if "group_by" not in self.field:
            return self._total(window, [item for _, item in items])
        groups = defaultdict(list)
        for row, item in items:
            groups[label(self.field["group_by"](row))].append(item)
        return {group: self._total(window, members) for group, members in groups.items()}

    def _steps(self, window: Window, holds) -> list:
        found = []
        for since, until, growth in self.steps[bisect.bisect_left(self.step_ends, window.start) :]:
            if since.time > window.end:
                break
            if self.field.get("spread") and since.time < until.time:
                if until.time <= window.start or since.time >= window.end:
                    continue
                for start, end, row in self.settings:
                    length = min(end, until.time, window.end) - max(start, since.time, window.start)
                    found += [(row, growth * Fraction(length, until.time - since.time))] if length > 0 else []
            elif holds(until):
                found.append((until.before if self.function == "increase" else until.row, growth))
        weight = self.field.get("weight_field")
        found = [(row, growth * Fraction(row[weight] or 0) if weight else growth) for row, growth in found]
        return [(row, growth) for row, growth in found if self.counts(row)]

    def _cuts(self, window: Window) -> list:
        near = self.pieces[
            bisect.bisect_left(self.ends, window.start) : bisect.bisect(self.starts, window.end)
        ]
        if self.function in ("first", "last"):
            time = window.start if self.function == "first" else window.end
            return [(piece.row, (piece, time, time)) for piece in near if piece.holds(time)]
        cuts = []
        for piece in near:
            start, end = max(piece.start, window.start), min(piece.end, window.end)
            is_instant = piece.start == piece.end and window.start <= piece.start < window.end
            if start < end or (is_instant and self.function in ("min", "max")):
                cuts.append((piece.row, (piece, start, end)))
            if self.takes_the_end(window) and piece.holds(window.end):
                cuts.append((piece.row, (piece, window.end, window.end)))
        return cuts

    def _total(self, window: Window, items: list):
        function, field = self.function, self.field
        if function in ("increase", "transitions"):
            return (float if function == "increase" else int)(sum(items))
        time = sum(end - start for _, start, end in items)
        held = Counter()
        for piece, start, end in items:
            held[piece.since.value] += end - start
        match function:
            case "coverage":
                return time / (window.end - window.start) if window.end > window.start else None
            case "time_in_state":
                return {label(value): micros / SECOND for value, micros in held.items()}
            case "first" | "last" | "min" | "max":
                values = [piece.at(at) for piece, *edges in items for at in edges]
                value = (max if function == "max" else min)(values, key=rank, default=None)
                return float(value) if value is not None and field["method"] == "linear" else value
            case "quantile_disc":
                wanted = Fraction(str(field["q"])) * time
                below = (x for x in sorted(held) if sum(n for y, n in held.items() if y <= x) >= wanted)
                return next(below, None)

        area = sum(piece.integral(start, end, 1) for piece, start, end in items)
        if function == "integral":
            return float(Fraction(area) / duration(field.get("unit", 1)))
        if not time or function in ("mean", "time_weighted_mean"):
            return float(area / time) if time else None
        variance = (
            sum(piece.integral(start, end, 2) for piece, start, end in items) / time - (area / time) ** 2
        )
        return float(variance) if function == "var_pop" else root(variance)

    def known_at(self, window: Window, holds, trust, waits_for_any: bool):
        """The watermark from which no later value can change the window."""
        gap = duration(self.field["max_gap"]) if "max_gap" in self.field else math.inf
        first = bisect.bisect_left(self.times, window.end)
        at_the_end = range(first, bisect.bisect(self.times, window.end))
        passed = max((at for at in at_the_end if holds(self.states[at][0])), default=first - 1)
        if passed < 0:
            return -math.inf
        known_at, own_drop = -math.inf, self.states[passed][2]
        own_drop = own_drop if own_drop and holds(own_drop) and not self.field.get("spread") else None
        for at in range(passed, len(self.states)):
            (point, last, drop), (following,) = self.states[at], self.times[at + 1 : at + 2] or [math.inf]
            open_since = last.time if self.field.get("spread") else point.time if waits_for_any else math.inf
            if open_since >= window.end and (own_drop is None or drop is not own_drop):
                return known_at
            known_at = min(trust(following), point.time + gap + 1)
            if following > point.time + gap:
                break
        return known_at
