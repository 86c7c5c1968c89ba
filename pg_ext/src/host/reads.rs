//! Queries and scans.

use std::fs::File;
use std::ops::RangeInclusive;

use windrow_core::base::Column;
use windrow_core::base::sql::{self, Conditions, Name};
use windrow_core::codec::ForeignReader;
use windrow_core::host::{Dialect, Extent, Occupied, Reads, RowSink, Scanner};
use windrow_core::{Error, Result, Value};

use super::catalog::oid_value;
use super::{Postgres, dialect};
use crate::settings::READ_PAGES;
use crate::sys::catalog::{column_name, name_of, oid_of};
use crate::sys::datum::{Codec, foreign};
use crate::sys::relation::{view_attributes, view_origins};
use crate::sys::scan::Cursor;
use crate::sys::spi::{Statement, connected};
use crate::sys::text;
use crate::sys::{backend, error, guc};

impl Postgres<'_> {
    fn over_helper<R>(
        &self,
        columns: &[String],
        helper: &Name,
        body: impl FnOnce(Cursor) -> Result<R>,
    ) -> Result<R> {
        let sql = format!("SELECT {} FROM {helper}", sql::list(columns));
        self.read(&sql, &[], |query| query.with_cursor(&[], body))
    }
}

impl Reads for Postgres<'_> {
    fn poll(&self) -> Result<()> {
        backend::check_for_interrupts();
        Ok(())
    }

    fn temporary_file(&self) -> Result<File> {
        let path = backend::temporary_directory();
        std::fs::create_dir_all(&path)?;
        Ok(tempfile::tempfile_in(path)?)
    }

    fn foreign_reader(&self) -> Option<ForeignReader> {
        Some(foreign::read)
    }

    fn describe(&self, sql: &str) -> Result<Vec<Column>> {
        let prepare = || Ok(Statement::prepare(sql, false)?.attributes());
        // The core adds the path in the config and raises the error again, which cleans up.
        let attributes = self.call.catch(|| connected(prepare))?;
        attributes.iter().map(dialect::column).collect()
    }

    fn query(&self, sql: &str, parameters: &[Value], sink: RowSink) -> Result<()> {
        let scanner = &mut |row: &mut Vec<Value>| sink(row);
        self.read(sql, parameters, |query| query.query(parameters, scanner))
    }

    fn repeat(&self, sql: &str, sink: RowSink) -> Result<()> {
        self.read(sql, &[], |query| query.repeat(sink))
    }

    fn explaining(
        &self,
        owner: &str,
        body: &mut dyn FnMut() -> Result<()>,
        explain: &dyn Fn(Error) -> Error,
    ) -> Result<()> {
        error::rewording(body, |error| explain(error).within(owner)).map_err(explain)
    }

    fn scan(
        &self,
        columns: &[String],
        from: &str,
        parameters: &[Value],
        scanner: &mut dyn Scanner,
    ) -> Result<()> {
        let sql = format!("SELECT {} FROM {from}", sql::list(columns));
        self.read(&sql, parameters, |query| {
            query.with_cursor(parameters, |cursor| cursor.scan(READ_PAGES.get(), scanner))
        })
    }

    fn extents(&self, columns: &[String], helper: &Name) -> Result<Option<Vec<Extent>>> {
        match READ_PAGES.get() {
            true => self.over_helper(columns, helper, |cursor| Ok(cursor.extents())),
            false => Ok(None),
        }
    }

    fn scan_extents(
        &self,
        columns: &[String],
        helper: &Name,
        extents: &[Extent],
        scanner: &mut dyn Scanner,
    ) -> Result<bool> {
        self.over_helper(columns, helper, |cursor| {
            cursor.scan_extents(extents, scanner)
        })
    }

    fn as_stored(&self, table: &Name, width: usize, values: &mut [Value]) -> Result<()> {
        let columns = self.first_columns(table, width)?;
        let codecs = columns.iter().map(|column| Codec::of(column.type_oid()));
        Codec::round_trip(&codecs.collect::<Result<Vec<_>>>()?, values)
    }

    /// The planner takes one machine's rows for scattered over a disk, and would sooner read those of
    /// all machines through an index on the time alone. They lie on the same pages.
    fn by_narrowest_index(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        guc::with(&[(c"random_page_cost", c"0.1")], body)
    }

    /// The planner passes no order into a view that has a `WITH`. The columns are found as the view finds
    /// them, whatever has been renamed.
    fn in_index_order(&self, helper: &Name) -> Result<Option<String>> {
        let helper = oid_of(helper)?.unwrap_or_default();
        let (origins, names) = (view_origins(helper), view_attributes(helper));
        let Some(&(_, source, _)) = origins.first() else {
            return Ok(None);
        };
        let may_name = "SELECT has_schema_privilege(relnamespace, 'USAGE') FROM pg_class WHERE oid = $1::bigint::oid";
        if !self.is_true(may_name, &[oid_value(source)])? {
            return Ok(None);
        }
        let column = |&(at, table, number): &(usize, _, _)| {
            let alias = text::decode(names[at].name())?;
            Ok(format!(
                "{} AS {}",
                sql::quote(&column_name(table, number)?),
                sql::quote(&alias)
            ))
        };
        let columns = sql::list(origins.iter().map(column).collect::<Result<Vec<_>>>()?);
        Ok(Some(format!(
            "(SELECT {columns} FROM {}) AS plain",
            name_of(source)?
        )))
    }

    fn occupied_pages(&self, table: &Name, bookmark: &[u8]) -> Result<Option<Occupied>> {
        self.find_occupied(table, bookmark)
    }

    fn limit_to_pages(&self, pages: &RangeInclusive<i64>, conditions: &mut Conditions) {
        for (sign, page) in [(">=", *pages.start()), ("<", pages.end() + 1)] {
            let first_row = conditions.parameter("ctid", format!("({page},0)").into());
            let first_row = format!("{first_row}::pg_catalog.text::pg_catalog.tid");
            conditions.add(format!("ctid {} {first_row}", self.builtin(sign)));
        }
    }

    fn tells_texts_apart(&self, relation: &Name, column: &str) -> Result<bool> {
        let query = "SELECT NOT collisdeterministic FROM pg_attribute JOIN pg_collation c ON c.oid = attcollation \
        WHERE attrelid = $1::bigint::oid AND attname = $2::text::name";
        let relation = oid_of(relation)?.map_or(Value::Null, oid_value);
        Ok(!self.is_true(query, &[relation, column.into()])?)
    }

    /// Each column of a BRIN index serves alone, and none gives an order.
    fn indexes(&self, table: &Name) -> Result<Vec<Vec<String>>> {
        let query = "SELECT concat_ws(' ', indexrelid, CASE amname WHEN 'brin' THEN place END), attname FROM pg_catalog.pg_index \
             JOIN pg_catalog.pg_class c ON c.oid = indexrelid JOIN pg_catalog.pg_am am ON am.oid = relam \
             CROSS JOIN generate_series(0, indnkeyatts - 1) AS place \
             LEFT JOIN pg_catalog.pg_attribute ON attrelid = indrelid AND attnum = indkey[place] \
             WHERE indrelid = $1::bigint::oid AND indisvalid AND indpred IS NULL \
             AND amname IN ('btree', 'brin') ORDER BY 1, place";
        let rows = self.catalog_rows(query, &[oid_of(table)?.map_or(Value::Null, oid_value)])?;
        let leading = |index: &[Vec<Value>]| {
            index
                .iter()
                .map_while(|row| row[1].as_text().map(str::to_owned))
                .collect()
        };
        Ok(rows.chunk_by(|a, b| a[0] == b[0]).map(leading).collect())
    }
}
