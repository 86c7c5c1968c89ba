//! Finds the lookups that `outputs` and `having` read, and the way to each from a window's own fields.

use super::binding::Binding;
use super::scope::{Field, Scope};
use super::subject::Subject;
use super::{Demands, Profile};
use crate::base::Class;
use crate::config::Term;
use crate::model::{Origin, WindowValue};
use crate::{Error, Result, Value, lookup};

/// Each value that is read, after those that are its key.
pub fn find(scope: &Scope, binding: &Binding) -> Result<Vec<WindowValue>> {
    let mut finder = Finder {
        scope,
        binding,
        values: Vec::new(),
        fields: Vec::new(),
    };
    let mut wanted = Vec::new();
    for term in scope.config.derivation.terms() {
        for name in term.identifiers.iter().flatten() {
            let name = scope.host.folded(name);
            let field = scope.find(&name, None);
            match field.filter(|field| finder.entry(*field).is_some()) {
                Some(field) => wanted.push((scope.name(field).to_lowercase(), field, term)),
                None if field.is_some() || is_result(scope, &name) => {}
                None => (scope.no_such_lookup_column(&name))
                    .map_or(Ok(()), |error| Err(term.locate(error)))?,
            }
        }
    }
    // So that other SQL over the same names finds the same windows stored.
    wanted.sort_by(|a, b| a.0.cmp(&b.0));
    for (_, field, term) in wanted {
        finder.add(field).map_err(|error| term.locate(error))?;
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
    values: Vec<WindowValue>,
    /// The field of each.
    fields: Vec<Field>,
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
    fn add(&mut self, field: Field) -> Result<usize> {
        if let Some(at) = self.fields.iter().position(|other| *other == field) {
            return Ok(at);
        }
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
                let key = keys.map(|(_, term)| self.add(scope.field(term)?));
                Origin::Entry {
                    table,
                    column,
                    key: key.collect::<Result<_>>()?,
                }
            }
            _ => return Err(varies(scope.name(field))),
        };
        self.values.push(self.typed(field, origin)?);
        self.fields.push(field);
        Ok(self.values.len() - 1)
    }

    /// A lookup's text is a number if all its entries spell one, or if `field_types` says so.
    fn typed(&self, field: Field, origin: Origin) -> Result<WindowValue> {
        let (scope, name) = (self.scope, self.scope.name(field));
        let bound = &self.binding.subjects[&Subject::Field(field)];
        let mut types = scope.config.field_types.iter();
        let is_number = types
            .find(|(term, _)| scope.field(term) == Ok(field))
            .map(|(_, is_number)| *is_number);
        let (declared, mut is_converted) = (bound.declared.class, false);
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
            _ => bound.typing.map_or(declared, |typing| typing.class),
        };
        let column = match class == declared {
            true => bound.declared.named(name),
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
