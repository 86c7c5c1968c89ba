//! Colours that readers with any common colour blindness can tell apart: those of Okabe and Ito.

/// Their yellow is last, since a line of it would hardly show on white.
const COLOURS: [&str; 8] = [
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#3b3b3b", "#f0e442",
];

/// How many lines can share a panel.
pub const DISTINCT_LINES: usize = COLOURS.len() - 1;

/// Past the chosen colours, steps of the golden angle keep neighbours apart, and so does their lightness.
pub fn colour(series: usize) -> String {
    let turned = || {
        format!(
            "hsl({}, 55%, {}%)",
            series * 275 / 2 % 360,
            36 + series % 3 * 18
        )
    };
    COLOURS
        .get(series)
        .map_or_else(turned, |&colour| colour.to_owned())
}

/// Whether white text shows better on a series' colour than black.
pub fn is_dark(series: usize) -> bool {
    match series {
        0 | 2 | 3 | 6 => true,
        _ => series >= COLOURS.len() && series.is_multiple_of(3),
    }
}

/// The attributes of a shape. That of an open window is pale, with a dashed outline.
pub fn paint(colour: &str, is_open: bool) -> String {
    match is_open {
        true => format!(
            "fill=\"{colour}\" fill-opacity=\"0.25\" stroke=\"{colour}\" stroke-dasharray=\"3 2\""
        ),
        false => format!("fill=\"{colour}\""),
    }
}
