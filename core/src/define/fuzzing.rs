//! Lets the fuzz target for configs parse and rewrite SQL with no database.

use super::rewrite::{Fields, Kind, Need, Operand, Read, Reader, Rewriter, Sql};
use super::subject::Subject;
use crate::base::imported::DecimalMark;
use crate::base::sql::{self, Identifier, Name};
use crate::base::{Class, Column};
use crate::config::Term;
use crate::host::{Dialect, Sameness};
use crate::{Result, Value};

/// Rewrites SQL for either engine.
pub fn rewrite(text: &str) -> Result<()> {
    let term = Term {
        text: text.to_owned(),
        identifiers: Some(sql::identifiers(text)?),
        path: String::new(),
    };
    for is_sqlite in [false, true] {
        let reader = Reader {
            host: &Engine { is_sqlite },
            decimal: DecimalMark::Point,
        };
        Rewriter::new(reader, &term, &mut ByInitial(reader)).value()?;
        Rewriter::new(reader, &term, &mut ByInitial(reader)).condition()?;
    }
    Ok(())
}

/// Fields whose first letter gives their kind.
struct ByInitial<'a>(Reader<'a>);

impl Fields for ByInitial<'_> {
    fn find(&mut self, name: &Identifier) -> Option<Operand> {
        let field = |kind| Operand {
            subject: Some(Subject::Term(name.name.clone())),
            ..Operand::new(Sql::new(&name.name), kind)
        };
        match name.name.chars().next()? {
            'f' => Some(field(Kind::Truth)),
            'l' => Some(field(Kind::Loose)),
            'n' => Some(field(Kind::Number)),
            't' => Some(field(Kind::Imported)),
            'v' => self.number(field(Kind::Imported), "", Need::Number).ok(),
            _ => None,
        }
    }

    fn number(&mut self, text: Operand, written: &str, need: Need) -> Result<Operand> {
        if need != Need::Number {
            return Ok(text);
        }
        let mut sql = (text.sql.clone()).map(|text| self.0.number(text, Class::Float));
        sql.reads.push(Read {
            subject: Subject::Term(written.to_owned()),
            text: text.sql.text.clone(),
            is_whole: false,
            guards: Vec::new(),
        });
        Ok(Operand {
            written: Some(Box::new(text)),
            ..Operand::new(sql, Kind::Number)
        })
    }
}

/// As much of a dialect as a rewrite asks for.
struct Engine {
    is_sqlite: bool,
}

impl Dialect for Engine {
    fn type_name(&self, _: Class) -> &'static str {
        "numeric"
    }

    fn literal(&self, text: &str) -> String {
        format!("'{}'", text.replace('\'', "''"))
    }

    fn function(&self, name: &str) -> String {
        name.to_owned()
    }

    fn builtin(&self, name: &str) -> String {
        name.to_owned()
    }

    fn is_dynamically_typed(&self) -> bool {
        self.is_sqlite
    }

    fn array_of(&self, _: &Column) -> Result<Column> {
        unreachable!()
    }

    fn equality(&self, _: &Value) -> Result<String> {
        unreachable!()
    }

    fn sameness(&self, _: &Column) -> Result<Sameness> {
        unreachable!()
    }

    fn in_view(&self, _: &Name) -> String {
        unreachable!()
    }

    fn folded(&self, _: &Identifier) -> String {
        unreachable!()
    }

    fn argument(&self, _: usize, _: &Column) -> String {
        unreachable!()
    }

    fn given(&self, _: usize) -> String {
        unreachable!()
    }

    fn whole_row(&self, _: &str) -> Option<String> {
        unreachable!()
    }

    fn longest_name(&self) -> usize {
        unreachable!()
    }

    fn row_id(&self) -> &'static str {
        unreachable!()
    }

    fn row_number(&self) -> String {
        unreachable!()
    }

    fn is_among(&self, _: &str, _: &str) -> String {
        unreachable!()
    }

    fn identity(&self, _: &[String]) -> String {
        unreachable!()
    }
}

#[test]
fn any_order_of_a_few_tokens_is_rewritten_or_refused() {
    let tokens: Vec<_> =
        "v t '1' 0x1 - :: . NOT IN IS BETWEEN CASE WHEN END COLLATE nullif( cast( ( )"
            .split(' ')
            .collect();
    let accepted = (0..tokens.len().pow(3)).filter(|index| {
        let token = |place| tokens[index / tokens.len().pow(place) % tokens.len()];
        rewrite(&[0, 1, 2].map(token).join(" ")).is_ok()
    });
    assert!(accepted.count() > 1000);
}
