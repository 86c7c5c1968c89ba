//! Finds out from the data whether a text column holds numbers.

use crate::Value;
use crate::base::Class;
use crate::base::imported::{self, DecimalMark};

/// What is known of a column before its values are seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demands {
    /// `field_types` says so, or SQL uses it as one.
    pub is_number: bool,
    /// It is put in order, so a mix of numbers and other text is to be refused.
    pub is_ordered: bool,
    /// It is made by SQL, whose text stays text unless a number is wanted.
    pub keeps_text: bool,
}

/// The kinds of value that have been seen in a column.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    declared: Class,
    demands: Demands,
    integers: bool,
    floats: bool,
    /// Numbers that are stored as numbers, and as text.
    stored_numbers: bool,
    spelled_numbers: bool,
    /// Digits that a number would not give back, as in `007`.
    codes: bool,
    comma_numbers: bool,
    words: bool,
    bytes: bool,
}

impl Profile {
    /// The profile of a column that is declared so, before any value.
    pub fn new(declared: Class, demands: Demands) -> Self {
        Self {
            declared,
            demands,
            integers: false,
            floats: false,
            stored_numbers: false,
            spelled_numbers: false,
            codes: false,
            comma_numbers: false,
            words: false,
            bytes: false,
        }
    }

    /// Takes in one value.
    pub fn see(&mut self, value: &Value, decimal: DecimalMark) {
        let text = match value {
            Value::Null => return,
            Value::Text(text) => text,
            Value::Int(_) | Value::Float(_) => {
                self.stored_numbers = true;
                return self.see_number(value);
            }
            _ if value.is_malformed() => return self.words = true,
            _ => return self.bytes = true,
        };
        let Some(text) = imported::present(text) else {
            return;
        };
        let Some(number) = imported::spelled_number(text, decimal) else {
            self.words = true;
            let other_mark = || imported::spelled_number(text, DecimalMark::Point).is_some();
            self.comma_numbers |= imported::is_number_with_comma(text) || other_mark();
            return;
        };
        self.codes |= self.demands.keeps_text || imported::is_identifier(text);
        self.spelled_numbers = true;
        self.see_number(&number);
    }

    fn see_number(&mut self, number: &Value) {
        self.integers |= matches!(number, Value::Int(_));
        self.floats |= matches!(number, Value::Float(_));
    }

    fn is_mixed(&self) -> bool {
        self.comma_numbers || (self.words && (self.integers || self.floats))
    }

    /// Whether it has seen any value.
    pub fn has_values(&self) -> bool {
        self.integers || self.floats || self.words || self.bytes
    }

    /// Whether it has seen text that is no number.
    pub fn has_words(&self) -> bool {
        self.words
    }

    /// Whether no further value can change [`Profile::class`].
    pub fn is_sure(&self) -> bool {
        match self.demands {
            _ if self.declared.is_number() => self.stored_numbers,
            Demands {
                is_number: true, ..
            } => self.floats && self.spelled_numbers,
            Demands {
                is_ordered: true, ..
            } => self.is_mixed() && self.floats,
            _ => self.words || self.codes || self.bytes,
        }
    }

    /// The class that the column is read as.
    pub fn class(&self) -> Class {
        let has_numbers = self.integers || self.floats;
        let only_numbers = has_numbers && !(self.words || self.codes || self.bytes);
        let must_be_numbers =
            self.demands.is_number || (self.demands.is_ordered && self.is_mixed());
        match (self.integers, self.floats) {
            // SQLite lets a column that is declared as a number hold anything.
            _ if self.declared.is_number() => match has_numbers || must_be_numbers || !self.words {
                true => self.declared,
                false => Class::Any,
            },
            _ if !only_numbers && !must_be_numbers => match self.declared {
                Class::Any if self.stored_numbers || self.bytes => Class::Any,
                Class::Any if self.words || self.codes => Class::Text,
                declared => declared,
            },
            (true, false) if !self.spelled_numbers => Class::Int,
            (true, true) if !self.spelled_numbers => Class::Numeric,
            // A fraction may come later, and must then fit the output's type.
            (true, false) => Class::Numeric,
            _ => Class::Float,
        }
    }

    /// The class of what is stored: text if any number is spelled, or may come to be.
    pub fn stored(&self) -> Class {
        match self.declared {
            Class::Any if self.stored_numbers && !self.spelled_numbers => self.class(),
            Class::Any if self.class() == Class::Text => Class::Text,
            declared if declared.is_number() => self.class(),
            declared => declared,
        }
    }
}
