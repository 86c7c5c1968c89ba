"""Each kind of config, beside a bare scan and DuckDB."""

import itertools

from support import create_view

from .. import data
from ..configs import CASES, DECIMALS, READINGS, Case
from ..duck import Duck
from ..runner import at_most, close


def run(bench):
    cases = [
        case for case in CASES if any(bench.wants(f"{case.work} {x}") for x in ("a bare scan", "DuckDB"))
    ]
    cases.sort(key=lambda case: (case.table is not READINGS, case.table.name))
    with Duck(bench, {case.table.name: case.table.query("duckdb", bench.rows) for case in cases}) as duck:
        for db in bench.databases():
            for table, of_table in itertools.groupby(cases, lambda case: case.table):
                if table is DECIMALS and db.is_sqlite:
                    continue
                if table is not READINGS:
                    data.fill(db, table.name, table.types(), table.query(db.engine, bench.rows))
                for case in of_table:
                    compare(bench, db, duck, case)
                if table is not READINGS:
                    db.execute(f"DROP TABLE {table.name}")


def compare(bench, db, duck: Duck, case: Case) -> None:
    table, names = case.table.name, [f"r{at}" for at in range(len(case.results))]
    create_view(db, case.config, "windows", table)
    results = (
        f"CAST({sql} AS double precision) AS {name}" for sql, name in zip(case.results, names, strict=True)
    )
    view = f"SELECT machine, ts AS start, {', '.join(results)} FROM windows"
    in_full = f"SELECT machine, {', '.join(names)} FROM ({{}}) AS z ORDER BY machine, start".format
    summed_up = f"SELECT count(*), {', '.join(f'sum({name})' for name in names)} FROM ({{}}) AS z".format
    assert close(db.rows(in_full(view)), duck.rows(table, in_full(case.duckdb[0]))), case.work

    bound = 4 if case.is_custom else 1.2 if db.is_postgres else 1.7
    scan = f"SELECT {case.table.scan} FROM {table}"
    bench.compare(db, case.work, summed_up(view), "a bare scan", scan, at_most(bound), same=None)
    is_target = case.is_measure and db.is_postgres
    duck.compare(db, case.work, summed_up(view), table, map(summed_up, case.duckdb), is_target)
    db.execute("SELECT wr_drop('windows')")
