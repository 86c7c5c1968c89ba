//! Takes the rows on a table's page apart, as far as the last column that is wanted.
//!
//! `heap_deform_tuple` does the same in three times as long. The layout is that of the manual's
//! "Table Row Layout", which `pg_upgrade` relies on to stay as it is.

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Datum, HeapTupleData, HeapTupleHeaderData, TupleTableSlot};
use windrow_core::host::StoredRow;

use super::Datums;
use crate::sys::pages;

/// The rows so far on arrive from memory while those before them are worked on.
const BYTES_AHEAD: usize = 512;

/// How a column lies in a row.
#[derive(Clone, Copy)]
struct Layout {
    /// In bytes, or 0 for a varlena.
    length: usize,
    /// One less than the alignment.
    slack: usize,
    /// How far a word that ends with the value must be shifted, or `None` to point at the value.
    shift: Option<u32>,
}

/// Fills a scan's slot, as the executor would.
pub struct Deformer {
    shape: pg_sys::TupleDesc,
    layouts: Vec<Layout>,
    datums: *mut Datum,
    nulls: *mut bool,
}

impl Deformer {
    /// For the first so many columns.
    ///
    /// # Safety
    /// `shape` is a table's own, and `slot` is for its rows. Both stay valid.
    pub unsafe fn new(shape: pg_sys::TupleDesc, slot: &TupleTableSlot, wanted: usize) -> Self {
        // SAFETY: the caller's promise; this view of the descriptor releases nothing.
        let columns = unsafe { PgTupleDesc::from_pg_unchecked(shape) };
        let layout = |column: &pg_sys::FormData_pg_attribute| Layout {
            length: column.attlen.max(0) as usize,
            slack: match column.attalign as u8 {
                pg_sys::TYPALIGN_CHAR => 0,
                pg_sys::TYPALIGN_SHORT => 1,
                pg_sys::TYPALIGN_INT => 3,
                _ => pg_sys::ALIGNOF_DOUBLE as usize - 1,
            },
            shift: (column.attbyval).then(|| 64 - 8 * column.attlen as u32),
        };
        Self {
            shape,
            layouts: columns.iter().take(wanted).map(layout).collect(),
            datums: slot.tts_values,
            nulls: slot.tts_isnull,
        }
    }

    /// # Safety
    /// The page is a pinned one of the table's, and has a row at `offset`.
    #[inline(always)]
    pub unsafe fn fill(&self, page: pg_sys::Page, offset: pg_sys::OffsetNumber) {
        // SAFETY: the caller's promise. The row's header is longer than a word, so the word that
        // ends with a value lies within the row.
        unsafe {
            let item = pages::item(page, offset);
            let row = page.add(item.lp_off() as usize).cast::<u8>();
            // A page is filled from its end.
            Datums::prefetch(row.wrapping_sub(BYTES_AHEAD).cast());
            let header = row.cast::<HeapTupleHeaderData>();
            if usize::from(pg_sys::HeapTupleHeaderGetNatts(header)) < self.layouts.len() {
                return self.fill_with_defaults(header, item.lp_len());
            }
            let has_nulls = u32::from((*header).t_infomask) & pg_sys::HEAP_HASNULL != 0;
            let present = (&raw const (*header).t_bits).cast::<u8>();
            let mut at = usize::from((*header).t_hoff);
            let (datums, nulls) = (self.datums, self.nulls);
            for (index, layout) in self.layouts.iter().enumerate() {
                let (datum, is_null) = (&mut *datums.add(index), &mut *nulls.add(index));
                *is_null = has_nulls && *present.add(index / 8) & 1 << (index % 8) == 0;
                if *is_null {
                    continue;
                }
                // Padding is zeros, which the short header of an unaligned varlena never is.
                if layout.length > 0 || *row.add(at) == 0 {
                    at = (at + layout.slack) & !layout.slack;
                }
                let start = row.add(at);
                at += match layout.length {
                    0 => pgrx::varsize_any(start.cast()),
                    length => length,
                };
                *datum = match layout.shift {
                    Some(shift) => (row.add(at - 8).cast::<i64>().read_unaligned() >> shift).into(),
                    None => start.into(),
                };
            }
        }
    }

    /// For a row that is older than one of the columns.
    #[cold]
    unsafe fn fill_with_defaults(&self, header: *mut HeapTupleHeaderData, length: u32) {
        let mut tuple = HeapTupleData {
            t_len: length,
            t_data: header,
            ..Default::default()
        };
        let (datums, nulls) = (self.datums, self.nulls);
        // SAFETY: the row is one of the table's, and there is room for all its columns.
        unsafe { pg_sys::heap_deform_tuple(&raw mut tuple, self.shape, datums, nulls) }
    }
}
