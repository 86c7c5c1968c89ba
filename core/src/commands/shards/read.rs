//! Reads a sharded view or stream: asks the shards that a reader's conditions leave.

use super::protocol::{Condition, Request, Task, ask};
use super::{fit, present_parts, shards_of};
use crate::base::{Class, Column};
use crate::catalog::LIVE;
use crate::commands::read::{permission_denied, without_data};
use crate::host::{Host, Spread, StoredView};
use crate::model::{Bound, Equality, Plan, Sharding, Slot, Wanted};
use crate::view::Sink;
use crate::{Result, Value};

/// The last column of a log, whose ids count within each shard.
const SHARD: &str = "window_shard";
/// Beyond so many combinations of keys, all shards are asked.
const MOST_KEYS: usize = 1000;

fn is_log(sharding: &Sharding) -> bool {
    !["", LIVE].contains(&sharding.suffix.as_str())
}

/// The columns that a reader gets.
pub(super) fn shown_columns(host: &dyn Host, sharding: &Sharding) -> Vec<Column> {
    let label = is_log(sharding).then(|| host.column(SHARD, Class::Text));
    sharding.columns.iter().cloned().chain(label).collect()
}

/// Gives the rows of all the parts, or fails. The shards are reached as the relation's owner.
pub fn read(
    host: &dyn Host,
    (plan, sharding): (&Plan, &Sharding),
    stored: &StoredView,
    wanted: &Wanted,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (shards, owner) = (shards_of(host)?, host.lender(stored)?);
    let owner = owner.ok_or_else(permission_denied)?;
    let is_own = host.acts_for(host.caller(), owner);
    host.as_role(owner, &[], &mut || {
        let spread = shards.spread(&stored.source)?;
        let (parts, conditions) = (
            present_parts(&spread, sharding)?,
            conditions(&sharding.columns, wanted),
        );
        let parts: Vec<_> = match wanted_keys(plan, sharding, &spread, &conditions)? {
            None => parts,
            Some(keys) => {
                let may_hold = shards.may_hold(&stored.source, &spread, &keys)?;
                let parts = parts.into_iter().zip(may_hold);
                parts
                    .filter_map(|(part, may)| may.then_some(part))
                    .collect()
            }
        };
        let task = Task::Read {
            digest: sharding.digest,
            suffix: sharding.suffix.clone(),
            columns: sharding.columns.iter().map(|it| it.name.clone()).collect(),
            is_labelled: is_log(sharding),
            conditions,
        };
        let request = Request::new(host, &plan.definition.settings, task)?;
        let mut gather = || {
            ask(host, &plan.helpers, &parts, &request, &mut |row| {
                sink.push(row)
            })
        };
        if is_own {
            return gather();
        }
        host.attempt(&mut gather)?
            .map_err(|error| match shards.is_unreachable(&error) {
                true => error,
                false => without_data(error),
            })
    })
}

/// The values that a reader wants of each of the source's keys, if it names some for all.
fn wanted_keys<'a>(
    plan: &Plan,
    sharding: &Sharding,
    spread: &Spread,
    conditions: &'a [Condition],
) -> Result<Option<Vec<&'a [String]>>> {
    let values = |place: usize| {
        let mut slots = plan.slots.iter();
        let at = slots.position(|slot| matches!(slot, Slot::Partition(it) if *it == place))?;
        conditions.iter().find_map(|condition| match condition {
            Condition::OneOf { column, values } if *column == plan.definition.outputs[at].name => {
                Some(&values[..])
            }
            _ => None,
        })
    };
    let places = fit::key_places(spread, &plan.config, &plan.definition)?;
    let keys: Option<Vec<_>> = places.into_iter().map(values).collect();
    let count = |keys: &[&[String]]| keys.iter().fold(1, |n, key| key.len().saturating_mul(n));
    Ok(keys.filter(|keys| !is_log(sharding) && count(keys) <= MOST_KEYS))
}

/// Those of a reader's conditions that can travel. The reader tests them all again.
fn conditions(columns: &[Column], wanted: &Wanted) -> Vec<Condition> {
    let one_of = |equality: &Equality| {
        let values = equality.values.iter().filter(|value| !value.is_null());
        let values: Vec<_> = values.map(exact_text).collect::<Option<_>>()?;
        let column = columns.get(equality.column)?.name.clone();
        (!values.is_empty()).then_some(Condition::OneOf { column, values })
    };
    let bound = |bound: &Bound| {
        let column = columns.get(bound.column)?;
        let (class, value) = limit(bound, column.class)?;
        Some(Condition::Bound {
            column: column.name.clone(),
            is_upper: bound.is_upper,
            class,
            value,
        })
    };
    let equalities = wanted.equalities.iter().filter_map(one_of);
    (equalities.chain(wanted.bounds.iter().filter_map(bound))).collect()
}

/// Text that reads back as the same value under any settings. The others travel as bounds.
fn exact_text(value: &Value) -> Option<String> {
    use Value::{Bool, Bytes, Foreign, Int, Numeric, Text, Uuid};
    matches!(
        value,
        Bool(_) | Int(_) | Numeric(_) | Text(_) | Bytes(_) | Uuid(_) | Foreign(_)
    )
    .then(|| value.to_string())
}

/// A limit that an index on a column of this class can serve.
fn limit(bound: &Bound, class: Class) -> Option<(Class, String)> {
    let class = match class {
        Class::Date => Class::Timestamp,
        Class::Text => return None,
        class => class,
    };
    let text = match bound.limit(class)? {
        Value::Float(x) if class == Class::Int => format!("{:.0}", x.round()),
        instant @ Value::Instant(_) => format!("{instant}+00"),
        limit => limit.to_string(),
    };
    Some((class, text))
}
