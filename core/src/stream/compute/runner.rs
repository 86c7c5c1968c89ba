//! Runs the engine over one partition's rows, and cuts its history into segments on the way.

use crate::base::codec::Writer;
use crate::base::time::{EARLIEST, Grid};
use crate::batch::Rows;
use crate::config::{self, BEFORE_ALL, EmptyWindows};
use crate::engine::{ClosedWindow, Context, Environment, Partition, TimeGrid, Until};
use crate::lookup;
use crate::model::{Plan, Row};
use crate::stream::store::{Head, Segment, Store};
use crate::{Result, Value};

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
            (Partition::restore(environment, plan, &head.state)?.grid(plan)).next_start(watermark)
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
        let state = segment.last_state();
        Ok(Self {
            environment,
            plan,
            values,
            partition: Partition::restore(environment, plan, state)?,
            state_size: state.len() as i64,
            has_closed: segment.head.take().is_some_and(|head| head.has_closed),
            segment,
            closed: 0,
        })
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
            let last_time = rows.times()[(room as usize).min(rows.len()) - 1];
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

    /// Ends where another segment starts, and gives the state there.
    pub fn stop(&mut self, store: Keep) -> Result<Vec<u8>> {
        self.run(Partition::settle)?;
        self.cut(Segment::default(), store)?;
        Ok(self.partition.checkpoint(self.plan))
    }

    /// Ends with the partition's head.
    pub fn finish(mut self, watermark: i64, store: Keep) -> Result<()> {
        if let Some(grid) = until_now(self.plan).filter(|_| self.latest() != BEFORE_ALL) {
            let tail = grid
                .size()
                .mean_micros()
                .saturating_mul(EMPTY_WINDOWS_IN_A_TAIL);
            let settled = watermark.saturating_sub(tail);
            if settled.saturating_sub(tail) > self.latest().max(self.segment.since) {
                self.run(|partition, cx| partition.advance(cx, settled))?;
                // So that the horizon finds and removes it.
                self.segment.first_row.get_or_insert(settled - 1);
                self.cut(
                    Segment::at(settled, self.partition.checkpoint(self.plan)),
                    store,
                )?;
            }
        }
        let Self {
            environment,
            plan,
            values,
            partition,
            mut segment,
            has_closed,
            ..
        } = self;
        let (state, mut tail) = (partition.checkpoint(plan), Vec::new());
        let emit = &mut |window: ClosedWindow| {
            append(&window, &mut tail);
            Ok(())
        };
        partition.finish(
            &mut Context {
                environment,
                plan,
                partition: &values,
                emit,
            },
            watermark,
        )?;
        segment.head = Some(Head {
            state,
            has_closed,
            tail,
        });
        store(segment)
    }
}
