"""Runs the chosen groups and prints a Markdown table."""

import argparse
import contextlib
import importlib
import pkgutil

from . import groups
from .runner import Bench


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(groups.__path__)]
    parser = argparse.ArgumentParser(prog="make bench B=...")
    parser.add_argument("groups", nargs="*", metavar="group", help=f"any of {', '.join(names)}")
    parser.add_argument("--scale", type=float, default=1, help="1 is two million rows")
    parser.add_argument("--engine", choices=["postgres", "sqlite"])
    parser.add_argument("--only", default="", metavar="TEXT", help="only the rows whose names hold this")
    parser.add_argument("--repeat", type=int, default=3, help="the best of at least this many runs counts")
    parser.add_argument("--seconds", type=float, default=4, help="a pair is run again for so long")
    parser.add_argument(
        "--cpu", action="store_true", help="CPU time, for a busy machine; omits parallel workers"
    )
    options = parser.parse_args()
    if unknown := set(options.groups) - set(names):
        parser.error(f"no such group: {', '.join(unknown)}")

    with contextlib.closing(Bench(options)) as bench:
        bench.print_heading()
        for name in options.groups or names:
            group = importlib.import_module(f"{groups.__name__}.{name}")
            if options.groups or not getattr(group, "ONLY_BY_NAME", False):
                group.run(bench)
        print(f"\n{bench.met} targets met, {bench.missed} missed.")


main()
