//! Each process scans a range of the source's pages.
//!
//! A worker starts in the middle of history and knows nothing of the rows before, so its first windows
//! are wrong. But windows forget. At a few *meetings*, ever further apart, it notes each partition's
//! checkpoint. The leader reads on into the worker's range until it has the same checkpoints at one of
//! them. Both have the same future from there, so it takes the worker's later windows and its last
//! checkpoints, and goes on to the next worker's range.
//!
//! ```text
//! leader  |===================|=====|                      |
//! worker                      |--x--|======================|
//!                                ^  ^ they agree at the second meeting
//! ```
//!
//! Nothing is assumed. If they never agree, the leader has read all the rows itself.

use std::iter::successors;
use std::time::{Duration, Instant};

use super::resumable::{Checkpoints, Obstacle, Resumable};
use super::{BY_PAGES, Leader, helpers_of_engine};
use crate::Result;
use crate::base::codec::{Reader, Writer};
use crate::config::Windowing;
use crate::host::Extent;
use crate::model::Plan;
use crate::scan::Query;
use crate::view::Sink;
use crate::view::spooled::Spooling;
use crate::view::windows::ViewScan;

/// A worker's first meeting comes after this share of all pages.
const FIRST_MEETING: u64 = 64;
/// Each further one lies so many times as far from its start.
const SPACING: u64 = 4;
/// About how long a worker takes to start and to end. The leader reads on meanwhile.
const WORKERS_DELAY: Duration = Duration::from_millis(20);

/// Windows of a count of rows never forget where they began. And a worker's wrong first windows must not
/// fail, as SQL over their values could, or a number that is looked up as at their start.
pub(super) fn suits(plan: &Plan) -> bool {
    let looks_up_numbers = (plan.definition.derived.lookups.iter()).any(|value| value.is_converted);
    !matches!(plan.config.window, Windowing::Count { .. })
        && helpers_of_engine(plan).next().is_none()
        && !looks_up_numbers
}

/// How the pages are divided. The leader has the first ones.
#[derive(Clone, Copy)]
struct Division {
    pages: u64,
    workers: u64,
    /// How many more the leader has than a worker.
    head_start: u64,
}

impl Division {
    fn overlap(self) -> u64 {
        self.pages.div_ceil(FIRST_MEETING)
    }

    /// With the head start of a leader that has read as many pages as overlap in this time.
    fn at_pace(self, time: Duration) -> Self {
        let pages = self.overlap() as f64 * WORKERS_DELAY.div_duration_f64(time);
        let head_start = (pages as u64).min(self.head_start);
        Self { head_start, ..self }
    }

    fn pages_of_a_worker(self) -> u64 {
        (self.pages - self.head_start) / (self.workers + 1)
    }

    fn start(self, worker: u64) -> u64 {
        self.pages - (self.workers - worker) * self.pages_of_a_worker()
    }

    /// The last is at the end of the worker's range.
    fn meetings(self, worker: u64) -> impl Iterator<Item = u64> {
        let length = self.pages_of_a_worker();
        successors(Some(self.overlap()), |distance| Some(distance * SPACING))
            .take_while(move |distance| *distance < length)
            .chain([length])
            .map(move |distance| self.start(worker) + distance)
    }

    fn write(self, writer: &mut Writer) {
        for number in [self.pages, self.workers, self.head_start] {
            writer.unsigned(number);
        }
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            pages: reader.unsigned()?,
            workers: reader.unsigned()?,
            head_start: reader.unsigned()?,
        })
    }
}

struct Meeting {
    page: u64,
    /// How many of the windows that the worker sends come before it.
    windows: u64,
    checkpoints: Checkpoints,
}

/// What a worker sends before its windows. It has no meetings after an obstacle.
#[derive(Default)]
struct Report {
    is_out_of_order: bool,
    meetings: Vec<Meeting>,
}

impl Report {
    fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer::new();
        writer.flag(self.is_out_of_order);
        writer.length(self.meetings.len());
        for meeting in &self.meetings {
            writer.unsigned(meeting.page);
            writer.unsigned(meeting.windows);
            meeting.checkpoints.write(&mut writer);
        }
        writer.into_bytes()
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        let meeting = |reader: &mut Reader| {
            Ok(Meeting {
                page: reader.unsigned()?,
                windows: reader.unsigned()?,
                checkpoints: Checkpoints::read(reader)?,
            })
        };
        Ok(Self {
            is_out_of_order: reader.flag()?,
            meetings: reader.list(meeting)?,
        })
    }

    /// Takes the leader to the end of the worker's range. Gives how many of the worker's windows it has
    /// computed itself, and how many there are.
    fn catch_up(mut self, own: &mut Resumable, sink: &mut dyn Sink) -> Result<[u64; 2]> {
        if self.is_out_of_order {
            own.obstacle = Some(Obstacle::OutOfOrder);
        }
        let Some(last) = self.meetings.pop() else {
            return Ok([0, 0]);
        };
        for meeting in &self.meetings {
            own.read_to(meeting.page, sink)?;
            // A partition that the worker meets only later must be new to the leader too.
            if own.agrees(last.checkpoints.keys(), &meeting.checkpoints) {
                own.skip_to(last.page, last.checkpoints);
                return Ok([meeting.windows, last.windows]);
            }
        }
        own.read_to(last.page, sink).map(|()| [last.windows; 2])
    }
}

/// Gives `sink` all the windows, or else says why those that it has given do not count.
pub(super) fn lead(leader: &Leader, sink: &mut dyn Sink) -> Result<Option<Obstacle>> {
    let extents = leader.query.extents()?.unwrap_or_default();
    let pages = extents.iter().map(Extent::len).sum();
    let division = Division {
        pages,
        workers: leader.count as u64,
        head_start: pages / 4,
    };
    if division.pages_of_a_worker() <= division.overlap() {
        return Ok(Some(Obstacle::Unfit));
    }
    // The first pages show whether the rows are in order, and the partitions few and small.
    let (mut own, began) = (
        Resumable::new(leader.view, leader.query, &extents, 0),
        Instant::now(),
    );
    own.read_to(division.overlap(), sink)?;
    let division = division.at_pace(began.elapsed());
    if let Err(obstacle) = own.checkpoints() {
        return Ok(Some(obstacle));
    }
    let mut job = leader.job(BY_PAGES);
    division.write(&mut job);
    job.length(extents.len());
    extents.iter().for_each(|extent| extent.write(&mut job));
    (leader.workers).start(leader.count, job.as_bytes(), &mut |workers| {
        let Some(workers) = workers else {
            return Ok(());
        };
        own.read_to(division.start(0) + division.overlap(), sink)?;
        let (mut wrong, mut left, mut row) = (0, 0, Vec::new());
        workers.collect(&mut |mut chunk| {
            if left == 0 {
                [wrong, left] = Report::read(&mut chunk)?.catch_up(&mut own, sink)?;
            }
            while !chunk.rest().is_empty() {
                chunk.values_into(&mut row)?;
                left -= 1;
                match wrong {
                    0 => sink.push(&row)?,
                    _ => wrong -= 1,
                }
            }
            Ok(())
        })
    })?;
    own.read_to(division.pages, sink)?;
    own.finish(sink)
}

/// Leaves the windows from the first meeting on in `spooling`, and gives the report.
pub(super) fn assist(
    view: &ViewScan,
    query: &Query,
    job: &mut Reader,
    worker: u64,
    spooling: &mut Spooling,
) -> Result<Vec<u8>> {
    let (division, extents): (_, Vec<_>) = (Division::read(job)?, job.list(Extent::read)?);
    let mut report = Report::default();
    let mut own = Resumable::new(view, query, &extents, division.start(worker));
    for page in division.meetings(worker) {
        own.read_to(page, spooling)?;
        if report.meetings.is_empty() {
            spooling.clear();
        }
        match own.checkpoints() {
            Ok(checkpoints) => report.meetings.push(Meeting {
                page,
                windows: spooling.count(),
                checkpoints,
            }),
            Err(obstacle) => {
                spooling.clear();
                report.meetings.clear();
                report.is_out_of_order = obstacle == Obstacle::OutOfOrder;
                break;
            }
        }
    }
    Ok(report.to_bytes())
}
