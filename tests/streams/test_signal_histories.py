"""Seeded random histories leave a stream with signals equal to the model."""

import random

import pytest
from scenarios import TIMES
from signal_scenarios import (
    PLAIN_FIELDS,
    PLAIN_WINDOWS,
    SIGNAL_FIELDS,
    SIGNAL_WINDOWS,
    Samples,
    signal_settings,
)
from support import bag, create_view, tumbling

from .history import History
from .test_histories import LATENESS, SEED

WINDOWS = {**SIGNAL_WINDOWS, "until_now": tumbling(30, emit_empty="until_now")}


def play(db, seed, window, fields, lateness, has_signals=True, *, rounds=10, rows=30, batch=8, calm=5):
    rng = random.Random(f"{SEED}{db.engine}{seed}")
    samples = Samples(rng.random(), rng.choice(list(TIMES.values())), ["a"] * 4 + [None], calm)
    settings = dict(LATENESS[lateness])
    if has_signals:
        settings |= signal_settings(rng, is_tall=rng.random() < 0.7)
        settings["hold_until"] = rng.choice(["last_row", "now"])
    if window["type"] == "count" or rng.random() < 0.4:
        settings["order_by"] = ["id"]
    config = samples.config(window, rng.choice(fields), **settings)
    print(config)
    History(db, samples, config, rows, rng.random() < 0.5, batch).play(rounds, lateness != "corrected")

    follows_the_clock = window.get("emit_empty") == "until_now" or (
        settings.get("hold_until") == "now" and window["type"] in ("change", "span")
    )
    if lateness == "corrected" and not follows_the_clock:
        db.execute("SELECT wr_advance('s')")
        create_view(db, config)
        assert bag(db.rows("SELECT * FROM s")) == bag(db.rows("SELECT * FROM w"))


@pytest.mark.parametrize("lateness", LATENESS)
@pytest.mark.parametrize("kind", WINDOWS)
def test_short_history_with_signals(db, kind, lateness):
    play(db, (kind, lateness), WINDOWS[kind], list(SIGNAL_FIELDS.values()), lateness)


@pytest.mark.parametrize("lateness", ["purged", "final"])
@pytest.mark.parametrize("kind", PLAIN_WINDOWS)
def test_short_history_with_measures_by_time(db, kind, lateness):
    play(db, (kind, lateness), PLAIN_WINDOWS[kind], list(PLAIN_FIELDS.values()), lateness, False)


@pytest.mark.parametrize("lateness", ["corrected", "patient"])
@pytest.mark.parametrize("kind", ["contiguous", "run", "sliding"])
def test_long_history_with_signals(db, kind, lateness):
    fields = [*SIGNAL_FIELDS["samples"][8:10], *SIGNAL_FIELDS["held"][:2], SIGNAL_FIELDS["counters"][3]]
    play(db, (kind, lateness), WINDOWS[kind], [fields], lateness, rounds=5, rows=1000, batch=100, calm=30)
