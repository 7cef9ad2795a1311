//! Groups whose lag is close to the topic's retention, and how long they have until data is lost.

use super::bytes::retention_seconds;
use super::{ReaderFacts, Subject};
use crate::model::capacity::DataLoss;
use crate::model::finding::{Finding, FindingKind};
use crate::model::review::TopicReview;
use crate::model::time::Seconds;
use crate::model::units::{counted, duration};

/// A lag below this share of retention gets no countdown: on a topic that keeps an hour, every
/// pause between two commits would be "an hour from losing data".
const WORTH_COUNTING: f64 = 0.1;
/// From this share on, one restart is enough to lose data, whether or not the lag is growing.
const CLOSE: f64 = 0.8;
/// A lag that gains less than this many seconds a second is steady, within what samples can tell.
const GAINING: f64 = 0.01;

pub(super) fn assess(topic: &mut TopicReview, subject: &Subject) {
    let retention = retention_seconds(subject.measured, subject.rule);

    let (mut losses, mut findings) = (Vec::new(), Vec::new());
    for live in subject.live_groups().filter(|live| !live.group.is_passing()) {
        let mut by_expiry = false;
        let (seconds, found) = if live.subscription.lost_messages > 0 {
            (Some(0.0), Some((FindingKind::DataLost, lost(live))))
        } else {
            let risk = retention.and_then(|retention| risk(live, retention, subject));
            let soonest =
                |a: &Risk, b: &Risk| a.0.unwrap_or(f64::MAX).total_cmp(&b.0.unwrap_or(f64::MAX));
            let expiry = expiry(live, subject);
            let first = risk.into_iter().chain(expiry.clone()).min_by(soonest);
            by_expiry = expiry.is_some() && first == expiry;
            let (seconds, message) = first.unwrap_or_default();
            (seconds, message.map(|message| (FindingKind::RetentionRisk, message)))
        };
        let group = || live.name.clone();
        losses.extend(seconds.map(|seconds| DataLoss { group: group(), seconds, by_expiry }));
        findings.extend(found.map(|(kind, message)| Finding {
            kind,
            group: Some(group()),
            message,
        }));
    }
    topic.capacity.data_loss = losses;
    topic.findings.extend(findings);
}

fn lost(live: &ReaderFacts) -> String {
    let messages = counted(live.subscription.lost_messages, "message");
    format!("Retention deleted {messages} before {} could read them.", live.name)
}

/// The time until data is lost, if that is coming, and a warning, if it is due.
type Risk = (Option<Seconds>, Option<String>);

/// Kafka deletes the offsets of a group that has been away for long, and the group then starts where
/// `auto.offset.reset` says: by default, past all that waits.
fn expiry(live: &ReaderFacts, subject: &Subject) -> Option<Risk> {
    let (away, policy) =
        (live.group.away.filter(|_| live.subscription.stall.is_some())?, &subject.policy.capacity);
    let left = (policy.offsets_retention.as_secs_f64() - away).max(0.0);
    let message = format!(
        "{} has been away for {}. Kafka forgets its offsets in {}, and it then skips what waits unless its auto.offset.reset is earliest.",
        live.name,
        duration(away),
        duration(left)
    );
    (left <= policy.retention_warning.as_secs_f64()).then_some((Some(left), Some(message)))
}

fn risk(live: &ReaderFacts, retention: Seconds, subject: &Subject) -> Option<Risk> {
    let age = live.subscription.lag_seconds.filter(|age| *age >= retention * WORTH_COUNTING)?;
    live.subscription.lag.filter(|lag| *lag > 0)?;
    let gain = live.subscription.lag_seconds_growth.filter(|gain| *gain >= GAINING);
    let left = gain.map(|gain| (retention - age).max(0.0) / gain);
    // The lag of a job gains only until its next run.
    let rest = live.group.patience.zip(live.group.away).map(|(patience, away)| patience - away);
    let left = left.filter(|left| rest.is_none_or(|rest| rest <= 0.0 || *left <= rest));
    let soon =
        left.is_some_and(|left| left <= subject.policy.capacity.retention_warning.as_secs_f64());
    let message = (soon || age >= retention * CLOSE).then(|| {
        let outlook = match left {
            _ if age >= retention => "unread messages can be deleted at any moment".to_owned(),
            Some(left) => format!("at this pace it loses data in {}", duration(left)),
            None => format!("a pause of {} loses data", duration(retention - age)),
        };
        let (age, retention) = (duration(age), duration(retention));
        format!("{} is {age} behind, and the topic keeps {retention}: {outlook}.", live.name)
    });
    Some((left, message))
}
