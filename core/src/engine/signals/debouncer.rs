//! Drops the values that do not last. Moments wait here from when such a value appears until it has
//! lasted or gone, so that no window ever has to take anything back.

use std::collections::VecDeque;

use super::doubts::Doubts;
use super::moments::{Change, Moment, Moments};
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::memory;
use crate::config::Lateness;
use crate::engine::refit::rearranged;
use crate::engine::window::NEVER;
use crate::engine::{read_instant, read_option, write_option};
use crate::model::SignalsPlan;
use crate::{Result, Value};

/// The fate of a value that has appeared.
#[derive(Clone, Copy)]
struct Trial {
    lasts_at: i64,
    /// When the signal first differed, or [`NEVER`].
    ended_at: i64,
}

#[derive(Clone, Default)]
struct Run {
    /// The latest value that has come in.
    value: Value,
    /// The number of the change that brought it.
    start: Option<usize>,
    /// Whether the latest value that has gone out was dropped.
    is_dropped: bool,
}

/// What a [`Debouncer`] works with.
pub struct Release<'a> {
    pub plan: &'a SignalsPlan,
    pub lateness: Lateness,
    /// 0 if what happens at a window's very end can change it, and otherwise 1.
    pub lag: i64,
    pub doubts: &'a mut Doubts,
    pub out: &'a mut Moments,
}

pub struct Debouncer {
    runs: Box<[Run]>,
    moments: VecDeque<Moment>,
    changes: VecDeque<(Change, Option<Trial>)>,
    /// The number of the first of them.
    first: usize,
}

impl Debouncer {
    /// `None` where no signal has a `min_duration`.
    pub fn new(plan: &SignalsPlan) -> Option<Box<Self>> {
        (plan
            .signals
            .iter()
            .any(|signal| signal.min_duration.is_some()))
        .then(|| {
            Box::new(Self {
                runs: vec![Run::default(); plan.signals.len()].into(),
                moments: VecDeque::new(),
                changes: VecDeque::new(),
                first: 0,
            })
        })
    }

    /// The time of the first moment that waits.
    pub fn waits_from(&self) -> Option<i64> {
        self.moments.front().map(|moment| moment.time)
    }

    pub fn waiting_rows(&self) -> usize {
        self.moments.iter().map(|moment| moment.rows).sum()
    }

    pub fn take(&mut self, moments: &mut Moments, release: &mut Release) {
        let mut changes = &mut moments.changes[..];
        for moment in &moments.list {
            let own = changes.split_off_mut(..moment.changes).unwrap_or_default();
            // Tied rows come in any order, and a checkpoint must not.
            own.sort_unstable_by_key(|change| change.signal);
            memory::claim(4 * (size_of_val(own) + size_of::<Moment>()));
            for change in own {
                let value = std::mem::take(&mut change.value);
                self.add(release.plan, moment.time, Change { value, ..*change });
            }
            self.moments.push_back(*moment);
            self.release(moment.time, false, release);
        }
    }

    fn add(&mut self, plan: &SignalsPlan, time: i64, change: Change) {
        let (signal, mut trial) = (change.signal as usize, None);
        let run = &mut self.runs[signal];
        if let Some(min_duration) = &plan.signals[signal].min_duration
            && change.value.order(&run.value).is_ne()
        {
            let earlier = run.start.replace(self.first + self.changes.len());
            let earlier =
                earlier.and_then(|start| self.changes.get_mut(start.checked_sub(self.first)?));
            if let Some((_, Some(earlier))) = earlier {
                earlier.ended_at = time;
            }
            run.value.set(&change.value);
            trial = Some(Trial {
                lasts_at: time + min_duration.of(&change.value),
                ended_at: NEVER,
            });
        }
        self.changes.push_back((change, trial));
    }

    /// Passes on the moments that are decided once no signal changes before `reached`. With `is_last`,
    /// the others follow, without the values that have not lasted so far.
    pub fn release(&mut self, reached: i64, is_last: bool, release: &mut Release) {
        while let Some(&moment) = self.moments.front() {
            let is_open = |trial: &Trial| trial.ended_at == NEVER && trial.lasts_at > reached;
            let mut trials = (self.changes.range(..moment.changes)).filter_map(|(_, trial)| *trial);
            if !is_last && trials.any(|trial| is_open(&trial)) {
                return;
            }
            let before = release.out.changes.len();
            for (change, trial) in self.changes.drain(..moment.changes) {
                let run = &mut self.runs[change.signal as usize];
                if let Some(trial) = trial {
                    run.is_dropped = trial.ended_at.min(reached) < trial.lasts_at;
                    if is_open(&trial) {
                        release.doubts.add(moment.time + release.lag, NEVER);
                    } else if trial.lasts_at > moment.time {
                        let known_at = known_at(&self.moments, trial, release);
                        release.doubts.add(moment.time + release.lag, known_at);
                    }
                }
                if !run.is_dropped {
                    release.out.changes.push(change);
                }
            }
            self.first += moment.changes;
            self.moments.pop_front();
            let changes = release.out.changes.len() - before;
            if moment.rows + changes > 0 {
                memory::push(&mut release.out.list, Moment { changes, ..moment });
            }
        }
    }

    pub fn times_of_waiting_rows(&self) -> impl Iterator<Item = i64> {
        (self.moments.iter()).flat_map(|moment| std::iter::repeat_n(moment.time, moment.rows))
    }

    /// `places` has the old place of each signal. It is to be written and restored before it runs.
    pub fn take_over(&mut self, mut old: Self, places: &[Option<usize>]) {
        self.runs = rearranged(old.runs, places, |_| Run::default()).into();
        for mut moment in old.moments {
            let before = self.changes.len();
            for (mut change, trial) in old.changes.drain(..moment.changes) {
                let was = Some(change.signal as usize);
                if let Some(signal) = places.iter().position(|place| *place == was) {
                    change.signal = signal as u32;
                    self.changes.push_back((change, trial));
                }
            }
            moment.changes = self.changes.len() - before;
            self.moments.push_back(moment);
        }
    }

    pub fn write(&self, plan: &SignalsPlan, writer: &mut Writer) {
        let runs = self.runs.iter().zip(&plan.signals);
        for (run, _) in runs.filter(|(_, signal)| signal.min_duration.is_some()) {
            writer.value(&run.value);
            writer.flag(run.is_dropped);
        }
        writer.length(self.moments.len());
        self.moments.iter().for_each(|moment| moment.write(writer));
        writer.length(self.changes.len());
        for (change, trial) in &self.changes {
            change.write(writer);
            write_option(writer, trial.as_ref(), |trial, writer| {
                writer.signed(trial.lasts_at);
                writer.signed(trial.ended_at);
            });
        }
    }

    pub fn restore(&mut self, plan: &SignalsPlan, reader: &mut Reader) -> Result<()> {
        let runs = self.runs.iter_mut().zip(&plan.signals);
        for (run, _) in runs.filter(|(_, signal)| signal.min_duration.is_some()) {
            (run.value, run.is_dropped) = (reader.value()?, reader.flag()?);
        }
        let trial = |reader: &mut Reader| {
            let (lasts_at, ended_at) = (read_instant(reader)?, reader.signed()?);
            Ok(Trial { lasts_at, ended_at })
        };
        self.moments = reader.list(Moment::read)?;
        self.changes =
            reader.list(|reader| Ok((Change::read(plan, reader)?, read_option(reader, trial)?)))?;
        for (number, (change, _)) in
            (self.changes.iter().enumerate()).filter(|(_, x)| x.1.is_some())
        {
            self.runs[change.signal as usize].start = Some(number);
        }
        let changes = self.moments.iter().map(|moment| moment.changes);
        match changes.sum::<usize>() == self.changes.len()
            && self.moments.iter().is_sorted_by(|a, b| a.time < b.time)
        {
            true => Ok(()),
            false => Err(damaged("changes without their moments")),
        }
    }
}

/// The watermark from which no row that is on time can overturn a trial. Unless signals hold until
/// now, that takes the row which showed that they held so long.
fn known_at(waiting: &VecDeque<Moment>, trial: Trial, release: &Release) -> i64 {
    let decided_at = trial.ended_at.min(trial.lasts_at);
    let time = match release.plan.hold_until_now {
        true => trial.ended_at.min(trial.lasts_at - 1),
        false => (waiting.get(waiting.partition_point(|moment| moment.time < decided_at)))
            .map_or(decided_at, |moment| moment.next_row),
    };
    release.lateness.trusts_row_at(time)
}
