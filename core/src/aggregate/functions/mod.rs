//! One accumulator for each function.

mod choice;
mod count;
mod decimals;
mod deviation;
mod distinct;
mod extreme;
mod first_last;
mod halves;
mod mean;
mod merge;
mod multiset;
mod quantile;
mod sum;
mod weighted_mean;

pub(super) use count::Count;
pub(super) use deviation::{GuardedDeviation, StddevPop, StddevSamp, VarPop, VarSamp};
pub(super) use distinct::{Union, Unique};
pub(super) use extreme::{Max, Min};
pub(super) use first_last::{First, Last};
pub(super) use mean::Mean;
pub(super) use merge::Merge;
pub(super) use quantile::{Median, Quantile, QuantileDisc};
pub(super) use sum::Sum;
pub(super) use weighted_mean::WeightedMean;

/// What all of them are written in terms of.
mod prelude {
    pub(super) use crate::aggregate::{
        Accumulator, Function, Inputs, Parameter, Removal, Returns, Role, Row, Settings,
    };
    pub(super) use crate::base::codec::{Reader, Writer};
    pub(super) use crate::base::memory;
    pub(super) use crate::{Error, ErrorKind, Result, Value};
}
