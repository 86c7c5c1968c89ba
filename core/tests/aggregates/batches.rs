//! A batch gives what its rows give one by one, which `arithmetic` sets against exact rationals.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use windrow_core::Value;
use windrow_core::aggregate::{Function, Inputs, Settings};
use windrow_core::base::vector::Vector;

use crate::inputs::{check, fold};

const SUMMARISED: [&str; 7] = [
    "sum",
    "min",
    "max",
    "range",
    "rms",
    "var_samp",
    "standard_deviation",
];

/// Doubles whose exponents lie some bits apart, around the most that vector instructions take.
fn spread_doubles(counts: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Value>> {
    let fraction = prop_oneof![0..1u64 << 52, 0..3u64, (1 << 52) - 3..1u64 << 52];
    let depth = prop_oneof![Just(0.0), Just(1.0), 0.0..1.0];
    let top = prop_oneof![4 => -60..60, 1 => -405..-395, 1 => 395..405, 1 => -990..1024];
    let spread = prop_oneof![0..23, 23..28];
    let numbers = vec((fraction, depth, 0..4), counts);
    (numbers, top, spread, 0..=4).prop_map(|(numbers, top, spread, negatives)| {
        let double = |(fraction, depth, sign): (u64, f64, i32)| {
            let biased = top + 1023 - (depth * f64::from(spread)) as i32;
            let sign = u64::from(sign < negatives) << 63;
            Value::Float(f64::from_bits(sign | (biased as u64) << 52 | fraction))
        };
        numbers.into_iter().map(double).collect()
    })
}

fn with_oddities(values: impl Strategy<Value = Vec<Value>>) -> impl Strategy<Value = Vec<Value>> {
    let odd = [0.0, -0.0, 5e-324, f64::NAN, -f64::NAN, f64::INFINITY];
    let odd = prop_oneof![
        Just(Value::Null),
        select(odd.to_vec()).prop_map(Value::Float)
    ];
    let oddities = prop_oneof![Just(Vec::new()), vec((any::<Index>(), odd), 1..4)];
    (values, oddities).prop_map(|(mut values, oddities)| {
        for (place, odd) in oddities {
            *place.get_mut(&mut values) = odd;
        }
        values
    })
}

fn assert_batch_equals_rows(values: Vec<Value>) -> Result<(), TestCaseError> {
    let mut column = Vector::default();
    values.iter().for_each(|value| _ = column.push(value));
    let times = vec![0; values.len()];
    let rows: Vec<_> = values.into_iter().map(|value| vec![value]).collect();
    for name in SUMMARISED {
        let function = Function::named(name).unwrap();
        let mut batched = fold(function, Settings::default(), &[]);
        Inputs::lend(&times, column.all(), |inputs| batched.add_batch(inputs)).unwrap();
        let singly = fold(function, Settings::default(), &rows);
        prop_assert_eq!(batched.state().ok(), singly.state().ok(), "{}", name);
    }
    Ok(())
}

#[test]
fn short_batches_equal_their_rows() {
    let batches = with_oddities(spread_doubles(1..80));
    check(1500, batches, assert_batch_equals_rows);
}

#[test]
fn the_longest_batches_do_not_overflow() {
    check(30, spread_doubles(4090..4100), assert_batch_equals_rows);
    for x in [2f64.next_down(), -2f64.next_down(), 1.0 + 0.5f64.powi(51)] {
        for count in [4095, 4096, 8192] {
            assert_batch_equals_rows(vec![Value::Float(x); count]).unwrap();
        }
    }
}
