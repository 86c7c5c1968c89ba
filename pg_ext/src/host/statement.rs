//! Prepared statements on SPI, whose rows go straight to the core as the executor makes them.

use std::ffi::c_int;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, DestReceiver, Oid, TupleTableSlot};
use pgrx::{PgMemoryContexts, PgTupleDesc};
use windrow_core::host::{Scanner, Stored, Written};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::datum::Codec;
use crate::{nodes, text};

/// A statement with its one plan for all parameters.
pub struct Statement {
    plan: pg_sys::SPIPlanPtr,
    parameters: Vec<Codec>,
}

/// Runs `body` inside its own connection to SPI, whose memory goes when it ends. After an `ERROR`
/// PostgreSQL closes the connection.
pub fn connected<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    // SAFETY: connections nest, and each is finished once.
    unsafe {
        pg_sys::SPI_connect();
        let outcome = body();
        pg_sys::SPI_finish();
        outcome
    }
}

fn check(code: c_int) -> Result<()> {
    match code {
        0.. => Ok(()),
        _ => Err(Error::new(
            ErrorKind::Internal,
            format!("SPI failed with code {code}"),
        )),
    }
}

/// The types of a descriptor's columns.
///
/// # Safety
/// `shape` is valid.
pub unsafe fn codecs(shape: pg_sys::TupleDesc) -> Result<Vec<Codec>> {
    // SAFETY: the caller's promise; this view of the descriptor releases nothing.
    let columns = unsafe { PgTupleDesc::from_pg_unchecked(shape) };
    columns
        .iter()
        .map(|column| Codec::of(column.atttypid))
        .collect()
}

impl Statement {
    /// Prepares exactly one statement, inside [`connected`]. Parameters get the types that their
    /// places call for.
    pub fn prepare(sql: &str, has_parameters: bool) -> Result<Self> {
        let sql = text::to_c_string(sql)?;
        let (mut types, mut count) = (null_mut::<Oid>(), 0);
        // SAFETY: the parser gets a C string and fills in `count` types, and SPI keeps a copy.
        unsafe {
            let [statement] = nodes::items(pg_sys::pg_parse_query(sql))[..] else {
                return Err(Error::invalid(
                    "a name or expression ends its statement early",
                ));
            };
            if has_parameters {
                pg_sys::parse_analyze_varparams(
                    statement,
                    sql,
                    &raw mut types,
                    &raw mut count,
                    null_mut(),
                );
            }
            let parameters = (0..count as usize).map(|index| Codec::of(*types.add(index)));
            let parameters = parameters.collect::<Result<_>>()?;
            let plan = pg_sys::SPI_prepare_cursor(
                sql,
                count,
                types,
                pg_sys::CURSOR_OPT_GENERIC_PLAN as c_int,
            );
            check(pg_sys::SPI_keepplan(plan))?;
            Ok(Self { plan, parameters })
        }
    }

    /// Whether nothing that it depends on has changed since it was prepared.
    pub fn is_valid(&self) -> bool {
        // SAFETY: the plan is live.
        unsafe { pg_sys::SPI_plan_is_valid(self.plan) }
    }

    /// The columns of the result, valid while the statement lives.
    pub fn shape(&self) -> pg_sys::TupleDesc {
        // SAFETY: the plan is live, and has the one source that `prepare` checked for.
        unsafe {
            let sources = pg_sys::SPI_plan_get_plan_sources(self.plan);
            (*nodes::items::<pg_sys::CachedPlanSource>(sources)[0]).resultDesc
        }
    }

    fn datums(&self, values: &[Value]) -> Result<Vec<Option<Datum>>> {
        assert_eq!(values.len(), self.parameters.len());
        (self
            .parameters
            .iter()
            .zip(values)
            .map(|(codec, value)| codec.datum(value)))
        .collect()
    }

    /// Runs a query under the active snapshot, inside [`connected`].
    pub fn query(&self, values: &[Value], scanner: &mut dyn Scanner) -> Result<()> {
        let datums = self.datums(values)?;
        let mut receiver = Receiver {
            base: DestReceiver {
                receiveSlot: Some(receive),
                rStartup: Some(start),
                rShutdown: Some(nothing),
                rDestroy: Some(nothing),
                // Any but `DestSPI` and `DestNone`, which SPI takes for its own.
                mydest: pg_sys::CommandDest::DestTuplestore,
            },
            codecs: Vec::new(),
            row: Vec::new(),
            scratch: PgMemoryContexts::new("Windrow source row"),
            glances: scanner.glances(),
            stored: Vec::new(),
            scanner,
            outcome: Ok(()),
        };
        // SAFETY: the list has room for the parameters, each of its type, and the receiver
        // outlives the query.
        unsafe {
            let list = pg_sys::makeParamList(datums.len() as c_int);
            let slots = (*list).params.as_mut_slice(datums.len());
            for (index, (slot, datum)) in slots.iter_mut().zip(datums).enumerate() {
                *slot = pg_sys::ParamExternData {
                    value: datum.unwrap_or(Datum::null()),
                    isnull: datum.is_none(),
                    pflags: pg_sys::PARAM_FLAG_CONST as u16,
                    ptype: pg_sys::SPI_getargtypeid(self.plan, index as c_int),
                };
            }
            let options = pg_sys::SPIExecuteOptions {
                params: list,
                read_only: true,
                dest: (&raw mut receiver).cast(),
                ..Default::default()
            };
            check(pg_sys::SPI_execute_plan_extended(
                self.plan,
                &raw const options,
            ))?;
        }
        receiver.outcome
    }

    /// Runs a statement that writes, inside [`connected`]. A null `snapshot` takes a new one.
    pub fn execute(&self, values: &[Value], snapshot: pg_sys::Snapshot) -> Result<Written> {
        let datums = self.datums(values)?;
        let nulls: Vec<_> = (datums
            .iter()
            .map(|datum| if datum.is_none() { b'n' } else { b' ' }))
        .collect();
        let mut datums: Vec<_> =
            (datums.iter().map(|datum| datum.unwrap_or(Datum::null()))).collect();
        // SAFETY: there is a datum of the right type for each parameter, and the table of returned
        // rows has `numvals` of them, laid out by its descriptor.
        unsafe {
            let (datums, nulls) = (datums.as_mut_ptr(), nulls.as_ptr().cast());
            check(pg_sys::SPI_execute_snapshot(
                self.plan,
                datums,
                nulls,
                snapshot,
                null_mut(),
                false,
                true,
                0,
            ))?;
            let (count, mut rows) = (pg_sys::SPI_processed, Vec::new());
            if let Some(table) = pg_sys::SPI_tuptable.as_ref() {
                let codecs = codecs(table.tupdesc)?;
                for tuple in (0..table.numvals as usize).map(|index| *table.vals.add(index)) {
                    let value = |(codec, number): (&Codec, c_int)| {
                        let mut is_null = false;
                        let datum =
                            pg_sys::SPI_getbinval(tuple, table.tupdesc, number, &raw mut is_null);
                        codec.value((!is_null).then_some(datum))
                    };
                    rows.push(codecs.iter().zip(1..).map(value).collect::<Result<_>>()?);
                }
            }
            Ok(Written { count, rows })
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: the plan was kept, and is not used again.
        unsafe { pg_sys::SPI_freeplan(self.plan) };
    }
}

#[repr(C)]
struct Receiver<'a> {
    base: DestReceiver,
    codecs: Vec<Codec>,
    row: Vec<Value>,
    /// Takes the garbage of one row.
    scratch: PgMemoryContexts,
    scanner: &'a mut dyn Scanner,
    glances: bool,
    /// Holds one row, and only while the slot does.
    stored: Vec<Stored<'a>>,
    outcome: Result<()>,
}

impl Receiver<'_> {
    /// # Safety
    /// The slot holds a row of the shape that `start` saw.
    #[inline]
    unsafe fn take(&mut self, slot: *mut TupleTableSlot) -> Result<bool> {
        let width = self.codecs.len();
        // SAFETY: the caller's promise; the slot's arrays are filled before they are read.
        unsafe {
            if ((*slot).tts_nvalid as usize) < width {
                pg_sys::slot_getsomeattrs_int(slot, width as c_int);
            }
            let (datums, nulls) = ((*slot).tts_values, (*slot).tts_isnull);
            let datum = |index| (!*nulls.add(index)).then(|| *datums.add(index));
            if self.glances {
                self.stored.clear();
                (self.stored).extend(
                    self.codecs
                        .iter()
                        .enumerate()
                        .map(|(index, codec)| codec.glance(datum(index))),
                );
                if self.scanner.glance(&self.stored) {
                    return Ok(true);
                }
            }
            if self.row.len() < width {
                self.row.resize(width, Value::Null);
            }
            for (index, (codec, target)) in self.codecs.iter().zip(&mut self.row).enumerate() {
                codec.read(datum(index), target)?;
            }
        }
        self.scanner.take(&mut self.row)
    }
}

unsafe extern "C-unwind" fn start(receiver: *mut DestReceiver, _: c_int, shape: pg_sys::TupleDesc) {
    // SAFETY: `query` passed a `Receiver`, and the executor a valid descriptor.
    unsafe {
        pg_sys::panic::pgrx_extern_c_guard(|| {
            let receiver = &mut *receiver.cast::<Receiver>();
            receiver.outcome = codecs(shape).map(|codecs| receiver.codecs = codecs);
        });
    }
}

unsafe extern "C-unwind" fn receive(
    slot: *mut TupleTableSlot,
    receiver: *mut DestReceiver,
) -> bool {
    // SAFETY: `query` passed a `Receiver`. Nothing in the scratch context outlives the row.
    unsafe {
        crate::error::guard(|| {
            let receiver = &mut *receiver.cast::<Receiver>();
            if receiver.outcome.is_err() {
                return Ok(false);
            }
            let scratch = receiver.scratch.value();
            let outer = (&raw mut pg_sys::CurrentMemoryContext).replace(scratch);
            let taken = receiver.take(slot);
            pg_sys::CurrentMemoryContext = outer;
            if !(*scratch).isReset {
                pg_sys::MemoryContextReset(scratch);
            }
            taken.or_else(|error| {
                receiver.outcome = Err(error);
                Ok(false)
            })
        })
    }
}

unsafe extern "C-unwind" fn nothing(_: *mut DestReceiver) {}
