//! The shape of a config's SQL, as far as its types need it: what is compared, added or chosen.
//!
//! The engine is the judge of what is valid. Whatever is not understood here is [`Form::Other`],
//! and reaches the engine as it was written.

use std::ops::Range;

use super::Identifier;
use super::tokens::{Kind, Quotes, Token, tokens};
use crate::{Error, ErrorKind, Result};

const DEEPEST: usize = 200;

/// A piece of an expression.
#[derive(Debug)]
pub struct Node {
    pub form: Form,
    /// Where it stands in the SQL.
    pub span: Range<usize>,
    /// The pieces inside it, in the order in which they are written.
    pub parts: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    /// What may be a column, less any table before it.
    Name(Identifier),
    /// A number with its sign, in decimal digits.
    Number(String),
    /// A literal in quotes, here without them.
    Quoted(String),
    Null,
    /// `TRUE` or `FALSE`.
    Truth,
    Brackets,
    Arithmetic,
    /// `||`
    Concatenation,
    /// `LIKE` and its kin.
    Pattern,
    /// `->>`
    JsonText,
    /// `=`, `<>`, `IS` or `IN` with a list.
    Equality,
    /// `<` and its kin, or `BETWEEN`.
    Ordering,
    And,
    Or,
    Not,
    /// Its parts are the operand if it has one, each `WHEN` and `THEN`, and any `ELSE`.
    Case {
        has_operand: bool,
    },
    /// With the first word of the type, in lower case.
    Cast(String),
    Collate,
    /// With the name in lower case of what may be the engine's own function.
    Call(String),
    /// With its brackets. A name in it may belong to one of its own tables.
    Subquery,
    Other,
}

/// How tightly an operator binds, from the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Any,
    Or,
    And,
    Not,
    Equality,
    Ordering,
    Membership,
    Operator,
    Sum,
    Product,
    SqliteConcatenation,
    Sign,
}

/// Longer ones come before their beginnings.
const SQLITE_OPERATORS: [&str; 10] = ["->>", "->", "||", "<=", ">=", "<>", "!=", "==", "<<", ">>"];
const PATTERN_WORDS: [&str; 6] = ["like", "ilike", "glob", "regexp", "match", "similar"];
const TYPE_WORDS: [&str; 6] = ["precision", "varying", "with", "without", "time", "zone"];
/// These end an operand, and begin none.
const STOPS: [&str; 12] = [
    ")", "]", ",", "when", "then", "else", "end", "and", "or", "as", "from", "where",
];

/// The tree of an expression that [`identifiers`](super::identifiers) has accepted.
pub fn parse(sql: &str, is_sqlite: bool) -> Result<Node> {
    let quotes = match is_sqlite {
        true => Quotes::Sqlite,
        false => Quotes::Standard,
    };
    let mut glued: Vec<Token> = Vec::new();
    for mut token in tokens(sql, quotes).filter(|token| token.kind != Kind::Comment) {
        if glued.last().is_some_and(|last| last.end() > token.start) {
            continue;
        }
        let rest = &sql[token.start..];
        token.text = &rest[..whole_length(&token, rest, is_sqlite)];
        if token.text.starts_with('.') && token.text.len() > 1 {
            token.kind = Kind::Number;
        }
        glued.push(token);
    }
    let mut parser = Parser {
        tokens: glued,
        at: 0,
        depth: 0,
        is_sqlite,
    };
    let mut parts = parser.sequence()?;
    Ok(match &parts[..] {
        [only] if only.span == parser.span_from(0) => parts.remove(0),
        _ => parser.node(Form::Other, 0, parts),
    })
}

/// The length of the operator or number that a token begins, as in `<=`, `.5` and `1e-3`.
fn whole_length(token: &Token, rest: &str, is_sqlite: bool) -> usize {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    if token.kind == Kind::Number || (token.is(".") && digits(&rest[1..]) > 0) {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"._".contains(byte);
        let (number, after) = rest.split_at(rest.bytes().take_while(is_part).count());
        let has_exponent = number.ends_with(['e', 'E']) && !number.contains(['x', 'X']);
        return match after.strip_prefix(['+', '-']).map(digits) {
            Some(exponent @ 1..) if has_exponent => number.len() + 1 + exponent,
            _ => number.len(),
        };
    }
    let operator = match is_sqlite {
        true => SQLITE_OPERATORS
            .into_iter()
            .find(|sign| rest.starts_with(sign)),
        false => Some(postgres_operator(rest)),
    };
    operator.map_or(0, str::len).max(token.text.len())
}

/// PostgreSQL takes any run of signs for one operator, less a last `+` or `-` as in `a>-1`.
fn postgres_operator(rest: &str) -> &str {
    const UNUSUAL: [char; 9] = ['~', '!', '@', '#', '%', '^', '&', '|', '?'];
    const LONGEST_NAME: usize = 63;
    if rest.starts_with("::") {
        return "::";
    }
    let is_sign = |(at, sign): &(usize, char)| {
        ("+-*/<>=".contains(*sign) || UNUSUAL.contains(sign))
            && !matches!(rest.get(*at..at + 2), Some("--" | "/*"))
    };
    let signs = rest.char_indices().take(LONGEST_NAME).take_while(is_sign);
    match &rest[..signs.count()] {
        run if run.contains(UNUSUAL) => run,
        run => run.trim_end_matches(['+', '-']),
    }
}

/// SQLite takes a hexadecimal literal for the bits of a signed integer.
fn number(sign: &str, digits: &str) -> Form {
    let hex = digits.strip_prefix("0x").or(digits.strip_prefix("0X"));
    Form::Number(
        match hex.and_then(|hex| u64::from_str_radix(hex, 16).ok()) {
            Some(bits) if sign == "-" => (bits as i64).wrapping_neg().to_string(),
            Some(bits) => (bits as i64).to_string(),
            None => format!("{sign}{digits}"),
        },
    )
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
    depth: usize,
    is_sqlite: bool,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Option<&Token<'a>> {
        self.tokens.get(self.at + ahead)
    }

    fn sees(&self, ahead: usize, words: &[&str]) -> bool {
        (self.peek(ahead)).is_some_and(|token| words.iter().any(|word| token.is(word)))
    }

    fn takes(&mut self, words: &[&str]) -> bool {
        let is_next = self.sees(0, words);
        self.at += usize::from(is_next);
        is_next
    }

    /// From a token to the last that was taken.
    fn span_from(&self, first: usize) -> Range<usize> {
        let end = self.tokens[..self.at].last().map_or(0, Token::end);
        self.tokens[first..self.at]
            .first()
            .map_or(end, |token| token.start)..end
    }

    fn node(&self, form: Form, first: usize, parts: Vec<Node>) -> Node {
        let span = self.span_from(first);
        Node { form, span, parts }
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            let message = format!("the SQL is nested more than {DEEPEST} deep");
            return Err(Error::new(ErrorKind::Limit, message)
                .with_hint("Move a part of it to a field under \"computed\"."));
        }
        Ok(())
    }

    /// The expressions up to and with the closing bracket, whatever parts them.
    fn sequence(&mut self) -> Result<Vec<Node>> {
        let mut parts = Vec::new();
        while self.peek(0).is_some() && !self.takes(&[")", "]"]) {
            let first = self.at;
            let part = self.expression(Level::Any)?;
            match self.at > first {
                true => parts.push(part),
                false => self.at += 1,
            }
        }
        Ok(parts)
    }

    /// An expression whose operators bind tighter than `floor`.
    fn expression(&mut self, floor: Level) -> Result<Node> {
        let (first, depth) = (self.at, self.depth);
        self.descend()?;
        let mut left = self.operand()?;
        while self.at > first
            && let Some((level, form)) = self.operator().filter(|(level, _)| *level > floor)
        {
            let is_chain = form == left.form
                && matches!(
                    form,
                    Form::And | Form::Or | Form::Arithmetic | Form::Concatenation
                );
            let mut parts = match is_chain {
                true => left.parts,
                false => self.descend().map(|()| vec![left])?,
            };
            let form = self.right_side(level, form, &mut parts)?;
            left = self.node(form, first, parts);
        }
        self.depth = depth;
        Ok(left)
    }

    /// The operator that comes next, if one does.
    fn operator(&self) -> Option<(Level, Form)> {
        let (membership, concatenation) = match self.is_sqlite {
            true => (Level::Equality, Level::SqliteConcatenation),
            false => (Level::Membership, Level::Operator),
        };
        let token = self.peek(usize::from(self.sees(0, &["not"])))?;
        Some(match token.text.to_ascii_lowercase().as_str() {
            "or" => (Level::Or, Form::Or),
            "and" => (Level::And, Form::And),
            "=" | "==" | "<>" | "!=" | "is" | "isnull" | "notnull" => {
                (Level::Equality, Form::Equality)
            }
            "null" if self.sees(0, &["not"]) => (Level::Equality, Form::Equality),
            "<" | "<=" | ">" | ">=" => (Level::Ordering, Form::Ordering),
            "in" => (membership, Form::Equality),
            "between" => (membership, Form::Ordering),
            word if PATTERN_WORDS.contains(&word) => (membership, Form::Pattern),
            "~" | "~*" | "!~" | "!~*" | "~~" | "~~*" | "!~~" | "!~~*" | "^@" => {
                (Level::Operator, Form::Pattern)
            }
            "&" | "|" | "<<" | ">>" => (Level::Operator, Form::Arithmetic),
            "+" | "-" => (Level::Sum, Form::Arithmetic),
            "*" | "/" | "%" | "^" => (Level::Product, Form::Arithmetic),
            "||" => (concatenation, Form::Concatenation),
            "->>" | "#>>" => (concatenation, Form::JsonText),
            "collate" => (Level::Sign, Form::Collate),
            "::" | "[" | "." => (Level::Sign, Form::Other),
            "over" | "filter" => (Level::Sign, Form::Other),
            "at" if self.sees(1, &["time"]) => (Level::Sign, Form::Other),
            ")" | "]" | "," | "(" => return None,
            _ if token.kind == Kind::Symbol => (concatenation, Form::Other),
            _ => return None,
        })
    }

    /// Takes an operator and what follows it. Gives the form, which that may have changed.
    fn right_side(&mut self, level: Level, form: Form, parts: &mut Vec<Node>) -> Result<Form> {
        self.takes(&["not"]);
        let operator = self.tokens[self.at].text.to_ascii_lowercase();
        self.at += 1;
        match operator.as_str() {
            "isnull" | "notnull" | "null" => return Ok(form),
            "::" => return self.type_name().map(Form::Cast),
            "[" => {
                return self
                    .sequence()
                    .map(|inner| parts.extend(inner))
                    .map(|()| form);
            }
            "collate" | "." => return Ok(self.dotted_name().map_or(Form::Other, |_| form)),
            "in" => {
                let is_list = self.sees(0, &["("]);
                let list = self.operand()?;
                if is_list && list.form != Form::Subquery {
                    parts.extend(list.parts);
                    return Ok(form);
                }
                parts.push(list);
                return Ok(Form::Other);
            }
            "is" | "between" => while self.takes(&["not", "distinct", "from", "symmetric"]) {},
            "at" | "similar" => while self.takes(&["time", "zone", "to"]) {},
            _ => {}
        }
        parts.push(self.expression(level)?);
        let goes_on = match form {
            Form::Pattern => self.takes(&["escape"]),
            _ => operator == "between" && self.takes(&["and"]),
        };
        if goes_on {
            parts.push(self.expression(level)?);
        }
        Ok(form)
    }

    fn type_name(&mut self) -> Result<String> {
        let name = self.dotted_name().map(|name| name.name.to_lowercase());
        while self.takes(&TYPE_WORDS) {}
        if self.takes(&["("]) {
            self.sequence()?;
        }
        Ok(match self.takes(&["["]) {
            true => self.sequence().map(|_| "array".into())?,
            false => name.unwrap_or_default(),
        })
    }

    /// The last part of a name such as `readings.force`.
    fn dotted_name(&mut self) -> Option<Identifier> {
        while self.sees(1, &["."]) && self.peek(2).and_then(Token::name).is_some() {
            self.at += 2;
        }
        let token = self.peek(0)?;
        let name = Identifier {
            name: token.name()?.to_owned(),
            quoted: token.kind != Kind::Word,
            called: false,
        };
        self.at += 1;
        Some(name)
    }

    /// What stands before any operator. It is empty where nothing does.
    fn operand(&mut self) -> Result<Node> {
        let first = self.at;
        let Some(token) = self.peek(0).filter(|_| !self.sees(0, &STOPS)).cloned() else {
            return Ok(self.node(Form::Other, first, Vec::new()));
        };
        let next = self.peek(1).map(|next| next.kind.clone());
        self.at += 1;
        let (form, parts) = match (token.kind, token.text.to_ascii_lowercase().as_str()) {
            (Kind::Number, digits) => (number("", digits), Vec::new()),
            (Kind::Text(text), _) => (Form::Quoted(text), Vec::new()),
            (_, "null") => (Form::Null, Vec::new()),
            (_, "true" | "false") => (Form::Truth, Vec::new()),
            (_, "not") => (Form::Not, vec![self.expression(Level::Not)?]),
            (_, "case") => self.case()?,
            (_, "(") => self.brackets()?,
            (_, "[") => (Form::Other, self.sequence()?),
            (_, sign @ ("-" | "+")) if next == Some(Kind::Number) => {
                self.at += 1;
                (number(sign, self.tokens[first + 1].text), Vec::new())
            }
            (Kind::Symbol, sign) => {
                let form = match sign {
                    "-" | "+" | "~" => Form::Arithmetic,
                    _ => Form::Other,
                };
                (form, vec![self.expression(Level::SqliteConcatenation)?])
            }
            // As in `interval '1 hour'` and `x'00'`.
            (Kind::Word, _) if matches!(next, Some(Kind::Text(_))) => {
                self.at += 1;
                (Form::Other, Vec::new())
            }
            _ => {
                self.at = first;
                self.name_or_call()?
            }
        };
        Ok(self.node(form, first, parts))
    }

    fn name_or_call(&mut self) -> Result<(Form, Vec<Node>)> {
        let has_own_schema = self.sees(1, &["."]) && !self.sees(0, &["pg_catalog"]);
        let Some(name) = self.dotted_name() else {
            self.at += 1;
            return Ok((Form::Other, Vec::new()));
        };
        if !self.sees(0, &["("]) {
            return Ok((Form::Name(name), Vec::new()));
        }
        if self.sees(1, &["select", "with", "values"]) {
            return Ok((Form::Other, vec![self.operand()?]));
        }
        self.at += 1;
        if has_own_schema {
            return Ok((Form::Call(String::new()), self.sequence()?));
        }
        if !name.is_keyword("cast") {
            return Ok((Form::Call(name.name.to_lowercase()), self.sequence()?));
        }
        let mut parts = vec![self.expression(Level::Any)?];
        let form = match self.takes(&["as"]) {
            true => Form::Cast(self.type_name()?),
            false => Form::Other,
        };
        parts.extend(self.sequence()?);
        Ok((form, parts))
    }

    fn brackets(&mut self) -> Result<(Form, Vec<Node>)> {
        let is_subquery = self.takes(&["select", "with", "values"]);
        let parts = self.sequence()?;
        let form = match parts.len() {
            _ if is_subquery => Form::Subquery,
            1 => Form::Brackets,
            _ => Form::Other,
        };
        Ok((form, parts))
    }

    fn case(&mut self) -> Result<(Form, Vec<Node>)> {
        let has_operand = !self.sees(0, &["when"]);
        let mut parts = Vec::from_iter(
            has_operand
                .then(|| self.expression(Level::Any))
                .transpose()?,
        );
        let mut is_whole = self.sees(0, &["when"]);
        while self.takes(&["when"]) {
            parts.push(self.expression(Level::Any)?);
            is_whole &= self.takes(&["then"]);
            parts.push(self.expression(Level::Any)?);
        }
        if self.takes(&["else"]) {
            parts.push(self.expression(Level::Any)?);
        }
        Ok(match self.takes(&["end"]) && is_whole {
            true => (Form::Case { has_operand }, parts),
            false => (Form::Other, parts),
        })
    }
}
