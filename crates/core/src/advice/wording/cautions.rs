//! What to know before adding partitions.

use std::borrow::Cow;

use crate::advice::assess::remedy::Danger;
use crate::model::capacity::{Caution, CautionKind};
use crate::model::policy::Manager;
use crate::model::units::{counted, listed};

#[rustfmt::skip]
pub fn caution(danger: &Danger) -> Caution {
    let (kind, message): (_, Cow<str>) = match danger {
        Danger::EventHubsTier => (CautionKind::Managed,
            "Event Hubs adds partitions only on Premium, up to 100, and on Dedicated, up to 1,024. On Standard it takes a new event hub, of at most 32.".into()),
        Danger::ProvisionalPeak => (CautionKind::ProvisionalPeak,
            "The peak rests on under three days of history, so it may be a one-off.".into()),
        Danger::KeysMove { is_known: true } => (CautionKind::KeysMove,
            "Keys move to other partitions, which breaks the order of each.".into()),
        Danger::KeysMove { is_known: false } => (CautionKind::KeysMove,
            "If messages have keys, these move to other partitions, which breaks their order.".into()),
        Danger::Compacted => (CautionKind::Compacted,
            "The topic is compacted: a moved key's old value stays on its old partition, where no later value or tombstone replaces it.".into()),
        Danger::KafkaStreams { applications } => (CautionKind::KafkaStreams,
            format!("Kafka Streams ({}) refuses to start when its internal topics, or the topics that it joins, no longer match this one.", listed("group", applications)).into()),
        Danger::OffsetResetLatest => (CautionKind::OffsetResetLatest,
            "Consumers with auto.offset.reset=latest, the default, lose what reaches a new partition before they notice it.".into()),
        Danger::BacklogStays { messages } => (CautionKind::BacklogStays,
            format!("The present backlog of {} stays on the old partitions.", counted(*messages, "message")).into()),
        Danger::Managed(Manager::Strimzi) => (CautionKind::Managed,
            "Strimzi owns this topic, so change it there: after a change by hand, its operator fails to reconcile the topic.".into()),
        Danger::Managed(Manager::Terraform) => (CautionKind::Managed,
            "Terraform owns this topic, so change it there: after a change by hand, it sees fewer partitions in its file than in the cluster, and replaces the topic.".into()),
        Danger::Irreversible { groups, replicas } => (CautionKind::Irreversible,
            irreversible(*groups, *replicas).into()),
    };
    Caution { kind, message }
}

fn irreversible(groups: usize, replicas: Option<u64>) -> String {
    let mut text = "It can't be undone, so grow once, by enough.".to_owned();
    if groups > 0 {
        text += &format!(" It rebalances {}.", counted(groups, "group"));
    }
    if let Some(replicas) = replicas {
        text += &format!(" The brokers get {} more.", counted(replicas, "replica"));
    }
    text
}
