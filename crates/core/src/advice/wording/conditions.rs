//! The words for each condition.

use super::causes;
use super::phrases::{age, have, partitions};
use crate::advice::assess::Cause;
use crate::model::condition::{Condition, ConditionKind};
use crate::model::evidence::{
    Contradiction, Filler, FillingDisk, Overrun, Presence, Resource, Risk, Skew, Spread, Standstill,
};
use crate::model::facts::Hindrance;
use crate::model::units::{Bytes, BytesPerSecond, counted, duration, listed, number, percent};
use crate::model::verdict::Missed;

const LISTENER_GONE: &str =
    "Its members now read only other topics: the listener for this one has hung or stopped.";

#[derive(Default)]
pub struct Words {
    /// What is the matter. A status has none, since `explanations` gives it with its arithmetic.
    pub finding: Option<String>,
    /// What to do, in a line, unless its remedy has figures of its own.
    pub todo: Option<String>,
    /// The condition as the cause of a group's trouble, for an alert to quote. This becomes a label, and
    /// each new wording is a new series. So it leaves out rates, times and lag.
    pub cause: Option<String>,
}

pub(super) fn says(finding: impl Into<String>) -> Words {
    Words { finding: Some(finding.into()), ..Words::default() }
}

impl Words {
    pub(super) fn todo(self, todo: impl Into<String>) -> Words {
        Words { todo: Some(todo.into()), ..self }
    }

    pub(super) fn cause(self, cause: impl Into<String>) -> Words {
        Words { cause: Some(cause.into()), ..self }
    }
}

/// `group` is the name of the group that the condition concerns, or empty.
#[rustfmt::skip]
#[expect(clippy::too_many_lines, reason = "a table, with an arm for each condition")]
pub fn words(condition: &Condition, group: &str) -> Words {
    let status = Words::default();
    match condition {
        Condition::DataLost { messages, is_over: true } =>
            says(format!("Within the last day retention overtook {group}, which moved on without reading {}.", counted(*messages, "message")))
                .todo(format!("Recover what {group} missed")),
        Condition::DataLost { messages, is_over: false } =>
            says(format!("Retention deleted {} before {group} could read them.", counted(*messages, "message")))
                .todo(format!("Raise the retention, and recover what {group} missed")),
        Condition::RetentionRisk(risk) => retention_risk(**risk, group),
        Condition::MissesNewPartitions(missed) =>
            says(misses(missed))
                .todo(format!("Make {group} read the new partitions from their start"))
                .cause("The topic was grown, and messages came to the new partitions before it had them."),
        Condition::OfflinePartitions(some) =>
            says(format!("{} no leader, so no reads or writes.", have(*some))),
        Condition::BelowMinInSync(some) =>
            says(format!("{} fewer in-sync replicas than min.insync.replicas, so writes with acks=all fail.", have(*some))),
        Condition::TooFewReplicas { replicas, minimum } =>
            says(format!("Its min.insync.replicas is {minimum}, and it has {}. Brokers before Kafka 3.7 then refuse every write with acks=all.", counted(*replicas, "replica")))
                .todo(format!("Lower its min.insync.replicas to {replicas}, or give it more replicas")),
        Condition::OtherTopicsOffline { topics } =>
            says(format!("Partitions of the internal or excluded {} have no leader.", listed("topic", topics))),
        Condition::OtherTopicsUnderReplicated { topics } =>
            says(format!("Partitions of the internal or excluded {} have a replica out of sync.", listed("topic", topics))),
        Condition::Stalled(standstill) =>
            says(stalled(standstill, group)).cause(stuck_at(standstill)),
        Condition::MaxLagExceeded { behind, promised } => {
            let just = if age(*behind) == duration(*promised) { "just over " } else { "" };
            says(format!("{group} is {just}{} behind, which is past its limit of {}.", age(*behind), duration(*promised)))
        }
        Condition::FarBehind(behind) => says(format!("{group} is {} behind.", age(*behind))),

        Condition::MayHaveStopped { away } =>
            says(format!("{group} has not run for at least {}, and messages wait. Too little is known of it to call that a stall; if it should be running, start it, and set its max_pause.", duration(*away)))
                .cause("It is not running, and partwise has seen too little of it to know whether it should be."),
        Condition::OpenTransaction { partition } =>
            says(format!("An open transaction on partition {partition} holds {group} up; look at the producer."))
                .cause("An open transaction holds it up: look at the producer."),
        Condition::NeverCommits =>
            says(format!("{group} has never committed here, though messages arrive, so its lag is unknown. Either it keeps its offsets elsewhere, or it fails on its first message."))
                .cause("It has never committed: it keeps its offsets elsewhere, or fails on its first message."),
        Condition::CommitBeyondEnd { partitions: those } =>
            says(format!("The offsets of {group} lie beyond the end of {}, as those copied from another cluster do. Its lag is unknown, and it may skip messages: reset them.", partitions(those)))
                .cause("Its offsets lie beyond the end of the topic, so it may skip messages."),
        Condition::UnownedPartitions { partitions: those } =>
            says(format!("Messages wait on {}, which no member of {group} reads. A client that does not watch for new partitions needs a restart.", partitions(those)))
                .cause("Some partitions get messages, and no member reads them."),
        Condition::Rebalancing { seconds } =>
            says(format!("{group} has been rebalancing again and again for {}, and gets little done meanwhile. Look for members that crash, or that take longer over a poll than max.poll.interval.ms.", duration(*seconds)))
                .cause("It keeps rebalancing: members crash, or take longer over a poll than max.poll.interval.ms."),
        Condition::DownstreamLimit(limit) => causes::shared_limit(**limit, group),
        Condition::SlowMember(slow) => causes::slow_member(slow, group),
        Condition::Redelivery { silence } => causes::redelivery(*silence, group),
        Condition::ConsumerSlowed(slowdown) => causes::slowed(**slowdown, group),
        Condition::OffsetsRewound { messages } =>
            says(format!("The offsets of {group} went back by {}.", counted(*messages, "message")))
                .cause("Its offsets were set back."),

        Condition::UnderPartitioned =>
            status.cause("The topic has too few partitions for the consumers that it needs."),
        Condition::NeedsConsumers =>
            status.cause("It has too few consumers, and the topic has partitions for more.").todo(format!("Add consumers to {group}")),
        Condition::Skewed(skew) =>
            status.cause(skew_as_cause(**skew)).todo(match **skew {
                Skew::Bytes { .. } | Skew::Key { .. } => "Spread the keys".to_owned(),
                Skew::FewMembers { .. } | Skew::Assignment { .. } => format!("Even out the assignment of {group}"),
            }),
        Condition::Idle => status.todo("Ask whether it is still needed"),
        Condition::Lagging | Condition::Unproven | Condition::OverPartitioned => status,
        Condition::LikelyShort | Condition::Outgrowing => status,

        Condition::OffsetsSkipped { on_new_partitions: Some(skipped), .. } => says(skipped.to_string()),
        Condition::OffsetsSkipped { messages, .. } =>
            says(format!("The offsets of {group} leapt {} to the end, far faster than it had been working.", counted(*messages, "message"))),
        Condition::NotRunning { away, is_job } => {
            let why = if *is_job { "It runs to no schedule" } else { "It has not been seen to run as a service" };
            says(format!("{group} has not run for at least {}, and messages wait. {why}, so that is no stall; set its max_pause if it should be.", duration(*away)))
        }
        Condition::LeftTopic =>
            says(format!("{group} still has offsets here, but its members read only other topics. The advice ignores it here. If it has left for good, delete the offsets.")),
        Condition::Abandoned { successor: Some(successor) } =>
            says(format!("{group} has stopped, and {successor} has taken its place, so the advice ignores it.")),
        Condition::Abandoned { successor: None } =>
            says(format!("{group} has no members and has not committed for a long time, so the advice ignores it.")),
        Condition::TooQuickToTime =>
            says(format!("{group} keeps up, but its messages are too quick to be timed. For all that is known, it could be near its limit. Its next restart or backlog will tell.")),
        Condition::UnknownWorkers =>
            says(format!("{group} commits without members. Declare its consumers to get sizing.")),
        Condition::ConfiguredTimeDisagrees { declared, measured } => {
            let but = match *measured {
                Contradiction::AtLeast(seconds) => format!("and advice goes by that; measured, it needs at least {}", duration(seconds)),
                Contradiction::AtMost(seconds) => format!("but it needs at most {} an offset, so advice goes by what is measured", duration(seconds)),
            };
            says(format!("The config gives {group} {} a message, {but}.", duration(*declared)))
        }
        Condition::ClientMetricDropped { why } => says(format!("{group}: {why}")),
        Condition::IdleMembers { idle, members, partitions } => {
            let own = if *idle == 1 { "owns" } else { "own" };
            says(format!("{idle} of the {members} members of {group} {own} no partition; the topic has {}.", counted(*partitions, "partition")))
        }

        Condition::HotPartition { partition, share, even_shares } =>
            says(format!("Partition {partition} gets {} of the messages, {} times an even share.", percent(*share), number((even_shares * 10.0).round() / 10.0))),
        Condition::Unread { rate } =>
            says(format!("It takes {} messages a second, and no group reads it. A reader that commits no offsets would not show.", number(*rate))),
        Condition::Misnamed { pattern } => says(format!("Its name does not match the pattern {pattern}")),
        Condition::TopicSwarm { family, topics, replicas } =>
            says(format!("{} named like {family} each take under a message a second, and hold {} between them. One topic, keyed by what varies, would do.", counted(*topics, "topic"), counted(*replicas, "replica"))),

        Condition::BrokerDown { brokers } => {
            let are = if brokers.len() == 1 { "is" } else { "are" };
            says(format!("Replicas are assigned to {}, which {are} down.", listed("broker", brokers)))
        }
        Condition::DiskFilling(disk) => says(disk_filling(disk)),
        Condition::OverBudget(overrun) => says(over_budget(**overrun)),
        Condition::UnderReplicated(some) => says(format!("{} a replica out of sync.", have(*some))),
        Condition::AtMinInSync(some) => says(format!("{} no in-sync replica to spare.", have(*some))),
        Condition::SingleReplica => says("Its replication factor is 1: a lost disk loses its data."),
        Condition::StopsOnBrokerLoss { brokers } => {
            let any = if brokers.len() > 1 { "any of " } else { "" };
            says(format!("Some writes with acks=all stop if {any}{} fails.", listed("broker", brokers)))
        }
        Condition::NonPreferredLeaders(some) =>
            says(format!("{} a leader other than the preferred one.", have(*some))),
        Condition::UnevenSpread { partitions, brokers } =>
            says(format!("{partitions} partitions don't spread over {brokers} brokers: at best some lead {} and the others {}.", partitions.div_ceil(*brokers), partitions / brokers)),
        Condition::UnevenReplicas(spread) => says(uneven(**spread, "replicas")),
        Condition::UnevenLeaders(spread) => says(uneven(**spread, "leaders")),
        Condition::UnevenTraffic(spread) => says(uneven(**spread, "messages a second at the peak")),
        Condition::NoCloseWatches { hindrance, round_trip } => says(no_probes(*hindrance, *round_trip)),
    }
}

/// Why a group is in trouble. A shortage that a what-if supposes is not the cause of today's lag, and
/// says so.
pub fn cause(cause: Cause, is_what_if: bool) -> Option<String> {
    let text = match cause {
        Cause::Condition(condition) => {
            let text = words(condition, "").cause?;
            let is_of_size = matches!(
                condition.kind(),
                ConditionKind::UnderPartitioned
                    | ConditionKind::NeedsConsumers
                    | ConditionKind::Skewed
            );
            if is_what_if && is_of_size {
                return Some(format!("With the what-if's traffic, {}", text.to_lowercase()));
            }
            return Some(text);
        }
        Cause::NotRunning => "It is not running.",
        Cause::CatchingUp => "It fell behind, and is catching up.",
        Cause::Outpaced => "More messages arrive than it gets through.",
        Cause::StaysBehind => "It is far behind, and is not catching up.",
    };
    Some(text.to_owned())
}

fn skew_as_cause(skew: Skew) -> String {
    match skew {
        Skew::Key { partition: Some(partition), .. } => {
            format!("Partition {partition} is given more than one consumer can do.")
        }
        _ => "One partition or member is given more than it can do.".to_owned(),
    }
}

fn misses(missed: &Missed) -> String {
    let unowned = missed.unowned.as_ref().map(|unowned| {
        format!(
            "{} has no member on {}, with {} so far. With auto.offset.reset=latest, the default, it will skip those.",
            missed.group,
            partitions(&unowned.partitions),
            counted(unowned.messages, "message")
        )
    });
    let skipped = missed.skipped.as_ref().map(ToString::to_string);
    unowned.into_iter().chain(skipped).collect::<Vec<_>>().join(" ")
}

fn retention_risk(risk: Risk, group: &str) -> Words {
    match risk {
        Risk::OffsetsExpire { away, left } => says(format!(
            "{group} has been away for {}. Kafka forgets its offsets in {}, and it then skips what waits unless its auto.offset.reset is earliest.",
            duration(away),
            duration(left)
        ))
        .todo(format!("Start {group} before Kafka forgets its offsets")),
        Risk::Closing(closing) => says(format!(
            "{group} has yet to read {} of what a partition holds, and the log's start is closing in: at this pace it loses data in {}.",
            percent(closing.lag_share),
            duration(closing.seconds)
        ))
        .todo(format!("Raise the retention, or get {group} caught up")),
        Risk::Retention { age, retention, left } => {
            let outlook = match left {
                _ if age >= retention => "unread messages can be deleted at any moment".to_owned(),
                Some(left) => format!("at this pace it loses data in {}", duration(left)),
                None => format!("a pause of {} loses data", duration(retention - age)),
            };
            says(format!(
                "{group} is {} behind, and the topic keeps {}: {outlook}.",
                duration(age),
                duration(retention)
            ))
            .todo(format!("Raise the retention, or get {group} caught up"))
        }
    }
}

fn stalled(Standstill { stall, presence }: &Standstill, group: &str) -> String {
    let is_one = stall.partitions.len() == 1;
    let mut text = format!(
        "{group} has committed nothing on {} for {}, while messages wait.",
        partitions(&stall.partitions),
        duration(stall.seconds)
    );
    if let Some(offset) = stall.offset {
        text +=
            &format!(" It stands at offset {offset}{}.", if is_one { "" } else { " of the first" });
    }
    let member = if is_one { "Its member" } else { "The member of the first" };
    text + &match (&stall.client_id, &stall.host, presence) {
        (Some(id), Some(host), _) => format!(" {member} is {id}, on {host}."),
        (Some(id), None, _) => format!(" {member} is {id}."),
        (None, Some(host), _) => format!(" {member} is on {host}."),
        (None, None, Presence::HasMembers) => String::new(),
        (None, None, Presence::MissedRun) => " It runs as a job, and has missed a run.".to_owned(),
        (None, None, Presence::OnOtherTopics) => format!(" {LISTENER_GONE}"),
        (None, None, Presence::NoMembers) => " The group has no members.".to_owned(),
    }
}

/// It becomes a metric's label, so it leaves out the client and the host, which change with each restart.
fn stuck_at(Standstill { stall, presence }: &Standstill) -> String {
    let partition = stall.partitions[0];
    let place = match (presence, stall.offset) {
        (Presence::MissedRun, _) => return "It runs as a job, and has missed a run.".to_owned(),
        (Presence::OnOtherTopics, _) => return LISTENER_GONE.to_owned(),
        (Presence::NoMembers, _) => return "It has no members, and commits nothing.".to_owned(),
        (_, Some(offset)) => format!("at offset {offset} of partition {partition}"),
        (_, None) => format!("before its first commit on partition {partition}"),
    };
    format!("It is stuck {place}. The member hangs, or can't handle that message.")
}

fn disk_filling(disk: &FillingDisk) -> String {
    let why = match &disk.filler {
        Filler::Topic { name, bytes } => {
            format!("at the topics' mean rates. {name} adds the most: {}.", Bytes(*bytes))
        }
        Filler::Seen(rise) => format!(
            "if it goes on as for the last {}, losing {} an hour. Look for a flood of messages, a log \
             cleaner that has died, uploads to tiered storage that fail, or another program's files.",
            duration(rise.seconds),
            Bytes(rise.bytes_per_second * 3_600.0),
        ),
    };
    format!(
        "Broker {} has {} of {} free for {}, which is full in about {} {why}",
        disk.broker,
        Bytes(disk.free_bytes as f64),
        Bytes(disk.size_bytes as f64),
        disk.path,
        duration(disk.full_in),
    )
}

fn over_budget(overrun: Overrun) -> String {
    let amount = |value: f64| match overrun.resource {
        Resource::BrokerReplicas | Resource::ClusterReplicas => counted(value as u64, "replica"),
        Resource::ClusterPartitions => counted(value as u64, "partition"),
        Resource::CompactedPartitions => counted(value as u64, "compacted partition"),
        Resource::BrokerBandwidth => format!("{} in", BytesPerSecond(value)),
        Resource::BrokerDisk => format!("{} of disk", Bytes(value)),
    };
    let when = if overrun.after_advice { "Once the advice is applied: " } else { "" };
    let used = amount(overrun.used);
    let mut text = match overrun.brokers {
        Some(over) => format!(
            "{when}{} of {} over the budget of {}; the fullest has {used}.",
            over.count,
            counted(over.of, "broker"),
            amount(overrun.allowed)
        ),
        None => format!(
            "{when}{used} in all, over the cluster's budget of {}.",
            number(overrun.allowed)
        ),
    };
    if let Some(cluster) = overrun.default_of {
        let key = overrun.resource;
        text += &format!(" That is the limit of {cluster}; set capacity.{key} if yours differs.");
    }
    text
}

fn uneven(spread: Spread, what: &str) -> String {
    format!(
        "Broker {} has {} {what}, {} above an even share; broker {} has {}.",
        spread.fullest,
        number(spread.most),
        percent(spread.most / spread.mean - 1.0),
        spread.emptiest,
        number(spread.least),
    )
}

fn no_probes(hindrance: Hindrance, round_trip: f64) -> String {
    let (cause, cure) = match hindrance {
        Hindrance::Distance => (
            format!("A round trip to the brokers takes {}", duration(round_trip)),
            "Run partwise nearer to them",
        ),
        Hindrance::Quota => (
            "The brokers throttle partwise".to_owned(),
            "Raise the quota of its user or client.id, or lower sampling.probe_budget",
        ),
    };
    format!(
        "{cause}, which rules out probes: a consumer near its limit may go unnoticed until it falls behind. {cure}."
    )
}
