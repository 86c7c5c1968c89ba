//! Makes the stream's table hold just what the segments say, whatever it held.

use super::Stream;
use super::check::Expected;
use super::publish::Publisher;
use crate::engine::ClosedWindow;
use crate::{Result, Value};

/// A window's partition, the window, and its row.
type Take<'a> =
    &'a mut dyn FnMut(&mut Publisher, &[Value], &ClosedWindow, Vec<Value>) -> Result<()>;

impl Stream<'_> {
    /// Retracts the rows that should not be there at a watermark, and gives those that are missing.
    pub(super) fn reconcile(
        &self,
        publisher: &mut Publisher,
        watermark: i64,
        missing: Take,
    ) -> Result<()> {
        let mut expected = Expected::new(self);
        self.each_shown(publisher, watermark, &mut |_, _, _, row| expected.add(row))?;
        for row in expected.take_table()? {
            publisher.retract(row)?;
        }
        publisher.write()?;
        self.each_shown(
            publisher,
            watermark,
            &mut |publisher, partition, window, row| match expected.take(row.clone())? {
                true => missing(publisher, partition, window, row),
                false => Ok(()),
            },
        )?;
        publisher.write()
    }

    fn each_shown(&self, publisher: &mut Publisher, watermark: i64, take: Take) -> Result<()> {
        let all = "since IS NOT NULL ORDER BY part, since";
        self.each_segment(all, &[], |key, segment| {
            let partition = self.partition_values(key)?;
            self.each_window(segment, |window| {
                let row = publisher.shown(&partition, &window, watermark)?;
                row.map_or(Ok(()), |row| take(publisher, &partition, &window, row))
            })
        })
    }
}
