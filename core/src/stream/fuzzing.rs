//! The streams' side of the fuzz target for segments and progress. Their bytes are given and taken
//! without the checksum, which would otherwise stop every change at the door.

use super::compute::Runner;
use super::store::{Mark, Progress, Segment, each_window};
use crate::Result;
use crate::base::codec::{Reader, Writer};
use crate::base::format::sealed;
use crate::base::time::SECOND;
use crate::model::Plan;
use crate::scan::standalone::{self, MakeCell, NoDatabase};

const WATERMARK: i64 = 400 * SECOND;

fn without_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() - size_of::<u32>());
    bytes
}

fn with_checksum(contents: &[u8]) -> Vec<u8> {
    sealed(Writer::after(contents.to_vec()))
}

/// Takes up a segment, or else a new partition, and goes on with a row for each number, whose cells
/// `cell` gives from the input's name. Returns the head after them.
pub fn resume_segment(
    plan: &Plan,
    segment: Option<&[u8]>,
    numbers: std::ops::Range<i64>,
    cell: MakeCell,
) -> Result<Vec<u8>> {
    let segment = segment.map(|contents| Segment::from_bytes(&with_checksum(contents)));
    let segment = segment.transpose()?.unwrap_or_default();
    let windows = segment.clone().into_windows();
    each_window(plan, Reader::new(&windows), |window| {
        window.write_row(
            plan,
            plan.definition.time_class,
            &[],
            WATERMARK,
            &mut Vec::new(),
        )
    })?;

    let (mut runner, mut head) = (
        Runner::new(&NoDatabase, plan, Vec::new(), segment)?,
        Vec::new(),
    );
    let store = &mut |segment: Segment| {
        head = without_checksum(segment.to_bytes());
        Ok(())
    };
    standalone::feed(plan, numbers, cell, &mut |rows, is_last| match is_last {
        true => runner.push_last(rows, store),
        false => runner.push(rows, store),
    })?;
    runner.finish(WATERMARK, store)?;
    Ok(head)
}

/// A progress in which every part holds something.
pub fn sample_progress() -> Vec<u8> {
    let mark = Mark {
        began: WATERMARK,
        ended: WATERMARK,
        next_change: 9,
        next_event: 3,
    };
    let progress = Progress {
        watermark: WATERMARK,
        horizon: 0,
        seen: WATERMARK,
        marks: vec![mark],
        flushed: [vec![0]].into(),
        ..Progress::default()
    };
    without_checksum(progress.to_bytes())
}

/// Reads a progress, and computes with its times as a refresh does.
pub fn resume_progress(plan: &Plan, contents: &[u8]) -> Result<()> {
    let progress = Progress::from_bytes(&with_checksum(contents))?;
    let lateness = plan.config.lateness;
    let watermark = lateness.watermark(progress.seen).max(progress.watermark);
    for time in [lateness.horizon(watermark), progress.horizon, watermark] {
        for is_upper in [false, true] {
            progress.spelling.bound(plan, time, is_upper);
        }
    }
    Progress::from_bytes(&progress.to_bytes()).expect("what was read can be stored again");
    Ok(())
}
