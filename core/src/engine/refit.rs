//! Carries a checkpoint over to another config with the same windows.
//!
//! A field that both have keeps its state. A new one starts empty, and is NULL in the windows that began
//! before it, as [`ClosedWindow::blank_added_fields`] sees to.

use super::measure::MeasurePart;
use super::part::FieldPart;
use super::slice::Slice;
use super::{ClosedWindow, Environment, Partition};
use crate::model::{Plan, Slot};
use crate::{Result, Value};

/// For each item of a new list, its place in the old one.
pub type Places = [Option<usize>];

/// Makes an old list a new one. `fresh` gives the items that it lacks, by their places.
pub fn rearranged<T>(
    old: impl IntoIterator<Item = T>,
    places: &Places,
    fresh: impl Fn(usize) -> T,
) -> Vec<T> {
    let mut old: Vec<_> = old.into_iter().map(Some).collect();
    let item = |(at, place): (usize, &Option<usize>)| {
        (place.and_then(|place| old.get_mut(place)?.take())).unwrap_or_else(|| fresh(at))
    };
    places.iter().enumerate().map(item).collect()
}

/// Finds each of the `new` names among the `old`. One that is `None` is nowhere.
pub fn places_of<T: PartialEq>(
    new: impl IntoIterator<Item = Option<T>>,
    old: impl IntoIterator<Item = T>,
) -> Vec<Option<usize>> {
    let old = Vec::from_iter(old);
    let place = |name: Option<T>| old.iter().position(|other| Some(other) == name.as_ref());
    new.into_iter().map(place).collect()
}

pub struct Refit<'a> {
    pub(super) old: &'a Plan,
    pub(super) new: &'a Plan,
    /// Whether the rows mean what they did. If not, only the cuts are carried over.
    has_same_inputs: bool,
    pub(super) fields: Vec<Option<usize>>,
    aggregates: Vec<Option<usize>>,
    pub(super) measures: Vec<Option<usize>>,
    pub(super) previous: Vec<Option<usize>>,
}

impl<'a> Refit<'a> {
    /// `fields` has the old place of each field that is the same, or is `None` if its inputs may mean
    /// something else.
    pub fn new(old: &'a Plan, new: &'a Plan, fields: Option<Vec<Option<usize>>>) -> Self {
        let has_same_inputs = fields.is_some();
        let fields = fields.unwrap_or_else(|| vec![None; new.config.fields.len()]);
        let old_slot = |slot: &Slot| match *slot {
            Slot::Field(index) => fields[index].map(Slot::Field),
            slot => Some(slot),
        };
        Self {
            old,
            new,
            has_same_inputs,
            aggregates: places_of(
                new.aggregates
                    .iter()
                    .map(|field| fields[field.output.index]),
                old.aggregates.iter().map(|field| field.output.index),
            ),
            measures: places_of(
                new.measures.iter().map(|field| fields[field.output.index]),
                old.measures.iter().map(|field| field.output.index),
            ),
            previous: places_of(
                new.previous_slots().iter().map(old_slot),
                old.previous_slots().iter().copied(),
            ),
            fields,
        }
    }

    /// Takes a checkpoint of the old plan that holds no instant back.
    pub fn checkpoint(&self, environment: &dyn Environment, checkpoint: &[u8]) -> Result<Vec<u8>> {
        let mut partition = Partition::restore(environment, self.old, checkpoint)?;
        let windows = &mut partition.windows;
        (windows.assigner).each_slice(&mut |slice| self.slice(slice));
        windows.finisher.refit(self);
        let old = partition.signals.take().filter(|_| self.has_same_inputs);
        partition.signals = Partition::new(self.new).signals;
        if let Some((new, old)) = partition.signals.as_mut().zip(old) {
            new.take_over(*old, self);
        }
        Ok(partition.checkpoint(self.new))
    }

    fn slice(&self, slice: &mut Slice) {
        let fresh = |at: usize| FieldPart::new(&self.new.aggregates[at]);
        slice.parts = rearranged(slice.parts.drain(..), &self.aggregates, fresh);
        slice.measures = rearranged(slice.measures.drain(..), &self.measures, |_| {
            MeasurePart::default()
        });
    }

    /// For a window that is closed, and waits for a measure.
    pub(super) fn window(&self, window: &mut ClosedWindow) {
        let null = |_| Value::Null;
        window.values = rearranged(window.values.drain(..), &self.fields, null);
        window.aggregatables = match self.new.config.events {
            Some(_) => rearranged(window.aggregatables.drain(..), &self.fields, null),
            None => Vec::new(),
        };
        window.previous.refit(self);
        window.looked_up = vec![Value::Null; self.new.definition.derived.lookups.len()];
    }

    /// The old place of each of a row's cells.
    pub(super) fn cells(&self) -> Vec<Option<usize>> {
        fn names(plan: &Plan) -> impl Iterator<Item = impl PartialEq> {
            let name = |at| plan.input_of(at).map(|input| input.column.name.clone());
            (plan.cells.iter().enumerate()).map(move |(at, cell)| (name(at), cell.reading))
        }
        places_of(names(self.new).map(Some), names(self.old))
    }
}

impl ClosedWindow {
    /// Makes NULL the fields that were added to a stream after this window's first rows had gone.
    #[inline]
    pub(super) fn blank_added_fields(&mut self, plan: &Plan) {
        let start = self.start + plan.config.window.lag();
        for (index, _) in plan
            .added_fields()
            .iter()
            .filter(|(_, since)| start < *since)
        {
            let results = self.values.get_mut(*index).into_iter();
            (results.chain(self.aggregatables.get_mut(*index))).for_each(|x| *x = Value::Null);
        }
    }
}
