//! The streams' side of the fuzz target for segments, progress and entries. Their bytes are given and
//! taken without the checksum, which would otherwise stop every change at the door.

use std::ops::Range;
use std::rc::Rc;

use super::compute::Runner;
use super::store::children::Known;
use super::store::entries::{Record, Records};
use super::store::{Mark, Progress, RowCounts, Segment, Stretch, each_window};
use crate::base::codec::{ForeignReader, Reader, Writer};
use crate::base::format::sealed;
use crate::base::sql::Name;
use crate::base::time::SECOND;
use crate::engine::{Environment, NextArguments};
use crate::lookup::{Entries, Lookups, Past, Times};
use crate::model::Plan;
use crate::scan::standalone::{self, MakeCell};
use crate::{Error, Result, Value};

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
    /// Only forged times ask for so many empty windows that it is called. That is slow and no fault.
    fn poll(&self) -> Result<()> {
        Err(Error::invalid("enough windows"))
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
    numbers: Range<i64>,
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

    let (database, mut head) = (MadeUp::new(plan)?, Vec::new());
    let abridged = resume_abridged(&database, plan, segment.clone(), numbers.clone(), cell)?;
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
    Ok(abridged.map_or(head, |head| without_checksum(head.to_bytes())))
}

/// The same without the head's full state, if it is abridged and can do without that.
fn resume_abridged(
    database: &MadeUp,
    plan: &Plan,
    mut segment: Segment,
    numbers: Range<i64>,
    cell: MakeCell,
) -> Result<Option<Segment>> {
    let Some(full_state) = segment.take_full_state() else {
        return Ok(None);
    };
    let (mut runner, mut head) = (
        Some(Runner::new(database, plan, Vec::new(), segment)?),
        None,
    );
    standalone::feed(plan, numbers, cell, &mut |rows, is_last| {
        if let Some(runner) = runner.take().filter(|_| is_last) {
            head = runner.finish_abridged(rows, WATERMARK)?;
        }
        Ok(())
    })?;
    if let Some(head) = &mut head {
        head.put_full_state(full_state);
    }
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
    let row_counts = RowCounts {
        stretches: vec![Stretch { until: 0, rows: 2 }],
        witnesses: vec![-SECOND],
    };
    let child = Known {
        state: Some(Default::default()),
        times: Some(0..WATERMARK),
    };
    let mut progress = Progress {
        row_counts: Some(row_counts),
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
        past.history(&plan.config, table, &now)?;
        past.keep(table, &[], [&now, &old], 100 * SECOND);
        past.history(&plan.config, table, &old)?;
    }
    Ok(())
}

#[test]
fn a_changed_abridged_head_is_run_or_refused() {
    const ROWS: i64 = 2500;
    let config = r#"{"time_field": "time", "window": {"type": "count", "size": 5000},
        "fields": [{"function": "median", "from_field": "x", "to_field": "m"}]}"#;
    let plan = standalone::plan_of(config).unwrap();
    let resumed =
        |head: Option<&[u8]>, rows| resume_segment(&plan, head, rows, |_, row| row.into());
    let head = resumed(None, 0..ROWS - 4).unwrap();
    let head = resumed(Some(&head), ROWS - 4..ROWS).unwrap();
    let stored = Segment::from_bytes(&with_checksum(&head)).unwrap();
    assert!(!stored.head.unwrap().abridged.unwrap().rows.is_empty());
    // The band comes early, and the kept rows last.
    let refusals = (0..60).chain(head.len() - 60..head.len()).filter(|at| {
        let mut changed = head.clone();
        changed[*at] ^= 0x55;
        resumed(Some(&changed), ROWS..ROWS + 8).is_err()
    });
    assert!(refusals.count() > 0);
}
