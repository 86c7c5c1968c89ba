"""`python -m windrow`, from the source tree and the built library."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from .paths import ROOT, SQLITE_LIBRARY, VERSION


def start_command(directory: Path, *arguments) -> subprocess.Popen:
    """Lays the package out in `directory` as a wheel would, and runs it. It logs to `directory / "log"`."""
    if not (directory / "windrow").exists():
        shutil.copytree(ROOT / "python" / "windrow", directory / "windrow")
        (directory / "windrow" / "windrow.so").symlink_to(SQLITE_LIBRARY)
        (directory / "windrow.dist-info").mkdir()
        (directory / "windrow.dist-info" / "METADATA").write_text(f"Name: windrow\nVersion: {VERSION}\n")
    with open(directory / "log", "w") as log:
        command = [sys.executable, "-m", "windrow", *map(str, arguments)]
        return subprocess.Popen(command, stderr=log, env={**os.environ, "PYTHONPATH": str(directory)})
