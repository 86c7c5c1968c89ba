//! What the engines need to know of an aggregate to offer it.

use std::ops::RangeInclusive;

use super::frame::{self, Frame, Rows};
use super::{Accumulator, Partial, Setting, Settings, Tally};

/// An aggregate's name, parameters and result.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Function {
    /// The name without `wr_`.
    pub name: &'static str,
    /// Other names that a config may use.
    pub aliases: &'static [&'static str],
    /// The byte that stands for the function in its states, for ever.
    pub code: u8,
    /// The row's arguments, of which a key is the last, then the settings. Optional ones come last.
    pub parameters: &'static [Parameter],
    /// The type of the result.
    pub returns: Returns,
    /// What can be taken away again.
    pub removal: Removal,
    /// The bytes that a planner should expect one group to take.
    pub typical_size: usize,
    start: fn(Settings) -> Box<dyn Partial>,
    start_frame: fn(Settings, Rows) -> Box<dyn Frame>,
}

/// One parameter. Its name is part of the SQL surface.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The name.
    pub name: &'static str,
    /// What it takes.
    pub role: Role,
    /// Whether a call may leave it out.
    pub is_optional: bool,
}

/// What a parameter takes, which also decides how imported text is read for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Any value, of which only matters whether it is NULL.
    Presence,
    /// A number.
    Number,
    /// A value with an order. Imported text is a number where it spells one.
    Ordered,
    /// Any value. It is returned as it is stored.
    Stored,
    /// A value with an order. It is returned as it is stored.
    StoredOrdered,
    /// A value that orders the rows. Imported text is a number or a time where it spells one.
    Key,
    /// An array, or the text of a JSON array.
    Array,
    /// The bytes of a state.
    State,
    /// The setting [`Settings::include_nulls`].
    IncludeNulls,
    /// The setting [`Settings::q`].
    Fraction,
    /// A number, or a time that counts in Unix seconds. Imported text is whichever it spells.
    Coordinate,
    /// Any other setting that is a number.
    Setting(Setting),
}

/// The type of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Returns {
    /// A 64-bit integer.
    Integer,
    /// A double.
    Double,
    /// A 64-bit integer for integers, `numeric` for `numeric`, and a double for floats.
    WidestOfKind,
    /// The type of the first argument.
    Input,
    /// An array of the type of the first argument.
    ArrayOfInput,
    /// Whatever the function of the merged states returns.
    Merged,
    /// An array of 64-bit integers.
    Counts,
    /// JSON.
    Json,
}

/// What an accumulator can take away again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// Nothing. Moving frames then get by with merges.
    Nothing,
    /// A row that was added, by [`Accumulator::remove`].
    Rows,
    /// Also another partial, by [`Accumulator::retract`].
    RowsAndStates,
}

impl Role {
    /// Whether the argument is the same on every row.
    #[inline]
    pub fn is_setting(self) -> bool {
        matches!(self, Self::IncludeNulls | Self::Fraction | Self::Setting(_))
    }

    /// Which setting it is, if that is a number.
    #[inline]
    pub fn number_setting(self) -> Option<Setting> {
        match self {
            Self::Fraction => Some(Setting::Q),
            Self::Setting(setting) => Some(setting),
            _ => None,
        }
    }
}

impl Parameter {
    /// A number named `x`.
    pub const NUMBER: Self = Self::new("x", Role::Number);
    /// The optional setting `include_nulls`.
    pub const INCLUDE_NULLS: Self = Self::new("include_nulls", Role::IncludeNulls).optional();
    /// The setting `q`.
    pub const Q: Self = Self::new("q", Role::Fraction);

    /// A parameter that every call passes.
    pub const fn new(name: &'static str, role: Role) -> Self {
        Self {
            name,
            role,
            is_optional: false,
        }
    }

    /// A setting that is a number, under its own name.
    pub const fn setting(setting: Setting) -> Self {
        Self::new(setting.name(), Role::Setting(setting))
    }

    /// Lets a call leave the parameter out.
    #[must_use]
    pub const fn optional(self) -> Self {
        Self {
            is_optional: true,
            ..self
        }
    }
}

impl Function {
    /// The most parameters that a function can have.
    pub const MOST_PARAMETERS: usize = 4;

    /// Describes the function that `A` computes.
    pub const fn new<A: Accumulator>(
        name: &'static str,
        code: u8,
        parameters: &'static [Parameter],
        returns: Returns,
    ) -> Self {
        assert!(parameters.len() <= Self::MOST_PARAMETERS);
        Self {
            name,
            aliases: &[],
            code,
            parameters,
            returns,
            removal: Removal::Nothing,
            typical_size: size_of::<Tally<A>>(),
            start: |settings| Box::new(Tally::<A>::new(settings)),
            start_frame: frame::start::<A>,
        }
    }

    /// Says what the accumulator can take away again.
    #[must_use]
    pub const fn with_removal(self, removal: Removal) -> Self {
        Self { removal, ..self }
    }

    /// Says that the accumulator grows with its rows.
    #[must_use]
    pub const fn keeping_values(self) -> Self {
        // What PostgreSQL assumes of its own aggregates that do.
        self.with_typical_size(8192)
    }

    /// Says how many bytes a group takes, where most of them are on the heap.
    #[must_use]
    pub const fn with_typical_size(self, typical_size: usize) -> Self {
        Self {
            typical_size,
            ..self
        }
    }

    /// Gives the function other names in configs.
    #[must_use]
    pub const fn with_aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// The partial of no rows. Where a function needs `q` and gets none, it is 0.5.
    pub fn start(&self, settings: Settings) -> Box<dyn Partial> {
        (self.start)(settings)
    }

    /// A frame of no rows.
    #[doc(hidden)]
    pub fn start_frame(&self, settings: Settings, rows: Rows) -> Box<dyn Frame> {
        (self.start_frame)(settings, rows)
    }

    /// Whether a parameter has this role.
    pub fn has(&self, role: Role) -> bool {
        self.parameters
            .iter()
            .any(|parameter| parameter.role == role)
    }

    /// The parameters whose arguments a config's field names: all but a key and the settings.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &'static Parameter> + use<> {
        let is_input = |role: Role| role != Role::Key && !role.is_setting();
        (self.parameters.iter()).filter(move |parameter| is_input(parameter.role))
    }

    /// The settings that are numbers, each with whether a call may leave it out.
    pub fn number_settings(&self) -> impl Iterator<Item = (Setting, bool)> + use<> {
        let parameters = self.parameters.iter();
        parameters.filter_map(|it| Some((it.role.number_setting()?, it.is_optional)))
    }

    /// How many arguments a call may pass.
    pub fn arities(&self) -> RangeInclusive<usize> {
        let required = self
            .parameters
            .iter()
            .filter(|parameter| !parameter.is_optional);
        required.count()..=self.parameters.len()
    }

    /// How many arguments `wr_cycle_<name>` takes before its flag: the required ones, and if it
    /// likes a count's value or the settings that are numbers.
    pub fn cycle_arities(&self) -> RangeInclusive<usize> {
        let (least, most) = self.arities().into_inner();
        let is_number = |parameter: &Parameter| parameter.role.number_setting().is_some();
        let last = self.parameters.iter().rposition(is_number).unwrap_or(0);
        least..=least.max(last + 1).min(most)
    }

    /// How many arguments the `_state` form takes. It needs a key, since states merge in any order.
    pub fn state_arities(&self) -> RangeInclusive<usize> {
        let key = self
            .parameters
            .iter()
            .position(|parameter| parameter.role == Role::Key);
        let (least, most) = self.arities().into_inner();
        key.map_or(least, |key| least.max(key + 1))..=most
    }
}
