//! The rows of a frame that are not needed until it moves, packed and in the end on disk.

use std::io::{Read, Seek, Write};

use tempfile::SpooledTempFile;

use super::{Accumulator, Settings};
use crate::Result;
use crate::base::codec::{Reader, Writer};
use crate::base::memory;

const BYTES_IN_MEMORY: usize = 8 << 20;

/// Consecutive rows, of which the last covers the others.
pub(super) struct Run<A> {
    /// The accumulator of the last row.
    pub accumulator: A,
    pub rows: u64,
}

#[derive(Default)]
pub(super) struct Shelf {
    file: Option<SpooledTempFile>,
}

impl Shelf {
    pub fn is_empty(&self) -> bool {
        self.file.is_none()
    }

    pub fn put<A: Accumulator>(&mut self, runs: impl Iterator<Item = Run<A>>) -> Result<()> {
        let mut writer = Writer::new();
        for run in runs {
            writer.unsigned(run.rows);
            run.accumulator.write(&mut writer);
        }
        let file = self
            .file
            .get_or_insert_with(|| SpooledTempFile::new(BYTES_IN_MEMORY));
        Ok(file.write_all(writer.as_bytes())?)
    }

    /// Empties the shelf. The runs come in the order in which they were put.
    pub fn take<A: Accumulator>(&mut self, settings: Settings) -> Result<Vec<Run<A>>> {
        let (mut bytes, mut runs) = (Vec::new(), Vec::new());
        if let Some(mut file) = self.file.take() {
            memory::admit(file.stream_position()? as usize);
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
        }
        let mut reader = Reader::new(&bytes);
        while !reader.rest().is_empty() {
            let rows = reader.unsigned()?;
            let accumulator = A::read(settings, &mut reader)?;
            memory::push(&mut runs, Run { accumulator, rows });
        }
        Ok(runs)
    }
}
