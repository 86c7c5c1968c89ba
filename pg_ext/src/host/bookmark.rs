//! Passes over the dead rows of a pending table.
//!
//! A *bookmark* is a position in the write-ahead log, and the pages that then had rows which were live or
//! might yet commit. Any other page is empty for as long as its header shows no later change. That rests
//! on nothing that writers do, on no order of commits, and not on where a vacuum has made room.

use std::ops::RangeInclusive;

use windrow_core::Result;
use windrow_core::base::ranges::covering;
use windrow_core::base::sql::Name;
use windrow_core::codec::{Reader, Writer};
use windrow_core::host::Occupied;

use super::Postgres;
use crate::sys::catalog::oid_of;
use crate::sys::pages::{self, Page, Sight};
use crate::sys::relation::{Table, with_table};
use crate::sys::transaction;

/// Fewer pages are not worth the trouble, neither in a table nor changed since its bookmark.
const FEWEST_PAGES: u32 = 16;
const MOST_STRETCHES: usize = 32;

#[derive(Default)]
struct Bookmark {
    position: u64,
    occupied: Vec<RangeInclusive<i64>>,
}

impl Bookmark {
    /// One of another file, as after a restore or `VACUUM FULL`, says nothing.
    fn read(bytes: &[u8], table: &Table) -> Result<Self> {
        let reader = &mut Reader::new(bytes);
        let mut is_own = |number: &u64| reader.unsigned() == Ok(*number);
        if !(table.logged_file()).is_some_and(|file| file.iter().all(&mut is_own)) {
            return Ok(Self::default());
        }
        Ok(Self {
            position: reader.unsigned()?,
            occupied: reader.list(|reader| Ok(reader.signed()?..=reader.signed()?))?,
        })
    }

    fn to_bytes(&self, file: [u64; 4]) -> Vec<u8> {
        let mut writer = Writer::new();
        (file.into_iter().chain([self.position])).for_each(|number| writer.unsigned(number));
        writer.length(self.occupied.len());
        let ends = (self.occupied.iter()).flat_map(|pages| [pages.start(), pages.end()]);
        ends.for_each(|end| writer.signed(*end));
        writer.into_bytes()
    }

    fn rules_out(&self, page: &Page) -> bool {
        let number = i64::from(page.number());
        page.changed_at().is_some_and(|at| at <= self.position)
            && !self.occupied.iter().any(|pages| pages.contains(&number))
    }

    fn survey(&self, table: &Table, sight: Sight) -> Occupied {
        let (mut stretches, mut examined) = (Vec::new(), 0);
        table.each_page(|page| {
            if !self.rules_out(page) {
                let number = i64::from(page.number());
                stretches.extend(page.has_rows(sight).then_some(number..=number));
                examined += 1;
            }
        });
        Occupied {
            stretches: covering(stretches, MOST_STRETCHES),
            // A new one takes a further look at each page's header.
            wants_bookmark: examined >= FEWEST_PAGES.max(table.page_count().isqrt()),
        }
    }
}

impl Postgres<'_> {
    /// A serializable transaction reads all of a table, or it would miss conflicts with later inserts.
    pub(super) fn find_occupied(&self, table: &Name, bookmark: &[u8]) -> Result<Option<Occupied>> {
        let survey = |table: &Table| {
            let is_worthwhile = table.is_heap() && table.page_count() >= FEWEST_PAGES;
            if !is_worthwhile || transaction::is_serializable() {
                return Ok(None);
            }
            let bookmark = Bookmark::read(bookmark, table)?;
            Ok(Some(
                self.with_snapshot(|| bookmark.survey(table, Sight::Active)),
            ))
        };
        (oid_of(table)?.and_then(|table| with_table(table, survey))).unwrap_or(Ok(None))
    }

    pub(super) fn next_bookmark(&self, table: &Name, last: &[u8]) -> Result<Vec<u8>> {
        let next = |table: &Table| {
            let Some(file) = table.logged_file() else {
                return Ok(Vec::new());
            };
            // It comes first, so that whatever the survey misses is later.
            let position = pages::log_position();
            let occupied = Bookmark::read(last, table)?
                .survey(table, Sight::Future)
                .stretches;
            Ok(Bookmark { position, occupied }.to_bytes(file))
        };
        (oid_of(table)?.and_then(|table| with_table(table, next))).unwrap_or(Ok(Vec::new()))
    }
}
