//! What is stored for a view or stream that runs on the shards of its source.

use serde::{Deserialize, Serialize};

use crate::base::Column;
use crate::base::sql::Name;

/// Where a shard's rows are.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// In this database.
    Here,
    /// On a foreign server of this name.
    Server(String),
    /// On a node of a cluster.
    Node {
        /// The node's number, which a standby that takes over keeps.
        group: i64,
        /// The shard's number in the cluster.
        shard: i64,
    },
}

/// A table that holds all the rows of some of a source's keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    /// What users call it.
    pub label: String,
    /// Where it is.
    pub place: Place,
    /// Its schema there.
    pub schema: String,
    /// Its name there.
    pub table: String,
}

impl Shard {
    /// What stays the same when its label changes.
    pub fn identity(&self) -> (&Place, &str, &str) {
        (&self.place, &self.schema, &self.table)
    }

    /// A name in its schema.
    pub fn beside(&self, name: &str) -> Name {
        Name {
            schema: self.schema.clone(),
            name: name.to_owned(),
        }
    }
}

/// The ordinary view or stream on one shard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// Its source.
    pub shard: Shard,
    /// Its name, in the shard's schema.
    pub name: String,
    /// What the engine needs to reach it.
    pub route: String,
}

impl Part {
    /// Whether one of these is on its shard.
    pub fn is_among(&self, parts: &[&Self]) -> bool {
        (parts.iter()).any(|other| other.shard.identity() == self.shard.identity())
    }

    /// As it travels with a request.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a part is JSON")
    }
}

/// What one relation of a sharded view or stream has besides a view's definition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sharding {
    /// Whether the parts are streams.
    pub is_stream: bool,
    /// What follows the name in this relation and in those of the parts, such as `_changes`.
    pub suffix: String,
    /// The columns of those relations.
    pub columns: Vec<Column>,
    /// The checksum of the config that the parts must have.
    pub digest: u32,
    /// One for each shard.
    pub parts: Vec<Part>,
}
