"""Streams and their tables in several of SQLite's files."""

import pytest
from support import SIMPLE, config, create_stream, create_view, field, refusal, tumbling, wait_for

QUICK = config(tumbling(10), refresh_every="100 ms")


def test_a_read_only_file_is_passed_over_unless_its_stream_is_named(sqlite, tmp_path):
    sqlite.execute(f"ATTACH '{tmp_path}/archive.db' AS archive")
    for schema in ("main", "archive"):
        sqlite.create_table(f"{schema}.r", SIMPLE)
        create_stream(sqlite, QUICK, source=f"{schema}.r")
        sqlite.insert(f"{schema}.r", [(1, 2)])
    sqlite.execute("DETACH archive")

    def run(sql):
        return sqlite.shell(f"ATTACH 'file:{tmp_path}/archive.db?mode=ro' AS archive; {sql}", check=False)

    assert run("SELECT wr_refresh()").stdout == "1\n" and sqlite.column("SELECT sum FROM s") == [2]
    wait_for(lambda: run("SELECT name FROM wr_refresh_due()").stdout == "s\n")
    assert "readonly" in run("SELECT wr_refresh('archive.s')").stderr
    assert run("SELECT pending FROM wr_status('archive.s')").stdout == "1\n"


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_a_lookup_in_another_file_needs_a_temporary_view(sqlite, kind):
    sqlite.execute("ATTACH ':memory:' AS office; CREATE TABLE office.prices AS SELECT 1 AS v, 7 AS price")
    sqlite.create_table("r", SIMPLE, [(1, 1)])
    lookups = {"item": {"table": "office.prices", "on": {"v": "v"}}}
    priced = config(tumbling(10), field("sum", "item.price"), lookups=lookups)
    failure = refusal(sqlite, priced, kind)
    assert "is in the database office, and the source is in main" in failure and "temp.<name>" in failure
    create_view(sqlite, priced, "temp.w")
    assert sqlite.column("SELECT sum FROM w") == [7]
