//! Makes lookups change between rows: at their entries' times, and at a stream's horizon after an edit.
//!
//! Each has a *clock*: a hidden signal whose value is the latest time at which an entry that the
//! partition may read has started or ended. The SQL looks the entry up at that time.

use std::ops::Range;
use std::rc::Rc;

use super::moments::{Change, Moment, Moments};
use crate::base::codec::{Reader, Writer};
use crate::base::memory;
use crate::config::BEFORE_ALL;
use crate::engine::refit::rearranged;
use crate::engine::window::NEVER;
use crate::engine::{Context, read_time};
use crate::lookup;
use crate::model::SignalsPlan;
use crate::{Result, Value};

#[derive(Default)]
struct Clock {
    /// Its value, which is NULL before the first moment.
    edge: Value,
    /// The entry in force, where the partition alone says which. It tells of a table that was replaced.
    entry: Vec<Value>,
    /// All the times at which it moves on. They are found when they are first needed.
    edges: Option<Rc<[i64]>>,
}

pub struct Clocks {
    list: Box<[Clock]>,
    /// The time up to which they have run, and one before which none moves on.
    reached: i64,
    quiet_until: i64,
}

impl Clocks {
    /// `None` where there are none.
    pub fn new(plan: &SignalsPlan) -> Option<Box<Self>> {
        (!plan.clocks.is_empty()).then(|| {
            Box::new(Self {
                list: plan.clocks.iter().map(|_| Clock::default()).collect(),
                reached: BEFORE_ALL,
                quiet_until: BEFORE_ALL,
            })
        })
    }

    /// Adds their changes before `until` to the moments since the last call, which all lie before it.
    pub fn run(&mut self, cx: &Context, until: i64, moments: &mut Moments) -> Result<()> {
        let from = match (self.reached, moments.list.first()) {
            (BEFORE_ALL, Some(first)) => first.time,
            (BEFORE_ALL, None) => return Ok(()),
            (reached, _) => reached + 1,
        };
        if from >= until {
            return Ok(());
        }
        if until > self.quiet_until {
            let next_moment = moments.list.first().map_or(until - 1, |first| first.time);
            merge(self.ticks(cx, from..until, next_moment)?, moments);
        }
        self.reached = until - 1;
        Ok(())
    }

    /// Moves them on, and gives each change with its time, in order.
    fn ticks(
        &mut self,
        cx: &Context,
        times: Range<i64>,
        next_moment: i64,
    ) -> Result<Vec<(i64, Change)>> {
        let (from, until) = (times.start, times.end);
        let (plan, lookups, mut ticks) = (cx.plan, cx.environment.lookups()?, Vec::new());
        self.quiet_until = NEVER;
        for (clock, &(signal, table)) in self.list.iter_mut().zip(&plan.stage().clocks) {
            let entries = lookups.history(table).ok_or_else(lookup::not_lent)?;
            let key = plan.key_in(table, cx.partition);
            let entry_at = |time: i64| {
                let entry = key.as_ref().and_then(|key| entries.in_force(key, time).0);
                entry.unwrap_or_default()
            };
            let places = &plan.definition.tables[table].in_partition;
            let edges = (clock.edges).get_or_insert_with(|| entries.edges(places, cx.partition));
            let first = edges.partition_point(|edge| *edge <= from);
            let count = edges.partition_point(|edge| *edge < until);
            let latest = |count: usize| edges[..count].last().map_or(BEFORE_ALL, |edge| *edge);
            let is_new = clock.edge != Value::Int(latest(first)) || clock.entry != entry_at(from);
            // Otherwise only its past has changed, which is worth no moment of its own.
            let is_due = self.reached == BEFORE_ALL || latest(first) == from;
            let shown_at = if is_due { from } else { next_moment };
            let is_passed = edges.get(first).is_some_and(|edge| *edge <= shown_at);
            let present = (is_new && !is_passed).then_some((shown_at, latest(first)));
            let later = edges[first..count].iter().map(|edge| (*edge, *edge));
            for (time, edge) in present.into_iter().chain(later) {
                let change = Change {
                    signal: signal as u32,
                    is_sample: false,
                    value: Value::Int(edge),
                };
                memory::push(&mut ticks, (time, change));
            }
            clock.edge = Value::Int(latest(count));
            clock.entry = entry_at(until - 1).to_vec();
            self.quiet_until = (self.quiet_until).min(edges.get(count).map_or(NEVER, |edge| *edge));
        }
        ticks.sort_by_key(|(time, _)| *time);
        Ok(ticks)
    }

    /// `places` has the old place of each clock.
    pub fn take_over(&mut self, old: Self, places: &[Option<usize>]) {
        self.list = rearranged(old.list, places, |_| Clock::default()).into();
        self.reached = old.reached;
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.signed(self.reached);
        for clock in &self.list {
            writer.value(&clock.edge);
            writer.values(&clock.entry);
        }
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<()> {
        self.reached = read_time(reader)?;
        for clock in &mut self.list {
            (clock.edge, clock.entry) = (reader.value()?, reader.values()?);
        }
        Ok(())
    }
}

/// Puts each change into the moment of its time, or into a new one.
fn merge(ticks: Vec<(i64, Change)>, moments: &mut Moments) {
    if ticks.is_empty() {
        return;
    }
    let Moments { list, changes } = std::mem::take(moments);
    let (mut list, mut changes) = (list.into_iter().peekable(), changes.into_iter());
    let mut ticks = ticks.into_iter().peekable();
    loop {
        let tick = ticks.peek().map(|(time, _)| *time);
        let mut moment = match (
            list.next_if(|x| tick.is_none_or(|time| x.time <= time)),
            tick,
        ) {
            (Some(moment), _) => moment,
            (None, Some(time)) => Moment {
                time,
                next_row: list.peek().map_or(NEVER, |next| next.next_row),
                rows: 0,
                changes: 0,
                shown_twice: false,
            },
            (None, None) => return,
        };
        (moments.changes).extend(changes.by_ref().take(moment.changes));
        while let Some((_, change)) = ticks.next_if(|(time, _)| *time == moment.time) {
            memory::push(&mut moments.changes, change);
            moment.changes += 1;
        }
        memory::push(&mut moments.list, moment);
    }
}
