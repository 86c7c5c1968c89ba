//! `wr_create_stream`.

use super::parts::hold;
use super::progress::Progress;
use super::tables::{CHANGES, EVENTS, Tables, wants_events};
use super::{Stream, as_owner, blame};
use crate::base::arguments::texts;
use crate::base::sql::{self, Name, quote};
use crate::catalog::{self, Entry};
use crate::config::Config;
use crate::define::{Design, create_alerts};
use crate::host::{CHANGE, Host, Relation, TAG, change};
use crate::model::{self, Definition, Helpers, Plan, StreamDefinition};
use crate::view::REJECTS;
use crate::{Error, ErrorKind, Result, Value};

/// `wr_create_stream(name, source, config)`. It gives the name.
///
/// # Errors
/// As for a view, and if the source cannot be followed or the config's SQL is not deterministic.
pub fn create(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let [written, source, config] = texts(arguments, ["name", "source", "config"])?;
    let made = |(name, source, config, helpers): (Name, Name, Config, Helpers)| {
        host.atomic(|| {
            let made = make(host, &name, &source, &config, &helpers);
            let (plan, tables) = made.map_err(|error| blame(&written, error))?;
            fill(host, &name, plan, tables)?;
            Ok(host.shown(&name)?.into())
        })
    };
    (check(host, &written, &source, &config).map_err(|error| blame(&written, error))).and_then(made)
}

fn check(
    host: &dyn Host,
    name: &str,
    source: &str,
    config: &str,
) -> Result<(Name, Name, Config, Helpers)> {
    let (config, source) = (Config::parse(config)?, host.existing(source)?);
    if host.relation(&source)? != Some(Relation::Table) {
        let message = format!(
            "its source {} is not an ordinary table",
            host.shown(&source)?
        );
        let hint =
            "A stream needs triggers on its source. Use the table itself, or wr_create_view.";
        return Err(Error::new(ErrorKind::WrongObject, message).with_hint(hint));
    }
    if host.has_row_security(&source)? {
        let message = format!("its source {} has row-level security", host.shown(&source)?);
        return Err(Error::new(ErrorKind::Unsupported, message).with_hint(
            "A stream's table sums up the rows of all. Use wr_create_view, or turn row-level \
             security off while you create the stream, and give its table policies too.",
        ));
    }
    let name = host.place(name, Some(&source))?;
    let suffixes = &["", CHANGES, REJECTS, EVENTS][..3 + usize::from(wants_events(&config))];
    let helpers = catalog::reserve(host, &name, suffixes)?;
    Ok((name, source, config, helpers))
}

fn make(
    host: &dyn Host,
    name: &Name,
    source: &Name,
    config: &Config,
    helpers: &Helpers,
) -> Result<(Plan, Tables)> {
    // Streams of one name in two schemas may share a source.
    let place = crc32fast::hash(name.schema.as_bytes()) as u16;
    let facts = StreamDefinition {
        name: name.name.clone(),
        triggers: format!("_wr_{place:04x}_{}", helpers.stem),
        has_events: wants_events(config),
        ..StreamDefinition::default()
    };
    let (plan, tables) = make_helpers(host, source, config, helpers, facts, None)?;
    tables.create_outputs(host, &plan)?;
    Ok((plan, tables))
}

/// Makes all but the tables that users read. `known` is a definition whose types are to be kept.
pub(super) fn make_helpers(
    host: &dyn Host,
    source: &Name,
    config: &Config,
    helpers: &Helpers,
    facts: StreamDefinition,
    known: Option<&Definition>,
) -> Result<(Plan, Tables)> {
    host.claim_source(source)?;
    let design = Design::among(host, config, source, Some(helpers), known, true)?;
    let (mut definition, _) = design.build(helpers)?;
    let (columns, used) = (design.columns(), design.used_columns());
    let facts = StreamDefinition { used, ..facts };
    let tables = Tables::new(helpers, &facts, source, config.time_field.is_none());
    let outputs = definition
        .outputs
        .iter()
        .map(|column| column.name.to_lowercase());
    let sources = columns.iter().map(|column| &column.name);
    let reserved = (outputs.filter(|name| ["change", "change_id"].contains(&name.as_str())))
        .chain(sources.filter(|name| name.starts_with("_wr_")).cloned());
    if let Some(name) = reserved.min() {
        let error = Error::invalid(format!(
            "a stream needs the name {} for a column of its own",
            quote(&name)
        ));
        return Err(error.with_hint("Rename the field or the column."));
    }
    host.create_pending(&tables.triggers, &columns)?;
    host.create_helper(
        &tables.changed,
        &design.query(
            &host.in_view(tables.pending()),
            &[CHANGE, TAG, host.row_id()],
        )?,
    )?;
    let clock = design.clock()?;
    (clock.iter()).try_for_each(|(query, _)| host.create_helper(&tables.clock, query))?;
    create_alerts(host, config, &definition.outputs, &tables.alerts, true)?;
    tables.create_segments(host, config)?;
    definition.stream = Some(StreamDefinition {
        source: (
            Some(source.schema.clone()).filter(|schema| *schema != helpers.schema),
            source.name.clone(),
        ),
        clock: clock.map(|(_, columns)| columns),
        settings: host.settings()?,
        ..facts
    });
    tables.write_definition(host, &definition)?;
    host.install(&tables.triggers)?;
    Ok((Plan::new(definition, &helpers.schema)?, tables))
}

/// Takes in the rows that are already there.
fn fill(host: &dyn Host, name: &Name, plan: Plan, tables: Tables) -> Result<()> {
    let entry = Entry::named(host, name)?.ok_or_else(|| model::corrupt("no ledger"))?;
    as_owner(host, &entry, || {
        let mut stream = Stream {
            storage: hold(host, &entry)?,
            ..Stream::new(host, plan, tables, Progress::default())
        };
        // Writers are locked out by now, and all that they committed is to be seen.
        stream.take_stock()?;
        match stream.plan.time {
            Some(_) => stream.take_in_source()?,
            None => stream.let_rows_arrive()?,
        };
        host.unpin();
        stream.advise_index()
    })
}

impl Stream<'_> {
    /// The rows that are there when an arrival-time stream is made arrive at that moment.
    fn let_rows_arrive(&mut self) -> Result<i64> {
        let (pending, source) = (self.tables.pending(), self.tables.source());
        let columns = self.tables.copied_columns(self.host)?;
        let columns = sql::list(columns.iter().map(|name| quote(name)));
        let copy = format!(
            "INSERT INTO {pending} ({CHANGE}, {TAG}, {columns}) SELECT {}, {}, {columns} FROM {source}",
            change::INSERT,
            self.now
        );
        self.host.execute(&copy, &[])?;
        self.refresh(false)
    }
}
