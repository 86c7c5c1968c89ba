//! An accumulator with its count of rows.

use std::any::Any;
use std::mem::ManuallyDrop;

use super::functions::Merge;
use super::partial::sealed;
use super::{Accumulator, Function, Inputs, Partial, Removal, Role, Row, Settings, state};
use crate::base::codec::{Reader, Writer, damaged};
use crate::{Error, ErrorKind, Result, Value};

/// Counts are SQL integers, and the sum of two such cannot overflow.
const MOST_ROWS: u64 = i64::MAX as u64;

/// An accumulator and the number of rows that it took.
#[derive(Clone, Debug)]
pub struct Tally<A> {
    pub(super) count: u64,
    pub(super) accumulator: A,
}

impl<A: Accumulator> Tally<A> {
    /// The tally of no rows.
    #[inline]
    pub fn new(settings: Settings) -> Self {
        Self {
            count: 0,
            accumulator: A::empty(settings),
        }
    }

    /// Adds a row of one number. The compiler sees its type, and leaves only the arithmetic.
    ///
    /// # Errors
    /// As for [`Partial::add`].
    #[doc(hidden)]
    #[inline(always)]
    pub fn add_number(&mut self, number: impl Into<Value> + Copy) -> Result<()> {
        self.add(&[&ManuallyDrop::new(number.into())])
    }

    /// See [`Accumulator::owns_memory`].
    #[inline]
    pub fn owns_memory(&self) -> bool {
        self.accumulator.owns_memory()
    }

    /// `other` as a tally of the same function and settings. An empty one has no settings.
    #[inline]
    fn alike<'a>(&self, other: &'a dyn Partial) -> Result<&'a Self> {
        let is_alike = |tally: &&Self| {
            self.count == 0 || tally.count == 0 || self.settings() == tally.settings()
        };
        let tally = (other as &dyn Any).downcast_ref::<Self>();
        tally.filter(is_alike).ok_or_else(|| unlike(self, other))
    }
}

#[cold]
fn unlike(ours: &dyn Partial, theirs: &dyn Partial) -> Error {
    Error::invalid(match (ours.function().name, theirs.function().name) {
        (a, b) if a != b => format!("the states are of different functions, wr_{a} and wr_{b}"),
        _ => format!(
            "the states have different settings, {} and {}",
            ours.settings(),
            theirs.settings()
        ),
    })
}

impl<A: Accumulator> sealed::Sealed for Tally<A> {
    fn boxed(&self) -> Box<dyn Partial> {
        crate::base::memory::claim(size_of::<Self>());
        Box::new(self.clone())
    }

    fn copy_from(&mut self, source: &dyn Partial) -> bool {
        let source = (source as &dyn Any).downcast_ref();
        source.map(|source| self.clone_from(source)).is_some()
    }
}

impl<A: Accumulator> Partial for Tally<A> {
    fn function(&self) -> &'static Function {
        const { &A::FUNCTION }
    }

    #[inline]
    fn settings(&self) -> Settings {
        self.accumulator.settings()
    }

    fn count(&self) -> u64 {
        self.count
    }

    fn reset(&mut self) {
        *self = Self::new(self.settings());
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        if self.accumulator.takes(row) {
            self.accumulator.add(row)?;
            self.count += 1;
        }
        Ok(())
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<()> {
        self.count += self.accumulator.add_batch(inputs)?;
        Ok(())
    }

    #[inline]
    fn remove(&mut self, row: Row) -> Result<()> {
        if self.accumulator.takes(row) {
            let count = self.count.checked_sub(1).ok_or_else(not_among)?;
            self.accumulator.remove(row)?;
            self.count = count;
        }
        Ok(())
    }

    fn merge(&mut self, later: &dyn Partial) -> Result<()> {
        let later = self.alike(later)?;
        match (self.count, later.count) {
            (_, 0) => {}
            (0, _) => self.clone_from(later),
            (ours, theirs) if ours + theirs > MOST_ROWS => {
                return Err(Error::new(
                    ErrorKind::OutOfRange,
                    "the states count too many rows",
                ));
            }
            (ours, theirs) => {
                self.accumulator.merge(&later.accumulator)?;
                self.count = ours + theirs;
            }
        }
        Ok(())
    }

    fn retract(&mut self, part: &dyn Partial) -> Result<()> {
        let part = self.alike(part)?;
        if A::FUNCTION.removal != Removal::RowsAndStates {
            let name = A::FUNCTION.name;
            let message = format!(
                "cannot retract from a state of wr_{name}: it keeps only its result, and not what \
                 the result would be without those rows"
            );
            let hint = "Merge the states of the rows that remain instead.";
            return Err(Error::new(ErrorKind::Unsupported, message).with_hint(hint));
        }
        let count = self.count.checked_sub(part.count).ok_or_else(not_among)?;
        let mut accumulator = self.accumulator.clone();
        accumulator.retract(&part.accumulator)?;
        if !accumulator.is_possible(count) {
            return Err(not_among());
        }
        *self = Self { count, accumulator };
        Ok(())
    }

    #[inline]
    fn value(&self) -> Result<Value> {
        self.accumulator.value(self.count)
    }

    fn integer(&self) -> Result<Value> {
        self.accumulator.integer(self.count)
    }

    fn quantile(&self, q: f64) -> Option<Result<Value>> {
        self.accumulator.quantile(q, self.count)
    }

    fn state(&self) -> Result<Value> {
        match (&self.accumulator as &dyn Any).downcast_ref::<Merge>() {
            Some(merge) => merge.merged().map_or(Ok(Value::Null), Partial::state),
            None => state::encode(self).map(|bytes| Value::Bytes(bytes.into())),
        }
    }

    fn figures(&self) -> Vec<(&'static str, Value)> {
        self.accumulator.figures(self.count)
    }

    #[inline]
    fn warning(&self) -> Option<Error> {
        self.accumulator.warning()
    }

    fn is_hidden_by_null(&self) -> bool {
        self.accumulator.is_hidden_by_null()
    }

    fn write(&self, writer: &mut Writer) {
        writer.unsigned(self.count);
        // With nothing more, the empty state is the identity for any settings.
        if self.count > 0 {
            let settings = self.settings();
            if A::FUNCTION.has(Role::IncludeNulls) {
                writer.flag(settings.include_nulls.unwrap_or_default());
            }
            for (setting, _) in A::FUNCTION.number_settings() {
                writer.float(settings.get(setting).unwrap_or_default());
            }
            self.accumulator.write(writer);
        }
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<()> {
        let count = reader.unsigned()?;
        if count == 0 {
            self.reset();
            return Ok(());
        }
        let include_nulls = A::FUNCTION.has(Role::IncludeNulls).then(|| reader.flag());
        let mut settings = Settings::new(include_nulls.transpose()?, None)?;
        for (setting, _) in A::FUNCTION.number_settings() {
            let more = settings.with(setting, reader.float()?);
            settings = more.map_err(|_| damaged("a setting out of range"))?;
        }
        settings.imported_text = self.settings().imported_text;
        let accumulator = A::read(settings, reader)?;
        if count > MOST_ROWS || !(reader.is_trusting || accumulator.is_possible(count)) {
            return Err(damaged("figures that no rows can give"));
        }
        *self = Self { count, accumulator };
        Ok(())
    }
}

/// The error for rows that are taken away without having been added.
pub(super) fn not_among() -> Error {
    Error::invalid("the rows to retract cannot be among the rows of the state")
        .with_hint("Retract only a state that was merged into the first.")
}
