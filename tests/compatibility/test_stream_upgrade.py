"""Streams that release 0.1.1 made get the later mends at their first refresh."""

from support import assert_sound, objects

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
