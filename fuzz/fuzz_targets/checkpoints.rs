//! A real checkpoint of each kind of window, changed in a few places, and then run on.

#![no_main]

mod no_host;
mod samples;

use libfuzzer_sys::fuzz_target;
use windrow_core::fuzzing::resume;

use no_host::NoHost;
use samples::{Changes, PLANS, cell, changed};

fuzz_target!(|input: (u8, u8, Changes)| {
    let (choice, rows, changes) = input;
    let rows = i64::from(rows % 16);
    PLANS.with(|plans| {
        let plan = &plans[usize::from(choice) % plans.len()];
        let checkpoint = resume(&NoHost, plan, &[], 0..rows, cell).unwrap();
        let checkpoint = changed(checkpoint, changes);
        _ = resume(&NoHost, plan, &checkpoint, rows..rows + 8, cell);
    });
});
