//! The settings for a stream that refreshes by itself.

use serde_json::Value as Json;

use super::exact_duration;
use super::json::Node;
use crate::base::time::{MINUTE, SECOND};
use crate::{Error, Result};

const SHORTEST_PAUSE: i64 = SECOND / 10;
/// The pause after a failure doubles up to this, or up to eight times `refresh_every` if that is longer.
const LONGEST_PAUSE: i64 = 5 * MINUTE;

/// When a stream is refreshed. Lengths are microseconds.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// `refresh_every`
    pub every: i64,
    /// `advance_when_idle`
    pub idle: Option<i64>,
}

impl Schedule {
    /// That of a config, if it has one.
    pub(crate) fn of(config: &Json) -> Result<Option<Self>> {
        let config = Node::root(config).object()?;
        let every = config.optional("refresh_every", |node| match exact_duration(node)? {
            ..SHORTEST_PAUSE => Err(node.expected("100 ms or more")),
            every => Ok(every),
        })?;
        let idle = config.optional("advance_when_idle", |node| match every {
            Some(_) => exact_duration(node),
            None => Err(node.locate(Error::invalid("it needs \"refresh_every\""))),
        })?;
        Ok(every.map(|every| Self { every, idle }))
    }

    /// The time between two tries, after so many failures in a row.
    pub fn pause(&self, failures: i64) -> i64 {
        let doubled = self.every.saturating_mul(1 << failures.clamp(0, 32));
        doubled.min(LONGEST_PAUSE.max(self.every.saturating_mul(8)))
    }
}
