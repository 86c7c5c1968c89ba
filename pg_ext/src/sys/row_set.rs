//! The rows of a set-returning function, handed over in a tuplestore.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, NodeTag, ReturnSetInfo, SetFunctionReturnMode};
use windrow_core::view::Sink;
use windrow_core::{Error, ErrorKind, Result, Value};

use super::call::{Call, Output, Returned};
use super::datum::Codec;
use super::memory::{self, Scratch};
use super::nodes::cast;
use super::relation::Attribute;

/// Makes `rows` the result of a function that `RETURNS TABLE`. Return what this returns.
pub fn give(call: &Call, rows: impl IntoIterator<Item = Vec<Value>>) -> Returned<'_> {
    let mut set = RowSet::begin(call)?;
    rows.into_iter().try_for_each(|row| set.put(&row))?;
    Ok(Output::NULL)
}

/// The types of the columns that the caller of a table function has declared.
pub fn declared_types(call: &Call) -> Vec<pg_sys::Oid> {
    // SAFETY: `resultinfo` is null or a node, and its descriptor is null or valid.
    unsafe {
        let request = cast::<ReturnSetInfo>((*call.fcinfo).resultinfo, NodeTag::T_ReturnSetInfo);
        let shape = request
            .map(|request| request.expectedDesc)
            .filter(|shape| !shape.is_null());
        let columns = shape.map(|shape| Attribute::all(shape)).unwrap_or_default();
        columns.iter().map(Attribute::type_oid).collect()
    }
}

/// The result of a function that `RETURNS TABLE`, filled a row at a time. It spills to disk, and
/// the function itself returns NULL.
pub struct RowSet<'call> {
    store: *mut pg_sys::Tuplestorestate,
    shape: pg_sys::TupleDesc,
    codecs: Vec<Codec>,
    datums: Vec<Datum>,
    nulls: Vec<bool>,
    /// Holds one row's datums.
    scratch: Scratch,
    call: PhantomData<&'call Call>,
}

impl<'call> RowSet<'call> {
    /// Starts the result, with no rows.
    pub fn begin(call: &'call Call) -> Result<Self> {
        // SAFETY: `resultinfo` is null or a node. The executor takes over the store and its
        // descriptor, which must be in the query's memory context.
        let (store, shape) = unsafe {
            let node = (*call.fcinfo).resultinfo;
            let request = pgrx::is_a(node, NodeTag::T_ReturnSetInfo)
                .then(|| &mut *node.cast::<ReturnSetInfo>())
                .filter(|request| {
                    allows(request, SetFunctionReturnMode::SFRM_Materialize)
                        && !request.expectedDesc.is_null()
                });
            let Some(request) = request else {
                let message = "a table function was called where no set of rows can stand";
                return Err(Error::new(ErrorKind::Unsupported, message));
            };
            let rewinds = allows(request, SetFunctionReturnMode::SFRM_Materialize_Random);
            memory::within((*request.econtext).ecxt_per_query_memory, || {
                request.returnMode = SetFunctionReturnMode::SFRM_Materialize;
                request.setDesc = pg_sys::CreateTupleDescCopy(request.expectedDesc);
                request.setResult = pg_sys::tuplestore_begin_heap(rewinds, false, pg_sys::work_mem);
            });
            (request.setResult, request.setDesc)
        };
        // SAFETY: both last as long as the query, and the context as long as the call.
        unsafe { memory::within(call.context, || Self::into_store(store, shape)) }
    }

    /// Adds rows to a store of the caller's.
    ///
    /// # Safety
    /// The store, the descriptor of its rows and the current memory context outlive the set.
    pub(super) unsafe fn into_store(
        store: *mut pg_sys::Tuplestorestate,
        shape: pg_sys::TupleDesc,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let codecs = unsafe { Codec::of_columns(shape) }?;
        Ok(Self {
            store,
            shape,
            datums: vec![Datum::null(); codecs.len()],
            nulls: vec![true; codecs.len()],
            codecs,
            scratch: Scratch::new("Windrow row"),
            call: PhantomData,
        })
    }

    /// Adds a row, with a value for each column.
    pub fn put(&mut self, row: &[Value]) -> Result<()> {
        if row.len() != self.codecs.len() {
            let message = format!(
                "{} columns are declared, and {} given",
                self.codecs.len(),
                row.len()
            );
            return Err(Error::new(ErrorKind::WrongType, message));
        }
        super::backend::check_for_interrupts();
        let add = || {
            for (index, (codec, value)) in self.codecs.iter().zip(row).enumerate() {
                let datum = codec.datum(value)?;
                self.nulls[index] = datum.is_none();
                self.datums[index] = datum.unwrap_or(Datum::null());
            }
            let (datums, nulls) = (self.datums.as_mut_ptr(), self.nulls.as_mut_ptr());
            // SAFETY: each datum has its column's type.
            unsafe { pg_sys::tuplestore_putvalues(self.store, self.shape, datums, nulls) };
            Ok(())
        };
        // SAFETY: the store copies the datums into its own context.
        unsafe { self.scratch.with(add) }
    }
}

impl Sink for RowSet<'_> {
    fn push(&mut self, row: &[Value]) -> Result<()> {
        self.put(row)
    }

    fn clear(&mut self) {
        // SAFETY: the store is live, and has not been read yet.
        unsafe { pg_sys::tuplestore_clear(self.store) }
    }
}

fn allows(request: &ReturnSetInfo, mode: SetFunctionReturnMode::Type) -> bool {
    request.allowedModes & mode as i32 != 0
}
