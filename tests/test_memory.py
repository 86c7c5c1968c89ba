"""What has no limit but memory gives an error when that runs out, and the process lives on."""

import pytest
from support import CYCLE, config, create_view, field, sliding, tumbling

ROOM = 96  # MiB
# Rows that cost the engine no memory, and have no end that a test could reach.
ENDLESS = {
    "postgres": "(SELECT generate_series(1, {rows}) AS i) AS numbers",
    "sqlite": "(WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {rows}) SELECT i FROM n)",
}


def numbers(db, rows: int | str = 10**9) -> str:
    return ENDLESS[db.engine].format(rows=rows)


def assert_runs_out(db, sql: str) -> None:
    failure, later = db.capped(ROOM, sql, f"SELECT wr_median(i) FROM {numbers(db, 99_999)}")
    assert "out of memory: a further" in failure and "smaller groups" in failure
    assert db.is_sqlite or failure.sqlstate == "53200"
    assert float(later) == 50_000


@pytest.mark.parametrize(
    "call",
    [
        "wr_median(i)",
        "wr_quantile_disc('reading ' || i, 0.9)",
        "wr_unique(i)",
        "wr_mode(i)",
        "wr_downsample(i, i, 9)",
        "wr_unique_state('reading ' || i)",
    ],
)
@pytest.mark.caps_memory
def test_an_aggregate_of_too_many_values(db, call):
    assert_runs_out(db, f"SELECT {call} FROM {numbers(db)}")


@pytest.mark.caps_memory
def test_values_that_fit_but_their_result_does_not(db):
    padding = "repeat('x', 1000)" if db.is_postgres else "hex(zeroblob(500))"
    assert_runs_out(db, f"SELECT wr_unique({padding} || i) FROM {numbers(db, 45_000)}")


@pytest.mark.caps_memory
def test_one_array_with_too_many_elements(db):
    array = "array_fill(1, ARRAY[5000000])"
    if db.is_sqlite:
        array = "'[' || replace(hex(zeroblob(2500000)), '0', '1,') || '1]'"
    assert_runs_out(db, f"SELECT wr_union({array})")


@pytest.mark.caps_memory
def test_one_value_that_is_too_large_to_copy(db):
    value = "repeat('x', n)" if db.is_postgres else "zeroblob(n)"
    db.create_table("t", {"n": "integer" if db.is_sqlite else "int"}, [(60_000_000,)])
    assert_runs_out(db, f"SELECT wr_max({value}) IS NULL FROM t")


@pytest.mark.caps_memory
def test_a_state_that_fits_but_its_description_does_not(db):
    value = "CAST(repeat('x', 10000000) AS bytea)" if db.is_postgres else "zeroblob(10000000)"
    db.execute(f"CREATE TABLE t AS SELECT wr_max_state({value}) AS state")
    assert_runs_out(db, "SELECT wr_describe(state) IS NULL FROM t")


VIEWS = {
    "median": config(CYCLE, field("median", "t")),
    "groups": config(CYCLE, field("sum", "v", group_by="t")),
    "states": config(CYCLE, field("time_in_state", "t")),
    "partitions": config(tumbling(10), partition_by=["t"]),
    "waiting": config(tumbling(1), field("integral", expression="CASE WHEN t = 1 THEN v END")),
    "ties": {**config(CYCLE), "time_field": "v"},
    "sliding": config(sliding(4_000_000, 100_000), field("unique", "t")),
}


@pytest.mark.parametrize("settings", VIEWS.values(), ids=VIEWS)
@pytest.mark.caps_memory
def test_a_view_that_holds_too_much(db, settings):
    db.create_table("size", {"n": "integer"}, [(3,)])
    rows = numbers(db, "(SELECT n FROM size)")
    db.execute(f"CREATE VIEW r AS SELECT i AS t, 1 AS v, 0 AS flag FROM {rows}")
    create_view(db, settings)
    db.execute("UPDATE size SET n = 1000000000")
    assert_runs_out(db, "SELECT count(*) FROM w")


def test_a_state_past_its_limit(sqlite):
    assert "limit of 256 MiB" in sqlite.error("SELECT wr_value(zeroblob((256 << 20) + 1))")


def test_rows_that_a_frame_may_need_go_to_sqlites_temporary_directory(sqlite, monkeypatch, tmp_path):
    query = f"SELECT length(wr_min(printf('x%0100d', i))) FROM {numbers(sqlite, 100_000)}"
    monkeypatch.setenv("SQLITE_TMPDIR", str(tmp_path / "spare"))
    assert "a temporary file failed" in sqlite.shell(query, check=False).stderr
    (tmp_path / "spare").mkdir()
    assert sqlite.shell(query).stdout == "101\n"
