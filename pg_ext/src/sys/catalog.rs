//! Look-ups in the system catalogs. Each takes any OID.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pgrx::pg_sys::{self, Oid, SysCacheIdentifier as Cache};
use windrow_core::base::sql::Name;
use windrow_core::{Error, ErrorKind, Result};

use super::text;

pub(super) fn valid(oid: Oid) -> Option<Oid> {
    (oid != Oid::INVALID).then_some(oid)
}

/// # Safety
/// `look_up` takes any OID, and gives null or a palloc'd C string.
unsafe fn name(look_up: unsafe fn(Oid) -> *mut c_char, oid: Oid) -> Result<String> {
    let gone = "a table or view that it needs no longer exists";
    // SAFETY: the caller's promise.
    unsafe {
        match look_up(oid) {
            name if name.is_null() => Err(Error::new(ErrorKind::NoSuchTable, gone)),
            name => text::take_c_string(name),
        }
    }
}

pub fn function_name(function: Oid) -> Result<String> {
    // SAFETY: it is such a look-up.
    unsafe { name(pg_sys::get_func_name, function) }
}

/// The relation that a name means on the search path.
pub fn find_relation(written: &str) -> Result<Option<Oid>> {
    let (lock, flags) = (pg_sys::NoLock as i32, pg_sys::RVROption::RVR_MISSING_OK);
    // SAFETY: the name is valid, and the callback is optional.
    Ok(valid(unsafe {
        pg_sys::RangeVarGetRelidExtended(range_var(written)?, lock, flags, None, null_mut())
    }))
}

fn range_var(written: &str) -> Result<*mut pg_sys::RangeVar> {
    let written = text::varlena(&text::encode(written)?)?;
    // SAFETY: the first takes text, and the second its list; both raise an error for a bad name.
    Ok(unsafe {
        pg_sys::makeRangeVarFromNameList(pg_sys::textToQualifiedNameList(written.cast_mut_ptr()))
    })
}

/// The type of an array type's elements.
pub fn element_type(array: Oid) -> Option<Oid> {
    // SAFETY: it takes any OID.
    valid(unsafe { pg_sys::get_element_type(array) })
}

/// Whether an operator is the equality of a b-tree operator class, and its collation, if it has one,
/// takes only the same bytes for equal.
pub fn is_equality(operator: Oid, input: Oid, collation: Oid) -> bool {
    // SAFETY: the first takes any OIDs, and the second raises an error for a missing collation.
    unsafe {
        pg_sys::op_mergejoinable(operator, input)
            && valid(collation).is_none_or(|oid| pg_sys::get_collation_isdeterministic(oid))
    }
}

pub fn database_is_utf8() -> bool {
    // SAFETY: it only reads a setting.
    unsafe { pg_sys::GetDatabaseEncoding() == pg_sys::pg_enc::PG_UTF8 as i32 }
}

pub fn function_schema(function: Oid) -> Result<String> {
    // SAFETY: it takes any OID.
    schema_name(unsafe { pg_sys::get_func_namespace(function) })
}

/// One of the `PROVOLATILE_` letters.
pub fn volatility(function: Oid) -> u8 {
    // SAFETY: it raises an error for a function that does not exist.
    unsafe { pg_sys::func_volatile(function) as u8 }
}

pub fn argument_count(function: Oid) -> i32 {
    // SAFETY: it raises an error for a function that does not exist.
    unsafe { pg_sys::get_func_nargs(function) }
}

fn schema_name(schema: Oid) -> Result<String> {
    // SAFETY: it is such a look-up.
    unsafe { name(pg_sys::get_namespace_name_or_temp, schema) }
}

/// The name of a relation.
pub fn name_of(relation: Oid) -> Result<Name> {
    // SAFETY: the first is such a look-up, and the second takes any OID.
    unsafe {
        Ok(Name {
            name: name(pg_sys::get_rel_name, relation)?,
            schema: schema_name(pg_sys::get_rel_namespace(relation))?,
        })
    }
}

/// The relation of this name, whatever the caller's rights.
pub fn oid_of(name: &Name) -> Result<Option<Oid>> {
    let (schema, name) = (
        text::to_c_string(&name.schema)?,
        text::to_c_string(&name.name)?,
    );
    // SAFETY: both take C strings, and give an invalid OID for what does not exist.
    Ok(valid(unsafe {
        pg_sys::get_relname_relid(name, pg_sys::LookupNamespaceNoError(schema))
    }))
}

/// Whether this database has the extension Citus.
pub fn has_citus() -> bool {
    let (table, schema) = (c"pg_dist_partition", pg_sys::PG_CATALOG_NAMESPACE);
    // SAFETY: it takes a C string, and gives an invalid OID for what does not exist.
    valid(unsafe { pg_sys::get_relname_relid(table.as_ptr(), schema.into()) }).is_some()
}

/// Where a new relation of this name would be. Unless it has a schema, `is_temporary` chooses.
pub fn place_of(written: &str, is_temporary: bool) -> Result<Name> {
    // SAFETY: the name is valid, and its parts are C strings or null.
    unsafe {
        let name = range_var(written)?;
        if (*name).schemaname.is_null() && is_temporary {
            (*name).schemaname = c"pg_temp".as_ptr().cast_mut();
        }
        Ok(Name {
            schema: schema_name(pg_sys::RangeVarGetCreationNamespace(name))?,
            name: text::from_c_string((*name).relname)?,
        })
    }
}

/// A relation's name with the quotes that it needs, and with its schema unless the path finds it.
pub fn shown(name: &Name) -> Result<String> {
    // SAFETY: the relation exists, and both parts are C strings, or the schema null.
    unsafe {
        let schema = match oid_of(name)?.is_some_and(|oid| pg_sys::RelationIsVisible(oid)) {
            true => null_mut(),
            false => text::to_c_string(&name.schema)?,
        };
        let name = text::to_c_string(&name.name)?;
        text::take_c_string(pg_sys::quote_qualified_identifier(schema, name))
    }
}

pub fn column_name(relation: Oid, number: i16) -> Result<String> {
    // SAFETY: it raises an error for a column that does not exist, or gives a palloc'd C string.
    unsafe { text::take_c_string(pg_sys::get_attname(relation, number, false)) }
}

/// One of the `RELKIND_` letters, or 0.
pub fn kind_of(relation: Oid) -> u8 {
    // SAFETY: it takes any OID.
    unsafe { pg_sys::get_rel_relkind(relation) as u8 }
}

/// It takes no lock, so nobody can make it wait.
pub fn owner_of(relation: Oid) -> Option<Oid> {
    // SAFETY: that column of that catalog is an OID.
    unsafe { oid_in_row(Cache::RELOID, relation, pg_sys::Anum_pg_class_relowner) }
}

/// The table of an index, or `None` for any other relation.
pub fn indexed_table(index: Oid) -> Option<Oid> {
    // SAFETY: it takes any OID.
    valid(unsafe { pg_sys::IndexGetRelation(index, true) })
}

/// Whether a table has, or has had, partitions or children.
pub fn may_have_children(table: Oid) -> bool {
    let column = pg_sys::Anum_pg_class_relhassubclass;
    // SAFETY: that column of that catalog is a boolean.
    unsafe { value_in_row(Cache::RELOID, table, column) }.is_none_or(|flag| flag as u8 != 0)
}

/// An operator's schema and name.
pub fn operator_name(operator: Oid) -> Result<(String, String)> {
    // SAFETY: that column of that catalog is an OID, and the other is such a look-up.
    unsafe {
        let schema = oid_in_row(
            Cache::OPEROID,
            operator,
            pg_sys::Anum_pg_operator_oprnamespace,
        );
        Ok((
            schema_name(schema.unwrap_or(Oid::INVALID))?,
            name(pg_sys::get_opname, operator)?,
        ))
    }
}

/// # Safety
/// The cache's one key is an OID, and so is this column of its rows.
unsafe fn oid_in_row(cache: Cache::Type, key: Oid, column: u32) -> Option<Oid> {
    // SAFETY: the caller's promise.
    unsafe { value_in_row(cache, key, column) }.map(|oid| Oid::from(oid as u32))
}

/// # Safety
/// The cache's one key is an OID, and this column of its rows is passed by value.
unsafe fn value_in_row(cache: Cache::Type, key: Oid, column: u32) -> Option<usize> {
    // SAFETY: the caller's promise; the row is read before it is released.
    unsafe {
        let row = pg_sys::SearchSysCache1(cache as _, key.into());
        (!row.is_null()).then(|| {
            let value = pg_sys::SysCacheGetAttr(cache as _, row, column as _, &mut false);
            pg_sys::ReleaseSysCache(row);
            value.value()
        })
    }
}

/// A type's name in a declaration.
pub fn type_name(kind: Oid) -> Result<String> {
    // SAFETY: it raises an error for a type that does not exist, or gives a palloc'd C string.
    unsafe { text::take_c_string(pg_sys::format_type_with_typemod(kind, -1)) }
}

pub fn is_type_visible(kind: Oid) -> bool {
    // SAFETY: it raises an error for a type that does not exist.
    unsafe { pg_sys::TypeIsVisible(kind) }
}

/// Has a trigger go when a table does. A dump leaves this out.
pub fn tie_trigger(trigger: Oid, table: Oid) {
    let address = |class, object| pg_sys::ObjectAddress {
        classId: class,
        objectId: object,
        objectSubId: 0,
    };
    // SAFETY: it only adds a row to `pg_depend`.
    unsafe {
        pg_sys::recordDependencyOn(
            &address(pg_sys::TriggerRelationId, trigger),
            &address(pg_sys::RelationRelationId, table),
            pg_sys::DependencyType::DEPENDENCY_AUTO,
        );
        pg_sys::CommandCounterIncrement();
    }
}

/// Has a table's trigger fire in every session. No right is checked, and no other extension is asked.
pub fn enable_trigger_always(table: Oid, trigger: &str) -> Result<()> {
    let (name, lock) = (
        text::to_c_string(trigger)?,
        pg_sys::ShareRowExclusiveLock as i32,
    );
    let always = pg_sys::TRIGGER_FIRES_ALWAYS as c_char;
    // SAFETY: the table is open and locked as the change needs. Either being missing is an error.
    unsafe {
        let table = pg_sys::table_open(table, lock);
        #[cfg(feature = "pg15")]
        pg_sys::EnableDisableTrigger(table, name, always, false, lock);
        #[cfg(not(feature = "pg15"))]
        pg_sys::EnableDisableTrigger(table, name, Oid::INVALID, always, false, false, lock);
        pg_sys::table_close(table, pg_sys::NoLock as i32);
        pg_sys::CommandCounterIncrement();
    }
    Ok(())
}

/// Takes a reader's lock on a relation, which need not exist.
pub fn keep_from_being_dropped(relation: Oid) {
    // SAFETY: it takes any OID.
    unsafe { pg_sys::LockRelationOid(relation, pg_sys::AccessShareLock as i32) }
}

/// Learns of other transactions' changes to the catalogs, as kept statements must.
pub fn accept_changes() {
    // SAFETY: it may be called at any time in a transaction.
    unsafe { pg_sys::AcceptInvalidationMessages() }
}

/// A number that grows whenever any relation or role may have changed.
pub fn changes() -> u64 {
    static CHANGES: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C-unwind" fn count(_: pg_sys::Datum, _: Oid) {
        CHANGES.fetch_add(1, Relaxed);
    }
    unsafe extern "C-unwind" fn count_role(_: pg_sys::Datum, _: c_int, _: u32) {
        CHANGES.fetch_add(1, Relaxed);
    }
    if CHANGES.load(Relaxed) == 0 {
        let nothing = pg_sys::Datum::null();
        // SAFETY: the callbacks last as long as the process.
        unsafe {
            pg_sys::CacheRegisterRelcacheCallback(Some(count), nothing);
            for cache in [Cache::AUTHOID, Cache::AUTHMEMROLEMEM] {
                pg_sys::CacheRegisterSyscacheCallback(cache as c_int, Some(count_role), nothing);
            }
        }
        CHANGES.store(1, Relaxed);
    }
    CHANGES.load(Relaxed)
}
