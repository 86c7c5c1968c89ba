//! How the source's indexes can find a partition's rows of some time.

use super::Computation;
use crate::Result;
use crate::model::{Input, Plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Scan,
    /// By an index that leaves out some of `partition_by`.
    ByTime,
    ByPartition,
}

impl Access {
    pub fn of(cx: &Computation) -> Result<Self> {
        let (plan, spelling) = (cx.store.plan, cx.spelling.get());
        let time = source_columns(cx, plan.time).filter(|_| spelling.can_bound_time());
        let Some([time]) = time.as_deref() else {
            return Ok(Self::Scan);
        };
        let keys = (plan.partition.iter()).filter_map(|cell| source_columns(cx, [*cell]));
        let keys: Vec<_> = keys
            .flatten()
            .filter(|_| spelling.can_match_partition())
            .collect();
        let whole = source_columns(cx, plan.partition.iter().copied()).map(|all| all.len());
        let access = |index: Vec<String>| {
            let before = (index.iter())
                .take_while(|column| keys.contains(&column.as_str()))
                .count();
            match index.get(before) {
                Some(column) if column == time && Some(before) == whole => Self::ByPartition,
                Some(column) if column == time => Self::ByTime,
                _ => Self::Scan,
            }
        };
        let indexes = cx.store.host.indexes(cx.store.tables.source())?;
        Ok(indexes.into_iter().map(access).max().unwrap_or(Self::Scan))
    }

    /// Runs `body`, whose queries on the source are to find their rows in this way.
    pub fn during(self, cx: &Computation, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        match self {
            Self::ByPartition => cx.store.host.by_narrowest_index(body),
            _ => body(),
        }
    }

    /// The columns of an index that would serve, if any can.
    pub fn wanted<'a>(cx: &Computation<'a>) -> Option<Vec<&'a str>> {
        let cells = cx
            .store
            .plan
            .partition
            .iter()
            .copied()
            .chain(cx.store.plan.time);
        source_columns(cx, cells).filter(|_| cx.spelling.get().can_bound_time())
    }
}

/// The names of the source's columns behind some cells, unless any is computed.
fn source_columns<'a>(
    cx: &Computation<'a>,
    cells: impl IntoIterator<Item = usize>,
) -> Option<Vec<&'a str>> {
    let (plan, mut names) = (cx.store.plan, Vec::new());
    for cell in cells {
        add_columns(plan, plan.input_of(cell)?, &mut names)?;
    }
    Some(names)
}

/// What is looked up reaches the source as a list of keys.
fn add_columns<'a>(plan: &'a Plan, input: &'a Input, names: &mut Vec<&'a str>) -> Option<()> {
    if input.in_source {
        let name = input.column.name.as_str();
        names.extend(Some(name).filter(|name| !names.contains(name)));
        return Some(());
    }
    let (table, _) = plan.definition.origin(input)?;
    let keys = plan.definition.key_inputs(&plan.config, table)?;
    (keys.into_iter()).try_for_each(|key| add_columns(plan, key, names))
}
