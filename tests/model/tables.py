"""Lookups and calendars, by a search through all of a table's entries."""

import math


class Table(str):
    """A table's name that carries its entries, as dicts. Their times are microseconds."""

    def __new__(cls, name, entries=(), columns=()):
        table = super().__new__(cls, name)
        table.entries, table.columns = list(entries), list(columns)
        return table


def output_name(field: str) -> str:
    return field.split(".")[-1]


def matches(spec: dict, row: dict) -> list[dict]:
    """The entries whose key is the row's."""
    on = spec.get("on", {}).items()
    return [
        entry
        for entry in spec["table"].entries
        if all(row[field] is not None and entry[column] == row[field] for column, field in on)
    ]


def bounds(spec: dict, entry: dict) -> tuple:
    start, end = entry.get(spec.get("from")), entry.get(spec.get("until"))
    return (-math.inf if start is None else start, math.inf if end is None else end)


def in_force(spec: dict, row: dict, time: int) -> dict | None:
    current = [
        entry for entry in matches(spec, row) if bounds(spec, entry)[0] <= time < bounds(spec, entry)[1]
    ]
    return max(current, key=lambda entry: bounds(spec, entry)[0], default=None)


def with_lookups(config: dict, row: dict, columns: dict[str, list[str]]) -> dict:
    """A row with these columns of each lookup. The config lists a lookup after those that it reads."""
    row = dict(row)
    for name, spec in config.get("lookups", {}).items():
        entry = in_force(spec, row, row[config["time_field"]]) or {}
        row |= {f"{name}.{column}": entry.get(column) for column in columns[name]}
    return row


def calendar_windows(window: dict, row: dict) -> list[tuple]:
    """The start, end and columns of each window of the partition that a row is in."""
    entries = matches(window, row)
    starts = [entry[window["from"]] for entry in entries]
    found = []
    for entry in entries:
        start, end = bounds(window, entry)
        if "until" not in window:
            end = min((other for other in starts if other > start), default=math.inf)
        found.append((start, end, {column: entry[column] for column in window.get("columns", [])}))
    return found
