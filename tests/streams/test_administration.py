"""What an administrator does to a stream's own tables, and what else surrounds a refresh."""

import time

import pytest
from support import (
    SIMPLE,
    SUM,
    assert_sound,
    config,
    create_stream,
    field,
    objects,
    refresh,
    status,
    sums,
    tumbling,
)

HUNDRED = tumbling(100)


@pytest.fixture
def two(db):
    """The streams `s` and `other`, each with a row waiting."""
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(HUNDRED), "other")
    db.before = objects(db)
    create_stream(db, config(HUNDRED, events={}))
    db.insert("r", [(2, 2)])
    return db


def test_a_stream_whose_table_was_dropped_is_gone(two):
    two.execute("DROP TABLE s")
    assert two.column("SELECT name FROM wr_list()") == ["other"]
    assert two.column("SELECT name FROM wr_status()") == ["other"]
    (warning,) = two.warnings("SELECT wr_refresh()")
    assert 'stream "s"' in warning and "dropped" in warning
    assert sums(two, "other") == [(0, 3, 0)]
    assert objects(two) == two.before


@pytest.mark.parametrize("call", ["wr_create_stream('s', 'r', ?)", "wr_rebuild('s', ?)"])
def test_a_stream_whose_table_was_dropped_can_be_made_again(two, call):
    two.execute("DROP TABLE s")
    assert "wr_rebuild" in two.error("SELECT wr_refresh('s')")
    two.execute(f"SELECT {call}", config(HUNDRED))
    two.execute("INSERT INTO r VALUES (3, 4); SELECT wr_refresh()")
    assert sums(two) == sums(two, "other") == [(0, 7, 0)]


def test_a_purge_passes_over_a_stream_that_is_gone(two):
    two.execute("DROP TABLE s")
    assert two.value("SELECT wr_purge('r', 100)") == 2
    assert sums(two, "other") == [(0, 3, 1)]


@pytest.mark.parametrize("impostor", [False, True])
def test_a_renamed_table_is_an_error_that_names_the_way_back(two, impostor):
    two.execute("ALTER TABLE s RENAME TO kept" + "; CREATE TABLE s AS SELECT * FROM kept" * impostor)
    failure = two.error("SELECT wr_refresh()")
    assert 'stream "s"' in failure and 'ALTER TABLE kept RENAME TO "s"' in failure
    two.execute("DROP TABLE s;" * impostor + 'ALTER TABLE kept RENAME TO "s"; SELECT wr_refresh()')
    assert sums(two) == [(0, 3, 0)]


def test_a_renamed_table_outlives_its_stream(two):
    two.execute("ALTER TABLE s RENAME TO kept; SELECT wr_drop('s'); SELECT wr_refresh()")
    create_stream(two, config(HUNDRED))
    assert (sums(two, "kept"), sums(two)) == ([(0, 1, 0)], [(0, 3, 0)])


@pytest.mark.parametrize("way", ["DROP TABLE s", "ALTER TABLE s RENAME TO kept"])
def test_a_table_that_took_a_streams_name_is_left_alone(two, way):
    two.execute(f"{way}; CREATE TABLE s (note text); INSERT INTO s VALUES ('mine')")
    other_columns = config(HUNDRED, field("max", "v", "peak"))
    assert "wr_drop" in two.error("SELECT wr_refresh('s')")
    assert "wr_drop" in two.error("SELECT wr_rebuild('s', ?)", other_columns)
    two.execute("SELECT wr_drop('s'); SELECT wr_refresh()")
    assert two.column("SELECT name FROM wr_list()") == ["other"]
    assert two.rows("SELECT * FROM s") == [("mine",)]


@pytest.mark.parametrize("part", ["s_changes", "s_rejects", "s_events", "_wr_segments_s", "_wr_pending_s"])
@pytest.mark.parametrize("fix", ["wr_rebuild", "wr_drop"])
def test_a_lost_part_is_an_error_whose_fixes_work(two, part, fix):
    two.execute(f"DROP TABLE {part}" + " CASCADE" * two.is_postgres)
    failure = two.error("SELECT wr_refresh()")
    assert 'stream "s"' in failure and part in failure and fix in failure
    two.execute(f"SELECT {fix}('s'); INSERT INTO r VALUES (3, 4); SELECT wr_refresh()")
    assert sums(two, "other") == [(0, 7, 0)]
    assert objects(two) == two.before if fix == "wr_drop" else sums(two) == [(0, 7, 0)]


def schema_only(db, request, tmp_path):
    if db.is_sqlite:
        copy = type(db)(tmp_path / "schema.db")
        request.addfinalizer(copy.close)
        for (statement,) in db.raw("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY rowid"):
            copy.execute(statement)
        return copy
    copy = db.cluster.create_database(extension=False)
    request.addfinalizer(lambda: db.cluster.drop_database(copy))
    copy.shell(db.client("pg_dump", "--schema-only").stdout)
    return copy


@pytest.mark.parametrize("call", ["wr_refresh()", "wr_rebuild('s')", "wr_purge('q', 0)", "wr_drop('s')"])
def test_a_stream_whose_schema_alone_was_restored_starts_empty(db, request, tmp_path, call):
    db.create_table("r", SIMPLE, [(1, 1)])
    settings = config(HUNDRED, filter="v > 0", description="it's a \\ '{")
    create_stream(db, settings)
    db.execute("ALTER TABLE r RENAME TO q")
    copy = schema_only(db, request, tmp_path)
    assert copy.rows("SELECT name, source, config FROM wr_list()") == [("s", "q", settings)]
    copy.execute(f"INSERT INTO q VALUES (150, 50); SELECT {call}")
    if "drop" in call:
        assert not [name for name in objects(copy) if str(name).endswith("_s") or name == "s"]
        return
    copy.execute("INSERT INTO q VALUES (151, 1); SELECT wr_refresh()")
    assert sums(copy) == [(100, 51, 0)]
    assert_sound(copy)


def test_a_stream_that_lost_only_its_progress_retracts_nothing(two):
    two.execute("SELECT wr_purge('r', 100); DELETE FROM _wr_stream_s")
    assert "wr_drop" in two.error("SELECT wr_refresh('s')")
    assert sums(two) == [(0, 3, 1)]
    two.execute("SELECT wr_drop('s')")
    assert objects(two) == two.before


def test_a_wrong_clock_moves_no_watermark(db):
    yesterday, in_2099 = int(time.time()) // 3600 * 3600 - 86_400, 4_070_908_800
    db.create_table("r", SIMPLE, [(yesterday, 1), (in_2099, 1000)])
    create_stream(db, config(tumbling("1 hour"), allowed_lateness="1 hour"))
    for hour in range(1, 5):
        db.insert("r", [(yesterday + hour * 3600, 1), (in_2099 + hour, 1000)])
        refresh(db)
    db.execute("SELECT wr_rebuild('s')")
    assert status(db)["rejected_rows"] == 0
    assert [row[1:] for row in sums(db)] == [(1, 1)] * 4 + [(1, 0), (5000, 0)]


@pytest.mark.parametrize("call", ["wr_refresh", "wr_advance", "wr_flush"])
def test_a_refresh_warns_that_a_stream_which_feeds_it_has_rows_waiting(db, call):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(tumbling(10)), "fine")
    create_stream(db, config(HUNDRED, field("sum", "sum")), "middle", "fine")
    create_stream(db, config(tumbling(1000), field("sum", "sum")), "coarse", "middle")
    db.insert("r", [(2, 2)])
    for name in ("middle", "coarse"):
        (warning,) = db.warnings(f"SELECT {call}(?)", name)
        assert name in warning and "fine that feeds it has rows waiting" in warning
    assert db.warnings("SELECT wr_refresh()") == db.warnings(f"SELECT {call}('coarse')") == []
    assert db.column("SELECT sum FROM coarse") == [3]


def test_an_event_says_that_it_is_a_correction(db):
    def events(sql):
        db.execute(f"DELETE FROM s_events; {sql}; SELECT wr_refresh()")
        found = db.rows("SELECT type, body FROM s_events ORDER BY event_id")
        return [
            [body.get("correction", False) for kind, body in found if (kind == "alert") == wanted]
            for wanted in (True, False)
        ]

    db.create_table("r", SIMPLE, [(t, 1) for t in range(600)])
    alerts = [{"name": "any", "when": "sum > 0"}]
    create_stream(db, config({"type": "count", "size": 2}, alerts=alerts, events={}))
    assert events("INSERT INTO r VALUES (600, 1), (601, 1)") == [[False], [False]]
    assert events("DELETE FROM r WHERE t = 10") == [[True] * 296, [True] * 295]
    assert events("UPDATE r SET v = 2 WHERE t = 599; INSERT INTO r VALUES (602, 1), (603, 1)") == [
        [False],
        [True, False],
    ]


def test_a_bad_row_that_went_with_all_others_stops_nothing(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(HUNDRED, field("sum", expression="abs(v)")))
    db.insert("r", [(None, 1), (2, -(2**63))])
    db.execute("TRUNCATE r" if db.is_postgres else "DELETE FROM r")
    db.execute("INSERT INTO r VALUES (3, 4); SELECT wr_refresh()")
    assert sums(db) == [(0, 4, 0)]


def test_a_rebuild_with_new_columns_keeps_the_indexes_whose_columns_stay(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(HUNDRED, SUM, field("max", "v")))
    db.execute('CREATE INDEX by_sum ON s (sum); CREATE INDEX by_max ON s ("max")')
    db.execute("CREATE INDEX by_time ON s_changes (t, change)")
    db.execute("SELECT wr_rebuild('s', ?)", config(HUNDRED, field("count"), SUM))
    assert [name for name in objects(db) if str(name).startswith("by_")] == ["by_sum", "by_time"]
    assert db.rows("SELECT count, sum FROM s") == [(1, 1)]


def test_a_stream_follows_new_rules_for_its_zone(zoned_db, system_rules):
    db, day = zoned_db, config(tumbling("1 day"), time_zone="Asia/Tokyo")
    db.create_table(
        "r", {"t": "time", "v": "integer"}, [("2030-06-01 14:30:00", 1), ("2030-06-01 15:30:00", 2)]
    )
    create_stream(db, day)
    assert db.rows("SELECT t, sum FROM s ORDER BY t") == [
        ("2030-05-31 15:00:00", 1),
        ("2030-06-01 15:00:00", 2),
    ]
    system_rules.install("2999a", "Z Asia/Tokyo 9 - JST 2029\n10 - JST")
    assert refresh(db) == 3
    assert db.rows("SELECT t, sum FROM s") == [("2030-06-01 14:00:00", 3)]
    assert_sound(db)


def test_a_filter_does_not_run_on_a_row_that_was_mended(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(HUNDRED, filter="abs(v) > 0"))
    db.insert("r", [(2, -(2**63)), (3, 0)])
    assert db.error("SELECT wr_refresh()")
    db.execute("UPDATE r SET v = 2 WHERE t = 2; SELECT wr_refresh()")
    assert sums(db) == [(0, 3, 0)]
