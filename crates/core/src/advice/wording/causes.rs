//! The words for what holds a group back, where more consumers and partitions are not the cure.

use super::conditions::{Words, says};
use super::phrases::partitions;
use crate::model::evidence::{SharedLimit, Slowdown};
use crate::model::more_consumers::{Comparison, SlowMember};
use crate::model::rise::Rise;
use crate::model::time::{Seconds, Timestamp};
use crate::model::units::{duration, number};

pub fn shared_limit(limit: SharedLimit, group: &str) -> Words {
    match limit {
        SharedLimit::Capped(rate) => says(format!(
            "The members of {group} get through {} messages a second between them, and what one gains \
             the others lose. A quota or a rate limit caps them, so more consumers or partitions won't help. \
             Look for a consumer_byte_rate on its user or client id, or for a service that turns it away.",
            number(rate)
        ))
        .todo(format!("Raise the quota or the rate limit that holds {group} to {} a second", number(rate)))
        .cause("A quota or a rate limit caps its members: more consumers would do no more."),
        SharedLimit::Compared { seen: Comparison { fewer, more }, may_be_side_by_side } => {
            let otherwise = if may_be_side_by_side {
                " If its members instead work on their partitions side by side, more partitions do help: \
                 set parallelism = \"partition\" for the group."
            } else {
                ""
            };
            says(format!(
                "{group} got through {} messages a second with {} consumers, and {} with {}. They wait for \
                 something that they share, such as a lock, a pool or a quota, so more consumers or \
                 partitions won't help.{otherwise}",
                number(fewer.messages_per_second),
                fewer.workers,
                number(more.messages_per_second),
                more.workers
            ))
            .todo(format!("Find and raise the limit that the consumers of {group} share"))
            .cause("More consumers did no more: they wait for a limit that they share.")
        }
    }
}

pub fn slow_member(slow: &SlowMember, group: &str) -> Words {
    let mut who = format!("{:.100}", slow.client_id.as_ref().unwrap_or(&slow.member));
    who.extend(slow.host.iter().map(|host| format!(" on {host:.100}")));
    says(format!(
        "One member of {group}, {who}, is never idle and gets through {} messages a second, where the others \
         do {}. Look at its host and its CPU limit. If a new member is as slow on {}, the messages there take longer.",
        number(slow.messages_per_second),
        number(slow.others_per_second),
        partitions(&slow.partitions)
    ))
    .todo(format!("Replace the slow member of {group}: {who}"))
    .cause(format!("One member is far slower than the others: {who}."))
}

pub fn redelivery(silence: Seconds, group: &str) -> Words {
    says(format!(
        "{group} acknowledges nothing for up to {} at a time, while messages wait. By default a record's lock \
         lasts 30 s, and after that it is handed out again, so its members most likely do their work twice. \
         More of them won't help.",
        duration(silence.round())
    ))
    .todo(format!("Lower max.poll.records of {group}, until a poll is done well within its lock"))
    .cause("Its polls outlast their locks, so records are delivered again.")
}

pub fn slowed(slowdown: Slowdown, group: &str) -> Words {
    let now = duration(slowdown.now);
    let at_most = if slowdown.before_at_most { "at most " } else { "" };
    let before = format!("{at_most}{}", duration(slowdown.before));
    match slowdown.deploy.map(Timestamp) {
        Some(deploy) => says(format!(
            "{group} has taken {now} for each message since its deploy at {deploy} UTC, and took {before} before."
        ))
        .todo(format!("Roll back the deploy of {group}, which raised its time for a message from {before} to {now}"))
        .cause("It has slowed with a deploy: each message takes longer than it did."),
        None => says(format!(
            "{group} has taken {now} for each message for the last {}, and took {before} before.",
            duration(slowdown.lasted)
        ))
        .cause("It has slowed: each message takes longer than it did."),
    }
}

/// `took 20 ms until its deploy at 2026-01-06 14:00 UTC, and 40 ms since`.
pub fn rise(rise: Rise) -> String {
    let when = if rise.first.deploy { "its deploy at " } else { "" };
    let (before, now) = (duration(rise.before), duration(rise.now));
    format!("took {before} until {when}{} UTC, and {now} since", rise.first.since)
}
