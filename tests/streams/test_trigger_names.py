"""Each stream has triggers of its own, whatever it and its neighbours are called."""

import pytest
from support import SIMPLE, config, create_stream, refresh, tumbling

HUNDREDS = config(tumbling(100))


def totals(db, name):
    refresh(db, name)
    return db.column(f"SELECT sum FROM {name}")


@pytest.mark.parametrize("names", [("s", "s_t"), ("s_t", "s")])
def test_two_streams_whose_names_differ_by_a_suffix(db, names):
    db.create_table("r", SIMPLE, [(1, 1)])
    for name in names:
        create_stream(db, HUNDREDS, name)
    db.insert("r", [(2, 10)])
    assert [totals(db, name) for name in names] == [[11], [11]]
    db.execute("TRUNCATE r" if db.is_postgres else "DELETE FROM r")
    assert [totals(db, name) for name in names] == [[], []]


def test_two_such_streams_keep_their_own_sources(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    db.create_table("earlier", SIMPLE, [(1, 100)])
    create_stream(db, HUNDREDS)
    create_stream(db, HUNDREDS, "s_before", "earlier")
    db.insert("r", [(0, 2)])
    db.insert("earlier", [(0, 200)])
    assert (totals(db, "s"), totals(db, "s_before")) == ([3], [300])


def test_a_stream_in_the_place_of_one_whose_schema_was_renamed(pg):
    pg.create_table("r", SIMPLE, [(1, 1)])
    pg.execute("CREATE SCHEMA live")
    create_stream(pg, HUNDREDS, "live.s")
    pg.execute("ALTER SCHEMA live RENAME TO former; CREATE SCHEMA live")
    create_stream(pg, HUNDREDS, "live.s")
    pg.insert("r", [(2, 10)])
    assert (totals(pg, "live.s"), totals(pg, "former.s")) == ([11], [11])


def test_a_stream_on_a_restored_source_does_not_take_over_its_idle_triggers(pg):
    pg.create_table("r", SIMPLE, [(1, 1)])
    create_stream(pg, config(tumbling(100), time_field=None))
    copy = pg.cluster.create_database()
    copy.shell(pg.client("pg_dump", "-t", "r").stdout)
    create_stream(copy, HUNDREDS)
    copy.execute("UPDATE r SET v = 7")
    assert totals(copy, "s") == [7]
    pg.cluster.drop_database(copy)
