//! What the engines' own functions and types do to text and numbers. Any other is left to the engine.

use super::Kind;

/// What a function takes and gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signature {
    /// Numbers to a number.
    Arithmetic,
    /// It gives a tidier form of the text in its first argument.
    Cleans,
    /// It gives a part of that text.
    Cuts,
    /// It reads the text in its first argument, and gives this.
    ReadsText(Kind),
    /// It reads a value out of JSON.
    Extracts,
    /// It gives one of its arguments.
    Chooses,
    /// It gives the least or greatest of them.
    Orders,
    Gives(Kind),
}

pub fn signature(function: &str) -> Signature {
    match function {
        "abs" | "round" | "ceil" | "ceiling" | "floor" | "trunc" | "sign" | "sqrt" | "exp"
        | "ln" | "log" | "log2" | "log10" | "pow" | "power" | "mod" | "sin" | "cos" | "tan"
        | "asin" | "acos" | "atan" | "atan2" | "degrees" | "radians" => Signature::Arithmetic,
        "replace" | "trim" | "ltrim" | "rtrim" | "btrim" | "lower" | "upper" | "translate"
        | "regexp_replace" => Signature::Cleans,
        "substr" | "substring" | "left" | "right" | "split_part" | "regexp_substr" => {
            Signature::Cuts
        }
        "length" | "char_length" | "instr" | "strpos" | "unicode" | "ascii" | "to_number" => {
            Signature::ReadsText(Kind::Number)
        }
        "lpad" | "rpad" | "initcap" | "reverse" | "md5" => Signature::ReadsText(Kind::Text),
        "starts_with" | "to_date" | "string_to_array" => Signature::ReadsText(Kind::Unknown),
        "json_extract" | "json_extract_path_text" | "jsonb_extract_path_text" => {
            Signature::Extracts
        }
        "coalesce" | "ifnull" => Signature::Chooses,
        "min" | "max" | "least" | "greatest" => Signature::Orders,
        "julianday" | "unixepoch" | "extract" | "date_part" | "position" | "random" | "pi" => {
            Signature::Gives(Kind::Number)
        }
        "strftime" | "printf" | "format" | "to_char" | "concat" | "concat_ws" | "hex"
        | "typeof" => Signature::Gives(Kind::Text),
        _ => Signature::Gives(Kind::Unknown),
    }
}

/// Whether PostgreSQL makes a type from text, but from no number.
pub fn is_cast_from_text(type_name: &str) -> bool {
    matches!(
        type_name,
        "date"
            | "time"
            | "timetz"
            | "timestamp"
            | "timestamptz"
            | "interval"
            | "bool"
            | "boolean"
            | "json"
            | "jsonb"
            | "bytea"
    )
}

/// What a cast gives, by the first word of its type.
pub fn cast_kind(type_name: &str) -> Kind {
    match type_name {
        "int" | "integer" | "smallint" | "bigint" | "int2" | "int4" | "int8" | "real" | "float"
        | "float4" | "float8" | "double" | "numeric" | "decimal" => Kind::Number,
        "text" | "varchar" | "char" | "character" => Kind::Text,
        _ => Kind::Other,
    }
}
