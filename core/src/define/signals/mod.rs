//! Binds a config's signals, and the terms that read them.
//!
//! Such a term is *staged*: no row has its value, so it is kept out of the helper view of the rows. That
//! view gets the samples' cells instead, and the fields that staged SQL reads. Once it exists, the signals
//! are typed from their samples, and the staged SQL goes into a helper view of its own.

mod checks;
mod lookups;
mod samples;
mod sql;
mod staging;
mod typing;

pub use staging::Staging;

use super::scope::Scope;
use crate::Result;
use crate::base::sql::Name;
use crate::model::{Definition, Helpers, SignalsDefinition};

impl Scope<'_> {
    /// Adds the signals and the staged inputs to a definition that has the inputs of `rows`.
    pub(super) fn bind_signals(
        &self,
        (helpers, rows): (&Helpers, &Name),
        known: Option<&Definition>,
        is_stream: bool,
        definition: &mut Definition,
    ) -> Result<()> {
        let Some(config) = &self.config.signals else {
            return Ok(());
        };
        let tag = config
            .tag_field
            .as_ref()
            .map(|term| definition.position(term));
        let mut stored = SignalsDefinition {
            tag: tag.transpose()?,
            ..SignalsDefinition::default()
        };
        for (term, _) in self
            .uses()
            .into_iter()
            .filter(|(term, _)| self.is_steady(term))
        {
            stored.steady.push(definition.position(term)?);
        }
        stored.steady.sort_unstable();
        stored.steady.dedup();
        stored.signals = typing::type_signals(self, config, rows, known, definition)?;
        sql::bind(self, helpers, is_stream, &mut stored, definition)?;
        definition.signals = Some(Box::new(stored));
        Ok(())
    }
}
