"""Streams that release 0.1.1 made get the later mends at their first refresh."""

import re

import pytest
from support import SIMPLE, assert_sound, config, create_stream, objects, tumbling

from .test_types_upgrade import RIGHT, load, old  # noqa: F401


def results(db) -> dict:
    return {name: db.value(f"SELECT x FROM {name}_stream") for name in RIGHT}


def test_a_refresh_binds_a_stream_anew_and_a_read_does_not(old):  # noqa: F811
    before = objects(old), results(old)
    old.execute("SELECT * FROM wr_status(); SELECT * FROM wr_check('units_stream')")
    assert (objects(old), results(old)) == before
    assert before[1] != RIGHT
    old.execute("SELECT wr_refresh()")
    assert results(old) == RIGHT
    old.execute("INSERT INTO r VALUES (4, 'power', '11', '20', '-9999', '100', '20'); SELECT wr_refresh()")
    assert results(old) == {"units": 1, "tall": 11, "mark": 6, "cleaned": 1, "dated": 4}
    for name in RIGHT:
        assert_sound(old, f"{name}_stream")


def test_a_column_keeps_its_type_and_warns_until_a_rebuild(old):  # noqa: F811
    for _ in range(2):
        (warning,) = old.warnings("SELECT wr_refresh('cleaned_stream')")
        assert '"latest"' in warning and "wr_rebuild" in warning
        assert old.rows("SELECT high, latest FROM cleaned_stream") == [(1, "100")]
    old.execute("SELECT wr_rebuild('cleaned_stream')")
    assert old.warnings("SELECT wr_refresh('cleaned_stream')") == []
    assert old.rows("SELECT high, latest FROM cleaned_stream") == [(1, 100)]


def test_a_stream_that_cannot_be_bound_anew_goes_on_and_warns(old):  # noqa: F811
    old.execute("ALTER TABLE r RENAME COLUMN a TO former; ALTER TABLE r ADD COLUMN a text")
    assert any("former" in text for text in old.warnings("SELECT wr_refresh('units_stream')"))
    (warning,) = old.warnings("SELECT wr_refresh('units_stream')")
    assert "earlier release" in warning and "wr_rebuild" in warning
    assert old.value("SELECT x FROM units_stream") == 2


def test_the_first_refresh_makes_the_inner_tables_private_and_the_dumps_whole(pg, role):
    reader = role("reader")
    load(pg)
    pg.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader.user}; SELECT wr_refresh()")
    assert reader.error("SELECT * FROM _wr_pending_mark_stream").sqlstate == "42501"
    assert reader.value("SELECT x FROM mark_stream") == 6
    for options in (["-t", "r"], ["--schema-only"]):
        copy = pg.cluster.create_database(extension="r" in options)
        copy.shell(pg.client("pg_dump", *options).stdout)
        copy.execute("INSERT INTO r (t, mark) VALUES (5, '8'); SELECT wr_refresh()")
        if "r" not in options:
            assert copy.value("SELECT x FROM mark_stream") == 8
        pg.cluster.drop_database(copy)


@pytest.mark.parametrize("order", [("mark", "tall"), ("tall", "mark")])
def test_two_streams_whose_triggers_had_one_name_get_their_own(pg, order):
    """The state in which 0.1.1 left `x_t` and a later `x`: the latter has no `TRUNCATE` trigger."""
    load(pg)
    pg.execute("""
        DROP TRIGGER _wr_2e1d_tall_stream_t ON r;
        ALTER TRIGGER _wr_2e1d_mark_stream ON r RENAME TO _wr_2e1d_tall_stream_t;
        ALTER TRIGGER _wr_2e1d_mark_stream_t ON r RENAME TO _wr_2e1d_tall_stream_t_t;
        UPDATE _wr_stream_mark_stream
        SET definition = replace(definition, '_wr_2e1d_mark_stream', '_wr_2e1d_tall_stream_t')""")
    for name in order:
        pg.execute("SELECT wr_refresh(?)", f"{name}_stream")
    pg.execute("INSERT INTO r VALUES (4, 'power', '11', '20', '9', '100', '20')")
    assert pg.column("SELECT pending FROM wr_status()") == [1] * len(RIGHT)
    pg.execute("SELECT wr_refresh()")
    assert (results(pg)["mark"], results(pg)["tall"]) == (7, 11)
    pg.execute("TRUNCATE r; SELECT wr_refresh()")
    assert pg.rows("SELECT 1 FROM mark_stream UNION ALL SELECT 1 FROM tall_stream") == []


def test_an_owner_who_may_not_make_views_goes_on_and_is_told_the_grant(pg, role):
    owner = role("owner")
    load(pg)
    relations = pg.column("""SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'v')
        AND (relname = 'r' OR relname LIKE '%mark_stream%')""")
    for relation in relations:
        pg.execute(f"ALTER TABLE {relation} OWNER TO {owner.user}")
    revoke = f"REVOKE CREATE ON SCHEMA public FROM {owner.user}"
    pg.execute(revoke)
    refresh = "SELECT wr_refresh('mark_stream')"
    for _ in range(2):
        (warning,) = [text for text in owner.warnings(refresh) if "GRANT" in text]
        assert "mark_stream" in warning
        owner.execute(f"UPDATE r SET t = t + 1000; {refresh}")
        assert set(owner.column("SELECT t FROM mark_stream")) == {
            owner.value("SELECT min(t) / 100 * 100 FROM r")
        }
    owner.execute("UPDATE r SET t = t - 2000")
    pg.execute(re.search("GRANT [^.]*", warning)[0])
    owner.execute(refresh)
    pg.execute(revoke)
    owner.execute("INSERT INTO r (t, mark) VALUES (5, '9')")
    assert owner.warnings(refresh) == []
    assert owner.value("SELECT x FROM mark_stream") == 7


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_a_stream_does_not_take_the_source_of_one_whose_trigger_name_extends_its_own(old):  # noqa: F811
    """The state in which 0.1.1 left `x`, and `x_before` on another table."""
    old.create_table("q", SIMPLE, [(1, 100)])
    create_stream(old, config(tumbling(100)), "other", "q")
    name = old.value("SELECT definition FROM _wr_stream_other")["stream"]["triggers"]
    taken = "_wr_cd64_mark_stream_before"
    old.execute(f"DROP TRIGGER {taken}_update")
    for trigger, sql in old.raw("SELECT name, sql FROM sqlite_schema WHERE name GLOB ?", f"{name}_*"):
        old.execute(f"DROP TRIGGER {trigger}; {sql.replace(name, taken)}")
    old.execute("UPDATE _wr_stream_other SET definition = replace(definition, ?, ?)", name, taken)
    old.execute("SELECT wr_refresh()")
    old.execute("INSERT INTO r (t, mark) VALUES (5, '9'); INSERT INTO q VALUES (2, 200)")
    assert set(old.column("SELECT pending FROM wr_status()")) == {1}
    old.execute("SELECT wr_refresh()")
    assert old.row("SELECT x, sum FROM mark_stream, other") == (7, 300)
