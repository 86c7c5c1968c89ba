"""`python -m windrow`: its arguments. docs/command.md describes each command."""

import argparse
import os
import signal
import sqlite3
import sys
from pathlib import Path

from . import __version__, schema_path
from ._refresher import serve
from ._report import Refusal, say


def line_count(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise argparse.ArgumentTypeError("expected a number of lines, such as 2")
    return int(text)


def separator(text: str) -> str:
    text = "\t" if text in ("tab", r"\t") else text
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("expected one character, such as ';', or the word tab")
    return text


def named_file(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not name or not path:
        raise argparse.ArgumentTypeError("expected a name and a file, such as shifts=shifts.csv")
    return name, path


def add_file_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("file", help="a CSV file, or - for standard input")
    command.add_argument("config", nargs="?", help="a JSON file, or JSON itself")
    command.add_argument(
        "--table",
        type=named_file,
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="a further CSV file, as a table for a lookup or a calendar",
    )
    layout = command.add_argument_group("where the file is not read rightly by itself")
    layout.add_argument("--encoding", help="such as utf-8 or cp1252")
    layout.add_argument("--separator", type=separator, help="such as ';' or tab")
    layout.add_argument("--skip", type=line_count, metavar="N", help="the number of lines above the header")
    layout.add_argument("--columns", metavar="A,B,C", help="the names, for a file without a header")


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m windrow")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    add_file_arguments(commands.add_parser("draft", help="print a config for a CSV file, or complete one"))

    view = commands.add_parser("view", help="print the windows of a CSV file, by a config or by a draft")
    add_file_arguments(view)
    view.add_argument("--format", choices=["csv", "jsonl"], default="csv", help="of the output (csv)")
    view.add_argument("--rejects", type=Path, metavar="FILE", help="a new file for the bad rows")

    commands.add_parser("schema", help="print the JSON Schema of a config, for editors")

    run = commands.add_parser("run", help="refresh the streams that have refresh_every, until stopped")
    run.add_argument("database", type=Path, help="a SQLite file that exists")
    return parser


def print_result(arguments: argparse.Namespace) -> None:
    if arguments.command == "schema":
        return print(Path(schema_path()).read_text(), end="", flush=True)
    # Only these commands need packages beyond Python's own.
    from . import _files

    {"draft": _files.draft, "view": _files.view}[arguments.command](arguments)


def main() -> None:
    arguments = parser().parse_args()
    if arguments.command == "run":
        return serve(arguments.database)
    # There is nothing to clean up: temporary files have no name.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    try:
        return print_result(arguments)
    except ModuleNotFoundError as error:
        say(f"this command needs the package {error.name}. Install it with pip.")
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
    except MemoryError:
        say("out of memory")
    except (Refusal, sqlite3.Error, UnicodeError) as error:
        say(str(error))
    # Python would otherwise try again to write what a full disk has refused.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)


if __name__ == "__main__":
    main()
