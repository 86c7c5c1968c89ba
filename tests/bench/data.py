"""The benchmark's table, with the same values in both engines."""

ROWS = 2_000_000
MACHINES = 50
START = 1_704_067_200  # 2024-01-01
STEP = 10  # seconds between a machine's readings
COLUMNS = {"machine": "text", "ts": "time", "temperature": "double", "cycle_end": "flag"}


def readings(engine: str, first: int, count: int, machines: int = MACHINES) -> str:
    """A query for `count` readings from number `first` on: machines take turns, about 40 rows to a cycle."""
    last = first + count - 1
    seconds = f"{START} + (i - i % {machines}) / {machines} * {STEP}"
    noise = "((i * i % 1000003) * 7919 + i * 104729) % 1000003"
    if engine == "sqlite":
        counter = f"SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last}"
        numbers = f"(WITH RECURSIVE n(i) AS ({counter}) SELECT i FROM n)"
        time = f"datetime({seconds}, 'unixepoch')"
    else:
        numbers, time = f"generate_series({first}::bigint, {last}) AS n(i)", f"to_timestamp({seconds})"
    return f"""
        SELECT 'm' || (i % {machines}) AS machine, {time} AS ts,
               CAST(6000 + {noise} % 4001 AS double precision) / 100 AS temperature,
               {noise} % 40 = 0 AS cycle_end
        FROM {numbers}"""


def create(db, table: str, count: int, machines: int = MACHINES, shuffled: bool = False) -> None:
    """A table of readings with an index on (machine, ts)."""
    db.create_table(table, COLUMNS)
    order = "ORDER BY random()" if shuffled else ""
    db.execute(f"INSERT INTO {table} {readings(db.engine, 0, count, machines)} {order}")
    db.execute(f"CREATE INDEX {table}_by_machine ON {table} (machine, ts)")
    db.execute(f"VACUUM (FREEZE, ANALYZE) {table}" if db.is_postgres else f"ANALYZE {table}")
