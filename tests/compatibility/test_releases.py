"""This build against what `make snapshots` recorded for it and for each earlier release."""

import gzip
import json
import re

import pytest
from support import assert_sound, bag

from harness import ROOT, STAGE, VERSION, Sqlite

from .sample import STATES
from .surface import DIRECTORY, snapshot, surface

RELEASES = sorted({VERSION, *(path.name for path in DIRECTORY.glob("releases/*"))})
ABOUT_NULL = re.compile("a NULL input|include_nulls")
HINT = "if the change is meant, run `make snapshots`"


def test_the_sql_surface_is_as_recorded(db):
    assert surface(db) == snapshot(db).read_text().splitlines(), HINT


@pytest.mark.usefixtures("installation")
def test_the_committed_install_script_is_the_generated_one():
    name = f"windrow--{VERSION}.sql"
    assert (ROOT / "sql" / name).read_text() == (STAGE / name).read_text(), HINT


def test_one_version_number(db):
    assert VERSION in db.value("SELECT wr_version()")
    if db.is_postgres:
        assert db.value("SELECT extversion FROM pg_extension WHERE extname = 'windrow'") == VERSION


@pytest.mark.parametrize("release", RELEASES)
def test_upgrade_scripts_lead_to_what_a_fresh_install_gives(pg, installation, release):
    def members():
        return pg.rows("""
            SELECT pg_describe_object(classid, objid, 0), prosrc FROM pg_depend
            LEFT JOIN pg_proc ON pg_proc.oid = objid AND classid = 'pg_proc'::regclass
            WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'windrow')
            ORDER BY 1""") + surface(pg)

    fresh = members()
    if release != VERSION:
        installation.add(ROOT / "sql" / f"windrow--{release}.sql")
    pg.execute(f"DROP EXTENSION windrow; CREATE EXTENSION windrow VERSION '{release}'")
    pg.execute("ALTER EXTENSION windrow UPDATE")
    assert members() == fresh


@pytest.fixture(params=RELEASES)
def old(request, db, tmp_path):
    """The sample database of a release."""
    release = DIRECTORY / "releases" / request.param
    if db.is_postgres:
        db.shell(gzip.decompress((release / "postgres.sql.gz").read_bytes()).decode())
        yield db
    else:
        (tmp_path / "old.db").write_bytes(gzip.decompress((release / "sqlite.db.gz").read_bytes()))
        opened = Sqlite(tmp_path / "old.db")
        yield opened
        opened.close()


def results(db, table):
    """Without the warning about a NULL input, which 0.1.0 and 0.1.1 did not give."""
    records = db.records(f"SELECT * FROM {table}")
    for record in records:
        warnings = (record["window_warnings"] or "").split("; ")
        record["window_warnings"] = [text for text in warnings if text and not ABOUT_NULL.search(text)]
    return bag(records)


def test_views_and_streams_of_a_release_carry_on(old):
    old.execute("INSERT INTO readings SELECT * FROM upcoming; INSERT INTO complete SELECT * FROM upcoming")
    listed = old.rows("SELECT name, kind FROM wr_list()")
    assert {kind for _, kind in listed} == {"view", "stream"}
    for name, kind in listed:
        if kind == "stream":
            old.execute("SELECT wr_advance(?)", name)
            assert_sound(old, name)
        assert results(old, name) == results(old, f"{name.removesuffix(kind)}expected"), name
        old.execute("SELECT wr_drop(?)", name)


def test_a_reset_keeps_what_a_release_had_purged(old):
    old.execute("INSERT INTO readings SELECT * FROM upcoming")
    for name in old.column("SELECT name FROM wr_status()"):
        old.execute("SELECT wr_reset(?)", name)
        old.execute("SELECT wr_advance(?)", name)
        assert_sound(old, name)
        assert results(old, name) == results(old, f"{name.removesuffix('stream')}expected"), name


@pytest.mark.parametrize("old", ["0.1.2"], indirect=True)
def test_a_stream_of_a_release_can_be_reset_once_its_lateness_has_moved_its_horizon(old):
    """The rows that the release has folded are not to be counted among those that must still be there."""
    (definition,) = old.raw("SELECT CAST(definition AS text) FROM _wr_stream_cycle_stream")[0]
    stored = json.loads(definition)["config"]
    old.execute("SELECT wr_rebuild('cycle_stream', ?)", {**stored, "allowed_lateness": 100})
    old.execute("INSERT INTO readings SELECT * FROM upcoming; SELECT wr_advance('cycle_stream')")
    old.execute("SELECT wr_reset('cycle_stream', ?)", stored)
    old.execute("SELECT wr_advance('cycle_stream')")
    assert results(old, "cycle_stream") == results(old, "cycle_expected")


def test_states_and_annotations_of_a_release_are_read(old):
    for name in old.records("SELECT * FROM states")[0].keys() - {"machine"}:
        sample = ", CAST(NULL AS json)" if name == "histogram" and old.is_postgres else ""
        merged = old.value(f"SELECT wr_value(wr_merge({name}){sample}) FROM states")
        assert merged == old.value(f"SELECT wr_{name}({STATES[name]}) FROM complete"), name
    annotations = old.value("SELECT annotations FROM wr_schema('cycle_view') WHERE field = 'mean'")
    assert annotations["unit-of-measure"] == "celsius"


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_streams_of_a_release_keep_their_triggers_after_the_first_refresh(old):
    """New triggers would mean a recomputation. In PostgreSQL a restore always leads to one."""
    old.execute("SELECT wr_refresh()")
    version = old.value("PRAGMA schema_version")
    old.execute("INSERT INTO readings SELECT * FROM upcoming; SELECT wr_refresh()")
    assert old.value("PRAGMA schema_version") == version
    old.execute("REPLACE INTO readings (rowid, id, t) SELECT max(rowid), id, t FROM readings")
    old.execute("SELECT wr_refresh()")
    for name in old.column("SELECT name FROM wr_status()"):
        assert_sound(old, name)
