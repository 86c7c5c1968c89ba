//! Damaged and forged states.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use windrow_core::aggregate::{FUNCTIONS, state};
use windrow_core::{ErrorKind, Value};

use crate::inputs::{check, fold, inputs};

fn bytes_of(state: Value) -> Vec<u8> {
    match state {
        Value::Bytes(bytes) => bytes.into(),
        other => panic!("{other:?} is no state"),
    }
}

fn sealed(body: &[u8]) -> Value {
    Value::Bytes([body, &crc32fast::hash(body).to_le_bytes()].concat().into())
}

#[test]
fn every_truncation_and_every_flipped_bit_is_an_error() {
    let refusal = |bytes: &[u8]| state::decode(&Value::Bytes(bytes.into()), false).err();
    for function in FUNCTIONS {
        check(5, inputs(function), |(settings, rows)| {
            let mut bytes = bytes_of(fold(function, settings, &rows).state().unwrap());
            for length in 0..bytes.len() {
                prop_assert!(
                    refusal(&bytes[..length])
                        .unwrap()
                        .message()
                        .contains("cut short")
                );
            }
            for bit in 0..8 * bytes.len() {
                bytes[bit / 8] ^= 1 << (bit % 8);
                prop_assert_eq!(refusal(&bytes).unwrap().kind(), ErrorKind::Corrupt);
                bytes[bit / 8] ^= 1 << (bit % 8);
            }
            Ok(())
        });
    }
}

#[test]
fn forged_bytes_with_a_valid_checksum_cause_no_panic() {
    let huge = prop::sample::select(vec![0x7f, 0x01])
        .prop_map(|last| [&[0xff; 9][usize::from(last == 0x7f)..], &[last]].concat());
    let splice = (
        any::<Index>(),
        0..3usize,
        prop_oneof![4 => vec(any::<u8>(), 0..3), 4 => vec(0..8u8, 1), 1 => huge],
    );
    for function in FUNCTIONS {
        check(
            600,
            (inputs(function), vec(splice.clone(), 1..3)),
            |((settings, rows), splices)| {
                let honest = fold(function, settings, &rows[..rows.len().min(3)])
                    .state()
                    .unwrap();
                let mut body = bytes_of(honest.clone());
                body.truncate(body.len() - 4);
                for (at, length, patch) in splices {
                    let start = 2 + at.index(body.len() - 1);
                    body.splice(start..body.len().min(start + length), patch);
                }
                let forged = sealed(&body);
                if let Ok(partial) = state::decode(&forged, false) {
                    prop_assert_eq!(partial.state(), Ok(forged.clone()));
                    _ = (partial.value(), partial.integer(), state::describe(&forged));
                    _ = partial.quantile(0.9);
                    for other in [&honest, &forged] {
                        _ = state::combine(&forged, other, true)
                            .map(|both| state::value(&both, true));
                        _ = (
                            state::retract(&forged, other),
                            state::retract(other, &forged),
                        );
                    }
                }
                Ok(())
            },
        );
    }
}

#[test]
fn a_later_version_or_function_asks_for_an_upgrade() {
    for (body, cause) in [([2, 2, 0], "format version 2"), ([1, 99, 0], "function 99")] {
        let error = state::decode(&sealed(&body), false).unwrap_err();
        assert!(
            error.message().contains(cause) && error.hint().unwrap().contains("Upgrade"),
            "{error}"
        );
    }
}
