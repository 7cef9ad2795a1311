//! Turns statuses and findings into things to do, worst first.

use super::{Subject, cautions, commands, has, listed, usage};
use crate::model::capacity::{Action, ActionKind as Do, ClusterCapacity, Date};
use crate::model::finding::{Finding, FindingKind as Kind};
use crate::model::review::{GroupReview, Headroom, Review, Status, TopicReview};
use crate::model::time::DAY;
use crate::model::units::{counted, duration, number, percent};
use crate::sizing::{self, Factors};

/// A topic that is grown ahead of time should last this many months, so as to be grown only once.
const MONTHS_TO_LAST: f64 = 6.0;

pub(super) fn for_topic(topic: &TopicReview, subject: &Subject) -> Vec<Action> {
    let mut actions: Vec<Action> = topic.findings.iter().filter_map(save_data).collect();
    actions.extend(for_status(topic, subject));
    actions.extend(plan_ahead(topic, subject));
    actions.extend(topic.groups.iter().filter_map(|group| for_group(group, topic)));
    actions.sort_by_key(|action| action.kind);
    actions
}

fn save_data(finding: &Finding) -> Option<Action> {
    let group = finding.group.as_ref()?;
    let summary = match finding.kind {
        Kind::RetentionRisk => format!("Raise the retention, or get {group} caught up"),
        Kind::DataLost => format!("Raise the retention, and recover what {group} missed"),
        _ => return None,
    };
    let reason = Some(finding.message.clone());
    Some(Action { group: Some(group.clone()), reason, ..Action::new(Do::SaveData, summary) })
}

fn for_status(topic: &TopicReview, subject: &Subject) -> Option<Action> {
    let now = topic.partitions;
    match topic.status {
        Status::UnderPartitioned => {
            let to = topic.recommended.filter(|to| *to > now)?;
            let group =
                topic.groups.iter().find(|g| g.sizes && g.status == Status::UnderPartitioned);
            let consumers = group.and_then(|group| group.recommended_consumers);
            let mut summary = format!("Grow from {now} to {to} partitions");
            if let Some((group, consumers)) = group.zip(consumers) {
                summary +=
                    &format!(", then run {} in {}", counted(consumers, "consumer"), group.group);
            }
            let group = group.map(|group| group.group.clone());
            let action = Action { group, consumers, ..Action::new(Do::AddPartitions, summary) };
            Some(growing(action, topic, subject, to))
        }
        Status::OverPartitioned => {
            let to = topic.recommended.filter(|to| *to < now)?;
            let summary =
                format!("Plan a new topic of {} in place of {now}", counted(to, "partition"));
            Some(Action { partitions: Some(to), ..Action::new(Do::Shrink, summary) })
        }
        Status::Idle if !usage::holds_state(topic) => {
            Some(Action::new(Do::Retire, "Ask whether it is still needed"))
        }
        _ => None,
    }
}

/// Adds how to grow the topic, and what to know first.
fn growing(mut action: Action, topic: &TopicReview, subject: &Subject, to: u32) -> Action {
    let name = &*topic.topic;
    action.partitions = Some(to);
    action.cautions = cautions::before_growing(topic, subject, to);
    if commands::is_legal(name) && !cautions::is_streams_internal(name) {
        match subject.rule.managed_by {
            Some(manager) => action.change = Some(commands::change(manager, name, to)),
            None => action.command = Some(commands::alter(subject.tool_flags, name, to)),
        }
    }
    action
}

/// For a topic that growth will soon make under-partitioned.
fn plan_ahead(topic: &TopicReview, subject: &Subject) -> Option<Action> {
    let (forecast, inputs) = (topic.capacity.forecast?, topic.sizing.as_ref()?);
    let ahead = subject.policy.capacity.plan_ahead.as_secs_f64() / DAY;
    let days = forecast.days_left();
    let days = days.filter(|days| f64::from(*days) <= ahead)?;
    let monthly = forecast.monthly_growth?;
    // Straight growth: compounding it for months would buy, for good, what may never come.
    let rate = forecast.messages_per_second? * subject.growth * (1.0 + monthly * MONTHS_TO_LAST);
    let least = sizing::ceil_ratio(&[rate], &[topic.capacity.partition_messages_per_second?]);
    let unpadded = Factors { load_factor: 1.0, failure_tolerance: 1.0 };
    let least = least.max(topic.partitions.saturating_add(1));
    let to = sizing::from_minimums(1, least, inputs.brokers, unpadded).partitions;

    let date = Date(subject.facts.time.day().saturating_add_unsigned(days));
    let summary = format!("Grow from {} to {to} partitions by {date}", topic.partitions);
    let reason = format!(
        "Its peak grows {} a month, and outgrows its partitions in about {}. \
         {to} take {} messages a second, the peak of {MONTHS_TO_LAST} months from now.",
        percent(monthly),
        counted(days.max(1), "day"),
        number(rate),
    );
    let action = Action { reason: Some(reason), ..Action::new(Do::PlanPartitions, summary) };
    Some(growing(action, topic, subject, to))
}

fn for_group(group: &GroupReview, topic: &TopicReview) -> Option<Action> {
    let name = &group.group;
    let sized_by = || topic.groups.iter().find(|g| g.sizes && g.status == Status::UnderPartitioned);
    let more = group.recommended_consumers.filter(|consumers| *consumers > group.members);
    let add = |after: &str| {
        let summary = format!("Run {} in {name}{after}", counted(more?, "consumer"));
        Some(Action { consumers: more, ..Action::new(Do::AddConsumers, summary) })
    };
    let action = match group.status {
        _ if group.stalled => Action::new(Do::RestartConsumer, format!("Get {name} moving again")),
        // The action that grows the topic names the first such group's consumers.
        Status::UnderPartitioned if sized_by().is_some_and(|first| first.group == *name) => {
            return None;
        }
        Status::UnderPartitioned if group.sizes => add(", once the topic has grown")?,
        Status::UnderPartitioned => {
            Action::new(Do::InvestigateLag, format!("Make {name} faster, or let it size the topic"))
        }
        Status::NeedsConsumers => add(&format!(" in place of {}", group.members))
            .unwrap_or_else(|| Action::new(Do::AddConsumers, format!("Add consumers to {name}"))),
        Status::Skewed => {
            Action::new(Do::FixSkew, format!("Spread the keys, or the assignment of {name}"))
        }
        Status::Lagging => Action::new(Do::InvestigateLag, format!("Find out why {name} lags")),
        Status::Unproven | Status::Ok if group.headroom == Headroom::LikelyShort => load_test(
            Do::ConfirmShortage,
            format!("Confirm that {name} is short of headroom"),
            group,
        ),
        Status::Unproven => load_test(Do::LoadTest, format!("Load-test {name}"), group),
        _ => return None,
    };
    let stall =
        |found: &&Finding| found.kind == Kind::Stalled && found.group.as_ref() == Some(name);
    let reason = topic.findings.iter().find(stall).map_or(&group.explanation, |f| &f.message);
    Some(Action { group: Some(name.clone()), reason: Some(reason.clone()), ..action })
}

fn load_test(kind: Do, what: String, group: &GroupReview) -> Action {
    let how = match group.load_test {
        Some(stop) => format!(": stop it for {} and let it catch up", duration(stop)),
        None => String::new(),
    };
    let summary = format!("{what}{how}, or declare its processing time");
    Action { stop_seconds: group.load_test, ..Action::new(kind, summary) }
}

pub(super) fn for_cluster(review: &Review) -> Vec<Action> {
    let cluster = &review.cluster;
    let topics_with = |kinds: &[Kind]| {
        let topics = review.topics.iter().filter(|topic| has(&topic.findings, kinds));
        let names: Vec<_> = topics.map(|topic| &topic.topic).collect();
        (!names.is_empty()).then(|| listed("topic", &names))
    };
    let because = |kind, summary: &str, reason: String| Action {
        reason: Some(reason),
        ..Action::new(kind, summary)
    };
    let mut actions = Vec::new();

    let stopped = topics_with(&[Kind::OfflinePartitions, Kind::BelowMinInSync]);
    let mut outage = messages(cluster, &[Kind::BrokerDown]);
    outage.extend(stopped.map(|topics| format!("Writes fail on {topics}.")));
    let healthy = outage.is_empty();
    if !healthy {
        actions.push(because(
            Do::RestoreBrokers,
            "Bring the missing replicas back",
            outage.join(" "),
        ));
    }
    actions.extend(more_room(cluster));

    // While replicas are missing, these would only tell of the outage again.
    let fragile = topics_with(&[Kind::StopsOnBrokerLoss]);
    if let Some(topics) = fragile.filter(|_| healthy && cluster.brokers.len() > 1) {
        let reason = format!("One broker's failure would stop writes to {topics}.");
        actions.push(because(Do::RaiseReplication, "Give every topic a replica to spare", reason));
    }
    let uneven =
        messages(cluster, &[Kind::UnevenReplicas, Kind::UnevenLeaders, Kind::UnevenTraffic]);
    if !uneven.is_empty() {
        let command = Some("partwise reassign --output reassignment.json".to_owned());
        let action = because(Do::Reassign, "Even out the brokers", uneven.join(" "));
        actions.push(Action { command, ..action });
    }
    let displaced = topics_with(&[Kind::NonPreferredLeaders]);
    if let Some(topics) = displaced.filter(|_| healthy) {
        let reason = format!("Other replicas lead partitions of {topics}.");
        let command = Some(commands::elect_leaders(&cluster.tool_flags));
        let action = because(Do::ElectLeaders, "Elect the preferred leaders", reason);
        actions.push(Action { command, ..action });
    }
    actions
}

fn messages(cluster: &ClusterCapacity, kinds: &[Kind]) -> Vec<String> {
    let found = cluster.findings.iter().filter(|finding| kinds.contains(&finding.kind));
    found.map(|finding| finding.message.clone()).collect()
}

fn more_room(cluster: &ClusterCapacity) -> Option<Action> {
    let (needed, count) = (cluster.brokers_needed_after?, cluster.brokers.len());
    let mut reasons = messages(cluster, &[Kind::OverBudget]);
    let summary = if cluster.total?.replicas_after > cluster.budget.cluster_replicas {
        "Shed partitions, or split the cluster".to_owned()
    } else if needed as usize > count {
        format!("Grow the cluster from {count} to {needed} brokers")
    } else if !reasons.is_empty() {
        "Move load off the brokers that are over budget".to_owned()
    } else {
        return None;
    };
    if reasons.is_empty() {
        reasons.push(format!("A topic has {needed} replicas of each partition."));
    }
    Some(Action { reason: Some(reasons.join(" ")), ..Action::new(Do::AddBrokers, summary) })
}
