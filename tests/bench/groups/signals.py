"""Signals from a tall table, beside a bare scan, plain SQL and DuckDB."""

from support import create_view, field, tumbling

from .. import data
from ..duck import Duck
from ..memory import peak_megabytes
from ..runner import at_most, close, faster

SCAN = "SELECT count(machine), count(ts), count(tag), sum(value), count(label) FROM tall"
BASE = {"time_field": "ts", "partition_by": ["machine"], "tags": {"field": "tag", "value": "value"}}
ENERGY = {
    **BASE,
    "signals": {"volts": "tag0", "amps": "tag1", "state": {"tag": "tag2", "value": "label"}},
    "window": tumbling("1 hour"),
    "fields": [field("integral", to="wh", expression="volts * amps", filter="state = 'run'", unit="1 hour")],
}
CYCLES = {
    **BASE,
    "signals": {"done": "tag3", **{name: f"tag{4 + at}" for at, name in enumerate("abcd")}},
    "boundary_field": "done",
    "fields": [field("mean", name, name) for name in "abcd"],
}


def run(bench):
    with Duck(bench, {"tall": samples("duckdb", bench.rows, tags=8)}) as duck:
        for db in bench.databases():
            create(db, "tall", bench.rows, tags=8)
            db.execute("CREATE INDEX tall_by_tag ON tall (machine, tag, ts)")
            work, rivals = "hourly energy from three signals", (plain_energy(db), duck_energy())
            compare(bench, (db, duck), work, ENERGY, "sum(wh)", rivals)
            work, rivals = "cycles by one tag, with four means", (plain_cycles(), duck_cycles())
            compare(bench, (db, duck), work, CYCLES, "count(*), sum(a), sum(b), sum(c), sum(d)", rivals)
            memory(bench, db)
            many_signals(bench, db)
            db.execute("DROP TABLE tall")


def samples(engine: str, count: int, tags: int) -> str:
    """Each machine logs one tag a second, in turn. `tag2` is a state, and `tag3` ends a cycle."""
    over, noise = "//" if engine == "duckdb" else "/", data.NOISE
    second = f"(i {over} {data.MACHINES})"
    tag, time = f"{second} % {tags}", data.time(engine, f"{data.START} + {second}")
    is_idle = f"({second} {over} 300 + i % {data.MACHINES}) % 5 = 0"
    return f"""
        SELECT 'm' || (i % {data.MACHINES}) AS machine, {time} AS ts, 'tag' || ({tag}) AS tag,
               CASE WHEN {tag} = 2 THEN NULL WHEN {tag} = 3 THEN CASE WHEN {noise} % 40 = 0 THEN 1 ELSE 0 END
                    ELSE {data.TEMPERATURE} END AS value,
               CASE WHEN {tag} <> 2 THEN NULL WHEN {is_idle} THEN 'idle' ELSE 'run' END AS label
        FROM {data.numbers(engine, 0, count)}"""


def create(db, table: str, count: int, tags: int) -> None:
    columns = {"machine": "text", "ts": "time", "tag": "text", "value": "double", "label": "text"}
    data.fill(db, table, columns, samples(db.engine, count, tags))


def compare(bench, engines, work: str, config: dict, totals: str, rivals) -> None:
    (db, duck), (queries, duck_queries) = engines, rivals
    create_view(db, config, "signals", "tall")
    ours, summed_up = f"SELECT {totals} FROM signals", f"SELECT {totals} FROM ({{}}) AS z".format
    bench.compare(db, work, ours, "a bare scan", SCAN, at_most(1.2 if db.is_postgres else 1.7), same=None)
    if bench.wants(f"{work} plain SQL"):
        way = min(queries, key=lambda way: bench.seconds(db, summed_up(queries[way])))
        bench.compare(db, work, ours, f"plain SQL: {way}", summed_up(queries[way]), faster(10), close)
    duck.compare(db, work, ours, "tall", map(summed_up, duck_queries), db.is_postgres)
    db.execute("SELECT wr_drop('signals')")


def duck_energy() -> list[str]:
    """As the plain SQL, these need not cut stretches."""
    signals = {"volts": ("tag0", "value"), "amps": ("tag1", "value"), "state": ("tag2", "label")}
    rows = "FROM tall WHERE tag IN ('tag0', 'tag1', 'tag2') WINDOW w AS (PARTITION BY machine ORDER BY ts)"
    length = "(lead(epoch_us(ts)) OVER w - epoch_us(ts)) / 1e6 AS length"
    carried = ", ".join(
        f"last_value(CASE WHEN tag = '{tag}' THEN {column} END IGNORE NULLS) OVER w AS {name}"
        for name, (tag, column) in signals.items()
    )
    joined = " ".join(
        f"ASOF JOIN (SELECT machine, ts, {column} AS {name} FROM tall WHERE tag = '{tag}') AS {tag} "
        "USING (machine, ts)"
        for name, (tag, column) in signals.items()
    )
    sources = (
        f"(SELECT machine, ts, {length}, {carried} {rows})",
        f"(SELECT machine, ts, {length} {rows}) {joined}",
    )
    total = "sum(volts * amps * length) / 3600 AS wh"
    return [
        f"SELECT {total} FROM {source} WHERE state = 'run' GROUP BY machine, epoch_us(ts) // 3600000000"
        for source in sources
    ]


def duck_cycles() -> list[str]:
    means = ", ".join(f"avg(value) FILTER (WHERE tag = 'tag{4 + at}') AS {x}" for at, x in enumerate("abcd"))
    ends = "SELECT machine, ts FROM tall WHERE tag = 'tag3' AND value = 1"
    return [
        plain_cycles()["a running count"],
        f"""SELECT {means} FROM tall AS r ASOF LEFT JOIN ({ends}) AS e
            ON r.machine = e.machine AND r.ts <= e.ts
            WHERE tag >= 'tag3' GROUP BY r.machine, e.ts""",
    ]


def plain_energy(db) -> dict[str, str]:
    """A sample of volts falls on each hour, which spares these the cutting of stretches."""
    seconds = "date_part('epoch', ts)" if db.is_postgres else "unixepoch(ts)"
    hour = "date_bin('1 hour', ts, '2000-01-01')" if db.is_postgres else "substr(ts, 1, 13)"
    rows = "FROM tall WHERE tag IN ('tag0', 'tag1', 'tag2') WINDOW w AS (PARTITION BY machine ORDER BY ts)"
    length = f"lead({seconds}) OVER w - {seconds} AS length"
    signals = {"volts": ("tag0", "value"), "amps": ("tag1", "value"), "state": ("tag2", "label")}
    found = ", ".join(
        f"(SELECT {column} FROM tall AS s WHERE s.machine = tall.machine AND s.tag = '{tag}' "
        f"AND s.ts <= tall.ts ORDER BY s.ts DESC LIMIT 1) AS {name}"
        for name, (tag, column) in signals.items()
    )
    counted = ", ".join(
        f"count(*) FILTER (WHERE tag = '{tag}') OVER w AS n_{tag}" for tag, _ in signals.values()
    )
    carried = ", ".join(
        f"max(CASE WHEN tag = '{tag}' THEN {column} END) OVER (PARTITION BY machine, n_{tag}) AS {name}"
        for name, (tag, column) in signals.items()
    )
    numbered = f"SELECT *, {length}, {counted} {rows}"
    ways = {
        "index lookups": f"SELECT machine, ts, {length}, {found} {rows}",
        "window functions": f"SELECT machine, ts, length, {carried} FROM ({numbered}) AS y",
    }
    total = "sum(volts * amps * length) / 3600 AS wh"
    return {
        way: f"SELECT {total} FROM ({query}) AS x WHERE state = 'run' GROUP BY machine, {hour}"
        for way, query in ways.items()
    }


def plain_cycles() -> dict[str, str]:
    means = ", ".join(f"avg(value) FILTER (WHERE tag = 'tag{4 + at}') AS {x}" for at, x in enumerate("abcd"))
    is_end = "tag = 'tag3' AND value = 1"
    # DuckDB's running `count(*) FILTER` takes quadratic time.
    numbered = f"""
        SELECT machine, tag, value,
               sum(CASE WHEN {is_end} THEN 1 ELSE 0 END)
                 OVER (PARTITION BY machine ORDER BY ts ROWS UNBOUNDED PRECEDING)
                 - CASE WHEN {is_end} THEN 1 ELSE 0 END AS cycle
        FROM tall WHERE tag >= 'tag3'"""
    ends = f"""
        SELECT machine, ts FROM tall WHERE {is_end}
        UNION SELECT machine, max(ts) FROM tall GROUP BY machine"""
    ranged = ", ".join(
        f"(SELECT avg(value) FROM tall WHERE machine = e.machine AND tag = 'tag{4 + at}' "
        f"AND ts > e.since AND ts <= e.ts) AS {name}"
        for at, name in enumerate("abcd")
    )
    since = "coalesce(lag(ts) OVER (PARTITION BY machine ORDER BY ts), '2000-01-01') AS since"
    return {
        "a running count": f"SELECT {means} FROM ({numbered}) AS y GROUP BY machine, cycle",
        "index ranges": f"SELECT {ranged} FROM (SELECT *, {since} FROM ({ends}) AS y) AS e",
    }


def memory(bench, db) -> None:
    work, beside = "hourly energy from three signals: memory", "a tenth of the rows"
    if bench.wants(f"{work} {beside}"):
        create(db, "short", bench.rows // 10, tags=8)
        peaks = []
        for table in ("tall", "short"):
            create_view(db, ENERGY, "signals", table)
            peaks.append(peak_megabytes(db, "SELECT sum(wh) FROM signals"))
            db.execute("SELECT wr_drop('signals')")
        bench.report(db, work, peaks[0], beside, peaks[1], at_most(1.5), unit="MB")
        db.execute("DROP TABLE short")


def many_signals(bench, db) -> None:
    work, beside = "hourly means of 500 signals", "those of 8"
    if not bench.wants(f"{work} {beside}"):
        return
    create(db, "many", bench.rows, tags=500)
    for table, count in (("many", 500), ("tall", 8)):
        names = [f"tag{number}" for number in range(count)]
        fields = [field("mean", name, name) for name in names]
        config = {
            **BASE,
            "signals": {name: {} for name in names},
            "window": tumbling("1 hour"),
            "fields": fields,
        }
        create_view(db, config, f"{table}_means", table)
    ours, theirs = (f"SELECT sum(tag5) FROM {table}_means" for table in ("many", "tall"))
    hour = "date_bin('1 hour', ts, '2000-01-01')" if db.is_postgres else "substr(ts, 1, 13)"
    means = f"SELECT avg(value) AS mean FROM many WHERE tag = 'tag5' GROUP BY machine, {hour}"
    assert close(db.rows(ours), db.rows(f"SELECT sum(mean) FROM ({means}) AS z"))
    bench.compare(db, work, ours, beside, theirs, at_most(2), same=None)
    db.execute("SELECT wr_drop('many_means'); SELECT wr_drop('tall_means'); DROP TABLE many")
