//! The column that a chart draws.

use crate::config::{Field, Function, MeasureKind, suggest};
use crate::define::matching;
use crate::model::{Plan, Slot};
use crate::{Error, ErrorKind, Result, Value};

pub struct Subject<'a> {
    pub slot: Slot,
    /// Its place among the output's columns.
    pub column: usize,
    pub name: &'a str,
    pub title: &'a str,
    /// What its values are, such as `max(temperature)`.
    pub axis: String,
    /// The SQL behind each level of groups in its values.
    pub groups: Vec<&'a str>,
}

impl<'a> Subject<'a> {
    /// A field, an output, or one of the columns that cut the windows.
    pub fn find(plan: &'a Plan, wanted: &str) -> Result<Self> {
        let is_result = |slot: &Slot| {
            let is_automatic = matches!(
                slot,
                Slot::Start | Slot::End | Slot::Complete | Slot::Warnings
            );
            !is_automatic && !matches!(slot, Slot::Partition(_))
        };
        let places: Vec<_> = (0..plan.slots.len())
            .filter(|at| is_result(&plan.slots[*at]))
            .collect();
        let names = places
            .iter()
            .map(|at| plan.definition.outputs[*at].name.as_str());
        let Some(column) = matching(wanted, names.clone()).map(|found| places[found]) else {
            return Err(no_such_field(plan, wanted, names));
        };
        let (slot, name) = (plan.slots[column], &plan.definition.outputs[column].name);
        let (title, axis, groups) = match slot {
            Slot::Field(index) => {
                let field = &plan.config.fields[index];
                (field.title.as_ref(), axis(field), groups(field))
            }
            Slot::Derived(index) => {
                let output = &plan.config.derivation.outputs[index];
                (output.title.as_ref(), name.clone(), Vec::new())
            }
            _ => (None, name.clone(), Vec::new()),
        };
        Ok(Self {
            slot,
            column,
            name,
            title: title.unwrap_or(name),
            axis,
            groups,
        })
    }

    /// The unit that its function gives it, whatever the input's is.
    pub fn own_unit(&self, plan: &Plan) -> Option<&'static str> {
        let Slot::Field(index) = self.slot else {
            return None;
        };
        matches!(plan.config.fields[index].function, Function::Duration).then_some("seconds")
    }
}

fn input(field: &Field) -> &str {
    field.inputs.first().map_or("", |term| term.text.as_str())
}

fn axis(field: &Field) -> String {
    match input(field) {
        "" => field.function_name.to_owned(),
        input => format!("{}({input})", field.function_name),
    }
}

fn groups(field: &Field) -> Vec<&str> {
    let has_states = matches!(&field.function, Function::Measure(measure) if measure.kind == MeasureKind::TimeInState);
    let groups = field.group_by.iter().map(|term| term.text.as_str());
    groups.chain(has_states.then(|| input(field))).collect()
}

fn no_such_field<'a>(plan: &Plan, wanted: &str, names: impl Iterator<Item = &'a str>) -> Error {
    let (config, quoted) = (&plan.config, Value::from(wanted).quoted());
    let fields = config.fields.iter().map(|field| field.to_field.as_str());
    let outputs = config
        .derivation
        .outputs
        .iter()
        .map(|output| output.to_field.as_str());
    match matching(wanted, fields.chain(outputs)) {
        Some(_) => Error::new(ErrorKind::NoSuchColumn, format!("{quoted} is hidden"))
            .with_hint("A chart draws a column. Take \"hidden\" off it."),
        None => {
            let error = Error::new(
                ErrorKind::NoSuchColumn,
                format!("there is no field {quoted}"),
            );
            suggest(error, wanted, names)
        }
    }
}
