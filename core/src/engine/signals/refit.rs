//! Carries the signals of a checkpoint over to another config. They are known by their names.

use super::Stage;
use crate::Value;
use crate::engine::refit::{Refit, places_of, rearranged};
use crate::model::Plan;

/// Those of the signals, and then of the lookups whose clocks follow them.
fn names(plan: &Plan) -> impl Iterator<Item = (bool, Option<&String>)> {
    let signals = plan.config.signals.iter().flat_map(|signals| &signals.list);
    let clocks =
        (plan.stage().clocks.iter()).map(|(_, table)| plan.config.tables[*table].lookup.as_ref());
    (signals.map(|signal| (false, Some(&signal.name)))).chain(clocks.map(|name| (true, name)))
}

impl Stage {
    /// Fills a new stage with the state of one of the old plan.
    pub fn take_over(&mut self, mut old: Self, refit: &Refit) {
        let (before, after, null) = (refit.old.stage(), refit.new.stage(), |_| Value::Null);
        let (signals, cells) = (
            places_of(names(refit.new).map(Some), names(refit.old)),
            refit.cells(),
        );
        let steady = places_of(
            after.steady.iter().map(|cell| cells[*cell]),
            before.steady.iter().copied(),
        );
        self.delivered = old.delivered;
        self.values = rearranged(old.values, &signals, null).into();
        self.steady = rearranged(old.steady, &steady, null);
        self.sampler.take_over(&old.sampler, &signals);
        if let Some((new, old)) = self.clocks.as_mut().zip(old.clocks) {
            let [was, is] = [before, after].map(|stage| stage.signals.len() - stage.clocks.len());
            let clocks = signals[is..].iter();
            let clocks = clocks.map(|place| place.map(|place| place - was));
            new.take_over(*old, &Vec::from_iter(clocks));
        }
        let Some((new, debouncer)) = self.debouncer.as_mut().zip(old.debouncer) else {
            return;
        };
        new.take_over(*debouncer, &signals);
        for time in new.times_of_waiting_rows().filter(|_| after.keeps_rows) {
            let mut row = old.waiting.pop_front().unwrap_or_default();
            (row.time, row.cells) = (time, rearranged(row.cells.drain(..), &cells, null));
            self.waiting.push_back(row);
        }
    }
}
