"""The most private memory that a fresh process of the engine holds while it runs a statement."""

import contextlib
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import SQLITE_LIBRARY


def peak_megabytes(db, sql: str) -> float:
    """With the engine's default memory settings, so that its own caches do not hide Windrow's use."""
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as cleanup:
        if db.is_postgres:
            fresh = cleanup.enter_context(contextlib.closing(db.connect()))
            fresh.execute("SET work_mem = '4MB'; SET maintenance_work_mem = '64MB'")
            pid, work = fresh.connection.info.backend_pid, pool.submit(fresh.execute, sql)
        else:
            command = ["sqlite3", db.path, f'.load "{SQLITE_LIBRARY}"', sql]
            shell = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            pid, work = shell.pid, pool.submit(shell.wait)
        peak = 0
        while not work.done():
            with contextlib.suppress(OSError):
                if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peak = max(peak, int(found[1]))
            time.sleep(0.002)
        assert not work.result(), f"{sql} failed"
    return peak / 1024
