//! `wr_draft`: completes a config from what its source holds.

mod survey;

use serde_json::{Map, Value as Json, json};

use crate::base::arguments::{optional_text, texts};
use crate::base::sql::{self, Name};
use crate::config::{Config, OnError, Term, read_json};
use crate::define::{Binder, matching};
use crate::host::Host;
use crate::{Error, Result, Value};
use survey::Survey;

/// `wr_draft(source, config)`: a config that runs on `source`. It keeps all that `config` has.
///
/// # Errors
/// If `config` is wrong, or the source needs a setting that would have to be guessed.
pub fn draft(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let ([source], config) = (texts(arguments, ["source"])?, optional_text(arguments, 1));
    let source = host.existing(&source)?;
    let Json::Object(mut settings) = read_json(config.as_deref().unwrap_or("{}"))? else {
        return Err(Error::invalid("the config is not a JSON object"));
    };
    settings.retain(|key, value| !value.is_null() || key == "time_field");
    let given = Config::from_json(runnable(settings.clone()))?;
    let surveys = Survey::take(host, &source, &given, None)?;
    let timed;
    let mut draft = Draft {
        host,
        source: &source,
        surveys: &surveys,
        given: &given,
        settings,
    };
    let is_bare = !has_window(&draft.settings);
    let time = draft.settle_time(is_bare)?;
    if let Some(time) = time.filter(|time| time.flaw_as_time().is_some()) {
        timed = Survey::take(host, &source, &given, Some(time))?;
        draft.surveys = &timed;
    }
    if is_bare {
        draft.propose_order(time)?;
        draft.propose_window(time);
    }
    draft.add_fields(time)?;
    draft.skip_gaps_in_minimums();
    let config = Config::from_json(draft.settings.clone().into())?;
    Binder::new(host, &config, &source, None, false)?;
    Ok(Value::Json(laid_out(&draft.settings).into()))
}

fn has_window(settings: &Map<String, Json>) -> bool {
    settings.contains_key("window") || settings.contains_key("boundary_field")
}

fn hourly() -> Json {
    json!({"type": "tumbling", "size": "1 hour"})
}

/// The settings with stand-ins for the required ones, so that the rest can be read.
fn runnable(mut settings: Map<String, Json>) -> Json {
    if !has_window(&settings) {
        settings.insert("window".into(), hourly());
    }
    if settings
        .get("fields")
        .is_none_or(|fields| *fields == json!([]))
    {
        settings.insert("fields".into(), json!([{"function": "ignore"}]));
    }
    settings.into()
}

struct Draft<'a> {
    host: &'a dyn Host,
    source: &'a Name,
    surveys: &'a [Survey],
    given: &'a Config,
    settings: Map<String, Json>,
}

impl<'a> Draft<'a> {
    fn column(&self, name: &str) -> Option<&'a Survey> {
        matching(name, self.surveys.iter().map(Survey::name)).map(|index| &self.surveys[index])
    }

    fn is_computed(&self, name: &str) -> bool {
        matching(
            name,
            self.given.computed.iter().map(|(name, _)| name.as_str()),
        )
        .is_some()
    }

    /// The columns that a term names, or mentions in its SQL.
    fn columns_of(&self, term: &Term) -> Vec<&'a str> {
        let found = |name: &str| self.column(name).map(Survey::name);
        match &term.identifiers {
            None => found(&term.text).into_iter().collect(),
            Some(names) => (names.iter().filter(|name| !name.called))
                .filter_map(|name| found(&name.name))
                .collect(),
        }
    }

    /// The columns other than the time that `terms` leave unused.
    fn unused<'t>(
        &self,
        terms: impl Iterator<Item = &'t Term>,
        time: Option<&Survey>,
    ) -> Vec<&'a Survey> {
        let mut used: Vec<_> = terms.flat_map(|term| self.columns_of(term)).collect();
        used.extend(time.map(Survey::name));
        self.surveys
            .iter()
            .filter(|survey| !used.contains(&survey.name()))
            .collect()
    }

    fn row_number(&self) -> Result<Option<String>> {
        let hidden = self.host.hidden_columns(self.source)?;
        Ok(hidden.into_iter().next().map(|column| column.name))
    }

    /// Names a time field if the config needs one, and gives its column if it has one.
    fn settle_time(&mut self, is_bare: bool) -> Result<Option<&'a Survey>> {
        let Some(Term { text: name, .. }) = &self.given.time_field else {
            return Ok(None);
        };
        if self.is_computed(name) {
            return Ok(None);
        }
        let mut time = self.column(name);
        let is_given = self.settings.contains_key("time_field");
        if !is_given && (is_bare || time.is_none_or(Survey::is_void)) {
            time = (time.filter(|time| !time.is_void())).or_else(|| self.likeliest_time());
            let name = time
                .map(|time| time.name().to_owned())
                .or(self.row_number()?);
            let name = name.ok_or_else(|| {
                Error::invalid("no column holds times or numbers the rows")
                    .with_hint("Name one as \"time_field\", or make one under \"computed\".")
            })?;
            self.settings.insert("time_field".into(), name.into());
        }
        if time.is_some_and(Survey::has_times_below_headings)
            && !self.settings.contains_key("on_record_error")
            && self.given.filter.is_none()
        {
            self.settings
                .insert("on_record_error".into(), "send_to_error".into());
            return Ok(time);
        }
        let stops = self.given.on_record_error == OnError::Stop && self.given.filter.is_none();
        match time.and_then(|time| Some((time, time.flaw_as_time()?))) {
            Some((time, flaw)) if stops || !time.has_a_time() => {
                let hint = format!(
                    "{} Or name another \"time_field\".",
                    flaw.hint().unwrap_or_default()
                );
                Err(flaw.with_hint(hint.trim_start()).within(place(time)))
            }
            _ => Ok(time),
        }
    }

    fn likeliest_time(&self) -> Option<&'a Survey> {
        let signs: [fn(&Survey) -> bool; 6] = [
            |survey| survey.holds_dates() && survey.flaw_as_time().is_none(),
            Survey::holds_dates,
            Survey::holds_unread_dates,
            |survey| survey.is_named_for_time() && survey.has_a_time(),
            Survey::is_named_for_time,
            Survey::counts_rows,
        ];
        let candidates = self.surveys.iter().filter(|survey| !survey.is_void());
        (signs.iter()).find_map(|fits| candidates.clone().find(|survey| fits(survey)))
    }

    /// Where rows of a partition share a time, orders them as they are stored.
    fn propose_order(&mut self, time: Option<&Survey>) -> Result<()> {
        let Some(time) = time.filter(|_| !self.settings.contains_key("order_by")) else {
            return Ok(());
        };
        let partition = self
            .given
            .partition_by
            .iter()
            .flat_map(|term| self.columns_of(term));
        let keys = sql::list(partition.chain([time.name()]).map(sql::quote));
        let ties = format!(
            "SELECT 1 FROM {} GROUP BY {keys} HAVING count(*) > 1",
            self.source
        );
        if self.host.value(&ties, &[])?.is_null() {
            return Ok(());
        }
        let counter = self.surveys.iter().find(|survey| survey.counts_rows());
        if let Some(name) = counter
            .map(|survey| survey.name().to_owned())
            .or(self.row_number()?)
        {
            self.settings.insert("order_by".into(), json!([name]));
        }
        Ok(())
    }

    fn propose_window(&mut self, time: Option<&Survey>) {
        let candidates = self
            .unused(self.given.partition_by.iter(), time)
            .into_iter();
        let flags = candidates.filter(|survey| survey.holds_both_flags());
        match flags.min_by_key(|survey| (survey.holds_states(), survey.holds_numbers())) {
            Some(state) if state.holds_states() => {
                let span = json!({"type": "span", "opens": sql::quote(state.name())});
                self.settings.insert("window".into(), span)
            }
            Some(flag) => self
                .settings
                .insert("boundary_field".into(), flag.name().into()),
            None => self.settings.insert("window".into(), hourly()),
        };
    }

    fn add_fields(&mut self, time: Option<&Survey>) -> Result<()> {
        let given = self.given;
        let inputs = (given.fields.iter()).flat_map(|field| {
            field
                .inputs
                .iter()
                .chain(&field.group_by)
                .chain(&field.filter)
        });
        let keys = given.partition_by.iter().chain(given.window.keys());
        let mut fields = match self.settings.shift_remove("fields") {
            Some(Json::Array(fields)) => fields,
            _ => Vec::new(),
        };
        let unused = self.unused(inputs.chain(&given.unused).chain(keys), time);
        let numbers = self.numbers_by_config(&unused)?;
        for (survey, is_number) in unused.into_iter().zip(numbers) {
            let mut function = self.function_for(survey, is_number)?;
            if function == "last" && self.clears_marks(survey) {
                function = "mean";
            }
            let is_taken = |name: &str| {
                let mut outputs = fields.iter().filter_map(|field| field["to_field"].as_str());
                name.is_empty() || outputs.any(|output| output.eq_ignore_ascii_case(name))
            };
            let mut name = survey.name().to_owned();
            while is_taken(&name) {
                name = format!("{name}_{function}");
            }
            fields
                .push(json!({"function": function, "from_field": survey.name(), "to_field": name}));
        }
        if fields.is_empty() {
            fields.push(json!({"function": "count", "to_field": "count"}));
        }
        self.settings.insert("fields".into(), fields.into());
        Ok(())
    }

    /// Whether the config's `filter` or `computed` makes each of some columns a number.
    fn numbers_by_config(&self, surveys: &[&Survey]) -> Result<Vec<bool>> {
        if surveys.is_empty() || (self.given.filter.is_none() && self.given.computed.is_empty()) {
            return Ok(vec![false; surveys.len()]);
        }
        let last = |(index, survey): (usize, &&Survey)| json!({"function": "last", "from_field": survey.name(), "to_field": index.to_string()});
        let mut settings = self.settings.clone();
        settings.insert(
            "fields".into(),
            surveys.iter().enumerate().map(last).collect(),
        );
        let config = Config::from_json(settings.into())?;
        let binder = Binder::new(self.host, &config, self.source, None, false)?;
        Ok((config
            .fields
            .iter()
            .map(|field| binder.is_number(&field.inputs[0])))
        .collect())
    }

    /// Whether `field_types` calls a column a number, or text.
    fn declared(&self, survey: &Survey) -> Option<bool> {
        let mut types = self.given.field_types.iter();
        let declared = types.find(|(term, _)| self.columns_of(term) == [survey.name()]);
        declared.map(|(_, is_number)| *is_number)
    }

    /// Turns the marks in a column of numbers into NULL, and says whether it has any.
    fn clears_marks(&mut self, survey: &Survey) -> bool {
        let name = survey.name();
        let filtered = self
            .given
            .filter
            .iter()
            .flat_map(|filter| self.columns_of(filter));
        let is_spoken_for = self.is_computed(name)
            || self.declared(survey).is_some()
            || filtered.into_iter().any(|other| other == name);
        if !survey.holds_marked_numbers() || is_spoken_for {
            return false;
        }
        let clear = |sql, mark: &String| format!("nullif({sql}, '{}')", mark.replace('\'', "''"));
        let sql = survey.marks.iter().fold(sql::quote(name), clear);
        self.settings.entry("computed").or_insert(json!({}))[name] = sql.into();
        true
    }

    /// One NULL makes a minimum NULL, unless the field says otherwise.
    fn skip_gaps_in_minimums(&mut self) {
        let has_gaps = |term: &Term| {
            let mut columns = self
                .columns_of(term)
                .into_iter()
                .filter_map(|name| self.column(name));
            term.is_sql() || self.is_computed(&term.text) || columns.any(Survey::has_gaps)
        };
        let names: Vec<_> = (self.given.fields.iter())
            .filter(|field| field.function_name == "min" && field.inputs.iter().any(has_gaps))
            .map(|field| field.to_field.as_str())
            .collect();
        for field in self.settings["fields"].as_array_mut().into_iter().flatten() {
            if names.iter().any(|name| field["to_field"] == *name)
                && field["include_nulls"].is_null()
            {
                field["include_nulls"] = false.into();
            }
        }
    }

    fn function_for(&self, survey: &Survey, is_number: bool) -> Result<&'static str> {
        Ok(match self.declared(survey) {
            Some(true) => "mean",
            None if is_number => "mean",
            None if self.is_computed(survey.name()) => "last",
            None if survey.holds_numbers() => "mean",
            None if survey.holds_arrays() => "union",
            None if survey.holds_comma_numbers() && !self.settings.contains_key("decimal") => {
                let error = Error::invalid("its numbers have a comma").with_hint(
                    "Set \"decimal\": \",\" if that is a decimal comma, or else call the column \
                     \"text\" under \"field_types\".",
                );
                return Err(error.within(place(survey)));
            }
            _ => "last",
        })
    }
}

fn place(survey: &Survey) -> String {
    format!("column {}", Value::from(survey.name()).quoted())
}

/// JSON with a line for each setting and each field, ready to edit.
fn laid_out(settings: &Map<String, Json>) -> String {
    let line = |(key, value): (&String, &Json)| match value {
        Json::Array(fields) if key == "fields" => {
            let fields: Vec<_> = fields.iter().map(|field| format!("    {field}")).collect();
            format!("  \"fields\": [\n{}\n  ]", fields.join(",\n"))
        }
        _ => format!("  {}: {value}", Json::from(key.as_str())),
    };
    format!(
        "{{\n{}\n}}",
        settings.iter().map(line).collect::<Vec<_>>().join(",\n")
    )
}
