//! Finds the terms that a scan can work out without the engine: `x > 90`, `NOT done`, and a bare `state`.

use super::binding::Binding;
use super::scope::{Field, Scope};
use super::select::carried;
use super::subject::{Subject, Typing};
use crate::base::imported::DecimalMark;
use crate::base::sql::tree::{self, Form, Node};
use crate::base::{Class, Decimal};
use crate::config::Term;
use crate::model::{Shortcut, Test};
use crate::{Result, Value};

/// The shortcut for a term that the engine has accepted, if it has one.
pub fn find(scope: &Scope, binding: &Binding, term: &Term) -> Result<Option<Shortcut>> {
    if !term.is_sql() {
        return Ok(None);
    }
    let mut root = tree::parse(&term.text, scope.reader().is_sqlite())?;
    while root.form == Form::Brackets && root.parts.len() == 1 {
        root = root.parts.remove(0);
    }
    let (name, test) = match (&root.form, &root.parts[..]) {
        (Form::Name(_), _) => (&root, None),
        (Form::Not, [name]) => (name, Some(("0", [false, true, false]))),
        (Form::Ordering | Form::Equality, [name, number]) => {
            let sign = term.text[name.span.end..number.span.start].trim();
            let is_bare = root.span == (name.span.start..number.span.end);
            match (&number.form, results_of(sign).filter(|_| is_bare)) {
                (Form::Number(_), Some(results)) => {
                    (name, Some((&term.text[number.span.clone()], results)))
                }
                _ => return Ok(None),
            }
        }
        _ => return Ok(None),
    };
    let Some((index, typing)) = plain_column(scope, binding, name) else {
        return Ok(None);
    };
    let is_sure = match test {
        Some((bound, _)) => {
            (typing.class.is_number() || typing.class == Class::Bool)
                && is_read_alike(scope, bound)?
        }
        None => typing.class == Class::Text && is_plain_text(scope, index)?,
    };
    Ok(is_sure.then(|| Shortcut {
        column: carried(Field::Source(index)),
        test: test.map(|(bound, results)| Test {
            bound: bound.to_owned(),
            results,
        }),
    }))
}

fn results_of(sign: &str) -> Option<[bool; 3]> {
    Some(match sign {
        "<" => [true, false, false],
        "<=" => [true, true, false],
        "=" | "==" => [false, true, false],
        "<>" | "!=" => [true, false, true],
        ">=" => [false, true, true],
        ">" => [false, false, true],
        _ => return None,
    })
}

/// The source's column that a node names, if it has no marks and SQL sees it as its class says.
fn plain_column(scope: &Scope, binding: &Binding, node: &Node) -> Option<(usize, Typing)> {
    let Form::Name(name) = &node.form else {
        return None;
    };
    let field @ Field::Source(index) = scope.find(&scope.host.folded(name), None)? else {
        return None;
    };
    let typing = binding.subjects.get(&Subject::Field(field))?.typing?;
    let is_plain = !(typing.verbatim || typing.is_text_in_sql || scope.marks.contains_key(&field));
    is_plain.then_some((index, typing))
}

/// Whether a literal is a [`Decimal`], also to the engine. SQLite misrounds a few.
fn is_read_alike(scope: &Scope, literal: &str) -> Result<bool> {
    let Some(bound) = Decimal::parse(literal.as_bytes(), DecimalMark::Point) else {
        return Ok(false);
    };
    Ok(bound.scale() == 0
        || !scope.reader().is_sqlite()
        || scope.host.value(&format!("SELECT {literal}"), &[])? == Value::Float(bound.to_f64()))
}

/// Whether SQL sees a column's text as it is stored. In SQLite it may be no text at all.
fn is_plain_text(scope: &Scope, index: usize) -> Result<bool> {
    let column = &scope.columns[index];
    Ok(!scope.reader().is_sqlite()
        && ["text", "character varying"].contains(&column.type_name.as_str())
        && scope.host.tells_texts_apart(scope.source, &column.name)?)
}
