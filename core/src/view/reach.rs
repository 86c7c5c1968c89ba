//! Works out which of the source's rows the windows need that a reader's time conditions ask for.

use foldhash::{HashMap, HashSet};

use super::probe::{FIRST_LOOK, Indexed, Key, Side};
use crate::base::Class;
use crate::base::sql::{Conditions, Name};
use crate::base::time::{DAY, Duration, EARLIEST, LATEST};
use crate::batch::Partitioner;
use crate::config::{BEFORE_ALL, Windowing};
use crate::engine::{Need, Needs};
use crate::host::Sameness;
use crate::lookup::{self, OPEN, Period};
use crate::model::{ALL_TIMES, Limits, Plan, Row, Times, Wanted};
use crate::scan::series::{Prefix, Series};
use crate::scan::{Intake, Ordered, Query, Take, TimeColumn};
use crate::{Result, Value};

/// Series lie all over the table. For more than this share of more rows than this, one scan is faster.
const FEW_ROWS: usize = 100_000;
const SMALL_SHARE: i64 = 8;

/// What is read, and which of the windows that come of it are right.
pub struct Reach<'a> {
    queries: Vec<Query<'a>>,
    pub limits: Limits,
    /// The time up to which each wanted partition is read, or else that up to which all are.
    ends: Option<HashMap<Key, i64>>,
    end: i64,
}

/// Where the wanted windows are.
struct Span {
    /// All their rows, if they are on a grid or a calendar. Otherwise times that each of them reaches into.
    times: Times,
    /// Each of them has a row within these, if it has any.
    has_rows: Times,
}

impl<'a> Reach<'a> {
    pub fn of(query: Query<'a>, source: &Name, wanted: &Wanted, now: i64) -> Result<Self> {
        let (host, plan) = (query.host, query.plan);
        let class = match plan.definition.time_class {
            // The index will have to show that.
            Class::Any => Class::Text,
            class => class,
        };
        let limits = Limits::of(plan, wanted, class);
        let is_bounded = limits != Limits::NONE && !shows_first_spelling(&query)?;
        let Some(time) = TimeColumn::of(host, plan).filter(|_| is_bounded) else {
            return Ok(Self::whole(query));
        };
        let (needs, Some(span)) = (Needs::of(plan), Span::of(plan, &limits)?) else {
            return Ok(Self {
                queries: Vec::new(),
                limits,
                ..Self::whole(query)
            });
        };
        let (mut from, mut to) = span.times.clone().into_inner();
        if needs.before == Need::All {
            from = i64::MIN;
        }
        // Few rows lie in the future.
        if needs.after == Need::All || needs.after == Need::Some && to >= now - FIRST_LOOK {
            to = i64::MAX;
        }
        let looks = [
            needs.before == Need::Some && from != i64::MIN,
            needs.after == Need::Some && to != i64::MAX,
        ];
        let at_most =
            (if looks[0] { i64::MIN } else { from })..=(if looks[1] { i64::MAX } else { to });
        let must_look = looks.contains(&true);
        if (from..=to) == ALL_TIMES {
            return Ok(Self::whole(query));
        }

        let Some(source) = indexed(&query, wanted, source, time.clone(), must_look)? else {
            // Where a join cannot be told from a constant, a scan had better serve all its rows.
            return Ok(match host.is_dynamically_typed() || at_most == ALL_TIMES {
                true => Self::whole(query),
                false => Self {
                    queries: vec![time.without_index(&query, &at_most)],
                    limits,
                    ends: None,
                    end: *at_most.end(),
                },
            });
        };
        if is_much_of(&source, &(from..=to))? {
            return Ok(Self::whole(query));
        }
        let known: Option<HashSet<_>> = source
            .series
            .iter()
            .map(|series| series.partition.clone())
            .collect();
        let partitions = match known {
            _ if !must_look => None,
            None if !needs.has_rowless_windows => Some(source.partitions_within(&span.has_rows)?),
            known => known,
        };
        let Some(partitions) = partitions else {
            return match at_most == ALL_TIMES {
                true => Ok(Self::whole(query)),
                false => Self::through(&source, limits, None, at_most),
            };
        };
        let probe = |looks: bool, side, edge| match looks {
            true => source.probe(&needs, side, edge, partitions.clone()),
            false => Ok(HashMap::default()),
        };
        let (starts, ends) = (
            probe(looks[0], Side::Before, from)?,
            probe(looks[1], Side::After, to)?,
        );
        let range = |key: &Key| {
            *starts.get(key).unwrap_or(at_most.start())..=*ends.get(key).unwrap_or(at_most.end())
        };
        let ranges: HashMap<_, _> = partitions
            .iter()
            .map(|key| (key.clone(), range(key)))
            .collect();
        let whole = (ranges.values().cloned()).fold(from..=to, |a, b| {
            *a.start().min(b.start())..=*a.end().max(b.end())
        });
        let reads_all = |series: &Series| {
            let own = series.partition.as_ref().and_then(|key| ranges.get(key));
            *own.unwrap_or(&whole) == ALL_TIMES
        };
        match source.series.iter().all(reads_all) && !ranges.is_empty() {
            true => Ok(Self::whole(query)),
            false => Self::through(&source, limits, Some(ranges), whole),
        }
    }

    pub fn whole(query: Query<'a>) -> Self {
        Self {
            queries: vec![query],
            limits: Limits::NONE,
            ends: None,
            end: i64::MAX,
        }
    }

    /// A series of one partition is read over that one's range, and any other over the `whole`.
    fn through(
        source: &Indexed<'a>,
        limits: Limits,
        ranges: Option<HashMap<Key, Times>>,
        whole: Times,
    ) -> Result<Self> {
        let mut queries = Vec::new();
        for series in &source.series {
            let own = series.partition.as_ref().zip(ranges.as_ref());
            if let Some(times) = own.map_or(Some(&whole), |(key, ranges)| ranges.get(key)) {
                queries.push(source.time.through_index(series, times)?);
            }
        }
        let ends = ranges.map(|ranges| {
            ranges
                .into_iter()
                .map(|(key, range)| (key, *range.end()))
                .collect()
        });
        Ok(Self {
            queries,
            limits,
            ends,
            end: *whole.end(),
        })
    }

    /// Its one query, if that reads all the rows and every window is wanted.
    pub fn whole_source(&self) -> Option<&Query<'a>> {
        match &self.queries[..] {
            [query] if self.limits == Limits::NONE && query.conditions.is_empty() => Some(query),
            _ => None,
        }
    }

    /// The time up to which a partition's rows are all there, or `None` if it has no wanted window.
    pub fn end_of(&self, partition: &[u8]) -> Option<i64> {
        (self.ends.as_ref()).map_or(Some(self.end), |ends| ends.get(partition).copied())
    }

    pub fn feed(&self, intake: Take) -> Result<()> {
        let mut watched = Watched {
            intake,
            goes_on: true,
        };
        for query in &self.queries {
            if watched.goes_on {
                query.feed(BEFORE_ALL, None, &mut watched)?;
            }
        }
        Ok(())
    }
}

/// Remembers whether an intake has had enough.
struct Watched<'a> {
    intake: Take<'a>,
    goes_on: bool,
}

impl Intake for Watched<'_> {
    #[inline]
    fn take(&mut self, key: &[u8], row: &mut Row) -> Result<bool> {
        self.goes_on = self.intake.take(key, row)?;
        Ok(self.goes_on)
    }

    #[inline]
    fn partitioner(&mut self) -> Option<&mut Partitioner> {
        self.intake.partitioner()
    }
}

/// Whether a partition is shown in the spelling of its first row, as one by an `interval` is.
pub fn shows_first_spelling(query: &Query) -> Result<bool> {
    for input in query
        .plan
        .partition
        .iter()
        .filter_map(|cell| query.plan.input_of(*cell))
    {
        let is_foreign = [Class::Json, Class::Array, Class::Other].contains(&input.column.class);
        if is_foreign && query.host.sameness(&input.column)? != Sameness::BySpelling {
            return Ok(true);
        }
    }
    Ok(false)
}

fn indexed<'a>(
    query: &Query<'a>,
    wanted: &Wanted,
    source: &Name,
    time: TimeColumn,
    by_partition: bool,
) -> Result<Option<Indexed<'a>>> {
    let Some(prefix) = Prefix::of(query, source, by_partition)? else {
        return Ok(None);
    };
    let Some(from) = query.host.in_index_order(&query.rows)? else {
        return Ok(None);
    };
    let index = Ordered {
        host: query.host,
        from,
        conditions: Conditions::default(),
    };
    let whole = Series {
        query: query.clone(),
        index,
        partition: None,
    };
    let Some(mut series) = prefix.split(whole, wanted)? else {
        return Ok(None);
    };
    for series in &series {
        if !time.is_regular(&series.index)? {
            return Ok(None);
        }
    }
    if by_partition {
        series = prefix.identify(series, &time)?;
    }
    Ok(Some(Indexed {
        host: query.host,
        plan: query.plan,
        time,
        series,
    }))
}

/// Whether some times have so many of the rows that the index would not pay. A few series stand for all.
fn is_much_of(source: &Indexed, times: &Times) -> Result<bool> {
    let (count, column) = (source.series.len(), &source.time.name);
    let instant = |value: Value| Some(source.plan.config.times.read(&value).ok()??.instant);
    for series in source
        .series
        .iter()
        .step_by(count.div_ceil(3).max(1))
        .filter(|_| count > 1)
    {
        let first = instant(series.index.least(column)?);
        let Some((first, last)) = first.zip(instant(series.index.first(column, "DESC LIMIT 1")?))
        else {
            continue;
        };
        let shared = last.min(*times.end()) - first.max(*times.start());
        let beyond_few = format!("LIMIT 1 OFFSET {}", FEW_ROWS / count);
        if shared > (last - first) / SMALL_SHARE
            && !series.index.first(column, &beyond_few)?.is_null()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A finite time, moved. Beyond the calendar there is no limit.
fn moved(time: i64, by: i64) -> i64 {
    match time.saturating_add(by) {
        _ if time == i64::MIN || time == i64::MAX => time,
        ..EARLIEST => i64::MIN,
        LATEST.. => i64::MAX,
        moved => moved,
    }
}

impl Span {
    /// `None` where there is no such window.
    fn of(plan: &Plan, limits: &Limits) -> Result<Option<Self>> {
        let ((first_start, last_start), (first_end, last_end)) = (
            limits.starts.clone().into_inner(),
            limits.ends.clone().into_inner(),
        );
        let last = last_start.min(last_end);
        let times = match &plan.config.window {
            Windowing::Time { hops, .. } if plan.zone.is_some() => {
                let size = hops.size().mean_micros();
                let longest = size.saturating_add(size / 8 + 4 * DAY);
                first_start.max(moved(first_end, -longest))..=moved(last, longest)
            }
            Windowing::Time { hops, .. } => {
                let earliest =
                    (first_end != i64::MIN).then(|| hops.first_ending_after(first_end - 1).start);
                let end = (last != i64::MAX).then(|| hops.end(hops.starts().window(last).start));
                // Of sliding windows in days or months, an earlier one may end later.
                let is_uneven = !matches!(hops.size(), Duration::Exact(_))
                    && hops.size() != hops.starts().size();
                let slack = if is_uneven { 4 * DAY } else { 0 };
                first_start.max(moved(earliest.unwrap_or(i64::MIN), 0))
                    ..=moved(end.unwrap_or(i64::MAX), slack)
            }
            Windowing::Calendar { .. } => match of_calendar(limits, last)? {
                Some(times) => times,
                None => return Ok(None),
            },
            window => {
                let gap = if let Windowing::Session { gap } = window {
                    *gap
                } else {
                    0
                };
                let first = first_start.max(moved(first_end, -gap));
                return Ok(Some(Self {
                    times: first.min(last)..=last.max(first),
                    has_rows: match (first_start, first_end) {
                        (i64::MIN, i64::MIN) => i64::MIN..=last,
                        (i64::MIN, _) => first..=last_end,
                        _ => first_start..=last,
                    },
                }));
            }
        };
        Ok(Some(Self {
            has_rows: times.clone(),
            times,
        }))
    }
}

/// An entry without an end has a window up to the latest row, so any condition on its end may hold.
fn of_calendar(limits: &Limits, last_start: i64) -> Result<Option<Times>> {
    let lookups = lookup::lent()?;
    let periods = || {
        lookups
            .tables
            .last()
            .into_iter()
            .flat_map(|calendar| calendar.periods())
    };
    let is_wanted = |period: &&Period| {
        limits.starts.contains(&period.from)
            && (period.until == OPEN || limits.ends.contains(&period.until))
    };
    let Some(first) = periods().filter(is_wanted).map(|period| period.from).min() else {
        return Ok(None);
    };
    // A window is closed only after those that started before it.
    let ends = periods()
        .filter(|period| period.from <= last_start)
        .map(|period| period.until);
    Ok(Some(first..=ends.fold(first, i64::max)))
}
