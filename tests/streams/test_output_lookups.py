"""Outputs that read lookups, and the windows of a calendar that start together."""

import operator
import random

import pytest
from derived import strict
from plant import MACHINES, SHIFTS, Plant
from scenarios import TIMES, WINDOWS, Readings
from support import (
    assert_sound,
    config,
    create_stream,
    create_view,
    field,
    refresh,
    refusal,
    select,
    tumbling,
)

from model import Sql
from model.tables import with_lookups

from .history import History
from .test_table_histories import SEED, Editing

READ = {"plant": ["line", "factor"], "hall": ["site"], "stop": ["reason"], "price": ["cents"]}
CASES = {
    "tumbling": WINDOWS["tumbling_empty"],
    "run": WINDOWS["run"],
    "cycle": WINDOWS["cycle"],
    "calendar": SHIFTS,
}


class EditingOutputs(Editing):
    """Only the outputs read the lookups, so no row's correction can stand in for theirs."""

    def __init__(self, db, case: str, rows: int, batch: int, calm: int):
        rng = random.Random(f"{SEED}{db.engine}{case}{rows}")
        readings = Readings(
            rng.random(), rng.choice(list(TIMES.values())), MACHINES[: 1 if rows > 99 else 4], calm
        )
        self.plant = Plant(db, readings, reach=4 * rows + 200)
        made = {**self.plant.config("calendar"), "fields": [field("count"), field("max", "x")]}
        if case != "calendar":
            made["window"] = CASES[case]

        def at_start(name):
            return lambda row, _: with_lookups(made, {"state": None, **row}, READ)[name]

        factor, reason = at_start("plant.factor"), at_start("stop.reason")
        made["outputs"] = {
            "scaled": Sql(
                "count * plant.factor", lambda *rows: strict(operator.mul, rows[0]["count"], factor(*rows))
            ),
            "site": Sql("hall.site", at_start("hall.site")),
            "why": Sql("stop.reason", reason),
            "before": Sql("previous.count", lambda _, last: last["count"]),
        }
        if case == "run":
            made["outputs"]["cents"] = Sql("price.cents", at_start("price.cents"))
        made["having"] = Sql("coalesce(stop.reason, '') <> 'lunch'", lambda *rows: reason(*rows) != "lunch")
        self.edited = ["machines", "halls", "stops", "stops", "prices", *["shifts"] * (case == "calendar")]
        History.__init__(self, db, readings, made, rows, True, batch)
        create_view(db, made)
        self.has_view = True


@pytest.mark.parametrize("case", CASES)
def test_edits(db, case):
    EditingOutputs(db, case, rows=60, batch=8, calm=6).play(25)


def test_edits_of_a_history_with_many_segments(db):
    EditingOutputs(db, "run", rows=2000, batch=50, calm=100).play(8)


LIMITS = {"limits": {"table": "limits", "on": {"line": "line"}, "from": "starts", "until": "ends"}}
OVER = {"partition_by": ["line"], "lookups": LIMITS, "outputs": {"excess": "sum - limits.most"}}


def tables(db, rows, limits, most="integer"):
    db.create_table("r", {"t": "integer", "line": "text", "v": "integer"}, rows)
    db.execute("CREATE INDEX by_line ON r (line, t)")
    db.create_table("limits", {"line": "text", "starts": "integer", "ends": "integer", "most": most}, limits)


def test_an_edit_reaches_a_window_that_closes_many_checkpoints_later(db):
    tables(db, [(t, "a", 1) for t in range(15_000)], [("a", 0, None, 10)])
    create_stream(db, config(tumbling(7000), **OVER))
    db.insert("limits", [("a", 0 - 5, 1, 0), ("a", 6999, 7001, 100)])
    assert refresh(db) == 2
    assert db.column("SELECT excess FROM s ORDER BY t") == [6990, 6900, 990]


def test_a_window_that_is_not_final_follows_an_edit_from_before_the_horizon(db):
    tables(db, [(5, "a", 1), (105, "a", 2), (150, "a", 2), (106, "idle", 7)], [("a", 0, None, 1)])
    create_stream(db, config(tumbling(100), allowed_lateness=10, **OVER))
    db.insert("limits", [("a", 1, 101, 3), ("idle", 0, 101, 3)])
    db.execute("UPDATE limits SET most = 50 WHERE starts = 0 AND line = 'a'")
    refresh(db)
    assert db.rows("SELECT line, t, excess FROM s ORDER BY 1, 2") == [
        ("a", 0, 0),
        ("a", 100, 1),
        ("idle", 100, 4),
    ]
    assert_sound(db)


def test_imported_limits_are_numbers(db):
    tables(db, [(5, "a", 10)], [("a", 0, None, "9")], most="text")
    create_view(db, config(tumbling(100), **OVER))
    db.execute("UPDATE limits SET most = '9.5'")
    assert db.value("SELECT excess FROM w") == 0.5


def test_a_partition_that_is_looked_up_serves_as_a_key_and_by_its_name(db):
    tables(db, [(5, "a", 10)], [("a", 0, None, 4)])
    db.create_table("sizes", {"most": "integer", "label": "text"}, [(4, "small")])
    lookups = {**LIMITS, "size": {"table": "sizes", "on": {"most": "limits.most"}}}
    outputs = {"named": "size.label || limits.most"}
    made = config(tumbling(100), partition_by=["limits.most"], lookups=lookups, outputs=outputs)
    assert select(db, made, "most, named") == [(4, "small4")]


def test_a_lookup_on_the_signal_that_cuts_the_runs(db):
    rows = [(0, "line", "a"), (5, "other", "x"), (10, "line", "b"), (30, "line", "a"), (35, "other", "y")]
    db.create_table("r", {"t": "integer", "tag": "text", "value": "text"}, rows)
    columns = {"line": "text", "starts": "integer", "ends": "integer", "most": "integer"}
    db.create_table("limits", columns, [("a", 0, 20, 4), ("b", 0, None, 7)])
    signals = {"tags": {"field": "tag", "value": "value"}, "signals": {"line": {}, "other": {}}}
    outputs = {"excess": "duration - limits.most"}
    made = config(
        {"type": "change", "fields": ["line"]}, field("duration"), lookups=LIMITS, outputs=outputs, **signals
    )
    create_stream(db, made)
    assert db.rows("SELECT line, excess FROM s ORDER BY t") == [("a", 6), ("b", 13), ("a", None)]
    db.execute("UPDATE limits SET ends = NULL")
    assert refresh(db) == 2
    assert db.value("SELECT excess FROM s WHERE t = 30") == 1


def test_refusals(db):
    tables(db, [], [])
    failure = refusal(db, config(tumbling(100), **{**OVER, "partition_by": []}))
    assert '$.outputs.excess: it reads a lookup on "line", which may differ' in failure
    assert 'Did you mean "most"' in refusal(db, config(tumbling(100), **OVER, having="limits.mosst > 0"))


def test_entries_that_start_together_have_their_own_order_and_alerts(db):
    tables(db, [(1, "a", 5), (15, "a", 10)], [])
    columns = {"starts": "integer", "ends": "integer", "job": "text"}
    db.create_table("jobs", columns, [(0, 20, "z"), (0, 20, "y"), (0, 10, "z"), (0, None, "open")])
    window = {"type": "calendar", "table": "jobs", "from": "starts", "until": "ends", "columns": ["job"]}
    outputs = {"after": "previous.job || previous.window_end"}
    create_stream(db, config(window, outputs=outputs, alerts=[{"name": "much", "when": "sum > 8"}]))
    assert db.rows("SELECT job, window_end, after FROM s ORDER BY 2, 1") == [
        ("z", 10, None),
        ("open", 15, "z20"),
        ("y", 20, "z10"),
        ("z", 20, "y20"),
    ]
    assert db.value("SELECT count(*) FROM s_events") == 3

    # All grow, one goes and one comes. Only the new one has not had its alert.
    db.execute("DELETE FROM s_events; UPDATE jobs SET job = 'zz' WHERE job = 'y'")
    db.insert("r", [(16, "a", 1)])
    refresh(db)
    assert [body["row"]["job"] for body in db.column("SELECT body FROM s_events")] == ["zz"]
    assert_sound(db)
