//! A list of records that moves to a temporary file when it grows large.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek, Write};

use crate::Result;

const MOST_BYTES_IN_MEMORY: usize = 4 << 20;

/// Makes a file that goes away when it is closed.
pub type NewFile<'a> = &'a dyn Fn() -> Result<File>;

/// Records of bytes, to be read back in the order in which they were written.
#[derive(Debug, Default)]
pub struct Spool {
    buffer: Vec<u8>,
    file: Option<File>,
}

impl Spool {
    /// Adds one record, which is `parts` end to end.
    pub fn push(&mut self, new_file: NewFile, parts: &[&[u8]]) -> Result<()> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        super::memory::admit(length);
        self.buffer.extend((length as u64).to_le_bytes());
        parts.iter().for_each(|part| self.buffer.extend(*part));
        if self.buffer.len() >= MOST_BYTES_IN_MEMORY {
            self.spill(new_file)?;
        }
        Ok(())
    }

    /// Moves what is in memory to the file.
    pub fn spill(&mut self, new_file: NewFile) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(new_file()?),
        };
        file.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }

    /// Ends the writing.
    pub fn finish(self) -> Result<Records> {
        let source: Box<dyn Source> = match self.file {
            None => Box::new(Cursor::new(self.buffer)),
            Some(mut file) => {
                file.write_all(&self.buffer)?;
                file.rewind()?;
                Box::new(BufReader::with_capacity(64 << 10, file))
            }
        };
        let record = Vec::new();
        Ok(Records { source, record })
    }
}

trait Source: BufRead + Seek {}

impl<T: BufRead + Seek> Source for T {}

/// Reads a [`Spool`] back.
pub struct Records {
    source: Box<dyn Source>,
    record: Vec<u8>,
}

impl Records {
    /// Moves to the next record, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        if self.source.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let mut length = [0; 8];
        self.source.read_exact(&mut length)?;
        self.record.resize(u64::from_le_bytes(length) as usize, 0);
        self.source.read_exact(&mut self.record)?;
        Ok(true)
    }

    /// The record that [`Records::advance`] moved to.
    pub fn record(&self) -> &[u8] {
        &self.record
    }

    /// Goes back to before the first record.
    pub fn rewind(&mut self) -> Result<()> {
        Ok(self.source.rewind()?)
    }
}
