//! How much of a topic's peak it must be sized for. A load matters by the delay that it causes, and by
//! whether it comes back.

use super::demand::Demand;
use super::keys;
use super::subscription::Subscription;
use crate::model::curve::SAME_LOAD;
use crate::model::review::Delay;
use crate::model::time::{MINUTE, Seconds};
use crate::sizing::Workload;

/// How long messages may wait for a group that has promised nothing. Beyond this it is far behind.
pub const TOLERATED_DELAY: Seconds = 15.0 * MINUTE;

/// A peak of up to this many times a lasting load is part of that load, and no event of its own.
const SWING: f64 = 2.0;

/// Factors on the recurring peak. Both are 1 for a peak that lasts and comes back.
#[derive(Debug, Clone, Copy)]
pub struct PeakShare {
    /// For advice that can't be undone: a load that was seen once counts only while it is there.
    pub certain: f64,
    /// For the rest: until there is enough history, a load that was seen once may yet come back.
    pub cautious: f64,
}

impl PeakShare {
    const WHOLE: PeakShare = PeakShare { certain: 1.0, cautious: 1.0 };

    /// For a reader that is short even of the `certain` share. Traffic that swings is known to have held up
    /// only at its lower levels, and partitions should be added once.
    pub fn with_its_swings(self) -> PeakShare {
        let highs = [self.cautious.max(1.0), self.cautious];
        match highs.into_iter().find(|high| *high <= self.certain * SWING) {
            Some(high) => PeakShare { certain: high, cautious: high },
            None => self,
        }
    }

    /// For a reader whose messages may wait so long.
    pub fn of(demand: &Demand, tolerated: Seconds) -> PeakShare {
        let (Some(shape), Some(peak)) = (demand.facts.shape.as_deref(), demand.facts.peak) else {
            return PeakShare::WHOLE;
        };
        let share = |rate: f64| match rate / peak.rate {
            share if (SAME_LOAD..=1.0 / SAME_LOAD).contains(&share) || !share.is_finite() => 1.0,
            share => share,
        };
        let recurring = shape.recurring.rate_to_size_for(tolerated, demand.usable_share());
        if !peak.provisional {
            return PeakShare { certain: share(recurring), cautious: share(recurring) };
        }
        let Some(present) = shape.present else { return PeakShare::WHOLE };
        // A load that has come before counts by what it then did, even while it is there.
        let is_new = SAME_LOAD * present > shape.recurring.peak();
        let certain = share(if is_new { recurring.max(present) } else { recurring });
        let highest = shape.highest.rate_to_size_for(tolerated, demand.usable_share());
        let cautious = share(highest).max(certain);
        // Whoever asks about more traffic plans ahead, and gets no command.
        let is_planning = demand.supposed_factor.is_some_and(|factor| factor > 1.0);
        PeakShare { certain: if is_planning { cautious } else { certain }, cautious }
    }
}

/// The longest that the group's messages would have waited in the recent traffic, with a consumer on
/// each of today's partitions and on each of the `recommended`.
pub fn delay(subscription: &Subscription, recommended: u32) -> Option<Delay> {
    let demand = subscription.demand;
    let curve = demand.facts.shape.as_ref()?.highest;
    let seconds_each = subscription.likely_time()? * demand.growth;
    let with = |partitions: u32| {
        let hottest_share = keys::hottest_share_with(demand.facts, partitions);
        let one_message = Workload { busy: seconds_each, partitions, hottest_share };
        curve.delay(1.0 / one_message.busiest_load(partitions))
    };
    Some(Delay {
        group: subscription.group.name.clone(),
        seconds: with(demand.partitions()),
        recommended_seconds: with(recommended),
    })
}
