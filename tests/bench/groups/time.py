"""Time windows as scalar functions."""

from ..runner import at_most

ZONE = "America/New_York"


def run(bench):
    work = "`wr_bucket` by day in a zone"
    for db in bench.databases("postgres"):
        if not bench.wants(f"{work} `date_bin` in UTC"):
            continue
        ours = f"wr_bucket(ts, '1 day', '{ZONE}')"
        assert db.value(f"SELECT bool_and({ours} = date_trunc('day', ts, '{ZONE}')) FROM readings")
        theirs = "date_bin('1 day', ts, timestamptz '1970-01-01 00:00+00')"
        ours, theirs = (f"SELECT count({bucket}) FROM readings" for bucket in (ours, theirs))
        bench.compare(db, work, ours, "`date_bin` in UTC", theirs, at_most(1.5))
