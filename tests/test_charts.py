"""wr_chart, as text and as SVG."""

import os
import re
import unicodedata
from xml.etree import ElementTree

import pytest

from harness import ROOT

SVG = "{http://www.w3.org/2000/svg}"
HOURLY = {"type": "tumbling", "size": "1 hour"}
HOSTILE = "</text><script>&\"'\x1b[31m\u202e\n"


def create(db, rows, field=None, kind="view", **settings):
    """`w` over rows of (hour, machine, x)."""
    rows = [(f"2024-03-05 {hour:02}:30:00", *rest) for hour, *rest in rows]
    db.create_table("r", {"timestamp": "time", "machine": "text", "x": "double"}, rows)
    fields = [{"function": "max", "from_field": "x", "to_field": "y", **(field or {})}]
    db.execute(f"SELECT wr_create_{kind}('w', 'r', ?)", {"window": HOURLY, "fields": fields, **settings})


def columns(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


def draw(db):
    """The lines of the text chart, and the SVG. Both must be fit to show."""
    text, svg = db.row("SELECT wr_chart('w', 'y'), wr_chart('w', 'y', 'svg')")
    lines = text.split("\n")
    assert max(map(columns, lines)) <= 78
    assert not [c for c in "".join(lines) if unicodedata.category(c) in ("Cc", "Cf")]
    svg = ElementTree.fromstring(svg)
    assert {e.tag.removeprefix(SVG) for e in svg.iter()} <= {"svg", "rect", "path", "text", "g", "title"}
    for box in svg.iterfind(f".//{SVG}rect[@x]"):
        for start, length in [("x", "width"), ("y", "height")]:
            assert 0 <= float(box.get(start)) < float(box.get(start)) + float(box.get(length))
            assert float(box.get(start)) + float(box.get(length)) <= float(svg.get(length))
    return lines, svg


def bars(svg):
    """Each bar's tooltip, with its last shape."""
    groups = [(group[0].text, group) for group in svg.iter(f"{SVG}g") if group[1].get("fill-opacity") == "0"]
    return {tooltip: group.findall(f"{SVG}rect")[-1] for tooltip, group in groups}


def test_bars_are_to_scale_and_labelled_in_the_zone(db):
    create(db, [(8, "a", 10), (9, "a", 40), (10, "a", 20)], {"title": "Peaks"}, time_zone="Asia/Tokyo")
    lines, svg = draw(db)
    assert lines[0] == "Peaks" and re.fullmatch(r"end \(Asia/Tokyo\) +max\(x\)", lines[2])
    assert [line[:20] for line in lines[3:]] == [
        f"2024-03-05 {h}:00  {x}" for h, x in [(18, 10), (19, 40), (20, 20)]
    ]
    lengths = [line.count("█") for line in lines[3:]]
    assert lengths[1] > 40 and (lengths[0], lengths[2]) == (lengths[1] // 4, lengths[1] // 2)
    heights = {tooltip: float(bar.get("height")) for tooltip, bar in bars(svg).items()}
    assert heights == {"2024-03-05 18:00: 10": 70, "2024-03-05 19:00: 40": 280, "2024-03-05 20:00: 20": 140}


@pytest.mark.parametrize(("settings", "count"), [({}, 12), ({"windows_to_remember": 1}, 1)])
def test_the_last_windows_are_shown(db, settings, count):
    create(db, [(hour, "a", hour) for hour in reversed(range(20))], **settings)
    assert [int(tooltip.split()[-1]) for tooltip in bars(draw(db)[1])] == list(range(20 - count, 20))


def test_the_open_window_is_marked(db):
    create(db, [(8, "a", 1), (9, "a", 2)], kind="stream")
    lines, svg = draw(db)
    assert [line.endswith("░ open") for line in lines[3:]] == [False, True]
    assert [bool(bar.get("stroke-dasharray")) for bar in bars(svg).values()] == [False, True]


def test_cycles_that_share_an_end_each_have_a_bar(db):
    create(db, [(8, "a", 1), (9, "b", 2)], window={"type": "change", "fields": ["machine"]})
    assert list(bars(draw(db)[1])) == ["2024-03-05 09:30: 1", "2024-03-05 09:30: 2 (open)"]


@pytest.mark.parametrize("values", [[-5, None, 0, 1e-9], [1.7e308, -1.7e308], [5e-324], [None], [0], [-1]])
def test_odd_values(db, values):
    create(db, [(hour, "a", x) for hour, x in enumerate(values)])
    lines, svg = draw(db)
    shown = [tooltip.split()[-1] for tooltip in bars(svg)]
    assert [None if text == "NULL" else float(text) for text in shown] == values
    assert len({line.index("│") for line in lines[3:]}) == 1
    assert [line.endswith("│") for line in lines[3:]] == [x is None or x <= 0 for x in values]


def test_infinities(db):
    create(db, [(1, "a", float("inf")), (2, "a", float("-inf")), (3, "a", 3)], {"group_by": "machine"})
    lines, svg = draw(db)
    assert lines[3].endswith("█▶") and "◀" in lines[4]
    assert len(svg.findall(f".//{SVG}path")) == 2


def test_partitions_and_groups(db):
    rows = [(8, "b", 10), (8, "b", 9), (8, None, 9)]
    create(db, rows, {"group_by": "CAST(x AS integer)"}, partition_by=["machine"])
    lines, svg = draw(db)
    assert lines[-1] == "machine / CAST(x AS integer): NULL / 9, b / 9, b / 10"
    assert len({bar.get("fill") for bar in bars(svg).values()}) == 3


def test_time_in_state_has_a_bar_for_each_state(db):
    create(
        db,
        [(8, "run", 0), (9, "jam", 0), (10, "run", 0)],
        {"function": "time_in_state", "from_field": "machine"},
    )
    assert "2024-03-05 10:00, jam: 1800" in bars(draw(db)[1])


def test_many_series(db):
    create(db, [(hour, f"m{n:03}", n) for hour in range(3) for n in range(130)], partition_by=["machine"])
    lines, svg = draw(db)
    assert lines[1] == "The first 100 of 130 series are shown." and len(bars(svg)) == 300


def test_names_stay_text(db):
    names = [HOSTILE, "焼成炉" * 30, "x" * 5000, " "]
    create(db, [(8, name, -1e300) for name in names], {"title": HOSTILE * 4}, partition_by=["machine"])
    lines, svg = draw(db)
    spelled = "</text><script>&\"'\\u{1b}[31m\\u{202e}\\n"
    assert lines[0].startswith(spelled) and svg.get("aria-label") == spelled * 4
    assert len({columns(line[: line.index("│")]) for line in lines if "│" in line}) == 1


def test_no_rows(db):
    create(db, [])
    lines, svg = draw(db)
    assert lines == ["y", "", "No windows yet."] and "No windows yet." in svg.itertext()


def test_sliding_windows_show_the_latest_full_one(db):
    window = {"type": "sliding", "size": "3 hours", "slide": "1 hour"}
    create(db, [(hour, "a", hour) for hour in range(9)], {"function": "sum"}, "stream", window=window)
    lines, svg = draw(db)
    assert list(bars(svg)) == ["2024-03-05 08:00: 18"]
    refreshed = db.value("SELECT refreshed_at FROM wr_status('w')")
    assert lines[1] == f"The latest full window, computed at {refreshed[:19]} (UTC)."


def labels(db, times, window, **settings):
    """The heading of the labels and each bar's label, for rows at these times."""
    db.create_table("r", {"timestamp": "text", "x": "double"}, [(time, 1) for time in times])
    fields = [{"function": "max", "from_field": "x", "to_field": "y"}]
    db.execute("SELECT wr_create_view('w', 'r', ?)", {"window": window, "fields": fields, **settings})
    lines, svg = draw(db)
    return [lines[2].split()[0], *(tooltip.rpartition(": ")[0] for tooltip in bars(svg))]


@pytest.mark.parametrize(
    ("window", "zone", "expected"),
    [
        ({"size": "1 day"}, "UTC", ["start", "2023-09-02", "2023-09-03"]),
        ({"size": "1 day"}, "America/Santiago", ["start", "2023-09-02", "2023-09-03"]),
        ({"size": "1 day", "origin": "06:00"}, "UTC", ["start", "2023-09-02 06:00", "2023-09-03 06:00"]),
        ({"size": "1 month"}, "UTC", ["start", "2023-09-01"]),
        ({"size": "12 hours"}, "UTC", ["end", "2023-09-03 00:00", "2023-09-04 00:00"]),
    ],
)
def test_a_day_is_labelled_by_its_own_date(db, window, zone, expected):
    times = ["2023-09-02 15:00", "2023-09-03 15:00"]
    assert labels(db, times, {"type": "tumbling", **window}, time_zone=zone) == expected


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [
        (["01.123456", "02.999999"], ["01", "02"]),
        (["01.123456", "01.5"], ["01.123", "01.500"]),
        (["01.123456", "01.1235"], ["01.123456", "01.123500"]),
    ],
)
def test_labels_are_as_fine_as_tells_them_apart(db, seconds, shown):
    found = labels(db, [f"2024-03-05 10:00:{second}" for second in seconds], {"type": "count", "size": 1})
    assert found[1:] == [f"2024-03-05 10:00:{second}" for second in shown]


def test_the_repeated_hour_keeps_its_order(db):
    times = ["2023-11-05 01:10", "2023-11-05 01:40"]
    halves = {"type": "tumbling", "size": "30 min"}
    expected = ["2023-11-05 01:30", "2023-11-05 01:00 again"]
    assert labels(db, times, halves, input_zone="America/Denver")[1:] == expected
    if db.is_postgres:
        db.execute("SELECT wr_drop('w')")
        db.execute('ALTER TABLE r ALTER "timestamp" TYPE timestamp USING "timestamp"::timestamp')
        fields = [{"function": "max", "from_field": "x", "to_field": "y"}]
        settings = {"window": halves, "fields": fields, "input_zone": "America/Denver"}
        db.execute("SELECT wr_create_view('w', 'r', ?)", settings)
        assert list(bars(draw(db)[1])) == [f"{label}: 1" for label in expected]


def test_row_numbers_are_not_dates(db):
    create(db, [(1, "a", 5), (1, "a", 6)], time_field="x", window={"type": "count", "size": 2})
    assert list(bars(draw(db)[1])) == ["6: 6"]


def test_errors(db):
    create(db, [(8, "a", 1)], {"from_field": "machine"})
    assert '"a" is not a number' in db.error("SELECT wr_chart('w', 'y')")
    assert 'Did you mean "y"' in db.error("SELECT wr_chart('w', 'yy')")
    assert "'text' or 'svg'" in db.error("SELECT wr_chart('w', 'y', 'png')")
    assert "not a Windrow view" in db.error("SELECT wr_chart('r', 'x')")


def assert_pictured(name: str, svg: str) -> None:
    if os.environ.get("WINDROW_REDRAW"):
        (ROOT / "docs" / name).write_text(svg + "\n")
    assert (ROOT / "docs" / name).read_text() == svg + "\n"


def test_the_manual_shows_what_is_drawn(db):
    page = (ROOT / "docs/charts.md").read_text()
    examples = re.findall(r"```sql\n(.*?)\n```\n\n```\n(.*?)\n```.*?\]\((\S+\.svg)\)", page, re.DOTALL)
    assert len(examples) == 3
    for sql, text, picture in examples:
        setup, query = sql.rsplit("\n\n", 1)
        db.execute(setup)
        assert db.value(query) == text
        assert_pictured(picture, db.value(query.replace("'text'", "'svg'")))
