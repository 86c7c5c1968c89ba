//! One measure's part of a slice: the pieces that the slice's rows have made known.

use std::collections::BTreeMap;
use std::ops::Range;

use super::piece::{Account, Piece, Shape, read_account, write_account};
use super::sum::Sum;
use super::{LAYOUT, read_moment, upgrade, write_moment};
use crate::base::codec::{Reader, Writer};
use crate::base::memory;
use crate::config::MeasureKind;
use crate::engine::ClosedWindow;
use crate::engine::part::GROUP_SIZE;
use crate::model::MeasurePlan;
use crate::{Result, Value};

#[derive(Default)]
pub struct Sums(pub BTreeMap<Account, Sum>);

impl Clone for Sums {
    fn clone(&self) -> Self {
        memory::claim(self.0.len() * GROUP_SIZE);
        Self(self.0.clone())
    }
}

impl Sums {
    pub fn of(&mut self, account: &Account) -> &mut Sum {
        if !self.0.contains_key(account) {
            memory::claim(GROUP_SIZE);
            return self.0.entry(account.clone()).or_default();
        }
        self.0.get_mut(account).expect("it is there")
    }
}

#[derive(Clone, Default)]
pub struct MeasurePart {
    /// The time of the slice's first row. The pieces from there on lie in every window that has the slice.
    pub(super) since: Option<i64>,
    pub(super) sums: Sums,
    /// The other pieces, which are cut to each window.
    pub(super) crossing: Vec<Piece>,
    /// The time of a counter's drop among its rows that the next value has yet to confirm.
    pub(super) drop_at: Option<i64>,
    /// From when on the input was open, before the slice and after it.
    pub(super) open_before: Option<i64>,
    pub(super) open_after: Option<i64>,
    /// The time of its first row that left nothing before it open.
    pub(super) settled_at: Option<i64>,
}

impl MeasurePart {
    pub(super) fn after(open_since: Option<i64>) -> Self {
        Self {
            open_before: open_since,
            open_after: open_since,
            ..Self::default()
        }
    }

    /// That of a slice without rows just before this one.
    pub fn empty_before(&self) -> Self {
        Self::after(self.open_before)
    }

    /// Takes a piece that one of the slice's own rows made known.
    pub(super) fn take(&mut self, field: &MeasurePlan, piece: &Piece) {
        let is_inside = match &piece.shape {
            Shape::Step(_) => true,
            Shape::Verdict(_) => self.drop_at.take_if(|at| *at == piece.span.start).is_some(),
            _ => self.since.is_some_and(|since| since <= piece.span.start),
        };
        match &piece.shape {
            _ if !is_inside => memory::push(&mut self.crossing, piece.clone()),
            Shape::Verdict(None) => {}
            shape => (self.sums.of(&piece.account)).add(field, piece.span.clone(), shape),
        }
    }

    /// Takes what concerns a closed window of the pieces that later rows made known. They are in order.
    pub(super) fn take_later(
        &mut self,
        field: &MeasurePlan,
        window: &Range<i64>,
        pieces: &[Piece],
    ) {
        let first = pieces.partition_point(|piece| piece.span.end < window.start);
        for piece in (pieces[first..].iter()).take_while(|piece| piece.span.start <= window.end) {
            match piece.shape {
                Shape::Verdict(_) if self.drop_at.is_some() => self.take(field, piece),
                Shape::Step(_) | Shape::Verdict(_) => {}
                _ => memory::push(&mut self.crossing, piece.clone()),
            }
        }
    }

    pub fn merge(&mut self, field: &MeasurePlan, later: &Self) {
        (later.crossing.iter()).for_each(|piece| self.take(field, piece));
        for (account, sum) in &later.sums.0 {
            self.sums.of(account).merge(field, sum);
        }
        self.drop_at = later.drop_at.or(self.drop_at);
        self.open_after = later.open_after;
        self.settled_at = self.settled_at.or(later.settled_at);
    }

    /// The sums within a window, once all its pieces are there.
    pub(super) fn within(mut self, field: &MeasurePlan, window: &Range<i64>) -> Sums {
        let measure = &field.measure;
        for piece in &self.crossing {
            if matches!(piece.shape, Shape::Verdict(_)) {
                continue;
            }
            let span = piece.span.start.max(window.start)..piece.span.end.min(window.end);
            let mut add = |span| self.sums.of(&piece.account).add(field, span, &piece.shape);
            if !span.is_empty() || (piece.span.is_empty() && window.contains(&piece.span.start)) {
                add(span);
            }
            if measure.takes_the_end_of(window) && piece.holds(window.end) {
                add(window.end..window.end);
            }
        }
        self.sums.0.retain(|_, sum| sum.is_of(field, window));
        self.sums
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.byte(LAYOUT);
        let Self {
            since,
            drop_at,
            open_before,
            open_after,
            settled_at,
            ..
        } = self;
        for time in [since, drop_at, open_before, open_after, settled_at] {
            write_moment(*time, writer);
        }
        writer.length(self.crossing.len());
        self.crossing.iter().for_each(|piece| piece.write(writer));
        writer.length(self.sums.0.len());
        for (account, sum) in &self.sums.0 {
            write_account(account, writer);
            sum.write(writer);
        }
    }

    /// `first_row` is the time of the slice's.
    pub fn read(field: &MeasurePlan, first_row: Option<i64>, reader: &mut Reader) -> Result<Self> {
        if upgrade::is_needed(reader)? {
            return upgrade::part(field, first_row, reader);
        }
        Ok(Self {
            since: read_moment(reader)?,
            drop_at: read_moment(reader)?,
            open_before: read_moment(reader)?,
            open_after: read_moment(reader)?,
            settled_at: read_moment(reader)?,
            crossing: reader.list(Piece::read)?,
            sums: Sums(reader.list(|reader| {
                memory::claim(GROUP_SIZE);
                Ok((read_account(reader)?, Sum::read(reader)?))
            })?),
        })
    }
}

impl Sums {
    /// Sets the field's result in a window.
    pub fn finish(&self, field: &MeasurePlan, window: &mut ClosedWindow) -> Result<()> {
        let (length, sums) = (window.end - window.start, Vec::from_iter(&self.0));
        let of_group = |sums: &[(&Account, &Sum)]| {
            let value = |sum: &Sum| (sum.value(field, length)).map_err(|e| field.output.locate(e));
            match (field.measure.kind, sums) {
                (MeasureKind::TimeInState, _) => (sums.iter())
                    .map(|((_, state), sum)| Ok((state.as_str(), value(sum)?)))
                    .collect::<Result<Vec<_>>>()
                    .map(Value::object),
                (_, [(_, sum), ..]) => value(sum),
                _ => value(&Sum::default()),
            }
        };
        if !field.output.is_grouped() {
            window.set(&field.output, of_group(&sums)?, None);
            return Ok(());
        }
        memory::claim(sums.len() * 2 * GROUP_SIZE);
        let groups = sums.chunk_by(|(a, _), (b, _)| a.0 == b.0);
        let groups = groups.map(|sums| Ok((sums[0].0.0.as_str(), of_group(sums)?.into())));
        window.set_groups(&field.output, groups.collect::<Result<_>>()?);
        Ok(())
    }
}
