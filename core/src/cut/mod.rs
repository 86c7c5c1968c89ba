//! The rules by which rows cut themselves into cycles, runs, spans and sessions.
//!
//! The window functions and the views both run these. Rows that tie are one instant: their
//! [`Signals`] are joined, and the [`Cutter`] sees them once.

mod function;
mod numbering;

#[doc(hidden)]
pub use function::{CutFunction, CutPartition};
pub use numbering::Numbering;

use crate::Value;
use crate::base::codec::{Reader, Writer};

/// What one instant says about cuts. Each rule reads only its own part.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signals {
    /// A cycle's flag, or a span's `opens`.
    pub flag: bool,
    /// A span's `closes`, or `None` where the span closes when `opens` is not true.
    pub closes: Option<bool>,
    /// A run's keys.
    pub key: Vec<Value>,
    /// A session's time, in microseconds.
    pub time: i64,
}

impl Signals {
    /// Takes in another row of the same instant.
    pub fn join(&mut self, tied: &Self) {
        self.flag |= tied.flag;
        self.closes = self.closes.max(tied.closes);
        self.time = self.time.max(tied.time);
        let by_value = Value::order_of_lists(&tied.key, &self.key);
        if by_value.is_gt() || (by_value.is_eq() && tied.key < self.key) {
            self.key.clone_from(&tied.key);
        }
    }
}

/// What an instant does to the windows, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// The open window, if there is one, ends without this instant.
    pub closes_before: bool,
    /// The instant belongs to the open window, or opens one.
    pub inside: bool,
    /// The instant is the last of its window.
    pub closes_after: bool,
}

impl Cut {
    const fn starts_if(closes_before: bool) -> Self {
        Self {
            closes_before,
            inside: true,
            closes_after: false,
        }
    }
}

/// A rule, with what it remembers of earlier instants.
#[derive(Clone, Debug)]
pub enum Cutter {
    /// A flagged instant is the last of its cycle.
    CycleEnd,
    /// A flagged instant is the first of its cycle.
    CycleStart,
    /// A run lasts while the keys stay the same.
    Run {
        /// The keys of the open run.
        key: Vec<Value>,
    },
    /// A span lasts from an opening instant to a closing one.
    Span {
        /// Whether the closing instant is the span's last.
        include_closing: bool,
    },
    /// A session lasts while instants follow each other within the gap.
    Session {
        /// In microseconds.
        gap: i64,
        /// The time of the last instant.
        last: i64,
    },
}

impl Cutter {
    /// The rule of runs, before any row.
    pub fn run() -> Self {
        Self::Run { key: Vec::new() }
    }

    /// The rule of sessions, before any row.
    pub fn session(gap: i64) -> Self {
        Self::Session { gap, last: 0 }
    }

    /// Judges the next instant. `open` says whether a window is open before it.
    #[inline]
    pub fn cut(&mut self, open: bool, signals: &Signals) -> Cut {
        match self {
            Self::CycleEnd => Cut {
                closes_before: false,
                inside: true,
                closes_after: signals.flag,
            },
            Self::CycleStart => Cut::starts_if(open && signals.flag),
            Self::Run { key } => {
                let same = open && Value::order_of_lists(key, &signals.key).is_eq();
                if !same || signals.key < *key {
                    key.clone_from(&signals.key);
                }
                Cut::starts_if(open && !same)
            }
            Self::Span { include_closing } => {
                let closes = open && signals.closes.unwrap_or(!signals.flag);
                Cut {
                    closes_before: closes && !*include_closing,
                    inside: signals.flag || (open && (!closes || *include_closing)),
                    closes_after: closes && *include_closing,
                }
            }
            Self::Session { gap, last } => {
                let is_apart = is_apart(std::mem::replace(last, signals.time), signals.time, *gap);
                Cut::starts_if(open && is_apart)
            }
        }
    }

    /// Passes over the rows that follow an instant which cut nothing, for as long as they cut nothing
    /// either, and gives how many. `repeats` counts those that have that instant's flags and keys.
    #[inline]
    pub(crate) fn skip(&mut self, times: &[i64], repeats: impl FnOnce() -> usize) -> usize {
        let Self::Session { gap, last } = self else {
            return repeats();
        };
        let near = times.iter().take_while(|time| {
            let is_near = !is_apart(*last, **time, *gap);
            *last = if is_near { **time } else { *last };
            is_near
        });
        near.count()
    }

    /// The keys of the open run.
    pub fn key(&self) -> &[Value] {
        match self {
            Self::Run { key } => key,
            _ => &[],
        }
    }

    /// Writes what the rule remembers.
    pub fn write(&self, writer: &mut Writer) {
        match self {
            Self::Run { key } => writer.values(key),
            Self::Session { last, .. } => writer.signed(*last),
            _ => {}
        }
    }

    /// Takes up what [`Cutter::write`] wrote for the same rule.
    ///
    /// # Errors
    /// If the bytes are damaged.
    pub fn restore(&mut self, reader: &mut Reader) -> crate::Result<()> {
        match self {
            Self::Run { key } => *key = reader.values()?,
            Self::Session { last, .. } => *last = reader.signed()?,
            _ => {}
        }
        Ok(())
    }
}

#[inline]
fn is_apart(earlier: i64, later: i64, gap: i64) -> bool {
    later.saturating_sub(earlier) > gap
}
