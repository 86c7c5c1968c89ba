//! The type of each output column.

use super::derived;
use super::formula::Formula;
use crate::aggregate::{Returns, state};
use crate::base::sql::{Name, quote};
use crate::base::{Class, Column};
use crate::catalog::check_length;
use crate::config::{Config, Custom, Field, Function, MeasureKind, Term, Windowing};
use crate::host::Host;
use crate::model::{Definition, Helpers, Input, Slot, class_of_times, window_layout};
use crate::{Error, ErrorKind, Result, Value};

/// How often a custom partial's type may widen before it is taken to have none.
const MOST_WIDENINGS: usize = 4;

/// Fills in a definition's `time_class` and `outputs`, and makes the helpers of custom aggregates
/// and outputs.
pub fn fix(
    host: &dyn Host,
    config: &Config,
    helpers: &Helpers,
    rows: &Name,
    definition: &mut Definition,
    is_stream: bool,
) -> Result<()> {
    let time = config
        .time_field
        .as_ref()
        .map(|term| definition.input(term));
    let time = time.transpose()?;
    let time_class = time.map_or(Ok(arrival_class(host)), |time| time_class(config, time))?;
    let time_column = match time {
        // A time with a fraction may yet be imported.
        Some(time) if time_class == Class::Int && time.is_converted() => Class::Numeric,
        _ => time_class,
    };
    let mut window = Vec::new();
    for (slot, name) in window_layout(config, definition)? {
        check_length(host, &name)?;
        let of_class = |class| host.column(&name, class);
        let column = match slot {
            Slot::Derived(_) => continue,
            Slot::Start | Slot::End => of_class(time_column),
            Slot::Entry(index) => definition.calendar_columns(config)[index].named(&name),
            Slot::Complete => of_class(Class::Bool),
            Slot::Warnings => of_class(Class::Text),
            Slot::Partition(index) => definition
                .input(&config.partition_by[index])?
                .column
                .named(&name),
            Slot::Key(index) => definition
                .input(&config.window.keys()[index])?
                .column
                .named(&name),
            Slot::Field(index) => {
                let field = &config.fields[index];
                let input = field.inputs.first().map(|term| definition.input(term));
                let result = Results {
                    host,
                    helpers,
                    rows,
                    index,
                    field,
                    is_stream,
                };
                result.column(input.transpose()?)?.named(&name)
            }
        };
        window.push((slot, column));
    }
    definition.time_class = time_class;
    derived::fix(host, config, helpers, window, definition, is_stream)
}

/// Gives inputs their `known` types back where an output's type would otherwise change, and says
/// whether there were any.
pub fn keep_types(
    config: &Config,
    known: &Definition,
    definition: &mut Definition,
) -> Result<bool> {
    let (found, mut has_changed) = (definition.inputs.clone(), false);
    for (slot, name) in window_layout(config, definition)? {
        let term = match slot {
            Slot::Start | Slot::End => config.time_field.as_ref(),
            Slot::Partition(index) => config.partition_by.get(index),
            Slot::Key(index) => config.window.keys().get(index),
            Slot::Field(index) => config.fields[index].inputs.first(),
            Slot::Derived(_) | Slot::Entry(_) | Slot::Complete | Slot::Warnings => None,
        };
        let is_retyped = (known.column_named(&name))
            .is_some_and(|old| Some(old) != definition.column_named(&name));
        let Some((term, Ok(old))) = term
            .filter(|_| is_retyped)
            .map(|term| (term, known.input(term)))
        else {
            continue;
        };
        let place = definition.position(term)?;
        let input = &mut definition.inputs[place];
        if old.column.name != input.column.name || old.column.class == found[place].column.class {
            continue;
        }
        if !old.column.class.is_number() {
            definition.mistyped.push(name);
        }
        has_changed = true;
        input.column = old.column.clone();
    }
    Ok(has_changed)
}

/// Makes a definition's outputs those that are `stored`, or fails if its results may not fit them.
pub fn restore_types(
    host: &dyn Host,
    stored: &Definition,
    definition: &mut Definition,
) -> Result<()> {
    let fields = definition.config["fields"].as_array().into_iter().flatten();
    // The type of merged states follows the first row, which may be another by now.
    let merges: Vec<_> = fields
        .filter(|field| {
            field["function"]
                .as_str()
                .is_some_and(|name| name.eq_ignore_ascii_case("merge"))
        })
        .map(|field| &field["to_field"])
        .collect();
    let fits = |(old, new): &(&Column, &Column)| {
        old.class == new.class
            || merges.iter().any(|name| **name == old.name)
            || (old.class == Class::Any && host.is_dynamically_typed())
    };
    let misfit = stored
        .outputs
        .iter()
        .zip(&definition.outputs)
        .find(|pair| !fits(pair));
    if let Some((old, _)) = misfit {
        let message = format!("the column {} would change its type", quote(&old.name));
        return Err(Error::new(ErrorKind::WrongType, message));
    }
    if stored.outputs.len() != definition.outputs.len() {
        return Err(Error::new(ErrorKind::WrongType, "its columns would change"));
    }
    (definition.time_class, definition.outputs) = (stored.time_class, stored.outputs.clone());
    Ok(())
}

fn arrival_class(host: &dyn Host) -> Class {
    match host.is_dynamically_typed() {
        true => Class::Text,
        false => Class::Instant,
    }
}

fn time_class(config: &Config, time: &Input) -> Result<Class> {
    let sample = match time.column.class {
        Class::Any => return Ok(Class::Any),
        Class::Instant => Value::Instant(0),
        Class::Timestamp | Class::Date => Value::Timestamp(0),
        Class::Numeric if !time.is_converted() => Value::Numeric("0".into()),
        Class::Int | Class::Numeric => Value::Int(0),
        Class::Float => Value::Float(0.0),
        _ => "".into(),
    };
    let kind = config.times.kind_of(&sample);
    let offsets = match &config.window {
        Windowing::Session { gap } => vec![*gap],
        Windowing::Time { hops, steps, .. } => {
            let first = hops.first_ending_after(0);
            let grid = steps.as_deref().unwrap_or(hops.starts());
            let next = grid.next_edge(first.start);
            vec![first.start, first.end, next, grid.next_edge(next)]
        }
        // A hold that runs out cuts them.
        Windowing::Change { .. } | Windowing::Span { .. } => (config.signals.iter())
            .flat_map(|signals| signals.list.iter().filter_map(|signal| signal.max_hold))
            .collect(),
        _ => Vec::new(),
    };
    let has_fraction = |offset| matches!(config.times.write(offset, kind), Ok(Value::Float(_)));
    Ok(match offsets.into_iter().any(has_fraction) {
        true => Class::Float,
        false => class_of_times(kind),
    })
}

/// What one field's results are.
struct Results<'a> {
    host: &'a dyn Host,
    helpers: &'a Helpers,
    rows: &'a Name,
    index: usize,
    field: &'a Field,
    is_stream: bool,
}

impl Results<'_> {
    fn of_class(&self, class: Class) -> Column {
        self.host.column("", class)
    }

    fn column(&self, input: Option<&Input>) -> Result<Column> {
        let field = self.field;
        let forced = (field.is_integer)
            .map(|is_integer| self.of_class(if is_integer { Class::Int } else { Class::Float }));
        let column = match (&field.function, input) {
            (Function::Aggregate(function, _), Some(input)) => {
                self.aggregate(function.returns, input, forced)?
            }
            (Function::Custom(custom), Some(input)) => {
                forced.unwrap_or(self.custom(custom, input)?)
            }
            (Function::Aggregate(..), None) => forced.unwrap_or(self.of_class(Class::Int)),
            (Function::Measure(measure), _) if measure.kind == MeasureKind::TimeInState => {
                self.of_class(Class::Json)
            }
            (Function::Measure(measure), Some(input)) if measure.returns_input() => {
                forced.unwrap_or(input.column.clone())
            }
            (Function::Measure(measure), _) if measure.kind == MeasureKind::Transitions => {
                forced.unwrap_or(self.of_class(Class::Int))
            }
            _ => forced.unwrap_or(self.of_class(Class::Float)),
        };
        Ok(match (field.state, &field.group_by) {
            (true, _) => self.of_class(Class::Bytes),
            (_, Some(_)) => self.of_class(Class::Json),
            _ => column,
        })
    }

    fn aggregate(&self, returns: Returns, input: &Input, forced: Option<Column>) -> Result<Column> {
        let (class, name) = (input.column.class, self.field.function_name);
        let wanted = match name {
            "union" => Some(("an array", [Class::Array, Class::Json])),
            "merge" => Some(("a state", [Class::Bytes; 2])),
            _ => None,
        };
        if let Some((wanted, classes)) = wanted
            && !(classes.contains(&class) || class.may_be_text())
        {
            let message = format!("{name} takes {wanted}, not {}", input.column.type_name);
            return Err(Error::new(ErrorKind::WrongType, message).within(&self.field.path));
        }
        Ok(match (returns, forced) {
            (Returns::ArrayOfInput | Returns::Counts, Some(forced)) => {
                self.host.array_of(&forced)?
            }
            (Returns::ArrayOfInput, None) => self.host.array_of(&input.column)?,
            (Returns::Counts, None) => self.host.array_of(&self.of_class(Class::Int))?,
            _ if name == "union" && class == Class::Array => input.column.clone(),
            _ if name == "union" => self.of_class(Class::Json),
            (_, Some(forced)) => forced,
            (Returns::Input, _) => input.column.clone(),
            (Returns::Merged, _) => self.of_class(self.merged(input)?),
            (Returns::Integer, _) => self.of_class(Class::Int),
            (Returns::WidestOfKind, _) => self.of_class(match class {
                Class::Bool => Class::Int,
                Class::Text => Class::Numeric,
                _ => class,
            }),
            _ => self.of_class(Class::Float),
        })
    }

    /// The class of the first stored state's value, or else a double, as for `wr_value`.
    fn merged(&self, input: &Input) -> Result<Class> {
        let column = quote(&input.selected);
        let query = format!(
            "SELECT {column} FROM {} WHERE {column} IS NOT NULL",
            self.rows
        );
        let mut class = Class::Any;
        self.host.query(&query, &[], &mut |row| {
            if let Ok(partial) = state::decode(&row[0], false)
                && partial.count() > 0
            {
                class = match (partial.function().returns, partial.value()) {
                    (Returns::Integer, _) => Class::Int,
                    (_, Ok(Value::Int(_)) | Err(_)) => Class::Numeric,
                    (_, Ok(value)) => Class::of(&value),
                };
            }
            Ok(class == Class::Any)
        })?;
        Ok(match class {
            Class::Any if !self.host.is_dynamically_typed() => Class::Float,
            class => class,
        })
    }

    /// Makes the helpers of a custom aggregate, and gives the type of its result.
    fn custom(&self, custom: &Custom, lift: &Input) -> Result<Column> {
        let partial = self.create_combine(custom, lift.column.clone())?;
        let terms: Vec<_> = custom.lower.iter().chain(&custom.empty).collect();
        if terms.is_empty() {
            return Ok(partial);
        }
        let (arguments, name) = ([partial.named("a")], self.helpers.lower(self.index));
        let formula = Formula::new(self.host, &arguments, &terms, self.is_stream)?;
        let partial = self.host.argument(0, &partial);
        let sql = |term: &Option<Term>, default: &str| match term {
            Some(term) => formula.sql(term),
            None => Ok(default.to_owned()),
        };
        let (empty, lower) = (sql(&custom.empty, "NULL")?, sql(&custom.lower, &partial)?);
        let result = format!("CASE WHEN {partial} IS NULL THEN {empty} ELSE {lower} END");
        let column = (formula.type_of(&result)).map_err(|error| error.within(&self.field.path))?;
        formula.create(&name, &[result]).map(|()| column)
    }

    /// A partial has the type that `combine` gives back for it, which may be wider than `lift`'s.
    fn create_combine(&self, custom: &Custom, mut partial: Column) -> Result<Column> {
        for _ in 0..MOST_WIDENINGS {
            let arguments = [partial.named("a"), partial.named("b")];
            let formula = Formula::new(self.host, &arguments, &[&custom.combine], self.is_stream)?;
            let result = formula.sql(&custom.combine)?;
            let combined = formula.type_of(&result)?;
            if combined.type_name == partial.type_name || self.host.is_dynamically_typed() {
                formula.create(&self.helpers.combine(self.index), &[result])?;
                return Ok(combined);
            }
            partial = combined;
        }
        let error = Error::new(ErrorKind::WrongType, "its type is not that of a and b");
        Err(custom
            .combine
            .locate(error.with_hint("Cast it to the type of \"lift\".")))
    }
}
