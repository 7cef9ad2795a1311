//! Two weeks of a messy cluster, with no config: the everyday mess pages nobody, and each incident alerts.

use partwise_core::model::observation::{Observation, Reading, Sample, TopicConfig};
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};

use super::watch::{START, Watch};
use crate::{Commit, GroupChange::*, GroupSpec, Surge, TopicSpec, Traffic};

pub const LENGTH: Seconds = 14.0 * DAY;
/// By now each daily job has run twice.
pub const SETTLED: Seconds = 2.0 * DAY;

pub struct Incident {
    pub group: &'static str,
    pub alert: &'static str,
    /// When it begins, by when it must have alerted, and when it ends.
    pub from: Seconds,
    pub by: Seconds,
    pub until: Seconds,
}

const fn incident(group: &'static str, alert: &'static str, day: f64, hours: [f64; 3]) -> Incident {
    let midnight = day * DAY;
    let (from, by, until) =
        (midnight + hours[0] * HOUR, midnight + hours[1] * HOUR, midnight + hours[2] * HOUR);
    Incident { group, alert, from, by, until }
}

const CRASH: Incident = incident("crashes", "PartwiseGroupStalled", 4.0, [14.0, 14.4, 20.0]);
const HANG: Incident = incident("hangs", "PartwiseGroupStalled", 5.0, [1.0, 1.4, 4.0]);
const POISON: Incident = incident("poisoned", "PartwiseGroupStalled", 6.0, [8.0, 8.4, 13.0]);
const SLOWDOWN: Incident = incident("slows", "PartwiseGroupSlowed", 8.0, [12.0, 13.0, 16.0]);
const MISSED_RUN: Incident = incident("misses", "PartwiseGroupStalled", 9.0, [2.0, 5.0, 26.0]);
/// The topic keeps 12 hours, and the alert warns six hours ahead.
const LOSS: Incident = incident("loses", "PartwiseGroupAboutToLoseData", 11.0, [0.0, 6.5, 11.0]);
pub const INCIDENTS: [Incident; 6] = [CRASH, HANG, POISON, SLOWDOWN, MISSED_RUN, LOSS];

fn topic(name: &str, rate: f64, retention: Seconds) -> TopicSpec {
    let config = TopicConfig { retention_seconds: Some(retention), ..TopicConfig::default() };
    TopicSpec {
        linger: 2.0,
        config,
        ..TopicSpec::new(name, 2, Traffic { daily_swing: 0.3, ..Traffic::steady(rate) })
    }
}

pub fn cluster() -> Watch {
    let mut orders = topic("orders", 10.0, 7.0 * DAY);
    orders.traffic.surges.push(Surge { at: 7.6 * DAY, lasts: HOUR, every: None, factor: 8.0 });
    let topics = vec![
        orders,
        topic("events", 4.0, 7.0 * DAY),
        topic("archive", 1.0, 10.0 * DAY),
        topic("dead-letters", 0.002, 14.0 * DAY),
        topic("retries", 0.005, 7.0 * DAY),
        topic("logs", 4.0, 12.0 * HOUR),
        TopicSpec { transactional: true, ..topic("payments", 0.01, DAY) },
    ];
    let group = |name, topic| GroupSpec::new(name, topic, 2, 0.002);
    let absent = |name, topic| GroupSpec { members: 0, ..group(name, topic) };
    let services = [CRASH, HANG, POISON].map(|incident| group(incident.group, "events"));
    let others = [
        GroupSpec::new("deploys", "orders", 2, 0.03),
        GroupSpec::new(SLOWDOWN.group, "events", 2, 0.1),
        GroupSpec { delay: 10.0 * MINUTE, ..group("retrier", "retries") },
        GroupSpec {
            memberless: true,
            commit: Commit::Finished,
            commit_interval: 15.0 * MINUTE,
            ..group("checkpoints", "events")
        },
        group(LOSS.group, "logs"),
        group("settles", "payments"),
        group("moves", "logs"),
        absent("moved", "events"),
        absent("nightly", "events"),
        absent(MISSED_RUN.group, "events"),
        absent("weekly", "archive"),
        absent("replayer", "dead-letters"),
    ];
    let mut watch = Watch::new(3, topics, services.into_iter().chain(others).collect()).for_days();
    plan_everyday(&mut watch);
    plan_incidents(&mut watch);
    watch
}

fn plan_everyday(watch: &mut Watch) {
    let mut run = |group, at: Seconds, minutes: f64| {
        watch.cluster.change_group(group, at, Members(2));
        watch.cluster.change_group(group, at + minutes * MINUTE, Members(0));
    };
    for day in (0..14).map(f64::from) {
        run("nightly", day * DAY + HOUR, 40.0 + 5.0 * (day % 4.0));
        if day * DAY + 2.0 * HOUR != MISSED_RUN.from {
            run(MISSED_RUN.group, day * DAY + 2.0 * HOUR, 15.0);
        }
    }
    [0.2, 7.2].into_iter().for_each(|day| run("weekly", day * DAY, 20.0));
    [0.4, 1.7, 5.55, 6.1, 12.6].into_iter().for_each(|day| run("replayer", day * DAY, 3.0));
    for (name, day, minutes) in
        [("console-consumer-7", 3.3, 2.0), ("console-consumer-8", 6.6, 200.0), ("debug", 4.4, 10.0)]
    {
        watch.cluster.add_group_later(day * DAY, GroupSpec::new(name, "logs", 1, 0.001));
        watch.cluster.change_group(name, day * DAY + minutes * MINUTE, Members(0));
    }
    watch.cluster.change_group("deploys", 10.0 * HOUR, Members(0)).repeats(0.7 * DAY);
    watch
        .cluster
        .change_group("deploys", 10.0 * HOUR + 3.0 * MINUTE, Members(2))
        .repeats(0.7 * DAY);
    for (group, change) in [("moves", Members(0)), ("moved", SkipToEnd), ("moved", Members(2))] {
        watch.cluster.change_group(group, MOVE, change);
    }
}

fn plan_incidents(watch: &mut Watch) {
    for (incident, begins, ends) in [
        (CRASH, Members(0), Members(2)),
        (HANG, Hang(0), Resume),
        (HANG, Hang(1), Resume),
        (POISON, Hang(1), Resume),
        (SLOWDOWN, ScaleCost(8.0), ScaleCost(0.125)),
        (LOSS, Members(0), Members(2)),
    ] {
        watch.cluster.change_group(incident.group, incident.from, begins);
        watch.cluster.change_group(incident.group, incident.until, ends);
    }
}

/// When the group `moves` is deployed for another topic.
const MOVE: Seconds = 3.5 * DAY;

/// A simulated group has fixed topics, so two of them play the one that moves.
pub fn as_seen(mut sample: Sample) -> Observation {
    let moved = sample.groups.remove("moved").filter(|_| sample.time - START >= MOVE);
    if let (Some(Reading::Read(mut new)), Some(Reading::Read(old))) =
        (moved, sample.groups.get_mut("moves"))
    {
        new.committed.extend(old.committed.clone());
        *old = new;
    }
    Observation::Sample(sample)
}
