//! How far a stream has got. It is stored in the metadata table.

use std::collections::BTreeSet;

use super::children::{self, Children};
use super::row_counts::RowCounts;
use super::spelling::Spelling;
use crate::base::Class;
use crate::base::codec::{Reader, damaged};
use crate::base::format::{Format, sealed};
use crate::catalog::Tables;
use crate::config::BEFORE_ALL;
use crate::engine::read_time;
use crate::host::Reads;
use crate::{ErrorKind, Result, Value};

/// The classes that the times of a source without a declared type can turn out to have.
const TIME_CLASSES: [Class; 4] = [Class::Any, Class::Text, Class::Int, Class::Float];

const PROGRESS: Format = Format::version(3);

/// Two checksums of a text and its length, as one would match by chance too often over the years.
pub type Digest = [u8; 12];

pub fn digest(text: &str) -> Digest {
    let reversed: Vec<_> = text.bytes().rev().collect();
    let sums = [
        crc32fast::hash(text.as_bytes()),
        crc32fast::hash(&reversed),
        text.len() as u32,
    ];
    let mut digest = Digest::default();
    digest.copy_from_slice(sums.map(u32::to_le_bytes).as_flattened());
    digest
}

/// What the last refresh saw of the triggers and the source.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    /// The digest of the text that changes whenever the triggers may have missed a change.
    pub source: Digest,
    /// The same for the stream's own tables and its zones' rules. Version 1 has none.
    pub own: Option<Digest>,
    /// What the engine's audit gave, which may be nothing.
    pub audit: Vec<u8>,
    /// The source's partitions or chunks.
    pub children: Children,
}

impl Baseline {
    fn to_bytes(&self) -> Vec<u8> {
        [&self.source[..], &self.audit].concat()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (fingerprint, audit) = bytes
            .split_first_chunk()
            .ok_or_else(|| damaged("cut short"))?;
        Ok(Self {
            source: *fingerprint,
            own: None,
            audit: audit.to_vec(),
            children: Children::new(),
        })
    }
}

/// What had been logged by some time.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    /// The times of the first and last refresh that it covers.
    pub began: i64,
    pub ended: i64,
    pub next_change: i64,
    pub next_event: i64,
}

#[derive(Clone, Debug)]
pub struct Progress {
    pub watermark: i64,
    /// The rows before it are final.
    pub horizon: i64,
    /// The windows that end by it are. It is later than the horizon only where lateness is by window.
    pub final_until: i64,
    /// How far a purge or a freeze has taken the horizon. The rows before it may be gone.
    pub frozen: i64,
    /// Of the rows from there to the horizon. A stream of an earlier release has none until its horizon moves.
    pub row_counts: Option<RowCounts>,
    /// The greatest event time.
    pub seen: i64,
    pub refreshed_at: i64,
    pub next_change: i64,
    pub next_event: i64,
    pub arrivals: i64,
    pub time_class: Class,
    pub baseline: Baseline,
    /// Whether the source may have shown rows that were not yet pending, which must not be added again.
    pub has_read_ahead: bool,
    pub spelling: Spelling,
    pub marks: Vec<Mark>,
    /// The rows of the open windows that have been flushed and have not changed since.
    pub flushed: BTreeSet<Vec<u8>>,
    /// What the engine has noted of the pending table's empty pages.
    pub bookmark: Vec<u8>,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            watermark: BEFORE_ALL,
            horizon: BEFORE_ALL,
            final_until: BEFORE_ALL,
            frozen: BEFORE_ALL,
            row_counts: Some(RowCounts::default()),
            seen: BEFORE_ALL,
            refreshed_at: BEFORE_ALL,
            next_change: 1,
            next_event: 1,
            arrivals: 0,
            time_class: Class::Any,
            baseline: Baseline::default(),
            has_read_ahead: false,
            spelling: Spelling::default(),
            marks: Vec::new(),
            flushed: BTreeSet::new(),
            bookmark: Vec::new(),
        }
    }
}

/// A count that leaves room to go on counting.
pub fn read_count(reader: &mut Reader) -> Result<i64> {
    let count = Some(reader.signed()?).filter(|count| (0..1 << 62).contains(count));
    count.ok_or_else(|| damaged("a count out of range"))
}

impl Progress {
    /// A stream of which only the schema was restored has none yet.
    pub fn read(host: &dyn Reads, tables: &Tables) -> Result<Self> {
        match host.value(&format!("SELECT progress FROM {}", tables.metadata), &[])? {
            Value::Bytes(bytes) => Self::from_bytes(&bytes),
            Value::Null => Ok(Self::default()),
            _ => Err(damaged("the metadata has no progress")),
        }
        .map_err(|error| match error.kind() {
            ErrorKind::Corrupt => error.with_hint("Remove it with wr_drop and create it again."),
            _ => error,
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = PROGRESS.writer();
        let times = [self.watermark, self.horizon, self.seen, self.refreshed_at];
        let counts = [self.next_change, self.next_event, self.arrivals];
        times
            .into_iter()
            .chain(counts)
            .for_each(|n| writer.signed(n));
        let class = TIME_CLASSES
            .iter()
            .position(|class| *class == self.time_class);
        writer.byte(class.unwrap_or(0) as u8);
        writer.bytes(&self.baseline.to_bytes());
        writer.flag(self.has_read_ahead);
        self.spelling.write(&mut writer);
        writer.length(self.marks.len());
        for mark in &self.marks {
            let numbers = [mark.began, mark.ended, mark.next_change, mark.next_event];
            numbers.into_iter().for_each(|n| writer.signed(n));
        }
        writer.length(self.flushed.len());
        self.flushed.iter().for_each(|row| writer.bytes(row));
        writer.bytes(self.baseline.own.as_ref().map_or(&[], |own| own));
        writer.signed(self.final_until);
        writer.signed(self.frozen);
        writer.flag(self.row_counts.is_some());
        (self.row_counts.iter()).for_each(|row_counts| row_counts.write(&mut writer));
        children::write(&self.baseline.children, &mut writer);
        writer.bytes(&self.bookmark);
        sealed(writer)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (version, reader) = &mut PROGRESS.reader(bytes)?;
        let mut progress = Self {
            watermark: read_time(reader)?,
            horizon: read_time(reader)?,
            seen: read_time(reader)?,
            refreshed_at: read_time(reader)?,
            next_change: read_count(reader)?,
            next_event: read_count(reader)?,
            arrivals: read_count(reader)?,
            time_class: *(TIME_CLASSES.get(usize::from(reader.byte()?)))
                .ok_or_else(|| damaged("an unknown kind of time"))?,
            baseline: Baseline::from_bytes(reader.bytes()?)?,
            has_read_ahead: reader.flag()?,
            spelling: Spelling::read(reader)?,
            marks: reader.list(|reader| {
                Ok(Mark {
                    began: read_count(reader)?,
                    ended: read_count(reader)?,
                    next_change: read_count(reader)?,
                    next_event: read_count(reader)?,
                })
            })?,
            flushed: reader.list(|reader| reader.bytes().map(<[u8]>::to_vec))?,
            ..Self::default()
        };
        if *version >= 2 {
            progress.baseline.own = reader.bytes()?.try_into().ok();
        }
        if *version >= 3 {
            (progress.final_until, progress.frozen) = (read_time(reader)?, read_time(reader)?);
            progress.row_counts = reader
                .flag()?
                .then(|| RowCounts::read(reader))
                .transpose()?;
            progress.baseline.children = children::read(reader)?;
            progress.bookmark = reader.bytes()?.to_vec();
        } else {
            // Nothing tells why its horizon moved.
            (progress.final_until, progress.frozen) = (progress.horizon, progress.horizon);
            progress.row_counts = None;
        }
        reader.finish().map(|()| progress)
    }
}
