//! A shard's side: does what a coordinator asks of a part, with the rights of its connection.

use serde::{Deserialize, Serialize};

use super::manage::Operation;
use super::protocol::{Answer, Condition, Request, Task, digest, other_release, to_json};
use super::shards_of;
use crate::base::Column;
use crate::base::sql::{self, Conditions, Name, quote};
use crate::catalog::{self, Entry, LIVE};
use crate::commands::stream;
use crate::host::{Chunks, Host};
use crate::model::{Part, corrupt};
use crate::{Error, ErrorKind, Result, Value, view};

/// What the coordinator learns of a part.
#[derive(Serialize, Deserialize)]
pub struct Description {
    pub definition: serde_json::Value,
    /// The suffix and the columns of each relation that users read.
    pub relations: Vec<(String, Vec<Column>)>,
}

/// Answers a coordinator's request to one part.
///
/// # Errors
/// Those of the task, after the shard's name.
pub fn serve(host: &dyn Host, request: &str, part: &str, chunks: Chunks) -> Result<()> {
    let part: Part = serde_json::from_str(part).map_err(|_| other_release())?;
    let locate = |error: Error| error.within(format!("shard {}", part.shard.label));
    let (request, shards) = (Request::parse(request).map_err(locate)?, shards_of(host)?);
    if !request.token.map_or(Ok(true), |it| shards.claim(it))? {
        return Err(locate(reached_twice()));
    }
    let (mut answer, mut warnings) = (Answer::new(chunks), Vec::new());
    let name = part.shard.beside(&part.name);
    let mut work = || Serving::new(host, &part, &name).run(&request.task, &mut answer);
    let mut as_its_creator = || host.as_role(host.caller(), &request.settings, &mut work);
    let on_shard = &mut || (shards.on_shard(&mut as_its_creator)).map(|all| warnings = all);
    host.attempt(on_shard)?.map_err(locate)?;
    (warnings.into_iter()).for_each(|warning| answer.warning(&locate(warning)));
    answer.end()
}

fn reached_twice() -> Error {
    let message = "this transaction has reached its database over another connection too";
    Error::new(ErrorKind::Unsupported, message).with_hint(
        "With postgres_fdw, give each database one foreign server, and make a partition in the \
         coordinator's own database a plain table. With Citus, call in a transaction of its own.",
    )
}

struct Serving<'a> {
    host: &'a dyn Host,
    part: &'a Part,
    name: &'a Name,
    source: Name,
}

impl<'a> Serving<'a> {
    fn new(host: &'a dyn Host, part: &'a Part, name: &'a Name) -> Self {
        let source = part.shard.beside(&part.shard.table);
        Self {
            host,
            part,
            name,
            source,
        }
    }

    fn run(&self, task: &Task, answer: &mut Answer) -> Result<()> {
        let (host, label) = (self.host, Value::from(self.part.shard.label.as_str()));
        match task {
            Task::Ensure {
                config,
                is_stream,
                replaces,
                by,
            } => {
                let changes = self.ensure(config, *is_stream, *replaces, *by)?;
                answer.row(&[label, changes, to_json(&self.describe()?).into()])
            }
            Task::Drop => {
                Entry::named(host, self.name)?.map_or(Ok(()), |it| catalog::drop(host, &it))
            }
            Task::Read {
                digest,
                suffix,
                columns,
                is_labelled,
                conditions,
            } => {
                self.check(*digest)?;
                let label = is_labelled.then(|| host.literal(&self.part.shard.label));
                let selected = sql::list(columns.iter().map(|name| quote(name)).chain(label));
                let (relation, filter) = (self.name.with_suffix(suffix), self.filter(conditions));
                let query = format!("SELECT {selected} FROM {relation}{filter}");
                let width = columns.len() + usize::from(*is_labelled);
                host.query(&query, &[], &mut |row| {
                    answer.row(&row[..width]).map(|()| true)
                })
            }
            Task::Manage {
                digest,
                operation,
                arguments,
            } => {
                self.check(*digest)?;
                let subject = match operation.is_on_source() {
                    true => &self.source,
                    false => self.name,
                };
                let mut all = vec![host.shown(subject)?.into()];
                all.extend(host.reader(arguments).values()?);
                (operation.run(host, &all)?.iter()).try_for_each(|row| answer.row(row))
            }
        }
    }

    /// A commit that reached only some shards, or work on one by hand, must not give mixed results.
    fn check(&self, wanted: u32) -> Result<()> {
        let (kind, fault) = match Entry::named(self.host, self.name)? {
            Some(entry) if entry.source != self.source => {
                (ErrorKind::NoSuchTable, "reads another table")
            }
            Some(entry) if digest(&entry.stored["config"]) == wanted => return Ok(()),
            Some(_) => (ErrorKind::InUse, "has another config"),
            None => (ErrorKind::NoSuchTable, "is gone"),
        };
        let error = Error::new(kind, format!("{} {fault}", self.host.shown(self.name)?));
        Err(error.with_hint("On the coordinator, call wr_distribute with the name alone."))
    }

    fn filter(&self, conditions: &[Condition]) -> Conditions {
        let (host, mut filter) = (self.host, Conditions::default());
        for condition in conditions {
            filter.add(match condition {
                Condition::OneOf { column, values } => {
                    let element = |value: &String| {
                        format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
                    };
                    let array = format!("{{{}}}", sql::list(values.iter().map(element)));
                    let among = host.builtin("IN");
                    format!("{} {among} ({})", quote(column), host.literal(&array))
                }
                Condition::Bound {
                    column,
                    is_upper,
                    class,
                    value,
                } => {
                    let limit = format!("{}::{}", host.literal(value), host.type_name(*class));
                    host.compare(&quote(column), if *is_upper { "<=" } else { ">=" }, limit)
                }
            });
        }
        filter
    }

    /// Gives the number of changes that a stream has had for it.
    fn ensure(
        &self,
        config: &serde_json::Value,
        is_stream: bool,
        replaces: bool,
        by: Option<Operation>,
    ) -> Result<Value> {
        let host = self.host;
        let name = Value::from(host.shown(self.name)?);
        let arguments = [
            name.clone(),
            host.shown(&self.source)?.into(),
            config.to_string().into(),
        ];
        let found = Vec::from_iter(Entry::named(host, self.name)?);
        let Some(entry) = catalog::remove_gone(host, found)?.pop() else {
            let create = [view::create, stream::create][usize::from(is_stream)];
            return create(host, &arguments).map(|_| Value::Int(0));
        };
        let has_config = digest(&entry.stored["config"]) == digest(config);
        if entry.is_stream != is_stream || !(has_config || replaces) {
            let message = format!("{name} already exists there, with another config");
            return Err(Error::new(ErrorKind::AlreadyExists, message)
                .with_hint("Choose another name, or remove it there with wr_drop."));
        }
        if !is_stream {
            return view::replace(host, &arguments).map(|_| Value::Int(0));
        }
        let is_in_line = has_config
            && entry.stream_definition().settings == host.settings()?
            && host.source_of_helper(&entry.helpers.rows())?.as_ref() == Some(&self.source);
        match by.or((!is_in_line).then_some(Operation::Rebuild)) {
            Some(operation) => {
                let [name, _, config] = arguments;
                Ok(operation.run(host, &[name, config])?.concat().remove(0))
            }
            None => Ok(Value::Int(0)),
        }
    }

    fn describe(&self) -> Result<Description> {
        let entry = Entry::named(self.host, self.name)?.ok_or_else(|| corrupt("no part"))?;
        let (outputs, mut relations) = (entry.plan()?.definition.outputs, Vec::new());
        for relation in (entry.relations().into_iter()).chain(entry.live_view(self.host)?) {
            let suffix = relation.name[self.name.name.len()..].to_owned();
            // A table that was altered in place has its columns in another order.
            let columns = match suffix.as_str() {
                "" | LIVE => outputs.clone(),
                _ => self.host.columns(&relation)?,
            };
            relations.push((suffix, columns));
        }
        Ok(Description {
            definition: entry.stored,
            relations,
        })
    }
}
