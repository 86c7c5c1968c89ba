//! One partition of a view that is being read.

use crate::base::codec::{Reader, Writer};
use crate::engine::Partition;
use crate::host::Reads;
use crate::model::{Plan, Work};
use crate::{Result, Value};

/// A larger state would take longer to pack than its few rows take to add.
const MOST_PACKED_BYTES: usize = 1024;

/// Among very many partitions, each rests as bytes, which take an eighth of the memory.
pub enum ViewPartition {
    /// The name, and then the checkpoint.
    Packed(Box<[u8]>),
    Open(Box<Open>),
}

pub struct Open {
    key: Box<[u8]>,
    pub values: Vec<Value>,
    pub state: Partition,
    stays_open: bool,
}

impl ViewPartition {
    /// One that has had no row.
    pub fn new(key: &[u8]) -> Self {
        let mut writer = Writer::new();
        writer.bytes(key);
        Self::Packed(writer.as_bytes().into())
    }

    #[inline]
    pub fn open(&mut self, host: &dyn Reads, plan: &Plan) -> Result<&mut Open> {
        if let Self::Packed(bytes) = self {
            *self = Self::Open(Open::unpack(host, plan, bytes)?);
        }
        match self {
            Self::Open(open) => Ok(open),
            Self::Packed(_) => unreachable!("it has just been opened"),
        }
    }

    pub fn into_open(self, host: &dyn Reads, plan: &Plan) -> Result<Box<Open>> {
        match self {
            Self::Packed(bytes) => Open::unpack(host, plan, &bytes),
            Self::Open(open) => Ok(open),
        }
    }

    /// Packs it if that pays, by way of `writer`.
    pub fn pack(&mut self, plan: &Plan, writer: &mut Writer) {
        let Self::Open(open) = self else {
            return;
        };
        if open.stays_open {
            return;
        }
        match (open.pack(plan, writer)).filter(|packed| packed.len() <= MOST_PACKED_BYTES) {
            Some(packed) => *self = Self::Packed(packed.into()),
            None => open.stays_open = true,
        }
    }

    /// What it would be packed as, however large that is.
    pub fn packed(&self, plan: &Plan) -> Option<Box<[u8]>> {
        match self {
            Self::Packed(packed) => Some(packed.clone()),
            Self::Open(open) => open.pack(plan, &mut Writer::new()).map(Box::from),
        }
    }
}

impl Open {
    /// `None` if it holds a value of an engine's own type, as not every one can read what it prints.
    fn pack<'w>(&self, plan: &Plan, writer: &'w mut Writer) -> Option<&'w [u8]> {
        writer.clear();
        writer.bytes(&self.key);
        self.state.write(plan, writer);
        writer.foreign_type().is_none().then(|| writer.as_bytes())
    }

    fn unpack(host: &dyn Reads, plan: &Plan, bytes: &[u8]) -> Result<Box<Self>> {
        let mut reader = Reader::new(bytes);
        let key = reader.bytes()?;
        // A checkpoint forgets how slices were combined, which the roundings of such SQL could show.
        let is_custom = |work: &Work| matches!(work, Work::Custom { .. });
        Ok(Box::new(Self {
            key: key.into(),
            values: plan.partition_values(host.reader(key))?,
            state: Partition::read(plan, &mut host.reader(reader.rest()).trusting())?,
            stays_open: plan.aggregates.iter().any(|field| is_custom(&field.work)),
        }))
    }
}
