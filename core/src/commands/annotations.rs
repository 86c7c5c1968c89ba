//! `wr_annotate` and `wr_schema`: notes on columns, which the outputs of views inherit.

use serde_json::{Map, Value as Json};

use crate::base::Column;
use crate::base::arguments::{optional_text, texts};
use crate::base::sql::Name;
use crate::catalog::Entry;
use crate::config::{Term, read_json, suggest};
use crate::define::matching;
use crate::host::Host;
use crate::model::{Plan, Slot};
use crate::{Error, ErrorKind, Result, Value};

const UNIT: &str = "unit-of-measure";
const DEFAULT_AGGREGATION: &str = "default-aggregation";
const AGGREGATIONS: [&str; 6] = ["sum", "mean", "min", "max", "first", "last"];
const UNIT_CHANGERS: &[&str] = &[
    "count",
    "count_distinct",
    "approx_count_distinct",
    "histogram",
    "var_samp",
    "var_pop",
    "slope",
    "corr",
    "covar_samp",
    "covar_pop",
    "integral",
    "time_in_state",
];
/// Ends a circle of views, which renaming can make.
const DEEPEST_VIEW: usize = 64;

type Annotations = Map<String, Json>;

/// Where an engine keeps annotations.
pub trait Store {
    /// A row for each annotated column of a table: its name, and a JSON object as text.
    fn read(host: &dyn Host, table: &Name) -> Result<Vec<Vec<Value>>>;
    /// Sets a column's annotations, or removes them.
    fn write(host: &dyn Host, table: &Name, field: &str, json: Option<&str>) -> Result<()>;
}

/// `wr_annotate(source, field, annotations)`. It gives the annotations.
///
/// # Errors
/// If there is no such column, or the annotations are no JSON object.
pub fn annotate<S: Store>(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let [source, field] = &texts(arguments, ["source", "field"])?;
    let annotations = optional_text(arguments, 2);
    let table = host.existing(source)?;
    let columns = host.columns(&table)?;
    let names = columns.iter().map(|column| column.name.as_str());
    let index = matching(field, names.clone()).ok_or_else(|| {
        let [source, quoted] = [source, field].map(|name| Value::from(name.as_str()).quoted());
        suggest(
            Error::new(
                ErrorKind::NoSuchColumn,
                format!("{source} has no column {quoted}"),
            ),
            field,
            names,
        )
    })?;
    let json = annotations
        .as_deref()
        .map(parse)
        .transpose()?
        .map(|object| Json::Object(object).to_string());
    host.atomic(|| S::write(host, &table, &columns[index].name, json.as_deref()))?;
    Ok(json.map_or(Value::Null, |json| Value::Json(json.into())))
}

/// The rows of `wr_schema`: `field`, `type` and `annotations`.
///
/// # Errors
/// If there is no such table, view or stream.
pub fn schema<S: Store>(host: &dyn Host, arguments: &[Value]) -> Result<Vec<Vec<Value>>> {
    let [name] = &texts(arguments, ["name"])?;
    let table = host.existing(name)?;
    let annotated = of_table::<S>(host, &table, DEEPEST_VIEW)?;
    let row = |column: Column| {
        let annotations = Json::Object(of_column(&annotated, &column.name)).to_string();
        vec![
            column.name.into(),
            column.type_name.into(),
            Value::Json(annotations.into()),
        ]
    };
    Ok(host.columns(&table)?.into_iter().map(row).collect())
}

/// The unit of one of a table's columns, if it has one.
pub(super) fn unit_of<S: Store>(
    host: &dyn Host,
    table: &Name,
    column: &str,
) -> Result<Option<String>> {
    let annotations = of_column(&of_table::<S>(host, table, DEEPEST_VIEW)?, column);
    Ok(annotations
        .get(UNIT)
        .and_then(Json::as_str)
        .map(str::to_owned))
}

fn parse(text: &str) -> Result<Annotations> {
    match read_json(text) {
        Ok(Json::Object(annotations)) => Ok(annotations),
        Err(error) if error.kind() == ErrorKind::Limit => Err(error),
        _ => {
            let message = format!("{} is not a JSON object", Value::from(text).quoted());
            let hint = format!("Annotations look like {{\"{UNIT}\": \"celsius\"}}.");
            Err(Error::invalid(message).with_hint(hint))
        }
    }
}

/// Annotations by column. Where a column is listed twice, the later entry overrides the earlier.
type Annotated = Vec<(String, Annotations)>;

fn of_column(annotated: &Annotated, column: &str) -> Annotations {
    let entries = annotated.iter().filter(|(name, _)| name == column);
    entries
        .flat_map(|(_, annotations)| annotations.clone())
        .collect()
}

fn of_table<S: Store>(host: &dyn Host, table: &Name, depth: usize) -> Result<Annotated> {
    let mut annotated = Vec::new();
    if let Some(entry) = Entry::named(host, table)?.filter(|_| depth > 0) {
        let (plan, source) = (
            entry.plan()?,
            of_table::<S>(host, &entry.source, depth - 1)?,
        );
        for (slot, output) in plan.slots.iter().zip(&plan.definition.outputs) {
            annotated.push((output.name.clone(), inherited(&plan, *slot, &source)?));
        }
    }
    for row in S::read(host, table)? {
        annotated.push((row[0].to_string(), parse(&row[1].to_string())?));
    }
    Ok(annotated)
}

fn inherited(plan: &Plan, slot: Slot, source: &Annotated) -> Result<Annotations> {
    let config = &plan.config;
    let of = |term: Option<&Term>| -> Result<Annotations> {
        let input = term.map(|term| plan.definition.input(term)).transpose()?;
        let column = input
            .filter(|input| input.in_source)
            .map(|input| &input.column.name);
        Ok(column
            .map(|name| of_column(source, name))
            .unwrap_or_default())
    };
    match slot {
        Slot::Start | Slot::End => of(config.time_field.as_ref()),
        Slot::Partition(index) => of(config.partition_by.get(index)),
        Slot::Key(index) => of(config.window.keys().get(index)),
        Slot::Derived(_) | Slot::Entry(_) | Slot::Complete | Slot::Warnings => of(None),
        Slot::Field(index) => {
            let field = &config.fields[index];
            let function = field.function_name;
            let mut annotations = of(field.inputs.first().filter(|_| function != "duration"))?;
            if UNIT_CHANGERS.contains(&function) {
                annotations.shift_remove(UNIT);
            }
            if AGGREGATIONS.contains(&function) {
                annotations.insert(DEFAULT_AGGREGATION.into(), function.into());
            }
            Ok(annotations)
        }
    }
}
