//! Recognises a tall table, which has a row for each sample of each tag, by its columns.

use super::scope::{Field, Scope};
use crate::base::Column;
use crate::base::imported::{self, DecimalMark};
use crate::base::sql::Name;
use crate::config::Function;
use crate::host::Host;
use crate::{Error, Result, Value};

/// How many rows tell what the columns hold.
const SAMPLE: usize = 1000;

/// Names that only a column of tags has, without case and punctuation.
const TAG_NAMES: &str = "tag tagname tagpath tagid tagindex valuename itemid metadataid key keyid \
    metric metricname variable signal signalname parameter datapoint nodeid";
/// Those that a wide table may have too.
const LIKELY_TAG_NAMES: &str = "field measurement point pointid channel topic item attribute name \
    sensor sensorname sensorid entityid";
/// What may stand beside `value` or `v` in a name, as in `floatvalue` and `dbl_v`.
const TYPE_NAMES: &str = "int integer long float double dbl real num number numeric bool boolean \
    str string text date json tag";
/// Words in the names of columns whose numbers are not measured.
const BOOKKEEPING: &str = "id idx index no nr line row seq ns ts t time timestamp clock epoch at \
    date changed updated quality dataintegrity status statuscode machine asset device";

/// The words of a name, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric());
    (words.filter(|word| !word.is_empty()).map(str::to_lowercase)).collect()
}

/// The place of a name among some that are parted by spaces, whatever its case and punctuation.
pub fn place_among(names: &str, name: &str) -> Option<usize> {
    let name = words(name).concat();
    names.split(' ').position(|other| other == name)
}

fn is_named_for_values(name: &str) -> bool {
    let name = words(name).concat();
    let is_type = |rest: &str| rest.is_empty() || place_among(TYPE_NAMES, rest).is_some();
    ["value", "val", "v", "reading"].iter().any(|word| {
        name.strip_prefix(word).is_some_and(is_type) || name.strip_suffix(word).is_some_and(is_type)
    })
}

/// The lower it is, the surer it is that a column of this name has tags.
fn rank_as_tag(name: &str) -> Option<(bool, usize)> {
    let sure = place_among(TAG_NAMES, name).map(|place| (false, place));
    sure.or_else(|| Some((true, place_among(LIKELY_TAG_NAMES, name)?)))
}

/// The places of a tall table's columns.
pub struct Tall {
    pub tag: usize,
    /// One, or one for each type.
    pub values: Vec<usize>,
}

impl Tall {
    /// `None` if the source does not look tall.
    pub fn find(host: &dyn Host, source: &Name, columns: &[Column]) -> Result<Option<Self>> {
        let values = Self::values_among(columns);
        let ranks = columns.iter().map(|column| rank_as_tag(&column.name));
        let mut tags: Vec<_> =
            (ranks.zip(0..).filter_map(|(rank, at)| Some((rank?, at)))).collect();
        if values.is_empty() || tags.is_empty() {
            return Ok(None);
        }
        tags.sort_unstable();
        let rows = host.rows(&format!("SELECT * FROM {source} LIMIT {SAMPLE}"), &[])?;
        let is_filled = |value: &&Value| !value.is_null() && value.as_text() != Some("");
        let cells = |at: usize| rows.iter().map(move |row| &row[at]).filter(is_filled);
        let has_tags = |at: usize| rows.is_empty() || cells(at).any(|_| true);
        let Some(&((is_doubtful, _), tag)) = tags.iter().find(|(_, at)| has_tags(*at)) else {
            return Ok(None);
        };
        let is_measured = |at: usize| {
            let is_kept = |word: &String| place_among(BOOKKEEPING, word).is_some();
            let has_numbers = match rows.is_empty() {
                true => columns[at].class.is_number(),
                false => 2 * cells(at).filter(|cell| is_number(cell)).count() > cells(at).count(),
            };
            has_numbers && !words(&columns[at].name).iter().any(is_kept)
        };
        let mut others = (0..columns.len()).filter(|at| *at != tag && !values.contains(at));
        let is_wide = is_doubtful && others.any(is_measured);
        Ok((!is_wide).then_some(Self { tag, values }))
    }

    /// The columns that are named as a tall table's values are.
    pub fn values_among(columns: &[Column]) -> Vec<usize> {
        let named = |fits: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..columns.len())
                .filter(|at| fits(&columns[*at].name))
                .collect()
        };
        match named(&is_named_for_values) {
            values if values.is_empty() => named(&|name| words(name) == ["state"]),
            values => values,
        }
    }
}

fn is_number(value: &Value) -> bool {
    let spells = |text: &str| {
        let text = text.trim();
        imported::spelled_number(text, DecimalMark::Point).is_some()
            || imported::is_number_with_comma(text)
    };
    value.is_number() || value.as_text().is_some_and(spells)
}

impl Scope<'_> {
    /// Warns of a measure that picks a tag's rows, as its stretches end at other tags' rows.
    pub fn warn_of_picked_tags(&self) -> Result<()> {
        let config = self.config;
        if (config.signals.iter()).any(|signals| signals.tag_field.is_some()) {
            return Ok(());
        }
        let partition = config.partition_by.iter().map(|term| self.field(term));
        let partition = partition.collect::<Result<Vec<_>>>()?;
        let is_measure =
            |field: &&crate::config::Field| matches!(field.function, Function::Measure(_));
        let measures = config.fields.iter().filter(is_measure);
        let mut picks = Vec::new();
        for term in measures.flat_map(|field| field.filter.iter().chain(&field.group_by)) {
            let read = self.fields_under(term, None).into_iter();
            let read = read.filter(|field| !partition.contains(field));
            picks.extend(
                read.filter(|field| rank_as_tag(self.name(*field)).is_some())
                    .map(|field| (field, term)),
            );
        }
        if picks.is_empty() {
            return Ok(());
        }
        let tall = Tall::find(self.host, self.source, &self.columns[..self.visible])?;
        let is_tag = |field: Field| {
            tall.as_ref()
                .is_some_and(|tall| field == Field::Source(tall.tag))
        };
        if let Some((field, term)) = picks.into_iter().find(|(field, _)| is_tag(*field)) {
            let name = Value::from(self.name(field)).quoted();
            let message = format!(
                "this picks tags by {name}, but without \"tags\" a measure runs from each row to \
                 the next, whatever its tag"
            );
            let hint = "Describe the table under \"tags\" and \"signals\", and measure a signal. \
                        wr_draft writes both.";
            self.host
                .warn(&term.locate(Error::invalid(message).with_hint(hint)));
        }
        Ok(())
    }
}
