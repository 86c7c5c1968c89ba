//! From the rows of a view to labelled slots of bars.

use std::collections::{BTreeMap, BTreeSet};

use super::{Bar, Slot};
use crate::commands::chart::MOST_SERIES;
use crate::commands::chart::labels::Labels;
use crate::commands::chart::source::ChartWindow;
use crate::commands::chart::values::{each_number, name};
use crate::{Result, Value};

/// The windows that end at each instant, or that start at it where starts are the labels.
pub type ByEnd = BTreeMap<i64, Vec<ChartWindow>>;

pub struct Arranged {
    pub slots: Vec<Slot>,
    pub series: Vec<String>,
    /// How many series are past [`MOST_SERIES`].
    pub left_out: usize,
}

/// A bar with the values of its partition and groups.
type Keyed = (Vec<Value>, Value, bool);

/// Arranges the last `count` slots. The field's value has `depth` levels of groups.
pub fn arrange(by_end: ByEnd, count: usize, depth: usize, labels: &Labels) -> Result<Arranged> {
    let mut slots: Vec<(i64, Vec<Keyed>)> = Vec::new();
    for (end, mut windows) in by_end {
        windows.sort_by_key(|window| (window.start, window.is_open));
        // Cycles of one partition can share an end, and then take a slot each.
        let first = slots.len();
        let mut seen = BTreeMap::new();
        for window in windows {
            let earlier = seen.entry(window.partition.clone()).or_insert(0);
            slots.resize(slots.len().max(first + *earlier + 1), (end, Vec::new()));
            let bars = &mut slots[first + *earlier].1;
            *earlier += 1;
            let mut add = |key, value| bars.push((key, value, window.is_open));
            each_number(window.partition, window.value, depth, &mut add)?;
        }
    }
    slots.drain(..slots.len().saturating_sub(count));
    let all: BTreeSet<_> = slots
        .iter()
        .flat_map(|(_, bars)| bars)
        .map(|bar| &bar.0)
        .collect();
    let keys: Vec<_> = all.iter().copied().take(MOST_SERIES).collect();
    let instants: Vec<_> = slots.iter().map(|(end, _)| *end).collect();
    let slot = |((date, end), (_, bars)): (_, &(_, Vec<Keyed>))| {
        let bar = |(key, value, is_open): &Keyed| {
            Some(Bar {
                series: keys.binary_search(&key).ok()?,
                value: value.clone(),
                is_open: *is_open,
            })
        };
        let mut bars: Vec<_> = bars.iter().filter_map(bar).collect();
        bars.sort_by_key(|bar| bar.series);
        Slot { date, end, bars }
    };
    Ok(Arranged {
        slots: labels
            .of(&instants)?
            .into_iter()
            .zip(&slots)
            .map(slot)
            .collect(),
        series: keys
            .iter()
            .filter(|key| !key.is_empty())
            .map(|key| name(key))
            .collect(),
        left_out: all.len() - keys.len(),
    })
}
