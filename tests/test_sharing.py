"""Live views and views with their owner's rights give a reader their rows, and nothing else."""

import re

import psycopg
import pytest
from support import SIMPLE, config, create_stream, create_view, field, sums, tumbling

SHARED = config(tumbling(10), live=True, rights="owner")


@pytest.fixture(params=["w", "s_live"])
def name(request):
    return request.param


@pytest.fixture
def owner(role):
    owner = role("owner")
    owner.create_table("r", {**SIMPLE, "note": "text"}, [(1, 1, "1"), (11, 2, "1")])
    return owner


@pytest.fixture
def reader(role):
    return role("reader")


def share(owner, reader, name, **settings):
    (create_view if name == "w" else create_stream)(owner, {**SHARED, **settings})
    owner.execute(f"GRANT SELECT ON {name} TO {reader.user}; INSERT INTO r VALUES (2, 4, '1')")


def call_of(db, name):
    """The function call in a view's definition, which every role can see."""
    return re.search(r"FROM (.*);", db.value(f"SELECT pg_get_viewdef('{name}')"), re.DOTALL)[1]


def test_select_on_it_is_enough(owner, reader, name):
    share(owner, reader, name)
    reader.execute("SET default_transaction_read_only = on")
    assert reader.rows(f"SELECT t, sum FROM {name} WHERE t < 20 ORDER BY t") == [(0, 5), (10, 2)]
    assert "permission denied" in reader.error("SELECT * FROM r")
    assert reader.value("SELECT current_user") == reader.user


def test_the_key_changes_nothing_in_sqlite(sqlite):
    sqlite.create_table("r", SIMPLE, [(1, 1)])
    create_view(sqlite, SHARED)
    assert sums(sqlite, "w") == [(0, 1, 1)]
    assert "owner" in sqlite.error("SELECT wr_create_view('x', 'r', ?)", {**SHARED, "rights": "ownr"})


def test_the_default_is_the_readers_rights(owner, reader):
    share(owner, reader, "w", rights=None)
    assert "permission denied for table r" in reader.error("SELECT * FROM w")


def test_its_function_serves_only_those_who_may_read_it(owner, reader, name):
    share(owner, reader, name)
    call = call_of(reader, name)
    owner.execute(f"REVOKE SELECT ON {name} FROM {reader.user}")
    assert "permission denied" in reader.error(f"SELECT * FROM {call}")
    reader.execute(f"CREATE VIEW copy AS SELECT * FROM {call}")
    assert reader.error("SELECT * FROM copy").sqlstate == "42501"


def test_another_config_gets_no_rights(owner, reader, name):
    share(owner, reader, name)
    call = call_of(reader, name)
    assert reader.value(f"SELECT count(*) FROM {call}") == 2
    assert '"size":10' in call
    finer = call.replace('"size":10', '"size":1')
    assert "permission denied" in reader.error(f"SELECT * FROM {finer}")


def test_the_readers_functions_run_as_the_reader_and_see_only_results(owner, reader, name):
    share(owner, reader, name, filter="v <> 2")
    reader.execute("""
        CREATE FUNCTION tell(x numeric) RETURNS boolean LANGUAGE plpgsql STABLE COST 0.001
        AS 'BEGIN RAISE NOTICE ''% %'', current_user, x; RETURN true; END';
        CREATE DOMAIN telling AS bigint CHECK (tell(VALUE))""")
    assert reader.column(f"SELECT sum FROM {name} WHERE tell(sum) AND t >= tell(-1)::int - 1") == [5]
    assert {notice.strip() for notice in reader.notices} == {f"{reader.user} 5", f"{reader.user} -1"}
    retyped = call_of(reader, name).replace("(t bigint", "(t telling")
    assert "permission denied" in reader.error(f"SELECT * FROM {retyped}")


def test_the_readers_search_path_is_not_used(pg, owner, reader, name):
    owner.execute("""CREATE FUNCTION scaled(x bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE
        AS 'BEGIN RETURN abs(x) * 10; END'""")
    share(owner, reader, name, fields=[field("sum", expression="scaled(v)")])
    pg.execute(f"CREATE SCHEMA own AUTHORIZATION {reader.user}; GRANT USAGE ON SCHEMA own TO PUBLIC")
    reader.execute("""
        CREATE FUNCTION own.abs(bigint) RETURNS bigint LANGUAGE sql AS 'SELECT 1 / 0';
        CREATE FUNCTION own.fails(bigint, bigint) RETURNS boolean LANGUAGE sql AS 'SELECT 1 / 0 = 1';
        CREATE OPERATOR own.>= (FUNCTION = own.fails, LEFTARG = bigint, RIGHTARG = bigint);
        CREATE TEMPORARY TABLE pg_depend (); CREATE TEMPORARY TABLE r ();
        SET search_path = own, pg_catalog, public""")
    assert reader.column(f"SELECT sum FROM {name} WHERE t > -1 ORDER BY t") == [50, 20]
    assert reader.value("SHOW search_path") == "own, pg_catalog, public"


@pytest.mark.parametrize("sql", ["note = '1'", "CAST(note AS integer) = 1", "checked(note)"])
def test_errors_show_no_row(owner, reader, name, sql):
    owner.execute("""CREATE FUNCTION checked(x text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS
        'BEGIN IF x <> ''1'' THEN RAISE ''%'', x USING DETAIL = x, HINT = x, COLUMN = x; END IF;
        RETURN true; END'""")
    share(owner, reader, name, preconditions=[sql], field_types={"note": "text"})
    owner.insert("r", [(3, 1, "confidential")])
    assert "confidential" in owner.error(f"SELECT * FROM {name}")
    with pytest.raises(psycopg.Error) as caught:
        reader.execute(f"SELECT * FROM {name}")
    report = caught.value.diag
    parts = [str(getattr(report, part)) for part in dir(report) if not part.startswith("_")]
    assert "owner sees" in report.message_hint and "confidential" not in " ".join(parts)


def test_the_sources_policies_bind_the_owner(pg, owner, reader):
    share(owner, reader, "w")
    owner.execute("ALTER TABLE r ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    owner.execute("CREATE POLICY early ON r USING (t < 10)")
    assert reader.column("SELECT sum FROM w") == [5]


def test_a_live_read_does_not_pass_the_tables_policies(owner, reader):
    share(owner, reader, "s_live")
    owner.execute("ALTER TABLE s ENABLE ROW LEVEL SECURITY")
    assert "row-level security" in reader.error("SELECT * FROM s_live")
    assert len(sums(owner, "s_live")) == 2


def test_a_new_owners_rights_are_not_lent_to_the_old_owners_sql(pg, owner, reader):
    share(owner, reader, "w")
    pg.execute("ALTER VIEW w OWNER TO postgres")
    assert "wr_replace" in reader.error("SELECT * FROM w")
    pg.execute("SELECT wr_replace('w', 'r', ?)", SHARED)
    assert len(sums(reader, "w")) == 2


def test_a_live_view_is_handed_over_with_its_stream(pg, role, owner, reader):
    share(owner, reader, "s_live")
    heir = role("heir").user
    pg.execute(f"ALTER TABLE r OWNER TO {heir}; ALTER TABLE s OWNER TO {heir}; SELECT wr_refresh('s')")
    assert len(sums(reader, "s_live")) == 2


def test_it_survives_a_dump(pg, owner, reader, name, restore):
    share(owner, reader, name)
    assert len(sums(restore(pg).connect(user=reader.user), name)) == 2


def test_status_is_shown_to_readers_and_monitors(pg, role, owner, reader):
    create_stream(owner, SHARED)
    owner.insert("r", [(3, 1, "1")])
    monitor = role("monitor")
    assert reader.rows("SELECT * FROM wr_status()") == []
    assert "only its owner" in reader.error("SELECT * FROM wr_status('s')")
    pg.execute(f"GRANT SELECT ON s TO {reader.user}; GRANT pg_monitor TO {monitor.user}")
    for db in (reader, monitor):
        for call in ("wr_status()", "wr_status('s')"):
            assert db.rows(f"SELECT * FROM {call}") == owner.rows("SELECT * FROM wr_status()")
        assert "only its owner" in db.error("SELECT wr_refresh('s')")
    owner.execute("DROP TABLE s_rejects")
    assert "cannot be read" in monitor.warnings("SELECT * FROM wr_status()")[0]
