//! Finds where a trigger copies its rows to.

use pgrx::pg_sys::Oid;
use windrow_core::Result;
use windrow_core::host::CHANGE;

use super::misuse;
use crate::host::{self, Link};
use crate::sys::call::Call;
use crate::sys::nodes::{Expression, Node};
use crate::sys::relation::{Attribute, Table};
use crate::sys::trigger::{Destination, Event, LEADING_TYPES, Operation};
use crate::sys::{catalog, roles, text};

pub fn of(call: &Call, event: Event) -> Result<Option<Link>> {
    let table = event.table();
    if let Some(pending) = event.with_condition(|condition| named_in(condition, table)) {
        return Ok(pending?.map(|pending| Link::plain(pending, table)));
    }
    let name = event.trigger_name()?;
    let of_truncate =
        (name.strip_suffix("_t")).filter(|_| event.operation() == Operation::Statement);
    host::find_link(call, table, of_truncate.unwrap_or(&name))
}

/// The triggers of 0.1.0 and 0.1.1 name the pending table in their `WHEN`. It counts if the owner of
/// the trigger's table may insert into it.
fn named_in(condition: Node, table: Oid) -> Result<Option<Oid>> {
    let Expression::NullTest(operand) = condition.expression() else {
        return Ok(None);
    };
    let is_open = |pending: &Oid| {
        catalog::owner_of(table).is_some_and(|owner| roles::may_insert(owner, *pending))
    };
    Ok(operand
        .constant(|pending| pending.regclass())?
        .filter(is_open))
}

impl Destination for Link {
    fn table(&self) -> Oid {
        self.pending
    }

    fn reads(&self, column: &str) -> bool {
        (self.read.as_ref()).is_none_or(|read| read.iter().any(|name| name == column))
    }

    /// The change and its tag come first. Each other column copies the one of its name and type.
    fn origins(&self, from: &[Attribute], pending: &Table) -> Result<Vec<Option<usize>>> {
        let to = pending.attributes();
        let leading = to.iter().map(Attribute::type_oid).take(LEADING_TYPES.len());
        if !(pending.is_heap() && leading.eq(LEADING_TYPES) && to[0].name() == CHANGE.as_bytes()) {
            return Err(misuse());
        }
        let mut renamed = Vec::new();
        for (was, is) in &self.renamed {
            renamed.push((text::encode(was)?, text::encode(is)?));
        }
        let origin = |wanted: &Attribute| {
            let now = renamed.iter().find(|(was, _)| **was == *wanted.name());
            let name = now.map_or(wanted.name(), |(_, is)| is);
            let is_origin = |column: &Attribute| {
                column.type_oid() == wanted.type_oid() && column.name() == name
            };
            from.iter()
                .position(is_origin)
                .filter(|_| wanted.type_oid() != Oid::INVALID)
        };
        Ok(to.iter().map(origin).collect())
    }
}
