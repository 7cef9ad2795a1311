//! What is remembered of one consumer group.

use super::clock::{HistoryTime, Stamp};
use super::context::SampleContext;
use super::life::{Habit, Life, is_tool};
use super::rebalances::Rebalances;
use super::subscription::{Lag, SinceLastRead, Subscription};
use super::topic::{PRESENT, Topics, offset, own_name, with_own_names};
use crate::model::client_id::JavaClientId;
use crate::model::observation::{GroupSample, GroupState, GroupType, Member};
use crate::model::policy::{GroupRule, Parallelism};
use crate::model::time::Seconds;
use crate::model::{BrokerId, Name, NameMap, Offsets};

/// A group that commits so often without members now assigns itself partitions, or has moved to a
/// protocol whose members the source can't see. Fewer may be a last commit, and resets of its offsets.
const MEMBERLESS_COMMITS: u32 = 5;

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
    pub life: Life,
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

        let members_changed = self.update_members(sample, topics, now, context.window);
        if members_changed && last_read.is_some() {
            self.reassigned = now;
        }
        let was_rebalancing = self.state == GroupState::Rebalancing;
        let is_rebalancing = sample.state == GroupState::Rebalancing;
        self.state = sample.state;
        if is_rebalancing || self.member_left == now {
            self.rebalances.note(now, context.window);
        }
        self.update_subscriptions(sample, topics, watched.unwrap_or(0.0), context.window);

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
            seconds,
            same_log_until: last_read.map(|last| last.time + context.interval / 2.0),
            leapt: activity.leapt,
            caught_up: !activity.behind,
            anonymous: !self.subscribes,
        };
        self.follow_commits((name, sample), topics, step, context, lags);
        self.excuse_waits(&activity.awaiting_turn);
    }

    fn follow_commits(
        &mut self,
        (name, sample): (&Name, &GroupSample),
        topics: &Topics,
        step: SinceLastRead,
        context: &SampleContext,
        lags: &mut Vec<(Name, Lag)>,
    ) {
        let charted = self.is_charted(name, context);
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
            let lag = subscription.follow(committed, topic, step, context.window);
            if charted {
                lags.push((name.clone(), lag));
            }
        }
    }

    /// A partition that waits its turn behind others of the same worker is not stuck.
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

    /// sarama runs a goroutine for each partition, and its default client id gives it away. A member's
    /// id begins with its client id, and is still known while the group is empty.
    pub fn parallelism(&self, rule: &GroupRule) -> Parallelism {
        let client_ids = self.members.values().filter_map(|member| member.client_id.as_ref());
        let is_sarama = |id: &Name| id.split('-').next() == Some("sarama");
        let recognised = client_ids.chain(&self.last_members).any(is_sarama);
        rule.parallelism.or(recognised.then_some(Parallelism::Partition)).unwrap_or_default()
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
        let watched = context.tick.step(self.accounted.replace(now), now).unwrap_or(0.0);
        self.dormant += watched;
        self.gone = None;
        let (followed, charted) = (self.seen_alive, self.is_charted(name, context));
        for (name, subscription) in self.subscriptions.iter_mut() {
            let Some(topic) = topics.get(name).filter(|_| followed && !subscription.left) else {
                continue;
            };
            let step = SinceLastRead {
                now: now.time,
                seconds: Some(watched).filter(|s| *s > 0.0),
                same_log_until: Some(topic.log_since),
                leapt: false,
                caught_up: false,
                anonymous: false,
            };
            let lag =
                subscription.follow(&subscription.committed.clone(), topic, step, context.window);
            if charted {
                lags.push((name.clone(), lag));
            }
        }
    }

    /// What a passing reader left behind is nobody's lag.
    fn is_charted(&self, name: &str, context: &SampleContext) -> bool {
        self.dormant < context.window
            || !(is_tool(name)
                || matches!(self.life.habit(context.window), Habit::OneOff | Habit::Unseen))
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
        let rested = std::mem::take(&mut self.dormant) >= context.window;
        self.life.found_running &= self.seen_alive || !rested;
        self.seen_alive = true;
        // A group without members shows life only when it has work, so a quiet topic is no pause.
        let mut waits = self.subscriptions.values().flat_map(|subscription| &subscription.waits);
        let rested = rested
            && (self.subscribes
                || waits.any(|wait| f64::from(wait.seconds) >= context.window / 2.0));
        self.life.stir(context.tick.now, rested, committed);
    }

    /// Returns whether the members or their assignments have changed.
    fn update_members(
        &mut self,
        sample: &GroupSample,
        topics: &Topics,
        now: HistoryTime,
        window: Seconds,
    ) -> bool {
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
            self.last_members = sample.members.keys().cloned().collect();
        }
        if self.members == sample.members {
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

    /// A group reads the topics that it has commits on, and those that its members are assigned. It has
    /// left one once its members have settled on other topics. A topic that is out of sight keeps its
    /// subscriptions, and with them their costs.
    fn update_subscriptions(
        &mut self,
        sample: &GroupSample,
        topics: &Topics,
        watched: Seconds,
        window: Seconds,
    ) {
        let any_commit = |offsets: &Offsets| offsets.iter().any(Option::is_some);
        let members = sample.members.values();
        let mut assignments: Vec<&Name> = members.flat_map(|it| it.assignment.keys()).collect();
        assignments.sort();
        assignments.dedup();
        let settled = sample.state != GroupState::Rebalancing
            && sample.members.values().any(|member| !member.assignment.is_empty());
        self.subscriptions.retain(|name, subscription| {
            let Some(topic) = topics.get(name) else { return false };
            let (committed, assigned) =
                (sample.committed.get(name), assignments.binary_search(&name).is_ok());
            let moved = committed.is_some_and(|new| *new > subscription.committed);
            if assigned || (moved && !subscription.committed.is_empty()) {
                (subscription.left, subscription.unassigned) = (false, 0.0);
            } else if settled {
                subscription.unassigned += watched;
                subscription.left |= subscription.unassigned >= PRESENT * window;
            }
            // A group that crashes before its first commit is between two attempts most of the time.
            let between_attempts = !settled && !any_commit(&subscription.committed);
            committed.is_some_and(any_commit)
                || assigned
                || between_attempts
                || topic.gone.is_some()
        });
        let committed = sample.committed.iter().filter(|(_, offsets)| any_commit(offsets));
        for read in [committed.map(|(topic, _)| topic).collect(), assignments] {
            let new = read.into_iter().filter(|topic| !self.subscriptions.contains_key(topic));
            let new: Vec<Name> = new.filter_map(|topic| own_name(topics, topic)).collect();
            self.subscriptions
                .extend(new.into_iter().map(|topic| (topic, Subscription::default())));
        }
    }
}
