//! The rules for one group on one topic.

use super::demand::Demand;
use super::group::{GroupLoad, present_cost};
use super::hysteresis::{GroupHysteresis, Verdict};
use crate::model::facts::{Basis, ProcessingTime, Role, SubscriptionFacts};
use crate::model::policy::{GroupKind, Parallelism};
use crate::model::review::Status;
use crate::model::time::{Seconds, Time};

/// A status is well clear once the estimate, raised by this factor, would not prove it.
pub const WELL_CLEAR: f64 = 1.1;
/// A partition with this many even shares is a fault of its own, whatever else is short.
const HOT: f64 = 2.0;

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
        let lasting = match facts.slowed {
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
        let mut hysteresis = previous.cloned().unwrap_or_default();
        let workers = self.group.facts.workers;
        let grown = workers > hysteresis.workers && hysteresis.workers.is_some();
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
            hysteresis.held.update(status, verdict, now, window);
        }
        self.hysteresis =
            GroupHysteresis { workers: workers.or(hysteresis.workers), held: hysteresis.held };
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

    fn under_partitioned(&self) -> Verdict {
        // Advice that can't be undone does not outlive the evidence for it.
        let Some(seconds) = self.likely_cost() else { return Verdict::Void };
        let near = self.peak() * seconds * WELL_CLEAR > self.demand.capacity();
        Verdict::of(self.required() > Some(self.demand.partitions()), near)
    }

    fn needs_consumers(&self) -> Verdict {
        let GroupLoad { facts, load, .. } = self.group;
        let may_add = facts.kind == GroupKind::Steady
            && facts.parallelism == Parallelism::Member
            && facts.topics.values().all(|topic| topic.downstream_limit.is_none());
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
            partitions_suffice || self.under_partitioned() == Verdict::Proven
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

    fn skewed(&self) -> Verdict {
        let (topic, group) = (self.demand.facts, self.group);
        if group.facts.shares_partitions {
            return Verdict::Void;
        }
        let busy =
            |seconds: Option<Seconds>| topic.window_rate.unwrap_or(0.0) * seconds.unwrap_or(0.0);
        let (least, likely) =
            (busy(self.cost.and_then(|c| c.lower)), busy(self.cost.and_then(|c| c.estimate)));
        let workers = group.facts.workers.filter(|_| group.facts.kind == GroupKind::Steady);
        let usable = workers.unwrap_or(u32::MAX).min(group.all_partitions);
        let suffice = group.load.lower <= f64::from(usable) * self.demand.usable_share()
            && least <= self.demand.capacity();
        let hot = topic.hottest_share * f64::from(topic.partitions) >= HOT
            && topic.hottest_share * least > 1.0;
        Verdict::of(
            hot || self.overloads_few_members() || (suffice && self.busiest_share() * least > 1.0),
            self.busiest_share() * likely * WELL_CLEAR > 1.0,
        )
    }

    fn lagging(&self) -> Verdict {
        Verdict::of(self.facts.lag_grows, self.facts.interrupted && self.facts.behind)
    }

    fn unproven(&self) -> Verdict {
        if self.demand.growth <= 1.0
            || self.peak() == 0.0
            || self.group.facts.shares_partitions
            || self.under_partitioned() == Verdict::Proven
        {
            return Verdict::Void;
        }
        let (Some(upper), Some(cost)) = (self.upper(), self.sizing_cost) else {
            return Verdict::Proven;
        };
        // Keeping up shows what the present workers can do, and nothing of what more of them could.
        let workers = self.group.facts.workers.filter(|_| cost.basis == Basis::Bound);
        let usable = workers.unwrap_or(u32::MAX).min(self.demand.partitions());
        Verdict::of(self.minimum(upper) > usable, self.minimum(upper * WELL_CLEAR) > usable)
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

    /// On a topic that is to have so many partitions.
    pub fn recommended_consumers(&self, partitions: u32) -> Option<u32> {
        let facts = self.group.facts;
        let side_by_side = facts.parallelism == Parallelism::Partition;
        if facts.abandoned || side_by_side || self.facts.downstream_limit.is_some() {
            return None;
        }
        if facts.shares_partitions {
            let busy = Some(self.group.likely_load()).filter(|busy| *busy > 0.0)?;
            return Some(self.demand.minimum(busy, 1.0));
        }
        let at_peak = self.likely_cost().map(|seconds| self.likely_peak() * seconds);
        if self.sizes && self.status() == Status::UnderPartitioned {
            let side = self.demand.plan(self.minimum(self.likely_cost()?)).consumer_side;
            return Some(side.workers(partitions).min(partitions));
        }
        let shared = self.group.facts.topics.len() > 1;
        let now = if shared || self.hysteresis.held.holds(Status::NeedsConsumers) {
            self.group.likely_load()
        } else {
            0.0
        };
        let busy = at_peak.unwrap_or(0.0).max(now);
        let known = if shared {
            self.group.load.estimate.is_some() || self.status() == Status::NeedsConsumers
        } else {
            at_peak.is_some() || now > 0.0
        };
        let partitions = match shared {
            true if busy > f64::from(self.group.most_partitions) * self.demand.usable_share() => {
                partitions.max(self.group.all_partitions)
            }
            true => partitions.max(self.group.most_partitions),
            false => partitions,
        };
        known.then(|| self.demand.consumers(partitions, busy))
    }
}
