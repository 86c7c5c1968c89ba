//! `wr_histogram`.

use super::prelude::*;
use crate::aggregate::tally::not_among;
use crate::base::exact::{self, ProductSum, Ratio};

/// A bound of so many digits times the most bins is still an integer that a double holds.
const DECIMAL_DIGITS: u32 = 11;

#[derive(Debug)]
pub struct Histogram {
    bins: Bins,
    /// Below, in each bin, and above. Empty until there is a row.
    counts: Vec<u64>,
}

/// Each edge is the double nearest to its true place. Bounds that are short decimals count as
/// written, so a reading of 9.97 starts the third of ten bins from 9.95 to 10.05.
#[derive(Clone, Copy, Debug)]
struct Bins {
    low: f64,
    high: f64,
    count: usize,
    /// The bounds as whole numbers, and the power of ten that they were multiplied by.
    decimal: Option<[f64; 3]>,
}

impl Bins {
    fn new(low: f64, high: f64, count: usize) -> Self {
        let too_long = 10u64.pow(DECIMAL_DIGITS) as f64;
        let with_places = |places| {
            let power = 10u64.pow(places) as f64;
            let digits = |bound: f64| {
                let digits = (bound * power).round();
                (digits.abs() < too_long && digits / power == bound).then_some(digits)
            };
            Some([digits(low)?, digits(high)?, power])
        };
        Self {
            low,
            high,
            count,
            decimal: (0..=DECIMAL_DIGITS).find_map(with_places),
        }
    }

    /// Where the bin of this number, from 0, starts.
    #[inline]
    fn edge(&self, bin: usize) -> f64 {
        let (after, before) = ((self.count - bin) as i64, bin as i64);
        if let Some([low, high, power]) = self.decimal {
            return (low * after as f64 + high * before as f64) / (power * self.count as f64);
        }
        let mut sum = ProductSum::default();
        sum.add_product(self.low, after, 1);
        sum.add_product(self.high, before, 1);
        Ratio::new(sum.total(), (self.count as i128).into()).to_f64()
    }

    /// The place of a number's count.
    #[inline]
    fn place(&self, x: f64) -> usize {
        if x < self.low {
            return 0;
        }
        if x >= self.high || x.is_nan() {
            return self.count + 1;
        }
        let share = (x - self.low) / (self.high - self.low);
        let guess = ((share * self.count as f64) as usize).min(self.count - 1);
        if self.edge(guess) <= x && x < self.edge(guess + 1) {
            return guess + 1;
        }
        let (mut from, mut until) = (0, self.count);
        while until - from > 1 {
            let middle = from.midpoint(until);
            match self.edge(middle) <= x {
                true => from = middle,
                false => until = middle,
            }
        }
        from + 1
    }
}

impl Clone for Histogram {
    fn clone(&self) -> Self {
        memory::claim(size_of_val(&self.counts[..]));
        Self {
            bins: self.bins,
            counts: self.counts.clone(),
        }
    }
}

impl Histogram {
    #[inline]
    fn counts(&mut self) -> &mut [u64] {
        if self.counts.is_empty() {
            memory::claim(self.bins.count * size_of::<u64>());
            self.counts = vec![0; self.bins.count + 2];
        }
        &mut self.counts
    }

    fn take_away(&mut self, place: usize, count: u64) -> Result<()> {
        let held = &mut self.counts()[place];
        *held = held.checked_sub(count).ok_or_else(not_among)?;
        Ok(())
    }
}

impl Accumulator for Histogram {
    const FUNCTION: Function = {
        const PARAMETERS: &[Parameter] = &[
            Parameter::NUMBER,
            Parameter::setting(Setting::Low),
            Parameter::setting(Setting::High),
            Parameter::setting(Setting::Bins),
        ];
        Function::new::<Self>("histogram", 28, PARAMETERS, Returns::Counts)
            .with_removal(Removal::RowsAndStates)
            .with_typical_size(512)
    };

    fn empty(settings: Settings) -> Self {
        let (low, high) = (settings.low.unwrap_or(0.0), settings.high.unwrap_or(1.0));
        Self {
            bins: Bins::new(low, high, settings.bins.unwrap_or(1.0) as usize),
            counts: Vec::new(),
        }
    }

    #[inline]
    fn settings(&self) -> Settings {
        Settings {
            low: Some(self.bins.low),
            high: Some(self.bins.high),
            bins: Some(self.bins.count as f64),
            ..Settings::default()
        }
    }

    #[inline]
    fn add(&mut self, row: Row) -> Result<()> {
        let place = self.bins.place(exact::float(row[0])?);
        self.counts()[place] += 1;
        Ok(())
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        self.take_away(self.bins.place(exact::float(row[0])?), 1)
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        let pairs = self.counts().iter_mut().zip(&later.counts);
        pairs.for_each(|(ours, theirs)| *ours += theirs);
        Ok(())
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        let mut counted = (part.counts.iter().enumerate()).filter(|(_, count)| **count > 0);
        counted.try_for_each(|(place, count)| self.take_away(place, *count))
    }

    /// NULL for no rows, since a group or state without rows has no settings to go by.
    fn value(&self, count: u64) -> Result<Value> {
        memory::claim(self.counts.len() * size_of::<Value>());
        let counts = self.counts.iter().map(|count| Value::Int(*count as i64));
        Ok((count > 0).then(|| Value::Array(counts.collect())).into())
    }

    fn figures(&self, count: u64) -> Vec<(&'static str, Value)> {
        vec![("counts", self.value(count).unwrap_or_default())]
    }

    fn is_possible(&self, count: u64) -> bool {
        (self.counts.iter()).try_fold(count, |rest, count| rest.checked_sub(*count)) == Some(0)
    }

    fn write(&self, writer: &mut Writer) {
        self.counts.iter().for_each(|count| writer.unsigned(*count));
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        let mut histogram = Self::empty(settings);
        let counts = (0..histogram.bins.count + 2).map(|_| reader.unsigned());
        histogram.counts = counts.collect::<Result<_>>()?;
        Ok(histogram)
    }
}
