//! Runs a query of one row again and again, which is how SQL is evaluated over our own values.
//!
//! Starting and resetting a statement take longer than most expressions. So after a while the query
//! becomes a subquery of a loop, and hands its row over through a function.

use windrow_core::base::sql;
use windrow_core::host::RowSink;
use windrow_core::{Result, Value};

use super::Sqlite;
use crate::sys::feed;

/// So many runs take about as long as preparing the loop.
const RUNS_WITHOUT_LOOP: usize = 128;
const TURNS_OF_LOOP: usize = 64;

impl Sqlite<'_> {
    pub(super) fn run_repeatedly(&self, query: &str, sink: RowSink) -> Result<()> {
        let looped = match self.memo.loops.known(query) {
            Some(looped) => looped,
            None if self.run_afresh(query, RUNS_WITHOUT_LOOP, sink)? => {
                (self.memo.loops).get(query.to_owned(), || self.loop_over(query))?
            }
            None => return Ok(()),
        };
        let Some(looped) = looped else {
            return self.run_afresh(query, usize::MAX, sink).map(drop);
        };
        self.with_statement(&looped, |statement| {
            feed::during(&mut |row: &mut Vec<Value>| sink(row), || {
                let mut is_done = false;
                while !is_done {
                    statement.run(|_| {
                        is_done = true;
                        Ok(false)
                    })?;
                }
                Ok(())
            })
        })
    }

    /// Runs the query up to so many times, and says whether `sink` wants more.
    fn run_afresh(&self, query: &str, most: usize, sink: RowSink) -> Result<bool> {
        let (mut goes_on, mut row) = (true, Vec::new());
        self.with_statement(query, |statement| {
            for _ in 0..most {
                if !std::mem::take(&mut goes_on) {
                    break;
                }
                statement.run_in(&mut row, |row| sink(row).inspect(|more| goes_on = *more))?;
            }
            Ok(())
        })?;
        Ok(goes_on)
    }

    /// A statement that gives a row once no more are wanted. `None` if SQLite would keep anything from
    /// turn to turn, which its program does by the step `Once`.
    fn loop_over(&self, query: &str) -> Result<Option<String>> {
        let columns = self.prepare(query)?.columns();
        let columns = sql::list(columns.iter().map(|(name, _)| sql::quote(name)));
        let looped = format!(
            "SELECT 1 FROM (VALUES {}) AS _wr_turn \
             WHERE (SELECT {}(_wr_turn.column1, {columns}) FROM ({query})) IS NOT 0 LIMIT 1",
            sql::list(["(0)"; TURNS_OF_LOOP]),
            feed::ONE_ROW,
        );
        // It may pass one of SQLite's limits that the query alone does not.
        let Ok(mut program) = self.prepare(&format!("EXPLAIN {looped}")) else {
            return Ok(None);
        };
        let mut keeps = false;
        program.run(|step| {
            keeps = step[1].as_text() == Some("Once");
            Ok(!keeps)
        })?;
        Ok((!keeps).then_some(looped))
    }
}
