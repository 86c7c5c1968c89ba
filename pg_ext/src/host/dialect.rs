//! PostgreSQL's types and spellings.

use pgrx::pg_sys::{self, Oid};
use windrow_core::base::sql::{self, Identifier, Name, quote};
use windrow_core::base::{Class, Column};
use windrow_core::host::{Dialect, Reads, Sameness};
use windrow_core::{Result, Value};

use super::Postgres;
use crate::sys::datum::foreign::PgType;
use crate::sys::datum::{Codec, Form};
use crate::sys::relation::Attribute;
use crate::sys::{catalog, text};

/// A column of a query. A domain counts as its base type, whose constraints no result need meet.
pub fn column(attribute: &Attribute) -> Result<Column> {
    let codec = Codec::of(attribute.type_oid())?;
    let class = match codec.form() {
        Form::Bool => Class::Bool,
        Form::Int2 | Form::Int4 | Form::Int8 => Class::Int,
        Form::Float4 | Form::Float8 => Class::Float,
        Form::Numeric => Class::Numeric,
        Form::Text | Form::Name | Form::Unknown => Class::Text,
        Form::Bytes => Class::Bytes,
        Form::Date => Class::Date,
        Form::Timestamp => Class::Timestamp,
        Form::Instant => Class::Instant,
        _ if matches!(codec.base_type(), pg_sys::JSONOID | pg_sys::JSONBOID) => Class::Json,
        Form::Foreign(kind) if kind.element() != Oid::INVALID => Class::Array,
        Form::Foreign(_) | Form::Uuid => Class::Other,
    };
    Ok(Column {
        name: text::decode(attribute.name())?.into_owned(),
        class,
        type_name: catalog::type_name(codec.base_type())?,
    })
}

/// The name of a built-in type that is no keyword, with its schema only where a user's type hides it.
fn unhidden(oid: Oid, qualified: &'static str) -> &'static str {
    match catalog::is_type_visible(oid) {
        true => qualified.trim_start_matches("pg_catalog."),
        false => qualified,
    }
}

impl Dialect for Postgres<'_> {
    fn type_name(&self, class: Class) -> &'static str {
        match class {
            Class::Bool => "boolean",
            Class::Int => "bigint",
            Class::Float => "double precision",
            Class::Numeric => "numeric",
            Class::Bytes => unhidden(pg_sys::BYTEAOID, "pg_catalog.bytea"),
            Class::Date => unhidden(pg_sys::DATEOID, "pg_catalog.date"),
            Class::Timestamp => "timestamp without time zone",
            Class::Instant => "timestamp with time zone",
            Class::Array | Class::Json => unhidden(pg_sys::JSONBOID, "pg_catalog.jsonb"),
            Class::Text | Class::Other | Class::Any => unhidden(pg_sys::TEXTOID, "pg_catalog.text"),
        }
    }

    /// Arrays of arrays must be rectangles, so those are JSON.
    fn array_of(&self, element: &Column) -> Result<Column> {
        match element.class {
            Class::Array => Ok(self.column("", Class::Json)),
            _ => Ok(
                (self.describe(&format!("SELECT CAST(NULL AS {}[])", element.type_name))?)
                    .remove(0),
            ),
        }
    }

    fn literal(&self, text: &str) -> String {
        format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
    }

    fn function(&self, name: &str) -> String {
        format!("{}.{name}", sql::quote(&self.schema))
    }

    fn builtin(&self, name: &str) -> String {
        match name {
            "IN" => "OPERATOR(pg_catalog.=) ANY".into(),
            _ if name.starts_with(['<', '=', '>']) => format!("OPERATOR(pg_catalog.{name})"),
            _ => format!("pg_catalog.{name}"),
        }
    }

    /// An extension's type has its operators in the extension's schema.
    fn equality(&self, value: &Value) -> Result<String> {
        let operator = match value {
            Value::Foreign(foreign) => PgType::named(foreign.kind.name())?.equality(),
            _ => None,
        };
        let Some(operator) = operator else {
            return Ok(self.builtin("="));
        };
        let (schema, name) = catalog::operator_name(operator)?;
        Ok(format!("OPERATOR({}.{name})", sql::quote(&schema)))
    }

    fn sameness(&self, column: &Column) -> Result<Sameness> {
        let kind = PgType::named(&column.type_name)?;
        Ok(match (kind.is_ordered(), kind.has_one_spelling()) {
            (false, _) => Sameness::Undefined,
            (true, true) => Sameness::BySpelling,
            (true, false) => Sameness::ByValue,
        })
    }

    fn in_view(&self, table: &Name) -> String {
        table.to_string()
    }

    fn folded(&self, identifier: &Identifier) -> String {
        match identifier.quoted {
            true => identifier.name.clone(),
            false => identifier.name.to_ascii_lowercase(),
        }
    }

    fn argument(&self, index: usize, column: &Column) -> String {
        let function = self.function("_wr_argument");
        format!("{function}({index}, CAST(NULL AS {}))", column.type_name)
    }

    fn given(&self, index: usize) -> String {
        format!("_wr_given{index}")
    }

    fn whole_row(&self, table: &str) -> Option<String> {
        Some(format!(
            "CAST(pg_catalog.row_to_json({table}.*) AS pg_catalog.text)"
        ))
    }

    fn is_dynamically_typed(&self) -> bool {
        false
    }

    fn longest_name(&self) -> usize {
        pg_sys::NAMEDATALEN as usize - 1
    }

    fn row_id(&self) -> &'static str {
        "ctid"
    }

    fn row_number(&self) -> String {
        let part = |at| format!("(ctid::pg_catalog.text::pg_catalog.point)[{at}]::bigint");
        let (page, line) = (part(0), part(1));
        format!("pg_catalog.int8pl(pg_catalog.int8shl({page}, 16), {line})")
    }

    /// A binary search. `= ANY` would try each element, and a subquery is not passed into a view.
    fn is_among(&self, number: &str, array: &str) -> String {
        let array = format!("({array}::bigint[])");
        let nearest = format!("{array}[pg_catalog.width_bucket({number}, {array})]");
        format!("coalesce(pg_catalog.int8eq({nearest}, {number}), false)")
    }

    fn identity(&self, columns: &[String]) -> String {
        format!(
            "(CAST(ROW({}) AS pg_catalog.text) COLLATE pg_catalog.\"C\")",
            sql::list(columns.iter().map(|name| quote(name)))
        )
    }
}
