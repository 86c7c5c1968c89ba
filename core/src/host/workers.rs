//! Other processes that take a share of a view's work.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::Result;
use crate::base::codec::Reader;
use crate::base::sql::Name;

/// Partitions are dealt out in so many lots.
const LOTS: usize = 4096;
/// The number of the process that has started the workers. Theirs follow it, and 0 is none.
pub const LEADER: u16 = 1;

/// Starts workers that have the caller's snapshot, rights and settings.
pub trait Workers {
    /// How many the engine would have scan `rows`. It is none unless that and the `others` give the
    /// same in every process.
    fn wanted_for(&self, rows: &Name, others: &[Name]) -> Result<usize>;
    /// Whether the process that starts them is to do a share itself.
    fn leader_takes_part(&self) -> bool;
    /// Has up to so many call [`crate::view::assist`] with `job`, while `lead` runs here. If there
    /// is none to be had, `lead` gets `None`. A worker's error is raised in it.
    fn start(
        &self,
        count: usize,
        job: &[u8],
        lead: &mut dyn FnMut(Option<&mut dyn RunningWorkers>) -> Result<()>,
    ) -> Result<()>;
}

/// The workers that have been started.
pub trait RunningWorkers {
    /// The partitions of this process, if it takes part.
    fn leaders_share(&self) -> Share<'_>;
    /// Gives all that the workers send, one after the other, and fails unless each has finished.
    fn collect(&mut self, take: &mut dyn FnMut(Reader) -> Result<()>) -> Result<()>;
}

/// Which process has each lot. It lies in memory that all share, and starts as zeros.
#[repr(C)]
pub struct Owners {
    first: AtomicU16,
    /// How many processes take turns, from the `first` on.
    count: AtomicU16,
    lots: [AtomicU16; LOTS],
}

impl Owners {
    /// Says which processes have started. Until then each keeps the lots that it meets.
    pub fn deal_among(&self, first: u16, count: u16) {
        self.first.store(first, Relaxed);
        self.count.store(count, Release);
    }

    fn whose_turn(&self, turn: u16) -> Option<u16> {
        let place = turn.checked_rem(self.count.load(Acquire))?;
        Some(self.first.load(Relaxed) + place)
    }
}

/// One process's partitions.
///
/// Lots go round in the order in which they are met, which is more even than a hash for a few dozen
/// machines. Whoever meets one first settles it for all, so the processes need not agree on that order.
pub struct Share<'a> {
    owners: &'a Owners,
    process: u16,
    is_own: Vec<Option<bool>>,
    met: u16,
}

impl<'a> Share<'a> {
    /// That of the process with this number.
    pub fn new(owners: &'a Owners, process: u16) -> Self {
        Self {
            owners,
            process,
            is_own: vec![None; LOTS],
            met: 0,
        }
    }

    /// Which of the workers has it, from 0.
    pub(crate) fn worker(&self) -> u64 {
        (self.process - LEADER - 1).into()
    }

    /// Whether it has the partition of this name.
    pub(crate) fn has(&mut self, key: &[u8]) -> bool {
        let lot = crc32fast::hash(key) as usize % LOTS;
        *self.is_own[lot].get_or_insert_with(|| {
            let next = self.owners.whose_turn(self.met).unwrap_or(self.process);
            self.met += 1;
            let earlier = self.owners.lots[lot].compare_exchange(0, next, Relaxed, Relaxed);
            earlier.err().unwrap_or(next) == self.process
        })
    }
}
