//! An aggregate of two inputs from outside the crate, as a field of a config.

use std::sync::Once;

use windrow_core::aggregate::{
    Accumulator, Function, Parameter, Returns, Role, Row, Settings, register, state,
};
use windrow_core::codec::{Reader, Writer};
use windrow_core::standalone::{plan_of, resume};
use windrow_core::{ErrorKind, Result, Value};

/// The sum of force times distance, in whole numbers.
#[derive(Clone, Debug)]
struct Work(i64);

impl Accumulator for Work {
    const FUNCTION: Function = {
        const PARAMETERS: &[Parameter] = &[
            Parameter::new("force", Role::Number),
            Parameter::new("distance", Role::Number),
        ];
        Function::new::<Self>("work", 200, PARAMETERS, Returns::Double)
    };

    fn empty(_: Settings) -> Self {
        Self(0)
    }

    fn add(&mut self, row: Row) -> Result<()> {
        let [force, distance] = [row[0], row[1]].map(|x| x.as_float().unwrap_or_default());
        self.merge(&Self((force * distance) as i64))
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        self.0 = self.0.wrapping_add(later.0);
        Ok(())
    }

    fn value(&self, _: u64) -> Result<Value> {
        Ok(Value::Float(self.0 as f64))
    }

    fn write(&self, writer: &mut Writer) {
        writer.signed(self.0);
    }

    fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
        reader.signed().map(Self)
    }
}

fn load() {
    static LOAD: Once = Once::new();
    LOAD.call_once(|| register::<Work>().unwrap());
}

fn config(keys: &str) -> String {
    format!(
        r#"{{"time_field": "t", "window": {{"type": "sliding", "size": 2000, "slide": 1000}},
             "fields": [{{"function": "work", "to_field": "w", "from_field": "f", {keys}}}]}}"#
    )
}

fn cell(field: &str, row: i64) -> Value {
    match field {
        "t" => row.into(),
        "f" => (row % 10).into(),
        _ => (row % 7 != 0).then_some(row).into(),
    }
}

/// The field's result in each window of 3,000 rows, which a checkpoint parts.
fn results(keys: &str) -> Vec<Value> {
    load();
    let plan = plan_of(&config(keys)).unwrap();
    let ignore = &mut |_: &[Value]| Ok(());
    let checkpoint = resume(&plan, &[], (0..500, cell), 0, ignore).unwrap();
    let mut results = Vec::new();
    let keep = &mut |row: &[Value]| {
        results.push(row[1].clone());
        Ok(())
    };
    resume(&plan, &checkpoint, (500..3000, cell), 0, keep).unwrap();
    results
}

fn expected() -> [Value; 4] {
    [0..1000, 0..2000, 1000..3000, 2000..3000].map(|rows| {
        let work = rows.filter(|row| row % 7 != 0).map(|row| row % 10 * row);
        Value::Float(work.sum::<i64>() as f64)
    })
}

#[test]
fn a_config_names_it_and_its_second_input() {
    assert_eq!(results(r#""distance_field": "d""#), expected());
}

#[test]
fn its_states_can_be_read() {
    let states = results(r#""distance_field": "d", "state": true"#);
    let values = states.iter().map(|it| state::value(it, false).unwrap());
    assert_eq!(values.collect::<Vec<_>>(), expected());
}

#[test]
fn its_second_input_is_required() {
    load();
    let error = plan_of(&config(r#""title": "Work""#)).err().unwrap();
    assert!(error.message().contains("distance_field"), "{error}");
}

#[test]
fn a_name_is_given_once() {
    load();
    let error = register::<Work>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AlreadyExists);
}
