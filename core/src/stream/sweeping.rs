//! An update of much of the source is followed by reading the source again. That costs a fraction of
//! what it does to copy each row twice, read the copies and delete them.

use super::store::Progress;
use crate::Result;
use crate::config::{BEFORE_ALL, OnError};
use crate::model::{Definition, Plan};

/// No update of fewer rows counts as sweeping.
pub const FEWEST_ROWS: u64 = 10_000;
/// Nor does one of less than this part of the source.
pub const SHARE: u64 = 20;

/// The columns whose updates a trigger must go on copying after a [`crate::host::change::RESET`], for the
/// sake of the rejects. `None` if all must be.
///
/// # Errors
/// If what the stream's metadata table holds cannot be read.
pub fn columns_for_rejects(definition: &str, progress: &[u8]) -> Result<Option<Vec<String>>> {
    let plan = Plan::new(Definition::parse(definition)?, "")?;
    if plan.config.on_record_error == OnError::SendToError {
        return Ok(None);
    }
    let has_horizon = Progress::from_bytes(progress)?.horizon != BEFORE_ALL;
    if !has_horizon && !plan.config.lateness.moves_horizon() {
        return Ok(Some(Vec::new()));
    }
    // A row that is moved to before the horizon is too late.
    let stored = plan.time_input().filter(|time| time.in_source);
    let computed = (plan.definition.stream.as_ref()).and_then(|stream| stream.clock.clone());
    Ok(stored
        .map(|time| vec![time.column.name.clone()])
        .or(computed))
}
