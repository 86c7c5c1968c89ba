//! Finds the samples in rows, and the times at which their holds run out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::moments::{Change, Moment, Moments};
use crate::base::codec::{Reader, Writer};
use crate::base::imported::DecimalMark;
use crate::batch::Rows;
use crate::config::BEFORE_ALL;
use crate::engine::window::NEVER;
use crate::engine::{read_instant, read_option, write_option};
use crate::model::SignalsPlan;
use crate::{Result, Value};

#[derive(Clone, Copy)]
struct Latest {
    /// The time of the latest sample, its place among the changes, and which instant of that time it is of.
    time: i64,
    place: u32,
    instant: u32,
    /// When the signal becomes unknown, and whether it has an entry among the `expiries`.
    expires: i64,
    is_queued: bool,
}

pub struct Sampler {
    latest: Box<[Latest]>,
    /// At most one for each signal, which a later sample may have put off.
    expiries: BinaryHeap<Reverse<(i64, u32)>>,
}

impl Sampler {
    pub fn new(plan: &SignalsPlan) -> Self {
        let none = Latest {
            time: BEFORE_ALL,
            place: 0,
            instant: 0,
            expires: NEVER,
            is_queued: false,
        };
        Self {
            latest: vec![none; plan.signals.len()].into(),
            expiries: BinaryHeap::new(),
        }
    }

    /// Adds the moments up to the last of some rows, whose time no further row has.
    pub fn sample(
        &mut self,
        (plan, decimal): (&SignalsPlan, DecimalMark),
        rows: Rows,
        out: &mut Moments,
    ) -> Result<()> {
        let (times, mut index) = (rows.times(), 0);
        while let Some(&time) = times.get(index) {
            self.expire_before(time, time, out);
            let (first_row, first_change) = (index, out.changes.len());
            let (mut instant, mut shown_twice) = (0, false);
            while times.get(index) == Some(&time) {
                let (row, marks) = (rows.row(index), rows.marks_of(index));
                instant += u32::from(!marks.is_tied);
                shown_twice |= marks.shown_twice;
                index += 1;
                for &signal in plan.of_row(&row).iter().filter(|_| !marks.only_flags) {
                    let (own, at) = (&plan.signals[signal], (time, instant));
                    if let Some(x) = own.plain_sample(&row) {
                        self.add(signal, at, || Value::Float(x), &mut out.changes);
                    } else if let Some(value) = own.sample(&row, decimal)? {
                        self.add(signal, at, || value, &mut out.changes);
                    }
                }
            }
            for change in &out.changes[first_change..] {
                if let Some(hold) = plan.signals[change.signal as usize].max_hold {
                    let expires = if change.value.is_null() {
                        NEVER
                    } else {
                        time + hold
                    };
                    self.expire_at(change.signal, expires);
                }
            }
            self.add_expired(time, &mut out.changes);
            out.list.push(Moment {
                time,
                next_row: time,
                rows: index - first_row,
                changes: out.changes.len() - first_change,
                shown_twice,
            });
        }
        Ok(())
    }

    /// Of one signal's samples at one time, that of the later instant counts, and then the greater.
    #[inline(always)]
    fn add(
        &mut self,
        signal: usize,
        (time, instant): (i64, u32),
        value: impl FnOnce() -> Value,
        out: &mut Vec<Change>,
    ) {
        let latest = &mut self.latest[signal];
        if latest.time != time {
            (latest.time, latest.place) = (time, out.len() as u32);
            // Made once there is room, it is written just where it belongs. A copy would stall.
            out.extend(std::iter::once_with(|| Change {
                signal: signal as u32,
                is_sample: true,
                value: value(),
            }));
        } else {
            let (value, earlier) = (value(), &mut out[latest.place as usize].value);
            if instant > latest.instant || value > *earlier {
                *earlier = value;
            }
        }
        latest.instant = instant;
    }

    #[inline]
    fn expire_at(&mut self, signal: u32, time: i64) {
        let latest = &mut self.latest[signal as usize];
        latest.expires = time;
        if time != NEVER && !std::mem::replace(&mut latest.is_queued, true) {
            self.expiries.push(Reverse((time, signal)));
        }
    }

    /// Adds a moment for each time before `until` at which a hold runs out.
    #[inline]
    pub fn expire_before(&mut self, until: i64, next_row: i64, out: &mut Moments) {
        while let Some(&Reverse((time, _))) = self.expiries.peek().filter(|next| next.0.0 < until) {
            let first = out.changes.len();
            self.add_expired(time, &mut out.changes);
            if out.changes.len() > first {
                out.list.push(Moment {
                    time,
                    next_row,
                    rows: 0,
                    changes: out.changes.len() - first,
                    shown_twice: false,
                });
            }
        }
    }

    /// Adds the holds that run out at a time, before which none is left.
    #[inline]
    fn add_expired(&mut self, time: i64, out: &mut Vec<Change>) {
        while let Some(&Reverse((_, signal))) = self.expiries.peek().filter(|next| next.0.0 <= time)
        {
            self.expiries.pop();
            let latest = &mut self.latest[signal as usize];
            latest.is_queued = false;
            match std::mem::replace(&mut latest.expires, NEVER) {
                later if later > time => self.expire_at(signal, later),
                _ => out.push(Change {
                    signal,
                    is_sample: false,
                    value: Value::Null,
                }),
            }
        }
    }

    /// `places` has the old place of each signal.
    pub fn take_over(&mut self, old: &Self, places: &[Option<usize>]) {
        for (signal, place) in (0..).zip(places) {
            self.expire_at(
                signal,
                place.map_or(NEVER, |place| old.latest[place].expires),
            );
        }
    }

    pub fn write(&self, writer: &mut Writer) {
        for latest in &self.latest {
            let expires = Some(&latest.expires).filter(|time| **time != NEVER);
            write_option(writer, expires, |time, writer| writer.signed(*time));
        }
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<()> {
        for signal in 0..self.latest.len() as u32 {
            self.expire_at(signal, read_option(reader, read_instant)?.unwrap_or(NEVER));
        }
        Ok(())
    }
}
