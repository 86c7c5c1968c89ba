//! The arithmetic against exact rationals.

use num_bigint::BigInt;
use num_rational::BigRational as Exact;
use num_traits::{One, Signed, Zero};
use proptest::collection::vec;
use proptest::prelude::*;
use windrow_core::Value;
use windrow_core::aggregate::{Function, Partial, Settings};
use windrow_core::base::exact::{ProductSum, Ratio};

use crate::inputs::{check, finite, finite_lists, fold};

fn exact(value: &Value) -> Exact {
    match value {
        Value::Int(n) => whole(*n),
        Value::Float(x) => float(*x),
        other => panic!("{other:?} is no number"),
    }
}

fn whole(n: i64) -> Exact {
    BigInt::from(n).into()
}

/// Infinity stands at 2^1024, where IEEE 754 puts it for rounding.
fn float(x: f64) -> Exact {
    Exact::from_float(x).unwrap_or_else(|| (BigInt::from(x.signum() as i8) << 1024u32).into())
}

/// Whether `result` is the double nearest to the number whose `power` is `truth`, ties to even.
fn is_nearest(result: f64, truth: &Exact, power: i32) -> bool {
    let (x, magnitude) = (result.abs(), truth.abs());
    let halfway = |neighbour: f64| ((float(x) + float(neighbour)) / whole(2)).pow(power);
    let is_even = x.to_bits() % 2 == 0;
    let within = |low: &Exact, high: &Exact| low < high || (low == high && is_even);
    result.is_sign_negative() == truth.is_negative()
        && (x == 0.0 || within(&halfway(x.next_down()), &magnitude))
        && (x.is_infinite() || within(&magnitude, &halfway(x.next_up())))
}

fn is_nearest_integer(result: i64, truth: &Exact, power: i32) -> bool {
    let halfway = |side| (whole(result) + whole(side) / whole(2)).pow(power);
    let within = |low: &Exact, high: &Exact| low < high || (low == high && result % 2 == 0);
    ((power == 2 && result == 0) || within(&halfway(-1), truth)) && within(truth, &halfway(1))
}

fn assert_rounds(partial: &dyn Partial, truth: &Exact, power: i32) -> Result<(), TestCaseError> {
    let Ok(Value::Float(result)) = partial.value() else {
        return Err(TestCaseError::fail(format!(
            "{:?} is no float",
            partial.value()
        )));
    };
    prop_assert!(
        is_nearest(result, truth, power),
        "{}: {result:e}",
        partial.function().name
    );
    match partial.integer() {
        Ok(Value::Int(integer)) => {
            prop_assert!(is_nearest_integer(integer, truth, power), "{integer}")
        }
        _ => prop_assert!(result.abs() >= i64::MAX as f64),
    }
    Ok(())
}

fn of(name: &str, values: &[Value]) -> Box<dyn Partial> {
    let rows: Vec<_> = values.iter().map(|value| vec![value.clone()]).collect();
    fold(Function::named(name).unwrap(), Settings::default(), &rows)
}

#[test]
fn sums_and_means_are_correctly_rounded() {
    check(1500, finite_lists(), |values| {
        let sum: Exact = values.iter().map(exact).sum();
        if values.iter().all(|value| matches!(value, Value::Int(_))) {
            let fitting = i64::try_from(sum.to_integer()).ok().map(Value::Int);
            prop_assert_eq!(of("sum", &values).value().ok(), fitting);
        } else {
            assert_rounds(&*of("sum", &values), &sum, 1)?;
        }
        match values.len() {
            0 => Ok(()),
            count => assert_rounds(&*of("mean", &values), &(sum / whole(count as i64)), 1),
        }
    });
}

#[test]
fn variances_and_deviations_are_correctly_rounded() {
    check(
        300,
        finite_lists().prop_filter("two values", |all| all.len() > 1),
        |values| {
            let count = whole(values.len() as i64);
            let mean = values.iter().map(exact).sum::<Exact>() / &count;
            let scatter: Exact = values
                .iter()
                .map(|value| (exact(value) - &mean).pow(2))
                .sum();
            for (kind, divisor) in [("pop", count.clone()), ("samp", count - Exact::one())] {
                let variance = &scatter / divisor;
                assert_rounds(&*of(&format!("var_{kind}"), &values), &variance, 1)?;
                assert_rounds(&*of(&format!("stddev_{kind}"), &values), &variance, 2)?;
            }
            Ok(())
        },
    );
}

#[test]
fn weighted_means_are_correctly_rounded() {
    check(
        600,
        (finite_lists(), finite_lists()),
        |(values, weights)| {
            let rows: Vec<_> = values
                .into_iter()
                .zip(weights)
                .map(|(x, weight)| vec![x, weight])
                .collect();
            let weight = |row: &Vec<Value>| exact(&row[1]).max(Exact::zero());
            let total: Exact = rows.iter().map(weight).sum();
            let products: Exact = rows.iter().map(|row| exact(&row[0]) * weight(row)).sum();
            let partial = fold(
                Function::named("weighted_mean").unwrap(),
                Settings::default(),
                &rows,
            );
            if total.is_zero() {
                prop_assert_eq!(partial.value(), Ok(Value::Null));
                return Ok(());
            }
            assert_rounds(&*partial, &(products / total), 1)
        },
    );
}

#[test]
fn products_with_integers_add_and_subtract_exactly() {
    let terms = vec(
        (finite(), any::<i64>(), prop_oneof![Just(1), Just(-1)]),
        0..12,
    );
    check(500, (terms, 1..i64::MAX), |(terms, divisor)| {
        let (mut sum, mut truth) = (ProductSum::default(), Exact::zero());
        for (value, factor, sign) in terms {
            let x = value.as_float().unwrap();
            sum.add_product(x, factor, sign);
            truth += float(x) * whole(factor) * whole(sign);
        }
        let quotient = Ratio::new(sum.total(), i128::from(divisor).into()).to_f64();
        prop_assert!(is_nearest(quotient, &(truth / whole(divisor)), 1));
        Ok(())
    });
}

#[test]
fn a_long_sum_outgrows_its_window_and_loses_nothing() {
    let (tiny, large) = (Value::Float(2f64.powi(-60).next_up()), Value::Float(1000.1));
    let mut sum = of("sum", std::slice::from_ref(&tiny));
    (0..100_000).for_each(|_| sum.add(&[&large]).unwrap());
    assert_rounds(&*sum, &(exact(&tiny) + exact(&large) * whole(100_000)), 1).unwrap();
    (0..100_000).for_each(|_| sum.remove(&[&large]).unwrap());
    assert_eq!(sum.value(), Ok(tiny));
}

#[test]
fn integer_means_round_to_even() {
    let mean = |a: i64, b: i64| of("mean", &[a.into(), b.into()]).integer().unwrap();
    assert_eq!(
        [mean(1, 2), mean(2, 3), mean(-1, -2)],
        [2, 2, -2].map(Value::Int)
    );
    assert_eq!(mean(i64::MAX, i64::MAX - 1), Value::Int(i64::MAX - 1));
}
