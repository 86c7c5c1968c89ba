//! The `window` of a config: how rows are cut.

use std::ops::RangeInclusive;

use super::json::{Node, Object};
use super::{KEYS, Term, duration, exact_duration};
use crate::base::time::{Duration, Grid, Hops, Origin, Zone, check_overlap};
use crate::{Error, ErrorKind, Result};

const MOST_STEPS: i64 = 100_000;

/// How rows are cut into windows.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Windowing {
    Boundary {
        field: Term,
        marks_start: bool,
        is_contiguous: bool,
    },
    Change {
        fields: Vec<Term>,
    },
    Span {
        opens: Term,
        closes: Option<Term>,
        include_closing: bool,
        min_duration: i64,
    },
    Session {
        gap: i64,
    },
    Count {
        size: u64,
        slide: u64,
    },
    /// Tumbling windows are those whose slide is their size. Cumulative ones are tumbling ones with
    /// `steps`, at each of whose edges a window ends too.
    Time {
        hops: Box<Hops>,
        steps: Option<Box<Grid>>,
        sliding: bool,
        closed_right: bool,
        empty: EmptyWindows,
    },
    /// Each entry of the config's last table is a window.
    Calendar {
        empty: EmptyWindows,
    },
}

/// Which time windows without rows are emitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmptyWindows {
    /// None.
    Never,
    /// Those between a partition's first and last row.
    Between,
    /// Those too, and all up to the watermark.
    UntilNow,
}

type Parser = fn(Object, Zone) -> Result<Windowing>;

const SPAN_KEYS: [&str; 5] = ["type", "opens", "closes", "include_closing", "min_duration"];
const TUMBLING_KEYS: [&str; 5] = ["type", "size", "origin", "closed", "emit_empty"];
const SLIDING_KEYS: [&str; 6] = ["type", "size", "slide", "origin", "closed", "emit_empty"];
const CUMULATIVE_KEYS: [&str; 6] = ["type", "size", "step", "origin", "closed", "emit_empty"];
const CALENDAR_KEYS: [&str; 8] = [
    "type",
    "table",
    "on",
    "from",
    "until",
    "input_zone",
    "columns",
    "emit_empty",
];

pub(super) const MARKS: [(&str, bool); 2] = [("end", false), ("start", true)];
pub(super) const CLOSED: [(&str, bool); 2] = [("left", false), ("right", true)];
pub(super) const EMIT_EMPTY: [(&str, EmptyWindows); 1] = [("until_now", EmptyWindows::UntilNow)];

/// Each type of window, with its keys.
const TYPES: [(&str, (&[&str], Parser)); 10] = [
    (
        "boundary",
        (&["type", "field", "marks", "contiguous"], boundary),
    ),
    ("change", (&["type", "fields"], change)),
    ("span", (&SPAN_KEYS, span)),
    ("session", (&["type", "gap"], session)),
    ("count", (&["type", "size", "slide"], count)),
    ("tumbling", (&TUMBLING_KEYS, tumbling)),
    ("rolling", (&TUMBLING_KEYS, tumbling)),
    ("sliding", (&SLIDING_KEYS, sliding)),
    ("cumulative", (&CUMULATIVE_KEYS, cumulative)),
    ("calendar", (&CALENDAR_KEYS, calendar)),
];

pub(super) fn types_and_keys() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    TYPES.iter().map(|(name, (keys, _))| (*name, *keys))
}

/// The types of window that take a key, or else the config if that does.
pub(super) fn home_of_key(key: &str) -> Option<String> {
    let types = TYPES.iter().filter(|(_, (keys, _))| keys.contains(&key));
    match types.map(|(name, _)| *name).collect::<Vec<_>>()[..] {
        [] | ["calendar"] if KEYS.contains(&key) => Some("the config itself".to_owned()),
        [] => None,
        ref names => Some(format!("a {} window", names.join(" or "))),
    }
}

impl Windowing {
    pub(super) fn parse(config: &Object, zone: Zone) -> Result<Self> {
        match (config.get("boundary_field"), config.get("window")) {
            (Some(field), None) => Ok(Self::Boundary {
                field: Term::field(&field)?,
                marks_start: false,
                is_contiguous: false,
            }),
            (None, Some(window)) => {
                let window = window.object()?;
                let (keys, parse) = window.required("type")?.choice(&TYPES)?;
                parse(window.only_or(keys, home_of_key)?, zone)
            }
            _ => {
                let message = "exactly one of \"boundary_field\" and \"window\" is required";
                Err(config.locate(Error::invalid(message)))
            }
        }
    }

    /// The times of the rows whose windows start and end within `edges`.
    pub(super) fn times_within(&self, edges: RangeInclusive<i64>) -> RangeInclusive<i64> {
        match self {
            Self::Time { hops, .. } => {
                let (first, last) = hops.instants_within(edges).into_inner();
                first + self.lag()..=last + self.lag()
            }
            Self::Session { gap } => *edges.start()..=edges.end() - gap,
            _ => edges,
        }
    }

    /// By how many microseconds a row is set back to find its windows: 1 where they are closed on
    /// the right, and else 0.
    #[inline]
    pub fn lag(&self) -> i64 {
        matches!(
            self,
            Self::Time {
                closed_right: true,
                ..
            }
        )
        .into()
    }

    /// Whether a partition's windows are told apart by their ends, as several have one start.
    pub fn is_cumulative(&self) -> bool {
        matches!(self, Self::Time { steps: Some(_), .. })
    }

    /// Whether windows start and end at their own times, whatever rows there are.
    pub fn is_scheduled(&self) -> bool {
        matches!(self, Self::Time { .. } | Self::Calendar { .. })
    }

    /// Whether a row just at a window's end neither belongs to it nor decides that end.
    pub fn leaves_out_its_end(&self) -> bool {
        self.is_scheduled() && self.lag() == 0
    }

    /// The word for this kind of window in an event's type.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Boundary { .. } => "boundary",
            Self::Change { .. } => "change",
            Self::Span { .. } => "span",
            Self::Session { .. } => "session",
            Self::Count { .. } => "count",
            Self::Calendar { .. } => "calendar",
            Self::Time { sliding: true, .. } => "sliding",
            Self::Time { steps: Some(_), .. } => "cumulative",
            Self::Time { .. } => "rolling",
        }
    }

    /// Which windows without rows are emitted.
    pub fn empty(&self) -> EmptyWindows {
        match self {
            Self::Time { empty, .. } | Self::Calendar { empty } => *empty,
            _ => EmptyWindows::Never,
        }
    }

    /// The fields whose values a window carries into the output.
    pub fn keys(&self) -> &[Term] {
        match self {
            Self::Change { fields } => fields,
            _ => &[],
        }
    }
}

fn boundary(window: Object, _: Zone) -> Result<Windowing> {
    let marks = |node: &Node| node.choice(&MARKS);
    let marks_start = window.optional("marks", marks)?.unwrap_or(false);
    Ok(Windowing::Boundary {
        field: Term::field(&window.required("field")?)?,
        marks_start,
        // Cycles that mark their start are so by themselves.
        is_contiguous: window.optional("contiguous", Node::flag)? == Some(true) && !marks_start,
    })
}

fn change(window: Object, _: Zone) -> Result<Windowing> {
    let node = window.required("fields")?;
    match node.each(|field| Term::field(&field))? {
        fields if fields.is_empty() => Err(node.expected("one field or more")),
        fields => Ok(Windowing::Change { fields }),
    }
}

fn span(window: Object, _: Zone) -> Result<Windowing> {
    Ok(Windowing::Span {
        opens: Term::sql(&window.required("opens")?)?,
        closes: window.optional("closes", Term::sql)?,
        include_closing: (window.optional("include_closing", Node::flag)?).unwrap_or(false),
        min_duration: (window.optional("min_duration", exact_duration)?).unwrap_or(0),
    })
}

fn session(window: Object, _: Zone) -> Result<Windowing> {
    let gap = exact_duration(&window.required("gap")?)?;
    Ok(Windowing::Session { gap })
}

fn count(window: Object, _: Zone) -> Result<Windowing> {
    let size = window.required("size")?.count()?;
    let slide = window.optional("slide", Node::count)?.unwrap_or(size);
    check_overlap(size.div_ceil(slide)).map_err(|error| window.locate(error))?;
    Ok(Windowing::Count { size, slide })
}

fn tumbling(window: Object, zone: Zone) -> Result<Windowing> {
    on_grid(&window, zone, false, Ok)
}

fn sliding(window: Object, zone: Zone) -> Result<Windowing> {
    let slide = window.optional("slide", duration)?;
    on_grid(&window, zone, true, |size| {
        slide.map_or_else(|| Hops::default_slide(size), Ok)
    })
}

fn cumulative(window: Object, zone: Zone) -> Result<Windowing> {
    window.required("step")?;
    on_grid(&window, zone, false, Ok)
}

fn steps(node: &Node, size: Duration, zone: Zone, origin: Origin) -> Result<Box<Grid>> {
    let step = (duration(node)?.above_zero("step")).map_err(|error| node.locate(error))?;
    let (whole, part) = (size.mean_micros(), step.mean_micros());
    if part > whole {
        let error = Error::invalid(format!("the step {step} is longer than the size {size}"));
        let hint = "For the day so far at each hour, the size is 1 day and the step 1 hour.";
        return Err(node.locate(error.with_hint(hint)));
    }
    let count = (whole - 1) / part + 1;
    if count > MOST_STEPS {
        let message = format!("{size} has {count} steps of {step}, and the limit is 100,000");
        let error = Error::new(ErrorKind::Limit, message);
        return Err(node.locate(error.with_hint("Use a longer step or a shorter size.")));
    }
    Grid::new(step, zone, origin).map(Box::new)
}

fn on_grid(
    window: &Object,
    zone: Zone,
    sliding: bool,
    slide: impl FnOnce(Duration) -> Result<Duration>,
) -> Result<Windowing> {
    let size = duration(&window.required("size")?)?;
    let origin = window.optional("origin", |node| node.parsed(Origin::parse))?;
    let origin = origin.unwrap_or_default();
    let hops = slide(size).and_then(|slide| Hops::new(size, slide, zone, origin));
    let closed = |node: &Node| node.choice(&CLOSED);
    Ok(Windowing::Time {
        hops: Box::new(hops.map_err(|error| window.locate(error))?),
        steps: window.optional("step", |node| steps(node, size, zone, origin))?,
        sliding,
        closed_right: window.optional("closed", closed)?.unwrap_or(false),
        empty: empty_windows(window)?,
    })
}

/// Its other keys are read with the config's tables.
fn calendar(window: Object, _: Zone) -> Result<Windowing> {
    let empty = empty_windows(&window)?;
    Ok(Windowing::Calendar { empty })
}

fn empty_windows(window: &Object) -> Result<EmptyWindows> {
    let empty = window.optional("emit_empty", |node| match node.json.as_bool() {
        Some(true) => Ok(EmptyWindows::Between),
        Some(false) => Ok(EmptyWindows::Never),
        None if node.json.is_string() => node.choice(&EMIT_EMPTY),
        None => Err(node.expected("true, false or \"until_now\"")),
    })?;
    Ok(empty.unwrap_or(EmptyWindows::Never))
}
