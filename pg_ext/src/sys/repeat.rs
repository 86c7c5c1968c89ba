//! Runs a query of one row again and again, which is how SQL is evaluated over our own values.

use std::ptr::null_mut;

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, CachedPlanSource, NodeTag, PlanState, QueryDesc, TupleTableSlot};
use windrow_core::host::RowSink;
use windrow_core::{Error, Result, Value};

use super::datum::Codec;
use super::scan::{Datums, Delivery, Expressions, Source};
use super::{backend, error, memory, nodes};

const ROWS_BETWEEN_POLLS: usize = 256;

unsafe extern "C-unwind" {
    // pgrx's bindings would set up a guard of their own for each row.
    fn ExecReScan(plan: *mut PlanState);
    fn slot_getsomeattrs_int(slot: *mut TupleTableSlot, count: std::ffi::c_int);
}

/// Gives `sink` the query's row for as long as it says to go on.
///
/// # Safety
/// `source` is a kept plan of one `SELECT` without parameters, and a snapshot is active.
pub unsafe fn run(source: *mut CachedPlanSource, sink: RowSink) -> Result<()> {
    let scanner = &mut |row: &mut Vec<Value>| sink(row);
    // SAFETY: these are the steps by which SPI runs a query. After an `ERROR`, the resource owner
    // lets go of the plan and the snapshot, and the memory goes with its parent.
    unsafe {
        let owner = pg_sys::CurrentResourceOwner;
        let plan = pg_sys::GetCachedPlan(source, null_mut(), owner, null_mut());
        let statement = nodes::items::<pg_sys::PlannedStmt>((*plan).stmt_list)[0];
        let mut delivery = Delivery::to(scanner);
        let mut outcome = match pg_sys::CommandIsReadOnly(statement) {
            true => Ok(true),
            false => Err(Error::invalid("a config's SQL may not lock or change rows")),
        };
        while outcome == Ok(true) {
            let query = pg_sys::CreateQueryDesc(
                statement,
                (*source).query_string,
                pg_sys::GetActiveSnapshot(),
                null_mut(),
                pg_sys::None_Receiver,
                null_mut(),
                null_mut(),
                0,
            );
            pg_sys::ExecutorStart(query, 0);
            outcome = run_started(query, &mut delivery);
            pg_sys::ExecutorFinish(query);
            pg_sys::ExecutorEnd(query);
            pg_sys::FreeQueryDesc(query);
        }
        pg_sys::ReleaseCachedPlan(plan, owner);
        outcome.map(drop)
    }
}

/// Gives rows for as long as the query can be rewound, and says whether more are wanted.
unsafe fn run_started(query: *mut QueryDesc, delivery: &mut Delivery) -> Result<bool> {
    // SAFETY: the query has been started. These are the executor's own steps for a row, in its
    // context. Within the one guard for all rows, any failure leaves by `longjmp`.
    unsafe {
        let node = (*query).planstate;
        let codecs = Codec::of_columns((*query).tupDesc)?.into_iter().enumerate();
        let sources = Vec::from_iter(codecs.map(|(place, codec)| Source { codec, place }));
        // Rewinding is far cheaper than starting anew, but a subquery would keep its result.
        let can_rewind = (*(*query).plannedstmt).subplans.is_null();
        let expressions = nothing_but_expressions(node);
        let mut outcome = Ok(true);
        let rows = || {
            for count in 1usize.. {
                let slot = match expressions {
                    Some((expressions, slot)) => expressions.evaluate().then_some(slot),
                    None => first_row(node, count > 1, sources.len()),
                };
                outcome = error::guard(|| {
                    if count.is_multiple_of(ROWS_BETWEEN_POLLS) {
                        backend::check_for_interrupts();
                    }
                    Ok(slot.map_or(Ok(false), |slot| {
                        delivery.take(&Datums::new(
                            &sources,
                            (*slot).tts_values,
                            (*slot).tts_isnull,
                        ))
                    }))
                });
                if !(can_rewind && matches!(outcome, Ok(true))) {
                    break;
                }
            }
        };
        memory::within((*(*query).estate).es_query_cxt, || {
            pg_guard_ffi_boundary(rows);
        });
        outcome
    }
}

/// The expressions of a plan that has no input and no condition, and where they put their results.
unsafe fn nothing_but_expressions(
    node: *mut PlanState,
) -> Option<(Expressions, *mut TupleTableSlot)> {
    // SAFETY: the node has been started, and its tag is checked.
    unsafe {
        let result = nodes::cast::<pg_sys::ResultState>(node.cast(), NodeTag::T_ResultState)?;
        let is_bare = result.resconstantqual.is_null() && result.ps.lefttree.is_null();
        let expressions = Expressions::of(node).filter(|_| is_bare)?;
        Some((expressions, expressions.slot()?))
    }
}

/// Runs any plan as far as its first row, of so many columns.
unsafe fn first_row(
    node: *mut PlanState,
    has_run: bool,
    width: usize,
) -> Option<*mut TupleTableSlot> {
    // SAFETY: as for `run_started`.
    unsafe {
        if has_run {
            ExecReScan(node);
        }
        let slot = (*node).ExecProcNode?(node);
        if u32::from(slot.as_ref()?.tts_flags) & pg_sys::TTS_FLAG_EMPTY != 0 {
            return None;
        }
        if ((*slot).tts_nvalid as usize) < width {
            slot_getsomeattrs_int(slot, width as _);
        }
        Some(slot)
    }
}
