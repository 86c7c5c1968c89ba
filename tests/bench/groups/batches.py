"""Exact sums of a batch, in `core` alone."""

from harness import ROOT
from harness.process import run as run_program

from ..runner import at_most

BESIDE = "a plain loop over doubles"


def run(bench):
    count = max(round(bench.options.scale), 1)
    work = f"of {count * 1024:,} rows, in batches of 1,024"
    if bench.options.engine or not bench.wants(f"`wr_sum` `wr_stddev_samp` {work} {BESIDE}"):
        return
    command = ["cargo", "run", "--quiet", "--release", "-p", "windrow-core", "--example", "batch_speed"]
    for name, ours, theirs in map(str.split, run_program([*command, count], cwd=ROOT).stdout.splitlines()):
        bench.report(None, f"`wr_{name}` {work}", float(ours), BESIDE, float(theirs), at_most(2), "µs")
