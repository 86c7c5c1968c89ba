//! The virtual table behind a view.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};
use std::rc::{Rc, Weak};

use rusqlite::vtab::{
    Context, CreateVTab, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConfig,
    VTabConnection, VTabCursor, VTabKind,
};
use rusqlite::{Connection, ffi};
use windrow_core::base::sql::{self, Name};
use windrow_core::base::{Class, Column};
use windrow_core::host::{Host, StoredView};
use windrow_core::model::{Definition, Plan};
use windrow_core::view::{self, Equality};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::view_rows::{Search, ViewRows};
use crate::{error, host, value};

/// How deep views may read views. One that reads itself would otherwise exhaust the stack.
const DEEPEST_NESTING: u32 = 32;
/// A join asks again for each of its rows. After so many scans it gets all the windows, once.
const MOST_SCANS: u32 = 8;
const FULL_COST: f64 = 1e9;
/// These are above half the full cost, so that SQLite never joins the results of an `OR` by their
/// rowids.
const SEARCH_COST: f64 = 0.8 * FULL_COST;
const NARROWED_COST: f64 = 0.65 * FULL_COST;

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
    /// The cursor that was opened last, until any is used. For each run of a correlated subquery
    /// SQLite opens a new cursor and then closes the old one, which leaves its rows to this heir.
    heir: Cell<Weak<Cell<Option<Reading>>>>,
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
                heir: Cell::default(),
            },
        ))
    }

    /// The plan's text lists the columns whose values are passed.
    fn best_index(&self, index: &mut IndexInfo) -> rusqlite::Result<bool> {
        let (mut columns, mut cost) = (Vec::new(), FULL_COST);
        let equalities: Vec<_> = (index.constraints().enumerate())
            .filter(|(_, constraint)| {
                constraint.is_usable()
                    && constraint.column() >= 0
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
            if index.collation(at)?.eq_ignore_ascii_case("BINARY") {
                columns.push(column);
                (index.constraint_usage(at)).set_argv_index(columns.len() as c_int);
                cost = cost.min(if is_partition {
                    NARROWED_COST
                } else {
                    SEARCH_COST
                });
            }
        }
        index.set_estimated_cost(cost);
        index.set_estimated_rows(10_000);
        index.set_idx_str(&sql::list(columns));
        Ok(true)
    }

    fn open(&'table mut self) -> rusqlite::Result<Cursor<'table>> {
        let inherited = Rc::default();
        self.heir.set(Rc::downgrade(&inherited));
        Ok(Cursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            table: self,
            reading: None,
            inherited,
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
    reading: Option<Reading>,
    inherited: Rc<Cell<Option<Reading>>>,
}

/// What a statement has computed of a view.
struct Reading {
    rows: ViewRows,
    /// How often it has read the source.
    scans: u32,
    /// How many rows the connection had changed by then.
    changes: u64,
}

impl Drop for Cursor<'_> {
    fn drop(&mut self) {
        if let Some(heir) = self.table.heir.take().upgrade() {
            heir.set(self.reading.take().or(self.inherited.take()));
        }
    }
}

/// Whether the source compares this value as the view's column does, whatever their affinities.
fn compares_alike(class: Class, value: &Value) -> bool {
    match value {
        Value::Text(_) => class == Class::Text,
        Value::Int(_) | Value::Float(_) => class.is_number(),
        _ => false,
    }
}

impl Table {
    fn compute(&self, conditions: Vec<Equality>) -> Result<ViewRows> {
        let (plan, stored) = self.view.as_ref().map_err(Clone::clone)?;
        // The table's plan is as old as the connection.
        let renewed = (plan.config.has_outdated_zone_rules())
            .then(|| Plan::new(plan.definition.clone(), &self.name.schema))
            .transpose()?;
        let plan = renewed.as_ref().unwrap_or(plan);
        let read = |host: &dyn Host| {
            let spooled = view::spool(host, plan, &stored.rows, &conditions);
            spooled.map_err(explain_missing)
        };
        let spooled = nested(|| host::with(&self.db, read))?;
        Ok(ViewRows::new(spooled, conditions))
    }
}

/// SQLite lets a table go although a view reads it.
fn explain_missing(error: Error) -> Error {
    let starts = ["no such table", "no such column"];
    match starts
        .iter()
        .any(|start| error.message().starts_with(start))
    {
        true => {
            error.with_hint("Put it back, or remove the view with wr_drop and create it again.")
        }
        false => error,
    }
}

impl Cursor<'_> {
    fn start(&mut self, columns: &str, values: &Filters) -> Result<()> {
        let (plan, _) = self.table.view.as_ref().map_err(Clone::clone)?;
        self.table.heir.take();
        let changes = self.table.db.total_changes();
        if let Some(inherited) = self.inherited.take() {
            self.reading = Some(inherited).filter(|reading| reading.changes == changes);
        }
        let scans = self.reading.as_ref().map_or(0, |reading| reading.scans);
        let search = |(column, stored)| {
            let mut search = (column, Value::Null);
            value::read_cell(stored, &mut search.1);
            search
        };
        let columns = columns.split(", ").flat_map(str::parse);
        let searches: Vec<Search> = columns.zip(values.iter()).map(search).collect();
        let reaches_source = |(column, value): &&Search| {
            let input = plan.passes_down(*column).filter(|_| scans < MOST_SCANS);
            input.is_some_and(|input| compares_alike(input.column.class, value))
        };
        let condition = |(column, value): &Search| Equality {
            column: *column,
            values: vec![value.clone()],
        };
        let conditions: Vec<_> = searches
            .iter()
            .filter(reaches_source)
            .map(condition)
            .collect();
        let reading = match self.reading.take() {
            Some(reading) if reading.rows.cover(&conditions) => reading,
            _ => Reading {
                rows: self.table.compute(conditions)?,
                scans: scans + 1,
                changes,
            },
        };
        self.reading.insert(reading).rows.start(&searches)
    }

    fn advance(&mut self) -> Result<()> {
        (self.reading.as_mut()).map_or(Ok(()), |reading| reading.rows.advance())
    }

    fn row(&self) -> Option<&[Value]> {
        self.reading.as_ref()?.rows.row()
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
        self.row().is_none()
    }

    fn column(&self, context: &mut Context, column: c_int) -> rusqlite::Result<()> {
        let value = self.row().and_then(|row| row.get(column as usize));
        context.set_result(&value::to_sql(value.unwrap_or(&Value::Null)))
    }

    /// A `RIGHT JOIN` notes the rowids that matched, and then looks for the others in a scan with
    /// other conditions. So a row's place will not do. Equal rows match alike, and may share theirs.
    fn rowid(&self) -> rusqlite::Result<i64> {
        Ok((self.reading.as_ref()).map_or(0, |reading| reading.rows.row_id() as i64))
    }
}
