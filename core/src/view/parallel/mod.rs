//! Shares the reading of a view out among several processes: [`by_pages`] where that can be done,
//! and otherwise [`by_partitions`]. Only finished windows and checkpoints travel.

mod by_pages;
mod by_partitions;
mod resumable;

use super::reach::{Reach, shows_first_spelling};
use super::read::read_tables;
use super::spooled::Spooling;
use super::windows::{Order, ViewScan};
use super::{Sink, in_view};
use crate::Result;
use crate::base::Class;
use crate::base::codec::{Reader, Writer};
use crate::base::sql::Name;
use crate::batch::RowReader;
use crate::host::{Chunks, Host, Share, Workers};
use crate::model::{Definition, Plan};
use crate::scan::Query;
use resumable::Obstacle;

const CHUNK_BYTES: usize = 1 << 15;

/// The first byte of a job's own part.
const BY_PAGES: u8 = 0;
const BY_PARTITIONS: u8 = 1;

/// A reading of a whole source, and the workers that it may have.
struct Leader<'a> {
    view: &'a ViewScan<'a>,
    query: &'a Query<'a>,
    workers: &'a dyn Workers,
    count: usize,
}

impl Leader<'_> {
    /// What [`assist`] reads before it goes this way.
    fn job(&self, way: u8) -> Writer {
        let (mut job, rows) = (Writer::new(), &self.query.rows);
        for text in [
            &rows.schema,
            &rows.name,
            &self.query.plan.definition.to_json(),
        ] {
            job.bytes(text.as_bytes());
        }
        job.signed(self.view.watermark);
        job.byte(way);
        job
    }
}

/// Gives `sink` the windows, with the help of workers where the engine has any to spare.
pub(super) fn scan(host: &dyn Host, view: &ViewScan, sink: &mut dyn Sink) -> Result<()> {
    let (Some(workers), Some(query)) = (host.workers(), view.reach.whole_source()) else {
        return view.scan(None, Order::Unknown, sink);
    };
    let plan = query.plan;
    let suits_pages = workers.leader_takes_part() && by_pages::suits(plan);
    // Two processes could meet different spellings first, and then both have a part of one partition.
    let count = match !suits_pages && plan.partition.is_empty() || shows_first_spelling(query)? {
        true => 0,
        false => workers.wanted_for(&query.rows, &helpers_of_scan(plan))?,
    };
    let leader = Leader {
        view,
        query,
        workers,
        count,
    };
    let mut order = Order::Unknown;
    if count > 0 && suits_pages {
        match by_pages::lead(&leader, sink)? {
            None => return Ok(()),
            Some(Obstacle::OutOfOrder) => order = Order::Unsorted,
            Some(Obstacle::Unfit) => {}
        }
        sink.clear();
    }
    match count == 0 || plan.partition.is_empty() {
        true => view.scan(None, order, sink),
        false => by_partitions::lead(&leader, order, sink),
    }
}

/// Those besides the inputs. The outputs come later, in the leader alone.
fn helpers_of_scan(plan: &Plan) -> Vec<Name> {
    let tables = (0..plan.config.tables.len()).map(|index| plan.helpers.table(index));
    helpers_of_engine(plan).cloned().chain(tables).collect()
}

/// Those with the SQL of signals and of custom aggregates.
fn helpers_of_engine(plan: &Plan) -> impl Iterator<Item = &Name> {
    (plan.custom_helpers()).filter(|helper| **helper != plan.helpers.derived())
}

/// A worker's part in reading a view. It sends its windows once it has them all, as they may turn out
/// wrong, and the leader is busy until then.
///
/// # Errors
/// As for [`super::read`].
pub fn assist(host: &dyn Host, job: &[u8], share: Share, send: Chunks) -> Result<()> {
    let job = &mut Reader::new(job);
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
        let query = Query::all(host, plan, reader, rows);
        let view = &ViewScan {
            host,
            plan,
            reader,
            reach: &Reach::whole(query.clone()),
            watermark,
        };
        match job.byte()? {
            BY_PAGES => send(&by_pages::assist(
                view,
                &query,
                job,
                share.worker(),
                &mut spooling,
            )?),
            _ => by_partitions::assist(view, job, share, &mut spooling),
        }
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
