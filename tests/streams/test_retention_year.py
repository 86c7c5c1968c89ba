"""PostgreSQL: a year of daily partitions, of which a week is kept."""

import os
import random

from scenarios import Times, assert_matches
from support import SUM, assert_sound, config, create_stream, field, refresh, session, sliding

from model.terms import SECOND
from model.view import view

SEED = os.environ.get("WINDROW_SEED", "")
DAY, KEPT = 86_400, 7
RESTARTS = {100: "before the drop", 250: "with rows pending"}
CONFIGS = {
    "s": config(sliding(DAY, DAY // 2), SUM, field("median", "v"), partition_by=["machine"]),
    "z": config(session(5000), SUM, partition_by=["machine"], allowed_lateness=(KEPT + 1) * DAY),
}
ROWS_READ = """SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid))
    FROM pg_class WHERE relkind = 'r' AND relname ~ '^(r[0-9]+|[sz]|_wr_(segments|pending)_.)$'"""
BYTES_KEPT = """SELECT (SELECT sum(length(body)) FROM (TABLE _wr_segments_s UNION ALL TABLE _wr_segments_z) x)
    + (SELECT sum(length(progress)) FROM (TABLE _wr_stream_s UNION ALL TABLE _wr_stream_z) x)"""


def test_results_stay_right_and_the_cost_flat(new_cluster):
    rng, cluster = random.Random(SEED), new_cluster()
    pg = cluster.create_database()
    pg.execute("CREATE TABLE r (t bigint, machine int, v bigint) PARTITION BY RANGE (t)")
    pg.execute("CREATE INDEX ON r (machine, t)")
    for name, settings in CONFIGS.items():
        create_stream(pg, settings, name)
    accepted, too_late, rows_read, bytes_kept, frozen, notices = [], 0, [], [], 0, []

    def connect():
        db = cluster.connect(pg.name)
        db.connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        return db

    def restart_if(moment: str):
        if RESTARTS.get(day) != moment:
            return pg
        cluster.kill()
        cluster.start()
        return connect()

    pg = connect()
    for day in range(365):
        start = day * DAY
        # One machine stands still in summer.
        machines = [1] if 150 <= day < 230 else [1, 2]
        rows = [(start + t, m, rng.randrange(100)) for m in machines for t in rng.sample(range(DAY), 20)]
        rows += [(rng.randrange(frozen, start + 1), rng.choice(machines), 7) for _ in range(2)]
        accepted += rows
        if frozen and day % 10 == 0:
            rows, too_late = [*rows, (frozen - 1, 1, 1000)], too_late + 1
        pg.execute(f"CREATE TABLE r{day} PARTITION OF r FOR VALUES FROM ({start}) TO ({start + DAY})")
        pg.insert("r", rows)
        pg = restart_if("with rows pending")

        pg.execute("BEGIN")
        before = pg.value(ROWS_READ)
        pg.execute("SELECT wr_refresh()")
        if day >= KEPT:
            # It lies within a window, and the partition that holds it stays for a day more.
            frozen = start - KEPT * DAY + DAY + 1000
            assert pg.value("SELECT wr_freeze('r', ?)", frozen) == 2
        rows_read.append(pg.value(ROWS_READ) - before)
        pg.execute("COMMIT")
        pg = restart_if("before the drop")
        if day >= KEPT:
            pg.execute(f"DROP TABLE r{day - KEPT}")
        bytes_kept.append(pg.value(BYTES_KEPT))

    assert refresh(pg) == 0 and notices == []
    assert pg.value("SELECT min(t) FROM r") >= (365 - KEPT) * DAY
    records = [{"id": n, "t": t * SECOND, "machine": m, "v": v} for n, (t, m, v) in enumerate(accepted)]
    for name, settings in CONFIGS.items():
        expected = view(settings, records, max(record["t"] for record in records))
        assert_matches(pg, name, expected, Times("integer", SECOND))
        assert pg.value(f"SELECT count(*) FROM {name}_rejects") == too_late
        assert_sound(pg, name)
    february, december = slice(31, 62), slice(-31, None)
    assert 0 < sum(rows_read[december]) < 1.25 * sum(rows_read[february])
    assert max(bytes_kept[december]) < 1.25 * max(bytes_kept[february])
