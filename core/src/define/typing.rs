//! The one rule for types. Text is a number if
//!
//! 1. it spells one in all the rows that count, which are those that are neither filtered out nor bad;
//! 2. SQL uses it as one; or
//! 3. it is put in order, and holds numbers among other text.
//!
//! A type may rest on others, through computed fields and the filter. So the SQL is rewritten by
//! the types that are known, the values of what is then ready are looked at, and so on until
//! nothing is open.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::binding::{Binder, Binding};
use super::formula::needs_of_partials;
use super::profiler::Profiler;
use super::rewrite::{Kind, Need, Sql};
use super::scope::{Field, Scope};
use super::select::Layers;
use super::subject::{Subject, Typing};
use super::{Demands, Profile, determinism, refusals};
use crate::base::sql::{bracketed, quote};
use crate::base::{Class, Column};
use crate::config::{Function, Term};
use crate::model::{Definition, Helpers, Input, Role};
use crate::{Error, ErrorKind, Result};

/// Far more than the deepest computed fields and SQL need.
const MOST_ROUNDS: usize = 1000;

/// All that a subject's type follows from, besides its values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    sql: String,
    pub declared: Class,
    pub demands: Demands,
    verbatim: bool,
    needs_values: bool,
}

pub struct Types<'a> {
    pub scope: &'a Scope<'a>,
    pub levels: Vec<usize>,
    /// The source's columns that the config reads.
    pub used: BTreeSet<usize>,
    /// The names under which SQL looks for each field.
    pub spellings: BTreeMap<Field, BTreeSet<String>>,
    known: Option<&'a Definition>,
    is_stream: bool,
    roles: BTreeMap<Subject, Vec<Role>>,
    /// Whether `field_types` calls a field a number, or text.
    declared: BTreeMap<Subject, bool>,
    under_filter: BTreeSet<Subject>,
    /// What SQL wants of each subject.
    demands: BTreeMap<Subject, Demands>,
    /// Whether the rows that count make it a number, where all rows together say otherwise.
    verdicts: BTreeMap<Subject, bool>,
    answers: BTreeMap<Subject, (Question, Typing)>,
    /// Whether SQL has wanted something new in this round.
    is_stale: bool,
    checked: BTreeSet<String>,
    described: HashMap<String, Column>,
    collations: BTreeMap<usize, String>,
}

impl<'a> Types<'a> {
    pub fn new(
        scope: &'a Scope<'a>,
        known: Option<&'a Definition>,
        is_stream: bool,
    ) -> Result<Self> {
        let (config, uses) = (scope.config, scope.uses());
        let mut roles = BTreeMap::<_, Vec<_>>::new();
        for (term, role) in &uses {
            for subject in [
                Subject::of(scope, term)?,
                Subject::Filtered(term.path.clone()),
            ] {
                roles.entry(subject).or_default().push(*role);
            }
        }
        let mut declared = BTreeMap::new();
        let is_of_rows = |term: &Term| scope.staging.signal_named(&term.text).is_none();
        for (term, is_number) in config
            .field_types
            .iter()
            .filter(|(term, _)| is_of_rows(term))
        {
            declared.insert(Subject::of(scope, term)?, *is_number);
        }
        (config.unused.iter().filter(|term| is_of_rows(term)))
            .try_for_each(|term| scope.field(term).map(drop))?;

        let terms = uses.iter().map(|(term, _)| *term).chain(&config.filter);
        let computed = (config.computed.iter().enumerate())
            .filter(|(index, _)| !scope.staging.has_computed(*index));
        let references = (terms.flat_map(|term| scope.references(term, None)))
            .chain(computed.flat_map(|(index, (_, term))| scope.references(term, Some(index))));
        let mut spellings = BTreeMap::<_, BTreeSet<_>>::new();
        for (name, field) in references {
            spellings
                .entry(field)
                .or_default()
                .insert(scope.host.folded(name));
        }
        let is_used = |index: &usize| {
            let field = Field::Source(*index);
            spellings.contains_key(&field) || roles.contains_key(&Subject::Field(field))
        };
        let mut types = Self {
            scope,
            levels: scope.levels()?,
            used: (0..scope.columns.len()).filter(is_used).collect(),
            spellings,
            known,
            is_stream,
            roles,
            declared,
            under_filter: BTreeSet::new(),
            demands: BTreeMap::new(),
            verdicts: BTreeMap::new(),
            answers: BTreeMap::new(),
            is_stale: false,
            checked: BTreeSet::new(),
            described: HashMap::default(),
            collations: BTreeMap::new(),
        };
        for (field, need) in scope.staging.needs_of_fields() {
            types.demand(&Subject::Field(field), need);
        }
        types.demand_of_lifts().map(|()| types)
    }

    /// A custom aggregate's partials are text, unless its own SQL wants numbers.
    fn demand_of_lifts(&mut self) -> Result<()> {
        for field in &self.scope.config.fields {
            if let Function::Custom(custom) = &field.function {
                let needs = needs_of_partials(self.scope.reader(), custom)?;
                let lift = &field.inputs[0];
                for subject in [
                    Subject::Term(lift.key()),
                    Subject::Filtered(lift.path.clone()),
                ] {
                    needs
                        .iter()
                        .for_each(|need| _ = self.demand(&subject, *need));
                    self.demands.entry(subject).or_default().keeps_text = needs.is_empty();
                }
            }
        }
        Ok(())
    }

    /// Finds all types, and gives the config's SQL as they have it. That SQL runs in a view among
    /// `helpers`, so that it has no more rights than it will have later.
    pub fn settle(&mut self, helpers: Option<&Helpers>) -> Result<Binding> {
        let config = self.scope.config;
        let all: Vec<_> = (self.scope.uses())
            .into_iter()
            .map(|(term, _)| term)
            .collect();
        let profiler = Profiler::new(self.scope, helpers);
        // An output's SQL may fit only the types that the rows which count have.
        let filters = config
            .fields
            .iter()
            .filter_map(|field| field.filter.as_ref())
            .filter(|filter| !self.scope.staging.has_term(filter));
        let judges: Vec<_> = config.preconditions.iter().chain(filters).collect();
        self.note_demands(&all)?;
        let mut reviewed = BTreeSet::new();
        let mut stage = |types: &mut Self, terms: &[&'a Term]| {
            let binding = types.answer_all(&profiler, terms)?;
            match types.review(&profiler, &binding, &mut reviewed)? {
                true => types.answer_all(&profiler, terms),
                false => Ok(binding),
            }
        };
        stage(self, &judges)?;
        stage(self, &all)
    }

    /// Much of what SQL wants is plain before any value is seen, which saves a second look.
    fn note_demands(&mut self, terms: &[&'a Term]) -> Result<()> {
        let mentions_field = |term: &&Term| !self.scope.references(term, None).is_empty();
        let terms: Vec<_> = terms.iter().copied().filter(mentions_field).collect();
        self.under_filter = Binder::bind(self, &terms)?.under_filter(self.scope);
        Ok(())
    }

    fn answer_all(&mut self, profiler: &Profiler, terms: &[&'a Term]) -> Result<Binding> {
        for _ in 0..MOST_ROUNDS {
            self.is_stale = false;
            let binding = Binder::bind(self, terms)?;
            if self.is_stale {
                continue;
            }
            if (binding.subjects.values()).all(|bound| bound.typing.is_some())
                && !binding.filter.as_ref().is_some_and(|filter| filter.is_open)
            {
                return Ok(binding);
            }
            for (subject, profile) in profiler.take(&binding)? {
                let question = binding.open[&subject].clone();
                let typing = self.conclude(&subject, &profile);
                self.answers.insert(subject, (question, typing));
            }
        }
        Err(Error::new(
            ErrorKind::Limit,
            "the types in the config's SQL do not settle",
        )
        .with_hint("Name them under \"field_types\"."))
    }

    /// Looks again at what holds other text, in the rows that count. Says whether a type changes.
    fn review(
        &mut self,
        profiler: &Profiler,
        binding: &Binding,
        reviewed: &mut BTreeSet<Subject>,
    ) -> Result<bool> {
        let mut doubtful = Vec::new();
        for (subject, bound) in &binding.subjects {
            let Some((question, typing)) = self.answers.get(subject) else {
                continue;
            };
            let is_doubtful = match typing.class.is_number() {
                true => {
                    typing.has_words
                        && !question.demands.is_number
                        && !self.demands.contains_key(subject)
                }
                false => !question.demands.keeps_text,
            };
            if is_doubtful && bound.typing == Some(*typing) && reviewed.insert(subject.clone()) {
                doubtful.push((
                    subject.clone(),
                    Profile::new(question.declared, question.demands),
                ));
            }
        }
        let before = self.verdicts.len();
        for (subject, profile) in profiler.take_of_rows_that_count(binding, doubtful)? {
            let is_number = profile.class().is_number();
            if profile.has_values() && is_number != self.answers[&subject].1.class.is_number() {
                self.verdicts.insert(subject, is_number);
            }
        }
        Ok(self.verdicts.len() > before)
    }

    /// Whether SQL that wants a number of a field makes the field one.
    pub fn takes_demands(&self, field: &Subject) -> bool {
        self.declared.get(field) != Some(&false) && self.frozen(field).is_none()
    }

    /// Notes what SQL wants of a subject, and says whether that is news.
    pub fn demand(&mut self, subject: &Subject, need: Need) -> bool {
        let before = self.demands.get(subject).copied();
        let demands = self.demands.entry(subject.clone()).or_default();
        demands.is_number |= need == Need::Number;
        demands.is_ordered |= need == Need::Order;
        let is_news = Some(*demands) != before;
        self.is_stale |= is_news;
        is_news
    }

    pub fn question(&self, subject: &Subject, sql: &Sql, kind: Kind, declared: Class) -> Question {
        let roles = self.roles.get(subject).map_or(&[][..], Vec::as_slice);
        let has_role = |wanted: &[Role]| roles.iter().any(|role| wanted.contains(role));
        let wanted = self.demands.get(subject).copied().unwrap_or_default();
        let verdict = self.verdicts.get(subject).copied();
        let is_code = sql.is_cut && !self.demands.contains_key(subject);
        let is_made = wanted.keeps_text || is_code || !kind.is_imported();
        let is_ordered =
            wanted.is_ordered || (has_role(&[Role::Extreme]) && !has_role(&[Role::Time]));
        let demands = Demands {
            is_number: wanted.is_number
                || verdict == Some(true)
                || self.declared.get(subject) == Some(&true),
            is_ordered: is_ordered && (verdict != Some(false) || wanted.is_ordered),
            keeps_text: is_made && !has_role(&[Role::Number, Role::Extreme, Role::Time]),
        };
        let is_loose = declared.may_be_text()
            || (declared.is_number() && self.scope.host.is_dynamically_typed());
        let verbatim = is_loose && self.declared.get(subject) == Some(&false);
        let is_in_sql = match subject {
            Subject::Field(field) => self.spellings.contains_key(field),
            _ => matches!(subject, Subject::Part(..)),
        };
        let is_value = roles
            .iter()
            .any(|role| !matches!(role, Role::Flag | Role::Condition | Role::Sample));
        let may_be_text = !matches!(kind, Kind::Number | Kind::Truth);
        Question {
            sql: sql.text.clone(),
            declared,
            demands,
            verbatim,
            needs_values: is_loose && !verbatim && (is_value || (is_in_sql && may_be_text)),
        }
    }

    /// A subject's type, unless its values have to be seen first.
    pub fn answer(&self, subject: &Subject, question: &Question) -> Option<Typing> {
        let class = match question.declared {
            class if question.verbatim && class.is_number() => Class::Any,
            class => class,
        };
        let typing = Typing {
            verbatim: question.verbatim,
            ..Typing::new(class, class)
        };
        let kept = match subject {
            _ if !question.needs_values => return Some(typing),
            Subject::Field(Field::Source(_)) if !self.under_filter.contains(subject) => {
                self.earlier_number(subject).or(self.frozen(subject))
            }
            _ => self.frozen(subject),
        };
        let kept = kept.map(|input| Typing {
            has_words: !input.column.class.is_number(),
            ..Typing::new(input.column.class, input.stored)
        });
        let answer = self
            .answers
            .get(subject)
            .filter(|(asked, _)| asked == question);
        kept.or(answer.map(|(_, typing)| *typing))
    }

    fn conclude(&self, subject: &Subject, profile: &Profile) -> Typing {
        let is_wanted = self
            .demands
            .get(subject)
            .is_some_and(|demands| demands.is_number);
        let mut is_number_by_rows = self.verdicts.get(subject) == Some(&true) && !is_wanted;
        let mut class = profile.class();
        if let Some(earlier) = self.earlier_number(subject) {
            let was_read = self
                .earlier(subject)
                .iter()
                .any(|input| input.in_sql.is_some());
            is_number_by_rows =
                !was_read && !is_wanted && (is_number_by_rows || !class.is_number());
            class = earlier.column.class;
        }
        Typing {
            is_text_in_sql: is_number_by_rows && self.under_filter.contains(subject),
            has_words: profile.has_words(),
            ..Typing::new(class, profile.stored())
        }
    }

    fn earlier(&self, subject: &Subject) -> Vec<&'a Input> {
        (self.known).map_or(Vec::new(), |known| subject.earlier(self.scope, known))
    }

    /// What was a number stays one, whatever today's rows say.
    fn earlier_number(&self, subject: &Subject) -> Option<&'a Input> {
        (self.earlier(subject).into_iter()).find(|input| input.column.class.is_number())
    }

    /// What this release found to be text stays text, unless other marks are taken out of it now.
    fn frozen(&self, subject: &Subject) -> Option<&'a Input> {
        let missing = &self.scope.config.json["missing"];
        (self.known)
            .filter(|known| known.has_current_types() && known.config["missing"] == *missing)?;
        let earlier = self.earlier(subject).into_iter().next();
        earlier.filter(|_| self.earlier_number(subject).is_none())
    }

    /// The clause that gives a source column its collation again, or nothing.
    pub fn collation(&mut self, index: usize) -> Result<String> {
        let (scope, column) = (self.scope, &self.scope.columns[index]);
        if let Entry::Vacant(entry) = self.collations.entry(index) {
            let name = scope.host.lost_collation(scope.source, &column.name)?;
            let clause = name.map_or(String::new(), |name| format!(" COLLATE {}", quote(&name)));
            entry.insert(clause);
        }
        Ok(self.collations[&index].clone())
    }

    fn query(
        &self,
        layers: &Layers,
        inside: Option<usize>,
        output: &str,
        condition: Option<&str>,
    ) -> String {
        let level = inside.map_or(layers.top(), |index| self.levels[index] - 1);
        let outputs = [(output.to_owned(), "result".to_owned())];
        layers.query(
            &self.scope.source.to_string(),
            level,
            &outputs,
            &[],
            condition,
        )
    }

    /// Has the engine check a condition from one term alone, so that an error can give its path.
    pub fn check(
        &mut self,
        layers: &Layers,
        term: &Term,
        inside: Option<usize>,
        condition: &str,
    ) -> Result<()> {
        let (scope, query) = (self.scope, self.query(layers, inside, "1", Some(condition)));
        if !self.checked.contains(&query) {
            let strangers = scope.strangers(term, inside);
            refusals::check(scope.host, term, &query, &strangers, |name| {
                scope.no_such_field(name)
            })?;
            if self.is_stream {
                determinism::check(scope.host, term, &query)?;
            }
            self.checked.insert(query);
        }
        Ok(())
    }

    /// Checks SQL from one term, and gives its type.
    pub fn describe(
        &mut self,
        layers: &Layers,
        term: &Term,
        inside: Option<usize>,
        sql: &str,
    ) -> Result<Column> {
        let sql = bracketed(sql);
        self.check(layers, term, inside, &format!("{sql} IS NULL"))?;
        let query = self.query(layers, inside, &sql, None);
        if let Some(column) = self.described.get(&query) {
            return Ok(column.clone());
        }
        let column = self.scope.host.describe(&query)?.remove(0);
        self.described.insert(query, column.clone());
        Ok(column)
    }
}
