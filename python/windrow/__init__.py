"""Windrow for SQLite: cycles, runs, sessions and time windows with exact arithmetic.

import sqlite3, windrow

connection = sqlite3.connect("plant.db")
windrow.load(connection)
"""

import sqlite3
from importlib.metadata import version
from pathlib import Path

__all__ = ["load", "loadable_path"]
__version__ = version("windrow")


def loadable_path() -> str:
    """The path of the extension, for `load_extension` in any SQLite binding or `.load` in the shell."""
    return str(Path(__file__).with_name("windrow.so"))


def load(connection: sqlite3.Connection) -> None:
    """Adds Windrow to a connection, and leaves the loading of extensions switched off."""
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            "this Python's sqlite3 module was built without support for extensions: "
            "use the Python of your distribution or of conda-forge"
        )
    connection.enable_load_extension(True)
    try:
        connection.load_extension(loadable_path())
    finally:
        connection.enable_load_extension(False)
