//! The rules for one group on one topic.

use super::demand::Demand;
use super::group::{GroupLoad, present_cost};
use super::hot_key;
use super::hysteresis::{GroupHysteresis, Verdict};
use crate::model::facts::{Basis, ProcessingTime, Role, SubscriptionFacts};
use crate::model::policy::{GroupKind, Parallelism};
use crate::model::review::Status;
use crate::model::time::{MINUTE, Seconds, Time};

/// A status is well clear once the estimate, raised by this factor, would not prove it.
pub const WELL_CLEAR: f64 = 1.1;
/// A service that has promised nothing is far behind once its oldest message has waited this long.
const FAR_BEHIND: Seconds = 15.0 * MINUTE;

/// Applies the rules to a subscription: one group on one topic.
pub struct SubscriptionAdvisor<'a> {
    pub group: &'a GroupLoad<'a>,
    pub facts: &'a SubscriptionFacts,
    pub demand: &'a Demand<'a>,
    /// What a message costs now.
    pub cost: Option<ProcessingTime>,
    /// The cost that may size the topic: one that has lasted, and that more workers would share.
    pub sizing_cost: Option<ProcessingTime>,
    /// Whether it has a say in the topic's size.
    pub sizes: bool,
    pub hysteresis: GroupHysteresis,
}

impl<'a> SubscriptionAdvisor<'a> {
    pub fn new(
        group: &'a GroupLoad<'a>,
        facts: &'a SubscriptionFacts,
        demand: &'a Demand<'a>,
        alone: bool,
    ) -> SubscriptionAdvisor<'a> {
        let cost = present_cost(group.rule, facts);
        let lasting = match &facts.slowed {
            Some(slowed) if group.rule.processing_time.is_none() => Some(slowed.before),
            _ => cost,
        };
        // Partitions are no limit for a share group.
        let live = !group.facts.abandoned && !group.facts.shares_partitions;
        // Partitions are not added for a passing reader, unless its owner says what it needs.
        let live = live && (!group.facts.is_passing() || group.rule.processing_time.is_some());
        SubscriptionAdvisor {
            group,
            facts,
            demand,
            cost,
            sizing_cost: lasting.filter(|_| live && facts.downstream_limit.is_none()),
            sizes: live && (group.rule.sizes.unwrap_or(true) || alone),
            hysteresis: GroupHysteresis::default(),
        }
    }

    pub fn judge(&mut self, previous: Option<&GroupHysteresis>, now: Time, window: Seconds) {
        self.hysteresis = previous.cloned().unwrap_or_default();
        let workers = self.group.facts.workers;
        let grown = workers > self.hysteresis.workers && self.hysteresis.workers.is_some();
        let unreadable = self.demand.facts.stale || self.group.facts.stale;
        let verdicts = [
            (Status::UnderPartitioned, self.under_partitioned()),
            (Status::NeedsConsumers, self.needs_consumers()),
            (Status::Skewed, self.skewed()),
            (Status::Lagging, self.lagging()),
            (Status::Unproven, self.unproven()),
        ];
        for (status, verdict) in verdicts {
            let verdict = match verdict {
                _ if self.group.facts.abandoned || self.group.facts.role == Role::Tool => {
                    Verdict::Void
                }
                _ if status == Status::Unproven && self.group.facts.is_passing() && !self.sizes => {
                    Verdict::Void
                }
                Verdict::Clear if unreadable => Verdict::Near,
                // Whoever has added consumers wants to know at once whether that was enough.
                Verdict::Near | Verdict::Clear if grown && status == Status::NeedsConsumers => {
                    Verdict::Void
                }
                verdict => verdict,
            };
            self.hysteresis.held.update(status, verdict, now, window);
        }
        self.hysteresis.workers = workers.or(self.hysteresis.workers);
    }

    pub fn status(&self) -> Status {
        self.hysteresis.held.statuses().next().unwrap_or(Status::Ok)
    }

    /// The rate that it must keep up with. A scheduled job only has to get through the mean.
    fn of_peak(&self, peak: f64) -> f64 {
        match (self.group.facts.kind, self.demand.facts.mean_rate) {
            (GroupKind::Scheduled, Some(mean)) => peak.min(mean * self.demand.growth),
            _ => peak,
        }
    }

    pub fn peak(&self) -> f64 {
        self.of_peak(self.demand.peak)
    }

    pub fn likely_peak(&self) -> f64 {
        self.of_peak(self.demand.likely_peak)
    }

    /// The fewest partitions that it is proven to need.
    pub fn required(&self) -> Option<u32> {
        Some(self.demand.minimum(self.peak(), self.sizing_cost?.lower?))
    }

    /// The sizing cost's estimate, or failing that its lower bound.
    pub fn likely_cost(&self) -> Option<Seconds> {
        self.sizing_cost.as_ref().and_then(ProcessingTime::likely)
    }

    /// The fewest consumers at the peak, if a message takes so long.
    pub fn minimum(&self, seconds: Seconds) -> u32 {
        self.demand.minimum(self.likely_peak(), seconds)
    }

    /// A cost that it is known to stay within, both today and once a slow spell is over.
    pub fn upper(&self) -> Option<Seconds> {
        Some(self.sizing_cost?.upper?.max(self.cost?.upper?))
    }

    /// It has broken its promise or, without one, is a service whose messages have waited for long.
    pub fn is_far_behind(&self) -> bool {
        let (facts, rule) = (self.group.facts, self.group.rule);
        let is_expected = matches!(facts.role, Role::Service | Role::Unknown)
            && !facts.is_passing()
            && !facts.abandoned;
        let pause = rule.max_pause.map_or(0.0, |pause| pause.as_secs_f64());
        let usual = (is_expected && self.facts.behind).then_some(FAR_BEHIND.max(pause));
        self.group
            .max_lag
            .or(usual)
            .zip(self.facts.lag_seconds)
            .is_some_and(|(most, age)| age > most)
    }

    /// One key is more than a consumer can take at the peak, so no count of partitions would do.
    pub fn has_hot_key(&self) -> bool {
        let busy = self.likely_cost().map_or(0.0, |seconds| seconds * self.likely_peak());
        let margin = if self.hysteresis.held.holds(Status::Skewed) { WELL_CLEAR } else { 1.0 };
        hot_key::key_share(self.demand.facts) * busy * margin > self.demand.usable_share()
    }

    /// The consumers that a hot partition keeps busy at the peak, if a message takes so long.
    fn hot_partition_load(&self, seconds: Option<Seconds>) -> Option<f64> {
        Some(self.peak() * seconds? / hot_key::effective_partitions(self.demand.facts)?)
    }

    fn under_partitioned(&self) -> Verdict {
        if self.has_hot_key() { Verdict::Void } else { self.short_of_partitions() }
    }

    /// Whether the partitions would be too few even if the messages were spread evenly.
    fn short_of_partitions(&self) -> Verdict {
        // Advice that can't be undone does not outlive the evidence for it.
        let Some(seconds) = self.likely_cost() else { return Verdict::Void };
        let near = self.peak() * seconds * WELL_CLEAR > self.demand.capacity();
        Verdict::of(self.required() > Some(self.demand.partitions()), near)
    }

    fn needs_consumers(&self) -> Verdict {
        let GroupLoad { facts, load, .. } = self.group;
        let may_add = facts.kind == GroupKind::Steady
            && facts.parallelism == Parallelism::Member
            && !self.group.limited_downstream;
        let Some(workers) = facts.workers else { return Verdict::Clear };
        if !may_add || workers >= self.group.all_partitions {
            return Verdict::Void;
        }
        let share = self.demand.usable_share();
        let partitions_suffice = load.lower <= f64::from(self.group.all_partitions) * share;
        let short = load.lower > f64::from(workers) * share;
        let helps = if self.group.fills_its_widest_topic() {
            partitions_suffice && self.group.each_topic_fits
        } else {
            partitions_suffice || self.short_of_partitions() == Verdict::Proven
        };
        Verdict::of(
            short && helps,
            self.group.likely_load() * WELL_CLEAR > f64::from(workers) * share,
        )
    }

    /// The least share of the messages that one worker must handle.
    pub fn busiest_share(&self) -> f64 {
        let fixed_workers = self.group.facts.kind == GroupKind::Steady;
        self.demand.facts.hottest_share.max(if fixed_workers {
            self.facts.busiest_share
        } else {
            0.0
        })
    }

    /// Some members have nothing, while the others have several partitions and too much to do.
    pub fn overloads_few_members(&self) -> bool {
        let (group, facts) = (self.group, self.group.facts);
        let working = facts.members - facts.idle_members;
        facts.idle_members > 0
            && facts.parallelism == Parallelism::Member
            && working < group.all_partitions
            && group.load.lower > f64::from(working)
    }

    /// Whether a skew comes of the keys, and not of how the partitions are assigned.
    pub fn is_skewed_by_key(&self) -> bool {
        let topic = self.demand.facts;
        let seconds = self.cost.as_ref().and_then(ProcessingTime::likely).unwrap_or(0.0);
        !self.overloads_few_members()
            && (self.has_hot_key()
                || hot_key::effective_partitions(topic).is_some()
                || topic.hottest_share * self.demand.present * seconds > 1.0
                || self.busiest_share() <= topic.hottest_share)
    }

    fn skewed(&self) -> Verdict {
        let (topic, group) = (self.demand.facts, self.group);
        if group.facts.shares_partitions {
            return Verdict::Void;
        }
        let busy = |seconds: Option<Seconds>| self.demand.present * seconds.unwrap_or(0.0);
        let (least, likely) =
            (busy(self.cost.and_then(|c| c.lower)), busy(self.cost.and_then(|c| c.estimate)));
        let workers = group.facts.workers.filter(|_| group.facts.kind == GroupKind::Steady);
        let usable = workers.unwrap_or(u32::MAX).min(group.all_partitions);
        let suffice = group.load.lower <= f64::from(usable) * self.demand.usable_share()
            && least <= self.demand.capacity();
        let usable_share = self.demand.usable_share();
        let at_peak = |seconds| self.hot_partition_load(seconds).unwrap_or(0.0);
        let hot = hot_key::effective_partitions(topic).is_some_and(|count| least > count)
            || at_peak(self.sizing_cost.and_then(|cost| cost.lower)) > usable_share
            || (self.has_hot_key() && self.short_of_partitions() == Verdict::Proven);
        Verdict::of(
            hot || self.overloads_few_members() || (suffice && self.busiest_share() * least > 1.0),
            self.busiest_share() * likely * WELL_CLEAR > 1.0
                || at_peak(self.likely_cost()) * WELL_CLEAR > usable_share
                || self.has_hot_key(),
        )
    }

    fn lagging(&self) -> Verdict {
        Verdict::of(self.facts.lag_grows, self.facts.interrupted && self.facts.behind)
    }

    fn unproven(&self) -> Verdict {
        if self.demand.growth <= 1.0
            || self.peak() == 0.0
            || self.group.facts.shares_partitions
            || self.short_of_partitions() == Verdict::Proven
        {
            return Verdict::Void;
        }
        let (Some(upper), Some(cost)) = (self.upper(), self.sizing_cost) else {
            return Verdict::Proven;
        };
        let usable = self.workers_shown(cost);
        Verdict::of(self.minimum(upper) > usable, self.minimum(upper * WELL_CLEAR) > usable)
    }

    /// Keeping up shows what the present workers can do, and nothing of what more of them could.
    fn workers_shown(&self, cost: ProcessingTime) -> u32 {
        let workers = self.group.facts.workers.filter(|_| cost.basis == Basis::Bound);
        workers.unwrap_or(u32::MAX).min(self.demand.partitions())
    }

    /// The load asked about, over the load that it is known to take. Without any bound, that is today's.
    pub fn unproven_ratio(&self) -> f64 {
        let needed = self
            .upper()
            .zip(self.sizing_cost)
            .map(|(upper, cost)| self.likely_peak() * upper / f64::from(self.workers_shown(cost)));
        needed.unwrap_or(self.demand.growth) / self.demand.usable_share()
    }

    /// The worst status that the bounds neither prove nor rule out. Better evidence could settle it.
    pub fn in_doubt(&self) -> Option<Status> {
        let lower = self.cost.and_then(|cost| cost.lower).unwrap_or(0.0);
        let upper = self.cost.and_then(|cost| cost.upper).unwrap_or(f64::INFINITY);
        let open = |rate: f64, workers: u32| {
            (rate * lower..rate * upper)
                .contains(&(f64::from(workers) * self.demand.usable_share()))
        };
        let present = self.demand.facts.rate.unwrap_or(0.0);
        if open(self.likely_peak().max(present * self.demand.growth), self.demand.partitions()) {
            return Some(Status::UnderPartitioned);
        }
        let (load, room) =
            (self.group.load, self.group.usable_workers()? * self.demand.usable_share());
        (load.lower..load.upper.unwrap_or(f64::INFINITY))
            .contains(&room)
            .then_some(Status::NeedsConsumers)
    }
}
