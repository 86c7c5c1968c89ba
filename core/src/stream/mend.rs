//! Notices when the triggers may have missed a change or the table may have gone wrong, and puts the
//! triggers and helpers right. It also brings a stream of an earlier release up to date.

use super::children::Inventory;
use super::compute::Missed;
use super::store::{digest, schema};
use super::{Stream, helpers};
use crate::base::sql::quote;
use crate::batch::RowReader;
use crate::catalog::{in_stream, name_triggers, owner, parts};
use crate::define::{self, matching};
use crate::model::{Plan, Reading};
use crate::{Error, ErrorKind, Result};

/// What a refresh cannot take on trust.
#[derive(Clone, Debug, Default)]
pub struct Doubt {
    /// Whether there is anything at all.
    pub is_any: bool,
    /// That the table holds what was written to it.
    pub of_table: bool,
    pub missed: Missed,
}

impl Doubt {
    fn of_all_rows(of_table: bool) -> Self {
        Self {
            is_any: true,
            of_table,
            missed: Missed::all(),
        }
    }

    fn of_children(inventory: &Inventory) -> Self {
        Self {
            is_any: inventory.has_changed,
            of_table: false,
            missed: inventory.missed.clone(),
        }
    }
}

/// The field and the reading of each of a row's cells, as checkpoints keep them.
fn readings(plan: &Plan) -> Vec<(Option<&str>, Reading)> {
    let name = |at| plan.input_of(at).map(|input| input.column.name.as_str());
    (plan
        .cells
        .iter()
        .enumerate()
        .map(|(at, cell)| (name(at), cell.reading)))
    .collect()
}

impl Stream<'_> {
    /// Notes the triggers and the source as they are, and pins a snapshot from which all its rows are
    /// to be taken in. What changes between the two is then noticed by the next refresh.
    pub fn set_baseline(&mut self) -> Result<()> {
        self.progress.baseline.source = digest(&self.host.fingerprint(&self.tables.triggers)?);
        self.progress.baseline.own = Some(digest(&self.own_fingerprint()));
        self.host.pin(self.tables.source(), true)?;
        self.progress.baseline.children = self.list_children()?;
        self.progress.baseline.audit.clear();
        self.progress.bookmark.clear();
        self.audit().map(drop)
    }

    pub(super) fn mend(&mut self) -> Result<Doubt> {
        let (host, baseline) = (self.host, &self.progress.baseline);
        let has_same_source = digest(&host.fingerprint(&self.tables.triggers)?) == baseline.source;
        let of_table = baseline.own != Some(digest(&self.own_fingerprint()));
        let doubt = if !of_table && has_same_source && self.audit()? {
            self.follow_children()?
        } else {
            self.check_columns()?;
            self.restore_capture(has_same_source)?;
            Doubt::of_all_rows(of_table)
        };
        self.check_helpers()?;
        self.warn_of_types();
        Ok(self.plan.time.map_or(Doubt::default(), |_| doubt))
    }

    /// What [`Stream::mend`] would find. Nothing is written.
    pub(super) fn doubt(&self) -> Result<Doubt> {
        let (host, triggers, baseline) =
            (self.host, &self.tables.triggers, &self.progress.baseline);
        let of_table = baseline.own != Some(digest(&self.own_fingerprint()));
        let doubt = if self.plan.time.is_none() {
            Doubt::default()
        } else if !of_table
            && digest(&host.fingerprint(triggers)?) == baseline.source
            && host.is_whole(triggers, &baseline.audit)?
        {
            Doubt::of_children(&self.take_inventory()?)
        } else {
            self.check_columns()?;
            Doubt::of_all_rows(of_table)
        };
        self.check_helpers().map(|()| doubt)
    }

    /// A child that gets its trigger only now is read once more by the next refresh, as the snapshot
    /// may hide rows that came before that.
    fn follow_children(&mut self) -> Result<Doubt> {
        let inventory = self.take_inventory()?;
        if inventory.lacks_triggers {
            self.host.install(&self.tables.triggers)?;
        } else if inventory.has_lost_any {
            self.host.release_children(&self.tables.triggers)?;
        }
        let doubt = Doubt::of_children(&inventory);
        self.progress.baseline.children = inventory.children;
        Ok(doubt)
    }

    pub(super) fn warn_of_losses(&self, windows: usize) {
        let noun = if windows == 1 { "window" } else { "windows" };
        let message = format!(
            "a partition of its source was dropped or detached, so it has retracted {windows} {noun}"
        );
        let hint = "To keep the results of old rows, call wr_freeze before they go, or set \
                    allowed_lateness to less than their age.";
        self.warn(Error::invalid(message).with_hint(hint));
    }

    fn restore_capture(&mut self, has_same_source: bool) -> Result<()> {
        match self.progress.baseline.own {
            None => match owner::upgrade_obstacle(self.host, &self.plan.helpers)? {
                None => self.upgrade()?,
                // With no baseline, the next refresh doubts everything again.
                Some(warning) => {
                    self.warn(warning);
                    return self.host.pin(self.tables.source(), true);
                }
            },
            Some(_) if has_same_source => {}
            Some(_) => self.follow_source()?,
        }
        self.host.install(&self.tables.triggers)?;
        self.set_baseline()
    }

    /// Checks the views that hold the config's SQL before any of it runs.
    pub fn check_helpers(&self) -> Result<()> {
        let (host, tables, rows) = (self.host, &self.tables, self.plan.helpers.rows());
        let alerts = (!self.plan.config.alerts.is_empty()).then_some(&tables.alerts);
        let lookups = 0..self.plan.config.tables.len();
        let lookups: Vec<_> = lookups
            .map(|index| self.plan.helpers.table(index))
            .collect();
        for helper in alerts
            .into_iter()
            .chain([&tables.changed, &rows])
            .chain(&lookups)
        {
            if host.relation(helper)?.is_none() {
                return Err(parts::lost(host, helper, tables.triggers.stamps_arrival)?);
            }
            host.check_helper(helper)?;
        }
        (self.plan.custom_helpers()).try_for_each(|helper| host.check_helper(helper))
    }

    /// For a stream of 0.1.0 or 0.1.1, or one of which only the schema was restored.
    fn upgrade(&mut self) -> Result<()> {
        let host = self.host;
        self.take_own_trigger_name()?;
        schema::create_index(host, &self.plan, &self.tables)?;
        if self.plan.definition.is_outdated()
            && let Err(error) = host.attempt(&mut || self.bind_anew())?
        {
            self.warn(error.within("its helper views cannot be made anew"));
        }
        schema::write_definition(host, &self.plan.definition, &self.tables)
    }

    /// Those releases could give two streams' triggers the same name.
    fn take_own_trigger_name(&mut self) -> Result<()> {
        let (host, helpers, triggers) = (self.host, &self.plan.helpers, &mut self.tables.triggers);
        if !host.is_trigger_name_taken(&triggers.name, &triggers.source, &triggers.pending)? {
            return Ok(());
        }
        triggers.name = name_triggers(host, &triggers.source, helpers)?;
        let mut definition = self.plan.definition.clone();
        if let Some(stream) = &mut definition.stream {
            stream.triggers.clone_from(&triggers.name);
        }
        self.plan = Plan::new(definition, &helpers.schema)?;
        self.store().keep_stored_partitions()
    }

    fn follow_source(&mut self) -> Result<()> {
        if self.plan.time.is_none() {
            let message = "its source or its trigger has been altered, and rows that came past the \
                           trigger are not counted";
            let hint = "The source keeps no times of arrival to compute from.";
            self.warn(Error::invalid(message).with_hint(hint));
        }
        if !self.host.lets_migrations_rebind() {
            return Ok(());
        }
        self.host.drop(&self.plan.helpers.rows())?;
        self.bind_anew()?;
        schema::write_definition(self.host, &self.plan.definition, &self.tables)
    }

    /// Makes the helper views again, from the config and the source as it is now.
    fn bind_anew(&mut self) -> Result<()> {
        let (host, plan, tables) = (self.host, &self.plan, &self.tables);
        let (binder, mut definition) = define::rebind(
            host,
            &plan.config,
            tables.source(),
            &plan.helpers,
            &plan.definition,
        )?;
        helpers::create(host, &binder, &mut definition, tables)?;
        let plan = Plan::new(definition, &plan.helpers.schema)?;
        if plan.time.is_none() && readings(&plan) != readings(&self.plan) {
            return Err(Error::invalid(
                "the arrivals that it holds were read in another way",
            ));
        }
        (self.reader, self.plan) = (RowReader::new(&plan, self.progress.time_class), plan);
        self.store().keep_stored_partitions()
    }

    fn warn_of_types(&self) {
        if self.plan.definition.is_outdated() {
            let message = "it keeps the rules for types of an earlier release";
            let hint = match self.plan.time {
                Some(_) => "Call wr_rebuild with its config.",
                None => "Remove it with wr_drop and create it again.",
            };
            self.warn(Error::invalid(message).with_hint(hint));
        }
        (self.plan.definition.type_warning().into_iter()).for_each(|warning| self.warn(warning));
    }

    pub fn warn(&self, warning: Error) {
        self.host
            .warn(&in_stream(&self.tables.output.name, warning));
    }

    fn own_fingerprint(&self) -> String {
        let config = &self.plan.config;
        // Up to 0.1.2 a window's warning of a repeated hour had other words.
        let wording = (config.times.zone().rules_digest()).map_or("", |_| " warnings 2");
        format!("{} {}{wording}", self.storage, config.zone_rules_digest())
    }

    /// Whether the pending rows account for the source. Of arrivals there is no other record.
    fn audit(&mut self) -> Result<bool> {
        if self.plan.time.is_none() {
            return Ok(true);
        }
        let audit = (self.host).audit(&self.tables.triggers, &self.progress.baseline.audit)?;
        self.progress.baseline.audit = audit.tally;
        Ok(audit.is_whole)
    }

    fn check_columns(&self) -> Result<()> {
        let (host, source) = (self.host, self.tables.source());
        let columns = [host.columns(source)?, host.hidden_columns(source)?].concat();
        let names = columns.iter().map(|column| column.name.as_str());
        let mut used = self.tables.triggers.used.iter();
        let Some(gone) = used.find(|name| matching(name, names.clone()).is_none()) else {
            return Ok(());
        };
        let message = format!("its source no longer has the column {}", quote(gone));
        let hint = "Give the column its name back, or call wr_rebuild with a new config.";
        Err(Error::new(ErrorKind::NoSuchColumn, message).with_hint(hint))
    }
}
