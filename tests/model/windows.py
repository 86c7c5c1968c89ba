"""Cutting one partition's rows into windows. Rows are in order and carry their `time` and `instant`."""

import bisect
import itertools
import math
from dataclasses import dataclass, field

from .grid import time_windows
from .tables import calendar_windows
from .terms import duration, rank


@dataclass
class Window:
    start: int
    end: int
    rows: list[dict]
    closing_time: int | None = None  # of the row that closed it
    key: dict = field(default_factory=dict)
    is_open: bool = False  # a calendar entry with no end


def cut(window: dict, rows: list[dict], zone: str, watermark=None) -> list[Window]:
    instants = [list(tied) for _, tied in itertools.groupby(rows, lambda row: row["instant"])]
    match window["type"]:
        case "boundary":
            return _cycles(window, instants)
        case "change":
            return _runs(window, instants)
        case "span":
            return _spans(window, instants)
        case "session":
            return _sessions(duration(window["gap"]), rows)
        case "calendar":
            return _of_calendar(window, rows, watermark)
        case "count":
            return _counts(window["size"], window.get("slide", window["size"]), rows)
    return _on_grid(window, rows, zone, watermark)


def _window(instants: list[list[dict]], closer: list[dict] | None = None, **more) -> Window:
    """A window of these instants. `closer` is the instant that closed it: its last, or the next."""
    rows = [row for instant in instants for row in instant]
    closing_time = closer[0]["time"] if closer else None
    return Window(rows[0]["time"], closing_time if closer else rows[-1]["time"], rows, closing_time, **more)


def _split(instants, starts: list[int], keys=None) -> list[Window]:
    """Windows that begin at these indexes, each closed by the first instant of the next."""
    return [
        _window(instants[start:stop], instants[stop] if stop else None, key=keys[start] if keys else {})
        for start, stop in zip(starts, [*starts[1:], None], strict=True)
    ]


def _cycles(window, instants):
    flagged = [index for index, tied in enumerate(instants) if any(row[window["field"]] for row in tied)]
    if window.get("marks") == "start":
        return _split(instants, sorted({0, *flagged}))
    starts = [0, *(index + 1 for index in flagged)]
    closed = [_window(instants[start:stop], instants[stop - 1]) for start, stop in itertools.pairwise(starts)]
    rest = instants[starts[-1] :]
    cycles = [*closed, _window(rest)] if rest else closed
    for before, cycle in itertools.pairwise(cycles if window.get("contiguous") else []):
        cycle.start = before.end
    return cycles


def _runs(window, instants):
    keys = [
        max(
            ({name: row[name] for name in window["fields"]} for row in tied),
            key=lambda key: rank(*key.values()),
        )
        for tied in instants
    ]
    return _split(instants, [at for at, key in enumerate(keys) if at == 0 or key != keys[at - 1]], keys)


def _spans(window, instants):
    spans, current = [], []
    for tied in instants:
        opens = any(map(window["opens"], tied))
        closes = any(map(window["closes"], tied)) if "closes" in window else not opens
        if current and closes:
            included = window.get("include_closing")
            spans.append(_window([*current, tied] if included else current, tied))
            current = [tied] if opens and not included else []
        elif current or opens:
            current.append(tied)
    if current:
        spans.append(_window(current))
    return spans


def _sessions(gap, rows):
    sessions = []
    for row in rows:
        if not sessions or row["time"] > sessions[-1].end:
            sessions.append(Window(row["time"], 0, []))
        sessions[-1].rows.append(row)
        sessions[-1].end = row["time"] + gap
    return sessions


def _counts(size, slide, rows):
    chunks = [rows[start : start + size] for start in range(0, len(rows), slide)]
    return [_window([chunk], chunk[-1:] if len(chunk) == size else None) for chunk in chunks]


def _of_calendar(window, rows, watermark):
    first, last, windows = rows[0]["time"], rows[-1]["time"], []
    reached = max(last, watermark) if window.get("emit_empty") == "until_now" else last
    entries = sorted(
        calendar_windows(window, rows[0]), key=lambda entry: rank(*entry[:2], *entry[2].values())
    )
    for start, end, columns in entries:
        own = [row for row in rows if start <= row["time"] < end]
        if own or (window.get("emit_empty") and end > first and start <= reached):
            is_open = end == math.inf
            windows.append(
                Window(start, max(start, last) if is_open else end, own, key=columns, is_open=is_open)
            )
    return windows


def _on_grid(window, rows, zone, watermark):
    times = [row["time"] for row in rows]
    last = max(times[-1], watermark) if window.get("emit_empty") == "until_now" else times[-1]
    is_right = window.get("closed") == "right"
    place = bisect.bisect_right if is_right else bisect.bisect_left
    windows = [
        Window(start, end, rows[place(times, start) : place(times, end)])
        for start, end in time_windows(window, zone, times[0], last)
    ]
    if window.get("emit_empty") and is_right:
        return [found for found in windows if found.end >= times[0] and found.start < last]
    if window.get("emit_empty"):
        return [found for found in windows if found.end > times[0] and found.start <= last]
    return [found for found in windows if found.rows]
