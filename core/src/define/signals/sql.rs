//! Makes the staged inputs, and the helper view with their SQL.

use std::collections::{BTreeMap, BTreeSet};

use super::staging::{Meaning, Staged};
use super::typing::is_whole;
use crate::Result;
use crate::base::{Class, Column};
use crate::define::formula::Formula;
use crate::define::inputs::check_role;
use crate::define::scope::{Field, Scope};
use crate::define::select::Layers;
use crate::model::{
    self, Argument, Definition, Helpers, Input, NumberInSql, SignalsDefinition, StagedInput,
};

/// The SQL of the helper view in the making.
struct Builder<'a> {
    scope: &'a Scope<'a>,
    is_stream: bool,
    /// Each name's level in the layers, its SQL there, and its type.
    bound: BTreeMap<Meaning, (usize, String, Column)>,
    /// The names that the layers have.
    named: BTreeSet<(usize, String)>,
    layers: Layers,
}

impl Builder<'_> {
    /// Rewrites staged SQL by the types of what it reads, and gives it with its own.
    fn typed(&mut self, staged: &Staged) -> Result<(String, Column)> {
        let mut arguments = Vec::new();
        for (name, meaning) in &staged.names {
            let (level, sql, column) = &self.bound[meaning];
            arguments.push(column.named(name));
            if self.named.insert((*level, name.clone())) {
                self.layers.add(*level, sql.clone(), name.clone());
            }
        }
        let Self {
            scope, is_stream, ..
        } = *self;
        if let Some(call) = staged.lookup_sql(scope) {
            return Ok(call);
        }
        Formula::over_signals(scope, &arguments, &staged.term, is_stream)?.typed(&staged.term)
    }

    /// Binds what staged SQL reads besides its own computed fields.
    fn add_arguments(
        &mut self,
        reads: &BTreeSet<Meaning>,
        stored: &mut SignalsDefinition,
        definition: &mut Definition,
    ) -> Result<()> {
        let Scope { host, staging, .. } = self.scope;
        for meaning in reads
            .iter()
            .filter(|meaning| staging.staged_field(**meaning).is_none())
        {
            let (argument, input) = match *meaning {
                Meaning::Clock(table) => {
                    let column = host.column("", Class::Int);
                    let sql = host.argument(stored.arguments.len(), &column);
                    self.bound.insert(*meaning, (0, sql, column));
                    (stored.arguments)
                        .push(Argument::Signal(stored.signals.len() + stored.clocks.len()));
                    stored.clocks.push(table);
                    continue;
                }
                Meaning::Signal(at) => (Argument::Signal(at), &mut stored.signals[at].typed),
                Meaning::Previous(at) => (Argument::Previous(at), &mut stored.signals[at].typed),
                Meaning::Field(field) => {
                    let at = definition.position(&staging.carried[&field])?;
                    match self.scope.is_steady_field(field) {
                        true => (Argument::Steady(at), &mut definition.inputs[at]),
                        false => (Argument::Row(at), &mut definition.inputs[at]),
                    }
                }
            };
            let mut column = input.column.clone();
            if is_whole(self.scope, input) {
                (input.in_sql, column) = (Some(NumberInSql::Integer), host.column("", Class::Int));
            }
            let sql = host.argument(stored.arguments.len(), &column);
            stored.arguments.push(argument);
            self.bound.insert(*meaning, (0, sql, column));
        }
        Ok(())
    }
}

pub fn bind(
    scope: &Scope,
    helpers: &Helpers,
    is_stream: bool,
    stored: &mut SignalsDefinition,
    definition: &mut Definition,
) -> Result<()> {
    let staging = &scope.staging;
    let with_sql = staging
        .terms
        .values()
        .filter(|staged| staged.bare.is_none());
    let reads: BTreeSet<_> = with_sql.flat_map(|staged| &staged.reads).copied().collect();
    let meaning = |index: usize| Meaning::Field(Field::Computed(index));
    let computed = staging
        .computed
        .iter()
        .filter(|(index, _)| reads.contains(&meaning(**index)));
    let mut computed: Vec<_> = computed.collect();
    computed.sort_by_key(|(_, (level, _))| *level);
    let top = computed.last().map_or(0, |(_, (level, _))| *level);
    let mut builder = Builder {
        scope,
        is_stream,
        bound: BTreeMap::new(),
        named: BTreeSet::new(),
        layers: Layers::new(&scope.source.name, top),
    };
    builder.add_arguments(&reads, stored, definition)?;
    for (index, (level, staged)) in computed {
        let (sql, column) = builder.typed(staged)?;
        builder.bound.insert(meaning(*index), (*level, sql, column));
    }

    let mut results = Vec::<(String, String)>::new();
    for (term, role) in model::uses(scope.config) {
        let Some(staged) = staging.terms.get(&term.path) else {
            continue;
        };
        let (mut input, mut result) =
            (stored.signals[staged.bare.unwrap_or(0)].typed.clone(), None);
        if staged.bare.is_none() {
            let (sql, column) = builder.typed(staged)?;
            let place = results.iter().position(|(other, _)| *other == sql);
            let place = *result.insert(place.unwrap_or(results.len()));
            input.selected = format!("_wr_result{place}");
            results.extend((place == results.len()).then(|| (sql, input.selected.clone())));
            let name = match staged.names.values().next().filter(|_| !term.is_sql()) {
                Some(Meaning::Field(field)) => scope.name(*field),
                _ => &term.text,
            };
            // In SQLite, an output that is declared a number would turn 1.0 into 1.
            let column = match column.class {
                Class::Numeric if scope.host.is_dynamically_typed() => {
                    scope.host.column("", Class::Any)
                }
                _ => column,
            };
            (input.stored, input.column, input.verbatim) =
                (column.class, column.named(name), false);
        }
        (input.key, input.in_sql) = (Input::key_at(&term.path), None);
        check_role(term, role, &input.column)?;
        let clocks = (stored.signals.len()..).zip(&stored.clocks);
        let clocks = clocks.filter(|(_, table)| staged.clocks().any(|own| own == **table));
        let signals = staged
            .signals()
            .into_iter()
            .chain(clocks.map(|(signal, _)| signal));
        stored.staged.push(StagedInput {
            input: definition.inputs.len(),
            result,
            signals: signals.collect(),
            reads_previous: staged.reads_previous(),
            reads_row: !scope.is_of_signals(term),
        });
        definition.inputs.push(input);
    }
    if results.is_empty() {
        return Ok(());
    }
    let query = builder.layers.query("(SELECT 0)", top, &results, &[], None);
    scope.host.create_helper(&helpers.signals(), &query)
}
