//! Consecutive rows that no window's edge parts, aggregated.

use super::measure::MeasurePart;
use super::part::{self, FieldPart};
use super::{Context, read_instant, read_option, write_option};
use crate::Result;
use crate::base::codec::{Reader, Writer, damaged};
use crate::batch::Rows;
use crate::model::Plan;

#[derive(Clone)]
pub struct Slice {
    /// One for each of the plan's `aggregates`.
    pub parts: Vec<FieldPart>,
    /// One for each of the plan's `measures`.
    pub measures: Vec<MeasurePart>,
    pub rows: u64,
    /// Whether all of those only stand for changes of signals.
    pub only_changes: bool,
    /// The times of the first and last row, where there are rows.
    pub first: i64,
    pub last: i64,
    /// Whether a tie decided a cut.
    pub tie: bool,
    /// The first row whose local time the clock shows twice.
    pub shown_twice: Option<i64>,
}

impl Slice {
    /// A slice without rows.
    pub fn new(plan: &Plan, measure_parts: impl Iterator<Item = MeasurePart>) -> Self {
        Self {
            parts: plan.aggregates.iter().map(FieldPart::new).collect(),
            measures: measure_parts.collect(),
            rows: 0,
            only_changes: true,
            first: 0,
            last: 0,
            tie: false,
            shown_twice: None,
        }
    }

    /// One without rows just before this one.
    pub fn empty_before(&self, plan: &Plan) -> Self {
        Self::new(plan, self.measures.iter().map(MeasurePart::empty_before))
    }

    /// A copy, in the memory of a spare slice of the same plan if there is one.
    pub fn copy_into(&self, spare: Option<Self>) -> Self {
        let Some(Self {
            mut parts,
            mut measures,
            ..
        }) = spare
        else {
            return self.clone();
        };
        (parts.iter_mut().zip(&self.parts)).for_each(|(part, source)| part.copy(source));
        measures.clone_from(&self.measures);
        Self {
            parts,
            measures,
            ..*self
        }
    }

    /// As [`Slice::new`], in this one's memory.
    pub fn renewed(
        mut self,
        plan: &Plan,
        measure_parts: impl Iterator<Item = MeasurePart>,
    ) -> Self {
        for (part, field) in self.parts.iter_mut().zip(&plan.aggregates) {
            match part {
                FieldPart::Builtin(partial) => partial.reset(),
                _ => *part = FieldPart::new(field),
            }
        }
        (self.measures.iter_mut().zip(measure_parts)).for_each(|(old, new)| *old = new);
        (self.rows, self.first, self.last) = (0, 0, 0);
        (self.tie, self.shown_twice, self.only_changes) = (false, None, true);
        self
    }

    /// Adds one or more instants to the aggregates. The measures get them from the finisher.
    pub fn add(&mut self, cx: &Context, rows: Rows) -> Result<()> {
        if self.rows == 0 {
            self.first = rows.times()[0];
        }
        self.last = rows.times()[rows.len() - 1];
        self.rows += rows.len() as u64;
        self.only_changes &= rows.are_changes();
        self.shown_twice = self.shown_twice.or_else(|| rows.first_shown_twice());
        for fields in &cx.plan.by_input {
            part::add(cx, &mut self.parts, fields, rows)?;
        }
        Ok(())
    }

    /// Takes in the slice that follows. Both have rows.
    pub fn merge(&mut self, cx: &Context, later: &Self) -> Result<()> {
        self.rows += later.rows;
        self.last = later.last;
        self.tie |= later.tie;
        self.only_changes &= later.only_changes;
        self.shown_twice = self.shown_twice.or(later.shown_twice);
        let parts = self.parts.iter_mut().zip(&later.parts);
        for ((part, later), field) in parts.zip(&cx.plan.aggregates) {
            part.merge(cx, field, later)?;
        }
        let measures = self.measures.iter_mut().zip(&later.measures);
        for ((measure_part, later), field) in measures.zip(&cx.plan.measures) {
            measure_part.merge(field, later);
        }
        Ok(())
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.unsigned(self.rows);
        writer.signed(self.first);
        writer.signed(self.last);
        writer.byte(u8::from(self.tie) | u8::from(self.only_changes) << 1);
        write_option(writer, self.shown_twice.as_ref(), |at, w| w.signed(*at));
        self.parts.iter().for_each(|part| part.write(writer));
        self.measures.iter().for_each(|part| part.write(writer));
    }

    pub fn read(plan: &Plan, reader: &mut Reader) -> Result<Self> {
        let rows = (Some(reader.unsigned()?).filter(|rows| (1..1 << 46).contains(rows)))
            .ok_or_else(|| damaged("a count out of range"))?;
        let (first, last, marks) = (read_instant(reader)?, read_instant(reader)?, reader.byte()?);
        Ok(Self {
            rows,
            first,
            last,
            tie: marks & 1 != 0,
            only_changes: marks & 2 != 0,
            shown_twice: read_option(reader, read_instant)?,
            parts: (plan.aggregates.iter())
                .map(|field| FieldPart::read(field, reader))
                .collect::<Result<_>>()?,
            measures: (plan.measures.iter())
                .map(|field| MeasurePart::read(field, Some(first), reader))
                .collect::<Result<_>>()?,
        })
    }
}
