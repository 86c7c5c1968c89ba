//! The virtual table behind a view.

use std::cell::Cell;
use std::ffi::c_int;
use std::rc::{Rc, Weak};

use rusqlite::vtab::{Filters, IndexConstraintOp, IndexInfo};
use windrow_core::base::sql::{self, Name};
use windrow_core::base::{Class, Column};
use windrow_core::host::{Host, StoredView};
use windrow_core::model::{Bound, Definition, Equality, Plan, Wanted};
use windrow_core::{Error, ErrorKind, Result, Value};
use windrow_core::{commands, view};

use crate::sys::Connection;
use crate::sys::virtual_table::{self, Connected, Cursor, VirtualTable};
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
    virtual_table::register::<Table>(db, host::MODULE, ())
}

struct Table {
    name: Name,
    /// A view that cannot be run still connects, so that it can be dropped.
    view: Result<(Plan, StoredView)>,
    /// The cursor that was opened last, until any is used. For each run of a correlated subquery
    /// SQLite opens a new cursor and then closes the old one, which leaves its rows to it.
    successor: Cell<Weak<Cell<Option<Computed>>>>,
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

impl VirtualTable for Table {
    type Module = ();
    type Cursor = ViewCursor;

    fn connect(
        db: &Connection,
        _: &(),
        name: Name,
        arguments: &[&[u8]],
    ) -> Result<Connected<Self>> {
        let view = error::guard(|| load(&name, arguments));
        let declare = |host: &dyn Host| {
            let declared = |column: Column| match column.type_name.is_empty() {
                true => column.declaration(),
                false => host.column(&column.name, column.class).declaration(),
            };
            Ok(match &view {
                Ok((plan, _)) => sql::list(plan.columns(host).into_iter().map(declared)),
                Err(_) => "unreadable".to_owned(),
            })
        };
        Ok(Connected {
            columns: host::with(db, declare)?,
            table: Self {
                name,
                view,
                successor: Cell::default(),
            },
            // It runs only what ordinary views in the same file hold.
            is_innocuous: true,
        })
    }

    /// The plan's text lists the sign and the column of each value that is passed.
    fn plan(&self, index: &mut IndexInfo) -> Result<bool> {
        use IndexConstraintOp::*;
        let (mut columns, mut cost, plan) = (
            Vec::new(),
            FULL_COST,
            self.view.as_ref().ok().map(|(plan, _)| plan),
        );
        let conditions: Vec<_> = (index.constraints().enumerate())
            .filter(|(_, constraint)| constraint.is_usable())
            .filter_map(|(at, constraint)| {
                let column = usize::try_from(constraint.column()).ok()?;
                let sign = match constraint.operator() {
                    SQLITE_INDEX_CONSTRAINT_EQ => '=',
                    _ if !plan?.takes_bounds(column) => return None,
                    SQLITE_INDEX_CONSTRAINT_GT | SQLITE_INDEX_CONSTRAINT_GE => '>',
                    SQLITE_INDEX_CONSTRAINT_LT | SQLITE_INDEX_CONSTRAINT_LE => '<',
                    _ => return None,
                };
                Some((at, sign, column))
            })
            .collect();
        for (at, sign, column) in conditions {
            let is_partition = plan.is_some_and(|plan| plan.passes_down(column).is_some());
            let collation = index.collation(at).map_err(error::from_sqlite)?;
            if collation.eq_ignore_ascii_case("BINARY") {
                columns.push(format!("{sign}{column}"));
                (index.constraint_usage(at)).set_argv_index(columns.len() as c_int);
                // A bound leaves the cost, and so the order of a join, as it is.
                cost = cost.min(match sign {
                    '=' if is_partition => NARROWED_COST,
                    '=' => SEARCH_COST,
                    _ => FULL_COST,
                });
            }
        }
        index.set_estimated_cost(cost);
        index.set_estimated_rows(10_000);
        index.set_idx_str(&sql::list(columns));
        Ok(true)
    }

    fn open(self: Rc<Self>) -> ViewCursor {
        let inherited = Rc::default();
        self.successor.set(Rc::downgrade(&inherited));
        ViewCursor {
            table: self,
            reading: None,
            inherited,
        }
    }
}

struct ViewCursor {
    table: Rc<Table>,
    reading: Option<Computed>,
    inherited: Rc<Cell<Option<Computed>>>,
}

/// What a statement has computed of a view.
struct Computed {
    rows: ViewRows,
    /// How often it has read the source.
    scans: u32,
    /// How many rows the connection had changed by then.
    changes: u64,
}

impl Drop for ViewCursor {
    fn drop(&mut self) {
        if let Some(successor) = self.table.successor.take().upgrade() {
            successor.set(self.reading.take().or(self.inherited.take()));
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
    fn compute(&self, db: &Connection, mut conditions: Wanted) -> Result<ViewRows> {
        let (plan, stored) = self.view.as_ref().map_err(Clone::clone)?;
        // The table's plan is as old as the connection.
        let renewed = (plan.config.has_outdated_zone_rules())
            .then(|| Plan::new(plan.definition.clone(), &self.name.schema))
            .transpose()?;
        let plan = renewed.as_ref().unwrap_or(plan);
        let read = |host: &dyn Host| {
            let spooled = view::spool(host, |sink| {
                commands::read::read(host, plan, stored, &conditions, sink)
            });
            spooled.map_err(explain_missing)
        };
        let spooled = nested(|| host::with(db, read))?;
        if !spooled.is_bounded {
            conditions.bounds.clear();
        }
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

impl Cursor for ViewCursor {
    fn start(&mut self, db: &Connection, _: c_int, columns: &str, values: &Filters) -> Result<()> {
        let (plan, _) = self.table.view.as_ref().map_err(Clone::clone)?;
        self.table.successor.take();
        let changes = db.total_changes();
        if let Some(inherited) = self.inherited.take() {
            self.reading = Some(inherited).filter(|reading| reading.changes == changes);
        }
        let scans = self.reading.as_ref().map_or(0, |reading| reading.scans);
        let (mut searches, mut bounds) = (Vec::<Search>::new(), Vec::new());
        for (passed, stored) in columns.split(", ").zip(values.iter()) {
            let (sign, column) = passed.split_at(1);
            let (column, mut value) = (column.parse().unwrap_or_default(), Value::Null);
            value::read_cell(stored, &mut value);
            let sides = [(false, "<"), (true, ">")].into_iter();
            let sides =
                sides.filter(|(_, opposite)| sign != *opposite && plan.takes_bounds(column));
            bounds.extend(sides.map(|(is_upper, _)| Bound {
                column,
                is_upper,
                value: value.clone(),
            }));
            searches.extend((sign == "=").then_some((column, value)));
        }
        // Bounds that change are a join's, which asks again for each of its rows.
        if (self.reading.as_ref()).is_some_and(|reading| reading.rows.conditions.bounds != bounds) {
            bounds.clear();
        }
        let reaches_source = |(column, value): &&Search| {
            let input = plan.passes_down(*column).filter(|_| scans < MOST_SCANS);
            input.is_some_and(|input| compares_alike(input.column.class, value))
        };
        let condition = |(column, value): &Search| Equality {
            column: *column,
            values: vec![value.clone()],
        };
        let equalities = searches
            .iter()
            .filter(reaches_source)
            .map(condition)
            .collect();
        let conditions = Wanted { equalities, bounds };
        let reading = match self.reading.take() {
            Some(reading) if reading.rows.cover(&conditions) => reading,
            _ => Computed {
                rows: self.table.compute(db, conditions)?,
                scans: scans + 1,
                changes,
            },
        };
        self.reading.insert(reading).rows.start(&searches)
    }

    #[inline]
    fn advance(&mut self) -> Result<()> {
        (self.reading.as_mut()).map_or(Ok(()), |reading| reading.rows.advance())
    }

    #[inline]
    fn has_row(&self) -> bool {
        (self.reading.as_ref()).is_some_and(|reading| reading.rows.row().is_some())
    }

    #[inline]
    fn cell(&self, column: usize) -> Option<&Value> {
        self.reading.as_ref()?.rows.row()?.get(column)
    }

    /// A `RIGHT JOIN` notes the rowids that matched, and then looks for the others in a scan with
    /// other conditions. So a row's place will not do. Equal rows match alike, and may share theirs.
    fn rowid(&self) -> i64 {
        (self.reading.as_ref()).map_or(0, |reading| reading.rows.row_id() as i64)
    }

    fn named(&self, error: Error) -> Error {
        view::in_view(&self.table.name.name, error)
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
