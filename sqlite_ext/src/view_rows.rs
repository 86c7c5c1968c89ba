//! A view's rows once they are computed, which a join goes through again and again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use rusqlite::types::ValueRef;
use windrow_core::base::memory;
use windrow_core::model::Wanted;
use windrow_core::view::SpooledRows;
use windrow_core::{Result, Value};

use crate::value;

/// The most bytes that an index may take. Without one, each search goes through all the rows.
const LARGEST_INDEX: usize = 64 << 20;

/// A column, and the value that SQLite looks for in it.
pub type Search = (usize, Value);

/// A column, and whether it is searched for text rather than for a number.
type KeyColumn = (usize, bool);

/// SQLite makes no index of its own on a virtual table.
struct Index {
    columns: Vec<KeyColumn>,
    /// By key. `None` if they are too many, or of types that SQLite would convert to compare.
    rows: Option<Vec<IndexedRow>>,
}

struct IndexedRow {
    key: u64,
    id: u64,
    values: Box<[Value]>,
}

/// A hash that is equal for all values that SQLite finds equal. `None` if one is of the wrong type.
fn key<'v>(columns: &[KeyColumn], values: impl Iterator<Item = &'v Value>) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    for ((_, is_text), value) in columns.iter().zip(values) {
        match (value::stored(&value::to_sql(value)), is_text) {
            (ValueRef::Null, _) => {}
            (ValueRef::Text(text), true) => text.hash(&mut hasher),
            (ValueRef::Integer(n), false) => (n as f64).to_bits().hash(&mut hasher),
            // Adding 0 turns -0 into 0.
            (ValueRef::Real(x), false) => (x + 0.0).to_bits().hash(&mut hasher),
            _ => return None,
        }
    }
    Some(hasher.finish())
}

/// About how many bytes a value takes.
fn size(value: &Value) -> usize {
    let output = value::to_sql(value);
    size_of::<Value>() + value::stored(&output).as_bytes().map_or(0, <[u8]>::len)
}

impl Index {
    fn new(spooled: &mut SpooledRows, searches: &[Search]) -> Result<Self> {
        let column = |(column, value): &Search| (*column, value.as_text().is_some());
        let columns: Vec<_> = searches.iter().map(column).collect();
        let (mut rows, mut total) = (Vec::new(), 0);
        spooled.rewind()?;
        while spooled.advance()? {
            let row = spooled.row();
            let bytes = 2 * size_of::<IndexedRow>() + row.iter().map(size).sum::<usize>();
            total += bytes;
            let key = key(&columns, columns.iter().map(|(column, _)| &row[*column]));
            let Some(key) = key.filter(|_| total <= LARGEST_INDEX) else {
                return Ok(Self {
                    columns,
                    rows: None,
                });
            };
            memory::claim(bytes);
            let (id, values) = (spooled.row_hash(), row.into());
            rows.push(IndexedRow { key, id, values });
        }
        rows.sort_by_key(|row| row.key);
        Ok(Self {
            columns,
            rows: Some(rows),
        })
    }

    /// The places of the rows that may match, if the index can tell.
    fn find(&self, searches: &[Search]) -> Option<Range<usize>> {
        let own = self.columns.iter().map(|(column, _)| column);
        let rows =
            (self.rows.as_ref()).filter(|_| own.eq(searches.iter().map(|(column, _)| column)))?;
        let key = key(&self.columns, searches.iter().map(|(_, value)| value))?;
        Some(rows.partition_point(|row| row.key < key)..rows.partition_point(|row| row.key <= key))
    }
}

pub struct ViewRows {
    spooled: SpooledRows,
    /// The conditions for which they were computed.
    pub conditions: Wanted,
    index: Option<Index>,
    has_started: bool,
    /// The rows of the index that are left, from the current one on. `None` goes through the spool.
    found: Option<Range<usize>>,
    has_spooled_row: bool,
}

impl ViewRows {
    pub fn new(spooled: SpooledRows, conditions: Wanted) -> Self {
        Self {
            spooled,
            conditions,
            index: None,
            has_started: false,
            found: None,
            has_spooled_row: false,
        }
    }

    /// Whether all the rows that meet these conditions are here.
    pub fn cover(&self, conditions: &Wanted) -> bool {
        let Wanted { equalities, bounds } = &self.conditions;
        (equalities.is_empty() || *equalities == conditions.equalities)
            && (bounds.is_empty() || *bounds == conditions.bounds)
    }

    /// Goes to the first row that may have these values. The second search makes an index.
    pub fn start(&mut self, searches: &[Search]) -> Result<()> {
        let is_repeated = std::mem::replace(&mut self.has_started, true);
        if searches.iter().any(|(_, value)| value.is_null()) {
            self.found = Some(0..0);
            return Ok(());
        }
        if is_repeated && self.index.is_none() && !searches.is_empty() {
            self.index = Some(Index::new(&mut self.spooled, searches)?);
        }
        self.found = self.index.as_ref().and_then(|index| index.find(searches));
        if self.found.is_some() {
            return Ok(());
        }
        if is_repeated {
            self.spooled.rewind()?;
        }
        self.advance()
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        match &mut self.found {
            Some(found) => found.start += 1,
            None => self.has_spooled_row = self.spooled.advance()?,
        }
        Ok(())
    }

    fn indexed_row(&self) -> Option<&IndexedRow> {
        let at = self.found.clone()?.next()?;
        self.index.as_ref()?.rows.as_ref()?.get(at)
    }

    /// The current row, unless they are at their end.
    #[inline]
    pub fn row(&self) -> Option<&[Value]> {
        match self.found {
            Some(_) => self.indexed_row().map(|row| &*row.values),
            None => self.has_spooled_row.then(|| self.spooled.row()),
        }
    }

    /// A hash of the current row, which is the same in every reading of the view.
    pub fn row_id(&self) -> u64 {
        (self.indexed_row()).map_or_else(|| self.spooled.row_hash(), |row| row.id)
    }
}
