"""Windrow for SQLite: cycles, runs, sessions and time windows with exact arithmetic.

import sqlite3, windrow

connection = sqlite3.connect("plant.db")
windrow.load(connection)
"""

import platform
import sqlite3
from importlib.metadata import distribution, version
from pathlib import Path

__all__ = ["load", "loadable_path", "schema_path"]
__version__ = version("windrow")


def loadable_path() -> str:
    """The path of the extension, for `load_extension` in any SQLite binding or `.load` in the shell."""
    return str(Path(__file__).with_name("windrow.so"))


def schema_path() -> str:
    """The path of the config's JSON Schema, for editors and validators."""
    return str(Path(__file__).with_name("config.schema.json"))


def load(connection: sqlite3.Connection) -> None:
    """Adds Windrow to a connection, and leaves the loading of extensions switched off."""
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            "this Python's sqlite3 module was built without support for extensions: "
            "use the Python of your distribution or of conda-forge"
        )
    connection.enable_load_extension(True)
    try:
        # SQLite tries the name as given and then with ".so", and reports only why the second try failed.
        connection.load_extension(loadable_path().removesuffix(".so"))
    except sqlite3.OperationalError as error:
        _check_platform(error)
        raise
    finally:
        connection.enable_load_extension(False)


def _check_platform(error: sqlite3.Error) -> None:
    """pip checks this too, but not when a folder is copied to another machine."""
    wheel = distribution("windrow").read_text("WHEEL") or ""
    built_for = wheel.partition("Tag: py3-none-")[2].partition("\n")[0]
    here = f"{platform.system().lower()}_{platform.machine()}"
    if built_for and built_for != here:
        raise sqlite3.OperationalError(
            f"this Windrow package is built for {built_for}, and this machine is {here}: "
            "install a package that was built for this kind of machine"
        ) from error
