"""The benchmark's table, with the same values in both engines."""

ROWS = 2_000_000
MACHINES = 50
START = 1_704_067_200  # 2024-01-01
STEP = 10  # seconds between a machine's readings
COLUMNS = {"machine": "text", "ts": "time", "temperature": "double", "cycle_end": "flag"}
# A number below 1,000,003 that looks random, for the row number `i`.
NOISE = "((i * i % 1000003) * 7919 + i * 104729) % 1000003"
TEMPERATURE = f"CAST(6000 + {NOISE} % 4001 AS double precision) / 100"
CYCLE_END = f"{NOISE} % 40 = 0"


def numbers(engine: str, first: int, count: int) -> str:
    """A table of `count` row numbers `i`, from `first` on."""
    last = first + count - 1
    if engine != "sqlite":
        return f"generate_series({first}::bigint, {last}) AS n(i)"
    counter = f"SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last}"
    return f"(WITH RECURSIVE n(i) AS ({counter}) SELECT i FROM n)"


def time(engine: str, seconds: str) -> str:
    return f"datetime({seconds}, 'unixepoch')" if engine == "sqlite" else f"to_timestamp({seconds})"


def readings(engine: str, first: int, count: int, machines: int = MACHINES) -> str:
    """A query for `count` readings from number `first` on: machines take turns, about 40 rows to a cycle."""
    seconds = f"{START} + (i - i % {machines}) / {machines} * {STEP}"
    return f"""
        SELECT 'm' || (i % {machines}) AS machine, {time(engine, seconds)} AS ts,
               {TEMPERATURE} AS temperature, {CYCLE_END} AS cycle_end
        FROM {numbers(engine, first, count)}"""


def create(db, table: str, count: int, machines: int = MACHINES, shuffled: bool = False) -> None:
    """A table of readings with an index on (machine, ts)."""
    db.create_table(table, COLUMNS)
    order = "ORDER BY random()" if shuffled else ""
    db.execute(f"INSERT INTO {table} {readings(db.engine, 0, count, machines)} {order}")
    db.execute(f"CREATE INDEX {table}_by_machine ON {table} (machine, ts)")
    db.execute(f"VACUUM (FREEZE, ANALYZE) {table}" if db.is_postgres else f"ANALYZE {table}")


def fill(db, table: str, columns: dict[str, str], query: str) -> None:
    """A table without an index."""
    db.create_table(table, columns)
    db.execute(f"INSERT INTO {table} {query}")
    db.execute(f"VACUUM (FREEZE, ANALYZE) {table}" if db.is_postgres else f"ANALYZE {table}")
