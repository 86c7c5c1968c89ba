//! Where in the pending table its rows lie. In PostgreSQL the rows that have been applied stay there
//! until a vacuum, and a backlog leaves many.

use std::ops::RangeInclusive;

use super::integer;
use crate::base::ranges::covering;
use crate::base::sql::Conditions;
use crate::host::{Occupied, Reads};
use crate::stream::store::Store;
use crate::{Result, Value};

/// Each stretch of pages takes a statement of its own.
const MOST_STRETCHES: usize = 4;

/// `None` where all of the table is to be read.
#[derive(Clone, Debug)]
pub struct Pages(Option<Occupied>);

impl Pages {
    pub fn find(store: Store, bookmark: &[u8]) -> Result<Self> {
        let mut occupied = (store.host).occupied_pages(store.tables.pending(), bookmark)?;
        // Arrivals are sorted, which takes one statement.
        let most = store.plan.time.map_or(1, |_| MOST_STRETCHES);
        if let Some(Occupied { stretches, .. }) = &mut occupied {
            *stretches = covering(std::mem::take(stretches), most);
        }
        Ok(Self(occupied))
    }

    /// The conditions for each stretch, in storage order.
    pub fn each(&self, host: &dyn Reads) -> Vec<Conditions> {
        match &self.0 {
            Some(occupied) => (occupied.stretches.iter().map(|pages| on(host, pages))).collect(),
            None => vec![Conditions::default()],
        }
    }

    /// The conditions for all from the first stretch to the last.
    pub fn all(&self, host: &dyn Reads) -> Conditions {
        let stretches = self.0.iter().flat_map(|all| all.stretches.iter().cloned());
        (covering(stretches.collect(), 1).first())
            .map_or_else(Conditions::default, |pages| on(host, pages))
    }

    pub fn wants_bookmark(&self) -> bool {
        (self.0.as_ref()).is_some_and(|occupied| occupied.wants_bookmark)
    }

    pub fn to_values(&self) -> Vec<Value> {
        let Some(occupied) = &self.0 else {
            return Vec::new();
        };
        let ends = (occupied.stretches.iter()).flat_map(|pages| [*pages.start(), *pages.end()]);
        (ends
            .map(Value::Int)
            .chain([Value::Bool(occupied.wants_bookmark)]))
        .collect()
    }

    pub fn from_values(values: &[Value]) -> Self {
        Self(values.split_last().map(|(wants_bookmark, ends)| {
            Occupied {
                stretches: (ends
                    .chunks(2)
                    .map(|ends| integer(&ends[0])..=integer(&ends[1])))
                .collect(),
                wants_bookmark: wants_bookmark.is_true(),
            }
        }))
    }
}

fn on(host: &dyn Reads, pages: &RangeInclusive<i64>) -> Conditions {
    let mut conditions = Conditions::default();
    host.limit_to_pages(pages, &mut conditions);
    conditions
}
