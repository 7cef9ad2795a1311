//! The rules for the statuses of one group on one topic.

use super::keys;
use super::subscription::Subscription;
use crate::advice::hysteresis::Verdict;
use crate::model::evidence::Skew;
use crate::model::facts::{Basis, ProcessingTime};
use crate::model::policy::{GroupKind, Parallelism};
use crate::model::relevance::Relevance;
use crate::model::review::Status;

/// A status is well clear once the estimate, raised by this factor, would not prove it.
pub const WELL_CLEAR: f64 = 1.1;

/// Enters the statuses that are now proven, and leaves those that have been well clear for a window.
pub fn update(subscription: &mut Subscription) {
    let context = subscription.demand.context;
    let relevance = subscription.group.facts.relevance();
    let workers = subscription.group.facts.workers;
    let has_grown = subscription.hysteresis.workers.is_some_and(|before| workers > Some(before));
    let is_unreadable = subscription.demand.facts.stale || subscription.group.facts.stale;
    let verdicts = [
        (Status::UnderPartitioned, subscription.under_partitioned()),
        (Status::NeedsConsumers, subscription.needs_consumers()),
        (Status::Skewed, subscription.skewed()),
        (Status::Lagging, subscription.lagging()),
        (Status::Unproven, subscription.unproven()),
    ];
    for (status, verdict) in verdicts {
        let applies = match relevance {
            Relevance::Counts => true,
            Relevance::Passing => status != Status::Unproven || subscription.sizes,
            Relevance::Tool | Relevance::Abandoned => false,
        };
        let verdict = match verdict {
            _ if !applies => Verdict::Void,
            Verdict::Clear if is_unreadable => Verdict::Near,
            // Whoever has added consumers wants to know at once whether that was enough.
            Verdict::Near | Verdict::Clear if has_grown && status == Status::NeedsConsumers => {
                Verdict::Void
            }
            verdict => verdict,
        };
        subscription.hysteresis.held.update(status, verdict, context.facts.time, context.window());
    }
    subscription.hysteresis.workers = workers.or(subscription.hysteresis.workers);
}

impl Subscription<'_> {
    fn under_partitioned(&self) -> Verdict {
        // A what-if does not move this line, or more traffic could advise fewer partitions.
        let supposed = self.demand.supposed_factor.unwrap_or(1.0);
        let key_is_the_limit = self.has_hot_key_at(1.0 / supposed)
            || keys::fills_before_the_partitions(self.demand.facts);
        if key_is_the_limit { Verdict::Void } else { self.short_of_partitions() }
    }

    /// Whether the partitions would be too few even if the messages were spread evenly.
    fn short_of_partitions(&self) -> Verdict {
        // Advice that can't be undone does not outlive the evidence for it.
        let Some(seconds) = self.likely_time() else { return Verdict::Void };
        let is_near = self.peak() * seconds * WELL_CLEAR > self.demand.capacity();
        Verdict::of(self.required_partitions() > Some(self.demand.partitions()), is_near)
    }

    /// One key is more than a consumer can take at the peak, so no count of partitions would do.
    fn has_hot_key(&self) -> bool {
        self.has_hot_key_at(1.0)
    }

    fn has_hot_key_at(&self, times_the_peak: f64) -> bool {
        let busy = self.busy_at_peak().unwrap_or(0.0) * times_the_peak;
        let margin = if self.holds(Status::Skewed) { WELL_CLEAR } else { 1.0 };
        keys::key_share(self.demand.facts) * busy * margin > self.demand.usable_share()
    }

    fn needs_consumers(&self) -> Verdict {
        let group = self.group;
        let Some(workers) = group.facts.workers else { return Verdict::Clear };
        let can_add = group.facts.kind == GroupKind::Steady
            && group.facts.parallelism == Parallelism::Member
            && !group.has_bottleneck()
            && workers < group.all_partitions;
        if !can_add {
            return Verdict::Void;
        }
        let usable = self.demand.usable_share();
        let room = f64::from(workers) * usable;
        let partitions_suffice = group.load.least() <= f64::from(group.all_partitions) * usable;
        let more_would_help = if group.fills_its_widest_topic() {
            // Members with one topic each also show which of the topics lacks partitions.
            group.facts.can_part_its_topics() || (partitions_suffice && group.each_topic_fits)
        } else {
            partitions_suffice || self.short_of_partitions() == Verdict::Proven
        };
        let is_short = group.load.least() > room || self.must_part_its_topics();
        Verdict::of(is_short && more_would_help, group.likely_load() * WELL_CLEAR > room)
    }

    /// The members are enough in all, but those that have a partition of each topic fall behind.
    pub fn must_part_its_topics(&self) -> bool {
        let group = self.group;
        group.reads_several_topics()
            && group.facts.can_part_its_topics()
            && group.fills_its_widest_topic()
            && group.one_of_each > 1.0
            && self.facts.behind
    }

    /// The least share of the messages that one worker must handle.
    pub fn busiest_share(&self) -> f64 {
        let has_fixed_workers = self.group.facts.kind == GroupKind::Steady;
        let by_assignment = if has_fixed_workers { self.facts.busiest_share } else { 0.0 };
        self.demand.facts.hottest_share.max(by_assignment)
    }

    /// Whether the present traffic most likely leaves its busiest worker too little time to spare.
    pub fn busiest_lacks_headroom(&self) -> bool {
        let busy = self.demand.present * self.bounds().likely().unwrap_or(0.0);
        self.busiest_share() * busy > self.demand.usable_share()
    }

    /// Some members have nothing, while the others have several partitions and too much to do.
    fn overloads_few_members(&self) -> bool {
        let facts = self.group.facts;
        let working = facts.members - facts.idle_members;
        facts.idle_members > 0
            && facts.parallelism == Parallelism::Member
            && working < self.group.all_partitions
            && self.group.load.least() > f64::from(working)
    }

    fn skewed(&self) -> Verdict {
        let group = self.group;
        if group.facts.shares_partitions || group.has_bottleneck() {
            return Verdict::Void;
        }
        let usable = self.demand.usable_share();
        let busy_now = self.bounds().times(self.demand.present);
        let topic = self.demand.facts;
        let effective = (keys::key_share(topic) > 0.0).then(|| 1.0 / topic.hottest_share);
        let hot_partition_at_peak = match effective {
            Some(count) => self.sizing_bounds().map(|seconds| self.peak() * seconds / count),
            None => Default::default(),
        };
        let partition_is_overloaded = effective.is_some_and(|count| busy_now.least() > count)
            || hot_partition_at_peak.least() > usable
            || (self.has_hot_key() && self.short_of_partitions() == Verdict::Proven);

        // A member that is overloaded only because all of them are is a shortage, and no skew.
        let fixed_workers = group.facts.workers.filter(|_| group.facts.kind == GroupKind::Steady);
        let workers = fixed_workers.unwrap_or(u32::MAX).min(group.all_partitions);
        let suffice_on_average = group.load.least() <= f64::from(workers) * usable
            && busy_now.least() <= self.demand.capacity();
        let member_is_overloaded = self.overloads_few_members()
            || (suffice_on_average && self.busiest_share() * busy_now.least() > 1.0);

        let is_near = self.busiest_share() * busy_now.estimate.unwrap_or(0.0) * WELL_CLEAR > 1.0
            || hot_partition_at_peak.likely().unwrap_or(0.0) * WELL_CLEAR > usable
            || self.has_hot_key();
        Verdict::of(partition_is_overloaded || member_is_overloaded, is_near)
    }

    /// What is overloaded, for a group that is `skewed`.
    pub fn skew(&self) -> Skew {
        let topic = self.demand.facts;
        if self.overloads_few_members() {
            let group = self.group.facts;
            let busy = self.group.likely_load();
            return Skew::FewMembers { idle: group.idle_members, members: group.members, busy };
        }
        let busy_now = self.demand.present * self.bounds().likely().unwrap_or(0.0);
        let is_by_key = keys::key_share(topic) > 0.0
            || topic.hottest_share * busy_now > 1.0
            || self.busiest_share() <= topic.hottest_share;
        if !is_by_key {
            let share = self.busiest_share();
            return Skew::Assignment { share, busy: share * busy_now };
        }
        let busy_at_peak = self.busy_at_peak().unwrap_or(0.0);
        let (partition, share) = keys::busiest_partition(topic).unzip();
        let share = share.unwrap_or(topic.hottest_share);
        let busy = share * busy_now.max(busy_at_peak);
        Skew::Key { partition, share, busy, at_peak: busy_at_peak > busy_now }
    }

    fn lagging(&self) -> Verdict {
        Verdict::of(self.facts.lag_grows, self.facts.interrupted && self.facts.behind)
    }

    fn unproven(&self) -> Verdict {
        if self.demand.growth <= 1.0
            || self.possible_peak() == 0.0
            || self.group.facts.shares_partitions
            || self.short_of_partitions() == Verdict::Proven
        {
            return Verdict::Void;
        }
        let (Some(longest), Some(time)) = (self.longest_time(), self.sizing_time()) else {
            return Verdict::Proven;
        };
        let workers = self.workers_shown(time);
        let exceeds = |seconds| self.demand.minimum(self.possible_peak(), seconds) > workers;
        Verdict::of(exceeds(longest), exceeds(longest * WELL_CLEAR))
    }

    /// Keeping up shows what the present workers can do, and nothing of what more of them could.
    fn workers_shown(&self, time: ProcessingTime) -> u32 {
        match self.group.facts.workers {
            Some(workers) if time.basis == Basis::Bound => workers.min(self.demand.partitions()),
            _ => self.demand.partitions(),
        }
    }

    /// The load asked about, over the load that it is known to take. Without any bound, that is today's.
    pub fn unproven_ratio(&self) -> f64 {
        let busy_each = match (self.longest_time(), self.sizing_time()) {
            (Some(longest), Some(time)) => {
                self.possible_peak() * longest / f64::from(self.workers_shown(time))
            }
            _ => self.demand.growth,
        };
        busy_each / self.demand.usable_share()
    }

    /// The worst status that the bounds neither prove nor rule out. Better evidence could settle it.
    pub fn in_doubt(&self) -> Option<Status> {
        let time = self.bounds();
        let present = self.demand.facts.rate.unwrap_or(0.0) * self.demand.growth;
        let rate = self.likely_peak().max(present);
        if (rate * time.least()..rate * time.most()).contains(&self.demand.capacity()) {
            return Some(Status::UnderPartitioned);
        }
        let load = self.group.load;
        let room = self.group.usable_workers()? * self.demand.usable_share();
        (load.least()..load.most()).contains(&room).then_some(Status::NeedsConsumers)
    }
}
