//! Finds out afterwards whether rows came or went that no trigger copied.
//!
//! `REPLACE` can delete a row unseen in three ways. A unique index may be made and dropped between
//! two refreshes, which changes the schema's version. A rowid may be given that no conflict trigger
//! looks for, which shows as an insert whose rowid is not above all others. And a key may be one that
//! a conflict trigger cannot be sure of, which makes every new row suspect. All these signs have
//! harmless causes too, so the source's rows are then counted, and set against the number that the
//! triggers account for.

use windrow_core::base::sql::{self, quote};
use windrow_core::codec::{Reader, Writer};
use windrow_core::host::{Audit, CHANGE, TAG, Triggers, change};
use windrow_core::{Result, Value};

use super::Sqlite;
use super::triggers::{ConflictTriggers, ROW_ID, UNCHOSEN_ROWID};

/// What a refresh knows of the source.
struct SourceCounts {
    schema_version: i64,
    /// Too many by those that `REPLACE` deleted after a conflict trigger, which cannot tell whether it
    /// did. Then a count can prove nothing, and is taken for a loss.
    rows: i64,
    /// No rowid is greater.
    max_rowid: i64,
}

impl SourceCounts {
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes);
        Ok(Self {
            schema_version: reader.signed()?,
            rows: reader.signed()?,
            max_rowid: reader.signed()?,
        })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer::new();
        for number in [self.schema_version, self.rows, self.max_rowid] {
            writer.signed(number);
        }
        writer.into_bytes()
    }
}

/// What the pending rows show of rows that `REPLACE` may have deleted unseen.
#[derive(Default)]
struct Signs {
    has_new_rows: bool,
    /// An insert did not have the greatest rowid, or an update changed one.
    has_low_rowid: bool,
    /// An insert had the rowid that conflict triggers take for none.
    has_unchosen_rowid: bool,
}

/// NULL is the greatest rowid of an empty table.
pub(super) fn integer(value: &Value) -> i64 {
    match value {
        Value::Int(n) => *n,
        _ => 0,
    }
}

impl Sqlite<'_> {
    fn integer(&self, query: &str) -> Result<i64> {
        Ok(integer(&self.host().value(query, &[])?))
    }

    pub(super) fn schema_version(&self, schema: &str) -> Result<i64> {
        self.integer(&format!("PRAGMA {}.schema_version", quote(schema)))
    }

    /// With `mends`, it adds the triggers that would have seen what it finds.
    pub(super) fn audit_source(
        &self,
        triggers: &Triggers,
        last: &[u8],
        mends: bool,
    ) -> Result<Audit> {
        let source = &triggers.source;
        let count = || self.integer(&format!("SELECT count(*) FROM {source}"));
        let keys = self.keys(source, &triggers.used)?;
        let notes_rowids = keys.is_only_hidden_rowid
            && self.conflict_triggers(triggers)? == ConflictTriggers::Absent;
        let (rows, is_whole) = if last.is_empty() {
            (count()?, true)
        } else {
            let mut counts = SourceCounts::from_bytes(last)?;
            let has_uncertain_key = keys.conflicts.iter().any(|conflict| !conflict.is_certain);
            let signs = self.follow_pending(triggers, &mut counts, has_uncertain_key)?;
            let may_have_replaced = notes_rowids && signs.has_low_rowid;
            let is_suspect = may_have_replaced
                || signs.has_unchosen_rowid
                || (signs.has_new_rows && has_uncertain_key)
                || counts.schema_version != self.schema_version(&source.schema)?;
            let rows = match is_suspect {
                true => count()?,
                false => counts.rows,
            };
            // Who replaces by rowid once will do so again.
            if mends && may_have_replaced && rows < counts.rows {
                self.install_triggers(triggers, ConflictTriggers::Present)?;
            }
            (rows, rows == counts.rows)
        };
        let max_rowid = match keys.rowid.filter(|_| notes_rowids) {
            Some(rowid) => self.integer(&format!("SELECT max({rowid}) FROM {source}"))?,
            None => 0,
        };
        let counts = SourceCounts {
            schema_version: self.schema_version(&source.schema)?,
            rows,
            // A restore numbers the rows from 1, and may by chance end at the same version.
            max_rowid: max_rowid.max(rows),
        };
        Ok(Audit {
            is_whole,
            tally: counts.to_bytes(),
        })
    }

    /// Takes the pending rows into the counts. Updates change none, and so may be left out.
    fn follow_pending(
        &self,
        triggers: &Triggers,
        counts: &mut SourceCounts,
        with_updates: bool,
    ) -> Result<Signs> {
        let (pending, halves) = (
            &triggers.pending,
            [change::BEFORE_UPDATE, change::AFTER_UPDATE],
        );
        let only = match with_updates {
            true => String::new(),
            false => format!(" WHERE {CHANGE} NOT IN ({})", sql::list(halves)),
        };
        let query = format!("SELECT {CHANGE}, {TAG} FROM {pending}{only} ORDER BY {ROW_ID}");
        let mut signs = Signs::default();
        self.host().query(&query, &[], &mut |row| {
            let rowid = integer(&row[1]);
            match integer(&row[0]) {
                change::INSERT => {
                    signs.has_new_rows = true;
                    signs.has_low_rowid |= rowid <= counts.max_rowid;
                    signs.has_unchosen_rowid |= rowid == UNCHOSEN_ROWID;
                    (counts.rows, counts.max_rowid) = (counts.rows.saturating_add(1), rowid);
                }
                change::DELETE => {
                    (counts.rows, counts.max_rowid) = (counts.rows.saturating_sub(1), rowid)
                }
                change::AFTER_UPDATE => signs.has_new_rows = true,
                change::RESET => signs.has_low_rowid = true,
                _ => {}
            }
            Ok(true)
        })?;
        Ok(signs)
    }
}
