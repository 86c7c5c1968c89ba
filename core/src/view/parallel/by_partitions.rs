//! Each process scans the whole source and passes over the rows of the others' partitions. So each
//! partition is computed just as it would be by one process.

use super::{BY_PARTITIONS, Leader};
use crate::Result;
use crate::base::codec::Reader;
use crate::host::Share;
use crate::view::Sink;
use crate::view::windows::{Order, ViewScan};

pub(super) fn lead(leader: &Leader, order: Order, sink: &mut dyn Sink) -> Result<()> {
    let (view, mut job) = (leader.view, leader.job(BY_PARTITIONS));
    job.flag(order == Order::Unsorted);
    (leader.workers).start(leader.count, job.as_bytes(), &mut |workers| {
        let Some(workers) = workers else {
            return view.scan(None, order, sink);
        };
        if leader.workers.leader_takes_part() {
            view.scan(Some(workers.leaders_share()), order, sink)?;
        }
        let mut row = Vec::new();
        workers.collect(&mut |mut chunk| {
            while !chunk.rest().is_empty() {
                chunk.values_into(&mut row)?;
                sink.push(&row)?;
            }
            Ok(())
        })
    })
}

pub(super) fn assist(
    view: &ViewScan,
    job: &mut Reader,
    share: Share,
    sink: &mut dyn Sink,
) -> Result<()> {
    let order = match job.flag()? {
        true => Order::Unsorted,
        false => Order::Unknown,
    };
    view.scan(Some(share), order, sink)
}
