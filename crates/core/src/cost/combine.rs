//! Decides what the evidence on one subscription comes to. The order of the pieces does not matter.
//!
//! 1. Where two pieces contradict each other, the processing time has changed, and the newer one stands.
//! 2. A piece that rests on a model may not raise the processing time a little above a recent count.
//! 3. Of the measurements that stand, the narrowest recent one is the answer. Without one, the lowest
//!    upper bound is.
//!
//! The rules ask only about a piece's bounds, its time and its [`Kind`](super::measured::Kind)'s
//! properties, so a new kind needs no new rule.

use super::measured::Measured;
use super::params::change::SLOWED;
use crate::history::clock::HistoryTime;

/// `member_left` is when the group was last deployed, as far as can be seen.
pub fn combine(pieces: &[Measured], member_left: HistoryTime) -> Option<Measured> {
    let standing = || {
        let credible = pieces.iter().filter(|piece| !overreaches(piece, pieces, member_left));
        credible.filter(|piece| !is_overruled(piece, pieces, member_left))
    };
    let lowest = standing().min_by(|a, b| a.most().total_cmp(&b.most()).then(age_order(b, a)))?;
    let measurements = || standing().filter(|piece| piece.has_lower_bound());
    let Some(newest) = measurements().max_by(|a, b| age_order(a, b)) else { return Some(*lowest) };
    let recent = measurements().filter(|piece| piece.is_recent(newest, member_left));
    let narrowest =
        recent.min_by(|a, b| a.bounds.width().total_cmp(&b.bounds.width()).then(age_order(b, a)));
    let mut best = *narrowest.unwrap_or(newest);
    // An estimate keeps the bounds that it was made with.
    if best.bounds.estimate.is_none() {
        best.bounds.upper = Some(lowest.most().max(best.least()));
    }
    Some(best)
}

/// Whether a newer piece contradicts this one.
pub fn is_overruled(old: &Measured, pieces: &[Measured], member_left: HistoryTime) -> bool {
    pieces.iter().filter(|new| age_order(new, old).is_gt()).any(|new| {
        // What was measured before a deploy gets no benefit of the doubt.
        let deployed = old.time < member_left && member_left <= new.time && !new.has_lower_bound();
        let least = if deployed { old.likely() } else { old.least() };
        (new.most() < least || new.least() > old.most()) && !overreaches(new, pieces, member_left)
    })
}

/// Whether a model puts the processing time above a recent count, but by less than a plain slowdown would.
fn overreaches(new: &Measured, pieces: &[Measured], member_left: HistoryTime) -> bool {
    let mut counts =
        pieces.iter().filter(|old| old.has_lower_bound() && !old.kind.rests_on_a_model());
    new.kind.rests_on_a_model()
        && counts.any(|old| {
            old.is_recent(new, member_left)
                && (old.most()..old.most() * SLOWED).contains(&new.least())
        })
}

/// Older is less.
fn age_order(a: &Measured, b: &Measured) -> std::cmp::Ordering {
    a.time.0.total_cmp(&b.time.0).then(a.kind.cmp(&b.kind))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cost::measured::Kind::{self, *};
    use crate::model::time::DAY;

    fn at_most(upper: f64, time: f64) -> Measured {
        Measured::at_most(upper, Throughput, HistoryTime(time))
    }

    fn kind_of(pieces: &[Measured], member_left: f64) -> Kind {
        combine(pieces, HistoryTime(member_left)).unwrap().kind
    }

    #[test]
    fn without_a_measurement_the_lowest_upper_bound_is_the_answer() {
        assert_eq!(combine(&[], HistoryTime(0.0)), None);
        assert_eq!(
            combine(&[at_most(2.0, 1.0), at_most(3.0, 2.0)], HistoryTime(0.0)),
            Some(at_most(2.0, 1.0))
        );
    }

    #[test]
    fn the_newer_of_two_that_contradict_each_other_stands() {
        let backlog = Measured::around(1.0, Backlog, 10.0);
        assert_eq!(kind_of(&[backlog, at_most(0.5, 20.0)], 0.0), Throughput);
        assert_eq!(kind_of(&[backlog, at_most(0.5, 5.0)], 0.0), Backlog);
    }

    #[test]
    fn a_measurement_from_before_a_deploy_falls_to_a_bound_below_its_estimate() {
        let pieces = [Measured::around(1.0, Backlog, 10.0), at_most(0.95, 30.0)];
        assert_eq!((kind_of(&pieces, 0.0), kind_of(&pieces, 20.0)), (Backlog, Throughput));
    }

    #[test]
    fn a_probe_overrules_a_recent_backlog_only_with_a_lower_cost_or_a_plain_slowdown() {
        let with = |cost, time| {
            kind_of(
                &[Measured::around(1.0, Backlog, 10.0), Measured::around(cost, Probe, time)],
                0.0,
            )
        };
        assert_eq!(
            [0.5, 1.05, 1.4, 2.0].map(|cost| with(cost, 20.0)),
            [Probe, Backlog, Backlog, Probe]
        );
        assert_eq!(with(1.4, 2.0 * DAY), Probe);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn the_order_of_the_pieces_does_not_matter(drawn in prop::collection::vec((0.5..2.0, 0..4), 3)) {
            let piece = |index: usize, kind| Measured::around(drawn[index].0, kind, f64::from(drawn[index].1));
            let mut pieces = [piece(0, Backlog), piece(1, Probe), at_most(drawn[2].0, f64::from(drawn[2].1))];
            let first = combine(&pieces, HistoryTime(1.5));
            prop_assert!(first.is_some_and(|cost| cost.least() <= cost.most()));
            for turn in 0..6 {
                pieces.swap(turn % 2, turn % 2 + 1);
                prop_assert_eq!(combine(&pieces, HistoryTime(1.5)), first);
            }
        }
    }
}
