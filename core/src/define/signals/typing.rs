//! Types each signal as a text column is typed, but from its own good samples alone.

use std::collections::BTreeSet;

use super::staging::Meaning;
use crate::base::Class;
use crate::base::missing::MissingMarks;
use crate::base::sql::{self, Name, quote};
use crate::config::{Signal, Signals, Term, suggest, tag_name};
use crate::define::rewrite::Need;
use crate::define::scope::Scope;
use crate::define::{Demands, Profile};
use crate::model::{self, Definition, Input, NumberInSql, Reading, Role, SignalInputs, Tags};
use crate::{Error, Result, Value};

/// So many of the tags that no signal has are kept, to suggest one.
const MOST_STRANGERS: usize = 1000;
const MOST_NAMED_IN_A_WARNING: usize = 5;

/// What is being found out about one signal.
struct Study {
    inputs: SignalInputs,
    /// `None` where its type is known without any value.
    profile: Option<Profile>,
    has_row: bool,
    marks: MissingMarks,
}

impl Study {
    fn is_done(&self) -> bool {
        self.has_row && self.profile.is_none_or(|profile| profile.is_sure())
    }
}

pub fn type_signals(
    scope: &Scope,
    config: &Signals,
    rows: &Name,
    known: Option<&Definition>,
    definition: &Definition,
) -> Result<Vec<SignalInputs>> {
    let (demands, mut studies) = (demands(scope, config), Vec::new());
    for (place, signal) in config.list.iter().enumerate() {
        let mut study = begin(scope, (place, signal), demands[place], definition)?;
        study.has_row = known.is_some() || config.tag_field.is_none();
        let earlier = known.and_then(|known| known.signals.as_ref());
        let mut earlier = earlier
            .iter()
            .flat_map(|earlier| &earlier.signals)
            .map(|x| &x.typed);
        let is_kept = |earlier: &&Input| {
            let (is_number, typed) = (earlier.column.class.is_number(), &study.inputs.typed);
            let has_same_marks =
                known.is_some_and(|x| x.config["missing"] == scope.config.json["missing"]);
            earlier.key == typed.key
                && earlier.verbatim == typed.verbatim
                && (is_number || (!demands[place].is_number && has_same_marks))
        };
        if let Some(earlier) = earlier.find(is_kept).filter(|_| study.profile.is_some()) {
            (study.inputs.typed, study.profile) = (earlier.clone(), None);
        }
        studies.push(study);
    }
    if !studies.iter().all(Study::is_done) {
        look_at_samples(scope, config, rows, definition, &mut studies)?;
    }
    let terms = scope
        .staging
        .terms
        .values()
        .filter(|staged| staged.bare.is_none());
    let in_sql: BTreeSet<_> = terms.flat_map(|staged| staged.signals()).collect();
    let conclude = |(
        place,
        Study {
            mut inputs,
            profile,
            ..
        },
    )| {
        let typed = &mut inputs.typed;
        if let Some(profile) = profile {
            typed.stored = profile.stored();
            if profile.class() != typed.column.class {
                typed.column = scope.host.column(&typed.column.name, profile.class());
            }
        }
        typed.in_sql = Some(NumberInSql::Integer)
            .filter(|_| in_sql.contains(&place) && is_whole(scope, typed));
        inputs
    };
    Ok(studies.into_iter().enumerate().map(conclude).collect())
}

/// Whether SQL that reads it is bound to integers, as it is for a column of text.
pub fn is_whole(scope: &Scope, input: &Input) -> bool {
    input.is_converted() && scope.reader().is_whole(input.column.class)
}

/// What the config wants of each signal.
fn demands(scope: &Scope, config: &Signals) -> Vec<Demands> {
    let mut demands = vec![Demands::default(); config.list.len()];
    for (meaning, need) in &scope.staging.needs {
        if let Meaning::Signal(signal) | Meaning::Previous(signal) = *meaning {
            demands[signal].is_number |= *need == Need::Number;
            demands[signal].is_ordered |= *need == Need::Order;
        }
    }
    for (term, role) in model::uses(scope.config) {
        if let Some(signal) = scope
            .staging
            .terms
            .get(&term.path)
            .and_then(|staged| staged.bare)
        {
            demands[signal].is_number |= matches!(role, Role::Number | Role::Integer);
            demands[signal].is_ordered |= role == Role::Extreme;
        }
    }
    for (place, demands) in demands.iter_mut().enumerate() {
        demands.is_number |= declared(scope, place) == Some(true);
    }
    demands
}

/// Whether `field_types` calls a signal, or else its column, a number or text.
fn declared(scope: &Scope, signal: usize) -> Option<bool> {
    let types = || scope.config.field_types.iter();
    let own = types().find(|(term, _)| scope.staging.signal_named(&term.text) == Some(signal));
    let column = scope.field(&scope.staging.samples[signal].value).ok();
    let is_column = |term: &Term| {
        scope.staging.signal_named(&term.text).is_none() && scope.find(&term.text, None) == column
    };
    let of_column = || types().find(|(term, _)| column.is_some() && is_column(term));
    own.or_else(of_column).map(|(_, is_number)| *is_number)
}

fn begin(
    scope: &Scope,
    (place, signal): (usize, &Signal),
    demands: Demands,
    definition: &Definition,
) -> Result<Study> {
    let terms = &scope.staging.samples[place];
    let position = |term: &Option<Term>| term.as_ref().map(|x| definition.position(x)).transpose();
    let value = definition.position(&terms.value)?;
    let input = &definition.inputs[value];
    let is_loose = input.stored.may_be_text()
        || (input.stored.is_number() && scope.host.is_dynamically_typed());
    let verbatim = is_loose && declared(scope, place) == Some(false);
    let column = match input.stored {
        class if verbatim && class.is_number() => scope.host.column(&signal.name, Class::Any),
        class if class != input.column.class => scope.host.column(&signal.name, class),
        _ => input.column.named(&signal.name),
    };
    let typed = Input {
        key: format!(
            "signal:{}",
            serde_json::json!([signal.name, signal.tags, signal.value.text])
        ),
        stored: column.class,
        column,
        in_source: false,
        verbatim,
        in_sql: None,
        missing: Vec::new(),
        shortcut: None,
        ..input.clone()
    };
    let missing = scope.marks_of_signal(place, input);
    Ok(Study {
        marks: MissingMarks::new(&missing, scope.config.decimal),
        profile: (is_loose && !verbatim).then(|| Profile::new(input.stored, demands)),
        has_row: false,
        inputs: SignalInputs {
            when: position(&terms.when)?,
            good: position(&terms.good)?,
            value,
            marked: position(&terms.marked)?,
            missing,
            typed,
        },
    })
}

/// Reads rows until none can change a type, and each signal has had one.
fn look_at_samples(
    scope: &Scope,
    signals: &Signals,
    rows: &Name,
    definition: &Definition,
    studies: &mut [Study],
) -> Result<()> {
    let (config, inputs) = (scope.config, &definition.inputs);
    let position = |term: &Option<Term>| term.as_ref().map(|x| definition.position(x)).transpose();
    let (time, tag) = (position(&config.time_field)?, position(&signals.tag_field)?);
    let tags = tag.map(|input| Tags::new(input, &signals.list));
    let of_samples = studies
        .iter()
        .flat_map(|x| [x.inputs.when, x.inputs.good, Some(x.inputs.value)]);
    let read: BTreeSet<_> = of_samples.chain([time, tag]).flatten().collect();
    let select = |(at, input): (_, &Input)| match read.contains(&at) {
        true => quote(&input.selected),
        false => "NULL".to_owned(),
    };
    let query = format!(
        "SELECT {} FROM {rows}",
        sql::list(inputs.iter().enumerate().map(select))
    );
    let marks = read.iter().filter(|at| !inputs[**at].missing.is_empty());
    let marks = Vec::from_iter(
        marks.map(|at| (*at, MissingMarks::new(&inputs[*at].missing, config.decimal))),
    );
    let (every, mut strangers) = (Vec::from_iter(0..studies.len()), BTreeSet::new());
    let mut left = studies.iter().filter(|study| !study.is_done()).count();
    scope.host.query(&query, &[], &mut |row| {
        for (at, marks) in &marks {
            if marks.has(&row[*at]) {
                row[*at] = Value::Null;
            }
        }
        let own = tags
            .as_ref()
            .map_or(&every[..], |tags| tags.signals(tags.of(&row[tags.cell])));
        if let Some(tag) = tag.filter(|_| own.is_empty() && strangers.len() < MOST_STRANGERS) {
            strangers.insert(tag_name(&row[tag]));
        }
        let holds = |input: Option<usize>| {
            input.is_none_or(|input| {
                let mut condition = row[input].clone();
                Reading::Condition
                    .apply(&mut condition, config.decimal)
                    .is_ok()
                    && model::is_set(&condition)
            })
        };
        let mut has_time = None;
        for place in own {
            let study = &mut studies[*place];
            if study.is_done() {
                continue;
            }
            study.has_row = true;
            let is_timed = |at: usize| config.times.read(&row[at]).is_ok_and(|time| time.is_some());
            if let Some(profile) = &mut study.profile
                && holds(study.inputs.when)
                && holds(study.inputs.good)
                && !study.marks.has(&row[study.inputs.value])
                && *has_time.get_or_insert_with(|| time.is_none_or(is_timed))
            {
                profile.see(&row[study.inputs.value], config.decimal);
            }
            left -= usize::from(study.is_done());
        }
        Ok(left > 0)
    })?;
    let absent = signals
        .list
        .iter()
        .zip(&*studies)
        .filter(|(_, study)| !study.has_row);
    let absent: Vec<_> = absent.map(|(signal, _)| signal).collect();
    if !absent.is_empty() && (absent.len() < studies.len() || !strangers.is_empty()) {
        scope.host.warn(&no_rows(&absent, &strangers));
    }
    Ok(())
}

/// A slip in a tag gives only NULLs, which look like a quiet machine.
fn no_rows(absent: &[&Signal], strangers: &BTreeSet<String>) -> Error {
    let tags = absent.iter().flat_map(|signal| &signal.tags);
    let mut named: Vec<_> = tags.map(|tag| Value::from(tag.as_str()).quoted()).collect();
    if named.len() > MOST_NAMED_IN_A_WARNING {
        let more = format!("or {} more", named.len() - MOST_NAMED_IN_A_WARNING);
        named.splice(MOST_NAMED_IN_A_WARNING.., [more]);
    }
    let warning = Error::invalid(format!("no row has the tag {} yet", sql::list(named)));
    let warning = warning.with_hint("A tag must match exactly, also in its case.");
    let first = absent[0].tags.first().map_or("", String::as_str);
    suggest(warning, first, strangers.iter().map(String::as_str)).within(&absent[0].path)
}
