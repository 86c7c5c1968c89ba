//! Checks that a zone which comes from a field is the same throughout a partition.

use std::collections::BTreeSet;

use super::scope::{Field, Scope};
use crate::{Error, Result, Value};

impl Scope<'_> {
    pub fn check_zone_field(&self) -> Result<()> {
        let Some(term) = &self.config.zone_field else {
            return Ok(());
        };
        match self.varying_under(self.field(term)?) {
            Some(field) => Err(term.locate(varies(self.name(field)))),
            None => Ok(()),
        }
    }

    /// A column that a field follows from and that can differ within a partition, if there is one.
    pub(super) fn varying_under(&self, field: Field) -> Option<Field> {
        let partition = self.config.partition_by.iter();
        let mut seen: BTreeSet<_> = partition.filter_map(|term| self.field(term).ok()).collect();
        let mut waiting = vec![field];
        while let Some(field) = waiting.pop() {
            match field {
                _ if !seen.insert(field) => {}
                Field::Computed(index) => {
                    let read = self.references(&self.config.computed[index].1, Some(index));
                    waiting.extend(read.into_iter().map(|(_, field)| field));
                }
                Field::Source(_) => return Some(field),
            }
        }
        None
    }
}

fn varies(name: &str) -> Error {
    let name = Value::from(name).quoted();
    let message = format!("a partition has one zone, and {name} can differ from row to row");
    Error::invalid(message).with_hint(format!(
        "Add {name} to \"partition_by\", or take the zone from a lookup without \"from\" on the \
         partition's fields."
    ))
}
