"""wr_bucket, wr_bucket_end and wr_hop. core/tests/time_grid.rs covers every clock change."""

NEW_YORK = "America/New_York"

# size, zone, origin, time, start, end
GRID = [
    ("1 hour", NEW_YORK, None, "2024-11-03 05:30", "2024-11-03 05:00", "2024-11-03 06:00"),
    ("1 hour", NEW_YORK, None, "2024-11-03 06:30", "2024-11-03 06:00", "2024-11-03 07:00"),
    ("90 min", NEW_YORK, None, "2024-11-03 06:00", "2024-11-03 05:30", "2024-11-03 08:00"),
    ("1 day", NEW_YORK, None, "2024-11-03 12:00", "2024-11-03 04:00", "2024-11-04 05:00"),
    ("15 min", "Europe/Vienna", None, "2025-10-26 00:50", "2025-10-26 00:45", "2025-10-26 01:00"),
    ("15 min", "Europe/Vienna", None, "2025-10-26 01:05", "2025-10-26 01:00", "2025-10-26 01:15"),
    ("1 hour", "Asia/Amman", "00:15", "2021-03-25 21:45", "2021-03-25 21:15", "2021-03-25 22:00"),
    ("1 hour", "Asia/Amman", "00:15", "2021-03-25 22:00", "2021-03-25 22:00", "2021-03-25 22:15"),
    ("1 hour", "Asia/Amman", "00:15", "2021-03-25 22:15", "2021-03-25 22:15", "2021-03-25 23:15"),
    ("1 day", "Pacific/Apia", None, "2011-12-30 09:59", "2011-12-29 10:00", "2011-12-30 10:00"),
    ("1 day", "Pacific/Apia", None, "2011-12-30 10:00", "2011-12-30 10:00", "2011-12-31 10:00"),
    ("15 min", None, None, "2024-01-01 08:09", "2024-01-01 08:00", "2024-01-01 08:15"),
    ("6 hours", None, None, "2024-01-01 10:10", "2024-01-01 06:00", "2024-01-01 12:00"),
    ("8 hours", None, "06:00", "2024-01-02 05:59", "2024-01-01 22:00", "2024-01-02 06:00"),
    ("1 day", "+05:30", None, "2024-01-01 20:00", "2024-01-01 18:30", "2024-01-02 18:30"),
    ("1 week", None, None, "2024-01-07 23:00", "2024-01-01 00:00", "2024-01-08 00:00"),
    ("7 days", None, "2030-01-06", "2024-01-07 23:00", "2024-01-07 00:00", "2024-01-14 00:00"),
    ("3 months", None, None, "1969-12-31 23:00", "1969-10-01 00:00", "1970-01-01 00:00"),
    ("1 month", None, "2024-01-31", "2024-03-30 00:00", "2024-02-29 00:00", "2024-03-31 00:00"),
    ("1 year", "Europe/Berlin", None, "2023-12-31 23:30", "2023-12-31 23:00", "2024-12-31 23:00"),
]


def test_the_grid_with_settings_that_change_by_the_row(db):
    columns = {"n": "integer", "size": "text", "zone": "text", "origin": "text", "ts": "time"}
    db.create_table("t", columns, [(n, *case[:3], f"{case[3]}:00") for n, case in enumerate(GRID)])
    query = (
        "SELECT wr_bucket(ts, size, zone, origin), wr_bucket_end(ts, size, zone, origin) FROM t ORDER BY n"
    )
    assert db.rows(query) == [(f"{start}:00", f"{end}:00") for *_, start, end in GRID]


def test_the_repeated_hour_is_two_windows(db):
    db.create_table("t", {"ts": "time"}, [(f"2022-11-06 0{5 + n // 60}:{n % 60:02}:00",) for n in range(180)])
    assert db.column("SELECT count(*) FROM t GROUP BY wr_bucket(ts, '1 hour', 'America/Chicago')") == [60] * 3


def test_numbers_stay_numbers(db):
    starts = [db.value(f"SELECT wr_bucket({time}, '7 seconds')") for time in (-8, -7, -1, 6, 7)]
    assert starts == [-14, -7, -7, 0, 7] and all(type(start) is int for start in starts)
    assert db.raw("SELECT wr_bucket(?, 0.25)", 7.3)[0][0] == 7.25


def test_null_gives_null_or_no_row(db):
    assert db.row("SELECT wr_bucket(NULL, '1 day'), wr_bucket_end(5, NULL)") == (None, None)
    assert db.rows("SELECT * FROM wr_hop(NULL, 10, 5)") == db.rows("SELECT * FROM wr_hop(1, NULL, 5)") == []


def test_they_serve_in_indexes_and_generated_columns(db):
    day = "wr_bucket(ts, '1 day', 'Asia/Tokyo')"
    db.execute(f"CREATE TABLE t (ts timestamptz, day timestamptz GENERATED ALWAYS AS ({day}) STORED)")
    db.execute("CREATE INDEX by_hour ON t (wr_bucket_end(ts, '1 hour'))")
    db.execute("INSERT INTO t (ts) VALUES ('2024-01-01 16:00:00Z')")
    assert db.value("SELECT day FROM t") == "2024-01-01 15:00:00"


def test_sliding_windows_in_a_join(db):
    rows = [(5, 4), (7, 2), (9, 5), (11, 3), (13, 1), (17, 6)]
    db.create_table("t", {"ts": "integer", "size": "integer"}, rows)
    query = "SELECT window_start, window_end, sum(size) FROM t, wr_hop(ts, 10, 5) GROUP BY 1, 2 ORDER BY 1"
    assert db.rows(query) == [(0, 10, 11), (5, 15, 15), (10, 20, 10), (15, 25, 6)]
    either = "SELECT count(*) FROM t, wr_hop(ts, 10, 5, 'UTC') WHERE window_start = 0 OR window_end = 25"
    assert db.value(either) == 4


def test_sliding_windows_of_odd_sizes(db):
    assert db.rows("SELECT * FROM wr_hop(10, 7, 3)") == [(6, 13), (9, 16)]
    assert db.rows("SELECT * FROM wr_hop(11, 2, 5)") == [(10, 12)]
    assert db.rows("SELECT * FROM wr_hop(12, 2, 5)") == []


def test_days_follow_the_clock_and_hours_the_edges(db):
    last = (
        f"SELECT min(window_end) FROM wr_hop('2024-11-03 04:00', ?, ?, '{NEW_YORK}') WHERE window_start = ?"
    )
    for size, slide, end in [
        ("1 day", "1 hour", "05"),
        ("24 hours", "1 hour", "04"),
        ("24 hours", "6h", "05"),
    ]:
        assert db.value(last, size, slide, "2024-11-03 04:00:00") == f"2024-11-04 {end}:00:00"


def test_the_limit_of_sliding_windows(db):
    assert db.value("SELECT count(*) FROM wr_hop(0, 100000, 1)") == 100_000
    error = db.error("SELECT * FROM wr_hop(0, '1 year', '1 ms')")
    assert "wr_hop" in error and "limit is 100,000" in error


def test_bad_origins(db):
    for origin in ["dawn", "2024-01-01 06:00Z", "25:00"]:
        assert "is not an origin" in db.error("SELECT wr_bucket(0, 60, 'UTC', ?)", origin)


def test_result_types(pg):
    for given, returned in {
        "timestamptz '2024-01-01'": "timestamp with time zone",
        "timestamp '2024-01-01'": "timestamp without time zone",
        "date '2024-01-01'": "timestamp without time zone",
        "'2024-01-01'": "text",
        "1": "bigint",
        "1.5": "numeric",
        "1.5::float8": "double precision",
    }.items():
        query = f"SELECT pg_typeof(wr_bucket({given}, 60))::text, pg_typeof(window_end)::text"
        assert pg.row(f"{query} FROM wr_hop({given}, 60, 60)") == (returned, returned)
    assert pg.value("SELECT wr_bucket(99999999999.999999, '10 us')::text") == "99999999999.99999"
    assert "Cast the time" in pg.error("SELECT wr_bucket(3, 2.5)")


def test_the_session_zone_plays_no_part(pg):
    pg.execute("SET timezone = 'Asia/Tokyo'")
    assert pg.value("SELECT wr_bucket(timestamptz '2024-01-01 20:00Z', '1 day')") == "2024-01-01 00:00:00"
    assert pg.value("SELECT wr_seconds(timestamp '2024-01-01', timestamptz '2024-01-01Z')") == 0


def test_a_variable_is_not_taken_for_a_constant(pg):
    pg.execute(
        """CREATE FUNCTION starts() RETURNS SETOF bigint LANGUAGE plpgsql AS $$
           DECLARE size float8; BEGIN
             FOREACH size IN ARRAY '{10, 7, 60}'::float8[] LOOP RETURN NEXT wr_bucket(100, size); END LOOP;
           END $$"""
    )
    assert pg.column("SELECT starts()") == [100, 98, 60]


def test_a_missing_argument(sqlite):
    assert "slide is missing" in sqlite.error("SELECT * FROM wr_hop(0, 10)")
