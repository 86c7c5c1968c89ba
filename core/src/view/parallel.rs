//! Shares a view's partitions out among several processes.
//!
//! Each scans the whole source and passes over the others' rows. So each partition is computed just
//! as it would be by one process, and only finished windows travel.

use super::reach::{Reach, shows_first_spelling};
use super::read::{Reading, read_tables};
use super::spooled::Spooling;
use super::{Sink, in_view};
use crate::Result;
use crate::base::Class;
use crate::base::codec::{Reader, Writer};
use crate::base::sql::Name;
use crate::batch::{Partitioner, RowReader};
use crate::host::{Chunks, Host, Share};
use crate::model::{Definition, Plan, Row};
use crate::scan::{Intake, Query, Take};

const CHUNK_BYTES: usize = 1 << 15;

/// Gives `sink` the windows, with the help of workers where the engine has any to spare.
pub(super) fn scan(host: &dyn Host, reading: &Reading, sink: &mut dyn Sink) -> Result<()> {
    let (Some(workers), Some(query)) = (host.workers(), reading.reach.whole_source()) else {
        return reading.scan(None, sink);
    };
    let plan = query.plan;
    // Two processes could meet different spellings first, and then both have a part of one partition.
    let count = match plan.partition.is_empty() || shows_first_spelling(query)? {
        true => 0,
        false => workers.wanted_for(&query.rows, &helpers_of_scan(plan))?,
    };
    if count == 0 {
        return reading.scan(None, sink);
    }
    let mut job = Writer::new();
    for text in [
        &query.rows.schema,
        &query.rows.name,
        &plan.definition.to_json(),
    ] {
        job.bytes(text.as_bytes());
    }
    job.signed(reading.watermark);
    workers.with_crew(count, job.as_bytes(), &mut |crew| {
        let Some(crew) = crew else {
            return reading.scan(None, sink);
        };
        if let Some(share) = crew.share() {
            reading.scan(Some(share), sink)?;
        }
        let mut row = Vec::new();
        crew.collect(&mut |mut chunk| {
            while !chunk.rest().is_empty() {
                chunk.values_into(&mut row)?;
                sink.push(&row)?;
            }
            Ok(())
        })
    })
}

/// Those besides the inputs. The outputs come later, in the leader alone.
fn helpers_of_scan(plan: &Plan) -> Vec<Name> {
    let is_of_scan = |helper: &&Name| **helper != plan.helpers.derived();
    let tables = (0..plan.config.tables.len()).map(|index| plan.helpers.table(index));
    let custom = plan.custom_helpers().filter(is_of_scan).cloned();
    custom.chain(tables).collect()
}

/// A worker's part in reading a view. It sends its windows once it has them all, as it may have to
/// start again, and the leader is busy until then.
///
/// # Errors
/// As for [`super::read`].
pub fn assist(host: &dyn Host, job: &[u8], share: Share, send: Chunks) -> Result<()> {
    let mut job = Reader::new(job);
    let rows = Name {
        schema: job.text()?.to_owned(),
        name: job.text()?.to_owned(),
    };
    let plan = &Plan::new(Definition::parse(job.text()?)?, &rows.schema)?;
    let (watermark, mut spooling) = (job.signed()?, Spooling::verbatim(host));
    let scan = || {
        let lookups = read_tables(host, plan)?;
        let _loan = lookups.lend();
        let reader = &RowReader::new(plan, Class::Any);
        let reading = Reading {
            host,
            plan,
            reader,
            reach: &Reach::whole(Query::all(host, plan, reader, rows)),
            watermark,
        };
        reading.scan(Some(share), &mut spooling)
    };
    scan().map_err(|error| in_view(&plan.definition.stem, error))?;
    let (mut records, mut chunk) = (spooling.into_records()?, Writer::new());
    while records.advance()? {
        chunk.raw(records.record());
        if chunk.as_bytes().len() >= CHUNK_BYTES {
            send(chunk.as_bytes())?;
            chunk.clear();
        }
    }
    send(chunk.as_bytes())
}

/// Keeps the rows of other processes' partitions from an intake.
pub(super) struct Sharing<'a, 'owners> {
    pub intake: Take<'a>,
    pub share: &'a mut Share<'owners>,
}

impl Intake for Sharing<'_, '_> {
    fn take(&mut self, key: &[u8], row: &mut Row) -> Result<bool> {
        if self.share.has(key) {
            return self.intake.take(key, row);
        }
        if let Some(partitioner) = self.intake.partitioner() {
            partitioner.pass_over();
        }
        Ok(true)
    }

    fn partitioner(&mut self) -> Option<&mut Partitioner> {
        self.intake.partitioner()
    }
}
