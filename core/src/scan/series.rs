//! Splits a source into *series*: the rows that an index has side by side, in the order of their times.
//!
//! Neither engine can be relied on to skip through an index on (machine, time) for a range of times alone.

use std::collections::BTreeSet;

use super::{Ordered, Query, TimeColumn};
use crate::base::Class;
use crate::base::codec::Writer;
use crate::base::sql::{Conditions, Name, quote};
use crate::model::{Equality, Input, Plan, Row, Slot, Wanted};
use crate::{Result, Value};

/// With more, the queries for each take longer than a scan is likely to.
const MOST_SERIES: usize = 2000;
/// How many bad rows a series may start with, and still tell its partition.
const MOST_BAD_ROWS: usize = 64;

#[derive(Clone)]
pub struct Series<'a> {
    pub query: Query<'a>,
    pub index: Ordered<'a>,
    /// The partition of all its rows, where that is known.
    pub partition: Option<Box<[u8]>>,
}

impl Series<'_> {
    fn holding(&self, column: &str, value: &Value) -> Result<Self> {
        let (host, mut part) = (self.query.host, self.clone());
        for conditions in [&mut part.query.conditions, &mut part.index.conditions] {
            let holds = host.holds(column, value.clone(), conditions)?;
            conditions.add(holds);
        }
        Ok(part)
    }

    /// Gives some of its rows as they are stored, for as long as `take` says to go on. Says whether any meets
    /// the reader's conditions, which are known to hold for all or none where it `has_one_partition`.
    fn sample(
        &self,
        time: &str,
        has_one_partition: bool,
        mut take: impl FnMut(&mut Row) -> bool,
    ) -> Result<bool> {
        // With a `LIMIT` in place of bounds, the planner would hope to find them at the table's start.
        let ends = [
            (">=", self.index.least(time)?),
            (
                "<=",
                self.index
                    .first(time, &format!("LIMIT 1 OFFSET {MOST_BAD_ROWS}"))?,
            ),
        ];
        if ends[0].1.is_null() {
            return Ok(false);
        }
        let mut run = |conditions: &Conditions, is_bounded: bool, gives: bool| {
            let (mut query, mut count) = (self.query.clone(), 0);
            query.conditions = conditions.clone();
            for (sign, end) in ends
                .iter()
                .filter(|(_, end)| is_bounded && !end.is_null() && end.check_encoding().is_ok())
            {
                let end = query.conditions.parameter(time, end.clone());
                query.conditions.add(query.host.compare(time, sign, end));
            }
            query.each_stored(&[], |row| {
                count += 1;
                Ok(gives && take(row) && count < MOST_BAD_ROWS)
            })?;
            Result::<_>::Ok(count > 0)
        };
        if run(&self.query.conditions, true, true)? {
            return Ok(true);
        }
        let is_unwanted = has_one_partition && run(&self.index.conditions, true, false)?;
        Ok(!is_unwanted && run(&self.query.conditions, false, true)?)
    }
}

/// The columns that come before the time in an index.
pub struct Prefix<'a>(Vec<&'a Input>);

/// The source's columns that a cell follows from, if it is one of them or is looked up by them alone.
fn columns_of<'a>(plan: &'a Plan, input: &'a Input) -> Option<Vec<&'a Input>> {
    if input.in_source {
        return Some(vec![input]);
    }
    let (table, _) = plan
        .definition
        .origin(input)
        .filter(|(table, _)| plan.config.tables[*table].from.is_none())?;
    let keys = plan.definition.key_inputs(&plan.config, table)?.into_iter();
    Some(
        keys.map(|key| columns_of(plan, key))
            .collect::<Option<Vec<_>>>()?
            .concat(),
    )
}

/// Reads a row, and says whether its partition is known. A cell that cannot be read is left NULL.
fn names_partition(query: &Query, row: &mut Row) -> bool {
    let Err(fault) = query.reader.read(query.plan, row) else {
        return true;
    };
    fault.has_time && (query.plan.partition.iter()).all(|cell| !row.cells[*cell].is_null())
}

/// The values that the reader has named for a column, if no two of them can find the same rows.
fn named_values<'w>(plan: &Plan, input: &Input, wanted: &'w Wanted) -> Option<BTreeSet<&'w Value>> {
    let is_on_it = |equality: &&Equality| match plan.slots.get(equality.column) {
        Some(Slot::Partition(at)) => plan.input_of(plan.partition[*at]) == Some(input),
        _ => false,
    };
    let values = &wanted.equalities.iter().find(is_on_it)?.values;
    let has_one_spelling = input.column.class == Class::Int
        || ["text", "character varying", "uuid"].contains(&&*input.column.type_name);
    ((values.len() == 1 || has_one_spelling) && !input.is_converted())
        .then(|| values.iter().collect())
}

fn tag_cell(plan: &Plan) -> Option<usize> {
    Some(plan.signals.as_ref()?.tags.as_ref()?.cell)
}

impl<'a> Prefix<'a> {
    /// That of the best index, if any serves. With `by_partition`, one that parts the partitions is best.
    pub fn of(query: &Query<'a>, source: &Name, by_partition: bool) -> Result<Option<Self>> {
        let (host, plan) = (query.host, query.plan);
        let Some(time) = plan.time_input().filter(|time| time.in_source) else {
            return Ok(None);
        };
        let cells = plan.partition.iter().copied().chain(tag_cell(plan));
        let known: Vec<_> = cells
            .filter_map(|cell| columns_of(plan, plan.input_of(cell)?))
            .flatten()
            .collect();
        let prefix = |index: Vec<String>| {
            let before = &index[..index
                .iter()
                .position(|column| *column == time.column.name)?];
            let input = |column: &String| {
                known
                    .iter()
                    .copied()
                    .find(|input| input.column.name == *column)
            };
            before.iter().map(input).collect::<Option<_>>().map(Self)
        };
        let rank = |prefix: &Self| {
            (
                by_partition && !prefix.decides(plan, &plan.partition),
                prefix.0.len(),
            )
        };
        let Some(best) = host
            .indexes(source)?
            .into_iter()
            .filter_map(prefix)
            .min_by_key(rank)
        else {
            return Ok(None);
        };
        for input in best
            .0
            .iter()
            .copied()
            .chain([time])
            .filter(|input| input.stored.may_be_text())
        {
            if !host.tells_texts_apart(&query.rows, &input.selected)? {
                return Ok(None);
            }
        }
        Ok(Some(best))
    }

    /// Whether these cells are the same throughout each series.
    fn decides(&self, plan: &Plan, cells: &[usize]) -> bool {
        let is_among = |input: &&Input| {
            self.0
                .iter()
                .any(|own| own.column.name == input.column.name)
        };
        let columns = |cell: &usize| columns_of(plan, plan.input_of(*cell)?);
        (cells.iter()).all(|cell| columns(cell).is_some_and(|columns| columns.iter().all(is_among)))
    }

    /// Splits rows into their series, unless those are too many or cannot be told.
    pub fn split(&self, whole: Series<'a>, wanted: &Wanted) -> Result<Option<Vec<Series<'a>>>> {
        let (host, plan, mut all) = (whole.query.host, whole.query.plan, vec![whole]);
        for input in &self.0 {
            let (column, named) = (quote(&input.selected), named_values(plan, input, wanted));
            for series in std::mem::take(&mut all) {
                if let Some(values) = &named {
                    for value in values {
                        all.push(series.holding(&column, value)?);
                    }
                    continue;
                }
                let mut value = series.index.least(&column)?;
                while !value.is_null() {
                    let is_plain = value.check_encoding().is_ok()
                        && host.equality(&value)? == host.builtin("=");
                    if !is_plain || all.len() >= MOST_SERIES {
                        return Ok(None);
                    }
                    all.push(series.holding(&column, &value)?);
                    value = series.index.with(&column, ">", value).least(&column)?;
                }
                if series.index.has_null(&column)? {
                    all.push(series.holding(&column, &Value::Null)?);
                }
            }
        }
        Ok(Some(all))
    }

    /// Finds the partition of each series where it can, and leaves out those of a tag that no signal has.
    pub fn identify(&self, all: Vec<Series<'a>>, time: &TimeColumn) -> Result<Vec<Series<'a>>> {
        let mut kept = Vec::new();
        for series in all {
            let (plan, mut is_used) = (series.query.plan, true);
            let tags = (plan.signals.as_ref()).and_then(|signals| signals.tags.as_ref());
            let tags = tags.filter(|tags| self.decides(plan, &[tags.cell]));
            let has_one_partition = self.decides(plan, &plan.partition);
            let mut partition = plan.partition.is_empty().then(Box::default);
            if tags.is_some() || has_one_partition && partition.is_none() {
                let has_rows = series.sample(&time.name, has_one_partition, |row| {
                    is_used = tags.is_none_or(|tags| tags.of(&row.cells[tags.cell]).is_some());
                    if is_used && has_one_partition && names_partition(&series.query, row) {
                        let mut key = Writer::new();
                        series.query.reader.write_partition(plan, row, &mut key);
                        partition = Some(key.as_bytes().into());
                    }
                    is_used && has_one_partition && partition.is_none()
                })?;
                is_used &= has_rows;
            }
            kept.extend(is_used.then_some(Series {
                partition,
                ..series
            }));
        }
        Ok(kept)
    }
}
