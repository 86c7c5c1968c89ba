"""Where the build products are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
SQLITE_LIBRARY = ROOT / "build" / "windrow.so"
STAGE = ROOT / os.environ.get("WINDROW_STAGE", "build/pg")
PG_CONFIG = os.environ.get("PG_CONFIG", "pg_config")
