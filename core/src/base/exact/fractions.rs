//! Exact sums of quotients, as the parts of a straight line are.

use std::collections::BTreeMap;

use num_bigint::BigInt;

use super::{Dyadic, Term};
use crate::Result;
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::memory;

/// Beyond the square of any double times a few lengths of time.
const MOST_BITS: usize = 8192;
const ENTRY_SIZE: usize = 128;

/// A sum of terms that each have a whole denominator above 0.
#[derive(Clone, Debug, Default)]
pub struct Fractions(BTreeMap<i128, Dyadic>);

impl Fractions {
    /// Adds a quotient.
    pub fn add(&mut self, numerator: &Dyadic, denominator: i128) {
        let sum = self.0.entry(denominator).or_insert_with(|| {
            memory::claim(ENTRY_SIZE);
            0.into()
        });
        *sum = &*sum + numerator;
    }

    /// Adds all the terms of `other`.
    pub fn merge(&mut self, other: &Self) {
        (other.0.iter()).for_each(|(denominator, numerator)| self.add(numerator, *denominator));
    }

    /// The numerator and the denominator of the sum with `whole`.
    pub fn total(&self, whole: Dyadic) -> (Dyadic, Dyadic) {
        let terms = self
            .0
            .iter()
            .map(|(under, over)| (over.clone(), (*under).into()));
        let mut terms: Vec<(Dyadic, Dyadic)> = terms.chain([(whole, 1.into())]).collect();
        // In pairs, so that long denominators meet only a few times.
        while terms.len() > 1 {
            let joined = terms.chunks(2).map(|pair| match pair {
                [(a, b), (c, d)] => (&(a * d) + &(c * b), b * d),
                last => last[0].clone(),
            });
            terms = joined.collect();
        }
        terms.remove(0)
    }

    /// Writes the same bytes for the same terms, in whatever order they came.
    pub fn write(&self, writer: &mut Writer) {
        writer.length(self.0.len());
        for (denominator, numerator) in &self.0 {
            writer.unsigned((denominator >> 64) as u64);
            writer.unsigned(*denominator as u64);
            numerator.write(writer);
        }
    }

    /// Reads what [`Fractions::write`] wrote.
    ///
    /// # Errors
    /// If the bytes are damaged.
    pub fn read(reader: &mut Reader) -> Result<Self> {
        let term = |reader: &mut Reader| {
            memory::claim(ENTRY_SIZE);
            match (u128::from(reader.unsigned()?) << 64 | u128::from(reader.unsigned()?)) as i128 {
                ..=0 => Err(damaged("a denominator out of range")),
                denominator => Ok((denominator, Dyadic::read(reader)?)),
            }
        };
        reader.list(term).map(Self)
    }
}

impl Dyadic {
    /// The value of a term that is finite.
    pub fn of(term: impl Into<Term>) -> Option<Self> {
        match term.into() {
            Term::Finite { significand: 0, .. } => Some(0.into()),
            Term::Finite {
                significand,
                exponent,
            } => Some(Self::small(significand.into(), exponent)),
            Term::NonFinite(_) => None,
        }
    }

    /// Writes the same bytes for equal numbers.
    pub fn write(&self, writer: &mut Writer) {
        let (odd, exponent) = self.to_big();
        writer.signed(exponent.into());
        writer.bytes(&odd.to_signed_bytes_le());
    }

    /// Reads what [`Dyadic::write`] wrote.
    ///
    /// # Errors
    /// If the bytes are damaged.
    pub fn read(reader: &mut Reader) -> Result<Self> {
        let (exponent, bytes) = (reader.signed()?, reader.bytes()?);
        if exponent.unsigned_abs() > MOST_BITS as u64 || bytes.len() > MOST_BITS / 8 {
            return Err(damaged("a number out of range"));
        }
        let odd = BigInt::from_signed_bytes_le(bytes);
        Ok(Self::from_big(odd, exponent as i32))
    }
}
