//! Finds the pending rows that came and went again, so that a bad one, once mended, leaves no trace.
//!
//! The pairs are matched here and not by a join: the planner's figures for a table that is filled and
//! emptied all day say nothing, and a join planned for one row takes quadratic time.

use std::hash::{BuildHasher, RandomState};

use foldhash::HashMap;

use crate::base::codec::Writer;
use crate::base::memory;
use crate::base::sql::Conditions;
use crate::catalog::Tables;
use crate::host::{CHANGE, Reads, change};
use crate::{Result, Value};

/// The numbers of the rows that cancel each other, as a sorted array.
#[derive(Clone, Debug, Default)]
pub struct Cancelled(Option<Value>);

/// How many rows with the same values went, and how many of those a row that came has matched.
#[derive(Default)]
struct Counts {
    went: u64,
    matched: u64,
}

impl Cancelled {
    /// Pairs the earliest rows that came with the earliest equal ones that went, among those that meet
    /// a condition.
    pub fn find(host: &dyn Reads, tables: &Tables, only: Option<&str>) -> Result<Self> {
        let came = host.compare(CHANGE, ">", 0);
        let went = [change::DELETE, change::BEFORE_UPDATE]
            .map(|kind| host.compare(CHANGE, "=", kind))
            .join(" OR ");
        let [came, went] = [came, went].map(|kind| match only {
            Some(only) => format!("({kind}) AND {only}"),
            None => kind,
        });
        let rows = Rows::of(host, tables)?;
        let (mut counts, mut ids) = (HashMap::<_, Counts>::default(), Vec::new());
        let mut cancel = |id: &Value| memory::push(&mut ids, id.clone());
        rows.each(&went, |_, digest| {
            memory::claim(128);
            counts.entry(digest).or_default().went += 1;
        })?;
        let mut has_pairs = false;
        rows.each(&came, |id, digest| {
            if let Some(same) = counts.get_mut(&digest).filter(|n| n.matched < n.went) {
                (same.matched, has_pairs) = (same.matched + 1, true);
                cancel(id);
            }
        })?;
        if !has_pairs {
            return Ok(Self(None));
        }
        rows.each(&went, |id, digest| {
            if let Some(same) = counts.get_mut(&digest).filter(|n| n.matched > 0) {
                same.matched -= 1;
                cancel(id);
            }
        })?;
        ids.sort_unstable();
        Ok(Self(Some(Value::Array(ids.into()))))
    }

    /// The condition that a pending row is none of these, if there are any.
    pub fn exclusion(&self, host: &dyn Reads, conditions: &mut Conditions) -> Option<String> {
        let ids = conditions.parameter(host.row_id(), self.0.clone()?);
        Some(format!("NOT {}", host.is_among(&host.row_number(), &ids)))
    }
}

/// The pending rows, each with a digest of its values.
struct Rows<'a> {
    host: &'a dyn Reads,
    select: String,
    hashers: [RandomState; 2],
}

impl<'a> Rows<'a> {
    fn of(host: &'a dyn Reads, tables: &Tables) -> Result<Self> {
        let (id, identity) = (
            host.row_number(),
            host.identity(&tables.copied_columns(host)?),
        );
        Ok(Self {
            host,
            select: format!("SELECT {id}, {identity} FROM {}", tables.pending()),
            hashers: Default::default(),
        })
    }

    fn each(&self, condition: &str, mut take: impl FnMut(&Value, [u64; 2])) -> Result<()> {
        let (query, mut values) = (format!("{} WHERE {condition}", self.select), Writer::new());
        self.host.query(&query, &[], &mut |row| {
            values.clear();
            values.value(&row[1]);
            let hash = |hasher: &RandomState| hasher.hash_one(values.as_bytes());
            take(&row[0], self.hashers.each_ref().map(hash));
            Ok(true)
        })
    }
}
