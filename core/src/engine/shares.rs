//! The rows that a field takes and puts in one group, also where they lie scattered among others.

use foldhash::HashMap;

use crate::aggregate::Function;
use crate::base::vector::Values;
use crate::batch::{BatchRow, Rows};
use crate::model::{Selection, is_set};

/// Some or all of a range of rows.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    rows: Rows<'a>,
    indexes: Option<&'a [usize]>,
    pub times: &'a [i64],
}

impl<'a> Share<'a> {
    #[inline]
    pub fn whole(rows: Rows<'a>) -> Self {
        let (indexes, times) = (None, rows.times());
        Self {
            rows,
            indexes,
            times,
        }
    }

    /// The rows at some indexes, which have these times.
    pub fn picked(rows: Rows<'a>, indexes: &'a [usize], times: &'a [i64]) -> Self {
        let indexes = Some(indexes);
        Self {
            rows,
            indexes,
            times,
        }
    }

    #[inline]
    pub fn row(self, index: usize) -> BatchRow<'a> {
        (self.rows).row(self.indexes.map_or(index, |indexes| indexes[index]))
    }

    /// Lends the values of some cells.
    #[inline(always)]
    pub fn with_columns<T>(self, cells: &[usize], body: impl FnOnce(&[Values]) -> T) -> T {
        let (only, few, picked, many);
        let values = |cell: &usize| self.rows.values(*cell);
        body(match (cells, self.indexes) {
            ([], _) => &[],
            ([cell], None) => {
                only = [values(cell)];
                &only
            }
            (_, None) => {
                let column = |at: usize| values(cells.get(at).unwrap_or(&cells[0]));
                few = std::array::from_fn::<_, { Function::MOST_PARAMETERS }, _>(column);
                &few[..cells.len()]
            }
            (_, Some(indexes)) => {
                picked = Vec::from_iter(cells.iter().map(|cell| values(cell).pick(indexes)));
                many = Vec::from_iter(picked.iter().map(|column| column.all()));
                &many
            }
        })
    }
}

/// The indexes of the rows that each group takes, in order. None is empty.
pub fn deal(selection: &Selection, rows: Rows) -> Vec<Vec<usize>> {
    let taken = match selection.filter {
        Some(cell) => rows.values(cell).indexes_where(is_set),
        None => (0..rows.len()).collect(),
    };
    let Some(cell) = selection.group.filter(|_| !taken.is_empty()) else {
        return Vec::from_iter((!taken.is_empty()).then_some(taken));
    };
    let (groups, mut shares) = (rows.values(cell), Vec::<Vec<usize>>::new());
    // Values that are not the very same may still have one name.
    let (mut by_identity, mut by_name) = (HashMap::default(), HashMap::default());
    for &index in &taken {
        let identity = groups.identity(index);
        let share = by_identity.get(&identity).copied().unwrap_or_else(|| {
            let name = selection.group_of(&rows.row(index));
            let share = *by_name.entry(name).or_insert(shares.len());
            if share == shares.len() {
                shares.push(Vec::with_capacity(taken.len() / (share + 1)));
            }
            by_identity.insert(identity, share);
            share
        });
        shares[share].push(index);
    }
    shares
}
