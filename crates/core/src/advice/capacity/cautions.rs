//! What to know before adding partitions: those of the dangers that apply to one topic.

use std::borrow::Cow;

use super::{Subject, listed};
use crate::model::Name;
use crate::model::capacity::{Caution, CautionKind};
use crate::model::facts::Facts;
use crate::model::policy::Manager;
use crate::model::review::TopicReview;
use crate::model::time::Seconds;
use crate::model::units::counted;

/// A lag younger than this is only the wait for the next commit, not a backlog.
const BACKLOG_AGE: Seconds = 15.0;

type Text = Option<Cow<'static, str>>;

/// Whether the name is one that Kafka Streams gives the topics that it makes for itself. The forms are
/// those of `StreamsResetter.matchesInternalTopicFormat`.
pub fn is_streams_internal(topic: &str) -> bool {
    let suffixes = [
        "-changelog",
        "-repartition",
        "-subscription-registration-topic",
        "-subscription-response-topic",
    ];
    let numbered = topic.strip_suffix("-topic").and_then(|rest| rest.rsplit_once('-'));
    let is_of_join = numbered.is_some_and(|(stem, number)| {
        number.parse::<u64>().is_ok()
            && (stem.ends_with("-KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION")
                || stem.ends_with("-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE"))
    });
    is_of_join || suffixes.iter().any(|suffix| topic.ends_with(suffix))
}

/// The groups that have such topics, in order: an application's id is also its group's.
pub(super) fn streams_applications(facts: &Facts) -> Vec<Name> {
    let internal = facts.topics.keys().filter(|topic| is_streams_internal(topic));
    let prefixes = internal.flat_map(|topic| topic.match_indices('-').map(|(at, _)| &topic[..at]));
    let mut groups: Vec<Name> =
        prefixes.filter_map(|prefix| Some(facts.groups.get_key_value(prefix)?.0.clone())).collect();
    groups.sort();
    groups.dedup();
    groups
}

pub(super) fn before_growing(topic: &TopicReview, subject: &Subject, to: u32) -> Vec<Caution> {
    let compacted = topic.capacity.config.is_some_and(|config| config.compacted);
    let live_groups = subject.live_groups().count();
    let when = |applies: bool, text: &'static str| applies.then_some(Cow::Borrowed(text));
    let provisional = "The peak rests on under three days of history, so it may be a one-off.";
    let stranded = "The topic is compacted: a moved key's old value stays on its old partition, \
                    where no later value or tombstone replaces it.";
    let latest = "Consumers with auto.offset.reset=latest, the default, lose what reaches a new \
                  partition before they notice it.";
    let cautions = [
        (CautionKind::ProvisionalPeak, when(topic.peak_provisional, provisional)),
        (CautionKind::KeysMove, keys(topic.capacity.keyed, compacted)),
        (CautionKind::Compacted, when(compacted, stranded)),
        (CautionKind::KafkaStreams, streams(subject)),
        (CautionKind::OffsetResetLatest, when(live_groups > 0, latest)),
        (CautionKind::BacklogStays, backlog(topic, subject)),
        (CautionKind::Managed, subject.rule.managed_by.map(|manager| managed(manager).into())),
        (CautionKind::Irreversible, Some(irreversible(topic, live_groups, to).into())),
    ];
    cautions.into_iter().filter_map(|(kind, text)| Some(Caution { kind, message: text? })).collect()
}

fn keys(keyed: Option<bool>, compacted: bool) -> Text {
    match keyed.map(|keyed| keyed || compacted).or(compacted.then_some(true)) {
        Some(true) => Some("Keys move to other partitions, which breaks the order of each.".into()),
        None => Some(
            "If messages have keys, these move to other partitions, which breaks their order."
                .into(),
        ),
        Some(false) => None,
    }
}

fn streams(subject: &Subject) -> Text {
    let live_groups = subject.live_groups().map(|live| live.name);
    let applications: Vec<_> =
        live_groups.filter(|n| subject.streams.binary_search(n).is_ok()).collect();
    (!applications.is_empty()).then(|| {
        let text = format!(
            "Kafka Streams ({}) refuses to start when its internal topics, or the topics that it \
             joins, no longer match this one.",
            listed("group", &applications)
        );
        text.into()
    })
}

fn backlog(topic: &TopicReview, subject: &Subject) -> Text {
    let consumers = subject.live_groups().map(|live| live.subscription);
    let behind = consumers.filter(|c| c.lag_seconds.is_none_or(|age| age >= BACKLOG_AGE));
    let lag = behind.filter_map(|consumer| consumer.lag).max();
    let lag = counted(lag.filter(|lag| *lag > u64::from(topic.partitions))?, "message");
    Some(format!("The present backlog of {lag} stays on the old partitions.").into())
}

fn managed(manager: Manager) -> &'static str {
    match manager {
        Manager::Strimzi => {
            "Strimzi owns this topic, so change it there: after a change by hand, its operator \
             fails to reconcile the topic."
        }
        Manager::Terraform => {
            "Terraform owns this topic, so change it there: after a change by hand, it sees fewer \
             partitions in its file than in the cluster, and replaces the topic."
        }
    }
}

fn irreversible(topic: &TopicReview, live_groups: usize, to: u32) -> String {
    let mut text = "It can't be undone, so grow once, by enough.".to_owned();
    if live_groups > 0 {
        text += &format!(" It rebalances {}.", counted(live_groups, "group"));
    }
    if let Some(replication) = &topic.capacity.replication {
        let added = u64::from(to.saturating_sub(topic.partitions)) * u64::from(replication.factor);
        text += &format!(" The brokers get {} more.", counted(added, "replica"));
    }
    text
}
