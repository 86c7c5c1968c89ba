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

fuzz_target!(|bytes: &[u8]| {
    let Some((length, bodies)) = bytes.split_first() else {
        return;
    };
    let (a, b) = bodies.split_at(bodies.len().min((*length).into()));
    let (a, b) = (sealed(a), sealed(b));
    let Ok(partial) = state::decode(&a, true) else {
        return;
    };
    _ = (partial.value(), partial.integer(), state::describe(&a));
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
