//! Runs a view.

use std::rc::Rc;

use super::parallel;
use super::reach::Reach;
use super::windows::ViewScan;
use crate::base::sql::quote;
use crate::base::{Class, Column};
use crate::batch::RowReader;
use crate::host::{Host, StoredView};
use crate::lookup::Lookups;
use crate::model::{Equality, Limits, Plan, Slot, Wanted};
use crate::scan::{self, Query};
use crate::{Result, Value};

/// Takes a view's rows.
pub trait Sink {
    /// Is told that rows which fail the reader's bounds are left out.
    fn note_bounds(&mut self) {}

    /// Adds a row.
    ///
    /// # Errors
    /// If it cannot be stored.
    fn push(&mut self, row: &[Value]) -> Result<()>;
    /// Forgets all rows.
    fn clear(&mut self);
}

impl Plan {
    /// The columns that a reader gets.
    pub fn columns(&self, host: &dyn Host) -> Vec<Column> {
        match self.definition.lists_rejects {
            true => crate::catalog::reject_columns(host),
            false => self.definition.outputs.clone(),
        }
    }

    /// The input to which an [`Equality`] on this column can be passed down, if there is one.
    pub fn passes_down(&self, column: usize) -> Option<&crate::model::Input> {
        match self.slots.get(column)? {
            Slot::Partition(index) if !self.definition.lists_rejects => self
                .input_of(self.partition[*index])
                .filter(|input| !input.is_converted() || self.definition.stream.is_some()),
            _ => None,
        }
    }
}

/// Gives a view's rows to `sink`.
///
/// # Errors
/// For a bad row under `"stop"`, a result out of range, or the engine's own errors.
pub fn read(
    host: &dyn Host,
    plan: &Plan,
    StoredView { source, rows, .. }: &StoredView,
    wanted: &Wanted,
    sink: &mut dyn Sink,
) -> Result<()> {
    (plan.custom_helpers().chain([rows])).try_for_each(|helper| host.check_helper(helper))?;
    if let Some(warning) = plan.definition.type_warning() {
        host.warn(&super::in_view(&plan.definition.stem, warning));
    }
    let lookups = read_tables(host, plan)?;
    let _loan = lookups.lend();
    let reader = &RowReader::new(plan, Class::Any);
    let mut query = Query::all(host, plan, reader, rows.clone());
    if plan.definition.lists_rejects {
        for bad in lookups.tables.iter().flat_map(|entries| &entries.bad) {
            sink.push(&[bad.error.to_string().into(), bad.record.clone()])?;
        }
        return query.each_bad(|fault, _, record| {
            sink.push(&[fault.error.to_string().into(), record.json])
        });
    }
    for Equality { column, values } in &wanted.equalities {
        if let Some(input) = plan.passes_down(*column) {
            let (column, conditions) = (quote(&input.selected), &mut query.conditions);
            let each = (values.iter()).map(|value| host.holds(&column, value.clone(), conditions));
            let each = each.collect::<Result<Vec<_>>>()?;
            conditions.add_any(&each);
            scan::narrow::by_looked_up(host, plan, input, values, conditions)?;
        }
    }
    let reach = &Reach::of(query, source, wanted, host.now())?;
    if reach.limits != Limits::NONE {
        sink.note_bounds();
    }
    let view = ViewScan {
        host,
        plan,
        reader,
        reach,
        watermark: plan.config.lateness.watermark(host.now()),
    };
    super::deferred::with_outputs(host, plan, sink, |sink| parallel::scan(host, &view, sink))
}

pub(super) fn read_tables(host: &dyn Host, plan: &Plan) -> Result<Rc<Lookups>> {
    for (index, table) in plan.config.tables.iter().enumerate() {
        let helper = plan.helpers.table(index);
        if host.relation(&helper)?.is_none() {
            return Err(table.locate(crate::catalog::missing_table()));
        }
        host.check_helper(&helper)?;
    }
    scan::read_tables(host, plan, false)
}
