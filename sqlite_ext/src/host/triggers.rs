//! Writes the triggers that copy a source's changes.
//!
//! `REPLACE` deletes the rows in its way without firing a trigger. So before each insert or update,
//! *guards* note the rows that share a unique key with the new one as perhaps deleted. A table whose
//! only key is its hidden rowid does without them, as they would add a third to each insert for a
//! case that is rare. Its triggers note rowids instead, for the [`audit`](super::audit).

use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{CHANGE, Catalog, TAG, Triggers, change};
use windrow_core::{Result, Value};

use super::Sqlite;

pub const ROW_ID: &str = "_wr_id";
/// The ends of the triggers' names.
const ROLES: [&str; 5] = [
    "insert",
    "update",
    "delete",
    "before_insert",
    "before_update",
];
const ROWID_CHANGES: &str = " WHEN new._rowid_ <> old._rowid_";
const MICROS_NOW: &str = "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guards {
    Present,
    Absent,
}

/// One of a stream's triggers that exists.
pub struct Installed {
    name: String,
    pub table: String,
    sql: String,
}

/// Writes the SQL of one stream's triggers. A refresh takes any change in that text for a sign of
/// missed rows, so it stays the same from release to release.
struct Script<'a> {
    triggers: &'a Triggers,
    /// The columns to copy, quoted.
    columns: Vec<String>,
}

impl Script<'_> {
    fn source(&self) -> String {
        quote(&self.triggers.source.name)
    }

    fn pending(&self) -> String {
        quote(&self.triggers.pending.name)
    }

    fn insert(&self, rows: &str) -> String {
        let (pending, columns) = (self.pending(), sql::list(&self.columns));
        format!("INSERT INTO {pending} ({CHANGE}, {TAG}, {columns}) {rows};")
    }

    fn copy(&self, change: i64, tag: &str, row: &str) -> String {
        let values = sql::list(self.columns.iter().map(|column| format!("{row}.{column}")));
        self.insert(&format!("VALUES ({change}, {tag}, {values})"))
    }

    fn trigger(&self, role: &str, event: &str, when: &str, body: &str) -> String {
        let name = (self.triggers.pending).beside(format!("{}_{role}", self.triggers.name));
        let source = self.source();
        format!("CREATE TRIGGER {name} {event} ON {source}{when} BEGIN {body} END")
    }

    fn after_insert(&self, tag: &str) -> String {
        let copy = self.copy(change::INSERT, tag, "new");
        self.trigger("insert", "AFTER INSERT", "", &copy)
    }

    fn after_update(&self) -> String {
        let last_id = format!(
            "(SELECT coalesce(max({ROW_ID}), 0) FROM {})",
            self.pending()
        );
        let halves = [
            self.copy(change::BEFORE_UPDATE, &format!("{last_id} + 1"), "old"),
            self.copy(change::AFTER_UPDATE, &last_id, "new"),
        ];
        self.trigger("update", "AFTER UPDATE", "", &halves.concat())
    }

    fn after_delete(&self, tag: &str) -> String {
        let copy = self.copy(change::DELETE, tag, "old");
        self.trigger("delete", "AFTER DELETE", "", &copy)
    }

    /// Notes the rows that meet any of these conditions as perhaps deleted.
    fn notes(&self, conflicts: &[String]) -> String {
        let (source, columns) = (self.source(), sql::list(&self.columns));
        let note = |conflict| {
            let change = change::MAYBE_DELETE;
            self.insert(&format!(
                "SELECT {change}, NULL, {columns} FROM {source} WHERE {conflict}"
            ))
        };
        conflicts.iter().map(note).collect()
    }

    fn guarded(&self, keys: &Keys) -> Vec<String> {
        let (mut on_insert, mut on_update) = (keys.conflicts.clone(), keys.conflicts.clone());
        if keys.has_rowid {
            on_insert.push("_rowid_ = new._rowid_".into());
            let of_others = |conflict| format!("{conflict} AND _rowid_ <> old._rowid_");
            on_update = on_insert.iter().map(of_others).collect();
        }
        let (if_inserted, if_updated) = match keys.is_only_hidden_rowid {
            // A rowid that is yet to be chosen reads as -1.
            true => (" WHEN new._rowid_ <> -1", ROWID_CHANGES),
            false => ("", ""),
        };
        vec![
            self.after_insert("NULL"),
            self.after_update(),
            self.after_delete("NULL"),
            self.trigger(
                "before_insert",
                "BEFORE INSERT",
                if_inserted,
                &self.notes(&on_insert),
            ),
            self.trigger(
                "before_update",
                "BEFORE UPDATE",
                if_updated,
                &self.notes(&on_update),
            ),
        ]
    }

    /// An insert is tagged with its rowid, and a delete with the greatest that is left.
    fn unguarded(&self) -> Vec<String> {
        let (source, pending) = (self.source(), self.pending());
        let reset = format!(
            "INSERT INTO {pending} ({CHANGE}) VALUES ({});",
            change::RESET
        );
        vec![
            self.after_insert("new._rowid_"),
            self.after_update(),
            self.after_delete(&format!("(SELECT max(_rowid_) FROM {source})")),
            self.trigger("before_update", "BEFORE UPDATE", ROWID_CHANGES, &reset),
        ]
    }
}

/// The ways in which a table's rows can conflict.
struct Keys {
    /// A condition for each unique index.
    conflicts: Vec<String>,
    has_rowid: bool,
    is_only_hidden_rowid: bool,
}

impl Sqlite<'_> {
    /// The source's columns that the pending table has too.
    fn copied(&self, triggers: &Triggers) -> Result<Vec<String>> {
        let source = [
            self.host().columns(&triggers.source)?,
            self.hidden_columns(&triggers.source)?,
        ]
        .concat();
        let pending = self
            .host()
            .columns(&triggers.pending)?
            .into_iter()
            .map(|column| column.name);
        Ok(pending
            .filter(|name| {
                source
                    .iter()
                    .any(|column| column.name.eq_ignore_ascii_case(name))
            })
            .collect())
    }

    /// Whether the stream reads a rowid that no column keeps.
    fn copies_rowid(&self, triggers: &Triggers) -> Result<bool> {
        Ok(self
            .copied(triggers)?
            .last()
            .is_some_and(|name| name == "rowid")
            && !self.hidden_columns(&triggers.source)?.is_empty()
            && self.rowid_alias(&triggers.source)?.is_none())
    }

    fn keys(&self, table: &Name) -> Result<Keys> {
        let conflicts = self.conflicts(table)?;
        let has_rowid = self
            .prepare(&format!("SELECT _rowid_ FROM {table}"))
            .is_ok();
        Ok(Keys {
            is_only_hidden_rowid: has_rowid
                && conflicts.is_empty()
                && self.rowid_alias(table)?.is_none(),
            conflicts,
            has_rowid,
        })
    }

    /// The triggers that exist of those whose names start so.
    pub(super) fn installed(&self, schema: &str, name: &str) -> Result<Vec<Installed>> {
        let names = ROLES.map(|role| Value::from(format!("{name}_{role}")));
        let query = format!(
            "SELECT name, tbl_name, sql FROM {}.sqlite_master \
             WHERE type = 'trigger' AND name IN ($1, $2, $3, $4, $5) ORDER BY name",
            quote(schema)
        );
        let installed = |row: Vec<Value>| Installed {
            name: row[0].to_string(),
            table: row[1].to_string(),
            sql: row[2].to_string(),
        };
        let rows = self.host().rows(&query, &names)?;
        Ok(rows.into_iter().map(installed).collect())
    }

    /// Whether a stream has guards. Once it has, it keeps them until it is rebuilt.
    pub(super) fn guards(&self, triggers: &Triggers) -> Result<Guards> {
        let installed = self.installed(&triggers.pending.schema, &triggers.name)?;
        let is_guard =
            |trigger: &Installed| trigger.name == format!("{}_before_insert", triggers.name);
        Ok(match installed.iter().any(is_guard) {
            true => Guards::Present,
            false => Guards::Absent,
        })
    }

    /// The statements that make a stream's triggers. A table with a key gets guards in any case.
    fn trigger_statements(&self, triggers: &Triggers, guards: Guards) -> Result<Vec<String>> {
        let columns = self
            .copied(triggers)?
            .iter()
            .map(|name| quote(name))
            .collect();
        let script = Script { triggers, columns };
        if triggers.stamps_arrival {
            return Ok(vec![script.after_insert(MICROS_NOW)]);
        }
        let keys = self.keys(&triggers.source)?;
        Ok(match guards {
            Guards::Absent if keys.is_only_hidden_rowid => script.unguarded(),
            _ => script.guarded(&keys),
        })
    }

    pub(super) fn install_triggers(&self, triggers: &Triggers, guards: Guards) -> Result<()> {
        self.drop_triggers(triggers)?;
        let statements = self.trigger_statements(triggers, guards)?;
        statements.iter().try_for_each(|create| self.run(create))
    }

    pub(super) fn drop_triggers(&self, triggers: &Triggers) -> Result<()> {
        for trigger in self.installed(&triggers.pending.schema, &triggers.name)? {
            self.run(&format!(
                "DROP TRIGGER {}",
                triggers.pending.beside(trigger.name)
            ))?;
        }
        Ok(())
    }

    /// The triggers as they are, and as the source's unique indexes now call for.
    pub(super) fn trigger_fingerprint(&self, triggers: &Triggers) -> Result<String> {
        let installed = self.installed(&triggers.pending.schema, &triggers.name)?;
        let mut parts: Vec<_> = installed.into_iter().map(|trigger| trigger.sql).collect();
        parts.extend(self.trigger_statements(triggers, self.guards(triggers)?)?);
        if self.copies_rowid(triggers)? {
            // `VACUUM` renumbers rowids, and counts as a change of the schema.
            parts.push(self.schema_version(&triggers.source.schema)?.to_string());
        }
        parts.extend(self.overtakers(triggers)?);
        Ok(parts.join(";"))
    }

    /// The SQL of each trigger that can end a statement's work on a row before ours has copied it.
    /// The newest trigger fires first, so ours need only be made again.
    fn overtakers(&self, triggers: &Triggers) -> Result<Vec<String>> {
        let schema = format!("{}.sqlite_master", quote(&triggers.source.schema));
        let query = format!(
            "SELECT sql FROM {schema} WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE \
             AND rowid > (SELECT rowid FROM {schema} WHERE type = 'trigger' AND name = $2)"
        );
        let ours = format!("{}_insert", triggers.name);
        let newer =
            (self.host()).rows(&query, &[triggers.source.name.as_str().into(), ours.into()])?;
        let can_skip = |sql: &String| {
            let bare = super::words::bare(sql);
            bare.contains("raise(ignore") || bare.contains("raise(fail")
        };
        Ok(newer
            .iter()
            .map(|row| row[0].to_string())
            .filter(can_skip)
            .collect())
    }
}
