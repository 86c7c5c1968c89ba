//! Turns a source's rows into a view's, in one process.

use super::Sink;
use super::partition::{Open, ViewPartition};
use super::reach::Reach;
use crate::base::codec::Writer;
use crate::batch::{Partitioner, RowReader, Rows};
use crate::engine::{ClosedWindow, Context, Until};
use crate::host::{Reads, Share};
use crate::model::{Plan, Row};
use crate::scan::{self, Consumer, Intake, Take};
use crate::{Result, Value};

/// What is known of the order in which a source's rows are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Unknown,
    Unsorted,
}

/// What a process needs for that.
pub(super) struct ViewScan<'a> {
    pub host: &'a dyn Reads,
    pub plan: &'a Plan,
    pub reader: &'a RowReader,
    pub reach: &'a Reach<'a>,
    pub watermark: i64,
}

impl ViewScan<'_> {
    /// Gives the windows of all partitions, or those of a share.
    pub fn scan(&self, mut share: Option<Share>, order: Order, sink: &mut dyn Sink) -> Result<()> {
        let mut windows = self.windows(sink);
        let feed = &mut |intake: Take| match &mut share {
            Some(share) => self.reach.feed(&mut Sharing { intake, share }),
            None => self.reach.feed(intake),
        };
        match order {
            Order::Unknown => scan::scan(self.host, self.plan, feed, &mut windows),
            Order::Unsorted => scan::by_sorting(self.host, self.plan, feed, &mut windows),
        }
    }

    pub fn windows<'s>(&'s self, sink: &'s mut dyn Sink) -> Windows<'s> {
        Windows {
            view: self,
            sink,
            row: Vec::new(),
            packing: Writer::new(),
        }
    }
}

/// Keeps the rows of other processes' partitions from an intake.
struct Sharing<'a, 'owners> {
    intake: Take<'a>,
    share: &'a mut Share<'owners>,
}

impl Intake for Sharing<'_, '_> {
    fn take(&mut self, key: &[u8], row: &mut Row) -> Result<bool> {
        if self.share.has(key) {
            return self.intake.take(key, row);
        }
        if let Some(partitioner) = self.intake.partitioner() {
            partitioner.pass_over();
        }
        Ok(true)
    }

    fn partitioner(&mut self) -> Option<&mut Partitioner> {
        self.intake.partitioner()
    }
}

/// Runs partitions, and gives their windows to a sink.
pub(super) struct Windows<'a> {
    view: &'a ViewScan<'a>,
    sink: &'a mut dyn Sink,
    row: Vec<Value>,
    packing: Writer,
}

impl Windows<'_> {
    /// Whether some rows come after a partition's last.
    pub fn can_take(&self, partition: &mut ViewPartition, rows: Rows) -> Result<bool> {
        let ViewScan { host, plan, .. } = *self.view;
        let state = &partition.open(host, plan)?.state;
        Ok(state.place(plan, rows.times()[0], &rows.row(0)).is_ge())
    }

    /// Takes rows that no further row will tie with.
    pub fn add(&mut self, partition: &mut ViewPartition, rows: Rows) -> Result<()> {
        let open = partition.open(self.view.host, self.view.plan)?;
        self.run(&open.values, |cx| {
            open.state.push(cx, rows, Until::End).map(drop)
        })
    }

    /// Takes one or more rows, the last of which further rows may tie with.
    pub fn add_so_far(&mut self, partition: &mut ViewPartition, rows: Rows) -> Result<()> {
        let open = partition.open(self.view.host, self.view.plan)?;
        self.run(&open.values, |cx| open.state.push_so_far(cx, rows))
    }

    pub fn pack(&mut self, partition: &mut ViewPartition) {
        partition.pack(self.view.plan, &mut self.packing);
    }

    /// Gives the open windows of a partition whose rows have been read up to a time.
    pub fn end(&mut self, partition: ViewPartition, time: i64) -> Result<()> {
        let Open { values, state, .. } = *partition.into_open(self.view.host, self.view.plan)?;
        let watermark = self.view.watermark.min(time);
        self.run(&values, |cx| state.finish(cx, watermark))
    }

    #[inline]
    fn run<T>(
        &mut self,
        partition: &[Value],
        body: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        let ViewScan {
            host,
            plan,
            reader,
            reach,
            watermark,
        } = *self.view;
        let emit = &mut |window: ClosedWindow| {
            let is_emitted = plan.config.each_update || window.is_complete(watermark);
            if !is_emitted || !reach.limits.admit(window.start, window.end) {
                return Ok(());
            }
            window.write_row(
                plan,
                reader.time_class(),
                partition,
                watermark,
                &mut self.row,
            )?;
            self.sink.push(&self.row)
        };
        body(&mut Context {
            environment: &host,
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
        Ok((self.view.reach.end_of(key)).map(|end| (ViewPartition::new(key), end)))
    }

    fn push(&mut self, partition: &mut Self::Partition, rows: Rows) -> Result<()> {
        (partition.as_mut()).map_or(Ok(()), |(partition, _)| self.add(partition, rows))
    }

    fn shrink(&mut self, partition: &mut Self::Partition) {
        if let Some((partition, _)) = partition {
            self.pack(partition);
        }
    }

    fn finish(&mut self, mut partition: Self::Partition, rows: Rows) -> Result<()> {
        self.push(&mut partition, rows)?;
        partition.map_or(Ok(()), |(partition, time)| self.end(partition, time))
    }

    fn restart(&mut self) -> Result<()> {
        self.sink.clear();
        Ok(())
    }
}
