//! A partition's history is a chain of segments, each a checkpoint and the windows that followed it.

use super::progress::read_count;
use crate::Result;
use crate::base::codec::{Reader, damaged};
use crate::base::format::{Format, sealed};
use crate::config::BEFORE_ALL;
use crate::engine::{ClosedWindow, Partition, read_time};
use crate::model::Plan;

/// In version 1, checkpoints have measures in another layout, which the engine tells by its first byte.
const SEGMENT: Format = Format::version(2);

/// The bits of the byte that says what a segment has. Version 1 knows only the first.
const HAS_HEAD: u8 = 1;
const STARTS_IN_GAP: u8 = 2;
const IS_ABRIDGED: u8 = 4;

/// The bytes that name a partition.
pub type Key = Box<[u8]>;

#[derive(Clone, Debug)]
pub struct Segment {
    /// It covers the rows from this time, or from the horizon if that is later, up to the next one.
    pub since: i64,
    /// The engine's state before those rows.
    pub checkpoint: Vec<u8>,
    /// Whether it starts amid empty windows, and not just after a row.
    pub starts_in_gap: bool,
    /// No row of it is earlier than this. `None` where it has no rows.
    pub first_row: Option<i64>,
    /// Its rows and windows, which is what running it again would cost.
    pub weight: i64,
    /// The windows that its rows closed, end to end.
    pub windows: Vec<u8>,
    /// What only the last segment has.
    pub head: Option<Head>,
}

#[derive(Clone, Debug)]
pub struct Head {
    /// The engine's state after the partition's last row.
    pub state: Vec<u8>,
    /// Whether the latest time closed a window.
    pub has_closed: bool,
    /// The windows that were left, end to end.
    pub tail: Vec<u8>,
    pub abridged: Option<Abridged>,
}

/// What it takes to make a head's state whole, if that is abridged.
#[derive(Clone, Debug)]
pub struct Abridged {
    /// The whole state before `rows`. It is stored apart, with the segment's checkpoint, and until
    /// those are read this is `None` and the checkpoint is empty.
    pub whole: Option<Vec<u8>>,
    /// Rows that have closed no window.
    pub rows: Vec<u8>,
}

impl Default for Segment {
    /// The start of a partition.
    fn default() -> Self {
        Self::at(BEFORE_ALL, Vec::new())
    }
}

impl Segment {
    /// A segment with no rows yet.
    pub fn at(since: i64, checkpoint: Vec<u8>) -> Self {
        Self {
            since,
            checkpoint,
            starts_in_gap: false,
            first_row: None,
            weight: 0,
            windows: Vec::new(),
            head: None,
        }
    }

    /// The same start, to be run again.
    pub fn emptied(self) -> Self {
        Self {
            starts_in_gap: self.starts_in_gap,
            ..Self::at(self.since, self.checkpoint)
        }
    }

    fn abridged(&mut self) -> Option<&mut Abridged> {
        self.head.as_mut()?.abridged.as_mut()
    }

    /// Whether it is an abridged head whose full state has not been read.
    pub fn lacks_full_state(&self) -> bool {
        let abridged = self.head.as_ref().and_then(|head| head.abridged.as_ref());
        abridged.is_some_and(|abridged| abridged.whole.is_none())
    }

    /// Takes out what is stored apart, as a segment with the whole state in place of its windows.
    pub fn take_full_state(&mut self) -> Option<Self> {
        Some(Self {
            windows: self.abridged()?.whole.take()?,
            ..Self::at(self.since, std::mem::take(&mut self.checkpoint))
        })
    }

    /// Undoes [`Segment::take_full_state`].
    pub fn put_full_state(&mut self, full_state: Self) {
        self.checkpoint = full_state.checkpoint;
        if let Some(abridged) = self.abridged() {
            abridged.whole = Some(full_state.windows);
        }
    }

    /// Whether it is all that is left of a partition that has no rows.
    pub fn is_void(&self) -> bool {
        let has_start = !self.checkpoint.is_empty() || self.lacks_full_state();
        !has_start && self.first_row.is_none() && self.head.is_some()
    }

    /// Whether a head, or the start of a partition, covers a time and has only earlier rows.
    pub fn ends_before(&self, time: i64) -> Result<bool> {
        Ok(self.since <= time && Partition::latest_in(self.last_state())? < time)
    }

    /// The time of the partition's latest row, or later than any where a further segment follows.
    pub fn reach(&self) -> Result<i64> {
        (self.head.as_ref()).map_or(Ok(i64::MAX), |head| Partition::latest_in(&head.state))
    }

    /// The state that a run goes on from.
    pub fn last_state(&self) -> &[u8] {
        (self.head.as_ref()).map_or(&self.checkpoint, |head| &head.state)
    }

    /// All its windows, end to end.
    pub fn into_windows(mut self) -> Vec<u8> {
        if let Some(head) = &self.head {
            self.windows.extend_from_slice(&head.tail);
        }
        self.windows
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = SEGMENT.writer();
        writer.signed(self.since);
        writer.bytes(&self.checkpoint);
        writer.signed(self.first_row.unwrap_or(BEFORE_ALL));
        writer.signed(self.weight);
        writer.bytes(&self.windows);
        let abridged = self.head.as_ref().and_then(|head| head.abridged.as_ref());
        writer.byte(
            u8::from(self.head.is_some()) * HAS_HEAD
                + u8::from(self.starts_in_gap) * STARTS_IN_GAP
                + u8::from(abridged.is_some()) * IS_ABRIDGED,
        );
        if let Some(head) = &self.head {
            writer.bytes(&head.state);
            writer.flag(head.has_closed);
            writer.bytes(&head.tail);
        }
        if let Some(abridged) = abridged {
            writer.bytes(abridged.whole.as_deref().unwrap_or_default());
            writer.bytes(&abridged.rows);
        }
        sealed(writer)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (_, reader) = &mut SEGMENT.reader(bytes)?;
        let (since, checkpoint) = (read_time(reader)?, reader.bytes()?.to_vec());
        let mut segment = Self {
            first_row: Some(read_time(reader)?).filter(|time| *time != BEFORE_ALL),
            weight: read_count(reader)?,
            windows: reader.bytes()?.to_vec(),
            ..Self::at(since, checkpoint)
        };
        let bits = reader.byte()?;
        if bits > HAS_HEAD | STARTS_IN_GAP | IS_ABRIDGED {
            return Err(damaged("a segment of an unknown kind"));
        }
        let abridged = |reader: &mut Reader| {
            Result::<_>::Ok(Abridged {
                whole: Some(reader.bytes()?.to_vec()).filter(|whole| !whole.is_empty()),
                rows: reader.bytes()?.to_vec(),
            })
        };
        segment.starts_in_gap = bits & STARTS_IN_GAP != 0;
        if bits & HAS_HEAD != 0 {
            segment.head = Some(Head {
                state: reader.bytes()?.to_vec(),
                has_closed: reader.flag()?,
                tail: reader.bytes()?.to_vec(),
                abridged: (bits & IS_ABRIDGED != 0)
                    .then(|| abridged(reader))
                    .transpose()?,
            });
        }
        reader.finish().map(|()| segment)
    }
}

/// Gives each of the windows that lie end to end in what is left to read.
pub fn each_window(
    plan: &Plan,
    mut windows: Reader,
    mut take: impl FnMut(ClosedWindow) -> Result<()>,
) -> Result<()> {
    while !windows.rest().is_empty() {
        take(ClosedWindow::read(plan, &mut windows)?)?;
    }
    Ok(())
}
