//! Writes the triggers that copy a source's changes.
//!
//! `REPLACE` deletes the rows in its way without firing a trigger. So before each insert or update,
//! a conflict trigger notes the rows that share a unique key with the new one as perhaps deleted. A
//! table whose only key is its hidden rowid does without, as that would add a third to each insert
//! for a case that is rare. Its triggers note rowids instead, for the [`audit`](super::audit).

use windrow_core::Result;
use windrow_core::base::Class;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::define::SOURCE;
use windrow_core::host::{CHANGE, Catalog, TAG, Triggers, change};

use super::conflicts::Keys;
use super::{Sqlite, optional, syntax};

pub const ROW_ID: &str = "_wr_id";
/// What a `BEFORE` trigger sees of a rowid that is yet to be chosen.
pub const UNCHOSEN_ROWID: i64 = -1;
/// The ends of the triggers' names.
const ROLES: [&str; 5] = [
    "insert",
    "update",
    "delete",
    "before_insert",
    "before_update",
];
/// A trigger on the pending table that never fires. It is made last, so one of the others that stands
/// after it in the schema was dropped and put back, as tools do that make a table again.
const MARK: &str = "mark";
const MICROS_NOW: &str = "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConflictTriggers {
    Present,
    Absent,
}

/// One of a stream's triggers that exists.
pub struct Installed {
    name: String,
    pub table: String,
    sql: String,
    /// Whether it was made after the mark, or that is gone.
    is_put_back: bool,
}

impl Installed {
    /// In 0.1.0 and 0.1.1, one name served the conflict trigger of `x` and the trigger of `x_before`.
    pub fn feeds_other_than(&self, pending: &Name) -> bool {
        self.sql.contains("INTO \"_wr_pending_") && !self.sql.contains(&quote(&pending.name))
    }
}

/// Writes the SQL of one stream's triggers. A refresh takes any change in that text for a sign of
/// missed rows, so a release that changes it has each stream computed again from its horizon.
struct Script<'a> {
    triggers: &'a Triggers,
    /// The columns to copy that the stream reads.
    needed: Vec<String>,
    /// The others, which serve only to show a rejected row whole.
    optional: Vec<String>,
    /// The columns that can hold a number as it is given.
    untyped: Vec<String>,
}

impl Script<'_> {
    fn source(&self) -> String {
        quote(&self.triggers.source.name)
    }

    fn pending(&self) -> String {
        quote(&self.triggers.pending.name)
    }

    fn insert<'c>(&self, columns: impl Iterator<Item = &'c String>, rows: &str) -> String {
        let own = [CHANGE.to_owned(), TAG.to_owned()].into_iter();
        let columns = sql::list(own.chain(columns.map(|name| quote(name))));
        format!("INSERT INTO {} ({columns}) {rows};", self.pending())
    }

    fn copy(&self, change: i64, tag: &str, row: &str) -> String {
        let own = [change.to_string(), tag.to_owned()].into_iter();
        let needed = (self.needed.iter()).map(|name| format!("{row}.{}", quote(name)));
        let mut values: Vec<_> = own.chain(needed).collect();
        // A `SELECT` that reads the table which it fills needs a temporary one for each row.
        let reads_pending = [change::BEFORE_UPDATE, change::AFTER_UPDATE].contains(&change);
        let rows = if self.optional.len() <= 1 || reads_pending {
            values.extend(self.optional.iter().map(|name| optional::column(row, name)));
            format!("VALUES ({})", sql::list(values))
        } else {
            optional::select(row, values, &self.optional)
        };
        self.insert(self.needed.iter().chain(&self.optional), &rows)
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

    /// That an update has changed a column that the stream reads. SQL takes 1 for 1.0, and cannot tell
    /// the two zeros apart at all.
    fn when_read_changes(&self) -> String {
        let changes = |name: &String| {
            let [old, new] = ["old", "new"].map(|row| format!("{row}.{}", quote(name)));
            let differs = format!("{new} IS NOT {old} COLLATE BINARY");
            match (self.untyped.iter()).any(|other| other.eq_ignore_ascii_case(name)) {
                true => format!(
                    "{differs} OR typeof({new}) <> typeof({old}) OR typeof({new}) = 'real' AND {new} = 0"
                ),
                false => differs,
            }
        };
        // A list, as an expression may be only 1,000 deep.
        let each = self
            .needed
            .iter()
            .map(|name| format!(" WHEN {} THEN 1", changes(name)));
        format!(" WHEN CASE{} WHEN 0 THEN 0 END", each.collect::<String>())
    }

    fn after_update(&self, when: &str) -> String {
        let last_id = format!(
            "(SELECT coalesce(max({ROW_ID}), 0) FROM {})",
            self.pending()
        );
        let halves = [
            self.copy(change::BEFORE_UPDATE, &format!("{last_id} + 1"), "old"),
            self.copy(change::AFTER_UPDATE, &last_id, "new"),
        ];
        self.trigger("update", "AFTER UPDATE", when, &halves.concat())
    }

    fn after_delete(&self, tag: &str) -> String {
        let copy = self.copy(change::DELETE, tag, "old");
        self.trigger("delete", "AFTER DELETE", "", &copy)
    }

    /// Notes each row that `new` conflicts with as perhaps deleted. An updated row is none of them.
    fn notes(&self, keys: &Keys, is_update: bool) -> String {
        let by_index =
            (keys.conflicts.iter()).map(|key| (key.condition.clone(), &key.optional[..]));
        let by_rowid =
            (keys.rowid.iter()).map(|rowid| (format!("{0} = new.{0}", quote(rowid)), &[][..]));
        let identity = match is_update {
            true => &keys.identity[..],
            false => keys.rowid.as_slice(),
        };
        let needed = [&self.needed[..], identity].concat();
        let own = [change::MAYBE_DELETE.to_string(), "NULL".to_owned()].into_iter();
        let values = sql::list(own.chain(self.needed.iter().map(|name| quote(name))));
        let other_row = (keys.is_other_row.as_ref().filter(|_| is_update))
            .map_or(String::new(), |is_other| format!(" AND {is_other}"));
        let note = |(condition, optional)| {
            let source = optional::table(&self.source(), &needed, optional);
            let rows =
                format!("SELECT {values} FROM {source} AS {SOURCE} WHERE {condition}{other_row}");
            self.insert(self.needed.iter(), &rows)
        };
        by_index.chain(by_rowid).map(note).collect()
    }

    fn noting_conflicts(&self, keys: &Keys) -> Vec<String> {
        let hidden_rowid = keys.rowid.as_ref().filter(|_| keys.is_only_hidden_rowid);
        let (tag, if_inserted, if_updated) = match hidden_rowid {
            Some(rowid) => (
                format!("new.{rowid}"),
                format!(" WHEN new.{rowid} <> {UNCHOSEN_ROWID}"),
                when_changed(rowid),
            ),
            None => ("NULL".to_owned(), String::new(), String::new()),
        };
        // Under a key that the conflict trigger cannot be sure of, the audit needs to see each update.
        let is_certain = keys.conflicts.iter().all(|conflict| conflict.is_certain);
        let if_read = is_certain.then(|| self.when_read_changes());
        let mut triggers = vec![
            self.after_insert(&tag),
            self.after_update(&if_read.unwrap_or_default()),
            self.after_delete("NULL"),
        ];
        if keys.rowid.is_some() || !keys.conflicts.is_empty() {
            let (on_insert, on_update) = (self.notes(keys, false), self.notes(keys, true));
            triggers.push(self.trigger("before_insert", "BEFORE INSERT", &if_inserted, &on_insert));
            triggers.push(self.trigger("before_update", "BEFORE UPDATE", &if_updated, &on_update));
        }
        triggers
    }

    /// An insert is tagged with its rowid, and a delete with the greatest that is left.
    fn noting_rowids(&self, rowid: &str) -> Vec<String> {
        let (source, pending) = (self.source(), self.pending());
        let reset = format!(
            "INSERT INTO {pending} ({CHANGE}) VALUES ({});",
            change::RESET
        );
        vec![
            self.after_insert(&format!("new.{rowid}")),
            self.after_update(&self.when_read_changes()),
            self.after_delete(&format!("(SELECT max({rowid}) FROM {source})")),
            self.trigger(
                "before_update",
                "BEFORE UPDATE",
                &when_changed(rowid),
                &reset,
            ),
        ]
    }
}

fn when_changed(rowid: &str) -> String {
    format!(" WHEN new.{rowid} <> old.{rowid}")
}

fn mark(triggers: &Triggers) -> Name {
    (triggers.pending).beside(format!("{}_{MARK}", triggers.name))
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

    /// Those of a stream's triggers that exist.
    pub(super) fn installed(&self, pending: &Name, name: &str) -> Result<Vec<Installed>> {
        let mut triggers = self.triggers_named(&pending.schema, name)?;
        triggers.retain(|trigger| !trigger.feeds_other_than(pending));
        Ok(triggers)
    }

    /// The triggers that exist of those whose names start so.
    pub(super) fn triggers_named(&self, schema: &str, name: &str) -> Result<Vec<Installed>> {
        let of_role = |role: &str| self.listed_trigger(schema, &format!("{name}_{role}"));
        let (mark, mut installed) = (of_role(MARK)?, Vec::new());
        for role in ROLES {
            installed.extend(of_role(role)?.map(|found| Installed {
                is_put_back: mark.as_ref().is_none_or(|mark| mark.rowid < found.rowid),
                name: found.name,
                table: found.table,
                sql: found.sql.unwrap_or_default(),
            }));
        }
        installed.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(installed)
    }

    /// Whether a stream has conflict triggers. Once it has, it keeps them until it is rebuilt.
    pub(super) fn conflict_triggers(&self, triggers: &Triggers) -> Result<ConflictTriggers> {
        let installed = self.installed(&triggers.pending, &triggers.name)?;
        let is_conflict_trigger =
            |trigger: &Installed| trigger.name == format!("{}_before_insert", triggers.name);
        Ok(match installed.iter().any(is_conflict_trigger) {
            true => ConflictTriggers::Present,
            false => ConflictTriggers::Absent,
        })
    }

    /// The statements that make a stream's triggers. A table with a key always gets conflict triggers.
    fn trigger_statements(
        &self,
        triggers: &Triggers,
        conflicts: ConflictTriggers,
    ) -> Result<Vec<String>> {
        let is_used = |name: &String| triggers.uses(name);
        let (needed, optional) = self.copied(triggers)?.into_iter().partition(is_used);
        let columns = self.host().columns(&triggers.source)?.into_iter();
        let untyped = columns.filter(|column| column.class == Class::Any);
        let script = Script {
            triggers,
            needed,
            optional,
            untyped: untyped.map(|column| column.name).collect(),
        };
        if triggers.stamps_arrival {
            return Ok(vec![script.after_insert(MICROS_NOW)]);
        }
        let keys = self.keys(&triggers.source, &triggers.used)?;
        Ok(match (conflicts, &keys.rowid) {
            (ConflictTriggers::Absent, Some(rowid)) if keys.is_only_hidden_rowid => {
                script.noting_rowids(rowid)
            }
            _ => script.noting_conflicts(&keys),
        })
    }

    pub(super) fn install_triggers(
        &self,
        triggers: &Triggers,
        conflicts: ConflictTriggers,
    ) -> Result<()> {
        self.drop_triggers(triggers)?;
        let statements = self.trigger_statements(triggers, conflicts)?;
        statements.iter().try_for_each(|create| self.run(create))?;
        self.run(&format!(
            "CREATE TRIGGER {} AFTER UPDATE OF _wr_nothing ON {} BEGIN SELECT 1; END",
            mark(triggers),
            quote(&triggers.pending.name)
        ))
    }

    pub(super) fn drop_triggers(&self, triggers: &Triggers) -> Result<()> {
        let pending = &triggers.pending;
        // These include the triggers of a name that the stream has given up.
        let feeding = format!(
            "SELECT name FROM {}.sqlite_master \
             WHERE type = 'trigger' AND name GLOB '_wr_*' AND instr(sql, $1)",
            quote(&pending.schema)
        );
        let feeding = self.host().rows(
            &feeding,
            &[format!("INTO {} ", quote(&pending.name)).into()],
        )?;
        let named = self.installed(pending, &triggers.name)?;
        let names = named.into_iter().map(|trigger| trigger.name);
        for name in names.chain(feeding.iter().map(|row| row[0].to_string())) {
            self.run(&format!("DROP TRIGGER IF EXISTS {}", pending.beside(name)))?;
        }
        self.run(&format!("DROP TRIGGER IF EXISTS {}", mark(triggers)))
    }

    /// The triggers as they are, and as the source's unique indexes now call for.
    pub(super) fn trigger_fingerprint(&self, triggers: &Triggers) -> Result<String> {
        let installed = self.installed(&triggers.pending, &triggers.name)?;
        let state = |trigger: Installed| format!("{} {}", trigger.sql, trigger.is_put_back);
        let mut parts: Vec<_> = installed.into_iter().map(state).collect();
        parts.extend(self.trigger_statements(triggers, self.conflict_triggers(triggers)?)?);
        if self.copies_rowid(triggers)? {
            // `VACUUM` renumbers rowids, and counts as a change of the schema.
            parts.push(self.schema_version(&triggers.source.schema)?.to_string());
        }
        parts.extend(self.skipping_triggers(triggers)?);
        Ok(parts.join(";"))
    }

    /// The SQL of each trigger that can end a statement's work on a row before ours has copied it.
    /// The newest trigger fires first, so ours need only be made again.
    fn skipping_triggers(&self, triggers: &Triggers) -> Result<Vec<String>> {
        let Name { schema, name } = &triggers.source;
        let Some(ours) = self.listed_trigger(schema, &format!("{}_insert", triggers.name))? else {
            return Ok(Vec::new());
        };
        let may_raise =
            "type = 'trigger' AND tbl_name = $1 COLLATE NOCASE AND instr(lower(sql), 'raise')";
        let others = self.listed_where(schema, may_raise, name)?.into_iter();
        let newer = others.filter(|other| other.rowid > ours.rowid);
        let can_skip = |sql: &String| {
            let tokens = syntax::tokens(sql);
            let mut actions =
                syntax::calls(&tokens, "raise").filter_map(|call| call.first()?.first());
            actions.any(|action| action.is("ignore") || action.is("fail"))
        };
        Ok(newer
            .filter_map(|other| other.sql)
            .filter(can_skip)
            .collect())
    }
}
