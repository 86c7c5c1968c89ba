"""Exact sums of a batch, in `core` alone."""

from harness import ROOT
from harness.process import run as run_program

from ..runner import at_most

WORK, BESIDE = "of a batch of 1,024", "a plain loop over doubles"


def run(bench):
    if bench.options.engine or not bench.wants(f"`wr_sum` `wr_stddev_samp` {WORK} {BESIDE}"):
        return
    command = ["cargo", "run", "--quiet", "--release", "-p", "windrow-core", "--example", "batch_speed"]
    for name, ours, theirs in map(str.split, run_program(command, cwd=ROOT).stdout.splitlines()):
        bench.report(None, f"`wr_{name}` {WORK}", float(ours), BESIDE, float(theirs), at_most(2), "µs")
