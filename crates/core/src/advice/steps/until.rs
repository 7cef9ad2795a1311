//! Whether a step's condition holds.

use serde::{Deserialize, Serialize};

use super::{brokers, scaling_test, withheld};
use crate::model::Name;
use crate::model::concern::Concern;
use crate::model::facts::{Facts, GroupFacts, SubscriptionFacts, TopicFacts};
use crate::model::policy::Policy;
use crate::model::review::{Review, Status, TopicReview};
use crate::model::step::Until;
use crate::model::time::{Seconds, Time};
use crate::model::verdict::Outcome;

/// In multiples of `advice.peak_window`: 30 s by default, which is longer than producers linger or retry.
const STILL_WINDOWS: f64 = 0.1;
const STILL_SAMPLES: f64 = 3.0;

/// For how long end offsets must stand still before their producers are taken to have stopped.
pub fn still_seconds(policy: &Policy) -> Seconds {
    let by_window = STILL_WINDOWS * policy.advice.peak_window.as_secs_f64();
    by_window.max(STILL_SAMPLES * policy.sampling.interval.as_secs_f64()).ceil()
}

/// The daemon's answer to whether a condition holds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// `None` where that can't be read.
    pub holds: Option<bool>,
    /// The sample that it rests on, in seconds since the Unix epoch.
    pub last_sample: Option<Time>,
}

/// What conditions are checked against.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub facts: &'a Facts,
    pub review: &'a Review,
    pub policy: &'a Policy,
}

impl<'a> Sight<'a> {
    /// `None` where what it rests on could not be read lately.
    pub fn holds(self, until: &Until) -> Option<bool> {
        if !self.review.is_fresh() {
            return None;
        }
        match until {
            Until::NoNewMessages { topics, seconds } => {
                all(topics, |name| Some(self.topic(name)?.quiet >= *seconds))
            }
            Until::NewMessages { topics } => {
                let still = still_seconds(self.policy);
                all(topics, |name| Some(self.topic(name)?.quiet >= still)).map(|still| !still)
            }
            Until::Drained { group, topics } => all(topics, |topic| self.is_drained(group, topic)),
            Until::Members { group, count, seconds } => Some(match self.group(group)? {
                Some(group) => group.members == *count && group.members_for >= *seconds,
                None => *count == 0,
            }),
            Until::NoBottleneck { group, count, seconds } => {
                let is_short = self.short_of_partitions(group).any(withheld::is_proven);
                let Some(group) = self.group(group)? else { return Some(false) };
                let is_clear = group.more_consumers.help().unwrap_or_else(|| {
                    group.members_for >= *seconds && scaling_test::has_a_result(group)
                });
                Some(group.members == *count && group.stand_ins == 0 && is_clear && is_short)
            }
            Until::Owned { group, topics, members } => self.is_owned(group, topics, *members),
            Until::Commits { group, topics } => {
                let Some(group) = self.group(group)? else { return Some(false) };
                let mut readers = topics.iter().filter_map(|name| group.topics.get(name));
                Some(readers.any(|reader| reader.rate > Some(0.0)))
            }
            Until::Partitions { topics, count } => all(topics, |name| {
                Some(self.facts.topics.get(name).is_some_and(|it| it.partitions >= *count))
            }),
            Until::Committed { group, topic, partitions } => {
                self.topic(topic)?;
                let reader = self.group(group)?.and_then(|group| group.topics.get(topic));
                let lag = |partition: &u32| *reader?.lags.get(*partition as usize)?;
                Some(partitions.iter().all(|partition| lag(partition).is_some()))
            }
            Until::Rewound { group, topic } => {
                self.group(group)?;
                let resizes = self.facts.resizes.get(topic);
                Some(resizes.is_none_or(|it| {
                    it.skipped_by(group).is_none() && it.unowned_by(group).is_none()
                }))
            }
            Until::Filled { topics, seconds } => all(topics, |name| self.is_filled(name, *seconds)),
            Until::Deleted { topics } => {
                all(topics, |it| Some(!self.facts.topics.contains_key(it)))
            }
            Until::Retention { topic, seconds, bytes } => {
                let config = self.topic(topic)?.config?;
                let long_enough =
                    config.retention_seconds.is_none_or(|kept| Some(kept) >= *seconds);
                Some(long_enough && config.retention_bytes.is_none_or(|kept| Some(kept) >= *bytes))
            }
            Until::Verdict { topic } => {
                let verdict = self.facts.resizes.get(topic).and_then(|it| it.on_growth());
                Some(verdict.is_some_and(|it| it.outcome != Outcome::Settling))
            }
            Until::Cleared { topic, group, what } => {
                self.is_cleared(topic.as_ref(), group.as_ref(), *what)
            }
            Until::Reassigned { topic, partition, replicas } => {
                brokers::is_reassigned(self.facts, topic, *partition, replicas)
            }
            Until::PreferredLeaders => brokers::has_preferred_leaders(self.facts),
            Until::BrokersEmpty { brokers } => brokers::are_empty(self.facts, brokers),
            Until::BrokersStopped { brokers } => Some(brokers::are_stopped(self.facts, brokers)),
        }
    }

    /// The topics on which the group is `under_partitioned`.
    pub fn short_of_partitions(self, group: &Name) -> impl Iterator<Item = &'a TopicReview> {
        let is_short = move |topic: &&TopicReview| {
            topic
                .groups
                .iter()
                .any(|it| it.group == *group && it.status == Status::UnderPartitioned)
        };
        self.review.topics.iter().filter(is_short)
    }

    fn topic(self, name: &str) -> Option<&'a TopicFacts> {
        self.facts.topics.get(name).filter(|topic| !topic.stale)
    }

    /// `Some(None)` for a group that does not exist.
    fn group(self, name: &str) -> Option<Option<&'a GroupFacts>> {
        match self.facts.groups.get(name) {
            Some(group) if group.stale => None,
            None if self.facts.groups_unread => None,
            found => Some(found),
        }
    }

    fn is_drained(self, group: &Name, topic: &Name) -> Option<bool> {
        self.topic(topic)?;
        let group = self.group(group)?;
        Some(group.and_then(|group| group.topics.get(topic)).is_none_or(is_drained))
    }

    fn is_owned(self, group: &Name, topics: &[Name], members: u32) -> Option<bool> {
        let Some(group) = self.group(group)? else { return Some(false) };
        let owns = |name: &Name| {
            let partitions = self.topic(name)?.partitions;
            Some(group.topics.get(name).is_some_and(|it| it.owned >= partitions))
        };
        Some(group.members >= members && all(topics, owns)?)
    }

    fn is_filled(self, name: &Name, seconds: Seconds) -> Option<bool> {
        let topic = self.topic(name)?;
        let on_new_partitions = self.facts.resizes.get(name).and_then(|it| it.on_new_partitions);
        Some(on_new_partitions.or(topic.retained_messages)? > 0 && topic.quiet >= seconds)
    }

    fn is_cleared(self, topic: Option<&Name>, group: Option<&Name>, what: Concern) -> Option<bool> {
        let Some(topic) = topic else {
            let cluster = &self.review.cluster;
            let is_found = cluster.findings.iter().any(|it| it.kind.about().severity == what);
            return Some(!is_found && cluster.actions.iter().all(|action| action.what != what));
        };
        let Some(topic) = self.review.topics.iter().find(|it| it.topic == *topic) else {
            return Some(true);
        };
        if topic.is_partly_unread() {
            return None;
        }
        let labels = match group {
            Some(name) => topic.groups.iter().find(|it| it.group == *name).map(|it| it.labels()),
            None => Some(topic.labels()),
        };
        let findings =
            topic.findings.iter().filter(|it| group.is_none() || it.group.as_ref() == group);
        let mut said =
            findings.map(|it| it.kind.about().severity).chain(labels.unwrap_or_default());
        Some(!said.any(|it| it == what))
    }
}

/// A transaction's marker leaves a lag of 1, and librdkafka commits nothing on an empty partition. Either
/// counts as drained only once the group has come to rest.
fn is_drained(reader: &SubscriptionFacts) -> bool {
    let is_exact = !reader.lags.is_empty() && reader.lags.iter().all(|lag| *lag == Some(0));
    let rests = reader.rate.is_none_or(|rate| rate == 0.0);
    is_exact || (rests && reader.lag_seconds == Some(0.0)) || reader.only_holds_back
}

fn all(topics: &[Name], holds: impl Fn(&Name) -> Option<bool>) -> Option<bool> {
    topics.iter().try_fold(true, |all, topic| Some(holds(topic)? && all))
}
