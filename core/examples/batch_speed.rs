//! For the benchmark: times exact aggregates of a batch beside plain loops over its doubles.
//!
//! Takes the number of batches. Prints a line for each function: its name, and both times in
//! microseconds.

use std::hint::black_box;
use std::time::Instant;

use windrow_core::Value;
use windrow_core::aggregate::{Function, Inputs, Settings};
use windrow_core::base::vector::Vector;

/// A batch has a bounded size, however many rows there are.
const ROWS: usize = 1024;
const RUNS: usize = 2000;

fn plain_sum(numbers: &[f64]) -> f64 {
    numbers.iter().sum()
}

/// In one pass, which is the quickest way and the least accurate.
fn plain_deviation(numbers: &[f64]) -> f64 {
    let add = |(sum, squares): (f64, f64), x: &f64| (sum + x, squares + x * x);
    let ((sum, squares), count) = (numbers.iter().fold((0.0, 0.0), add), numbers.len() as f64);
    ((squares - sum * sum / count) / (count - 1.0)).sqrt()
}

fn best_microseconds(job: impl Fn() -> f64) -> f64 {
    let run = |_| {
        let started = Instant::now();
        (0..10).for_each(|_| _ = black_box(job()));
        started.elapsed().as_secs_f64() * 1e5
    };
    (0..RUNS).map(run).fold(f64::INFINITY, f64::min)
}

fn main() {
    let count = std::env::args().nth(1).and_then(|count| count.parse().ok());
    let count: usize = count.expect("a number of batches");
    let reading = |row| (2000.0 + 3000.0 * (row as f64 * 0.37).sin()).round() / 100.0;
    let (numbers, times): (Vec<_>, _) = ((0..count * ROWS).map(reading).collect(), [0; ROWS]);
    let column_of = |batch: &[f64]| {
        let mut column = Vector::default();
        (batch.iter()).for_each(|x| _ = column.push(&Value::Float(*x)));
        column
    };
    let columns: Vec<_> = numbers.chunks(ROWS).map(column_of).collect();

    for (name, plain) in [
        ("sum", plain_sum as fn(&[f64]) -> f64),
        ("stddev_samp", plain_deviation),
    ] {
        let function = Function::named(name).expect("a built-in function");
        let exact = || {
            let mut partial = function.start(Settings::default());
            for column in black_box(&columns) {
                Inputs::lend(&times, column.all(), |inputs| partial.add_batch(inputs))
                    .expect("numbers");
            }
            (partial.value().ok().and_then(|value| value.as_float())).expect("a number")
        };
        let plain = || plain(black_box(&numbers));
        assert!((exact() / plain() - 1.0).abs() < 1e-9, "{name} differs");
        let [exact, plain] = [best_microseconds(exact), best_microseconds(plain)];
        println!("{name} {exact} {plain}");
    }
}
