"""What a stream costs to create, to feed and to refresh."""

from support import create_stream, create_view

from .. import data
from ..hourly import CONFIG, Hourly
from ..runner import at_most, faster


def run(bench):
    for db in bench.databases():
        refreshes(bench, db)
        bulk_insert(bench, db)
        creation(bench, db)


def refreshes(bench, db):
    new, late, beside = "refresh after 1,000 new rows", "refresh after one late row", "a full GROUP BY"
    if not bench.wants(f"{new} {beside} {late} {beside}"):
        return
    data.create(db, "fed", bench.rows)
    stream = Hourly(db, "fed", bench.rows)
    for work, change in ((new, stream.append), (late, stream.insert_late)):
        bench.compare(db, work, stream.refresh, beside, stream.group_by, faster(100), stream.is_right, change)
    stream.drop()


def bulk_insert(bench, db):
    work, beside = "bulk insert into a stream's source", "without the stream"
    if not bench.wants(f"{work} {beside}"):
        return
    data.create(db, "batch", bench.rows // 4)
    made = []

    def drop_tables():
        if made:
            made.pop().drop()
            db.execute("DROP TABLE unwatched")

    def make_tables():
        drop_tables()
        data.create(db, "unwatched", 1000)
        data.create(db, "watched", 1000)
        made.append(Hourly(db, "watched", 1000))

    def followed(*_results):
        db.execute(made[0].refresh)
        return made[0].is_right()

    ours, theirs = (f"INSERT INTO {table} SELECT * FROM batch" for table in ("watched", "unwatched"))
    bench.compare(
        db, work, ours, beside, theirs, at_most(1.4 if db.is_postgres else 1.7), followed, make_tables
    )
    drop_tables()
    db.execute("DROP TABLE batch")


def creation(bench, db):
    def drop_results():
        if "created" in db.column("SELECT name FROM wr_list()"):
            db.execute("SELECT wr_drop('created'); DROP TABLE copied")

    def same(*_results):
        listed = "SELECT ts, machine, count, mean, min, max FROM {} ORDER BY 1, 2"
        return db.rows(listed.format("created")) == db.rows(listed.format("copied"))

    create_view(db, CONFIG, "hours", "readings")
    bench.compare(
        db,
        "creating a stream",
        lambda: create_stream(db, CONFIG, "created", "readings"),
        "reading its view into a table",
        "CREATE TABLE copied AS SELECT * FROM hours",
        at_most(2),
        same,
        drop_results,
    )
    drop_results()
    db.execute("SELECT wr_drop('hours')")
