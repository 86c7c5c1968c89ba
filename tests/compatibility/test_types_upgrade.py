"""Views that release 0.1.1 made with text set against numbers; types/make.sql has their configs."""

import gzip
from pathlib import Path

import pytest
from support import objects

from harness import ROOT, Sqlite

SAMPLES = Path(__file__).with_name("types")
RIGHT = {"units": 0, "tall": 9, "mark": 6, "cleaned": 0, "dated": 3}


def load(pg) -> None:
    pg.shell(gzip.decompress((SAMPLES / "postgres.sql.gz").read_bytes()).decode())


@pytest.fixture
def old(db, tmp_path):
    if db.is_postgres:
        load(db)
        yield db
    else:
        (tmp_path / "old.db").write_bytes(gzip.decompress((SAMPLES / "sqlite.db.gz").read_bytes()))
        opened = Sqlite(tmp_path / "old.db")
        yield opened
        opened.close()


@pytest.fixture
def before_update(pg, installation):
    installation.add(ROOT / "sql" / "windrow--0.1.1.sql")
    pg.execute("DROP EXTENSION windrow; CREATE EXTENSION windrow VERSION '0.1.1'")
    load(pg)
    return pg


def results(db) -> dict:
    return {name: db.value(f"SELECT x FROM {name}_view") for name in RIGHT}


def drop_streams(db) -> None:
    for name in RIGHT:
        db.execute("SELECT wr_drop(?)", f"{name}_stream")


def test_a_view_runs_as_it_was_until_it_is_bound_anew(old):
    drop_streams(old)
    before = objects(old)
    assert results(old) == {**RIGHT, "units": 2, "cleaned": 1, "mark": 6 if old.is_postgres else -3329}
    assert old.warnings("SELECT * FROM cleaned_view") == []
    assert old.warnings("SELECT wr_refresh()") == []
    assert results(old) == RIGHT
    assert [record["a"] for record in old.column("SELECT record FROM units_view_rejects")] == ["W"]
    assert old.rows("SELECT * FROM tall_view_rejects") == []
    assert objects(old) == before


def test_a_column_keeps_its_type_with_a_warning(old):
    old.execute("SELECT wr_refresh()")
    assert old.rows("SELECT high, latest FROM cleaned_view") == [(1, "100")]
    (warning,) = old.warnings("SELECT * FROM cleaned_view")
    assert '"latest"' in warning and "wr_drop" in warning
    assert old.warnings("SELECT * FROM units_view") == []


def test_a_view_is_not_bound_to_another_column(old):
    drop_streams(old)
    old.execute("ALTER TABLE r RENAME COLUMN a TO former; ALTER TABLE r ADD COLUMN a text")
    (warning,) = old.warnings("SELECT wr_refresh()")
    assert "units_view" in warning and "former" in warning
    assert results(old) == {**RIGHT, "units": 2}


def test_a_time_in_sql_is_not_read_in_another_zone(pg):
    load(pg)
    drop_streams(pg)
    pg.execute("SET TimeZone = 'Asia/Tokyo'")
    (warning,) = pg.warnings("SELECT wr_refresh()")
    assert "dated_view" in warning and "TimeZone" in warning
    pg.execute("RESET TimeZone")
    assert pg.warnings("SELECT wr_refresh()") == []


def test_the_update_binds_all_views_and_keeps_what_surrounds_them(before_update, role):
    pg, owner, reader = before_update, role("owner"), role("reader")
    pg.execute(f"GRANT CREATE ON SCHEMA public TO {owner.user}; GRANT SELECT ON r TO PUBLIC")
    for name in ("units_view", "units_view_rejects", "_wr_rows_units_view"):
        pg.execute(f"ALTER VIEW {name} OWNER TO {owner.user}")
    pg.execute(f"""
        GRANT SELECT ON units_view TO {reader.user};
        ALTER VIEW units_view SET (security_barrier);
        ALTER VIEW units_view RENAME window_end TO until;
        CREATE VIEW report AS SELECT x, until FROM units_view""")
    kept = """SELECT relowner, relacl::text, reloptions FROM pg_class
        WHERE relname LIKE '%units_view%' ORDER BY relname"""
    before = pg.rows(kept)
    assert pg.warnings("ALTER EXTENSION windrow UPDATE") == []
    assert results(pg) == RIGHT
    assert pg.rows(kept) == before
    assert pg.rows("SELECT * FROM report") == reader.rows("SELECT x, until FROM units_view") == [(0, 100)]
    members = (
        "SELECT relname FROM pg_depend JOIN pg_class ON oid = objid WHERE deptype = 'e' AND relkind = 'v'"
    )
    assert pg.column(members) == ["_wr_answers"], "a user's view has become a part of the extension"


def test_the_update_has_only_the_owners_rights_and_outlasts_a_failure(before_update, role):
    pg, owner = before_update, role("owner")
    pg.execute(f"GRANT CREATE ON SCHEMA public TO {owner.user}")
    for name in ("cleaned_view", "_wr_rows_cleaned_view"):
        pg.execute(f"ALTER VIEW {name} OWNER TO {owner.user}")
    (warning,) = pg.warnings("ALTER EXTENSION windrow UPDATE")
    assert "cleaned_view" in warning and "permission denied" in warning
    assert results(pg) == {**RIGHT, "cleaned": 1}
    pg.execute(f"GRANT SELECT ON r TO {owner.user}")
    role("stranger").execute("SELECT wr_refresh()")
    assert results(pg)["cleaned"] == 1
    owner.execute("SELECT wr_refresh()")
    assert results(pg) == RIGHT


def test_a_later_format_is_refused_and_left_alone(old):
    drop_streams(old)
    if old.is_postgres:
        create = "CREATE OR REPLACE VIEW mark_view AS " + old.value("SELECT pg_get_viewdef('mark_view')")
    else:
        create = old.value("SELECT sql FROM sqlite_schema WHERE name = 'mark_view'")
        old.execute("DROP TABLE mark_view")
    old.execute(create.replace('"format":1', '"format":4'))
    assert old.warnings("SELECT wr_refresh()") == []
    failure = old.error("SELECT * FROM mark_view")
    assert "format version 4" in failure and "version 3 is expected" in failure and "Upgrade" in failure
