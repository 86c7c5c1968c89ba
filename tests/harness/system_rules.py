"""A folder of zone rules that stands in for the system's."""

import os
import shutil
from pathlib import Path

from .process import run

ZIC = shutil.which("zic", path=f"{os.environ['PATH']}:/usr/sbin")


class SystemRules:
    def __init__(self, folder: Path):
        self.folder = folder

    def install(self, release: str, *lines: str) -> None:
        """Does what an upgrade of `tzdata` does. The lines are as in `tzdata.zi`: `Z Asia/Tokyo 9 - JST`."""
        index = self.folder / "tzdata.zi"
        index.write_text("\n".join([f"# version {release}", *lines, ""]))
        run([ZIC, "-d", self.folder, index])
        run(["chmod", "-R", "a+rX", self.folder])
