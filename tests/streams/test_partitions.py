"""PostgreSQL: partitions that come and go are followed, and cost only the windows of their times."""

import itertools
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import (
    SUM,
    assert_sound,
    config,
    create_stream,
    create_view,
    field,
    refresh,
    session,
    sliding,
    status,
    tumbling,
    wait_for,
)

from .counting import bytes_logged
from .partitions import holding_up_refreshes, is_waiting, results, tables_read

SEED = os.environ.get("WINDROW_SEED", "")
DAY, DAYS = 1000, 8
BY_MACHINE = config(tumbling(100), partition_by=["machine"], live=True)
INDEXES = {"none": "", "time": "CREATE INDEX ON r (t)", "machine": "CREATE INDEX ON r (machine, t)"}


def bounds(day: int) -> str:
    return f"FOR VALUES FROM ({day * DAY}) TO ({(day + 1) * DAY})"


def fill(table: str, start: int, end: int, machines: str = "1, 2", step: int = 1) -> str:
    return f"""INSERT INTO {table} (t, machine, v) SELECT t, machine, t % 7
        FROM generate_series({start}, {end - 1}, {step}) t, unnest(ARRAY[{machines}]) machine ORDER BY t"""


def attach(day: int, machines: str = "1, 2") -> str:
    return f"""CREATE TABLE r{day} (LIKE r); {fill(f"r{day}", day * DAY, (day + 1) * DAY, machines)};
        ALTER TABLE r ATTACH PARTITION r{day} {bounds(day)}"""


def daily(pg, settings=BY_MACHINE, index="", days=range(DAYS)):
    pg.execute(f"CREATE TABLE r (t bigint, machine int, v bigint) PARTITION BY RANGE (t); {index}")
    for day in days:
        pg.execute(attach(day))
    follow(pg, settings)


def follow(pg, settings=BY_MACHINE):
    create_stream(pg, settings)
    create_view(pg, {key: value for key, value in settings.items() if key != "live"})


def assert_follows(db):
    """Before a refresh in its live view, and after one in its table."""
    expected = results(db, "w")
    assert results(db, "s_live") == expected
    refresh(db)
    assert results(db, "s") == expected
    assert_sound(db)


def test_a_new_empty_partition_has_nothing_read(pg):
    daily(pg)
    pg.execute(f"CREATE TABLE r9 PARTITION OF r {bounds(9)}; CREATE TABLE r99 PARTITION OF r DEFAULT")
    assert tables_read(pg, "TABLE s_live") == tables_read(pg) == set()
    pg.execute(fill("r", 9 * DAY, 9 * DAY + 10))
    assert tables_read(pg) == set()
    assert_follows(pg)


CHANGES = {
    "dropped": "DROP TABLE r3",
    "detached": "ALTER TABLE r DETACH PARTITION r3",
    "detached_concurrently": "ALTER TABLE r DETACH PARTITION r3 CONCURRENTLY",
    "truncated": "TRUNCATE r3",
    "swapped": f"DROP TABLE r3; {attach(3, '2, 3')}",
    "edited_while_away": f"""ALTER TABLE r DETACH PARTITION r3; UPDATE r3 SET v = 9, machine = 4 - machine;
        ALTER TABLE r ATTACH PARTITION r3 {bounds(3)}""",
    "edited_without_its_trigger": "ALTER TABLE r3 DISABLE TRIGGER ALL; DELETE FROM r3 WHERE v = 1",
}


@pytest.mark.parametrize(
    ("change", "index"),
    [*zip(CHANGES, itertools.cycle(INDEXES)), ("swapped", "none"), ("swapped", "machine")],
)
def test_a_partition_costs_its_own_times(pg, change, index):
    daily(pg, index=INDEXES[index])
    pg.execute(CHANGES[change])
    # A correction starts at the checkpoint before it, and ends at the one after.
    assert tables_read(pg, "TABLE s_live") | tables_read(pg) <= {"r2", "r3", "r4"}
    assert_follows(pg)
    assert tables_read(pg) == set()


@pytest.mark.parametrize("index", INDEXES)
def test_machines_that_began_or_ended_there_widen_nothing(pg, index):
    daily(pg, index=INDEXES[index], days=[0, 1, 2, 4, 5, 6, 7])
    pg.execute(attach(3, "8, 9"))
    assert tables_read(pg) <= {"r2", "r3", "r4"}
    assert_follows(pg)
    pg.execute("TRUNCATE r3")
    assert tables_read(pg) <= {"r2", "r4"}
    assert_follows(pg)


@pytest.mark.parametrize("index", INDEXES)
def test_long_gaps_come_and_go_with_partitions(pg, index):
    daily(pg, {**BY_MACHINE, "window": tumbling(3, emit_empty=True)}, INDEXES[index], [0, 1, 3, 5])
    pg.execute("DROP TABLE r1")
    assert tables_read(pg) <= {"r0"}
    assert_follows(pg)
    for change in (attach(2, "2"), "DROP TABLE r5", f"TRUNCATE r3; {attach(4, '1')}", "DROP TABLE r0, r4"):
        pg.execute(change)
        assert_follows(pg)


def test_an_idle_machine_keeps_its_empty_windows_when_its_last_rows_go(pg):
    daily(pg, days=[0, 1])
    pg.execute(f"{attach(2, '2')}; {attach(3, '2')}")
    create_stream(pg, {**BY_MACHINE, "window": tumbling(2, emit_empty="until_now")}, "z")
    pg.execute("DROP TABLE r1; SELECT wr_refresh('z')")
    assert pg.rows("SELECT t, sum FROM z WHERE machine = 1 ORDER BY t") == [
        (t, t % 7 + (t + 1) % 7 if t < DAY else 0) for t in range(0, 4 * DAY, 2)
    ]
    assert_sound(pg, "z")


def test_a_large_open_median_loses_and_gains_partitions(pg):
    daily(pg, days=[0, 1, 2, 3, 5])
    pg.execute(f"UPDATE r SET v = t * 7919 % 100003; CREATE TABLE r6 PARTITION OF r {bounds(6)}")
    create_stream(pg, config(tumbling(10 * DAY), field("median", "v"), partition_by=["machine"]), "z")
    assert pg.value("SELECT max(since) FROM _wr_segments_z") == 2**63 - 1, "the state is not abridged"
    expected = "SELECT machine, percentile_cont(0.5) WITHIN GROUP (ORDER BY v) FROM r GROUP BY 1 ORDER BY 1"
    for number, change in enumerate(
        ["SELECT", "DROP TABLE r1", "SELECT", attach(4), "TRUNCATE r6", "SELECT"]
    ):
        pg.execute(f"{fill('r', 6000 + 5 * number, 6005 + 5 * number)}; {change}; SELECT wr_refresh('z')")
        assert pg.rows("SELECT machine, median FROM z ORDER BY 1") == pg.rows(expected)


@pytest.mark.parametrize("index", INDEXES)
def test_a_new_machine_has_pending_rows_before_and_after_an_attached_partition(pg, index):
    daily(pg, index=INDEXES[index], days=[0, 1, 2, 4, 5, 6])
    pg.execute(f"{fill('r', 1000, 1005, '7, 8')}; {attach(3, '7, 8')}; {fill('r', 6000, 6005, '8')}")
    assert_follows(pg)


@pytest.mark.parametrize(
    "writes",
    [
        "UPDATE r SET v = v + 1",
        "UPDATE r SET note = 'read by nobody'; DELETE FROM r WHERE t % 1000 = 5",
        f"{fill('r', 0, 8000, '3, 4')}; SELECT wr_refresh(); {fill('r', 2990, 4010, '5')}",
    ],
    ids=["sweeping update", "update that is not queued", "after a backlog"],
)
def test_a_partition_goes_after_many_writes(pg, writes):
    daily(pg, index="ALTER TABLE r ADD note text")
    for statement in [*writes.split("; "), "DROP TABLE r3"]:
        pg.execute(statement)
    assert_follows(pg)


def test_a_partition_goes_after_a_sweeping_update_of_its_times(pg):
    pg.execute(f"""CREATE TABLE r (t bigint, machine int, v bigint) PARTITION BY RANGE (t);
        CREATE TABLE r0 PARTITION OF r FOR VALUES FROM (0) TO (100000);
        CREATE TABLE r1 PARTITION OF r DEFAULT;
        {fill("r", 0, 15000, "1")}; {fill("r", 14000, 15000, "2")}; {fill("r", 100000, 900000, "1", 9000)}""")
    follow(pg)
    pg.execute("UPDATE r0 SET t = t + 3600; SELECT wr_refresh(); DROP TABLE r0")
    assert_follows(pg)


@pytest.mark.parametrize("index", INDEXES)
def test_a_new_machine_starts_just_before_a_new_partition(pg, index):
    daily(pg, index=INDEXES[index], days=[0])
    pg.execute(f"CREATE TABLE r1 PARTITION OF r {bounds(1)}; INSERT INTO r VALUES (950, 9, 1), (1010, 9, 1)")
    assert_follows(pg)


@pytest.mark.parametrize("index", INDEXES)
def test_empty_windows_go_with_the_last_rows_of_a_machine(pg, index):
    daily(pg, {**BY_MACHINE, "window": tumbling(10, emit_empty=True)}, INDEXES[index], [0])
    pg.execute(f"{attach(9, '1')}; {attach(10, '2')}; SELECT wr_refresh(); DROP TABLE r9")
    assert_follows(pg)


def test_the_dead_rows_of_a_backlog_are_not_looked_at(pg):
    daily(pg, days=[0])
    pg.execute("ALTER TABLE _wr_pending_s SET (autovacuum_enabled = off)")
    pg.execute("CREATE TABLE r99 PARTITION OF r DEFAULT; SELECT wr_refresh()")
    pg.execute(f"{fill('r', DAY, 11 * DAY)}; SELECT wr_refresh()")
    pg.execute(fill("r", 11 * DAY, 11 * DAY + 5))
    # Whoever looks at those rows prunes their pages, which is logged.
    assert bytes_logged(pg) < 20 * DAY


def test_the_times_of_rows_that_came_later_are_remembered(pg):
    daily(pg)
    pg.execute("CREATE TABLE r99 PARTITION OF r DEFAULT; SELECT wr_refresh()")
    for start in (20 * DAY, 21 * DAY):
        pg.execute(f"{fill('r', start, start + 500)}; SELECT wr_refresh()")
    pg.execute("DROP TABLE r99")
    assert tables_read(pg) <= {"r7"}
    assert_follows(pg)


@pytest.mark.parametrize("change", ["dropped", "detached", "detached_concurrently"])
def test_retracted_windows_are_warned_of(pg, change):
    daily(pg)
    pg.execute(CHANGES[change])
    assert pg.warnings("TABLE s_live") == []
    (warning,) = pg.warnings("SELECT wr_refresh()")
    assert all(
        words in warning for words in ("dropped or detached", "20 windows", "wr_freeze", "allowed_lateness")
    )
    assert pg.warnings("SELECT wr_refresh()") == []


@pytest.mark.parametrize("change", ["TRUNCATE r3", "TRUNCATE r; DROP TABLE r3", "DELETE FROM r4", attach(8)])
def test_other_changes_are_not(pg, change):
    daily(pg)
    pg.execute(change)
    assert pg.warnings("SELECT wr_refresh()") == []
    assert_follows(pg)


def test_dropping_partitions_behind_the_horizon_costs_and_changes_nothing(pg):
    daily(pg, {**BY_MACHINE, "allowed_lateness": 2 * DAY})
    before = results(pg, "s")
    pg.execute("DROP TABLE r0, r1; ALTER TABLE r DETACH PARTITION r2; TRUNCATE r3")
    notices = []
    pg.connection.add_notice_handler(notices.append)
    assert tables_read(pg, "TABLE s_live") == tables_read(pg) == set()
    assert results(pg, "s") == results(pg, "s_live") == before and notices == []


def test_too_late_rows_in_a_new_partition_are_listed_once(pg):
    daily(pg, {**BY_MACHINE, "allowed_lateness": DAY}, days=[5, 6, 7])
    pg.execute(f"CREATE TABLE r1 PARTITION OF r {bounds(1)}; INSERT INTO r VALUES (1500, 1, 1), (5000, 1, 1)")
    assert refresh(pg) == 0
    assert sorted(record["t"] for record in pg.column("SELECT record FROM s_rejects")) == [1500, 5000]


def test_rows_that_went_with_their_partition_move_no_watermark(pg):
    daily(pg, days=[0, 1, 2])
    before = status(pg)["watermark"]
    pg.execute(f"CREATE TABLE r9 PARTITION OF r {bounds(9)}; INSERT INTO r VALUES (9500, 1, 1); TRUNCATE r9")
    assert_follows(pg)
    assert status(pg)["watermark"] == before


@pytest.mark.parametrize("row", ["(NULL, 1, '1')", "(9000, 1, 'x')"])
def test_a_bad_row_in_an_attached_partition_stops_the_refresh(pg, row):
    pg.execute("CREATE TABLE r (t bigint, machine int, v text) PARTITION BY RANGE (t)")
    pg.execute(f"CREATE TABLE r0 PARTITION OF r {bounds(0)}; {fill('r', 0, DAY)}")
    follow(pg)
    pg.execute(
        f"CREATE TABLE q (LIKE r); INSERT INTO q VALUES {row}; ALTER TABLE r ATTACH PARTITION q DEFAULT"
    )
    cause = pg.error("TABLE w").message.partition(": ")[2]
    assert cause in pg.error("SELECT wr_refresh()") and cause in pg.error("TABLE s_live")
    pg.execute("DELETE FROM q")
    assert_follows(pg)


@pytest.mark.parametrize(
    ("kind", "time", "settings"),
    [
        ("timestamptz", "to_timestamp({})", {}),
        ("timestamp", "'2024-10-24'::timestamp + {} * interval '1 minute'", {"input_zone": "Europe/Berlin"}),
        ("date", "'2024-01-01'::date + {} / 100", {}),
        ("numeric", "{} + 0.5", {}),
        ("bigint", "to_char('2024-01-01'::date + {} / 100, 'DDMMYYYY')::bigint + 0", None),
        ("text", "to_char(to_timestamp({}), 'DD.MM.YYYY HH24:MI:SS')", {"time_format": "%d.%m.%Y %H:%M:%S"}),
        ("bigint", "{}", {"computed": {"u": "9000 - t"}, "time_field": "u"}),
    ],
)
def test_every_kind_of_time(pg, kind, time, settings):
    pg.execute(f"CREATE TABLE r (n int, t {kind}, machine int, v bigint) PARTITION BY RANGE (n)")
    first = 9 if settings is None else 0  # From there, no day has a leading 0.
    for day in range(first, first + 6):
        rows = f"SELECT n, {time.format('n')}, n % 2, n FROM generate_series({day}000, {day}999, 7) n"
        pg.execute(f"CREATE TABLE r{day} PARTITION OF r {bounds(day)}; INSERT INTO r {rows}")
    settings = {"time_format": "%d%m%Y", "on_record_error": "discard"} if settings is None else settings
    follow(pg, {**BY_MACHINE, **settings})
    for change in (f"DETACH PARTITION r{first + 4}", f"ATTACH PARTITION r{first + 4} {bounds(first + 4)}"):
        pg.execute(f"ALTER TABLE r {change}")
        assert_follows(pg)


def test_a_partition_that_the_owner_reads_only_through_its_parent(pg, role):
    owner = role("owner")
    pg.execute(f"GRANT CREATE ON SCHEMA public TO {owner.user}")
    daily(owner, days=[0, 1])
    for change in (attach(2), "TRUNCATE r2"):
        pg.execute(change)
        assert_follows(owner)


def test_partitions_are_known_again_after_a_restore(pg, restore):
    daily(pg)
    pg.execute(f"{fill('r', 3000, 3010)}; DROP TABLE r1")
    copy = restore(pg)
    assert_follows(copy)
    copy.execute("DROP TABLE r3")
    assert tables_read(copy) <= {"r2", "r4"}
    assert_follows(copy)


@pytest.mark.parametrize("change", CHANGES)
def test_another_session_makes_the_change(pg, change):
    daily(pg, days=[2, 3, 4])
    pg.execute("SELECT wr_refresh(); SELECT wr_refresh()")
    pg.connect().execute(CHANGES[change])
    assert_follows(pg)


def test_a_detach_that_is_left_half_done(pg):
    daily(pg)
    reader, detacher = pg.connect(), pg.connect()
    reader.execute("BEGIN; SELECT count(*) FROM r")
    with ThreadPoolExecutor() as pool:
        detached = pool.submit(detacher.error, CHANGES["detached_concurrently"])
        wait_for(lambda: is_waiting(pg))
        detacher.connection.cancel()
        detached.result()
    reader.execute("COMMIT")
    (warning,) = pg.warnings("SELECT wr_refresh()")
    assert "detached" in warning
    for step in ("INSERT INTO r3 VALUES (3001, 7, 1)", "ALTER TABLE r DETACH PARTITION r3 FINALIZE"):
        pg.execute(step)
        assert_follows(pg)


@pytest.mark.parametrize("afterwards", ["SELECT", "DROP TABLE r3"])
def test_a_partition_that_is_attached_during_a_refresh(pg, afterwards):
    daily(pg, days=[0, 1, 2, 4, 5, 6])
    pg.execute(f"CREATE TABLE r3 (LIKE r); {fill('r3', 3000, 4000)}; INSERT INTO r VALUES (2999, 1, 1)")
    with ThreadPoolExecutor() as pool, holding_up_refreshes(pg):
        refreshed = pool.submit(refresh, pg.connect())
        wait_for(lambda: is_waiting(pg))
        pg.execute(f"INSERT INTO r3 VALUES (3500, 5, 1); ALTER TABLE r ATTACH PARTITION r3 {bounds(3)}")
    refreshed.result()
    assert pg.value("SELECT count(*) FROM s WHERE t BETWEEN 3000 AND 3999") == 10
    pg.execute(afterwards)
    assert_follows(pg)


class Layout:
    """Tables that may be below `r`, each with its parent, its bounds and the condition on its rows."""

    def __init__(self, kind: str):
        days = [(f"t / {DAY} = {day}", bounds(day)) for day in range(DAYS)]
        self.inherits = kind == "inherits"
        self.root = {"list": "LIST (machine)", "hash": "HASH (machine)"}.get(kind, "RANGE (t)")
        self.parents = []
        if kind == "list":
            leaves = [("r", f"machine = {n}", f"FOR VALUES IN ({n})") for n in range(4)]
        elif kind == "hash":
            test = "satisfies_hash_partition('r'::regclass, 3, {}, machine)"
            leaves = [("r", test.format(n), f"FOR VALUES WITH (MODULUS 3, REMAINDER {n})") for n in range(3)]
        elif kind == "nested":
            self.parents = [(f"p{day}", own) for day, (_, own) in enumerate(days)]
            halves = [("machine < 2", "FOR VALUES IN (0, 1)"), ("machine >= 2", "DEFAULT")]
            leaves = [(f"p{n}", f"{days[n][0]} AND {test}", own) for n in range(DAYS) for test, own in halves]
        else:
            leaves = [("r", *day) for day in days[1:-1]] + [("r", f"t / {DAY} IN (0, {DAYS - 1})", "DEFAULT")]
        self.leaves = {f"r{number}": leaf for number, leaf in enumerate(leaves)}

    def create(self, db) -> None:
        division = "" if self.inherits else f"PARTITION BY {self.root}"
        db.execute(f"CREATE TABLE r (t bigint, machine int, v bigint) {division}")
        for name, own in self.parents:
            db.execute(f"CREATE TABLE {name} PARTITION OF r {own} PARTITION BY LIST (machine)")

    def attach(self, name: str) -> str:
        parent, _, own = self.leaves[name]
        return (
            f"ALTER TABLE {name} INHERIT r"
            if self.inherits
            else f"ALTER TABLE {parent} ATTACH PARTITION {name} {own}"
        )

    def detach(self, name: str) -> str:
        parent = self.leaves[name][0]
        return (
            f"ALTER TABLE {name} NO INHERIT r"
            if self.inherits
            else f"ALTER TABLE {parent} DETACH PARTITION {name}"
        )

    def insert(self, name: str, rng: random.Random, count: int) -> str:
        """Machine 3 is seldom heard from. No two rows have the same time."""
        return f"""SELECT setseed({rng.random()}); INSERT INTO {name} SELECT * FROM (
            SELECT t::bigint, (random() * 2.55)::int AS machine, (random() * 9)::bigint
            FROM generate_series(0, {DAYS * DAY - 1}) t
            WHERE t NOT IN (SELECT t FROM r UNION SELECT t FROM {name})
        ) x WHERE {self.leaves[name][1]} ORDER BY random() LIMIT {count}"""


WINDOWS = {
    "tumbling": (tumbling(5, emit_empty=True), SUM),
    "sliding": (sliding(900, 300), field("time_weighted_mean", "v")),
    "session": (session(12), SUM),
    "count": ({"type": "count", "size": 37}, SUM),
}


@pytest.mark.parametrize(
    ("kind", "window"),
    [
        *(("range", window) for window in WINDOWS),
        *zip(["nested", "inherits", "list", "hash"], WINDOWS, strict=True),
    ],
)
def test_random_histories(pg, kind, window):
    rng, layout = random.Random(f"{SEED}{kind}{window}"), Layout(kind)
    layout.create(pg)
    pg.execute(f"{rng.choice(list(INDEXES.values()))}; SELECT")
    for name in layout.leaves:
        pg.execute(f"CREATE TABLE {name} (LIKE r); {layout.insert(name, rng, 5000 // len(layout.leaves))}")
        pg.execute(layout.attach(name))
    follow(pg, config(*WINDOWS[window], partition_by=["machine"], live=True))
    away = set()
    for _ in range(6):
        for name in rng.choices(list(layout.leaves), k=rng.randint(1, 4)):
            count = rng.choice([1, 5, 400])
            writes = [
                layout.insert(name, rng, count),
                layout.insert(name, rng, count),
                f"DELETE FROM {name} WHERE t % 400 < {count / 2}",
                f"UPDATE {name} SET v = v + 1 WHERE t % 400 < {count}",
                f"TRUNCATE {name}",
            ]
            for _ in range(rng.randint(1, 3)):
                if rng.random() < 0.6:
                    pg.execute(rng.choice(writes))
                elif name in away:
                    pg.execute(f"DELETE FROM {name} WHERE t IN (SELECT t FROM r); {layout.attach(name)}")
                    away.remove(name)
                else:
                    pg.execute(
                        rng.choice([layout.detach(name), f"DROP TABLE {name}; CREATE TABLE {name} (LIKE r)"])
                    )
                    away.add(name)
        if layout.parents and rng.random() < 0.3:
            name, own = rng.choice(layout.parents)
            pg.execute(f"""ALTER TABLE r DETACH PARTITION {name}; UPDATE {name} SET v = 3;
                ALTER TABLE r ATTACH PARTITION {name} {own}""")
        assert_follows(pg)
