//! Finds out which of a config's terms read signals, and what else they read.

use std::collections::{BTreeMap, BTreeSet};

use super::samples::{SampleTerms, sample_terms};
use crate::Result;
use crate::base::sql::tree::{self, Form};
use crate::base::sql::{Identifier, dotted_names, quote};
use crate::config::{PREVIOUS, Signals, Term, suggest};
use crate::define::formula::needs_of;
use crate::define::names::Names;
use crate::define::rewrite::Need;
use crate::define::scope::{Field, Scope};
use crate::model::{self, Role};
use crate::{Error, ErrorKind, Value};

/// What a name in staged SQL stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    Signal(usize),
    Previous(usize),
    /// The clock of a lookup, by its place among the tables.
    Clock(usize),
    Field(Field),
}

/// A term or a computed field that reads signals.
pub struct Staged {
    /// It as SQL, in which each `previous.x` is one name.
    pub term: Term,
    /// Its own names, as the engine folds them.
    pub names: BTreeMap<String, Meaning>,
    /// What it reads, also through the staged computed fields among that.
    pub reads: BTreeSet<Meaning>,
    /// The signal that it just names, if it does.
    pub bare: Option<usize>,
    /// Its place among the computed fields, if it is a lookup's column.
    pub looks_up: Option<usize>,
}

#[derive(Default)]
pub struct Staging {
    signal_names: Names,
    /// By their places among the computed fields, each with its level.
    pub(super) computed: BTreeMap<usize, (usize, Staged)>,
    /// By their paths.
    pub(super) terms: BTreeMap<String, Staged>,
    /// One for each signal.
    pub(super) samples: Vec<SampleTerms>,
    /// The fields of a row that staged SQL reads.
    pub(super) carried: BTreeMap<Field, Term>,
    /// What that SQL wants of text.
    pub(super) needs: Vec<(Meaning, Need)>,
}

impl Staged {
    pub fn signals(&self) -> BTreeSet<usize> {
        let signal = |meaning: &Meaning| match *meaning {
            Meaning::Signal(signal) | Meaning::Previous(signal) => Some(signal),
            Meaning::Clock(_) | Meaning::Field(_) => None,
        };
        self.reads.iter().filter_map(signal).collect()
    }

    /// The lookups whose clocks it reads.
    pub fn clocks(&self) -> impl Iterator<Item = usize> {
        self.reads.iter().filter_map(|meaning| match meaning {
            Meaning::Clock(table) => Some(*table),
            _ => None,
        })
    }

    pub fn reads_previous(&self) -> bool {
        (self.reads.iter()).any(|meaning| matches!(meaning, Meaning::Previous(_)))
    }
}

impl Staging {
    /// `scope` has no staging yet.
    pub fn of(scope: &Scope) -> Result<Self> {
        let config = scope.config;
        let Some(signals) = &config.signals else {
            return Ok(Self::default());
        };
        let mut staging = Self {
            signal_names: Names::new(signals.list.iter().map(|signal| signal.name.as_str())),
            samples: sample_terms(scope, signals)?,
            ..Self::default()
        };
        let mut computed: Vec<_> = scope.levels()?.into_iter().zip(0..).collect();
        computed.retain(|(_, index)| !scope.tables.void.contains(index));
        computed.sort_unstable();
        for (level, index) in computed {
            if let Some(staged) =
                staging.stage(scope, signals, &config.computed[index].1, Some(index))?
            {
                staging.computed.insert(index, (level, staged));
            }
        }
        let cuts = model::cut_terms(&config.window)
            .into_iter()
            .flatten()
            .map(|(term, _)| term);
        let of_fields = config.fields.iter().flat_map(|field| field.terms());
        for term in cuts.chain(config.window.keys()).chain(of_fields) {
            if let Some(staged) = staging.stage(scope, signals, term, None)? {
                staging.terms.insert(term.path.clone(), staged);
            }
        }
        staging.note_what_sql_reads(scope)?;
        staging.check_terms_of_rows(scope).map(|()| staging)
    }

    /// `None` for a term that reads no signal. `inside` is the computed field whose SQL it is, if any.
    fn stage(
        &self,
        scope: &Scope,
        signals: &Signals,
        term: &Term,
        inside: Option<usize>,
    ) -> Result<Option<Staged>> {
        if !term.is_sql() && term.text.contains('\0') {
            return Ok(None);
        }
        let term = with_previous_joined(term)?;
        let root = tree::parse(&term.text, scope.host.is_dynamically_typed());
        let root = root.map_err(|error| term.locate(error))?;
        let looks_up = inside.filter(|index| scope.tables.fields.contains_key(index));
        let (mut names, mut waiting) = match looks_up.map(|x| (x, scope.tables.fields[&x].0)) {
            Some((index, table)) => (
                self.names_of_lookup((scope, signals), index, table)?,
                Vec::new(),
            ),
            None => (BTreeMap::new(), vec![&root]),
        };
        while let Some(node) = waiting.pop() {
            waiting.extend(&node.parts);
            let Form::Name(name) = &node.form else {
                continue;
            };
            let meaning = self.meaning(scope, signals, name, inside);
            if let Some(meaning) = meaning.map_err(|error| term.locate(error))? {
                names.insert(scope.host.folded(name), meaning);
            }
        }
        let under = names
            .values()
            .filter_map(|meaning| self.staged_field(*meaning));
        let under = under.flat_map(|staged| &staged.reads);
        let reads: BTreeSet<_> = names.values().chain(under).copied().collect();
        let bare = match (&root.form, reads.first()) {
            (Form::Name(_), Some(Meaning::Signal(signal))) if reads.len() == 1 => Some(*signal),
            _ => None,
        };
        let staged = Staged {
            term,
            names,
            reads,
            bare,
            looks_up,
        };
        let is_steady = inside.is_some_and(|index| scope.is_steady_field(Field::Computed(index)));
        let follows_clocks = |staged: &Staged| {
            staged.clocks().next().is_some() && !is_steady && !self.reads_row(scope, staged)
        };
        Ok(Some(staged).filter(|staged| !staged.signals().is_empty() || follows_clocks(staged)))
    }

    /// Whether something reads a field that can differ from row to row.
    pub(super) fn reads_row(&self, scope: &Scope, staged: &Staged) -> bool {
        staged.reads.iter().any(|meaning| match *meaning {
            Meaning::Field(field) => {
                self.staged_field(*meaning).is_none() && !scope.is_steady_field(field)
            }
            _ => false,
        })
    }

    pub(super) fn meaning(
        &self,
        scope: &Scope,
        signals: &Signals,
        name: &Identifier,
        inside: Option<usize>,
    ) -> Result<Option<Meaning>> {
        let name = scope.host.folded(name);
        if let Some((start, wanted)) = name.split_once('.')
            && start.eq_ignore_ascii_case(PREVIOUS)
        {
            let found = self.signal_names.find(wanted).map(Meaning::Previous);
            return found
                .map(Some)
                .ok_or_else(|| no_such_signal(signals, wanted));
        }
        // In a computed field's own SQL, its name is the column's.
        let is_own = inside.is_some() && scope.find(&name, None) == inside.map(Field::Computed);
        let signal = self.signal_names.find(&name).filter(|_| !is_own);
        Ok((signal.map(Meaning::Signal)).or_else(|| scope.find(&name, inside).map(Meaning::Field)))
    }

    pub(super) fn staged_field(&self, meaning: Meaning) -> Option<&Staged> {
        match meaning {
            Meaning::Field(Field::Computed(index)) => self.computed.get(&index).map(|(_, x)| x),
            _ => None,
        }
    }

    /// All that the staged terms read.
    pub(super) fn reads(&self) -> BTreeSet<Meaning> {
        self.terms
            .values()
            .flat_map(|staged| &staged.reads)
            .copied()
            .collect()
    }

    fn note_what_sql_reads(&mut self, scope: &Scope) -> Result<()> {
        let (reads, mut needs) = (self.reads(), Vec::new());
        let computed = reads
            .iter()
            .filter_map(|meaning| self.staged_field(*meaning));
        for staged in computed
            .chain(self.terms.values())
            .filter(|staged| staged.bare.is_none() && staged.looks_up.is_none())
        {
            let names: Vec<_> = staged.names.keys().map(String::as_str).collect();
            let wanted = needs_of(scope.reader(), &staged.term, &names)?;
            needs.extend(
                wanted
                    .iter()
                    .map(|(name, need)| (staged.names[name], *need)),
            );
        }
        for meaning in reads {
            if let (Meaning::Field(field), None) = (meaning, self.staged_field(meaning)) {
                self.carried
                    .insert(field, Term::named(scope.name(field), "$.signals"));
            }
        }
        self.needs = needs;
        Ok(())
    }

    /// The terms that signals add to those of a row.
    pub(super) fn terms_of_rows<'a>(&'a self, scope: &Scope<'a>) -> Vec<(&'a Term, Role)> {
        let tag = scope
            .config
            .signals
            .iter()
            .flat_map(|signals| &signals.tag_field);
        let mut terms: Vec<_> = tag.map(|term| (term, Role::Sample)).collect();
        for SampleTerms {
            when,
            good,
            value,
            marked,
        } in &self.samples
        {
            terms.extend(
                when.iter()
                    .chain(good)
                    .chain(marked)
                    .map(|term| (term, Role::Condition)),
            );
            terms.push((value, Role::Sample));
        }
        terms.extend(self.carried.values().map(|term| (term, Role::Key)));
        terms
    }

    pub fn has_term(&self, term: &Term) -> bool {
        self.terms.contains_key(&term.path)
    }

    /// Whether no row has a computed field. One that reads only clocks is of rows as well.
    pub fn has_computed(&self, index: usize) -> bool {
        (self.computed.get(&index)).is_some_and(|(_, staged)| !staged.signals().is_empty())
    }

    /// The place of the signal of this name.
    pub fn signal_named(&self, name: &str) -> Option<usize> {
        self.signal_names.find(name)
    }

    /// What staged SQL wants of the fields of a row.
    pub fn needs_of_fields(&self) -> impl Iterator<Item = (Field, Need)> {
        self.needs
            .iter()
            .filter_map(|(meaning, need)| match meaning {
                Meaning::Field(field) if self.carried.contains_key(field) => Some((*field, *need)),
                _ => None,
            })
    }
}

impl Scope<'_> {
    /// Each term that is read from a row, with what it is used for.
    pub fn uses(&self) -> Vec<(&Term, Role)> {
        let mut uses = model::uses(self.config);
        uses.retain(|(term, _)| !self.staging.has_term(term));
        uses.extend(self.staging.terms_of_rows(self));
        uses
    }

    /// Whether a term of a row reads only constants and partition fields.
    pub(super) fn is_steady(&self, term: &Term) -> bool {
        match term.is_sql() {
            true => {
                (self.references(term, None).iter()).all(|(_, field)| self.is_steady_field(*field))
            }
            false => self
                .field(term)
                .is_ok_and(|field| self.is_steady_field(field)),
        }
    }

    pub(super) fn is_steady_field(&self, field: Field) -> bool {
        self.varying_under(field).is_none()
    }
}

/// A term as SQL in which each `previous.x` is the one name `"previous.x"`.
fn with_previous_joined(term: &Term) -> Result<Term> {
    if !term.is_sql() {
        return Term::of_sql(quote(&term.text), &term.path);
    }
    let (mut text, mut done) = (String::new(), 0);
    let names = dotted_names(&term.text).into_iter();
    for name in names.filter(|name| name.table.name.eq_ignore_ascii_case(PREVIOUS)) {
        let joined = quote(&format!("{PREVIOUS}.{}", name.column.name));
        text.extend([&term.text[done..name.span.start], " ", &joined, " "]);
        done = name.span.end;
    }
    Term::of_sql(text + &term.text[done..], &term.path)
}

fn no_such_signal(signals: &Signals, name: &str) -> Error {
    let message = format!("\"previous\" has no signal {}", Value::from(name).quoted());
    let error = Error::new(ErrorKind::NoSuchColumn, message)
        .with_hint("Only a signal has a value before. Add it to \"signals\".");
    suggest(
        error,
        name,
        signals.list.iter().map(|signal| signal.name.as_str()),
    )
}
