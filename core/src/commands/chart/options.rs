//! The fourth argument of `wr_chart`: the type of chart, and the windows that it shows.

use super::MOST_SERIES;
use crate::base::sql::{Conditions, quote};
use crate::base::time::{SECOND, TimeReader};
use crate::base::{Class, Column};
use crate::config::{Node, read_json, unknown};
use crate::define::matching;
use crate::host::Host;
use crate::model::{Plan, Slot};
use crate::{Error, Result, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Bar,
    Line,
    Timeline,
}

#[derive(Default)]
pub struct Options {
    pub kind: Kind,
    pub from: Option<i64>,
    pub until: Option<i64>,
    /// Each column of `where`, with the values that it may have.
    partitions: Vec<(usize, Vec<Value>)>,
}

impl Options {
    pub fn parse(plan: &Plan, text: &str) -> Result<Self> {
        let json = read_json(text).map_err(|_| {
            Error::invalid(format!("{} is not JSON", Value::from(text).quoted()))
                .with_hint("Write an object, such as {\"type\": \"line\"}.")
        })?;
        let object = Node::root(&json).object()?;
        let object = object.only(&["type", "from", "until", "where"])?;
        let kinds = [
            ("bar", Kind::Bar),
            ("line", Kind::Line),
            ("timeline", Kind::Timeline),
        ];
        let wanted = object.optional("where", |node| partitions(plan, node))?;
        let options = Self {
            kind: (object.optional("type", |node| node.choice(&kinds))?).unwrap_or_default(),
            from: object.optional("from", |node| time(plan, node))?,
            until: object.optional("until", |node| time(plan, node))?,
            partitions: wanted.unwrap_or_default(),
        };
        match options.from.zip(options.until) {
            Some((from, until)) if from >= until => {
                Err(Error::invalid("\"from\" must be before \"until\""))
            }
            _ => Ok(options),
        }
    }

    /// A timeline shows all that overlaps the range, and the others what starts in it.
    pub fn shows(&self, start: i64, end: i64) -> bool {
        let reaches = |from| start >= from || self.kind == Kind::Timeline && end > from;
        self.from.is_none_or(reaches) && self.until.is_none_or(|until| start < until)
    }

    /// The conditions of `where`, and those of the range as far as SQL can test them.
    pub fn conditions(&self, host: &dyn Host, plan: &Plan) -> Result<Conditions> {
        let (columns, mut conditions) = (&plan.definition.outputs, Conditions::default());
        for (at, values) in &self.partitions {
            let column = quote(&columns[*at].name);
            let each =
                (values.iter()).map(|value| host.holds(&column, value.clone(), &mut conditions));
            let each = each.collect::<Result<Vec<_>>>()?;
            conditions.add_any(&each);
        }
        let reaching = match self.kind {
            Kind::Timeline => Slot::End,
            _ => Slot::Start,
        };
        let whole = |time: i64| time - time.rem_euclid(SECOND);
        let bounds = [
            (reaching, ">=", self.from.map(whole)),
            (
                Slot::Start,
                "<=",
                self.until.map(|time| whole(time) + SECOND),
            ),
        ];
        for (slot, sign, time) in bounds {
            if let Some((at, time)) = plan.column_of(slot).zip(time)
                && let Some(bound) = comparable(host, plan, &columns[at], time)
            {
                let column = quote(&columns[at].name);
                let bound = conditions.parameter(&column, bound);
                conditions.add(host.compare(&column, sign, bound));
            }
        }
        Ok(conditions)
    }
}

/// A time as a column holds it, if the column's values are in the order of their times.
fn comparable(host: &dyn Host, plan: &Plan, column: &Column, time: i64) -> Option<Value> {
    let is_in_order = match column.class {
        Class::Instant | Class::Int | Class::Float | Class::Numeric => true,
        Class::Timestamp => plan.reads_iso_in_utc,
        Class::Text => plan.reads_iso_in_utc && host.is_dynamically_typed(),
        _ => false,
    };
    let written = plan.write_time(column.class, time).ok();
    written.filter(|value| is_in_order && Class::of(value) == column.class)
}

/// Text without an offset is on the clock that the chart shows. Anything else is read as the source's times are.
fn time(plan: &Plan, node: &Node) -> Result<i64> {
    let (value, config) = (node.scalar()?, &plan.config);
    let shown = TimeReader::new(Default::default(), config.time_zone, Default::default());
    let is_date = |text: &str| text.trim().parse::<f64>().is_err();
    let read = match value.as_text().is_some_and(is_date) {
        true => (shown.read(&value)).or_else(|error| config.times.read(&value).map_err(|_| error)),
        false => config.times.read(&value),
    };
    let read = read.map_err(|error| node.locate(error))?;
    (read.map(|time| time.instant)).ok_or_else(|| node.expected("a time"))
}

fn partitions(plan: &Plan, node: &Node) -> Result<Vec<(usize, Vec<Value>)>> {
    let mut names = Vec::new();
    for (index, term) in plan.config.partition_by.iter().enumerate() {
        if let Some(at) = plan.column_of(Slot::Partition(index)) {
            names.push((plan.definition.outputs[at].name.as_str(), at));
            if term.text != plan.definition.outputs[at].name {
                names.push((&term.text, at));
            }
        }
    }
    let spellings = || names.iter().map(|(name, _)| *name);
    let column = |name: &str| match matching(name, spellings()) {
        Some(found) => Ok(names[found].1),
        None if names.is_empty() => Err(Error::invalid("there are no partitions to choose from")),
        None => Err(unknown("partition field", name, spellings())),
    };
    let scalar = |node: Node| match node.json.as_bool() {
        Some(flag) => Ok(Value::Bool(flag)),
        None if node.json.is_null() => Ok(Value::Null),
        None => node.scalar(),
    };
    // Here a null is a value, where in a config it is no member.
    let members = (node.json.as_object()).ok_or_else(|| node.expected("an object"))?;
    let member = |(name, json): (&String, &serde_json::Value)| {
        let mut own = Node::root(json);
        own.path = format!("{}.{name}", node.path);
        let node = own;
        let at = column(name).map_err(|error| node.locate(error))?;
        match json.as_array().map(Vec::len) {
            Some(1..=MOST_SERIES) => Ok((at, node.each(scalar)?)),
            Some(_) => Err(node.expected("a list of 1 to 100 values")),
            None => Ok((at, vec![scalar(node)?])),
        }
    };
    members.iter().map(member).collect()
}
