"""What the tests and the benchmark stand on: throw-away databases behind one interface."""

from .cluster import Cluster, Installation
from .database import Database, Failure
from .paths import ROOT, SHARED, SQLITE_LIBRARY, STAGE, VERSION
from .postgres import Postgres
from .sqlite import Sqlite
from .values import exact, normalise, time_text

__all__ = [
    "ROOT",
    "SHARED",
    "SQLITE_LIBRARY",
    "STAGE",
    "VERSION",
    "Cluster",
    "Database",
    "Failure",
    "Installation",
    "Postgres",
    "Sqlite",
    "exact",
    "normalise",
    "time_text",
]
