"""PostgreSQL: who can read, write and lock what the extension itself makes, and partial dumps of it."""

import pytest

from harness import ROOT

NOTE = {"unit-of-measure": "celsius"}
STRONG_LOCKS = ["SHARE", "SHARE ROW EXCLUSIVE", "EXCLUSIVE", "ACCESS EXCLUSIVE"]


def annotate(db, *tables, note=NOTE):
    for table in tables:
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} (gone text, x float8)")
        db.execute("SELECT wr_annotate(?, 'x', ?)", table, note)


def stored(db):
    return db.rows("SELECT source::text, field::text, annotations FROM _wr_annotations ORDER BY 1")


@pytest.fixture(params=["fresh", "0.1.0", "0.1.1"])
def installed(request, pg, installation, role):
    """The extension, made under generous default privileges, and a role that has annotated a table."""
    user = role("user")
    pg.execute(f"DROP EXTENSION windrow; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {user.user}")
    if request.param == "fresh":
        pg.execute("CREATE EXTENSION windrow")
    else:
        installation.add(ROOT / "sql" / f"windrow--{request.param}.sql")
        pg.execute(f"CREATE EXTENSION windrow VERSION '{request.param}'")
    annotate(user, "r", note={"replaced": 1})
    annotate(user, "r")
    pg.execute("ALTER EXTENSION windrow UPDATE")
    return user


def test_no_role_can_lock_the_annotations(installed):
    assert stored(installed) == [("r", "x", NOTE)]
    for sql in [
        *(f"LOCK _wr_annotations IN {mode} MODE" for mode in STRONG_LOCKS),
        "SELECT FROM _wr_annotations FOR SHARE",
        "CREATE TRIGGER t BEFORE DELETE ON _wr_annotations EXECUTE FUNCTION _wr_capture()",
        "CREATE TRIGGER t BEFORE DELETE ON r EXECUTE FUNCTION _wr_guard_annotation()",
    ]:
        assert installed.error(f"DO $$ BEGIN EXECUTE '{sql}'; END $$").sqlstate == "42501", sql
    installed.execute("ALTER TABLE r RENAME x TO y")
    assert stored(installed) == [("r", "y", NOTE)]
    installed.execute("SELECT wr_annotate('r', 'y', NULL)")
    assert stored(installed) == []


def test_an_open_transaction_stalls_no_other_table(pg, role):
    holder, other = role("holder"), role("other")
    annotate(holder, "renamed", "dropped", "annotated")
    annotate(other, "r", "unwanted")
    holder.execute("CREATE TEMP TABLE brief (x float8); SELECT wr_annotate('brief', 'x', '{}'); DISCARD TEMP")
    holder.execute("""
        BEGIN; LOCK _wr_annotations IN ROW EXCLUSIVE MODE; ALTER TABLE renamed RENAME x TO y;
        DROP TABLE dropped; SELECT wr_annotate('annotated', 'x', NULL)""")
    other.execute("SET lock_timeout = '10s'; ALTER TABLE r RENAME x TO z; DROP TABLE unwanted")
    annotate(other, "new")
    holder.execute("COMMIT")
    assert stored(pg) == [("new", "x", NOTE), ("r", "z", NOTE), ("renamed", "y", NOTE)]


def test_annotations_go_with_whatever_drops_their_table(pg):
    pg.execute("CREATE SCHEMA plant")
    annotate(pg, "plant.r", "r", "kept")
    pg.execute("DROP SCHEMA plant CASCADE; SET session_replication_role = replica; ALTER TABLE r DROP x")
    assert stored(pg) == [("kept", "x", NOTE)]


def test_the_callers_functions_do_not_run_as_the_keeper_of_annotations(role):
    user = role("user")
    user.execute("""
        CREATE FUNCTION fail(name, name) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RAISE ''hijacked''; END';
        CREATE OPERATOR = (FUNCTION = fail, LEFTARG = name, RIGHTARG = name);
        SET search_path = public, pg_catalog""")
    annotate(user, "r")
    user.execute("SELECT wr_annotate('r', 'x', NULL)")
    assert user.value("SELECT current_user::text") == user.user and stored(user) == []


@pytest.mark.parametrize("left_out", [["-T", "plant.other"], ["-N", "plant"], ["-N", "plant", "--inserts"]])
def test_a_partial_dump_keeps_the_other_annotations(pg, cluster, request, left_out):
    pg.execute("CREATE SCHEMA plant")
    annotate(pg, "plant.other", '"odd.""name"', "r")
    pg.execute("ALTER TABLE r DROP gone; ALTER TABLE r RENAME TO s")
    copy = cluster.create_database(extension=False)
    request.addfinalizer(lambda: cluster.drop_database(copy))
    copy.shell(pg.client("pg_dump", *left_out).stdout)
    assert stored(copy) == [('"odd.""name"', "x", NOTE), ("s", "x", NOTE)]


def test_an_ordinary_role_dumps_and_restores(cluster, request, role):
    owner = role("owner")
    annotate(owner, "r")
    copy = cluster.create_database(f"OWNER {owner.user}")
    request.addfinalizer(lambda: cluster.drop_database(copy))
    copy.connect(user=owner.user).shell(owner.client("pg_dump", "--no-comments", "--no-acl").stdout)
    assert stored(copy) == [("r", "x", NOTE)]
