//! Finds the lookups that `outputs` and `having` read, and the way to each from a window's own fields.

use super::binding::Binding;
use super::scope::{Field, Scope};
use super::subject::Subject;
use super::{Demands, Profile};
use crate::base::Class;
use crate::config::Term;
use crate::model::{Definition, Origin, WindowValue};
use crate::{Error, Result, Value, lookup};

/// Each value that is read, after those that are its key.
pub fn find(scope: &Scope, binding: &Binding, definition: &Definition) -> Result<Vec<WindowValue>> {
    let mut finder = Finder {
        scope,
        binding,
        definition,
        values: Vec::new(),
        names: Vec::new(),
    };
    let mut wanted = Vec::new();
    for term in scope.config.derivation.terms() {
        for name in term.identifiers.iter().flatten() {
            let name = scope.host.folded(name);
            let field = scope.find_any(&name);
            match field.filter(|field| finder.entry(*field).is_some()) {
                Some(field) => wanted.push((scope.name(field), term)),
                None if field.is_some() || is_result(scope, &name) => {}
                None => (scope.no_such_lookup_column(&name))
                    .map_or(Ok(()), |error| Err(term.locate(error)))?,
            }
        }
    }
    // So that other SQL over the same names finds the same windows stored.
    wanted.sort_by_key(|(name, _)| name.to_lowercase());
    for (name, term) in wanted {
        finder.add(name).map_err(|error| term.locate(error))?;
    }
    Ok(finder.values)
}

/// Whether a field or an output has a name, which may have a dot in it.
fn is_result(scope: &Scope, name: &str) -> bool {
    let fields = scope.config.fields.iter().map(|field| &field.to_field);
    let outputs = (scope.config.derivation.outputs.iter()).map(|output| &output.to_field);
    fields
        .chain(outputs)
        .any(|own| own.eq_ignore_ascii_case(name))
}

struct Finder<'a> {
    scope: &'a Scope<'a>,
    binding: &'a Binding,
    definition: &'a Definition,
    values: Vec<WindowValue>,
    /// The name of each.
    names: Vec<String>,
}

impl Finder<'_> {
    /// The table and column that a field stands for, if it is looked up.
    fn entry(&self, field: Field) -> Option<(usize, usize)> {
        match field {
            Field::Computed(index) => self.scope.tables.fields.get(&index).copied(),
            _ => None,
        }
    }

    /// Gives the place of a field among the values. The lookups are known to have no circle.
    fn add(&mut self, name: &str) -> Result<usize> {
        let (scope, keys) = (self.scope, self.scope.config.window.keys());
        let field = (scope.find_any(name)).filter(|_| scope.staging.signal_named(name).is_none());
        let name = field.map_or(name, |field| scope.name(field));
        if let Some(at) = self.names.iter().position(|other| other == name) {
            return Ok(at);
        }
        let is_it = |key: &Term| scope.staging.has_term(key) && key.text.eq_ignore_ascii_case(name);
        let value = match (keys.iter().position(is_it), field) {
            (Some(index), _) => WindowValue {
                column: self.definition.input(&keys[index])?.column.named(name),
                is_converted: false,
                origin: Origin::Key(index),
            },
            (None, Some(field)) => self.of_field(field)?,
            (None, None) => return Err(varies(name)),
        };
        self.values.push(value);
        self.names.push(name.to_owned());
        Ok(self.values.len() - 1)
    }

    fn of_field(&mut self, field: Field) -> Result<WindowValue> {
        let (scope, config) = (self.scope, self.scope.config);
        let place = |terms: &[Term]| terms.iter().position(|term| scope.field(term) == Ok(field));
        let origin = match (
            place(&config.partition_by),
            place(config.window.keys()),
            self.entry(field),
        ) {
            (Some(index), ..) => Origin::Partition(index),
            (_, Some(index), _) => Origin::Key(index),
            (.., Some((table, column))) => {
                let keys = config.tables[table].on.iter();
                let key = keys.map(|(_, term)| self.add(&term.text));
                Origin::Entry {
                    table,
                    column,
                    key: key.collect::<Result<_>>()?,
                }
            }
            _ => return Err(varies(scope.name(field))),
        };
        self.typed(field, origin)
    }

    /// A lookup's text is a number if all its entries spell one, or if `field_types` says so.
    fn typed(&self, field: Field, origin: Origin) -> Result<WindowValue> {
        let (scope, name) = (self.scope, self.scope.name(field));
        let bound = || &self.binding.subjects[&Subject::Field(field)];
        let stored = match origin {
            Origin::Entry { table, column, .. } => {
                &scope.tables.list[table].definition.columns[column]
            }
            _ => &bound().declared,
        };
        let mut types = scope.config.field_types.iter();
        let is_number = types
            .find(|(term, _)| scope.field(term) == Ok(field))
            .map(|(_, is_number)| *is_number);
        let (declared, mut is_converted) = (stored.class, false);
        let class = match origin {
            Origin::Entry { table, column, .. }
                if declared == Class::Text && is_number != Some(false) =>
            {
                let demands = Demands {
                    is_number: is_number.is_some(),
                    ..Demands::default()
                };
                let (mut profile, entries) = (
                    Profile::new(declared, demands),
                    &lookup::lent()?.tables[table],
                );
                let place = scope.config.tables[table].on.len() + column;
                (entries.iter())
                    .for_each(|entry| profile.see(&entry.cells[place], scope.config.decimal));
                is_converted = profile.class().is_number();
                profile.class()
            }
            Origin::Entry { .. } => declared,
            _ => bound().typing.map_or(declared, |typing| typing.class),
        };
        let column = match class == declared {
            true => stored.named(name),
            false => scope.host.column(name, class),
        };
        Ok(WindowValue {
            column,
            is_converted,
            origin,
        })
    }
}

fn varies(field: &str) -> Error {
    let field = Value::from(field).quoted();
    Error::invalid(format!(
        "it reads a lookup on {field}, which may differ among a window's rows"
    ))
    .with_hint(
        "Put that field in \"partition_by\" or cut by it. Or give the lookup's column to a field \
         such as \"first\", and read that.",
    )
}
