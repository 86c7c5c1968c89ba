//! Tumbling and sliding windows on the time grid.

use std::collections::VecDeque;

use super::finisher::{Edges, Finisher, Following};
use super::queue::Queue;
use super::slice::Slice;
use super::{Assigner, Context, Until, read_instant, read_time};
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::time::{Hops, Window};
use crate::batch::Rows;
use crate::config::{self, BEFORE_ALL, EmptyWindows};
use crate::model::Plan;
use crate::{Error, ErrorKind, Result, Value};

const MOST_EMPTY_WINDOWS: i64 = 10_000_000;
/// Well above the limit on overlap, which clock changes can stretch a little.
const MOST_OPEN_WINDOWS: usize = 1_000_000;

pub struct Timed {
    /// The rows of the open windows.
    queue: Queue,
    /// The windows that have started and are not yet closed. They close in this order.
    open: VecDeque<Window>,
    next_start: i64,
    /// The next start or end of any window. Rows before it share a slice.
    next_edge: i64,
    /// Whether the queue's last slice is the one that ends at `next_edge`.
    growing: bool,
    /// The start of the latest window that ends before the one before it, as can happen around a
    /// clock change or a month's end.
    overtaker: i64,
}

impl Default for Timed {
    fn default() -> Self {
        Self {
            queue: Queue::default(),
            open: VecDeque::with_capacity(1),
            next_start: BEFORE_ALL,
            next_edge: BEFORE_ALL,
            growing: false,
            overtaker: BEFORE_ALL,
        }
    }
}

fn grid(plan: &Plan) -> (&Hops, EmptyWindows) {
    match &plan.config.window {
        config::Windowing::Time { hops, empty, .. } => (hops, *empty),
        _ => unreachable!("only time windows have a grid"),
    }
}

impl Timed {
    /// Closes the windows that end by `time` and opens those that start by then.
    fn reach(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        time: i64,
        rows: Rows,
    ) -> Result<()> {
        let (hops, empty) = grid(cx.plan);
        if self.next_start == BEFORE_ALL {
            self.next_start = hops.first_ending_after(time).start;
        } else if empty != EmptyWindows::Never {
            self.check_gap(cx.plan, time)?;
        }
        loop {
            while self.open.front().is_some_and(|window| window.end <= time) {
                self.close(cx, finisher, rows)?;
            }
            if self.next_start > time {
                break;
            }
            let end = hops.end(self.next_start);
            match end <= time && empty == EmptyWindows::Never && self.open.is_empty() {
                true => self.next_start = hops.first_ending_after(time).start,
                false => self.open_next(hops, end),
            }
        }
        let in_order = (self.open.front()).is_none_or(|first| first.start >= self.overtaker);
        let candidates = self.open.iter().take(if in_order { 1 } else { usize::MAX });
        let ends = candidates
            .map(|window| window.end)
            .filter(|end| *end > time);
        self.next_edge = ends.fold(self.next_start, i64::min);
        self.growing = false;
        Ok(())
    }

    fn open_next(&mut self, hops: &Hops, end: i64) {
        let start = self.next_start;
        if self.open.back().is_some_and(|last| end < last.end) {
            self.overtaker = start;
        }
        self.open.push_back(Window { start, end });
        self.next_start = hops.starts().next_edge(start);
    }

    fn check_gap(&self, plan: &Plan, time: i64) -> Result<()> {
        let hops = grid(plan).0;
        let gap = time - self.next_start - hops.size().mean_micros();
        let count = gap / hops.starts().size().mean_micros() + 1;
        if count <= MOST_EMPTY_WINDOWS {
            return Ok(());
        }
        let latest = self.queue.slices().back().map(|slice| slice.last);
        let [from, to] = [latest.unwrap_or(self.next_start), time].map(|time| {
            plan.write_time(plan.definition.time_class, time)
                .unwrap_or(Value::Instant(time))
        });
        let message = format!(
            "there are {count} empty windows in a row, from {from} to {to}, and the limit is \
             10,000,000"
        );
        let hint = "If a clock was wrong, mend that row, or set it aside with \"preconditions\" on \
                    the time and \"on_record_error\". Otherwise use larger windows, or turn off \
                    \"emit_empty\".";
        Err(Error::new(ErrorKind::Limit, message).with_hint(hint))
    }

    fn close(&mut self, cx: &mut Context, finisher: &mut Finisher, upcoming: Rows) -> Result<()> {
        let Some(Window { start, end }) = self.open.pop_front() else {
            return Ok(());
        };
        let edges = Edges {
            start,
            end,
            complete_at: end,
            key: Vec::new(),
        };
        let wants_empty = grid(cx.plan).1 != EmptyWindows::Never;
        let slices = self.queue.slices();
        if slices.back().is_some_and(|last| last.first >= end) {
            // It was held up by a window that started earlier and ended later.
            let count = slices.partition_point(|slice| slice.first < end);
            let later: Vec<_> = slices.range(count..).collect();
            let mut total = match count {
                0 => Slice::new(cx.plan, later[0].measures.iter().map(|part| &part.before)),
                _ => slices[0].clone(),
            };
            (slices.range(..count).skip(1)).try_for_each(|slice| total.merge(cx, slice))?;
            if count > 0 || wants_empty {
                finisher.close(cx, &total, edges, Following::Slices(&later, upcoming))?;
            }
        } else {
            let total = self.queue.total(cx)?;
            let empty = (total.is_none() && wants_empty).then(|| finisher.new_slice(cx.plan));
            if let Some(total) = total.or(empty.as_ref()) {
                finisher.close(cx, total, edges, Following::Rows(upcoming))?;
            }
        }
        let needed_from = self.open.front().map_or(i64::MAX, |next| next.start);
        while (self.queue.slices().front()).is_some_and(|slice| slice.last < needed_from) {
            self.queue.pop();
        }
        Ok(())
    }
}

impl Assigner for Timed {
    fn take(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        mut rows: Rows,
        until: Until,
    ) -> Result<usize> {
        if rows.times()[0] >= self.next_edge {
            let instant = rows.instant(0);
            self.reach(cx, finisher, rows.times()[0], instant)?;
            rows = if until == Until::Close { instant } else { rows };
        }
        let rows = rows.take(rows.count_before(self.next_edge));
        if !self.growing && !self.open.is_empty() {
            self.queue.push(cx.plan, finisher);
            self.growing = true;
        }
        if let Some(slice) = self.queue.growing() {
            slice.add(cx, rows)?;
        }
        finisher.pass(cx, rows).map(|()| rows.len())
    }

    fn advance(&mut self, cx: &mut Context, finisher: &mut Finisher, time: i64) -> Result<()> {
        match grid(cx.plan).1 == EmptyWindows::UntilNow && time >= self.next_edge {
            true => self.reach(cx, finisher, time, Rows::none(cx.plan)),
            false => Ok(()),
        }
    }

    fn finish(&mut self, cx: &mut Context, finisher: &mut Finisher) -> Result<()> {
        while !self.open.is_empty() {
            self.close(cx, finisher, Rows::none(cx.plan))?;
        }
        Ok(())
    }

    fn write(&self, writer: &mut Writer) {
        writer.signed(
            self.open
                .front()
                .map_or(self.next_start, |first| first.start),
        );
        writer.unsigned(self.open.len() as u64);
        writer.signed(self.next_edge);
        writer.flag(self.growing);
        self.queue.write(writer);
    }

    fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()> {
        let hops = grid(plan).0;
        self.next_start = read_time(reader)?;
        let count = reader.unsigned()?;
        let span = (count as i128) * i128::from(hops.starts().size().mean_micros());
        if count > 0
            && (self.next_start == BEFORE_ALL
                || count > MOST_OPEN_WINDOWS as u64
                || span > 4 * i128::from(crate::base::time::LATEST))
        {
            return Err(damaged("too many open windows"));
        }
        (0..count).for_each(|_| self.open_next(hops, hops.end(self.next_start)));
        self.next_edge = match self.next_start {
            BEFORE_ALL => read_time(reader)?,
            _ => read_instant(reader)?,
        };
        self.growing = reader.flag()?;
        self.queue = Queue::read(plan, reader)?;
        match self.growing && self.queue.slices().is_empty() {
            true => Err(damaged("a growing slice that is not there")),
            false => Ok(()),
        }
    }
}
