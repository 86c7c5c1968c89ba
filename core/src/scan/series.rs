//! Splits a source into *series*: the rows that an index has side by side, in the order of their times.
//!
//! Neither engine can be relied on to skip through an index on (machine, time) for a range of times alone.

use super::{Query, TimeColumn};
use crate::base::codec::Writer;
use crate::base::sql::{Name, quote};
use crate::model::{Input, Plan, Row};
use crate::{Result, Value};

/// With more, the queries for each take longer than a scan is likely to.
const MOST_SERIES: usize = 2000;
/// How many bad rows a series may start with, and still tell its partition.
const MOST_BAD_ROWS: usize = 64;

pub struct Series<'a> {
    pub query: Query<'a>,
    /// The partition of all its rows, where that is known.
    pub partition: Option<Box<[u8]>>,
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

    /// The series of a query's rows, unless they are too many or cannot be told.
    pub fn series(&self, query: &Query<'a>) -> Result<Option<Vec<Series<'a>>>> {
        let (host, mut queries) = (query.host, vec![query.clone()]);
        for column in self.0.iter().map(|input| quote(&input.selected)) {
            for query in std::mem::take(&mut queries) {
                let with = |value| {
                    let mut query = query.clone();
                    let holds = host.holds(&column, value, &mut query.conditions)?;
                    query.conditions.add(holds);
                    Result::<_>::Ok(query)
                };
                let mut value = query.least(&column, None)?;
                while !value.is_null() {
                    let is_plain = value.check_encoding().is_ok()
                        && host.equality(&value)? == host.builtin("=");
                    if !is_plain || queries.len() >= MOST_SERIES {
                        return Ok(None);
                    }
                    queries.push(with(value.clone())?);
                    value = query.least(&column, Some((">", value)))?;
                }
                let nulls = with(Value::Null)?;
                let any = format!(
                    "SELECT 1 FROM {}{} ORDER BY {column} LIMIT 1",
                    nulls.rows, nulls.conditions
                );
                if !host.value(&any, &nulls.conditions.parameters)?.is_null() {
                    queries.push(nulls);
                }
            }
        }
        let series = |query| Series {
            query,
            partition: None,
        };
        Ok(Some(queries.into_iter().map(series).collect()))
    }

    /// Finds the partition of each series where it can, and leaves out those of a tag that no signal has.
    pub fn identify(&self, all: Vec<Series<'a>>, time: &TimeColumn) -> Result<Vec<Series<'a>>> {
        let mut kept = Vec::new();
        for mut series in all {
            let (mut query, mut is_used) = (series.query.clone(), true);
            let (plan, reader) = (query.plan, query.reader);
            let tags = plan
                .signals
                .as_ref()
                .and_then(|signals| signals.tags.as_ref());
            let tags = tags.filter(|tags| self.decides(plan, &[tags.cell]));
            let has_one_partition = self.decides(plan, &plan.partition);
            series.partition = plan.partition.is_empty().then(Box::default);
            query.order = format!(" ORDER BY {} LIMIT {MOST_BAD_ROWS}", time.name);
            if tags.is_some() || has_one_partition && series.partition.is_none() {
                query.each_stored(&[], |row| {
                    is_used = tags.is_none_or(|tags| tags.of(&row.cells[tags.cell]).is_some());
                    if is_used && has_one_partition && names_partition(&query, row) {
                        let mut key = Writer::new();
                        reader.write_partition(plan, row, &mut key);
                        series.partition = Some(key.as_bytes().into());
                    }
                    Ok(is_used && has_one_partition && series.partition.is_none())
                })?;
            }
            kept.extend(is_used.then_some(series));
        }
        Ok(kept)
    }
}
