//! The system's folder of zone rules.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind, Result};

/// The rules as text, which is the one file that names their release and lists their zones.
const INDEX: &str = "tzdata.zi";

pub struct Zoneinfo {
    pub folder: PathBuf,
    /// Such as `2026f`.
    pub release: String,
    /// By the name in lower case. Only these are opened, so no name leads out of the folder.
    zones: BTreeMap<String, Listed>,
}

struct Listed {
    name: String,
    /// For an alias this is its zone, as some systems leave out the files of aliases.
    file: String,
}

impl Zoneinfo {
    /// The system's rules, if they are of a later release than `built_in`. Those `known` from an
    /// earlier call are kept while their release stays.
    pub fn newer_than(built_in: &str, known: Option<Self>) -> Option<Self> {
        let folder = std::env::var_os("TZDIR").filter(|folder| !folder.is_empty());
        let folder = folder.map_or_else(|| "/usr/share/zoneinfo".into(), PathBuf::from);
        let index = BufReader::new(File::open(folder.join(INDEX)).ok()?);
        let mut lines = index.lines().map_while(Result::ok);
        let release = lines.next()?.strip_prefix("# version ")?.to_owned();
        if order(&release)? <= order(built_in)? {
            return None;
        }
        let unchanged = known.filter(|known| known.folder == folder && known.release == release);
        unchanged.or_else(|| {
            let zones = lines.filter_map(|line| listed(&line));
            let zones = zones.map(|zone| (zone.name.to_ascii_lowercase(), zone));
            Some(Self {
                folder,
                release,
                zones: zones.collect(),
            })
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.zones.values().map(|zone| zone.name.as_str())
    }

    /// The proper spelling of a name in any letter case, and the file with its rules.
    pub fn find(&self, name: &str) -> Option<(&str, PathBuf)> {
        let zone = self.zones.get(&name.to_ascii_lowercase())?;
        Some((&zone.name, self.folder.join(&zone.file)))
    }
}

/// Reads a zone's file with `parse`.
pub fn read<T>(file: &Path, parse: impl FnOnce(&[u8]) -> Result<T, jiff::Error>) -> Result<T> {
    let unreadable = |cause: &dyn Display| {
        let message = format!(
            "could not read the zone rules in {}: {cause}",
            file.display()
        );
        Error::new(ErrorKind::Io, message).with_hint(
            "Install the system's tzdata again, or pin the built-in rules: set windrow.zone_rules \
             in PostgreSQL, or WINDROW_ZONE_RULES for SQLite, to built_in.",
        )
    };
    let bytes = fs::read(file).map_err(|error| unreadable(&error))?;
    parse(&bytes).map_err(|error| unreadable(&error))
}

fn listed(line: &str) -> Option<Listed> {
    let mut words = line.split_ascii_whitespace();
    let (file, name) = match (words.next()?, words.next()?) {
        ("Z", zone) => (zone, zone),
        ("L", zone) => (zone, words.next()?),
        _ => return None,
    };
    Some(Listed {
        name: name.to_owned(),
        file: file.to_owned(),
    })
}

/// Releases go `2026a` to `2026z`, then `2026za`. A packager may add a suffix such as `-dirty`.
fn order(release: &str) -> Option<(u16, &str)> {
    let (year, rest) = release.split_at_checked(4)?;
    let letters = rest.split(|c: char| !c.is_ascii_lowercase()).next()?;
    Some((year.parse().ok()?, letters))
}
