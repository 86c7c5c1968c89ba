//! Asks the planner about parallel work, so that the server's own settings and rules decide.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

use pgrx::pg_sys::{self, NodeTag};
use windrow_core::Result;

use super::nodes::{cast, items};
use super::spi::{connected, parse};
use super::{guc, text};

/// The setting that hands a whole plan to one worker wherever that is safe.
const FORCE_PARALLEL: &CStr = match cfg!(feature = "pg15") {
    true => c"force_parallel_mode",
    false => c"debug_parallel_query",
};

/// What `judge` says of a query's plan, and of whether it has a volatile function.
fn planned<R>(sql: &str, judge: impl FnOnce(&pg_sys::Plan, bool) -> R) -> Result<R> {
    // SAFETY: the statement is analysed with its own text. A `SELECT` is rewritten to one query, whose
    // plan lasts as long as the connection.
    connected(|| unsafe {
        let (sql, none) = (text::to_c_string(sql)?, null_mut());
        let queries =
            pg_sys::pg_analyze_and_rewrite_fixedparams(parse(sql)?, sql, none, 0, null_mut());
        let query = items::<pg_sys::Query>(queries)[0];
        let is_volatile = pg_sys::contain_volatile_functions(query.cast());
        let options = pg_sys::CURSOR_OPT_PARALLEL_OK as c_int;
        let statement = pg_sys::pg_plan_query(query, sql, options, null_mut());
        Ok(judge(&*(*statement).planTree, is_volatile))
    })
}

/// # Safety
/// `plan` is null, or a node that lasts for `'a`.
unsafe fn gather<'a>(plan: *const pg_sys::Plan) -> Option<&'a pg_sys::Gather> {
    // SAFETY: the caller's promise.
    unsafe { cast(plan.cast_mut().cast(), NodeTag::T_Gather) }
}

/// How many workers the planner gives to a query for one aggregate.
pub fn workers_for(sql: &str) -> Result<usize> {
    planned(sql, |plan, _| {
        // SAFETY: it is a node of the same plan.
        let below = unsafe { gather(plan.lefttree) };
        below.map_or(0, |gather| gather.num_workers as usize)
    })
}

/// Whether a worker can run all of a query, and would get the rows that any other process gets.
pub fn is_repeatable_in_worker(sql: &str) -> Result<bool> {
    // A plan that has workers of its own would not say so.
    let settings = [(FORCE_PARALLEL, c"on"), (c"parallel_setup_cost", c"1e100")];
    guc::with(&settings, || {
        planned(sql, |plan, is_volatile| {
            // SAFETY: the plan is a node.
            unsafe { gather(plan) }.is_some_and(|gather| gather.single_copy) && !is_volatile
        })
    })
}
