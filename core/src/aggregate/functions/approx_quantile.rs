//! `wr_approx_quantile`: a DDSketch (Masson, Rim and Lee, 2019).
//!
//! A value is rounded to a few significant bits, and the rounded values are counted. That takes no
//! logarithm, so every machine finds the same bucket, and small integers stay as they are. Buckets are
//! never collapsed, which would end the bound on the error and make retraction inexact.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::prelude::*;
use super::quantile::discrete_rank;
use crate::aggregate::tally::not_among;
use crate::base::codec::damaged;
use crate::base::exact;

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// Added to the exponent of a double, so that subnormal numbers are normal ones too.
const LIFT: u64 = 54 << FRACTION_BITS;
const LIFT_FACTOR: f64 = (1u64 << 54) as f64;

/// Numbers the buckets in the order of their values. That of zero is 0.
#[derive(Clone, Copy, Debug)]
struct Buckets {
    /// How many of a double's bits are rounded away.
    dropped: u32,
}

impl Buckets {
    /// Rounding to b significant bits errs by less than 2^-b, and `error` is at least that.
    fn within(error: f64) -> Self {
        let significant = 1023 - (error.to_bits() >> FRACTION_BITS) as u32;
        let dropped = f64::MANTISSA_DIGITS - significant;
        Self { dropped }
    }

    /// The bucket that the greatest doubles round up to. Those of infinity and NaN follow.
    fn top(self) -> i32 {
        ((f64::INFINITY.to_bits() + LIFT) >> self.dropped) as i32
    }

    #[inline]
    fn of(self, x: f64) -> i32 {
        let rounded = |bits: u64| ((bits + (1 << (self.dropped - 1))) >> self.dropped) as i32;
        let magnitude = match x.abs() {
            size @ f64::MIN_POSITIVE..=f64::MAX => rounded(size.to_bits() + LIFT),
            f64::INFINITY => self.top() + 1,
            size if size.is_nan() => return self.top() + 2,
            size => rounded((size * LIFT_FACTOR).to_bits()),
        };
        if x < 0.0 { -magnitude } else { magnitude }
    }

    fn value(self, bucket: i32) -> f64 {
        let bits = u64::from(bucket.unsigned_abs()) << self.dropped;
        let magnitude = match i64::from(bucket).abs() - i64::from(self.top()) {
            2.. => f64::NAN,
            1 => f64::INFINITY,
            0 => f64::MAX,
            _ if bits >= LIFT + f64::MIN_POSITIVE.to_bits() => f64::from_bits(bits - LIFT),
            _ => f64::from_bits(bits) / LIFT_FACTOR,
        };
        if bucket < 0 { -magnitude } else { magnitude }
    }
}

const PAGE: i32 = 16;

/// The counts of neighbouring buckets.
#[derive(Clone, Debug, Default)]
struct Page {
    total: u64,
    counts: [u64; PAGE as usize],
}

impl Page {
    fn buckets(&self, number: i32) -> impl Iterator<Item = (i32, u64)> {
        let all = (0..PAGE).map(move |at| (number * PAGE + at, self.counts[at as usize]));
        all.filter(|(_, count)| *count > 0)
    }
}

#[derive(Debug)]
pub struct ApproxQuantile {
    /// None of them is empty. A tree would cost each row several mispredicted branches.
    pages: HashMap<i32, Box<Page>>,
    /// The pages' numbers. Whatever can be seen goes by their order.
    numbers: BTreeSet<i32>,
    buckets: Buckets,
    q: f64,
    error: f64,
}

impl Clone for ApproxQuantile {
    fn clone(&self) -> Self {
        memory::claim(self.pages.len() * 2 * size_of::<Page>());
        Self {
            pages: self.pages.clone(),
            numbers: self.numbers.clone(),
            ..*self
        }
    }
}

impl ApproxQuantile {
    #[inline(always)]
    fn insert(&mut self, bucket: i32, count: u64) {
        let number = bucket.div_euclid(PAGE);
        let page = match self.pages.get_mut(&number) {
            Some(page) => page,
            None => self.new_page(number),
        };
        page.counts[bucket.rem_euclid(PAGE) as usize] += count;
        page.total += count;
    }

    #[cold]
    fn new_page(&mut self, number: i32) -> &mut Page {
        memory::claim(2 * size_of::<Page>());
        self.numbers.insert(number);
        self.pages.entry(number).or_default()
    }

    fn take_away(&mut self, bucket: i32, count: u64) -> Result<()> {
        let number = bucket.div_euclid(PAGE);
        let page = self.pages.get_mut(&number).ok_or_else(not_among)?;
        let held = &mut page.counts[bucket.rem_euclid(PAGE) as usize];
        *held = held.checked_sub(count).ok_or_else(not_among)?;
        page.total -= count;
        if page.total == 0 {
            self.pages.remove(&number);
            self.numbers.remove(&number);
        }
        Ok(())
    }

    fn in_order(&self) -> impl Iterator<Item = (i32, &Page)> {
        (self.numbers.iter()).map(|number| (*number, &*self.pages[number]))
    }

    /// The buckets that have values, in order, each with its count.
    fn counted(&self) -> impl Iterator<Item = (i32, u64)> {
        (self.in_order()).flat_map(|(number, page)| page.buckets(number))
    }

    fn at(&self, q: f64, count: u64) -> Option<f64> {
        let mut rank = discrete_rank(q, count);
        let mut holds_rank = |count: u64| match rank.checked_sub(count) {
            Some(rest) => {
                rank = rest;
                false
            }
            None => true,
        };
        let (number, page) = self.in_order().find(|(_, page)| holds_rank(page.total))?;
        let (bucket, _) = (page.buckets(number)).find(|(_, count)| holds_rank(*count))?;
        Some(self.buckets.value(bucket))
    }
}

impl Accumulator for ApproxQuantile {
    const FUNCTION: Function = {
        const ERROR: Parameter = Parameter::setting(Setting::Error).optional();
        const PARAMETERS: &[Parameter] = &[Parameter::NUMBER, Parameter::Q, ERROR];
        Function::new::<Self>("approx_quantile", 30, PARAMETERS, Returns::Double)
            .with_removal(Removal::RowsAndStates)
            .with_typical_size(4096)
    };

    fn empty(settings: Settings) -> Self {
        let error = settings.error.unwrap_or(0.01);
        Self {
            pages: HashMap::default(),
            numbers: BTreeSet::new(),
            buckets: Buckets::within(error),
            q: settings.q.unwrap_or(0.5),
            error,
        }
    }

    #[inline]
    fn settings(&self) -> Settings {
        Settings {
            q: Some(self.q),
            error: Some(self.error),
            ..Settings::default()
        }
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        self.insert(self.buckets.of(exact::float(row[0])?), 1);
        Ok(())
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        self.take_away(self.buckets.of(exact::float(row[0])?), 1)
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        (later.counted()).for_each(|(bucket, count)| self.insert(bucket, count));
        Ok(())
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        (part.counted()).try_for_each(|(bucket, count)| self.take_away(bucket, count))
    }

    fn value(&self, count: u64) -> Result<Value> {
        Ok(self.at(self.q, count).into())
    }

    fn quantile(&self, q: f64, count: u64) -> Option<Result<Value>> {
        Some(Ok(self.at(q, count).into()))
    }

    fn figures(&self, count: u64) -> Vec<(&'static str, Value)> {
        vec![
            ("buckets", Value::Int(self.counted().count() as i64)),
            ("min", self.at(0.0, count).into()),
            ("max", self.at(1.0, count).into()),
        ]
    }

    fn is_possible(&self, count: u64) -> bool {
        self.pages.values().map(|page| page.total).sum::<u64>() == count
    }

    fn write(&self, writer: &mut Writer) {
        writer.length(self.counted().count());
        let mut before = 0;
        for (bucket, count) in self.counted() {
            writer.signed((bucket - before).into());
            writer.unsigned(count);
            before = bucket;
        }
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        let impossible = || damaged("values that no rows can give");
        let (mut sketch, mut bucket, mut total) = (Self::empty(settings), 0, 0u64);
        for _ in 0..reader.length()? {
            let (step, count) = (reader.signed()?, reader.unsigned()?);
            let next = i32::try_from(step.saturating_add(i64::from(bucket)));
            bucket = next.map_err(|_| impossible())?;
            total = total.checked_add(count).ok_or_else(impossible)?;
            if count == 0 || sketch.buckets.of(sketch.buckets.value(bucket)) != bucket {
                return Err(impossible());
            }
            sketch.insert(bucket, count);
        }
        Ok(sketch)
    }
}
