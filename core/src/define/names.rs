//! How a name in a config finds its column or field.

use foldhash::HashMap;

/// A list of names. One matches exactly, or else without regard to case, surrounding spaces and a
/// byte-order mark, where that leaves one candidate.
#[derive(Default)]
pub struct Names {
    exact: HashMap<String, usize>,
    /// `None` where several names have the same bare form.
    bare: HashMap<String, Option<usize>>,
}

fn bare(name: &str) -> String {
    let name = name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    // A byte-order mark before a quoted header keeps the quotes in the name.
    name.trim_matches('"').to_lowercase()
}

impl Names {
    pub fn new<'a>(list: impl Iterator<Item = &'a str>) -> Self {
        let mut names = Self::default();
        for (place, name) in list.enumerate() {
            names.exact.entry(name.to_owned()).or_insert(place);
            let candidate = names.bare.entry(bare(name));
            candidate
                .and_modify(|only| *only = None)
                .or_insert(Some(place));
        }
        names
    }

    /// The place of the name that `wanted` matches.
    pub fn find(&self, wanted: &str) -> Option<usize> {
        let exact = self.exact.get(wanted).copied();
        exact.or_else(|| *self.bare.get(&bare(wanted))?)
    }
}

/// The place of the one name that `wanted` matches, for a single look-up.
pub fn matching<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Option<usize> {
    Names::new(names).find(wanted)
}
