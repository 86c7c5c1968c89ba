//! The `missing` of a config: which marks stand for no value, and where.

use serde_json::Value as Json;

use super::Term;
use super::json::Node;
use crate::{Error, ErrorKind, Result};

/// Each cell is set against each mark.
const MOST_MARKS: usize = 100;

/// Lists of marks, each of which is text or a number.
#[derive(Clone, Debug, Default)]
pub struct Missing {
    /// Those of every column of the source.
    pub everywhere: Vec<Json>,
    /// Those of single fields.
    pub by_field: Vec<(Term, Vec<Json>)>,
}

impl Missing {
    pub(super) fn parse(node: &Node) -> Result<Self> {
        let mut missing = Self::default();
        if !node.json.is_object() {
            missing.everywhere = marks(node)?;
            return Ok(missing);
        }
        for (name, list) in node.object()?.members() {
            (missing.by_field).push((Term::named(name, &list.path), marks(&list)?));
        }
        Ok(missing)
    }
}

fn marks(list: &Node) -> Result<Vec<Json>> {
    let mark = |node: Node| node.scalar().map(|_| node.json.clone());
    let marks = match list.json {
        Json::Number(_) => vec![list.json.clone()],
        Json::String(_) | Json::Array(_) => list.each(mark)?,
        _ => return Err(list.expected("an array of marks, such as [\"-\", -9999]")),
    };
    if marks.len() > MOST_MARKS {
        let message = format!("it has {} marks, and the limit is 100", marks.len());
        let hint = "For a range of values, use CASE under \"computed\".";
        return Err(list.locate(Error::new(ErrorKind::Limit, message).with_hint(hint)));
    }
    Ok(marks)
}
