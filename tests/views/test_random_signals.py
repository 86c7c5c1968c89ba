"""Signals and measures by time over random rows in random storage order: the view equals the model."""

import os

import pytest
from scenarios import TIMES, assert_matches
from signal_scenarios import (
    PLAIN_FIELDS,
    PLAIN_WINDOWS,
    SIGNAL_FIELDS,
    SIGNAL_WINDOWS,
    Samples,
    signal_settings,
)
from support import create_view

import model

from .test_random import store

SEED = os.environ.get("WINDROW_SEED", "")


def check(db, samples, name: str, window: dict, fields: list[dict], settings: dict, count: int) -> None:
    rng = samples.rng
    rows = store(db, samples, count, rng.choice(["shuffled", "in_order"]), f"{name}_rows")
    if window["type"] == "count" or rng.random() < 0.4:
        settings = {**settings, "order_by": ["id"]}
    config = samples.config(window, fields, **settings)
    create_view(db, config, name, f"{name}_rows")
    assert_matches(db, name, model.view(config, rows), samples.times, f"{name} {settings}")


@pytest.mark.parametrize("kind", SIGNAL_WINDOWS)
def test_signals_equal_the_model(db, kind):
    for index, (name, fields) in enumerate(SIGNAL_FIELDS.items()):
        times = list(TIMES.values())[index % len(TIMES)]
        samples = Samples((SEED, db.engine, kind, name), times, ["a", "a", None])
        settings = signal_settings(samples.rng, is_tall=samples.rng.random() < 0.7)
        check(db, samples, name, SIGNAL_WINDOWS[kind], fields, settings, 200)


@pytest.mark.parametrize("kind", ["contiguous", "run", "count", "sliding"])
def test_signals_carry_on_from_batch_to_batch(db, kind):
    samples = Samples((SEED, db.engine, kind), machines=["a"], calm=20)
    fields = [*SIGNAL_FIELDS["samples"][6:10], *SIGNAL_FIELDS["held"][:2], *SIGNAL_FIELDS["rows"][:1]]
    check(db, samples, "w", SIGNAL_WINDOWS[kind], fields, signal_settings(samples.rng, is_tall=True), 2000)


@pytest.mark.parametrize("kind", PLAIN_WINDOWS)
def test_measures_of_plain_columns_equal_the_model(db, kind):
    for name, fields in PLAIN_FIELDS.items():
        samples = Samples((SEED, db.engine, kind, name), machines=["a", "a", None])
        check(db, samples, name, PLAIN_WINDOWS[kind], fields, {}, 150)
