//! What each tag of a tall table holds.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::Draft;
use super::survey::{Survey, each_row};
use crate::base::{Class, imported, memory};
use crate::config::tag_name;
use crate::define::tall::{Tall, place_among};
use crate::{Error, ErrorKind, Result, Value};

const MOST_TAGS: usize = 100_000;
/// Text with more different values than this is no state.
const MOST_STATES: usize = 32;
/// The names of a column of qualities, each with its good number: that of OPC DA and Ignition, that
/// of OPC UA, and a flag.
const QUALITIES: [(&str, &str); 3] = [
    ("quality qualitycode dataintegrity", "192"),
    ("statuscode", "0"),
    ("good valid", "1"),
];

/// The column that says whether a sample is good.
pub struct Quality {
    column: usize,
    /// The number that is good in a column of its name.
    good_number: &'static str,
    /// SQL for each value that has been seen and is good.
    good: BTreeSet<String>,
}

impl Quality {
    fn find(surveys: &[Survey]) -> Option<Self> {
        QUALITIES.iter().find_map(|(names, good_number)| {
            let is_named = |survey: &Survey| place_among(names, survey.name()).is_some();
            Some(Self {
                column: surveys.iter().position(is_named)?,
                good_number,
                good: BTreeSet::new(),
            })
        })
    }

    /// A row's quality as SQL, if it is a good one.
    fn good_in(&self, row: &[Value]) -> Option<String> {
        let text = row[self.column].to_string();
        let bare = text.trim().trim_end_matches(".0");
        let is_word = ["good", "ok", "true"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(bare));
        match is_word {
            true => Some(format!("'{text}'")),
            false => (bare == self.good_number).then(|| bare.to_owned()),
        }
    }

    /// The SQL of `good`.
    pub fn condition(&self, surveys: &[Survey]) -> String {
        let column = super::tall::in_sql(surveys[self.column].name());
        match Vec::from_iter(self.good.iter().map(String::as_str))[..] {
            [good] => format!("{column} = {good}"),
            ref good => format!("{column} IN ({})", good.join(", ")),
        }
    }
}

/// One tag's good samples.
pub struct Tag {
    pub value: Value,
    pub samples: u64,
    /// One for each column of values.
    surveys: Vec<Survey>,
    states: BTreeSet<String>,
}

impl Tag {
    /// The columns that have its values: all that have numbers, or else the one that has most.
    pub fn columns(&self) -> Vec<&Survey> {
        let is_value = |survey: &&Survey| {
            let (class, name) = (survey.column.class, survey.name().to_lowercase());
            // SQLite has no type that tells these from text.
            let is_other = name.contains("date") || name.contains("json");
            survey.values() > 0
                && !is_other
                && (class.is_number() || class.may_be_text() || class == Class::Bool)
        };
        let filled = self.surveys.iter().filter(is_value);
        let is_numbers = |survey: &&Survey| survey.holds_numbers() || survey.holds_marked_numbers();
        let numbers: Vec<_> = filled.clone().filter(is_numbers).collect();
        match numbers.is_empty() {
            true => Vec::from_iter(filled.max_by_key(|survey| survey.values())),
            false => numbers,
        }
    }

    /// The function that sums its signal up.
    pub fn function(&self, is_number: bool) -> &'static str {
        match self.states.len() {
            _ if is_number => "time_weighted_mean",
            ..=MOST_STATES => "time_in_state",
            _ => "last",
        }
    }
}

impl Draft<'_> {
    /// The table's quality, if it has one that can be read, and its tags in their order.
    pub(super) fn survey_tags(
        &self,
        tall: &Tall,
        time: Option<&Survey>,
    ) -> Result<(Option<Quality>, Vec<Tag>)> {
        let (host, source, config) = (self.host, self.source, self.given);
        let mut quality = Quality::find(self.surveys);
        if let Some(quality) = &mut quality {
            each_row(host, source, config, time, |row| {
                let good = quality.good_in(row);
                let good = good.filter(|_| quality.good.len() < MOST_STATES);
                quality.good.extend(good);
                Ok(())
            })?;
        }
        let quality = quality.filter(|quality| !quality.good.is_empty());
        let mut tags = HashMap::<String, Tag>::default();
        each_row(host, source, config, time, |row| {
            let name = tag_name(&row[tall.tag]);
            let is_bad = quality
                .as_ref()
                .is_some_and(|quality| quality.good_in(row).is_none());
            if row[tall.tag].is_null() || name.is_empty() || is_bad {
                return Ok(());
            }
            let tag = tags.entry(name).or_insert_with(|| {
                memory::claim(tall.values.len() * 2 * size_of::<Survey>());
                let survey = |at: &usize| Survey::new(self.surveys[*at].column.clone());
                Tag {
                    value: row[tall.tag].clone(),
                    samples: 0,
                    surveys: tall.values.iter().map(survey).collect(),
                    states: BTreeSet::new(),
                }
            });
            tag.samples += 1;
            for (survey, at) in tag.surveys.iter_mut().zip(&tall.values) {
                survey.see(&row[*at], config);
                let text = row[*at].as_text().and_then(imported::present);
                if let Some(text) = text.filter(|_| tag.states.len() <= MOST_STATES) {
                    tag.states.insert(text.chars().take(64).collect());
                }
            }
            match tags.len() > MOST_TAGS {
                true => Err(too_many(self.surveys[tall.tag].name())),
                false => Ok(()),
            }
        })?;
        let mut tags: Vec<_> = tags.into_values().collect();
        tags.sort_by(|a, b| a.value.cmp(&b.value));
        Ok((quality, tags))
    }
}

fn too_many(column: &str) -> Error {
    let column = Value::from(column).quoted();
    let message = format!("the column {column} has more than 100,000 tags");
    Error::new(ErrorKind::Limit, message).with_hint(format!(
        "Draft from a view of some of them, or pass \"partition_by\": [{column}]."
    ))
}
