//! Finds each group's deepest backlog in coarse samples, and measures it from the scrapes around it.

use std::collections::BTreeMap;

use anyhow::Result;
use partwise_core::cost::Estimator;
use partwise_core::cost::measured::{Kind, Measured};
use partwise_core::history::History;
use partwise_core::model::Name;
use partwise_core::model::observation::{Observation, Reading, Sample};
use partwise_core::model::policy::{Parallelism, Policy};
use partwise_core::model::time::{DAY, MINUTE, Seconds, Time};
use partwise_core::pipeline::Pipeline;
use partwise_sources::prometheus::api::Api;
use partwise_sources::prometheus::offsets::{Offsets, OneGroup};

use super::summary::Summary;

/// A backlog is worth reading if it is this far above the group's least lag, in traffic and in messages.
const DEEP_TRAFFIC: Seconds = 2.0 * MINUTE;
const DEEP_MESSAGES: f64 = 100.0;
/// What is read around its deepest point: how it grew, and how it drained.
const BEFORE: Seconds = 30.0 * MINUTE;
const AFTER: Seconds = 45.0 * MINUTE;
/// Backlogs read for each day of history, at five queries each.
const A_DAY: f64 = 20.0;
/// The names of more topics would make a query too long.
const MOST_TOPICS: usize = 200;

#[derive(Default)]
pub struct Backlogs {
    /// When each group's backlog was last read. Those that have waited longest go first.
    read: BTreeMap<Name, Time>,
    /// By group and topic, until the survey has got to their time.
    measured: Vec<(Name, Name, Measured)>,
}

struct Backlog {
    group: Name,
    topics: Vec<Name>,
    deepest: Time,
    /// Seconds of traffic.
    depth: Seconds,
}

/// A group on a topic, in one sample.
struct Position {
    time: Time,
    /// Sums over the partitions that have a commit.
    committed: f64,
    end: f64,
    /// It is known how many workers the group has.
    staffed: bool,
}

impl Backlogs {
    /// Reads no scrape outside `within`.
    pub fn read(
        &mut self,
        api: &mut Api,
        offsets: &mut Offsets,
        policy: &Policy,
        samples: &[Sample],
        within: (Time, Time),
        summary: &mut Summary,
    ) -> Result<()> {
        let span = samples.first().zip(samples.last()).map_or(0.0, |(a, b)| b.time - a.time);
        let mut found = deepest(samples, policy);
        let waited = |backlog: &Backlog| self.read.get(&backlog.group).map_or(0.0, |time| time.0);
        found.sort_by(|a, b| waited(a).total_cmp(&waited(b)).then(b.depth.total_cmp(&a.depth)));
        let allowed = found.len().min((A_DAY * span / DAY).ceil() as usize);
        summary.backlogs_read += allowed;
        summary.backlogs_left_out += found.len() - allowed;
        for Backlog { group, topics, deepest, .. } in found.into_iter().take(allowed) {
            let (from, to) = (within.0.max(deepest - BEFORE), within.1.min(deepest + AFTER));
            let mut pipeline = Pipeline::new(policy.clone());
            let only = OneGroup { name: &group, topics: &topics };
            for sample in offsets.scraped_of(api, (from, to), only)? {
                pipeline.learn(&Observation::Sample(sample));
            }
            let costs = pipeline.memory().estimator.groups.get(&group);
            for (topic, cost) in costs.iter().flat_map(|costs| &costs.subscriptions) {
                let imported = |measured: &Measured| Measured { kind: Kind::Imported, ..*measured };
                self.measured.extend(
                    cost.measurements.iter().map(|m| (group.clone(), topic.clone(), imported(m))),
                );
            }
            self.read.insert(group, deepest);
        }
        Ok(())
    }

    /// Gives the estimator what was measured up to that time, so that later evidence can overrule it.
    pub fn hand_over(&mut self, time: Time, estimator: &mut Estimator, history: &History) {
        let time = history.clock.shift().to_history(time);
        for (group, topic, measured) in self.measured.extract_if(.., |(.., m)| m.time <= time) {
            if let Some((costs, group)) =
                estimator.groups.get_mut(&group).zip(history.groups.get(&group))
            {
                costs.add(&topic, measured, group);
            }
        }
    }
}

fn deepest(samples: &[Sample], policy: &Policy) -> Vec<Backlog> {
    let backlog = |(group, topics): (&Name, BTreeMap<&Name, Vec<Position>>)| {
        let depths = topics.values().filter_map(|course| deepest_point(course));
        let (deepest, depth) = depths.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let topics: Vec<Name> = topics.into_keys().cloned().collect();
        (topics.len() <= MOST_TOPICS).then(|| Backlog {
            group: group.clone(),
            topics,
            deepest,
            depth,
        })
    };
    courses(samples, policy).into_iter().filter_map(backlog).collect()
}

/// By group and topic.
fn courses<'a>(
    samples: &'a [Sample],
    policy: &Policy,
) -> BTreeMap<&'a Name, BTreeMap<&'a Name, Vec<Position>>> {
    let mut courses: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
    for sample in samples {
        for (name, group) in
            sample.groups.iter().filter(|(name, _)| policy.sampling.includes_group(name))
        {
            let Reading::Read(group) = group else { continue };
            let declared = || {
                let rule = policy.group(name);
                rule.consumers.is_some() || rule.parallelism == Some(Parallelism::Partition)
            };
            let staffed = !group.members.is_empty() || declared();
            for (topic, committed) in &group.committed {
                let Some(Reading::Read(read)) = sample.topics.get(topic) else { continue };
                let both = committed.iter().zip(&read.end).filter_map(|(at, end)| at.zip(*end));
                let (committed, end) =
                    both.fold((0.0, 0.0), |sum, new| (sum.0 + new.0 as f64, sum.1 + new.1 as f64));
                let position = Position { time: sample.time, committed, end, staffed };
                courses.entry(name).or_default().entry(topic).or_default().push(position);
            }
        }
    }
    courses
}

/// The time and the depth of the largest lag that the group then worked on, if that is deep.
fn deepest_point(course: &[Position]) -> Option<(Time, Seconds)> {
    let lag = |position: &Position| position.end - position.committed;
    let least = course.iter().map(lag).reduce(f64::min)?;
    let worked_on = course.windows(2).filter_map(|pair| {
        let [now, next] = pair else { return None };
        let (excess, done) = (lag(now) - least, next.committed - now.committed);
        let traffic = (next.end - now.end).max(DEEP_MESSAGES) / (next.time - now.time);
        let worked = done > 0.0 && (now.staffed || next.staffed);
        (worked && excess >= DEEP_MESSAGES && excess >= DEEP_TRAFFIC * traffic)
            .then_some((now.time, excess, traffic))
    });
    worked_on
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(time, excess, traffic)| (time, excess / traffic))
}
