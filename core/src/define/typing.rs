//! Gives each column that a config reads its type, from its declaration, its uses and its values.

use std::collections::BTreeMap;

use super::scope::{Field, Scope};
use super::select::Typing;
use super::{Demands, Profile};
use crate::base::{Class, Column};
use crate::config::{Config, Term};
use crate::host::Host;
use crate::model::{self, Definition, Input, Role};
use crate::{Error, ErrorKind, Result, Value};

pub fn retype(host: &dyn Host, input: &mut Input, class: Class) {
    if class != input.column.class {
        input.column = host.column(&input.column.name, class);
    }
}

/// The type of each source column that the config reads.
pub fn typings(
    scope: &Scope,
    references: &[(String, Field, bool)],
    known: Option<&Definition>,
) -> Result<BTreeMap<usize, Typing>> {
    let mut typings = BTreeMap::new();
    let mut profiles = Vec::new();
    let uses = model::uses(scope.config)
        .into_iter()
        .filter(|(term, _)| !term.is_sql());
    let uses = uses.map(|(term, _)| Ok((term.key(), scope.field(term)?)));
    let uses = uses.collect::<Result<Vec<_>>>()?;
    for (index, column) in scope.columns.iter().enumerate() {
        let field = Field::Source(index);
        let in_sql = || references.iter().filter(|(_, other, _)| *other == field);
        if in_sql().next().is_none() && uses.iter().all(|(_, used)| *used != field) {
            continue;
        }
        let is_use = |term: &Term| uses.contains(&(term.key(), field));
        let (mut typing, mut profile) = first_look(
            scope,
            column,
            Some(field),
            is_use,
            in_sql().next().is_some(),
        )?;
        if in_sql().any(|(.., is_number)| *is_number) {
            profile.iter_mut().for_each(Profile::demand_numbers);
        }
        let mut earlier = known.iter().flat_map(|known| &known.inputs);
        if let Some(earlier) =
            earlier.find(|input| input.in_source && input.column.name == column.name)
        {
            (typing.class, typing.stored, profile) = (earlier.column.class, earlier.stored, None);
        }
        profiles.extend(profile.map(|profile| (index, profile)));
        typings.insert(index, typing);
    }
    let name = |index: usize| scope.columns[index].name.as_str();
    let mut open: Vec<_> = (profiles
        .iter_mut()
        .map(|(index, profile)| (name(*index), profile)))
    .collect();
    Profile::take(scope.host, scope.source, scope.config.decimal, &mut open)?;
    for (index, profile) in profiles {
        let (class, stored) = (profile.class(), profile.stored());
        let verbatim = false;
        typings.insert(
            index,
            Typing {
                class,
                stored,
                verbatim,
            },
        );
    }
    Ok(typings)
}

/// A column's type as it is declared, and a profile to fill if the data must decide.
pub fn first_look(
    scope: &Scope,
    column: &Column,
    field: Option<Field>,
    is_use: impl Fn(&Term) -> bool,
    is_in_sql: bool,
) -> Result<(Typing, Option<Profile>)> {
    let mut is_number = None;
    for (term, wanted) in &scope.config.field_types {
        is_number = (Some(scope.field(term)?) == field)
            .then_some(*wanted)
            .or(is_number);
    }
    let uses = model::uses(scope.config).into_iter();
    let roles: Vec<_> = uses
        .filter(|(term, _)| is_use(term))
        .map(|(_, role)| role)
        .collect();
    let is_loose = column.class.may_be_text()
        || (column.class.is_number() && scope.host.is_dynamically_typed());
    let verbatim = is_loose && is_number == Some(false);
    let class = match column.class {
        class if verbatim && class.is_number() => Class::Any,
        class => class,
    };
    let is_only_flag = roles
        .iter()
        .all(|role| matches!(role, Role::Flag | Role::Condition));
    let demands = Demands {
        is_number: is_number == Some(true),
        is_extreme: roles.contains(&Role::Extreme) && !roles.contains(&Role::Time),
        keeps_text: !matches!(field, Some(Field::Source(_)))
            && !roles
                .iter()
                .any(|role| matches!(role, Role::Number | Role::Extreme | Role::Time)),
    };
    let is_open = is_loose && !verbatim && (is_in_sql || !is_only_flag);
    let stored = class;
    Ok((
        Typing {
            class,
            stored,
            verbatim,
        },
        is_open.then(|| Profile::new(class, demands)),
    ))
}

/// Refuses a type that no value of could serve.
pub fn check_roles(config: &Config, inputs: &[Input]) -> Result<()> {
    for (term, role) in model::uses(config) {
        let key = term.key();
        let Some(Input { column, .. }) = inputs.iter().find(|input| input.key == key) else {
            continue;
        };
        let (wanted, also) = match role {
            Role::Time => (
                "a time",
                &[Class::Date, Class::Timestamp, Class::Instant][..],
            ),
            Role::Number | Role::Integer => ("a number", &[Class::Bool][..]),
            Role::Flag | Role::Condition => ("a flag", &[Class::Bool][..]),
            Role::Key | Role::Ordered | Role::Extreme => continue,
        };
        let class = column.class;
        if !class.is_number() && !class.may_be_text() && !also.contains(&class) {
            let name = Value::from(column.name.as_str()).quoted();
            let message = format!(
                "{name} is of type {}, and {wanted} is wanted",
                column.type_name
            );
            let hint = "Convert it with an SQL expression under \"computed\".";
            return Err(term.blame(Error::new(ErrorKind::WrongType, message).with_hint(hint)));
        }
    }
    Ok(())
}
