//! One accumulator for each function.

mod approx_distinct;
mod approx_quantile;
mod band;
mod choice;
mod circular_mean;
mod count;
mod decimals;
mod deviation;
mod distinct;
mod downsample;
mod extreme;
mod first_last;
mod frequency;
mod halves;
mod histogram;
mod mean;
mod merge;
mod multiset;
mod quantile;
mod range;
mod regression;
mod rms;
mod sum;
mod weighted_mean;

pub(super) use approx_distinct::ApproxCountDistinct;
pub(super) use approx_quantile::ApproxQuantile;
pub(super) use circular_mean::CircularMean;
pub(super) use count::Count;
pub(super) use deviation::{GuardedDeviation, StddevPop, StddevSamp, VarPop, VarSamp};
pub(super) use distinct::{Union, Unique};
pub(super) use downsample::Downsample;
pub(super) use extreme::{Max, Min};
pub(super) use first_last::{First, Last};
pub(super) use frequency::{CountDistinct, Mode};
pub(super) use histogram::Histogram;
pub(super) use mean::Mean;
pub(super) use merge::Merge;
pub(super) use quantile::{Median, Quantile, QuantileDisc};
pub(super) use range::Range;
pub(super) use regression::{Corr, CovarPop, CovarSamp, Intercept, Slope};
pub(super) use rms::Rms;
pub(super) use sum::Sum;
pub(super) use weighted_mean::WeightedMean;

/// What all of them are written in terms of.
mod prelude {
    pub(super) use crate::aggregate::{
        Accumulator, Function, Inputs, Parameter, Removal, Returns, Role, Row, Setting, Settings,
    };
    pub(super) use crate::base::codec::{Reader, Writer};
    pub(super) use crate::base::memory;
    pub(super) use crate::{Error, ErrorKind, Result, Value};
}
