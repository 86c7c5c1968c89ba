"""A view reads a plain table's pages itself, and must find what PostgreSQL's own scan does."""

import sys

import pytest
from support import bag, config, create_view, field, tumbling

# Each alignment, length and kind of varlena header, with an expression for row `i`.
COLUMNS = {
    "boolean": "i % 3 = 0",
    "text": "repeat('x', i % 200) || i",
    "smallint": "i % 100 - 50",
    "varchar(9)": "'v' || i",
    "real": "i / 8.0 - 99",
    "uuid": "md5(i::text)::uuid",
    "name": "'n' || i",
    "timestamptz": "CASE i % 50 WHEN 9 THEN '-infinity' WHEN 19 THEN 'infinity' ELSE to_timestamp(i) END",
    "bytea": "CASE i % 100 WHEN 9 THEN noise WHEN 19 THEN repeat('y', 9000)::bytea ELSE '\\x00' END",
    "integer": "-i",
    "numeric": "i / 7.0",
    "timestamp": "timestamp '2024-01-01' + i * interval '1 s'",
    "macaddr": "('08002b0102' || to_hex(16 + i % 200))::macaddr",
    "double precision": "i / 3.0",
}
NOISE = "(SELECT string_agg(decode(md5(n::text), 'hex'), '') AS noise FROM generate_series(1, 600) AS n) AS z"
CAN_READ_PAGES = sys.byteorder == "little" and sys.maxsize > 2**32


@pytest.fixture(autouse=True, params=["on", "off"])
def read_pages(request, pg):
    """Every test runs both ways."""
    setting = f"SET windrow.read_pages = {request.param}"
    pg.execute(f"{setting}; ALTER DATABASE {pg.name} {setting}")
    return request.param


def assert_as_grouped(pg, columns=("v",)):
    """Compares the view `w` of `r` with GROUP BY."""
    functions = ("count", "first", "last")
    fields = [field(name, column, f"{name}_{column}") for column in columns for name in functions]
    create_view(pg, config(tumbling(10), *fields))
    ours = ", ".join(f"{each['to_field']}::text" for each in fields)
    theirs = ", ".join(f"count({v})::text, wr_first({v}, t)::text, wr_last({v}, t)::text" for v in columns)
    found = pg.rows(f"SELECT {ours} FROM w")
    assert found
    assert bag(found) == bag(pg.rows(f"SELECT {theirs} FROM r GROUP BY t / 10"))
    pg.execute("SELECT wr_drop('w')")


@pytest.mark.parametrize("with_nulls", [False, True])
def test_each_layout_of_a_row(pg, with_nulls):
    names = [f"c{index}" for index in range(len(COLUMNS))]
    values = [
        f"CASE WHEN {not with_nulls} OR hashint4(i + {index}) % 4 <> 0 THEN ({value})::{kind} END AS c{index}"
        for index, (kind, value) in enumerate(COLUMNS.items())
    ]
    pg.execute(
        f"CREATE TABLE r AS SELECT {', '.join(values)}, i AS t FROM generate_series(0, 999) AS i, {NOISE}"
    )
    assert_as_grouped(pg, names)
    for name in names:
        assert_as_grouped(pg, [name])
        pg.execute(f"ALTER TABLE r DROP COLUMN {name}")


def test_rows_older_than_a_column_have_its_default(pg):
    pg.execute("""
        CREATE TABLE r AS SELECT generate_series(0, 504) AS t;
        ALTER TABLE r ADD v integer DEFAULT 7, ADD w text DEFAULT 'old', ADD x real;
        INSERT INTO r SELECT i, i, 'new', i FROM generate_series(505, 999) AS i""")
    assert_as_grouped(pg, ["v", "w", "x"])


def test_partitions_whose_columns_lie_in_another_order(pg):
    pg.execute("""
        CREATE TABLE r (t integer, v text) PARTITION BY RANGE (t);
        CREATE TABLE early PARTITION OF r FOR VALUES FROM (0) TO (505);
        CREATE TABLE empty PARTITION OF r FOR VALUES FROM (2000) TO (3000);
        CREATE TABLE late (gone bigint, v text, t integer);
        ALTER TABLE late DROP gone;
        ALTER TABLE r ATTACH PARTITION late FOR VALUES FROM (505) TO (2000);
        INSERT INTO r SELECT i, 'v' || i FROM generate_series(0, 999) AS i""")
    assert_as_grouped(pg)


@pytest.mark.parametrize("kind", ["TABLE", "TEMPORARY TABLE", "MATERIALIZED VIEW"])
def test_kinds_of_table(pg, kind):
    pg.execute(f"CREATE {kind} r AS SELECT i AS t, i * 2 AS v FROM generate_series(0, 999) AS i")
    assert_as_grouped(pg)


def test_only_the_rows_of_the_snapshot_count(pg):
    pg.execute("CREATE TABLE r AS SELECT i AS t, 1 AS v FROM generate_series(0, 2999) AS i")
    create_view(pg, config(tumbling(5000)))
    writer = pg.connect()
    pg.execute("DELETE FROM r WHERE t BETWEEN 500 AND 1499 OR t % 2 = 1")
    writer.execute("BEGIN; INSERT INTO r VALUES (3000, 100); DELETE FROM r WHERE t = 0")
    assert (pg.column("SELECT sum FROM w"), writer.column("SELECT sum FROM w")) == ([1000], [1099])
    pg.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    writer.execute("COMMIT")
    assert pg.column("SELECT sum FROM w") == [1000]
    pg.execute("COMMIT")
    assert pg.column("SELECT sum FROM w") == [1099]


def test_a_serializable_reader_conflicts_with_a_writer(pg):
    pg.execute("CREATE TABLE r AS SELECT i AS t, 1 AS v FROM generate_series(0, 9) AS i")
    create_view(pg, config(tumbling(5000)))
    other = pg.connect()
    for connection in (pg, other):
        connection.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT sum FROM w")
    for connection in (pg, other):
        connection.execute("INSERT INTO r VALUES (10, 1)")
    pg.execute("COMMIT")
    assert other.error("COMMIT").sqlstate == "40001"


def test_the_statistics_count_each_row_read(pg):
    pg.execute("CREATE TABLE r AS SELECT i AS t, 1 AS v FROM generate_series(0, 999) AS i")
    create_view(pg, config(tumbling(10)))
    read = "SELECT seq_scan, seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'r'"
    pg.execute("BEGIN")
    scans, rows = pg.row(read)
    assert pg.value("SELECT count(*) FROM w") == 100
    assert pg.row(read) == (scans + 1, rows + 1000)


def test_sql_in_the_config_cannot_end_the_scan_under_it(pg, read_pages):
    pg.execute("CREATE TABLE r AS SELECT i AS t, i AS v FROM generate_series(0, 2999) AS i")
    for index, (command, refusal) in enumerate([("CLOSE ALL", "pinned"), ("TRUNCATE r", "active queries")]):
        pg.execute(f"""
            CREATE FUNCTION meddle{index}(a integer) RETURNS integer LANGUAGE plpgsql
            AS $$ BEGIN EXECUTE '{command}'; RETURN a; END $$""")
        meddling = field("custom", lift="v", combine=f"meddle{index}(a)")
        create_view(pg, config(tumbling(10), meddling), f"w{index}")
        if command == "CLOSE ALL" and not (read_pages == "on" and CAN_READ_PAGES):
            # It passes over a cursor that the executor is running.
            assert pg.column(f"SELECT custom FROM w{index} ORDER BY t") == list(range(0, 3000, 10))
        else:
            assert refusal in pg.error(f"SELECT * FROM w{index}")
    pg.execute("DO $$ BEGIN PERFORM FROM w0; EXCEPTION WHEN OTHERS THEN END $$")
    assert pg.rows("SELECT count(*), (SELECT count(*) FROM pg_cursors) FROM r") == [(3000, 0)]


def test_a_setting_leaves_the_scan_to_the_executor(pg, read_pages):
    """A scan whose pages Windrow reads is planned and started, but never run."""
    if not (pg.cluster.installation.libraries / "auto_explain.so").exists():
        pytest.skip("this PostgreSQL lacks auto_explain")
    pg.execute("CREATE TABLE r AS SELECT i AS t, 1 AS v FROM generate_series(0, 999) AS i")
    create_view(pg, config(tumbling(5000)))
    pg.execute("""
        LOAD 'auto_explain'; SET auto_explain.log_level = notice; SET auto_explain.log_analyze = on;
        SET auto_explain.log_nested_statements = on; SET auto_explain.log_min_duration = 0""")
    assert pg.column("SELECT sum FROM w") == [1000]
    (scan,) = [line for plan in pg.notices for line in plan.splitlines() if "Seq Scan on r " in line]
    assert ("never executed" in scan) == (read_pages == "on" and CAN_READ_PAGES)


@pytest.mark.parametrize(
    ("value", "condition"),
    [
        ("v * 2", "true"),
        ("v", "v % 3 = 0"),
        ("length(note || v)", "nullif(v % 3, 0) = 1"),
        ("length(note) + later", "note LIKE 'x%'"),
        ("(SELECT max(t) FROM r) - v", "v IN (SELECT t / 2 FROM r)"),
        ("length(whole)", "place <> '(0,1)'"),
    ],
)
def test_conditions_and_expressions_give_what_the_executor_does(pg, value, condition):
    pg.execute("""
        CREATE TABLE r AS SELECT i AS t, repeat('x', i % 50 * 200) AS note, nullif(i % 700, 5) AS v
        FROM generate_series(0, 999) AS i;
        ALTER TABLE r ADD later integer DEFAULT 7;
        CREATE VIEW source AS SELECT *, ctid AS place, r::text AS whole FROM r""")
    fields = [field("count"), field("sum", expression=value)]
    create_view(pg, config(tumbling(10), *fields, filter=condition), source="source")
    # A config's SQL sees empty text as NULL.
    seen = "(SELECT t, nullif(note, '') AS note, v, later, place, whole FROM source) AS seen"
    expected = pg.rows(
        f"SELECT count(*), sum({value}) FROM {seen} WHERE {condition} GROUP BY t / 10 ORDER BY t / 10"
    )
    assert pg.rows("SELECT count, sum FROM w ORDER BY t") == expected


def test_the_garbage_of_each_row_is_freed(pg):
    """`array_append` makes a memory context, and allocates nothing in its parent."""
    pg.execute("""
        CREATE TABLE r AS SELECT i AS t, ARRAY[i] AS list FROM generate_series(0, 999) AS i;
        CREATE FUNCTION arrays() RETURNS bigint LANGUAGE sql
        AS $$ SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'expanded array' $$""")
    most = "CASE WHEN t = 700 THEN arrays() END"
    fields = [field("sum", expression="cardinality(array_append(list, t))"), field("max", expression=most)]
    create_view(pg, config(tumbling(1000), *fields))
    assert pg.rows("SELECT sum, max <= 1 FROM w") == [(2000, 1)]


def test_a_row_level_policy_hides_rows_from_the_sql_of_a_config(pg, role):
    pg.execute("CREATE TABLE r AS SELECT i AS t, i % 2 AS v FROM generate_series(0, 999) AS i")
    create_view(pg, config(tumbling(1000), field("sum", expression="1 / v"), filter="2 / v = 2"))
    reader = role("reader")
    pg.execute(f"""
        ALTER TABLE r ENABLE ROW LEVEL SECURITY; CREATE POLICY odd ON r USING (v = 1);
        GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader.user}""")
    assert reader.column("SELECT sum FROM w") == [500]
    assert "division by zero" in pg.error("SELECT sum FROM w")
