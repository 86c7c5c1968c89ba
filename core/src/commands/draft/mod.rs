//! `wr_draft`: completes a config from what its source holds.

mod marks;
mod survey;
mod tags;
mod tall;

use serde_json::{Map, Value as Json, json};

use crate::base::arguments::{optional_text, texts};
use crate::base::sql::{self, Name};
use crate::config::{Config, OnError, Term, read_json};
use crate::define::tall::{Tall, place_among};
use crate::define::{Binder, matching};
use crate::host::Host;
use crate::{Error, Result, Value};
use survey::Survey;

/// Columns that say whose row it is, without case and punctuation.
const OWNER_NAMES: &str = "machine machineid machinename asset assetid device deviceid devicename \
    entityid host hostid station equipment meter meterid plant site sensor sensorid";
/// Those of them that may hold a reading in a wide table.
const READING_NAMES: &str = "meter sensor";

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
    let settings = complete(host, &source, settings)?;
    let config = Config::from_json(settings.clone().into())?;
    Binder::new(host, &config, &source, None, false)?;
    Ok(Value::Json(laid_out(&settings).into()))
}

fn complete(
    host: &dyn Host,
    source: &Name,
    settings: Map<String, Json>,
) -> Result<Map<String, Json>> {
    let given = Config::from_json(runnable(settings.clone()))?;
    let surveys = Survey::take(host, source, &given, None)?;
    let timed;
    let mut draft = Draft {
        host,
        source,
        surveys: &surveys,
        given: &given,
        settings,
    };
    let (is_bare, tall) = (!has_window(&draft.settings), draft.find_tall()?);
    let time = draft.find_time(is_bare, tall.as_ref());
    // Several historians count so, and nothing else would put these times in this century.
    if tall.is_some()
        && time.is_some_and(Survey::holds_milliseconds)
        && !draft.settings.contains_key("time_format")
    {
        draft
            .settings
            .insert("time_format".into(), "unix_ms".into());
        return complete(host, source, draft.settings);
    }
    draft.settle_time(time, is_bare)?;
    if let Some(time) = time.filter(|time| time.flaw_as_time().is_some()) {
        timed = Survey::take(host, source, &given, Some(time))?;
        draft.surveys = &timed;
    }
    if tall.is_none() && (is_bare || given.fields.is_empty()) && draft.propose_partition(time) {
        // Flags are followed within each partition.
        return complete(host, source, draft.settings);
    }
    let has = |key| draft.settings.contains_key(key);
    match tall {
        _ if has("tags") && has("signals") => {
            draft.complete_signals(tall.as_ref(), time, is_bare)?
        }
        Some(tall) => draft.draft_signals(&tall, time, is_bare)?,
        None => {
            if is_bare {
                draft.propose_order(time, None)?;
                draft.propose_window(time);
            }
            draft.add_fields(time)?;
        }
    }
    draft.skip_gaps_in_minimums();
    Ok(draft.settings)
}

fn has_window(settings: &Map<String, Json>) -> bool {
    settings.contains_key("window") || settings.contains_key("boundary_field")
}

fn hourly() -> Json {
    json!({"type": "tumbling", "size": "1 hour"})
}

/// The settings with stand-ins for the required ones, so that the rest can be read.
fn runnable(mut settings: Map<String, Json>) -> Json {
    if !settings.contains_key("signals") {
        settings.shift_remove("tags");
    }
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

    /// Whether the draft is to name the time field.
    fn chooses_time(&self, is_bare: bool) -> bool {
        !self.settings.contains_key("time_field")
            && !self.is_computed("timestamp")
            && (is_bare || self.column("timestamp").is_none_or(Survey::is_void))
    }

    /// The column of the time field, if it has one.
    fn find_time(&self, is_bare: bool, tall: Option<&Tall>) -> Option<&'a Survey> {
        let name = &self.given.time_field.as_ref()?.text;
        let time = self.column(name).filter(|_| !self.is_computed(name));
        match self.chooses_time(is_bare) {
            true => (time.filter(|time| !time.is_void())).or_else(|| self.likeliest_time(tall)),
            false => time,
        }
    }

    /// Names the time field if the config needs one, and checks that its column will serve.
    fn settle_time(&mut self, time: Option<&Survey>, is_bare: bool) -> Result<()> {
        if self.chooses_time(is_bare) {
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
            return Ok(());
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
            _ => Ok(()),
        }
    }

    fn likeliest_time(&self, tall: Option<&Tall>) -> Option<&'a Survey> {
        let signs: [fn(&Survey) -> bool; 7] = [
            |survey| survey.holds_dates() && survey.flaw_as_time().is_none(),
            Survey::holds_dates,
            Survey::holds_unread_dates,
            |survey| survey.is_named_for_time() && survey.flaw_as_time().is_none(),
            |survey| survey.is_named_for_time() && survey.has_a_time(),
            Survey::is_named_for_time,
            Survey::counts_rows,
        ];
        let is_sample = |at| tall.is_some_and(|tall| tall.tag == at || tall.values.contains(&at));
        let others = (0..self.surveys.len()).filter(|at| !is_sample(*at));
        let candidates = (others.map(|at| &self.surveys[at])).filter(|survey| !survey.is_void());
        (signs.iter()).find_map(|fits| candidates.clone().find(|survey| fits(survey)))
    }

    /// Parts a wide table by the columns that are named like machines, and says whether it has.
    fn propose_partition(&mut self, time: Option<&Survey>) -> bool {
        let is_owner = |survey: &&Survey| {
            let is_among = |names| place_among(names, survey.name()).is_some();
            let is_reading = is_among(READING_NAMES) && !survey.holds_names();
            is_among(OWNER_NAMES) && !is_reading && survey.values() > 0
        };
        let terms = crate::model::uses(self.given).into_iter();
        let unused = self.unused(terms.map(|(term, _)| term).chain(&self.given.unused), time);
        let owners = unused.into_iter().filter(is_owner).map(Survey::name);
        let owners: Vec<_> = owners.collect();
        let is_new = !owners.is_empty() && !self.settings.contains_key("partition_by");
        if is_new {
            self.settings.insert("partition_by".into(), json!(owners));
        }
        is_new
    }

    /// Where rows of a partition, or of one `tag` in it, share a time, orders them as they are stored.
    fn propose_order(&mut self, time: Option<&Survey>, tag: Option<&str>) -> Result<()> {
        let Some(time) = time.filter(|_| !self.settings.contains_key("order_by")) else {
            return Ok(());
        };
        let partition = Config::from_json(runnable(self.settings.clone()))?.partition_by;
        let partition = partition.iter().flat_map(|term| self.columns_of(term));
        let keys = sql::list(partition.chain(tag).chain([time.name()]).map(sql::quote));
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
        let unused = self.unused(inputs.chain(&given.unused).chain(keys), time);
        let cleared = self.clear_marks(time);
        let names: Vec<_> = unused.iter().map(|survey| survey.name()).collect();
        let numbers = match given.filter.is_none() && given.computed.is_empty() {
            true => vec![false; names.len()],
            false => self.are_numbers(&names)?,
        };
        let mut functions = Vec::new();
        for (survey, is_number) in unused.into_iter().zip(numbers) {
            let is_number = is_number || cleared.contains(&survey.name());
            functions.push((
                survey.name().to_owned(),
                self.function_for(survey, is_number)?,
            ));
        }
        self.append_fields(functions);
        Ok(())
    }

    /// Adds a field for each input and its function, and makes the fields the last of the settings.
    fn append_fields(&mut self, functions: Vec<(String, &str)>) {
        let mut fields = match self.settings.shift_remove("fields") {
            Some(Json::Array(fields)) => fields,
            _ => Vec::new(),
        };
        for (input, function) in functions {
            let is_taken = |name: &str| {
                let mut outputs = fields.iter().filter_map(|field| field["to_field"].as_str());
                name.is_empty() || outputs.any(|output| output.eq_ignore_ascii_case(name))
            };
            let mut name = input.clone();
            while is_taken(&name) {
                name = format!("{name}_{function}");
            }
            fields.push(json!({"function": function, "from_field": input, "to_field": name}));
        }
        if fields.is_empty() {
            fields.push(json!({"function": "count", "to_field": "count"}));
        }
        self.settings.insert("fields".into(), fields.into());
    }

    /// Whether the config, as it stands, reads each of some fields as a number.
    fn are_numbers(&self, names: &[&str]) -> Result<Vec<bool>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let last = |(index, name): (usize, &&str)| json!({"function": "last", "from_field": name, "to_field": index.to_string()});
        let mut settings = self.settings.clone();
        settings.insert(
            "fields".into(),
            names.iter().enumerate().map(last).collect(),
        );
        let config = Config::from_json(runnable(settings))?;
        let binder = Binder::new(self.host, &config, self.source, None, false)?;
        let is_number = |field: &crate::config::Field| binder.is_number(&field.inputs[0]);
        Ok(config.fields.iter().map(is_number).collect())
    }

    /// Whether `field_types` calls a column a number, or text.
    fn declared(&self, survey: &Survey) -> Option<bool> {
        let mut types = self.given.field_types.iter();
        let declared = types.find(|(term, _)| self.columns_of(term) == [survey.name()]);
        declared.map(|(_, is_number)| *is_number)
    }

    /// Lists the marks in each column of numbers, unless the config's own SQL may be looking for
    /// them. Gives the columns that then hold only numbers.
    fn clear_marks(&mut self, time: Option<&Survey>) -> Vec<&'a str> {
        let given = self.given;
        let sql = crate::model::uses(given).into_iter().map(|(term, _)| term);
        let computed = given.computed.iter().map(|(_, term)| term);
        let terms = (sql.filter(|term| term.is_sql()).chain(computed))
            .chain(&given.filter)
            .chain(&given.partition_by);
        let mut cleared = Vec::new();
        for survey in self.unused(terms, time) {
            let is_spoken_for =
                self.is_computed(survey.name()) || self.declared(survey) == Some(false);
            if (survey.holds_numbers() || survey.holds_marked_numbers())
                && !is_spoken_for
                && self.propose_marks(survey.name(), survey.marks.all())
            {
                cleared.push(survey.name());
            }
        }
        cleared
    }

    /// Adds to a field's marks, and says whether it could: a list for all columns stays as it is given.
    fn propose_marks(&mut self, name: &str, marks: Vec<Json>) -> bool {
        let is_given = |(term, _): &(Term, _)| matching(&term.text, [name].into_iter()).is_some();
        if marks.is_empty() || self.given.missing.by_field.iter().any(is_given) {
            return false;
        }
        let Json::Object(missing) = self.settings.entry("missing").or_insert(json!({})) else {
            return false;
        };
        if let Json::Array(known) = missing.entry(name).or_insert(json!([])) {
            let new: Vec<_> = marks
                .into_iter()
                .filter(|mark| !known.contains(mark))
                .collect();
            known.extend(new);
        }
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
                return Err(comma_error(survey));
            }
            _ => "last",
        })
    }
}

fn comma_error(survey: &Survey) -> Error {
    let error = Error::invalid("its numbers have a comma").with_hint(
        "Set \"decimal\": \",\" if that is a decimal comma. If it parts thousands, remove it with \
         replace() under \"computed\". Or else call the column \"text\" under \"field_types\".",
    );
    error.within(place(survey))
}

fn place(survey: &Survey) -> String {
    format!("column {}", Value::from(survey.name()).quoted())
}

/// JSON with a line for each setting, signal and field, ready to edit.
fn laid_out(settings: &Map<String, Json>) -> String {
    let line = |(key, value): (&String, &Json)| match value {
        Json::Array(fields) if key == "fields" => {
            let fields: Vec<_> = fields.iter().map(|field| format!("    {field}")).collect();
            format!("  \"fields\": [\n{}\n  ]", fields.join(",\n"))
        }
        Json::Object(signals) if key == "signals" => {
            let line = |(name, signal): (&String, _)| {
                format!("    {}: {signal}", Json::from(name.as_str()))
            };
            let signals: Vec<_> = signals.iter().map(line).collect();
            format!("  \"signals\": {{\n{}\n  }}", signals.join(",\n"))
        }
        _ => format!("  {}: {value}", Json::from(key.as_str())),
    };
    format!(
        "{{\n{}\n}}",
        settings.iter().map(line).collect::<Vec<_>>().join(",\n")
    )
}
