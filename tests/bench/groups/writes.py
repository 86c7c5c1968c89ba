"""What streams cost their source's writers, and how many rows a second one core can write and refresh."""

import re

from support import create_stream, field, session, sliding, tumbling

from .. import data
from ..hourly import Hourly
from ..runner import at_most

# Nexmark makes 10,000 events a second.
BATCH = 10_000


def run(bench):
    for db in bench.databases():
        bulk_insert(bench, db, "a stream", 1, 1.3)
        bulk_insert(bench, db, "ten streams", 10, 3)
        if db.is_postgres:
            single_rows(bench, db)
        ingest(bench, db)


class Sources:
    """The tables `watched`, with some streams, and `unwatched`."""

    def __init__(self, db, count: int):
        self.db, self._count, self._streams = db, count, []

    def make_anew(self) -> None:
        self.drop()
        for table in ("watched", "unwatched"):
            data.create(self.db, table, 1000)
        self._streams = [Hourly(self.db, "watched", 1000, name=f"hours{n}") for n in range(self._count)]

    def are_followed(self, *_results) -> bool:
        self.db.execute(self._streams[-1].refresh)
        return self._streams[-1].is_right()

    def drop(self) -> None:
        while self._streams:
            self.db.execute("SELECT wr_drop(?)", self._streams.pop().name)
        self.db.execute("DROP TABLE IF EXISTS watched; DROP TABLE IF EXISTS unwatched")


def bulk_insert(bench, db, streams: str, count: int, bound: float):
    work, beside = f"bulk insert into a source with {streams}", "without"
    if not bench.wants(f"{work} {beside}"):
        return
    data.create(db, "batch", bench.rows // 4)
    sources, target = Sources(db, count), at_most(bound if db.is_postgres else None)
    ours, theirs = (f"INSERT INTO {table} SELECT * FROM batch" for table in ("watched", "unwatched"))
    bench.compare(db, work, ours, beside, theirs, target, sources.are_followed, sources.make_anew)
    sources.drop()
    db.execute("DROP TABLE batch")


def single_rows(bench, db):
    """Each is a transaction of its own, and the server waits for no disk."""
    work, beside = "single-row inserts from two clients, each", "without the stream"
    if not bench.wants(f"{work} {beside}"):
        return
    sources, count = Sources(db, 1), max(bench.rows // 200, 1000)
    sources.make_anew()

    def microseconds(table: str) -> float:
        script = f"INSERT INTO {table} VALUES ('m' || :client_id, now(), 72.5, false)"
        options = ["--no-vacuum", "--client=2", "--jobs=2", "--protocol=prepared", f"--transactions={count}"]
        address = db.cluster.address(db.name)
        report = db.cluster.installation.run("pgbench", *options, "--file=-", address, script=script).stdout
        return 2e6 / float(re.search(r"tps = ([\d.]+)", report)[1])

    pairs = [[microseconds(table) for table in ("watched", "unwatched")] for _ in range(5)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    assert sources.are_followed()
    bench.report(db, work, ours, beside, theirs, at_most(1.2), unit="µs")
    sources.drop()


BIDS = {"auction": "integer", "bidder": "integer", "price": "integer", "ts": "time"}
COUNT = field("count")
# Each query's key, and the rest of its config.
NEXMARK = {
    "5, bids on each auction in sliding windows": ("auction", {"window": sliding("10 s", "2 s")}),
    "7, the highest bid": (None, {"window": tumbling("10 s"), "fields": [COUNT, field("max", "price")]}),
    "11, each bidder's sessions": ("bidder", {"window": session("10 s")}),
    "12, each bidder's bids by time of arrival": ("bidder", {"window": tumbling("10 s"), "time_field": None}),
}


def bids(engine: str, count: int) -> str:
    """As in Nexmark, 600 auctions and 200 people come each second. Half the bids go to one hot auction and
    the rest to the last 100, while three in four are by one hot bidder and the rest by the last 1,000."""
    auction, person, noise = "i * 3 / 50", "i / 50", data.NOISE
    auction = f"CASE WHEN i % 2 = 0 THEN {auction} / 100 * 100 ELSE {auction} - {noise} % 100 END"
    person = f"CASE WHEN {noise} % 4 > 0 THEN {person} / 100 * 100 ELSE {person} - {noise} / 4 % 1000 END"
    seconds = f"{data.START} + i / 10 / 1000.0"
    time = f"strftime('%Y-%m-%d %H:%M:%f', {seconds}, 'unixepoch')"
    time = time if engine == "sqlite" else data.time(engine, seconds)
    return f"SELECT i / {BATCH}, {auction}, {person}, {noise}, {time} FROM {data.numbers(engine, 0, count)}"


def ingest(bench, db):
    """A second's bids are written and then refreshed, again and again, by one connection."""
    beside, batches = "written without a stream", max(bench.rows // BATCH // 5, 2)
    queries = {f"sustained ingest, Nexmark's query {name}": query for name, query in NEXMARK.items()}
    queries = {work: query for work, query in queries.items() if bench.wants(f"{work} {beside}")}
    if not queries:
        return
    data.fill(db, "made", {"batch": "integer", **BIDS}, bids(db.engine, batches * BATCH))
    db.execute("CREATE INDEX made_by_batch ON made (batch)")

    def rate(key: str | None, config: dict | None) -> float:
        db.create_table("bids", BIDS)
        db.execute(f"CREATE INDEX bids_by_time ON bids ({f'{key}, ' if key else ''}ts)")
        if config:
            create_stream(db, config, "answer", "bids")
        write = f"INSERT INTO bids SELECT {', '.join(BIDS)} FROM made WHERE batch = ?"

        def feed():
            for batch in range(batches):
                db.execute(write, batch)
                db.execute("SELECT wr_refresh('answer')" if config else "SELECT 1")

        seconds = bench.seconds(db, feed)
        if config:
            db.execute("SELECT wr_flush('answer')")
            windows_of_a_row = 5 if config["window"]["type"] == "sliding" else 1
            assert db.value("SELECT sum(count) FROM answer") == windows_of_a_row * batches * BATCH
            db.execute("SELECT wr_drop('answer')")
        db.execute("DROP TABLE bids")
        return batches * BATCH / seconds / 1000

    for work, (key, keys) in queries.items():
        config = {"time_field": "ts", "fields": [COUNT], "emit_window": "when_complete", **keys}
        ours = rate(key, {**config, "partition_by": [key] if key else []})
        bench.report(db, work, ours, beside, rate(key, None), at_most(None), unit="thousand rows/s")
    db.execute("DROP TABLE made")
