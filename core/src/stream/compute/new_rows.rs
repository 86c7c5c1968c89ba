//! The pending rows that came and count. A refresh goes through them up to three times more, and so
//! keeps them unless they are many.

use super::Computation;
use crate::base::codec::Writer;
use crate::model::Row;
use crate::stream::capture::{Change, Pending};
use crate::{Result, Value};

const MOST_BYTES: usize = 4 << 20;

/// They lie end to end, so that a row takes no allocation of its own.
#[derive(Default)]
pub struct NewRows {
    /// Each without its cells, and with the length of its partition's name.
    rows: Vec<(Row, usize)>,
    cells: Vec<Value>,
    keys: Vec<u8>,
    /// Of all that it has been given.
    bytes: usize,
}

impl NewRows {
    pub fn add(&mut self, key: &[u8], row: &Row) {
        if !self.has_all() {
            return;
        }
        let cells: usize = row.cells.iter().map(Value::size).sum();
        self.bytes += size_of::<(Row, usize)>() + key.len() + cells;
        if self.has_all() {
            let cells = Vec::new();
            self.rows.push((Row { cells, ..*row }, key.len()));
            self.cells.extend_from_slice(&row.cells);
            self.keys.extend_from_slice(key);
        }
    }

    fn has_all(&self) -> bool {
        self.bytes <= MOST_BYTES
    }

    /// Gives each with its partition, for as long as `take` says to go on.
    pub fn each(
        &self,
        cx: &Computation,
        pending: &Pending,
        mut take: impl FnMut(&[u8], &mut Row) -> Result<bool>,
    ) -> Result<()> {
        if !self.has_all() {
            return read_again(cx, pending, take);
        }
        let (mut row, mut keys) = (Row::default(), &self.keys[..]);
        let width = cx.store.plan.cells.len();
        for ((bare, key_length), cells) in self.rows.iter().zip(self.cells.chunks(width)) {
            let key;
            (key, keys) = keys.split_at(*key_length);
            cells.clone_into(&mut row.cells);
            row = Row {
                cells: row.cells,
                ..*bare
            };
            if !take(key, &mut row)? {
                break;
            }
        }
        Ok(())
    }
}

fn read_again(
    cx: &Computation,
    pending: &Pending,
    mut take: impl FnMut(&[u8], &mut Row) -> Result<bool>,
) -> Result<()> {
    let mut key = Writer::new();
    let take = |change: Change| {
        if !change.counts(cx.before.horizon) {
            return Ok(true);
        }
        cx.store.write_partition(change.row, &mut key);
        take(key.as_bytes(), change.row)
    };
    pending.each((">", 0), |_| {}, take).map(drop)
}
