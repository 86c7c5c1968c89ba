//! Brings the values that are compared, or chosen among, to one type.

use super::{Kind, LONGEST_SQL, Need, Operand, Rewriter, Sql};
use crate::base::Class;
use crate::base::imported::{self, DecimalMark};
use crate::base::sql::tree::Node;
use crate::define::scope::Field;
use crate::define::subject::Subject;
use crate::{Error, ErrorKind, Result, Value};

impl Rewriter<'_> {
    /// The number that a literal spells. One in quotes may have the file's decimal mark.
    fn number_of(&self, part: &Operand) -> Option<Value> {
        let text = imported::present(part.literal.as_deref()?)?;
        let as_cell = part
            .quoted()
            .and_then(|_| imported::spelled_number(text, self.reader.decimal));
        as_cell.or_else(|| imported::spelled_number(text, DecimalMark::Point))
    }

    /// Whether it is a literal in quotes that spells no number.
    pub(super) fn is_word(&self, part: &Operand) -> bool {
        part.quoted().is_some() && self.number_of(part).is_none()
    }

    /// `=`, `IN` and their like, among the parts at `places`.
    pub(super) fn equate(
        &mut self,
        node: &Node,
        parts: &mut [Operand],
        places: &[usize],
    ) -> Result<()> {
        let group = || places.iter().map(|at| &parts[*at]);
        if group().any(|part| part.kind == Kind::Truth) {
            for at in places {
                parts[*at] = self.flag(std::mem::take(&mut parts[*at]));
            }
        } else if group().any(|part| part.quoted().is_some()) && self.can_be_text(group()) {
            self.match_marks(parts, places, false);
        } else if group().any(|part| part.kind == Kind::Number) {
            self.spare_words(parts, places);
            self.as_numbers(node, parts, places)?;
        }
        Ok(())
    }

    /// SQLite can tell that a word equals no number, as in `CAST(v AS integer) = v` and
    /// `body ->> 'state' = 1`. Only a column's text that is set against a literal has to be one.
    fn spare_words(&self, parts: &mut [Operand], places: &[usize]) {
        if !self.reader.is_sqlite() {
            return;
        }
        let is_number_literal =
            |part: &Operand| part.kind == Kind::Number && part.literal.is_some();
        let has_literal = places.iter().any(|at| is_number_literal(&parts[*at]));
        for at in places {
            let part = &mut parts[*at];
            let is_column = matches!(part.subject, Some(Subject::Field(Field::Source(_))));
            let is_spared = match part.kind {
                Kind::Imported => !has_literal,
                Kind::Loose => !(has_literal && is_column),
                kind => kind == Kind::Unknown,
            };
            if is_spared {
                let (text, collation) = (&part.sql.text, &part.collation);
                let number = self.reader.number(text, Class::Numeric);
                part.sql.text = format!("coalesce({number}, {text}){collation}");
                part.kind = Kind::Other;
            }
        }
    }

    /// Whether each number among some operands is a literal, or has the text that it was read from.
    fn can_be_text<'o>(&self, group: impl Iterator<Item = &'o Operand>) -> bool {
        let mut values = group.filter(|part| part.literal.is_none()).peekable();
        values.peek().is_some()
            && values.all(|part| match part.kind {
                Kind::Number => part.written.is_some(),
                Kind::Other => false,
                Kind::Unknown => self.reader.is_sqlite(),
                _ => true,
            })
    }

    /// Sets values against literals as text, so that a word can match. A literal that spells a
    /// number matches every spelling of it in a column of numbers, and with `is_mark` in any. There
    /// a code such as `007` is equal only to itself.
    fn match_marks(&self, parts: &mut [Operand], places: &[usize], is_mark: bool) {
        let host = self.reader.host;
        let (mut numbers, mut names_null, mut has_bare_number) = (Vec::new(), false, false);
        for at in places {
            let Some(text) = parts[*at].literal.clone() else {
                continue;
            };
            names_null |= imported::present(&text).is_none();
            let is_code = imported::is_identifier(text.trim());
            numbers.extend(
                self.number_of(&parts[*at])
                    .map(|number| (number, is_code, host.literal(&text))),
            );
            if parts[*at].kind == Kind::Number {
                (parts[*at].sql.text, parts[*at].kind) = (host.literal(&text), Kind::Text);
                has_bare_number = true;
            }
        }
        let mut length = 0;
        for at in places {
            let part = &mut parts[*at];
            if part.literal.is_some() || part.kind == Kind::Null {
                continue;
            }
            let was_number = part.written.is_some();
            self.as_written(part);
            // Testing what an inner `nullif` gives would multiply the SQL at each level.
            let with_marks = part.with_marks.as_ref().filter(|_| is_mark);
            let text = &with_marks.unwrap_or(&part.sql.text).clone();
            let test = |number, is_code: bool| match part.kind {
                _ if was_number || has_bare_number => Some(self.reader.spells(text, number)),
                kind if is_mark && kind.is_imported() && !is_code => {
                    Some(self.reader.spells_plainly(text, number))
                }
                // SQLite takes no stored number for equal to text.
                Kind::Loose | Kind::Unknown => {
                    Some(format!("({text}) = {}", self.reader.constant(number)))
                }
                _ => None,
            };
            let mut branches: String = (numbers.iter())
                .filter_map(|(number, is_code, mark)| {
                    Some(format!(" WHEN {} THEN {mark}", test(number, *is_code)?))
                })
                // SQL that has grown so long is refused, and need not be written to its end.
                .take_while(|branch| {
                    let had_room = length <= LONGEST_SQL;
                    length += branch.len();
                    had_room
                })
                .collect();
            if was_number && !names_null {
                let number = self.reader.number(text, Class::Float);
                let unreadable = self.reader.unreadable(text, false);
                branches += &format!(" WHEN {number} IS NULL AND NOT {unreadable} THEN NULL");
            }
            if !branches.is_empty() {
                part.sql.text = format!(
                    "CASE{branches} ELSE {} END{}",
                    part.sql.text, part.collation
                );
            }
            part.with_marks = is_mark.then(|| text.clone());
        }
    }

    /// Reads all that is set against a number as one.
    fn as_numbers(&mut self, node: &Node, parts: &mut [Operand], places: &[usize]) -> Result<()> {
        let is_sqlite = self.reader.is_sqlite();
        // PostgreSQL reads a literal as the type of its own numbers, and refuses it otherwise.
        let reads_literals = is_sqlite || places.iter().any(|at| parts[*at].written.is_some());
        let is_open = places.iter().any(|at| parts[*at].sql.is_open);
        for at in places.iter().copied() {
            let part = &parts[at];
            match (part.quoted(), self.number_of(part)) {
                (Some(_), _) if !reads_literals => {}
                (Some(_), Some(number)) => {
                    (parts[at].sql.text, parts[at].kind) =
                        (self.reader.constant(&number), Kind::Number);
                }
                (Some(word), None) if is_open || (is_sqlite && word.is_empty()) => {}
                (Some(word), None) => return Err(number_against(word)),
                _ if part.kind.is_text() || (is_sqlite && part.kind == Kind::Unknown) => {
                    self.read(node, parts, at, Need::Number)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Prepares parts that are put in order.
    pub(super) fn order(&mut self, node: &Node, parts: &mut [Operand]) -> Result<()> {
        let has_number = |parts: &[Operand]| parts.iter().any(|part| part.kind == Kind::Number);
        let is_never_number = |part: &Operand| self.is_word(part) || part.kind == Kind::Other;
        if !has_number(parts) && !parts.iter().any(is_never_number) {
            for at in 0..parts.len() {
                if parts[at].kind.is_imported() {
                    self.read(node, parts, at, Need::Order)?;
                }
            }
        }
        self.as_numbers_if_any(node, parts)
    }

    /// `<`, `BETWEEN` and their like. Text that has no type yet, as in an empty table, is compared
    /// as numbers in each row where all of it spells them. Against a literal in quotes it stays
    /// text, as codes must in `zip >= '01' AND zip < '02'`.
    pub(super) fn ordering(&mut self, node: &Node, mut parts: Vec<Operand>) -> Result<Operand> {
        self.order(node, &mut parts)?;
        let mut compared = self.splice(node, &parts, Kind::Truth);
        let has_quotes = parts.iter().any(|part| part.quoted().is_some());
        if has_quotes && parts.iter().all(|part| part.kind != Kind::Loose) {
            return Ok(compared);
        }
        let is_sqlite = self.reader.is_sqlite();
        let as_number = |part: &Operand| match self.number_of(part) {
            Some(number) => Some(self.reader.constant(&number)),
            None if is_sqlite && (part.kind.is_imported() || part.kind == Kind::Unknown) => {
                Some(self.reader.number(&part.sql.text, Class::Numeric))
            }
            None => {
                (part.kind.is_imported()).then(|| self.reader.number(&part.sql.text, Class::Float))
            }
        };
        let numbers: Option<Vec<_>> = parts.iter().map(as_number).collect();
        if let Some(numbers) = numbers.filter(|_| parts.iter().any(|part| part.kind.is_imported()))
        {
            let by_number = self.splice_texts(node, numbers.iter().map(String::as_str));
            compared.sql.text = format!("coalesce({by_number}, {})", compared.sql.text);
        }
        Ok(compared)
    }

    pub(super) fn nullif(&mut self, node: &Node, mut parts: Vec<Operand>) -> Result<Operand> {
        let as_text = (parts[1].literal.is_some() && self.can_be_text(parts.iter())).then(|| {
            let mut parts = parts.clone();
            self.match_marks(&mut parts, &[0, 1], true);
            Operand {
                with_marks: parts[0].with_marks.take(),
                ..self.splice(node, &parts, parts[0].kind)
            }
        });
        let has_number = parts.iter().any(|part| part.kind == Kind::Number);
        match as_text {
            Some(text) if !has_number || self.is_word(&parts[1]) => Ok(text),
            text => {
                self.as_numbers_if_any(node, &mut parts)?;
                Ok(Operand {
                    written: text.map(Box::new).filter(|_| parts[0].written.is_some()),
                    ..self.splice(node, &parts, parts[0].kind)
                })
            }
        }
    }

    fn as_numbers_if_any(&mut self, node: &Node, parts: &mut [Operand]) -> Result<()> {
        match parts.iter().any(|part| part.kind == Kind::Number) {
            true => self.as_numbers(node, parts, &Vec::from_iter(0..parts.len())),
            false => Ok(()),
        }
    }

    /// `coalesce` and its like, which give one of the parts at `results`.
    pub(super) fn choice(
        &mut self,
        node: &Node,
        mut parts: Vec<Operand>,
        results: &[usize],
    ) -> Result<Operand> {
        let kind = self.unify(node, &mut parts, results)?;
        Ok(self.chosen(node, &parts, results, kind))
    }

    /// Brings the results of a choice to one type where they allow it, and gives their kind.
    pub(super) fn unify(
        &mut self,
        node: &Node,
        parts: &mut [Operand],
        results: &[usize],
    ) -> Result<Kind> {
        let is_value = |at: &usize| parts[*at].kind != Kind::Null;
        let results: Vec<_> = results.iter().copied().filter(is_value).collect();
        let group = || results.iter().map(|at| &parts[*at]);
        if group().any(|part| self.is_word(part)) {
            // PostgreSQL wants one type, where SQLite lets text and numbers stand side by side.
            if !self.reader.is_sqlite()
                && self.can_be_text(group())
                && group().any(|part| part.written.is_some())
            {
                results
                    .iter()
                    .for_each(|at| self.match_marks(parts, &[*at], false));
            }
        } else if group().any(|part| part.kind == Kind::Number) {
            for at in &results {
                if parts[*at].kind.is_imported() {
                    self.read(node, parts, *at, Need::Alike)?;
                }
            }
            let is_number =
                |at: &usize| parts[*at].kind == Kind::Number || parts[*at].literal.is_some();
            if results.iter().all(is_number) {
                return self
                    .as_numbers(node, parts, &results)
                    .map(|()| Kind::Number);
            }
            if !self.reader.is_sqlite() && self.can_be_text(results.iter().map(|at| &parts[*at])) {
                results
                    .iter()
                    .for_each(|at| self.match_marks(parts, &[*at], false));
            }
        }
        let kinds = results.iter().map(|at| parts[*at].kind);
        let common = kinds.reduce(|a, b| match (a, b) {
            _ if a == b => a,
            (Kind::Other, _) | (_, Kind::Other) => Kind::Other,
            (Kind::Loose, _) | (_, Kind::Loose) => Kind::Loose,
            _ if a.is_text() && b.is_text() => Kind::Imported,
            _ => Kind::Unknown,
        });
        Ok(common.unwrap_or(Kind::Null))
    }

    /// A choice, with the text behind it if each of its numbers has that.
    pub(super) fn chosen(
        &self,
        node: &Node,
        parts: &[Operand],
        results: &[usize],
        kind: Kind,
    ) -> Operand {
        let as_text = |(at, part): (usize, &Operand)| {
            let sql = match &part.literal {
                _ if !results.contains(&at) || part.kind == Kind::Null => part.sql.clone(),
                Some(literal) => Sql::new(self.reader.host.literal(literal)),
                None => return part.written.as_deref().cloned(),
            };
            Some(Operand::new(sql, Kind::Text))
        };
        let is_read = kind == Kind::Number && results.iter().any(|at| parts[*at].written.is_some());
        let texts = is_read.then(|| {
            parts
                .iter()
                .enumerate()
                .map(as_text)
                .collect::<Option<Vec<_>>>()
        });
        Operand {
            written: texts.flatten().map(|texts| {
                let is_loose = texts.iter().any(|text| text.kind == Kind::Loose);
                Box::new(self.splice(
                    node,
                    &texts,
                    if is_loose {
                        Kind::Loose
                    } else {
                        Kind::Imported
                    },
                ))
            }),
            ..self.splice(node, parts, kind)
        }
    }
}

fn number_against(word: &str) -> Error {
    let message = format!(
        "a number is compared with the text {}",
        Value::from(word).quoted()
    );
    Error::new(ErrorKind::WrongType, message).with_hint(
        "Compare it with a number. If the field is to be text, say so under \"field_types\".",
    )
}
