//! `wr_check`: sets the stream's table against a fresh computation.

use super::named;
use crate::base::{Class, Column};
use crate::host::Host;
use crate::stream::{Stream, compute};
use crate::{Result, Value};

type Row = Vec<Value>;

/// The rows of `wr_check(name)`: `problem` and `record`.
///
/// # Errors
/// As for a refresh.
pub fn check(host: &dyn Host, arguments: &[Value]) -> Result<Vec<Row>> {
    Stream::with(host, &named(host, arguments)?, false, |stream| {
        let (plan, mut problems) = (&stream.plan, Vec::new());
        if plan.time.is_none() {
            return Ok(problems);
        }
        stream.check_helpers()?;
        let found = compute::problems(&stream.at_rest())?;
        for (problem, rows) in ["missing", "extra"].into_iter().zip(found) {
            for row in rows {
                let row = (plan.definition.outputs.iter().zip(row)).map(natural);
                let record = plan.output_record(&row.collect::<Result<Row>>()?);
                problems.push(vec![problem.into(), record]);
            }
        }
        Ok(problems)
    })
}

/// A stored value as it was before its column took it.
fn natural((column, value): (&Column, Value)) -> Result<Value> {
    Ok(match (column.class, &value) {
        (Class::Bool, Value::Int(n)) => Value::Bool(*n != 0),
        (Class::Float, Value::Int(n)) => Value::Float(*n as f64),
        (Class::Json, Value::Text(_) | Value::Foreign(_)) => {
            let json = serde_json::from_str::<serde_json::Value>(&value.to_string());
            json.map_or(value, |json| Value::Json(json.to_string().into()))
        }
        (_, Value::Foreign(foreign)) => (foreign.kind.elements(&foreign.bytes)?)
            .map_or(value, |elements| Value::Array(elements.into())),
        _ => value,
    })
}
