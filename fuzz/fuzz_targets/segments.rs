//! A stream's real segment or progress, changed in a few places under a right checksum, and then
//! run on.

#![no_main]

mod samples;

use libfuzzer_sys::fuzz_target;
use windrow_core::stream::fuzzing::{resume_progress, resume_segment, sample_progress};

use samples::{Changes, PLANS, cell, changed};

fuzz_target!(|input: (u8, Option<u8>, Changes)| {
    let (choice, rows, changes) = input;
    PLANS.with(|plans| {
        let plan = &plans[usize::from(choice) % plans.len()];
        match rows.map(|rows| i64::from(rows % 16)) {
            Some(rows) => {
                let head = resume_segment(plan, None, 0..rows, cell).unwrap();
                let head = changed(head, changes);
                _ = resume_segment(plan, Some(&head), rows..rows + 8, cell);
            }
            None => _ = resume_progress(plan, &changed(sample_progress(), changes)),
        }
    });
});
