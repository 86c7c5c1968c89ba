//! The virtual table behind a view.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};

use rusqlite::vtab::{
    Context, CreateVTab, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConfig,
    VTabConnection, VTabCursor, VTabKind,
};
use rusqlite::{Connection, ffi};
use windrow_core::base::sql::{self, Name};
use windrow_core::base::{Class, Column};
use windrow_core::host::{Host, StoredView};
use windrow_core::model::{Definition, Plan};
use windrow_core::view::{self, Equality, SpooledRows};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::{error, host, value};

/// How deep views may read views. One that reads itself would otherwise exhaust the stack.
const DEEPEST_NESTING: u32 = 32;
/// A join asks again for each of its rows. After so many scans it gets all the windows, once.
const MOST_SCANS: u32 = 8;
const FULL_COST: f64 = 1e9;
/// Above half the full cost, so that SQLite never joins the results of an `OR` by their rowids.
const NARROWED_COST: f64 = 0.9 * FULL_COST;

thread_local! {
    static NESTING: Cell<u32> = const { Cell::new(0) };
}

pub fn register(db: &Connection) -> Result<()> {
    const MODULE: Module<Table> = Module::read_only_module();
    (db.create_module(host::MODULE, &MODULE, None)).map_err(error::from_sqlite)
}

#[repr(C)]
struct Table {
    base: ffi::sqlite3_vtab,
    db: Connection,
    name: Name,
    /// A view that cannot be run still connects, so that it can be dropped.
    view: Result<(Plan, StoredView)>,
}

fn load(name: &Name, arguments: &[&[u8]]) -> Result<(Plan, StoredView)> {
    let arguments = String::from_utf8_lossy(&arguments.join(&b',')).into_owned();
    let stored = host::stored_view_from(name, &arguments).ok_or_else(|| {
        Error::invalid("these are not a view's arguments").with_hint("Call wr_create_view.")
    })?;
    Ok((
        Plan::new(Definition::parse(&stored.definition)?, &name.schema)?,
        stored,
    ))
}

// SAFETY: `Table` is `repr(C)` and starts with `sqlite3_vtab`.
unsafe impl<'table> VTab<'table> for Table {
    type Aux = ();
    type Cursor = Cursor<'table>;

    fn connect(
        connection: &mut VTabConnection,
        _: Option<&()>,
        _module: &[u8],
        schema: &[u8],
        table: &[u8],
        arguments: &[&[u8]],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        // It runs only what ordinary views in the same file hold.
        connection.config(VTabConfig::Innocuous)?;
        let [schema, name] = [schema, table].map(|part| String::from_utf8_lossy(part).into_owned());
        let name = Name { schema, name };
        // SAFETY: a connection outlives its tables, and a borrowed handle is not closed.
        let db = unsafe { Connection::from_handle(connection.handle()) }?;
        let view = error::guard(|| load(&name, arguments));
        let declare = |host: &dyn Host| {
            let declared = |column: Column| host.column(&column.name, column.class).declaration();
            Ok(match &view {
                Ok((plan, _)) => sql::list(plan.columns(host).into_iter().map(declared)),
                Err(_) => "unreadable".to_owned(),
            })
        };
        let columns = error::guard(|| host::with(&db, declare));
        let declaration = CString::new(format!(
            "CREATE TABLE x({})",
            columns.map_err(error::to_sqlite)?
        ))?;
        let base = ffi::sqlite3_vtab::default();
        Ok((
            declaration.into(),
            Self {
                base,
                db,
                name,
                view,
            },
        ))
    }

    /// The plan's text lists the columns whose values are passed.
    fn best_index(&self, index: &mut IndexInfo) -> rusqlite::Result<bool> {
        let mut columns = Vec::new();
        let equalities: Vec<_> = (index.constraints().enumerate())
            .filter(|(_, constraint)| {
                constraint.is_usable()
                    && constraint.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ
            })
            .map(|(at, constraint)| (at, constraint.column() as usize))
            .collect();
        for (at, column) in equalities {
            let passes_down = || {
                Ok(self
                    .view
                    .as_ref()
                    .map_err(Clone::clone)?
                    .0
                    .passes_down(column))
            };
            let is_partition = error::guard(passes_down).is_ok_and(|input| input.is_some());
            if is_partition && index.collation(at)?.eq_ignore_ascii_case("BINARY") {
                columns.push(column);
                (index.constraint_usage(at)).set_argv_index(columns.len() as c_int);
            }
        }
        index.set_estimated_cost(if columns.is_empty() {
            FULL_COST
        } else {
            NARROWED_COST
        });
        index.set_estimated_rows(10_000);
        index.set_idx_str(&sql::list(columns));
        Ok(true)
    }

    fn open(&'table mut self) -> rusqlite::Result<Cursor<'table>> {
        Ok(Cursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            table: self,
            result: None,
            scans: 0,
            has_row: false,
        })
    }
}

impl CreateVTab<'_> for Table {
    const KIND: VTabKind = VTabKind::Default;
}

#[repr(C)]
struct Cursor<'table> {
    base: ffi::sqlite3_vtab_cursor,
    table: &'table Table,
    /// The rows, and the conditions for which they were computed.
    result: Option<(SpooledRows, Vec<Equality>)>,
    scans: u32,
    has_row: bool,
}

/// Whether the source compares this value as the view's column does, whatever their affinities.
fn compares_alike(class: Class, value: &Value) -> bool {
    match value {
        Value::Text(_) => class == Class::Text,
        Value::Int(_) | Value::Float(_) => class.is_number(),
        _ => false,
    }
}

impl Cursor<'_> {
    fn start(&mut self, columns: &str, values: &Filters) -> Result<()> {
        let (plan, stored) = self.table.view.as_ref().map_err(Clone::clone)?;
        let mut equalities = Vec::new();
        for (column, value) in columns.split(", ").flat_map(str::parse).zip(values.iter()) {
            let (value, input) = (value::owned(value)?, plan.passes_down(column));
            if self.scans < MOST_SCANS
                && input.is_some_and(|input| compares_alike(input.column.class, &value))
            {
                equalities.push(Equality {
                    column,
                    values: vec![value],
                });
            }
        }
        match &mut self.result {
            Some((rows, known)) if known.is_empty() || *known == equalities => rows.rewind()?,
            _ => {
                // The table's plan is as old as the connection.
                let renewed = (plan.config.has_outdated_zone_rules())
                    .then(|| Plan::new(plan.definition.clone(), &self.table.name.schema))
                    .transpose()?;
                let plan = renewed.as_ref().unwrap_or(plan);
                let read = |host: &dyn Host| view::spool(host, plan, &stored.rows, &equalities);
                self.result = Some((nested(|| host::with(&self.table.db, read))?, equalities));
                self.scans += 1;
            }
        }
        self.advance()
    }

    fn advance(&mut self) -> Result<()> {
        self.has_row = (self.result.as_mut()).map_or(Ok(false), |(rows, _)| rows.advance())?;
        Ok(())
    }

    fn guarded(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> rusqlite::Result<()> {
        let name = &self.table.name.name;
        error::guard(|| body(self)).map_err(|error| error::to_sqlite(view::blame(name, error)))
    }
}

fn nested<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    let depth = NESTING.replace(NESTING.get() + 1);
    let outcome = match depth < DEEPEST_NESTING {
        true => error::guard(body),
        false => Err(Error::new(
            ErrorKind::Limit,
            format!("it reads itself, or views are nested more than {DEEPEST_NESTING} deep"),
        )),
    };
    NESTING.set(depth);
    outcome
}

// SAFETY: `Cursor` is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(
        &mut self,
        _: c_int,
        columns: Option<&str>,
        values: &Filters,
    ) -> rusqlite::Result<()> {
        self.guarded(|cursor| cursor.start(columns.unwrap_or_default(), values))
    }

    fn next(&mut self) -> rusqlite::Result<()> {
        self.guarded(Self::advance)
    }

    fn eof(&self) -> bool {
        !self.has_row
    }

    fn column(&self, context: &mut Context, column: c_int) -> rusqlite::Result<()> {
        let value = (self.result.as_ref()).and_then(|(rows, _)| rows.row().get(column as usize));
        context.set_result(&value::to_sql(value.unwrap_or(&Value::Null)))
    }

    /// A `RIGHT JOIN` notes the rowids that matched, and then looks for the others in a scan with
    /// other conditions. So a row's place will not do. Equal rows match alike, and may share theirs.
    fn rowid(&self) -> rusqlite::Result<i64> {
        Ok((self.result.as_ref()).map_or(0, |(rows, _)| rows.row_hash() as i64))
    }
}
