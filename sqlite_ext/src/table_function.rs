//! Table functions: eponymous virtual tables whose rows a closure computes.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_int};
use std::sync::Arc;

use rusqlite::vtab::{
    Context, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConfig, VTabConnection,
    VTabCursor,
};
use rusqlite::{Connection, ffi};
use windrow_core::{Error, Result, Value};

use crate::function::Effects;
use crate::{error, value};

/// What a table function looks like in SQL.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// The name in SQL.
    pub name: &'static str,
    /// The columns of the result.
    pub columns: &'static [&'static str],
    /// Each is a hidden column, with a prefix that keeps it apart from the caller's columns.
    pub arguments: &'static [&'static str],
    /// How many of the arguments must be passed. The others are then NULL.
    pub required: usize,
    /// What SQLite may assume of it.
    pub effects: Effects,
}

type Rows = Vec<Vec<Value>>;
type Compute = dyn Fn(&Connection, &[Value]) -> Result<Rows> + Send + Sync;

/// Registers a table function. `compute` gets a value for each argument.
pub fn register(
    db: &Connection,
    signature: Signature,
    compute: impl Fn(&Connection, &[Value]) -> Result<Rows> + Send + Sync + 'static,
) -> Result<()> {
    const MODULE: Module<Table> = Module::eponymous_only_module();
    let compute = Arc::new(compute);
    let function = Function { signature, compute };
    let registered = db.create_module(signature.name, &MODULE, Some(function));
    registered.map_err(error::from_sqlite)
}

#[derive(Clone)]
struct Function {
    signature: Signature,
    compute: Arc<Compute>,
}

#[repr(C)]
struct Table {
    base: ffi::sqlite3_vtab,
    function: Function,
    db: Connection,
}

// SAFETY: `Table` is `repr(C)` and starts with `sqlite3_vtab`.
unsafe impl<'table> VTab<'table> for Table {
    type Aux = Function;
    type Cursor = Cursor<'table>;

    fn connect(
        connection: &mut VTabConnection,
        function: Option<&Function>,
        _module: &[u8],
        _schema: &[u8],
        _table: &[u8],
        _arguments: &[&[u8]],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        let function = function.ok_or(rusqlite::Error::InvalidQuery)?.clone();
        let signature = function.signature;
        connection.config(match signature.effects {
            Effects::Pure | Effects::PureJson => VTabConfig::Innocuous,
            Effects::Database => VTabConfig::DirectOnly,
        })?;
        let shown = signature.columns.iter().map(|name| format!("\"{name}\""));
        let hidden = (signature.arguments.iter()).map(|name| format!("_wr_{name} HIDDEN"));
        let columns = shown.chain(hidden).collect::<Vec<_>>().join(", ");
        let declaration = CString::new(format!("CREATE TABLE x({columns})"))?;
        // SAFETY: a connection outlives its tables, and a borrowed handle is not closed.
        let db = unsafe { Connection::from_handle(connection.handle()) }?;
        let base = ffi::sqlite3_vtab::default();
        Ok((declaration.into(), Self { base, function, db }))
    }

    /// The plan's number has a bit for each argument that is passed.
    fn best_index(&self, plan: &mut IndexInfo) -> rusqlite::Result<bool> {
        let signature = &self.function.signature;
        let (mut passed, mut count) = (0, 0);
        for argument in 0..signature.arguments.len() {
            let column = (signature.columns.len() + argument) as c_int;
            let equalities = plan.constraints().enumerate().filter(|(_, constraint)| {
                constraint.column() == column
                    && constraint.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ
            });
            match equalities.map(|(at, found)| (found.is_usable(), at)).max() {
                None => {}
                // The argument comes from a table that this plan reads later.
                Some((false, _)) => return Ok(false),
                Some((true, at)) => {
                    (passed, count) = (passed | 1 << argument, count + 1);
                    let mut usage = plan.constraint_usage(at);
                    usage.set_argv_index(count);
                    usage.set_omit(true);
                }
            }
        }
        // SQLite also tries plans on a part of the conditions, which must lose.
        let missing = signature.arguments.len() as i32 - count;
        plan.set_estimated_cost(10_f64.powi(1 + 2 * missing));
        plan.set_idx_num(passed);
        Ok(true)
    }

    fn open(&'table mut self) -> rusqlite::Result<Cursor<'table>> {
        Ok(Cursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            table: self,
            arguments: Vec::new(),
            rows: Vec::new(),
            position: 0,
        })
    }
}

#[repr(C)]
struct Cursor<'table> {
    base: ffi::sqlite3_vtab_cursor,
    table: &'table Table,
    arguments: Vec<Value>,
    rows: Rows,
    position: usize,
}

impl Cursor<'_> {
    fn compute(&mut self, passed: c_int, values: &Filters<'_>) -> Result<()> {
        let Function { signature, compute } = &self.table.function;
        let mut values = values.iter();
        self.arguments.clear();
        for (index, name) in signature.arguments.iter().enumerate() {
            let argument = (passed >> index & 1 == 1).then(|| values.next()).flatten();
            if argument.is_none() && index < signature.required {
                return Err(Error::invalid(format!("the argument {name} is missing")));
            }
            (self.arguments).push(argument.map_or(Ok(Value::Null), value::owned)?);
        }
        (self.rows, self.position) = (compute(&self.table.db, &self.arguments)?, 0);
        Ok(())
    }
}

// SAFETY: `Cursor` is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(
        &mut self,
        passed: c_int,
        _: Option<&str>,
        values: &Filters<'_>,
    ) -> rusqlite::Result<()> {
        let name = self.table.function.signature.name;
        error::guard(|| self.compute(passed, values))
            .map_err(|error| error::to_sqlite(error::named(name, error)))
    }

    fn next(&mut self) -> rusqlite::Result<()> {
        self.position += 1;
        Ok(())
    }

    fn eof(&self) -> bool {
        self.position >= self.rows.len()
    }

    fn column(&self, context: &mut Context, column: c_int) -> rusqlite::Result<()> {
        let row = self.rows.get(self.position).into_iter().flatten();
        let cell = row.chain(&self.arguments).nth(column as usize);
        context.set_result(&value::to_sql(cell.unwrap_or(&Value::Null)))
    }

    fn rowid(&self) -> rusqlite::Result<i64> {
        Ok(self.position as i64 + 1)
    }
}
