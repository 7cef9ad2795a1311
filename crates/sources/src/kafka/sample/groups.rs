//! Reads the members and the committed offsets of the listed groups.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use super::catalog::{Catalog, KnownGroup};
use super::context::Sampling;
use super::failures::Cause;
use super::share::ShareLags;
use crate::kafka::clock::Deadline;
use crate::kafka::transport::{Answer, Code, PartitionOffset, Request};
use partwise_core::model::observation::{GroupSample, GroupState, GroupType, Reading};
use partwise_core::model::{BrokerId, Name, NameMap, Offsets};

#[derive(Default)]
pub struct GroupReads {
    pub groups: BTreeMap<Name, Reading<GroupSample>>,
    pub share_lags: ShareLags,
}

impl Sampling<'_> {
    /// Groups with members go first, then those that have lately shown life, then the idle ones.
    pub fn read_groups(&mut self, all_listed: bool, deadline: Deadline) -> GroupReads {
        let mut unlisted = Vec::new();
        if all_listed {
            unlisted = self.catalog.follow_unlisted_groups(&self.plan.follow_groups);
        }
        let mut reads = GroupReads::default();
        let mut with_members = Vec::new();
        let mut memberless = Vec::new();
        let mut idle = Vec::new();
        for (name, group) in &self.catalog.groups {
            let reading = self.as_listed(name, group);
            if let Reading::Read(_) = reading {
                if !is_empty(group) {
                    let describe = Request::DescribeGroup(name.clone(), group.group_type);
                    with_members.extend([(group, describe), (group, offsets_request(name, group))]);
                } else if self.plan.live_groups.contains(name) {
                    memberless.push((group, offsets_request(name, group)));
                } else {
                    idle.push(name.clone());
                }
            }
            reads.groups.insert(name.clone(), reading);
        }
        // An exchange keeps no order between kinds of request, so each class of group has its own run.
        for requests in [with_members, memberless].map(addressed) {
            self.ask_coordinators(requests, &mut reads, deadline);
        }
        self.read_idle_groups(idle, &mut reads, deadline);
        self.add_unreadable_groups(&mut reads, deadline);
        for name in unlisted {
            if matches!(&reads.groups[&name], Reading::Read(group) if group.committed.is_empty()) {
                reads.groups.remove(&name);
                self.catalog.groups.remove(&name);
            }
        }
        reads
    }

    /// What is known of a group before its coordinator is asked. It is to be asked if this is `Read`.
    fn as_listed(&self, name: &Name, group: &KnownGroup) -> Reading<GroupSample> {
        let skipped = is_empty(group) && self.plan.skip_groups.contains(name);
        if group.listed && !skipped {
            Reading::of(GroupSample {
                state: group.state,
                group_type: Some(group.group_type),
                coordinator: Some(group.coordinator),
                ..GroupSample::default()
            })
        } else if group.listed || group.missing_since.is_some() {
            Reading::NotAsked
        } else {
            Reading::Failed
        }
    }

    pub(super) fn ask_coordinators(
        &mut self,
        requests: Vec<(BrokerId, Request)>,
        reads: &mut GroupReads,
        deadline: Deadline,
    ) {
        self.exchange.run(requests, deadline, |response| {
            let Some(name) = response.request.group() else { return };
            let Some(reading) = reads.groups.get_mut(name) else { return };
            let Reading::Read(sample) = reading else { return };
            let read = response.answer.and_then(|answer| {
                match answer {
                    Answer::Members(state, members) => {
                        sample.state = state;
                        sample.members = members;
                    }
                    Answer::Offsets(offsets) => {
                        sample.committed = committed_by_topic(&offsets, self.catalog)?;
                        sample.time = Some(self.clock.time(response.at));
                    }
                    Answer::ShareOffsets { starts, lags } => {
                        sample.committed = committed_by_topic(&starts, self.catalog)?;
                        sample.time = Some(self.clock.time(response.at));
                        let lags = committed_by_topic(&lags, self.catalog)?;
                        reads.share_lags.insert(name.clone(), lags);
                    }
                    _ => return Err(Code::BAD_REPLY),
                }
                Ok(())
            });
            if let Some(known) = self.catalog.groups.get_mut(name)
                && read.err().is_none_or(Code::is_from_broker)
            {
                known.read = Some(response.at);
            }
            if let Err(code) = read {
                *reading = Reading::Failed;
                self.failures.add_named("group", name, Cause::Broker(response.broker, code));
            }
        });
    }

    /// They count as failed, so that their topics do not seem to have no readers.
    fn add_unreadable_groups(&mut self, reads: &mut GroupReads, deadline: Deadline) {
        let wanted = |name: &Name| {
            self.policy.includes_group(name) && !self.catalog.groups.contains_key(name)
        };
        for name in self.exchange.unreadable_groups(wanted, deadline) {
            self.failures.add_named("group", name, Cause::UnreadableKind);
            reads.groups.insert(name.clone(), Reading::Failed);
        }
    }
}

pub fn offsets_request(name: &Name, group: &KnownGroup) -> Request {
    match group.group_type {
        GroupType::Share => Request::ShareOffsets(name.clone()),
        _ => Request::OffsetFetch(name.clone(), None),
    }
}

/// Puts requests of a kind together, so that they can be joined, and gives each its coordinator.
pub fn addressed(mut requests: Vec<(&KnownGroup, Request)>) -> Vec<(BrokerId, Request)> {
    // If time runs out, it must not always be the same groups that go unread.
    let first = RandomState::new().hash_one(()) as usize % requests.len().max(1);
    requests.rotate_left(first);
    requests.sort_by_key(|(group, request)| {
        (!matches!(request, Request::DescribeGroup(..)), group.group_type)
    });
    requests.into_iter().map(|(group, request)| (group.coordinator, request)).collect()
}

fn is_empty(group: &KnownGroup) -> bool {
    matches!(group.state, GroupState::Empty | GroupState::Dead)
}

/// Keeps the included topics, and of those the partitions that the metadata showed.
fn committed_by_topic(
    partitions: &[PartitionOffset],
    catalog: &Catalog,
) -> Result<NameMap<Offsets>, Code> {
    let mut committed: BTreeMap<Name, Offsets> = BTreeMap::new();
    for run in partitions.chunk_by(|one, next| one.topic == next.topic) {
        let Some((name, count)) = catalog.topic(&run[0].topic) else { continue };
        let offsets = committed.entry(Name::clone(name)).or_insert_with(|| vec![None; count]);
        for partition in run {
            if let Some(offset) = offsets.get_mut(partition.index) {
                *offset = partition.offset?;
            }
        }
    }
    committed.retain(|_, offsets| offsets.iter().any(Option::is_some));
    Ok(committed.into_iter().collect())
}
