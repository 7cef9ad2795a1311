//! Holds back a reading of a topic that contradicts what is known, until later ones confirm it.
//!
//! A topic never loses a partition, and an end offset goes back only after an unclean election. A
//! broker with stale metadata reports both, and the return to the truth would then count as traffic.

use super::clock::HistoryTime;
use crate::model::Offsets;
use crate::model::time::{MINUTE, Seconds};

/// Contradicting reads in a row that are believed.
const CONFIRMING_READS: u32 = 3;
/// Metadata can be stale for this long, so fewer partitions with nothing else amiss must last longer.
const STALE_METADATA: Seconds = 10.0 * MINUTE;

/// The contradicting reads in a row so far.
#[derive(Debug, Default)]
pub struct Contradictions {
    reads: u32,
    since: HistoryTime,
}

#[derive(Debug, PartialEq)]
pub enum Judgement {
    /// The reading follows on from what is known.
    Sound,
    /// Only these end offsets do. The others count as unread.
    Doubted(Offsets),
    /// The log really has been cut back or replaced.
    Confirmed,
}

impl Contradictions {
    pub fn judge(
        &mut self,
        known: &[Option<i64>],
        read: &[Option<i64>],
        now: HistoryTime,
    ) -> Judgement {
        let dips = |(old, new): (&Option<i64>, &Option<i64>)| new.is_some() && new < old;
        let dipped = known.iter().zip(read).any(dips);
        if !dipped && read.len() >= known.len() {
            self.reads = 0;
            return Judgement::Sound;
        }
        if self.reads == 0 {
            self.since = now;
        }
        self.reads += 1;
        if self.reads >= CONFIRMING_READS && (dipped || now - self.since >= STALE_METADATA) {
            self.reads = 0;
            return Judgement::Confirmed;
        }
        let believed = |partition: usize| {
            let end = (*read.get(partition)?)?;
            known.get(partition).is_none_or(|old| Some(end) >= *old).then_some(end)
        };
        Judgement::Doubted((0..known.len().max(read.len())).map(believed).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: [Option<i64>; 2] = [Some(50), Some(60)];

    #[test]
    fn a_dip_is_believed_at_the_third_read_in_a_row() {
        let mut contradictions = Contradictions::default();
        let mut judge =
            |second| contradictions.judge(&KNOWN, &[Some(55), Some(second)], HistoryTime(0.0));
        let doubted = || Judgement::Doubted(vec![Some(55), None]);
        assert_eq!(
            [0, 0, 60, 0, 0, 0].map(&mut judge),
            [doubted(), doubted(), Judgement::Sound, doubted(), doubted(), Judgement::Confirmed]
        );
    }

    #[test]
    fn a_missing_partition_is_unread_for_as_long_as_metadata_can_be_stale() {
        let mut contradictions = Contradictions::default();
        let mut judge = |minute: u32| {
            contradictions.judge(&KNOWN, &[Some(55)], HistoryTime(f64::from(minute) * MINUTE))
        };
        assert!((0..10).all(|minute| judge(minute) == Judgement::Doubted(vec![Some(55), None])));
        assert_eq!(judge(10), Judgement::Confirmed);
    }
}
