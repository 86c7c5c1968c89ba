"""The sketches keep their stated error, and have one state in any order, split or engine."""

import math
import random
import statistics
import struct
import sys
import zlib

import pytest

QS = [0, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999, 1]


def any_bits(rng):
    (x,) = struct.unpack("<d", rng.randbytes(8))
    return x if math.isfinite(x) else 0.0


def worst_for_rounding(rng):
    """Just on either side of the first point where a number of bits rounds up."""
    halfway = math.ldexp(1 + 2.0 ** -rng.randint(1, 15), rng.randint(-9, 9))
    return math.nextafter(halfway, rng.choice([0, halfway, math.inf]))


SHAPES = {
    "skewed": lambda rng: rng.lognormvariate(0, 6),
    "heavy_tail": lambda rng: rng.paretovariate(0.3),
    "signed": lambda rng: rng.choice([0.0, -0.0, rng.gauss(0, 1), -rng.expovariate(1e-6)]),
    "any_bits": any_bits,
    "worst_for_rounding": worst_for_rounding,
    "subnormal": lambda rng: rng.randint(-(2 ** rng.randint(0, 54)), 2**20) * 5e-324,
    "greatest": lambda rng: rng.choice([-1, 1]) * sys.float_info.max * rng.choice([1, rng.uniform(0.9, 1)]),
}


def load(db, values, kind="double"):
    db.create_table("t", {"i": "integer", "x": kind}, list(enumerate(values)))


def merged(db, call, parts):
    return db.value(f"SELECT wr_merge(s) FROM (SELECT {call} AS s FROM t GROUP BY {parts}) AS z")


@pytest.mark.parametrize("shape", SHAPES)
def test_quantiles_are_within_their_error(pg, sqlite, shape):
    rng = random.Random(shape)
    values = [SHAPES[shape](rng) for _ in range(4000)]
    ordered, qs = sorted(values), QS + [rng.random() for _ in range(30)]
    load(pg, values)
    load(sqlite, ordered)
    for error in (0.5, 0.0625, 0.01, 0.0001):
        call = f"wr_approx_quantile_state(x, 0.5, {error})"
        state = pg.value(f"SELECT {call} FROM t")
        assert state == merged(sqlite, call, "i / 300") == merged(pg, call, "i % 11")
        for q in qs:
            true = ordered[max(math.ceil(q * len(values)), 1) - 1]
            found = sqlite.value("SELECT wr_quantile_of(?, ?)", state, q)
            assert found == true or abs(found - true) / abs(true) <= error, (error, q)


def test_small_integers_and_infinities_stay_as_they_are(db):
    values = [-math.inf, *range(-128, 129), math.inf]
    load(db, values)
    assert db.column("SELECT wr_approx_quantile(x, 0.5) FROM t GROUP BY i ORDER BY i") == values


def test_a_quantile_sketch_does_not_grow_with_its_rows(db):
    load(db, [10 ** (i / 10_000 - 3) for i in range(60_000)])
    assert db.value("SELECT length(wr_approx_quantile_state(x, 0.5)) FROM t") < 3000


def test_any_quantile_of_an_exact_state(db):
    load(db, random.Random(1).sample(range(1000), 99))
    for stored, name in (("median(x)", "quantile"), ("quantile(x, 1)",) * 2, ("quantile_disc(x, 0)",) * 2):
        state, name = "wr_" + stored.replace("(", "_state("), name.split("(")[0]
        for q in QS:
            read, direct = db.row(f"SELECT wr_quantile_of({state}, {q}), wr_{name}(x, {q}) FROM t")
            assert read == direct
    assert db.value("SELECT wr_quantile_of(wr_quantile_disc_state('a', 0), 1, CAST(NULL AS text))") == "a"
    empty = "SELECT wr_quantile_of(wr_median_state(x), 1), wr_quantile_of(NULL, 1) FROM t WHERE false"
    assert db.row(empty) == (None, None)
    assert "wr_mean has no quantiles" in db.error("SELECT wr_quantile_of(wr_mean_state(1), 0.5)")
    for q in ("95", "NULL"):
        assert "between 0 and 1" in db.error(f"SELECT wr_quantile_of(wr_median_state(1), {q})")


def test_up_to_1024_distinct_values_are_counted_exactly(db):
    load(db, [i // 2 for i in range(2048)], "integer")
    counts = db.column("SELECT wr_approx_count_distinct(x) OVER (ORDER BY i) FROM t ORDER BY i")
    assert counts == [i // 2 + 1 for i in range(2048)]


# Regular keys, on which a weak hash fails.
KEYS = {
    "serial": "i",
    "high_bits": "i * 1099511627776",
    "fractions": "CAST(i AS double precision) / 1000",
    "text": "'lot ' || i",
}


@pytest.mark.parametrize("key", KEYS)
def test_the_standard_error_of_a_distinct_count(pg, key):
    """Each value comes twice, or the count of rows would cap the estimate."""
    errors, start = [], 0
    for size, groups in ((1100, 40), (8000, 12), (40_000, 5), (200_000, 1)):
        numbers = (
            f"generate_series({start}::bigint, {start + size * groups - 1}) AS i, (VALUES (1), (2)) AS v"
        )
        query = f"SELECT wr_approx_count_distinct({KEYS[key]}) FROM {numbers} GROUP BY (i - {start}) / {size}"
        errors += [estimate / size - 1 for estimate in pg.column(query)]
        start += size * groups
    assert math.sqrt(statistics.fmean(error**2 for error in errors)) < 0.01
    assert abs(statistics.fmean(errors)) < 0.003 and max(map(abs, errors)) < 0.03


@pytest.mark.parametrize("distinct", [1024, 1025, 20_000])
def test_a_distinct_count_has_one_small_state(pg, sqlite, distinct):
    values = [f"lot {i % distinct}" for i in range(30_000)]
    load(pg, values, "text")
    load(sqlite, random.Random(1).sample(values, len(values)), "text")
    call = "wr_approx_count_distinct_state(x)"
    states = {merged(db, call, parts) for db in (pg, sqlite) for parts in ("i * 0", "i % 3", "i / 500")}
    assert len(states) == 1 and len(states.pop()) < 16_000


def test_a_distinct_count_forgets_the_rows_that_leave_its_frame(db):
    load(db, [min(i, 3000) for i in range(5000)], "integer")
    counts = db.column("SELECT wr_approx_count_distinct(x) OVER (ORDER BY i ROWS 1499 PRECEDING) FROM t")
    for i in (1499, 2700, 3400, 3600, 4999):
        rows = f"i BETWEEN {i - 1499} AND {i}"
        assert counts[i] == db.value(f"SELECT wr_approx_count_distinct(x) FROM t WHERE {rows}")
    assert (counts[3600], counts[4999]) == (900, 1)


def doubles(*numbers):
    return struct.pack(f"<{len(numbers)}d", *numbers)


FORGED = {
    "a rank beyond the hash": b"\x1f\xff\x7f\x01" + b"\xff" * 15_000,
    "no register in use": b"\x1f\xff\x7f\x01" + bytes(15_000),
    "more hashes than rows": b"\x1f\x01\x00\x02" + bytes(8) + b"\x01" * 8,
    "a bucket beyond NaN": b"\x1e\x01" + doubles(0.5, 0.01) + b"\x01\xfe\xff\xff\xff\x0f\x01",
    "an error of 0": b"\x1e\x01" + doubles(0.5, 0) + b"\x01\x00\x01",
    "a billion bins": b"\x1c\x01" + doubles(0, 1, 1e9) + b"\x01\x00\x00",
    "bins with other rows": b"\x1c\x01" + doubles(0, 1, 1) + b"\x01\x01\x00",
    "a correlation above 1": b"\x17\x02\x01"
    + b"".join(bytes([0, 1, n, 0]) for n in (0, 0, 1, 3, 1))
    + bytes(2),
    "a range below 0": b"\x13\x02\x03\x04\x03\x02",
}


@pytest.mark.parametrize("name", FORGED)
def test_forged_states_are_refused(db, name):
    body = b"\x01" + FORGED[name]
    failure = db.error("SELECT wr_describe(?)", body + struct.pack("<I", zlib.crc32(body)))
    assert "no rows can give" in failure or "a setting out of range" in failure
