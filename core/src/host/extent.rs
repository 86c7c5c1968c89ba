//! Ranges of a source's pages.

use std::ops::Range;

use crate::Result;
use crate::base::codec::{Reader, Writer};

/// Consecutive pages of one of the tables that hold a source's rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The engine's number for it.
    pub table: u64,
    pub pages: Range<u64>,
}

impl Extent {
    pub(crate) fn len(&self) -> u64 {
        self.pages.end - self.pages.start
    }

    /// Some of the pages of several, which are numbered from 0 through them all.
    pub(crate) fn slice(all: &[Self], wanted: Range<u64>) -> Vec<Self> {
        let mut before = 0;
        let part = |extent: &Self| {
            let own =
                |page: u64| extent.pages.start + page.saturating_sub(before).min(extent.len());
            let (table, pages) = (extent.table, own(wanted.start)..own(wanted.end));
            before += extent.len();
            (!pages.is_empty()).then_some(Self { table, pages })
        };
        all.iter().filter_map(part).collect()
    }

    pub(crate) fn write(&self, writer: &mut Writer) {
        for number in [self.table, self.pages.start, self.pages.end] {
            writer.unsigned(number);
        }
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            table: reader.unsigned()?,
            pages: reader.unsigned()?..reader.unsigned()?,
        })
    }
}

#[test]
fn a_slice_goes_through_several_tables() {
    let extent = |table, pages| Extent { table, pages };
    let all = [
        extent(7, 0..10),
        extent(8, 0..0),
        extent(9, 0..5),
        extent(4, 0..3),
    ];
    assert_eq!(
        Extent::slice(&all, 8..16),
        [extent(7, 8..10), extent(9, 0..5), extent(4, 0..1)]
    );
    assert_eq!(Extent::slice(&all, 10..12), [extent(9, 0..2)]);
}
