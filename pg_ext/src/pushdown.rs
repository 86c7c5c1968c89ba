//! Takes a reader's `WHERE machine = …` down to a view's source.
//!
//! The planner asks `_wr_windows`' support function for a row count once it knows the conditions on
//! the function's rows. That adds each equality to the call, as two further arguments: the column
//! and the value. The planner still tests the conditions itself.

use pgrx::pg_sys::{self, Oid};
use windrow_core::view::Equality;
use windrow_core::{Result, Value};

use crate::sys::call::{Call, Returned};
use crate::sys::nodes::{Expression, Node};
use crate::sys::{catalog, planner};

crate::export!(_wr_windows_support);

/// The arguments that the view itself passes.
const OWN_ARGUMENTS: usize = 3;
const MOST_EQUALITIES: usize = 16;
const MOST_VALUES: usize = 1000;
const INTEGERS: [Oid; 3] = [pg_sys::INT2OID, pg_sys::INT4OID, pg_sys::INT8OID];

/// The equalities that were added to a call. A column below 0 comes with an array of values.
pub fn equalities(call: &Call) -> Result<Vec<Equality>> {
    let mut equalities = Vec::new();
    for at in (OWN_ARGUMENTS..call.codecs().len()).step_by(2) {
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

fn _wr_windows_support(call: &Call) -> Returned<'_> {
    Ok(planner::support(call, |scan| {
        if scan.argument_count() == OWN_ARGUMENTS {
            let found = scan.conditions.iter().copied().filter_map(equality);
            for (column, value) in found.take(MOST_EQUALITIES) {
                scan.pass(column, value);
            }
        }
    }))
}

/// The column's number and the value, if a condition says that a column equals a constant or a
/// parameter, or one element of such an array.
fn equality(condition: Node<'_>) -> Option<(i32, Node<'_>)> {
    let Expression::Operator {
        operator,
        collation,
        operands,
        is_any,
    } = condition.expression()
    else {
        return None;
    };
    let [left, mut value] = operands[..] else {
        return None;
    };
    let mut column = unlabelled(left);
    if !is_any && !matches!(column.expression(), Expression::Column { .. }) {
        (column, value) = (unlabelled(value), column);
    }
    let (
        Expression::Column {
            number: number @ 1..,
        },
        Expression::Constant | Expression::Parameter,
    ) = (column.expression(), value.expression())
    else {
        return None;
    };
    let (number, given) = match is_any {
        true => (-number, catalog::element_type(value.type_oid())?),
        false => (number, value.type_oid()),
    };
    let is_equality = u32::from(operator) < pg_sys::FirstNormalObjectId
        && catalog::is_equality(operator, given, collation);
    (is_equality && fits(given, column.type_oid())).then_some((number.into(), value))
}

fn unlabelled(node: Node<'_>) -> Node<'_> {
    match node.expression() {
        Expression::Relabel(inner) => inner,
        _ => node,
    }
}

/// Whether every value of one type is a value of the other.
fn fits(value: Oid, column: Oid) -> bool {
    let width = |oid| INTEGERS.iter().position(|integer| *integer == oid);
    value == column
        || (value, column) == (pg_sys::TEXTOID, pg_sys::VARCHAROID)
        || width(value).is_some_and(|value| width(column).is_some_and(|column| value < column))
}
