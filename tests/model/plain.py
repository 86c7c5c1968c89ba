"""The course of a measure that goes from row to row."""

import bisect
import itertools
import math

from .aggregates import input_of
from .course import Course, Piece, Point
from .terms import duration, label, rank
from .windows import Window


class PlainCourse(Course):
    """No stretch leaves one of the `sessions`."""

    def __init__(self, field: dict, rows: list[dict], sessions: list[Window]):
        counts, group = field.get("filter", bool), field.get("group_by", bool)
        gap = duration(field["max_gap"]) if "max_gap" in field else math.inf
        points = [Point(row["time"], input_of(field, row), row) for row in rows]
        points = [point for point in points if point.value is not None]
        points.sort(
            key=lambda p: (
                (p.row["instant"], p.value, bool(counts(p.row)), label(group(p.row))),
                rank(p.row.get(field.get("weight_field"))),
            )
        )
        starts = [session.start for session in sessions]
        pieces, chains, settings = [], [points[:1]], []
        for since, until in itertools.pairwise([*points, None]):
            is_covered = until is not None and until.time - since.time <= gap
            if is_covered and bisect.bisect(starts, since.time) == bisect.bisect(starts, until.time):
                until.before = since.row
                chains[-1].append(until)
                settings.append((since.time, until.time, since.row))
                line = until if field.get("method") == "linear" else None
                pieces += [Piece(since.time, until.time, since.row, since, line)] * (since.time < until.time)
            else:
                chains.append([until] if until else [])
                pieces.append(Piece(since.time, since.time, since.row, since))
        super().__init__(field, pieces, chains, settings)
        self.in_sessions = bool(sessions)

    @staticmethod
    def _holds(window: Window):
        members = {row["number"] for row in window.rows}
        return lambda point: point.row["number"] in members

    def value(self, window: Window):
        return self.result(window, self._holds(window))

    def complete_at(self, window: Window, trust):
        at_the_end = trust(window.end) if self.takes_the_end(window) else -math.inf
        if self.in_sessions:
            return at_the_end
        return max(at_the_end, self.known_at(window, self._holds(window), trust, True))
