"""SQLite asks a view again for each row of a join. It is computed once, and searched by an index."""

import pytest
from support import bag, config, create_view, field, tumbling

ROWS, MACHINES = 2000, 20
QUERIES = {
    "self_join": "SELECT a.t, b.sum FROM {w} a JOIN {w} b ON b.t = a.t + 10",
    "left_join": "SELECT a.t, b.sum FROM {w} a LEFT JOIN {w} b ON b.t = a.t + 10",
    "full_join": "SELECT a.t, b.sum FROM {w} a FULL JOIN {w} b ON b.t = a.t + 10",
    "by_text": "SELECT a.t, b.t FROM {w} a JOIN {w} b ON b.label = a.label AND b.t = a.t",
    "by_a_double": "SELECT a.t, b.sum FROM {w} a CROSS JOIN {w} b ON b.t = a.t * 0.5",
    "by_null": "SELECT a.t, b.sum FROM {w} a LEFT JOIN {w} b ON b.t = nullif(a.t, 50)",
    "subquery": "SELECT t, (SELECT sum FROM {w} b WHERE b.t = a.t - 10) FROM {w} a",
    "exists": "SELECT t FROM {w} a WHERE NOT EXISTS (SELECT 1 FROM {w} b WHERE b.sum = a.sum + 100)",
    "joined_view": "SELECT * FROM {w} a JOIN (SELECT t + 0 AS later FROM {w}) ON t = later + 10",
}
# No index serves these.
SCANNING = {
    "range": "SELECT t, (SELECT count(*) FROM {w} b WHERE b.t < a.t) FROM {w} a",
    "number_as_text": "SELECT a.t, b.t FROM {w} a CROSS JOIN {w} b ON b.t = a.t || ''",
    "text_as_number": "SELECT a.t, b.t FROM {w} a CROSS JOIN {w} b ON b.label = a.t",
    "collation": "SELECT a.t, b.t FROM {w} a CROSS JOIN {w} b ON b.label = a.label || ' ' COLLATE RTRIM",
    "either": "SELECT a.t, b.t FROM {w} a JOIN {w} b ON b.t = a.t + 10 OR b.sum = a.sum",
}


def counted_view(db, **settings) -> list:
    """Makes the view `w` and a copy of it. The list grows by one for each row that the view reads."""
    reads = []
    db.connection.create_function("counted", 1, lambda v: reads.append(v) or 1)
    columns = {"t": "integer", "v": "integer", "m": "text", "tag": "text"}
    db.create_table("r", columns, [(t, t, f"m{t % MACHINES}", str(t // 10 * 10)) for t in range(ROWS)])
    fields = field("sum", "v"), field("first", "tag", "label")
    settings |= {"filter": "counted(v)", "field_types": {"tag": "text"}}
    create_view(db, config(tumbling(10), *fields, **settings))
    # In SQLite 3.40 an automatic index loses rows under RTRIM.
    db.execute("PRAGMA automatic_index = OFF; CREATE TABLE copy AS SELECT * FROM w")
    reads.clear()
    return reads


def steps(db, query: str) -> int:
    """How many hundred instructions SQLite runs for a query."""
    ticks = []
    db.connection.set_progress_handler(lambda: ticks.append(1), 100)
    db.rows(query)
    db.connection.set_progress_handler(None, 0)
    return len(ticks)


@pytest.mark.parametrize("name", QUERIES | SCANNING)
def test_each_mention_of_a_view_reads_the_source_once(sqlite, name):
    reads, query = counted_view(sqlite), (QUERIES | SCANNING)[name]
    assert bag(sqlite.rows(query.format(w="w"))) == bag(sqlite.rows(query.format(w="copy")))
    assert ROWS <= len(reads) <= 2 * ROWS


@pytest.mark.parametrize("name", QUERIES)
def test_a_join_by_equality_does_not_go_through_all_pairs(sqlite, name):
    counted_view(sqlite)
    assert steps(sqlite, QUERIES[name].format(w="w")) < 4 * steps(sqlite, "SELECT * FROM w")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a.t, b.sum FROM {w} a JOIN {w} b ON b.m = a.m AND b.t = a.t + 20",
        "SELECT t, (SELECT sum FROM {w} b WHERE b.m = a.m AND b.t = a.t + 20) FROM {w} a",
    ],
)
def test_a_join_by_partition_reads_a_few_and_then_all(sqlite, query):
    reads = counted_view(sqlite, partition_by=["m"])
    sqlite.execute("CREATE INDEX by_machine ON r (m, t)")
    assert bag(sqlite.rows(query.format(w="w"))) == bag(sqlite.rows(query.format(w="copy")))
    assert len(reads) < 3 * ROWS


def test_no_statement_gets_the_rows_of_another(sqlite):
    counted_view(sqlite)
    query = "SELECT (SELECT sum FROM w WHERE w.t = r.t * 10) FROM r WHERE t < 5"
    paused = sqlite.connection.execute(query)
    assert paused.fetchone() == (45,)
    sqlite.execute("UPDATE r SET v = 1")
    assert sqlite.column(query) == [10] * 5
    paused.close()
    sqlite.execute("UPDATE r SET v = 2")
    assert sqlite.column(query) == [20] * 5
