//! Lines of imported text as numbers and flags, and as the arguments of every aggregate.

#![no_main]

use libfuzzer_sys::fuzz_target;
use windrow_core::Result;
use windrow_core::aggregate::{Arguments, FUNCTIONS, Function, state};
use windrow_core::imported::{self, DecimalMark};

fn aggregate(function: &'static Function, cells: &[&str]) -> Result<()> {
    let width = *function.state_arities().start().max(&1);
    let (mut arguments, mut partial) = (Arguments::new(function, width), None);
    for row in cells.chunks_exact(width) {
        for (index, cell) in row.iter().enumerate() {
            arguments.import(index, cell)?;
        }
        let settings = arguments.settings()?;
        let partial = partial.get_or_insert_with(|| function.start(settings));
        arguments.with_row(|row| partial.add(row))?;
    }
    if let Some(partial) = partial {
        assert_eq!(state::value(&partial.state()?, true), partial.value());
    }
    Ok(())
}

fuzz_target!(|lines: &str| {
    let cells: Vec<_> = lines.split('\n').collect();
    for cell in &cells {
        _ = (
            imported::number(cell, DecimalMark::Comma),
            imported::flag(&(*cell).into()),
        );
    }
    for function in FUNCTIONS {
        _ = aggregate(function, &cells);
    }
});
