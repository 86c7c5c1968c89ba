//! Rewrites all of a config's SQL by the types that are known so far, and notes those that are not.

use std::collections::{BTreeMap, BTreeSet};

use super::missing::with_marks;
use super::rewrite::{Fields, Kind, Need, Operand, Read, Reader, Rewriter, Sql};
use super::scope::{Field, Scope};
use super::select::{Layers, carried, of_source};
use super::subject::{Subject, Typing};
use super::tables::lookup_call;
use super::typing::{Question, Types};
use crate::Result;
use crate::base::sql::{Identifier, bracketed};
use crate::base::{Class, Column};
use crate::config::Term;

/// A subject as it is stored or computed.
#[derive(Clone, Debug)]
pub struct Bound {
    /// SQL for it over the top layer.
    pub sql: Sql,
    pub kind: Kind,
    pub declared: Column,
    /// `None` until its values have been seen.
    pub typing: Option<Typing>,
}

/// A config's SQL, rewritten.
pub struct Binding {
    pub layers: Layers,
    pub subjects: BTreeMap<Subject, Bound>,
    /// Each term that is SQL, by its key.
    pub terms: BTreeMap<String, Operand>,
    pub filter: Option<Sql>,
    /// The conditions that the filter joins by `AND`.
    pub filter_parts: Vec<Sql>,
    /// The subjects whose values have to be seen next.
    pub open: BTreeMap<Subject, Question>,
}

pub struct Binder<'a, 's> {
    scope: &'s Scope<'s>,
    reader: Reader<'s>,
    types: &'a mut Types<'s>,
    binding: Binding,
    /// Each field as SQL sees it.
    fields: BTreeMap<Field, Operand>,
    /// The term that is being rewritten, and the computed field whose SQL it is, if any.
    term: Option<&'s Term>,
    inside: Option<usize>,
}

impl<'a, 's> Binder<'a, 's> {
    /// Binds the fields, the filter and these terms.
    pub fn bind(types: &'a mut Types<'s>, terms: &[&'s Term]) -> Result<Binding> {
        let (scope, top) = (types.scope, types.levels.iter().max().map_or(0, |top| *top));
        let mut binder = Self {
            scope,
            reader: scope.reader(),
            types,
            binding: Binding {
                layers: Layers::new(&scope.source.name, top),
                subjects: BTreeMap::new(),
                terms: BTreeMap::new(),
                filter: None,
                filter_parts: Vec::new(),
                open: BTreeMap::new(),
            },
            fields: BTreeMap::new(),
            term: None,
            inside: None,
        };
        for index in binder.types.used.clone() {
            binder.add_column(index)?;
        }
        let mut computed: Vec<_> = (0..scope.config.computed.len()).collect();
        computed.retain(|index| scope.is_of_rows(*index));
        computed.sort_by_key(|index| binder.types.levels[*index]);
        computed
            .into_iter()
            .try_for_each(|index| binder.add_computed(index))?;
        binder.inside = None;
        terms.iter().try_for_each(|term| binder.add_term(term))?;
        binder.add_filter()?;
        binder.add_filtered_inputs()?;
        Ok(binder.binding)
    }

    fn rewriter(&mut self, term: &'s Term) -> Rewriter<'_> {
        self.term = Some(term);
        Rewriter::new(self.reader, term, self)
    }

    /// The level of the layer that holds the computed field which is being rewritten.
    fn level(&self) -> Option<usize> {
        self.inside.map(|index| self.types.levels[index])
    }

    /// Has the engine check SQL from the present term, and give its type.
    fn describe(&mut self, sql: &Sql) -> Result<Column> {
        match self.term.filter(|_| !sql.is_open) {
            Some(term) => (self.types).describe(&self.binding.layers, term, self.inside, &sql.text),
            None => Ok(self.scope.host.column("", Class::Any)),
        }
    }

    /// Gives a subject its type, or asks for its values. `named` stands for `sql` in the top layer.
    fn add(
        &mut self,
        subject: Subject,
        sql: &Sql,
        named: &str,
        kind: Kind,
        declared: Column,
    ) -> Option<Typing> {
        let mut typing = None;
        if !sql.is_open {
            let question = self.types.question(&subject, sql, kind, declared.class);
            typing = self.types.answer(&subject, &question);
            if typing.is_none() {
                self.binding.open.insert(subject.clone(), question);
            }
        }
        let sql = sql.clone().map(|_| named.to_owned());
        let bound = Bound {
            sql,
            kind,
            declared,
            typing,
        };
        self.binding.subjects.insert(subject, bound);
        typing
    }

    fn add_column(&mut self, index: usize) -> Result<()> {
        let (field, column) = (Field::Source(index), self.scope.columns[index].clone());
        let (stored, name) = (of_source(&column.name), carried(field));
        if self.scope.marks.contains_key(&field) {
            (self.binding.layers).add(0, stored.clone(), with_marks(field));
        }
        let stored = self.scope.without_marks(field, &stored);
        let typing = self.add(
            Subject::Field(field),
            &Sql::new(&name),
            &name,
            Kind::Imported,
            column,
        );
        self.binding.layers.add(0, stored.clone(), name.clone());
        if !self.types.spellings.contains_key(&field) {
            return Ok(());
        }
        let collation = self.types.collation(index)?;
        let (host, class) = (self.scope.host, typing.map(|typing| typing.stored));
        let as_text = |stored: &str| match class {
            Some(Class::Text) => {
                let (is_filled, text) = (host.compare(stored, "<>", "''"), host.builtin("text"));
                format!("CAST(CASE WHEN {is_filled} THEN {stored} END AS {text}){collation}")
            }
            _ if host.is_dynamically_typed() => format!("NULLIF({stored}, ''){collation}"),
            _ => stored.to_owned(),
        };
        let kind = if class == Some(Class::Text) {
            Kind::Imported
        } else {
            self.reader.stored_kind()
        };
        let text = Operand {
            collation: collation.clone(),
            ..Operand::new(Sql::new(&name), kind)
        };
        let mut seen = self.as_seen(field, text, typing, true);
        if let Some(text) = &mut seen.written {
            text.sql.text = as_text(&name);
        }
        let sql = match (&seen.written, typing) {
            (Some(_), Some(typing)) => self.reader.number(&stored, typing.class),
            _ => as_text(&stored),
        };
        self.publish(field, 0, seen, &sql);
        Ok(())
    }

    fn add_computed(&mut self, index: usize) -> Result<()> {
        let (field, level) = (Field::Computed(index), self.types.levels[index]);
        self.inside = Some(index);
        let looked_up = self.scope.tables.fields.get(&index).copied();
        let mut value = match looked_up {
            Some((table, column)) => self.looked_up(table, column)?,
            None => (self.rewriter(&self.scope.config.computed[index].1)).value()?,
        };
        if self.scope.marks.contains_key(&field) {
            let sql = if value.sql.is_open {
                "NULL"
            } else {
                &value.sql.text
            };
            (self.binding.layers).add(level, bracketed(sql), with_marks(field));
        }
        value.sql.text = self.scope.without_marks(field, &value.sql.text);
        if let Some(text) = &mut value.written {
            text.sql.text = self.scope.without_marks(field, &text.sql.text);
        }
        let declared = match looked_up {
            Some((table, column)) => {
                self.scope.tables.list[table].definition.columns[column].clone()
            }
            None => self.describe(&value.sql)?,
        };
        let sql = if value.sql.is_open {
            "NULL".into()
        } else {
            bracketed(&value.sql.text)
        };
        let name = carried(field);
        self.binding.layers.add(level, sql.clone(), name.clone());
        self.lift(level, &mut value.sql);
        let typing = self.add(
            Subject::Field(field),
            &value.sql,
            &name,
            value.kind,
            declared,
        );
        let with_marks = (value
            .written
            .as_deref()
            .unwrap_or(&value)
            .with_marks
            .as_ref())
        .filter(|_| !value.sql.is_open)
        .map(|sql| self.binding.layers.keep(level, bracketed(sql)));
        let mut written = value.written.filter(|_| !value.sql.is_open);
        if let Some(text) = &mut written {
            self.lift(level, &mut text.sql);
            text.sql.text = self.binding.layers.keep(level, bracketed(&text.sql.text));
        }
        let is_number = value.kind == Kind::Number;
        let value = Operand {
            written,
            ..Operand::new(value.sql.map(|_| name), value.kind)
        };
        let mut seen = self.as_seen(field, value, typing, false);
        match &mut seen.written {
            Some(text) => text.with_marks = with_marks,
            None => seen.with_marks = with_marks,
        }
        let sql = match typing.filter(|_| seen.written.is_some() && !is_number) {
            Some(typing) => self.reader.number(&sql, self.class_in_sql(typing, false)),
            None => sql,
        };
        self.publish(field, level, seen, &sql);
        Ok(())
    }

    /// A lookup's column, whose text is typed as that of the source is.
    fn looked_up(&self, table: usize, column: usize) -> Result<Operand> {
        let (scope, mut sql) = (self.scope, Sql::default());
        let (time, key) = scope.arguments_of(table)?;
        for field in time.iter().chain(&key) {
            let Bound { sql: argument, .. } = &self.binding.subjects[&Subject::Field(*field)];
            sql.is_open |= argument.is_open;
            sql.reads.extend(argument.reads.iter().cloned());
        }
        let definition = &scope.tables.list[table].definition;
        let (time, key) = (
            time.map(|time| scope.as_key(time)),
            key.iter().map(|part| scope.as_key(*part)),
        );
        sql.text = lookup_call(scope.host, (table, definition), column, (time, false), key);
        let kind = match definition.columns[column].class {
            Class::Text => Kind::Imported,
            class if class.is_number() => Kind::Number,
            _ => self.reader.stored_kind(),
        };
        Ok(Operand::new(sql, kind))
    }

    /// Makes the reads in a computed field's SQL hold in the layers above it.
    fn lift(&mut self, level: usize, sql: &mut Sql) {
        for read in sql.reads.iter_mut().filter(|_| !sql.is_open) {
            if !read.guards.is_empty() || !matches!(read.subject, Subject::Field(_)) {
                read.text = self.binding.layers.keep(level, self.reader.failure(read));
                read.guards.clear();
            }
        }
    }

    /// Numbers that SQLite has computed stay as they are, be they integers or not.
    fn class_in_sql(&self, typing: Typing, is_column: bool) -> Class {
        match is_column || typing.stored.may_be_text() {
            true => typing.class,
            false => Class::Numeric,
        }
    }

    /// Text as the number that it spells.
    fn read(&self, subject: Subject, text: Operand, class: Class) -> Operand {
        let kind = if text.kind == Kind::Imported {
            text.kind
        } else {
            self.reader.stored_kind()
        };
        let text = text.sql;
        let mut sql = text.clone().map(|text| self.reader.number(text, class));
        sql.reads.push(Read {
            subject,
            text: text.text.clone(),
            is_whole: self.reader.is_whole(class),
            guards: Vec::new(),
        });
        Operand {
            written: Some(Box::new(Operand::new(text, kind))),
            ..Operand::new(sql, Kind::Number)
        }
    }

    /// A field as SQL sees it, from what is stored or computed.
    fn as_seen(
        &self,
        field: Field,
        mut value: Operand,
        typing: Option<Typing>,
        is_column: bool,
    ) -> Operand {
        let (subject, is_sqlite) = (Subject::Field(field), self.reader.is_sqlite());
        let Some(typing) = typing else {
            value.sql.is_open = true;
            return Operand {
                subject: Some(subject),
                ..Operand::new(value.sql, self.reader.stored_kind())
            };
        };
        let class = if typing.is_text_in_sql {
            typing.stored
        } else {
            typing.class
        };
        let kind = match class {
            _ if typing.verbatim => Kind::Text,
            _ if is_sqlite && matches!(value.kind, Kind::Number | Kind::Truth) => value.kind,
            _ if class.is_number() && (is_sqlite || typing.stored.may_be_text()) => {
                value = self.read(subject.clone(), value, self.class_in_sql(typing, is_column));
                Kind::Number
            }
            _ if class.is_number() => Kind::Number,
            Class::Bool => Kind::Truth,
            Class::Text | Class::Any if value.kind == Kind::Text => Kind::Text,
            Class::Text => Kind::Imported,
            Class::Any => Kind::Loose,
            _ => Kind::Other,
        };
        Operand {
            kind,
            subject: Some(subject),
            ..value
        }
    }

    /// Lets SQL find a field under each name that it is looked for by.
    fn publish(&mut self, field: Field, level: usize, seen: Operand, sql: &str) {
        for name in self.types.spellings.get(&field).into_iter().flatten() {
            self.binding.layers.add(level, sql.to_owned(), name.clone());
        }
        self.fields.insert(field, seen);
    }

    fn add_term(&mut self, term: &'s Term) -> Result<()> {
        if !term.is_sql() || self.binding.terms.contains_key(&term.key()) {
            return Ok(());
        }
        let value = self.rewriter(term).value()?;
        let (declared, sql) = (self.describe(&value.sql)?, bracketed(&value.sql.text));
        self.add(
            Subject::Term(term.key()),
            &value.sql,
            &sql,
            value.kind,
            declared,
        );
        self.binding.terms.insert(term.key(), value);
        Ok(())
    }

    fn add_filter(&mut self) -> Result<()> {
        let Some(filter) = &self.scope.config.filter else {
            return Ok(());
        };
        let (whole, parts) = self.rewriter(filter).condition()?;
        for condition in parts.iter().filter(|_| whole.is_open).chain([&whole]) {
            if !condition.is_open {
                (self.types).check(
                    &self.binding.layers,
                    filter,
                    None,
                    &bracketed(&condition.text),
                )?;
            }
        }
        (self.binding.filter, self.binding.filter_parts) = (Some(whole), parts);
        Ok(())
    }

    /// Text that an output reads in some rows only is typed from those.
    fn add_filtered_inputs(&mut self) -> Result<()> {
        for (field, term) in self
            .scope
            .config
            .fields
            .iter()
            .flat_map(|field| field.inputs.iter().map(move |term| (field, term)))
        {
            let is_staged = field.terms().any(|term| self.scope.staging.has_term(term));
            let Some(filter) = self.binding.filter_of(field).filter(|_| !is_staged) else {
                continue;
            };
            let input = self.binding.subjects.get(&Subject::of(self.scope, term)?);
            let is_text = |input: &&Bound| {
                let is_text = |typing: Typing| typing.stored.may_be_text() && !typing.verbatim;
                input.kind.is_text() && input.typing.is_some_and(is_text)
            };
            if let Some(Bound {
                sql,
                kind,
                declared,
                typing,
            }) = input.filter(is_text).cloned()
            {
                let taken = Sql {
                    is_cut: sql.is_cut && typing.is_some_and(|typing| !typing.class.is_number()),
                    ..Sql::new(format!("CASE WHEN {filter} THEN {} END", sql.text))
                };
                self.add(
                    Subject::Filtered(term.path.clone()),
                    &taken,
                    &taken.text,
                    kind,
                    declared,
                );
            }
        }
        Ok(())
    }
}

impl Binding {
    /// An output's own `filter`, if it has one that can stand as a condition in SQL.
    pub fn filter_of(&self, field: &crate::config::Field) -> Option<String> {
        let filter = self.terms.get(&field.filter.as_ref()?.key())?;
        (filter.kind == Kind::Truth && !filter.sql.is_open).then(|| bracketed(&filter.sql.text))
    }

    /// What a term stands for at its place in the config.
    pub fn subject_at(&self, scope: &Scope, term: &Term) -> Result<Subject> {
        let filtered = Subject::Filtered(term.path.clone());
        match self.subjects.contains_key(&filtered) {
            true => Ok(filtered),
            false => Subject::of(scope, term),
        }
    }

    /// The subjects that the filter reads.
    pub fn under_filter(&self, scope: &Scope) -> BTreeSet<Subject> {
        let Some(filter) = &scope.config.filter else {
            return BTreeSet::new();
        };
        let fields = scope.fields_under(filter, None);
        let is_under = |subject: &&Subject| match subject {
            Subject::Field(field) => fields.contains(field),
            Subject::Part(Some(index), _) => fields.contains(&Field::Computed(*index)),
            Subject::Part(None, text) => filter.text.contains(text),
            _ => false,
        };
        self.subjects.keys().filter(is_under).cloned().collect()
    }
}

impl Fields for Binder<'_, '_> {
    fn find(&mut self, name: &Identifier) -> Option<Operand> {
        let field = self
            .scope
            .find(&self.scope.host.folded(name), self.inside)?;
        self.fields.get(&field).cloned()
    }

    fn number(&mut self, mut text: Operand, written: &str, need: Need) -> Result<Operand> {
        if let Some(field) = text
            .subject
            .as_ref()
            .filter(|field| self.types.takes_demands(field))
        {
            text.sql.is_open |= self.types.demand(field, need);
            if need == Need::Number {
                (text.kind, text.sql.is_open) = (Kind::Number, true);
            }
            return Ok(text);
        }
        let subject = Subject::Part(self.inside, written.to_owned());
        // SQLite needs no type for what may hold its own numbers, so no row has to be looked at.
        if self.reader.is_sqlite() && text.kind != Kind::Imported {
            return Ok(match need {
                Need::Number => self.read(subject, text, Class::Numeric),
                Need::Order | Need::Alike => text,
            });
        }
        if !text.sql.is_open {
            self.types.demand(&subject, need);
        }
        let (declared, mut named) = (self.describe(&text.sql)?, bracketed(&text.sql.text));
        if let Some(level) = self.level().filter(|_| !text.sql.is_open) {
            named = self.binding.layers.keep(level, named);
        }
        match self.add(subject.clone(), &text.sql, &named, text.kind, declared) {
            Some(typing) if typing.class.is_number() => {
                return Ok(self.read(subject, text, self.class_in_sql(typing, false)));
            }
            Some(_) => {}
            None if need == Need::Number => (text.kind, text.sql.is_open) = (Kind::Number, true),
            None => text.sql.is_open = true,
        }
        Ok(text)
    }
}
