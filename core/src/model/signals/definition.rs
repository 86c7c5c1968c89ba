//! What a definition keeps of a config's signals. Each `usize` is a place among its inputs, except where noted.

use serde::{Deserialize, Serialize};

use crate::model::Input;

/// How the signals are found in a row, and what reads them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct SignalsDefinition {
    pub tag: Option<usize>,
    /// One for each of the config's signals.
    pub signals: Vec<SignalInputs>,
    /// What the helper view with the SQL that reads signals takes.
    pub arguments: Vec<Argument>,
    /// The inputs that no row has, as they read signals.
    pub staged: Vec<StagedInput>,
    /// The inputs that are the same in all rows of a partition.
    pub steady: Vec<usize>,
    /// The lookups that have a clock, by their places among the tables. The clocks are further signals.
    #[serde(default)]
    pub clocks: Vec<usize>,
}

/// One signal's samples.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct SignalInputs {
    pub when: Option<usize>,
    pub good: Option<usize>,
    /// The value as it is stored, for whichever signal.
    pub value: usize,
    /// The marks for missing values that are in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<serde_json::Value>,
    /// Whether SQL has made it NULL for a mark.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marked: Option<usize>,
    /// The value with the type of this signal's own good samples.
    pub typed: Input,
}

/// A value that SQL over signals reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    /// A signal, by its place.
    Signal(usize),
    /// The same, just before the present time.
    Previous(usize),
    /// An input that is the same in all rows of a partition.
    Steady(usize),
    /// Any other input.
    Row(usize),
}

/// An input that reads signals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StagedInput {
    /// Its place among the inputs.
    pub input: usize,
    /// Its column of the helper view, or `None` if it is just a signal.
    pub result: Option<usize>,
    /// The places of the signals that it reads.
    pub signals: Vec<usize>,
    /// Whether it reads `previous`.
    pub reads_previous: bool,
    /// Whether it reads a field that can differ from row to row.
    pub reads_row: bool,
}
