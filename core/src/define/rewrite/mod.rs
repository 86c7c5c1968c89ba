//! Rewrites a config's SQL so that it never sets text against a number.
//!
//! | written | becomes |
//! | --- | --- |
//! | `trim(v) > 80`, `v IN (1, 2)`, `v * 2` | the text is read as a number |
//! | `nullif(v, '-9999')`, for a number `v` | the literal is read as a number |
//! | `v <> 'off'`, `replace(v, ',', '')`, for a number `v` | `v` is the text that it was read from |
//!
//! All else stays as it was written.

mod comparison;
mod functions;
mod guards;
mod operand;

pub use operand::{Kind, Operand, Read, Reader, Sql};

use crate::base::Class;
use crate::base::imported::{FALSE_SPELLINGS, TRUE_SPELLINGS};
use crate::base::sql::tree::{self, Form, Node};
use crate::base::sql::{self, Identifier};
use crate::config::Term;
use crate::{Error, ErrorKind, Result};
use functions::{Signature, cast_kind, is_cast_from_text, signature};

/// A rewrite repeats some operands, so that nesting can multiply its length.
const LONGEST_SQL: usize = 16 << 20;

/// How much SQL wants text to be numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// It must be.
    Number,
    /// It is put in order, and so must be if any of it is.
    Order,
    /// Only if all of it is.
    Alike,
}

/// What the names in SQL stand for.
pub trait Fields {
    /// The field of this name. Its SQL is filled in with the name as it is written.
    fn find(&mut self, name: &Identifier) -> Option<Operand>;
    /// Text as a number, or unchanged if it is to stay text. `written` is its SQL in the config.
    fn number(&mut self, text: Operand, written: &str, need: Need) -> Result<Operand>;
}

/// Rewrites one term.
pub struct Rewriter<'a> {
    reader: Reader<'a>,
    term: &'a Term,
    fields: &'a mut dyn Fields,
}

impl<'a> Rewriter<'a> {
    pub fn new(reader: Reader<'a>, term: &'a Term, fields: &'a mut dyn Fields) -> Self {
        Self {
            reader,
            term,
            fields,
        }
    }

    fn with_tree<R>(&mut self, body: impl FnOnce(&mut Self, &Node) -> Result<R>) -> Result<R> {
        let root = tree::parse(&self.term.text, self.reader.is_sqlite());
        (root.and_then(|root| body(self, &root))).map_err(|error| self.term.locate(error))
    }

    /// The term as a value.
    pub fn value(mut self) -> Result<Operand> {
        self.with_tree(Self::rewrite)
    }

    /// The term as a condition, and each of the conditions that it joins by `AND`.
    pub fn condition(mut self) -> Result<(Sql, Vec<Sql>)> {
        self.with_tree(|this, root| {
            let condition = |node| this.rewrite(node).map(|part| this.flag(part).sql);
            let parts = root.parts.iter().filter(|_| root.form == Form::And);
            let parts = parts.map(condition).collect::<Result<_>>()?;
            let function = this.reader.host.function("_wr_flag");
            // A field by itself is read as strictly as any other flag in a config.
            let whole = match this.rewrite(root)? {
                field if field.subject.is_some() => {
                    field.into_condition(|text| format!("{function}({text})"))
                }
                whole => this.flag(whole),
            };
            Ok((whole.sql, parts))
        })
    }

    fn written(&self, node: &Node) -> &'a str {
        &self.term.text[node.span.clone()]
    }

    /// A node's SQL with other text in the place of its parts.
    fn splice_texts<'t>(&self, node: &Node, texts: impl Iterator<Item = &'t str>) -> String {
        let (mut sql, mut at) = (String::new(), node.span.start);
        for (part, text) in node.parts.iter().zip(texts) {
            let gap = if text == self.written(part) { "" } else { " " };
            sql.extend([&self.term.text[at..part.span.start], gap, text, gap]);
            at = part.span.end;
        }
        sql + &self.term.text[at..node.span.end]
    }

    fn splice(&self, node: &Node, parts: &[Operand], kind: Kind) -> Operand {
        let mut sql = Sql::new(self.splice_texts(node, parts.iter().map(|part| &*part.sql.text)));
        sql.is_open = parts.iter().any(|part| part.sql.is_open);
        sql.is_cut = (parts.iter()).any(|part| part.sql.is_cut && part.kind.is_imported());
        for read in parts.iter().flat_map(|part| &part.sql.reads) {
            let covers = |other: &Read| {
                other.text == read.text && (other.guards.is_empty() || other.guards == read.guards)
            };
            if !sql.reads.iter().any(covers) {
                sql.reads.push(read.clone());
            }
        }
        Operand::new(sql, kind)
    }

    /// The same, for text that is cut out of longer text.
    fn cut(&self, node: &Node, parts: &[Operand], kind: Kind) -> Operand {
        let mut piece = self.splice(node, parts, kind);
        piece.sql.is_cut = true;
        piece
    }

    fn rewrite(&mut self, node: &Node) -> Result<Operand> {
        if node.form == Form::Subquery {
            return self.subquery(node);
        }
        let mut parts = Vec::new();
        for part in &node.parts {
            parts.push(self.rewrite(part)?);
        }
        let mut rewritten = self.join(node, parts)?;
        guards::drop_if_too_long(&mut rewritten);
        if rewritten.size() > LONGEST_SQL {
            return Err(
                Error::new(ErrorKind::Limit, "the SQL is too involved").with_hint(
                    "List a column's marks in one CASE, or clean it in a view of your own.",
                ),
            );
        }
        Ok(rewritten)
    }

    fn join(&mut self, node: &Node, mut parts: Vec<Operand>) -> Result<Operand> {
        let literal = |text: &str, kind| Operand {
            literal: Some(text.to_owned()),
            ..Operand::new(Sql::new(self.written(node)), kind)
        };
        let all: Vec<_> = (0..parts.len()).collect();
        let kind = match &node.form {
            Form::Name(name) => return Ok(self.name(node, name)),
            Form::Number(digits) => return Ok(literal(digits, Kind::Number)),
            Form::Quoted(text) => return Ok(literal(text, Kind::Text)),
            // A line comment may come before the closing bracket, so the brackets are kept.
            Form::Brackets => {
                let sql = self.splice(node, &parts, Kind::Other).sql;
                return Ok(Operand {
                    sql,
                    ..parts.remove(0)
                });
            }
            Form::Case { has_operand } => return self.case(node, parts, *has_operand),
            Form::Call(name) => return self.call(node, name, parts),
            Form::Ordering => return self.ordering(node, parts),
            Form::Equality => self.equate(node, &mut parts, &all).map(|()| Kind::Truth)?,
            Form::Arithmetic => self.arithmetic(node, &mut parts)?,
            Form::And | Form::Or | Form::Not => {
                parts = parts.into_iter().map(|part| self.flag(part)).collect();
                self.guard_by_siblings(&mut parts, node.form == Form::And);
                Kind::Truth
            }
            Form::Pattern => {
                parts.iter_mut().for_each(|part| self.as_written(part));
                Kind::Truth
            }
            // Whoever names a collation means an order of text.
            Form::Collate if parts[0].kind == Kind::Imported => Kind::Text,
            Form::Collate => self.cleaned(&mut parts),
            Form::Concatenation => self.concatenation(&mut parts),
            Form::JsonText => return Ok(self.cut(node, &parts, self.reader.stored_kind())),
            Form::Cast(type_name) => {
                if !self.reader.is_sqlite() && is_cast_from_text(type_name) {
                    self.as_written(&mut parts[0]);
                }
                cast_kind(type_name)
            }
            Form::Null => Kind::Null,
            Form::Truth => Kind::Truth,
            // Neither a list nor a row is one value.
            Form::Subquery | Form::Other => Kind::Other,
        };
        Ok(self.splice(node, &parts, kind))
    }

    fn name(&mut self, node: &Node, name: &Identifier) -> Operand {
        let mut field = self.fields.find(name).unwrap_or_default();
        field.sql.text = self.written(node).to_owned();
        field
    }

    /// A subquery stays as it is, since its names need not be fields. Those that may be are typed.
    fn subquery(&mut self, node: &Node) -> Result<Operand> {
        let mut names = Vec::new();
        let mut waiting = vec![node];
        while let Some(outer) = waiting.pop() {
            let has_number = (outer.parts.iter()).any(|part| matches!(part.form, Form::Number(_)));
            let wants_number = outer.form == Form::Arithmetic
                || (has_number && matches!(outer.form, Form::Equality | Form::Ordering));
            for part in &outer.parts {
                if let Form::Name(name) = &part.form {
                    let field = self.name(part, name);
                    if wants_number && field.kind.is_imported() {
                        names.push(self.fields.number(field.clone(), "", Need::Number)?.sql);
                    }
                    names.push(field.sql);
                }
            }
            waiting.extend(&outer.parts);
        }
        let sql = Sql {
            text: self.written(node).to_owned(),
            is_open: names.iter().any(|name| name.is_open),
            reads: names.into_iter().flat_map(|name| name.reads).collect(),
            is_cut: false,
        };
        Ok(Operand::new(sql, Kind::Unknown))
    }

    /// Has a part read as a number.
    fn read(&mut self, node: &Node, parts: &mut [Operand], at: usize, need: Need) -> Result<()> {
        let (text, written) = (
            std::mem::take(&mut parts[at]),
            self.written(&node.parts[at]),
        );
        self.fields
            .number(text, written, need)
            .map(|read| parts[at] = read)
    }

    /// Turns a number back into the text that it was read from, if it was.
    fn as_written(&self, part: &mut Operand) {
        if let Some(mut text) = part.written.take() {
            text.sql.is_open |= part.sql.is_open;
            *part = *text;
        }
    }

    /// Text as a condition is a flag, where SQLite would take `true` and `yes` for 0. NULL stays
    /// NULL, and in SQLite other text means what it does without Windrow.
    fn flag(&self, part: Operand) -> Operand {
        let host = self.reader.host;
        if part.may_be_flag {
            let is_set = |number: &str| format!("({number} {} 0)", host.builtin("<>"));
            return Operand::new(part.sql.map(is_set), Kind::Truth);
        }
        let function = host.function("_wr_flag");
        part.into_condition(|text| {
            if !self.reader.is_sqlite() {
                return format!("CASE WHEN ({text}) IS NOT NULL THEN {function}({text}) END");
            }
            let spellings = FALSE_SPELLINGS.iter().chain(&TRUE_SPELLINGS);
            let spellings = sql::list(spellings.map(|word| host.literal(word)));
            let number = self.reader.number(text, Class::Numeric);
            format!(
                "CASE WHEN lower(trim({text})) IN ({spellings}) THEN {function}({text}) \
                 ELSE coalesce({number}, {text}) END"
            )
        })
    }

    /// The kind of what is made from the text in the first part.
    fn cleaned(&self, parts: &mut [Operand]) -> Kind {
        parts
            .iter_mut()
            .take(1)
            .for_each(|part| self.as_written(part));
        match parts.first().map(|part| part.kind) {
            Some(kind) if kind.is_imported() => kind,
            Some(Kind::Text | Kind::Number) => Kind::Text,
            _ => Kind::Unknown,
        }
    }

    fn concatenation(&self, parts: &mut [Operand]) -> Kind {
        // PostgreSQL joins a number to text, but not to another number.
        if let [first, second, ..] = parts
            && (first.kind, second.kind) == (Kind::Number, Kind::Number)
        {
            let text = self.reader.host.builtin("text");
            first.sql.text = format!("CAST({} AS {text})", first.sql.text);
        }
        let is_plain = |part: &Operand| !matches!(part.kind, Kind::Other | Kind::Unknown);
        match self.reader.is_sqlite() || parts.iter().all(is_plain) {
            true => Kind::Text,
            false => Kind::Unknown,
        }
    }

    /// PostgreSQL has the same signs for times, JSON and text, which are left to it.
    fn arithmetic(&mut self, node: &Node, parts: &mut [Operand]) -> Result<Kind> {
        let signs: Vec<_> = (node.parts.windows(2))
            .map(|pair| self.term.text[pair[0].span.end..pair[1].span.start].trim())
            .collect();
        // Between two texts, `%` is the similarity of pg_trgm.
        if !self.reader.is_sqlite()
            && signs == ["%"]
            && parts
                .iter()
                .all(|part| part.kind.is_text() && part.literal.is_none())
        {
            return Ok(Kind::Unknown);
        }
        let has_word = parts.iter().any(|part| self.is_word(part));
        let is_foreign = |part: &Operand| matches!(part.kind, Kind::Other | Kind::Unknown);
        let is_plain = self.reader.is_sqlite() || !(has_word || parts.iter().any(is_foreign));
        let is_for_integers = |sign: &&str| ["%", "&", "|", "<<", ">>"].contains(sign);
        let reads_bits = !signs.is_empty() && signs.iter().all(is_for_integers);
        for at in 0..parts.len() {
            // A column without values would be typed as doubles, which drop a long integer's bits.
            if self.reader.is_sqlite() && reads_bits && parts[at].kind.is_imported() {
                (parts[at].subject, parts[at].kind) = (None, Kind::Loose);
            }
            let is_field = parts[at].subject.is_some() && !has_word;
            if parts[at].kind.is_text() && parts[at].literal.is_none() && (is_plain || is_field) {
                self.read(node, parts, at, Need::Number)?;
            }
        }
        Ok(if is_plain {
            Kind::Number
        } else {
            Kind::Unknown
        })
    }

    fn call(&mut self, node: &Node, name: &str, mut parts: Vec<Operand>) -> Result<Operand> {
        let all: Vec<_> = (0..parts.len()).collect();
        let kind = match (name, signature(name)) {
            ("nullif", _) if parts.len() == 2 => return self.nullif(node, parts),
            ("iif", _) if parts.len() == 3 => return self.case(node, parts, false),
            ("to_timestamp", _) if parts.len() == 2 => {
                self.as_written(&mut parts[0]);
                Kind::Other
            }
            (_, Signature::Chooses) => return self.choice(node, parts, &all),
            (_, Signature::Orders) => {
                self.order(node, &mut parts)?;
                return self.choice(node, parts, &all);
            }
            (_, Signature::Arithmetic) => self.arithmetic(node, &mut parts)?,
            (_, Signature::Cleans) => self.cleaned(&mut parts),
            (_, Signature::Cuts) => {
                let kind = self.cleaned(&mut parts);
                return Ok(self.cut(node, &parts, kind));
            }
            (_, Signature::ReadsText(kind)) => {
                self.cleaned(&mut parts);
                kind
            }
            (_, Signature::Extracts) => {
                return Ok(self.cut(node, &parts, self.reader.stored_kind()));
            }
            (_, Signature::Gives(kind)) => kind,
        };
        Ok(self.splice(node, &parts, kind))
    }

    fn case(&mut self, node: &Node, mut parts: Vec<Operand>, has_operand: bool) -> Result<Operand> {
        let (first, count) = (usize::from(has_operand), parts.len());
        let whens: Vec<_> = (first..count - 1).step_by(2).collect();
        if has_operand {
            self.equate(node, &mut parts, &[&[0], &whens[..]].concat())?;
        } else {
            for at in &whens {
                parts[*at] = self.flag(std::mem::take(&mut parts[*at]));
            }
        }
        let results: Vec<_> = (first..count).filter(|at| !whens.contains(at)).collect();
        let kind = self.unify(node, &mut parts, &results)?;
        guards::guard_by_branch(&mut parts, &whens, has_operand);
        Ok(self.chosen(node, &parts, &results, kind))
    }
}
