//! Writes the query of the helper view, which holds all of a config's SQL over a row.
//!
//! The first layer gives each column that SQL mentions its type, each further one adds computed
//! fields, and the last selects the inputs. Both engines flatten the layers into one scan.

use std::collections::{BTreeMap, BTreeSet};

use super::scope::{Field, Scope};
use crate::base::Class;
use crate::base::imported::DecimalMark;
use crate::base::sql::{self, bracketed, quote};
use crate::config::Term;
use crate::model::NumberInSql;
use crate::{Error, Result};

/// What a helper view calls its source.
pub const SOURCE: &str = "_wr_source";

/// How a source column is read, and what it holds.
#[derive(Clone, Copy, Debug)]
pub struct Typing {
    pub class: Class,
    pub stored: Class,
    pub verbatim: bool,
}

pub struct Select<'a> {
    scope: &'a Scope<'a>,
    typings: &'a BTreeMap<usize, Typing>,
    levels: Vec<usize>,
    /// Those of the source's text columns in SQL that must be named again.
    collations: BTreeMap<usize, &'static str>,
    /// The names under which SQL looks for each field.
    spellings: BTreeMap<Field, BTreeSet<String>>,
}

/// A field's column in the layers, as it is stored or computed.
pub fn carried(field: Field) -> String {
    match field {
        Field::Source(index) => format!("_wr_column{index}"),
        Field::Computed(index) => format!("_wr_computed{index}"),
    }
}

impl<'a> Select<'a> {
    /// `references` are the names in all of the config's SQL.
    pub fn new(
        scope: &'a Scope<'a>,
        typings: &'a BTreeMap<usize, Typing>,
        references: impl Iterator<Item = (String, Field)>,
    ) -> Result<Self> {
        let mut spellings = BTreeMap::<_, BTreeSet<_>>::new();
        for (name, field) in references {
            spellings.entry(field).or_default().insert(name);
        }
        let mut collations = BTreeMap::new();
        for (index, typing) in typings {
            if typing.class.may_be_text() && spellings.contains_key(&Field::Source(*index)) {
                let column = &scope.columns[*index].name;
                let collation = scope.host.lost_collation(scope.source, column)?;
                collations.extend(collation.map(|name| (*index, name)));
            }
        }
        Ok(Self {
            scope,
            collations,
            typings,
            levels: scope.levels()?,
            spellings,
        })
    }

    /// How SQL reads a source column as a number, if it does and that can fail.
    pub fn number_in_sql(&self, index: usize) -> Option<NumberInSql> {
        let typing = self.typings.get(&index)?;
        let is_dynamic = self.scope.host.is_dynamically_typed();
        let is_read = self.spellings.contains_key(&Field::Source(index))
            && typing.class.is_number()
            && (is_dynamic || typing.stored.may_be_text());
        is_read.then_some(match typing.class {
            Class::Numeric if !is_dynamic => NumberInSql::Integer,
            _ => NumberInSql::Any,
        })
    }

    fn decimal_comma(&self) -> u8 {
        (self.scope.config.decimal == DecimalMark::Comma).into()
    }

    /// A source column as SQL sees it.
    fn typed(&self, index: usize, stored: &str) -> String {
        let host = self.scope.host;
        let class = self.typings.get(&index).map(|typing| typing.class);
        let collate = self.collations.get(&index);
        let collate = collate.map_or(String::new(), |name| format!(" COLLATE {name}"));
        let (function, class) = match (self.number_in_sql(index), class) {
            (None, Some(Class::Text)) => {
                let (is_filled, text) = (host.compare(stored, "<>", "''"), host.builtin("text"));
                return format!("CAST(CASE WHEN {is_filled} THEN {stored} END AS {text}){collate}");
            }
            (None, Some(Class::Any)) => return format!("NULLIF({stored}, ''){collate}"),
            (None, _) => return stored.to_owned(),
            (Some(NumberInSql::Integer), _) => ("_wr_integer", Class::Int),
            (_, Some(Class::Float)) => ("_wr_float", Class::Float),
            _ => ("_wr_number", Class::Numeric),
        };
        let (function, comma) = (host.function(function), self.decimal_comma());
        format!(
            "CAST({function}({stored}, {comma}) AS {})",
            host.type_name(class)
        )
    }

    /// The layers up to a level of computed fields, and the name of the last.
    fn layers(&self, from: &str, further: &[(String, String)], top: usize) -> String {
        let mut items = Vec::new();
        for index in self.typings.keys() {
            let stored = format!("{SOURCE}.{}", quote(&self.scope.columns[*index].name));
            self.add(
                &mut items,
                Field::Source(*index),
                &stored,
                &self.typed(*index, &stored),
            );
        }
        items.extend(further.iter().cloned());
        items.push(("0".into(), "_wr_nothing".into()));
        let layer = |level: usize, items: &[(String, String)], from: &str| {
            let items = sql::list(
                items
                    .iter()
                    .map(|(sql, name)| format!("{sql} AS {}", quote(name))),
            );
            format!("_wr_layer{level} AS (SELECT {items} FROM {from})")
        };
        let mut layers = vec![layer(0, &items, &format!("{from} AS {SOURCE}"))];
        for level in 1..=top {
            items.iter_mut().for_each(|(sql, name)| *sql = quote(name));
            for (index, (_, term)) in self.scope.config.computed.iter().enumerate() {
                if self.levels[index] == level {
                    let sql = bracketed(&term.text);
                    self.add(&mut items, Field::Computed(index), &sql, &sql);
                }
            }
            layers.push(layer(level, &items, &self.layer_name(level - 1)));
        }
        format!("WITH {}", layers.join(",\n"))
    }

    /// Layers go by the source's name, which a subquery may use to reach the row.
    fn layer_name(&self, level: usize) -> String {
        format!("_wr_layer{level} AS {}", quote(&self.scope.source.name))
    }

    fn add(&self, items: &mut Vec<(String, String)>, field: Field, stored: &str, typed: &str) {
        items.push((stored.to_owned(), carried(field)));
        for name in self.spellings.get(&field).into_iter().flatten() {
            items.retain(|(_, other)| other != name);
            items.push((typed.to_owned(), name.clone()));
        }
    }

    fn top(&self) -> usize {
        self.levels.iter().copied().max().unwrap_or(0)
    }

    /// A query over `from` of `outputs`, each SQL and a name, and of `further` expressions over
    /// the row of `from`, which they call [`Select::SOURCE`].
    pub fn query(
        &self,
        from: &str,
        outputs: &[(String, String)],
        further: &[(String, String)],
        filter: Option<&Term>,
    ) -> String {
        let outputs = outputs
            .iter()
            .map(|(sql, name)| format!("{sql} AS {}", quote(name)));
        let items = sql::list(outputs.chain(further.iter().map(|(_, name)| quote(name))));
        let filter = filter.map_or(String::new(), |filter| self.filter(filter));
        let (layers, last) = (
            self.layers(from, further, self.top()),
            self.layer_name(self.top()),
        );
        format!("{layers}\nSELECT {items} FROM {last}{filter}")
    }

    /// An expression for a column of the row of the source.
    pub fn of_source(name: &str) -> String {
        format!("{SOURCE}.{}", quote(name))
    }

    /// The whole row of the source, if the engine can give that.
    pub fn whole_row(&self) -> Option<String> {
        self.scope.host.whole_row(SOURCE)
    }

    /// A row whose text the filter cannot read is kept, to be found bad.
    fn filter(&self, filter: &Term) -> String {
        let unreadable = self.scope.host.function("_wr_unreadable");
        let mut conditions = vec![self.condition(filter)];
        for index in self.columns_under(filter, None) {
            if let Some(kind) = self.number_in_sql(index) {
                let (column, comma) = (carried(Field::Source(index)), self.decimal_comma());
                let whole = u8::from(kind == NumberInSql::Integer);
                conditions.push(format!("{unreadable}({column}, {comma}, {whole})"));
            }
        }
        format!(" WHERE {}", conditions.join(" OR "))
    }

    /// SQL as a condition. A text column alone is read as a flag, where SQLite would take `true`
    /// for 0.
    fn condition(&self, term: &Term) -> String {
        let is_text = |index| {
            self.typings
                .get(&index)
                .is_some_and(|t| t.class.may_be_text())
        };
        match self.scope.references(term, None)[..] {
            [(name, Field::Source(index))]
                if term.text.trim().trim_matches('"') == name.name && is_text(index) =>
            {
                format!(
                    "{}{}",
                    self.scope.host.function("_wr_flag"),
                    bracketed(&term.text)
                )
            }
            _ => bracketed(&term.text),
        }
    }

    /// The source columns that a term's SQL reads, itself or through computed fields.
    pub fn columns_under(&self, term: &Term, inside: Option<usize>) -> BTreeSet<usize> {
        let mut seen = BTreeSet::new();
        let mut waiting = self.scope.references(term, inside);
        while let Some((_, field)) = waiting.pop() {
            if let (true, Field::Computed(index)) = (seen.insert(field), field) {
                let term = &self.scope.config.computed[index].1;
                waiting.extend(self.scope.references(term, Some(index)));
            }
        }
        let column = |field| match field {
            Field::Source(index) => Some(index),
            Field::Computed(_) => None,
        };
        seen.into_iter().filter_map(column).collect()
    }

    /// Has the engine check each piece of SQL alone, so that an error can give its path. `WHERE`
    /// refuses the aggregates, window functions and sets that a select list would take.
    pub fn check<'t>(&self, terms: impl Iterator<Item = &'t Term>, is_stream: bool) -> Result<()> {
        let config = self.scope.config;
        let is_null = |term: &Term| format!("{} IS NULL", bracketed(&term.text));
        let mut computed: Vec<_> = config.computed.iter().enumerate().collect();
        computed.sort_by_key(|(index, _)| self.levels[*index]);
        let computed =
            (computed.into_iter()).map(|(index, (_, term))| (term, Some(index), is_null(term)));
        let inputs = terms
            .filter(|term| term.is_sql())
            .map(|term| (term, None, is_null(term)));
        let filter = (config.filter.iter()).map(|filter| (filter, None, self.condition(filter)));
        let check = |(term, inside, test): (&Term, Option<usize>, String)| {
            let query = self.check_one(term, inside, &test)?;
            match is_stream {
                true => super::determinism::check(self.scope.host, term, &query),
                false => Ok(()),
            }
        };
        computed.into_iter().try_for_each(check)?;
        inputs.into_iter().try_for_each(check)?;
        filter.into_iter().try_for_each(check)
    }

    /// Gives the query that was checked.
    fn check_one(&self, term: &Term, inside: Option<usize>, test: &str) -> Result<String> {
        let (scope, strangers) = (self.scope, self.scope.strangers(term, inside));
        if let Some(name) = misread_as_text(scope.host.is_dynamically_typed(), &strangers) {
            return Err(term.blame(scope.no_such_field(name)));
        }
        let level = inside.map_or(self.top(), |index| self.levels[index] - 1);
        let layers = self.layers(&scope.source.to_string(), &[], level);
        let query = format!(
            "{layers} SELECT 1 FROM {} WHERE {test}",
            self.layer_name(level)
        );
        let explained = |error: Error| match missing_column(&error, &strangers) {
            Some(name) => term.blame(scope.no_such_field(name)),
            None => term.blame(error),
        };
        scope.host.describe(&query).map_err(explained)?;
        Ok(query)
    }
}

/// A name in double quotes that SQLite would take for text, as it is no column.
pub fn misread_as_text<'a>(is_lenient: bool, strangers: &[&'a sql::Identifier]) -> Option<&'a str> {
    let has_subquery = strangers.iter().any(|word| word.is_keyword("select"));
    let quoted = strangers.iter().find(|name| name.quoted)?;
    (is_lenient && !has_subquery).then_some(&quoted.name)
}

/// The identifier that an engine's error says is no column.
pub fn missing_column<'a>(error: &Error, strangers: &[&'a sql::Identifier]) -> Option<&'a str> {
    let message = error.message().to_lowercase();
    let is_named = |name: &&str| {
        let name = name.to_lowercase();
        message.ends_with(&format!("column: {name}"))
            || message.starts_with(&format!("column \"{name}\""))
    };
    strangers
        .iter()
        .map(|name| name.name.as_str())
        .find(is_named)
}
