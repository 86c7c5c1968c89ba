//! Cycles, runs, spans and sessions: windows that a [`Cutter`] cuts, one open at a time.

use super::closer::{Closer, Edges, Following};
use super::slice::Slice;
use super::window::NEVER;
use super::{Run, Shape, read_option, write_option};
use crate::base::codec::{Reader, Writer, damaged};
use crate::config::Window;
use crate::cut::{Cutter, Signals};
use crate::model::{PackedRows, Plan, Row};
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
}

impl Ruled {
    pub fn new(window: &Window) -> Self {
        let ruled = |cutter| Self {
            cutter,
            signals: Signals::default(),
            open: None,
            spare: None,
            key: Vec::new(),
            gap: None,
            min_duration: 0,
        };
        match *window {
            Window::Boundary { marks_start, .. } if marks_start => ruled(Cutter::CycleStart),
            Window::Change { .. } => ruled(Cutter::run()),
            Window::Span {
                include_closing,
                min_duration,
                ..
            } => Self {
                min_duration,
                ..ruled(Cutter::Span { include_closing })
            },
            Window::Session { gap } => Self {
                gap: Some(gap),
                ..ruled(Cutter::session(gap))
            },
            _ => ruled(Cutter::CycleEnd),
        }
    }

    /// Joins the signals of tied rows, and says whether the rows alone might have cut otherwise.
    #[cold]
    fn join_signals(&mut self, plan: &Plan, tied: &[Row]) -> bool {
        let first = self.signals.clone();
        let mut signals = Signals::default();
        let mut differ = false;
        for row in tied {
            plan.read_signals(row, &mut signals);
            differ |= (signals.flag, signals.closes) != (first.flag, first.closes)
                || Value::order_of_lists(&signals.key, &first.key).is_ne();
            self.signals.join(&signals);
        }
        let flags_cut = matches!(self.cutter, Cutter::CycleEnd | Cutter::CycleStart);
        differ || (flags_cut && first.flag)
    }

    #[inline]
    fn open_slice(&mut self, plan: &Plan, closer: &Closer) -> &mut Slice {
        (self.open).get_or_insert_with(|| closer.renew(plan, self.spare.take()))
    }

    fn is_open_after(&self, plan: &Plan, row: &Row) -> bool {
        let mut signals = Signals::default();
        plan.read_signals(row, &mut signals);
        let cut = self.cutter.clone().cut(self.open.is_some(), &signals);
        cut.inside && !cut.closes_after
    }

    /// Closes the open window. `closing` is the time of the row that closed it, if one did.
    fn close(
        &mut self,
        run: &mut Run,
        closer: &mut Closer,
        closing: Option<(i64, Closing)>,
        upcoming: &[Row],
    ) -> Result<()> {
        let Some(slice) = self.open.take() else {
            return Ok(());
        };
        let slice = self.spare.insert(slice);
        let trusted = |time| run.plan.config.lateness.trusts_row_at(time);
        let (end, complete_at) = match (self.gap, closing) {
            (Some(gap), _) => (slice.last + gap, slice.last + gap + 1),
            (None, Some((time, Closing::Before))) => (time, trusted(time)),
            (None, Some((time, Closing::After))) => (slice.last, trusted(time)),
            (None, None) => (slice.last, NEVER),
        };
        let edges = Edges {
            start: slice.first,
            end,
            complete_at,
            key: std::mem::take(&mut self.key),
        };
        match self.gap {
            _ if end - slice.first < self.min_duration => Ok(()),
            Some(_) => closer.close(run, slice, edges, Following::Nothing),
            None => closer.close(run, slice, edges, Following::Rows(upcoming)),
        }
    }
}

/// Whether a window ends before the instant that closes it, or with it.
enum Closing {
    Before,
    After,
}

impl Shape for Ruled {
    fn take(&mut self, run: &mut Run, closer: &mut Closer, rows: &mut [Row]) -> Result<()> {
        let time = rows[0].time;
        run.plan.read_signals(&rows[0], &mut self.signals);
        let contested = rows.len() > 1 && self.join_signals(run.plan, rows);
        let was_open = self.open.is_some();
        let cut = self.cutter.cut(was_open, &self.signals);
        let is_cut = cut.closes_before || cut.closes_after || (cut.inside && !was_open);
        let tie = contested && (is_cut || matches!(self.cutter, Cutter::Run { .. }));

        if rows.len() > 1 {
            rows.sort_by_key(|row| row.only_flags);
        }
        let rows = &rows[..rows.iter().take_while(|row| !row.only_flags).count()];
        closer.meet(run, rows)?;
        if cut.closes_before {
            self.open.iter_mut().for_each(|slice| slice.tie |= tie);
            self.close(run, closer, Some((time, Closing::Before)), rows)?;
        }
        if cut.inside && !rows.is_empty() {
            let slice = self.open_slice(run.plan, closer);
            slice.tie |= tie;
            slice.add(run, rows)?;
            if !run.plan.keys.is_empty() && self.key != self.cutter.key() {
                self.key = self.cutter.key().to_vec();
            }
        }
        closer.pass(run.plan, rows);
        match cut.closes_after {
            true => self.close(run, closer, Some((time, Closing::After)), &[]),
            false => Ok(()),
        }
    }

    fn count_quiet(&self, plan: &Plan, latest: i64, held: &[Row], rows: PackedRows) -> usize {
        let count_while = |cell: Option<usize>, is_set: bool| {
            let column = rows.column(cell.expect("the window has this signal"));
            column.take_while(|flag| flag.is_set() == is_set).count()
        };
        match (&self.cutter, held) {
            (Cutter::CycleEnd | Cutter::CycleStart, _) => count_while(plan.flag, false),
            (Cutter::Session { gap, .. }, _) => {
                let mut last = latest;
                let follows = |time: &i64| *time - std::mem::replace(&mut last, *time) <= *gap;
                rows.times().take_while(follows).count()
            }
            (Cutter::Run { .. }, [row]) => (plan.keys.iter())
                .map(|cell| rows.count_holding(*cell, &row.cells[*cell]))
                .min()
                .unwrap_or(0),
            (Cutter::Span { .. }, [row]) if self.is_open_after(plan, row) => match plan.closes {
                Some(_) => count_while(plan.closes, false),
                None => count_while(plan.flag, true),
            },
            _ => 0,
        }
    }

    fn slice_for_quiet(&mut self, plan: &Plan, closer: &Closer, rows: PackedRows) -> &mut Slice {
        if let Cutter::Session { last, .. } = &mut self.cutter {
            *last = rows.time(rows.count() - 1);
        }
        self.open_slice(plan, closer)
    }

    fn finish(&mut self, run: &mut Run, closer: &mut Closer) -> Result<()> {
        self.close(run, closer, None, &[])
    }

    fn write(&self, writer: &mut Writer) {
        self.cutter.write(writer);
        write_option(writer, self.open.as_ref(), Slice::write);
    }

    fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()> {
        self.cutter.restore(reader)?;
        self.key = self.cutter.key().to_vec();
        self.open = read_option(reader, |reader| Slice::read(plan, reader))?;
        match self.open.is_none() || self.key.len() == plan.keys.len() {
            true => Ok(()),
            false => Err(damaged("a run with the keys of another config")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fuzzing::plan_of;

    #[test]
    fn an_open_run_without_its_keys_is_refused() {
        let config = r#"{"window": {"type": "change", "fields": ["step"]},
                         "fields": [{"function": "count", "to_field": "n"}]}"#;
        let plan = plan_of(config).unwrap();
        let (mut run, mut writer) = (Ruled::new(&plan.config.window), Writer::new());
        let mut slice = Closer::new(&plan).new_slice(&plan);
        (slice.rows, slice.first, slice.last) = (1, 0, 0);
        run.open = Some(slice);
        run.write(&mut writer);
        let error = run
            .restore(&plan, &mut Reader::new(writer.as_bytes()))
            .unwrap_err();
        assert!(error.message().contains("keys"), "{error}");
    }
}
