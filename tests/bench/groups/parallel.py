"""PostgreSQL views with one parallel worker, beside themselves without. It needs two idle cores."""

import itertools

from support import create_view

from .. import cycles, data
from ..configs import CASES, READINGS
from ..runner import faster

BESIDE = "itself without"


def run(bench):
    if bench.options.cpu:
        return
    views = [("cycle view", READINGS, cycles.CONFIG, cycles.OUTPUTS)]
    views += [(case.work, case.table, case.config, case.results) for case in CASES]
    views = [(f"{work}, with a parallel worker", *rest) for work, *rest in views]
    views = [view for view in views if bench.wants(f"{view[0]} {BESIDE}")]
    views.sort(key=lambda view: (view[1] is not READINGS, view[1].name))
    for db in bench.databases("postgres"):
        for table, of_table in itertools.groupby(views, lambda view: view[1]):
            if table is not READINGS:
                data.fill(db, table.name, table.types(), table.query(db.engine, bench.rows))
            for work, _, config, results in of_table:
                create_view(db, config, "windows", table.name)
                compare(bench, db, work, results)
                db.execute("SELECT wr_drop('windows')")
            if table is not READINGS:
                db.execute(f"DROP TABLE {table.name}")
        db.execute("RESET max_parallel_workers_per_gather")


def compare(bench, db, work: str, results: list[str]) -> None:
    def with_and_without(query):
        return [f"SET max_parallel_workers_per_gather = {workers}; {query}" for workers in (1, 0)]

    digest = "SELECT md5(string_agg(windows::text, '' ORDER BY windows::text)) FROM windows"
    db.notices.clear()
    db.execute("SET client_min_messages = debug1")
    ours, theirs = map(db.value, with_and_without(digest))
    db.execute("RESET client_min_messages")
    assert ours == theirs, work
    if not any("with 1 of 1 parallel workers" in notice for notice in db.notices):
        print(f"The server gave no worker, so this row is left out: {work}.")
        return
    sums = ", ".join(f"sum(CAST({sql} AS double precision))" for sql in results)
    ours, theirs = with_and_without(f"SELECT count(*), {sums} FROM windows")
    bench.compare(db, work, ours, BESIDE, theirs, faster(1.5))
