//! One partition: its offsets, and when each became readable.

use partwise_core::model::time::Seconds;

/// Old writes are merged, but never over more than this share of their age. That bounds the
/// memory, and leaves the age of every message right to about as much.
const PRECISION: f64 = 0.002;

/// Fewer writes than this are not worth merging.
const KEPT_WHOLE: usize = 256;

#[derive(Debug, Clone, Copy)]
pub struct Write {
    pub at: Seconds,
    /// The offset after its last message.
    pub end: i64,
}

#[derive(Debug, Default)]
pub struct Log {
    pub start: i64,
    pub end: i64,
    /// Where an open transaction begins.
    pub open_at: Option<i64>,
    /// The offset after the last message that consumers may read.
    pub readable: i64,
    writes: Vec<Write>,
    merged_to: usize,
}

impl Log {
    pub fn append(&mut self, at: Seconds, messages: i64, markers: i64) {
        self.end += messages + markers;
        if self.open_at.is_some() {
            return;
        }
        self.readable = self.end - markers;
        self.writes.push(Write { at, end: self.readable });
    }

    pub fn close_transaction(&mut self, at: Seconds) {
        self.open_at = None;
        self.append(at, 0, 1);
    }

    /// The write that holds an offset below `readable`.
    pub fn write_of(&self, offset: i64) -> Write {
        let last = self.writes.len() - 1;
        // Most consumers are at the last write or two.
        let near = last.saturating_sub(4);
        let mut index = match self.writes[near].end <= offset {
            true => near,
            false => self.writes.partition_point(|write| write.end <= offset),
        };
        while index < last && self.writes[index].end <= offset {
            index += 1;
        }
        self.writes[index]
    }

    /// How far a consumer could read at an instant.
    pub fn readable_at(&self, at: Seconds) -> i64 {
        let count = self.writes.partition_point(|write| write.at <= at);
        count.checked_sub(1).map_or(0, |last| self.writes[last].end)
    }

    pub fn merge_old_writes(&mut self, now: Seconds) {
        if self.writes.len() < KEPT_WHOLE.max(2 * self.merged_to) {
            return;
        }
        let last = self.readable;
        let mut kept_at = f64::NEG_INFINITY;
        self.writes.retain(|write| {
            let keep = write.at - kept_at >= (now - write.at) * PRECISION || write.end == last;
            if keep {
                kept_at = write.at;
            }
            keep
        });
        self.merged_to = self.writes.len();
    }
}
