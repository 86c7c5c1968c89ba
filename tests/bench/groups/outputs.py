"""What `outputs` add to a view."""

from support import create_view

from .. import cycles
from ..runner import at_most, close

OUTPUTS = {
    "spread": "t_max - t_min",
    "drift": "t_last - t_first",
    "gain": "t_mean - previous.t_mean",
    "cpk": "(110 - t_mean) / nullif(3 * t_standard_deviation, 0)",
    "is_hot": "t_mean > 82 AND spread > 30",
}
BY_HAND = """
    SELECT t_max - t_min AS spread, t_last - t_first AS drift,
           t_mean - lag(t_mean) OVER (PARTITION BY machine ORDER BY ts) AS gain,
           (110 - t_mean) / nullif(3 * t_standard_deviation, 0) AS cpk,
           t_mean > 82 AND t_max - t_min > 30 AS is_hot
    FROM plain"""
TOTALS = "SELECT sum(spread), sum(drift), sum(gain), sum(cpk), count(*) FILTER (WHERE is_hot) FROM {}"


def run(bench):
    work, beside = "cycle view with five outputs", "the same view without"
    if not bench.wants(f"{work} {beside}"):
        return
    for db in bench.databases():
        create_view(db, cycles.CONFIG, "plain", "readings")
        create_view(db, {**cycles.CONFIG, "outputs": OUTPUTS}, "derived", "readings")
        assert close(db.rows(TOTALS.format("derived")), db.rows(TOTALS.format(f"({BY_HAND}) AS z")))
        ours, theirs = (cycles.summed_up(f"SELECT * FROM {name}") for name in ("derived", "plain"))
        bench.compare(db, work, ours, beside, theirs, at_most(1.2))
        db.execute("SELECT wr_drop('plain'); SELECT wr_drop('derived')")
