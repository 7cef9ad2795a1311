//! What to know before adding partitions, or spreading keys.

use std::borrow::Cow;

use crate::advice::assess::remedy::Danger;
use crate::model::capacity::{Caution, CautionKind};
use crate::model::units::{counted, listed};

#[rustfmt::skip]
pub fn caution(danger: &Danger) -> Caution {
    let (kind, message): (_, Cow<str>) = match danger {
        Danger::EventHubsTier => (CautionKind::Managed,
            "Event Hubs adds partitions only on Premium, up to 100, and on Dedicated, up to 1,024. On Standard it takes a new event hub, of at most 32.".into()),
        Danger::ProvisionalPeak => (CautionKind::ProvisionalPeak,
            "The peak rests on under three days of history, so it may be a one-off.".into()),
        Danger::HiddenGroups => (CautionKind::HiddenGroups,
            "The config hides some groups. Any of those that reads the topic needs the same steps.".into()),
        Danger::KafkaStreams { applications } => (CautionKind::KafkaStreams,
            format!("Kafka Streams ({}) can't take its state to another count, so any windows and aggregates start empty. If they must be kept, make it faster instead.", listed("group", applications)).into()),
        Danger::Irreversible { replicas } => (CautionKind::Irreversible,
            irreversible(*replicas).into()),
    };
    Caution { kind, message }
}

fn irreversible(replicas: Option<u64>) -> String {
    let mut text = "It can't be undone, so grow once, by enough.".to_owned();
    if let Some(replicas) = replicas {
        text += &format!(" The brokers get {} more.", counted(replicas, "replica"));
    }
    text
}

/// What to know before spreading the keys.
pub fn key_order() -> Caution {
    let message = "The messages of a key that is spread lose their order. If their order matters, keep the key, \
                   and make the consumers faster instead.";
    Caution { kind: CautionKind::KeyOrder, message: message.into() }
}
