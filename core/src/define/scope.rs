//! The fields that a config can name: the source's columns, and the computed ones.

use std::collections::{BTreeMap, BTreeSet};

use super::names::Names;
use super::rewrite::Reader;
use super::signals::Staging;
use super::tables::BoundTables;
use crate::base::Column;
use crate::base::sql::{Identifier, Name};
use crate::config::{Config, Term, suggest};
use crate::host::Host;
use crate::model::Helpers;
use crate::{Error, ErrorKind, Result, Value};

/// A source column, or a computed field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Source(usize),
    Computed(usize),
}

pub struct Scope<'a> {
    pub host: &'a dyn Host,
    pub config: &'a Config,
    pub source: &'a Name,
    /// The source's columns, with the hidden ones last.
    pub columns: Vec<Column>,
    /// How many of them `*` gives.
    pub visible: usize,
    /// The marks for missing values, of each field that has any.
    pub marks: BTreeMap<Field, Vec<serde_json::Value>>,
    pub tables: BoundTables,
    /// What reads signals. Such a computed field is none of a row.
    pub staging: Staging,
    column_names: Names,
    computed_names: Names,
}

impl<'a> Scope<'a> {
    /// `earlier` are helpers of the same config, if there are any.
    pub fn new(
        host: &'a dyn Host,
        config: &'a Config,
        source: &'a Name,
        earlier: Option<&Helpers>,
    ) -> Result<Self> {
        let mut columns = host.columns(source)?;
        let visible = columns.len();
        columns.extend(host.hidden_columns(source)?);
        let column_names = Names::new(columns.iter().map(|column| column.name.as_str()));
        let mut scope = Self {
            tables: BoundTables::new(host, config, &column_names, earlier)?,
            host,
            config,
            source,
            column_names,
            computed_names: Names::new(config.computed.iter().map(|(name, _)| name.as_str())),
            columns,
            visible,
            marks: BTreeMap::new(),
            staging: Staging::default(),
        };
        scope.bind_keys()?;
        scope.staging = Staging::of(&scope)?;
        scope.type_lookups_of_signals()?;
        scope.marks = scope.find_marks()?;
        scope.note_marked_samples()?;
        Ok(scope)
    }

    pub fn reader(&self) -> Reader<'a> {
        Reader {
            host: self.host,
            decimal: self.config.decimal,
        }
    }

    /// The source's name in the body of a view.
    pub fn source_beside(&self, view: &Name) -> String {
        match self.source.schema == view.schema {
            true => self.host.in_view(self.source),
            false => self.source.to_string(),
        }
    }

    pub fn name(&self, field: Field) -> &str {
        match field {
            Field::Source(index) => &self.columns[index].name,
            Field::Computed(index) => &self.config.computed[index].0,
        }
    }

    /// Whether a computed field is one that each row has.
    pub fn is_of_rows(&self, computed: usize) -> bool {
        !self.tables.void.contains(&computed) && !self.staging.has_computed(computed)
    }

    /// A computed field hides a column of its name, except in its own SQL.
    pub fn find(&self, name: &str, inside: Option<usize>) -> Option<Field> {
        match self.computed_names.find(name) {
            Some(index) if Some(index) != inside && self.is_of_rows(index) => {
                Some(Field::Computed(index))
            }
            _ => self.column_names.find(name).map(Field::Source),
        }
    }

    /// As [`Scope::find`], and finds the computed fields that read signals too.
    pub fn find_any(&self, name: &str) -> Option<Field> {
        let staged = self.computed_names.find(name);
        let staged = staged.filter(|index| self.staging.has_computed(*index));
        (staged.map(Field::Computed)).or_else(|| self.find(name, None))
    }

    /// The field that a term names.
    pub fn field(&self, term: &Term) -> Result<Field> {
        (self.find(&term.text, None)).ok_or_else(|| term.locate(self.no_such_field(&term.text)))
    }

    /// The fields in a term's SQL. `inside` is the computed field whose SQL it is, if any.
    pub fn references<'t>(
        &self,
        term: &'t Term,
        inside: Option<usize>,
    ) -> Vec<(&'t Identifier, Field)> {
        let identifiers = term.identifiers.iter().flatten();
        let find = |identifier: &'t Identifier| {
            let folded = self.host.folded(identifier);
            Some((identifier, self.find(&folded, inside)?))
        };
        (identifiers
            .filter(|identifier| !identifier.called)
            .filter_map(find))
        .collect()
    }

    /// The fields that a term's SQL reads, itself or through computed fields.
    pub fn fields_under(&self, term: &Term, inside: Option<usize>) -> BTreeSet<Field> {
        let mut seen = BTreeSet::new();
        let mut waiting = self.references(term, inside);
        while let Some((_, field)) = waiting.pop() {
            if let (true, Field::Computed(index)) = (seen.insert(field), field) {
                waiting.extend(self.references(&self.config.computed[index].1, Some(index)));
            }
        }
        seen
    }

    /// The identifiers in a term's SQL that are no field.
    pub fn strangers<'t>(&self, term: &'t Term, inside: Option<usize>) -> Vec<&'t Identifier> {
        let is_stranger = |identifier: &&Identifier| {
            !identifier.called && self.find(&self.host.folded(identifier), inside).is_none()
        };
        term.identifiers
            .iter()
            .flatten()
            .filter(is_stranger)
            .collect()
    }

    pub fn no_such_field(&self, name: &str) -> Error {
        if let Some(error) = self.no_such_lookup_column(name) {
            return error;
        }
        if let Some(error) = self.misplaced_signal(name) {
            return error;
        }
        let signals = self.config.signals.iter().flat_map(|signals| &signals.list);
        let signals = signals
            .map(|signal| signal.name.as_str())
            .filter(|other| *other != name);
        let columns = self.columns[..self.visible]
            .iter()
            .map(|column| column.name.as_str());
        let computed = self.config.computed.iter().map(|(name, _)| name.as_str());
        let (source, quoted) = (Value::from(&*self.source.name), Value::from(name).quoted());
        let message = format!("{} has no column {quoted}", source.quoted());
        let error = Error::new(ErrorKind::NoSuchColumn, message);
        match self.why_missing(name) {
            Some(cause) => error.with_hint(cause),
            None => suggest(error, name, columns.chain(computed).chain(signals)),
        }
    }

    /// How many computed fields lie between each computed field and the source, itself included.
    pub fn levels(&self) -> Result<Vec<usize>> {
        let computed = &self.config.computed;
        let references = computed.iter().enumerate();
        let references: Vec<_> =
            (references.map(|(index, (_, term))| self.references(term, Some(index)))).collect();
        let mut levels = vec![0; computed.len()];
        for level in 1..=32 {
            let is_known = |(_, field): &(_, Field)| match field {
                Field::Source(_) => true,
                Field::Computed(other) => levels[*other] > 0,
            };
            let is_ready =
                |index: &usize| levels[*index] == 0 && references[*index].iter().all(is_known);
            let ready: Vec<_> = (0..computed.len()).filter(is_ready).collect();
            ready.into_iter().for_each(|index| levels[index] = level);
        }
        match levels.iter().position(|level| *level == 0) {
            None => Ok(levels),
            Some(index) => Err(computed[index].1.locate(Error::invalid(
                match self.config.looked_up.is_empty() {
 true => "computed fields refer to each other in a circle, or more than 32 deep",
 false => "lookups or computed fields refer to each other in a circle, or more than 32 deep",
},
            ))),
        }
    }
}
