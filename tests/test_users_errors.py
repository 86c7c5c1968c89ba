"""PostgreSQL: an error from a user's function reaches the client as it was raised."""

import json

import pytest
from support import SIMPLE, config, create_stream, create_view, field, tumbling

FIELDS = {
    "sqlstate": "ZX123",
    "message_detail": "It reads 13.",
    "message_hint": "Check the probe.",
    "schema_name": "plant",
    "table_name": "probes",
    "column_name": "reading",
    "constraint_name": "plausible",
    "datatype_name": "celsius",
}
CHECKED = """
    CREATE FUNCTION checked(v bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
    BEGIN
      IF v = 13 THEN
        RAISE 'über the limit' USING ERRCODE = 'ZX123', DETAIL = 'It reads 13.', HINT = 'Check the probe.',
          SCHEMA = 'plant', TABLE = 'probes', COLUMN = 'reading', CONSTRAINT = 'plausible',
          DATATYPE = 'celsius';
      END IF;
      RETURN v;
    END $$;
    CREATE DOMAIN celsius AS bigint CHECK (checked(VALUE) = VALUE)"""
SUM = config(tumbling(10), field("sum", expression="checked(v)"))


@pytest.fixture(params=["UTF8", "LATIN1"])
def plant(request, cluster):
    db = cluster.create_database(f"TEMPLATE template0 ENCODING {request.param} LOCALE 'C'")
    db.execute(CHECKED)
    db.create_table("r", SIMPLE, [(1, 1)])
    yield db
    cluster.drop_database(db)


def assert_whole(db, sql, *params):
    """Gives the error's message and context."""
    with pytest.raises(db.Error) as raised:
        db.connection.execute(sql, [json.dumps(param) for param in params] or None)
    report = raised.value.diag
    assert {name: getattr(report, name) for name in FIELDS} == FIELDS
    assert report.context.count("function checked(bigint)") == 1
    assert report.statement_position is None
    return report.message_primary, report.context


def test_in_views_and_streams(plant):
    create_view(plant, SUM)
    create_view(plant, config(tumbling(10), field("sum", "sum")), "above", "w")
    create_stream(plant, SUM)
    plant.execute("INSERT INTO r VALUES (2, 13)")
    for sql in ["SELECT * FROM w", "SELECT * FROM above", "SELECT wr_refresh('s')", "SELECT wr_rebuild('s')"]:
        assert assert_whole(plant, sql)[0] == "über the limit"
        _, context = assert_whole(plant, f"DO $$ BEGIN EXECUTE $q${sql}$q$; END $$")
        assert context.count("inline_code_block") == 1
    assert assert_whole(plant, "SELECT wr_create_stream('other', 'r', $1)", SUM)[0] == "über the limit"

    plant.execute(
        "DO $$ BEGIN PERFORM FROM w; EXCEPTION WHEN SQLSTATE 'ZX123' THEN DELETE FROM r WHERE v = 13; END $$"
    )
    assert plant.column("SELECT sum FROM w") == [1]
    later = plant.error("SELECT wr_create_view('other', 'r', ?)", config(tumbling(10), filter="nothing(v)"))
    assert later.sqlstate == "42883" and "13" not in later


def test_while_a_config_is_checked(plant):
    settings = config(tumbling(10), filter="v = ANY ('{13}'::celsius[])")
    message, _ = assert_whole(plant, "SELECT wr_create_view('w', 'r', $1)", settings)
    assert "filter" in message and message.endswith("über the limit")


def test_in_the_check_of_a_domain(plant):
    assert_whole(plant, "SELECT wr_value(wr_sum_state(13), 1::celsius)")
