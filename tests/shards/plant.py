"""A table of readings that is spread over shards, and one plain table of the same rows to compare with."""

import random
from dataclasses import dataclass

from support import bag, field, session, sliding, tumbling

from harness.postgres import Postgres

COLUMNS = "machine text, ts timestamptz, v double precision, state text, flag boolean"
MACHINES = ["can", "lid", "box", "tray", "it's", 'a "b",\\', "cap", "jar"]


def config(window=None, *fields, **settings):
    return {
        "time_field": "ts",
        "partition_by": ["machine"],
        "window": window or tumbling("1 hour"),
        "fields": list(fields or [field("sum", "v"), field("count")]),
        **settings,
    }


HOURLY = config()
CONFIGS = {
    "hourly": HOURLY,
    "cycles": config(
        {"type": "boundary", "field": "flag"},
        field("median", "v"),
        field("unique", "state"),
        field("mean", "v", group_by="state"),
    ),
    "measures": config(
        sliding("2 hours", "1 hour", emit_empty=True),
        field("time_weighted_mean", "v"),
        field("time_in_state", "state"),
    ),
    "sessions": config(
        session("4 minutes"),
        field("max", "v"),
        field("min", "v"),
        outputs=[{"to_field": "spread", "expression": "max - min"}],
        having="max > 0",
    ),
}


def readings(count, seed=0, machines=MACHINES):
    """Within the first ten hours of 2024, in no order."""
    rng = random.Random(seed)

    def row():
        ts = f"2024-01-01 {rng.randrange(10):02}:{rng.randrange(60):02}:{rng.uniform(0, 59):09.6f}Z"
        return rng.choice(machines), ts, rng.gauss(0, 1e3), rng.choice(["run", "idle"]), rng.random() < 0.1

    return [row() for _ in range(count)]


@dataclass
class Plant:
    """The coordinator `db` has the sharded table `r`, and `plain`."""

    db: Postgres
    shards: list[Postgres]

    def insert(self, rows):
        for table in ("r", "plain"):
            self.db.insert(table, rows)

    def change(self, sql):
        for table in ("r", "plain"):
            self.db.execute(sql.format(table))

    def distribute(self, config=HOURLY, kind="view", name="w"):
        """Also makes `expected`, the ordinary view of that config on the plain table."""
        self.db.execute("SELECT wr_distribute(?, 'r', ?, ?)", name, config, kind)
        self.db.execute("SELECT wr_replace('expected', 'plain', ?)", config)

    def assert_right(self, name="w", where="true"):
        expected = self.db.records(f"SELECT * FROM expected WHERE {where}")
        assert expected and bag(self.db.records(f"SELECT * FROM {name} WHERE {where}")) == bag(expected)

    def objects(self):
        """The relations and triggers on each server."""
        query = """SELECT relname FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'v', 'f')
            UNION ALL SELECT tgname FROM pg_trigger WHERE starts_with(tgname, '_wr') ORDER BY 1"""
        return [db.column(query) for db in (self.db, *self.shards)]

    def refusal(self, config=HOURLY, kind="view", source="r"):
        before = self.objects()
        failure = self.db.error("SELECT wr_distribute('refused', ?, ?, ?)", source, config, kind)
        assert self.objects() == before
        return failure

    def parts(self):
        return [shard.column("SELECT name FROM wr_list()") for shard in self.shards]


def add_server(db, name, shard):
    address = f"host '{shard.cluster.host}', port '{shard.cluster.port}', dbname '{shard.name}'"
    db.execute(f"CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS ({address})")
    db.execute(f"CREATE USER MAPPING FOR CURRENT_USER SERVER {name} OPTIONS (user 'postgres')")


def add_partition(db, server, shard, bounds, name=None, table="readings", parent="r"):
    shard.execute(f"CREATE TABLE {table} ({COLUMNS}); CREATE INDEX ON {table} (machine, ts)")
    db.execute(f"""CREATE FOREIGN TABLE {name or f"r_{server}"} PARTITION OF {parent} {bounds}
        SERVER {server} OPTIONS (table_name '{table}', batch_size '1000')""")
