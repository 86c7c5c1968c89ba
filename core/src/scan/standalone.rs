//! Runs a config over rows that are made up, with no database. They take the same path as a
//! source's, so this serves the fuzz targets, and tests of an aggregate from another crate.

use std::ops::Range;

use super::source::Feed;
use super::{Consumer, Pass};
use crate::base::codec::ForeignReader;
use crate::base::sql::Name;
use crate::base::{Class, Column};
use crate::batch::{RowReader, Rows};
use crate::config::{BEFORE_ALL, Config};
use crate::engine::{ClosedWindow, Context, Environment, NextArguments, Partition, Until};
use crate::host::Scanner;
use crate::model::{self, Definition, Input, Plan};
use crate::{Error, ErrorKind, Result, Value};

/// Gives the value of a field, by its name, in the row of a number.
pub type MakeCell = fn(&str, i64) -> Value;

pub(crate) struct NoDatabase;

impl Environment for NoDatabase {
    fn poll(&self) -> Result<()> {
        Ok(())
    }

    fn foreign_reader(&self) -> Option<ForeignReader> {
        None
    }

    fn evaluate(&self, _: &Name, _: NextArguments) -> Result<()> {
        let message = "a custom aggregate needs a database";
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

/// A plan for a config whose every input is a column of floats.
///
/// # Errors
/// If anything is wrong in the config.
pub fn plan_of(config: &str) -> Result<Plan> {
    let config = Config::parse(config)?;
    if !config.tables.is_empty() || config.signals.is_some() {
        let message = "a lookup, a calendar or a signal needs a database";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let column = |name: &str| Column {
        name: name.to_owned(),
        class: Class::Float,
        type_name: String::new(),
    };
    let inputs = model::uses(&config).into_iter().map(|(term, _)| Input {
        key: term.key(),
        selected: term.text.clone(),
        column: column(&term.text),
        stored: Class::Float,
        in_source: true,
        verbatim: false,
        in_sql: None,
        missing: Vec::new(),
        shortcut: None,
    });
    let mut definition = Definition {
        format: Definition::FORMAT,
        stem: String::new(),
        config: config.json.clone(),
        lists_rejects: false,
        stream: Default::default(),
        sharding: None,
        settings: Vec::new(),
        inputs: inputs.collect(),
        signals: None,
        record: Vec::new(),
        time_class: Class::Float,
        outputs: Vec::new(),
        mistyped: Vec::new(),
        tables: Vec::new(),
        derived: Default::default(),
    };
    let layout = model::layout(&config, &definition)?;
    definition.outputs = layout.iter().map(|(_, name)| column(name)).collect();
    let hidden = config.fields.iter().filter(|field| field.hidden);
    definition.derived.hidden = hidden.map(|field| column(&field.to_field)).collect();
    if !config.derivation.is_empty() {
        let message = "\"outputs\" and \"having\" need a database";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Plan::new(definition, "")
}

/// Takes up the checkpoint of a config without partitions, or no bytes for none, and goes on with a
/// row for each number. Gives each output row to `emit`, and returns the checkpoint after the rows.
///
/// # Errors
/// If the checkpoint is damaged, or a row is bad or out of order.
pub fn resume(
    plan: &Plan,
    checkpoint: &[u8],
    (numbers, cell): (Range<i64>, MakeCell),
    watermark: i64,
    emit: &mut dyn FnMut(&[Value]) -> Result<()>,
) -> Result<Vec<u8>> {
    let emit = &mut |window: ClosedWindow| {
        let mut row = Vec::new();
        window.write_row(plan, Class::Float, &[], watermark, &mut row)?;
        emit(&row)
    };
    let environment = &NoDatabase;
    let cx = &mut Context {
        environment,
        plan,
        partition: &[],
        emit,
    };
    let mut partition = Partition::restore(environment, plan, checkpoint)?;
    feed(plan, numbers, cell, &mut |rows, is_last| match is_last {
        true => partition.push_so_far(cx, rows),
        false => partition.push(cx, rows, Until::End).map(drop),
    })?;
    let checkpoint = partition.checkpoint(plan);
    partition.finish(cx, watermark).map(|()| checkpoint)
}

/// Takes the batches of one partition, each with whether it is the last.
type TakeBatch<'a> = &'a mut dyn FnMut(Rows, bool) -> Result<()>;

impl Consumer for TakeBatch<'_> {
    type Partition = ();

    fn begin(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn push(&mut self, (): &mut (), rows: Rows) -> Result<()> {
        self(rows, false)
    }

    fn finish(&mut self, (): (), rows: Rows) -> Result<()> {
        self(rows, true)
    }

    fn restart(&mut self) -> Result<()> {
        unreachable!("there is one pass")
    }
}

/// Scans a row for each number.
pub(crate) fn feed(
    plan: &Plan,
    numbers: Range<i64>,
    cell: MakeCell,
    mut take: TakeBatch,
) -> Result<()> {
    let mut pass = Pass::new(plan, &mut take);
    let reader = RowReader::new(plan, Class::Float);
    let mut feed = Feed::new(plan, &reader, &mut pass, BEFORE_ALL);
    for number in numbers {
        let inputs = (0..plan.cells.len()).filter_map(|index| plan.input_of(index));
        let mut row: Vec<_> = inputs
            .map(|input| cell(&input.column.name, number))
            .collect();
        let is_appended = (feed.appender()).is_some_and(|mut appender| appender.append(&row));
        if !is_appended && !feed.take(&mut row)? {
            let message = format!("row {number} is bad or out of order");
            return Err(Error::new(ErrorKind::BadRow, message));
        }
    }
    pass.finish(&NoDatabase)
}
