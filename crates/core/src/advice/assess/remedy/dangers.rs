//! What to know before adding partitions: those of the dangers that apply to one topic.

use crate::advice::assess::TopicAssessment;
use crate::model::Name;
use crate::model::policy::Manager;
use crate::model::service::Service;
use crate::model::time::Seconds;

/// A lag younger than this is only the wait for the next commit, not a backlog.
const BACKLOG_AGE: Seconds = 15.0;

#[derive(Debug, Clone)]
pub enum Danger<'a> {
    /// Not every tier of Event Hubs can add partitions.
    EventHubsTier,
    ProvisionalPeak,
    /// Unless the topic is known to have keys, it only may.
    KeysMove {
        is_known: bool,
    },
    Compacted,
    KafkaStreams {
        applications: Vec<&'a Name>,
    },
    OffsetResetLatest,
    BacklogStays {
        messages: u64,
    },
    Managed(Manager),
    Irreversible {
        groups: usize,
        replicas: Option<u64>,
    },
}

impl Danger<'_> {
    /// Adding partitions to the topic alone is certain to do harm.
    pub fn forbids_growing_in_place(&self) -> bool {
        matches!(self, Danger::Compacted | Danger::KafkaStreams { .. })
    }
}

pub fn of_growing<'a>(topic: &TopicAssessment<'a>, to: u32) -> Vec<Danger<'a>> {
    let demand = topic.demand;
    let groups = topic.live_groups().count();
    let keyed = if demand.is_compacted() { Some(true) } else { demand.keyed() };
    let added = u64::from(to.saturating_sub(demand.partitions()));
    let replicas = topic.replication.as_ref().map(|it| added * u64::from(it.factor));
    let dangers = [
        (demand.context.policy.service == Some(Service::EventHubs))
            .then_some(Danger::EventHubsTier),
        demand.peak_is_provisional().then_some(Danger::ProvisionalPeak),
        (keyed != Some(false)).then_some(Danger::KeysMove { is_known: keyed.is_some() }),
        demand.is_compacted().then_some(Danger::Compacted),
        streams(topic),
        (groups > 0).then_some(Danger::OffsetResetLatest),
        backlog(topic),
        demand.rule.managed_by.map(Danger::Managed),
        Some(Danger::Irreversible { groups, replicas }),
    ];
    dangers.into_iter().flatten().collect()
}

fn streams<'a>(topic: &TopicAssessment<'a>) -> Option<Danger<'a>> {
    let all = &topic.demand.context.streams_applications;
    let groups = topic.live_groups().map(|group| group.name());
    let applications: Vec<&Name> = groups.filter(|name| all.binary_search(name).is_ok()).collect();
    (!applications.is_empty()).then_some(Danger::KafkaStreams { applications })
}

fn backlog<'a>(topic: &TopicAssessment<'a>) -> Option<Danger<'a>> {
    let groups = topic.live_groups().map(|group| group.subscription.facts);
    let behind = groups.filter(|it| it.lag_seconds.is_none_or(|age| age >= BACKLOG_AGE));
    let messages = behind.filter_map(|it| it.lag).max()?;
    (messages > u64::from(topic.demand.partitions())).then_some(Danger::BacklogStays { messages })
}
