//! Whether a group is losing messages to retention, and how long it has until it does.

use super::subscription::Subscription;
use crate::model::condition::Condition;
use crate::model::evidence::Risk;
use crate::model::time::Seconds;

/// A lag below this share of retention gets no countdown: on a topic that keeps an hour, every
/// pause between two commits would be "an hour from losing data".
const WORTH_COUNTING: f64 = 0.1;
/// From this share on, one restart is enough to lose data, whether or not the lag is growing.
const CLOSE: f64 = 0.8;
/// A lag that gains less than this many seconds a second is steady, within what samples can tell.
const GAINING: f64 = 0.01;

#[derive(Default)]
pub struct Countdown {
    /// Until the group may lose a message. 0 once it has.
    pub seconds: Option<Seconds>,
    /// Present once that is near enough to warn of.
    pub condition: Option<Condition>,
}

/// The nearest of the dangers, on a topic that keeps a message for `retention`.
pub fn countdown(subscription: &Subscription, retention: Option<Seconds>) -> Countdown {
    if !subscription.group.facts.counts() {
        return Countdown::default();
    }
    let messages = subscription.facts.lost_messages;
    if messages > 0 {
        let condition = Some(Condition::DataLost { messages, is_over: false });
        return Countdown { seconds: Some(0.0), condition };
    }
    let by_retention = retention.and_then(|retention| by_retention(subscription, retention));
    let left = |countdown: &Countdown| countdown.seconds.unwrap_or(f64::INFINITY);
    let dangers =
        [by_retention, by_offsets(subscription), by_expiry(subscription)].into_iter().flatten();
    let nearest = dangers.min_by(|a, b| left(a).total_cmp(&left(b))).unwrap_or_default();
    let lost = subscription.facts.anomalies().lost;
    let on_record = lost.map(|messages| Condition::DataLost { messages, is_over: true });
    Countdown { seconds: nearest.seconds, condition: nearest.condition.or(on_record) }
}

/// The lag of a job gains only until its next run.
fn comes_before_it_is_due(subscription: &Subscription, left: Seconds) -> bool {
    let group = subscription.group.facts;
    let until_due = group.patience.zip(group.away).map(|(patience, away)| patience - away);
    until_due.is_none_or(|due| due <= 0.0 || left <= due)
}

fn by_offsets(subscription: &Subscription) -> Option<Countdown> {
    let closing = *subscription.facts.closing.as_deref()?;
    let is_soon = closing.seconds <= warning_time(subscription);
    (subscription.facts.behind && comes_before_it_is_due(subscription, closing.seconds)).then(
        || Countdown {
            seconds: Some(closing.seconds),
            condition: is_soon.then(|| Condition::RetentionRisk(Box::new(Risk::Closing(closing)))),
        },
    )
}

fn warning_time(subscription: &Subscription) -> Seconds {
    subscription.demand.context.policy.capacity.retention_warning.as_secs_f64()
}

/// Kafka deletes the offsets of a group that has been away for long, and the group then starts where
/// `auto.offset.reset` says: by default, past all that waits.
fn by_expiry(subscription: &Subscription) -> Option<Countdown> {
    let away = subscription.group.facts.away?;
    let kept_for = subscription.demand.context.policy.capacity.offsets_retention.as_secs_f64();
    let left = (kept_for - away).max(0.0);
    (subscription.facts.stall.is_some() && left <= warning_time(subscription)).then(|| Countdown {
        seconds: Some(left),
        condition: Some(Condition::RetentionRisk(Box::new(Risk::OffsetsExpire { away, left }))),
    })
}

fn by_retention(subscription: &Subscription, retention: Seconds) -> Option<Countdown> {
    let facts = subscription.facts;
    let age = facts.lag_seconds?;
    if age < retention * WORTH_COUNTING || facts.lag? == 0 {
        return None;
    }
    let gain = facts.lag_seconds_growth.filter(|gain| *gain >= GAINING);
    let left = gain.map(|gain| (retention - age).max(0.0) / gain);
    let left = left.filter(|left| comes_before_it_is_due(subscription, *left));
    let is_soon = left.is_some_and(|left| left <= warning_time(subscription));
    let condition = (is_soon || age >= retention * CLOSE)
        .then(|| Condition::RetentionRisk(Box::new(Risk::Retention { age, retention, left })));
    Some(Countdown { seconds: left, condition })
}
