//! Read-only virtual tables, on rusqlite's callbacks.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_int};
use std::rc::Rc;

use rusqlite::ffi;
use rusqlite::vtab::{
    Context, CreateVTab, Filters, IndexInfo, Module, VTab, VTabConfig, VTabConnection, VTabCursor,
    VTabKind,
};
use windrow_core::base::sql::Name;
use windrow_core::{Error, Result, Value};

use super::Connection;
use crate::{error, value};

/// A table that has been connected to.
pub struct Connected<T> {
    pub table: T,
    /// Its columns, as in `CREATE TABLE`.
    pub columns: String,
    /// Whether a file's views and triggers may read it.
    pub is_innocuous: bool,
}

/// A table whose rows are computed.
pub trait VirtualTable: Sized + 'static {
    /// What it is registered with.
    type Module: Send + Sync + 'static;
    /// One reading of it.
    type Cursor: Cursor;

    /// `arguments` are those of its `CREATE VIRTUAL TABLE`.
    fn connect(
        db: &Connection,
        module: &Self::Module,
        name: Name,
        arguments: &[&[u8]],
    ) -> Result<Connected<Self>>;

    /// Fills in a plan, and says whether there is one for these conditions.
    fn plan(&self, plan: &mut IndexInfo) -> Result<bool>;

    fn open(self: Rc<Self>) -> Self::Cursor;
}

/// Goes through a table's rows.
pub trait Cursor {
    /// Goes to the first row, under the number and the text of a plan, and the values that it asked for.
    fn start(&mut self, db: &Connection, number: c_int, text: &str, values: &Filters)
    -> Result<()>;

    fn advance(&mut self) -> Result<()>;

    fn has_row(&self) -> bool;

    /// A value of the current row. `None` is NULL.
    fn cell(&self, column: usize) -> Option<&Value>;

    fn rowid(&self) -> i64;

    /// Adds the table's name to an error.
    fn named(&self, error: Error) -> Error;
}

/// Registers a module for `CREATE VIRTUAL TABLE`.
pub fn register<T: VirtualTable>(db: &Connection, name: &str, module: T::Module) -> Result<()> {
    let callbacks = const { &Module::<RawTable<T>>::read_only_module() };
    (db.inner.create_module(name, callbacks, Some(module))).map_err(error::from_sqlite)
}

/// Registers one table that exists under the module's name.
pub fn register_eponymous<T: VirtualTable>(
    db: &Connection,
    name: &str,
    module: T::Module,
) -> Result<()> {
    let callbacks = const { &Module::<RawTable<T>>::eponymous_only_module() };
    (db.inner.create_module(name, callbacks, Some(module))).map_err(error::from_sqlite)
}

#[inline]
fn guarded<R>(body: impl FnOnce() -> Result<R>) -> rusqlite::Result<R> {
    error::guard(body).map_err(error::to_sqlite)
}

/// Its cursors borrow nothing from it, as rusqlite takes it by `&mut` while they are open.
#[repr(C)]
struct RawTable<T> {
    base: ffi::sqlite3_vtab,
    db: Rc<Connection>,
    table: Rc<T>,
}

// SAFETY: `RawTable` is `repr(C)` and starts with `sqlite3_vtab`.
unsafe impl<'table, T: VirtualTable> VTab<'table> for RawTable<T> {
    type Aux = T::Module;
    type Cursor = RawCursor<T::Cursor>;

    fn connect(
        connection: &mut VTabConnection,
        module: Option<&T::Module>,
        _module_name: &[u8],
        schema: &[u8],
        table: &[u8],
        arguments: &[&[u8]],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        let module = module.ok_or(rusqlite::Error::InvalidQuery)?;
        let [schema, name] = [schema, table].map(|part| String::from_utf8_lossy(part).into_owned());
        // SAFETY: a connection outlives its tables, which lend it only in their callbacks.
        let db =
            unsafe { Connection::from_handle(connection.handle()) }.map_err(error::to_sqlite)?;
        let connected = guarded(|| T::connect(&db, module, Name { schema, name }, arguments))?;
        connection.config(match connected.is_innocuous {
            true => VTabConfig::Innocuous,
            false => VTabConfig::DirectOnly,
        })?;
        let declaration = CString::new(format!("CREATE TABLE x({})", connected.columns))?;
        let table = Self {
            base: ffi::sqlite3_vtab::default(),
            db: Rc::new(db),
            table: Rc::new(connected.table),
        };
        Ok((declaration.into(), table))
    }

    fn best_index(&self, plan: &mut IndexInfo) -> rusqlite::Result<bool> {
        guarded(|| self.table.plan(plan))
    }

    fn open(&'table mut self) -> rusqlite::Result<Self::Cursor> {
        Ok(RawCursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            db: Rc::clone(&self.db),
            cursor: guarded(|| Ok(Rc::clone(&self.table).open()))?,
        })
    }
}

impl<T: VirtualTable> CreateVTab<'_> for RawTable<T> {
    const KIND: VTabKind = VTabKind::Default;
}

#[repr(C)]
struct RawCursor<C> {
    base: ffi::sqlite3_vtab_cursor,
    db: Rc<Connection>,
    cursor: C,
}

impl<C: Cursor> RawCursor<C> {
    #[inline]
    fn run(
        &mut self,
        body: impl FnOnce(&mut C, &Connection) -> Result<()>,
    ) -> rusqlite::Result<()> {
        let outcome = error::guard(|| body(&mut self.cursor, &self.db));
        outcome.map_err(|error| error::to_sqlite(self.cursor.named(error)))
    }
}

// SAFETY: `RawCursor` is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl<C: Cursor> VTabCursor for RawCursor<C> {
    fn filter(
        &mut self,
        number: c_int,
        text: Option<&str>,
        values: &Filters,
    ) -> rusqlite::Result<()> {
        self.run(|cursor, db| cursor.start(db, number, text.unwrap_or_default(), values))
    }

    #[inline]
    fn next(&mut self) -> rusqlite::Result<()> {
        self.run(|cursor, _| cursor.advance())
    }

    #[inline]
    fn eof(&self) -> bool {
        !self.cursor.has_row()
    }

    #[inline]
    fn column(&self, context: &mut Context, column: c_int) -> rusqlite::Result<()> {
        let cell = self.cursor.cell(column as usize);
        context.set_result(&value::to_sql(cell.unwrap_or(&Value::Null)))
    }

    fn rowid(&self) -> rusqlite::Result<i64> {
        Ok(self.cursor.rowid())
    }
}
