//! The functions on times, with an overload for each type so that no cast consults the session's zone.

/// The types of a time, each with the type of a time computed from it.
const TIMES: [(&str, &str); 8] = [
    ("timestamptz", "timestamptz"),
    ("timestamp", "timestamp"),
    ("date", "timestamp"),
    ("text", "text"),
    ("double precision", "double precision"),
    ("integer", "bigint"),
    ("bigint", "bigint"),
    ("numeric", "numeric"),
];
/// Where no time is returned, the other numbers can come as doubles.
const UNCASTABLE_TIMES: usize = 5;
const DURATIONS: [&str; 3] = ["text", "interval", "double precision"];
const GRID: &str = "zone text DEFAULT NULL, origin text DEFAULT NULL";

pub fn script() -> String {
    let mut script = String::from("-- Times and windows\n");
    let mut declare = |name: &str, arguments: &str, result: &str| {
        script += &format!(
            "CREATE FUNCTION {name}({arguments}) RETURNS {result}\n  \
             LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', '{name}';\n"
        );
    };
    declare("wr_version", "", "text");
    declare("wr_cycle", "flag boolean", "bigint WINDOW");
    declare("wr_cycle", "flag boolean, marks text", "bigint WINDOW");
    declare("wr_run", "VARIADIC keys \"any\"", "bigint WINDOW");
    declare("wr_span", "opens boolean", "bigint WINDOW");
    declare("wr_span", "opens boolean, closes boolean", "bigint WINDOW");
    for time in ["text", "timestamp"] {
        for format in ["", ", format text"] {
            let arguments = format!("value {time}, zone text{format}");
            declare("wr_infer_time", &arguments, "timestamptz WINDOW");
        }
    }
    for (time, _) in &TIMES[..UNCASTABLE_TIMES] {
        for (until, _) in &TIMES[..UNCASTABLE_TIMES] {
            declare(
                "wr_seconds",
                &format!("since {time}, until {until}"),
                "double precision",
            );
        }
        for gap in DURATIONS {
            declare(
                "wr_session",
                &format!("ts {time}, gap {gap}"),
                "bigint WINDOW",
            );
        }
    }
    for (time, edge) in TIMES {
        let arguments = format!("value {time}, format text DEFAULT NULL, zone text DEFAULT NULL");
        declare("wr_time", &arguments, "timestamptz");
        for size in DURATIONS {
            for name in ["wr_bucket", "wr_bucket_end"] {
                declare(name, &format!("ts {time}, size {size}, {GRID}"), edge);
            }
            for slide in DURATIONS {
                let arguments = format!("ts {time}, size {size}, slide {slide}, {GRID}");
                let rows = format!("TABLE (window_start {edge}, window_end {edge}) ROWS 12");
                declare("wr_hop", &arguments, &rows);
            }
        }
    }
    script
        + "CREATE FUNCTION wr_zone_rules() RETURNS text\n  \
           LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_zone_rules';\n"
}
