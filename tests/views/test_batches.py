"""No result depends on where one batch of rows ends and the next begins."""

import pytest
from scenarios import BASIC, MEASURES, PATH, WINDOWS, Readings, assert_matches
from support import assert_sound, config, create_stream, create_view, field, refresh, tumbling

import model
from model import Sql

# Long texts fill a batch after a few rows.
PADDING = field("count", to="padded", expression=Sql(f"'{'x' * 4000}' || id", lambda row: 1))
FIELDS = [*BASIC, *MEASURES[1:], PATH, PADDING]


@pytest.mark.parametrize("kind", WINDOWS)
def test_short_batches_of_rows_that_often_tie(db, kind):
    readings = Readings(kind, machines=["a"])
    rows = [readings.next() for _ in range(150)]
    db.create_table("r", readings.columns, map(readings.stored, rows))
    settings = readings.config(WINDOWS[kind], FIELDS, order_by=["id"] if kind.startswith("count") else [])
    create_view(db, settings)
    assert_matches(db, "w", model.view(settings, rows), readings.times)


def test_an_instant_may_be_longer_than_a_batch(db):
    rows = [(0, 1)] + [(5, v) for v in range(3000, 0, -1)] + [(7, 2)]
    db.create_table("r", {"t": "integer", "v": "integer"}, rows)
    create_view(db, config(tumbling(10), field("count"), field("integral", "v"), field("increase", "v")))
    assert db.rows("SELECT count, integral, increase FROM w") == [(3002, 5 + 2 * 3000, 2999 + 2)]


def test_a_column_may_change_its_type_within_a_batch(sqlite):
    values = [None, 1, 2, 3, 0.5, None, 4, "7", 2.25, 5]
    sqlite.execute("CREATE TABLE r (t integer, v)")
    sqlite.insert("r", list(enumerate(values)))
    create_view(sqlite, config(tumbling(10), field("sum", "v"), field("count", "v"), field("max", "v")))
    assert sqlite.rows("SELECT sum, count, max FROM w") == [(24.75, 8, 7)]


def test_a_custom_aggregate_may_hold_a_subquery_or_give_null(db):
    db.create_table("r", {"t": "integer", "v": "integer"}, list(enumerate([1, 2, 3, 4, 5, 6])))
    nested = field("custom", to="nested", lift="v", combine="(SELECT a * 10 + b)")
    restarting = field("custom", to="restarting", lift="v", combine="nullif(a + b, 6)")
    create_view(db, config(tumbling(10), nested, restarting))
    assert db.rows("SELECT nested, restarting FROM w") == [(123456, 15)]


def test_alerts_keep_their_order_among_other_events(db):
    db.create_table("r", {"t": "integer", "v": "integer"})
    alerts = [{"name": "third", "when": "sum % 3 = 0"}]
    create_stream(db, config(tumbling(1), alerts=alerts, events={}))
    db.insert("r", [(t, t) for t in range(400)])
    refresh(db)
    kinds = db.column("SELECT type FROM s_events ORDER BY event_id")
    closed = "rolling.window.aggregator"
    assert kinds == [kind for t in range(400) for kind in [closed] * (t < 399) + ["alert"] * (t % 3 == 0)]
    assert_sound(db)
