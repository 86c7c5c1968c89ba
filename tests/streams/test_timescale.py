"""Views and streams on a hypertable give what they give on a plain table with the same rows."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import (
    SUM,
    assert_sound,
    config,
    create_stream,
    create_view,
    field,
    refresh,
    refusal,
    session,
    tumbling,
    wait_for,
)

from harness import Cluster, timescale

from .partitions import holding_up_refreshes, is_waiting, results, tables_read

SEED = os.environ.get("WINDROW_SEED", "")
DAYS = 6
HOURLY = config(tumbling("1 hour"), SUM, field("median", "v"), partition_by=["machine"])
COLUMNS = "t timestamptz NOT NULL, machine int, v bigint"


def day(number: float) -> str:
    return f"(timestamptz '2024-01-01' + {number} * interval '1 day')"


def readings(first: float, last: float, machines: str = "1, 2", step: str = "3 minutes") -> str:
    return f"""SELECT t, machine, (extract(epoch FROM t)::bigint / 60 + machine) % 7 AS v
        FROM generate_series({day(first)}, {day(last)} - interval '1 second', '{step}') t,
        unnest(ARRAY[{machines}]) machine ORDER BY t"""


def within(first: float, last: float) -> str:
    return f"t >= {day(first)} AND t < {day(last)}"


@pytest.fixture(scope="module")
def server(installation):
    if not installation.has_extension("timescaledb"):
        pytest.skip("TimescaleDB is not installed in this PostgreSQL")
    cluster = Cluster(installation, timescale.SETTINGS)
    template = cluster.create_database()
    template.execute("CREATE EXTENSION timescaledb")
    template.close()
    yield cluster, template.name
    cluster.remove()


@pytest.fixture
def ts(server):
    cluster, template = server
    db = cluster.create_database(f"TEMPLATE {template}", extension=False)
    yield db
    cluster.drop_database(db)


class Twins:
    """The hypertable `r` with the view `v` and the stream `s`, and the table `plain` with the view `w`."""

    def __init__(self, db, settings=HOURLY, compressed=range(4), key="", before_rows=""):
        self.db = db
        db.execute(f"""CREATE TABLE plain ({COLUMNS} {key}); CREATE TABLE r ({COLUMNS} {key});
            SELECT create_hypertable('r', by_range('t', interval '1 day')); {before_rows}
            ALTER TABLE r SET (timescaledb.compress, timescaledb.compress_segmentby = 'machine',
                               timescaledb.compress_orderby = 't')""")
        self.write(f"INSERT INTO {{}} {readings(0, DAYS)}")
        for number in compressed:
            self.compress(number)
        create_stream(db, {**settings, "live": True})
        of_views = {key: value for key, value in settings.items() if key != "allowed_lateness"}
        create_view(db, of_views, "v")
        create_view(db, of_views, "w", "plain")

    def write(self, statement: str) -> None:
        for table in ("r", "plain"):
            self.db.execute(statement.format(table))

    def copy(self, query: str) -> None:
        rows = self.db.raw(query)
        for table in ("r", "plain"):
            with self.db.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def chunk(self, number: int) -> str:
        return self.db.value(f"""SELECT format('%I.%I', chunk_schema, chunk_name)
            FROM timescaledb_information.chunks WHERE range_start = {day(number)}""")

    def compress(self, number: int) -> None:
        self.db.execute(f"SELECT compress_chunk('{self.chunk(number)}')")

    def forget(self, first: int, last: int) -> None:
        self.db.execute(f"DELETE FROM plain WHERE {within(first, last)}")

    def days_read(self, sql: str = "SELECT wr_refresh('s')") -> set[int]:
        """Those whose chunk has a page read, in either of its forms."""
        chunks = self.db.rows(f"""
            SELECT form.table_name::text, extract(day FROM range_start - {day(0)})::int
            FROM timescaledb_information.chunks JOIN _timescaledb_catalog.chunk c ON table_name = chunk_name
            JOIN _timescaledb_catalog.chunk form ON form.id IN (c.id, c.compressed_chunk_id)""")
        read = tables_read(self.db, sql, "_chunk$")
        return {number for name, number in chunks if name in read}

    def assert_same(self) -> None:
        expected = results(self.db, "w")
        assert results(self.db, "v") == expected
        assert results(self.db, "s_live") == expected
        refresh(self.db)
        assert results(self.db, "s") == expected
        assert_sound(self.db)


def test_new_chunks(ts):
    twins = Twins(ts)
    twins.assert_same()
    twins.write(f"INSERT INTO {{}} {readings(DAYS, DAYS + 0.25)}")
    # Its trigger does not fire in every session yet, so the chunk is read until it is known to.
    assert twins.days_read() | twins.days_read() <= {DAYS - 1, DAYS}
    twins.assert_same()
    twins.write(f"INSERT INTO {{}} {readings(DAYS + 0.25, DAYS + 0.5)}")
    assert twins.days_read() == set()
    twins.assert_same()


def test_rows_that_replication_writes_into_old_and_new_chunks(ts):
    twins = Twins(ts)
    for first in (2.5, DAYS, DAYS + 0.25, DAYS + 0.5):
        ts.execute("SET session_replication_role = replica")
        twins.write(f"INSERT INTO {{}} {readings(first, first + 0.25, '3')}")
        ts.execute("RESET session_replication_role")
        twins.assert_same()


def test_a_writer_that_holds_a_new_chunk_holds_up_no_refresh(ts):
    twins = Twins(ts)
    twins.write(f"INSERT INTO {{}} {readings(DAYS, DAYS + 0.25)}")
    writer, rows = ts.connect(), readings(DAYS + 0.25, DAYS + 0.5)
    writer.execute(f"BEGIN; INSERT INTO r {rows}; INSERT INTO plain {rows}")
    twins.assert_same()
    writer.execute("COMMIT")
    twins.assert_same()


@pytest.mark.parametrize("direct", ["off", "on"])
def test_writes_into_compressed_chunks(ts, direct):
    """TimescaleDB's short cuts would pass the triggers by."""
    twins = Twins(ts)
    for setting in ("direct_compress_insert", "direct_compress_copy", "compressed_direct_batch_delete"):
        ts.execute(f"SET timescaledb.enable_{setting} = {direct}")
    for statement in [
        f"INSERT INTO {{}} {readings(0.5, 1.5, '3')}",
        f"UPDATE {{}} SET v = v + 10 WHERE machine = 1 AND {within(1.2, 2.2)}",
        f"UPDATE {{}} SET machine = 4 WHERE machine = 2 AND {within(0.9, 1.1)}",
        f"DELETE FROM {{}} WHERE v = 3 AND {within(2, 2.5)}",
        f"DELETE FROM {{}} WHERE {within(3, 4)}",
        "DELETE FROM {} WHERE machine = 2",
    ]:
        twins.write(statement)
        twins.assert_same()
        ts.execute("SELECT compress_chunk(chunk) FROM show_chunks('r') chunk; SELECT wr_refresh()")
    twins.copy(readings(1.5, 2.5, "5"))
    twins.copy(readings(DAYS, DAYS + 1))
    twins.assert_same()


def test_writes_that_name_a_compressed_chunk(ts):
    twins = Twins(ts)
    ts.execute(f"DELETE FROM {twins.chunk(1)} WHERE machine = 2; DELETE FROM {twins.chunk(2)}")
    ts.execute(f"DELETE FROM plain WHERE machine = 2 AND {within(1, 2)} OR {within(2, 3)}")
    twins.assert_same()
    ts.execute(f"UPDATE {twins.chunk(0)} SET v = 1; UPDATE plain SET v = 1 WHERE {within(0, 1)}")
    twins.assert_same()
    ts.execute("SET timescaledb.enable_direct_compress_insert = on")
    ts.execute("SET timescaledb.enable_direct_compress_copy = on")
    for table in (twins.chunk(3), "plain"):
        ts.execute(f"INSERT INTO {table} {readings(3, 3.5, '3')}")
        with ts.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            copy.write_row(("2024-01-04 20:00Z", 4, 1))
    twins.assert_same()


def test_upserts_into_compressed_chunks(ts):
    twins = Twins(ts, key=", PRIMARY KEY (machine, t)")
    for action in ("NOTHING", "UPDATE SET v = excluded.v + 1"):
        twins.write(
            f"INSERT INTO {{}} {readings(1.9, 2.1, step='2 minutes')} ON CONFLICT (machine, t) DO {action}"
        )
        twins.assert_same()


def test_rows_that_a_large_insert_decompresses_are_not_taken_for_new(ts):
    twins = Twins(ts, key=", PRIMARY KEY (machine, t)")
    machines = ", ".join(map(str, range(400, 0, -1)))
    for number, action in ((1, "NOTHING"), (2, "UPDATE SET v = 0")):
        rows = f"{readings(number, number + 0.01, machines)}, machine DESC"
        twins.write(f"INSERT INTO {{}} {rows} ON CONFLICT (machine, t) DO {action}")
    twins.assert_same()


@pytest.mark.parametrize("behaviour", ["truncate_only", "truncate_disabled"])
def test_moving_rows_changes_nothing_and_costs_their_chunk(ts, behaviour):
    twins = Twins(ts, compressed=[])
    ts.execute(f"SET timescaledb.compress_truncate_behaviour = {behaviour}")
    changes, chunk = ts.value("SELECT count(*) FROM s_changes"), twins.chunk(3)
    for statement in [
        f"SELECT compress_chunk('{chunk}')",
        f"SELECT decompress_chunk('{chunk}')",
        f"SELECT reorder_chunk('{chunk}', 'r_t_idx')",
        f"CALL split_chunk('{chunk}')",
    ]:
        ts.execute(statement)
        assert twins.days_read() | twins.days_read() <= {2, 3, 4}
    ts.execute(f"CALL merge_chunks('{twins.chunk(0)}', '{twins.chunk(1)}')")
    assert ts.warnings("SELECT wr_refresh()") == []
    assert ts.value("SELECT count(*) FROM s_changes") == changes
    twins.write("UPDATE {} SET v = 9 WHERE v = 1")
    twins.assert_same()


def test_dropped_chunks_are_retracted_with_a_warning(ts):
    twins = Twins(ts)
    ts.execute(f"SELECT drop_chunks('r', older_than => {day(2)})")
    twins.forget(0, 2)
    assert twins.days_read("TABLE s_live") <= {2}
    (warning,) = ts.warnings("SELECT wr_refresh()")
    assert all(words in warning for words in ("96 windows", "wr_freeze", "allowed_lateness"))
    twins.assert_same()


@pytest.mark.parametrize("guard", ["wr_freeze", "allowed_lateness"])
def test_final_results_outlive_their_chunks(ts, guard):
    Twins(ts, HOURLY if guard == "wr_freeze" else {**HOURLY, guard: "2 days"})
    if guard == "wr_freeze":
        assert ts.value(f"SELECT wr_freeze('r', {day(2)})") == 1
    ts.execute(f"SELECT drop_chunks('r', older_than => {day(2)})")
    assert ts.warnings("SELECT wr_refresh()") == []
    assert results(ts, "s") == results(ts, "w")


def test_a_purge_deletes_compressed_rows(ts):
    Twins(ts)
    assert ts.value(f"SELECT wr_purge('r', {day(1.5)})") == 1.5 * 960
    assert ts.value("SELECT min(t) FROM r") == "2024-01-02 12:00:00"
    assert results(ts, "s") == results(ts, "w")


def test_truncating_and_detaching(ts):
    twins = Twins(ts)
    for number in (2, 5):
        ts.execute(f"TRUNCATE {twins.chunk(number)}")
        twins.forget(number, number + 1)
        assert twins.days_read() <= {number - 1, number, number + 1}
        twins.assert_same()
    chunk = twins.chunk(4)
    ts.execute(f"CALL detach_chunk('{chunk}')")
    twins.forget(4, 5)
    twins.assert_same()
    ts.execute(f"UPDATE {chunk} SET v = 8; INSERT INTO plain TABLE {chunk}")
    ts.execute(
        f"""CALL attach_chunk('r', '{chunk}', '{{"t": ["2024-01-05 00:00Z", "2024-01-06 00:00Z"]}}')"""
    )
    twins.assert_same()
    twins.write(f"TRUNCATE {{0}}; INSERT INTO {{0}} {readings(1, 2)}")
    twins.assert_same()


def test_time_conditions_exclude_chunks(ts):
    twins = Twins(ts)
    for first in (2, 5):
        query = f"SELECT t, machine, sum, median FROM {{}} WHERE t >= '2024-01-0{first + 1} 06:00Z' "
        query += f"AND t < '2024-01-0{first + 1} 09:00Z' ORDER BY 1, 2"
        assert len(ts.rows(query.format("w"))) == 6
        assert ts.rows(query.format("v")) == ts.rows(query.format("w"))
        assert twins.days_read(query.format("v")) == {first}
        twins.write(f"INSERT INTO {{}} VALUES ({day(first + 0.501)}, 1, 5)")
        assert twins.days_read() <= {first - 1, first, first + 1}


def test_a_table_becomes_a_hypertable_under_its_stream(ts):
    ts.execute(f"CREATE TABLE r ({COLUMNS}); INSERT INTO r {readings(0, 2)}; CREATE TABLE plain AS TABLE r")
    create_stream(ts, HOURLY)
    create_view(ts, HOURLY, "w", "plain")
    ts.execute("SELECT create_hypertable('r', by_range('t', interval '1 day'), migrate_data => true)")
    for first in (2, 0.5):
        ts.execute(f"INSERT INTO r {readings(first, 3, '3')}; INSERT INTO plain {readings(first, 3, '3')}")
        refresh(ts)
        assert results(ts, "s") == results(ts, "w")


def test_an_owner_who_is_no_superuser(ts):
    ts.execute(f"CREATE ROLE owner_{ts.name} LOGIN; GRANT CREATE ON SCHEMA public TO owner_{ts.name}")
    twins = Twins(ts.connect(user=f"owner_{ts.name}"))
    twins.write(f"INSERT INTO {{}} {readings(DAYS, DAYS + 1)}")
    twins.compress(4)
    twins.assert_same()
    twins.assert_same()
    assert twins.days_read() == set()
    twins.db.execute("SELECT wr_rebuild('s'); SELECT wr_reset('s'); SELECT wr_drop('s')")
    assert ts.value("SELECT count(*) FROM pg_trigger WHERE starts_with(tgname, '_wr_')") == 0
    twins.write(f"INSERT INTO {{}} {readings(DAYS + 1, DAYS + 2)}")


def test_a_restore_is_waited_for(ts, server):
    twins = Twins(ts)
    twins.write(f"INSERT INTO {{}} {readings(1, 1.5, '3')}")
    cluster, _ = server
    copy = twins.db = cluster.create_database(extension=False)
    copy.execute("CREATE EXTENSION timescaledb")
    copy.execute("SELECT timescaledb_pre_restore()")
    copy.shell(ts.client("pg_dump").stdout)
    failure = copy.error("SELECT wr_refresh()")
    assert "timescaledb.restoring" in failure and "timescaledb_post_restore" in failure
    copy.execute("SELECT timescaledb_post_restore()")
    twins.assert_same()
    twins.write("DELETE FROM {} WHERE v = 2")
    twins.assert_same()
    cluster.drop_database(copy)


def test_what_would_hide_rows_is_refused(ts):
    twins = Twins(ts)
    twins.write(f"INSERT INTO {{}} {readings(1, 1.5, '3')}")
    ts.execute("SET timescaledb.enable_columnarscan = off")
    assert ts.value("SELECT count(*) FROM r") < ts.value("SELECT count(*) FROM plain")
    for call in ("SELECT wr_refresh()", "TABLE s_live", "SELECT wr_rebuild('s')", "SELECT wr_reset('s')"):
        assert "timescaledb.enable_columnarscan hides the compressed rows of r" in ts.error(call)
    ts.execute("RESET timescaledb.enable_columnarscan")
    assert "hypertable" in refusal(ts, {**HOURLY, "time_field": None}, "stream")
    twins.assert_same()


def test_a_chunk_that_is_compressed_during_a_refresh(ts):
    twins = Twins(ts)
    twins.write(f"INSERT INTO {{}} VALUES ({day(4.501)}, 1, 5)")
    ts.execute("SET timescaledb.compress_truncate_behaviour = truncate_disabled")
    with ThreadPoolExecutor() as pool, holding_up_refreshes(ts):
        failure = pool.submit(ts.connect().error, "SELECT wr_refresh()")
        wait_for(lambda: is_waiting(ts))
        twins.compress(4)
    assert failure.result().sqlstate == "40001" and "compressed while" in failure.result()
    twins.assert_same()


@pytest.mark.parametrize("window", [tumbling("10 minutes", emit_empty=True), session("7 minutes")])
def test_random_histories(ts, window):
    """The chunks are divided by machine too."""
    rng = random.Random(f"{SEED}{window}")
    by_machine = "SELECT add_dimension('r', by_hash('machine', 2));"
    twins = Twins(ts, config(window, partition_by=["machine"]), [], before_rows=by_machine)
    for _ in range(6):
        for _ in range(rng.randint(1, 4)):
            number, first = rng.randrange(DAYS + 1), rng.uniform(0, DAYS)
            last = first + rng.choice([0.01, 0.2, 1.5])
            bounds = f"'r', newer_than => {day(number)}, older_than => {day(number + 1)}"
            match rng.randrange(7):
                case 0:
                    twins.write(f"INSERT INTO {{}} {readings(first, last, '1, 3', '11 minutes')}")
                case 1:
                    twins.write(f"UPDATE {{}} SET v = v + 1 WHERE {within(first, last)}")
                case 2:
                    twins.write(f"DELETE FROM {{}} WHERE v < 5 AND {within(first, last)}")
                case 3:
                    ts.execute(f"SELECT drop_chunks({bounds})")
                    twins.forget(number, number + 1)
                case 4:
                    ts.execute(f"SELECT decompress_chunk(chunk) FROM show_chunks({bounds}) chunk")
                case _:
                    ts.execute(f"SELECT compress_chunk(chunk) FROM show_chunks({bounds}) chunk")
        twins.assert_same()
