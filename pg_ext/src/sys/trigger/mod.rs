//! What a trigger is told.

mod ahead;
mod copier;
mod route;

use pgrx::pg_sys::{self, CommandId, NodeTag, Oid, TransactionId};
use windrow_core::Result;

pub use copier::Copier;
pub use route::{Destination, LEADING_TYPES, Routes};

use super::call::{Call, Output};
use super::nodes::Node;
use super::text;

/// Why a trigger was called.
#[derive(Clone, Copy)]
pub struct Event<'call> {
    call: &'call Call,
    data: &'call pg_sys::TriggerData,
    trigger: &'call pg_sys::Trigger,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Insert,
    Delete,
    Update,
    /// Anything that fires once for a statement.
    Statement,
}

/// Which of an event's rows is meant.
pub enum Version {
    /// The row that was inserted, deleted or replaced.
    Affected,
    /// What an update made of it.
    Updated,
    Neither,
}

/// A transaction, and one of its commands.
pub type Command = (TransactionId, CommandId);

impl<'call> Event<'call> {
    #[inline]
    pub fn of(call: &'call Call) -> Option<Self> {
        // SAFETY: that is the tag's type, and the executor keeps it and the trigger through the call.
        unsafe {
            let data = &*call.circumstance::<pg_sys::TriggerData>(NodeTag::T_TriggerData)?;
            Some(Self {
                call,
                data,
                trigger: &*data.tg_trigger,
            })
        }
    }

    /// The result of an `AFTER` trigger.
    #[inline]
    pub fn done(self) -> Output<'call> {
        // SAFETY: any trigger may return a null pointer.
        unsafe { Output::new(pg_sys::Datum::null()) }
    }

    #[inline]
    pub fn operation(self) -> Operation {
        match self.data.tg_event & pg_sys::TRIGGER_EVENT_OPMASK {
            _ if self.data.tg_trigtuple.is_null() => Operation::Statement,
            pg_sys::TRIGGER_EVENT_INSERT => Operation::Insert,
            pg_sys::TRIGGER_EVENT_DELETE => Operation::Delete,
            _ => Operation::Update,
        }
    }

    #[inline]
    fn is_after(self) -> bool {
        self.data.tg_event & pg_sys::TRIGGER_EVENT_TIMINGMASK == pg_sys::TRIGGER_EVENT_AFTER
    }

    #[inline]
    pub fn table(self) -> Oid {
        // SAFETY: the table is open.
        unsafe { (*self.data.tg_relation).rd_id }
    }

    fn trigger(self) -> Oid {
        self.trigger.tgoid
    }

    pub fn trigger_name(self) -> Result<String> {
        // SAFETY: it is a C string.
        unsafe { text::from_c_string(self.trigger.tgname) }
    }

    #[inline]
    pub fn has_arguments(self) -> bool {
        self.trigger.tgnargs > 0
    }

    /// Lends the trigger's `WHEN`, if it has one.
    pub fn with_condition<R>(self, body: impl FnOnce(Node<'_>) -> R) -> Option<R> {
        let printed = Some(self.trigger.tgqual).filter(|printed| !printed.is_null())?;
        // SAFETY: a condition is a printed expression.
        Some(body(unsafe { Node::new(pg_sys::stringToNode(printed)) }))
    }

    /// The command that inserted the row, or that deleted it in order to move it to another
    /// partition, if that is what happened.
    pub fn inserted_or_moved_by(self) -> Option<Command> {
        // SAFETY: an `AFTER` trigger has the stored row, which this transaction has just changed.
        unsafe {
            let row = self.data.tg_trigtuple.as_ref()?.t_data;
            let is_moved = u32::from((*row).t_ctid.ip_posid) == pg_sys::MovedPartitionsOffsetNumber;
            let command = match self.operation() {
                _ if !self.is_after() => return None,
                Operation::Insert => pg_sys::HeapTupleHeaderGetCmin(row),
                _ if is_moved => pg_sys::HeapTupleHeaderGetCmax(row),
                _ => return None,
            };
            Some((pg_sys::GetTopTransactionIdIfAny(), command))
        }
    }

    /// The command that made an update, and about how many bytes of its table the new row takes.
    #[inline]
    pub fn update(self) -> Option<(Command, u64)> {
        // SAFETY: an `AFTER` trigger has the stored row, which this transaction has just made.
        unsafe {
            let row = (self.data.tg_newtuple.as_ref()).filter(|_| self.is_after())?;
            let command = pg_sys::HeapTupleHeaderGetCmin(row.t_data);
            let size = row.t_len.next_multiple_of(8) as usize + size_of::<pg_sys::ItemIdData>();
            Some(((pg_sys::GetTopTransactionIdIfAny(), command), size as u64))
        }
    }
}
