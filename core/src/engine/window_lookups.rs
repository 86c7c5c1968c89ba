//! Looks up what a window's outputs read. The window keeps it, so that its row can be told again after
//! the table has been edited.

use super::{ClosedWindow, Context};
use crate::base::Class;
use crate::model::{Origin, Reading, corrupt};
use crate::{Result, Value};

impl ClosedWindow {
    /// Fills in `looked_up`. A timed lookup is as at the window's start.
    pub(super) fn look_up(&mut self, cx: &Context) -> Result<()> {
        let (plan, lookups) = (cx.plan, cx.environment.lookups()?);
        let (wanted, mut key) = (&plan.definition.derived.lookups, Vec::new());
        for (at, value) in wanted.iter().enumerate() {
            let found = match &value.origin {
                Origin::Partition(index) => cx.partition.get(*index),
                Origin::Key(index) => self.key.get(*index),
                Origin::Entry {
                    table,
                    column,
                    key: parts,
                } => {
                    key.clear();
                    key.extend(parts.iter().map(|part| self.looked_up[*part].clone()));
                    let (entry, _) = lookups.tables[*table].in_force(&key, self.start);
                    entry.map_or(Some(&Value::Null), |entry| entry.get(*column))
                }
            };
            self.looked_up[at] = found
                .ok_or_else(|| corrupt("lookups of another config"))?
                .clone();
        }
        // Only now, since a key matches as it is stored.
        for (value, cell) in wanted
            .iter()
            .zip(&mut self.looked_up)
            .filter(|(value, _)| value.is_converted)
        {
            let name = || format!("field {}", Value::from(&*value.column.name).quoted());
            let reading = match value.column.class {
                Class::Float => Reading::Float,
                _ => Reading::Number,
            };
            (reading.apply(cell, plan.config.decimal)).map_err(|error| error.within(name()))?;
        }
        Ok(())
    }
}
