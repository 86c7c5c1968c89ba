//! A support function's view of the planner.

use pgrx::pg_sys::{self, NodeTag, Oid};

use super::call::{Call, Output};
use super::memory;
use super::nodes::{Node, cast, items};

/// The planner's own copy of a call of a table function, with the conditions on its rows.
pub struct FunctionScan<'a> {
    call: *mut pg_sys::FuncExpr,
    context: pg_sys::MemoryContext,
    pub conditions: Vec<Node<'a>>,
}

/// Answers a call of a support function with no estimate. If the planner asks for the row count of a
/// function that is alone in its place in `FROM`, `body` gets that scan.
pub fn support(call: &Call, body: impl FnOnce(FunctionScan<'_>)) -> Output<'_> {
    assert!(
        !call.site().takes_state,
        "only the planner calls a support function"
    );
    // SAFETY: an `internal` that is no state is the planner's request, and a null pointer answers any.
    unsafe {
        assert_eq!(
            pg_sys::get_func_rettype(call.function()),
            pg_sys::INTERNALOID
        );
        let request = call.argument(0).pointer().and_then(|request| {
            cast::<pg_sys::SupportRequestRows>(request.as_ptr(), NodeTag::T_SupportRequestRows)
        });
        request
            .and_then(|request| FunctionScan::of(request, call.context))
            .map(body);
        Output::new(pg_sys::Datum::null())
    }
}

impl<'a> FunctionScan<'a> {
    /// # Safety
    /// The request and the context are the planner's.
    unsafe fn of(
        request: &'a pg_sys::SupportRequestRows,
        context: pg_sys::MemoryContext,
    ) -> Option<Self> {
        // SAFETY: the planner's arrays have this size and may hold nulls, and each list holds the
        // nodes that PostgreSQL declares for it.
        unsafe {
            let root = request.root.as_ref()?;
            cast::<pg_sys::FuncExpr>(request.node, NodeTag::T_FuncExpr)?;
            let is_scan_of_call = |index: &usize| {
                let table = (*root.simple_rte_array.add(*index)).as_ref();
                table.is_some_and(|table| {
                    let functions = items::<pg_sys::RangeTblFunction>(table.functions);
                    !table.funcordinality
                        && matches!(functions[..], [only] if (*only).funcexpr == request.node)
                })
            };
            let index = (1..root.simple_rel_array_size as usize).find(is_scan_of_call)?;
            let scan = (*root.simple_rel_array.add(index)).as_ref()?;
            let conditions = items::<pg_sys::RestrictInfo>(scan.baserestrictinfo).into_iter();
            Some(Self {
                call: request.node.cast(),
                context,
                conditions: conditions.map(|item| Node::new((*item).clause)).collect(),
            })
        }
    }

    pub fn argument_count(&self) -> usize {
        // SAFETY: the call lasts while it is planned.
        unsafe { items::<()>((*self.call).args).len() }
    }

    /// Passes two more arguments: an integer, and an expression out of the conditions.
    pub fn pass(&self, number: i32, value: Node<'a>) {
        assert!(value.is_fixed_for_statement());
        // SAFETY: both can be evaluated anywhere in the statement, and the copy is the plan's own.
        unsafe {
            memory::within(self.context, || {
                let number = pg_sys::makeConst(
                    pg_sys::INT4OID,
                    -1,
                    Oid::INVALID,
                    4,
                    number.into(),
                    false,
                    true,
                );
                let arguments = pg_sys::lappend((*self.call).args, number.cast());
                (*self.call).args =
                    pg_sys::lappend(arguments, pg_sys::copyObjectImpl(value.0.cast()));
            });
        }
    }
}
