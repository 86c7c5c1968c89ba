//! The values around a quantile, which alone decide it for as long as few others are added.
//!
//! Moving all values beyond a band onto its edges keeps the rank of each value within it. So a large
//! set can be [abridged](Writer::abridging) to its band, take further values, and still give the exact
//! quantile, or else tell that it cannot.

use super::prelude::*;

/// The edges of a band. Only what lies strictly between them is as the rows had it.
#[derive(Clone, Debug, Default)]
pub struct Band {
    low: Option<Value>,
    high: Option<Value>,
}

impl Band {
    /// Takes ordered values with their counts. The band's width grows with the root of their number,
    /// which balances the cost of keeping it against that of leaving it.
    pub fn around(entries: &[(&Value, u64)], rank: u64) -> Self {
        let mut passed = 0;
        let middle = entries.iter().take_while(|(_, count)| {
            passed += count;
            passed <= rank
        });
        let (middle, reach) = (middle.count(), 16 + 2 * entries.len().isqrt());
        let edge = |at: usize| entries.get(at).map(|(value, _)| (*value).clone());
        Self {
            low: middle.checked_sub(reach).and_then(edge),
            high: edge(middle + reach),
        }
    }

    /// The edge that a value is moved to, unless it lies within the band.
    fn edge_for(&self, value: &Value) -> Option<&Value> {
        let low = self.low.as_ref().filter(|low| value.order(low).is_le());
        low.or_else(|| self.high.as_ref().filter(|high| value.order(high).is_ge()))
    }

    /// Fails for a value that may stand for another.
    pub fn check(&self, value: &Value) -> Result<()> {
        self.edge_for(value).map_or(Ok(()), |_| {
            let message = "the quantile has left the values that were kept";
            Err(Error::new(ErrorKind::Internal, message))
        })
    }

    /// Leaves what lies within both bands.
    pub fn narrow_to(&mut self, other: &Self) {
        self.low = self.low.take().max(other.low.clone());
        self.high = self.high.take().into_iter().chain(other.high.clone()).min();
    }

    /// Moves the ordered values beyond the band onto its edges.
    pub fn abridge<'a>(&'a self, entries: &mut Vec<(&'a Value, u64)>) {
        for (value, _) in entries.iter_mut() {
            *value = self.edge_for(value).unwrap_or(value);
        }
        entries.dedup_by(|(next, count), (kept, total)| {
            let is_same = std::ptr::eq(*next, *kept);
            *total += if is_same { *count } else { 0 };
            is_same
        });
    }

    pub fn write(&self, writer: &mut Writer) {
        for edge in [&self.low, &self.high] {
            writer.value(edge.as_ref().unwrap_or(&Value::Null));
        }
    }

    /// `None` for a band without edges.
    pub fn read(reader: &mut Reader) -> Result<Option<Self>> {
        let mut edge = || Result::<_>::Ok(Some(reader.value()?).filter(|edge| !edge.is_null()));
        let (low, high) = (edge()?, edge()?);
        Ok((low.is_some() || high.is_some()).then_some(Self { low, high }))
    }
}
