//! The settings for events and alerts.

use super::Term;
use super::json::Node;
use crate::Result;

pub(super) const KEYS: [&str; 3] = ["per_aggregator", "all_aggregators", "text"];
pub(super) const ALERT_KEYS: [&str; 2] = ["name", "when"];

/// Which events a stream writes.
#[derive(Clone, Copy, Debug)]
pub struct Events {
    /// One for each field.
    pub per_aggregator: bool,
    /// One for all fields together.
    pub all_aggregators: bool,
    /// Whether bodies are text rather than the engine's JSON type.
    pub text: bool,
}

impl Events {
    pub(super) fn parse(node: &Node) -> Result<Self> {
        let events = node.object()?;
        let events = events.only(&KEYS)?;
        let flag = |key, default| {
            events
                .optional(key, Node::flag)
                .map(|set| set.unwrap_or(default))
        };
        Ok(Self {
            per_aggregator: flag("per_aggregator", true)?,
            all_aggregators: flag("all_aggregators", false)?,
            text: flag("text", true)?,
        })
    }
}

/// An event for when a condition on the output's columns becomes true.
#[derive(Clone, Debug)]
pub struct Alert {
    /// The name in the event's body.
    pub name: String,
    /// The condition.
    pub when: Term,
}

impl Alert {
    pub(super) fn parse(node: &Node) -> Result<Self> {
        let alert = node.object()?.only(&ALERT_KEYS)?;
        Ok(Self {
            name: alert.required("name")?.text()?.to_owned(),
            when: Term::sql(&alert.required("when")?)?,
        })
    }
}
