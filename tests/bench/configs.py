"""A view for each kind of config, with the same job in the best SQL that we know for DuckDB."""

from dataclasses import dataclass

from support import field, tumbling

from . import data

HOURLY = {"time_field": "ts", "partition_by": ["machine"], "window": tumbling("1 hour")}
BASIC = [field("count"), *(field(name, "temperature") for name in ("mean", "min", "max"))]
WEIGHTED = [field("time_weighted_mean", "temperature", "mean"), field("integral", "temperature")]
HEAT = "CASE WHEN temperature > 90 THEN 'hot' ELSE 'normal' END"
STATES = ("run", "idle", "fault")
HOUR = "epoch_us(ts) // 3600000000"


@dataclass
class Table:
    """The readings, with other columns. Each has its type and its SQL over a reading."""

    name: str
    columns: dict[str, tuple[str, str]]
    scan: str = "count(machine), count(ts), sum(temperature), count(cycle_end)"
    rows_to_a_time: int = 1

    def query(self, engine: str, count: int) -> str:
        step = data.MACHINES * self.rows_to_a_time
        seconds = f"{data.START} + (i - i % {step}) / {step} * {data.STEP}"
        time = data.time(engine, seconds)
        own = {name: sql for name, (_, sql) in self.columns.items()}
        columns = {
            "machine": f"'m' || (i % {data.MACHINES})",
            "ts": time,
            "temperature": data.TEMPERATURE,
            "cycle_end": data.CYCLE_END,
        }
        listed = ", ".join(f"{sql} AS {name}" for name, sql in {**columns, **own}.items())
        return f"SELECT {listed.replace('$time', time)} FROM {data.numbers(engine, 0, count)}"

    def types(self) -> dict[str, str]:
        return {**data.COLUMNS, **{name: kind for name, (kind, _) in self.columns.items()}}


# A state lasts for 30 readings.
_TURN = f"((i - i % {30 * data.MACHINES}) / {30 * data.MACHINES} + i % {data.MACHINES}) % 7"
_STATE = f"CASE {_TURN} WHEN 2 THEN 'idle' WHEN 4 THEN 'idle' WHEN 5 THEN 'fault' ELSE 'run' END"
_AS_TEXT = {
    "ts": "substr(CAST($time AS text), 1, 19)",
    "temperature": f"CAST({data.TEMPERATURE} AS text)",
    "cycle_end": f"CASE WHEN {data.CYCLE_END} THEN '1' ELSE '0' END",
}

READINGS = Table("readings", {})
WITH_STATES = Table(
    "with_states", {"state": ("text", _STATE)}, "count(machine), count(ts), sum(temperature), count(state)"
)
TIED = Table("tied", {}, rows_to_a_time=2)
DECIMALS = Table("decimals", {"temperature": ("numeric", f"CAST({data.TEMPERATURE} AS numeric(5, 2))")})
IMPORTED = Table(
    "imported",
    {name: ("text", sql) for name, sql in _AS_TEXT.items()},
    "count(machine), count(ts), sum(CAST(temperature AS double precision)), count(cycle_end)",
)


@dataclass
class Case:
    """`results` is SQL over the view. The queries for DuckDB give `machine`, `start` and `r0`, `r1`, …"""

    work: str
    table: Table
    config: dict
    results: list[str]
    duckdb: list[str]
    is_measure: bool = False
    is_custom: bool = False


def hourly(fields: list[dict]) -> dict:
    return {**HOURLY, "fields": fields}


def by_hour(source: str, *results: str, hour: str = HOUR) -> str:
    listed = ", ".join(f"{sql} AS r{at}" for at, sql in enumerate(results))
    return f"SELECT machine, {hour} AS start, {listed} FROM {source} GROUP BY ALL"


def basic(source: str, value: str = "temperature", hour: str = HOUR) -> str:
    functions = (f"CAST({name}({value}) AS double)" for name in ("avg", "min", "max"))
    return by_hour(source, "count(*)", *functions, hour=hour)


def stretches(table: str, order: str = "ts") -> str:
    """A reading falls on each hour, which spares the SQL the cutting of stretches."""
    following = f"lead(epoch_us(ts)) OVER (PARTITION BY machine ORDER BY {order})"
    return f"(SELECT *, ({following} - epoch_us(ts)) / 1e6 AS length FROM {table})"


def weighted(source: str) -> str:
    area = "sum(temperature * length)"
    return by_hour(source, f"{area} / sum(length)", f"coalesce({area}, 0)")


def members(column: str, names) -> list[str]:
    return [f"CAST(\"{column}\" ->> '{name}' AS double precision)" for name in names]


def spans() -> list[str]:
    results = "count(*) AS r0, avg(temperature) AS r1, max(temperature) AS r2"
    # DuckDB's running `count(*) FILTER` takes quadratic time.
    closings = "sum(CAST(temperature < 62 AS integer)) OVER w"
    latest = "max(CASE WHEN {} THEN ts END) OVER w".format
    running = "WINDOW w AS (PARTITION BY machine ORDER BY ts ROWS UNBOUNDED PRECEDING)"
    edges = """
        SELECT machine, ts, temperature > 98 AS opens FROM readings WHERE temperature > 98 OR temperature < 62
        QUALIFY opens IS DISTINCT FROM lag(opens) OVER (PARTITION BY machine ORDER BY ts)"""
    return [
        f"""SELECT machine, min(ts) AS start, {results} FROM (
                SELECT *, {closings} AS span, {latest("temperature > 98")} AS opened,
                       {latest("temperature < 62")} AS closed
                FROM readings {running})
            WHERE opened > coalesce(closed, '2000-01-01') GROUP BY machine, span""",
        f"""SELECT r.machine, e.ts AS start, {results}
            FROM readings AS r ASOF JOIN ({edges}) AS e ON r.machine = e.machine AND r.ts >= e.ts
            WHERE opens GROUP BY ALL""",
    ]


_BASIC_RESULTS = ["count", "mean", "min", "max"]
CASES = [
    Case("count, mean, min, max", READINGS, hourly(BASIC), _BASIC_RESULTS, [basic("readings")]),
    Case(
        "time-weighted mean and integral",
        READINGS,
        hourly(WEIGHTED),
        ["mean", "integral"],
        [weighted(stretches("readings"))],
        is_measure=True,
    ),
    Case(
        "time in state",
        WITH_STATES,
        hourly([field("time_in_state", "state")]),
        members("time_in_state", STATES),
        [by_hour(stretches("with_states"), *(f"sum(length) FILTER (WHERE state = '{x}')" for x in STATES))],
        is_measure=True,
    ),
    Case(
        "median and 95th percentile",
        READINGS,
        hourly([field("median", "temperature"), field("quantile", "temperature", q=0.95)]),
        ["median", "quantile"],
        [
            by_hour("readings", "median(temperature)", "quantile_cont(temperature, 0.95)"),
            f"""SELECT machine, start, r0[1] AS r0, r0[2] AS r1
                FROM ({by_hour("readings", "quantile_cont(temperature, [0.5, 0.95])")})""",
        ],
    ),
    Case(
        "fields with filters",
        READINGS,
        hourly(
            [
                field("count", filter="temperature > 90"),
                field("mean", "temperature", filter="temperature < 80"),
                field("max", "temperature", filter="NOT cycle_end"),
            ]
        ),
        ["count", "mean", "max"],
        [
            by_hour(
                "readings",
                "count(*) FILTER (WHERE temperature > 90)",
                "avg(temperature) FILTER (WHERE temperature < 80)",
                "max(temperature) FILTER (WHERE NOT cycle_end)",
            )
        ],
    ),
    Case(
        "spans by SQL",
        READINGS,
        {
            **hourly([field("count"), field("mean", "temperature"), field("max", "temperature")]),
            "window": {"type": "span", "opens": "temperature > 98", "closes": "temperature < 62"},
        },
        ["count", "mean", "max"],
        spans(),
    ),
    Case(
        "a custom aggregate",
        READINGS,
        hourly([field("custom", lift="temperature * temperature", combine="a + b", lower="sqrt(a)")]),
        ["custom"],
        [by_hour("readings", "sqrt(sum(temperature * temperature))")],
        is_custom=True,
    ),
    Case(
        "`group_by` a state",
        WITH_STATES,
        hourly([field("mean", "temperature", group_by="state")]),
        members("mean", STATES),
        [by_hour("with_states", *(f"avg(temperature) FILTER (WHERE state = '{x}')" for x in STATES))],
    ),
    Case(
        "`group_by` SQL that changes from row to row",
        READINGS,
        hourly([field("mean", "temperature", group_by=HEAT)]),
        members("mean", ("hot", "normal")),
        [by_hour("readings", *(f"avg(temperature) FILTER (WHERE temperature {x} 90)" for x in (">", "<=")))],
    ),
    Case(
        "time-weighted mean and integral, tied times",
        TIED,
        hourly(WEIGHTED),
        ["mean", "integral"],
        [
            weighted(stretches("tied", "ts, temperature")),
            weighted(
                stretches("(SELECT machine, ts, max(temperature) AS temperature FROM tied GROUP BY ALL)")
            ),
        ],
        is_measure=True,
    ),
    Case("count, mean, min, max of `numeric`", DECIMALS, hourly(BASIC), _BASIC_RESULTS, [basic("decimals")]),
    Case(
        "count, mean, min, max, imported as text",
        IMPORTED,
        hourly(BASIC),
        _BASIC_RESULTS,
        [basic("imported", "CAST(temperature AS double)", hour="substr(ts, 1, 13)")],
    ),
]
