"""What a stream costs to create and to refresh."""

from support import create_stream, create_view

from .. import data
from ..hourly import CONFIG, Hourly
from ..runner import at_most, faster


def run(bench):
    for db in bench.databases():
        refreshes(bench, db)
        creation(bench, db)


def refreshes(bench, db):
    new, late, beside = "refresh after 1,000 new rows", "refresh after one late row", "a full GROUP BY"
    if not bench.wants(f"{new} {beside} {late} {beside}"):
        return
    data.create(db, "fed", bench.rows)
    stream = Hourly(db, "fed", bench.rows)
    for work, change, times in ((new, stream.append, 150), (late, stream.insert_late, 100)):
        bench.compare(
            db, work, stream.refresh, beside, stream.group_by, faster(times), stream.is_right, change
        )
    stream.drop()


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
