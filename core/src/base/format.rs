//! The versions of what is stored.

use super::codec::{Reader, Writer, damaged};
use crate::{Error, ErrorKind, Result};

/// One kind of stored thing. A release writes its latest version, and reads all earlier ones.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// The version that is written.
    pub latest: u32,
}

impl Format {
    /// The format whose latest version this is.
    pub const fn version(latest: u32) -> Self {
        Self { latest }
    }

    /// A version that was found, if this release can read it.
    ///
    /// # Errors
    /// If a later release wrote it.
    pub fn check(self, found: i64) -> Result<u32> {
        let Self { latest } = self;
        if (1..=latest.into()).contains(&found) {
            return Ok(found as u32);
        }
        let message =
            format!("it is stored in format version {found}, and version {latest} is expected");
        Err(Error::new(ErrorKind::Unsupported, message).with_hint(
            "Upgrade Windrow to the release that wrote it, or remove it with wr_drop and create it again.",
        ))
    }

    /// Starts bytes that are to be [`sealed`] and stored.
    pub fn writer(self) -> Writer {
        let mut writer = Writer::new();
        writer.unsigned(self.latest.into());
        writer
    }

    /// The version of such bytes, and what lies between that and the checksum.
    ///
    /// # Errors
    /// If they are damaged, or a later release wrote them.
    pub fn reader(self, bytes: &[u8]) -> Result<(u32, Reader<'_>)> {
        let (contents, checksum) = bytes
            .split_last_chunk()
            .ok_or_else(|| damaged("cut short"))?;
        if crc32fast::hash(contents) != u32::from_le_bytes(*checksum) {
            return Err(damaged("a wrong checksum"));
        }
        let mut reader = Reader::new(contents);
        Ok((self.check(reader.unsigned()? as i64)?, reader))
    }
}

/// Ends bytes with a checksum.
pub fn sealed(mut writer: Writer) -> Vec<u8> {
    writer.raw(&crc32fast::hash(writer.as_bytes()).to_le_bytes());
    writer.into_bytes()
}
