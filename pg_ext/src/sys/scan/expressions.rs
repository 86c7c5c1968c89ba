//! Has PostgreSQL evaluate a plan node's condition and outputs, without the executor's steps around that.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, ExprContext, ExprState, PlanState, TupleTableSlot};

use crate::sys::memory;

unsafe extern "C-unwind" {
    // pgrx's binding would set up a guard of its own for each row.
    fn MemoryContextReset(context: pg_sys::MemoryContext);
}

/// The expressions of a started node, as the executor has compiled them.
#[derive(Clone, Copy)]
pub struct Expressions {
    context: *mut ExprContext,
    /// Either is null where there is none.
    condition: *mut ExprState,
    outputs: *mut ExprState,
}

impl Expressions {
    /// `None` if the statement has a subquery, which has a state of its own.
    ///
    /// # Safety
    /// The node has been started, and lasts as long as the result.
    pub unsafe fn of(node: *mut PlanState) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let projection = (*node).ps_ProjInfo.as_mut();
            let expressions = Self {
                context: (*node).ps_ExprContext,
                condition: (*node).qual,
                outputs: projection.map_or(null_mut(), |projection| &raw mut projection.pi_state),
            };
            ((*(*(*node).state).es_plannedstmt).subplans.is_null()).then_some(expressions)
        }
    }

    /// Names the slot that holds the input of a scan.
    pub fn read_from(self, slot: *mut TupleTableSlot) {
        // SAFETY: the promise made to `of`.
        unsafe { (*self.context).ecxt_scantuple = slot }
    }

    /// Where the outputs go, unless they are just the columns of the input.
    pub fn slot(self) -> Option<*mut TupleTableSlot> {
        // SAFETY: the promise made to `of`.
        unsafe { self.outputs.as_ref().map(|outputs| outputs.resultslot) }
    }

    /// Frees the last row's outputs, and says whether this one meets the condition. It then has outputs.
    ///
    /// # Safety
    /// The node's input holds a row. An `ERROR` leaves by `longjmp`.
    #[inline(always)]
    pub unsafe fn evaluate(self) -> bool {
        // SAFETY: the caller's promise; these are the steps of `ExecQual` and `ExecProject`.
        unsafe {
            let garbage = (*self.context).ecxt_per_tuple_memory;
            if memory::is_used(garbage) {
                MemoryContextReset(garbage);
            }
            let mut is_null = false;
            let is_null = &raw mut is_null;
            memory::within(garbage, || {
                let is_met = (self.run(self.condition, is_null)).is_none_or(|met| met.value() != 0);
                if is_met {
                    // From PostgreSQL 18 on, a projection has no result of its own.
                    let has_result =
                        cfg!(any(feature = "pg15", feature = "pg16", feature = "pg17"));
                    self.run(self.outputs, if has_result { is_null } else { null_mut() });
                }
                is_met
            })
        }
    }

    #[inline(always)]
    unsafe fn run(self, expression: *mut ExprState, is_null: *mut bool) -> Option<Datum> {
        // SAFETY: as for `evaluate`. The first call replaces the function.
        unsafe {
            Some(expression.as_ref()?.evalfunc?(
                expression,
                self.context,
                is_null,
            ))
        }
    }
}
