"""Who may do what with a stream in PostgreSQL, and as whom its SQL runs."""

import pytest
from support import SIMPLE, config, create_stream, field, refresh, refusal, sums, tumbling

TEN = tumbling(10)
DENIED = "42501"


@pytest.fixture
def owner(role):
    owner = role("owner")
    owner.create_table("r", SIMPLE, [(1, 1)])
    return owner


def test_a_writer_can_write_and_no_more(pg, owner, role):
    writer = role("writer")
    create_stream(owner, config(TEN, events={}))
    owner.execute(f"GRANT INSERT ON r TO {writer.user}")
    writer.execute("INSERT INTO r VALUES (2, 2)")
    for table in pg.column(
        "SELECT oid::regclass::text FROM pg_class WHERE relowner = ?::regrole AND relkind IN ('r', 'v')",
        owner.user,
    ):
        assert writer.error(f"SELECT * FROM {table}").sqlstate == DENIED, table
    calls = ["wr_refresh('s')", "wr_advance('s')", "wr_flush('s')", "wr_rebuild('s')", "wr_drop('s')"]
    for call in [*calls, "wr_purge('r', 5)", "wr_freeze('r', 5)", "wr_reset('s')", "* FROM wr_check('s')"]:
        assert writer.error(f"SELECT {call}").sqlstate == DENIED, call
    assert writer.value("SELECT wr_refresh()") == 0
    assert refresh(owner) == 2
    assert sums(owner) == [(0, 3, 0)]


def test_an_owner_who_is_no_superuser_can_do_everything(owner):
    create_stream(owner, config(TEN, events={}))
    owner.execute("""
        SELECT wr_refresh(); SELECT wr_advance('s', 20); SELECT wr_flush('s'); SELECT wr_purge('r', 5);
        SELECT wr_freeze('r', 6); SELECT wr_reset('s'); SELECT wr_advance('s', 20);
        SELECT wr_rebuild('s'); SELECT * FROM wr_check('s'); SELECT * FROM wr_status()""")
    assert sums(owner) == [(0, 1, 1)]
    owner.execute("SELECT wr_drop('s'); DROP TABLE r")


def test_only_the_owner_of_the_source_may_create_a_stream(owner, role):
    other = role("other")
    owner.execute(f"GRANT ALL ON r TO {other.user}")
    assert refusal(other, config(TEN), "stream").sqlstate == DENIED


def test_row_level_security_is_refused(owner):
    owner.execute("ALTER TABLE r ENABLE ROW LEVEL SECURITY")
    assert "security" in refusal(owner, config(TEN), "stream")


def probe(owner, body):
    """A stream whose SQL calls a function that claims to be immutable and runs `body` for the value 2."""
    owner.execute(f"""
        CREATE FUNCTION act() RETURNS void LANGUAGE plpgsql AS $$BEGIN {body}; END$$;
        CREATE FUNCTION who(v bigint) RETURNS text IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN IF v = 2 THEN PERFORM public.act(); END IF; RETURN current_user; END'""")
    fields = [
        field("unique", to="users", expression="who(v)"),
        field("custom", lift="v", combine="a + b", lower="who(a)"),
    ]
    create_stream(owner, config(TEN, *fields))


@pytest.mark.parametrize(
    "call",
    [
        "wr_refresh()",
        "wr_refresh('s')",
        "wr_rebuild('s')",
        "wr_flush('s')",
        "wr_purge('r', 5)",
        "wr_freeze('r', 5)",
        "wr_reset('s')",
    ],
)
def test_sql_runs_as_the_owner_whoever_calls(pg, owner, call):
    probe(owner, "NULL")
    pg.execute("INSERT INTO r VALUES (2, 2)")
    pg.execute(f"SELECT {call}")
    assert pg.rows("SELECT users, custom FROM s") == [([owner.user], owner.user)]
    assert pg.rows("SELECT * FROM wr_check('s')") == []
    assert pg.value("SELECT current_user::text") == "postgres"


@pytest.mark.parametrize(
    "body", ["RESET ROLE", "SET SESSION AUTHORIZATION DEFAULT", "CREATE TEMP TABLE left_behind ()"]
)
def test_sql_runs_restricted(pg, owner, body):
    probe(owner, body)
    pg.execute("INSERT INTO r VALUES (2, 2)")
    assert pg.error("SELECT wr_refresh()").sqlstate == DENIED
    assert pg.value("SELECT current_user::text") == "postgres"


def test_sql_leaves_the_settings_of_the_caller_alone(pg, owner):
    probe(owner, "PERFORM set_config('search_path', 'elsewhere', false)")
    before = pg.value("SHOW search_path")
    pg.execute("INSERT INTO r VALUES (2, 2); SELECT wr_refresh()")
    assert pg.value("SHOW search_path") == before


def test_the_capture_trigger_cannot_be_borrowed_to_feed_a_stream(pg, owner, role):
    other = role("other")
    create_stream(owner, config(TEN))
    other.create_table("own", SIMPLE)
    for definition in pg.column(
        "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'r'::regclass"
    ):
        try:
            other.execute(
                definition.replace("ON public.r ", "ON public.own ") + "; INSERT INTO own VALUES (2, 100)"
            )
        except other.Error:
            continue
    refresh(owner)
    assert sums(owner) == [(0, 1, 0)]


def test_a_restored_stream_keeps_its_owner(owner, pg, restore):
    create_stream(owner, config(TEN))
    copy = restore(pg).connect(user=owner.user)
    copy.execute("INSERT INTO r VALUES (2, 2); SELECT wr_refresh('s')")
    assert sums(copy) == [(0, 3, 0)]
