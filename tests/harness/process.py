"""Running the engines' own programs."""

import os
import subprocess
from pathlib import Path


def run(command: list, script: str | None = None, check: bool = True, **options):
    """Runs a program to its end. A failure shows what it printed."""
    done = subprocess.run(
        [str(part) for part in command], input=script, capture_output=True, text=True, **options
    )
    assert not check or done.returncode == 0, f"{command[0]} failed:\n{done.stdout[-2000:]}\n{done.stderr}"
    return done


def cap_memory(pid: int, mebibytes: int, **account) -> None:
    """Lets a process grow by only so much. `account` names its user, if that is another."""
    size = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    run(["prlimit", f"--pid={pid}", f"--as={size + (mebibytes << 20)}"], **account)
