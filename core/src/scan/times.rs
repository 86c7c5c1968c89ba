//! Conditions that every row of some times meets, however its time is stored.
//!
//! A stream has seen how all its rows spell their times. A view has not, so it must allow for any spelling,
//! or ask an index which there are.

use super::series::Series;
use super::{Ordered, Query};
use crate::base::Class;
use crate::base::sql::quote;
use crate::base::time::{DAY, EARLIEST, LATEST, TimeKind, TimeReader};
use crate::host::Reads;
use crate::model::{Plan, Times};
use crate::{Result, Value};

/// Where text sorts that has a month of one digit, after `YYYY-`, or such a day, after `YYYY-MM-`.
const SHORT_MONTHS: [(&str, &str); 2] = [("1-", "1."), ("2", ":")];
const SHORT_DAYS: [(&str, &str); 4] = [("1", "10"), ("1:", "20"), ("2:", "30"), ("3:", ":")];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Instants,
    /// A clock's readings, or dates.
    Clock,
    Numbers,
    /// ISO text, in an engine that may hold anything else beside it.
    Text,
}

/// The time field, as a helper view gives it.
#[derive(Clone)]
pub struct TimeColumn {
    /// Its name there, quoted.
    pub name: String,
    storage: Storage,
}

/// `_wr_may_lie_within`: false only for text in the usual spelling that lies outside these times, where
/// one without an offset is taken for UTC.
#[inline]
pub fn may_lie_within(text: &[u8], from: i64, to: i64) -> bool {
    thread_local! {
        static READER: TimeReader = TimeReader::default();
    }
    let time = READER.with(|reader| reader.canonical(text));
    time.is_none_or(|time| (from..=to).contains(&time.instant))
}

fn date(time: i64) -> Option<String> {
    let text = TimeReader::default().write(time, TimeKind::Text).ok()?;
    Some(text.as_text()?[.."YYYY-MM-DD".len()].to_owned())
}

impl TimeColumn {
    /// `None` where nothing can be said of how the times sort.
    pub fn of(host: &dyn Reads, plan: &Plan) -> Option<Self> {
        let (input, class, times) = (
            plan.time_input()?,
            plan.definition.time_class,
            &plan.config.times,
        );
        let storage = match input.stored {
            Class::Instant => Storage::Instants,
            Class::Timestamp | Class::Date => Storage::Clock,
            Class::Text if class.is_number() => return None,
            _ if class.is_number() && times.kind_of(&Value::Int(0)) == TimeKind::Integer => {
                Storage::Numbers
            }
            _ if class.may_be_text() && host.is_dynamically_typed() && times.takes_iso() => {
                Storage::Text
            }
            _ => return None,
        };
        let name = quote(&input.selected);
        Some(Self { name, storage })
    }

    /// Whether the rows of a series are all stored so that
    /// [`TimeColumn::through_index`] finds them.
    pub fn is_regular(&self, rows: &Ordered) -> Result<bool> {
        if !rows.host.is_dynamically_typed() {
            return Ok(true);
        }
        // Text sorts after all numbers.
        if self.storage == Storage::Numbers {
            return Ok(rows
                .with(&self.name, ">=", "".into())
                .least(&self.name)?
                .is_null());
        }
        let mut later = rows.clone();
        loop {
            let year = match later.least(&self.name)? {
                Value::Null => return Ok(true),
                Value::Text(text) => match text.as_bytes() {
                    [a, b, c, d, b'-', e, ..]
                        if [a, b, c, d, e].iter().all(|x| x.is_ascii_digit()) =>
                    {
                        text[..5].to_owned()
                    }
                    _ => return Ok(false),
                },
                _ => return Ok(false),
            };
            later = rows.with(&self.name, ">=", format!("{year}:").into());
        }
    }

    /// Narrows a series that [is regular](TimeColumn::is_regular) to the rows of some times, and perhaps more.
    pub fn through_index<'a>(&self, series: &Series<'a>, times: &Times) -> Result<Query<'a>> {
        let query = &series.query;
        if self.storage != Storage::Text {
            // With one bound alone, a plan for any parameters expects a third of the table.
            let times = (*times.start()).max(EARLIEST)..=(*times.end()).min(LATEST);
            let bounds = self.bounds(query.plan, &times);
            return Ok(self.compared(query, bounds));
        }
        // An offset puts a row up to a day from its date.
        let first = date(times.start().saturating_sub(DAY)).map(|date| (">=", date.into()));
        let beyond = date(times.end().saturating_add(2 * DAY)).map(|date| {
            let has_short_parts = self.has_short_parts(&series.index, &date)?;
            Result::<_>::Ok((
                "<",
                if has_short_parts {
                    format!("{}:", &date[..5])
                } else {
                    date
                }
                .into(),
            ))
        });
        let bounds = first.into_iter().chain(beyond.transpose()?).collect();
        let mut query = self.compared(query, bounds);
        // This is tested on the index's entries, so the rows of those further days are not fetched.
        let (from, to) = local_times(query.plan, times).into_inner();
        let ends = [from.min(*times.start()), to.max(*times.end())];
        let [from, to] = ends.map(|time| query.conditions.parameter(&self.name, time.into()));
        query
            .conditions
            .add(format!("_wr_may_lie_within({}, {from}, {to})", self.name));
        Ok(query)
    }

    /// Narrows any query so, in an engine whose columns have types.
    pub fn without_index<'a>(&self, query: &Query<'a>, times: &Times) -> Query<'a> {
        self.compared(query, self.bounds(query.plan, times))
    }

    /// Whether a row that lies before a date may sort after it, as `2024-3-5` does after `2024-04-01`.
    fn has_short_parts(&self, rows: &Ordered, date: &str) -> Result<bool> {
        let months = SHORT_MONTHS.map(|range| (&date[..5], range)).into_iter();
        for (start, (from, until)) in months.chain(SHORT_DAYS.map(|range| (&date[..8], range))) {
            let rows = rows.with(&self.name, ">=", format!("{start}{from}").into());
            if !rows
                .with(&self.name, "<", format!("{start}{until}").into())
                .least(&self.name)?
                .is_null()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Each sign and stored value, for times that are not text.
    fn bounds(&self, plan: &Plan, times: &Times) -> Vec<(&'static str, Value)> {
        let stored = match self.storage {
            Storage::Clock => local_times(plan, times),
            _ => times.clone(),
        };
        let ends = [(">=", *stored.start(), -1.0), ("<=", *stored.end(), 1.0)];
        let bound = |(sign, time, outward): (_, i64, f64)| {
            let value = match self.storage {
                _ if time == i64::MIN || time == i64::MAX => return None,
                Storage::Clock => Value::Timestamp(time),
                Storage::Numbers => {
                    let number = plan
                        .config
                        .times
                        .write(time, TimeKind::Float)
                        .ok()?
                        .as_float()?;
                    Value::Int((number + outward * (2.0 + number.abs() * 1e-15)) as i64)
                }
                _ => Value::Instant(time),
            };
            Some((sign, value))
        };
        ends.into_iter().filter_map(bound).collect()
    }

    fn compared<'a>(&self, query: &Query<'a>, bounds: Vec<(&str, Value)>) -> Query<'a> {
        let (mut query, name) = (query.clone(), &self.name);
        for (sign, bound) in bounds {
            query.host.limit(name, sign, bound, &mut query.conditions);
        }
        query
    }
}

/// All that the source's clock can show for some times.
fn local_times(plan: &Plan, times: &Times) -> Times {
    let offsets = |time: i64| match time {
        i64::MIN | i64::MAX => 0..=0,
        _ => plan.config.times.zone().offsets_around(time),
    };
    let (from, to) = (*times.start(), *times.end());
    from + offsets(from).start()..=to + offsets(to).end()
}
