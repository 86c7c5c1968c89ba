//! The columns of the helper view: the config's terms, and the text that its SQL fails to read.

use std::collections::BTreeMap;

use super::binding::{Binding, Bound};
use super::rewrite::Read;
use super::scope::{Field, Scope};
use super::select::carried;
use super::shortcuts;
use super::subject::{Subject, Typing};
use crate::base::{Class, Column};
use crate::config::Term;
use crate::model::{Input, NumberInSql, Role};
use crate::{Error, ErrorKind, Result, Value};

/// Each input, with its SQL over the top layer. Those with the same SQL share a column.
pub struct Inputs<'a> {
    scope: &'a Scope<'a>,
    binding: &'a Binding,
    list: Vec<(Input, String)>,
    reads: BTreeMap<Subject, Vec<Read>>,
}

impl<'a> Inputs<'a> {
    pub fn of(scope: &'a Scope<'a>, binding: &'a Binding) -> Result<Vec<(Input, String)>> {
        let mut inputs = Self {
            scope,
            binding,
            list: Vec::new(),
            reads: BTreeMap::new(),
        };
        for (term, role) in scope.uses() {
            inputs.add_term(term, role)?;
        }
        (binding.filter.iter()).for_each(|filter| inputs.note(&filter.reads, None));
        for (subject, reads) in std::mem::take(&mut inputs.reads) {
            inputs.add_check(&subject, &reads);
        }
        inputs.add_keys()?;
        inputs.share_columns();
        scope.leave_marks_to_reader(&mut inputs.list);
        check_roles(scope, &inputs.list).map(|()| inputs.list)
    }

    fn push(&mut self, key: String, name: &str, subject: &Subject, typing: Typing, sql: String) {
        if self.list.iter().any(|(input, _)| input.key == key) {
            return;
        }
        let declared = self
            .binding
            .subjects
            .get(subject)
            .map(|bound| &bound.declared);
        let column = match declared.filter(|declared| declared.class == typing.class) {
            Some(declared) => declared.named(name),
            None => self.scope.host.column(name, typing.class),
        };
        let place = self.list.iter().position(|(_, other)| *other == sql);
        let input = Input {
            key,
            selected: format!("input{}", place.unwrap_or(self.list.len())),
            column,
            stored: typing.stored,
            in_source: matches!(subject, Subject::Field(Field::Source(_))),
            verbatim: typing.verbatim,
            in_sql: None,
            missing: Vec::new(),
            shortcut: None,
        };
        self.list.push((input, sql));
    }

    fn typed(&self, subject: &Subject) -> Result<(&'a Bound, Typing)> {
        let bound = self.binding.subjects.get(subject);
        let typed = bound.and_then(|bound| Some((bound, bound.typing?)));
        typed.ok_or_else(|| Error::new(ErrorKind::Internal, "an input has no type"))
    }

    fn add_term(&mut self, term: &Term, role: Role) -> Result<()> {
        let (scope, subject) = (self.scope, Subject::of(self.scope, term)?);
        let (bound, mut typing) = self.typed(&subject)?;
        let name = if term.is_sql() {
            &term.text
        } else {
            subject.name(scope)
        };
        let mut outputs = scope.config.fields.iter();
        let output = outputs.find(|field| field.inputs.iter().any(|input| input.path == term.path));
        let filter = output.and_then(|field| self.binding.filter_of(field));
        self.note(&bound.sql.reads, filter.as_deref());

        let (place, mut sql) = (
            self.binding.subject_at(scope, term)?,
            bound.sql.text.clone(),
        );
        let Some(filter) = filter.filter(|_| place != subject) else {
            self.push(term.key(), name, &subject, typing, sql);
            if matches!(role, Role::Condition | Role::Key) {
                let shortcut = shortcuts::find(scope, self.binding, term)?;
                let own = (self.list.iter_mut()).find(|(input, _)| input.key == term.key());
                own.into_iter()
                    .for_each(|(input, _)| input.shortcut.clone_from(&shortcut));
            }
            return Ok(());
        };
        // A column of numbers has one type for all outputs.
        let (_, own) = self.typed(&place)?;
        if !typing.class.is_number() || (own.has_words && !own.class.is_number()) {
            typing = own;
        }
        if typing.class.is_number() || matches!(role, Role::Number | Role::Integer) {
            let unreadable = scope.reader().unreadable(&sql, false);
            sql = format!("CASE WHEN NOT {unreadable} OR {filter} THEN {sql} END");
        }
        self.push(Input::key_at(&term.path), name, &subject, typing, sql);
        Ok(())
    }

    /// The fields under `on`, for each lookup that rows read.
    fn add_keys(&mut self) -> Result<()> {
        let scope = self.scope;
        for table in scope.lookups_of_rows() {
            for (_, term) in &scope.config.tables[table].on {
                let field = scope.field(term)?;
                let subject = Subject::Field(field);
                let (key, (_, typing)) = (Input::key_at(&term.path), self.typed(&subject)?);
                self.push(key, scope.name(field), &subject, typing, carried(field));
            }
        }
        Ok(())
    }

    /// Has each shortcut use an input that is its column, where there is one.
    fn share_columns(&mut self) {
        let by_sql = (self.list.iter()).map(|(input, sql)| (sql.clone(), input.selected.clone()));
        let by_sql: BTreeMap<_, _> = by_sql.collect();
        for shortcut in (self.list.iter_mut()).filter_map(|(input, _)| input.shortcut.as_mut()) {
            if let Some(selected) = by_sql.get(&shortcut.column) {
                shortcut.column.clone_from(selected);
            }
        }
    }

    /// Notes reads that matter where `guard` holds.
    fn note(&mut self, reads: &[Read], guard: Option<&str>) {
        for read in reads {
            let mut read = read.clone();
            read.guards.splice(..0, guard.map(str::to_owned));
            let others = self.reads.entry(read.subject.clone()).or_default();
            if !others.contains(&read) {
                others.push(read);
            }
        }
    }

    /// Makes a row bad where SQL fails to read a subject as a number.
    fn add_check(&mut self, subject: &Subject, reads: &[Read]) {
        let (scope, reader) = (self.scope, self.scope.reader());
        let is_plain = |read: &&Read| matches!(subject, Subject::Field(field) if read.guards.is_empty() && read.text == carried(*field));
        let plain = reads.iter().find(is_plain).map(|read| read.text.clone());
        let failures: Vec<_> = reads.iter().map(|read| reader.failure(read)).collect();
        let sql = plain.clone().unwrap_or_else(|| first_of(&failures));
        let same = self
            .list
            .iter()
            .position(|(_, other)| plain.as_ref() == Some(other));
        let at = same.unwrap_or_else(|| {
            let typing = self.typed(subject).map(|(_, typing)| typing);
            let typing = typing.unwrap_or(Typing::new(Class::Numeric, Class::Any));
            self.push(
                subject.check_key(scope),
                subject.name(scope),
                subject,
                typing,
                sql,
            );
            self.list.len() - 1
        });
        let input = &mut self.list[at].0;
        input.in_source &= plain.is_some();
        input.in_sql = Some(match reads[0].is_whole {
            true => NumberInSql::Integer,
            false => NumberInSql::Any,
        });
    }
}

/// SQL for the first of some values that is not NULL. SQLite limits a function's arguments.
fn first_of(values: &[String]) -> String {
    const MOST_ARGUMENTS: usize = 100;
    match values.len() < MOST_ARGUMENTS {
        true => format!("coalesce({}, NULL)", values.join(", ")),
        false => first_of(&Vec::from_iter(
            values.chunks(MOST_ARGUMENTS - 1).map(first_of),
        )),
    }
}

fn check_roles(scope: &Scope, inputs: &[(Input, String)]) -> Result<()> {
    for (term, role) in scope.uses() {
        let key = term.key();
        if let Some((input, _)) = inputs.iter().find(|(input, _)| input.key == key) {
            check_role(term, role, &input.column)?;
        }
    }
    Ok(())
}

/// Refuses a type that no value of could serve.
pub fn check_role(term: &Term, role: Role, column: &Column) -> Result<()> {
    let (wanted, also) = match role {
        Role::Time => (
            "a time",
            &[Class::Date, Class::Timestamp, Class::Instant][..],
        ),
        Role::Number | Role::Integer => ("a number", &[Class::Bool][..]),
        Role::Flag | Role::Condition => ("a flag", &[Class::Bool][..]),
        Role::Coordinate => (
            "a number or a time",
            &[Class::Bool, Class::Date, Class::Timestamp, Class::Instant][..],
        ),
        Role::Key | Role::Ordered | Role::Extreme | Role::SortKey | Role::Sample => return Ok(()),
    };
    let class = column.class;
    if class.is_number() || class.may_be_text() || also.contains(&class) {
        return Ok(());
    }
    let name = Value::from(column.name.as_str()).quoted();
    let message = format!(
        "{name} is of type {}, and {wanted} is wanted",
        column.type_name
    );
    let hint = "Convert it with an SQL expression under \"computed\".";
    Err(term.locate(Error::new(ErrorKind::WrongType, message).with_hint(hint)))
}
