"""PostgreSQL: streams and views work where a user's operators, functions and types hide the built-in ones."""

import pytest
from support import assert_sound, config, create_stream, create_view, field, refresh, status, tumbling

TYPES = ("smallint", "integer", "bigint", "bytea", "text", "tid", "timestamptz", "interval")
PAIRS = [(kind, kind) for kind in TYPES] + [("smallint", "integer"), ("bigint", "integer")]
FAIL = "LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RAISE ''not the built-in''; END'"


@pytest.fixture
def hidden(pg):
    """A connection on whose path every comparison of those types fails."""
    pg.execute("CREATE SCHEMA own")
    for left, right in PAIRS:
        pg.execute(f"CREATE FUNCTION own.fail({left}, {right}) RETURNS boolean {FAIL}")
        for sign in ("=", "<>", "<", "<=", ">", ">="):
            pg.execute(
                f"CREATE OPERATOR own.{sign} (FUNCTION = own.fail, LEFTARG = {left}, RIGHTARG = {right})"
            )
    for name in ("min", "max", "sum", "abs"):
        for kind in ("smallint", "integer", "bigint"):
            pg.execute(f"CREATE FUNCTION own.{name}({kind}) RETURNS bigint {FAIL}")
    for name in ("count", "row_number"):
        pg.execute(f"CREATE FUNCTION own.{name}() RETURNS bigint {FAIL}")
    for name in ("text", "bytea", "jsonb", "regclass"):
        pg.execute(f"CREATE TABLE own.{name} ()")
    pg.execute("CREATE TABLE r (t timestamptz, v bigint, k text, d interval); CREATE INDEX ON r (k, d, t)")
    hidden = pg.connect()
    hidden.execute("SET search_path = public, own, pg_catalog")
    return hidden


def insert(db, *rows):
    for second, value in rows:
        db.execute(f"INSERT INTO r VALUES (to_timestamp({second}), {value}, 'a', '1 day')")


@pytest.mark.parametrize("time", ["t", "computed"])
def test_every_kind_of_change(pg, hidden, time):
    settings = config(
        tumbling(10),
        field("sum", "v"),
        field("max", to="upper", expression="upper(k)"),
        time_field=time,
        computed={"computed": "t"},
        partition_by=["k", "d"],
        allowed_lateness=30,
        keep_log=0,
        events={},
    )
    insert(pg, (1, 1), (21, 2))
    create_stream(hidden, settings)
    insert(pg, (22, 4), (2, 8), (55, 16))
    refresh(hidden)
    pg.execute("UPDATE r SET v = v * 2; INSERT INTO r (t) VALUES (NULL)")
    insert(pg, (3, 64), (41, 128))
    hidden.execute("SELECT wr_flush('s'); SELECT wr_advance('s', to_timestamp(60))")
    assert hidden.value("SELECT wr_purge('r', to_timestamp(45))") == 6
    hidden.execute("SELECT wr_rebuild('s'); SELECT * FROM wr_check('s')")
    assert status(hidden)["pending"] == 0
    assert pg.column("SELECT sum FROM s ORDER BY window_end") == [9, 6, 128, 32]
    hidden.execute("SELECT wr_freeze('r', to_timestamp(50)); SELECT wr_reset('s')")
    assert pg.column("SELECT sum FROM s ORDER BY window_end") == [9, 6, 128, 32]
    hidden.execute("SELECT wr_drop('s')")


def test_arrival_time(pg, hidden):
    create_stream(hidden, config(tumbling("1000 days"), time_field=None))
    for value in (1, 2):
        insert(pg, (0, value))
        refresh(hidden)
    assert pg.column("SELECT sum FROM s") == [3]
    assert_sound(pg)


def test_a_condition_that_a_view_passes_down(pg, hidden):
    insert(pg, (1, 1), (2, 2))
    create_view(pg, config(tumbling(10), partition_by=["k"]))
    for values in ("'a'", "ANY (ARRAY['a', 'b'])"):
        assert hidden.column(f"SELECT sum FROM w WHERE k OPERATOR(pg_catalog.=) {values}") == [3]
