//! The laws of aggregates, each written once and run for every function in the list.

use std::collections::HashSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestCaseResult;
use windrow_core::aggregate::{self, Function, Partial, Removal, Settings, state};
use windrow_core::codec::{Reader, Writer};
use windrow_core::{ErrorKind, Result, Value};

use crate::inputs::{Rows, check, fold, inputs, references};

/// Rows in three consecutive parts.
#[derive(Debug)]
struct Case {
    function: &'static Function,
    settings: Settings,
    parts: [Rows; 3],
}

impl Case {
    fn fold(&self, parts: &[usize]) -> Box<dyn Partial> {
        let rows: Rows = parts
            .iter()
            .flat_map(|part| self.parts[*part].clone())
            .collect();
        fold(self.function, self.settings, &rows)
    }
}

fn for_every_function(law: impl Fn(&Case) -> TestCaseResult) {
    for function in Function::all() {
        check(
            100,
            (inputs(function), any::<[Index; 2]>()),
            |((settings, mut rows), cuts)| {
                let third = rows.split_off(cuts[0].index(rows.len() + 1));
                let second = rows.split_off(cuts[1].index(rows.len() + 1));
                let parts = [rows, second, third];
                law(&Case {
                    function,
                    settings,
                    parts,
                })
                .map_err(|failure| TestCaseError::fail(format!("{}: {failure}", function.name)))
            },
        );
    }
}

/// All that can be seen of a partial. Values are equal only in the same form.
fn seen(partial: &dyn Partial) -> (Value, Result<Value>, bool) {
    (
        partial.state().unwrap(),
        partial.value(),
        partial.warning().is_some(),
    )
}

fn merged(mut earlier: Box<dyn Partial>, later: Box<dyn Partial>) -> Box<dyn Partial> {
    earlier.merge(&*later).unwrap();
    earlier
}

#[test]
fn names_and_codes_are_distinct() {
    let codes: HashSet<_> = Function::all().map(|function| function.code).collect();
    assert_eq!(codes.len(), Function::all().count());
    for function in Function::all() {
        for name in function.aliases.iter().chain([&function.name]) {
            assert_eq!(
                Function::named(&name.to_uppercase()).unwrap().code,
                function.code
            );
        }
    }
}

#[test]
fn the_empty_partial_is_the_identity_whatever_its_settings() {
    for_every_function(|case| {
        let (whole, empty) = (
            case.fold(&[0, 1, 2]),
            case.function.start(Settings::default()),
        );
        prop_assert_eq!(seen(&*merged(whole.clone(), empty.clone())), seen(&*whole));
        prop_assert_eq!(seen(&*merged(empty, whole.clone())), seen(&*whole));
        Ok(())
    });
}

#[test]
fn merging_is_associative_and_equals_one_pass() {
    for_every_function(|case| {
        let [a, b, c] = [0, 1, 2].map(|part| case.fold(&[part]));
        let whole = seen(&*case.fold(&[0, 1, 2]));
        prop_assert_eq!(
            &seen(&*merged(merged(a.clone(), b.clone()), c.clone())),
            &whole
        );
        prop_assert_eq!(&seen(&*merged(a, merged(b, c))), &whole);
        Ok(())
    });
}

#[test]
fn merging_is_commutative_and_rows_come_in_any_order() {
    for_every_function(|case| {
        let whole = seen(&*case.fold(&[0, 1, 2]));
        prop_assert_eq!(&seen(&*merged(case.fold(&[2]), case.fold(&[0, 1]))), &whole);
        let backwards: Rows = case.parts.concat().into_iter().rev().collect();
        prop_assert_eq!(
            &seen(&*fold(case.function, case.settings, &backwards)),
            &whole
        );
        Ok(())
    });
}

#[test]
fn retracting_undoes_merging_or_is_refused() {
    for_every_function(|case| {
        let mut rest = case.fold(&[0, 1, 2]);
        let outcome = rest.retract(&*case.fold(&[1]));
        if case.function.removal == Removal::RowsAndStates {
            prop_assert_eq!(outcome, Ok(()));
            prop_assert_eq!(seen(&*rest), seen(&*case.fold(&[0, 2])));
        } else {
            prop_assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Unsupported);
        }
        Ok(())
    });
}

#[test]
fn a_state_reads_back_and_carries_on() {
    for_every_function(|case| {
        let states = [0, 1].map(|part| case.fold(&[part]).state().unwrap());
        let both = case.fold(&[0, 1]);
        prop_assert_eq!(state::value(&both.state().unwrap(), true), both.value());
        prop_assert_eq!(state::combine(&states[0], &states[1], true), both.state());
        prop_assert!(state::describe(&both.state().unwrap()).is_ok());
        Ok(())
    });
}

#[test]
fn a_checkpoint_reads_back_and_carries_on() {
    for_every_function(|case| {
        let mut writer = Writer::new();
        case.fold(&[0]).write(&mut writer);
        let mut restored = case.fold(&[2]);
        let mut reader = Reader::new(writer.as_bytes());
        restored.restore(&mut reader).unwrap();
        prop_assert_eq!(reader.finish(), Ok(()));
        case.parts[1]
            .iter()
            .for_each(|row| restored.add(&references(row)).unwrap());
        prop_assert_eq!(seen(&*restored), seen(&*case.fold(&[0, 1])));
        Ok(())
    });
}

#[test]
fn a_moving_frame_equals_its_rows_from_scratch() {
    for function in Function::all() {
        let moves = vec(prop::bool::weighted(0.6), 40);
        check(
            100,
            (inputs(function), moves),
            |((settings, rows), moves)| {
                let mut frame = function.start_frame(settings, aggregate::Rows::Leave);
                let (mut start, mut end) = (0, 0);
                for grows in moves {
                    if grows && end < rows.len() {
                        frame.enter(&references(&rows[end])).unwrap();
                        end += 1;
                    } else if start < end {
                        frame.leave(&references(&rows[start])).unwrap();
                        start += 1;
                    }
                    let expected = fold(function, settings, &rows[start..end]);
                    prop_assert_eq!(
                        seen(frame.current().unwrap()),
                        seen(&*expected),
                        "{}",
                        function.name
                    );
                }
                Ok(())
            },
        );
    }
}

#[test]
fn a_frame_gets_its_rows_back_from_the_disk() {
    let text = |n: usize| Value::from(format!("{n:05}{}", "x".repeat(2000)));
    let min = Function::named("min").unwrap();
    let mut frame = min.start_frame(Settings::default(), aggregate::Rows::MayLeave);
    (0..6000).for_each(|n| frame.enter(&[&text(n)]).unwrap());
    for n in 0..9000 {
        assert_eq!(frame.current().unwrap().value().unwrap(), text(n));
        frame.leave(&[&text(n)]).unwrap();
        frame.enter(&[&text(n + 6000)]).unwrap();
    }
}
