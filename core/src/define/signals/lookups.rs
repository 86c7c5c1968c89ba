//! The lookups that are signals, as their `on` reads one or as they have times.
//!
//! Each of their columns is a staged computed field. It reads a *clock*, a hidden signal that changes
//! whenever an entry starts or ends, or an edit takes effect in a stream.

use std::collections::{BTreeMap, BTreeSet};

use super::staging::{Meaning, Staged, Staging};
use crate::base::sql::{Identifier, quote};
use crate::base::{Class, Column};
use crate::config::{Signals, Term};
use crate::define::rewrite::Need;
use crate::define::scope::{Field, Scope};
use crate::define::tables::lookup_call;
use crate::define::{Demands, Profile};
use crate::model::{self, Role};
use crate::{Result, lookup};

fn clock_name(table: usize) -> String {
    format!("_wr_clock{table}")
}

fn key_name(table: usize, place: usize) -> String {
    format!("_wr_key{table}_{place}")
}

impl Staging {
    /// What the computed field at `index` reads, which is a column of a lookup.
    pub(super) fn names_of_lookup(
        &self,
        (scope, signals): (&Scope, &Signals),
        index: usize,
        table: usize,
    ) -> Result<BTreeMap<String, Meaning>> {
        let (lookup, mut names) = (&scope.config.tables[table], BTreeMap::new());
        for (place, (_, term)) in lookup.on.iter().enumerate() {
            let name = Identifier {
                name: term.text.clone(),
                quoted: true,
                called: false,
            };
            let meaning = self.meaning(scope, signals, &name, Some(index));
            let meaning = meaning.map_err(|error| term.locate(error))?;
            names.extend(meaning.map(|meaning| (key_name(table, place), meaning)));
        }
        let is_staged = |meaning: &Meaning| {
            !matches!(meaning, Meaning::Field(_)) || self.staged_field(*meaning).is_some()
        };
        if lookup.from.is_some() || names.values().any(is_staged) {
            names.insert(clock_name(table), Meaning::Clock(table));
        }
        Ok(names)
    }

    /// The lookups that staged terms read as signals.
    pub fn lookups(&self, scope: &Scope) -> BTreeSet<usize> {
        let staged = self.reads().into_iter();
        let staged = staged.filter_map(|meaning| self.staged_field(meaning)?.looks_up);
        staged.map(|index| scope.tables.fields[&index].0).collect()
    }

    /// What the config wants of a staged computed field.
    fn demands(&self, scope: &Scope, index: usize) -> Demands {
        let (meaning, mut demands) = (Meaning::Field(Field::Computed(index)), Demands::default());
        for (_, need) in self.needs.iter().filter(|(other, _)| *other == meaning) {
            demands.is_number |= *need == Need::Number;
            demands.is_ordered |= *need == Need::Order;
        }
        let is_it = |term: &Term| {
            term.text
                .eq_ignore_ascii_case(&scope.config.computed[index].0)
        };
        for (_, role) in (model::uses(scope.config).iter()).filter(|(term, _)| is_it(term)) {
            demands.is_number |= matches!(role, Role::Number | Role::Integer);
            demands.is_ordered |= *role == Role::Extreme;
        }
        demands
    }
}

impl Staged {
    /// The call that gives a lookup's column, and its type.
    pub(super) fn lookup_sql(&self, scope: &Scope) -> Option<(String, Column)> {
        let index = self.looks_up?;
        let (table, column) = scope.tables.fields[&index];
        let definition = &scope.tables.list[table].definition;
        let time = Some(quote(&clock_name(table)));
        let key = (0..definition.keys.len()).map(|place| quote(&key_name(table, place)));
        let call = lookup_call(scope.host, (table, definition), column, (time, true), key);
        let sql = scope.without_marks(Field::Computed(index), &call);
        Some((sql, definition.columns[column].clone()))
    }
}

impl Scope<'_> {
    /// Types the text in the lookups that are signals. No row has their values, so the entries tell.
    pub(in crate::define) fn type_lookups_of_signals(&mut self) -> Result<()> {
        let (config, reads, mut loan) = (self.config, self.staging.reads(), None);
        let staged = reads.iter().filter_map(|x| self.staging.staged_field(*x));
        for index in Vec::from_iter(staged.filter_map(|staged| staged.looks_up)) {
            let (table, place) = self.tables.fields[&index];
            let column = &self.tables.list[table].definition.columns[place];
            let is_it = |term: &Term| term.text.eq_ignore_ascii_case(&config.computed[index].0);
            let declared = config.field_types.iter().find(|(term, _)| is_it(term));
            if !column.class.may_be_text() || matches!(declared, Some((_, false))) {
                continue;
            }
            let mut demands = self.staging.demands(self, index);
            demands.is_number |= declared.is_some();
            if loan.is_none() {
                loan = Some(self.lend_tables()?);
            }
            let (entries, mut profile) = (
                &lookup::lent()?.tables[table],
                Profile::new(column.class, demands),
            );
            let cell = config.tables[table].on.len() + place;
            (entries.iter()).for_each(|entry| profile.see(&entry.cells[cell], config.decimal));
            let class = match profile.class() {
                class if class.is_number() && self.reader().is_whole(class) => Class::Int,
                class if class.is_number() => class,
                _ => continue,
            };
            self.tables.list[table].definition.columns[place] =
                self.host.column(&column.name, class);
        }
        Ok(())
    }
}
