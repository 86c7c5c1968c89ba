"""No part of an SQLite schema can run a function that writes, whatever file it came from."""

import contextlib
import sqlite3

import pytest
from support import SIMPLE, config, create_stream, create_view, tumbling

from harness import Sqlite
from harness.paths import SQLITE_LIBRARY

TEN = config(tumbling(10))
CALLS = [
    "wr_purge('main.r', 1000)",
    "wr_freeze('main.r', 1000)",
    "wr_reset('main.s')",
    "wr_drop('main.s')",
    "\"WR_DROP\" /* a comment */ ('main.s')",
    "[wr_flush]('main.s')",
    "wr_refresh()",
    "wr_advance('main.s', 500)",
    "wr_rebuild('main.s')",
    "wr_annotate('main.r', 'v', '{\"title\": \"x\"}')",
    """wr_create_view('main.w', 'main.r', '{"time_field": "t", "window": {"type": "count", "size": 1}}')""",
]
WRITE = "INSERT INTO {schema}.x (a) VALUES (2)"
CHECKS = ["PRAGMA quick_check", "PRAGMA integrity_check", "SELECT * FROM pragma_quick_check", WRITE]
# What holds the call, and the statements that would run it.
TRAPS = {
    "check": ("CREATE TABLE x (a CHECK ({call} IS NOT NULL))", CHECKS),
    "default": ("CREATE TABLE x (a, b DEFAULT ({call}))", [WRITE]),
    "generated": ("CREATE TABLE x (a, b AS ({call}))", ["SELECT * FROM {schema}.x", WRITE]),
    "index": ("CREATE TABLE x (a); CREATE INDEX i ON x (a || {call})", [*CHECKS, "REINDEX"]),
    "partial_index": ("CREATE TABLE x (a); CREATE INDEX i ON x (a) WHERE {call} IS NULL", CHECKS),
    "trigger": ("CREATE TABLE x (a); CREATE TRIGGER g AFTER INSERT ON x BEGIN SELECT {call}; END", [WRITE]),
    "view": ("CREATE TABLE x (a); CREATE VIEW y AS SELECT {call}", ["SELECT * FROM {schema}.y"]),
}


def contents(db) -> dict:
    tables = db.column("SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name <> 'x'")
    return {table: db.raw(f"SELECT * FROM main.{table}") for table in tables}


def stream_with_a_row_waiting(db) -> None:
    db.create_table("r", SIMPLE, [(1, 1), (15, 2)])
    create_stream(db, TEN)
    db.execute("INSERT INTO r VALUES (25, 4)")


def plant(path, trap: str, call: str) -> None:
    """The file's maker has functions of the same names, which do nothing."""
    maker = Sqlite(path, load=False)
    for name in "purge freeze reset drop flush refresh advance rebuild annotate create_view draft".split():
        maker.connection.create_function(f"wr_{name}", -1, lambda *_: 1, deterministic=True)
    maker.execute(f"{TRAPS[trap][0].format(call=call)}; INSERT INTO x (a) VALUES (1)")
    maker.close()


def attempt(db, statement: str) -> None:
    """Which of them fail, and how, depends on SQLite's version."""
    with contextlib.suppress(sqlite3.Error):
        db.execute(statement)


@pytest.mark.parametrize("trap", TRAPS)
def test_an_attached_file_changes_nothing(sqlite, tmp_path, trap):
    stream_with_a_row_waiting(sqlite)
    before = contents(sqlite)
    for number, call in enumerate(CALLS):
        plant(tmp_path / f"{number}.db", trap, call)
        attempt(sqlite, f"ATTACH '{tmp_path}/{number}.db' AS other")
        for statement in TRAPS[trap][1]:
            attempt(sqlite, statement.format(schema="other"))
        attempt(sqlite, "DETACH other")
        assert contents(sqlite) == before, call


@pytest.mark.parametrize("trap", TRAPS)
def test_a_schema_that_was_read_before_the_extension_changes_nothing(sqlite, trap):
    stream_with_a_row_waiting(sqlite)
    before = contents(sqlite)
    plant(sqlite.path, trap, CALLS[0])
    reader = sqlite.connect(load=False)
    reader.execute("SELECT * FROM r")
    reader.connection.enable_load_extension(True)
    reader.connection.load_extension(str(SQLITE_LIBRARY))
    for statement in TRAPS[trap][1]:
        attempt(reader, statement.format(schema="main"))
    assert contents(sqlite.connect(load=False)) == before


def test_the_temporary_schema_may_only_read(sqlite):
    stream_with_a_row_waiting(sqlite)
    before = contents(sqlite)
    sqlite.execute(f"CREATE TEMP VIEW writes AS SELECT {CALLS[0]}")
    assert "unsafe use" in sqlite.error("SELECT * FROM writes")
    assert contents(sqlite) == before
    sqlite.execute("CREATE TEMP VIEW reads AS SELECT wr_draft('r')")
    assert sqlite.value("SELECT * FROM reads") == sqlite.value("SELECT wr_draft('r')")


def test_an_open_cursor_lends_a_schema_nothing(sqlite, tmp_path):
    stream_with_a_row_waiting(sqlite)
    create_view(sqlite, TEN, "spare")
    plant(tmp_path / "other.db", "check", "wr_drop('main.s')")
    attempt(sqlite, f"ATTACH '{tmp_path}/other.db' AS other")
    before = contents(sqlite)
    paused = sqlite.connection.execute("SELECT CASE WHEN t < 0 THEN wr_drop('spare') END FROM r")
    attempt(sqlite, "PRAGMA quick_check")
    paused.close()
    assert contents(sqlite) == before
    assert sqlite.value("SELECT wr_drop('spare')") == "spare"


def test_a_command_runs_beside_an_open_cursor(sqlite):
    stream_with_a_row_waiting(sqlite)
    sqlite.execute("CREATE TABLE wr_refresh_log (changes)")
    create_view(sqlite, {**TEN, "description": "needs no wr_refresh()"})
    written = [sqlite.value("SELECT wr_refresh('s')") for _ in sqlite.connection.execute("SELECT * FROM r")]
    assert written[0] > 0 and written[1:] == [0, 0]
