//! The terms by which a row is a signal's sample. Their SQL runs on the rows of all tags, so it is
//! guarded where another tag's row could make it fail.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::base::sql::{self, bracketed, quote};
use crate::config::{Signal, Signals, Term};
use crate::define::scope::Scope;

pub struct SampleTerms {
    pub when: Option<Term>,
    pub good: Option<Term>,
    pub value: Term,
    /// Whether the value is NULL for a mark, where a row without a value is else no sample.
    pub marked: Option<Term>,
}

impl Scope<'_> {
    pub(in crate::define) fn note_marked_samples(&mut self) -> Result<()> {
        let is_wide = (self.config.signals.iter()).any(|signals| signals.tag_field.is_none());
        for place in 0..self.staging.samples.len() {
            let SampleTerms { when, value, .. } = &self.staging.samples[place];
            if is_wide && when.is_none() {
                self.staging.samples[place].marked = self.is_marked(value)?;
            }
        }
        Ok(())
    }
}

/// One of a signal's terms, and the conditions under which it is read besides the tag.
type Guarded<'a> = (&'a Term, Vec<&'a Term>);

/// One for each signal.
pub fn sample_terms(scope: &Scope, signals: &Signals) -> Result<Vec<SampleTerms>> {
    let is_tall = signals.tag_field.is_some();
    let mut values = Vec::new();
    for signal in &signals.list {
        // Without a `when`, the value itself says whether a row of a wide table is a sample.
        let good = signal
            .good
            .iter()
            .filter(|_| is_tall || signal.when.is_some());
        values.push(Some((
            value_of(scope, signal)?,
            signal.when.iter().chain(good).collect(),
        )));
    }
    let whens = (signals.list.iter()).map(|signal| Some((signal.when.as_ref()?, Vec::new())));
    let goods = (signals.list.iter())
        .map(|signal| Some((signal.good.as_ref()?, signal.when.iter().collect())));
    let guard = |terms: Vec<_>, is_value| guard(scope, signals, &terms, is_value);
    let conditions = guard(whens.collect(), false)?
        .into_iter()
        .zip(guard(goods.collect(), false)?);
    let all = conditions.zip(guard(values, true)?.into_iter().flatten());
    Ok(all
        .map(|((when, good), value)| SampleTerms {
            when,
            good,
            value,
            marked: None,
        })
        .collect())
}

fn value_of<'a>(scope: &Scope, signal: &'a Signal) -> Result<&'a Term> {
    let is_name = |sql: &Term| {
        let mut identifiers = sql.identifiers.iter().flatten();
        identifiers.any(|name| name.name == sql.text) && !sql.text.eq_ignore_ascii_case("true")
    };
    match (scope.field(&signal.value), &signal.value_as_sql) {
        (Ok(_), _) => Ok(&signal.value),
        (Err(_), Some(sql)) if !is_name(sql) => Ok(sql),
        (Err(error), _) if signal.value.path == signal.path && !signal.tags.is_empty() => {
            let hint = "Name the column that has its values under \"value\", here or in \"tags\".";
            Err(error.with_hint(hint))
        }
        (Err(error), _) => Err(error),
    }
}

/// Signals whose SQL is the same share one term, and so one column.
fn guard(
    scope: &Scope,
    signals: &Signals,
    terms: &[Option<Guarded>],
    is_value: bool,
) -> Result<Vec<Option<Term>>> {
    let key = |(term, conditions): &Guarded| {
        Vec::from_iter(conditions.iter().chain([term]).map(|term| term.key()))
    };
    let mut sharers = BTreeMap::<_, (usize, BTreeSet<&String>)>::new();
    for (guarded, signal) in terms.iter().zip(&signals.list) {
        if let Some(guarded) = guarded {
            let (count, tags) = sharers.entry(key(guarded)).or_default();
            *count += 1;
            tags.extend(&signal.tags);
        }
    }
    let mut made = BTreeMap::<_, Term>::new();
    let mut guard_one = |guarded @ (term, conditions): &Guarded| {
        if let Some(term) = made.get(&key(guarded)) {
            return Ok(term.clone());
        }
        let (count, tags) = &sharers[&key(guarded)];
        // A condition that all signals share is meant for any row.
        let field = signals
            .tag_field
            .as_ref()
            .filter(|_| is_value || *count < terms.len());
        let has_tag = field.map(|field| {
            let tags = sql::list(
                tags.iter()
                    .map(|tag| format!("'{}'", tag.replace('\'', "''"))),
            );
            format!(
                "{}({}) IN ({tags})",
                scope.host.function("_wr_tag"),
                quote(&field.text)
            )
        });
        let mut guards = Vec::from_iter(has_tag);
        guards.extend(
            conditions
                .iter()
                .map(|condition| bracketed(&condition.text)),
        );
        let is_field = !term.is_sql() || scope.find(&term.text, None).is_some();
        if guards.is_empty() || is_field {
            return Ok((*term).clone());
        }
        let nested = |sql, guard| format!("CASE WHEN {guard} THEN {sql} END");
        let sql = guards.iter().rev().fold(bracketed(&term.text), nested);
        let term = Term::of_sql(sql, &term.path)?;
        made.insert(key(guarded), term.clone());
        Ok(term)
    };
    (terms
        .iter()
        .map(|guarded| guarded.as_ref().map(&mut guard_one).transpose()))
    .collect()
}
