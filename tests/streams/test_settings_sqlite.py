"""An SQLite stream's SQL reads no clock and no zone of the machine, and no pragma changes it."""

import pytest
from support import assert_sound, config, create_stream, objects, refresh, refusal, tumbling

TEN = tumbling(10)
COLUMNS = {"t": "integer", "v": "integer", "day": "text", "utc": "text"}
ROWS = [(1, 1, "2024-03-05", "2024-03-05 10:00"), (2, 2, "2025-03-05", "2025-03-05 10:00")]
REFUSED = [
    "strftime('%Y')",
    "strftime('%Y-%m' /* now */)",
    "strftime(day)",
    "date()",
    "date(/* today */)",
    '"DateTime" ( )',
    "unixepoch() - t",
    "julianday('NOW')",
    "date('n' || 'ow')",
    "date(coalesce(day, char(110, 111, 119)))",
    "unixepoch('subsec')",
    "strftime('%s', 'subsecond')",
    "datetime(day, 'LocalTime')",
    "datetime(day, 'local' || 'time')",
    "datetime(day, CASE WHEN v > 1 THEN 'utc' ELSE '+0 days' END)",
    "wr_time(datetime(day, 'utc'))",
    "current_date",
    "changes()",
    "sqlite_version()",
]
ALLOWED = [
    "strftime('%Y', day)",
    "strftime('%H', \"utc\")",
    "date(day, '+' || v || ' days')",
    "date(t, 'unixepoch')",
    "wr_bucket(utc, '1 day', 'UTC')",
    "day || ' date()'",
    "day -- date()",
]


@pytest.mark.parametrize("sql", REFUSED)
def test_sql_that_reads_more_than_its_row_is_refused(sqlite, sql):
    sqlite.create_table("r", COLUMNS, ROWS)
    failure = refusal(sqlite, config(TEN, computed={"c": sql}, partition_by=["c"]), "stream")
    assert "deterministic" in failure and "Use a view" in failure


@pytest.mark.parametrize("sql", ALLOWED)
def test_date_functions_of_the_row_are_allowed(sqlite, sql):
    sqlite.create_table("r", COLUMNS, ROWS)
    create_stream(sqlite, config(TEN, filter=f"({sql}\n) IS NOT NULL"))
    assert sqlite.column("SELECT sum FROM s") == [3]


def test_a_stored_stream_that_reads_the_clock_carries_on(sqlite):
    """An earlier release accepted it."""
    sqlite.create_table("r", COLUMNS, ROWS)
    before = objects(sqlite)
    allowed, refused = "strftime('%Y', day) > '2000'", "strftime('%Y') > '2000' AND day > ''"
    create_stream(sqlite, config(TEN, filter=allowed))
    for name, sql in sqlite.rows("SELECT name, sql FROM sqlite_schema WHERE type = 'view'"):
        sqlite.execute(f"DROP VIEW {name}; {sql.replace(allowed, refused)}")
    sqlite.execute("UPDATE _wr_stream_s SET definition = replace(definition, ?, ?)", allowed, refused)
    sqlite.execute("CREATE UNIQUE INDEX u ON r (t); INSERT INTO r VALUES (3, 4, '2026-03-05', NULL)")
    refresh(sqlite)
    assert sqlite.column("SELECT sum FROM s") == [7]
    sqlite.execute("SELECT wr_drop('s'); DROP INDEX u")
    assert objects(sqlite) == before


def test_like_keeps_its_meaning(sqlite):
    sqlite.create_table("r", {"t": "integer", "v": "integer", "tag": "text"}, [(1, 1, "a"), (2, 2, "A")])
    liking = config(TEN, filter="tag LIKE 'a%'")
    create_stream(sqlite, liking)
    create_stream(sqlite, liking, "dropped")
    create_stream(sqlite, config(TEN, filter="tag <> 'like'"), "plain")
    sqlite.execute("PRAGMA case_sensitive_like = ON; INSERT INTO r VALUES (3, 4, 'A')")
    for call in ("wr_refresh('s')", "wr_rebuild('s')", "* FROM wr_check('s')"):
        assert "case_sensitive_like" in sqlite.error(f"SELECT {call}")
    assert "case_sensitive_like" in refusal(sqlite, liking, "stream")
    sqlite.execute("SELECT wr_drop('dropped'); SELECT wr_refresh('plain')")
    assert sqlite.column("SELECT sum FROM plain") == [7]
    sqlite.execute("PRAGMA case_sensitive_like = OFF")
    refresh(sqlite)
    assert sqlite.column("SELECT sum FROM s") == [7]
    assert_sound(sqlite)
