//! How each group takes over a topic's new partitions, and what it may skip in doing so.
//!
//! A consumer with `auto.offset.reset=latest` begins a new partition at its end. That setting can't be
//! seen, so every message that arrives before the group has an offset or a member there is at risk.

use std::collections::BTreeMap;
use std::ops::Range;

use super::usual::Usual;
use crate::model::facts::Facts;
use crate::model::observation::{GroupSample, GroupState, Reading, Sample};
use crate::model::time::{MINUTE, Seconds, Time};
use crate::model::verdict::{ResizeFacts, Skipped, SkippedRange, Unowned};
use crate::model::{Name, NameMap};

/// Java's `metadata.max.age.ms` and librdkafka's `topic.metadata.refresh.interval.ms`, by default.
pub const METADATA_AGE: Seconds = 5.0 * MINUTE;
/// A skip is certain if reading the messages would have taken this many times as long as the group had.
const TOO_SLOW: f64 = 2.0;

/// The partitions that a topic has lately got.
#[derive(Debug, Clone, Default)]
pub struct Growth {
    pub time: Time,
    /// The partition counts before and after the latest growth.
    pub from: u32,
    pub to: u32,
    /// The messages on the partitions that it added.
    pub messages: u64,
    /// By group, and then by partition. A partition that was taken over safely has no entry.
    pub handovers: BTreeMap<Name, BTreeMap<u32, Handover>>,
}

/// One group on one new partition.
#[derive(Debug, Clone, Copy, Default)]
pub struct Handover {
    /// The partition's end offset, as last read.
    pub end: i64,
    /// The messages that surely came before the group had the partition.
    pub unowned_messages: i64,
    /// When the group was last seen without it.
    pub unowned_at: Time,
    pub owned: bool,
    /// As far as was seen, messages may have come before the group had the partition.
    pub at_risk: bool,
    /// The offset before which messages may have been skipped, and when that was first seen.
    pub began: Option<(i64, Time)>,
    /// `began` is a commit, and not a guess from the lack of one.
    pub committed: bool,
}

/// What one read shows of a handover.
#[derive(Debug, PartialEq, Eq)]
enum Progress {
    Open,
    Safe,
    /// The group read messages that came before it had the partition, so it starts at the beginning.
    ReadsFromStart,
}

impl Growth {
    pub fn add<'a>(
        &mut self,
        added: Range<u32>,
        groups: impl Iterator<Item = &'a Name>,
        now: Time,
        watched: bool,
    ) {
        let handover = Handover { unowned_at: now, at_risk: watched, ..Handover::default() };
        for group in groups {
            let partitions = self.handovers.entry(group.clone()).or_default();
            partitions.extend(added.clone().map(|partition| (partition, handover)));
        }
        self.time = now;
        (self.from, self.to, self.messages) = (added.start, added.end, 0);
    }

    pub fn is_being_discovered(&self, now: Time) -> bool {
        (0.0..METADATA_AGE).contains(&(now - self.time))
    }

    pub fn learn(&mut self, topic: &Name, sample: &Sample, window: Seconds) {
        let Some(Reading::Read(read)) = sample.topics.get(topic) else { return };
        let end_of = |partition: u32| read.end.get(partition as usize).copied().flatten();
        let ends = (self.from..self.to).filter_map(end_of).map(i64::unsigned_abs);
        self.messages = ends.fold(0, u64::saturating_add);
        self.handovers.retain(|name, partitions| {
            let group = match sample.groups.get(name) {
                Some(Reading::Read(group)) => Some(&**group),
                // It was left out because it has no members, and nothing moves in it.
                Some(Reading::NotAsked) => None,
                Some(Reading::Failed) => return true,
                None => return sample.groups_incomplete,
            };
            let mut reads_from_start = false;
            partitions.retain(|partition, handover| {
                let Some(end) = end_of(*partition) else { return true };
                let read = Read::of(group, topic, *partition, end, sample.time);
                let progress = handover.learn(read, window);
                reads_from_start |= progress == Progress::ReadsFromStart;
                progress == Progress::Open
            });
            !reads_from_start && !partitions.is_empty()
        });
    }

    /// `before` has the groups' figures from before the growth.
    pub fn facts(&self, topic: &Name, facts: &Facts, before: &NameMap<Usual>) -> ResizeFacts {
        let mut found =
            ResizeFacts { on_new_partitions: Some(self.messages), ..ResizeFacts::default() };
        for (name, handovers) in &self.handovers {
            let Some(group) = facts.groups.get(name) else { continue };
            let matters =
                !group.is_passing() && !group.abandoned && group.topics.contains_key(topic);
            // Consumers that assign themselves partitions can't be seen to own any.
            if matters && !group.assigns_itself {
                found.unowned.extend(unowned(name, handovers));
                let least_time = before.get(name).and_then(|it| it.least_processing_seconds);
                found.skipped.extend(skipped(name, handovers, least_time, group.workers));
            }
        }
        found
    }
}

/// What a sample shows of one group on one partition.
#[derive(Debug, Clone, Copy)]
struct Read {
    time: Time,
    end: i64,
    committed: Option<i64>,
    /// `None` during a rebalance, in which members may read without being listed.
    owned: Option<bool>,
}

impl Read {
    fn of(group: Option<&GroupSample>, topic: &Name, partition: u32, end: i64, time: Time) -> Read {
        let Some(group) = group else {
            return Read { time, end, committed: None, owned: Some(false) };
        };
        let commits = group.committed.get(topic);
        let committed = commits.and_then(|all| all.get(partition as usize).copied().flatten());
        let mut assigned = group.members.values().filter_map(|it| it.assignment.get(topic));
        let owned = assigned.any(|partitions| partitions.contains(&partition));
        let is_known = owned || group.state != GroupState::Rebalancing;
        Read { time, end, committed, owned: is_known.then_some(owned) }
    }
}

impl Handover {
    fn learn(&mut self, read: Read, window: Seconds) -> Progress {
        // End offsets are read after the groups, so only the last sample's are surely older.
        let earlier_end = std::mem::replace(&mut self.end, read.end);
        match (read.committed, read.owned) {
            (Some(offset), _) => return self.learn_commit(offset, read.time),
            _ if self.committed => {}
            (None, Some(false)) => {
                (self.unowned_messages, self.unowned_at) = (earlier_end, read.time);
                (self.owned, self.at_risk, self.began) = (false, true, None);
            }
            (None, Some(true)) => {
                self.owned = true;
                // A member that has the partition while it is empty begins at 0, whatever its settings.
                self.at_risk &= read.end > 0;
                // librdkafka commits nothing on a partition until it has been handed a message.
                if self.unowned_messages > 0 && read.time - self.unowned_at > window {
                    self.began = Some((read.end, read.time));
                }
            }
            (None, None) => {}
        }
        Progress::Open
    }

    fn learn_commit(&mut self, offset: i64, now: Time) -> Progress {
        if self.committed {
            let was_rewound = self.began.is_some_and(|(first, _)| offset < first);
            return if was_rewound { Progress::Safe } else { Progress::Open };
        }
        // Offset 0 may have been set from outside, so it shows nothing of the other partitions.
        if offset == 0 || !self.at_risk {
            return Progress::Safe;
        }
        if offset < self.unowned_messages {
            return Progress::ReadsFromStart;
        }
        (self.began, self.committed) = (Some((offset, now)), true);
        Progress::Open
    }
}

fn unowned(group: &Name, handovers: &BTreeMap<u32, Handover>) -> Option<Unowned> {
    let at_risk = || handovers.iter().filter(|(_, it)| !it.owned && it.began.is_none());
    let messages = at_risk().map(|(_, it)| it.end.unsigned_abs()).fold(0, u64::saturating_add);
    let partitions = at_risk().map(|(partition, _)| *partition).collect();
    (messages > 0).then(|| Unowned { group: group.clone(), partitions, messages })
}

/// `least_time` is the lower bound of the group's time for a message.
fn skipped(
    group: &Name,
    handovers: &BTreeMap<u32, Handover>,
    least_time: Option<Seconds>,
    workers: Option<u32>,
) -> Option<Skipped> {
    let mut partitions = Vec::new();
    let (mut all_work, mut longest, mut certain) = (0.0, 0.0_f64, false);
    for (partition, handover) in handovers {
        let Some((before_offset, seen)) = handover.began else { continue };
        let unowned_messages = handover.unowned_messages;
        partitions.push(SkippedRange { partition: *partition, unowned_messages, before_offset });
        let had = seen - handover.unowned_at;
        if handover.committed && had > 0.0 {
            let work = unowned_messages as f64 * least_time.unwrap_or(0.0);
            certain |= work > TOO_SLOW * had;
            all_work += work;
            longest = longest.max(had);
        }
    }
    certain |= workers.is_some_and(|count| all_work / f64::from(count) > TOO_SLOW * longest);
    (!partitions.is_empty()).then(|| Skipped { group: group.clone(), certain, partitions })
}
