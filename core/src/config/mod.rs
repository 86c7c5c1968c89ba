//! The JSON config of a view or stream, checked as far as that can be done without its source.

mod arguments;
mod derived;
mod events;
mod field;
mod json;
mod lateness;
mod measure;
mod missing;
mod schedule;
mod schema;
mod signals;
mod suggest;
mod tables;
mod term;
mod window;
mod zones;

use serde_json::Value as Json;

pub use derived::{Derivation, Derived, PREVIOUS};
pub use events::{Alert, Events};
pub use field::{Custom, Field, Function};
pub(crate) use json::Node;
pub use lateness::{BEFORE_ALL, Lateness};
pub use measure::{Counter, Measure, MeasureKind, OnDrop};
pub use missing::Missing;
pub use schedule::Schedule;
pub use schema::json_schema;
pub use signals::{MinDuration, Signal, Signals, tag_name};
pub use suggest::suggest;
pub(crate) use suggest::unknown;
pub use tables::{LookedUp, Table};
pub use term::Term;
pub use window::{EmptyWindows, Windowing};

use crate::base::imported::DecimalMark;
use crate::base::time::{DAY, Duration, TimeFormat, TimeReader, Zone, expire_zone_rules};
use crate::{Error, ErrorKind, Result};
use json::Object;

const MOST_BYTES: usize = 1 << 20;
const MOST_FIELDS: usize = 1000;
const MOST_LEVELS: usize = 32;

const KEYS: &[&str] = &[
    "fields",
    "outputs",
    "having",
    "boundary_field",
    "window",
    "partition_by",
    "time_field",
    "order_by",
    "emit_window",
    "time_zone",
    "input_zone",
    "time_format",
    "field_types",
    "decimal",
    "missing",
    "lookups",
    "computed",
    "tags",
    "signals",
    "hold_until",
    "filter",
    "required_fields",
    "preconditions",
    "on_record_error",
    "description",
    "max_out_of_orderness",
    "watermark_interval",
    "allowed_lateness",
    "lateness_of",
    "keep_log",
    "refresh_every",
    "advance_when_idle",
    "live",
    "rights",
    "events",
    "alerts",
    "windows_to_remember",
    "$schema",
];
const EMITS: [(&str, bool); 2] = [("each_update", true), ("when_complete", false)];
const ON_ERRORS: [(&str, OnError); 3] = [
    ("stop", OnError::Stop),
    ("discard", OnError::Discard),
    ("send_to_error", OnError::SendToError),
];
const FIELD_TYPES: [(&str, bool); 2] = [("number", true), ("text", false)];
const DECIMALS: [(&str, DecimalMark); 2] = [(".", DecimalMark::Point), (",", DecimalMark::Comma)];
const RIGHTS: [(&str, bool); 2] = [("reader", false), ("owner", true)];

/// What becomes of a bad row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnError {
    /// It fails the query.
    Stop,
    /// It is left out.
    Discard,
    /// It is left out and listed.
    SendToError,
}

/// A config. Each member stands for the key of the same name; lengths are microseconds.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Config {
    /// The config as it was given.
    pub json: Json,
    /// The fields that have an output.
    pub fields: Vec<Field>,
    /// The inputs of fields that are ignored or not enabled, which must exist all the same.
    pub unused: Vec<Term>,
    /// `outputs` and `having`.
    pub derivation: Derivation,
    pub window: Windowing,
    pub partition_by: Vec<Term>,
    /// `None` stands for arrival time.
    pub time_field: Option<Term>,
    pub order_by: Vec<Term>,
    /// Whether open windows are emitted too.
    pub each_update: bool,
    /// That of `input_zone` where there is a `zone_field`.
    pub time_zone: Zone,
    /// The field that gives each partition its own zone.
    pub zone_field: Option<Term>,
    /// Reads and writes times by `time_format` and `input_zone`. It refuses a time whose window
    /// it could not write.
    pub times: TimeReader,
    /// Each field, and whether it is a number rather than text.
    pub field_types: Vec<(Term, bool)>,
    pub decimal: DecimalMark,
    pub missing: Missing,
    /// The lookups, and then the calendar.
    pub tables: Vec<Table>,
    /// Those of the config, and then the `looked_up` ones.
    pub computed: Vec<(String, Term)>,
    pub looked_up: Vec<LookedUp>,
    /// `tags`, `signals` and `hold_until`.
    pub signals: Option<Signals>,
    pub filter: Option<Term>,
    pub required_fields: Vec<Term>,
    pub preconditions: Vec<Term>,
    pub on_record_error: OnError,
    pub lateness: Lateness,
    pub keep_log: i64,
    pub live: bool,
    pub schedule: Option<Schedule>,
    /// Whether a view reads its source as its owner.
    pub owners_rights: bool,
    pub events: Option<Events>,
    pub alerts: Vec<Alert>,
    pub windows_to_remember: u64,
}

/// A config's text as JSON.
///
/// # Errors
/// If it is not JSON, or is past a limit.
pub fn read_json(text: &str) -> Result<Json> {
    if text.len() > MOST_BYTES {
        return Err(past_limit(&format!("{} bytes", text.len()), "1 MiB"));
    }
    let too_deep = || past_limit("too many levels of nesting", "32");
    match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(json) if levels(&json) > MOST_LEVELS => Err(too_deep()),
        Ok(json) => Ok(json),
        Err(error) if error.to_string().starts_with("recursion limit") => Err(too_deep()),
        Err(error) => Err(Error::invalid(format!(
            "the config is not valid JSON: {error}"
        ))),
    }
}

fn levels(json: &Json) -> usize {
    match json {
        Json::Array(elements) => 1 + elements.iter().map(levels).max().unwrap_or(0),
        Json::Object(members) => 1 + members.values().map(levels).max().unwrap_or(0),
        _ => 0,
    }
}

fn past_limit(found: &str, limit: &str) -> Error {
    let message = format!("the config has {found}, and the limit is {limit}");
    Error::new(ErrorKind::Limit, message)
}

impl Config {
    /// Reads a config.
    ///
    /// # Errors
    /// For anything wrong in it, with the JSON path.
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_json(read_json(text)?)
    }

    /// See [`Config::parse`].
    pub fn from_json(json: Json) -> Result<Self> {
        let config = Node::root(&json)
            .object()?
            .only_or(KEYS, window::home_of_key)?;
        let times = read_times(&json)?;
        let zone_field = zones::zone_field(&config)?;
        let time_zone = match zone_field {
            Some(_) => times.zone(),
            None => zone(&config, "time_zone")?.unwrap_or(times.zone()),
        };
        config.optional("$schema", Node::text)?;
        config.optional("description", Node::text)?;
        let (fields, unused) = fields(&config.required("fields")?)?;
        let window = Windowing::parse(&config, time_zone)?;
        zones::check_has_grid(zone_field.as_ref(), &window)?;
        let writable = window.times_within(times.zone().calendar_range());
        let times = times.with_text_limits(writable);
        let parsed = Self {
            tables: tables::parse(&config, &window)?,
            looked_up: Vec::new(),
            derivation: Derivation::parse(&config, &fields)?,
            fields,
            unused,
            window,
            partition_by: config.list("partition_by", Term::field)?,
            time_field: match config.optional("time_field", Term::field)? {
                None if !config.is_null("time_field") => {
                    Some(Term::named("timestamp", "$.time_field"))
                }
                given => given,
            },
            order_by: config.list("order_by", Term::field)?,
            each_update: choice(&config, "emit_window", &EMITS)?,
            time_zone,
            zone_field,
            times,
            field_types: members(&config, "field_types", |name, node| {
                let is_number = node.choice(&FIELD_TYPES)?;
                Ok((Term::named(name, &node.path), is_number))
            })?,
            decimal: decimal(&config)?,
            missing: (config.optional("missing", Missing::parse)?).unwrap_or_default(),
            computed: members(&config, "computed", |name, node| {
                Ok((name.to_owned(), Term::sql(&node)?))
            })?,
            signals: Signals::parse(&config)?,
            filter: config.optional("filter", Term::sql)?,
            required_fields: config.list("required_fields", Term::field)?,
            preconditions: config.list("preconditions", Term::sql)?,
            on_record_error: choice(&config, "on_record_error", &ON_ERRORS)?,
            lateness: Lateness::parse(&config)?,
            keep_log: (config.optional("keep_log", exact_duration)?).unwrap_or(7 * DAY),
            schedule: Schedule::of(&json)?,
            live: config.optional("live", Node::flag)?.unwrap_or(false),
            owners_rights: choice(&config, "rights", &RIGHTS)?,
            events: config.optional("events", Events::parse)?,
            alerts: config.list("alerts", Alert::parse)?,
            windows_to_remember: (config.optional("windows_to_remember", Node::count)?)
                .unwrap_or(12),
            json,
        };
        lateness::check_by_window(&parsed)?;
        Ok(parsed.with_lookup_fields())
    }
}

/// The reader for a config's `time_format`, `input_zone` and `decimal`.
pub(crate) fn read_times(json: &Json) -> Result<TimeReader> {
    // A view or a refresh starts from the rules that the system has now.
    expire_zone_rules();
    let config = Node::root(json).object()?;
    let format = config.optional("time_format", |node| node.parsed(TimeFormat::parse))?;
    let zone = zone(&config, "input_zone")?.unwrap_or_default();
    Ok(TimeReader::new(
        format.unwrap_or_default(),
        zone,
        decimal(&config)?,
    ))
}

fn zone(config: &Object, key: &str) -> Result<Option<Zone>> {
    config.optional(key, |node| node.parsed(Zone::parse))
}

fn decimal(config: &Object) -> Result<DecimalMark> {
    choice(config, "decimal", &DECIMALS)
}

/// One of a few words, of which the first is the default.
fn choice<T: Copy>(object: &Object, key: &str, choices: &[(&str, T)]) -> Result<T> {
    let given = object.optional(key, |node| node.choice(choices))?;
    Ok(given.unwrap_or(choices[0].1))
}

fn members<T>(
    object: &Object,
    key: &str,
    read: impl Fn(&str, Node) -> Result<T>,
) -> Result<Vec<T>> {
    let object = object.optional(key, Node::object)?;
    let members = object.iter().flat_map(Object::members);
    members.map(|(name, node)| read(name, node)).collect()
}

fn fields(list: &Node) -> Result<(Vec<Field>, Vec<Term>)> {
    match list.json.as_array().map(Vec::len) {
        None | Some(0) => return Err(list.expected("an array of one field or more")),
        Some(count) if count > MOST_FIELDS => {
            return Err(past_limit(&format!("{count} fields"), "1,000"));
        }
        Some(_) => {}
    }
    let (mut fields, mut unused) = (Vec::<Field>::new(), Vec::new());
    list.each(|node| {
        let Some(field) = Field::parse(&node, &mut unused)? else {
            return Ok(());
        };
        // SQLite takes names that differ only in case as one.
        if (fields.iter()).any(|other| other.to_field.eq_ignore_ascii_case(&field.to_field)) {
            let message = format!("the to_field \"{}\" is used twice", field.to_field);
            return Err(node.locate(Error::invalid(message)));
        }
        fields.push(field);
        Ok(())
    })?;
    Ok((fields, unused))
}

fn duration(node: &Node) -> Result<Duration> {
    Duration::from_value(&node.scalar()?).map_err(|error| node.locate(error))
}

fn exact_duration(node: &Node) -> Result<i64> {
    duration(node)?.micros().map_err(|error| node.locate(error))
}
