//! The list of functions, from which both engines and the install script take theirs.

use super::functions::{
    Count, First, GuardedDeviation, Last, Max, Mean, Median, Merge, Min, Quantile, QuantileDisc,
    StddevPop, StddevSamp, Sum, Union, Unique, VarPop, VarSamp, WeightedMean,
};
use super::{Accumulator, Function};

/// Code that is compiled once for each accumulator, and chosen by [`Function::visit`].
pub trait Visitor {
    /// What the code returns.
    type Output;

    /// The code.
    fn visit<A: Accumulator>(self) -> Self::Output;
}

macro_rules! functions {
    ($($accumulator:ty),+ $(,)?) => {
        /// Every aggregate but [`MERGE`].
        pub const FUNCTIONS: &[Function] = &[$(<$accumulator>::FUNCTION),+];

        impl Function {
            /// Runs `visitor` for the accumulator of the listed function that has this code.
            #[doc(hidden)]
            #[inline]
            pub fn visit<V: Visitor>(code: u8, visitor: V) -> V::Output {
                $(if code == <$accumulator>::FUNCTION.code {
                    return visitor.visit::<$accumulator>();
                })+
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
];

/// The aggregate over a column of states. Its value and its state are those of the merged states.
pub const MERGE: &Function = &Merge::FUNCTION;

impl Function {
    /// [`FUNCTIONS`] and [`MERGE`].
    pub fn all() -> impl Iterator<Item = &'static Self> {
        FUNCTIONS.iter().chain([MERGE])
    }

    /// The function with this name or alias, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_name = |candidate: &&str| candidate.eq_ignore_ascii_case(name);
        Self::all().find(|function| is_name(&function.name) || function.aliases.iter().any(is_name))
    }
}
