"""A stream: the view of every row that it has accepted, at its watermark."""

import math

from .course import is_measure
from .grid import time_windows
from .signals import is_present
from .tables import output_name
from .terms import duration
from .view import view


class Stream:
    """Rows are told apart by their `id`. All times lie in the past, so the clock plays no part."""

    def __init__(self, config: dict):
        self.config = config
        self.lateness = duration(config["allowed_lateness"]) if "allowed_lateness" in config else math.inf
        strict = self.lateness == 0
        self.disorder = duration(config.get("max_out_of_orderness", 300 if strict else 0))
        self.interval = duration(config.get("watermark_interval", 30 if strict else 0)) or 1
        self.wait_for_rows = strict or self.disorder > 0
        self.is_by_window = config.get("lateness_of") == "window"
        self.watermark = self.frozen = -math.inf
        self.accepted: list[dict] = []
        # Empty windows stay once they are final, even if the rows after them go.
        self.final: dict[tuple, dict] = {}
        # Where lateness is by window: the horizon at the last refresh, and the windows that had ended by it.
        self.judged_by = -math.inf
        self.ended: dict[tuple, dict] = {}

    @property
    def horizon(self):
        return max(self.watermark - self.lateness, self.frozen)

    @property
    def late_before(self):
        """The time before which a row comes too late."""
        horizon = self.horizon
        if not self.is_by_window or horizon == -math.inf:
            return horizon
        windows = time_windows(self.config["window"], self.config.get("time_zone", "UTC"), horizon, horizon)
        starts = [start + self._lag for start, end in windows if end + self._lag > horizon]
        return max(min([horizon, *starts]), self.frozen)

    @property
    def _lag(self) -> int:
        return int(self.config["window"].get("closed") == "right")

    def refresh(self, source: list[dict]) -> None:
        self._note_ended()
        horizon = self.late_before
        if self._keeps_empty_windows() and horizon > -math.inf:
            windows = view(self.config, self.accepted, horizon, self.wait_for_rows)
            self.final |= {self._name(window): window for window in windows if window["window_complete"]}
        final = [row for row in self.accepted if self._time(row) < horizon]
        self.accepted = final + [row for row in source if self._time(row) >= horizon]
        if seen := [self._time(row) for row in self.accepted if is_present(self.config, row)]:
            self._see(max(seen))

    def advance(self, source: list[dict], time: int) -> None:
        self.refresh(source)
        self._see(time)

    def freeze(self, source: list[dict], before: int) -> None:
        self.refresh(source)
        self.frozen = max(self.frozen, before)
        self.watermark = max(self.watermark, before)

    def reset(self, source: list[dict]) -> None:
        def frozen(windows):
            return {name: w for name, w in windows.items() if w["window_end"] + self._lag <= self.frozen}

        self._note_ended()
        self.final, self.ended = frozen(self.final), frozen(self.ended)
        self.watermark = self.judged_by = self.frozen
        self.refresh(source)

    def table(self) -> list[dict]:
        shows_open = self.config.get("emit_window") != "when_complete"
        return [window for window in self._windows() if shows_open or window["window_complete"]]

    def _windows(self) -> list[dict]:
        config = {**self.config, "emit_window": "each_update"}
        windows = view(config, self.accepted, self.watermark, self.wait_for_rows)
        final = {name: window for name, window in self.ended.items() if window["window_complete"]}
        if self.is_by_window:
            windows = [w for w in windows if self._name(w) not in final and not self._comes_too_late(w)]
        given = set(map(self._name, windows))
        return windows + [window for name, window in (self.final | final).items() if name not in given]

    def _note_ended(self) -> None:
        if self.is_by_window:
            windows, self.judged_by = self._windows(), self.horizon
            self.ended = {self._name(window): window for window in windows if self._has_ended(window)}

    def _has_ended(self, window: dict) -> bool:
        return window["window_end"] + self._lag <= self.judged_by

    def _comes_too_late(self, window: dict) -> bool:
        is_new = self._name(window) not in self.ended and not self.config["window"].get("emit_empty")
        return is_new and self._has_ended(window) and window["window_complete"]

    def _keeps_empty_windows(self) -> bool:
        has_measures = any(map(is_measure, self.config["fields"]))
        return self.config["window"].get("emit_empty") is True and (self.wait_for_rows or not has_measures)

    def _name(self, window: dict) -> tuple:
        partition = (window[output_name(name)] for name in self.config.get("partition_by", []))
        return (self._time(window), window["window_end"], *partition)

    def _see(self, time: int) -> None:
        self.watermark = max(self.watermark, (time - self.disorder) // self.interval * self.interval)

    def _time(self, row: dict) -> int:
        return row[self.config["time_field"]]
