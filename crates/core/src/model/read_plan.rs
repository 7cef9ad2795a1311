//! What a source should read next: the one value that flows back from the middle of the pipeline.

use std::collections::{BTreeMap, BTreeSet};

use super::Name;
use super::assignment::Assignment;
use super::observation::Probe;
use super::time::{Seconds, Time};

/// What the next sample reads besides metadata, end offsets and groups, and what it leaves out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReadPlan {
    /// Groups whose offsets need no reading, unless the group listing shows members in them.
    pub skip_groups: BTreeSet<Name>,
    /// Groups that have lately shown life. Those without members are read before the other empty ones.
    pub live_groups: BTreeSet<Name>,
    /// Groups to ask for even if no broker lists them. Such a group is gone only when it has no offsets.
    pub follow_groups: BTreeSet<Name>,
    /// Topics whose start offsets are due.
    pub start_offsets: BTreeSet<Name>,
    /// Whether the sizes of the replicas and the room on the disks are due.
    pub log_dirs: bool,
    /// Topics with tiered storage, whose sizes count from the first offset on the broker's own disk.
    pub local_start_offsets: BTreeSet<Name>,
    /// Topics whose last stable offsets are wanted, to tell an open transaction from a stall.
    pub stable_offsets: BTreeSet<Name>,
    /// Topics whose settings are due.
    pub configs: BTreeSet<Name>,
    /// Topics of which to read a few records. Empty unless `sampling.read_records` is on.
    pub records: BTreeSet<Name>,
    /// Whether to read Kafka's own topics too, as far as the patterns include them.
    pub internal_topics: bool,
}

/// A request to watch some groups closely, all in the same reads, while sampling goes on.
#[derive(Debug, Clone, PartialEq)]
pub struct ProbeRequest {
    /// The partitions to read of each group.
    pub groups: BTreeMap<Name, Assignment>,
    /// From the start of one read to the start of the next.
    pub pace: Seconds,
    pub duration: Seconds,
}

impl ProbeRequest {
    /// A probe for each group on each of its topics, ended without a read.
    pub fn unstarted(&self, time: Time) -> Vec<Probe> {
        let probes = self.groups.iter().flat_map(|(group, topics)| {
            topics.iter().map(move |(topic, partitions)| Probe {
                time,
                group: group.clone(),
                topic: topic.clone(),
                partitions: partitions.to_vec(),
                cut_short: true,
                ..Probe::default()
            })
        });
        probes.collect()
    }
}
