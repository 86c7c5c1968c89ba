//! Partition keys of the types that only the engine knows.

use super::{Key, Store};
use crate::base::{Class, Column};
use crate::host::{Host, Sameness};
use crate::model::{Plan, Slot};
use crate::{Error, ErrorKind, Result};

/// The output columns of such keys, each with its place in `partition_by`.
fn foreign_keys(plan: &Plan) -> impl Iterator<Item = (usize, &Column)> {
    let outputs = plan.slots.iter().zip(&plan.definition.outputs);
    outputs.filter_map(|(slot, column)| match (slot, column.class) {
        (Slot::Partition(index), Class::Json | Class::Array | Class::Other) => {
            Some((*index, column))
        }
        _ => None,
    })
}

/// Refuses a key by which the stream's table could not be indexed.
pub fn check_indexable(host: &dyn Host, plan: &Plan) -> Result<()> {
    for (index, column) in foreign_keys(plan) {
        if host.sameness(column)? == Sameness::Undefined {
            let message = format!(
                "a stream cannot be partitioned by the type {}, which has no order",
                column.type_name
            );
            let hint = "Cast it under \"computed\": json to jsonb, and another type to text.";
            let error = Error::new(ErrorKind::WrongType, message).with_hint(hint);
            return Err(plan.config.partition_by[index].locate(error));
        }
    }
    Ok(())
}

impl Store<'_> {
    /// Where equal keys can be spelled differently, has a row go to the partition that is stored.
    pub fn keep_stored_partitions(&self) -> Result<()> {
        let names: Vec<_> = foreign_keys(self.plan).map(|(_, key)| &key.name).collect();
        if names.is_empty() {
            return Ok(());
        }
        // The table has the types under their present names.
        for column in self.host.columns(&self.tables.output)? {
            if names.contains(&&column.name) && self.host.sameness(&column)? == Sameness::ByValue {
                return self.keep_partitions(&self.stored_partitions()?);
            }
        }
        Ok(())
    }

    /// Has the rows that are equal to these partitions go to them.
    pub fn keep_partitions<'k>(&self, keys: impl IntoIterator<Item = &'k Key>) -> Result<()> {
        if foreign_keys(self.plan).next().is_none() {
            return Ok(());
        }
        for key in keys {
            let values = self.partition_values(key)?;
            self.reader.keep_partition(key, values);
        }
        Ok(())
    }
}
