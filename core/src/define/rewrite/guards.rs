//! Text that is no number spoils a row only where the number would have decided something. In
//! `id = 'power' AND state > 5`, a door's `off` does not.

use std::collections::BTreeSet;

use super::{LONGEST_SQL, Operand, Rewriter};
use crate::base::sql::bracketed;

/// Each guard repeats the other parts, so a longer list of them goes unguarded.
const MOST_PARTS: usize = 64;
/// So do guards that nesting has grown beyond this many bytes.
const LONGEST_GUARDS: usize = 256 << 10;

fn is_too_much(parts: &[Operand]) -> bool {
    let reads: usize = parts.iter().map(|part| part.sql.reads.len()).sum();
    let length: usize = parts.iter().map(|part| part.sql.text.len()).sum();
    parts.len() > MOST_PARTS || reads.saturating_mul(length) > LONGEST_SQL
}

pub fn drop_if_too_long(operand: &mut Operand) {
    let reads = &mut operand.sql.reads;
    let guards = reads.iter().flat_map(|read| &read.guards);
    if guards.map(String::len).sum::<usize>() > LONGEST_GUARDS {
        let mut seen = BTreeSet::new();
        reads.retain(|read| seen.insert(read.text.clone()));
        reads.iter_mut().for_each(|read| read.guards.clear());
    }
    if let Some(written) = &mut operand.written {
        drop_if_too_long(written);
    }
}

impl Rewriter<'_> {
    /// A part of `AND` or `OR` does not matter where another, whose own text is readable, decides.
    pub(super) fn guard_by_siblings(&self, parts: &mut [Operand], is_and: bool) {
        if is_too_much(parts) {
            return;
        }
        let leaves_open = |part: &Operand| {
            let reads = part.sql.reads.iter();
            let unsure: Vec<_> = reads
                .map(|read| self.reader.unreadable(&read.text, read.is_whole))
                .chain(["false".to_owned()])
                .collect();
            let (not, sql) = (if is_and { "NOT " } else { "" }, bracketed(&part.sql.text));
            let guard = format!(
                "CASE WHEN {not}{sql} THEN {} ELSE true END",
                unsure.join(" OR ")
            );
            let texts: Vec<_> = part
                .sql
                .reads
                .iter()
                .map(|read| read.text.clone())
                .collect();
            (guard, texts)
        };
        let siblings: Vec<_> = parts.iter().map(leaves_open).collect();
        for read in parts.iter_mut().flat_map(|part| &mut part.sql.reads) {
            let others = siblings
                .iter()
                .filter(|(_, texts)| !texts.contains(&read.text));
            read.guards
                .splice(..0, others.map(|(guard, _)| guard.clone()));
        }
    }
}

/// A part of `CASE` matters only where it is reached. `whens` are the places of its tests.
pub fn guard_by_branch(parts: &mut [Operand], whens: &[usize], has_operand: bool) {
    if is_too_much(parts) {
        return;
    }
    let operand = if has_operand { &*parts[0].sql.text } else { "" };
    let mut passed = format!("CASE {operand}");
    for (at, part) in parts.iter_mut().enumerate().skip(whens[0]) {
        let is_result_of_when = at > 0 && whens.contains(&(at - 1));
        let guard = match is_result_of_when {
            true => format!("{passed} THEN true ELSE false END"),
            false => format!("{passed} ELSE true END"),
        };
        for read in part.sql.reads.iter_mut().filter(|_| at > whens[0]) {
            read.guards.insert(0, guard.clone());
        }
        match is_result_of_when {
            true => passed += " THEN false",
            false => passed += &format!(" WHEN {}", bracketed(&part.sql.text)),
        }
    }
}
