"""Owners, row security and strangers in PostgreSQL."""

import json

import pytest
from support import SIMPLE, SUM, assert_sound, config, create_stream, field, objects, refresh, sums, tumbling

HUNDRED = tumbling(100)
DENIED = "42501"
TRANSFERS = {
    "source": "ALTER TABLE r OWNER TO {new}",
    "stream": "ALTER TABLE s OWNER TO {new}",
    "both": "ALTER TABLE r OWNER TO {new}; ALTER TABLE s OWNER TO {new}",
    "log": "ALTER TABLE s_changes OWNER TO {new}",
    "pending": "ALTER TABLE _wr_pending_s OWNER TO {new}",
}


@pytest.fixture
def owner(role, pg):
    owner = role("owner")
    owner.create_table("r", {**SIMPLE, "tenant": "text"}, [(1, 1, "a")])
    owner.before = objects(pg)
    return owner


def owners(pg):
    query = "SELECT DISTINCT relowner::regrole::text FROM pg_class WHERE relname ~ '^(s|s_.*|_wr_.*_s)$'"
    return pg.column(query)


@pytest.mark.parametrize("arrivals", [False, True])
@pytest.mark.parametrize("given", ["source", "stream", "both"])
def test_a_stream_is_handed_over_as_the_error_says(pg, owner, role, given, arrivals):
    new, custom = role("new"), field("custom", lift="v", combine="a + b")
    settings = {"time_field": None} if arrivals else {}
    create_stream(owner, config(tumbling("1000 years"), SUM, custom, events={}, **settings))
    pg.execute(TRANSFERS[given].format(new=new.user) + "; INSERT INTO r VALUES (2, 2)")
    for caller in (owner, new):
        failure = caller.error("SELECT wr_refresh('s')")
        assert failure.sqlstate == DENIED and "give r and s one owner" in failure
    if given == "both":
        assert new.error("SELECT wr_refresh()").sqlstate == DENIED
    pg.execute(TRANSFERS["both"].format(new=new.user) + "; SELECT wr_refresh('s')")
    assert owners(pg) == [new.user]
    pg.execute(f"DROP OWNED BY {owner.user}")
    new.execute("INSERT INTO r VALUES (3, 4); SELECT wr_refresh()")
    assert new.rows("SELECT sum, custom FROM s") == [(7, 7)]
    new.execute("SELECT wr_drop('s')")
    assert objects(pg) == owner.before


def test_reassign_owned_hands_a_stream_over(pg, owner, role):
    new = role("new")
    create_stream(owner, config(HUNDRED))
    pg.execute(f"REASSIGN OWNED BY {owner.user} TO {new.user}; DROP OWNED BY {owner.user}")
    new.execute("INSERT INTO r VALUES (2, 2); SELECT wr_refresh(); SELECT wr_rebuild('s')")
    assert sums(new) == [(0, 3, 0)]


def test_no_row_is_missed_while_the_source_has_another_owner(pg, owner, role):
    create_stream(owner, config(HUNDRED))
    pg.execute(f"ALTER TABLE r OWNER TO {role('new').user}; INSERT INTO r VALUES (2, 2)")
    pg.execute(f"ALTER TABLE r OWNER TO {owner.user}")
    refresh(owner)
    assert sums(owner) == [(0, 3, 0)]


def test_a_part_that_was_given_away_is_named(pg, owner, role):
    create_stream(owner, config(HUNDRED))
    pg.execute(TRANSFERS["log"].format(new=role("new").user))
    fix = f"ALTER TABLE s_changes OWNER TO {owner.user}"
    assert fix in owner.error("SELECT wr_refresh()")
    pg.execute(f"{fix}; INSERT INTO r VALUES (2, 2)")
    assert refresh(owner) == 2


@pytest.mark.parametrize("given", TRANSFERS)
def test_a_superuser_can_always_drop(pg, owner, role, given):
    create_stream(owner, config(HUNDRED, events={}))
    pg.execute(TRANSFERS[given].format(new=role("new").user) + "; SELECT wr_drop('s')")
    assert objects(pg) == owner.before


def test_each_owner_drops_what_is_theirs(pg, owner, role):
    new = role("new")
    create_stream(owner, config(HUNDRED))
    pg.execute(TRANSFERS["both"].format(new=new.user))
    assert any(f"belongs to {owner.user}" in text for text in new.warnings("SELECT wr_drop('s')"))
    owner.execute("SELECT wr_refresh()")
    assert objects(pg) == owner.before


def test_an_owner_whom_no_policy_binds_goes_on(owner):
    create_stream(owner, config(HUNDRED))
    owner.execute("ALTER TABLE r ENABLE ROW LEVEL SECURITY; ALTER TABLE s ENABLE ROW LEVEL SECURITY")
    owner.execute("INSERT INTO r VALUES (0, 2); SELECT wr_refresh(); SELECT wr_rebuild('s')")
    assert sums(owner) == [(0, 3, 0)]


@pytest.mark.parametrize(
    "fix", ["ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY", "ALTER ROLE {role} BYPASSRLS"]
)
@pytest.mark.parametrize("table", ["r", "s"])
def test_a_policy_that_binds_the_owner_is_an_error(pg, owner, table, fix):
    create_stream(owner, config(HUNDRED))
    owner.execute(f"""ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY p ON {table} USING (false) WITH CHECK (true); INSERT INTO r VALUES (0, 2)""")
    fix = fix.format(table=table, role=owner.user)
    for call in (
        "wr_refresh()",
        "wr_rebuild('s')",
        "wr_reset('s')",
        "wr_purge('r', 5)",
        "wr_freeze('r', 5)",
        "* FROM wr_check('s')",
    ):
        failure = owner.error(f"SELECT {call}")
        assert 'stream "s"' in failure and fix in failure, call
    pg.execute(fix)
    refresh(owner)
    assert sums(pg) == [(0, 3, 0)]


def test_a_rebuild_keeps_policies_and_grants(pg, owner, role):
    tenant, clerk, stranger = role("tenant"), role("clerk"), role("stranger")
    owner.insert("r", [(2, 2, tenant.user)])
    create_stream(owner, config(HUNDRED, SUM, partition_by=["tenant"]))
    owner.execute(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {stranger.user}")
    for table in ("s", "s_changes"):
        owner.execute(f"""GRANT SELECT ON {table} TO {tenant.user} WITH GRANT OPTION;
            GRANT SELECT (t) ON {table} TO {clerk.user}; ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON {table} FOR SELECT USING (tenant = current_user);
            CREATE POLICY "few" ON {table} AS RESTRICTIVE TO {clerk.user} USING (t < 0);
            COMMENT ON TABLE {table} IS 'the tenant''s'""")

    def protection():
        return [
            pg.rows("SELECT * FROM pg_policies ORDER BY 2, 3"),
            pg.rows(
                "SELECT relacl::text, obj_description(oid) FROM pg_class WHERE relname IN ('s', 's_changes')"
            ),
        ]

    before = protection()
    owner.execute("SELECT wr_rebuild('s', ?)", config(HUNDRED, field("count"), SUM, partition_by=["tenant"]))
    assert protection() == before
    for table in ("s", "s_changes"):
        assert tenant.rows(f"SELECT count, sum FROM {table}") == [(1, 2)]
        assert clerk.rows(f"SELECT t FROM {table}") == []
        assert stranger.error(f"SELECT t FROM {table}").sqlstate == DENIED

    failure = owner.error("SELECT wr_rebuild('s', ?)", config(HUNDRED))
    assert 'the policy "own" on s needs the column "tenant"' in failure
    assert protection() == before


def test_default_privileges_reach_only_the_tables_that_users_read(pg, owner, role):
    reader = role("reader")
    owner.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {reader.user}")
    fields = [SUM, field("custom", lift="v", combine="a + b")]
    create_stream(owner, config(HUNDRED, *fields, alerts=[{"name": "a", "when": "sum > 1"}]))
    reachable = """SELECT relname FROM pg_class WHERE relowner = ?::regrole AND relkind IN ('r', 'v')
        AND has_table_privilege(?, oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER') ORDER BY 1"""
    for _ in range(2):
        assert pg.column(reachable, owner.user, reader.user) == ["s", "s_changes", "s_events", "s_rejects"]
        owner.execute("SELECT wr_rebuild('s')")


@pytest.mark.parametrize("source", ["r", "s"])
def test_a_planted_stream_hinders_no_owner(pg, owner, role, source):
    stranger = role("stranger")
    create_stream(owner, config(HUNDRED))
    stranger.execute("CREATE TABLE _wr_stream_x (progress bytea, definition text, source regclass)")
    definition = json.loads(pg.raw("SELECT definition FROM _wr_stream_s")[0][0])
    definition["stream"]["name"] = "x"
    stranger.execute("INSERT INTO _wr_stream_x VALUES (NULL, ?, ?::regclass)", json.dumps(definition), source)
    stranger.execute("CREATE TABLE x ()")
    stranger.execute("BEGIN; LOCK _wr_stream_x")
    owner.execute("SET lock_timeout = '5s'; INSERT INTO r VALUES (2, 2); SELECT wr_refresh()")
    assert owner.value("SELECT wr_purge('r', 100)") == 2
    assert_sound(owner)
    owner.execute("SELECT wr_drop('s')")


def test_dropping_a_planted_stream_takes_nothing_of_another(pg, owner, role):
    stranger = role("stranger")
    create_stream(owner, config(HUNDRED))
    before = objects(pg)
    stranger.execute("CREATE TABLE _wr_stream_x (progress bytea, definition text, source regclass)")
    definition = json.loads(pg.raw("SELECT definition FROM _wr_stream_s")[0][0])
    definition["stream"]["name"] = "r"
    stranger.execute("INSERT INTO _wr_stream_x VALUES (NULL, ?, '_wr_stream_x')", json.dumps(definition))
    assert "wr_drop" in pg.error("SELECT wr_refresh()")
    pg.execute("SELECT wr_drop('r')")
    assert objects(pg) == before


@pytest.mark.parametrize(
    "rights",
    [
        ("GRANT {owner} TO {stranger}", "REVOKE {owner} FROM {stranger}"),
        ("ALTER ROLE {stranger} SUPERUSER", "ALTER ROLE {stranger} NOSUPERUSER"),
    ],
)
def test_a_planted_link_is_sent_rows_only_while_it_has_the_rights_of_the_source(pg, owner, role, rights):
    stranger = role("stranger")
    create_stream(owner, config(HUNDRED))
    copy = pg.cluster.create_database()
    copy.shell(pg.client("pg_dump", "-t", "r").stdout)
    copy.execute(f"GRANT CREATE ON SCHEMA public TO {stranger.user}; SET ROLE {stranger.user}")
    link = pg.value("SELECT min(tgname) FROM pg_trigger WHERE tgrelid = 'r'::regclass")
    copy.execute(f"""CREATE TABLE _wr_pending_s (_wr_change smallint, _wr_tag bigint, t bigint, v bigint);
        GRANT ALL ON _wr_pending_s TO PUBLIC;
        CREATE VIEW {link} AS SELECT t, v, '_wr_pending_s'::regclass FROM r; RESET ROLE""")
    copy.execute("INSERT INTO r VALUES (2, 2)")
    assert copy.rows("SELECT * FROM _wr_pending_s") == []
    for t, statement in enumerate(rights, 3):
        pg.execute(statement.format(owner=owner.user, stranger=stranger.user))
        copy.execute("INSERT INTO r VALUES (?, 1)", t)
        copy.execute("INSERT INTO r VALUES (?, 2)", t)
    assert copy.rows("SELECT t, v FROM _wr_pending_s ORDER BY v") == [(3, 1), (3, 2)]
    pg.cluster.drop_database(copy)
