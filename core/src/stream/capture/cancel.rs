//! Finds the pending rows that came and went again, so that a bad one, once mended, leaves no trace.
//!
//! The pairs are matched here and not by a join: the planner's figures for a table that is filled and
//! emptied all day say nothing, and a join planned for one row takes quadratic time.

use std::hash::{BuildHasher, RandomState};

use foldhash::HashMap;

use super::Pages;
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
    /// No update of the columns that the stream does not read is queued, so a row can go with other
    /// values in those than it came with. Rows that are equal in all columns are paired first, so that a
    /// reject shows the right one. `only` is a condition on the rows to look among.
    pub fn find(
        host: &dyn Reads,
        tables: &Tables,
        pages: &Pages,
        only: Option<&str>,
    ) -> Result<Self> {
        let all = tables.copied_columns(host)?;
        let is_read = |name: &&String| tables.triggers.uses(name);
        let read: Vec<_> = all.iter().filter(is_read).cloned().collect();
        let pairs = |columns: &[String], taken: &[Value]| {
            let (id, identity) = (host.row_number(), host.identity(columns));
            let rows = Rows {
                host,
                select: format!("SELECT {id}, {identity} FROM {}", tables.pending()),
                pages,
                only,
                taken,
                hashers: Default::default(),
            };
            rows.pairs()
        };
        let mut ids = pairs(&read, &[])?;
        if !ids.is_empty() && read.len() < all.len() {
            let mut equal = pairs(&all, &[])?;
            if equal.len() < ids.len() {
                equal.extend(pairs(&read, &equal)?);
                equal.sort_unstable();
            }
            ids = equal;
        }
        Ok(Self((!ids.is_empty()).then(|| Value::Array(ids.into()))))
    }

    pub fn is_any(&self) -> bool {
        self.0.is_some()
    }

    /// The condition that a pending row is none of these, if there are any.
    pub fn exclusion(&self, host: &dyn Reads, conditions: &mut Conditions) -> Option<String> {
        let ids = conditions.parameter(host.row_id(), self.0.clone()?);
        Some(format!("NOT {}", host.is_among(&host.row_number(), &ids)))
    }
}

/// The pending rows, each with a digest of some of its values.
struct Rows<'a> {
    host: &'a dyn Reads,
    select: String,
    pages: &'a Pages,
    only: Option<&'a str>,
    /// The sorted numbers of those to leave out.
    taken: &'a [Value],
    hashers: [RandomState; 2],
}

impl Rows<'_> {
    /// Pairs the earliest rows that came with the earliest equal ones that went. Gives their sorted numbers.
    fn pairs(&self) -> Result<Vec<Value>> {
        let came = [self.host.compare(CHANGE, ">", 0)];
        let went = [change::DELETE, change::BEFORE_UPDATE]
            .map(|kind| self.host.compare(CHANGE, "=", kind));
        let (mut counts, mut ids) = (HashMap::<_, Counts>::default(), Vec::new());
        self.each(&went, |_, digest| {
            memory::claim(128);
            counts.entry(digest).or_default().went += 1;
        })?;
        self.each(&came, |id, digest| {
            if let Some(same) = counts.get_mut(&digest).filter(|n| n.matched < n.went) {
                same.matched += 1;
                memory::push(&mut ids, id.clone());
            }
        })?;
        if ids.is_empty() {
            return Ok(ids);
        }
        self.each(&went, |id, digest| {
            if let Some(same) = counts.get_mut(&digest).filter(|n| n.matched > 0) {
                same.matched -= 1;
                memory::push(&mut ids, id.clone());
            }
        })?;
        ids.sort_unstable();
        Ok(ids)
    }

    fn each(&self, kinds: &[String], mut take: impl FnMut(&Value, [u64; 2])) -> Result<()> {
        let mut values = Writer::new();
        for mut conditions in self.pages.each(self.host) {
            conditions.add_any(kinds);
            self.only
                .iter()
                .for_each(|only| conditions.add(only.to_string()));
            let query = format!("{}{conditions}", self.select);
            self.host
                .query(&query, &conditions.parameters, &mut |row| {
                    if self.taken.binary_search(&row[0]).is_err() {
                        values.clear();
                        values.value(&row[1]);
                        let hash = |hasher: &RandomState| hasher.hash_one(values.as_bytes());
                        take(&row[0], self.hashers.each_ref().map(hash));
                    }
                    Ok(true)
                })?;
        }
        Ok(())
    }
}
