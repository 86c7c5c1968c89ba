//! `wr_create_stream`.

use crate::base::arguments::texts;
use crate::base::sql::{self, Name, quote};
use crate::catalog::owner::as_owner;
use crate::catalog::parts::hold;
use crate::catalog::{self, CHANGES, EVENTS, Entry, LIVE, REJECTS, Tables, in_stream};
use crate::config::Config;
use crate::define::Binder;
use crate::host::{CHANGE, Host, Relation, TAG, change};
use crate::model::{self, Definition, Helpers, Plan, StreamDefinition};
use crate::stream::compute::{self, Access};
use crate::stream::store::Progress;
use crate::stream::store::schedule::Record;
use crate::stream::store::schema::{self, wants_events};
use crate::stream::{self, Goal, Stream};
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
            let (plan, tables) = made.map_err(|error| in_stream(&written, error))?;
            fill(host, &name, plan, tables)?;
            Ok(host.shown(&name)?.into())
        })
    };
    (check(host, &written, &source, &config).map_err(|error| in_stream(&written, error)))
        .and_then(made)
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
    let mut suffixes = vec!["", CHANGES, REJECTS];
    suffixes.extend(wants_events(&config).then_some(EVENTS));
    suffixes.extend(config.live.then_some(LIVE));
    let helpers = catalog::reserve(host, &name, &suffixes)?;
    Ok((name, source, config, helpers))
}

fn make(
    host: &dyn Host,
    name: &Name,
    source: &Name,
    config: &Config,
    helpers: &Helpers,
) -> Result<(Plan, Tables)> {
    let stream = StreamDefinition {
        name: name.name.clone(),
        triggers: catalog::name_triggers(host, source, helpers)?,
        has_events: wants_events(config),
        ..StreamDefinition::default()
    };
    let (plan, tables) = make_helpers(host, source, config, helpers, stream, None)?;
    schema::create_outputs(host, &plan, &tables)?;
    Ok((plan, tables))
}

/// Makes all but the tables that users read. `known` is a definition whose types are to be kept.
pub(super) fn make_helpers(
    host: &dyn Host,
    source: &Name,
    config: &Config,
    helpers: &Helpers,
    stream: StreamDefinition,
    known: Option<&Definition>,
) -> Result<(Plan, Tables)> {
    host.claim_source(source)?;
    let binder = Binder::among(host, config, source, Some(helpers), known, true)?;
    let (mut definition, _) = binder.build(helpers)?;
    let schema = Some(source.schema.clone()).filter(|schema| *schema != helpers.schema);
    let stream = StreamDefinition {
        source: (schema, source.name.clone()),
        used: binder.used_columns(),
        settings: host.settings()?,
        ..stream
    };
    let tables = Tables::new(helpers, &stream, source, config.time_field.is_none());
    definition.stream = Some(stream);
    stream::helpers::create(host, &binder, &mut definition, &tables)?;
    schema::create_segments(host, config, &tables)?;
    if config.schedule.is_some() {
        Record::create(host, &tables)?;
        if let Some(advice) = host.keep_refreshing()? {
            host.warn(&in_stream(&tables.output.name, advice));
        }
    }
    schema::write_definition(host, &definition, &tables)?;
    host.install(&tables.triggers)?;
    Ok((Plan::new(definition, &helpers.schema)?, tables))
}

/// Takes in the rows that are already there.
fn fill(host: &dyn Host, name: &Name, plan: Plan, tables: Tables) -> Result<()> {
    let entry = Entry::named(host, name)?.ok_or_else(|| model::corrupt("no metadata"))?;
    as_owner(host, &entry, || {
        let mut stream = Stream {
            storage: hold(host, &entry)?,
            ..Stream::new(host, plan, tables, Progress::default())
        };
        stream.write_live_view(false)?;
        // Writers are locked out by now, and all that they committed is to be seen.
        stream.set_baseline()?;
        match stream.plan.time {
            Some(_) => stream.update(Goal::default(), |steps| {
                steps.advance(compute::take_in_source)
            })?,
            None => let_rows_arrive(&mut stream)?,
        };
        host.unpin();
        advise_index(&stream)
    })
}

/// The rows that are there when an arrival-time stream is made arrive at that moment.
fn let_rows_arrive(stream: &mut Stream) -> Result<i64> {
    let (pending, source) = (stream.tables.pending(), stream.tables.source());
    let columns = stream.tables.copied_columns(stream.host)?;
    let (columns, now) = (
        sql::list(columns.iter().map(|name| quote(name))),
        stream.now,
    );
    let copy = format!(
        "INSERT INTO {pending} ({CHANGE}, {TAG}, {columns}) SELECT {}, {now}, {columns} FROM {source}",
        change::INSERT,
    );
    stream.host.execute(&copy, &[])?;
    stream.refresh(Goal::default())
}

/// Warns if each correction will read the whole source.
fn advise_index(stream: &Stream) -> Result<()> {
    let (host, source, cx) = (stream.host, stream.tables.source(), stream.at_rest());
    if stream.plan.time.is_none() || Access::of(&cx)? != Access::Scan {
        return Ok(());
    }
    let hint = match Access::wanted(&cx) {
        Some(columns) => format!(
            "Run CREATE INDEX {} ON {} ({}).",
            quote(&format!("{}_by_time", source.name)),
            host.in_view(source),
            sql::list(columns.into_iter().map(quote)),
        ),
        None => {
            "An index can serve only stored columns, and text times like 2024-01-31 12:00.".into()
        }
    };
    let name = host.shown(&stream.tables.output)?;
    let message = format!(
        "stream {name}: with no fitting index, each late row, update or delete reads the whole source"
    );
    host.warn(&Error::invalid(message).with_hint(hint));
    Ok(())
}
