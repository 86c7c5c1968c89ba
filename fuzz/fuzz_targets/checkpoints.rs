//! A real checkpoint of each kind of window, changed in a few places, and then run on.

#![no_main]

mod samples;

use libfuzzer_sys::fuzz_target;
use windrow_core::Value;
use windrow_core::standalone::resume;
use windrow_core::time::SECOND;

use samples::{Changes, PLANS, cell, changed};

fuzz_target!(|input: (u8, u8, Changes)| {
    let (choice, rows, changes) = input;
    let rows = i64::from(rows % 16);
    PLANS.with(|plans| {
        let plan = &plans[usize::from(choice) % plans.len()];
        let run = |checkpoint: &[u8], numbers| {
            let emit = &mut |_: &[Value]| Ok(());
            resume(plan, checkpoint, (numbers, cell), 400 * SECOND, emit)
        };
        let checkpoint = changed(run(&[], 0..rows).unwrap(), changes);
        _ = run(&checkpoint, rows..rows + 8);
    });
});
