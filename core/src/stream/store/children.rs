//! What a stream remembers of its source's partitions or chunks. It is a part of the progress.

use std::collections::BTreeMap;
use std::ops::Range;

use super::progress::Digest;
use crate::Result;
use crate::base::codec::{Reader, Writer};

/// One child, as the last refresh saw it.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// The digest of its [state](crate::host::Child::state), unless that could not be relied on.
    pub state: Option<Digest>,
    /// All rows that the stream has taken from it lie in this range. `None` if there were none.
    pub times: Option<Range<i64>>,
}

/// By their numbers.
pub type Children = BTreeMap<i64, Known>;

pub(super) fn write(children: &Children, writer: &mut Writer) {
    writer.length(children.len());
    for (id, Known { state, times }) in children {
        let times = times.clone().unwrap_or_default();
        writer.signed(*id);
        writer.bytes(state.as_ref().map_or(&[], |state| state));
        writer.signed(times.start);
        writer.signed(times.end);
    }
}

pub(super) fn read(reader: &mut Reader) -> Result<Children> {
    reader.list(|reader| {
        let (id, state) = (reader.signed()?, reader.bytes()?.try_into().ok());
        let times = Some(reader.signed()?..reader.signed()?).filter(|times| !times.is_empty());
        Ok((id, Known { state, times }))
    })
}
