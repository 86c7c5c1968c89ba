//! Wires each field to the cells that it reads.

use super::output::Output;
use super::{Cells, Helpers, KeyBy, Role, Wiring, corrupt};
use crate::Result;
use crate::aggregate::{self, Partial, Settings};
use crate::base::sql::Name;
use crate::config::{Config, Field, Function, Measure, MeasureKind, Term};

/// The rows that a field takes, and the group that it puts each in.
#[derive(PartialEq)]
pub struct Selection {
    pub filter: Option<usize>,
    pub group: Option<usize>,
    /// Both together.
    pub cells: Vec<usize>,
}

impl Selection {
    #[inline]
    pub fn takes(&self, row: &impl Cells) -> bool {
        self.filter.is_none_or(|cell| row.is_set(cell))
    }

    /// Empty where the field has no groups.
    pub fn group_of(&self, row: &impl Cells) -> String {
        (self.group).map_or(String::new(), |cell| row.cell(cell).to_string())
    }
}

pub struct AggregatePlan {
    pub output: Output,
    /// Where its cells are, if it goes by samples.
    pub lane: Option<usize>,
    pub selection: Selection,
    pub arguments: Vec<usize>,
    /// What follows the `arguments`, if the function takes a key.
    pub key: Option<KeyBy>,
    pub work: Work,
    /// Whether the config leaves `include_nulls` out.
    pub nulls_by_default: bool,
}

pub enum Work {
    /// The partial of no rows.
    Builtin(Box<dyn Partial>),
    /// The helper views that hold a custom aggregate's SQL.
    Custom { combine: Name, lower: Option<Name> },
}

pub struct MeasurePlan {
    pub output: Output,
    pub selection: Selection,
    /// Where its cells are, if it is a measure of signals.
    pub lane: Option<usize>,
    pub value: usize,
    pub weight: Option<usize>,
    /// The cell that tells a sample of the input from another change, where that matters.
    pub sampled: Option<usize>,
    /// The cells that decide what a stretch counts for.
    pub account: Vec<usize>,
    pub measure: Measure,
}

#[derive(Default)]
pub(super) struct Fields {
    pub aggregates: Vec<AggregatePlan>,
    pub measures: Vec<MeasurePlan>,
    pub durations: Vec<Output>,
    pub values: Vec<usize>,
    pub parsing: Vec<usize>,
    pub has_order_key: bool,
    /// Whether any needs tied rows together.
    pub depend_on_order: bool,
}

/// A field's inputs, with what each is used for.
pub fn input_roles(field: &Field) -> impl Iterator<Item = (&Term, Role)> {
    use aggregate::Role as Takes;
    let role = move |index| match &field.function {
        Function::Aggregate(function, _) => match function.inputs().nth(index).map(|x| x.role) {
            Some(Takes::Number) => Role::Number,
            Some(Takes::Ordered) => Role::Extreme,
            Some(Takes::Coordinate) => Role::Coordinate,
            None if function.has(Takes::Key) => Role::SortKey,
            Some(Takes::Stored | Takes::StoredOrdered) => Role::Ordered,
            _ => Role::Key,
        },
        Function::Measure(measure) => match measure.kind {
            MeasureKind::TimeInState | MeasureKind::Coverage | MeasureKind::Transitions => {
                Role::Key
            }
            _ if !measure.returns_input() => Role::Number,
            _ if measure.is_at_an_edge() => Role::Ordered,
            _ => Role::Extreme,
        },
        _ => Role::Key,
    };
    let is_measure = matches!(field.function, Function::Measure(_));
    let typed = move |index, role| match field.is_integer {
        // A counter's weight keeps its fraction.
        _ if is_measure && index > 0 => role,
        _ if matches!(role, Role::Key | Role::Coordinate | Role::SortKey) => role,
        Some(true) => Role::Integer,
        Some(false) => Role::Number,
        None => role,
    };
    (field.inputs.iter().enumerate()).map(move |(index, term)| (term, typed(index, role(index))))
}

pub(super) fn wire(
    config: &Config,
    wiring: &mut Wiring,
    helpers: &Helpers,
    has_order: bool,
) -> Result<Fields> {
    let mut fields = Fields::default();
    for (index, field) in config.fields.iter().enumerate() {
        let column = wiring.definition.column_named(&field.to_field);
        let column = column.ok_or_else(|| corrupt("columns of another config"))?;
        let output = Output::new(index, field, column.class, config.events.is_some());
        let lane = wiring.begin_field(field)?;
        let arguments = input_roles(field).map(|(term, role)| wiring.cell(term, role));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        fields
            .values
            .extend(arguments.iter().filter(|_| lane.is_none()));
        let filter = wiring.optional(field.filter.as_ref(), Role::Condition)?;
        let group = wiring.optional(field.group_by.as_ref(), Role::Key)?;
        let selection = Selection {
            filter,
            group,
            cells: filter.into_iter().chain(group).collect(),
        };
        let mut key = None;
        let work = match &field.function {
            Function::Duration => {
                fields.durations.push(output);
                continue;
            }
            Function::Measure(measure) => {
                fields.depend_on_order = true;
                let state = (measure.kind == MeasureKind::TimeInState).then_some(arguments[0]);
                let (mut measure, weight) = (*measure, arguments.get(1).copied());
                let sampled = wiring.sampled_cell(field, &mut measure)?;
                let further = [state, weight, sampled].into_iter().flatten();
                fields.measures.push(MeasurePlan {
                    output,
                    account: selection.cells.iter().copied().chain(further).collect(),
                    selection,
                    lane,
                    value: arguments[0],
                    weight,
                    sampled,
                    measure,
                });
                continue;
            }
            Function::Custom(custom) => {
                fields.depend_on_order = true;
                let has_lower = custom.lower.is_some() || custom.empty.is_some();
                Work::Custom {
                    combine: helpers.combine(index),
                    lower: has_lower.then(|| helpers.lower(index)),
                }
            }
            Function::Aggregate(function, settings) => {
                let partial = start(wiring, field, function, *settings)?;
                let goes_by_time = arguments.len() == 1;
                if goes_by_time && function.has(aggregate::Role::Coordinate) {
                    key = Some(KeyBy::Time);
                }
                if goes_by_time && partial.function().has(aggregate::Role::Key) {
                    // A state's key is the time alone, so that it merges with any other.
                    let by_order = has_order && !field.state && lane.is_none();
                    fields.has_order_key |= by_order;
                    key = Some(if by_order { KeyBy::Order } else { KeyBy::Time });
                }
                let mut cells = arguments.iter().chain(&selection.cells);
                if (function.has(aggregate::Role::Array) || function.has(aggregate::Role::State))
                    && cells.all(|cell| wiring.is_of_row(*cell))
                {
                    fields.parsing.push(fields.aggregates.len());
                }
                Work::Builtin(partial)
            }
        };
        fields.aggregates.push(AggregatePlan {
            output,
            lane,
            selection,
            arguments,
            key,
            work,
            nulls_by_default: matches!(
                field.function,
                Function::Aggregate(
                    _,
                    Settings {
                        include_nulls: None,
                        ..
                    }
                )
            ),
        });
    }
    Ok(fields)
}

/// Groups the aggregates that read the same rows of the same first input, and so can share work.
pub(super) fn by_input(aggregates: &[AggregatePlan]) -> Vec<Vec<usize>> {
    let input = |index: usize| {
        let field = &aggregates[index];
        let custom = matches!(field.work, Work::Custom { .. }).then_some(index);
        (
            &field.selection,
            field.arguments.first(),
            custom,
            field.lane,
        )
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for index in 0..aggregates.len() {
        match (groups.iter_mut()).find(|group| input(group[0]) == input(index)) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    groups
}

/// The least and greatest of a time field that is text go by instant, as first and last do.
fn start(
    wiring: &Wiring,
    field: &Field,
    function: &aggregate::Function,
    settings: Settings,
) -> Result<Box<dyn Partial>> {
    let input = field
        .inputs
        .first()
        .map(|term| wiring.definition.input(term));
    let is_text_time = (input.transpose()?)
        .is_some_and(|input| wiring.is_time(input) && input.column.class.may_be_text());
    let by_time = match function.name {
        "min" if is_text_time && !field.state => aggregate::Function::named("first"),
        "max" if is_text_time && !field.state => aggregate::Function::named("last"),
        _ => None,
    };
    Ok(by_time.unwrap_or(function).start(settings))
}
