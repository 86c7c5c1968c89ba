//! Gives each field its lane, and each term that reads signals its staged cell.

use std::collections::BTreeSet;

use super::{
    Argument, Gate, Lane, SignalPlan, SignalsDefinition, SignalsPlan, Source, StagedColumn,
    StagedInput, Tags,
};
use crate::base::imported::DecimalMark;
use crate::base::missing::MissingMarks;
use crate::config::{Field, Function, Measure, Signals, Term, Windowing};
use crate::model::{Definition, Helpers, NumberInSql, Reading, Role, Wiring, corrupt, cut_terms};
use crate::{Result, Value};

/// More than there are ways to read one input, so that no cell of a row has the number of a staged one.
const READINGS: usize = 16;

/// What makes the entries of a lane: signals, whether any change does, and the inputs that must be known.
type LaneKey = (BTreeSet<usize>, bool, Vec<Source>);

/// The terms that are being wired.
#[derive(Default)]
enum Terms {
    /// Those that go by rows.
    #[default]
    Rows,
    /// Cuts by signals alone.
    Cuts(Gate),
    Lane(usize),
}

pub struct SignalWiring<'a> {
    stored: &'a SignalsDefinition,
    plan: SignalsPlan,
    keys: Vec<LaneKey>,
    terms: Terms,
    first_cell: usize,
    /// For each staged cell, its lane if it has one, and its place there or on the timeline.
    cells: Vec<(Option<usize>, usize)>,
}

impl<'a> Wiring<'a> {
    /// Wires the samples and the arguments of the SQL.
    pub(in crate::model) fn add_signals(
        &mut self,
        config: &Signals,
        decimal: DecimalMark,
        helpers: &Helpers,
    ) -> Result<()> {
        let Definition {
            inputs,
            signals,
            tables,
            ..
        } = self.definition;
        let stored =
            (signals.as_deref()).filter(|stored| fits(stored, config, inputs.len(), tables.len()));
        let stored = stored.ok_or_else(|| corrupt("signals of another config"))?;
        let tag = stored.tag.map(|input| self.add(input, Reading::Tag, None));
        let mut signals = Vec::new();
        for (signal, inputs) in config.list.iter().zip(&stored.signals) {
            let mut condition = |input: Option<usize>, term: &Option<Term>| {
                let place = term.as_ref().map(|term| term.path.clone());
                input.map(|input| self.add(input, Reading::Condition, place))
            };
            signals.push(SignalPlan {
                place: format!("signal {}", Value::from(&*signal.name).quoted()),
                when: condition(inputs.when, &signal.when),
                good: condition(inputs.good, &signal.good),
                marked: condition(inputs.marked, &None),
                marks: (!inputs.missing.is_empty())
                    .then(|| MissingMarks::new(&inputs.missing, decimal)),
                value: self.add(inputs.value, Reading::Raw, None),
                needs_value: tag.is_none() && inputs.when.is_none(),
                reading: match inputs.typed.in_sql {
                    Some(NumberInSql::Integer) => Reading::Integer,
                    _ => Reading::of(&inputs.typed, Role::Key),
                },
                uses: Vec::new(),
                max_hold: signal.max_hold,
                min_duration: signal.min_duration.clone(),
                sample_lanes: Vec::new(),
                change_lanes: Vec::new(),
                argument: None,
                previous_argument: None,
            });
        }
        // A signal that nothing reads must keep no window from being complete.
        let read: BTreeSet<_> = stored.staged.iter().flat_map(|x| &x.signals).collect();
        for (_, unread) in (signals.iter_mut().enumerate()).filter(|(at, _)| !read.contains(at)) {
            (unread.max_hold, unread.min_duration) = (None, None);
        }
        let sampled = signals.len();
        signals.extend(stored.clocks.iter().map(|_| SignalPlan::clock()));
        let has_sql = stored.staged.iter().any(|input| input.result.is_some());
        let mut plan = SignalsPlan {
            tags: tag.map(|cell| Tags::new(cell, &config.list)),
            every: (0..sampled).collect(),
            clocks: (sampled..).zip(stored.clocks.iter().copied()).collect(),
            signals,
            view: has_sql.then(|| helpers.signals()),
            arguments: Vec::new(),
            steady: Vec::new(),
            lanes: Vec::new(),
            columns: Vec::new(),
            keeps_rows: false,
            cuts: false,
            hold_until_now: config.hold_until_now,
        };
        for (place, argument) in stored.arguments.iter().enumerate() {
            let mut cell = |at: usize| self.add(at, Reading::of(&inputs[at], Role::Key), None);
            let argument = match *argument {
                Argument::Steady(input) => {
                    Argument::Steady(place_in(&mut plan.steady, cell(input)))
                }
                Argument::Row(input) => Argument::Row(cell(input)),
                Argument::Signal(signal) => {
                    plan.signals[signal].argument = Some(place);
                    *argument
                }
                Argument::Previous(signal) => {
                    plan.signals[signal].previous_argument = Some(place);
                    *argument
                }
            };
            plan.arguments.push(argument);
        }
        self.signals = Some(SignalWiring {
            stored,
            plan,
            keys: Vec::new(),
            terms: Terms::Rows,
            first_cell: READINGS * (inputs.len() + 1),
            cells: Vec::new(),
        });
        Ok(())
    }

    /// What each of some terms reads of the signals, or `None` if one reads a row's own fields.
    fn reads<'t>(
        &self,
        terms: impl IntoIterator<Item = &'t Term>,
    ) -> Result<Option<Vec<Option<&'a StagedInput>>>> {
        let (Some(signals), mut all) = (&self.signals, Vec::new()) else {
            return Ok(None);
        };
        for term in terms {
            let position = self.definition.position(term)?;
            match signals.staged(position) {
                Some(staged) if !staged.reads_row => all.push(Some(staged)),
                None if signals.stored.steady.contains(&position) => all.push(None),
                _ => return Ok(None),
            }
        }
        Ok(Some(all))
    }

    /// The terms that come next are the window's.
    pub(in crate::model) fn begin_cuts(&mut self, window: &Windowing) -> Result<()> {
        let flags = cut_terms(window)
            .into_iter()
            .flatten()
            .map(|(term, _)| term);
        let terms: Vec<_> = flags.chain(window.keys()).collect();
        let read = signals_of(&self.reads(terms.iter().copied())?.unwrap_or_default());
        let Some(signals) = &mut self.signals else {
            return Ok(());
        };
        let (plan, read) = (&mut signals.plan, Vec::from_iter(read));
        plan.cuts = match window {
            Windowing::Boundary { .. } => read.iter().any(|signal| *signal < plan.every.len()),
            _ => !read.is_empty(),
        };
        plan.keeps_rows =
            matches!(window, Windowing::Count { .. }) || !(plan.cuts || terms.is_empty());
        signals.terms = match window {
            _ if !plan.cuts => Terms::Rows,
            Windowing::Boundary { .. } => Terms::Cuts(Gate::Sample(read)),
            // Where both hold on, each row of another tag would close a span and open the next.
            Windowing::Span {
                closes: Some(_), ..
            } => Terms::Cuts(Gate::Change(read)),
            _ => Terms::Cuts(Gate::Always),
        };
        Ok(())
    }

    /// The terms that come next are read from each row.
    pub(in crate::model) fn begin_rows(&mut self) {
        (self.signals.iter_mut()).for_each(|signals| signals.terms = Terms::Rows);
    }

    /// The terms that come next are those of a field. Gives its lane, unless it goes by rows.
    pub(in crate::model) fn begin_field(&mut self, field: &Field) -> Result<Option<usize>> {
        let reads = self.reads(field.terms())?;
        let is_measure = matches!(field.function, Function::Measure(_));
        let sampled = self.signals.as_ref().map_or(0, |x| x.plan.every.len());
        let has_samples = |read: &BTreeSet<usize>| read.first().is_some_and(|x| *x < sampled);
        let reads = reads.filter(|reads| is_measure || has_samples(&signals_of(reads)));
        let Some((signals, reads)) = self.signals.as_mut().zip(reads) else {
            if let Some(signals) = &mut self.signals {
                signals.plan.keeps_rows |= !matches!(field.function, Function::Duration);
                signals.terms = Terms::Rows;
            }
            return Ok(None);
        };
        let inputs = &reads[..field.inputs.len()];
        let key = match signals_of(inputs) {
            _ if is_measure => (signals_of(&reads), true, Vec::new()),
            // A count has no input, and goes by the samples of its filter and groups.
            read if !has_samples(&read) => (signals_of(&reads), false, Vec::new()),
            read => (
                read,
                false,
                inputs.iter().flatten().map(|x| source_of(x)).collect(),
            ),
        };
        let is_shared = is_measure || key.2.len() == inputs.len();
        let found = signals
            .keys
            .iter()
            .position(|other| is_shared && *other == key);
        let lane = found.unwrap_or_else(|| signals.add_lane(key, inputs.len(), is_shared));
        signals.terms = Terms::Lane(lane);
        Ok(Some(lane))
    }

    /// The staged cell for an input, unless the cell of a row serves.
    pub(in crate::model) fn staged_cell(
        &mut self,
        term: &Term,
        position: usize,
        reading: Reading,
    ) -> Option<usize> {
        let signals = self.signals.as_ref()?;
        let (source, gate) = match (signals.staged(position), &signals.terms) {
            (None, Terms::Rows) => return None,
            (None, _) => {
                let cell = self.add(position, reading, term.is_sql().then(|| term.path.clone()));
                let steady = &mut self.signals.as_mut()?.plan.steady;
                (Source::Steady(place_in(steady, cell)), Gate::Always)
            }
            (Some(x), _) if x.reads_previous => (source_of(x), Gate::Sample(x.signals.clone())),
            (Some(staged), _) => (source_of(staged), Gate::Always),
        };
        let signals = self.signals.as_mut()?;
        if let Source::Signal(signal) = source {
            place_in(&mut signals.plan.signals[signal].uses, reading);
        }
        Some(signals.add_column(StagedColumn {
            gate: match (&signals.terms, gate) {
                (Terms::Cuts(gate), Gate::Always) => gate.clone(),
                (_, gate) => gate,
            },
            source,
            reading,
            place: term.path.clone(),
        }))
    }

    /// For a measure of signals, the cell that says whether its input has a sample, if that matters. A
    /// line ends where the signal's hold does.
    pub(in crate::model) fn sampled_cell(
        &mut self,
        field: &Field,
        measure: &mut Measure,
    ) -> Result<Option<usize>> {
        let read = Vec::from_iter(signals_of(
            &self.reads(&field.inputs[..1])?.unwrap_or_default(),
        ));
        let is_counter = measure.kind == crate::config::MeasureKind::Increase;
        let Some(
            signals @ SignalWiring {
                terms: Terms::Lane(_),
                ..
            },
        ) = &mut self.signals
        else {
            return Ok(None);
        };
        if let ([signal], true) = (&read[..], measure.is_linear) {
            let signal = &signals.plan.signals[*signal];
            measure.max_gap = signal.max_hold.filter(|_| signal.min_duration.is_none());
        }
        Ok((measure.is_linear || is_counter).then(|| {
            signals.add_column(StagedColumn {
                source: Source::True,
                gate: Gate::Sample(read),
                reading: Reading::Flag,
                place: String::new(),
            })
        }))
    }

    /// Whether a cell is one of a row, and so is there when the row is read.
    pub(in crate::model) fn is_of_row(&self, cell: usize) -> bool {
        cell < self.cells.len()
    }
}

impl<'a> SignalWiring<'a> {
    fn staged(&self, position: usize) -> Option<&'a StagedInput> {
        let staged = &self.stored.staged;
        (staged
            .binary_search_by_key(&position, |staged| staged.input)
            .ok())
        .map(|at| &staged[at])
    }

    fn add_lane(&mut self, key: LaneKey, inputs: usize, is_shared: bool) -> usize {
        let (lane, is_for_measures) = (self.plan.lanes.len(), key.1);
        for signal in &key.0 {
            let signal = &mut self.plan.signals[*signal];
            match is_for_measures {
                true => signal.change_lanes.push(lane),
                false => signal.sample_lanes.push(lane),
            }
        }
        self.plan.lanes.push(Lane {
            columns: Vec::new(),
            required: if is_for_measures { 0 } else { inputs },
            is_for_measures,
        });
        // No other field has a key without signals that is not for measures.
        self.keys
            .push(if is_shared { key } else { LaneKey::default() });
        lane
    }

    fn add_column(&mut self, column: StagedColumn) -> usize {
        let (lane, columns, required) = match self.terms {
            Terms::Lane(lane) => {
                let Lane {
                    columns, required, ..
                } = &mut self.plan.lanes[lane];
                (Some(lane), columns, *required)
            }
            _ => (None, &mut self.plan.columns, 0),
        };
        let is_same = |other: &StagedColumn| {
            (&other.source, &other.gate, other.reading)
                == (&column.source, &column.gate, column.reading)
        };
        let found = columns
            .iter()
            .position(is_same)
            .filter(|_| columns.len() >= required);
        let place = found.unwrap_or(columns.len());
        columns.extend(found.is_none().then_some(column));
        self.first_cell + place_in(&mut self.cells, (lane, place))
    }

    /// The plan, and the place of each staged cell among the columns of its lane, or of the timeline.
    pub fn finish(
        self,
    ) -> (
        SignalsPlan,
        impl Iterator<Item = (usize, bool, usize)> + use<>,
    ) {
        let cells = (self.first_cell..).zip(self.cells);
        (
            self.plan,
            cells.map(|(cell, (lane, place))| (cell, lane.is_some(), place)),
        )
    }
}

fn place_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter()
        .position(|other| *other == item)
        .unwrap_or_else(|| {
            list.push(item);
            list.len() - 1
        })
}

fn signals_of(reads: &[Option<&StagedInput>]) -> BTreeSet<usize> {
    (reads
        .iter()
        .flatten()
        .flat_map(|staged| &staged.signals)
        .copied())
    .collect()
}

fn source_of(staged: &StagedInput) -> Source {
    (staged.result).map_or_else(|| Source::Signal(staged.signals[0]), Source::Result)
}

/// Whether all the places in a stored definition exist.
fn fits(stored: &SignalsDefinition, config: &Signals, inputs: usize, tables: usize) -> bool {
    let count = config.list.len() + stored.clocks.len();
    let of_samples =
        (stored.signals.iter()).flat_map(|x| [Some(x.value), x.when, x.good, x.marked]);
    let fits_argument = |argument: &Argument| match *argument {
        Argument::Signal(signal) | Argument::Previous(signal) => signal < count,
        Argument::Steady(input) | Argument::Row(input) => input < inputs,
    };
    let fits_staged =
        |x: &StagedInput| !x.signals.is_empty() && x.signals.iter().all(|x| *x < count);
    stored.signals.len() == config.list.len()
        && stored.clocks.iter().all(|table| *table < tables)
        && (of_samples.chain([stored.tag]).flatten()).all(|input| input < inputs)
        && stored.arguments.iter().all(fits_argument)
        && stored.staged.iter().all(fits_staged)
}
