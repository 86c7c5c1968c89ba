//! Which pages of a pending table are known to be empty.

use std::ops::RangeInclusive;

use crate::Result;
use crate::base::codec::{Reader, Writer};

/// What tells a table's file from any other in any cluster.
pub type FileId = [u64; 4];

/// A position in the write-ahead log, and the pages that then had rows which were live or might yet commit.
///
/// Any other page is empty for as long as its header shows no later change. That rests on nothing that
/// writers do, on no order of commits, and not on where a vacuum has made room.
#[derive(Debug, Default, PartialEq)]
pub struct Bookmark {
    pub position: u64,
    pub occupied: Vec<RangeInclusive<i64>>,
}

impl Bookmark {
    /// One of another file, as after a restore or `VACUUM FULL`, says nothing.
    pub fn read(bytes: &[u8], file: Option<FileId>) -> Result<Self> {
        let reader = &mut Reader::new(bytes);
        let mut is_own = |number: &u64| reader.unsigned() == Ok(*number);
        if !file.is_some_and(|file| file.iter().all(&mut is_own)) {
            return Ok(Self::default());
        }
        Ok(Self {
            position: reader.unsigned()?,
            occupied: reader.list(|reader| Ok(reader.signed()?..=reader.signed()?))?,
        })
    }

    pub fn to_bytes(&self, file: FileId) -> Vec<u8> {
        let mut writer = Writer::new();
        (file.into_iter().chain([self.position])).for_each(|number| writer.unsigned(number));
        writer.length(self.occupied.len());
        let ends = (self.occupied.iter()).flat_map(|pages| [pages.start(), pages.end()]);
        ends.for_each(|end| writer.signed(*end));
        writer.into_bytes()
    }

    /// Whether a page is empty, given the position of its last change if that was logged.
    pub fn rules_out(&self, page: i64, changed_at: Option<u64>) -> bool {
        changed_at.is_some_and(|at| at <= self.position)
            && !self.occupied.iter().any(|pages| pages.contains(&page))
    }
}
