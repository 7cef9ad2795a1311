//! Recordings with probes, of groups from nearly idle to near their limit.

use partwise_core::model::policy::AdvicePolicy;
use partwise_core::model::review::{Headroom, Status};
use partwise_sim::score::probed::{MATRIX, NEAR_LIMIT, outcomes};

/// A group that is at most this busy, in percent, is healthy.
const COMFORTABLE: u32 = 60;

#[test]
fn consumers_near_their_limit_are_found_and_relaxed_ones_left_alone() {
    let outcomes = outcomes(NEAR_LIMIT);
    assert_eq!(outcomes.len(), 6);
    for outcome in outcomes {
        let right = match outcome.recording.scenario.expect {
            Status::Ok => !outcome.asked_for_attention,
            expected => {
                outcome.status == expected
                    && outcome.error().is_some_and(|error| error.abs() <= 0.2)
            }
        };
        assert!(right, "the truth is {}, in\n{}", outcome.truth(), outcome.timeline);
    }
}

#[test]
fn bounds_hold_and_no_comfortable_group_is_told_to_act_at_any_utilisation() {
    let outcomes = outcomes(MATRIX);
    assert_eq!(outcomes.len(), 48);
    let advice = AdvicePolicy::default();
    let usable_share = advice.load_factor * advice.failure_tolerance;
    for outcome in outcomes {
        let (truth, timeline) = (outcome.truth(), &outcome.timeline);
        assert!(outcome.contained(), "the bounds miss {truth}, in\n{timeline}");
        if outcome.percent() <= COMFORTABLE {
            assert!(!outcome.asked_for_attention, "it is healthy, in\n{timeline}");
        }
        // An estimate past the headroom is either proven, or said to be likely.
        let estimate = outcome.time.and_then(|time| time.estimate).unwrap_or(0.0);
        let busy = outcome.peak * estimate / f64::from(outcome.recording.scenario.partitions);
        if busy > usable_share && outcome.status == Status::Ok {
            assert_eq!(outcome.headroom, Headroom::LikelyShort, "in\n{timeline}");
        }
    }
}
