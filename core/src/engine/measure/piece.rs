//! What a measure's input does over a span of time, once that is known.

use std::ops::Range;

use crate::base::codec::{Reader, Writer, damaged};
use crate::base::exact::Dyadic;
use crate::engine::{read_instant, read_option, write_option};
use crate::{Result, Value};

/// A group, and within it the value that held for `time_in_state`, or a counter's warning.
pub type Account = (Label, Label);

/// Text that is mostly empty. Comparing two empty `String`s reads through a dangling pointer with a
/// mask, which takes some processors as long as a hundred instructions.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label(Option<String>);

impl Label {
    pub fn as_str(&self) -> &str {
        self.0.as_deref().unwrap_or_default()
    }
}

impl From<String> for Label {
    fn from(text: String) -> Self {
        Self(Some(text).filter(|text| !text.is_empty()))
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self((!text.is_empty()).then(|| text.to_owned()))
    }
}

/// A value at a time.
#[derive(Clone, Debug)]
pub struct Point {
    pub time: i64,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// Where it is empty, the piece says what is so at that one instant.
    pub span: Range<i64>,
    pub account: Account,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Flat(Value),
    /// A part of the straight line between two points.
    Line(Box<[Point; 2]>),
    /// A part of a counter's step, which is shared evenly over so many microseconds.
    Share(Dyadic, i64),
    /// What counts whole in the windows of the row that brought it.
    Step(Dyadic),
    /// The same for the windows of an earlier drop, now that the next value has come. A glitch has none.
    Verdict(Option<Dyadic>),
}

impl Piece {
    pub fn holds(&self, time: i64) -> bool {
        self.span.contains(&time) || self.span.start == time
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.signed(self.span.start);
        writer.signed(self.span.end);
        write_account(&self.account, writer);
        match &self.shape {
            Shape::Flat(value) => {
                writer.byte(0);
                writer.value(value);
            }
            Shape::Line(points) => {
                writer.byte(1);
                points.iter().for_each(|point| point.write(writer));
            }
            Shape::Share(growth, length) => {
                writer.byte(2);
                growth.write(writer);
                writer.signed(*length);
            }
            Shape::Verdict(growth) => {
                writer.byte(3);
                write_option(writer, growth.as_ref(), Dyadic::write);
            }
            Shape::Step(_) => unreachable!("a step is summed at once"),
        }
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let span = read_instant(reader)?..read_instant(reader)?;
        let account = read_account(reader)?;
        let shape = match reader.byte()? {
            0 => Shape::Flat(reader.value()?),
            1 => Shape::Line(Box::new([Point::read(reader)?, Point::read(reader)?])),
            2 => Shape::Share(Dyadic::read(reader)?, read_instant(reader)?),
            3 => Shape::Verdict(read_option(reader, Dyadic::read)?),
            _ => return Err(damaged("a piece of no known shape")),
        };
        let fits = match &shape {
            Shape::Line(line) => {
                !span.is_empty() && line[0].time <= span.start && span.end <= line[1].time
            }
            Shape::Share(_, length) => *length > 0,
            _ => true,
        };
        match fits && span.start <= span.end {
            true => Ok(Self {
                span,
                account,
                shape,
            }),
            false => Err(damaged("a piece outside its stretch")),
        }
    }
}

impl Point {
    pub fn write(&self, writer: &mut Writer) {
        writer.signed(self.time);
        writer.value(&self.value);
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            time: read_instant(reader)?,
            value: reader.value()?,
        })
    }
}

pub fn write_account((group, state): &Account, writer: &mut Writer) {
    writer.bytes(group.as_str().as_bytes());
    writer.bytes(state.as_str().as_bytes());
}

pub fn read_account(reader: &mut Reader) -> Result<Account> {
    Ok((reader.text()?.into(), reader.text()?.into()))
}
