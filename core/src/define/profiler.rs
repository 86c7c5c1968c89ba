//! Looks at the values from which types are found.

use super::Profile;
use super::binding::Binding;
use super::scope::{Field, Scope};
use super::subject::Subject;
use crate::base::sql::{self, bracketed, quote};
use crate::config::OnError;
use crate::model::{Helpers, Reading, Role};
use crate::{Result, Value};

pub type Profiles = Vec<(Subject, Profile)>;

/// What a value must be for its row to count.
enum Test {
    Time,
    /// Readable so. It does not judge the subject, which is read so only by its present type.
    Readable(Reading, Option<Subject>),
    Filled,
    Condition(bool),
}

pub struct Profiler<'a> {
    scope: &'a Scope<'a>,
    helpers: Option<&'a Helpers>,
}

impl<'a> Profiler<'a> {
    pub fn new(scope: &'a Scope<'a>, helpers: Option<&'a Helpers>) -> Self {
        Self { scope, helpers }
    }

    /// The profiles of the open subjects that come first: the source's columns, then what the
    /// filter reads, then the rest. SQL runs only on rows that the filter may take.
    pub fn take(&self, binding: &Binding) -> Result<Profiles> {
        let open = binding.open.iter().map(|(subject, question)| {
            (
                subject.clone(),
                Profile::new(question.declared, question.demands),
            )
        });
        let (columns, mut others): (Profiles, _) =
            open.partition(|(subject, _)| self.column(subject).is_some());
        if !columns.is_empty() {
            return self.take_of_columns(columns);
        }
        if binding.filter.as_ref().is_some_and(|filter| filter.is_open) {
            let under_filter = binding.under_filter(self.scope);
            others.retain(|(subject, _)| under_filter.contains(subject));
        }
        self.take_through_sql(binding, others, &[])
    }

    /// A source column without its marks, as SQL.
    fn column(&self, subject: &Subject) -> Option<String> {
        match subject {
            Subject::Field(field @ Field::Source(_)) => {
                Some((self.scope).without_marks(*field, &quote(self.scope.name(*field))))
            }
            _ => None,
        }
    }

    /// A row that is left out for its time, as a row of units is, tells nothing even to the filter.
    fn take_of_columns(&self, profiles: Profiles) -> Result<Profiles> {
        let config = self.scope.config;
        let time = (config.time_field.iter()).filter(|_| config.on_record_error != OnError::Stop);
        let time = time
            .map(|term| Subject::of(self.scope, term))
            .next()
            .transpose()?;
        let tests = Vec::from_iter(time.and_then(|time| Some((self.column(&time)?, Test::Time))));
        let columns = profiles
            .iter()
            .filter_map(|(subject, _)| self.column(subject));
        let columns = sql::list(columns.chain(tests.iter().map(|(sql, _)| sql.clone())));
        self.scan(
            &format!("SELECT {columns} FROM {}", self.scope.source),
            profiles,
            &tests,
        )
    }

    /// Profiles of the rows that are neither filtered out nor bad.
    pub fn take_of_rows_that_count(
        &self,
        binding: &Binding,
        profiles: Profiles,
    ) -> Result<Profiles> {
        let (scope, config) = (self.scope, self.scope.config);
        let mut tests = Vec::new();
        for (term, role) in scope.uses() {
            let subject = binding.subject_at(scope, term)?;
            let Some(bound) = binding.subjects.get(&subject) else {
                continue;
            };
            let is_listed =
                |terms: &[crate::config::Term]| terms.iter().any(|other| other.path == term.path);
            let is_number = bound.typing.is_some_and(|typing| typing.class.is_number());
            let test = match role {
                Role::Time => Test::Time,
                Role::Sample => continue,
                _ if is_listed(&config.preconditions) => Test::Condition(true),
                _ if is_listed(&config.required_fields) => Test::Filled,
                _ if !bound.kind.is_text() => continue,
                Role::Flag => Test::Readable(Reading::Flag, None),
                Role::Number | Role::Integer => Test::Readable(Reading::Number, None),
                _ if is_number => Test::Readable(Reading::Number, Some(subject)),
                _ => continue,
            };
            tests.push((bound.sql.text.clone(), test));
        }
        let terms = binding.terms.values().map(|term| &term.sql);
        for read in terms.chain(&binding.filter).flat_map(|sql| &sql.reads) {
            tests.push((scope.reader().fails(read), Test::Condition(false)));
        }
        self.take_through_sql(binding, profiles, &tests)
    }

    fn take_through_sql(
        &self,
        binding: &Binding,
        profiles: Profiles,
        tests: &[(String, Test)],
    ) -> Result<Profiles> {
        if profiles.is_empty() {
            return Ok(profiles);
        }
        let Scope {
            host,
            source,
            config,
            ..
        } = *self.scope;
        let conditions = match &binding.filter {
            Some(filter) if !filter.is_open => std::slice::from_ref(filter),
            _ => &binding.filter_parts,
        };
        let conditions = conditions.iter().filter(|condition| !condition.is_open);
        let conditions: Vec<_> = conditions
            .map(|sql| self.scope.reader().keeps(sql))
            .collect();
        let condition = Some(conditions.join(" AND ")).filter(|sql| !sql.is_empty());
        let values = profiles
            .iter()
            .map(|(subject, _)| &binding.subjects[subject].sql.text);
        let outputs = values.chain(tests.iter().map(|(sql, _)| sql)).enumerate();
        let outputs: Vec<_> = outputs
            .map(|(at, sql)| (bracketed(sql), format!("value{at}")))
            .collect();
        let layers = &binding.layers;
        let query =
            |from: &str| layers.query(from, layers.top(), &outputs, &[], condition.as_deref());

        let has_sql =
            config.filter.is_some() || !(config.computed.is_empty() && binding.terms.is_empty());
        let Some(view) = self
            .helpers
            .filter(|_| has_sql)
            .map(|helpers| helpers.named("values"))
        else {
            return self.scan(&query(&source.to_string()), profiles, tests);
        };
        host.create_helper(&view, &query(&self.scope.source_beside(&view)))?;
        let profiles = self.scan(&format!("SELECT * FROM {view}"), profiles, tests)?;
        host.drop(&view).map(|()| profiles)
    }

    /// Runs a query of the profiles' values and then the tests', until no row can change a type.
    fn scan(
        &self,
        query: &str,
        mut profiles: Profiles,
        tests: &[(String, Test)],
    ) -> Result<Profiles> {
        self.scope.host.query(query, &[], &mut |row| {
            let (values, tested) = row.split_at_mut(profiles.len());
            let failed: Vec<_> = (tests.iter().zip(tested))
                .filter_map(|((_, test), value)| (!self.passes(test, value)).then_some(test))
                .collect();
            for ((subject, profile), value) in profiles.iter_mut().zip(values) {
                let is_own =
                    |test: &&Test| matches!(test, Test::Readable(_, Some(own)) if own == subject);
                if !profile.is_sure() && failed.iter().all(is_own) {
                    profile.see(value, self.scope.config.decimal);
                }
            }
            Ok(!profiles.iter().all(|(_, profile)| profile.is_sure()))
        })?;
        Ok(profiles)
    }

    fn passes(&self, test: &Test, value: &mut Value) -> bool {
        let config = self.scope.config;
        let mut reads = |reading: Reading| reading.apply(value, config.decimal).is_ok();
        match test {
            Test::Time => config.times.read(value).is_ok_and(|time| time.is_some()),
            Test::Readable(reading, _) => reads(*reading),
            Test::Filled => reads(Reading::Stored) && !value.is_null(),
            Test::Condition(wanted) => {
                reads(Reading::Condition)
                    && matches!(value, Value::Bool(true) | Value::Int(1)) == *wanted
            }
        }
    }
}
