//! A stream's real segment, progress or entries, changed in a few places under a right checksum, and
//! then run on. The same for a bookmark, and for a shard's answer.

#![no_main]

mod samples;

use libfuzzer_sys::fuzz_target;
use windrow_core::codec::{Reader, Writer};
use windrow_core::commands::shards::read_chunk;
use windrow_core::host::Bookmark;
use windrow_core::model::{Definition, Plan};
use windrow_core::stream::fuzzing::{
    resume_entries, resume_progress, resume_segment, sample_progress,
};

use samples::{Changes, PLANS, cell, changed};

/// What only a database can bind. `tests/test_fuzz_seeds.py` records them.
const DEFINITIONS: [&str; 4] = [
    include_str!("../seeds/configs/stored-tags.json"),
    include_str!("../seeds/configs/stored-runs.json"),
    include_str!("../seeds/configs/stored-calendar.json"),
    include_str!("../seeds/configs/stored-median.json"),
];
/// From about so many distinct values on, a median's head is abridged.
const MANY_ROWS: i64 = 2500;

thread_local! {
    static STORED: [Plan; 4] = DEFINITIONS.map(|text| Plan::new(Definition::parse(text).unwrap(), "").unwrap());
}

/// So many rows are left out for a gap that is cut into segments.
const GAP: i64 = 1200;

/// The last rows come by themselves, so that an abridged head keeps them.
fn segment(plan: &Plan, rows: i64, gap: i64, changes: Changes) {
    let head = resume_segment(plan, None, 0..rows - rows % 6, cell).unwrap();
    let head = resume_segment(plan, Some(&head), rows - rows % 6..rows, cell).unwrap();
    let later = rows + gap..rows + gap + 8;
    _ = resume_segment(plan, Some(&changed(head, changes)), later, cell);
}

/// A row, a warning and the end.
fn sample_answer() -> Vec<u8> {
    let mut writer = Writer::new();
    for tag in 0..3 {
        writer.byte(tag);
        writer.values(&["text".into(), 0.5.into()]);
    }
    writer.into_bytes()
}

fn bookmark(changes: Changes) {
    let (file, occupied) = ([7 << 60, 5, 16_384, 16_390], vec![0..=3, 70..=9000]);
    let position = 1 << 33;
    let bytes = changed(Bookmark { position, occupied }.to_bytes(file), changes);
    if let Ok(read) = Bookmark::read(&bytes, Some(file)) {
        assert_eq!(Bookmark::read(&read.to_bytes(file), Some(file)), Ok(read));
    }
}

fuzz_target!(|input: (u8, u8, u8, Changes)| {
    let (kind, choice, rows, changes) = input;
    let (choice, rows) = (usize::from(choice), i64::from(rows % 16));
    PLANS.with(|plans| {
        STORED.with(|all @ [.., calendar, median]| {
            let (plain, stored) = (&plans[choice % plans.len()], &all[choice % all.len()]);
            match kind {
                0..90 => segment(plain, rows, 0, changes),
                90..100 => segment(plain, rows, GAP, changes),
                100..200 => segment(stored, rows, 0, changes),
                200..205 => bookmark(changes),
                205..220 => _ = resume_progress(plain, &changed(sample_progress(), changes)),
                220..240 => _ = resume_entries(calendar, |bytes| changed(bytes, changes.clone())),
                240..255 => {
                    let chunk = changed(sample_answer(), changes);
                    _ = read_chunk(Reader::new(&chunk), &mut |_| Ok(()), &mut Vec::new());
                }
                255 => segment(median, MANY_ROWS + rows, 0, changes),
            }
        });
    });
});
