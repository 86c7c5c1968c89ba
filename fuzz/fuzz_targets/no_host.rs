//! A database that is not there, for an engine that runs no SQL.

use std::fs::File;

use windrow_core::base::sql::{Identifier, Name};
use windrow_core::base::{Class, Column};
use windrow_core::codec::ForeignReader;
use windrow_core::host::*;
use windrow_core::{Error, Result, Value};

pub struct NoHost;

/// Methods that the engine must not call.
macro_rules! absent {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name(&self, $(_: $parameter),*) $(-> $result)? {
            unreachable!(stringify!($name))
        }
    )*};
}

impl Host for NoHost {
    fn poll(&self) -> Result<()> {
        Ok(())
    }

    fn foreign_reader(&self) -> Option<ForeignReader> {
        None
    }

    absent! {
        now() -> i64;
        scan(&[String], &str, &[Value], &mut dyn Scanner) -> Result<()>;
        warn(&Error);
        temporary_file() -> Result<File>;
        describe(&str) -> Result<Vec<Column>>;
        query(&str, &[Value], RowSink) -> Result<()>;
        execute(&str, &[Value]) -> Result<Written>;
        append(&Name, usize, &[Value]) -> Result<()>;
        delete_each(&Name, usize, &[Value], &str, &str) -> Result<Vec<Vec<Value>>>;
        as_stored(&Name, usize, &mut [Value]) -> Result<()>;
        atomically(&mut dyn FnMut() -> Result<()>) -> Result<()>;
    }
}

impl Dialect for NoHost {
    absent! {
        type_name(Class) -> &'static str;
        array_of(&Column) -> Result<Column>;
        literal(&str) -> String;
        function(&str) -> String;
        builtin(&str) -> String;
        equality(&Value) -> Result<String>;
        sameness(&Column) -> Result<Sameness>;
        in_view(&Name) -> String;
        folded(&Identifier) -> String;
        argument(usize, &Column) -> String;
        given(usize) -> String;
        whole_row(&str) -> Option<String>;
        is_dynamically_typed() -> bool;
        longest_name() -> usize;
    }
}

impl Catalog for NoHost {
    absent! {
        find(&str) -> Result<Option<Name>>;
        place(&str, Option<&Name>) -> Result<Name>;
        shown(&Name) -> Result<String>;
        relation(&Name) -> Result<Option<Relation>>;
        hidden_columns(&Name) -> Result<Vec<Column>>;
        create_helper(&Name, &str) -> Result<()>;
        check_helper(&Name) -> Result<()>;
        reads_directly(&Name) -> Result<bool>;
        create_view(&Name, &[Column], &StoredView) -> Result<()>;
        stored_view(&Name) -> Result<Option<StoredView>>;
        views() -> Result<Vec<Name>>;
        drop(&Name) -> Result<()>;
    }
}

impl Capture for NoHost {
    absent! {
        tables_starting(&str) -> Result<Vec<Name>>;
        create_table(&Name, &str) -> Result<()>;
        create_index(&Name, &Name, &str) -> Result<()>;
        create_ledger(&Name, &Name, &str) -> Result<()>;
        stored_stream(&Name) -> Result<Option<StoredStream>>;
        claim_source(&Name) -> Result<()>;
        create_pending(&Triggers, &[Column], &[String]) -> Result<()>;
        install(&Triggers) -> Result<()>;
        uninstall(&Triggers) -> Result<()>;
        fingerprint(&Triggers) -> Result<String>;
        audit(&Triggers, &[u8]) -> Result<Audit>;
        has_uncopied_rows(&Triggers) -> Result<bool>;
        row_id() -> &'static str;
        identity(&[String]) -> String;
        indexes(&Name) -> Result<Vec<Vec<String>>>;
        check_deterministic(&str, &str, &[String]) -> Result<()>;
        settings() -> Result<Vec<(String, String)>>;
        managed_owner(&Name) -> Result<Option<u32>>;
        as_owner(u32, &[(String, String)], &mut dyn FnMut() -> Result<()>) -> Result<()>;
        pin(&Name, bool) -> Result<()>;
        unpin();
        notify(&Name) -> Result<()>;
    }
}

impl Upgrade for NoHost {
    absent! {
        attempt(&mut dyn FnMut() -> Result<()>) -> Result<Result<()>>;
        helper_sql(&Name) -> Result<String>;
        release_helpers(&Name) -> Result<()>;
        replace_view(&Name, &[Column], &StoredView) -> Result<()>;
    }
}
