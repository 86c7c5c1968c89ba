"""Where the build products are, and their version."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
SQLITE_LIBRARY = ROOT / "build" / "windrow.so"
STAGE = ROOT / os.environ.get("WINDROW_STAGE", "build/pg")
VERSION = re.search(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[1]
PG_CONFIG = os.environ.get("PG_CONFIG", "pg_config")
