"""The SQL surface of an engine, one line for each function."""

from pathlib import Path

DIRECTORY = Path(__file__).parent

POSTGRES = r"""
    SELECT format('%s(%s) -> %s; kind %s, volatility %s, parallel %s', proname,
                  pg_get_function_arguments(oid), pg_get_function_result(oid),
                  prokind, provolatile, proparallel)
    FROM pg_proc WHERE proname LIKE 'wr\_%'"""
SQLITE = """
    SELECT printf('%s/%d; kind %s%s', name, narg, type, iif(flags & 2048, ', deterministic', ''))
    FROM pragma_function_list WHERE name GLOB 'wr_*'
    UNION ALL
    SELECT printf('%s; table of %s', m.name, (SELECT group_concat(name, ', ') FROM pragma_table_info(m.name)))
    FROM pragma_module_list AS m WHERE m.name GLOB 'wr_*'"""


def surface(db) -> list[str]:
    return sorted(db.column(POSTGRES if db.is_postgres else SQLITE))


def snapshot(db) -> Path:
    return DIRECTORY / f"surface-{db.engine}.txt"
