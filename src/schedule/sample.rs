//! Decides what the next sample reads: dead groups and slow-changing data rarely.

use std::collections::BTreeSet;

use crate::history::History;
use crate::history::group::GroupHistory;
use crate::history::topic::TopicHistory;
use crate::model::Name;
use crate::model::policy::Policy;
use crate::model::read_plan::ReadPlan;
use crate::model::time::{HOUR, MINUTE, Seconds, Time};

/// Retention deletes whole segments, every five minutes by default.
const STARTS_EVERY: Seconds = 5.0 * MINUTE;
const CONFIGS_EVERY: Seconds = 30.0 * MINUTE;
const RECORDS_EVERY: Seconds = 6.0 * HOUR;
/// Topics whose records are read with one sample.
const RECORD_TOPICS: usize = 5;
/// A group that has shown no life is read again after this share of the time that it has lain there...
const DORMANT_SHARE: f64 = 0.25;
/// ...and at least this often. One that was alive is read every time for as long, since jobs that
/// commit at checkpoints pause for minutes.
const DORMANT_EVERY: Seconds = 10.0 * MINUTE;
/// A group with this share of a partition's retained messages still to do may be overtaken.
const NEAR_START: f64 = 0.5;
/// Before a pause this share of a window long is called a stall, a transaction must be ruled out.
const SUSPICIOUS_PAUSE: f64 = 0.5;

pub fn read_plan(history: &History, policy: &Policy) -> ReadPlan {
    let now = history.clock.now();
    let due = |last: fn(&TopicHistory) -> Option<Time>, every: Seconds| {
        // By slots of the clock, so that all topics fall due together and share their requests.
        let passed = move |at: Time| (at.0 / every).floor() < (now.0 / every).floor();
        let live = history.topics.iter().filter(|(_, topic)| topic.gone.is_none());
        live.filter(move |(_, topic)| last(topic).is_none_or(passed))
    };
    let names = |(name, _): (&Name, &TopicHistory)| name.clone();
    let window = policy.advice.peak_window.as_secs_f64();
    let mut plan = ReadPlan {
        skip_groups: (history.groups.iter())
            .filter(|(_, group)| can_wait(group, now))
            .map(|(name, _)| name.clone())
            .collect(),
        start_offsets: due(|topic| topic.asked.starts, STARTS_EVERY.min(window))
            .map(names)
            .collect(),
        stable_offsets: BTreeSet::new(),
        configs: due(|topic| topic.asked.config, CONFIGS_EVERY).map(names).collect(),
        records: due(|topic| topic.asked.records, RECORDS_EVERY)
            .filter(|(_, topic)| {
                policy.sampling.read_records && topic.ends.iter().any(|end| *end > Some(0))
            })
            .take(RECORD_TOPICS)
            .map(names)
            .collect(),
    };
    for group in history.groups.values().filter(|group| group.gone.is_none() && group.seen_alive) {
        watch_closely(group, history, window, &mut plan);
    }
    plan
}

fn can_wait(group: &GroupHistory, now: Time) -> bool {
    let Some(read) = group.read.filter(|_| group.members.is_empty()) else { return false };
    let lately_alive = group.seen_alive && group.dormant < DORMANT_EVERY;
    !lately_alive && now - read.time < (group.dormant * DORMANT_SHARE).min(DORMANT_EVERY)
}

fn watch_closely(group: &GroupHistory, history: &History, window: Seconds, plan: &mut ReadPlan) {
    let running = !group.members.is_empty() || !group.subscribes;
    for (name, consumer) in &group.consumers {
        let Some(topic) = history.topics.get(name).filter(|_| running) else { continue };
        let paused =
            consumer.waits.iter().any(|wait| f64::from(wait.seconds) >= SUSPICIOUS_PAUSE * window);
        let backlogged = group
            .workers
            .iter()
            .any(|worker| worker.backlog.running() && worker.assignment.contains_key(name));
        if (paused && group.dormant < HOUR) || backlogged {
            plan.stable_offsets.insert(name.clone());
        }
        let near_start = |(partition, lag): (usize, Option<u64>)| {
            let retained = topic.end(partition)?.saturating_sub(topic.start(partition)?);
            Some(lag? as f64 >= NEAR_START * retained as f64)
        };
        if backlogged && consumer.lags(topic).enumerate().filter_map(near_start).any(|near| near) {
            plan.start_offsets.insert(name.clone());
        }
    }
}
