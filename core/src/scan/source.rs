//! Reading rows through a helper view, and what becomes of the bad ones.

use super::{Record, Take};
use crate::base::codec::Writer;
use crate::base::sql::{self, Conditions, Name, quote};
use crate::batch::{Appender, Observer, Prober, RowReader};
use crate::config::{BEFORE_ALL, OnError};
use crate::host::{Extent, Reads, Scanner};
use crate::model::{Fault, Plan, Row};
use crate::{Result, Value};

/// Some of the rows of a helper view.
#[derive(Clone)]
pub struct Query<'a> {
    pub host: &'a dyn Reads,
    pub plan: &'a Plan,
    pub reader: &'a RowReader,
    pub rows: Name,
    pub conditions: Conditions,
    /// An `ORDER BY` with a space before it, or nothing.
    pub order: String,
}

/// Reads the rows of a scan, and passes on those that count.
pub(super) struct Feed<'a> {
    plan: &'a Plan,
    reader: &'a RowReader,
    observer: Option<&'a mut dyn Observer>,
    prober: Option<Prober>,
    intake: Take<'a>,
    final_before: i64,
    row: Row,
    key: Writer,
    has_bad: bool,
    must_stop: bool,
    /// Whether the intake has wanted every row so far.
    is_whole: bool,
}

impl<'a> Feed<'a> {
    pub fn new(plan: &'a Plan, reader: &'a RowReader, intake: Take<'a>, final_before: i64) -> Self {
        Self {
            plan,
            reader,
            observer: None,
            prober: None,
            intake,
            final_before,
            row: Row::default(),
            key: Writer::new(),
            has_bad: false,
            must_stop: false,
            is_whole: true,
        }
    }

    #[inline]
    fn take_row(&mut self) -> Result<bool> {
        let row = &mut self.row;
        if let Some(prober) = &mut self.prober {
            prober.fill(self.plan, &mut row.cells);
        }
        self.plan.compare(&mut row.cells);
        if self.plan.passes_over(row) {
            return Ok(true);
        }
        if let Some(observer) = &mut self.observer {
            observer.see_stored(row);
        }
        if let Err(fault) = self.reader.read(self.plan, row) {
            self.has_bad = true;
            self.must_stop = self.plan.config.on_record_error == OnError::Stop
                && !fault.may_be_blank
                && !fault.is_before(row, self.final_before);
            if !row.only_flags {
                return Ok(!self.must_stop);
            }
        }
        if (self.observer.as_mut()).is_none_or(|observer| observer.admits(row)) {
            self.reader.write_partition(self.plan, row, &mut self.key);
            self.is_whole = self.intake.take(self.key.as_bytes(), row)?;
        }
        Ok(self.is_whole)
    }
}

impl Scanner for Feed<'_> {
    fn appender(&mut self) -> Option<Appender<'_>> {
        let observer = self.observer.as_mut().map(|observer| &mut **observer as _);
        Appender::new(
            self.plan,
            self.intake.partitioner()?,
            observer,
            self.prober.as_mut(),
        )
    }

    fn take(&mut self, cells: &mut Vec<Value>) -> Result<bool> {
        std::mem::swap(&mut self.row.cells, cells);
        let outcome = self.take_row();
        std::mem::swap(&mut self.row.cells, cells);
        outcome
    }
}

impl<'a> Query<'a> {
    pub fn all(host: &'a dyn Reads, plan: &'a Plan, reader: &'a RowReader, rows: Name) -> Self {
        Self {
            host,
            plan,
            reader,
            rows,
            conditions: Conditions::default(),
            order: String::new(),
        }
    }

    /// Gives each row as it is stored, with the `further` columns after its cells.
    #[inline]
    pub fn each_stored(
        &self,
        further: &[String],
        mut take: impl FnMut(&mut Row) -> Result<bool>,
    ) -> Result<()> {
        let columns = sql::list(self.plan.select(further));
        let sql = format!(
            "SELECT {columns} FROM {}{}{}",
            self.rows, self.conditions, self.order
        );
        let mut row = Row::default();
        (self.host).query(&sql, &self.conditions.parameters, &mut |cells| {
            std::mem::swap(&mut row.cells, cells);
            let outcome = if self.plan.passes_over(&row) {
                Ok(true)
            } else {
                take(&mut row)
            };
            std::mem::swap(&mut row.cells, cells);
            outcome
        })
    }

    /// Gives the rows that count, and says whether there were bad ones. Under `"stop"`, a bad row
    /// is an error unless its time is before `final_before`.
    pub fn feed(
        &self,
        final_before: i64,
        observer: Option<&mut dyn Observer>,
        intake: Take,
    ) -> Result<bool> {
        let mut feed = Feed::new(self.plan, self.reader, intake, final_before);
        feed.observer = observer.map(|observer| observer as _);
        feed.prober = Prober::new(self.plan)?;
        let from = format!("{}{}", self.rows, self.conditions);
        (self.host).scan(
            &self.plan.probes.select,
            &from,
            &self.conditions.parameters,
            &mut feed,
        )?;
        self.stop_at_bad_rows(&feed).map(|()| feed.has_bad)
    }

    /// The pages of all the helper view's rows, if it can be read by those.
    pub fn extents(&self) -> Result<Option<Vec<Extent>>> {
        self.host.extents(&self.plan.probes.select, &self.rows)
    }

    /// As [`Query::feed`] for all the rows on some of those pages, but it says whether it could read them.
    pub fn feed_from(&self, extents: &[Extent], intake: Take) -> Result<bool> {
        let mut feed = Feed::new(self.plan, self.reader, intake, BEFORE_ALL);
        feed.prober = Prober::new(self.plan)?;
        let columns = &self.plan.probes.select;
        let was_read = (self.host).scan_extents(columns, &self.rows, extents, &mut feed)?;
        self.stop_at_bad_rows(&feed).map(|()| was_read)
    }

    fn stop_at_bad_rows(&self, feed: &Feed) -> Result<()> {
        let may_be_blank = feed.has_bad && feed.is_whole;
        if feed.must_stop {
            self.refuse_bad_rows(feed.final_before)
        } else if may_be_blank && self.plan.config.on_record_error == OnError::Stop {
            self.without_times().refuse_bad_rows(feed.final_before)
        } else {
            Ok(())
        }
    }

    fn without_times(&self) -> Self {
        let mut query = self.clone();
        if let Some(time) = self.plan.time_input() {
            let time = quote(&time.selected);
            let text = format!("trim(CAST({time} AS {}))", self.host.builtin("text"));
            let is_empty = self.host.compare(&text, "=", "''");
            (query.conditions).add_any(&[format!("{time} IS NULL"), is_empty]);
        }
        query
    }

    /// Fails at the first bad row that is not before `final_before`.
    pub fn refuse_bad_rows(&self, final_before: i64) -> Result<()> {
        self.each_bad(
            |fault, row, record| match fault.is_before(row, final_before) {
                true => Ok(()),
                false => Err(fault.identified(&record)),
            },
        )
    }

    /// Gives each bad row, with all its columns.
    pub fn each_bad(&self, mut take: impl FnMut(Fault, &Row, Record) -> Result<()>) -> Result<()> {
        self.each_with_record(&[], |row, record| match self.reader.read(self.plan, row) {
            Err(fault) => Some(Record::new(self.plan, record))
                .filter(|record| !record.is_blank)
                .map_or(Ok(()), |record| take(fault, row, record)),
            Ok(()) => Ok(()),
        })
    }

    /// As [`Query::each_stored`], with the values that [`Record::new`] takes.
    pub fn each_with_record(
        &self,
        further: &[String],
        mut take: impl FnMut(&mut Row, &[Value]) -> Result<()>,
    ) -> Result<()> {
        let record = self.plan.definition.record.iter();
        let columns: Vec<_> = (further.iter().chain(record.map(|(_, selected)| selected)))
            .cloned()
            .collect();
        let cells = self.plan.cells.len();
        self.each_stored(&columns, |row| {
            let record: Vec<_> = (row
                .cells
                .drain(cells + further.len()..cells + columns.len()))
            .collect();
            take(row, &record).map(|()| true)
        })
    }
}
