//! Random rows for any function, and the runner that draws them.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseResult, TestRng, TestRunner};
use windrow_core::aggregate::{FUNCTIONS, Function, MERGE, Partial, Role, Setting, Settings};
use windrow_core::{Value, imported};

pub type Rows = Vec<Vec<Value>>;

/// Checks a property on the same cases each time. `WINDROW_CASES` multiplies their number.
pub fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let factor = std::env::var("WINDROW_CASES").map_or(1, |factor| factor.parse().unwrap());
    let config = Config {
        cases: cases * factor,
        failure_persistence: None,
        ..Config::default()
    };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    if let Err(failure) = TestRunner::new_with_rng(config, rng).run(&strategy, property) {
        panic!("{failure}");
    }
}

/// Finite numbers: a sensor's readings, any bits at all, subnormals, near ties and near overflow.
pub fn finite() -> BoxedStrategy<Value> {
    let any_bits = any::<u64>().prop_map(f64::from_bits);
    let edges = [
        0.0,
        5e-324,
        f64::MIN_POSITIVE,
        1e-15,
        1.0,
        1e12,
        1e308,
        f64::MAX,
    ];
    let floats = prop_oneof![
        4 => (-99_999..99_999).prop_map(|hundredths| f64::from(hundredths) / 100.0),
        2 => any_bits.prop_filter("finite", |x| x.is_finite()),
        2 => (-3..4, -110..110).prop_map(|(small, power)| f64::from(small) * 2f64.powi(power)),
        1 => (0..1u64 << 53).prop_map(f64::from_bits),
        1 => (select(edges.to_vec()), any::<bool>()).prop_map(|(x, negative)| if negative { -x } else { x }),
    ];
    let integers = prop_oneof![-5..5i64, any::<i64>(), Just(i64::MIN), Just(i64::MAX)];
    prop_oneof![4 => floats.prop_map(Value::Float), 1 => integers.prop_map(Value::Int)].boxed()
}

/// Lists of finite numbers, some of them all of one size so that they take the fast path.
pub fn finite_lists() -> BoxedStrategy<Vec<Value>> {
    let alike = (vec(-1.0..4.0f64, 0..40), -1070..1020).prop_map(|(values, power)| {
        let scale = 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
        values.iter().map(|x| Value::Float(x * scale)).collect()
    });
    let readings = vec((-1e3..1e6f64).prop_map(Value::Float), 0..40);
    let integers = vec(
        prop_oneof![-9..9i64, i64::MAX - 9..].prop_map(Value::Int),
        0..5,
    );
    prop_oneof![
        vec(finite(), 0..4),
        vec(finite(), 0..24),
        alike,
        readings,
        integers
    ]
    .boxed()
}

fn numbers() -> BoxedStrategy<Value> {
    let numerics = [
        "0",
        "1",
        "1.0",
        "-2.50",
        "0.001",
        "123456789012345678901234567890.5",
        "NaN",
        "Infinity",
    ];
    prop_oneof![
        12 => finite(),
        6 => (-2..3i64).prop_map(Value::Int),
        6 => select(vec![-1.0, -0.0, 0.0, 1.0, 2.0]).prop_map(Value::Float),
        3 => select(numerics.to_vec()).prop_map(|digits| Value::Numeric(digits.into())),
        1 => select(vec![f64::INFINITY, f64::NEG_INFINITY, f64::NAN]).prop_map(Value::Float),
    ]
    .boxed()
}

/// Values for a role. `kind` picks the type where the role takes several.
fn values(role: Role, kind: u8) -> BoxedStrategy<Value> {
    let text = || "[a-cé]{0,2}".prop_map(Value::from);
    let times = prop_oneof![
        (0..3).prop_map(Value::Date),
        (0..5i64).prop_map(|halves| Value::Timestamp(halves * 43_200_000_000)),
        (0..5i64).prop_map(|halves| Value::Instant(halves * 43_200_000_000)),
    ];
    let present = match (role, kind % 3) {
        (Role::Array, _) => vec(values(Role::Ordered, kind), 0..4)
            .prop_map(|all| Value::Array(all.into()))
            .boxed(),
        (Role::State, _) => {
            let function = &FUNCTIONS[usize::from(kind) % FUNCTIONS.len()];
            let state = |rows: Rows| fold(function, Settings::default(), &rows).state().unwrap();
            rows_of(function, kind, 3).prop_map(state).boxed()
        }
        (Role::Coordinate, 1) => prop_oneof![numbers(), times].boxed(),
        (Role::Number, _) | (_, 0) => numbers(),
        (Role::Stored | Role::StoredOrdered, 1) => "[19a]{1,2}(\\.0)?"
            .prop_map(|text| imported::spelled(&text))
            .boxed(),
        (_, 1) => text().boxed(),
        _ => times.boxed(),
    };
    prop_oneof![9 => present, 1 => Just(Value::Null)].boxed()
}

fn rows_of(function: &Function, kind: u8, most: usize) -> BoxedStrategy<Rows> {
    let roles = function.parameters.iter().map(|parameter| parameter.role);
    let columns = roles
        .filter(|role| !role.is_setting())
        .zip([kind, kind / 3]);
    let row: Vec<_> = columns.map(|(role, kind)| values(role, kind)).collect();
    vec(row, 0..=most).boxed()
}

/// Settings and rows for a function.
pub fn inputs(function: &'static Function) -> impl Strategy<Value = (Settings, Rows)> {
    let q = prop_oneof![select(vec![0.0, 0.5, 1.0]), 0.0..1.0];
    let settings = (any::<bool>(), q).prop_map(|(include_nulls, q)| {
        let mut settings = Settings::new(Some(include_nulls), Some(q)).unwrap();
        for (setting, number) in [
            (Setting::Error, 1e-4 + q / 4.0),
            (Setting::Low, -q),
            (Setting::High, 2.0),
            (Setting::Bins, (1.0 + 5.0 * q).floor()),
            (Setting::Period, 4.0 + q),
        ] {
            settings = settings.with(setting, number).unwrap();
        }
        settings.imported_text = true;
        settings
    });
    let most = if function.code == MERGE.code { 6 } else { 20 };
    (
        settings,
        any::<u8>().prop_flat_map(move |kind| rows_of(function, kind, most)),
    )
}

pub fn references(row: &[Value]) -> Vec<&Value> {
    row.iter().collect()
}

pub fn fold(function: &Function, settings: Settings, rows: &[Vec<Value>]) -> Box<dyn Partial> {
    let mut partial = function.start(settings);
    for row in rows {
        partial.add(&references(row)).unwrap();
    }
    partial
}
