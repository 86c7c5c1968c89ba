"""What a server needs to load TimescaleDB."""

# It runs no job by itself, and reports to nobody.
SETTINGS = {
    "shared_preload_libraries": "timescaledb",
    "timescaledb.max_background_workers": 0,
    "timescaledb.telemetry_level": "off",
}
