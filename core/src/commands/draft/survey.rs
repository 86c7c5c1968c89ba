//! What each column of a source holds, from one pass over its rows.

use foldhash::HashMap;

use super::marks::FoundMarks;
use crate::base::missing::MissingMarks;
use crate::base::sql::Name;
use crate::base::{Class, Column, imported, memory};
use crate::config::Config;
use crate::define::matching;
use crate::host::Host;
use crate::{Error, ErrorKind, Result, Value};

/// A column is no longer tried as times once so many more of its values have failed than not.
const TRIES_FOR_A_TIME: u64 = 20;
/// A flag that stays true for more rows than this, on average, is a state rather than a pulse.
const LONGEST_PULSE: u64 = 2;

/// Counts of a column's values by what they can be read as.
pub struct Survey {
    pub column: Column,
    /// Values that are neither NULL nor a spelling of it.
    present: u64,
    /// NULLs in rows that are not wholly empty.
    missing: u64,
    numbers: u64,
    /// Numbers such as `007`. As seconds they would be times too.
    codes: u64,
    comma_numbers: u64,
    arrays: u64,
    /// How many are false, and how many true.
    flags: [u64; 2],
    /// How often it became true within a partition.
    rises: u64,
    pub marks: FoundMarks,
    /// How many rows without a number or time come before the first that has one.
    headings: u64,
    times: u64,
    /// The first value that is no time, and why.
    not_a_time: Option<(Value, Error)>,
    /// The last value, while each is an integer above the one before.
    count: Option<i64>,
}

impl Survey {
    /// Surveys each column. With `time`, only the rows that have a time in that column count.
    pub fn take(
        host: &dyn Host,
        source: &Name,
        config: &Config,
        time: Option<&Self>,
    ) -> Result<Vec<Self>> {
        let mut surveys: Vec<_> = host.columns(source)?.into_iter().map(Self::new).collect();
        let width = surveys.len();
        let place = |name: &str| matching(name, surveys.iter().map(Self::name));
        let keys: Vec<_> = config
            .partition_by
            .iter()
            .filter_map(|term| place(&term.text))
            .collect();
        let mut raised = HashMap::<Vec<String>, Vec<bool>>::default();
        let (mut headings, mut has_begun) = (0, false);
        each_row(host, source, config, time, |row| {
            let partition = keys.iter().map(|at| row[*at].to_string()).collect();
            if raised.len() == raised.capacity() {
                memory::claim(raised.len() * 4 * size_of::<(Vec<String>, Vec<bool>)>());
            }
            let raised = raised.entry(partition).or_insert_with(|| {
                memory::claim(width + keys.iter().map(|at| 2 * row[*at].size()).sum::<usize>());
                vec![false; width]
            });
            for ((survey, value), was_raised) in surveys.iter_mut().zip(row).zip(raised) {
                let is_raised = survey.see(value, config);
                survey.rises += u64::from(is_raised && !*was_raised);
                *was_raised = is_raised;
            }
            if !has_begun {
                has_begun = surveys
                    .iter()
                    .any(|survey| survey.numbers + survey.times > 0);
                headings += u64::from(!has_begun);
            }
            Ok(())
        })?;
        (surveys.iter_mut()).for_each(|survey| survey.headings = headings);
        Ok(surveys)
    }

    pub fn new(column: Column) -> Self {
        Self {
            column,
            present: 0,
            missing: 0,
            numbers: 0,
            codes: 0,
            comma_numbers: 0,
            arrays: 0,
            flags: [0; 2],
            rises: 0,
            marks: FoundMarks::default(),
            headings: 0,
            times: 0,
            not_a_time: None,
            count: Some(i64::MIN),
        }
    }

    /// Takes in a value, and says whether it is a true flag.
    pub fn see(&mut self, value: &Value, config: &Config) -> bool {
        let (number, flag) = match value.as_text().map(imported::present) {
            Some(Some(text)) => (self.see_text(text, config), imported::spelled_flag(text)),
            None if !value.is_null() => {
                let flag = match value {
                    Value::Bool(flag) => Some(*flag),
                    _ => value
                        .as_float()
                        .filter(|x| [0.0, 1.0].contains(x))
                        .map(|x| x == 1.0),
                };
                (value.is_number().then(|| value.clone()), flag)
            }
            _ => {
                self.missing += 1;
                return false;
            }
        };
        self.present += 1;
        self.numbers += u64::from(number.is_some());
        match (number.as_ref().and_then(Value::as_float), value.as_text()) {
            (Some(x), _) => self.marks.see_number(x),
            (_, Some(text)) => self.marks.see_text(text),
            _ => {}
        }
        if let Some(flag) = flag {
            self.flags[usize::from(flag)] += 1;
        }
        self.count = match (self.count, number) {
            (Some(last), Some(Value::Int(next))) if next > last => Some(next),
            _ => None,
        };
        if self.present - self.times < TRIES_FOR_A_TIME + self.times {
            match config.times.read(value) {
                Ok(_) => self.times += 1,
                Err(error) => {
                    _ = self
                        .not_a_time
                        .get_or_insert_with(|| (value.clone(), error))
                }
            }
        }
        flag == Some(true)
    }

    fn see_text(&mut self, text: &str, config: &Config) -> Option<Value> {
        let number = imported::spelled_number(text, config.decimal);
        if number.is_none() {
            let is_array = || serde_json::from_str::<Vec<serde::de::IgnoredAny>>(text).is_ok();
            self.arrays += u64::from(text.starts_with('[') && is_array());
            self.comma_numbers += u64::from(imported::is_number_with_comma(text));
        }
        let is_code = number.is_some() && imported::is_identifier(text);
        self.codes += u64::from(is_code);
        number.filter(|_| !is_code)
    }

    pub fn name(&self) -> &str {
        &self.column.name
    }

    fn all(&self, count: u64) -> bool {
        count == self.present && count > 0
    }

    /// How many of its values are neither NULL nor a word for it.
    pub fn values(&self) -> u64 {
        self.present - self.marks.count
    }

    /// Whether most of its values are neither numbers nor times.
    pub fn holds_words(&self) -> bool {
        2 * self.numbers.max(self.times) < self.present
    }

    /// Whether none of its values is a number, a time, a flag or an array.
    pub fn holds_names(&self) -> bool {
        let others = [self.numbers, self.comma_numbers, self.times, self.arrays];
        others == [0; 4] && !self.all(self.flags.iter().sum())
    }

    /// Whether its first value would be a time in this century as milliseconds, and is none as seconds.
    pub fn holds_milliseconds(&self) -> bool {
        let first = self.not_a_time.as_ref().filter(|_| self.times == 0);
        let number = first.and_then(|(value, _)| value.to_string().trim().parse::<f64>().ok());
        number.is_some_and(|millis| (9.4e11..4.2e12).contains(&millis))
    }

    pub fn holds_numbers(&self) -> bool {
        self.all(self.numbers) || (self.present == 0 && self.column.class.is_number())
    }

    /// Whether it holds numbers, and marks such as `-` where one is missing.
    pub fn holds_marked_numbers(&self) -> bool {
        self.marks.count > 0 && self.numbers > 0 && self.all(self.numbers + self.marks.count)
    }

    /// Whether some rows have no value in it.
    pub fn has_gaps(&self) -> bool {
        self.missing > 0 || !self.marks.all().is_empty()
    }

    /// Whether it has no value, in a table that has some.
    pub fn is_void(&self) -> bool {
        self.present == 0 && self.missing > 0
    }

    /// Whether its flag stays true for long, as one for a running motor does.
    pub fn holds_states(&self) -> bool {
        self.flags[1] > LONGEST_PULSE * self.rises
    }

    /// Whether all rows have a time in it but the first few, which hold units or further names.
    pub fn has_times_below_headings(&self) -> bool {
        self.headings > 0
            && self.times > 0
            && self.times + self.headings == self.present + self.missing
    }

    pub fn holds_arrays(&self) -> bool {
        self.column.class == Class::Array || self.all(self.arrays)
    }

    pub fn holds_comma_numbers(&self) -> bool {
        self.comma_numbers > 0 && self.all(self.numbers + self.comma_numbers + self.marks.count)
    }

    /// Whether it holds flags, both true and false. Beside true, NULL counts as false.
    pub fn holds_both_flags(&self) -> bool {
        let [lowered, raised] = self.flags;
        self.all(lowered + raised) && raised > 0 && lowered + self.missing > 0
    }

    /// Whether it numbers the rows in their stored order.
    pub fn counts_rows(&self) -> bool {
        self.count.is_some() && self.present > 1 && self.missing == 0
    }

    /// Whether its type is one of time, or most of its values are times that are not numbers.
    pub fn holds_dates(&self) -> bool {
        let numbers = self.numbers + self.codes;
        matches!(
            self.column.class,
            Class::Instant | Class::Timestamp | Class::Date
        ) || (2 * self.times > self.present && 2 * numbers < self.present)
            || (self.has_times_below_headings() && numbers == 0)
    }

    /// Whether it seems to hold dates in a format that was not given, such as `03/05/2024`.
    pub fn holds_unread_dates(&self) -> bool {
        let text = self
            .not_a_time
            .as_ref()
            .and_then(|(value, _)| value.as_text());
        let date = text.and_then(|text| text.split_whitespace().next());
        let lengths = date
            .into_iter()
            .flat_map(|date| date.split(['/', '.', '-']).map(str::len));
        let starts_with_digit =
            date.is_some_and(|date| date.starts_with(|c: char| c.is_ascii_digit()));
        starts_with_digit && matches!(lengths.collect::<Vec<_>>()[..], [1 | 2, 1..=3, 2 | 4])
    }

    /// Whether its name speaks of time, as `ts`, `Test (Sec)` and `created_at` do.
    pub fn is_named_for_time(&self) -> bool {
        const WORDS: [&str; 12] = [
            "timestamp",
            "time",
            "ts",
            "t",
            "datetime",
            "date",
            "epoch",
            "clock",
            "at",
            "sec",
            "secs",
            "seconds",
        ];
        let name = self.name().to_lowercase();
        name.split(|c: char| !c.is_alphabetic())
            .any(|word| WORDS.contains(&word))
    }

    /// Why a view would stop if this were its time field.
    pub fn flaw_as_time(&self) -> Option<Error> {
        let missing = || {
            Error::new(ErrorKind::BadRow, "some rows have no time")
                .with_hint("Set \"on_record_error\" to \"discard\" or \"send_to_error\".")
        };
        let unreadable = self.not_a_time.as_ref().map(|(_, error)| error.clone());
        unreadable.or_else(|| (self.missing > 0).then(missing))
    }

    pub fn has_a_time(&self) -> bool {
        self.times > 0 || self.present == 0
    }
}

/// Gives each row that is not blank, with NULL for the config's marks. With `time`, it gives only
/// those that have a time in that column.
pub fn each_row(
    host: &dyn Host,
    source: &Name,
    config: &Config,
    time: Option<&Survey>,
    mut take: impl FnMut(&[Value]) -> Result<()>,
) -> Result<()> {
    let columns = host.columns(source)?;
    let place = |name: &str| matching(name, columns.iter().map(|column| column.name.as_str()));
    let time = time.and_then(|time| place(time.name()));
    let mut marks = vec![config.missing.everywhere.clone(); columns.len()];
    for (term, own) in &config.missing.by_field {
        place(&term.text)
            .into_iter()
            .for_each(|at| marks[at].extend_from_slice(own));
    }
    let marks: Vec<_> = (marks
        .iter()
        .enumerate()
        .filter(|(_, marks)| !marks.is_empty()))
    .map(|(at, marks)| (at, MissingMarks::new(marks, config.decimal)))
    .collect();
    host.query(&format!("SELECT * FROM {source}"), &[], &mut |row| {
        let row = &mut row[..columns.len()];
        row.iter().try_for_each(Value::check_encoding)?;
        let is_blank = row
            .iter()
            .all(|value| value.is_null() || value.as_text() == Some(""));
        for (at, marks) in &marks {
            if marks.has(&row[*at]) {
                row[*at] = Value::Null;
            }
        }
        let has_time = |at: usize| config.times.read(&row[at]).is_ok_and(|time| time.is_some());
        if !is_blank && time.is_none_or(has_time) {
            take(row)?;
        }
        Ok(true)
    })
}
