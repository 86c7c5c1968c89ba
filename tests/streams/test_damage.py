"""Side tables that were damaged, or written by a later release, give errors and never a crash."""

import json
import random
import zlib

import pytest
from scenarios import AGGREGATES, MEASURES, WINDOWS, Readings
from support import SIMPLE, assert_sound, bag, config, create_stream, objects, refresh, tumbling


def side_table(db, role):
    return min((name for name in objects(db) if str(name).startswith(f"_wr{role}")), key=len)


def sealed(contents: bytes) -> bytes:
    return contents + zlib.crc32(contents).to_bytes(4, "little")


@pytest.fixture
def stream(db):
    db.create_table("r", SIMPLE, [(1, 1), (11, 2)])
    create_stream(db, config(tumbling(10)))
    db.insert("r", [(12, 4)])
    return db


@pytest.mark.parametrize("place", ["definition", "progress"])
def test_a_later_format_is_refused_and_can_be_dropped(stream, place):
    metadata = side_table(stream, "_stream")
    ((stored,),) = stream.raw(f"SELECT {place} FROM {metadata}")
    later = (
        json.dumps({**json.loads(stored), "format": 99})
        if place == "definition"
        else sealed(b"\x63" + stored[1:-4])
    )
    stream.execute(f"UPDATE {metadata} SET {place} = ?", later)
    failure = stream.error("SELECT wr_refresh('s')")
    assert "version 99" in failure and "is expected" in failure and "Upgrade" in failure
    stream.execute("SELECT wr_drop('s'); INSERT INTO r VALUES (13, 8)")
    assert stream.rows("SELECT * FROM wr_list()") == []


def test_a_damaged_checkpoint_is_an_error_that_a_rebuild_mends(stream):
    segments = side_table(stream, "_segments")
    body = stream.value(f"SELECT body FROM {segments}")
    flips = [body[:at] + bytes([body[at] ^ 4]) + body[at + 1 :] for at in range(len(body))]
    for damaged in flips + [body[:length] for length in range(len(body))]:
        stream.execute(f"UPDATE {segments} SET body = ?", damaged)
        assert "wr_rebuild" in stream.error("SELECT wr_refresh('s')")
    stream.execute("SELECT wr_rebuild('s')")
    assert stream.column("SELECT sum FROM s ORDER BY t") == [1, 6]
    assert_sound(stream)


@pytest.mark.parametrize("role", ["_segments", "_pending", "_rows"])
def test_a_stream_that_lost_a_side_table_is_an_error_and_can_be_dropped(stream, role):
    stream.execute("DELETE FROM r WHERE t = 1")
    kind = "VIEW" if role == "_rows" else "TABLE"
    stream.execute(f"DROP {kind} {side_table(stream, role)}" + " CASCADE" * stream.is_postgres)
    assert stream.error("SELECT wr_refresh('s')")
    stream.execute("SELECT wr_drop('s'); INSERT INTO r VALUES (13, 8)")
    assert stream.rows("SELECT * FROM wr_list()") == []


@pytest.mark.parametrize("kind", ["cycle", "run", "session", "count_sliding", "sliding_uneven"])
def test_changed_bytes_under_a_right_checksum_cause_no_crash(db, kind):
    readings, rng = Readings(kind, machines=["a"]), random.Random(kind)
    db.create_table("r", readings.columns, [readings.stored(readings.next()) for _ in range(6)])
    create_stream(db, readings.config(WINDOWS[kind], AGGREGATES + MEASURES[1:5]))
    db.insert("r", [readings.stored(readings.next()) for _ in range(6)])
    before = bag(db.rows("SELECT * FROM s"))
    places = [(side_table(db, "_segments"), "body")] * 4 + [(side_table(db, "_stream"), "progress")]
    refused = 0
    for _ in range(100):
        table, column = rng.choice(places)
        contents = bytearray(db.value(f"SELECT {column} FROM {table}")[:-4])
        contents[rng.randrange(len(contents))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
        db.execute("BEGIN")
        db.execute(f"UPDATE {table} SET {column} = ?", sealed(bytes(contents)))
        try:
            refresh(db)
        except db.Error as error:
            failure = db.failure(error)
            assert "panic" not in failure and "internal" not in failure and failure.sqlstate != "XX000", (
                failure
            )
            refused += 1
        db.execute("ROLLBACK")
    assert refused
    assert bag(db.rows("SELECT * FROM s")) == before
