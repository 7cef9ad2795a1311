//! Keeps a record of messages that retention deleted before a group had read them.
//!
//! A client that has been overtaken jumps to the start or the end of the log within seconds, and its
//! offsets then look healthy. So the jump itself is the evidence.

use super::clock::HistoryTime;
use super::topic::{TopicHistory, offset};
use super::wait::MARKER;
use crate::model::Offsets;
use crate::model::time::{DAY, MINUTE, Seconds};

/// How long a loss stays on record.
const KEPT_FOR: Seconds = DAY;
/// A reader that deletes what it has read leaves less than this much traffic behind its commit.
const ROOM: Seconds = 15.0 * MINUTE;

#[derive(Debug, Default)]
pub struct Losses {
    /// The log's start has been seen to move far behind the group's commits: so retention moves it, and
    /// not the group itself, as Kafka Streams does.
    pub trimmed_by_retention: bool,
    /// Boxed, since these are rare and dead groups are many.
    pub latest: Option<Box<Jump>>,
    /// They wait for the next read of the start offsets.
    pub unchecked: Box<[CommitJump]>,
}

/// So many messages that a group passed over, or went back by.
#[derive(Debug, Clone, Copy)]
pub struct Jump {
    pub at: HistoryTime,
    pub messages: u64,
}

/// A commit that moved much further than the group's commits do, or came after a long wait.
#[derive(Debug, Clone, Copy)]
pub struct CommitJump {
    pub at: HistoryTime,
    pub partition: usize,
    pub from: i64,
    pub to: i64,
    /// The start was already known to have passed `from`.
    pub overtaken: bool,
}

impl Losses {
    pub fn learn(
        &mut self,
        jumps: &[CommitJump],
        committed: &Offsets,
        topic: &TopicHistory,
        now: HistoryTime,
    ) {
        self.trimmed_by_retention =
            self.trimmed_by_retention || is_trimmed_far_behind(committed, topic);
        self.latest.take_if(|loss| now - loss.at >= KEPT_FOR);
        let suspects = jumps.iter().filter(|jump| jump.overtaken || self.trimmed_by_retention);
        let starts_read = topic.starts.as_ref().map(|(read, _)| *read);
        let (mut lost, mut unchecked) = (0_u64, Vec::new());
        for jump in self.unchecked.iter().chain(suspects) {
            match jump.messages_lost(topic) {
                Some(messages) => lost = lost.saturating_add(messages),
                None if starts_read < Some(jump.at) && jump.began_near_start(topic) => {
                    unchecked.push(*jump)
                }
                None => {}
            }
        }
        // A group can jump only once from where it was, so this stays bounded if starts can't be read.
        unchecked.truncate(topic.ends.len());
        self.unchecked = unchecked.into();
        if lost > 0 {
            let earlier = self.latest.as_ref().map_or(0, |loss| loss.messages);
            self.latest = Some(Box::new(Jump { at: now, messages: earlier.saturating_add(lost) }));
        }
    }
}

impl CommitJump {
    /// What was deleted, and what the client then skipped if it went to the end.
    fn messages_lost(&self, topic: &TopicHistory) -> Option<u64> {
        let start = topic.start(self.partition)?;
        let deleted = u64::try_from(start.saturating_sub(self.from)).ok()?;
        let jumped = self.to.abs_diff(self.from);
        let went_to_the_end = topic.lag(self.partition, self.to)? < jumped / 10;
        (deleted > MARKER + 1).then(|| if went_to_the_end { jumped } else { deleted.min(jumped) })
    }

    fn began_near_start(&self, topic: &TopicHistory) -> bool {
        let room = topic.start(self.partition).map(|start| self.from.abs_diff(start));
        room.is_some_and(|room| room < self.to.abs_diff(self.from))
    }
}

fn is_trimmed_far_behind(committed: &Offsets, topic: &TopicHistory) -> bool {
    let Some(rate) = topic.meter.total().rate() else { return false };
    let room = ROOM * rate / topic.ends.len() as f64;
    topic.trims.just_now().any(|partition| {
        let both = offset(committed, partition).zip(topic.start(partition));
        both.is_some_and(|(committed, start)| committed.saturating_sub(start) as f64 > room)
    })
}
