//! An external merge sort of records by partition and time, in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Result;
use crate::base::spool::{Records, Spool};
use crate::host::Reads;

const MOST_BYTES_IN_A_RUN: usize = 32 << 20;
const RECORDS_BETWEEN_POLLS: usize = 1 << 14;

/// A partition's number and a time.
pub type SortKey = (u32, i64);

/// The key as one number that sorts alike, with room below it for a record's place in its run.
fn packed((partition, time): SortKey) -> u128 {
    u128::from(partition) << 96 | u128::from(time as u64 ^ 1 << 63) << 32
}

fn unpacked(packed: u128) -> SortKey {
    (
        (packed >> 96) as u32,
        ((packed >> 32) as u64 ^ 1 << 63) as i64,
    )
}

#[derive(Default)]
pub struct Sorter {
    /// The records of the run in memory, each behind its length.
    bytes: Vec<u8>,
    entries: Vec<u128>,
    runs: Vec<Records>,
}

impl Sorter {
    pub fn push(&mut self, host: &dyn Reads, key: SortKey, record: &[u8]) -> Result<()> {
        if self.bytes.len() + size_of_val(&self.entries[..]) >= MOST_BYTES_IN_A_RUN {
            self.spill(host)?;
        }
        self.entries.push(packed(key) | self.bytes.len() as u128);
        self.bytes.extend(record.len().to_ne_bytes());
        self.bytes.extend(record);
        Ok(())
    }

    fn record(&self, entry: u128) -> &[u8] {
        let rest = &self.bytes[entry as u32 as usize..];
        let (length, rest) = rest.split_first_chunk().expect("a record has a length");
        &rest[..usize::from_ne_bytes(*length)]
    }

    fn spill(&mut self, host: &dyn Reads) -> Result<()> {
        self.entries.sort_unstable();
        let (mut run, new_file) = (Spool::default(), &|| host.temporary_file());
        for entry in &self.entries {
            run.push(new_file, &[&entry.to_ne_bytes(), self.record(*entry)])?;
        }
        run.spill(new_file)?;
        self.runs.push(run.finish()?);
        self.bytes.clear();
        self.entries.clear();
        Ok(())
    }

    /// Hands over each record, in the order of the keys.
    pub fn drain(
        mut self,
        host: &dyn Reads,
        mut take: impl FnMut(SortKey, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut count = 0;
        let mut take = |entry, record: &[u8]| {
            count += 1;
            if count % RECORDS_BETWEEN_POLLS == 0 {
                host.poll()?;
            }
            take(unpacked(entry), record)
        };
        if self.runs.is_empty() {
            self.entries.sort_unstable();
            return (self.entries.iter()).try_for_each(|entry| take(*entry, self.record(*entry)));
        }
        self.spill(host)?;
        let mut runs = std::mem::take(&mut self.runs);
        drop(self);
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            if run.advance()? {
                heads.push(Reverse((split(run).0, index)));
            }
        }
        while let Some(mut head) = heads.peek_mut() {
            let Reverse((entry, index)) = *head;
            take(entry, split(&runs[index]).1)?;
            match runs[index].advance()? {
                true => head.0.0 = split(&runs[index]).0,
                false => drop(std::collections::binary_heap::PeekMut::pop(head)),
            }
        }
        Ok(())
    }
}

fn split(run: &Records) -> (u128, &[u8]) {
    let (entry, record) = (run.record().split_first_chunk()).expect("a record has a key");
    (u128::from_ne_bytes(*entry), record)
}
