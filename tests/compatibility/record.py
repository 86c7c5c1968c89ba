"""`make snapshots`: records the current version. The files of earlier versions stay as they are."""

import contextlib
import gzip
import re
import shutil
import tempfile
from pathlib import Path

from harness import ROOT, STAGE, VERSION, Cluster, Installation, Sqlite

from . import sample
from .surface import DIRECTORY, snapshot, surface


def record(db) -> None:
    snapshot(db).write_text("\n".join(surface(db)) + "\n")
    sample.fill(db)
    if db.is_sqlite:
        db.execute("VACUUM")
        name, content = "sqlite.db.gz", db.path.read_bytes()
    else:
        # Without the \restrict lines, which older clients do not know.
        dump = re.sub(r"(?m)^\\(un)?restrict .*\n", "", db.client("pg_dump").stdout)
        name, content = "postgres.sql.gz", dump.encode()
    release = DIRECTORY / "releases" / VERSION
    release.mkdir(parents=True, exist_ok=True)
    (release / name).write_bytes(gzip.compress(content, mtime=0))
    db.close()


def main() -> None:
    shutil.copy(STAGE / f"windrow--{VERSION}.sql", ROOT / "sql")
    with contextlib.ExitStack() as cleanup:
        record(Sqlite(Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "sample.db"))
        installation = Installation()
        cleanup.callback(installation.remove)
        cluster = Cluster(installation)
        cleanup.callback(cluster.remove)
        record(cluster.create_database())


main()
