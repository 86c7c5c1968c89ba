//! Runs the engine over one partition's rows, and cuts its history into segments on the way.

use super::abridged::{abridge, read_rows, with_rows};
use super::gaps::Gaps;
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::time::{EARLIEST, Grid};
use crate::batch::Rows;
use crate::config::{self, BEFORE_ALL, EmptyWindows};
use crate::engine::{ClosedWindow, Context, Environment, Gap, Partition, TimeGrid, Until};
use crate::lookup;
use crate::model::{Plan, Row};
use crate::stream::store::{Abridged, Head, Segment, Store};
use crate::{ErrorKind, Result, Value};

/// A segment ends once it weighs this much and a window has just closed: the state is then small,
/// and a correction's state soon meets the old one.
const LEAST_WEIGHT: i64 = 256;
/// Within a long window it ends at this weight, so that a late row costs no more than its lateness.
const MOST_WEIGHT: i64 = 2048;
/// A checkpoint may take this much for each row of its segment, however large the state.
const BYTES_FOR_A_ROW: i64 = 4;
/// An idle partition's empty windows stay in its tail, which each refresh makes anew, up to twice this.
const EMPTY_WINDOWS_IN_A_TAIL: i64 = 128;

pub type Keep<'a> = &'a mut dyn FnMut(Segment) -> Result<()>;

pub struct Runner<'a> {
    environment: &'a dyn Environment,
    plan: &'a Plan,
    /// The values of the partition's fields.
    values: Vec<Value>,
    partition: Partition,
    segment: Segment,
    has_closed: bool,
    /// The size of the latest checkpoint that was made or tried.
    state_size: i64,
    gaps: Option<Gaps<'a>>,
    /// The head that it goes on from, if it has taken up only that head's abridged state.
    abridged: Option<Box<Head>>,
    /// How many windows have closed.
    pub closed: usize,
}

/// The grid of a config whose empty windows go on to the watermark.
pub fn until_now(plan: &Plan) -> Option<&Grid> {
    match &plan.config.window {
        config::Windowing::Time {
            hops,
            empty: EmptyWindows::UntilNow,
            ..
        } => Some(hops.starts()),
        _ => None,
    }
}

/// The watermark at which such a config gives a head's partition a further window.
pub fn next_start(
    environment: &dyn Environment,
    plan: &Plan,
    head: &Head,
    watermark: i64,
) -> Result<i64> {
    let watermark = watermark.max(EARLIEST);
    Ok(match plan.zone {
        Some(_) => {
            let mut state = reader(environment, &head.state).with_abridged(head.abridged.is_some());
            (Partition::read(plan, &mut state)?.grid(plan)).next_start(watermark)
        }
        None => TimeGrid::of(plan, None).next_start(watermark),
    })
}

/// The watermark at which a calendar gives a partition a further empty window, if it does.
pub fn next_entry(store: Store, key: &[u8], watermark: i64) -> Result<Option<i64>> {
    let empty = EmptyWindows::UntilNow;
    if !matches!(store.plan.config.window, config::Windowing::Calendar { empty: own } if own == empty)
    {
        return Ok(None);
    }
    let table = store.plan.config.tables.len() - 1;
    let entries = &lookup::lent()?.tables[table];
    let key = store.plan.key_in(table, &store.partition_values(key)?);
    let periods = &entries.periods()[key.map_or(0..0, |key| entries.group(&key))];
    let next = periods.get(periods.partition_point(|period| period.from <= watermark));
    Ok(next.map(|period| period.from))
}

fn reader<'b>(environment: &dyn Environment, bytes: &'b [u8]) -> Reader<'b> {
    Reader::new(bytes).with_foreign(environment.foreign_reader())
}

fn append(window: &ClosedWindow, bytes: &mut Vec<u8>) {
    let mut writer = Writer::after(std::mem::take(bytes));
    window.write(&mut writer);
    *bytes = writer.into_bytes();
}

impl<'a> Runner<'a> {
    /// Goes on from the end of a head, or from the start of a segment without rows.
    pub fn new(
        environment: &'a dyn Environment,
        plan: &'a Plan,
        values: Vec<Value>,
        mut segment: Segment,
    ) -> Result<Self> {
        let (is_abridged, head) = (segment.lacks_full_state(), segment.head.take());
        let abridged = head.as_ref().and_then(|head| head.abridged.as_ref());
        let whole = abridged.and_then(|abridged| abridged.whole.as_ref());
        let state = whole.or(head.as_ref().map(|head| &head.state));
        let state = state.unwrap_or(&segment.checkpoint);
        let mut runner = Self {
            environment,
            plan,
            values,
            partition: Partition::read(
                plan,
                &mut reader(environment, state).with_abridged(is_abridged),
            )?,
            state_size: state.len() as i64,
            has_closed: false,
            segment,
            gaps: Gaps::of(plan),
            abridged: None,
            closed: 0,
        };
        if let Some(abridged) = abridged.filter(|_| !is_abridged) {
            runner.catch_up(&abridged.rows)?;
        }
        runner.has_closed = head.as_ref().is_some_and(|head| head.has_closed);
        runner.abridged = head.filter(|_| is_abridged).map(Box::new);
        Ok(runner)
    }

    /// Gives the whole state the rows that only the abridged one has had.
    fn catch_up(&mut self, rows: &[u8]) -> Result<()> {
        let (batch, weight) = (
            read_rows(self.plan, reader(self.environment, rows))?,
            self.segment.weight,
        );
        let is_quiet = self.push_quietly(batch.rows(self.plan))?;
        self.segment.weight = weight;
        (is_quiet.then_some(())).ok_or_else(|| damaged("rows that do not fit their window"))
    }

    /// As [`Runner::push_last`] with no checkpoint, and says whether that closed nothing.
    fn push_quietly(&mut self, rows: Rows) -> Result<bool> {
        let state_size = std::mem::replace(&mut self.state_size, i64::MAX);
        self.push_last(rows, &mut |_| Ok(()))?;
        self.state_size = state_size;
        Ok(self.closed == 0)
    }

    /// Whether it can only tell where rows belong, and [`Runner::finish_abridged`].
    pub fn is_abridged(&self) -> bool {
        self.abridged.is_some()
    }

    /// Takes the last rows, and gives the head after them, unless that needs the whole state.
    pub fn finish_abridged(mut self, rows: Rows, watermark: i64) -> Result<Option<Segment>> {
        let Some(all_rows) = (self.abridged.as_ref()).and_then(|head| with_rows(head, rows)) else {
            return Ok(None);
        };
        let finish = || {
            self.push_quietly(rows)?;
            self.settle_idle(watermark, &mut |_| Ok(()))?;
            if self.closed > 0 {
                return Ok(None);
            }
            let mut head = self.head(self.partition.abridged_checkpoint(self.plan));
            head.abridged = Some(Abridged {
                whole: None,
                rows: all_rows,
            });
            self.end_with(head, watermark).map(Some)
        };
        match finish() {
            Err(error) if error.kind() == ErrorKind::Internal => Ok(None),
            outcome => outcome,
        }
    }

    /// The same for one of a stream's partitions.
    pub fn of(store: &'a Store<'a>, key: &[u8], segment: Segment) -> Result<Self> {
        Self::new(
            &store.host,
            store.plan,
            store.partition_values(key)?,
            segment,
        )
    }

    /// The time of the partition's latest row.
    pub fn latest(&self) -> i64 {
        self.partition.latest()
    }

    /// Whether a row can be added without going back.
    pub fn can_take(&self, row: &Row) -> bool {
        row.time >= self.segment.since && self.partition.place(self.plan, row.time, row).is_ge()
    }

    #[inline]
    fn run<T>(
        &mut self,
        body: impl FnOnce(&mut Partition, &mut Context) -> Result<T>,
    ) -> Result<T> {
        let (environment, plan) = (self.environment, self.plan);
        let emit = &mut |window: ClosedWindow| {
            append(&window, &mut self.segment.windows);
            self.segment.weight += 1;
            self.closed += 1;
            self.has_closed = true;
            Ok(())
        };
        body(
            &mut self.partition,
            &mut Context {
                environment,
                plan,
                partition: &self.values,
                emit,
            },
        )
    }

    /// Takes rows that no further row will tie with. They go to the engine in steps, which end
    /// where a segment might.
    pub fn push(&mut self, mut rows: Rows, store: Keep) -> Result<()> {
        while let Some(&time) = rows.times().first() {
            self.make_room(time, store)?;
            let (until, room) = match self.segment.weight {
                weight @ ..LEAST_WEIGHT => (Until::End, LEAST_WEIGHT - weight),
                // A segment cannot end within a time.
                _ if time == self.latest() => (Until::End, 1),
                weight => (Until::Close, (MOST_WEIGHT - weight).max(LEAST_WEIGHT)),
            };
            let times = &rows.times()[..(room as usize).min(rows.len())];
            let count = (self.gaps).map_or(times.len(), |gaps| gaps.count_before_gap(times));
            let last_time = times[count - 1];
            let step = rows.take(rows.count_before(last_time + 1));
            let taken = self.run(|partition, cx| partition.push(cx, step, until))?;
            self.has_closed &= until == Until::Close || last_time == time;
            self.segment.weight += taken as i64;
            rows = rows.skip(taken);
        }
        Ok(())
    }

    /// Takes rows whose last instant further rows may yet tie with.
    pub fn push_last(&mut self, rows: Rows, store: Keep) -> Result<()> {
        let Some(&time) = rows.times().last() else {
            return Ok(());
        };
        let instant = rows.last_instant();
        self.push(rows.take(rows.len() - instant.len()), store)?;
        self.make_room(time, store)?;
        self.segment.weight += instant.len() as i64;
        self.run(|partition, cx| partition.hold(cx, instant))
    }

    /// Readies a segment for rows from `time` on.
    #[inline]
    fn make_room(&mut self, time: i64, store: Keep) -> Result<()> {
        if time > self.latest() {
            if self.segment.weight >= LEAST_WEIGHT {
                self.cut_if_due(store)?;
            }
            if self.gaps.is_some() {
                self.cut_gap(time, store)?;
            }
            self.has_closed = false;
        }
        self.segment.first_row.get_or_insert(time);
        Ok(())
    }

    fn cut_if_due(&mut self, store: Keep) -> Result<()> {
        self.run(Partition::settle)?;
        let weight = self.segment.weight;
        if (!self.has_closed && weight < MOST_WEIGHT) || weight * BYTES_FOR_A_ROW < self.state_size
        {
            return Ok(());
        }
        let checkpoint = self.partition.checkpoint(self.plan);
        self.state_size = checkpoint.len() as i64;
        if weight * BYTES_FOR_A_ROW >= self.state_size {
            return self.cut(Segment::at(self.latest() + 1, checkpoint), store);
        }
        // Wait for twice the size, or a growing state would be written again at each row.
        self.state_size *= 2;
        Ok(())
    }

    fn cut(&mut self, next: Segment, store: Keep) -> Result<()> {
        store(std::mem::replace(&mut self.segment, next))
    }

    /// Cuts the empty windows before a time into segments, if they are many.
    fn cut_gap(&mut self, until: i64, store: Keep) -> Result<()> {
        let Some(gaps) = self.gaps.filter(|_| self.latest() != BEFORE_ALL) else {
            return Ok(());
        };
        let mut reached = self.latest().max(self.segment.since);
        while let Some(time) = gaps.next_cut(reached, until) {
            if self.pass_gap(Gap { time, until })? {
                let next = Segment {
                    starts_in_gap: true,
                    ..Segment::at(time, self.partition.checkpoint(self.plan))
                };
                self.state_size = next.checkpoint.len() as i64;
                self.cut(next, store)?;
            }
            reached = time;
        }
        Ok(())
    }

    fn pass_gap(&mut self, gap: Gap) -> Result<bool> {
        let is_clear = self.run(|partition, cx| partition.pass_gap(cx, gap))?;
        if is_clear {
            // So that the horizon finds and removes it.
            self.segment.first_row.get_or_insert(gap.time - 1);
        }
        Ok(is_clear)
    }

    /// Goes on to the start of a segment that starts in a gap, before it stops.
    pub fn stop_in_gap(&mut self, time: i64, store: Keep) -> Result<()> {
        self.cut_gap(time, store)?;
        self.pass_gap(Gap { time, until: time }).map(drop)
    }

    /// Ends where another segment starts, and gives the state there.
    pub fn stop(&mut self, store: Keep) -> Result<Vec<u8>> {
        self.run(Partition::settle)?;
        self.cut(Segment::default(), store)?;
        Ok(self.partition.checkpoint(self.plan))
    }

    /// Ends with the partition's head.
    pub fn finish(mut self, watermark: i64, store: Keep) -> Result<()> {
        self.settle_idle(watermark, store)?;
        let mut head = self.head(self.partition.checkpoint(self.plan));
        abridge(self.plan, &self.partition, &mut head);
        store(self.end_with(head, watermark)?)
    }

    /// Takes an idle partition's older empty windows out of its tail.
    fn settle_idle(&mut self, watermark: i64, store: Keep) -> Result<()> {
        let Some(grid) = until_now(self.plan).filter(|_| self.latest() != BEFORE_ALL) else {
            return Ok(());
        };
        if self.gaps.is_some() {
            return self.cut_gap(watermark, store);
        }
        let tail = (grid.size().mean_micros()).saturating_mul(EMPTY_WINDOWS_IN_A_TAIL);
        let settled = watermark.saturating_sub(tail);
        if settled.saturating_sub(tail) <= self.latest().max(self.segment.since) {
            return Ok(());
        }
        self.run(|partition, cx| partition.advance(cx, settled))?;
        // So that the horizon finds and removes it.
        self.segment.first_row.get_or_insert(settled - 1);
        let next = Segment::at(settled, self.partition.checkpoint(self.plan));
        self.cut(next, store)
    }

    fn head(&self, state: Vec<u8>) -> Head {
        Head {
            state,
            has_closed: self.has_closed,
            tail: Vec::new(),
            abridged: None,
        }
    }

    /// Gives the head the windows that are left.
    fn end_with(mut self, mut head: Head, watermark: i64) -> Result<Segment> {
        let emit = &mut |window: ClosedWindow| {
            append(&window, &mut head.tail);
            Ok(())
        };
        let cx = &mut Context {
            environment: self.environment,
            plan: self.plan,
            partition: &self.values,
            emit,
        };
        self.partition.finish(cx, watermark)?;
        self.segment.head = Some(head);
        Ok(self.segment)
    }
}
