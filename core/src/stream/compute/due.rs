//! The windows that no row has changed: those that the watermark completes, and those that are flushed.

use super::Differences;
use super::replay::{Job, Jobs};
use crate::Result;
use crate::stream::store::{Key, Segment};

/// How many due segments are worked on at once.
const DUE_AT_ONCE: usize = 4096;

pub fn complete(out: &mut Differences) -> Result<()> {
    let (cx, mut due) = (out.cx, Vec::new());
    if cx.watermark() <= cx.before.watermark {
        return Ok(());
    }
    let is_due = cx.store.host.compare("due", "<=", "$1");
    (cx.store).each_segment(&is_due, &[cx.watermark().into()], |key, segment| {
        if !out.has_replaced(key, segment.since) {
            due.push((key.into(), segment));
        }
        match due.len() == DUE_AT_ONCE {
            true => complete_some(out, std::mem::take(&mut due)),
            false => Ok(()),
        }
    })?;
    complete_some(out, due)
}

fn complete_some(out: &mut Differences, mut due: Vec<(Key, Segment)>) -> Result<()> {
    due.sort_by(|a, b| (&a.0, a.1.since).cmp(&(&b.0, b.1.since)));
    let mut heads = Jobs::new();
    for (key, segment) in due {
        if segment.head.is_some() {
            heads.insert(key, Job::to_the_end(segment));
            continue;
        }
        let partition = out.cx.store.partition_values(&key)?;
        out.forget_one(&key, segment.since)?;
        out.store_and(&key, segment, |out, window| {
            out.replace(&partition, Some(&window), Some(&window))
        })?;
    }
    out.replace_segments(out.cx.run_heads(heads, &mut |_| Ok(()))?)
}

/// Emits the open windows.
pub fn flush(out: &mut Differences) -> Result<()> {
    let (store, watermark) = (out.cx.store, out.cx.watermark());
    let has_open = store.host.compare("open_windows", ">", 0);
    store.each_segment(
        &format!("{has_open} ORDER BY part, since"),
        &[],
        |key, segment| {
            let partition = store.partition_values(key)?;
            store.each_window(segment, |window| match window.is_complete(watermark) {
                true => Ok(()),
                false => out.flush(&partition, &window),
            })
        },
    )
}
