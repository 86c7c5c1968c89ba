//! What rows that are still on time could change in the signals, and so in the windows.

use crate::Result;
use crate::base::codec::{Reader, Writer};
use crate::config::BEFORE_ALL;

/// Each says that the windows which end at or after a time are complete only from a watermark on.
/// Both ascend.
#[derive(Default)]
pub struct Doubts(Vec<(i64, i64)>);

impl Doubts {
    pub fn add(&mut self, from: i64, known_at: i64) {
        if known_at > self.known_at(from) {
            let first = self.0.partition_point(|doubt| doubt.0 < from);
            let covered = self.0[first..].partition_point(|doubt| doubt.1 <= known_at);
            self.0.splice(first..first + covered, [(from, known_at)]);
        }
    }

    /// The watermark that a window with this end needs.
    pub fn known_at(&self, end: i64) -> i64 {
        let count = self.0.partition_point(|doubt| doubt.0 <= end);
        self.0[..count].last().map_or(BEFORE_ALL, |doubt| doubt.1)
    }

    /// Keeps only what matters to windows that end from `time` on, and need the watermark `needed` anyway.
    pub fn pass(&mut self, time: i64, needed: i64) {
        let known_at = Some(self.known_at(time)).filter(|known_at| *known_at > needed);
        let passed = self.0.partition_point(|doubt| doubt.0 <= time);
        (self.0).splice(..passed, known_at.map(|known_at| (BEFORE_ALL, known_at)));
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.length(self.0.len());
        for (from, known_at) in &self.0 {
            writer.signed(*from);
            writer.signed(*known_at);
        }
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        (reader.list(|reader| Ok((reader.signed()?, reader.signed()?)))).map(Self)
    }
}
