"""Signals, by working out every one of them at every time at which anything happens."""

import bisect
import functools
import itertools
import math
import re
from dataclasses import dataclass

from .aggregates import input_of
from .course import Course, Piece, Point
from .tables import bounds, in_force
from .terms import duration, label, rank
from .windows import Window, cut


def definitions(config: dict) -> dict[str, dict]:
    """Each signal with all its keys."""
    defaults = {key: value for key, value in config.get("tags", {}).items() if key != "field"}
    return {
        name: {"tag": name, "value": name, **defaults, **(own if isinstance(own, dict) else {"tag": own})}
        for name, own in config["signals"].items()
    }


def _read(term, row: dict):
    return term(row) if callable(term) else row[term]


def _is_sample(config: dict, signal: dict, row: dict) -> bool:
    if "tags" not in config:
        return signal["when"](row) if "when" in signal else _read(signal["value"], row) is not None
    tags = signal["tag"] if isinstance(signal["tag"], list) else [signal["tag"]]
    return row[config["tags"]["field"]] in tags and signal.get("when", bool)(row)


def is_present(config: dict, row: dict) -> bool:
    """Whether a row is neither filtered out nor passed over."""
    signals = definitions(config).values() if "tags" in config else None
    return config.get("filter", bool)(row) and (
        not signals or any(_is_sample(config, s, row) for s in signals)
    )


@dataclass
class Event:
    time: int
    value: object
    is_sample: bool


class Signal:
    """Its `events` up to `end`, and its `trials`: (start, when it was decided or None, whether it lasted)."""

    def __init__(self, config: dict, keys: dict, rows: list[dict], end):
        samples = {}
        for row in (row for row in rows if _is_sample(config, keys, row)):
            value = _read(keys["value"], row) if keys.get("good", bool)(row) else None
            samples.setdefault(row["time"], []).append((row["instant"], rank(value), value))
        self.max_hold = duration(keys["max_hold"]) if keys.get("max_hold") else math.inf
        self.is_debounced = keys.get("min_duration") is not None
        raw = []
        for time, following in itertools.pairwise([*sorted(samples), math.inf]):
            raw.append(Event(time, max(samples[time])[-1], True))
            if raw[-1].value is not None and time + self.max_hold < min(following, end + 1):
                raw.append(Event(time + self.max_hold, None, False))
        runs = [list(run) for _, run in itertools.groupby(raw, lambda event: event.value)]
        self.events, self.trials = [], []
        for run, following in itertools.pairwise([*runs, None]):
            start, value = run[0].time, run[0].value
            needed = 0 if run is runs[0] and value is None else self._needed(keys.get("min_duration"), value)
            has_lasted = (following[0].time if following else end) - start >= needed
            self.events += run * has_lasted
            decided_at = start + needed if has_lasted else following[0].time if following else None
            self.trials += [(start, decided_at, has_lasted)] * (needed > 0)
        self.times = [event.time for event in self.events]

    @staticmethod
    def _needed(setting, value) -> int:
        if isinstance(setting, dict):
            names = {True: ("true", "1"), False: ("false", "0")}.get(value, (label(value),))
            setting = next((setting[name] for name in names if name in setting), 0)
        return duration(setting or 0)

    def at(self, time):
        index = bisect.bisect(self.times, time)
        return self.events[index - 1].value if index else None

    def event_at(self, time) -> Event | None:
        index = bisect.bisect_left(self.times, time)
        return self.events[index] if self.times[index : index + 1] == [time] else None


class Clock(Signal):
    """Changes, without a sample, whenever an entry that a partition may look up starts or ends."""

    def __init__(self, lookup: dict, partition: dict, first: int, end):
        known = [(column, partition[name]) for column, name in lookup["on"].items() if name in partition]
        entries = [e for e in lookup["table"].entries if all(x is not None and e[c] == x for c, x in known)]
        times = {time for entry in entries for time in bounds(lookup, entry) if first < time <= end}
        self.times, self.trials = sorted({first, *times}), []
        self.events = [Event(time, time, False) for time in self.times]


class Signals:
    """Those of one partition, whose rows are in order."""

    def __init__(self, config: dict, rows: list[dict], watermark):
        self._names, self._signals = functools.cache(self._find_names), functools.cache(self._find_signals)
        self.config, self.row_times = config, [row["time"] for row in rows]
        self.holds_until_now = config.get("hold_until") == "now"
        self.end = max(self.row_times[-1], watermark) if self.holds_until_now else self.row_times[-1]
        self.partition = {name: rows[0][name] for name in config.get("partition_by", [])}
        self.columns = set(rows[0]) - {"time", "instant", "number", *self.partition}
        cuts = [config["window"].get(key) for key in ("field", "opens", "closes")]
        self.cuts = [term for term in cuts if term] + config["window"].get("fields", [])
        read = self._names(*self.cuts, *(term for field in config["fields"] for term in _terms(field)))
        signals = definitions(config).items()
        self.all = {name: Signal(config, keys, rows, self.end) for name, keys in signals if name in read}
        self.lookups = {name: lookup for name, lookup in config.get("lookups", {}).items() if name in read}
        for name, lookup in self.lookups.items():
            if "from" in lookup:
                self.all[name] = Clock(lookup, self.partition, self.row_times[0], self.end)
        self.times = sorted(
            {*self.row_times, *(time for signal in self.all.values() for time in signal.times)}
        )
        self.moments = {time: self._with_signals(self.partition, time) for time in self.times}
        self.rows = [self._with_signals(row, row["time"]) for row in rows]

    def _find_names(self, *terms) -> set[str]:
        names = {name for term in terms for name in re.findall(r"\w+", re.sub("'.*?'", "", term))}
        computed = self.config.get("computed", {})
        lookups = [lookup for name, lookup in self.config.get("lookups", {}).items() if name in names]
        keys = (self._names(*lookup["on"].values()) for lookup in lookups)
        return names.union(*keys, *(self._names(computed[name]) for name in names if name in computed))

    def _are_sampled(self, *terms) -> bool:
        return any(not isinstance(signal, Clock) for signal in self._signals(*terms))

    def _find_signals(self, *terms) -> list[Signal]:
        return [self.all[name] for name in self._names(*terms) if name in self.all]

    def _reads_rows(self, *terms) -> bool:
        return bool((self._names(*terms) - set(self.all)) & self.columns)

    def _has_sample(self, time, *terms) -> bool:
        return any(getattr(signal.event_at(time), "is_sample", False) for signal in self._signals(*terms))

    def _with_signals(self, row: dict, time: int) -> dict:
        row = {**row, "time": time, "instant": row.get("instant", rank(time))}
        for name, signal in self.all.items():
            row |= {name: signal.at(time), f"previous.{name}": signal.at(time - 1)}
        for name, lookup in self.lookups.items():
            entry = in_force(lookup, row, time) or {}
            row |= {f"{name}.{column}": entry.get(column) for column in lookup["table"].columns}
        for name, sql in self.config.get("computed", {}).items():
            is_off = "previous" in self._names(sql) and not self._has_sample(time, sql)
            row[name] = None if is_off or not self._signals(sql) else sql(row)
        return row

    @property
    def cut_by_signals(self) -> bool:
        return bool(self._signals(*self.cuts)) and not self._reads_rows(*self.cuts)

    def windows(self, zone: str, watermark) -> list[Window]:
        window = self.config["window"]
        windows = (
            self._cut_moments(window) if self.cut_by_signals else cut(window, self.rows, zone, watermark)
        )
        if window["type"] in ("change", "span") and windows and windows[-1].closing_time is None:
            windows[-1].end = self.end
        for found in windows:
            found.end = max(found.start, self.end) if found.is_open else found.end
        return windows

    def _cut_moments(self, window: dict) -> list[Window]:
        moments = [self.moments[time] for time in self.times]
        if window["type"] == "boundary":
            flag, times = window["field"], sorted(set(self.row_times))
            moments = [
                {**self.moments[t], flag: self._has_sample(t, flag) and self.moments[t][flag]} for t in times
            ]
        elif "closes" in window:
            signals = self._signals(*self.cuts)

            def at_changes(condition):
                return lambda row: (
                    condition(row)
                    and (
                        row["time"] == self.times[0]
                        or any(signal.event_at(row["time"]) for signal in signals)
                    )
                )

            window = {**window, "opens": at_changes(window["opens"]), "closes": at_changes(window["closes"])}
        windows = cut(window, moments, "UTC")
        for found in windows:
            times = {row["time"] for row in found.rows}
            found.rows = [row for row in self.rows if row["time"] in times]
        return windows

    def is_own(self, field: dict, is_measure: bool) -> bool:
        """Whether a field goes by signals rather than by rows."""
        terms = _terms(field)
        return not self._reads_rows(*terms) and (is_measure or self._are_sampled(*terms))

    def times_in(self, window: Window) -> set[int]:
        """The times whose samples a window has: those whose first row it has."""
        rows = sorted(window.rows, key=lambda row: row["instant"])
        first = {row["time"]: row["instant"] for row in reversed(rows)}
        return {
            t for t, at in first.items() if self.rows[bisect.bisect_left(self.row_times, t)]["instant"] == at
        }

    def samples(self, field: dict, window: Window) -> list[dict]:
        inputs = [field[key] for key in INPUTS if key in field]
        terms = inputs if self._are_sampled(*inputs) else _terms(field)
        times = [time for time in sorted(self.times_in(window)) if self._has_sample(time, *terms)]
        rows = [self.moments[time] for time in times]
        return [row for row in rows if all(_read(term, row) is not None for term in inputs)]

    def known_at(self, end: int, takes_the_end: bool, has_measures: bool, trust):
        """The watermark from which the signals up to a window's end are known."""

        def next_row(time):
            return next(iter(self.row_times[bisect.bisect_left(self.row_times, time) :]), math.inf)

        needs_a_row = not self.holds_until_now and (has_measures or self.cut_by_signals)
        needed = [trust(next_row(end)) if needs_a_row else -math.inf]
        for start, decided_at, has_lasted in (
            trial for signal in self.all.values() for trial in signal.trials
        ):
            if start < end + takes_the_end:
                if decided_at is None:
                    return math.inf
                needed.append(
                    trust(decided_at - has_lasted if self.holds_until_now else next_row(decided_at))
                )
        return max(needed)


INPUTS = ("from_field", "expression", "value_field", "weight_field", "lift")


def _terms(field: dict) -> list:
    return [field[key] for key in (*INPUTS, "filter", "group_by") if key in field]


class SignalCourse(Course):
    def __init__(self, field: dict, signals: Signals):
        self.signals, self.line = signals, None
        source = field.get("from_field") or field["expression"]
        if field.get("method") == "linear":
            self.line = signals.all[source]
        pieces, points, settings, before = [], [], [], None
        for start, end in itertools.pairwise([*signals.times, signals.end, signals.end]):
            row = signals.moments[signals.times[bisect.bisect(signals.times, start) - 1]]
            point = Point(start, input_of(field, row), row, before)
            is_new = before is not row
            if is_new and point.value is not None:
                points += [point] * (field["function"] != "increase" or signals._has_sample(start, source))
            settings.append((start, end, row))
            if point.value is not None and (start < end or not is_new):
                pieces.append(Piece(start, end, row, *self._line_at(point)))
            before = row
        gap = duration(field["max_gap"]) if "max_gap" in field else math.inf
        starts = [at for at in range(1, len(points)) if points[at].time - points[at - 1].time > gap]
        chains = [points[start:end] for start, end in itertools.pairwise([0, *starts, None])]
        super().__init__(field, pieces, chains, settings)

    def _line_at(self, point: Point) -> tuple:
        if self.line:
            index = bisect.bisect(self.line.times, point.time)
            since, *following = self.line.events[index - 1 : index + 1]
            if following and following[0].value is not None:
                return tuple(Point(event.time, event.value, {}) for event in (since, following[0]))
        return point, None

    def _holds(self, window: Window):
        times, row_times = functools.cache(lambda: self.signals.times_in(window)), self.signals.row_times

        def lies_between_rows(time):
            return window.start <= time < window.end and time not in row_times

        return lambda point: point.time in times() or lies_between_rows(point.time)

    def value(self, window: Window):
        return self.result(window, self._holds(window))

    def complete_at(self, window: Window, trust):
        needed = [trust(window.end) if self.takes_the_end(window) else -math.inf]
        if self.function == "increase":
            needed.append(self.known_at(window, self._holds(window), trust, False))
        if self.line and self.line.at(window.end - 1) is not None:
            index = bisect.bisect_left(self.line.times, window.end)
            hold = math.inf if self.line.is_debounced else self.line.max_hold
            following = next(iter(self.line.times[index:]), math.inf)
            needed.append(min(trust(following), self.line.times[index - 1] + hold + 1))
        return max(needed)
