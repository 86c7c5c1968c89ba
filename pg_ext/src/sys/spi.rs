//! Prepared statements on SPI.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Oid};
use windrow_core::host::{RowSink, Scanner, Written};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::datum::{Codec, Datum};
use super::relation::Attribute;
use super::row_set::RowSet;
use super::snapshot::Snapshot;
use super::{catalog, memory, nodes, repeat, scan, text};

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

/// # Safety
/// `sql` is a C string.
pub(super) unsafe fn parse(sql: *const c_char) -> Result<*mut pg_sys::RawStmt> {
    // SAFETY: it takes a C string, and gives a list of statements.
    match unsafe { nodes::items(pg_sys::pg_parse_query(sql)) }[..] {
        [statement] => Ok(statement),
        _ => Err(Error::invalid(
            "a name or expression ends its statement early",
        )),
    }
}

/// The tree of a query's `WHERE`, as `nodeToString` prints it.
pub fn printed_condition(query: &str) -> Result<String> {
    // SAFETY: the statement is analysed with its own text, and a tree may be null.
    connected(|| unsafe {
        let query = text::to_c_string(query)?;
        let analyzed =
            pg_sys::parse_analyze_fixedparams(parse(query)?, query, null_mut(), 0, null_mut());
        let condition = (*analyzed)
            .jointree
            .as_ref()
            .map_or(null_mut(), |from| from.quals);
        text::take_c_string(pg_sys::nodeToString(condition.cast()))
    })
}

/// As [`connected`], where `body`'s statements can read `rows` as a table of this name and these columns.
pub fn connected_with_rows<R>(
    name: &'static CStr,
    columns: &[Attribute],
    rows: &[Value],
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    // SAFETY: the store and the relation that names it last as long as the connection is used.
    connected(|| unsafe {
        let store = pg_sys::tuplestore_begin_heap(false, false, pg_sys::work_mem);
        let mut relation = pg_sys::EphemeralNamedRelationData::default();
        relation.md.name = name.as_ptr().cast_mut();
        relation.md.tupdesc = Attribute::shape(columns);
        relation.md.enrtype = pg_sys::EphemeralNameRelationType::ENR_NAMED_TUPLESTORE;
        relation.reldata = store.cast();
        let mut set = RowSet::into_store(store, relation.md.tupdesc)?;
        rows.chunks(columns.len())
            .try_for_each(|row| set.put(row))?;
        pg_sys::SPI_register_relation(memory::place(pg_sys::CurrentMemoryContext, relation));
        let result = body();
        pg_sys::tuplestore_end(store);
        result
    })
}

impl Statement {
    /// Prepares exactly one statement, inside [`connected`]. Parameters get the types that their
    /// places call for.
    pub fn prepare(sql: &str, has_parameters: bool) -> Result<Self> {
        let sql = text::to_c_string(sql)?;
        let (mut types, mut count) = (null_mut::<Oid>(), 0);
        // SAFETY: the parser gets a C string and fills in `count` types, and SPI keeps a copy.
        unsafe {
            let statement = parse(sql)?;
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
            // Citus plans a query on several shards only with its parameters' values.
            let generic = match catalog::has_citus() {
                true => 0,
                false => pg_sys::CURSOR_OPT_GENERIC_PLAN,
            };
            let plan = pg_sys::SPI_prepare_cursor(
                sql,
                count,
                types,
                (generic | pg_sys::CURSOR_OPT_NO_SCROLL) as c_int,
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

    /// The columns of the result.
    pub fn attributes(&self) -> Vec<Attribute> {
        // SAFETY: the plan is live, and has the one source that `prepare` checked for.
        unsafe {
            let sources = pg_sys::SPI_plan_get_plan_sources(self.plan);
            let shape = (*nodes::items::<pg_sys::CachedPlanSource>(sources)[0]).resultDesc;
            if shape.is_null() {
                Vec::new()
            } else {
                Attribute::all(shape)
            }
        }
    }

    fn datums(&self, values: &[Value]) -> Result<Vec<Option<pg_sys::Datum>>> {
        assert_eq!(values.len(), self.parameters.len());
        (self
            .parameters
            .iter()
            .zip(values)
            .map(|(codec, value)| codec.datum(value)))
        .collect()
    }

    fn parameter_list(&self, values: &[Value]) -> Result<pg_sys::ParamListInfo> {
        let datums = self.datums(values)?;
        // An empty list would crash Citus.
        if datums.is_empty() {
            return Ok(null_mut());
        }
        // SAFETY: the list has room for the parameters, each of its type.
        unsafe {
            let list = pg_sys::makeParamList(datums.len() as c_int);
            let slots = (*list).params.as_mut_slice(datums.len());
            for (index, (slot, datum)) in slots.iter_mut().zip(datums).enumerate() {
                *slot = pg_sys::ParamExternData {
                    value: datum.unwrap_or(pg_sys::Datum::null()),
                    isnull: datum.is_none(),
                    pflags: pg_sys::PARAM_FLAG_CONST as u16,
                    ptype: pg_sys::SPI_getargtypeid(self.plan, index as c_int),
                };
            }
            Ok(list)
        }
    }

    /// Runs a query under the active snapshot, inside [`connected`].
    pub fn query(&self, values: &[Value], scanner: &mut dyn Scanner) -> Result<()> {
        let params = self.parameter_list(values)?;
        scan::receiving(scanner, |dest| {
            let options = pg_sys::SPIExecuteOptions {
                params,
                read_only: true,
                dest,
                ..Default::default()
            };
            // SAFETY: the plan is live, and the parameters are its own.
            check(unsafe { pg_sys::SPI_execute_plan_extended(self.plan, &raw const options) })
        })
    }

    /// As [`Statement::query`], for many rows. A cursor shows the plan before any of them is read.
    pub fn with_cursor<R>(
        &self,
        values: &[Value],
        body: impl FnOnce(scan::Cursor) -> Result<R>,
    ) -> Result<R> {
        let params = self.parameter_list(values)?;
        // SAFETY: while the cursor is pinned, no SQL that `body` runs can close it. After an `ERROR`
        // PostgreSQL does.
        unsafe {
            let cursor =
                pg_sys::SPI_cursor_open_with_paramlist(null_mut(), self.plan, params, true);
            pg_sys::PinPortal(cursor);
            let outcome = body(scan::Cursor::new(cursor));
            pg_sys::UnpinPortal(cursor);
            pg_sys::SPI_cursor_close(cursor);
            outcome
        }
    }

    /// Runs a query of one row for as long as `sink` says to go on, inside [`connected`].
    pub fn repeat(&self, sink: RowSink) -> Result<()> {
        // SAFETY: the plan is live, and has the one source that `prepare` checked for.
        unsafe {
            let sources = pg_sys::SPI_plan_get_plan_sources(self.plan);
            repeat::run(nodes::items(sources)[0], sink)
        }
    }

    /// Runs a statement that writes, inside [`connected`]. Without a pinned snapshot it takes a new one.
    pub fn execute(&self, values: &[Value], snapshot: Option<&Snapshot>) -> Result<Written> {
        let datums = self.datums(values)?;
        let nulls: Vec<_> = (datums
            .iter()
            .map(|datum| if datum.is_none() { b'n' } else { b' ' }))
        .collect();
        let mut datums: Vec<_> = (datums
            .iter()
            .map(|datum| datum.unwrap_or(pg_sys::Datum::null())))
        .collect();
        // SAFETY: there is a datum of the right type for each parameter, and the table of returned
        // rows has `numvals` of them, laid out by its descriptor.
        unsafe {
            let (datums, nulls) = (datums.as_mut_ptr(), nulls.as_ptr().cast());
            check(pg_sys::SPI_execute_snapshot(
                self.plan,
                datums,
                nulls,
                snapshot.map_or(null_mut(), Snapshot::pinned),
                null_mut(),
                false,
                true,
                0,
            ))?;
            let (count, mut rows) = (pg_sys::SPI_processed, Vec::new());
            if let Some(table) = pg_sys::SPI_tuptable.as_ref() {
                let codecs = Codec::of_columns(table.tupdesc)?;
                for tuple in (0..table.numvals as usize).map(|index| *table.vals.add(index)) {
                    let row = Datum::of_tuple(tuple, table.tupdesc, &codecs);
                    rows.push(row.into_iter().map(Datum::value).collect::<Result<_>>()?);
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
