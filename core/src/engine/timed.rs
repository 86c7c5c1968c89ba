//! Tumbling, sliding and cumulative windows on the time grid.
//!
//! Cumulative windows are a tumbling one whose only slice is also closed at each step on its way.

use std::collections::VecDeque;
use std::rc::Rc;

use super::finisher::{Edges, Finisher};
use super::grid::{TimeGrid, ZonedGrid};
use super::queue::Queue;
use super::slice::Slice;
use super::{Assigner, Context, Gap, Until, read_instant, read_time};
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::time::Window;
use crate::batch::Rows;
use crate::config::{BEFORE_ALL, EmptyWindows};
use crate::model::Plan;
use crate::{Error, ErrorKind, Result, Value};

// A fuzzer forges times and counts, and would take the seconds that millions of windows need for a hang.
const MOST_EMPTY_WINDOWS: i64 = if cfg!(fuzzing) { 1_000 } else { 10_000_000 };
/// Well above the limit on overlap, which clock changes can stretch a little.
const MOST_OPEN_WINDOWS: usize = if cfg!(fuzzing) { 1_000 } else { 1_000_000 };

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
    /// The end of the next cumulative window.
    next_step: i64,
    /// The partition's own grid, where a field gives its zone.
    zoned: Option<Rc<ZonedGrid>>,
}

impl Timed {
    pub fn new(plan: &Plan) -> Self {
        let zoned = plan.zone.and_then(|_| ZonedGrid::new(plan, "").ok());
        Self {
            queue: Queue::default(),
            open: VecDeque::with_capacity(1),
            next_start: BEFORE_ALL,
            next_edge: BEFORE_ALL,
            growing: false,
            overtaker: BEFORE_ALL,
            next_step: BEFORE_ALL,
            zoned: zoned.map(Rc::new),
        }
    }

    /// Closes the windows that end by `time` and opens those that start by then.
    fn reach(&mut self, cx: &mut Context, finisher: &mut Finisher, time: i64) -> Result<()> {
        let zoned = self.zoned.clone();
        let grid @ TimeGrid { hops, empty, .. } = TimeGrid::of(cx.plan, zoned.as_deref());
        if self.next_start == BEFORE_ALL {
            self.next_start = hops.first_ending_after(time).start;
            self.skip_steps(grid, time);
        } else if empty != EmptyWindows::Never {
            self.check_gap(cx.plan, grid, time)?;
        }
        loop {
            self.close_steps(cx, finisher, grid, time)?;
            while self.open.front().is_some_and(|window| window.end <= time) {
                self.close(cx, finisher)?;
            }
            if self.next_start > time {
                break;
            }
            let end = hops.end(self.next_start);
            match end <= time && empty == EmptyWindows::Never && self.open.is_empty() {
                true => self.next_start = hops.first_ending_after(time).start,
                false => self.open_next(grid, end),
            }
        }
        let in_order = (self.open.front()).is_none_or(|first| first.start >= self.overtaker);
        let candidates = self.open.iter().take(if in_order { 1 } else { usize::MAX });
        let ends = candidates
            .map(|window| window.end)
            .filter(|end| *end > time);
        self.next_edge = ends.fold(self.next_start, i64::min);
        self.growing = false;
        if grid.steps.is_some() {
            self.next_edge = self.next_edge.min(self.next_step);
            self.growing = !self.queue.slices().is_empty();
        }
        Ok(())
    }

    /// Passes over the cumulative windows that end by `time`.
    fn skip_steps(&mut self, grid: TimeGrid, time: i64) {
        if let Some(steps) = grid.steps {
            self.next_step = self.next_step.max(steps.next_edge(time));
        }
    }

    /// Closes the cumulative windows that end by `time`, and before the open window does.
    fn close_steps(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        grid: TimeGrid,
        time: i64,
    ) -> Result<()> {
        let (Some(steps), Some(&Window { start, end })) = (grid.steps, self.open.front()) else {
            return Ok(());
        };
        let (last, slice) = (time.min(end - 1), self.queue.slices().front());
        if slice.is_none() && grid.empty == EmptyWindows::Never {
            self.skip_steps(grid, last);
            return Ok(());
        }
        while self.next_step <= last {
            let empty = slice.is_none().then(|| finisher.new_slice(cx.plan));
            if let Some(total) = slice.or(empty.as_ref()) {
                let edges = edges(cx.plan, start, self.next_step);
                finisher.close(cx, total, edges, &[])?;
            }
            self.next_step = steps.next_edge(self.next_step);
        }
        Ok(())
    }

    fn open_next(&mut self, grid: TimeGrid, end: i64) {
        let start = self.next_start;
        if self.open.back().is_some_and(|last| end < last.end) {
            self.overtaker = start;
        }
        self.open.push_back(Window { start, end });
        self.next_start = grid.hops.starts().next_edge(start);
        self.skip_steps(grid, start);
    }

    fn check_gap(&self, plan: &Plan, grid: TimeGrid, time: i64) -> Result<()> {
        let hops = grid.hops;
        let gap = time - self.next_start - hops.size().mean_micros();
        let count = gap / grid.steps.unwrap_or(hops.starts()).size().mean_micros() + 1;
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

    fn close(&mut self, cx: &mut Context, finisher: &mut Finisher) -> Result<()> {
        let Some(Window { start, end }) = self.open.pop_front() else {
            return Ok(());
        };
        let edges = edges(cx.plan, start, end);
        let TimeGrid { empty, lag, .. } = TimeGrid::of(cx.plan, None);
        let wants_empty = empty != EmptyWindows::Never;
        let slices = self.queue.slices();
        if slices.back().is_some_and(|last| last.first - lag >= end) {
            // It was held up by a window that started earlier and ended later.
            let count = slices.partition_point(|slice| slice.first - lag < end);
            let later: Vec<_> = slices.range(count..).collect();
            let mut total = match count {
                0 => later[0].empty_before(cx.plan),
                _ => slices[0].clone(),
            };
            (slices.range(..count).skip(1)).try_for_each(|slice| total.merge(cx, slice))?;
            if count > 0 || wants_empty {
                finisher.close(cx, &total, edges, &later)?;
            }
        } else {
            let total = self.queue.total(cx)?;
            let empty = (total.is_none() && wants_empty).then(|| finisher.new_slice(cx.plan));
            if let Some(total) = total.or(empty.as_ref()) {
                finisher.close(cx, total, edges, &[])?;
            }
        }
        let needed_from = self.open.front().map_or(i64::MAX, |next| next.start);
        while (self.queue.slices().front()).is_some_and(|slice| slice.last - lag < needed_from) {
            self.queue.pop();
        }
        Ok(())
    }
}

/// A row at the end of a window that is closed on the right is still on time when the watermark is there.
fn edges(plan: &Plan, start: i64, end: i64) -> Edges {
    Edges {
        start,
        end,
        complete_at: end + plan.config.window.lag(),
        key: Vec::new(),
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
        let lag = cx.plan.config.window.lag();
        if rows.times()[0] - lag >= self.next_edge {
            self.reach(cx, finisher, rows.times()[0] - lag)?;
            rows = if until == Until::Close {
                rows.instant(0)
            } else {
                rows
            };
        }
        let rows = rows.take(rows.count_before(self.next_edge + lag));
        if rows.times().is_empty() {
            return Err(damaged("windows that are out of order"));
        }
        if !self.growing && !self.open.is_empty() {
            self.queue.push(cx.plan, finisher);
            self.growing = true;
        }
        (finisher.add(cx, self.queue.growing(), rows)).map(|()| rows.len())
    }

    fn advance(&mut self, cx: &mut Context, finisher: &mut Finisher, time: i64) -> Result<()> {
        let TimeGrid { empty, lag, .. } = TimeGrid::of(cx.plan, None);
        match empty == EmptyWindows::UntilNow && time - lag >= self.next_edge {
            true => self.reach(cx, finisher, time - lag),
            false => Ok(()),
        }
    }

    /// Empty windows that have started are opened again by whatever comes next.
    fn pass_gap(&mut self, cx: &mut Context, finisher: &mut Finisher, gap: Gap) -> Result<bool> {
        let grid = TimeGrid::of(cx.plan, None);
        self.check_gap(cx.plan, grid, gap.until - grid.lag)?;
        self.reach(cx, finisher, gap.time - grid.lag)?;
        if !self.queue.slices().is_empty() {
            return Ok(false);
        }
        self.next_start = (self.open.front()).map_or(self.next_start, |first| first.start);
        self.next_edge = self.next_start;
        self.open.clear();
        Ok(true)
    }

    /// A stream's zone can change at its horizon. The open windows then keep their ends, and the
    /// next one leads over to the new grid.
    fn follow_zone(&mut self, plan: &Plan, zone: &Value) -> Result<()> {
        let name = zone.to_string();
        if self.zoned.as_ref().is_some_and(|zoned| zoned.zone != name) {
            self.zoned = Some(Rc::new(ZonedGrid::new(plan, &name)?));
        }
        Ok(())
    }

    fn zoned_grid(&self) -> Option<&ZonedGrid> {
        self.zoned.as_deref()
    }

    fn finish(&mut self, cx: &mut Context, finisher: &mut Finisher) -> Result<()> {
        let zoned = self.zoned.clone();
        let grid = TimeGrid::of(cx.plan, zoned.as_deref());
        self.close_steps(cx, finisher, grid, i64::MAX)?;
        while !self.open.is_empty() {
            self.close(cx, finisher)?;
        }
        Ok(())
    }

    fn each_slice(&mut self, take: &mut dyn FnMut(&mut Slice)) {
        self.queue.slices_mut().for_each(take);
    }

    fn write(&self, writer: &mut Writer) {
        if let Some(zoned) = &self.zoned {
            writer.bytes(zoned.zone.as_bytes());
        }
        writer.signed(
            self.open
                .front()
                .map_or(self.next_start, |first| first.start),
        );
        writer.unsigned(self.open.len() as u64);
        if self.zoned.is_some() {
            // They may be those of an earlier zone.
            let starts = self.open.iter().skip(1).map(|window| window.start);
            for (window, next_start) in self.open.iter().zip(starts.chain([self.next_start])) {
                writer.signed(window.end - window.start);
                writer.signed(next_start - window.start);
            }
        }
        writer.signed(self.next_edge);
        writer.flag(self.growing);
        self.queue.write(writer);
    }

    fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()> {
        if self.zoned.is_some() {
            self.zoned = Some(Rc::new(ZonedGrid::new(plan, reader.text()?)?));
        }
        let zoned = self.zoned.clone();
        let grid @ TimeGrid { hops, .. } = TimeGrid::of(plan, zoned.as_deref());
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
        for _ in 0..count {
            let start = self.next_start;
            if zoned.is_none() {
                self.open_next(grid, hops.end(start));
                continue;
            }
            self.open_next(grid, read_later(reader, start)?);
            self.next_start = read_later(reader, start)?;
        }
        self.next_edge = match self.next_start {
            BEFORE_ALL => read_time(reader)?,
            _ => read_instant(reader)?,
        };
        self.next_step = self.next_edge.max(
            self.open
                .front()
                .map_or(BEFORE_ALL, |first| first.start + 1),
        );
        self.growing = reader.flag()?;
        self.queue = Queue::read(plan, reader)?;
        match self.growing && self.queue.slices().is_empty() {
            true => Err(damaged("a growing slice that is not there")),
            false => Ok(()),
        }
    }
}

/// A time that was written as its distance from an earlier one.
fn read_later(reader: &mut Reader, earlier: i64) -> Result<i64> {
    let later = Some(earlier + read_instant(reader)?);
    let later = later.filter(|later| (earlier + 1..4 * crate::base::time::LATEST).contains(later));
    later.ok_or_else(|| damaged("a window out of range"))
}

#[cfg(test)]
mod tests {
    use crate::Error;
    use crate::standalone::{plan_of, resume};

    #[test]
    fn no_changed_byte_of_a_checkpoint_makes_it_panic() {
        let config = r#"{"time_field": "time", "fields": [{"function": "count", "to_field": "n"}],
        "window": {"type": "cumulative", "size": 60, "step": 20}}"#;
        let plan = plan_of(config).unwrap();
        let run = |checkpoint: &[u8], numbers| {
            resume(
                &plan,
                checkpoint,
                (numbers, |_, row| (row * 7).into()),
                0,
                &mut |_| Ok(()),
            )
        };
        let mut complaints = Vec::new();
        for rows in 1..12 {
            let checkpoint = run(&[], 0..rows).unwrap();
            for (at, byte) in
                (0..checkpoint.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte)))
            {
                let mut changed = checkpoint.clone();
                changed[at] = byte;
                complaints.extend(run(&changed, rows..rows + 8).err());
            }
        }
        let is_of_order = |error: &Error| error.message().contains("windows that are out of order");
        assert!(complaints.iter().any(is_of_order));
    }
}
