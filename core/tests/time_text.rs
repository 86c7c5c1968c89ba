//! Reading and writing times, against chrono.

use chrono::{DateTime, FixedOffset, NaiveDateTime};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use windrow_core::Value;
use windrow_core::imported::DecimalMark;
use windrow_core::time::{
    DAY, Duration, EARLIEST, LATEST, Origin, TimeFormat, TimeKind, TimeReader, Zone,
};

fn read(reader: &TimeReader, text: &str) -> Option<i64> {
    Some(reader.read_text(text).ok()??.instant)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn iso_text_reads_back(instant in EARLIEST + DAY..LATEST - DAY, minutes in -900..900) {
        let utc = DateTime::from_timestamp_micros(instant).unwrap();
        let local = utc.with_timezone(&FixedOffset::east_opt(minutes * 60).unwrap());
        let reader = TimeReader::default();
        for pattern in ["%FT%T%.f%:z", "%F %T%.9f%z", "%Y/%-m/%-d %-H:%-M:%-S%.f %:z", "%Y%m%dT%H%M%S%.f%z"] {
            prop_assert_eq!(read(&reader, &local.format(pattern).to_string()), Some(instant));
        }
        let text = Value::from(utc.format("%F %T%.f").to_string());
        prop_assert_eq!(reader.write(instant, TimeKind::Text).unwrap(), text);
    }

    /// A leading space keeps text off the quick path.
    #[test]
    fn the_quick_path_agrees_with_the_general_one(
        texts in prop::collection::vec(
            "2024-(03-10|11-03|02-3[01]|[01][0-9]-[0-3].)[ T][0-2][0-9:][:;][0-6][0-9/]:[0-6][0-9](\\.[0-9]{0,8})?(Z|[+-]0[0-9](:30)?|x)?",
            1..8,
        )
    ) {
        let zone = Zone::parse("America/New_York").unwrap();
        let new_reader = || TimeReader::new(TimeFormat::default(), zone, DecimalMark::Point);
        let used = new_reader();
        for text in texts {
            let general = new_reader().read_text(&format!(" {text}")).ok();
            prop_assert_eq!(used.read_bytes(text.as_bytes()).ok(), general);
        }
    }

    #[test]
    fn a_valid_time_is_what_chrono_reads(text in "[12][0-9]{3}-[01][0-9]-[0-3][0-9] [012][0-35-9]:[0-6][0-9]:[0-57][0-9]") {
        let expected = NaiveDateTime::parse_from_str(&text, "%F %T").ok();
        prop_assert_eq!(read(&TimeReader::default(), &text), expected.map(|time| time.and_utc().timestamp_micros()));
    }

    #[test]
    fn a_duration_reads_back(count in 1..100_000_i64, unit in 0..9_u32) {
        for duration in [Duration::Exact(count * 10_i64.pow(unit)), Duration::Days(count), Duration::Months(count)] {
            prop_assert_eq!(Duration::parse(&duration.to_string()).unwrap(), duration);
        }
    }

    #[test]
    fn any_text_is_read_or_refused(text in "[-+0-9:./, TZPYMDHSµé%fzsdy]{0,24}", pattern in "(%[YmdHMSfzZsyjb+.3]|[-: é]){1,6}") {
        let format = TimeFormat::parse(&pattern).unwrap_or_default();
        for reader in [TimeReader::default(), TimeReader::new(format, Zone::UTC, DecimalMark::Comma)] {
            prop_assert!(read(&reader, &text).is_none_or(|at| (EARLIEST..=LATEST).contains(&at)));
        }
        prop_assert!(Duration::parse(&text).ok().is_none_or(|duration| duration.mean_micros() >= 0));
        prop_assert!(Origin::parse(&text).err().is_none_or(|error| error.hint().is_some()));
    }
}
