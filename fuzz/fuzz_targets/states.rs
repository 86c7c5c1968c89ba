//! Two forged states, each with a valid checksum, through every function on states.

#![no_main]

use libfuzzer_sys::fuzz_target;
use windrow_core::Value;
use windrow_core::aggregate::state;

fn sealed(body: &[u8]) -> Value {
    let mut bytes = [&[state::VERSION], body].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Value::Bytes(bytes.into())
}

/// A distinct count's registers are longer than the fuzzer's inputs, so a few bytes stand for all.
fn filled(body: &[u8]) -> Vec<u8> {
    match body {
        [31, 0x80..=0xff, 0..=0x7f, 1, ranks @ ..] => {
            let registers = ranks.iter().cycle().take(15_000);
            body[..4].iter().chain(registers).copied().collect()
        }
        _ => body.to_vec(),
    }
}

fuzz_target!(|bytes: &[u8]| {
    let Some((length, bodies)) = bytes.split_first() else {
        return;
    };
    let (a, b) = bodies.split_at(bodies.len().min((*length).into()));
    let (a, b) = (sealed(&filled(a)), sealed(&filled(b)));
    let Ok(partial) = state::decode(&a, true) else {
        return;
    };
    _ = (partial.value(), partial.integer(), state::describe(&a));
    _ = [0.0, 0.3, 1.0].map(|q| state::quantile(&a, &q.into()));
    assert_eq!(state::combine(&a, &Value::Null, false).as_ref(), Ok(&a));
    for other in [&a, &b] {
        let both = state::combine(&a, other, false);
        assert_eq!(
            both.as_ref().ok(),
            state::combine(other, &a, false).as_ref().ok()
        );
        for result in [both, state::retract(&a, other)].into_iter().flatten() {
            _ = state::value(&result, true);
        }
    }
});
