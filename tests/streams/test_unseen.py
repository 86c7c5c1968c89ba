"""SQLite: rows that come or go past the triggers are found, and harmless changes recompute nothing."""

import pytest
from support import config, create_stream, refresh

from .test_capture import KEYED, PLAIN, REPLACE, ROWS, TEN, assert_follows, follow


def by_rowid(*rowids) -> str:
    rows = ", ".join(f"({rowid}, {25 + place}, {8 << place})" for place, rowid in enumerate(rowids))
    return f"INSERT OR REPLACE INTO r (rowid, t, v) VALUES {rows}"


def skipping(event: str, action: str = "IGNORE") -> str:
    return f"CREATE TRIGGER skip AFTER {event} ON r BEGIN SELECT RAISE({action}); END"


PASSING_INDEX = f"CREATE UNIQUE INDEX u ON r (v); {REPLACE} (9, 25, 1, 'x'); DROP INDEX u"
# The table, and steps after each of which the stream is refreshed and must be right.
UNSEEN = {
    "last_row": (PLAIN, by_rowid(3), by_rowid(3), by_rowid(1)),
    "new_row": (PLAIN, by_rowid(4, 4)),
    "after_a_higher_row": (PLAIN, by_rowid(9, 2)),
    "negative": (PLAIN, by_rowid(-1), by_rowid(-1)),
    "after_a_delete": (PLAIN, f"DELETE FROM r WHERE id = 3; {by_rowid(2)}"),
    "then_deleted": (PLAIN, f"{by_rowid(3)}; DELETE FROM r WHERE rowid = 3"),
    "moved_row": (PLAIN, f"UPDATE r SET rowid = 4 WHERE id = 1; {by_rowid(4)}"),
    "by_an_update": (PLAIN, "UPDATE OR REPLACE r SET rowid = 1 WHERE id = 3"),
    "after_vacuum": (PLAIN, by_rowid(-7, -5), f"VACUUM; {by_rowid(5)}", f"VACUUM; {by_rowid(1)}"),
    "passing_index": (PLAIN, PASSING_INDEX),
    "passing_index_beside_a_key": (KEYED, f"INSERT OR IGNORE INTO r VALUES (1, 2, 3, 4); {PASSING_INDEX}"),
    "skipped_insert": (PLAIN, f"{skipping('INSERT')}; {ROWS}", ROWS),
    "skipped_update": (KEYED, skipping("UPDATE"), "UPDATE r SET v = v + 8", "VACUUM", "UPDATE r SET t = 5"),
    "skipped_delete": (PLAIN, f"{skipping('DELETE')}; DELETE FROM r WHERE id = 1", "DELETE FROM r"),
    "passing_trigger": (PLAIN, f"{skipping('INSERT')}; {ROWS}; DROP TRIGGER skip"),
}
HARMLESS = {
    "appends": (PLAIN, ROWS),
    "free_rowids": (PLAIN, by_rowid(9, 7)),
    "reused_rowid": (PLAIN, f"DELETE FROM r WHERE id = 3; {ROWS}"),
    "vacuum": (PLAIN, f"DELETE FROM r WHERE id = 1; VACUUM; {ROWS}"),
    "other_table": (PLAIN, f"CREATE TABLE other (x); {ROWS}"),
    "ignored_rows": (KEYED, f"CREATE TABLE other (x); {ROWS.replace('INSERT', 'INSERT OR IGNORE')}"),
    "own_trigger": (PLAIN, f"CREATE TRIGGER own AFTER INSERT ON r BEGIN SELECT 1; END; {ROWS}"),
}


def triggers(db) -> list:
    """A recomputation makes them anew, in later rows of the schema."""
    db.execute("CREATE TABLE IF NOT EXISTS last_in_schema (x)")
    return db.rows("SELECT rowid, sql FROM sqlite_schema WHERE name GLOB '_wr_*' AND type = 'trigger'")


@pytest.mark.parametrize("way", UNSEEN)
def test_a_change_that_no_trigger_copies_is_followed(sqlite, way):
    follow(sqlite, sqlite.connect(load=False), *UNSEEN[way])


@pytest.mark.parametrize("way", HARMLESS)
def test_a_harmless_change_recomputes_nothing(sqlite, way):
    table, step = HARMLESS[way]
    follow(sqlite, sqlite, table)
    sqlite.execute(step)
    before = triggers(sqlite)
    assert_follows(sqlite)
    assert triggers(sqlite) == before


def test_replacing_by_rowid_recomputes_only_once(sqlite):
    follow(sqlite, sqlite, PLAIN, by_rowid(1))
    before = triggers(sqlite)
    refresh(sqlite)
    for rowid in (2, 3):
        sqlite.execute(by_rowid(rowid))
        assert_follows(sqlite)
    assert triggers(sqlite) == before


@pytest.mark.parametrize("rowid", [1, 4, 5, 6])
def test_replacing_by_rowid_after_a_restore(sqlite, restore, rowid):
    follow(sqlite, sqlite, PLAIN, by_rowid(-7, -5))
    sqlite.execute("INSERT INTO r VALUES (9, 2, 64, 'x')")
    copy = restore(sqlite)
    copy.execute(by_rowid(rowid))
    assert_follows(copy)


def test_a_row_that_a_failing_trigger_leaves_is_followed(sqlite):
    follow(sqlite, sqlite, KEYED, skipping("UPDATE", "FAIL, 'enough'"))
    assert "enough" in sqlite.error("UPDATE r SET v = 8")
    assert_follows(sqlite)


def test_two_streams_do_not_keep_mending_their_triggers(sqlite):
    follow(sqlite, sqlite, PLAIN)
    create_stream(sqlite, config(TEN), "other")
    sqlite.execute(f"{skipping('INSERT')}; SELECT wr_refresh()")
    before = triggers(sqlite)
    sqlite.execute(f"{ROWS}; SELECT wr_refresh()")
    assert triggers(sqlite) == before
    assert_follows(sqlite)
    assert sqlite.rows("SELECT * FROM wr_check('other')") == []


def test_an_unseen_delete_loses_nothing_before_the_horizon(sqlite):
    follow(sqlite, sqlite, PLAIN)
    sqlite.execute(f"SELECT wr_purge('r', 15); {by_rowid(3)}")
    refresh(sqlite)
    assert sqlite.rows("SELECT t, sum FROM s ORDER BY t") == [(0, 1), (10, 2), (20, 8)]
