//! Finds a partition's rows of some time through an index, also where times or keys are text.
//!
//! Text sorts by its characters, not by what it means. So a stream notes how its rows spell things,
//! and widens each condition until no spelling that it has seen can fall outside it.

use std::ops::Range;

use crate::base::Class;
use crate::base::codec::{Reader, Writer};
use crate::base::sql::{Conditions, quote};
use crate::base::time::{DAY, MINUTE, TimeKind, TimeReader, Zone};
use crate::config::BEFORE_ALL;
use crate::engine::read_time;
use crate::host::{Reads, Stored};
use crate::model::{Input, Plan, Reading, Row};
use crate::{Result, Value};

/// The length of `YYYY-MM-DD HH:MM`, by which text times are looked up.
const MINUTES: usize = 16;
const SEPARATOR: usize = 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Spelling {
    numbers: bool,
    spaces: bool,
    tees: bool,
    /// Whether a time was text that does not sort, and whether a key was not its number's digits.
    odd_times: bool,
    odd_keys: bool,
    /// The least and greatest that a text's clock was ahead of UTC, once there has been one.
    offsets: Option<(i64, i64)>,
}

impl Spelling {
    /// Whether a row can tell anything.
    pub fn matters(host: &dyn Reads, plan: &Plan) -> bool {
        let mut cells = plan.time.iter().chain(&plan.partition);
        let is_loose = |input: &Input| {
            input.is_converted() || plan.time_input() == Some(input) && input.stored.may_be_text()
        };
        host.is_dynamically_typed() || cells.any(|cell| plan.input_of(*cell).is_some_and(is_loose))
    }

    /// Notes a row as it is stored.
    #[inline]
    pub fn see(&mut self, plan: &Plan, row: &Row) {
        let is_mark = |cell: &usize| {
            (plan.missing.iter())
                .any(|(other, marks)| other == cell && marks.has(&row.cells[*cell]))
        };
        for cell in plan.partition.iter().filter(|cell| !is_mark(cell)) {
            if let (Reading::Number | Reading::Float, Value::Text(text)) =
                (plan.cells[*cell].reading, &row.cells[*cell])
            {
                let is_plain = matches!(text.as_bytes(), [b'0'] | [b'1'..=b'9', ..])
                    && text.len() < 16
                    && text.bytes().all(|byte| byte.is_ascii_digit());
                self.odd_keys |= !is_plain;
            }
        }
        match (plan.time.filter(|cell| !is_mark(cell))).map(|cell| &row.cells[cell]) {
            Some(Value::Text(text)) => self.see_time(plan, Stored::Text(text.as_bytes())),
            Some(Value::Int(_) | Value::Float(_)) => self.numbers = true,
            _ => {}
        }
    }

    /// Notes a row's time.
    #[inline]
    pub fn see_time(&mut self, plan: &Plan, time: Stored) {
        match time {
            Stored::Text(text) if !self.odd_times => self.see_text(plan, text),
            Stored::Int(_) | Stored::Float(_) => self.numbers = true,
            _ => {}
        }
    }

    #[inline]
    fn see_text(&mut self, plan: &Plan, text: &[u8]) {
        let (minutes, rest) = text.split_at(MINUTES.min(text.len()));
        let is_sortable = minutes.len() == MINUTES
            && [4, 7, 13].map(|at| minutes[at]) == *b"--:"
            && [6, 9, 11, 15]
                .iter()
                .all(|at| minutes[*at].is_ascii_digit())
            && matches!(minutes[SEPARATOR], b' ' | b'T');
        let has_offset = rest.iter().any(|byte| matches!(byte, b'+' | b'-'));
        let offset = match is_sortable && !has_offset && plan.reads_iso_in_utc {
            true => Some(0),
            false => {
                let Ok(Some(time)) = plan.config.times.read_bytes(text) else {
                    return;
                };
                let shown = TimeReader::default()
                    .read_bytes(minutes)
                    .ok()
                    .flatten()
                    .filter(|_| is_sortable);
                shown.map(|shown| shown.instant - time.instant.div_euclid(MINUTE) * MINUTE)
            }
        };
        let Some(offset) = offset else {
            return self.odd_times = true;
        };
        let (least, greatest) = self.offsets.unwrap_or((offset, offset));
        self.offsets = Some((least.min(offset), greatest.max(offset)));
        match minutes[SEPARATOR] {
            b' ' => self.spaces = true,
            _ => self.tees = true,
        }
    }

    /// Whether [`Spelling::bound_time`] can narrow a query.
    pub fn can_bound_time(&self) -> bool {
        !(self.odd_times || self.numbers && self.offsets.is_some())
    }

    /// Adds conditions on a time column that all rows in `range` meet.
    pub fn bound_time(
        &self,
        host: &dyn Reads,
        plan: &Plan,
        column: &str,
        range: &Range<i64>,
        conditions: &mut Conditions,
    ) {
        for (time, is_upper) in [(range.start, false), (range.end, true)] {
            if let Some(bound) = self.bound(plan, time, is_upper) {
                let sign = if is_upper { "<=" } else { ">=" };
                let class = host.type_name(Class::of(&bound));
                let bound = conditions.parameter(column, bound);
                conditions.add(host.compare(
                    column,
                    sign,
                    format_args!("CAST({bound} AS {class})"),
                ));
            }
        }
    }

    /// A stored value that no spelling of a time lies beyond, if there is one.
    pub fn bound(&self, plan: &Plan, time: i64, is_upper: bool) -> Option<Value> {
        if time == BEFORE_ALL || time == i64::MAX || !self.can_bound_time() {
            return None;
        }
        let (times, zone): (_, Zone) = (&plan.config.times, plan.config.times.zone());
        match (self.offsets, plan.time_input()?.stored) {
            (Some((least, greatest)), _) => {
                let (shown, is_tee) = match is_upper {
                    true => (time + greatest + 2 * MINUTE, self.tees),
                    false => (time + least - MINUTE, !self.spaces),
                };
                let text = TimeReader::default().write(shown, TimeKind::Text).ok()?;
                let minutes = &text.as_text()?[..MINUTES];
                Some(minutes.replace(' ', if is_tee { "T" } else { " " }).into())
            }
            (_, Class::Instant) => Some(Value::Instant(time)),
            // The clock may have been put back.
            (_, Class::Timestamp | Class::Date) if is_upper => Some(Value::Timestamp(
                zone.local(time).max(zone.local(time - DAY) + DAY),
            )),
            (_, Class::Timestamp | Class::Date) => Some(Value::Timestamp(zone.local(time))),
            (_, stored) if stored.is_number() || self.numbers => {
                let number = times.write(time, TimeKind::Float).ok()?.as_float()?;
                let slack = 1.0 + number.abs() * f64::EPSILON * 4.0;
                Some(Value::Int(
                    (if is_upper {
                        number + slack + 1.0
                    } else {
                        number - slack - 1.0
                    }) as i64,
                ))
            }
            _ => None,
        }
    }

    /// Whether [`Spelling::match_partition`] can narrow a query.
    pub fn can_match_partition(&self) -> bool {
        !self.odd_keys
    }

    /// Adds conditions that all rows of a partition meet.
    pub fn match_partition(
        &self,
        host: &dyn Reads,
        plan: &Plan,
        values: Vec<Value>,
        conditions: &mut Conditions,
    ) -> Result<()> {
        let inputs = plan
            .partition
            .iter()
            .filter_map(|cell| plan.input_of(*cell));
        for (input, value) in inputs.zip(values).filter(|_| self.can_match_partition()) {
            let column = quote(&input.selected);
            let spellings = match value {
                // A mark has spellings without end.
                Value::Null if !input.missing.is_empty() => continue,
                Value::Null if input.stored.may_be_text() => vec![value, "".into()],
                Value::Null => vec![value],
                _ if input.is_converted() && input.stored == Class::Text => {
                    vec![value.to_string().into()]
                }
                _ if host.is_dynamically_typed() && input.column.class.is_number() => {
                    vec![value.to_string().into(), value]
                }
                _ => vec![value],
            };
            let holds = |spelling| host.holds(&column, spelling, conditions);
            let alternatives = spellings
                .into_iter()
                .map(holds)
                .collect::<Result<Vec<_>>>()?;
            conditions.add_any(&alternatives);
        }
        Ok(())
    }

    pub fn write(&self, writer: &mut Writer) {
        let flags = [
            self.numbers,
            self.spaces,
            self.tees,
            self.odd_times,
            self.odd_keys,
        ];
        flags.into_iter().for_each(|flag| writer.flag(flag));
        let offsets = self.offsets.unwrap_or((BEFORE_ALL, BEFORE_ALL));
        <[i64; 2]>::from(offsets)
            .into_iter()
            .for_each(|offset| writer.signed(offset));
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            numbers: reader.flag()?,
            spaces: reader.flag()?,
            tees: reader.flag()?,
            odd_times: reader.flag()?,
            odd_keys: reader.flag()?,
            offsets: Some((read_time(reader)?, read_time(reader)?))
                .filter(|(least, greatest)| *least != BEFORE_ALL && *greatest != BEFORE_ALL),
        })
    }
}
