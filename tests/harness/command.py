"""`python -m windrow`, from the source tree and the built library."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from .paths import ROOT, SQLITE_LIBRARY, VERSION


def command_line(directory: Path, *arguments) -> dict:
    """Lays the package out in `directory` as a wheel would, and gives the arguments for `Popen`."""
    if not (directory / "windrow").exists():
        shutil.copytree(ROOT / "python" / "windrow", directory / "windrow")
        (directory / "windrow" / "windrow.so").symlink_to(SQLITE_LIBRARY)
        (directory / "windrow.dist-info").mkdir()
        (directory / "windrow.dist-info" / "METADATA").write_text(f"Name: windrow\nVersion: {VERSION}\n")
    return {
        "args": [sys.executable, "-m", "windrow", *map(str, arguments)],
        "env": {**os.environ, "PYTHONPATH": str(directory)},
    }


def start_command(directory: Path, *arguments) -> subprocess.Popen:
    """It logs to `directory / "log"`."""
    with open(directory / "log", "w") as log:
        return subprocess.Popen(**command_line(directory, *arguments), stderr=log)
