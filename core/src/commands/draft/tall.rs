//! Drafts `tags`, `signals` and their fields for a tall table.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde_json::{Map, Value as Json, json};

use super::survey::Survey;
use super::tags::Tag;
use super::{Draft, OWNER_NAMES, comma_error, hourly};
use crate::base::sql::{self, quote};
use crate::base::{Class, Column};
use crate::config::{Config, Signal, Term, tag_name};
use crate::define::matching;
use crate::define::tall::{Tall, place_among, words};
use crate::{Result, Value};

const MOST_SIGNALS: usize = 200;
/// With room for a suffix, within PostgreSQL's limit.
const LONGEST_NAME: usize = 48;

/// A name as it is written in SQL.
pub(super) fn in_sql(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && (name.chars()).all(|c| c.is_ascii_lowercase() || c == '_');
    if is_plain { name.into() } else { quote(name) }
}

/// All that a config takes from a row, but for its time and its signals' keys.
fn terms(config: &Config) -> Vec<&Term> {
    let uses = crate::model::uses(config).into_iter().map(|(term, _)| term);
    let computed = config.computed.iter().map(|(_, term)| term);
    let all = uses
        .chain(computed)
        .chain(&config.filter)
        .chain(&config.unused);
    all.filter(|term| term.path != "$.time_field").collect()
}

impl<'a> Draft<'a> {
    /// The table's shape, if the config calls it tall, or leaves that open and it looks so.
    pub(super) fn find_tall(&self) -> Result<Option<Tall>> {
        let columns: Vec<Column> =
            (self.surveys.iter().map(|survey| survey.column.clone())).collect();
        let place = |name: &Json| matching(name.as_str()?, self.surveys.iter().map(Survey::name));
        if let Some(tags) = self.settings.get("tags") {
            let values =
                place(&tags["value"]).map_or_else(|| Tall::values_among(&columns), |at| vec![at]);
            return Ok(place(&tags["field"]).map(|tag| Tall { tag, values }));
        }
        let read: Vec<_> = (terms(self.given).into_iter())
            .flat_map(|term| self.columns_of(term))
            .collect();
        let is_left_open = |tall: &Tall| {
            let mut own = tall.values.iter().chain([&tall.tag]);
            !self.settings.contains_key("signals")
                && self.surveys[tall.tag].values() > 0
                && own.all(|at| !read.contains(&self.surveys[*at].name()))
        };
        Ok(Tall::find(self.host, self.source, &columns)?.filter(is_left_open))
    }

    /// Completes the config of a tall table.
    pub(super) fn draft_signals(
        &mut self,
        tall: &Tall,
        time: Option<&Survey>,
        is_bare: bool,
    ) -> Result<()> {
        let (quality, mut tags) = self.survey_tags(tall, time)?;
        tags.retain(|tag| !tag.columns().is_empty());
        self.keep_commonest(&mut tags);
        self.propose_owners(tall, time)?;
        if let Some(fine) = self
            .surveys
            .iter()
            .find(|survey| words(survey.name()) == ["ns"])
        {
            self.settings
                .entry("order_by")
                .or_insert(json!([fine.name()]));
        }
        self.propose_order(time, Some(self.surveys[tall.tag].name()))?;

        let values: Vec<_> = tags.iter().map(value_of).collect();
        let count = |value: &&String| values.iter().filter(|other| other == value).count();
        let tag_column = self.surveys[tall.tag].name();
        let mut shared = match self.settings.shift_remove("tags") {
            Some(Json::Object(given)) => given,
            _ => Map::from_iter([("field".to_owned(), tag_column.into())]),
        };
        let has_value = shared.contains_key("value");
        if let Some(commonest) = values.iter().rev().max_by_key(count) {
            shared.entry("value").or_insert(commonest.as_str().into());
        }
        if let Some(quality) = quality {
            shared
                .entry("good")
                .or_insert(quality.condition(self.surveys).into());
        }
        let (mut signals, mut functions) = (Map::new(), Vec::new());
        for (tag, value) in tags.iter().zip(&values) {
            let name = self.signal_name(tag_column, &tag.value, &signals);
            let which = match &tag.value {
                Value::Int(n) => Json::from(*n),
                other => tag_name(other).into(),
            };
            let signal = match has_value || shared["value"] == *value {
                true => which,
                false => json!({"tag": which, "value": value}),
            };
            functions.push((name.clone(), self.function_for_tag(tag, &name)?));
            signals.insert(name, signal);
        }
        self.settings.insert("tags".into(), shared.into());
        self.settings.insert("signals".into(), signals.into());
        self.add_signal_fields(functions, is_bare);
        Ok(())
    }

    /// For signals that the config has, and no field reads.
    pub(super) fn complete_signals(
        &mut self,
        tall: Option<&Tall>,
        time: Option<&Survey>,
        is_bare: bool,
    ) -> Result<()> {
        let signals = self.given.signals.iter().flat_map(|signals| &signals.list);
        let unread: Vec<_> = signals
            .filter(|signal| !self.is_read(&signal.name))
            .collect();
        let tags = match tall.filter(|_| !unread.is_empty()) {
            Some(tall) => self.survey_tags(tall, time)?.1,
            None => Vec::new(),
        };
        let tags: HashMap<_, _> = tags.iter().map(|tag| (tag_name(&tag.value), tag)).collect();
        let function = |signal: &Signal| {
            let tag = signal.tags.iter().find_map(|name| tags.get(name))?;
            let column = self.column(&signal.value.text)?.name();
            let survey = tag
                .columns()
                .into_iter()
                .find(|survey| survey.name() == column)?;
            Some(tag.function(survey.holds_numbers()))
        };
        let functions = unread
            .iter()
            .map(|signal| (signal.name.clone(), function(signal).unwrap_or("last")));
        self.add_signal_fields(functions.collect(), is_bare);
        Ok(())
    }

    fn is_read(&self, signal: &str) -> bool {
        let is_it = |name: &str| matching(name, [signal].into_iter()).is_some();
        let fields = self.given.fields.iter();
        let terms = fields.flat_map(|field| {
            field
                .inputs
                .iter()
                .chain(&field.filter)
                .chain(&field.group_by)
        });
        (terms
            .chain(&self.given.unused)
            .chain(self.given.window.keys()))
        .any(|term| match &term.identifiers {
            None => is_it(&term.text),
            Some(names) => names.iter().any(|name| is_it(&name.name)),
        })
    }

    fn add_signal_fields(&mut self, functions: Vec<(String, &str)>, is_bare: bool) {
        if is_bare {
            // A signal has a value in an hour without rows too.
            let mut window = hourly();
            window["emit_empty"] = true.into();
            self.settings.insert("window".into(), window);
        }
        let unread = functions
            .into_iter()
            .filter(|(name, _)| !self.is_read(name));
        self.append_fields(unread.collect());
    }

    fn keep_commonest(&mut self, tags: &mut Vec<Tag>) {
        if tags.len() > MOST_SIGNALS {
            let note = format!(
                "The {MOST_SIGNALS} tags with the most samples, of {}.",
                tags.len()
            );
            self.settings.entry("description").or_insert(note.into());
            tags.sort_by_key(|tag| Reverse(tag.samples));
            tags.truncate(MOST_SIGNALS);
            tags.sort_by(|a, b| a.value.cmp(&b.value));
        }
    }

    /// Parts the rows by the columns that are named like machines, or else by a column of text in
    /// which two samples of one tag and time differ.
    fn propose_owners(&mut self, tall: &Tall, time: Option<&Survey>) -> Result<()> {
        if self.settings.contains_key("partition_by") {
            return Ok(());
        }
        let is_other = |(at, survey): &(usize, &Survey)| {
            *at != tall.tag && !tall.values.contains(at) && survey.values() > 0
        };
        let others = self
            .surveys
            .iter()
            .enumerate()
            .filter(is_other)
            .map(|(_, survey)| survey);
        let is_owner = |name: &&str| place_among(OWNER_NAMES, name).is_some();
        let mut owners: Vec<_> = others.clone().map(Survey::name).filter(is_owner).collect();
        let is_name = |survey: &&Survey| {
            let is_noted =
                |word: &String| ["quality", "status", "attributes", "context"].contains(&&**word);
            survey.column.class.may_be_text()
                && survey.holds_words()
                && !words(survey.name()).iter().any(is_noted)
        };
        for survey in others.filter(is_name) {
            let Some(time) = time.filter(|_| owners.is_empty()) else {
                break;
            };
            let keys = sql::list([self.surveys[tall.tag].name(), time.name()].map(quote));
            let (source, name) = (self.source, quote(survey.name()));
            let differs =
                format!("SELECT 1 FROM {source} GROUP BY {keys} HAVING count(DISTINCT {name}) > 1");
            owners.extend((!self.host.value(&differs, &[])?.is_null()).then(|| survey.name()));
        }
        if !owners.is_empty() {
            self.settings.insert("partition_by".into(), json!(owners));
        }
        Ok(())
    }

    /// A name that SQL needs no quotes for, and that hides nothing.
    fn signal_name(&self, column: &str, tag: &Value, signals: &Map<String, Json>) -> String {
        let mut name = words(&tag.to_string()).join("_");
        if !name.starts_with(char::is_alphabetic) || name.starts_with("window_") {
            let kind = words(column).concat();
            name = format!(
                "{}_{name}",
                kind.strip_suffix("id")
                    .filter(|kind| !kind.is_empty())
                    .unwrap_or(&kind)
            );
        }
        // A path's end says most.
        let start = name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME));
        let name = match start {
            0 => name,
            _ => format!("tag_{}", name[start..].trim_start_matches('_')),
        };
        let is_free = |name: &String| {
            !signals.contains_key(name)
                && self.column(name).is_none()
                && !self.is_computed(name)
                && name != "previous"
        };
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        ([name.clone()].into_iter().chain(numbered).find(is_free)).unwrap_or(name)
    }

    /// Also proposes the marks that the tag's samples have.
    fn function_for_tag(&mut self, tag: &Tag, name: &str) -> Result<&'static str> {
        let mut is_number = false;
        for survey in tag.columns() {
            if survey.holds_comma_numbers() && !self.settings.contains_key("decimal") {
                return Err(comma_error(survey));
            }
            let sure = survey.marks.sure();
            self.propose_marks(survey.name(), sure.clone());
            if survey.holds_numbers() || survey.holds_marked_numbers() {
                let own = survey
                    .marks
                    .all()
                    .into_iter()
                    .filter(|mark| !sure.contains(mark));
                self.propose_marks(name, own.collect());
                is_number = true;
            }
        }
        Ok(tag.function(is_number))
    }
}

/// The `value` of a tag's signal.
fn value_of(tag: &Tag) -> String {
    let mut columns = tag.columns();
    columns.sort_by_key(|survey| survey.column.class != Class::Float);
    match columns[..] {
        [only] => only.name().to_owned(),
        _ => format!(
            "coalesce({})",
            sql::list(columns.iter().map(|survey| in_sql(survey.name())))
        ),
    }
}
