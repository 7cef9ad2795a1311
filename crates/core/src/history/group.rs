//! What is remembered of one consumer group.

use super::clock::{HistoryTime, Stamp};
use super::context::SampleContext;
use super::rebalances::Rebalances;
use super::subscription::{Followed, Lag, SinceLastRead, Subscription};
use super::topic::{Topics, offset, with_own_names};
use super::usual::{SHORT_WAIT, Sighting, Usual};
use crate::model::client_id::JavaClientId;
use crate::model::more_consumers::LONGEST_TEST;
use crate::model::observation::{GroupSample, GroupState, GroupType, Member};
use crate::model::time::{DAY, Seconds, Time};
use crate::model::usual::Pause;
use crate::model::{BrokerId, Name, NameMap, Offsets};

/// A group that commits so often without members now assigns itself partitions, or has moved to a
/// protocol whose members the source can't see. Fewer may be a last commit, and resets of its offsets.
const MEMBERLESS_COMMITS: u32 = 5;
/// A group that has been started so often just as messages came is scaled to zero between them.
const WAKE_UPS: u32 = 2;
/// Kafka's own tools name their groups so.
const TOOLS: [&str; 4] =
    ["console-consumer-", "console-share-consumer", "perf-consumer-", "perf-share-consumer"];

pub fn is_tool(group: &str) -> bool {
    TOOLS.iter().any(|prefix| group.starts_with(prefix))
}

#[derive(Debug, Default)]
pub struct GroupHistory {
    pub read: Option<Stamp>,
    /// The last sample that read the group, or left it out on purpose.
    pub accounted: Option<Stamp>,
    /// Since when it has been missing from the samples.
    pub gone: Option<HistoryTime>,
    pub group_type: Option<GroupType>,
    pub coordinator: Option<BrokerId>,
    pub state: GroupState,
    pub members: NameMap<Member>,
    /// The most members within the last window, and when: a rolling restart is no shortage.
    pub most_members: (u32, HistoryTime),
    /// It has been seen with members or committing, and not just lying there.
    pub seen_alive: bool,
    /// It has been seen with members, so that without them it is not running.
    pub subscribes: bool,
    /// Reads that have found new commits, since it last had members or rested.
    pub memberless_commits: u32,
    /// Watched seconds since it had a member or made a commit.
    pub dormant: Seconds,
    /// When partitions last changed hands, or lay without a member.
    pub reassigned: HistoryTime,
    /// When the group last had no members, if it is one that has them.
    pub absent: HistoryTime,
    /// By topic.
    pub subscriptions: NameMap<Subscription>,
    /// The ids of the members that the group last had, kept while it is empty.
    pub last_members: Vec<Name>,
    /// When a member last left or was replaced, as in a deploy.
    pub member_left: HistoryTime,
    /// When those of `last_members` joined that came while the group was watched.
    pub joined: NameMap<HistoryTime>,
    /// It was there before it was watched, and may have been running for months.
    pub found_running: bool,
    /// `None` until it has been seen alive. Boxed, since dead groups are many.
    pub usual: Option<Box<Usual>>,
    /// When it was first seen alive, or came back after it had been replaced.
    pub started: Time,
    /// The group that has taken its place.
    pub successor: Option<Name>,
    pub rebalances: Rebalances,
}

/// A read of a group, once its members and subscriptions are up to date.
pub struct GroupRead<'a> {
    pub name: &'a Name,
    pub history: &'a GroupHistory,
    pub sample: &'a GroupSample,
    pub topics: &'a Topics,
    pub context: &'a SampleContext<'a>,
    pub now: HistoryTime,
    /// Seconds since the last read. `None` after a gap or a rebalance.
    pub gap: Option<Seconds>,
    pub members_changed: bool,
}

/// What the estimator saw the group's workers do, without which lag and pauses would be misread.
#[derive(Debug, Default)]
pub struct Activity {
    /// A worker's offsets moved faster than it can work.
    pub leapt: bool,
    /// Some worker committed, and still has work.
    pub behind: bool,
    /// The topics and partitions on which such a worker did not commit. Clients drain their partitions
    /// one at a time, so these are not stuck.
    pub awaiting_turn: Vec<(Name, u32)>,
}

impl GroupHistory {
    /// Adds its lag on each topic to `lags`.
    pub fn learn(
        &mut self,
        (name, sample): (&Name, &GroupSample),
        topics: &Topics,
        context: &SampleContext,
        estimate: &mut impl FnMut(&GroupRead) -> Activity,
        lags: &mut Vec<(Name, Lag)>,
    ) {
        let read = context.tick.stamp(sample.time);
        let (last_read, now) = (self.read.replace(read), read.time);
        // Between two reads of a group that was left out on purpose, the cluster was still watched.
        let watched = context.tick.step(self.accounted.replace(read), read);
        let seconds = context.tick.step(last_read, read);
        self.gone = None;
        (self.group_type, self.coordinator) = (sample.group_type, sample.coordinator);
        let committed = last_read.is_some() && self.has_committed(sample);
        self.notice_life(sample, committed, watched.unwrap_or(0.0), context);

        // As of the last read, since a job's last commit may be seen only together with its leaving.
        let at_work = last_read.map_or(0.0, |last| last.time - self.absent);
        let members_changed =
            self.update_members(sample, topics, (now, last_read.is_some()), context.window);
        if members_changed && last_read.is_some() {
            self.reassigned = now;
        }
        let was_rebalancing = self.state == GroupState::Rebalancing;
        let is_rebalancing = sample.state == GroupState::Rebalancing;
        self.state = sample.state;
        if is_rebalancing || self.member_left == now {
            self.rebalances.note(now, context.window);
        }
        let has_promise = || {
            let rule = context.policy.group(name);
            rule.max_lag.is_some() || rule.max_pause.is_some()
        };
        let spans = (watched.unwrap_or(0.0), context.window);
        self.update_subscriptions(sample, topics, spans, has_promise);

        let gap = if was_rebalancing || is_rebalancing { None } else { seconds };
        let history = &*self;
        let activity = estimate(&GroupRead {
            name,
            history,
            sample,
            topics,
            context,
            now,
            gap,
            members_changed,
        });
        let step = SinceLastRead {
            now,
            // The time in which it was passed over has been counted already.
            seconds: seconds.and(watched),
            same_log_until: last_read.map(|last| last.time + context.interval / 2.0),
            leapt: activity.leapt,
            caught_up: !activity.behind,
            anonymous: !self.subscribes,
            at_work,
        };
        let followed = self.follow_commits(sample, topics, step, context);
        self.excuse_waits(&activity.awaiting_turn);
        self.excuse_waits(&self.held_for_a_test(now));
        self.learn_usual(&followed, topics, (committed, watched), context);
        if self.is_charted(name, context) {
            lags.extend(followed.into_iter().map(|(topic, it)| (topic, it.lag)));
        }
    }

    fn follow_commits(
        &mut self,
        sample: &GroupSample,
        topics: &Topics,
        step: SinceLastRead,
        context: &SampleContext,
    ) -> Vec<(Name, Followed)> {
        let mut followed = Vec::new();
        let no_commits = Offsets::new();
        for (name, subscription) in self.subscriptions.iter_mut() {
            let committed = sample.committed.get(name).unwrap_or(&no_commits);
            let Some(topic) = topics.get(name).filter(|topic| topic.gone.is_none()) else {
                continue;
            };
            if topic.read_in(&context.tick) {
                subscription.check_against_ends(committed, topic);
            }
            if !self.seen_alive || subscription.left {
                subscription.note(committed);
                continue;
            }
            followed
                .push((name.clone(), subscription.follow(committed, topic, step, context.window)));
        }
        followed
    }

    fn learn_usual(
        &mut self,
        followed: &[(Name, Followed)],
        topics: &Topics,
        (committed, watched): (bool, Option<Seconds>),
        context: &SampleContext,
    ) {
        let followed = || followed.iter().map(|(_, followed)| followed);
        let seen = Sighting {
            now: context.tick.wall,
            watched,
            has_members: !self.members.is_empty(),
            committed,
            dormant: self.dormant,
            longest_served: followed().map(|it| it.longest_served).fold(0.0, f64::max),
            longest_waiting: self.reads().map(|(_, it)| it.longest_wait()).fold(0.0, f64::max),
            is_stuck: (self.reads())
                .filter_map(|(name, it)| Some((it, topics.get(name)?)))
                .any(|(it, topic)| it.has_a_stuck_partition(topic, context.window)),
            messages: followed().filter_map(|it| it.lag.messages).fold(0, u64::saturating_add),
            age: followed().map(|it| it.lag.age).fold(0.0, f64::max),
        };
        if !committed {
            self.check_imported_wait(seen.now);
        }
        let Some(usual) = &mut self.usual else { return };
        let ended = usual.learn(seen, context.window);
        if context.tick.now - self.absent > DAY {
            usual.returns = 0;
        }
        // Messages pile up between two runs, so that time is no part of a partition's wait.
        let is_between_runs =
            |pause: &Pause| pause.away && (self.subscribes || pause.waited() > SHORT_WAIT);
        if let Some(pause) = ended.filter(is_between_runs) {
            let waits = self.subscriptions.values_mut().flat_map(|it| it.waits.iter_mut());
            waits.for_each(|wait| wait.seconds = (wait.seconds - pause.seconds() as f32).max(0.0));
        }
    }

    /// Whether its members keep leaving and coming back, without letting messages wait for long.
    pub fn scales_to_zero(&self) -> bool {
        let is_prompt = |usual: &Usual| {
            let after_a_wait = usual.pauses.iter().filter(|pause| pause.away).count() as u32;
            usual.returns >= after_a_wait + WAKE_UPS
        };
        self.subscribes && self.usual.as_deref().is_some_and(is_prompt)
    }

    /// The partitions of stand-ins, unless these have outstayed any test.
    fn held_for_a_test(&self, now: HistoryTime) -> Vec<(Name, u32)> {
        let mut held = Vec::new();
        for (id, member) in self.members.iter().filter(|(_, member)| member.is_stand_in()) {
            if self.joined.get(id).is_some_and(|joined| now - *joined <= LONGEST_TEST) {
                for (topic, partitions) in &member.assignment {
                    held.extend(partitions.iter().map(|partition| (topic.clone(), *partition)));
                }
            }
        }
        held
    }

    /// A partition that waits its turn behind others of the same worker, or for a test, is not stuck.
    fn excuse_waits(&mut self, awaiting_turn: &[(Name, u32)]) {
        for (topic, partition) in awaiting_turn {
            if let Some(subscription) = self.subscriptions.get_mut(topic)
                && let Some(wait) = subscription.waits.get_mut(*partition as usize)
            {
                wait.seconds = 0.0;
            }
        }
    }

    /// The subscriptions that it has not left.
    pub fn reads(&self) -> impl Iterator<Item = (&Name, &Subscription)> {
        self.subscriptions.iter().filter(|(_, subscription)| !subscription.left)
    }

    pub fn is_share_group(&self) -> bool {
        self.group_type == Some(GroupType::Share)
    }

    /// The Java client commits only what a poll has been through with, where librdkafka commits a message
    /// as it hands it over. Its default client ids give it away.
    pub fn commits_when_done(&self, name: &str) -> bool {
        let is_java = |id| JavaClientId::parse(id).is_some_and(|id| id.is_default_in(name));
        self.members.values().all(|member| member.client_id.as_deref().is_some_and(is_java))
            && !self.members.is_empty()
    }

    /// The sample left the group out because nothing moves in it.
    pub fn pass_over(
        &mut self,
        name: &str,
        topics: &Topics,
        context: &SampleContext,
        lags: &mut Vec<(Name, Lag)>,
    ) {
        let now = context.tick.stamp(None);
        let watched = context.tick.step(self.accounted.replace(now), now);
        self.dormant += watched.unwrap_or(0.0);
        self.gone = None;
        if !self.seen_alive {
            return;
        }
        let mut followed = Vec::new();
        for (name, subscription) in self.subscriptions.iter_mut().filter(|(_, it)| !it.left) {
            let Some(topic) = topics.get(name) else { continue };
            let step = SinceLastRead {
                now: now.time,
                seconds: watched,
                same_log_until: Some(topic.log_since),
                leapt: false,
                caught_up: false,
                anonymous: false,
                at_work: 0.0,
            };
            let unchanged = subscription.committed.clone();
            followed
                .push((name.clone(), subscription.follow(&unchanged, topic, step, context.window)));
        }
        self.learn_usual(&followed, topics, (false, watched), context);
        if self.is_charted(name, context) {
            lags.extend(followed.into_iter().map(|(topic, it)| (topic, it.lag)));
        }
    }

    /// What a passing reader or a replaced group left behind is nobody's lag.
    fn is_charted(&self, name: &str, context: &SampleContext) -> bool {
        let is_newcomer = self.usual.as_ref().is_none_or(|usual| usual.is_newcomer(context.window));
        self.dormant < context.window || !(is_tool(name) || is_newcomer || self.successor.is_some())
    }

    fn has_committed(&self, sample: &GroupSample) -> bool {
        sample.committed.iter().any(|(topic, offsets)| {
            let before = self.subscriptions.get(topic).map_or(&[][..], |known| &known.committed);
            offsets.iter().enumerate().any(|(partition, new)| *new > offset(before, partition))
        })
    }

    fn notice_life(
        &mut self,
        sample: &GroupSample,
        committed: bool,
        watched: Seconds,
        context: &SampleContext,
    ) {
        let has_members = !sample.members.is_empty();
        if has_members || self.dormant >= context.window {
            self.memberless_commits = 0;
        }
        self.memberless_commits =
            self.memberless_commits.saturating_add(u32::from(committed && !has_members));
        self.subscribes =
            has_members || (self.subscribes && self.memberless_commits < MEMBERLESS_COMMITS);
        if !has_members && !committed {
            self.dormant += watched;
            return;
        }
        let was_lying_there = std::mem::take(&mut self.dormant) >= context.window;
        self.seen_alive = true;
        if self.successor.take().is_some() || self.usual.is_none() {
            self.started = context.tick.wall;
        }
        let found_running = self.found_running && !was_lying_there;
        self.usual.get_or_insert_with(|| Box::new(Usual::new(context.tick.wall, found_running)));
    }

    /// Returns whether the members or their assignments have changed.
    fn update_members(
        &mut self,
        sample: &GroupSample,
        topics: &Topics,
        (now, was_read_before): (HistoryTime, bool),
        window: Seconds,
    ) -> bool {
        let is_same = self.members == sample.members;
        if !is_same {
            self.note_last_readers(sample, window);
        }
        let count = sample.members.len() as u32;
        if count >= self.most_members.0 || now - self.most_members.1 > window {
            self.most_members = (count, now);
        }
        if count == 0 && self.subscribes {
            self.absent = now;
        }
        if count > 0 && !sample.members.keys().eq(&self.last_members) {
            if self.last_members.iter().any(|id| !sample.members.contains_key(id)) {
                self.member_left = now;
            }
            let joined = |id: &Name| match self.last_members.binary_search(id) {
                Ok(_) => Some((id.clone(), *self.joined.get(id)?)),
                Err(_) if was_read_before => Some((id.clone(), now)),
                Err(_) => None,
            };
            self.joined = sample.members.keys().filter_map(joined).collect();
            self.last_members = sample.members.keys().cloned().collect();
        }
        if is_same {
            return false;
        }
        let before = self.members.iter().map(|(id, member)| (id, &member.assignment));
        let changed = before.ne(sample.members.iter().map(|(id, member)| (id, &member.assignment)));
        let keep = |_: &Name, member: Member| Member {
            assignment: with_own_names(member.assignment, topics),
            ..member
        };
        self.members = sample.members.clone().map(keep);
        changed
    }
}
