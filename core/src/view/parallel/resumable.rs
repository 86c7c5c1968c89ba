//! A scan of a view's source that can stop at any page, and go on there or from another's checkpoints.

use std::collections::BTreeMap;

use crate::Result;
use crate::base::codec::{Reader, Writer};
use crate::batch::Rows;
use crate::host::Extent;
use crate::scan::{self, Consumer, Query, VERY_MANY_PARTITIONS};
use crate::view::Sink;
use crate::view::partition::ViewPartition;
use crate::view::windows::{ViewScan, Windows};

/// Checkpoints pay while they take no more than this for each page of the source, and a little besides.
const BYTES_FOR_A_PAGE: usize = 16;
const BYTES_BESIDES: usize = 1 << 15;
/// What stopping and going on costs for a partition, as so many bytes of its checkpoint would.
const BYTES_FOR_A_PARTITION: usize = 128;

type Key = Box<[u8]>;

/// Why a source cannot be read range by range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    OutOfOrder,
    /// Its pages cannot be read, or its checkpoints cannot travel or are too large.
    Unfit,
}

/// Each partition, packed.
pub struct Checkpoints(BTreeMap<Key, Box<[u8]>>);

impl Checkpoints {
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.keys()
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.length(self.0.len());
        for (key, packed) in &self.0 {
            writer.bytes(key);
            writer.bytes(packed);
        }
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        (reader.list(|reader| Ok((reader.bytes()?.into(), reader.bytes()?.into())))).map(Self)
    }
}

/// Pages are numbered from 0 through all the extents.
pub struct Resumable<'a> {
    view: &'a ViewScan<'a>,
    query: &'a Query<'a>,
    extents: &'a [Extent],
    next_page: u64,
    partitions: BTreeMap<Key, ViewPartition>,
    /// Once there is one, nothing more is read.
    pub obstacle: Option<Obstacle>,
}

impl<'a> Resumable<'a> {
    pub fn new(
        view: &'a ViewScan<'a>,
        query: &'a Query<'a>,
        extents: &'a [Extent],
        page: u64,
    ) -> Self {
        Self {
            view,
            query,
            extents,
            next_page: page,
            partitions: BTreeMap::new(),
            obstacle: None,
        }
    }

    /// Gives `sink` the windows that the rows before a page close.
    pub fn read_to(&mut self, page: u64, sink: &mut dyn Sink) -> Result<()> {
        if self.obstacle.is_some() || page <= self.next_page {
            return Ok(());
        }
        let extents = Extent::slice(self.extents, self.next_page..page);
        let mut leg = Leg {
            windows: self.view.windows(sink),
            resting: &mut self.partitions,
            is_in_order: true,
        };
        let mut is_readable = true;
        let feed = &mut |intake: scan::Take| {
            (self.query.feed_from(&extents, intake)).map(|was_read| is_readable = was_read)
        };
        let is_in_order = scan::in_one_pass(self.view.host, self.view.plan, feed, &mut leg)?;
        self.next_page = page;
        self.obstacle = match is_in_order && leg.is_in_order {
            true => (!is_readable).then_some(Obstacle::Unfit),
            false => Some(Obstacle::OutOfOrder),
        };
        Ok(())
    }

    pub fn checkpoints(&self) -> Result<Checkpoints, Obstacle> {
        self.obstacle.map_or(Ok(()), Err)?;
        let pages: u64 = self.extents.iter().map(Extent::len).sum();
        let mut room = BYTES_BESIDES + BYTES_FOR_A_PAGE * pages as usize;
        let mut checkpoint = |(key, partition): (&Key, &ViewPartition)| {
            let packed = partition.packed(self.view.plan)?;
            room = room.checked_sub(BYTES_FOR_A_PARTITION + packed.len())?;
            Some((key.clone(), packed))
        };
        let all: Option<_> = self.partitions.iter().map(&mut checkpoint).collect();
        all.map(Checkpoints).ok_or(Obstacle::Unfit)
    }

    /// Whether each of these partitions has the same checkpoint here as in `theirs`, or is in neither.
    pub fn agrees<'k>(
        &self,
        mut keys: impl Iterator<Item = &'k Key>,
        theirs: &Checkpoints,
    ) -> bool {
        let is_same = |key: &Key| match (self.partitions.get(key), theirs.0.get(key)) {
            (Some(own), Some(theirs)) => own.packed(self.view.plan).as_ref() == Some(theirs),
            (own, theirs) => own.is_none() && theirs.is_none(),
        };
        self.obstacle.is_none() && keys.all(is_same)
    }

    /// Goes on at a later page, where the partitions that have had rows meanwhile are so.
    pub fn skip_to(&mut self, page: u64, checkpoints: Checkpoints) {
        self.next_page = page;
        let taken_up = checkpoints.0.into_iter();
        (self.partitions)
            .extend(taken_up.map(|(key, packed)| (key, ViewPartition::Packed(packed))));
    }

    /// Gives `sink` the open windows, unless there has been an obstacle.
    pub fn finish(self, sink: &mut dyn Sink) -> Result<Option<Obstacle>> {
        if self.obstacle.is_none() {
            let mut windows = self.view.windows(sink);
            for partition in self.partitions.into_values() {
                self.view.host.poll()?;
                windows.end(partition, i64::MAX)?;
            }
        }
        Ok(self.obstacle)
    }
}

/// The scan from one stop to the next.
struct Leg<'a> {
    windows: Windows<'a>,
    /// The partitions that are not in its hands.
    resting: &'a mut BTreeMap<Key, ViewPartition>,
    /// Whether each partition has gone on where it had stopped.
    is_in_order: bool,
}

impl Consumer for Leg<'_> {
    type Partition = (Key, ViewPartition);

    fn begin(&mut self, key: &[u8]) -> Result<Self::Partition> {
        Ok((self.resting.remove_entry(key))
            .unwrap_or_else(|| (key.into(), ViewPartition::new(key))))
    }

    fn push(&mut self, (_, partition): &mut Self::Partition, rows: Rows) -> Result<()> {
        self.is_in_order = self.is_in_order && self.windows.can_take(partition, rows)?;
        match self.is_in_order {
            true => self.windows.add(partition, rows),
            false => Ok(()),
        }
    }

    fn shrink(&mut self, (_, partition): &mut Self::Partition) {
        self.windows.pack(partition);
    }

    /// Rows of the next leg may tie with the last ones.
    fn finish(&mut self, (key, mut partition): Self::Partition, rows: Rows) -> Result<()> {
        if self.is_in_order {
            self.is_in_order = self.windows.can_take(&mut partition, rows)?
                && scan::is_in_order(self.windows.add_so_far(&mut partition, rows).map(|()| true))?;
        }
        if self.resting.len() >= VERY_MANY_PARTITIONS {
            self.windows.pack(&mut partition);
        }
        self.resting.insert(key, partition);
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        unreachable!("there is one pass")
    }
}
