"""The cycle job: as a view, and in the best plain SQL that we know for each engine."""

import math

FUNCTIONS = ("min", "max", "mean", "standard_deviation", "first", "last")
FIELDS = [{"function": name, "from_field": "temperature", "to_field": f"t_{name}"} for name in FUNCTIONS]
OUTPUTS = [field["to_field"] for field in FIELDS]
BASE = {"time_field": "ts", "partition_by": ["machine"], "fields": FIELDS}
CONFIG = {**BASE, "boundary_field": "cycle_end", "emit_window": "when_complete"}

DEVIATION = {
    "postgres": "coalesce(stddev_samp(temperature), 0)",
    "duckdb": "coalesce(stddev_samp(temperature), 0)",
    "sqlite": "coalesce(sqrt(abs(sum(temperature * temperature) - sum(temperature) * avg(temperature))"
    " / (count(*) - 1)), 0)",
}


def summed_up(query: str) -> str:
    """One row that needs every value of the result, so that no time goes into fetching."""
    return f"SELECT count(*), {', '.join(f'sum({name})' for name in OUTPUTS)} FROM ({query}) AS result"


def in_full(query: str) -> str:
    return f"SELECT machine, {', '.join(OUTPUTS)} FROM ({query}) AS result ORDER BY machine, ts"


def alike(ours: list, theirs: list) -> bool:
    """Equality, but for the cancellation in plain SQL's standard deviation."""
    return len(ours) == len(theirs) and all(
        a == b or math.isclose(a, b, rel_tol=1e-7, abs_tol=1e-5)
        for our_row, their_row in zip(ours, theirs, strict=True)
        for a, b in zip(our_row, their_row, strict=True)
    )


def plain_queries(engine: str, table: str) -> dict[str, str]:
    """Ways to write the job whose results do not depend on the plan. The benchmark takes the fastest."""
    statistics = f"""min(temperature) AS t_min, max(temperature) AS t_max, avg(temperature) AS t_mean,
        {DEVIATION[engine]} AS t_standard_deviation"""
    numbered = f"""(
        SELECT *, sum(CAST(cycle_end AS integer)) OVER (
            PARTITION BY machine ORDER BY ts ROWS UNBOUNDED PRECEDING) - CAST(cycle_end AS integer) AS cycle
        FROM {table}) AS r"""
    by_cycle = "GROUP BY machine, cycle HAVING max(CAST(cycle_end AS integer)) = 1"
    ends = f"""(
        SELECT machine, ts AS until, temperature AS t_last,
               lag(ts, 1, '1970-01-01') OVER (PARTITION BY machine ORDER BY ts) AS since
        FROM {table} WHERE cycle_end) AS e"""
    in_cycle = "r.machine = e.machine AND r.ts > e.since AND r.ts <= e.until"

    def at(time):
        return f"(SELECT temperature FROM {table} AS r WHERE r.machine = c.machine AND r.ts = c.{time})"

    def in_order(first, last):
        return f"""SELECT machine, min(ts) AS ts, {statistics}, {first} AS t_first, {last} AS t_last
            FROM {numbered} {by_cycle}"""

    if engine == "duckdb":
        first, last = "arg_min(temperature, ts)", "arg_max(temperature, ts)"
        return {
            "a running count": in_order(first, last),
            "an ASOF join": f"""
                SELECT r.machine, min(ts) AS ts, {statistics}, {first} AS t_first, {last} AS t_last
                FROM {table} AS r ASOF JOIN (SELECT machine, ts AS until FROM {table} WHERE cycle_end) AS e
                ON r.machine = e.machine AND r.ts <= e.until GROUP BY r.machine, e.until""",
        }
    queries = {
        "a running count": f"""
            SELECT c.*, {at("ts")} AS t_first FROM (
                SELECT machine, min(ts) AS ts, {statistics},
                       max(temperature) FILTER (WHERE cycle_end) AS t_last
                FROM {numbered} {by_cycle}) AS c"""
    }
    if engine == "postgres":
        queries["ordered arrays"] = in_order(
            "(array_agg(temperature ORDER BY ts))[1]", "max(temperature) FILTER (WHERE cycle_end)"
        )
        queries["a range for each flag"] = f"""
            SELECT c.*, {at("ts")} AS t_first FROM (
                SELECT e.machine, e.t_last, z.* FROM {ends},
                LATERAL (SELECT min(ts) AS ts, {statistics} FROM {table} AS r WHERE {in_cycle}) AS z) AS c"""
    else:
        queries["a range for each flag"] = f"""
            SELECT c.*, {at("ts")} AS t_first FROM (
                SELECT e.machine, e.t_last, min(ts) AS ts, {statistics}
                FROM (SELECT * FROM {ends} ORDER BY machine, until LIMIT -1) AS e
                CROSS JOIN {table} AS r ON {in_cycle} GROUP BY e.machine, e.until) AS c"""
    return queries
