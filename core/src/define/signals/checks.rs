//! Refuses what cannot mean anything with signals.

use super::staging::Staging;
use crate::config::{Field as Output, Function, MeasureKind, Term};
use crate::define::scope::{Field, Scope};
use crate::model;
use crate::{Error, Result, Value};

impl Staging {
    /// What says which rows count, and where they go, is known before any signal is.
    pub(super) fn check_terms_of_rows(&self, scope: &Scope) -> Result<()> {
        let uses = model::uses(scope.config)
            .into_iter()
            .chain(self.terms_of_rows(scope));
        let terms = uses.map(|(term, _)| term).chain(&scope.config.filter);
        let is_carried = |term: &Term| self.carried.values().any(|x| std::ptr::eq(x, term));
        for term in terms.filter(|term| !self.has_term(term) && !is_carried(term)) {
            let mut fields = scope
                .references(term, None)
                .into_iter()
                .map(|(_, field)| field);
            let is_staged =
                |field: &Field| matches!(*field, Field::Computed(at) if self.has_computed(at));
            let named = scope.field(term).ok().filter(|_| !term.is_sql());
            if let Some(field) = named.filter(is_staged).or_else(|| fields.find(is_staged)) {
                let name = Value::from(scope.name(field)).quoted();
                return Err(term.locate(reads_only_its_row(&format!("{name} reads a signal"))));
            }
        }
        Ok(())
    }
}

fn reads_only_its_row(what: &str) -> Error {
    Error::invalid(format!("{what}, and this key reads only its own row")).with_hint(
        "Signals can be read by the window and the fields. Move the condition to a field's \
         \"filter\", or write it with the source's columns.",
    )
}

impl Scope<'_> {
    /// The error for a signal's name where only a row's fields are known.
    pub(in crate::define) fn misplaced_signal(&self, name: &str) -> Option<Error> {
        let quoted = Value::from(name).quoted();
        (self.staging.signal_named(name))
            .map(|_| reads_only_its_row(&format!("{quoted} is a signal")))
    }

    /// Whether a term reads only signals, constants and partition fields.
    pub(super) fn is_of_signals(&self, term: &Term) -> bool {
        let Some(staged) = self.staging.terms.get(&term.path) else {
            return self.is_steady(term);
        };
        !self.staging.reads_row(self, staged)
    }

    pub(in crate::define) fn check_measures_of_signals(&self) -> Result<()> {
        let mut fields = self
            .config
            .fields
            .iter()
            .filter(|_| self.config.signals.is_some());
        fields.try_for_each(|field| self.check_measure(field))
    }

    fn check_measure(&self, field: &Output) -> Result<()> {
        let Function::Measure(measure) = &field.function else {
            return Ok(());
        };
        let staged = |term: &Term| self.staging.terms.get(&term.path);
        if let Some(term) = field
            .terms()
            .find(|term| staged(term).is_some_and(|x| x.reads_previous()))
        {
            let message = "it reads \"previous\", which has a value only at a sample, so a measure \
                           cannot take it";
            let hint = "Use an aggregate such as count or sum, or the function transitions.";
            return Err(term.locate(Error::invalid(message).with_hint(hint)));
        }
        if !field.terms().all(|term| self.is_of_signals(term)) {
            return Ok(());
        }
        let (key, message, hint) = if measure.max_gap.is_some()
            && measure.kind != MeasureKind::Increase
        {
            (
                "max_gap",
                "a measure of signals has no gaps between rows",
                "Give the signal a \"max_hold\" instead.",
            )
        } else if measure.is_linear && staged(&field.inputs[0]).is_none_or(|x| x.bare.is_none()) {
            (
                "method",
                "\"linear\" needs a bare signal, as a line runs between one signal's samples",
                "Use \"hold\", or move the SQL to the signal's \"value\".",
            )
        } else {
            return Ok(());
        };
        Err(Error::invalid(message)
            .with_hint(hint)
            .within(format!("{}.{key}", field.path)))
    }
}
