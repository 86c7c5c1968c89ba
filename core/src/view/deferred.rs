//! Holds a view's rows back until their `outputs` can be worked out.
//!
//! A scan that meets a row out of order starts again, and the windows that it gave were wrong. Their
//! SQL could fail, as by a division by zero, so none runs before the scan has ended.

use super::Sink;
use super::spooled::Spooling;
use crate::Result;
use crate::host::Reads;
use crate::model::Plan;

/// Gives `sink` the rows that `scan` gives, with their outputs and less those that `having` leaves out.
pub fn with_outputs(
    host: &dyn Reads,
    plan: &Plan,
    sink: &mut dyn Sink,
    scan: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<()> {
    let Some(derived) = &plan.derived else {
        return scan(sink);
    };
    let mut spooling = Spooling::new(host);
    scan(&mut spooling)?;
    let (mut rows, mut first) = (spooling.finish()?, Vec::new());
    if !rows.advance_into(&mut first)? {
        return Ok(());
    }
    host.derive(plan, derived, first, &mut |row, is_kept| {
        if is_kept {
            sink.push(&row[..plan.slots.len()])?;
        }
        rows.advance_into(row)
    })
}
