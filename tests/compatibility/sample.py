"""Fills a database with one of everything that Windrow stores.

`readings` is the streams' source, partly purged and with changes pending. `complete` has all of its
rows, and is the views' source. `upcoming` holds rows for a later release to add, and `<kind>_expected`
what they lead to.
"""

from scenarios import AGGREGATES, MEASURES, WINDOWS, Readings
from support import create_stream, create_view

KINDS = ("cycle", "run", "dead_band", "session", "count_sliding", "tumbling", "sliding")
STATES = ("count", "sum", "mean", "standard_deviation", "var_pop", "max", "median")


def fill(db) -> None:
    readings = Readings("sample", machines=["a", "a", None], calm=25)

    def more(count):
        return [readings.stored(readings.next()) for _ in range(count)]

    first, pending = more(240), more(10)
    db.create_table("readings", readings.columns, first)
    db.create_table("complete", readings.columns, first + pending)
    db.create_table(
        "upcoming", readings.columns, [readings.stored(readings.at(readings.now - 70 * 10**6)), *more(20)]
    )
    db.execute("CREATE INDEX by_machine ON readings (machine, t)")

    fields = AGGREGATES + [{**each, "to_field": f"measure_{index}"} for index, each in enumerate(MEASURES)]
    for kind in KINDS:
        settings = readings.config(WINDOWS[kind], fields, order_by=["id"])
        create_view(db, settings, f"{kind}_view", "complete")
        alerts = [{"name": "busy", "when": "count > 20"}]
        logs = {"alerts": alerts, "events": {"per_aggregator": False}, "keep_log": "36500 days"}
        create_stream(db, {**settings, **logs}, f"{kind}_stream", "readings")
    db.execute("SELECT wr_purge('readings', '2023-11-14 22:15:00')")
    db.insert("readings", pending)

    db.execute("INSERT INTO complete SELECT * FROM upcoming")
    for kind in KINDS:
        db.execute(f"CREATE TABLE {kind}_expected AS SELECT * FROM {kind}_view")
    db.execute("DELETE FROM complete WHERE id IN (SELECT id FROM upcoming)")

    states = ", ".join(f"wr_{name}_state(x) AS {name}" for name in STATES)
    db.execute(f"CREATE TABLE states AS SELECT machine, {states} FROM complete GROUP BY machine")
    db.execute("""SELECT wr_annotate('complete', 'x', '{"unit-of-measure": "celsius"}')""")
