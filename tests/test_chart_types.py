"""The options of wr_chart, and its lines and timelines."""

import re
import unicodedata
from xml.etree import ElementTree

import pytest
from support import create_view, field, tumbling
from test_charts import HOSTILE, SVG, bars, columns, create

RUNS = {"type": "change", "fields": ["state"]}
NOON = 1_709_640_000  # 2024-03-05 12:00 UTC


def draw(db, name="y", **options):
    """The lines of the text chart, and the SVG. Both must be fit to show."""
    text, svg = (db.value("SELECT wr_chart('w', ?, ?, ?)", name, to, options) for to in ("text", "svg"))
    lines = text.split("\n")
    assert max(map(columns, lines)) <= 78
    assert not [c for c in "".join(lines) if unicodedata.category(c) in ("Cc", "Cf")]
    assert not re.search(r'"[^"<>]*\b(NaN|inf)\b[^"<>]*"', svg)
    svg = ElementTree.fromstring(svg)
    tags = {"svg", "rect", "path", "circle", "text", "g", "title"}
    assert {element.tag.removeprefix(SVG) for element in svg.iter()} <= tags
    return lines, svg


def runs(svg):
    """The points of each unbroken piece of a line."""
    pieces = [piece for path in svg.iter(f"{SVG}path") for piece in path.get("d").split("M")[1:]]
    numbers = [[float(number) for number in piece.split()] for piece in pieces]
    return [list(zip(each[::2], each[1::2], strict=True)) for each in numbers]


def shapes(svg, tag):
    """The shape under each tooltip, but for the legend's."""
    groups = [group for group in svg.iter(f"{SVG}g") if group[0].text[0].isdigit()]
    return {group[0].text: group[1] for group in groups if group[1].tag == SVG + tag}


def texts(svg):
    return [text.text for text in svg.iter(f"{SVG}text")]


def make(db, rows, window, *fields, **settings):
    """`w` over rows of (t, machine, state, x)."""
    db.create_table("r", {"t": "integer", "machine": "text", "state": "text", "x": "double"}, rows)
    fields = list(fields or [field("max", "x", "y")])
    create_view(db, {"time_field": "t", "window": window, "fields": fields, **settings})


def test_a_line_is_to_scale_and_broken_where_values_are_missing(db):
    values = {0: 100, 1: 130, 2: 110, 3: None, 4: 120, 5: 120, 8: 100, 9: 100, 10: float("inf"), 11: 130}
    create(db, [(hour, "a", x) for hour, x in values.items()])
    lines, svg = draw(db, type="line")
    first, *others = runs(svg)
    assert [len(run) for run in others] == [2, 2]
    (x0, y0), (x1, y1), (x2, y2) = first
    assert (x2 - x1, y0 - y1, y0 - y2) == (pytest.approx(x1 - x0, abs=0.2), 300, 100)
    assert list(shapes(svg, "circle"))[-2:] == ["2024-03-05 10:00: 100", "2024-03-05 12:00: 130"]
    assert "Infinite values are left out: 1." in lines
    assert [line.split()[0] for line in lines if "┤" in line] == ["130", "120", "110", "100"]


def test_a_group_that_a_window_lacks_breaks_its_line(db):
    rows = [(NOON + 60 * at, "m", state, 1) for at, state in enumerate("abab" + "aa" + "abab")]
    make(db, rows, {"type": "count", "size": 2}, field("count", to="y", group_by="state"))
    assert [len(run) for run in runs(draw(db, type="line")[1])] == [5, 2, 2]


def test_many_windows_keep_their_spike_and_their_gap(db):
    rows = [(NOON + at, "a", "", 50 if at == 7777 else at % 3) for at in range(20_000) if at // 500 != 9]
    make(db, rows, tumbling(1))
    lines, svg = draw(db, type="line")
    before, after = runs(svg)
    heights = sorted(y for _, y in before + after)
    assert len(heights) < 4 * 960 and heights[-1] - heights[0] == 300 and heights[1] - heights[0] > 280
    assert re.fullmatch(r"50 ┤ +\S", next(line for line in lines if "┤" in line))


@pytest.mark.parametrize(
    "values", [[5], [0, 0], [None], [1.7e308, -1.7e308], [1.7e308], [5e-324], [1e9 + 0.01, 1e9 + 0.02]]
)
def test_odd_values_have_distinct_ticks(db, values):
    create(db, [(hour, "a", x) for hour, x in enumerate(values)])
    lines, svg = draw(db, type="line")
    ticks = [float(line.split()[0]) for line in lines if "┤" in line]
    assert ticks and ticks == sorted(set(ticks), reverse=True)
    assert [float(name.split()[-1]) for name in shapes(svg, "circle")] == [x for x in values if x is not None]


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (4, ["17:45:00.000", "2024-03-05", "17:45:00.500"]),
        (8 * 3600, ["18:00", "2024-03-05", "19:00"]),
        (8 * 86400, ["2024-03-06", "2024-03-07"]),
        (700 * 86400, ["2024-04", "2024-07"]),
        (70 * 365 * 86400, ["2030", "2040"]),
    ],
)
def test_ticks_are_round_on_the_local_clock(db, seconds, expected):
    rows = [(NOON, "a", "", 1), (NOON + seconds, "a", "", 2)]
    db.create_table("r", {"t": "double", "machine": "text", "state": "text", "x": "double"}, rows)
    settings = {"window": {"type": "count", "size": 1}, "fields": [field("max", "x", "y")]}
    create_view(db, {"time_field": "t", "time_zone": "Asia/Kathmandu", **settings})
    found = texts(draw(db, type="line")[1])
    assert found[found.index(expected[0]) :][: len(expected)] == expected


def test_row_numbers_have_round_ticks_too(db):
    make(db, [(3, "a", "", 1), (87, "a", "", 2)], {"type": "count", "size": 1})
    assert draw(db, type="line")[0][-2].split() == ["20", "40", "60", "80"]


def test_outputs_and_units(db):
    outputs = {
        "twice": {"expression": "y * 2", "title": "Doubled"},
        "inner": {"expression": 1, "hidden": True},
    }
    create(db, [(8, "a", 10)], outputs=outputs)
    db.execute("SELECT wr_annotate('r', 'x', ?)", {"unit-of-measure": "bar"})
    db.execute("SELECT wr_annotate('w', 'twice', ?)", {"unit-of-measure": "<%>"})
    assert "max(x) (bar)" in texts(draw(db, type="line")[1])
    lines, svg = draw(db, "twice")
    assert (lines[0], list(bars(svg))) == ("Doubled", ["2024-03-05 09:00: 20"])
    assert "twice (<%>)" in texts(svg)
    assert '"inner" is hidden' in db.error("SELECT wr_chart('w', 'inner')")


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_from_until_and_where(db, kind):
    rows = [(hour, machine, hour) for hour in range(23) for machine in ("a", "b'", None)]
    create(db, rows, kind=kind, partition_by=["machine"], time_zone="Asia/Tokyo")
    chosen = {"from": "2024-03-05 11:00", "until": "2024-03-05 16:00Z", "where": {"Machine": "b'"}}
    expected = [f"b': {hour}" for hour in range(2, 16)]
    assert [name.split(", ")[1] for name in bars(draw(db, **chosen)[1])] == expected
    assert [name.split(", ")[1] for name in shapes(draw(db, type="line", **chosen)[1], "circle")] == expected
    assert draw(db, where={"machine": [None, "a"]})[0][-1] == "machine: NULL, a"
    for kind in ("bar", "line", "timeline"):
        assert draw(db, type=kind, where={"machine": "c"})[0] == ["y", "", "No windows yet."]


def test_a_timeline_has_a_lane_for_each_partition(db):
    starts = {"a": [(-60, "run"), (30, "jam"), (45, "run"), (130, "off")], "b": [(60, None), (90, "run")]}
    rows = [(NOON + 60 * at, name, state, at) for name in starts for at, state in starts[name]]
    make(db, rows, RUNS, partition_by=["machine"])
    range_ = {"type": "timeline", "from": NOON, "until": "2024-03-05 14:00"}
    lines, svg = draw(db, "state", **range_)
    assert lines[2:4] == ["a │" + "█" * 19 + "▒" * 9 + "█" * 47, "b │" + " " * 37 + "░" * 20]
    assert lines[-1] == "state: █ run (70.0%), ░ NULL (20.0%), ▒ jam (10.0%)"
    bands = shapes(svg, "rect")
    jam, run = (
        bands[f"2024-03-05 {name}"]
        for name in ("12:30 to 2024-03-05 12:45, jam", "11:00 to 2024-03-05 12:30, run")
    )
    assert float(jam.get("x")) - float(run.get("x")) == pytest.approx(
        2 * (float(jam.get("width")) + 1), abs=0.3
    )
    assert jam.get("fill") != run.get("fill") and len({band.get("y") for band in bands.values()}) == 2
    assert "2024-03-05 12:30 to 2024-03-05 12:45, jam: 30" in shapes(draw(db, **range_)[1], "rect")


def test_a_crowded_timeline_loses_no_state(db):
    rows = [(NOON + at // 2 * 4 + at % 2 * 3, "a", ["run", "jam"][at % 2], 0) for at in range(8001)]
    make(db, rows, RUNS)
    lines, svg = draw(db, "state", type="timeline")
    assert lines[-1] == "state: █ run (75.0%), ░ jam (25.0%)"
    boxes = [re.findall(r" ([\d.]+)V([\d.]+)H", path.get("d")) for path in svg.iter(f"{SVG}path")]
    run, jam = (sum(float(bottom) - float(top) for bottom, top in each) for each in boxes)
    assert run / jam == pytest.approx(3, rel=0.02) and len(list(svg.iter())) < 100


def test_many_partitions_and_states_with_names_that_stay_text(db):
    names = [HOSTILE, "焼成炉" * 30, " ", *(f"m{n:03}" for n in range(110))]
    rows = [
        (NOON + 60 * at, name, names[(n + at) % 30], at) for n, name in enumerate(names) for at in range(3)
    ]
    make(db, rows, RUNS, field("max", "x", "y", title=HOSTILE), partition_by=["machine"])
    lines, svg = draw(db, type="line")
    assert "Only the first 100 lines are shown." in lines and len(shapes(svg, "circle")) == 300
    lines, svg = draw(db, "state", type="timeline")
    assert sum("│" in line for line in lines) == 100 and any(line.startswith("? 10 more") for line in lines)
    assert len({columns(line[: line.index("│")]) for line in lines if "│" in line}) == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("line", "is not JSON"),
        ({"type": "lines"}, 'Did you mean "line"'),
        ({"untill": 1}, 'Did you mean "until"'),
        ({"from": "soon"}, "options: $.from"),
        ({"from": 2, "until": 1}, '"from" must be before "until"'),
        ({"where": {"machin": "a"}}, 'Did you mean "machine"'),
        ({"where": {"machine": []}}, "1 to 100 values"),
        ({"type": "timeline"}, "a field without groups"),
    ],
)
def test_errors(db, options, words):
    create(db, [(8, "a", 1)], {"group_by": "machine"}, partition_by=["machine"])
    assert words in db.error("SELECT wr_chart('w', 'y', 'text', ?)", options)
