//! How many consumers a group needs on a topic, and how many to run.

use std::collections::BTreeMap;

use super::keys;
use super::subscription::Subscription;
use crate::model::Name;
use crate::model::policy::Parallelism;
use crate::model::review::{Need, Status};
use crate::sizing::Workload;

/// One group over all its topics.
#[derive(Default)]
struct Total {
    /// The most that any one topic needs.
    consumers: u32,
    partitions: u32,
    /// Of a member that has one partition of each topic, as a share of what it may be given.
    load_of_one_each: f64,
    is_short: bool,
}

/// A group has one count of consumers, which must do for each of its topics. Each subscription comes with
/// its topic's partitions.
pub fn by_group<'s, 'a: 's>(
    subscriptions: impl Iterator<Item = (&'s Subscription<'a>, u32)>,
) -> BTreeMap<&'a Name, u32> {
    let mut totals: BTreeMap<&Name, Total> = BTreeMap::new();
    for (it, partitions) in subscriptions {
        let Some(consumers) = it.consumers_on(partitions) else { continue };
        let total = totals.entry(it.group.name).or_default();
        total.consumers = total.consumers.max(consumers);
        if it.group.reads_several_topics() && it.group.facts.can_part_its_topics() {
            let busy = it.busy_at_peak().unwrap_or(0.0) / it.demand.usable_share();
            total.partitions = total.partitions.saturating_add(partitions);
            total.load_of_one_each += busy / keys::like_even(it.demand.facts, partitions);
            total.is_short |= it.status().is_overload();
        }
    }
    let count = |total: Total| match total.is_short && total.load_of_one_each > 1.0 {
        true => total.partitions.max(total.consumers),
        false => total.consumers,
    };
    totals.into_iter().map(|(group, total)| (group, count(total))).collect()
}

impl Subscription<'_> {
    /// The work that the group must keep up with: that of the peak or, if it is more and matters, the
    /// present.
    pub fn need(&self) -> Option<Need> {
        let group = self.group;
        if !group.facts.is_live() || group.has_bottleneck() {
            return None;
        }
        if self.status() == Status::UnderPartitioned {
            return self.need_at_peak();
        }
        // One topic's work says little of a group whose work on the others is unknown.
        let is_known = !group.reads_several_topics() || group.load.estimate.is_some();
        if !is_known && !self.holds(Status::NeedsConsumers) {
            return None;
        }
        let needs = self.present_need().into_iter().chain(self.need_at_peak());
        needs.max_by(|a, b| a.busy_consumers.total_cmp(&b.busy_consumers))
    }

    /// Consumers can be taken away again, so unless partitions follow from them they are counted for a
    /// load that was seen only once too.
    fn need_at_peak(&self) -> Option<Need> {
        let is_short = self.holds(Status::UnderPartitioned) || self.holds(Status::Skewed);
        let rate = if is_short { self.likely_peak() } else { self.possible_peak() };
        Some(Need {
            busy_consumers: self.likely_time()? * rate,
            messages_per_second: Some(rate),
            processing_seconds: self.likely_time(),
            at_peak: true,
            at_least: self.sizing_bounds().estimate.is_none(),
        })
    }

    fn present_need(&self) -> Option<Need> {
        let group = self.group;
        let busy = group.likely_load();
        let summed = Need {
            busy_consumers: busy,
            messages_per_second: None,
            processing_seconds: None,
            at_peak: false,
            at_least: group.load.estimate.is_none(),
        };
        if group.reads_several_topics() {
            return Some(summed);
        }
        let matters = group.facts.shares_partitions
            || self.holds(Status::NeedsConsumers)
            || self.holds(Status::Lagging);
        let rate = Some(self.demand.present).filter(|rate| *rate > 0.0);
        (matters && busy > 0.0).then(|| Need {
            messages_per_second: rate,
            processing_seconds: rate.map(|rate| busy / rate),
            ..summed
        })
    }

    /// The fewest workers that keep the headroom, if they could share the work evenly.
    pub fn workers_for(&self, need: Need) -> u32 {
        match need.messages_per_second.zip(need.processing_seconds) {
            Some((rate, seconds)) => self.demand.minimum(rate, seconds),
            None => self.demand.minimum(need.busy_consumers, 1.0),
        }
    }

    /// Members that work on their partitions side by side need partitions, and no count of their own.
    pub fn required_consumers(&self) -> Option<u32> {
        match self.group.facts.parallelism {
            Parallelism::Member => Some(self.workers_for(self.need()?)),
            Parallelism::Partition => None,
        }
    }

    /// The fewest consumers that keep the headroom once the topic has so many partitions, which are
    /// handed out whole.
    pub fn consumers_on(&self, partitions: u32) -> Option<u32> {
        let Subscription { group, demand, .. } = self;
        let required = self.required_consumers()?;
        if group.facts.shares_partitions {
            return Some(required);
        }
        let hottest_share = keys::hottest_share_with(demand.facts, partitions);
        let partitions =
            if !group.reads_several_topics() || self.status() == Status::UnderPartitioned {
                partitions
            } else if required > group.most_partitions {
                partitions.max(group.all_partitions)
            } else {
                partitions.max(group.most_partitions)
            };
        let workload = Workload { busy: self.need()?.busy_consumers, partitions, hottest_share };
        Some(workload.fewest_consumers(demand.usable_share()).max(required.min(partitions)))
    }

    /// How many times its present workers it would take to keep up with headroom, going by what they
    /// get through. This needs no processing time.
    pub fn shortfall(&self) -> Option<f64> {
        let done = self.facts.rate.filter(|done| *done > 0.0 && *done < self.demand.present)?;
        Some(self.demand.present / done / self.demand.usable_share())
    }
}
