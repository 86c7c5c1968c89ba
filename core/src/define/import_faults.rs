//! The marks that a file leaves on a table when it is imported in the wrong way.

use super::matching;
use super::scope::{Field, Scope};
use crate::base::imported;
use crate::base::sql::quote;
use crate::{Error, ErrorKind, Result, Value};

/// How many lines above a header are looked through.
const MOST_TITLE_LINES: usize = 50;
/// A spreadsheet's numbers for the days from 2000 to 2050.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 36_526.0..54_789.0;

impl Scope<'_> {
    fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns[..self.visible]
            .iter()
            .map(|column| column.name.as_str())
    }

    /// Refuses the faults that would give a wrong result with no error.
    pub fn check_import(&self) -> Result<()> {
        self.check_line_ends()?;
        self.check_spreadsheet_days()
    }

    /// `.import` reads a file whose lines end in a carriage return alone as one long header.
    fn check_line_ends(&self) -> Result<()> {
        let spans_lines = |name: &&str| name.trim().contains('\r') && !name.contains('\n');
        let first_row = format!("SELECT 1 FROM {}", self.source);
        match self.names().find(spans_lines) {
            Some(name) if self.host.value(&first_row, &[])?.is_null() => {
                let message = format!(
                    "the column {} runs over a line end",
                    Value::from(name).quoted()
                );
                Err(Error::new(ErrorKind::InvalidText, message).with_hint(
                    "The file's lines end in a carriage return alone. Turn them into line \
                     feeds and import it again.",
                ))
            }
            _ => Ok(()),
        }
    }

    /// As Unix seconds, such times would all fall into five hours of 1970-01-01.
    fn check_spreadsheet_days(&self) -> Result<()> {
        let config = self.config;
        let Some(term) = config
            .time_field
            .as_ref()
            .filter(|_| config.json["time_format"].is_null())
        else {
            return Ok(());
        };
        let column = match self.field(term)? {
            Field::Source(index) if self.columns[index].class.may_be_text() => {
                quote(&self.columns[index].name)
            }
            _ => return Ok(()),
        };
        let times = self.without_marks(self.field(term)?, &column);
        let mut example = None;
        self.host.query(
            &format!("SELECT {times} FROM {}", self.source),
            &[],
            &mut |row| {
                let text = row[0].as_text().map(imported::present);
                if row[0].is_null() || text == Some(None) {
                    return Ok(true);
                }
                let number = text
                    .flatten()
                    .and_then(|text| imported::spelled_number(text, config.decimal));
                let is_day = |days: f64| SPREADSHEET_DAYS.contains(&days);
                example = number.filter(|number| number.as_float().is_some_and(is_day));
                Ok(example.is_some())
            },
        )?;
        let Some(example) = example else {
            return Ok(());
        };
        let message =
            format!("the times, such as {example}, could be a spreadsheet's days or seconds");
        Err(term.locate(Error::new(ErrorKind::InvalidTime, message).with_hint(format!(
            "For days, make the time field under \"computed\" as round(({column} - 25569) * 86400). \
             For seconds, set \"time_format\": \"unix\"."
        ))))
    }

    /// Why a file's column may be missing from its table, with the fix.
    pub fn why_missing(&self, name: &str) -> Option<String> {
        let first = self.names().next()?;
        let is_packed = |cell: &&str| {
            let parts = cell.split([';', '\t', ',', '|']);
            parts.clone().count() > 1
                && parts
                    .into_iter()
                    .any(|part| matching(name, [part].into_iter()).is_some())
        };
        if let Some(header) = self.names().find(is_packed) {
            return Some(format!(
                "The column {} holds several names. Import the file again with its own separator.",
                Value::from(header).quoted()
            ));
        }
        // Under a short title the later cells of the header are lost, but the time's may be there.
        let time = self.config.time_field.iter().map(|term| term.text.as_str());
        let lost = time
            .filter(|time| self.find(time, None).is_none())
            .chain([name]);
        let is_header = |cell: &str| is_packed(&cell) || matching(cell, lost.clone()).is_some();
        if let Some(lines) = self.lines_above(is_header) {
            return Some(format!(
                "The names are in row {lines} of the table, so the file has title lines above its \
                 header. Import it again without them, as with .import --skip {lines}."
            ));
        }
        let is_value = |name: &str| {
            !name.is_empty()
                && self
                    .config
                    .times
                    .read_text(name)
                    .is_ok_and(|time| time.is_some())
        };
        if self.names().any(is_value) {
            let hint = "Its columns are named like values. If the file has no header, create the \
                        table first and import into that.";
            return Some(hint.into());
        }
        (self.visible == 1).then(|| {
            format!(
                "Its only column is {}. If that is a file's title line, import the file again \
                 without it.",
                Value::from(first).quoted()
            )
        })
    }

    /// The number of the first row with such a cell. Only SQLite takes its columns' names from a
    /// file, and only it can run a query after the error that may have led here.
    fn lines_above(&self, is_header: impl Fn(&str) -> bool) -> Option<usize> {
        self.host.is_dynamically_typed().then_some(())?;
        let query = format!("SELECT * FROM {} LIMIT {MOST_TITLE_LINES}", self.source);
        let rows = self.host.rows(&query, &[]).ok()?;
        let has_header = |row: &Vec<Value>| row.iter().filter_map(Value::as_text).any(&is_header);
        rows.iter().position(has_header).map(|index| index + 1)
    }
}
