//! Table functions: eponymous virtual tables whose rows a closure computes.

use std::ffi::c_int;
use std::rc::Rc;
use std::sync::Arc;

use rusqlite::vtab::{Filters, IndexConstraintOp, IndexInfo};
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::{Error, Result, Value};

use crate::sys::Connection;
use crate::sys::function::Effects;
use crate::sys::virtual_table::{self, Connected, Cursor, VirtualTable};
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
    let compute = Arc::new(compute);
    let function = Function { signature, compute };
    virtual_table::register_eponymous::<Function>(db, signature.name, function)
}

#[derive(Clone)]
struct Function {
    signature: Signature,
    compute: Arc<Compute>,
}

impl VirtualTable for Function {
    type Module = Self;
    type Cursor = Invocation;

    fn connect(_: &Connection, function: &Self, _: Name, _: &[&[u8]]) -> Result<Connected<Self>> {
        let signature = function.signature;
        let shown = signature.columns.iter().map(|name| quote(name));
        let hidden = (signature.arguments.iter()).map(|name| format!("_wr_{name} HIDDEN"));
        Ok(Connected {
            table: function.clone(),
            columns: sql::list(shown.chain(hidden)),
            is_innocuous: !matches!(signature.effects, Effects::Database),
        })
    }

    /// The plan's number has a bit for each argument that is passed.
    fn plan(&self, plan: &mut IndexInfo) -> Result<bool> {
        let signature = &self.signature;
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

    fn open(self: Rc<Self>) -> Invocation {
        Invocation {
            function: self,
            arguments: Vec::new(),
            rows: Vec::new(),
            position: 0,
        }
    }
}

struct Invocation {
    function: Rc<Function>,
    arguments: Vec<Value>,
    rows: Rows,
    position: usize,
}

impl Cursor for Invocation {
    fn start(&mut self, db: &Connection, passed: c_int, _: &str, values: &Filters) -> Result<()> {
        let Function { signature, compute } = &*self.function;
        let mut values = values.iter();
        self.arguments.clear();
        for (index, name) in signature.arguments.iter().enumerate() {
            let argument = (passed >> index & 1 == 1).then(|| values.next()).flatten();
            if argument.is_none() && index < signature.required {
                return Err(Error::invalid(format!("the argument {name} is missing")));
            }
            (self.arguments).push(argument.map_or(Ok(Value::Null), value::owned)?);
        }
        (self.rows, self.position) = (compute(db, &self.arguments)?, 0);
        Ok(())
    }

    fn advance(&mut self) -> Result<()> {
        self.position += 1;
        Ok(())
    }

    fn has_row(&self) -> bool {
        self.position < self.rows.len()
    }

    fn cell(&self, column: usize) -> Option<&Value> {
        let row = self.rows.get(self.position).into_iter().flatten();
        row.chain(&self.arguments).nth(column)
    }

    fn rowid(&self) -> i64 {
        self.position as i64 + 1
    }

    fn named(&self, error: Error) -> Error {
        error::named(self.function.signature.name, error)
    }
}
