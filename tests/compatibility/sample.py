"""Fills a database with one of everything that Windrow stores.

`readings` is the streams' source, partly purged and with changes pending. `complete` has all of its
rows, and is the views' source. `upcoming` holds rows for a later release to add, and `<kind>_expected`
what they lead to.
"""

from scenarios import AGGREGATES, MEASURES, STATISTICS, WINDOWS
from signal_scenarios import GOOD, SIGNAL_FIELDS, SIGNAL_WINDOWS, TAG_OF, VALUES, Samples
from support import create_stream, create_view, field

KINDS = ("cycle", "run", "dead_band", "session", "count_sliding", "tumbling", "sliding")
# Each aggregate, with its arguments.
STATES = {
    **dict.fromkeys(("count", "sum", "mean", "standard_deviation", "var_pop", "max", "median"), "x"),
    **dict.fromkeys(("range", "rms", "mode", "count_distinct", "approx_count_distinct"), "x"),
    **dict.fromkeys(("slope", "corr"), "x, weight"),
    "histogram": "x, 0, 5, 10",
    "approx_quantile": "x, 0.9",
}


def fill(db) -> None:
    readings = Samples("sample", machines=["a", "a", None], calm=25)

    def more(count):
        return [readings.stored(readings.next()) for _ in range(count)]

    first, pending = more(240), more(10)
    db.create_table("readings", readings.columns, first)
    db.create_table("complete", readings.columns, first + pending)
    db.create_table(
        "upcoming", readings.columns, [readings.stored(readings.at(readings.now - 70 * 10**6)), *more(20)]
    )
    db.execute("CREATE INDEX by_machine ON readings (machine, t)")
    _create_small_tables(db)

    configs = _configs(readings)
    for kind, settings in configs.items():
        create_view(db, settings, f"{kind}_view", "complete")
        alerts = [{"name": "busy", "when": "count > 20"}]
        logs = {"alerts": alerts, "events": {"per_aggregator": False}, "keep_log": "36500 days"}
        create_stream(db, {**settings, **logs}, f"{kind}_stream", "readings")
    db.execute("SELECT wr_purge('readings', '2023-11-14 22:15:00')")
    db.insert("readings", pending)
    db.execute("UPDATE shifts SET shift = 'night' WHERE shift = 'late'")

    db.execute("INSERT INTO complete SELECT * FROM upcoming")
    for kind in configs:
        db.execute(f"CREATE TABLE {kind}_expected AS SELECT * FROM {kind}_view")
    db.execute("DELETE FROM complete WHERE id IN (SELECT id FROM upcoming)")

    states = ", ".join(f"wr_{name}_state({arguments}) AS {name}" for name, arguments in STATES.items())
    db.execute(f"CREATE TABLE states AS SELECT machine, {states} FROM complete GROUP BY machine")
    db.execute("""SELECT wr_annotate('complete', 'x', '{"unit-of-measure": "celsius"}')""")


def _create_small_tables(db) -> None:
    db.create_table("prices", {"name": "text", "price": "double"}, [("run", 2.5), ("idle", 0.5)])
    db.create_table("shifts", {"starts": "time", "ends": "time", "shift": "text"})
    db.execute("""
        INSERT INTO shifts VALUES ('2023-11-14 22:10:00', '2023-11-14 22:20:00', 'early'),
                                  ('2023-11-14 22:20:00', '2023-11-15 06:00:00', 'late')""")


def _configs(readings) -> dict[str, dict]:
    def numbered(fields):
        return [{**each, "to_field": f"measure_{index}"} for index, each in enumerate(fields)]

    def config(window, fields, **settings):
        return readings.config(window, fields, order_by=["id"], **settings)

    signals = {name: {"tag": TAG_OF[name], "value": value, "max_hold": 200} for name, value in VALUES.items()}
    signals["state"]["min_duration"] = 20
    tall = {"tags": {"field": "tag", "good": GOOD}, "signals": signals}
    count = field("count", to="count")
    measured = [count, *numbered(sum((SIGNAL_FIELDS[way] for way in ("held", "by_time", "counters")), []))]
    calendar = {"type": "calendar", "table": "shifts", "from": "starts", "until": "ends"}
    return {
        **{kind: config(WINDOWS[kind], AGGREGATES + numbered(MEASURES)) for kind in KINDS},
        **{f"signal_{kind}": config(SIGNAL_WINDOWS[kind], measured, **tall) for kind in ("run", "sliding")},
        "statistics": config(
            SIGNAL_WINDOWS["cumulative"],
            [count, *numbered(STATISTICS)],
            outputs={"gain": "count - previous.count"},
        ),
        "shift": config(
            {**calendar, "columns": ["shift"]},
            [count, field("integral", to="cost", expression="amps * tariff.price")],
            lookups={"tariff": {"table": "prices", "on": {"name": "state"}}},
            live=True,
            **tall,
        ),
    }
