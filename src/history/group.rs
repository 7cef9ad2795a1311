//! What is remembered of one consumer group.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::backlog::Evidence;
use super::clock::Stamp;
use super::consumer::{Consumer, Step};
use super::cost::{Cost, Measured};
use super::episodes::{self, Pool};
use super::stretch::Stretch;
use super::topic::{PRESENT, TopicHistory, offset};
use super::worker::{Lap, View, Worker};
use super::{Context, crew};
use crate::model::Name;
use crate::model::facts::Basis;
use crate::model::observation::{GroupSample, GroupState, Member};
use crate::model::policy::{GroupRule, Parallelism};
use crate::model::time::{DAY, Seconds, Time};

/// A group that has shown no life for this long is abandoned. It outlasts a weekend.
pub const ABANDONED: Seconds = 3.0 * DAY;
/// Finished episodes kept, newest first: hours of backlog for a small group, minutes for a large one.
const EPISODES: usize = 64;
/// Standard deviations allowed for in an upper bound. The lowest of thousands of laps is kept, so it
/// takes more than a single measurement needs.
const LAP_SIGMAS: f64 = 4.0;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GroupHistory {
    pub read: Option<Stamp>,
    /// The last sample that read the group, or left it out on purpose.
    pub accounted: Option<Stamp>,
    /// Since when it has been missing from the samples.
    pub gone: Option<Time>,
    pub state: GroupState,
    pub members: BTreeMap<Name, Member>,
    /// The most members within the last window, and when: a rolling restart is no shortage.
    pub most_members: (u32, Time),
    /// It has been seen with members or committing, and not just lying there.
    pub seen_alive: bool,
    /// It has been seen with members, so that without them it is not running.
    pub subscribes: bool,
    /// Watched seconds since it had a member or made a commit.
    pub dormant: Seconds,
    /// When partitions last changed hands, or lay without a member.
    pub reshuffled: Time,
    /// When the group last had no members, if it is one that has them.
    pub absent: Time,
    pub consumers: BTreeMap<Name, Consumer>,
    episodes: VecDeque<Stretch>,
    /// The latest backlog, if the workers divided it between topics.
    pub mix: Option<Pool>,
    #[serde(skip)]
    pub workers: Vec<Worker>,
    /// What the workers were worked out from, besides the members.
    #[serde(skip)]
    mustered: Option<(Parallelism, Option<u32>, usize)>,
    /// The members that the group last had, to tell a deploy by.
    #[serde(default)]
    last_members: Vec<Name>,
    /// When members were last replaced.
    #[serde(default)]
    deployed: Time,
}

impl GroupHistory {
    pub fn learn(
        &mut self,
        sample: &GroupSample,
        rule: &GroupRule,
        topics: &mut BTreeMap<Name, TopicHistory>,
        context: &Context,
    ) {
        let read = context.tick.stamp(sample.time);
        let last_read = self.read.replace(read);
        // Between two reads of a group that was left out on purpose, the cluster was still watched.
        let watched = context.tick.step(self.accounted.replace(read), read);
        let seconds = context.tick.step(last_read, read);
        self.gone = None;
        self.notice_life(sample, last_read.is_some(), watched.unwrap_or(0.0));

        let members = sample.members.len() as u32;
        if members >= self.most_members.0 || read.time - self.most_members.1 > context.window {
            self.most_members = (members, read.time);
        }

        if members == 0 && self.subscribes {
            self.absent = read.time;
        }
        if last_read.is_some() && self.members != sample.members {
            self.reshuffled = read.time;
        }

        let settled = |state| state != GroupState::Rebalancing;
        let gap = seconds.filter(|_| settled(self.state) && settled(sample.state));
        self.state = sample.state;
        let mut evidence = Evidence::default();
        self.update_workers(sample, rule, read.time, &mut evidence);
        self.update_topics(sample, topics);
        let view = View {
            tick: &context.tick,
            now: read.time,
            gap,
            committed: &sample.committed,
            topics,
            crew: self.workers.iter().map(|worker| worker.threads).sum(),
            shortest_lap: PRESENT * context.window,
        };
        let (leapt, behind) = self.follow_workers(&view, &mut evidence);
        self.weigh(evidence);

        let (nothing, followed) = (Vec::new(), self.is_followed());
        for (name, consumer) in &mut self.consumers {
            let committed = sample.committed.get(name).unwrap_or(&nothing);
            let Some(topic) = topics.get_mut(name).filter(|_| followed) else {
                consumer.note(committed);
                continue;
            };
            let same_log =
                last_read.is_some_and(|last| topic.log_since <= last.time + context.interval / 2.0);
            let step = Step {
                now: read.time,
                seconds,
                same_log,
                leapt,
                caught_up: behind.is_empty(),
                anonymous: !self.subscribes,
            };
            consumer.follow(committed, topic, step, context.window);
        }
        self.excuse_waits(&behind);
    }

    /// The sample left the group out because nothing moves in it.
    pub fn pass_over(&mut self, topics: &mut BTreeMap<Name, TopicHistory>, context: &Context) {
        let now = context.tick.stamp(None);
        let watched = context.tick.step(self.accounted.replace(now), now).unwrap_or(0.0);
        self.dormant += watched;
        self.gone = None;
        let followed = self.is_followed();
        for (name, consumer) in self.consumers.iter_mut().filter(|_| followed) {
            let Some(topic) = topics.get_mut(name) else { continue };
            let step = Step {
                now: now.time,
                seconds: Some(watched).filter(|s| *s > 0.0),
                same_log: true,
                leapt: false,
                caught_up: false,
                anonymous: false,
            };
            consumer.follow(&consumer.committed.clone(), topic, step, context.window);
        }
    }

    /// The lag of a group that never ran, or is abandoned, has no trend worth keeping.
    fn is_followed(&self) -> bool {
        self.seen_alive && self.dormant < ABANDONED
    }

    fn notice_life(&mut self, sample: &GroupSample, read_before: bool, watched: Seconds) {
        let has_members = !sample.members.is_empty();
        let committed = read_before
            && sample.committed.iter().any(|(topic, offsets)| {
                let before =
                    self.consumers.get(topic).map_or(&[][..], |consumer| &consumer.committed);
                offsets.iter().enumerate().any(|(partition, new)| *new > offset(before, partition))
            });
        self.subscribes |= has_members;
        self.seen_alive |= has_members || committed;
        self.dormant = if has_members || committed { 0.0 } else { self.dormant + watched };
    }

    fn update_workers(
        &mut self,
        sample: &GroupSample,
        rule: &GroupRule,
        now: Time,
        evidence: &mut Evidence,
    ) {
        let commits = || sample.committed.values().flatten().flatten().count();
        let basis = (
            rule.parallelism,
            rule.consumers,
            if sample.members.is_empty() { commits() } else { 0 },
        );
        if self.members == sample.members && self.mustered == Some(basis) {
            return;
        }
        self.mustered = Some(basis);
        self.members.clone_from(&sample.members);
        crew::muster(&mut self.workers, sample, rule, evidence);
        if !sample.members.is_empty() {
            let before =
                std::mem::replace(&mut self.last_members, sample.members.keys().cloned().collect());
            if !before.is_empty() && before.iter().any(|id| !sample.members.contains_key(id)) {
                self.deployed = now;
                for consumer in self.consumers.values_mut() {
                    consumer.cost.deployed(now);
                    (consumer.study, consumer.probed) = (None, Time::default());
                }
            }
        }
    }

    /// A group reads the topics that it has commits on, and those that its members are assigned.
    fn update_topics(&mut self, sample: &GroupSample, topics: &BTreeMap<Name, TopicHistory>) {
        let has_commits = |topic: &Name| {
            sample.committed.get(topic).is_some_and(|o| o.iter().any(Option::is_some))
        };
        let assigned = |topic: &Name| {
            sample.members.values().any(|member| member.assignment.contains_key(topic))
        };
        self.consumers.retain(|topic, _| {
            topics.contains_key(topic) && (has_commits(topic) || assigned(topic))
        });
        let assignments = sample.members.values().flat_map(|member| member.assignment.keys());
        for topic in sample.committed.keys().filter(|topic| has_commits(topic)).chain(assignments) {
            if !self.consumers.contains_key(topic)
                && let Some((name, _)) = topics.get_key_value(topic)
            {
                self.consumers.insert(name.clone(), Consumer::default());
            }
        }
    }

    /// Returns whether a worker leapt, and which workers are behind.
    fn follow_workers(&mut self, view: &View, evidence: &mut Evidence) -> (bool, Vec<usize>) {
        let (mut leapt, mut behind) = (false, Vec::new());
        for index in 0..self.workers.len() {
            let outcome = self.workers[index].step(view, evidence);
            leapt |= outcome.leapt;
            behind.extend(outcome.behind.then_some(index));
            if let Some((strides, since)) = outcome.strides {
                self.each_bound(&strides, |cost, upper| cost.rule_out(upper, since));
            }
            if let Some(laps) = outcome.laps {
                self.each_bound(&laps, |cost, upper| {
                    cost.add(Measured::at_most(upper, Basis::Bound, view.now))
                });
                self.mix.take_if(|mix| laps.iter().all(|lap| mix.ruled_out_by(lap)));
            }
        }
        (leapt, behind)
    }

    /// A worker that did n messages in s seconds needs at most s / n for one.
    fn each_bound(&mut self, laps: &[Lap; 2], apply: impl Fn(&mut Cost, Seconds)) {
        for (topic, _) in &laps[0].work.0 {
            let bound = |lap: &Lap| {
                let messages = lap.work.of(topic);
                lap.seconds / messages * (1.0 + LAP_SIGMAS / messages.sqrt())
            };
            let upper = bound(&laps[0]).max(bound(&laps[1]));
            if let Some(consumer) = self.consumers.get_mut(topic).filter(|_| upper.is_finite()) {
                apply(&mut consumer.cost, upper);
            }
        }
    }

    fn weigh(&mut self, evidence: Evidence) {
        for episode in episodes::usable(evidence.closed.iter()).into_iter().rev() {
            self.episodes.push_front(episode.clone());
        }
        self.episodes.truncate(EPISODES);
        // New members may run other code. What the old ones showed stands until theirs says something.
        self.episodes.retain(|episode| episode.end >= self.deployed);
        if !evidence.grew {
            return;
        }
        let open = self.workers.iter().filter_map(|worker| worker.backlog.open());
        let all = episodes::usable(open.chain(&self.episodes));
        let shared = self.workers.iter().any(|worker| worker.assignment.len() > 1);
        self.mix = episodes::latest_mix(&all).or(self.mix.take()).filter(|_| shared);
        for (topic, measured) in episodes::measure(&all) {
            if let Some(consumer) = self.consumers.get_mut(&topic) {
                consumer.cost.add(measured);
            }
        }
    }

    /// Clients drain their partitions one at a time, so those of a busy worker wait their turn.
    fn excuse_waits(&mut self, behind: &[usize]) {
        for (topic, partitions) in behind.iter().flat_map(|index| &self.workers[*index].assignment)
        {
            let Some(consumer) = self.consumers.get_mut(topic) else { continue };
            for partition in partitions {
                if let Some(wait) = consumer.waits.get_mut(*partition as usize) {
                    wait.seconds = 0.0;
                }
            }
        }
    }
}
