//! A config wired to its source: which cells a row has, and which of them each part reads.

mod cell;
mod definition;
mod derived;
mod field;
mod layout;
mod limits;
mod order;
mod output;
mod row;
mod sharding;
mod shortcut;
mod signals;
mod stream_definition;
mod table;
mod wanted;

pub use cell::{Reading, number_in_sql};
pub(crate) use cell::{Role, is_set};
pub(crate) use definition::corrupt;
pub use definition::{Definition, Helpers, Input, NumberInSql};
pub(crate) use derived::DerivedPlan;
pub use derived::{DerivedDefinition, Origin, WindowValue};
pub(crate) use field::{AggregatePlan, MeasurePlan, Selection, Work, input_roles};
pub use layout::Slot;
pub(crate) use layout::{class_of_times, layout, window_layout};
pub(crate) use limits::{ALL_TIMES, Limits, Times};
pub use order::Order;
pub(crate) use output::Output;
pub use row::Row;
pub(crate) use row::{Cells, Fault, KeyBy};
pub use sharding::{Part, Place, Shard, Sharding};
pub(crate) use shortcut::Comparison;
pub use shortcut::{Shortcut, Test};
pub(crate) use signals::SignalPlan;
pub use signals::{Argument, SignalInputs, SignalsDefinition, StagedInput};
pub(crate) use signals::{Gate, SignalsPlan, Source, StagedColumn, Tags, is_nan};
pub use stream_definition::StreamDefinition;
pub(crate) use table::Probe;
pub use table::TableDefinition;
pub use wanted::{Bound, Equality, Wanted};

use crate::base::Class;
use crate::base::missing::MissingMarks;
use crate::base::sql::{self, Name};
use crate::config::{Config, Term, Windowing};
use crate::{Result, Value};

/// One value of a row.
#[derive(Debug)]
pub(crate) struct Cell {
    /// Its place among the definition's inputs, or `None` for a stream's count of arrivals.
    pub input: Option<usize>,
    pub reading: Reading,
    /// How an error names it.
    pub place: String,
}

/// A cell that the engine reads, which is a column of each batch.
#[derive(Debug)]
pub(crate) struct BatchColumn {
    pub cell: usize,
    pub reading: Reading,
    /// What a scan makes of the column that it selects in the cell's place.
    pub comparison: Option<Comparison>,
}

/// A required field or a precondition.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub cell: usize,
    must_be_true: bool,
    complaint: String,
}

/// A view or stream, ready to run. It never changes. A `usize` here is the place of a cell in a row.
pub struct Plan {
    /// The config.
    pub config: Config,
    /// What is stored.
    pub definition: Definition,
    /// The tables and views behind it.
    pub helpers: Helpers,
    /// What each output column holds.
    pub slots: Vec<Slot>,
    pub(crate) cells: Vec<Cell>,
    /// The cells that come with marks for missing values in them.
    pub(crate) missing: Vec<(usize, MissingMarks)>,
    pub(crate) time: Option<usize>,
    pub(crate) partition: Vec<usize>,
    /// The zone of the partition's grid, where a field gives it.
    pub(crate) zone: Option<usize>,
    pub(crate) order: Vec<usize>,
    /// A cycle's flag, or a span's `opens`.
    pub(crate) flag: Option<usize>,
    pub(crate) closes: Option<usize>,
    pub(crate) keys: Vec<usize>,
    /// Those three together.
    pub(crate) cuts: Vec<usize>,
    pub(crate) signals: Option<Box<SignalsPlan>>,
    /// The fields' inputs.
    values: Vec<usize>,
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) aggregates: Vec<AggregatePlan>,
    pub(crate) measures: Vec<MeasurePlan>,
    pub(crate) durations: Vec<Output>,
    pub(crate) derived: Option<DerivedPlan>,
    /// The aggregates that parse their input, by their place in `aggregates`.
    pub(crate) parsing: Vec<usize>,
    /// Whether first and last need `order_by` in their key.
    has_order_key: bool,
    /// Whether rows of one time give the same result in any order, and one by one.
    pub(crate) ignores_ties: bool,
    /// The lookups that a scan does itself.
    pub(crate) probes: table::Probes,
    pub(crate) batch_columns: Vec<BatchColumn>,
    /// For each cell, its place among the `batch_columns`.
    column_places: Vec<usize>,
    /// The places in `aggregates` of those that share their selection and first input.
    pub(crate) by_input: Vec<Vec<usize>>,
    /// Whether a text time without an offset shows the clock of UTC.
    pub(crate) reads_iso_in_utc: bool,
}

/// Each term of a config, with what it is used for.
pub(crate) fn uses(config: &Config) -> Vec<(&Term, Role)> {
    let mut uses = Vec::new();
    let mut add = |terms, role| uses.extend(<[Term]>::iter(terms).map(|term| (term, role)));
    add(config.time_field.as_slice(), Role::Time);
    add(&config.partition_by, Role::Key);
    add(config.zone_field.as_slice(), Role::Key);
    add(&config.order_by, Role::Ordered);
    add(config.window.keys(), Role::Key);
    add(&config.required_fields, Role::Key);
    add(&config.preconditions, Role::Condition);
    for field in &config.fields {
        add(field.filter.as_slice(), Role::Condition);
        add(field.group_by.as_slice(), Role::Key);
    }
    uses.extend(cut_terms(&config.window).into_iter().flatten());
    uses.extend(config.fields.iter().flat_map(input_roles));
    uses
}

/// The terms that give a window's flag and its `closes`.
pub(crate) fn cut_terms(window: &Windowing) -> [Option<(&Term, Role)>; 2] {
    match window {
        Windowing::Boundary { field, .. } => [Some((field, Role::Flag)), None],
        Windowing::Span { opens, closes, .. } => {
            [Some(opens), closes.as_ref()].map(|term| Some((term?, Role::Condition)))
        }
        _ => [None, None],
    }
}

/// Hands out cells, one for each input and way of reading it.
struct Wiring<'a> {
    definition: &'a Definition,
    time: Option<&'a Input>,
    cells: Vec<Cell>,
    signals: Option<signals::SignalWiring<'a>>,
}

impl Wiring<'_> {
    fn cell(&mut self, term: &Term, role: Role) -> Result<usize> {
        let position = self.definition.position(term)?;
        let input = &self.definition.inputs[position];
        // The time field's own text needs no second look.
        let is_text_time = self.is_time(input) && !input.column.class.is_number();
        let role = match role {
            Role::Ordered | Role::Extreme if is_text_time => Role::Key,
            role => role,
        };
        let (place, reading) = (
            term.is_sql().then(|| term.path.clone()),
            Reading::of(input, role),
        );
        let staged = self.staged_cell(term, position, reading);
        Ok(staged.unwrap_or_else(|| self.add(position, reading, place)))
    }

    fn is_time(&self, input: &Input) -> bool {
        self.time
            .is_some_and(|time| time.selected == input.selected)
    }

    fn add(&mut self, position: usize, reading: Reading, place: Option<String>) -> usize {
        let inputs = &self.definition.inputs;
        let is_same = |other: usize| inputs[other].selected == inputs[position].selected;
        let mut cells = self.cells.iter();
        let found =
            cells.position(|cell| cell.reading == reading && cell.input.is_some_and(is_same));
        found.unwrap_or_else(|| {
            let name = || Value::from(inputs[position].column.name.as_str()).quoted();
            self.cells.push(Cell {
                input: Some(position),
                reading,
                place: place.unwrap_or_else(|| format!("field {}", name())),
            });
            self.cells.len() - 1
        })
    }

    fn all(&mut self, terms: &[Term], role: Role) -> Result<Vec<usize>> {
        terms.iter().map(|term| self.cell(term, role)).collect()
    }

    fn optional(&mut self, term: Option<&Term>, role: Role) -> Result<Option<usize>> {
        term.map(|term| self.cell(term, role)).transpose()
    }

    fn requirements(&mut self, config: &Config) -> Result<Vec<Requirement>> {
        let mut requirements = Vec::new();
        for term in config.required_fields.iter().chain(&config.preconditions) {
            let (text, must_be_true) = (Value::from(term.text.as_str()).quoted(), term.is_sql());
            let (role, complaint) = match must_be_true {
                true => (
                    Role::Condition,
                    format!("the precondition {text} is not true"),
                ),
                false => (Role::Key, format!("the required field {text} is NULL")),
            };
            let cell = self.cell(term, role)?;
            requirements.push(Requirement {
                cell,
                must_be_true,
                complaint,
            });
        }
        Ok(requirements)
    }

    /// SQL sees NULL for text that is no number, so a cell of its own makes that row a bad one.
    fn check_numbers_in_sql(&mut self) {
        for (position, input) in self.definition.inputs.iter().enumerate() {
            let reading = match input.in_sql {
                Some(NumberInSql::Any) => Reading::of(input, Role::Number),
                Some(NumberInSql::Integer) => Reading::Integer,
                None => continue,
            };
            self.add(position, reading, None);
        }
    }

    fn cells_with_marks(&self, config: &Config) -> Vec<(usize, MissingMarks)> {
        let marks = |(index, cell): (usize, &Cell)| {
            let marks = &self.definition.inputs[cell.input?].missing;
            // A signal tells a mark from NULL, and so takes them out itself.
            (!marks.is_empty() && cell.reading != Reading::Raw)
                .then(|| (index, MissingMarks::new(marks, config.decimal)))
        };
        self.cells.iter().enumerate().filter_map(marks).collect()
    }

    /// Rows that arrive within one tick of the clock keep their order by a count.
    fn arrival_count(&mut self) -> usize {
        self.cells.push(Cell {
            input: None,
            reading: Reading::Number,
            place: String::new(),
        });
        self.cells.len() - 1
    }
}

impl Plan {
    /// Wires a definition whose helpers lie in `schema`.
    ///
    /// # Errors
    /// If the definition is damaged.
    pub fn new(definition: Definition, schema: &str) -> Result<Self> {
        let config = Config::from_json(definition.config.clone())?;
        definition.check_tables(&config)?;
        let helpers = Helpers {
            schema: schema.to_owned(),
            stem: definition.stem.clone(),
        };
        let time_input = config
            .time_field
            .as_ref()
            .map(|term| definition.input(term));
        let mut wiring = Wiring {
            definition: &definition,
            time: time_input.transpose()?,
            cells: Vec::new(),
            signals: None,
        };
        let time = wiring.optional(config.time_field.as_ref(), Role::Time)?;
        let partition = wiring.all(&config.partition_by, Role::Key)?;
        let zone = wiring.optional(config.zone_field.as_ref(), Role::Key)?;
        let order = match time {
            Some(_) => wiring.all(&config.order_by, Role::Ordered)?,
            None => vec![wiring.arrival_count()],
        };
        (config.signals.iter())
            .try_for_each(|signals| wiring.add_signals(signals, config.decimal, &helpers))?;
        wiring.begin_cuts(&config.window)?;
        let [flag, closes] = cut_terms(&config.window)
            .map(|used| used.map(|(term, role)| wiring.cell(term, role)).transpose());
        let (flag, closes) = (flag?, closes?);
        let keys = wiring.all(config.window.keys(), Role::Key)?;
        wiring.begin_rows();
        let requirements = wiring.requirements(&config)?;
        wiring.check_numbers_in_sql();
        let slots: Vec<_> = (layout(&config, &definition)?
            .into_iter()
            .map(|(slot, _)| slot))
        .collect();
        if slots.len() != definition.outputs.len() {
            return Err(corrupt("columns of another config"));
        }
        let fields = field::wire(&config, &mut wiring, &helpers, !order.is_empty())?;
        let cuts_by_time = matches!(
            config.window,
            Windowing::Time { .. } | Windowing::Session { .. } | Windowing::Calendar { .. }
        );
        let (signals, staged) = wiring.signals.take().map(|wired| wired.finish()).unzip();
        let mut plan = Self {
            probes: Default::default(),
            batch_columns: Vec::new(),
            column_places: Vec::new(),
            by_input: field::by_input(&fields.aggregates),
            missing: wiring.cells_with_marks(&config),
            cells: wiring.cells,
            time,
            partition,
            zone,
            order,
            flag,
            closes,
            signals: signals.map(Box::new),
            cuts: (flag.iter().chain(&closes).chain(&keys).copied()).collect(),
            keys,
            values: fields.values,
            requirements,
            parsing: fields.parsing,
            has_order_key: fields.has_order_key,
            ignores_ties: cuts_by_time && !fields.depend_on_order && config.signals.is_none(),
            reads_iso_in_utc: ["time_format", "input_zone"]
                .iter()
                .all(|key| config.json[key].is_null()),
            aggregates: fields.aggregates,
            measures: fields.measures,
            durations: fields.durations,
            derived: DerivedPlan::wire(&config, &definition, &helpers, &slots)?,
            config,
            definition,
            helpers,
            slots,
        };
        plan.choose_columns();
        plan.probes = plan.wire_probes();
        plan.wire_shortcuts()?;
        for (cell, is_in_lane, place) in staged.into_iter().flatten() {
            let before = if is_in_lane {
                0
            } else {
                plan.batch_columns.len()
            };
            plan.column_places.resize(cell, usize::MAX);
            plan.column_places.push(before + place);
        }
        Ok(plan)
    }

    /// Batches leave out the time and the partition as they are stored, where nothing else reads them.
    fn choose_columns(&mut self) {
        let selections = (self.aggregates.iter().map(|field| &field.selection))
            .chain(self.measures.iter().map(|field| &field.selection));
        let read: Vec<usize> = (selections.flat_map(|selection| selection.cells.clone()))
            .chain(self.requirements.iter().map(|required| required.cell))
            .chain([&self.values[..], &self.order, &self.cuts].concat())
            .chain(
                self.signals
                    .iter()
                    .flat_map(|signals| signals.carried_cells()),
            )
            .chain(self.zone)
            .collect();
        // A count window orders tied rows by all the cells in which they can differ.
        let parts_ties = |cell| {
            let class = self.input_of(cell).map(|input| input.column.class);
            let fixed = if self.time == Some(cell) {
                Class::Instant
            } else {
                Class::Text
            };
            matches!(self.config.window, Windowing::Count { .. }) && class != Some(fixed)
        };
        let names_row = |cell| self.time == Some(cell) || self.partition.contains(&cell);
        let is_read = |cell| read.contains(&cell) || !names_row(cell) || parts_ties(cell);
        let mut places = vec![usize::MAX; self.cells.len()];
        let mut columns = Vec::new();
        for cell in (0..self.cells.len()).filter(|cell| is_read(*cell)) {
            places[cell] = columns.len();
            let reading = self.cells[cell].reading;
            columns.push(BatchColumn {
                cell,
                reading,
                comparison: None,
            });
        }
        (self.batch_columns, self.column_places) = (columns, places);
    }

    /// The place among a batch's columns of a cell that the engine reads.
    #[inline]
    pub(crate) fn column_with(&self, cell: usize) -> usize {
        self.column_places[cell]
    }

    /// The signals of a config that has them.
    #[inline]
    pub(crate) fn stage(&self) -> &SignalsPlan {
        self.signals.as_ref().expect("the config has signals")
    }

    /// Whether a row is no signal's sample, and so counts as little as one that fails the filter.
    #[inline]
    pub(crate) fn passes_over(&self, stored: &Row) -> bool {
        (self.signals.as_ref()).is_some_and(|x| x.passes_over(&stored.cells, self.config.decimal))
    }

    /// The views that hold the SQL of custom aggregates and of outputs.
    pub(crate) fn custom_helpers(&self) -> impl Iterator<Item = &Name> {
        let custom = self.aggregates.iter().flat_map(|field| match &field.work {
            Work::Custom { combine, lower } => [Some(combine), lower.as_ref()],
            Work::Builtin(_) => [None, None],
        });
        let derived = self.derived.iter().map(|derived| &derived.view);
        let signals = self.signals.iter().flat_map(|signals| &signals.view);
        custom.flatten().chain(derived).chain(signals)
    }

    /// The input behind a cell.
    pub(crate) fn input_of(&self, cell: usize) -> Option<&Input> {
        Some(&self.definition.inputs[self.cells.get(cell)?.input?])
    }

    /// The input of the time field.
    pub(crate) fn time_input(&self) -> Option<&Input> {
        self.input_of(self.time?)
    }

    /// The helper view's columns for the cells, and then the `further` ones.
    pub(crate) fn select(&self, further: &[String]) -> Vec<String> {
        let input = |cell| self.input_of(cell).map(|input| sql::quote(&input.selected));
        let cells = (0..self.cells.len()).map(|cell| input(cell).unwrap_or("0".into()));
        let further = further.iter().map(|name| sql::quote(name));
        cells.chain(further).collect()
    }
}
