//! Takes a reader's `WHERE machine = …` down to a view's source.
//!
//! The planner asks `_wr_windows`' support function for a row count once it knows the conditions on
//! the function's rows. That adds each equality to the call, as two further arguments: the column
//! and the value. The planner still tests the conditions itself.

use pgrx::pg_sys::{self, Datum, Node, NodeTag, Oid};
use windrow_core::view::Equality;
use windrow_core::{Result, Value};

use crate::call::Call;
use crate::nodes;

crate::export!(_wr_windows_support);

/// The arguments that the view itself passes.
const OWN_ARGUMENTS: usize = 3;
const MOST_EQUALITIES: usize = 16;
const MOST_VALUES: usize = 1000;
const INTEGERS: [Oid; 3] = [pg_sys::INT2OID, pg_sys::INT4OID, pg_sys::INT8OID];

/// The equalities that were added to a call. A column below 0 comes with an array of values.
pub fn equalities(call: &Call) -> Result<Vec<Equality>> {
    let mut equalities = Vec::new();
    for at in (OWN_ARGUMENTS..call.arguments().len()).step_by(2) {
        let (column, values) = match (call.value(at)?, call.value(at + 1)?) {
            (Value::Int(column @ 1..), value) => (column, vec![value]),
            (Value::Int(column), Value::Foreign(array)) => (
                -column,
                array.kind.elements(&array.bytes)?.unwrap_or_default(),
            ),
            _ => continue,
        };
        if (1..=MOST_VALUES).contains(&values.len()) {
            let column = column as usize - 1;
            equalities.push(Equality { column, values });
        }
    }
    Ok(equalities)
}

fn _wr_windows_support(call: &Call) -> Result<Option<Datum>> {
    let request = call
        .datum(0)
        .map_or(std::ptr::null_mut(), Datum::cast_mut_ptr::<Node>);
    // SAFETY: the planner passes a node, whose tag is checked.
    unsafe {
        if pgrx::is_a(request, NodeTag::T_SupportRequestRows) {
            let request = &*request.cast::<pg_sys::SupportRequestRows>();
            if !request.root.is_null() && pgrx::is_a(request.node, NodeTag::T_FuncExpr) {
                add_equalities(&*request.root, request.node.cast());
            }
        }
    }
    // A null pointer: no estimate of our own.
    Ok(Some(Datum::null()))
}

/// # Safety
/// `call` is the planner's own copy of a call of `_wr_windows`.
unsafe fn add_equalities(root: &pg_sys::PlannerInfo, call: *mut pg_sys::FuncExpr) {
    // SAFETY: the planner's arrays have this size and may hold nulls, and each list holds the nodes
    // that PostgreSQL declares for it.
    unsafe {
        let is_scan_of_call = |index: &usize| {
            (*root.simple_rte_array.add(*index))
                .as_ref()
                .is_some_and(|table| {
                    let functions = nodes::items::<pg_sys::RangeTblFunction>(table.functions);
                    !table.funcordinality
                        && matches!(functions[..], [only] if (*only).funcexpr == call.cast())
                })
        };
        let found = (1..root.simple_rel_array_size as usize).find(is_scan_of_call);
        let Some(scan) = found.and_then(|index| (*root.simple_rel_array.add(index)).as_ref())
        else {
            return;
        };
        if nodes::items::<Node>((*call).args).len() != OWN_ARGUMENTS {
            return;
        }
        let conditions = nodes::items::<pg_sys::RestrictInfo>(scan.baserestrictinfo);
        let found = conditions
            .into_iter()
            .filter_map(|condition| equality((*condition).clause.cast()));
        for (column, value) in found.take(MOST_EQUALITIES) {
            let column = pg_sys::makeConst(
                pg_sys::INT4OID,
                -1,
                Oid::INVALID,
                4,
                column.into(),
                false,
                true,
            );
            (*call).args =
                pg_sys::lappend(pg_sys::lappend((*call).args, column.cast()), value.cast());
        }
    }
}

/// The column's number and the value, if a condition says that a column equals a constant or a
/// parameter, or one element of such an array.
///
/// # Safety
/// `condition` is an expression.
unsafe fn equality(condition: *mut Node) -> Option<(i32, *mut Node)> {
    // SAFETY: the caller's promise, and each node's tag is checked before it is cast.
    unsafe {
        let (operator, collation, operands, is_array) = match (*condition).type_ {
            NodeTag::T_OpExpr => {
                let condition = &*condition.cast::<pg_sys::OpExpr>();
                (condition.opno, condition.inputcollid, condition.args, false)
            }
            NodeTag::T_ScalarArrayOpExpr => {
                let condition = Some(&*condition.cast::<pg_sys::ScalarArrayOpExpr>())
                    .filter(|any| any.useOr)?;
                (condition.opno, condition.inputcollid, condition.args, true)
            }
            _ => return None,
        };
        let [left, mut value] = nodes::items(operands)[..] else {
            return None;
        };
        let mut column = unlabelled(left);
        if !is_array && !pgrx::is_a(column, NodeTag::T_Var) {
            (column, value) = (unlabelled(value), column);
        }
        let column = nodes::cast::<pg_sys::Var>(column, NodeTag::T_Var)?;
        let is_fixed = pgrx::is_a(value, NodeTag::T_Const)
            || nodes::cast::<pg_sys::Param>(value, NodeTag::T_Param)
                .is_some_and(|parameter| parameter.paramkind == pg_sys::ParamKind::PARAM_EXTERN);
        let given = pg_sys::exprType(value);
        let given = if is_array {
            pg_sys::get_element_type(given)
        } else {
            given
        };
        let is_equality = u32::from(operator) < pg_sys::FirstNormalObjectId
            && pg_sys::op_mergejoinable(operator, given)
            && (collation == Oid::INVALID || pg_sys::get_collation_isdeterministic(collation));
        let number = i32::from(column.varattno);
        (is_fixed && is_equality && number > 0 && fits(given, column.vartype))
            .then_some((if is_array { -number } else { number }, value))
    }
}

/// # Safety
/// `node` is an expression.
unsafe fn unlabelled(node: *mut Node) -> *mut Node {
    // SAFETY: the caller's promise, and the tag is checked.
    let label = unsafe { nodes::cast::<pg_sys::RelabelType>(node, NodeTag::T_RelabelType) };
    label.map_or(node, |label| label.arg.cast())
}

/// Whether every value of one type is a value of the other.
fn fits(value: Oid, column: Oid) -> bool {
    let width = |oid| INTEGERS.iter().position(|integer| *integer == oid);
    value == column
        || (value, column) == (pg_sys::TEXTOID, pg_sys::VARCHAROID)
        || width(value).is_some_and(|value| width(column).is_some_and(|column| value < column))
}
