"""A key set to null is absent, and a hint names only what is near."""

import pytest
from support import config, field, refusal, select, tumbling

TEN = tumbling(10)
CHANGE = {"type": "change", "fields": ["v"]}


@pytest.fixture(autouse=True)
def readings(db):
    db.create_table("r", {"t": "integer", "v": "integer", "oil_temperature": "double"}, [(1, 3, 1.0)])


def test_null_is_absent(db):
    settings = config(
        tumbling(10, origin=None, gap=None),
        field("sum", "v", unit=None, q=None, expression=None, title=None),
        field("integral", "v", unit=None, method=None),
        computed={"w": None},
        field_types={"v": None},
        boundary_field=None,
        time_zone=None,
        unit=None,
    )
    assert select(db, settings) == select(db, config(TEN, field("sum", "v"), field("integral", "v")))


def test_hints(db):
    far = {
        '"on_drop"': config(TEN, field("increase", "v", wrap=65536)),
        '"from_field"': config(TEN, field("max", "v", range=[0, 1])),
        '"send_to_error"': config(TEN, on_record_error="skip"),
        '"median"': config(TEN, field("skewness", "v")),
        'no column "x"': config(TEN, field("max", "x")),
        'of a span window. The keys here are "type", "fields"': config({**CHANGE, "min_duration": 5}),
        "of a count or sliding window": config(tumbling(10, slide=5)),
        "of a session window": config(TEN, gap=5),
        "of the config itself": config(tumbling(10, time_zone="UTC")),
        "of slope or integral or time_in_state or increase": config(TEN, field("sum", "v", unit="1 hour")),
    }
    for words, settings in far.items():
        failure = refusal(db, settings)
        assert words in failure and "Did you mean" not in failure, str(failure)
    near = {
        "time_zone": config(TEN, timezone="UTC"),
        "partition_by": config(TEN, partition=["v"]),
        "min": config(TEN, field("minimum", "v")),
        "oil_temperature": config(TEN, field("max", "Temperature")),
    }
    for name, settings in near.items():
        assert f'Did you mean "{name}"?' in refusal(db, settings)
