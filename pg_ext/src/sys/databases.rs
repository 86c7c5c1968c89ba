//! The server's databases.

use pgrx::pg_sys::{self, Oid};

/// The `datconnlimit` of one whose `DROP DATABASE` was cut short.
const HALF_DROPPED: i32 = -2;

pub fn current() -> Oid {
    // SAFETY: it only reads a variable.
    unsafe { pg_sys::MyDatabaseId }
}

pub fn is_standby() -> bool {
    // SAFETY: it may be called at any time.
    unsafe { pg_sys::RecoveryInProgress() }
}

/// Those that can be connected to, each with whether it is a template. Call it in a transaction.
pub fn all() -> Vec<(Oid, bool)> {
    let (lock, mut all) = (pg_sys::AccessShareLock as i32, Vec::new());
    // SAFETY: each row of this catalog starts with that struct, and is read before the next is fetched.
    unsafe {
        let table = pg_sys::table_open(pg_sys::DatabaseRelationId, lock);
        let scan = pg_sys::table_beginscan_catalog(table, 0, std::ptr::null_mut());
        while let row = pg_sys::heap_getnext(scan, pg_sys::ScanDirection::ForwardScanDirection)
            && !row.is_null()
        {
            let database = &*pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_database>(row);
            if database.datallowconn && database.datconnlimit != HALF_DROPPED {
                all.push((database.oid, database.datistemplate));
            }
        }
        pg_sys::heap_endscan(scan);
        pg_sys::table_close(table, lock);
    }
    all
}

/// Whether a statement needs a database to itself, to drop, rename, move or copy it. Such a one takes
/// a lock that keeps new connections out, and then waits five seconds for the others to end.
pub fn is_claimed(database: Oid) -> bool {
    let tag = pg_sys::LOCKTAG {
        locktag_field1: 0,
        locktag_field2: pg_sys::DatabaseRelationId.into(),
        locktag_field3: database.into(),
        locktag_field4: 0,
        locktag_type: pg_sys::LockTagType::LOCKTAG_OBJECT as u8,
        locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
    };
    let mode = pg_sys::RowExclusiveLock as i32;
    // SAFETY: a session's lock needs no transaction, and is released if it was taken.
    unsafe {
        let outcome = pg_sys::LockAcquire(&raw const tag, mode, true, true);
        let is_free = outcome != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL;
        if is_free {
            pg_sys::LockRelease(&raw const tag, mode, true);
        }
        !is_free
    }
}
