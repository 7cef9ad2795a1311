//! When the start of each partition's log last moved, and by how much. Retention deletes whole segments.

use super::clock::HistoryTime;

#[derive(Debug, Default)]
pub struct Trims {
    /// By partition. Empty until a start has moved.
    latest: Vec<Option<Trim>>,
    /// The read that showed the newest of them, until the topic is read again.
    just_seen: Option<HistoryTime>,
}

#[derive(Debug, Clone, Copy)]
pub struct Trim {
    pub at: HistoryTime,
    pub messages: f32,
}

impl Trims {
    /// Takes the start offsets that were known, and those of this read. Either may be empty.
    pub fn learn(&mut self, known: &[Option<i64>], read: &[Option<i64>], now: HistoryTime) {
        self.just_seen = None;
        for (partition, (old, new)) in known.iter().zip(read).enumerate() {
            if let (Some(old), Some(new)) = (old, new)
                && new > old
            {
                self.latest.resize(read.len(), None);
                self.latest[partition] =
                    Some(Trim { at: now, messages: new.abs_diff(*old) as f32 });
                self.just_seen = Some(now);
            }
        }
    }

    pub fn of(&self, partition: usize) -> Option<Trim> {
        *self.latest.get(partition)?
    }

    /// The partitions whose start the latest read showed to have moved.
    pub fn just_now(&self) -> impl Iterator<Item = usize> {
        let partitions = if self.just_seen.is_some() { self.latest.len() } else { 0 };
        (0..partitions).filter(|partition| self.of(*partition).map(|it| it.at) == self.just_seen)
    }
}
