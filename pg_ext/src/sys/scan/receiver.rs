//! Hands a query's rows to the core as the executor makes them.

use std::ffi::c_int;

use pgrx::pg_sys::{self, Datum, DestReceiver, TupleTableSlot};
use windrow_core::host::{Scanner, Stored, StoredRow};
use windrow_core::{Result, Value};

use crate::sys::datum::Codec;
use crate::sys::error;
use crate::sys::memory::Scratch;

/// One of a query's columns, and its place among a row's datums.
#[derive(Clone, Copy)]
pub struct Source {
    pub codec: Codec,
    pub place: usize,
}

/// A row as PostgreSQL takes it apart.
pub struct Datums<'a> {
    sources: &'a [Source],
    datums: *const Datum,
    nulls: *const bool,
}

impl<'a> Datums<'a> {
    /// # Safety
    /// Whenever it is read, each source's place holds NULL or a datum of the source's type.
    #[inline]
    pub unsafe fn new(sources: &'a [Source], datums: *const Datum, nulls: *const bool) -> Self {
        Self {
            sources,
            datums,
            nulls,
        }
    }

    #[inline(always)]
    fn datum(&self, Source { place, .. }: &Source) -> Option<Datum> {
        // SAFETY: the promise made to `new`.
        unsafe { (!*self.nulls.add(*place)).then(|| *self.datums.add(*place)) }
    }
}

impl StoredRow for Datums<'_> {
    #[inline(always)]
    fn get(&self, column: usize) -> Stored<'_> {
        let source = &self.sources[column];
        // SAFETY: the promise made to `new`.
        unsafe { source.codec.stored(self.datum(source)) }
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn prefetch(address: *const i64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every such processor has the instruction, and it takes any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}

/// Makes values of the rows that cannot go straight into a batch.
pub struct Delivery<'a> {
    pub scanner: &'a mut dyn Scanner,
    row: Vec<Value>,
    /// Takes the garbage of one row.
    scratch: Scratch,
}

impl<'a> Delivery<'a> {
    pub fn to(scanner: &'a mut dyn Scanner) -> Self {
        Self {
            scanner,
            row: Vec::new(),
            scratch: Scratch::new("Windrow source row"),
        }
    }

    /// Gives a row to the scanner, and says whether to go on.
    pub fn take(&mut self, datums: &Datums) -> Result<bool> {
        if self.row.len() < datums.sources.len() {
            self.row.resize(datums.sources.len(), Value::Null);
        }
        let take = || {
            for (source, target) in datums.sources.iter().zip(&mut self.row) {
                // SAFETY: each datum is of its codec's type.
                unsafe { source.codec.read(datums.datum(source), target) }?;
            }
            self.scanner.take(&mut self.row)
        };
        // SAFETY: the values own their memory.
        unsafe { self.scratch.with(take) }
    }
}

#[repr(C)]
struct Receiver<'a> {
    base: DestReceiver,
    sources: Vec<Source>,
    delivery: Delivery<'a>,
    outcome: Result<()>,
}

/// Gives `scanner` the rows that the executor sends to the receiver which `run` is lent.
pub fn receiving(
    scanner: &mut dyn Scanner,
    run: impl FnOnce(*mut DestReceiver) -> Result<()>,
) -> Result<()> {
    let mut receiver = Receiver {
        base: DestReceiver {
            receiveSlot: Some(receive),
            rStartup: Some(start),
            rShutdown: Some(nothing),
            rDestroy: Some(nothing),
            // Any but `DestSPI` and `DestNone`, which SPI takes for its own.
            mydest: pg_sys::CommandDest::DestTuplestore,
        },
        sources: Vec::new(),
        delivery: Delivery::to(scanner),
        outcome: Ok(()),
    };
    run((&raw mut receiver).cast())?;
    receiver.outcome
}

impl Receiver<'_> {
    /// # Safety
    /// The slot holds a row of the shape that `start` saw.
    #[inline]
    unsafe fn take(&mut self, slot: *mut TupleTableSlot) -> Result<bool> {
        let width = self.sources.len();
        // SAFETY: the caller's promise; the slot's arrays are filled before they are read.
        let row = unsafe {
            if ((*slot).tts_nvalid as usize) < width {
                pg_sys::slot_getsomeattrs_int(slot, width as c_int);
            }
            Datums::new(&self.sources, (*slot).tts_values, (*slot).tts_isnull)
        };
        let appender = self.delivery.scanner.appender();
        match appender.is_some_and(|mut appender| appender.append(&row)) {
            true => Ok(true),
            false => self.delivery.take(&row),
        }
    }
}

unsafe extern "C-unwind" fn start(receiver: *mut DestReceiver, _: c_int, shape: pg_sys::TupleDesc) {
    // SAFETY: `receiving` passed a `Receiver`, and the executor a valid descriptor.
    unsafe {
        error::guard(|| {
            let codecs = Codec::of_columns(shape)?.into_iter().enumerate();
            let sources = codecs.map(|(place, codec)| Source { codec, place });
            (*receiver.cast::<Receiver>()).sources = sources.collect();
            Ok(())
        });
    }
}

unsafe extern "C-unwind" fn receive(
    slot: *mut TupleTableSlot,
    receiver: *mut DestReceiver,
) -> bool {
    // SAFETY: `receiving` passed a `Receiver`.
    unsafe {
        error::guard(|| {
            let receiver = &mut *receiver.cast::<Receiver>();
            let goes_on = receiver.outcome.is_ok()
                && receiver.take(slot).unwrap_or_else(|error| {
                    receiver.outcome = Err(error);
                    false
                });
            Ok(goes_on)
        })
    }
}

unsafe extern "C-unwind" fn nothing(_: *mut DestReceiver) {}
