//! What a coordinator asks of a part, and how the answer comes back.

use serde::{Deserialize, Serialize};

use super::manage::Operation;
use super::shards_of;
use crate::base::Class;
use crate::base::codec::{Reader, Writer, damaged};
use crate::host::{Chunks, Host};
use crate::model::{Helpers, Part, Place};
use crate::{Error, ErrorKind, Result, Value};

/// The version of requests and answers. Both sides must have the same.
const PROTOCOL: u32 = 1;
const CHUNK_BYTES: usize = 1 << 16;

/// What an answer is made of. It ends with `END`, so that none can pass for whole that is not.
const ROW: u8 = 0;
const WARNING: u8 = 1;
const END: u8 = 2;

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    protocol: u32,
    pub settings: Vec<(String, String)>,
    /// The coordinator's, in a task that would wait for ever on a second connection to one database.
    pub token: Option<i64>,
    pub task: Task,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    /// Makes the part, or brings it in line. The one row is the shard's label, a stream's number of
    /// changes, and a [`super::serve::Description`].
    Ensure {
        config: serde_json::Value,
        is_stream: bool,
        /// Whether a part of this name with another config is the coordinator's to change.
        replaces: bool,
        /// What gives a stream the config, also if it has that already.
        by: Option<Operation>,
    },
    Drop,
    Read {
        digest: u32,
        suffix: String,
        columns: Vec<String>,
        /// Whether each row ends with the shard's label.
        is_labelled: bool,
        conditions: Vec<Condition>,
    },
    Manage {
        digest: u32,
        operation: Operation,
        /// Those after the name, as [`Writer::values`] writes them.
        arguments: Vec<u8>,
    },
}

/// One of a reader's conditions, with values as PostgreSQL reads them.
#[derive(Debug, Serialize, Deserialize)]
pub enum Condition {
    OneOf {
        column: String,
        values: Vec<String>,
    },
    Bound {
        column: String,
        is_upper: bool,
        class: Class,
        value: String,
    },
}

impl Request {
    pub fn new(host: &dyn Host, settings: &[(String, String)], task: Task) -> Result<Self> {
        let (shards, mut token) = (shards_of(host)?, None);
        if matches!(task, Task::Ensure { .. } | Task::Drop) {
            shards.claim(*token.insert(shards.token()?))?;
        }
        Ok(Self {
            protocol: PROTOCOL,
            settings: settings.to_vec(),
            token,
            task,
        })
    }

    pub fn parse(text: &str) -> Result<Self> {
        let request = serde_json::from_str::<Self>(text).ok();
        (request.filter(|request| request.protocol == PROTOCOL)).ok_or_else(other_release)
    }

    fn writes(&self) -> bool {
        match &self.task {
            Task::Read { .. } => false,
            Task::Manage { operation, .. } => operation.writes(),
            Task::Ensure { .. } | Task::Drop => true,
        }
    }
}

pub fn other_release() -> Error {
    let message = format!(
        "Windrow {} here does not understand the other side",
        crate::VERSION
    );
    Error::new(ErrorKind::Unsupported, message)
        .with_hint("Install one release on the coordinator and on all shards.")
}

pub fn to_json(thing: &impl Serialize) -> String {
    serde_json::to_string(thing).expect("it has only text for keys")
}

/// The checksum by which a part shows that it has the coordinator's config.
pub fn digest(config: &serde_json::Value) -> u32 {
    crc32fast::hash(config.to_string().as_bytes())
}

/// Writes an answer.
pub struct Answer<'a> {
    chunk: Writer,
    chunks: Chunks<'a>,
}

impl<'a> Answer<'a> {
    pub fn new(chunks: Chunks<'a>) -> Self {
        let chunk = Writer::new();
        Self { chunk, chunks }
    }

    pub fn row(&mut self, row: &[Value]) -> Result<()> {
        self.add(ROW, row);
        if self.chunk.as_bytes().len() >= CHUNK_BYTES {
            (self.chunks)(self.chunk.as_bytes())?;
            self.chunk.clear();
        }
        Ok(())
    }

    pub fn warning(&mut self, warning: &Error) {
        self.add(WARNING, &[warning.message().into(), warning.hint().into()]);
    }

    pub fn end(mut self) -> Result<()> {
        self.add(END, &[]);
        (self.chunks)(self.chunk.as_bytes())
    }

    fn add(&mut self, tag: u8, values: &[Value]) {
        self.chunk.byte(tag);
        self.chunk.values(values);
    }
}

/// Reads a piece of an answer, and gives how many answers end in it.
pub fn read_chunk(
    mut reader: Reader,
    take: &mut dyn FnMut(&[Value]) -> Result<()>,
    warnings: &mut Vec<Error>,
) -> Result<usize> {
    let (mut ends, mut row) = (0, Vec::new());
    while !reader.rest().is_empty() {
        let tag = reader.byte()?;
        reader.values_into(&mut row)?;
        match (tag, &row[..]) {
            (ROW, _) => take(&row)?,
            (WARNING, [message, hint]) => {
                let warning = Error::invalid(message.to_string());
                warnings.push(hint.as_text().into_iter().fold(warning, Error::with_hint));
            }
            (END, _) => ends += 1,
            _ => return Err(damaged("not a shard's answer")),
        }
    }
    Ok(ends)
}

/// Gives `take` the rows that these parts answer with, in no order, and raises their warnings.
pub fn ask(
    host: &dyn Host,
    helpers: &Helpers,
    parts: &[&Part],
    request: &Request,
    take: &mut dyn FnMut(&[Value]) -> Result<()>,
) -> Result<()> {
    let (text, mut ended, mut warnings) = (to_json(request), 0, Vec::new());
    let chunks = &mut |chunk: &[u8]| {
        read_chunk(host.reader(chunk), take, &mut warnings).map(|ends| ended += ends)
    };
    let (here, elsewhere): (Vec<&Part>, Vec<&Part>) =
        (parts.iter()).partition(|part| part.shard.place == Place::Here);
    if !elsewhere.is_empty() {
        shards_of(host)?.ask(helpers, &elsewhere, &text, request.writes(), chunks)?;
    }
    for part in here {
        super::serve(host, &text, &part.to_json(), chunks)?;
    }
    warnings.iter().for_each(|warning| host.warn(warning));
    match ended == parts.len() {
        true => Ok(()),
        false => {
            let message = format!("{ended} of {} shards answered", parts.len());
            Err(Error::new(ErrorKind::Corrupt, message)
                .with_hint("Call wr_distribute with the name alone."))
        }
    }
}
