//! The engine's side of the fuzz target for checkpoints, which needs more than the public API.

use super::{Partition, Run};
use crate::base::time::SECOND;
use crate::base::{Class, Column};
use crate::config::Config;
use crate::host::Host;
use crate::model::{self, Definition, FORMAT, Input, Plan, Row};
use crate::{Error, Result, Value};

/// Forged times can ask for millions of empty windows, which is slow and no fault.
const MOST_WINDOWS: usize = 200;

/// A plan for a config whose every input is a column of floats.
pub fn plan_of(config: &str) -> Result<Plan> {
    let config = Config::parse(config)?;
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
    });
    let mut definition = Definition {
        format: FORMAT,
        stem: String::new(),
        config: config.json.clone(),
        lists_rejects: false,
        stream: Default::default(),
        inputs: inputs.collect(),
        record: Vec::new(),
        time_class: Class::Float,
        outputs: Vec::new(),
    };
    let layout = model::layout(&config, &definition)?;
    definition.outputs = layout.iter().map(|(_, name)| column(name)).collect();
    Plan::new(definition, "")
}

/// Takes up a checkpoint, and goes on with a row for each number, whose cells `cell` gives from the
/// input's name. Returns the checkpoint after them.
pub fn resume(
    host: &dyn Host,
    plan: &Plan,
    checkpoint: &[u8],
    numbers: std::ops::Range<i64>,
    cell: fn(&str, i64) -> Value,
) -> Result<Vec<u8>> {
    let mut partition = Partition::restore(host, plan, checkpoint)?;
    let mut windows = 0;
    let emit = &mut |window| {
        windows += 1;
        plan.write_output(&[], &window, 0, &mut Vec::new())?;
        (windows < MOST_WINDOWS)
            .then_some(())
            .ok_or_else(|| Error::invalid("enough windows"))
    };
    let run = &mut Run { host, plan, emit };
    for number in numbers {
        let names = (0..plan.cells.len()).filter_map(|index| plan.input_of(index));
        let mut row = Row {
            cells: names.map(|input| cell(&input.selected, number)).collect(),
            ..Row::default()
        };
        plan.read_row(&mut row).map_err(|fault| fault.error)?;
        partition.push(run, &mut row)?;
    }
    let checkpoint = partition.checkpoint();
    partition.finish(run, 400 * SECOND)?;
    Ok(checkpoint)
}
