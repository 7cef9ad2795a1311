//! Remembers the size of each replica, and learns from it what a message takes on disk.
//!
//! Only the course of each disk's used space is saved: the first read after a restart gives the sizes
//! again, and the second the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::clock::HistoryTime;
use super::disk_use::DiskUse;
use super::topic::{TopicHistory, offset};
use crate::model::disk::{Limit, LogDir, OnDisk, Rise};
use crate::model::observation::{Reading, Sample, TopicSample};
use crate::model::replicas::ClusterReplicas;
use crate::model::time::{DAY, HOUR, MINUTE, Seconds};
use crate::model::{BrokerId, Name};

/// Sizes are read every five minutes. Those of a broker that misses three reads are forgotten.
const STALE_AFTER: Seconds = 18.0 * MINUTE;
/// Messages are larger or compress better at some hours, so their size is a mean over about this long.
const SIZE_MEMORY: Seconds = DAY;
/// Sizes are read a moment after offsets. With fewer messages, one in between would distort their size.
const FEWEST_MESSAGES: f64 = 20.0;

#[derive(Debug, Default)]
pub struct Disks {
    /// With the time at which they were read.
    brokers: BTreeMap<BrokerId, (HistoryTime, Arc<[LogDir]>)>,
    topics: BTreeMap<Name, Logs>,
    /// By broker and path.
    pub uses: BTreeMap<(BrokerId, Name), DiskUse>,
}

#[derive(Debug, Default)]
struct Logs {
    first_read: HistoryTime,
    read: HistoryTime,
    /// Each partition's log on its leader, at that read.
    leaders: Vec<Option<LeaderLog>>,
    bytes: Option<u64>,
    /// What the leaders have written, fading.
    written: Amount,
}

#[derive(Debug, Clone, Copy)]
struct LeaderLog {
    broker: BrokerId,
    bytes: u64,
    /// The first offset on the broker's own disk.
    first: Option<i64>,
    end: i64,
}

#[derive(Debug, Clone, Copy, Default)]
struct Amount {
    bytes: f64,
    messages: f64,
}

/// The bytes of a topic's replicas, by partition and broker.
type ReplicaSizes = BTreeMap<(u32, BrokerId), u64>;

impl Disks {
    pub fn learn(
        &mut self,
        sample: &Sample,
        topics: &BTreeMap<Name, TopicHistory>,
        cluster: &ClusterReplicas,
        now: HistoryTime,
    ) {
        self.brokers.retain(|_, (read, _)| now - *read < STALE_AFTER);
        let same_log = |name: &Name, logs: &Logs| {
            topics
                .get(name)
                .is_some_and(|topic| topic.gone.is_none() && topic.log_since <= logs.read)
        };
        self.topics.retain(|name, logs| now - logs.read < STALE_AFTER && same_log(name, logs));
        let mut by_topic = BTreeMap::<&Name, ReplicaSizes>::new();
        for dir in &sample.log_dirs {
            for (name, sizes) in &dir.replicas {
                let sizes =
                    sizes.iter().map(|&(partition, bytes)| ((partition, dir.broker), bytes));
                by_topic.entry(name).or_default().extend(sizes);
            }
        }
        for (name, replicas) in by_topic {
            if let (Some(Reading::Read(read)), Some(topic)) =
                (sample.topics.get(name), topics.get(name))
            {
                let new = || Logs { first_read: now, ..Logs::default() };
                let logs = self.topics.entry(name.clone()).or_insert_with(new);
                logs.learn(&replicas, read, topic, now);
            }
        }
        self.uses.retain(|_, disk| disk.is_recent(now));
        for dir in &sample.log_dirs {
            self.learn_use(dir, topics, cluster, now);
        }
        for dirs in sample.log_dirs.chunk_by(|a, b| a.broker == b.broker) {
            self.brokers.insert(dirs[0].broker, (now, dirs.into()));
        }
    }

    fn learn_use(
        &mut self,
        dir: &LogDir,
        topics: &BTreeMap<Name, TopicHistory>,
        cluster: &ClusterReplicas,
        now: HistoryTime,
    ) {
        let place = (dir.broker, dir.path.clone());
        let earlier_dirs = self.brokers.get(&dir.broker).map_or(&[][..], |(_, dirs)| dirs);
        let before = earlier_dirs.iter().find(|earlier| earlier.path == dir.path);
        let will_stop = |name: &Name, partition| {
            let logs = self.topics.get(name).zip(topics.get(name));
            logs.is_some_and(|(logs, topic)| logs.awaits_retention(topic))
                || cluster.being_copied_to(name, partition).contains(&dir.broker)
        };
        self.uses.entry(place).or_default().learn(before, dir, will_stop, now);
    }

    /// By broker and path, for the disks whose used space is rising.
    pub fn rises(&self) -> BTreeMap<(BrokerId, Name), Vec<Rise>> {
        let rising = self.uses.iter().filter(|(_, disk)| !disk.rises.is_empty());
        rising.map(|(place, disk)| (place.clone(), disk.rises.clone())).collect()
    }

    pub fn log_dirs(&self) -> Vec<Arc<[LogDir]>> {
        self.brokers.values().map(|(_, dirs)| Arc::clone(dirs)).collect()
    }

    pub fn of_topic(&self, name: &str) -> OnDisk {
        let Some(logs @ Logs { bytes, written, .. }) = self.topics.get(name) else {
            return OnDisk::default();
        };
        let telling = written.messages >= FEWEST_MESSAGES && written.bytes > 0.0;
        OnDisk {
            bytes: *bytes,
            message_bytes: telling.then(|| written.bytes / written.messages),
            trimmed: logs.is_trimmed(),
        }
    }
}

impl Logs {
    fn is_trimmed(&self) -> bool {
        self.leaders.iter().flatten().any(|log| log.first != Some(0))
    }

    /// Whether the logs have lost nothing yet, and are not overdue to. Their growth is then foreseen
    /// from the topic's settings.
    fn awaits_retention(&self, topic: &TopicHistory) -> bool {
        let Some(config) = topic.config.filter(|config| !config.compacted) else { return false };
        let kept = config.kept_locally();
        let segment = config.storage.and_then(|storage| storage.segment.bytes).unwrap_or(0);
        let largest = self.leaders.iter().flatten().map(|log| log.bytes).max().unwrap_or(0);
        let too_old = kept.seconds.is_some_and(|kept| self.read - self.first_read > kept + HOUR);
        let too_large = kept.bytes.is_some_and(|kept| largest.saturating_sub(kept) / 2 > segment);
        !(self.is_trimmed() || too_old || too_large)
    }

    fn learn(
        &mut self,
        replicas: &ReplicaSizes,
        sample: &TopicSample,
        topic: &TopicHistory,
        now: HistoryTime,
    ) {
        let layout = topic.layout.as_deref().unwrap_or_default();
        let mut placed = layout
            .iter()
            .zip(0..)
            .flat_map(|(at, index)| at.replicas.iter().map(move |&id| (index, id)));
        let whole = placed.all(|replica| replicas.contains_key(&replica));
        self.bytes =
            whole.then(|| replicas.values().fold(0, |sum: u64, bytes| sum.saturating_add(*bytes)));

        let tiered = topic.config.is_some_and(|config| config.local_retention().is_some());
        let firsts = if tiered { &sample.local_start } else { &sample.start };
        let leaders: Vec<Option<LeaderLog>> = (0..layout.len())
            .map(|index| {
                let broker = layout[index].leader?;
                let first = firsts.as_ref().and_then(|firsts| offset(firsts, index));
                let bytes = *replicas.get(&(index as u32, broker))?;
                Some(LeaderLog { broker, bytes, first, end: offset(&sample.end, index)? })
            })
            .collect();

        // Compaction leaves gaps, so that offsets no longer count what a log holds.
        let gapless = topic.config.is_some_and(|config| !config.compacted);
        let retention = topic.config.map(|config| config.kept_locally()).unwrap_or_default();
        let steps = self.leaders.iter().zip(&leaders).filter_map(|(before, log)| {
            LogGrowth { before: (*before)?, now: (*log)?, seconds: now - self.read }
                .written(retention, gapless)
        });
        let mut new = sum(steps);
        if self.written.messages == 0.0 && new.messages == 0.0 && gapless {
            // Until a step has been seen, a log that has lost nothing tells as much. Its say is soon outweighed.
            let whole_logs = leaders.iter().flatten().filter(|log| log.first == Some(0));
            let all =
                sum(whole_logs
                    .map(|log| Amount { bytes: log.bytes as f64, messages: log.end as f64 }));
            new = all.cut_to(all.messages.min(10.0 * FEWEST_MESSAGES));
        }
        // A quiet topic keeps its size.
        let fade = if new.messages > 0.0 { (-(now - self.read) / SIZE_MEMORY).exp() } else { 1.0 };
        self.written = sum([self.written.cut_to(self.written.messages * fade), new].into_iter());
        (self.read, self.leaders) = (now, leaders);
    }
}

/// Two reads of one log.
struct LogGrowth {
    before: LeaderLog,
    now: LeaderLog,
    seconds: Seconds,
}

impl LogGrowth {
    /// What was written in between, if that can be told.
    fn written(&self, retention: Limit, gapless: bool) -> Option<Amount> {
        let LogGrowth { before, now, .. } = *self;
        let messages = Some(now.end.saturating_sub(before.end) as f64).filter(|n| *n > 0.0)?;
        if self.lost_segments(retention) {
            let held = now.end.saturating_sub(now.first?) as f64;
            let whole = Amount { bytes: now.bytes as f64, messages: held };
            return (gapless && held > 0.0).then(|| whole.cut_to(messages));
        }
        let bytes = now.bytes.checked_sub(before.bytes).filter(|bytes| *bytes > 0)?;
        (now.broker == before.broker).then_some(Amount { bytes: bytes as f64, messages })
    }

    /// Whether retention moved the start, which then lies at the start of a segment. A reader that
    /// deletes what it has read, as Kafka Streams does, moves it too, and mostly frees no bytes.
    fn lost_segments(&self, retention: Limit) -> bool {
        let LogGrowth { before, now, seconds } = *self;
        let only_new_messages = now.first > Some(before.end);
        let by_age = retention.seconds.is_some_and(|kept| !only_new_messages || kept <= seconds);
        let by_size = retention.bytes.is_some_and(|kept| now.bytes >= kept);
        now.first != before.first && (by_age || by_size)
    }
}

impl Amount {
    /// So many messages of the same size.
    fn cut_to(self, messages: f64) -> Amount {
        Amount {
            bytes: if messages > 0.0 { self.bytes * messages / self.messages } else { 0.0 },
            messages,
        }
    }
}

fn sum(amounts: impl Iterator<Item = Amount>) -> Amount {
    amounts.fold(Amount::default(), |a, b| Amount {
        bytes: a.bytes + b.bytes,
        messages: a.messages + b.messages,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size of a message, from two reads five minutes apart: each a first offset, an end and bytes.
    fn size(reads: [(i64, i64, u64); 2], seconds: Option<Seconds>, bytes: Option<u64>) -> f64 {
        let [before, now] = reads.map(|(first, end, bytes)| LeaderLog {
            broker: 1,
            bytes,
            first: Some(first),
            end,
        });
        let step = LogGrowth { before, now, seconds: 300.0 };
        let written = step.written(Limit { seconds, bytes }, true).unwrap();
        (written.bytes / written.messages).round()
    }

    #[test]
    fn a_log_that_retention_turns_over_between_two_reads_still_shows_its_messages_size() {
        // From a broker with tiered storage, and records of 1,000 bytes.
        let reads = [(2_059, 4_210, 2_183_284), (17_483, 19_653, 2_202_728)];
        assert_eq!(size(reads, Some(30.0), None), 1_015.0);
        assert_eq!(size(reads, Some(DAY), Some(2_000_000)), 1_015.0);
    }

    #[test]
    fn what_a_reader_deletes_is_not_taken_for_freed_bytes() {
        let keeping_up = [(9_990, 10_000, 1_000_000), (10_990, 11_000, 1_100_000)];
        assert_eq!(size(keeping_up, Some(DAY), None), 100.0);
        let behind = [(7_000, 10_000, 1_000_000), (8_000, 11_000, 1_100_000)];
        assert_eq!(size(behind, None, None), 100.0);
    }
}
