//! Runs a view.

use std::rc::Rc;

use super::parallel::{self, Sharing};
use super::partition::{Open, ViewPartition};
use super::reach::Reach;
use crate::base::codec::Writer;
use crate::base::sql::quote;
use crate::base::{Class, Column};
use crate::batch::{RowReader, Rows};

use crate::engine::{ClosedWindow, Context, Until};
use crate::host::{Host, Reads, Share, StoredView};
use crate::lookup::Lookups;
use crate::model::{Equality, Limits, Plan, Slot, Wanted};
use crate::scan::{self, Consumer, Query, Take};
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
    let reading = Reading {
        host,
        plan,
        reader,
        reach,
        watermark: plan.config.lateness.watermark(host.now()),
    };
    super::deferred::with_outputs(host, plan, sink, |sink| {
        parallel::scan(host, &reading, sink)
    })
}

/// What a process needs to turn a source's rows into windows.
pub(super) struct Reading<'a> {
    pub host: &'a dyn Reads,
    pub plan: &'a Plan,
    pub reader: &'a RowReader,
    pub reach: &'a Reach<'a>,
    pub watermark: i64,
}

impl Reading<'_> {
    /// Gives the windows of all partitions, or those of a share.
    pub fn scan(&self, mut share: Option<Share>, sink: &mut dyn Sink) -> Result<()> {
        let mut windows = Windows {
            host: self.host,
            plan: self.plan,
            reader: self.reader,
            reach: self.reach,
            watermark: self.watermark,
            sink,
            row: Vec::new(),
            packing: Writer::new(),
        };
        let feed = &mut |intake: Take| match &mut share {
            Some(share) => self.reach.feed(&mut Sharing { intake, share }),
            None => self.reach.feed(intake),
        };
        scan::scan(self.host, self.plan, feed, &mut windows)
    }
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

struct Windows<'a> {
    host: &'a dyn Reads,
    plan: &'a Plan,
    reader: &'a RowReader,
    reach: &'a Reach<'a>,
    watermark: i64,
    sink: &'a mut dyn Sink,
    row: Vec<Value>,
    packing: Writer,
}

impl Windows<'_> {
    #[inline]
    fn run<T>(
        &mut self,
        partition: &[Value],
        body: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        let (environment, plan) = (&self.host, self.plan);
        let emit = &mut |window: ClosedWindow| {
            let is_emitted = plan.config.each_update || window.is_complete(self.watermark);
            if !is_emitted || !self.reach.limits.admit(window.start, window.end) {
                return Ok(());
            }
            let time_class = self.reader.time_class();
            window.write_row(plan, time_class, partition, self.watermark, &mut self.row)?;
            self.sink.push(&self.row)
        };
        body(&mut Context {
            environment,
            plan,
            partition,
            emit,
        })
        .map_err(|error| plan.in_partition(partition, error))
    }
}

impl Consumer for Windows<'_> {
    /// With the time up to which it is read. `None` where it is not wanted.
    type Partition = Option<(ViewPartition, i64)>;

    fn begin(&mut self, key: &[u8]) -> Result<Self::Partition> {
        Ok((self.reach.end_of(key)).map(|end| (ViewPartition::new(key), end)))
    }

    fn push(&mut self, partition: &mut Self::Partition, rows: Rows) -> Result<()> {
        let Some((partition, _)) = partition else {
            return Ok(());
        };
        let open = partition.open(self.host, self.plan)?;
        self.run(&open.values, |cx| {
            open.state.push(cx, rows, Until::End).map(drop)
        })
    }

    fn shrink(&mut self, partition: &mut Self::Partition) {
        if let Some((partition, _)) = partition {
            partition.pack(self.plan, &mut self.packing);
        }
    }

    fn finish(&mut self, mut partition: Self::Partition, rows: Rows) -> Result<()> {
        self.push(&mut partition, rows)?;
        let Some((partition, end)) = partition else {
            return Ok(());
        };
        let Open { values, state, .. } = *partition.into_open(self.host, self.plan)?;
        let watermark = self.watermark.min(end);
        self.run(&values, |cx| state.finish(cx, watermark))
    }

    fn restart(&mut self) -> Result<()> {
        self.sink.clear();
        Ok(())
    }
}
