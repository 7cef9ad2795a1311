//! Decides what the next sample reads: dead groups and slow-changing data rarely.

use std::collections::{BTreeMap, BTreeSet};

use crate::cost::Estimator;
use crate::cost::worker::Worker;
use crate::history::History;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupHistory;
use crate::history::topic::TopicHistory;
use crate::model::Name;
use crate::model::policy::Policy;
use crate::model::read_plan::ReadPlan;
use crate::model::time::{DAY, HOUR, MINUTE, Seconds};

/// Retention deletes whole segments, every five minutes by default.
const STARTS_EVERY: Seconds = 5.0 * MINUTE;
/// Brokers look at every log for their sizes, and disks fill over hours.
const SIZES_EVERY: Seconds = 5.0 * MINUTE;
const CONFIGS_EVERY: Seconds = 30.0 * MINUTE;
const RECORDS_EVERY: Seconds = 6.0 * HOUR;
/// Topics whose records are read with one sample.
const RECORD_TOPICS: usize = 5;
/// A group that has shown no life is read again after this share of the time that it has lain there.
const DORMANT_SHARE: f64 = 0.05;
/// Every group is read at least this often. One that was alive is read every time for as long.
const DORMANT_EVERY: Seconds = 10.0 * MINUTE;
/// A group with this share of a partition's retained messages still to do may be overtaken.
const NEAR_START: f64 = 0.5;
/// Before a pause this share of a window long is called a stall, a transaction must be ruled out.
const SUSPICIOUS_PAUSE: f64 = 0.5;

#[derive(Debug, Default)]
pub struct SampleSchedule {
    /// What the next sample is to read.
    pub plan: ReadPlan,
    asked: BTreeMap<Name, Asked>,
    sizes_asked: Option<HistoryTime>,
    /// How many brokers were up after the last sample.
    brokers_up: usize,
}

/// When the slow-changing parts of a topic were last asked for, answered or not, so that a read that
/// fails is not repeated at once.
#[derive(Debug, Clone, Copy, Default)]
struct Asked {
    starts: Option<HistoryTime>,
    config: Option<HistoryTime>,
    records: Option<HistoryTime>,
}

impl SampleSchedule {
    /// Notes that a sample was taken by the present plan, and makes the next.
    pub fn advance(&mut self, history: &History, estimator: &Estimator, policy: &Policy) {
        let (plan, now) = (&self.plan, history.clock.now);
        // A new log may have other settings, and starts elsewhere.
        let renewed =
            |topic: &TopicHistory| topic.read.is_some_and(|read| read.time == topic.log_since);
        self.asked.retain(|name, _| history.topics.get(name).is_some_and(|topic| !renewed(topic)));
        for name in plan.start_offsets.iter().chain(&plan.configs).chain(&plan.records) {
            let asked = self.asked.entry(name.clone()).or_default();
            let at = |topics: &BTreeSet<Name>| topics.contains(name).then_some(now);
            asked.starts = at(&plan.start_offsets).or(asked.starts);
            asked.config = at(&plan.configs).or(asked.config);
            asked.records = at(&plan.records).or(asked.records);
        }
        self.sizes_asked = plan.log_dirs.then_some(now).or(self.sizes_asked);
        self.plan = read_plan(&self.asked, history, estimator, policy);
        let wanted = policy.sampling.read_sizes && !policy.hides_brokers();
        // Not before the topics' settings are known, which say what the sizes are to be compared with.
        let ready = !self.asked.is_empty();
        // A broker that joins is about to be given replicas, which takes knowing its room.
        let brokers_up = history.brokers.values().filter(|broker| broker.seen == now).count();
        let broker_joined = brokers_up > self.brokers_up;
        self.brokers_up = brokers_up;
        let is_due = self.sizes_asked.is_none_or(|at| now.is_in_later_slot(at, SIZES_EVERY));
        if wanted && ready && (is_due || broker_joined) {
            add_sizes(history, &mut self.plan);
        }
    }
}

/// Sizes are compared with the offsets that each log holds at that moment.
fn add_sizes(history: &History, plan: &mut ReadPlan) {
    plan.log_dirs = true;
    for (name, topic) in history.topics.iter().filter(|(_, topic)| topic.gone.is_none()) {
        plan.start_offsets.insert(name.clone());
        if topic.config.is_some_and(|config| config.local_retention().is_some()) {
            plan.local_start_offsets.insert(name.clone());
        }
    }
}

fn read_plan(
    asked: &BTreeMap<Name, Asked>,
    history: &History,
    estimator: &Estimator,
    policy: &Policy,
) -> ReadPlan {
    let now = history.clock.now;
    let window = policy.advice.peak_window.as_secs_f64();
    let skipped = history.groups.iter().filter(|(_, group)| can_wait(group, now));
    let mut plan = ReadPlan {
        skip_groups: skipped.map(|(name, _)| name.clone()).collect(),
        ..ReadPlan::default()
    };
    if policy.service.is_some_and(|service| !service.lists_empty_groups()) {
        let present = history.groups.iter().filter(|(_, group)| group.gone.is_none());
        plan.follow_groups = present.map(|(name, _)| name.clone()).collect();
    }
    // By slots, so that all topics fall due together and share their requests.
    let is_due =
        |last: Option<HistoryTime>, every| last.is_none_or(|at| now.is_in_later_slot(at, every));
    for (name, topic) in history.topics.iter().filter(|(_, topic)| topic.gone.is_none()) {
        let last = asked.get(name).copied().unwrap_or_default();
        if is_due(last.starts, STARTS_EVERY.min(window)) {
            plan.start_offsets.insert(name.clone());
        }
        if is_due(last.config, CONFIGS_EVERY) {
            plan.configs.insert(name.clone());
        }
        if policy.sampling.read_records
            && plan.records.len() < RECORD_TOPICS
            && is_due(last.records, RECORDS_EVERY)
            && topic.ends.iter().any(|end| *end > Some(0))
        {
            plan.records.insert(name.clone());
        }
    }
    let mut live = Vec::new();
    for (name, group) in
        history.groups.iter().filter(|(_, group)| group.gone.is_none() && group.seen_alive)
    {
        let workers = estimator.groups.get(name).map_or(&[][..], |cost| &cost.workers);
        add_extra_offsets(group, workers, &history.topics, window, &mut plan);
        if is_lately_alive(group) {
            live.push(name.clone());
        }
    }
    ReadPlan { live_groups: live.into_iter().collect(), ..plan }
}

fn can_wait(group: &GroupHistory, now: HistoryTime) -> bool {
    let Some(read) = group.read.filter(|_| group.members.is_empty()) else { return false };
    !is_lately_alive(group) && now - read.time < (group.dormant * DORMANT_SHARE).min(DORMANT_EVERY)
}

/// The listing does not show when a group that runs without members is back, so that one counts for longer.
fn is_lately_alive(group: &GroupHistory) -> bool {
    group.seen_alive && group.dormant < if group.subscribes { DORMANT_EVERY } else { 8.0 * DAY }
}

/// Asks for the offsets that tell a stall from an open transaction, and work from deletion.
fn add_extra_offsets(
    group: &GroupHistory,
    workers: &[Worker],
    topics: &BTreeMap<Name, TopicHistory>,
    window: Seconds,
    plan: &mut ReadPlan,
) {
    let running = !group.members.is_empty() || !group.subscribes;
    let behind: Vec<_> = workers.iter().filter(|worker| worker.backlog.running()).collect();
    for (name, subscription) in group.reads() {
        let paused = subscription
            .waits
            .iter()
            .any(|wait| f64::from(wait.seconds) >= SUSPICIOUS_PAUSE * window);
        let backlogged = behind.iter().any(|worker| worker.id.assignment.contains_key(name));
        if !(running && (paused || backlogged)) {
            continue;
        }
        let Some(topic) = topics.get(name).filter(|topic| topic.gone.is_none()) else {
            continue;
        };
        plan.stable_offsets.insert(name.clone());
        let near_start = |(partition, lag): (usize, Option<u64>)| {
            let retained = topic.end(partition)?.saturating_sub(topic.start(partition)?);
            Some(lag? as f64 >= NEAR_START * retained as f64)
        };
        if backlogged
            && subscription.lags(topic).enumerate().filter_map(near_start).any(|near| near)
        {
            plan.start_offsets.insert(name.clone());
        }
    }
}
