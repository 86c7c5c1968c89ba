//! Pairs a partition's new windows with the old ones that they replace.

use std::collections::BTreeMap;

use super::Differences;
use crate::engine::ClosedWindow;
use crate::{Result, Value};

/// One partition's old windows, against which the new ones are set as they come. Both are in the
/// order of their starts.
#[derive(Default)]
pub struct Pairing {
    partition: Vec<Value>,
    old: Vec<u8>,
    /// How much of `old` has been read, and the window that was read last and not yet used.
    read: usize,
    next_old: Option<ClosedWindow>,
    /// New windows of one start.
    new: Vec<ClosedWindow>,
}

/// What an old window and the new one that replaces it have in common.
type Place = (i64, Option<i64>);

fn place(out: &Differences, window: &ClosedWindow) -> Place {
    let is_cumulative = out.cx.store.plan.config.window.is_cumulative();
    (window.start, is_cumulative.then_some(window.end))
}

impl Pairing {
    pub fn new(partition: Vec<Value>, old: Vec<u8>) -> Self {
        Self {
            partition,
            old,
            ..Self::default()
        }
    }

    pub fn push(&mut self, out: &mut Differences, window: ClosedWindow) -> Result<()> {
        if (self.new.last()).is_some_and(|last| place(out, last) != place(out, &window)) {
            self.settle(out)?;
        }
        self.new.push(window);
        Ok(())
    }

    /// With no new window left, the second round retracts all the old ones.
    pub fn finish(&mut self, out: &mut Differences) -> Result<()> {
        self.settle(out)?;
        self.settle(out)
    }

    /// Gives the waiting new windows, and retracts the other old ones that start no later.
    fn settle(&mut self, out: &mut Differences) -> Result<()> {
        let start = self.new.first().map(|window| place(out, window));
        let mut same_start = Vec::new();
        while let Some(old) = self.take_old(out, start)? {
            match Some(place(out, &old)) == start {
                true => same_start.push(old),
                false => out.replace(&self.partition, Some(&old), None)?,
            }
        }
        if same_start.len() > 1 || (self.new.len() > 1 && !same_start.is_empty()) {
            self.pair_unchanged(out, &mut same_start)?;
            if out.cx.store.plan.config.calendar().is_some() {
                self.pair_entries(out, &mut same_start)?;
            }
        }
        for index in 0..same_start.len().max(self.new.len()) {
            out.replace(&self.partition, same_start.get(index), self.new.get(index))?;
        }
        self.new.clear();
        Ok(())
    }

    /// Among windows of one start, takes out those whose results are the same as before.
    fn pair_unchanged(&mut self, out: &mut Differences, old: &mut Vec<ClosedWindow>) -> Result<()> {
        let results =
            |window: &ClosedWindow| (window.end, window.key.clone(), window.values.clone());
        let mut unpaired = BTreeMap::<_, Vec<_>>::new();
        for (index, window) in old.drain(..).enumerate().rev() {
            (unpaired.entry(results(&window)).or_default()).push((index, window));
        }
        for window in std::mem::take(&mut self.new) {
            match unpaired.get_mut(&results(&window)).and_then(Vec::pop) {
                Some((_, old)) => out.replace(&self.partition, Some(&old), Some(&window))?,
                None => self.new.push(window),
            }
        }
        let rest: BTreeMap<_, _> = unpaired.into_values().flatten().collect();
        old.extend(rest.into_values());
        Ok(())
    }

    /// Then those of the same entry of a calendar, so that each alert is set against its own past.
    fn pair_entries(&mut self, out: &mut Differences, old: &mut Vec<ClosedWindow>) -> Result<()> {
        let mut by_columns = BTreeMap::<_, Vec<_>>::new();
        for window in old.drain(..) {
            by_columns
                .entry(window.key.clone())
                .or_default()
                .push(window);
        }
        for window in std::mem::take(&mut self.new) {
            let same = by_columns.get_mut(&window.key).and_then(|others| {
                let at = others
                    .iter()
                    .position(|other| other.has_entry_of(&window))?;
                Some(others.remove(at))
            });
            match same {
                Some(old) => out.replace(&self.partition, Some(&old), Some(&window))?,
                None => self.new.push(window),
            }
        }
        old.extend(by_columns.into_values().flatten());
        Ok(())
    }

    /// The next old window, unless it starts after `start`.
    fn take_old(
        &mut self,
        out: &Differences,
        start: Option<Place>,
    ) -> Result<Option<ClosedWindow>> {
        if self.next_old.is_none() && self.read < self.old.len() {
            let store = out.cx.store;
            let mut reader = store.host.reader(&self.old[self.read..]);
            self.next_old = Some(ClosedWindow::read(store.plan, &mut reader)?);
            self.read = self.old.len() - reader.rest().len();
        }
        Ok((self.next_old).take_if(|old| start.is_none_or(|start| place(out, old) <= start)))
    }
}
