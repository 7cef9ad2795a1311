//! What a source should read next: the one value that flows back from the middle of the pipeline.

use std::collections::BTreeSet;
use std::time::SystemTime;

use super::Name;
use super::observation::Probe;
use super::time::Seconds;

/// What the next sample reads besides metadata, end offsets and groups, and what it leaves out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReadPlan {
    /// Groups whose offsets need no reading, unless the group listing shows members in them.
    pub skip_groups: BTreeSet<Name>,
    /// Topics whose start offsets are due.
    pub start_offsets: BTreeSet<Name>,
    /// Topics whose last stable offsets are wanted, to tell an open transaction from a stall.
    pub stable_offsets: BTreeSet<Name>,
    /// Topics whose settings are due.
    pub configs: BTreeSet<Name>,
    /// Topics of which to read a few records. Empty unless `sampling.read_records` is on.
    pub records: BTreeSet<Name>,
}

/// A request to watch one group closely, while sampling goes on.
#[derive(Debug, Clone, PartialEq)]
pub struct ProbeRequest {
    pub group: Name,
    pub topic: Name,
    pub partitions: Vec<u32>,
    /// From the start of one read to the start of the next.
    pub pace: Seconds,
    pub duration: Seconds,
}

impl ProbeRequest {
    /// The probe, ended now without a read.
    pub fn unstarted(&self) -> Probe {
        Probe {
            time: SystemTime::now().into(),
            group: self.group.clone(),
            topic: self.topic.clone(),
            partitions: self.partitions.clone(),
            cut_short: true,
            ..Probe::default()
        }
    }
}
