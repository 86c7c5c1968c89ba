//! Takes a reader's `WHERE machine = … AND ts > …` down to a view's source.
//!
//! The planner asks `_wr_windows`' support function for a row count once it knows the conditions on
//! the function's rows. That adds each of them to the call, as two further arguments: the column
//! and the value. The planner still tests the conditions itself.

use pgrx::pg_sys::{self, Oid};
use windrow_core::model::{Bound, Equality, Wanted};
use windrow_core::{Result, Value};

use crate::sys::call::{Call, Returned};
use crate::sys::nodes::{Expression, Node};
use crate::sys::{catalog, planner};

crate::export!(_wr_windows_support);

/// The arguments that the view itself passes.
const OWN_ARGUMENTS: usize = 3;
const MOST_OF_A_KIND: usize = 16;
const MOST_VALUES: usize = 1000;
const INTEGERS: [Oid; 3] = [pg_sys::INT2OID, pg_sys::INT4OID, pg_sys::INT8OID];

/// The types of a bound's value that the core compares as PostgreSQL does.
const TIMES_AND_NUMBERS: [Oid; 8] = [
    pg_sys::TIMESTAMPTZOID,
    pg_sys::TIMESTAMPOID,
    pg_sys::DATEOID,
    pg_sys::INT2OID,
    pg_sys::INT4OID,
    pg_sys::INT8OID,
    pg_sys::FLOAT8OID,
    pg_sys::NUMERICOID,
];
/// These are added to a column's number to mark a bound. No row has so many columns.
const AT_LEAST: i32 = 10_000;
const AT_MOST: i32 = 20_000;

/// The conditions that were added to a call of `_wr_windows`.
pub fn wanted(call: &Call) -> Result<Wanted> {
    wanted_after(call, OWN_ARGUMENTS)
}

/// The conditions after a function's `own` arguments. A column below 0 comes with an array of values.
pub fn wanted_after(call: &Call, own: usize) -> Result<Wanted> {
    let mut wanted = Wanted::default();
    for at in (own..call.codecs().len()).step_by(2) {
        let (column, values) = match (call.argument(at).int4(), call.value(at + 1)?) {
            (Some(marked @ AT_LEAST..), value) => {
                let (column, is_upper) = ((marked % AT_LEAST) as usize - 1, marked >= AT_MOST);
                wanted.bounds.push(Bound {
                    column,
                    is_upper,
                    value,
                });
                continue;
            }
            (Some(column @ 1..), value) => (column, vec![value]),
            (Some(column), Value::Foreign(array)) => (
                -column,
                array.kind.elements(&array.bytes)?.unwrap_or_default(),
            ),
            _ => continue,
        };
        if (1..=MOST_VALUES).contains(&values.len()) {
            let column = column as usize - 1;
            wanted.equalities.push(Equality { column, values });
        }
    }
    Ok(wanted)
}

fn _wr_windows_support(call: &Call) -> Returned<'_> {
    pass_conditions(call, OWN_ARGUMENTS)
}

/// The body of the support function for one that has so many `own` arguments.
pub fn pass_conditions(call: &Call, own: usize) -> Returned<'_> {
    Ok(planner::support(call, |scan| {
        if scan.argument_count() == own {
            let conditions = || scan.conditions.iter().copied();
            let equalities = conditions().filter_map(equality).take(MOST_OF_A_KIND);
            let bounds = conditions()
                .filter_map(bounds)
                .flatten()
                .take(MOST_OF_A_KIND);
            equalities
                .chain(bounds)
                .for_each(|(column, value)| scan.pass(column, value));
        }
    }))
}

/// The marked column and the value for each bound that a condition sets.
fn bounds(condition: Node<'_>) -> Option<Vec<(i32, Node<'_>)>> {
    let Expression::Operator {
        operator,
        operands,
        is_any: false,
        ..
    } = condition.expression()
    else {
        return None;
    };
    let (&[left, right], true) = (&operands[..], is_built_in(operator)) else {
        return None;
    };
    let (column, value, [below, above]) = match ordered_column(left) {
        Some(column) => (column, right, [AT_MOST, AT_LEAST]),
        None => (ordered_column(right)?, left, [AT_LEAST, AT_MOST]),
    };
    let marks = match catalog::operator_name(operator).ok()?.1.as_str() {
        "<" | "<=" => vec![below],
        ">" | ">=" => vec![above],
        "=" => vec![below, above],
        _ => return None,
    };
    (TIMES_AND_NUMBERS.contains(&value.type_oid()) && value.is_fixed_for_statement())
        .then(|| marks.iter().map(|mark| (mark + column, value)).collect())
}

/// The number of a column that stands alone, or in a cast that keeps its order.
fn ordered_column(node: Node<'_>) -> Option<i32> {
    match node.expression() {
        Expression::Column {
            number: number @ 1..,
        } => Some(number.into()),
        Expression::Function {
            function,
            arguments,
        } if is_built_in(function) && arguments.len() == 1 => {
            let name = catalog::function_name(function).ok()?;
            ordered_column(arguments[0]).filter(|_| ["numeric", "float8"].contains(&name.as_str()))
        }
        _ => None,
    }
}

fn is_built_in(object: Oid) -> bool {
    u32::from(object) < pg_sys::FirstNormalObjectId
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
    let is_equality = is_built_in(operator) && catalog::is_equality(operator, given, collation);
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
