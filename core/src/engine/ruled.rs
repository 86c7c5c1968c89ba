//! Cycles, runs, spans and sessions: windows that a [`Cutter`] cuts, one open at a time.

use super::finisher::{Edges, Finisher};
use super::slice::Slice;
use super::window::NEVER;
use super::{Assigner, Context, Until, read_option, read_time, write_option};
use crate::base::codec::{Reader, Writer, damaged};
use crate::batch::Rows;
use crate::config::{BEFORE_ALL, Windowing};
use crate::cut::{Cutter, Signals};
use crate::model::Plan;
use crate::{Result, Value};

pub struct Ruled {
    cutter: Cutter,
    signals: Signals,
    open: Option<Slice>,
    /// The slice of the last window, whose memory serves the next.
    spare: Option<Slice>,
    /// The keys of the open run.
    key: Vec<Value>,
    gap: Option<i64>,
    min_duration: i64,
    /// Where cycles are contiguous, the end of the last one, or [`BEFORE_ALL`].
    last_end: Option<i64>,
}

impl Ruled {
    pub fn new(window: &Windowing) -> Self {
        let ruled = |cutter| Self {
            cutter,
            signals: Signals::default(),
            open: None,
            spare: None,
            key: Vec::new(),
            gap: None,
            min_duration: 0,
            last_end: None,
        };
        match *window {
            Windowing::Boundary { marks_start, .. } if marks_start => ruled(Cutter::CycleStart),
            Windowing::Boundary { is_contiguous, .. } => Self {
                last_end: is_contiguous.then_some(BEFORE_ALL),
                ..ruled(Cutter::CycleEnd)
            },
            Windowing::Change { .. } => ruled(Cutter::run()),
            Windowing::Span {
                include_closing,
                min_duration,
                ..
            } => Self {
                min_duration,
                ..ruled(Cutter::Span { include_closing })
            },
            Windowing::Session { gap } => Self {
                gap: Some(gap),
                ..ruled(Cutter::session(gap))
            },
            _ => ruled(Cutter::CycleEnd),
        }
    }

    /// Joins the signals of tied rows, and says whether the rows alone might have cut otherwise.
    #[cold]
    fn join_signals(&mut self, plan: &Plan, tied: Rows) -> bool {
        let first = self.signals.clone();
        let mut signals = Signals::default();
        let mut differ = false;
        for index in 1..tied.len() {
            plan.read_signals(first.time, &tied.row(index), &mut signals);
            differ |= (signals.flag, signals.closes) != (first.flag, first.closes)
                || Value::order_of_lists(&signals.key, &first.key).is_ne();
            self.signals.join(&signals);
        }
        let flags_cut = matches!(self.cutter, Cutter::CycleEnd | Cutter::CycleStart);
        differ || (flags_cut && first.flag)
    }

    /// Adds rows to the open window, if there is one.
    #[inline]
    fn add(&mut self, cx: &mut Context, finisher: &mut Finisher, rows: Rows) -> Result<()> {
        match rows.is_empty() {
            true => Ok(()),
            false => finisher.add(cx, self.open.as_mut(), rows),
        }
    }

    /// Closes the open window. `closing` is the time of the row that closed it, if one did.
    fn close(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        closing: Option<(i64, Closing)>,
    ) -> Result<()> {
        let Some(slice) = self.open.take() else {
            return Ok(());
        };
        let slice = self.spare.insert(slice);
        let trusted = |time| cx.plan.config.lateness.trusts_row_at(time);
        let (end, complete_at) = match (self.gap, closing) {
            (Some(gap), _) => (slice.last + gap, slice.last + gap + 1),
            (None, Some((time, Closing::Before))) => (time, trusted(time)),
            (None, Some((time, Closing::After))) => (slice.last, trusted(time)),
            (None, None) if matches!(self.cutter, Cutter::Run { .. } | Cutter::Span { .. }) => {
                (slice.last.max(finisher.signals_end()), NEVER)
            }
            (None, None) => (slice.last, NEVER),
        };
        let last_end = self
            .last_end
            .as_mut()
            .map(|last| std::mem::replace(last, end));
        let edges = Edges {
            start: last_end
                .filter(|end| *end != BEFORE_ALL)
                .unwrap_or(slice.first),
            end,
            complete_at,
            key: std::mem::take(&mut self.key),
        };
        match end - slice.first < self.min_duration {
            true => Ok(()),
            false => finisher.close(cx, slice, edges, &[]),
        }
    }
}

/// Whether a window ends before the instant that closes it, or with it.
enum Closing {
    Before,
    After,
}

impl Assigner for Ruled {
    fn take(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        rows: Rows,
        until: Until,
    ) -> Result<usize> {
        let plan = cx.plan;
        let is_cut_by_signals = plan.signals.as_ref().is_some_and(|signals| signals.cuts);
        // The rows from `added` up to `judged` are all in the open window, or all in none.
        let (mut added, mut judged) = (0, 0);
        while judged < rows.len() {
            let (start, time) = (judged, rows.times()[judged]);
            let instant = match is_cut_by_signals {
                true => rows.skip(start).first_time(),
                false => rows.instant(start),
            };
            judged += instant.len();
            plan.read_signals(time, &instant.row(0), &mut self.signals);
            let contested =
                instant.len() > 1 && !is_cut_by_signals && self.join_signals(plan, instant);
            let was_open = self.open.is_some();
            let cut = self.cutter.cut(was_open, &self.signals);
            let starts = cut.closes_before || (cut.inside && !was_open);
            let is_cut = starts || cut.closes_after;
            let tie = contested && (is_cut || matches!(self.cutter, Cutter::Run { .. }));

            let copy = instant.without_bad_rows();
            let good = instant.or_copy(&copy);
            if starts || copy.is_some() {
                self.add(cx, finisher, rows.slice(added..start))?;
                added = start;
            }
            if cut.closes_before {
                self.open.iter_mut().for_each(|slice| slice.tie |= tie);
                self.close(cx, finisher, Some((time, Closing::Before)))?;
            }
            if cut.inside && !good.is_empty() {
                let renewed = || finisher.renew(plan, self.spare.take());
                self.open.get_or_insert_with(renewed).tie |= tie;
                if !plan.keys.is_empty() && self.key != self.cutter.key() {
                    self.key = self.cutter.key().to_vec();
                }
            }
            if cut.closes_after || copy.is_some() {
                self.add(cx, finisher, rows.slice(added..judged).or_copy(&copy))?;
                added = judged;
            }
            if cut.closes_after {
                self.close(cx, finisher, Some((time, Closing::After)))?;
            }

            if !is_cut {
                let repeats = || {
                    let end = start + rows.skip(start).repeats(&plan.cuts);
                    rows.instant_start(end).saturating_sub(judged)
                };
                judged += self.cutter.skip(&rows.times()[judged..], repeats);
            } else if until == Until::Close && (cut.closes_before || cut.closes_after) {
                break;
            }
        }
        (self.add(cx, finisher, rows.slice(added..judged))).map(|()| judged)
    }

    /// They cut only runs and spans of signals. Otherwise they lie in the open window, if any.
    fn take_changes(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        changes: Rows,
    ) -> Result<()> {
        if cx.plan.stage().cuts && matches!(self.cutter, Cutter::Run { .. } | Cutter::Span { .. }) {
            return self.take_all(cx, finisher, changes);
        }
        let inside = match (&mut self.open, self.gap) {
            (Some(slice), Some(gap)) => changes.count_before(slice.last + gap + 1),
            // The next row will open a cycle that has started already.
            (None, _) if self.last_end.is_some() => {
                let slice = self.open.insert(finisher.renew(cx.plan, self.spare.take()));
                return finisher.add(cx, Some(slice), changes);
            }
            _ => changes.len(),
        };
        if inside > 0 {
            finisher.pass(cx, self.open.as_mut(), changes.take(inside))?;
        }
        if inside < changes.len() {
            self.close(cx, finisher, None)?;
            finisher.pass(cx, None, changes.skip(inside))?;
        }
        Ok(())
    }

    fn finish(&mut self, cx: &mut Context, finisher: &mut Finisher) -> Result<()> {
        self.close(cx, finisher, None)
    }

    fn each_slice(&mut self, take: &mut dyn FnMut(&mut Slice)) {
        self.open.iter_mut().for_each(take);
    }

    fn write(&self, writer: &mut Writer) {
        self.cutter.write(writer);
        write_option(writer, self.open.as_ref(), Slice::write);
        self.last_end.iter().for_each(|end| writer.signed(*end));
    }

    fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()> {
        self.cutter.restore(reader)?;
        self.key = self.cutter.key().to_vec();
        self.open = read_option(reader, |reader| Slice::read(plan, reader))?;
        self.last_end = self.last_end.map(|_| read_time(reader)).transpose()?;
        match self.open.is_none() || self.key.len() == plan.keys.len() {
            true => Ok(()),
            false => Err(damaged("a run with the keys of another config")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::standalone::plan_of;

    #[test]
    fn an_open_run_without_its_keys_is_refused() {
        let config = r#"{"window": {"type": "change", "fields": ["step"]},
                         "fields": [{"function": "count", "to_field": "n"}]}"#;
        let plan = plan_of(config).unwrap();
        let (mut run, mut writer) = (Ruled::new(&plan.config.window), Writer::new());
        let mut slice = Finisher::new(&plan).new_slice(&plan);
        (slice.rows, slice.first, slice.last) = (1, 0, 0);
        run.open = Some(slice);
        run.write(&mut writer);
        let error = run
            .restore(&plan, &mut Reader::new(writer.as_bytes()))
            .unwrap_err();
        assert!(error.message().contains("keys"), "{error}");
    }
}
