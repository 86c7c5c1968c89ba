"""What streams with signals do besides equalling the model."""

from support import assert_sound, config, create_stream, field, objects, refresh, status, tumbling

TALL = {"t": "integer", "tag": "text", "v": "double"}
SIGNALS = {"tags": {"field": "tag", "value": "v"}, "signals": {"slow": {}, "fast": {}}}
PRODUCT = config(tumbling(100), field("time_weighted_mean", to="mean", expression="slow * fast"), **SIGNALS)


def test_a_late_sample_costs_the_windows_up_to_its_next(db):
    rows = [(t, "fast", 1.0) for t in range(20_000)] + [(t, "slow", 2.0) for t in (0, 5_300)]
    db.create_table("r", TALL, sorted(rows))
    db.execute("CREATE INDEX by_time ON r (t)")
    create_stream(db, PRODUCT)
    segments = "SELECT since, CAST({} AS text) FROM _wr_segments_s WHERE since > 7e9 ORDER BY since"
    segments = segments.format("xmin" if db.is_postgres else "rowid")
    before = db.rows(segments)
    db.insert("r", [(5_000, "slow", 4.0)])
    assert refresh(db) == 6
    assert db.column("SELECT t FROM s WHERE mean = 4 ORDER BY t") == [5_000, 5_100, 5_200]
    assert len(before) > 10
    assert db.rows(segments) == before
    assert_sound(db)


def test_a_value_outlives_the_purge_of_its_sample(db, restore):
    db.create_table("r", TALL, [(0, "slow", 2.0), (0, "fast", 1.0), (150, "fast", 3.0)])
    create_stream(db, PRODUCT)
    assert db.value("SELECT wr_purge('r', 120)") == 2
    copy = restore(db)
    copy.insert("r", [(300, "fast", 0.0), (125, "fast", 5.0)])
    refresh(copy)
    assert copy.rows("SELECT t, mean FROM s WHERE window_complete ORDER BY t") == [(0, 2), (100, 6)]


def test_a_row_that_is_no_sample_moves_no_watermark_and_is_never_late(db):
    db.create_table("r", TALL, [(1000, "fast", 1.0)])
    create_stream(db, {**PRODUCT, "allowed_lateness": 10})
    before = status(db)["watermark"]
    db.insert("r", [(5000, "other", 1.0), (0, "other", 1.0)])
    assert refresh(db) == 0
    assert status(db)["watermark"] == before
    assert db.rows("SELECT * FROM s_rejects") == []


def test_an_open_stop_grows_with_the_watermark(db):
    db.create_table("r", TALL, [(0, "slow", 1.0), (10, "slow", 0.0)])
    stops = config({"type": "span", "opens": "slow = 0"}, field("duration"), hold_until="now", **SIGNALS)
    create_stream(db, stops)
    for now in (25, 70):
        db.execute("SELECT wr_advance('s', ?)", now)
        assert db.rows("SELECT t, window_end, duration FROM s") == [(10, now, now - 10)]


def test_a_long_silence_holds_until_now_and_takes_a_late_sample(db):
    db.create_table("r", TALL, [(0, "slow", 2.0)])
    signals = {**SIGNALS, "signals": {"slow": {"max_hold": 4_005}}, "hold_until": "now"}
    create_stream(db, config(tumbling(10, emit_empty="until_now"), field("integral", "slow"), **signals))
    total = "SELECT count(*), sum(integral) FROM s WHERE window_complete"
    for now, area in ((3_000, 6_000), (9_000, 8_010)):
        db.execute("SELECT wr_advance('s', ?)", now)
        assert db.row(total) == (now // 10, area)
    db.insert("r", [(8_000, "slow", 1.0)])
    refresh(db)
    assert db.row(total) == (900, 9_010)
    assert_sound(db)


def test_a_stream_by_arrival_has_signals(db):
    db.create_table("r", TALL)
    cycles = {"type": "boundary", "field": "fast"}
    create_stream(db, config(cycles, field("count"), field("last", "slow"), time_field=None, **SIGNALS))
    db.insert("r", [(0, "slow", 7.0), (0, "other", 1.0)])
    refresh(db)
    db.insert("r", [(0, "fast", 1.0)])
    refresh(db)
    assert db.rows("SELECT count, last, window_complete FROM s") == [(2, 7, 1)]


def test_rebuilding_and_dropping_leave_no_helper_behind(db):
    db.create_table("r", TALL, [(0, "slow", 2.0), (0, "fast", 3.0), (100, "fast", 1.0)])
    before = objects(db)
    create_stream(db, PRODUCT)
    for expression, mean in (("slow", 2), ("slow + fast", 5)):
        fields = [field("time_weighted_mean", to="mean", expression=expression)]
        db.execute("SELECT wr_rebuild('s', ?)", {**PRODUCT, "fields": fields})
        assert db.column("SELECT mean FROM s WHERE t = 0") == [mean]
    db.execute("SELECT wr_drop('s')")
    assert objects(db) == before
