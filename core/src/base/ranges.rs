//! Sets of numbers, as ranges.

use std::ops::RangeInclusive;

/// At most so many ranges, in order and apart from each other, that hold all of these and as few
/// other numbers as can be.
pub fn covering(mut ranges: Vec<RangeInclusive<i64>>, most: usize) -> Vec<RangeInclusive<i64>> {
    ranges.sort_unstable_by_key(|range| *range.start());
    join(&mut ranges, |_, gap| gap <= 1);
    if ranges.len() > most {
        let gaps = ranges.windows(2).map(|pair| gap(&pair[0], &pair[1]));
        let mut gaps: Vec<_> = gaps.zip(0..).collect();
        let (_, widest, _) = gaps.select_nth_unstable(ranges.len() - most - 1);
        join(&mut ranges, |place, gap| (gap, place) <= *widest);
    }
    ranges
}

fn gap(earlier: &RangeInclusive<i64>, later: &RangeInclusive<i64>) -> i64 {
    later.start().saturating_sub(*earlier.end())
}

/// Closes the gaps that `closes` picks by their place and width.
fn join(ranges: &mut Vec<RangeInclusive<i64>>, closes: impl Fn(usize, i64) -> bool) {
    let mut place = 0;
    ranges.dedup_by(|later, kept| {
        let is_closed = closes(place, gap(kept, later));
        if is_closed {
            *kept = *kept.start()..=*kept.end().max(later.end());
        }
        place += 1;
        is_closed
    });
}

#[cfg(test)]
mod tests {
    use super::covering;

    #[test]
    fn the_narrowest_gaps_close_first() {
        let ranges = vec![90..=90, 0..=5, 3..=4, 6..=7, 20..=20, 22..=30, 32..=32];
        let all = [0..=7, 20..=20, 22..=30, 32..=32, 90..=90];
        assert_eq!(covering(ranges.clone(), 9), all);
        let four = [0..=7, 20..=30, 32..=32, 90..=90];
        assert_eq!(covering(ranges.clone(), 4), four);
        assert_eq!(covering(ranges.clone(), 2), [0..=32, 90..=90]);
        assert_eq!(covering(ranges, 1), [0..=90]);
    }

    #[test]
    fn ranges_may_reach_the_ends_of_time() {
        let ranges = vec![i64::MIN..=i64::MIN, 5..=i64::MAX, 9..=9];
        assert_eq!(covering(ranges, 2), [i64::MIN..=i64::MIN, 5..=i64::MAX]);
    }
}
