//! `wr_approx_count_distinct`: the values' hashes while they are few, and then a HyperLogLog
//! (Flajolet, Fusy, Gandouet and Meunier, 2007).

use std::f64::consts::LN_2;

use bigdecimal::BigDecimal;
use twox_hash::XxHash64;

use super::choice::as_instant;
use super::prelude::*;
use crate::base::codec::damaged;

const MOST_HASHES: usize = 1024;
/// The standard error is 1.04 over the root of this, 0.85%.
const REGISTERS: usize = 15_000;
/// The bits of a hash in which leading zeros are counted.
const RANK_BITS: usize = 48;

#[derive(Debug)]
pub enum ApproxCountDistinct {
    /// Ascending.
    Hashes(Vec<u64>),
    /// For each share of the hashes, one more than the most leading zeros among them.
    Registers(Box<[u8]>),
}

/// Equal numbers have one hash whatever their type, and so have equal times. States hold hashes, so
/// this never changes.
#[inline(always)]
fn hash(value: &Value) -> u64 {
    const INTEGERS_END: f64 = -(i64::MIN as f64);
    let (seed, bytes) = match *value {
        Value::Int(n) => (0, n.to_le_bytes()),
        Value::Float(x) if x as i64 as f64 == x && x < INTEGERS_END => {
            (0, (x as i64).to_le_bytes())
        }
        Value::Float(x) => (1, if x.is_nan() { f64::NAN } else { x }.to_le_bytes()),
        _ => return hash_of_other(value),
    };
    XxHash64::oneshot(seed, &bytes)
}

fn hash_of_other(value: &Value) -> u64 {
    let of_text = |text: &str| XxHash64::oneshot(2, text.as_bytes());
    if let Some(text) = value.as_text() {
        return of_text(text);
    }
    if let Some(micros) = as_instant(value) {
        return XxHash64::oneshot(3, &micros.to_le_bytes());
    }
    match value {
        Value::Bool(flag) => hash(&Value::Int((*flag).into())),
        Value::Instant(micros) => hash(&Value::Timestamp(*micros)),
        Value::Bytes(bytes) => XxHash64::oneshot(4, bytes),
        Value::Numeric(digits) => {
            let plain = match digits.parse::<BigDecimal>() {
                Ok(exact) => exact.normalized().to_plain_string(),
                Err(_) => return hash(&value.as_float().into()),
            };
            match plain.parse().map_or(value.as_float().into(), Value::Int) {
                binary if binary.order(value).is_eq() => hash(&binary),
                _ => XxHash64::oneshot(5, plain.as_bytes()),
            }
        }
        _ => of_text(&value.to_string()),
    }
}

fn keep(hashes: &mut Vec<u64>, hash: u64) {
    if let Err(place) = hashes.binary_search(&hash) {
        memory::claim(2 * size_of::<u64>());
        hashes.insert(place, hash);
    }
}

#[inline]
fn record(registers: &mut [u8], hash: u64) {
    let scaled = u128::from(hash) * REGISTERS as u128;
    let rank = (scaled as u64).leading_zeros().min(RANK_BITS as u32) as u8 + 1;
    let register = &mut registers[(scaled >> 64) as usize];
    *register = rank.max(*register);
}

/// The improved estimator of Ertl (2017), which needs no table of biases and no logarithm. Its term
/// for full registers is left out, as that matters only near 2^62 values.
fn estimate(registers: &[u8]) -> f64 {
    let mut tally = [0u32; RANK_BITS + 2];
    (registers.iter()).for_each(|rank| tally[usize::from(*rank)] += 1);
    let all = REGISTERS as f64;
    let halved = |sum: f64, count: &u32| (sum + f64::from(*count)) / 2.0;
    let of_used = tally[1..].iter().rev().fold(0.0, halved);
    let mut power = f64::from(tally[0]) / all;
    let (mut of_unused, mut weight) = (power, 1.0);
    for _ in 0..32 {
        power *= power;
        of_unused += power * weight;
        weight *= 2.0;
    }
    all * all / (2.0 * LN_2) / (of_used + all * of_unused)
}

impl Clone for ApproxCountDistinct {
    fn clone(&self) -> Self {
        match self {
            Self::Hashes(hashes) => {
                memory::claim(size_of_val(&hashes[..]));
                Self::Hashes(hashes.clone())
            }
            Self::Registers(registers) => {
                memory::claim(REGISTERS);
                Self::Registers(registers.clone())
            }
        }
    }
}

impl ApproxCountDistinct {
    #[inline(always)]
    fn insert(&mut self, hash: u64) {
        match self {
            Self::Registers(registers) => record(registers, hash),
            Self::Hashes(hashes) if hashes.len() < MOST_HASHES => keep(hashes, hash),
            Self::Hashes(hashes) if hashes.binary_search(&hash).is_ok() => {}
            Self::Hashes(_) => record(self.registers(), hash),
        }
    }

    /// The registers, which the hashes are first turned into.
    fn registers(&mut self) -> &mut [u8] {
        if let Self::Hashes(hashes) = self {
            memory::claim(REGISTERS);
            let mut registers = vec![0; REGISTERS];
            hashes.iter().for_each(|hash| record(&mut registers, *hash));
            *self = Self::Registers(registers.into());
        }
        match self {
            Self::Registers(registers) => registers,
            Self::Hashes(_) => unreachable!("they were just replaced"),
        }
    }
}

impl Accumulator for ApproxCountDistinct {
    const FUNCTION: Function = {
        const X: Parameter = Parameter::new("x", Role::Stored);
        Function::new::<Self>("approx_count_distinct", 31, &[X], Returns::Integer).keeping_values()
    };

    #[inline]
    fn empty(_: Settings) -> Self {
        Self::Hashes(Vec::new())
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        self.insert(hash(row[0]));
        Ok(())
    }

    #[inline]
    fn merge(&mut self, later: &Self) -> Result<()> {
        match later {
            Self::Hashes(hashes) => hashes.iter().for_each(|hash| self.insert(*hash)),
            Self::Registers(theirs) => {
                let pairs = self.registers().iter_mut().zip(theirs);
                pairs.for_each(|(ours, theirs)| *ours = (*ours).max(*theirs));
            }
        }
        Ok(())
    }

    #[inline]
    fn covers(&self, earlier: &Self) -> bool {
        matches!((self, earlier), (Self::Hashes(ours), Self::Hashes(theirs)) if ours == theirs)
    }

    fn value(&self, count: u64) -> Result<Value> {
        let distinct = match self {
            Self::Hashes(hashes) => hashes.len() as u64,
            Self::Registers(registers) => {
                let estimate = estimate(registers).round() as u64;
                estimate.max(MOST_HASHES as u64 + 1).min(count)
            }
        };
        Ok(Value::Int(distinct as i64))
    }

    fn figures(&self, count: u64) -> Vec<(&'static str, Value)> {
        vec![
            ("distinct", self.value(count).unwrap_or_default()),
            ("exact", Value::Bool(matches!(self, Self::Hashes(_)))),
        ]
    }

    fn is_possible(&self, count: u64) -> bool {
        match self {
            Self::Hashes(hashes) => (1..=count).contains(&(hashes.len() as u64)),
            Self::Registers(registers) => {
                let used = registers.iter().filter(|rank| **rank > 0).count();
                count > MOST_HASHES as u64 && (1..=count).contains(&(used as u64))
            }
        }
    }

    fn write(&self, writer: &mut Writer) {
        writer.flag(matches!(self, Self::Registers(_)));
        match self {
            Self::Registers(registers) => writer.raw(registers),
            Self::Hashes(hashes) => {
                writer.length(hashes.len());
                (hashes.iter()).for_each(|hash| writer.raw(&hash.to_le_bytes()));
            }
        }
    }

    fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
        let sketch = if reader.flag()? {
            let registers = reader.raw(REGISTERS)?;
            let is_rank = |rank: &u8| usize::from(*rank) <= RANK_BITS + 1;
            (registers.iter().all(is_rank)).then(|| Self::Registers(registers.into()))
        } else {
            let length = reader.length()?.saturating_mul(size_of::<u64>());
            let (words, _) = reader.raw(length)?.as_chunks();
            let hashes: Vec<_> = words.iter().copied().map(u64::from_le_bytes).collect();
            let is_set = hashes.len() <= MOST_HASHES && hashes.is_sorted_by(|a, b| a < b);
            is_set.then_some(Self::Hashes(hashes))
        };
        sketch.ok_or_else(|| damaged("hashes that no rows can give"))
    }
}
