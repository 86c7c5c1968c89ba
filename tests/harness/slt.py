"""A runner for the subset of the sqllogictest format that tests/README.md describes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from .database import Database


def run_file(db: Database, path: Path) -> None:
    for number, lines in _records(path):
        try:
            _run_record(db, lines)
        except (AssertionError, db.Error) as error:
            record = "\n".join(lines)
            raise AssertionError(f"{path.name}:{number} on {db.engine}\n{record}\n\n{error}") from None


def show(value) -> str:
    """A normalised value as the files spell it. `repr` gives each double a spelling of its own."""
    match value:
        case None:
            return "NULL"
        case "":
            return "(empty)"
        case bytes():
            return "\\x" + value.hex()
        case list() | dict():
            return json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False, default=str)
    return str(value)


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    record: list[str] = []
    for number, line in enumerate([*path.read_text().splitlines(), ""], 1):
        if not line.strip():
            if record:
                yield number - len(record), record
            record = []
        elif record or not line.startswith("#"):
            record.append(line)


def _run_record(db: Database, lines: list[str]) -> None:
    head, *body = lines
    match head.split(maxsplit=2):
        case ["onlyif" | "skipif" as condition, "postgres" | "sqlite" as engine]:
            if (engine == db.engine) == (condition == "onlyif"):
                _run_record(db, body)
        case ["statement", "ok"]:
            db.execute("\n".join(body))
        case ["statement" | "query", "error", pattern]:
            failure = str(db.error("\n".join(body)))
            assert re.search(pattern, failure, re.DOTALL), f"another error came: {failure}"
        case ["statement", "warning", pattern]:
            warnings = db.warnings("\n".join(body))
            assert any(re.search(pattern, text) for text in warnings), f"the warnings were: {warnings}"
        case ["query", *options] if "error" not in options:
            rule = body.index("----")
            rows = db.rows("\n".join(body[:rule]))
            found = [" ".join(" ".join(map(show, row)).split()) for row in rows]
            expected = [" ".join(line.split()) for line in body[rule + 1 :]]
            if "rowsort" in options:
                found, expected = sorted(found), sorted(expected)
            assert found == expected, "the rows were:\n" + "\n".join(found)
        case _:
            raise AssertionError("this is no known kind of record")
