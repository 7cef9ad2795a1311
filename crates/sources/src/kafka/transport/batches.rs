//! Sorts partitions into ListOffsets requests: one leader each, so that a silent one holds up only
//! its own, and of a size that librdkafka can bear.

use std::collections::BTreeMap;

use partwise_core::model::observation::PartitionLayout;
use partwise_core::model::{BrokerId, Name};

use super::request::{LogPosition, Partitions, Request};

/// Partitions in one request. librdkafka compares each with every other, at about 6 ns a time, and
/// a request has a fixed cost of about 0.1 ms. The sum of the two is flat from 100 to here.
const LARGEST: usize = 250;

#[derive(Default)]
pub struct Batches<'a>(BTreeMap<BrokerId, Vec<(&'a Name, u32)>>);

impl<'a> Batches<'a> {
    /// Leaves out the partitions that have no leader.
    pub fn add<'p>(
        &mut self,
        topic: &'a Name,
        partitions: impl Iterator<Item = (&'p PartitionLayout, u32)>,
    ) {
        for (layout, index) in partitions {
            if let Some(leader) = layout.leader {
                self.0.entry(leader).or_default().push((topic, index));
            }
        }
    }

    pub fn requests(self, position: LogPosition) -> Vec<(BrokerId, Request)> {
        let batches = self.0.iter().flat_map(|(&leader, partitions)| {
            let even_size = partitions.len().div_ceil(partitions.len().div_ceil(LARGEST));
            partitions.chunks(even_size).map(move |batch| (leader, by_topic(batch)))
        });
        batches.map(|(leader, batch)| (leader, Request::ListOffsets(position, batch))).collect()
    }
}

fn by_topic(batch: &[(&Name, u32)]) -> Partitions {
    let runs = batch.chunk_by(|(one, _), (next, _)| one == next);
    runs.map(|run| (Name::clone(run[0].0), run.iter().map(|&(_, index)| index).collect())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The leader and the partitions of each request.
    fn batches(leaders: &[Option<BrokerId>]) -> Vec<(BrokerId, Vec<u32>)> {
        let led_by = |&leader| PartitionLayout { leader, ..PartitionLayout::default() };
        let (topic, layout) =
            (Name::from("orders"), leaders.iter().map(led_by).collect::<Vec<_>>());
        let mut batches = Batches::default();
        batches.add(&topic, layout.iter().zip(0..));
        let requests = batches.requests(LogPosition::End).into_iter();
        let partitions = requests.map(|(leader, request)| match request {
            Request::ListOffsets(_, mut topics) => (leader, topics.remove(0).1),
            other => panic!("{other:?}"),
        });
        partitions.collect()
    }

    #[test]
    fn a_few_partitions_take_one_request_for_each_leader() {
        assert_eq!(batches(&[Some(2), None, Some(1), Some(2)]), [(1, vec![2]), (2, vec![0, 3])]);
    }

    #[test]
    fn many_partitions_go_in_small_requests_and_each_goes_once() {
        let batches = batches(&vec![Some(1); 50_001]);
        assert!(batches.iter().all(|(_, partitions)| partitions.len() <= LARGEST));
        assert!(batches.into_iter().flat_map(|(_, partitions)| partitions).eq(0..50_001));
    }
}
