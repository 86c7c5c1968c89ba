//! What is kept for a stream's schedule, in a table of at most one row.

use crate::base::Class;
use crate::catalog::Tables;
use crate::config::BEFORE_ALL;
use crate::host::{Host, Reads, Writes};
use crate::{Result, Value};

/// When the source was last heard from, and how refreshes have failed since the last that did not.
#[derive(Clone, Debug)]
pub struct Record {
    /// The last refresh that found pending rows. It is kept only under `advance_when_idle`.
    pub heard_at: i64,
    pub failures: i64,
    pub failed_at: i64,
    /// NULL or text.
    pub error: Value,
}

impl Record {
    /// One without failures.
    pub fn heard_at(heard_at: i64) -> Self {
        Self {
            heard_at,
            failures: 0,
            failed_at: BEFORE_ALL,
            error: Value::Null,
        }
    }

    pub fn create(host: &dyn Host, tables: &Tables) -> Result<()> {
        let (integer, text) = (host.type_name(Class::Int), host.type_name(Class::Text));
        let columns =
            format!("heard_at {integer}, failures {integer}, failed_at {integer}, error {text}");
        host.create_table(&tables.schedule, &columns)?;
        Self::heard_at(host.now()).write(host, tables)
    }

    /// Any refresh that has gone through since, scheduled or not, ends the failures.
    pub fn read(host: &dyn Reads, tables: &Tables, refreshed_at: i64) -> Result<Self> {
        let query = format!(
            "SELECT heard_at, failures, failed_at, error FROM {}",
            tables.schedule
        );
        Ok(match host.rows(&query, &[])?.last().map(Vec::as_slice) {
            Some(
                &[
                    Value::Int(heard_at),
                    Value::Int(failures),
                    Value::Int(failed_at),
                    ref error,
                ],
            ) if failed_at > refreshed_at => {
                let error = error.clone();
                Self {
                    heard_at,
                    failures,
                    failed_at,
                    error,
                }
            }
            Some(&[Value::Int(heard_at), ..]) => Self::heard_at(heard_at),
            _ => Self::heard_at(BEFORE_ALL),
        })
    }

    pub fn write(self, host: &dyn Writes, tables: &Tables) -> Result<()> {
        host.execute(&format!("DELETE FROM {}", tables.schedule), &[])?;
        let row = [
            self.heard_at.into(),
            self.failures.into(),
            self.failed_at.into(),
            self.error,
        ];
        host.append(&tables.schedule, row.len(), &row)
    }
}
