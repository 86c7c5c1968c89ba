//! Text that is not UTF-8, which SQLite stores unchecked. A query passes it on as a value, so that
//! it spoils only its own row.

use std::cmp::Ordering;

use super::{Foreign, ForeignType, Value};
use crate::{Error, ErrorKind, Result};

const NAME: &str = "malformed text";

#[derive(Debug)]
struct MalformedText;

impl ForeignType for MalformedText {
    fn name(&self) -> &str {
        NAME
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Option<Ordering> {
        Some(a.cmp(b))
    }

    fn text(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).into_owned()
    }

    fn elements(&self, _: &[u8]) -> Result<Option<Vec<Value>>> {
        Ok(None)
    }
}

impl Value {
    /// Text that is not UTF-8. It prints with U+FFFD in place of each fault.
    #[doc(hidden)]
    #[cold]
    pub fn malformed(text: &[u8]) -> Self {
        Self::Foreign(Box::new(Foreign {
            kind: &MalformedText,
            bytes: text.into(),
        }))
    }

    #[inline]
    pub(crate) fn is_malformed(&self) -> bool {
        matches!(self, Self::Foreign(foreign) if foreign.kind.name() == NAME)
    }

    #[inline]
    pub(crate) fn check_encoding(&self) -> Result<()> {
        match self.is_malformed() {
            true => Err(self.not_utf8()),
            false => Ok(()),
        }
    }

    /// The error for what [`Value::malformed`] gave.
    #[doc(hidden)]
    #[cold]
    pub fn not_utf8(&self) -> Error {
        let shown = Self::from(self.to_string()).quoted();
        let message = format!("{shown} is not valid UTF-8");
        Error::new(ErrorKind::InvalidText, message)
            .with_hint("Convert the file to UTF-8, as with iconv, and import it again.")
    }
}
