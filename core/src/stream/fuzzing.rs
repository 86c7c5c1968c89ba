//! The streams' side of the fuzz target for segments, progress and entries. Their bytes are given and
//! taken without the checksum, which would otherwise stop every change at the door.

use std::rc::Rc;

use super::compute::Runner;
use super::store::children::Known;
use super::store::entries::{Record, Records};
use super::store::{Census, Mark, Progress, Segment, Stretch, each_window};
use crate::base::codec::{ForeignReader, Reader, Writer};
use crate::base::format::sealed;
use crate::base::sql::Name;
use crate::base::time::SECOND;
use crate::engine::{Environment, NextArguments, Partition};
use crate::lookup::{Entries, Lookups, Past, Times};
use crate::model::Plan;
use crate::scan::standalone::{self, MakeCell};
use crate::{Result, Value};

const WATERMARK: i64 = 400 * SECOND;

/// A database in which all SQL gives 1, and each table has a few entries.
struct MadeUp(Rc<Lookups>);

impl MadeUp {
    fn new(plan: &Plan) -> Result<Self> {
        let tables =
            (0..plan.config.tables.len()).map(|table| entries(plan, table, 0).map(Rc::new));
        let times = Rc::new(Times::of(&plan.config)?);
        Ok(Self(Lookups::new(tables.collect::<Result<_>>()?, times)))
    }
}

impl Environment for MadeUp {
    fn poll(&self) -> Result<()> {
        Ok(())
    }

    fn foreign_reader(&self) -> Option<ForeignReader> {
        None
    }

    fn evaluate(&self, _: &Name, next: NextArguments) -> Result<()> {
        const MOST_RESULTS: usize = 8;
        let (mut results, mut arguments) = (Vec::new(), Vec::new());
        while next(&mut results, &mut arguments) {
            results = vec![Value::Int(1); MOST_RESULTS];
        }
        Ok(())
    }

    fn lookups(&self) -> Result<Rc<Lookups>> {
        Ok(Rc::clone(&self.0))
    }
}

/// For a table with times and no key. Some overlap, and some leave a gap.
fn entries(plan: &Plan, index: usize, delay: i64) -> Result<Entries> {
    let (table, stored) = (&plan.config.tables[index], &plan.definition.tables[index]);
    let mut entries = Entries::new(table, stored.columns.len());
    for (from, until) in [(0, 30), (20, 45), (60, 90), (90, 300)] {
        let cells = &mut vec![Value::Int(from); stored.columns.len()];
        entries.push(cells, (from + delay) * SECOND..(until + delay) * SECOND);
    }
    entries.arrange(&plan.config, table).map(|()| entries)
}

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

    if let Some(head) = segment.head.as_ref().filter(|head| head.abridged.is_some()) {
        Partition::read(plan, &mut Reader::new(&head.state).with_abridged(true))?;
    }

    let (database, mut head) = (MadeUp::new(plan)?, Vec::new());
    let mut runner = Runner::new(&database, plan, Vec::new(), segment)?;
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
    let census = Census {
        stretches: vec![Stretch { until: 0, rows: 2 }],
        witnesses: vec![-SECOND],
    };
    let child = Known {
        state: Some(Default::default()),
        times: Some(0..WATERMARK),
    };
    let mut progress = Progress {
        census: Some(census),
        bookmark: vec![1],
        watermark: WATERMARK,
        horizon: 0,
        seen: WATERMARK,
        marks: vec![mark],
        flushed: [vec![0]].into(),
        ..Progress::default()
    };
    progress.baseline.children.insert(7, child);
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

/// Changes the stored entries of each of a plan's tables, and the past that an edit has left. Then
/// reads them, and computes with the past as a refresh does.
pub fn resume_entries(plan: &Plan, change: impl Fn(Vec<u8>) -> Vec<u8>) -> Result<()> {
    for (index, table) in plan.config.tables.iter().enumerate() {
        let (old, now) = (entries(plan, index, 0)?, entries(plan, index, 5)?);
        for (_, record) in Records::of(&old).iter() {
            _ = Record::read(&mut Reader::new(&change(record.to_vec())), old.width());
        }
        let mut past = Past::default();
        past.keep(table, &[], [&old, &now], 70 * SECOND);
        let bytes = change(past.to_bytes());
        let mut past = Past::read(&mut Reader::new(&bytes), [0, old.width()])?;
        past.course(&plan.config, table, &now)?;
        past.keep(table, &[], [&now, &old], 100 * SECOND);
        past.course(&plan.config, table, &old)?;
    }
    Ok(())
}
