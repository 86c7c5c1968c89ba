//! The contract of an aggregate.

use std::fmt::Debug;

use super::{Function, Inputs, Settings};
use crate::base::codec::{Reader, Writer};
use crate::base::exact;
use crate::{Error, ErrorKind, Result, Value};

/// One row's arguments, without the settings. An optional one that was not passed is left out.
pub type Row<'a> = &'a [&'a Value];

/// A partial aggregate of one function.
///
/// A [`Tally`](super::Tally) counts the rows that an accumulator [`takes`](Self::takes), and passes
/// that `count` where it is needed. Merging must be associative, with the empty accumulator as its
/// identity, and equal sets of rows must write equal bytes.
///
/// Once its type is in the list of functions, both engines offer it as `wr_<name>`, over any frame,
/// in parallel, as `wr_<name>_state`, as `wr_cycle_<name>` and as a field of views and streams.
/// Another crate calls [`register`](super::register) instead.
///
/// # Example
///
/// The share of the values that are above zero:
///
/// ```
/// use windrow_core::aggregate::{
///     Accumulator, Function, Parameter, Partial, Removal, Returns, Row, Settings, Tally,
/// };
/// use windrow_core::codec::{Reader, Writer};
/// use windrow_core::{Result, Value};
///
/// #[derive(Clone, Debug)]
/// struct PositiveShare {
///     positive: u64,
/// }
///
/// impl Accumulator for PositiveShare {
///     const FUNCTION: Function =
///         Function::new::<Self>("positive_share", 200, &[Parameter::NUMBER], Returns::Double)
///             .with_removal(Removal::RowsAndStates);
///
///     fn empty(_: Settings) -> Self {
///         Self { positive: 0 }
///     }
///
///     fn add(&mut self, row: Row) -> Result<()> {
///         self.positive += u64::from(row[0].order(&Value::Int(0)).is_gt());
///         Ok(())
///     }
///
///     fn merge(&mut self, later: &Self) -> Result<()> {
///         self.positive += later.positive;
///         Ok(())
///     }
///
///     fn retract(&mut self, part: &Self) -> Result<()> {
///         self.positive = self.positive.wrapping_sub(part.positive);
///         Ok(())
///     }
///
///     fn is_possible(&self, count: u64) -> bool {
///         self.positive <= count
///     }
///
///     fn value(&self, count: u64) -> Result<Value> {
///         Ok((count > 0).then(|| self.positive as f64 / count as f64).into())
///     }
///
///     fn write(&self, writer: &mut Writer) {
///         writer.unsigned(self.positive);
///     }
///
///     fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
///         Ok(Self { positive: reader.unsigned()? })
///     }
/// }
///
/// let mut share = Tally::<PositiveShare>::new(Settings::default());
/// for value in [Value::Int(3), Value::Null, Value::Float(-1.5)] {
///     share.add(&[&value])?;
/// }
/// assert_eq!(share.value()?, Value::Float(0.5));
///
/// share.remove(&[&Value::Int(3)])?;
/// assert_eq!(share.value()?, Value::Float(0.0));
/// # Ok::<(), windrow_core::Error>(())
/// ```
pub trait Accumulator: Clone + Debug + 'static {
    /// The name, parameters and result.
    const FUNCTION: Function;

    /// The accumulator of no rows.
    fn empty(settings: Settings) -> Self;

    /// The settings that it was made with, defaults filled in. Needed if it has any.
    #[inline]
    fn settings(&self) -> Settings {
        Settings::default()
    }

    /// Whether a row counts. Others are neither added nor removed.
    #[inline]
    fn takes(&self, row: Row) -> bool {
        !row.iter().any(|value| value.is_null())
    }

    /// Adds a row.
    ///
    /// # Errors
    /// If the function cannot take a value. The accumulator is then unchanged.
    fn add(&mut self, row: Row) -> Result<()>;

    /// Adds the rows that it [`takes`](Self::takes) of a batch, and gives how many. Views and streams
    /// call this. Write it only to be quicker than adding each row.
    ///
    /// # Errors
    /// As for [`add`](Self::add), but some of the rows may have been added.
    #[inline]
    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        inputs.add_each(self)
    }

    /// Adds the rows of another accumulator, which come after this one's.
    ///
    /// # Errors
    /// If the two hold values that do not go together.
    fn merge(&mut self, later: &Self) -> Result<()>;

    /// The result.
    ///
    /// # Errors
    /// If it does not fit its type.
    fn value(&self, count: u64) -> Result<Value>;

    /// Writes the partial, without its settings.
    fn write(&self, writer: &mut Writer);

    /// Reads what [`write`](Self::write) wrote.
    ///
    /// # Errors
    /// If the bytes are damaged. They may be forged, and must then cause no panic.
    fn read(settings: Settings, reader: &mut Reader) -> Result<Self>;

    /// Whether `count` rows can give this partial. It is asked after reading and after retracting.
    fn is_possible(&self, _count: u64) -> bool {
        true
    }

    /// Takes away the rows of another accumulator. Needed for [`Removal::RowsAndStates`].
    ///
    /// [`Removal::RowsAndStates`]: super::Removal::RowsAndStates
    ///
    /// # Errors
    /// If they are not among this one's.
    fn retract(&mut self, _part: &Self) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this function cannot retract",
        ))
    }

    /// Takes away a row that was added.
    ///
    /// # Errors
    /// As for [`retract`](Self::retract).
    fn remove(&mut self, row: Row) -> Result<()> {
        let mut part = Self::empty(self.settings());
        part.add(row)?;
        self.retract(&part)
    }

    /// Whether merging this into `earlier` would give just this. A frame then forgets `earlier`.
    #[inline]
    fn covers(&self, _earlier: &Self) -> bool {
        false
    }

    /// The result rounded to the nearest integer, ties to even.
    ///
    /// # Errors
    /// If it does not fit in 64 bits.
    fn integer(&self, count: u64) -> Result<Value> {
        exact::nearest_integer(self.value(count)?)
    }

    /// The result for another `q`, as `wr_quantile_of` gives it, or `None` if this is no quantile.
    fn quantile(&self, _q: f64, _count: u64) -> Option<Result<Value>> {
        None
    }

    /// The partial figures by name, as `wr_describe` shows them.
    fn figures(&self, _count: u64) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// What the user should be told about the rows.
    #[inline]
    fn warning(&self) -> Option<Error> {
        None
    }

    /// Whether the result is NULL only because NULL counts as a value.
    #[inline]
    fn is_hidden_by_null(&self) -> bool {
        false
    }

    /// Whether dropping this frees memory. PostgreSQL is spared a callback for each group while it
    /// does not.
    #[inline]
    fn owns_memory(&self) -> bool {
        std::mem::needs_drop::<Self>()
    }
}
