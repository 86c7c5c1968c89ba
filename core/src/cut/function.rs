//! `wr_cycle`, `wr_run`, `wr_span` and `wr_session`, from their arguments to their numbers.

use super::{Cutter, Numbering, Signals};
use crate::base::imported;
use crate::base::time::{Duration, TimeReader};
use crate::{Error, Result, Value};

/// A window function that numbers windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CutFunction {
    /// `wr_cycle(flag [, marks])`
    Cycle,
    /// `wr_run(key, …)`
    Run,
    /// `wr_span(opens [, closes])`
    Span,
    /// `wr_session(ts, gap)`
    Session,
}

impl CutFunction {
    /// The name in SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cycle => "wr_cycle",
            Self::Run => "wr_run",
            Self::Span => "wr_span",
            Self::Session => "wr_session",
        }
    }

    /// The name of the second argument, where that sets the rule.
    fn setting(self) -> Option<&'static str> {
        match self {
            Self::Cycle => Some("marks"),
            Self::Session => Some("gap"),
            Self::Run | Self::Span => None,
        }
    }

    fn cutter(self, setting: Option<&Value>) -> Result<Cutter> {
        let is = |marks: &Value, word| marks.to_string().eq_ignore_ascii_case(word);
        Ok(match (self, setting) {
            (Self::Cycle, Some(marks)) if is(marks, "start") => Cutter::CycleStart,
            (Self::Cycle, Some(marks)) if !is(marks, "end") => {
                let message = format!("a flag cannot mark {}", marks.quoted());
                return Err(Error::invalid(message).with_hint("It marks 'end' or 'start'."));
            }
            (Self::Cycle, _) => Cutter::CycleEnd,
            (Self::Run, _) => Cutter::run(),
            (Self::Span, _) => Cutter::Span {
                include_closing: false,
            },
            (Self::Session, gap) => {
                let gap = Duration::from_value(gap.unwrap_or(&Value::Null));
                Cutter::session(gap.and_then(Duration::micros)?)
            }
        })
    }
}

/// One partition of a [`CutFunction`]: add the rows of an instant, then ask for its number.
#[derive(Debug)]
pub struct CutPartition {
    function: CutFunction,
    /// Made at the first row, with the setting that it has.
    numbering: Option<(Numbering, Option<Value>)>,
    times: TimeReader,
    row: Signals,
    instant: Signals,
    progress: Progress,
}

#[derive(Clone, Copy, Debug)]
enum Progress {
    Numbered(Option<i64>),
    Collecting,
}

impl CutPartition {
    /// Starts a partition.
    pub fn new(function: CutFunction) -> Self {
        Self {
            function,
            numbering: None,
            times: TimeReader::default(),
            row: Signals::default(),
            instant: Signals::default(),
            progress: Progress::Numbered(None),
        }
    }

    /// Takes in the arguments of one row.
    ///
    /// # Errors
    /// If one cannot be read, or the setting differs from that of the first row.
    pub fn add(&mut self, arguments: &[Value]) -> Result<()> {
        let Some(first) = arguments.first() else {
            return Err(Error::invalid("it needs at least one key"));
        };
        self.check_setting(arguments.get(1))?;
        match self.function {
            CutFunction::Cycle => self.row.flag = imported::flag(first)?,
            CutFunction::Run => {
                self.row.key.resize(arguments.len(), Value::Null);
                let keys = self.row.key.iter_mut().zip(arguments);
                keys.for_each(|(key, argument)| key.set(argument));
            }
            CutFunction::Span => {
                self.row.flag = imported::flag(first)?;
                self.row.closes = arguments.get(1).map(imported::flag).transpose()?;
            }
            CutFunction::Session => match self.times.read(first)? {
                Some(reading) => self.row.time = reading.instant,
                None => {
                    // A row with no time is in no session, unless it ties with one that has.
                    if let Progress::Numbered(number) = &mut self.progress {
                        *number = None;
                    }
                    return Ok(());
                }
            },
        }
        match std::mem::replace(&mut self.progress, Progress::Collecting) {
            Progress::Numbered(_) => std::mem::swap(&mut self.instant, &mut self.row),
            Progress::Collecting => self.instant.join(&self.row),
        }
        Ok(())
    }

    /// The number for the rows added since the last call, or the same again if there are none.
    pub fn number(&mut self) -> Option<i64> {
        let number = match self.progress {
            Progress::Numbered(number) => number,
            Progress::Collecting => self.numbering.as_mut()?.0.next(&self.instant),
        };
        self.progress = Progress::Numbered(number);
        number
    }

    fn check_setting(&mut self, setting: Option<&Value>) -> Result<()> {
        let Some((_, first)) = &self.numbering else {
            let numbering = Numbering::new(self.function.cutter(setting)?);
            self.numbering = Some((numbering, setting.cloned()));
            return Ok(());
        };
        match (self.function.setting(), first, setting) {
            (Some(name), Some(first), Some(now)) if first.order(now).is_ne() => {
                let (first, now) = (first.quoted(), now.quoted());
                let message = format!("{name} changes from {first} to {now} within a partition");
                Err(Error::invalid(message).with_hint("Give the same on every row."))
            }
            _ => Ok(()),
        }
    }
}
