"""What lookups and calendars add to a view, and what a stream pays for a moved shift."""

from support import create_stream, create_view, field, tumbling

from .. import data
from ..runner import at_most, close

ENTRIES = 10_000
SHIFT = 8 * 3600
FIELDS = [field("count"), *(field(name, "temperature") for name in ("mean", "min", "max"))]
HOURLY = {"time_field": "ts", "partition_by": ["machine"], "window": tumbling("1 hour"), "fields": FIELDS}
TAG = {"tag": {"table": "tags", "on": {"id": "tagid"}}}


def run(bench):
    for db in bench.databases():
        lookups(bench, db)
        calendars(bench, db)
        moved_shift(bench, db)


def views(bench, db, work, ours, beside, theirs, target, source="readings"):
    """Compares two configs that give the same results."""
    create_view(db, ours, "ours", source)
    create_view(db, theirs, "theirs", source)
    query = "SELECT count(*), sum(count), sum(mean), sum(min), sum(max) FROM {}".format
    bench.compare(db, work, query("ours"), beside, query("theirs"), target)
    db.execute("SELECT wr_drop('ours'); SELECT wr_drop('theirs')")


def lookups(bench, db):
    def scaled(by: str) -> dict:
        return {**HOURLY, "fields": [*FIELDS[:3], field("max", expression=f"temperature * {by}")]}

    def also(source: str) -> dict:
        return {**HOURLY, "fields": [*FIELDS, field("sum", source)]}

    work, beside = f"view with a lookup of {ENTRIES:,} entries", "the same view without"
    cases = {
        f"{work}, as its partition": ({**HOURLY, "partition_by": ["tag.machine"]}, HOURLY),
        f"{work}, as an input": (also("tag.gain"), also("gain")),
        f"{work}, in SQL": (scaled("tag.gain"), scaled("gain")),
    }
    if not any(bench.wants(f"{case} {beside}") for case in cases):
        return
    db.create_table("tags", {"id": "integer", "machine": "text", "gain": "double"})
    db.insert("tags", [(tag, f"m{tag % data.MACHINES}", 2.0) for tag in range(ENTRIES)])
    db.create_table("tagged", {**data.COLUMNS, "tagid": "integer", "gain": "double"})
    tag = f"(row_number() OVER () - 1) % {ENTRIES}"
    db.execute(f"INSERT INTO tagged SELECT *, {tag}, 2 FROM ({data.readings(db.engine, 0, bench.rows)}) AS z")
    db.execute("VACUUM (FREEZE, ANALYZE) tagged" if db.is_postgres else "ANALYZE tagged")
    for case, (ours, theirs) in cases.items():
        views(bench, db, case, {**ours, "lookups": TAG}, beside, theirs, at_most(1.3), "tagged")
    db.execute("DROP TABLE tagged; DROP TABLE tags")


def by_shift(db, table: str, rows: int, earlier: int = 0) -> dict:
    """Makes each machine's shifts for so many readings, and some before them. Gives a config."""
    last = data.START + rows // data.MACHINES * data.STEP
    starts = range(data.START - earlier * SHIFT, last + 1, SHIFT)
    entries = [(f"m{number}", start, start + SHIFT) for number in range(data.MACHINES) for start in starts]
    db.create_table(table, {"machine": "text", "starts": "integer", "ends": "integer"}, entries)
    window = {
        "type": "calendar",
        "table": table,
        "on": {"machine": "machine"},
        "from": "starts",
        "until": "ends",
    }
    return {**HOURLY, "window": window}


def calendars(bench, db):
    work, beside = "view with a calendar", "the same view on the grid"
    if not bench.wants(f"{work} {beside} {work} with a year before its rows {beside}"):
        return
    on_grid = {**HOURLY, "window": tumbling(SHIFT)}
    views(bench, db, work, by_shift(db, "shifts", bench.rows), beside, on_grid, at_most(1.3))
    long = by_shift(db, "old_shifts", bench.rows, earlier=3 * 365)
    views(bench, db, f"{work} with a year before its rows", long, beside, on_grid, at_most(1.3))
    db.execute("DROP TABLE shifts; DROP TABLE old_shifts")


class Shifts:
    """The stream `<table>_by_shift` and its view, on a new table of so many readings."""

    def __init__(self, db, table: str, rows: int):
        self.db, self.table, self.rows, self._edits = db, table, rows, 0
        self.refresh = f"SELECT wr_refresh('{table}_by_shift')"
        data.create(db, table, rows)
        config = by_shift(db, f"{table}_shifts", rows)
        create_stream(db, config, f"{table}_by_shift", table)
        create_view(db, config, f"{table}_view", table)

    def _next_row(self) -> int:
        self._edits += 1
        return self.rows * self._edits * 37 // 100 % self.rows + self._edits

    def insert_late(self) -> None:
        self.db.execute(f"INSERT INTO {self.table} {data.readings(self.db.engine, self._next_row(), 1)}")

    def move(self) -> None:
        number = self._next_row()
        end = data.START + (number // data.MACHINES * data.STEP // SHIFT + 1) * SHIFT
        self.db.execute(
            f"""UPDATE {self.table}_shifts SET starts = starts + 60, ends = ends + 60
                WHERE machine = ? AND ends BETWEEN ? AND ?""",
            f"m{number % data.MACHINES}",
            end,
            end + 3600,
        )

    def is_right(self) -> bool:
        listed = f"SELECT machine, ts, count, mean, min, max FROM {self.table}_{{}} ORDER BY 1, 2".format
        return close(self.db.rows(listed("by_shift")), self.db.rows(listed("view")))

    def drop(self) -> None:
        self.db.execute(f"""SELECT wr_drop('{self.table}_by_shift'); SELECT wr_drop('{self.table}_view');
            DROP TABLE {self.table}; DROP TABLE {self.table}_shifts""")


def moved_shift(bench, db):
    work = "refresh after one shift is moved"
    for beside, rows, change, bound in (
        ("a refresh after one late row", bench.rows, Shifts.insert_late, 5),
        ("the same with a tenth of the history", bench.rows // 10, Shifts.move, 1.5),
    ):
        if not bench.wants(f"{work} {beside}"):
            continue
        ours, theirs = Shifts(db, "moved", bench.rows), Shifts(db, "other", rows)
        bench.compare(
            db,
            work,
            ours.refresh,
            beside,
            theirs.refresh,
            at_most(bound),
            same=lambda *_results, both=(ours, theirs): all(each.is_right() for each in both),
            before=lambda ours=ours, theirs=theirs, change=change: (ours.move(), change(theirs)),
        )
        ours.drop()
        theirs.drop()
