//! Which signals a row is a sample of, and with what value.

use foldhash::HashMap;

use crate::base::imported::DecimalMark;
use crate::base::missing::MissingMarks;
use crate::base::short::{Short, short};
use crate::config::{Config, MinDuration, Signal, tag_name};
use crate::model::{Cells, Reading};
use crate::{Result, Value};

/// The tags that a config names. Each has a number, which a row's cell holds once it is read.
pub struct Tags {
    pub cell: usize,
    by_name: HashMap<Box<[u8]>, i64>,
    /// The ASCII names that are short, which are found without a call.
    by_short_name: HashMap<Short, i64>,
    by_integer: HashMap<i64, i64>,
    /// For each number, the places of its signals.
    signals: Vec<Vec<usize>>,
}

impl Tags {
    pub fn new(cell: usize, signals: &[Signal]) -> Self {
        let mut tags = Self {
            cell,
            by_name: HashMap::default(),
            by_short_name: HashMap::default(),
            by_integer: HashMap::default(),
            signals: Vec::new(),
        };
        for (place, signal) in signals.iter().enumerate() {
            for name in &signal.tags {
                let next = tags.signals.len() as i64;
                let number = *tags.by_name.entry(name.as_bytes().into()).or_insert(next);
                if number == next {
                    tags.signals.push(Vec::new());
                }
                tags.signals[number as usize].push(place);
                if let Some(key) = short(name.as_bytes()).filter(|_| name.is_ascii()) {
                    tags.by_short_name.insert(key, number);
                }
                if let Some(n) = name.parse::<i64>().ok().filter(|n| n.to_string() == *name) {
                    tags.by_integer.insert(n, number);
                }
            }
        }
        tags
    }

    #[inline]
    pub fn of_integer(&self, n: i64) -> Option<i64> {
        self.by_integer.get(&n).copied()
    }

    /// The number of a tag that is stored as this text, or `None` if that takes [`Tags::of`] to tell.
    #[inline]
    pub fn of_bytes(&self, text: &[u8]) -> Option<Option<i64>> {
        // Only ASCII means the same in every database's encoding.
        let found = match short(text) {
            Some(key) => self.by_short_name.get(&key).copied(),
            None => text.is_ascii().then(|| self.by_name.get(text).copied())?,
        };
        let is_plain = || {
            let is_space = |byte: &u8| char::from(*byte).is_whitespace();
            let is_padded = text.first().is_some_and(is_space) || text.last().is_some_and(is_space);
            text.is_ascii() && !is_padded && (self.by_integer.is_empty() || !text.contains(&b'.'))
        };
        (found.is_some() || is_plain()).then_some(found)
    }

    /// The number of any tag.
    pub fn of(&self, tag: &Value) -> Option<i64> {
        let by_name = || self.by_name.get(tag_name(tag).as_bytes()).copied();
        match tag {
            Value::Null => None,
            Value::Int(n) => self.of_integer(*n),
            Value::Text(text) => self.of_bytes(text.as_bytes()).unwrap_or_else(by_name),
            _ => by_name(),
        }
    }

    /// The places of the signals that have the tag of a number.
    #[inline]
    pub fn signals(&self, number: Option<i64>) -> &[usize] {
        let signals = number.and_then(|number| self.signals.get(number as usize));
        signals.map_or(&[], Vec::as_slice)
    }
}

/// One signal. A `usize` here is the place of a cell in a row, except where noted.
pub struct SignalPlan {
    /// How an error names it.
    pub place: String,
    pub when: Option<usize>,
    pub good: Option<usize>,
    pub value: usize,
    /// Whether a row without a value is no sample, rather than a bad one.
    pub needs_value: bool,
    /// A mark is a bad sample. These are still in the value, and that cell tells of those that SQL took out.
    pub marks: Option<MissingMarks>,
    pub marked: Option<usize>,
    pub reading: Reading,
    /// The further ways in which fields read it.
    pub uses: Vec<Reading>,
    pub max_hold: Option<i64>,
    pub min_duration: Option<MinDuration>,
    /// The lanes that get an entry at each of its samples, and those that do at any change too.
    pub sample_lanes: Vec<usize>,
    pub change_lanes: Vec<usize>,
    /// Its places among the arguments of the SQL: as it is, and as it was.
    pub argument: Option<usize>,
    pub previous_argument: Option<usize>,
}

impl SignalPlan {
    /// A lookup's clock, of which no row is a sample.
    pub(super) fn clock() -> Self {
        Self {
            place: String::new(),
            when: None,
            good: None,
            value: 0,
            marks: None,
            marked: None,
            needs_value: false,
            reading: Reading::Integer,
            uses: Vec::new(),
            max_hold: None,
            min_duration: None,
            sample_lanes: Vec::new(),
            change_lanes: Vec::new(),
            argument: None,
            previous_argument: None,
        }
    }

    /// The value of a row with its tag, which is NULL for a bad sample and `None` for no sample.
    #[inline(always)]
    pub fn sample(&self, row: &impl Cells, decimal: DecimalMark) -> Result<Option<Value>> {
        if self.when.is_some_and(|cell| !row.is_set(cell)) {
            return Ok(None);
        }
        let is_good = self.good.is_none_or(|cell| row.is_set(cell));
        if !is_good && !self.needs_value {
            return Ok(Some(Value::Null));
        }
        let mut value = row.cell(self.value).into_owned();
        if self.marks.as_ref().is_some_and(|marks| marks.has(&value)) {
            return Ok(Some(Value::Null));
        }
        match self.reading.apply(&mut value, decimal) {
            Err(error) if is_good => return Err(error.within(&self.place)),
            Ok(()) if value.is_null() || is_nan(&value) => {
                let is_marked = self.marked.is_some_and(|cell| row.is_set(cell));
                return Ok((!self.needs_value || is_marked).then_some(Value::Null));
            }
            _ => {}
        }
        Ok(Some(if is_good { value } else { Value::Null }))
    }

    /// What [`SignalPlan::sample`] gives for the commonest row, if this is one: a double that counts as it is.
    #[inline(always)]
    pub fn plain_sample(&self, row: &impl Cells) -> Option<f64> {
        let is_plain = (self.when.is_none() && self.good.is_none() && self.marks.is_none())
            && matches!(self.reading, Reading::Float | Reading::Number);
        is_plain
            .then(|| row.float(self.value))?
            .filter(|x| !x.is_nan())
    }

    /// Fails unless each field could read the row's value.
    #[inline(always)]
    pub fn check(&self, row: &impl Cells, config: &Config) -> Result<()> {
        let is_sure = |class| {
            self.reading.takes_any(class) && self.uses.iter().all(|used| used.takes_any(class))
        };
        // A historian keeps flags among its doubles.
        let is_flag =
            || matches!(row.float(self.value), Some(0.0 | 1.0)) && self.takes_zero_and_one();
        match row.plain_class(self.value).is_some_and(is_sure) || is_flag() {
            true => Ok(()),
            false => self.check_value(row, config),
        }
    }

    #[inline(always)]
    fn takes_zero_and_one(&self) -> bool {
        let is_plain = |reading: &Reading| {
            matches!(
                reading,
                Reading::Float | Reading::Number | Reading::Flag | Reading::Condition
            )
        };
        is_plain(&self.reading) && self.uses.iter().all(is_plain)
    }

    #[inline(never)]
    fn check_value(&self, row: &impl Cells, config: &Config) -> Result<()> {
        let Some(value) = self.sample(row, config.decimal)? else {
            return Ok(());
        };
        for reading in self.uses.iter().filter(|reading| !reading.keeps(&value)) {
            (reading.apply_in(config, &mut value.clone())).map_err(|e| e.within(&self.place))?;
        }
        Ok(())
    }
}

/// SQLite stores NaN as NULL, so it is no value on either engine.
#[inline(always)]
pub fn is_nan(value: &Value) -> bool {
    match value {
        Value::Float(x) => x.is_nan(),
        Value::Numeric(digits) => &**digits == "NaN",
        _ => false,
    }
}
