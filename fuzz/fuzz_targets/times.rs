//! Three lines: a time, a format and a zone. A time that is read is written, and reads back.
//! Further lines are a log in that zone, for `wr_infer_time`.

#![no_main]

mod zones;

use libfuzzer_sys::fuzz_target;
use windrow_core::Value;
use windrow_core::imported::{self, DecimalMark};
use windrow_core::time::{EARLIEST, LATEST, LocalLog, Origin, TimeFormat, TimeKind, TimeReader};

fuzz_target!(|lines: &str| {
    let mut lines = lines.split('\n');
    let text = lines.next().unwrap_or_default();
    let format = lines
        .next()
        .and_then(|format| TimeFormat::parse(format).ok());
    let zone = lines.next().map(zones::zone);
    let reader = TimeReader::new(
        format.unwrap_or_default(),
        zone.unwrap_or_default(),
        DecimalMark::Point,
    );
    let (mut log, zone) = (
        LocalLog::default(),
        reader.zone().to_string().as_str().into(),
    );
    for line in lines {
        if let Ok((Some(instant), _)) = log.read(&line.into(), &zone, &Value::Null) {
            assert!((EARLIEST..=LATEST).contains(&instant));
        }
    }
    _ = Origin::parse(text);
    let number = imported::number(text, DecimalMark::Point).unwrap_or_default();
    for value in [text.into(), number] {
        let Ok(Some(reading)) = reader.read(&value) else {
            continue;
        };
        assert!((EARLIEST..=LATEST).contains(&reading.instant));
        _ = reader.write(reading.instant, reader.kind_of(&value));
        let iso = TimeReader::default();
        let written = iso.write(reading.instant, TimeKind::Text).unwrap();
        assert_eq!(
            iso.read(&written).unwrap().unwrap().instant,
            reading.instant
        );
    }
});
