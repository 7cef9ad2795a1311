//! Sums up what probes read of one worker's partitions.

use super::assign::Assignment;
use crate::history::clock::{HistoryTime, Shift};
use crate::model::observation::{Probe, ProbeRead};

/// A worker's first two topics are told apart, and any others count as a third.
pub const TOPICS: usize = 3;

/// A probe, with what puts its times on the history's scale.
#[derive(Debug)]
pub struct PlacedProbe {
    pub probe: Probe,
    pub shift: Shift,
}

impl PlacedProbe {
    pub fn ended(&self) -> HistoryTime {
        self.shift.to_history(self.probe.time)
    }
}

/// The sums of a worker's offsets in one read.
#[derive(Debug, Clone, Copy, Default)]
pub struct WorkerRead {
    pub committed_at: HistoryTime,
    /// By topic, in the order of the assignment, like `ends`.
    pub commits: [i64; TOPICS],
    pub end_at: HistoryTime,
    pub ends: [i64; TOPICS],
}

impl WorkerRead {
    pub fn committed(&self) -> i64 {
        total(self.commits)
    }

    pub fn end(&self) -> i64 {
        total(self.ends)
    }
}

pub fn total(by_topic: [i64; TOPICS]) -> i64 {
    by_topic.into_iter().fold(0, i64::saturating_add)
}

/// The reads that have all of a worker's partitions, in order.
pub fn of_worker(probes: &[PlacedProbe], assignment: &Assignment) -> Vec<WorkerRead> {
    let together = probes.chunk_by(|a, b| a.ended() == b.ended());
    together.filter_map(|probes| join(probes, assignment)).flatten().collect()
}

/// Probes that ran together, one for each topic, share the times at which commits were read.
fn join(probes: &[PlacedProbe], assignment: &Assignment) -> Option<Vec<WorkerRead>> {
    let (mut topics, shift) = (Vec::new(), probes.first()?.shift);
    for (topic, partitions) in assignment {
        let probe =
            probes.iter().map(|placed| &placed.probe).find(|probe| probe.topic == *topic)?;
        let column = |partition| probe.partitions.iter().position(|other| other == partition);
        topics.push((probe, partitions.iter().map(column).collect::<Option<Vec<usize>>>()?));
    }
    let sum = |first: &ProbeRead| {
        let committed_at = shift.to_history(first.committed_at);
        let mut sum = WorkerRead { committed_at, ..WorkerRead::default() };
        for (index, (probe, columns)) in topics.iter().enumerate() {
            let at = probe.reads.partition_point(|read| read.committed_at < first.committed_at);
            let read =
                probe.reads.get(at).filter(|read| read.committed_at == first.committed_at)?;
            sum.end_at = sum.end_at.max(shift.to_history(read.end_at));
            for &column in columns {
                let end = (*read.end.get(column)?)?;
                // A partition that has never had a message has no commit either.
                let committed = read.committed.get(column)?.or((end == 0).then_some(0))?.max(0);
                let topic = index.min(TOPICS - 1);
                sum.ends[topic] = sum.ends[topic].checked_add(end)?;
                sum.commits[topic] = sum.commits[topic].checked_add(committed)?;
            }
        }
        Some(sum).filter(|sum| sum.committed() < i64::MAX)
    };
    Some(topics.first()?.0.reads.iter().filter_map(sum).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::Time;

    /// The time, the commits and the end offsets.
    type Row = (f64, [Option<i64>; 2], [i64; 2]);

    fn probe(topic: &str, rows: &[Row]) -> PlacedProbe {
        let read = |(at, committed, end): &Row| ProbeRead {
            committed_at: Time(*at),
            committed: committed.to_vec(),
            end_at: Time(at + 0.01),
            end: end.map(Some).to_vec(),
        };
        let reads = rows.iter().map(read).collect();
        let probe =
            Probe { topic: topic.into(), partitions: vec![4, 7], reads, ..Probe::default() };
        PlacedProbe { probe, shift: Shift::default() }
    }

    #[test]
    fn a_worker_on_two_topics_gets_the_reads_that_have_both() {
        let both = [Some(1), Some(2)];
        let probes = [
            probe("a", &[(1.0, both, [5, 6]), (2.0, both, [7, 8]), (3.0, both, [9, 9])]),
            probe("b", &[(1.0, [Some(3), None], [4, 0]), (3.0, [Some(3), None], [4, 1])]),
        ];
        let assignment = [("a".into(), vec![7].into()), ("b".into(), vec![4, 7].into())].into();
        let reads = of_worker(&probes, &assignment);
        let sums: Vec<_> = reads.iter().map(|read| (read.commits, read.ends)).collect();
        assert_eq!(sums, [([2, 3, 0], [6, 4, 0])]);
        assert!(of_worker(&probes, &[("a".into(), vec![4, 5].into())].into()).is_empty());
    }
}
