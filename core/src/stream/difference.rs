//! Pairs a partition's new windows with the old ones that they replace.

use std::collections::BTreeMap;

use super::Stream;
use super::publish::Publisher;
use super::replay::Replayed;
use super::segment::Segment;
use crate::config::BEFORE_ALL;
use crate::engine::ClosedWindow;
use crate::{Result, Value};

/// One partition's old windows, against which the new ones are set as they come. Both are in the
/// order of their starts.
#[derive(Default)]
struct Difference {
    partition: Vec<Value>,
    old: Vec<u8>,
    /// How much of `old` has been read, and the window that was read last and not yet used.
    read: usize,
    next_old: Option<ClosedWindow>,
    /// New windows of one start.
    new: Vec<ClosedWindow>,
}

impl Publisher<'_> {
    /// Replaces the segments that were run again, and publishes what changed.
    pub fn commit(&mut self, mut replayed: Replayed) -> Result<()> {
        let stream = self.stream;
        let mut heads = std::mem::take(&mut replayed.heads);
        let stored = heads.iter().filter(|(_, job)| job.from.head.is_some());
        let stored: Vec<_> = stored
            .map(|(key, job)| (&key[..], job.from.since))
            .collect();
        stream.forget_heads(&stored)?;
        let mut difference = Difference::default();
        replayed.drain(stream, |key, range, segment| {
            if let Some(range) = range {
                self.settle_all(&mut difference)?;
                let (old, is_rerun) = match heads.remove(key) {
                    Some(job) => (vec![job.from], false),
                    None if self.is_first => (Vec::new(), false),
                    None => (stream.take_segments(key, range)?, true),
                };
                let last = old.last().filter(|_| is_rerun);
                self.corrects_until = last.map_or(Ok(BEFORE_ALL), Segment::reach)?;
                difference = Difference {
                    partition: stream.partition_values(key)?,
                    old: old.into_iter().flat_map(Segment::into_windows).collect(),
                    ..Difference::default()
                };
            }
            self.store_and(key, segment, |publisher, window| {
                if difference
                    .new
                    .last()
                    .is_some_and(|last| last.start != window.start)
                {
                    publisher.settle(&mut difference)?;
                }
                difference.new.push(window);
                Ok(())
            })
        })?;
        self.settle_all(&mut difference)?;
        self.corrects_until = BEFORE_ALL;
        Ok(())
    }

    /// Ends a partition. With no new window left, the second round retracts all the old ones.
    fn settle_all(&mut self, difference: &mut Difference) -> Result<()> {
        self.settle(difference)?;
        self.settle(difference)
    }

    /// Publishes the waiting new windows, and retracts the other old ones that start no later.
    fn settle(&mut self, difference: &mut Difference) -> Result<()> {
        let mut new = std::mem::take(&mut difference.new);
        let start = new.first().map(|window| window.start);
        let mut same_start = Vec::new();
        while let Some(old) = difference.take_old(self.stream, start)? {
            match Some(old.start) == start {
                true => same_start.push(old),
                false => self.replace(&difference.partition, Some(&old), None)?,
            }
        }
        if same_start.len() > 1 || (new.len() > 1 && !same_start.is_empty()) {
            self.pair_unchanged(&difference.partition, &mut same_start, &mut new)?;
        }
        for index in 0..same_start.len().max(new.len()) {
            self.replace(&difference.partition, same_start.get(index), new.get(index))?;
        }
        new.clear();
        difference.new = new;
        Ok(())
    }

    /// Among windows of one start, takes out those whose results are the same as before.
    fn pair_unchanged(
        &mut self,
        partition: &[Value],
        old: &mut Vec<ClosedWindow>,
        new: &mut Vec<ClosedWindow>,
    ) -> Result<()> {
        let results =
            |window: &ClosedWindow| (window.end, window.key.clone(), window.values.clone());
        let mut unpaired = BTreeMap::<_, Vec<_>>::new();
        for (index, window) in old.drain(..).enumerate().rev() {
            unpaired
                .entry(results(&window))
                .or_default()
                .push((index, window));
        }
        for window in std::mem::take(new) {
            match unpaired.get_mut(&results(&window)).and_then(Vec::pop) {
                Some((_, old)) => self.replace(partition, Some(&old), Some(&window))?,
                None => new.push(window),
            }
        }
        let rest: BTreeMap<_, _> = unpaired.into_values().flatten().collect();
        old.extend(rest.into_values());
        Ok(())
    }
}

impl Difference {
    /// The next old window, unless it starts after `start`.
    fn take_old(&mut self, stream: &Stream, start: Option<i64>) -> Result<Option<ClosedWindow>> {
        if self.next_old.is_none() && self.read < self.old.len() {
            let mut reader = stream.host.reader(&self.old[self.read..]);
            self.next_old = Some(ClosedWindow::read(&stream.plan, &mut reader)?);
            self.read = self.old.len() - reader.rest().len();
        }
        Ok((self.next_old).take_if(|old| start.is_none_or(|start| old.start <= start)))
    }
}
