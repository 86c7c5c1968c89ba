"""A stream: the view of every row that it has accepted, at its watermark."""

import math

from .course import is_measure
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
        self.watermark = self.purged = -math.inf
        self.accepted: list[dict] = []
        # Empty windows stay once they are final, even if the rows after them go.
        self.final: dict[tuple, dict] = {}

    @property
    def horizon(self):
        return max(self.watermark - self.lateness, self.purged)

    def refresh(self, source: list[dict]) -> None:
        horizon = self.horizon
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

    def purge(self, source: list[dict], before: int) -> None:
        self.refresh(source)
        self.purged = max(self.purged, before)
        self.watermark = max(self.watermark, before)

    def table(self) -> list[dict]:
        windows = view(self.config, self.accepted, self.watermark, self.wait_for_rows)
        given = set(map(self._name, windows))
        return windows + [window for name, window in self.final.items() if name not in given]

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
