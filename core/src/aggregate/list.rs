//! The list of functions, from which both engines and the install script take theirs.

use std::sync::{PoisonError, RwLock};

use super::functions::{
    ApproxCountDistinct, ApproxQuantile, CircularMean, Corr, Count, CountDistinct, CovarPop,
    CovarSamp, Downsample, First, GuardedDeviation, Histogram, Intercept, Last, Max, Mean, Median,
    Merge, Min, Mode, Quantile, QuantileDisc, Range, Rms, Slope, StddevPop, StddevSamp, Sum, Union,
    Unique, VarPop, VarSamp, WeightedMean,
};
use super::{Accumulator, Function};
use crate::{Error, ErrorKind, Result};

/// Code that is compiled once for each accumulator, and chosen by [`Function::visit`].
pub trait Visitor {
    /// What the code returns.
    type Output;

    /// The code.
    fn visit<A: Accumulator>(self) -> Self::Output;
}

macro_rules! functions {
    ($($accumulator:ty),+ $(,)?) => {
        /// Every aggregate that comes in all forms.
        pub const FUNCTIONS: &[Function] = &[$(<$accumulator>::FUNCTION),+];

        impl Function {
            /// Runs `visitor` for the accumulator of the listed function that has this code.
            #[doc(hidden)]
            #[inline]
            pub fn visit<V: Visitor>(code: u8, visitor: V) -> V::Output {
                $(if code == <$accumulator>::FUNCTION.code {
                    return visitor.visit::<$accumulator>();
                })+
                if code == DOWNSAMPLE.code {
                    return visitor.visit::<Downsample>();
                }
                assert_eq!(code, MERGE.code, "a function that is not in the list");
                visitor.visit::<Merge>()
            }
        }
    };
}

functions![
    Count,
    Sum,
    Mean,
    WeightedMean,
    GuardedDeviation,
    StddevSamp,
    StddevPop,
    VarSamp,
    VarPop,
    Min,
    Max,
    First,
    Last,
    Unique,
    Union,
    Quantile,
    Median,
    QuantileDisc,
    Range,
    Rms,
    Slope,
    Intercept,
    Corr,
    CovarSamp,
    CovarPop,
    CountDistinct,
    Mode,
    Histogram,
    CircularMean,
    ApproxQuantile,
    ApproxCountDistinct,
];

/// `wr_downsample`, which has no state, no running value and no field, and so is in no list.
pub const DOWNSAMPLE: &Function = &Downsample::FUNCTION;

/// The aggregate over a column of states. Its value and its state are those of the merged states.
pub const MERGE: &Function = &Merge::FUNCTION;

/// The functions of other crates.
static REGISTERED: RwLock<Vec<&'static Function>> = RwLock::new(Vec::new());

/// Offers an aggregate of another crate as a field of views and streams, and lets its states be read.
/// Call it once, when the library is loaded.
///
/// # Errors
/// If another function has its code, or one of its names.
pub fn register<A: Accumulator>() -> Result<()> {
    let new = const { &A::FUNCTION };
    let mut registered = REGISTERED.write().unwrap_or_else(PoisonError::into_inner);
    let clashes =
        |old: &&Function| old.code == new.code || new.names().any(|name| old.has_name(name));
    let known = FUNCTIONS
        .iter()
        .chain([MERGE])
        .chain(registered.iter().copied());
    if let Some(old) = { known }.find(clashes) {
        let message = format!("{} has the code or a name of {}", new.name, old.name);
        return Err(Error::new(ErrorKind::AlreadyExists, message)
            .with_hint("Give it names of its own, and a free code from 128 up."));
    }
    registered.push(new);
    Ok(())
}

impl Function {
    /// [`FUNCTIONS`], [`MERGE`] and those that were [`register`]ed.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let registered = (0..).map_while(|index| {
            let registered = REGISTERED.read().unwrap_or_else(PoisonError::into_inner);
            registered.get(index).copied()
        });
        FUNCTIONS.iter().chain([MERGE]).chain(registered)
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    fn has_name(&self, name: &str) -> bool {
        self.names().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// The function with this name or alias, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|function| function.has_name(name))
    }
}
