"""SQLite's REPLACE deletes rows without a trigger. A stream follows it through every kind of key."""

import pytest
from support import config, create_stream

from .test_capture import KEYED, PLAIN, TEN, assert_follows, follow

AUTOMATIC = "CREATE TABLE r (id integer PRIMARY KEY, t bigint, v bigint, tag text)"
NEW = "REPLACE INTO r (t, v) VALUES (25, 8)"
TAGGED = "REPLACE INTO r VALUES (9, 25, 8, 'a')"
# The table, and steps that each replace a row.
KEYS = {
    "expression_of_the_rowid": (f"{AUTOMATIC}; CREATE UNIQUE INDEX u ON r (id % 3)", NEW, NEW, NEW),
    "autoincrement": (
        AUTOMATIC.replace("KEY", "KEY AUTOINCREMENT") + "; CREATE UNIQUE INDEX u ON r (id % 3 DESC)",
        NEW,
        f"DELETE FROM r WHERE id = 4; {NEW}",
    ),
    "generated_from_the_rowid": (f"{AUTOMATIC[:-1]}, lane AS (id % 3) UNIQUE)", NEW, NEW),
    "generated": (
        f"{PLAIN[:-1]}, big AS (upper(tag) || (id > 0)) UNIQUE)",
        TAGGED,
        "UPDATE OR REPLACE r SET tag = 'B' WHERE id = 3",
    ),
    "affinity": (
        f"{PLAIN}; CREATE UNIQUE INDEX u ON r (CASE WHEN v > '3' THEN 0 ELSE v END)",
        "REPLACE INTO r VALUES (9, 25, 8, 'x')",
    ),
    "qualified": (f"{PLAIN}; CREATE UNIQUE INDEX u ON r (tag) /* where */ WHERE main.r.id < 9.5", TAGGED),
    "constant": (f"{PLAIN}; CREATE UNIQUE INDEX u ON r ((0)) WHERE v > 3", TAGGED),
}
HIDING = [["_rowid_"], ["rowid"], ["oid"], ["_ROWID_", "rowid"], ["_rowid_", "rowid", "oid"]]


@pytest.mark.parametrize("key", KEYS)
def test_replace_through_a_key(sqlite, key):
    table, *steps = KEYS[key]
    follow(sqlite, sqlite, table)
    writer = sqlite.connect(load=False)
    for step in steps:
        writer.execute(step)
        assert sqlite.value("SELECT count(*) FROM r") <= 3
        assert_follows(sqlite)


@pytest.mark.parametrize("key", ["id", "id integer PRIMARY KEY", "id UNIQUE", "id PRIMARY KEY"])
@pytest.mark.parametrize("names", HIDING, ids="+".join)
def test_replace_where_columns_hide_the_rowid(sqlite, names, key):
    without = " WITHOUT ROWID" if key == "id PRIMARY KEY" else ""
    hiding = ", ".join(f"{name} DEFAULT 7" for name in names)
    sqlite.execute(f"CREATE TABLE r ({key}, t bigint, v bigint, {hiding}){without}")
    sqlite.execute("INSERT INTO r (id, t, v) VALUES (1, 1, 1), (2, 12, 2), (3, 23, 4)")
    create_stream(sqlite, config(TEN))
    free = [name for name in ("_rowid_", "rowid", "oid") if name not in map(str.lower, names)]
    by = free[0] if free and key == "id" else "id"
    for step in (
        f"REPLACE INTO r ({by}, t, v) VALUES (1, 25, 8)",
        f"REPLACE INTO r ({by}, t, v) VALUES (2, 26, 16)",
        f"UPDATE OR REPLACE r SET {by} = 3 WHERE v = 8",
    ):
        sqlite.execute(step)
        assert_follows(sqlite)


def test_replace_of_the_rowid_that_stands_for_none(sqlite):
    steps = [f"REPLACE INTO r (rowid, t, v) VALUES ({rowid}, 25, 8)" for rowid in (1, -1, -1, -1)]
    follow(sqlite, sqlite, PLAIN, *steps)


@pytest.mark.parametrize("name", ["new", "old"])
def test_replace_in_a_table_named_as_a_triggers_row(sqlite, name):
    sqlite.execute(KEYED.replace(" r ", f" {name} ") + f"; CREATE VIEW r AS SELECT * FROM {name}")
    sqlite.execute(f"INSERT INTO {name} VALUES (1, 1, 1, 'a'), (2, 12, 2, 'b'), (3, 23, 4, 'c')")
    create_stream(sqlite, config(TEN), source=name)
    for step in (f"UPDATE OR REPLACE {name} SET tag = 'a' WHERE id = 3", TAGGED.replace(" r ", f" {name} ")):
        sqlite.execute(step)
        assert_follows(sqlite)


@pytest.mark.parametrize("index", ["(tag)", "(upper(tag))", "(tag, t) WHERE id > 0"])
def test_a_conflict_trigger_finds_its_row_by_the_index(sqlite, index):
    sqlite.execute(f"{PLAIN}; CREATE UNIQUE INDEX u ON r {index}")
    sqlite.insert("r", [(n, n, n, f"tag {n}") for n in range(1, 1000)])
    create_stream(sqlite, config(TEN))
    steps = []
    sqlite.connection.set_progress_handler(lambda: steps.append(1), 10)
    sqlite.execute("REPLACE INTO r VALUES (7, 7, 0, 'tag 7')")
    assert len(steps) < 100
    assert_follows(sqlite)
