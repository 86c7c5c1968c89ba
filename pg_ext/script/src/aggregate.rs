//! Every aggregate of the core's list in all its forms.
//!
//! The support functions of all aggregates are the same few in the library. Each finds its
//! aggregate by its own name, `_wr_<name>_<job>`.

use windrow_core::aggregate::{DOWNSAMPLE, Function, MERGE, Returns, Role};

const DOUBLE: &str = "double precision";
const ANY: &str = "\"any\"";

/// The parameters of one overload: a name and a type each.
type Overload = Vec<(&'static str, &'static str)>;

pub fn script() -> String {
    let mut script = Script::default();
    script.function(
        "_wr_partial_combine",
        "internal, internal",
        "internal",
        "aggregate_combine",
    );
    script.function(
        "_wr_partial_send",
        "internal",
        "bytea STRICT",
        "aggregate_send",
    );
    script.function(
        "_wr_partial_receive",
        "bytea, internal",
        "internal STRICT",
        "aggregate_receive",
    );
    for function in Function::all() {
        let name = function.name;
        script.add(format!("\n-- wr_{name}\n"));
        for overload in function
            .arities()
            .flat_map(|arity| overloads(function, arity))
        {
            if function.code == MERGE.code {
                script.aggregate(&format!("wr_{name}"), function, &overload, true);
                continue;
            }
            script.aggregate(&format!("wr_{name}"), function, &overload, false);
            if function.state_arities().contains(&overload.len()) {
                script.aggregate(&format!("wr_{name}_state"), function, &overload, true);
            }
            if function.cycle_arities().contains(&overload.len()) {
                let parameters = declared(&[&overload[..], &[("flag", "boolean")]].concat());
                let result = format!("{} WINDOW", result_type(function, &overload));
                script.function(
                    &format!("wr_cycle_{name}"),
                    &parameters,
                    &result,
                    "aggregate_cycle",
                );
            }
        }
    }
    script.add("\n-- wr_downsample\n".to_owned());
    for overload in overloads(DOWNSAMPLE, DOWNSAMPLE.parameters.len()) {
        script.aggregate("wr_downsample", DOWNSAMPLE, &overload, false);
    }
    format!("-- Aggregates\n{}", script.statements.concat())
}

/// The types that a parameter is declared with. Others reach one of them by an exact cast.
fn types(role: Role, returns: Returns) -> &'static [&'static str] {
    match role {
        // Without their own overloads, small integers would be summed as doubles.
        Role::Number if returns == Returns::WidestOfKind => {
            &[DOUBLE, "smallint", "integer", "bigint", "numeric"]
        }
        Role::Number => &[DOUBLE, "bigint", "numeric"],
        Role::Key => &[ANY],
        Role::Array => &["anyarray"],
        Role::State => &["bytea"],
        Role::IncludeNulls => &["boolean"],
        Role::Setting(setting) if setting.is_whole() => &["bigint"],
        Role::Fraction | Role::Setting(_) => &[DOUBLE],
        // Unlike anyelement, this takes a literal.
        _ => &["anycompatible"],
    }
}

fn overloads(function: &Function, arity: usize) -> Vec<Overload> {
    function.parameters[..arity]
        .iter()
        .fold(vec![Vec::new()], |overloads, parameter| {
            let extend = |start: &Overload| {
                let types = types(parameter.role, function.returns).iter();
                types
                    .map(|kind| [&start[..], &[(parameter.name, *kind)]].concat())
                    .collect::<Vec<_>>()
            };
            overloads.iter().flat_map(extend).collect()
        })
}

fn result_type(function: &Function, overload: &Overload) -> &'static str {
    match (function.returns, overload.first().map(|(_, kind)| *kind)) {
        (Returns::Integer, _) | (Returns::WidestOfKind, Some("smallint" | "integer")) => "bigint",
        (Returns::WidestOfKind | Returns::Input, Some(input)) => input,
        (Returns::ArrayOfInput, _) => "anycompatiblearray",
        (Returns::Counts, _) => "bigint[]",
        (Returns::Json, _) => "json",
        _ => DOUBLE,
    }
}

fn declared(overload: &Overload) -> String {
    let parameters = overload.iter().map(|(name, kind)| format!("{name} {kind}"));
    parameters.collect::<Vec<_>>().join(", ")
}

/// `internal`, and then these types.
fn after_state<'a>(types: impl Iterator<Item = &'a str>) -> String {
    types.fold("internal".to_owned(), |list, kind| {
        format!("{list}, {kind}")
    })
}

#[derive(Default)]
struct Script {
    statements: Vec<String>,
}

impl Script {
    /// Overloads share support functions, which are declared once.
    fn add(&mut self, statement: String) {
        if !self.statements.contains(&statement) {
            self.statements.push(statement);
        }
    }

    fn function(&mut self, name: &str, parameters: &str, result: &str, symbol: &str) {
        self.add(format!(
            "CREATE FUNCTION {name}({parameters}) RETURNS {result}\n  \
             LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', '{symbol}';\n"
        ));
    }

    /// Declares a support function, and gives its name.
    fn support(
        &mut self,
        function: &Function,
        job: &str,
        parameters: &str,
        result: &str,
    ) -> String {
        let name = format!("_wr_{}_{job}", function.name);
        self.function(&name, parameters, result, &format!("aggregate_{job}"));
        format!("@extschema@.{name}")
    }

    fn aggregate(
        &mut self,
        name: &str,
        function: &Function,
        overload: &Overload,
        gives_state: bool,
    ) {
        let row = after_state(overload.iter().map(|_| ANY));
        let [add, enter, leave] =
            ["add", "enter", "leave"].map(|job| self.support(function, job, &row, "internal"));
        // A result whose type follows the input needs the inputs' types among its own parameters.
        let follows_input = !gives_state
            && !matches!(
                function.returns,
                Returns::Integer | Returns::Double | Returns::Counts | Returns::Json
            );
        let inputs = overload
            .iter()
            .map(|(_, kind)| *kind)
            .filter(|_| follows_input);
        let finish = match gives_state {
            true => self.support(function, "state", "internal", "bytea"),
            false => self.support(
                function,
                "value",
                &after_state(inputs),
                result_type(function, overload),
            ),
        };
        let extra = if follows_input {
            " FINALFUNC_EXTRA, MFINALFUNC_EXTRA,"
        } else {
            ""
        };
        let parameters = if overload.is_empty() {
            "*".to_owned()
        } else {
            declared(overload)
        };
        self.add(format!(
            "CREATE AGGREGATE {name}({parameters}) (\n  \
             STYPE = internal, SSPACE = {space}, SFUNC = {add}, FINALFUNC = {finish},{extra}\n  \
             MSTYPE = internal, MSFUNC = {enter}, MINVFUNC = {leave}, MFINALFUNC = {finish},\n  \
             PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,\n  \
             SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);\n",
            space = function.typical_size,
        ));
    }
}
