//! How many consumers a group's present arrivals and backlog take, at given costs.

use crate::cost::params::COMMIT_TIMER;
use crate::model::Name;
use crate::model::facts::{Basis, GroupFacts, ProcessingTime, SubscriptionFacts, TopicFacts};
use crate::model::observation::GroupState;
use crate::model::policy::Policy;
use crate::model::time::Seconds;
use crate::sizing::{self, Workload};

pub struct Load<'a> {
    topics: Vec<TopicLoad<'a>>,
    assignment: Assignment,
    /// The share of a consumer's time that arrivals may take.
    usable: f64,
    /// The group also reads topics that can't be seen.
    blind: bool,
}

/// In messages a second.
struct TopicLoad<'a> {
    name: &'a Name,
    partitions: u32,
    hottest_share: f64,
    arriving: Option<f64>,
    measured: Option<ProcessingTime>,
    /// What it takes on top of that to be rid of the backlog in time.
    catching_up: f64,
}

/// How the work is divided between the members.
#[derive(Clone, Copy, PartialEq)]
enum Assignment {
    /// Each topic's partitions by themselves, so that the same member gets the most of each.
    ByTopic,
    /// The partitions of all topics together.
    Together,
    /// Message by message, in a share group.
    Shared,
}

/// Whether messages wait that more consumers could take. Those behind a hang or an open transaction
/// would wait for any number.
pub fn has_backlog(subscription: &SubscriptionFacts) -> bool {
    subscription.behind && subscription.stall.is_none() && subscription.blocked_partition.is_none()
}

/// Messages that have only been waiting for the next commit, at so many a second.
pub fn uncommitted(subscription: &SubscriptionFacts, rate: f64) -> f64 {
    rate * subscription.commit_spacing.max(COMMIT_TIMER)
}

/// Whether more members have partitions than the group's widest topic has.
pub fn spreads_topics(group: &GroupFacts, topics: &[&TopicFacts]) -> bool {
    let widest = topics.iter().map(|topic| topic.partitions).max();
    group.state == GroupState::Stable
        && widest.is_some_and(|widest| group.members - group.idle_members > widest)
}

/// A group that gets through less than this share of what arrives is working without a pause.
const OUTPACED: f64 = 0.8;

/// What has been measured of the time. A backlog that is older than the history measures nothing, as it
/// could be a deliberate delay. But one that grows this fast is none, so its pace gives a lower bound.
fn with_pace(
    group: &GroupFacts,
    subscription: &SubscriptionFacts,
    topic: &TopicFacts,
) -> Option<ProcessingTime> {
    let measured = subscription.processing();
    let rates = subscription.rate.zip(topic.window_rate);
    let is_outpaced = subscription.lag_grows
        && has_backlog(subscription)
        && rates.is_some_and(|(done, arriving)| done > 0.0 && done < OUTPACED * arriving);
    let Some(workers) = group.workers else { return measured };
    if !is_outpaced || measured.is_some_and(|time| time.lower.is_some()) {
        return measured;
    }
    let done: f64 = group.topics.values().filter_map(|it| it.rate).sum();
    let lower = Some(f64::from(workers.min(topic.partitions)) / done);
    let upper = measured.and_then(|time| time.upper);
    Some(ProcessingTime { basis: Basis::Backlog, lower, estimate: None, upper, age: None })
}

impl<'a> Load<'a> {
    /// `topics` are the group's, in its order.
    pub fn new(
        group: &'a GroupFacts,
        topics: &[&TopicFacts],
        policy: &Policy,
        spreads_topics: bool,
        catch_up: Seconds,
    ) -> Load<'a> {
        let topic =
            |((name, subscription), topic): ((&'a Name, &SubscriptionFacts), &&TopicFacts)| {
                let lag =
                    subscription.lag.filter(|_| has_backlog(subscription)).unwrap_or(0) as f64;
                let waiting = lag - uncommitted(subscription, topic.rate.unwrap_or(0.0));
                TopicLoad {
                    name,
                    partitions: topic.partitions,
                    hottest_share: topic.hottest_share,
                    arriving: topic.rate,
                    measured: with_pace(group, subscription, topic),
                    catching_up: waiting.max(0.0) / catch_up,
                }
            };
        let usable = |topic: &Name| policy.factors(topic).usable_share();
        Load {
            topics: group.topics.iter().zip(topics).map(topic).collect(),
            assignment: match (group.shares_partitions, spreads_topics) {
                (true, _) => Assignment::Shared,
                (_, true) => Assignment::Together,
                _ => Assignment::ByTopic,
            },
            usable: group.topics.keys().map(usable).fold(1.0, f64::min),
            blind: group.blind,
        }
    }

    /// Its topics, in order, with what has been measured of their costs. The methods below take a
    /// cost for each.
    pub fn measured(&self) -> impl Iterator<Item = (&'a Name, Option<ProcessingTime>)> {
        self.topics.iter().map(|topic| (topic.name, topic.measured))
    }

    /// Beyond this, some would have no partition.
    pub fn most_consumers(&self) -> u32 {
        if self.blind { u32::MAX } else { self.most_for_visible_topics() }
    }

    fn most_for_visible_topics(&self) -> u32 {
        let partitions = self.topics.iter().map(|topic| topic.partitions);
        match self.assignment {
            Assignment::ByTopic => partitions.max().unwrap_or(1),
            Assignment::Together => partitions.fold(0, u32::saturating_add),
            Assignment::Shared => u32::MAX,
        }
        .max(1)
    }

    /// Whether these costs account for all the work that there is.
    pub fn is_known(&self, costs: &[Option<Seconds>]) -> bool {
        let known = |(topic, cost): (&TopicLoad, &Option<Seconds>)| {
            topic.arriving.is_some_and(|rate| rate + topic.catching_up == 0.0 || cost.is_some())
        };
        !self.blind && self.topics.iter().zip(costs).all(known)
    }

    /// The consumers for `factor` times the arrivals and the backlog. The backlog may use up the
    /// headroom. A topic without a cost counts as no work.
    pub fn consumers(&self, costs: &[Option<Seconds>], factor: f64) -> u32 {
        let all = |topic: &TopicLoad| topic.arriving.unwrap_or(0.0) + topic.catching_up;
        let to_catch_up = self.fewest(all, costs, 1.0);
        to_catch_up.max(self.for_arrivals(costs, factor))
    }

    /// The consumers for `factor` times the arrivals alone, with headroom.
    pub fn for_arrivals(&self, costs: &[Option<Seconds>], factor: f64) -> u32 {
        self.fewest(|topic| topic.arriving.unwrap_or(0.0), costs, self.usable / factor)
    }

    /// The fewest consumers whose busiest is busy for at most `share` of its time, or else all
    /// that can be used. `rate` gives the messages a second that a topic asks of them.
    fn fewest(
        &self,
        rate: impl Fn(&TopicLoad) -> f64,
        costs: &[Option<Seconds>],
        share: f64,
    ) -> u32 {
        let workload = |(topic, time): (&TopicLoad, &Option<Seconds>)| Workload {
            busy: rate(topic) * time.unwrap_or(0.0),
            partitions: topic.partitions,
            hottest_share: topic.hottest_share,
        };
        let workloads: Vec<Workload> = self.topics.iter().zip(costs).map(workload).collect();
        let most = self.most_for_visible_topics();
        sizing::fewest_consumers(most, share, |count| self.busiest(&workloads, count))
    }

    /// The share of its time for which the busiest of so many consumers is busy.
    fn busiest(&self, workloads: &[Workload], consumers: u32) -> f64 {
        let busy: f64 = workloads.iter().map(|workload| workload.busy).sum();
        match self.assignment {
            Assignment::ByTopic => workloads.iter().map(|it| it.busiest_load(consumers)).sum(),
            Assignment::Together => {
                let hottest = workloads.iter().map(|it| it.busiest_load(it.partitions));
                let hottest_share = hottest.fold(0.0, f64::max) / busy.max(f64::MIN_POSITIVE);
                let partitions = self.most_for_visible_topics();
                Workload { busy, partitions, hottest_share }.busiest_load(consumers)
            }
            Assignment::Shared => busy / f64::from(consumers),
        }
    }
}
