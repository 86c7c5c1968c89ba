//! Reads plain tables a page at a time, where the executor would only scan them.
//!
//! The query is planned and started as any other, so PostgreSQL has taken the locks, checked the
//! rights and chosen the snapshot. It has also compiled the scan's condition, which holds any
//! row-level policy, and its outputs. Those are evaluated for each row.

use std::collections::HashMap;
use std::ops::Range;
use std::ptr::null_mut;

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, NodeTag, PlanState, ScanOptions, TupleTableSlot};
use windrow_core::Result;
use windrow_core::host::{Extent, Scanner, StoredRow};

use super::deform::Deformer;
use super::expressions::Expressions;
use super::receiver::{Datums, Delivery, Source};
use crate::sys::datum::Codec;
use crate::sys::relation::Table;
use crate::sys::{error, nodes};

/// A scan of all the rows of one table.
struct HeapScan {
    table: pg_sys::Relation,
    snapshot: pg_sys::Snapshot,
    /// Takes the first `width` columns of each row.
    slot: *mut TupleTableSlot,
    width: usize,
    /// `None` where it only passes columns on.
    expressions: Option<Expressions>,
    /// Their places are among the outputs of those, if they have any, and else in the slot.
    sources: Vec<Source>,
    /// For each of them, the column in the slot that it only passes on, or nothing.
    origins: Vec<Vec<Source>>,
}

/// A plan that holds nothing but scans: one, or one for each partition.
pub struct HeapScans(Vec<HeapScan>);

impl HeapScans {
    /// # Safety
    /// The plan has been started, and lasts as long as the result.
    pub unsafe fn of(plan: *mut PlanState) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let outputs: Vec<_> = (0..(*(*plan).ps_ResultTupleDesc).natts as usize).collect();
            scans_for(plan, &outputs).map(Self)
        }
    }

    pub fn read(self, scanner: &mut dyn Scanner) -> Result<()> {
        deliver(self.0.iter().map(|scan| (scan, None)), scanner)
    }

    pub fn extents(self) -> Option<Vec<Extent>> {
        let extent = |scan: &HeapScan| Extent {
            table: scan.table_id(),
            pages: 0..Table(scan.table).page_count().into(),
        };
        (self.by_table()).map(|_| self.0.iter().map(extent).collect())
    }

    /// Gives `false` unless it scans each of their tables.
    pub fn read_extents(self, extents: &[Extent], scanner: &mut dyn Scanner) -> Result<bool> {
        let scans = self.by_table().unwrap_or_default();
        let part = |extent: &Extent| Some((*scans.get(&extent.table)?, Some(extent.pages.clone())));
        match extents.iter().map(part).collect::<Option<Vec<_>>>() {
            Some(parts) => deliver(parts, scanner).map(|()| true),
            None => Ok(false),
        }
    }

    /// `None` if a table is scanned twice.
    fn by_table(&self) -> Option<HashMap<u64, &HeapScan>> {
        let scans: HashMap<_, _> = self.0.iter().map(|scan| (scan.table_id(), scan)).collect();
        (scans.len() == self.0.len()).then_some(scans)
    }
}

/// Runs each scan over some pages or all, for as long as the rows are wanted.
fn deliver<'a>(
    parts: impl IntoIterator<Item = (&'a HeapScan, Option<Range<u64>>)>,
    scanner: &mut dyn Scanner,
) -> Result<()> {
    let mut delivery = Delivery::to(scanner);
    let mut outcomes = (parts.into_iter()).map(|(scan, pages)| scan.run(pages, &mut delivery));
    let last = outcomes.find(|outcome| *outcome != Ok(true));
    last.map_or(Ok(()), |last| last.map(drop))
}

/// The scans that give a plan's outputs at these places.
unsafe fn scans_for(plan: *mut PlanState, outputs: &[usize]) -> Option<Vec<HeapScan>> {
    // SAFETY: as for `HeapScans::of`; each node is cast to the type that its tag names.
    unsafe {
        match (*plan).type_ {
            NodeTag::T_SeqScanState => HeapScan::of(plan, outputs).map(|scan| vec![scan]),
            _ if !(*plan).qual.is_null() => None,
            NodeTag::T_AppendState => {
                let append = &*plan.cast::<pg_sys::AppendState>();
                let parts = (0..append.as_nplans as usize)
                    .map(|index| scans_for(*append.appendplans.add(index), outputs));
                Some(
                    parts
                        .collect::<Option<Vec<_>>>()?
                        .into_iter()
                        .flatten()
                        .collect(),
                )
            }
            NodeTag::T_SubqueryScanState => {
                let inputs: Vec<_> = sources(plan, outputs)?
                    .iter()
                    .map(|input| input.place)
                    .collect();
                scans_for((*plan.cast::<pg_sys::SubqueryScanState>()).subplan, &inputs)
            }
            _ => None,
        }
    }
}

/// The columns of a scan's input that are its outputs at these places, if none is computed.
unsafe fn sources(scan: *mut PlanState, outputs: &[usize]) -> Option<Vec<Source>> {
    // SAFETY: as for `HeapScans::of`; a target list holds target entries.
    unsafe {
        let entries = nodes::items::<pg_sys::TargetEntry>((*(*scan).plan).targetlist);
        let source = |output: &usize| {
            let expression = (**entries.get(*output)?).expr;
            let column = nodes::cast::<pg_sys::Var>(expression.cast(), NodeTag::T_Var)?;
            Some(Source {
                codec: Codec::of(column.vartype).ok()?,
                // System columns and the whole row have numbers below 1.
                place: usize::try_from(column.varattno - 1).ok()?,
            })
        };
        outputs.iter().map(source).collect()
    }
}

/// A node's outputs at these places.
unsafe fn results(node: *mut PlanState, outputs: &[usize]) -> Option<Vec<Source>> {
    // SAFETY: as for `HeapScans::of`.
    let columns = unsafe { pgrx::PgTupleDesc::from_pg_unchecked((*node).ps_ResultTupleDesc) };
    let source = |&place: &usize| {
        let codec = Codec::of(columns.get(place)?.atttypid).ok()?;
        Some(Source { codec, place })
    };
    outputs.iter().map(source).collect()
}

/// The number of the last column that a scan's expressions read. `None` if they need more than columns.
unsafe fn last_column(scan: &pg_sys::Scan) -> Option<usize> {
    // SAFETY: as for `HeapScans::of`; both are lists of expressions.
    unsafe {
        let (mut read, mut member, mut last) = (null_mut(), -1, 0);
        for list in [scan.plan.targetlist, scan.plan.qual] {
            pg_sys::pull_varattnos(list.cast(), scan.scanrelid, &raw mut read);
        }
        loop {
            member = pg_sys::bms_next_member(read, member);
            match member + pg_sys::FirstLowInvalidHeapAttributeNumber {
                _ if member < 0 => return Some(last),
                number @ 1.. => last = number as usize,
                _ => return None,
            }
        }
    }
}

impl HeapScan {
    /// # Safety
    /// `node` is a sequential scan that has been started.
    unsafe fn of(node: *mut PlanState, outputs: &[usize]) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let state = &*node.cast::<pg_sys::ScanState>();
            let origin = |output: &usize| sources(node, &[*output]).unwrap_or_default();
            let origins = outputs.iter().map(origin).collect();
            let plain = sources(node, outputs).filter(|_| (*node).qual.is_null());
            let (width, expressions, sources) = match plain {
                Some(plain) => {
                    let width = plain.iter().map(|source| source.place + 1).max();
                    (width.unwrap_or(0), None, plain)
                }
                None => (
                    last_column(&*(*node).plan.cast())?,
                    Some(Expressions::of(node)?),
                    results(node, outputs)?,
                ),
            };
            let table = state.ss_currentRelation;
            ((*table).rd_tableam == pg_sys::GetHeapamTableAmRoutine()).then_some(Self {
                table,
                snapshot: (*(*node).state).es_snapshot,
                slot: state.ss_ScanTupleSlot,
                width,
                expressions,
                sources,
                origins,
            })
        }
    }

    fn table_id(&self) -> u64 {
        // SAFETY: the started plan keeps the table open.
        u32::from(unsafe { (*self.table).rd_id }).into()
    }

    /// Delivers the rows in storage order, and says whether all were wanted.
    fn run(&self, pages: Option<Range<u64>>, delivery: &mut Delivery) -> Result<bool> {
        let options = ScanOptions::SO_TYPE_SEQSCAN
            | ScanOptions::SO_ALLOW_STRAT
            | ScanOptions::SO_ALLOW_PAGEMODE;
        // SAFETY: the started plan keeps the table open and the snapshot registered. After an
        // `ERROR`, the resource owner lets go of what the scan holds.
        unsafe {
            let row = Deformer::new((*self.table).rd_att, &*self.slot, self.width);
            (self.expressions.iter()).for_each(|expressions| expressions.read_from(self.slot));
            // Expressions then find their columns there, and ask for no tuple.
            (*self.slot).tts_nvalid = self.width as i16;
            let scan = pg_sys::heap_beginscan(
                self.table,
                self.snapshot,
                0,
                null_mut(),
                null_mut(),
                options,
            );
            assert!((*scan).rs_flags & ScanOptions::SO_ALLOW_PAGEMODE != 0);
            if let Some(Range { start, end }) = pages {
                // The table's lock keeps pages from being cut off.
                assert!(start < end && end <= (*scan.cast::<pg_sys::HeapScanDescData>()).rs_nblocks.into());
                pg_sys::heap_setscanlimits(scan, start as u32, (end - start) as u32);
            }
            let mut outcome = Ok(true);
            while outcome == Ok(true)
                && !pg_sys::heap_getnext(scan, pg_sys::ScanDirection::ForwardScanDirection)
                    .is_null()
            {
                outcome = self.finish_page(&mut *scan.cast(), &row, delivery);
            }
            (*self.slot).tts_nvalid = 0;
            pg_sys::heap_endscan(scan);
            outcome
        }
    }

    /// Delivers a page's visible rows, which PostgreSQL has listed, and moves the scan to the last.
    ///
    /// # Safety
    /// The scan has just come to the page, whose pin keeps its rows where they are.
    unsafe fn finish_page(
        &self,
        scan: &mut pg_sys::HeapScanDescData,
        row: &Deformer,
        delivery: &mut Delivery,
    ) -> Result<bool> {
        scan.rs_cindex = scan.rs_ntuples - 1;
        let mut offsets = scan.rs_vistuples[..scan.rs_ntuples as usize].iter();
        // SAFETY: the caller's promise; the row is read only once it has been filled.
        unsafe {
            self.count_as_read(offsets.len() - 1);
            let page = pg_sys::BufferGetPage(scan.rs_cbuf);
            let slot = self.expressions.and_then(Expressions::slot);
            let slot = slot.unwrap_or(self.slot);
            let datums = Datums::new(&self.sources, (*slot).tts_values, (*slot).tts_isnull);
            loop {
                let mut appender = delivery.scanner.appender();
                let needs_more = match self.expressions {
                    None => offsets.any(|offset| {
                        row.fill(page, *offset);
                        !(appender.as_mut()).is_some_and(|appender| appender.append(&datums))
                    }),
                    // One guard serves many rows. Within it, all failures must leave by `longjmp`.
                    Some(expressions) => pg_guard_ffi_boundary(|| {
                        let key = (appender.as_ref()).and_then(|to| self.key_in_slot(to.sharing_column()?));
                        offsets.any(|offset| {
                            let is_anothers = error::guard(|| {
                                row.fill(page, *offset);
                                let both = appender.as_ref().zip(key.as_ref());
                                Ok(both.is_some_and(|(to, key)| to.passes_over(key.get(0))))
                            });
                            !is_anothers && expressions.evaluate()
                                && !(appender.as_mut())
                                    .is_some_and(|to| error::guard(|| Ok(to.append(&datums))))
                        })
                    }),
                };
                if !needs_more || !delivery.take(&datums)? {
                    return Ok(!needs_more);
                }
            }
        }
    }

    /// A row of just this column, if that can be read before any expression has run.
    ///
    /// # Safety
    /// It is read only once the slot has been filled.
    unsafe fn key_in_slot(&self, column: usize) -> Option<Datums<'_>> {
        let origin = self.origins.get(column).filter(|it| !it.is_empty())?;
        // SAFETY: the caller's promise; `width` covers all that the outputs read.
        unsafe { Some(Datums::new(origin, (*self.slot).tts_values, (*self.slot).tts_isnull)) }
    }

    /// Keeps `seq_tup_read` true for the rows that `heap_getnext` is spared.
    unsafe fn count_as_read(&self, rows: usize) {
        // SAFETY: the table is open, and has no statistics where they are turned off.
        if let Some(statistics) = unsafe { (*self.table).pgstat_info.as_mut() } {
            #[cfg(feature = "pg15")]
            let returned = &mut statistics.t_counts.t_tuples_returned;
            #[cfg(not(feature = "pg15"))]
            let returned = &mut statistics.counts.tuples_returned;
            *returned += rows as i64;
        }
    }
}
