//! Five lines: a size, a slide, a zone, an origin and a time. The windows hold the time.

#![no_main]

mod zones;

use libfuzzer_sys::fuzz_target;
use windrow_core::time::{Duration, Grid, Hops, Origin, TimeReader};

fuzz_target!(|lines: &str| {
    let mut lines = lines.split('\n');
    let mut line = || lines.next().unwrap_or_default();
    let Ok(size) = Duration::parse(line()) else {
        return;
    };
    let slide = Duration::parse(line()).or_else(|_| Hops::default_slide(size));
    let zone = zones::zone(line());
    let origin = Origin::parse(line()).unwrap_or_default();
    let time = TimeReader::default().read_text(line()).ok().flatten();
    let time = time.map_or(0, |reading| reading.instant);
    if let Ok(grid) = Grid::new(size, zone, origin) {
        let window = grid.window(time);
        assert!((window.start..window.end).contains(&time));
        assert_eq!(grid.window(window.end).start, window.end);
    }
    if let Ok(hops) = slide.and_then(|slide| Hops::new(size, slide, zone, origin)) {
        let mut windows = hops.holding(time).take(50);
        assert!(windows.all(|window| (window.start..window.end).contains(&time)));
    }
});
