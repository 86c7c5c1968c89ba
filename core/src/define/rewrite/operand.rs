//! A piece of a config's SQL once it is rewritten, and what is known of its values.

use crate::Value;
use crate::base::Class;
use crate::base::imported::DecimalMark;
use crate::base::sql::bracketed;
use crate::define::scope::Field;
use crate::define::subject::Subject;
use crate::host::Dialect;

/// What an operand's values are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Number,
    /// Text as a file has it, perhaps cleaned. It may spell numbers.
    Imported,
    /// The same in SQLite, where numbers may be among it.
    Loose,
    /// Text that SQL has made, or that `field_types` calls text.
    Text,
    Truth,
    Null,
    /// What a function or subquery gives.
    Unknown,
    /// Of a type that is none of these, such as a time.
    #[default]
    Other,
}

impl Kind {
    pub fn is_imported(self) -> bool {
        matches!(self, Self::Imported | Self::Loose)
    }

    pub fn is_text(self) -> bool {
        self.is_imported() || self == Self::Text
    }
}

/// A place where text is read as a number. SQL sees NULL for text that is none, so the row has to
/// be found bad by other means.
#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub subject: Subject,
    /// SQL for the text.
    pub text: String,
    /// Whether the number must be an integer, because the SQL is bound to that type.
    pub is_whole: bool,
    /// Conditions without which the number decides nothing.
    pub guards: Vec<String>,
}

/// Rewritten SQL.
#[derive(Clone, Debug, Default)]
pub struct Sql {
    pub text: String,
    pub reads: Vec<Read>,
    /// Whether it rests on a type that is yet to be found, and so cannot be run.
    pub is_open: bool,
    /// Whether it is cut out of longer text, as a code or a year is.
    pub is_cut: bool,
}

impl Sql {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Other SQL around this.
    pub fn map(self, around: impl FnOnce(&str) -> String) -> Self {
        Self {
            text: around(&self.text),
            ..self
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Operand {
    pub sql: Sql,
    pub kind: Kind,
    /// For a number that is read from text, that text.
    pub written: Option<Box<Operand>>,
    /// What it stands for, if it is just a name.
    pub subject: Option<Subject>,
    /// The text of a quoted literal, or the digits of a number.
    pub literal: Option<String>,
    /// For `nullif` of text, the SQL for that text before any mark was taken out.
    pub with_marks: Option<String>,
    /// For a column in SQLite, the clause that gives SQL around it the same collation.
    pub collation: String,
    /// Whether it is a number that is true unless it is 0, also in PostgreSQL.
    pub may_be_flag: bool,
}

impl Operand {
    pub fn new(sql: Sql, kind: Kind) -> Self {
        Self {
            sql,
            kind,
            ..Self::default()
        }
    }

    /// Text with `read_flag` around it. Anything else is a condition as it is.
    pub fn into_condition(self, read_flag: impl FnOnce(&str) -> String) -> Self {
        match self.kind == Kind::Imported || (self.kind.is_text() && self.subject.is_some()) {
            true => Self::new(self.sql.map(read_flag), Kind::Truth),
            false => self,
        }
    }

    /// The bytes of all the SQL that it holds.
    pub fn size(&self) -> usize {
        let reads = self.sql.reads.iter();
        let texts = reads.flat_map(|read| read.guards.iter().chain([&read.text]));
        let written = self.written.as_deref().map_or(0, Self::size);
        self.sql.text.len() + texts.map(String::len).sum::<usize>() + written
    }

    pub fn quoted(&self) -> Option<&str> {
        self.literal.as_deref().filter(|_| self.kind == Kind::Text)
    }
}

/// Writes the calls that read text.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub host: &'a dyn Dialect,
    pub decimal: DecimalMark,
}

impl Reader<'_> {
    pub fn is_sqlite(&self) -> bool {
        self.host.is_dynamically_typed()
    }

    pub fn comma(&self) -> u8 {
        (self.decimal == DecimalMark::Comma).into()
    }

    /// The kind of text that is stored or read from JSON.
    pub fn stored_kind(&self) -> Kind {
        match self.is_sqlite() {
            true => Kind::Loose,
            false => Kind::Imported,
        }
    }

    /// Whether SQL that reads a class from text is bound to integers.
    pub fn is_whole(&self, class: Class) -> bool {
        class != Class::Float && !self.is_sqlite()
    }

    /// The number that text spells, or NULL.
    pub fn number(&self, text: &str, class: Class) -> String {
        let (function, class) = match class {
            _ if self.is_whole(class) => ("_wr_integer", Class::Int),
            Class::Float => ("_wr_float", class),
            _ => ("_wr_number", Class::Numeric),
        };
        let (function, comma) = (self.host.function(function), self.comma());
        let class = self.host.type_name(class);
        format!("CAST({function}({text}, {comma}) AS {class})")
    }

    /// A condition that text spells a number.
    pub fn spells(&self, text: &str, number: &Value) -> String {
        let (sign, constant) = (self.host.builtin("="), self.constant(number));
        let equals = |class| format!("{} {sign} {constant}", self.number(text, class));
        match number {
            // A double cannot tell large integers apart.
            Value::Int(int) if int.unsigned_abs() >= 1 << f64::MANTISSA_DIGITS => {
                equals(Class::Int)
            }
            _ => equals(Class::Float),
        }
    }

    /// As [`Self::spells`], but not as a code with leading zeros.
    pub fn spells_plainly(&self, text: &str, number: &Value) -> String {
        let spells = self.spells(text, number);
        if !matches!(number, Value::Int(1..)) {
            return spells;
        }
        let (substr, differs) = (self.host.builtin("substr"), self.host.builtin("<>"));
        format!("{spells} AND {substr}({text}, 1, 1) {differs} '0'")
    }

    /// SQLite misrounds some literals, and has none for infinity.
    pub fn constant(&self, number: &Value) -> String {
        match number {
            Value::Float(x) => format!("{}('{x:e}', 0)", self.host.function("_wr_float")),
            _ => format!("({number})"),
        }
    }

    /// A condition that text is neither a number nor a spelling of NULL.
    pub fn unreadable(&self, text: &str, is_whole: bool) -> String {
        let (function, comma) = (self.host.function("_wr_unreadable"), self.comma());
        format!("{function}({text}, {comma}, {})", u8::from(is_whole))
    }

    /// A condition that a read fails where it matters.
    pub fn fails(&self, read: &Read) -> String {
        let unreadable = self.unreadable(&read.text, read.is_whole);
        match read.guards.join(" AND ") {
            guards if guards.is_empty() => unreadable,
            // A column is seldom unreadable. Other SQL may raise an error where it is not reached.
            guards if matches!(read.subject, Subject::Field(Field::Source(_))) => {
                format!("CASE WHEN {unreadable} AND {guards} THEN true ELSE false END")
            }
            guards => format!("CASE WHEN {guards} THEN {unreadable} ELSE false END"),
        }
    }

    /// The text at which a read fails, or NULL.
    pub fn failure(&self, read: &Read) -> String {
        format!("CASE WHEN {} THEN {} END", self.fails(read), read.text)
    }

    /// A filter as a `WHERE`. A row whose text it cannot read is kept, to be found bad.
    pub fn keeps(&self, filter: &Sql) -> String {
        let failures = filter.reads.iter().map(|read| self.fails(read));
        let conditions: Vec<_> = [bracketed(&filter.text)]
            .into_iter()
            .chain(failures)
            .collect();
        format!("({})", conditions.join(" OR "))
    }
}
