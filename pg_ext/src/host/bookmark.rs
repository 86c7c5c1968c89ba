//! Passes over the dead rows of a pending table, with the help of a [`Bookmark`].

use windrow_core::Result;
use windrow_core::base::ranges::covering;
use windrow_core::base::sql::Name;
use windrow_core::host::{Bookmark, Occupied};

use super::Postgres;
use crate::sys::catalog::oid_of;
use crate::sys::pages::{self, Sight};
use crate::sys::relation::{Table, with_table};
use crate::sys::transaction;

/// Fewer pages are not worth the trouble, neither in a table nor changed since its bookmark.
const FEWEST_PAGES: u32 = 16;
const MOST_STRETCHES: usize = 32;

fn survey(table: &Table, bookmark: &[u8], sight: Sight) -> Result<Occupied> {
    let bookmark = Bookmark::read(bookmark, table.logged_file())?;
    let (mut stretches, mut examined) = (Vec::new(), 0);
    table.each_page(|page| {
        let number = i64::from(page.number());
        if !bookmark.rules_out(number, page.changed_at()) {
            stretches.extend(page.has_rows(sight).then_some(number..=number));
            examined += 1;
        }
    });
    Ok(Occupied {
        stretches: covering(stretches, MOST_STRETCHES),
        // A new one takes a further look at each page's header.
        wants_bookmark: examined >= FEWEST_PAGES.max(table.page_count().isqrt()),
    })
}

impl Postgres<'_> {
    /// A serializable transaction reads all of a table, or it would miss conflicts with later inserts.
    pub(super) fn find_occupied(&self, table: &Name, bookmark: &[u8]) -> Result<Option<Occupied>> {
        let find = |table: &Table| {
            let is_worthwhile = table.is_heap() && table.page_count() >= FEWEST_PAGES;
            if !is_worthwhile || transaction::is_serializable() {
                return Ok(None);
            }
            self.with_snapshot(|| survey(table, bookmark, Sight::Active).map(Some))
        };
        (oid_of(table)?.and_then(|table| with_table(table, find))).unwrap_or(Ok(None))
    }

    pub(super) fn next_bookmark(&self, table: &Name, last: &[u8]) -> Result<Vec<u8>> {
        let next = |table: &Table| {
            let Some(file) = table.logged_file() else {
                return Ok(Vec::new());
            };
            // It comes first, so that whatever the survey misses is later.
            let position = pages::log_position();
            let occupied = survey(table, last, Sight::Future)?.stretches;
            Ok(Bookmark { position, occupied }.to_bytes(file))
        };
        (oid_of(table)?.and_then(|table| with_table(table, next))).unwrap_or(Ok(Vec::new()))
    }
}
