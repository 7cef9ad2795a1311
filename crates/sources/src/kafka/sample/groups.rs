//! Reads the members and the committed offsets of the listed groups.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use partwise_core::model::observation::{GroupSample, GroupState, GroupType, Member, Reading};
use partwise_core::model::{BrokerId, Name, NameMap, Offsets};

use super::catalog::{Catalog, KnownGroup};
use super::context::{Sampling, broker_timeout};
use super::failures::Cause;
use super::share::ShareLags;
use crate::kafka::clock::Deadline;
use crate::kafka::transport::{Answer, ClassicGroups, Code, PartitionOffset, Request, members};

/// Describing all classic groups at once saves two requests for each that has members, but covers
/// the excluded and the dead too. About this many of those cost as much as two requests.
const BYSTANDERS_PER_GROUP: usize = 30;

pub type Groups = BTreeMap<Name, Reading<GroupSample>>;

impl Sampling<'_> {
    /// `in_cluster` counts the listed groups, excluded ones too.
    pub fn read_groups(&mut self, in_cluster: usize, deadline: Deadline) -> (Groups, ShareLags) {
        let mut groups = Groups::new();
        for (name, group) in &self.catalog.groups {
            let skipped = is_empty(group) && self.plan.skip_groups.contains(name);
            let reading = if group.listed && !skipped {
                let (state, coordinator) = (group.state, Some(group.coordinator));
                let group_type = Some(group.group_type);
                Reading::of(GroupSample {
                    state,
                    group_type,
                    coordinator,
                    ..GroupSample::default()
                })
            } else if group.listed || group.missing_since.is_some() {
                Reading::NotAsked
            } else {
                Reading::Failed
            };
            groups.insert(Name::clone(name), reading);
        }
        let to_describe = self.catalog.groups.iter().filter(|(_, g)| g.listed && !is_empty(g));
        let classic = to_describe.filter(|(_, group)| is_classic(group)).count();
        let described = self.describe_in_bulk(classic, in_cluster, deadline);
        let mut described =
            described.map_or_else(BTreeMap::new, |all| members_by_group(&all, &groups));

        let (mut with_members, mut memberless, mut idle) = (Vec::new(), Vec::new(), Vec::new());
        for ((name, group), reading) in self.catalog.groups.iter().zip(groups.values_mut()) {
            let Reading::Read(sample) = reading else { continue };
            if is_empty(group) {
                match self.plan.live_groups.contains(name) {
                    true => memberless.push((group, offsets_request(name, group))),
                    false => idle.push(Name::clone(name)),
                }
                continue;
            }
            match described.remove(name).filter(|_| is_classic(group)) {
                Some(found) => (sample.state, sample.members) = found,
                None => with_members
                    .push((group, Request::DescribeGroup(name.clone(), group.group_type))),
            }
            with_members.push((group, offsets_request(name, group)));
        }
        // The exchange sends all that goes directly before the rest, so each class of group has its own run.
        let mut share_lags = ShareLags::new();
        for requests in [with_members, memberless].map(addressed) {
            self.ask_coordinators(requests, (&mut groups, &mut share_lags), deadline);
        }
        self.read_idle_groups(idle, (&mut groups, &mut share_lags), deadline);
        groups.extend(
            self.groups_out_of_reach(deadline).into_iter().map(|name| (name, Reading::Failed)),
        );
        (groups, share_lags)
    }

    pub(super) fn ask_coordinators(
        &mut self,
        requests: Vec<(BrokerId, Request)>,
        (groups, share_lags): (&mut Groups, &mut ShareLags),
        deadline: Deadline,
    ) {
        self.exchange.run(requests, deadline, |response| {
            let Some(name) = response.request.group() else { return };
            let Some(reading) = groups.get_mut(name) else { return };
            let Reading::Read(sample) = reading else { return };
            let read = response.answer.and_then(|answer| {
                match answer {
                    Answer::Members(state, members) => {
                        (sample.state, sample.members) = (state, members)
                    }
                    Answer::Offsets(offsets) => {
                        sample.committed = committed_by_topic(&offsets, self.catalog)?;
                        sample.time = Some(self.clock.time(response.at));
                    }
                    Answer::ShareOffsets { starts, lags } => {
                        sample.committed = committed_by_topic(&starts, self.catalog)?;
                        sample.time = Some(self.clock.time(response.at));
                        share_lags.insert(name.clone(), committed_by_topic(&lags, self.catalog)?);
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

    /// Describes all classic groups at once, if librdkafka would otherwise take the `wanted` ones singly
    /// and this is cheaper. It takes two requests a broker, and waits for the slowest.
    fn describe_in_bulk(
        &self,
        wanted: usize,
        in_cluster: usize,
        deadline: Deadline,
    ) -> Option<ClassicGroups> {
        let brokers = self.catalog.brokers.len();
        let pays = wanted > brokers && in_cluster <= wanted * BYSTANDERS_PER_GROUP;
        let direct =
            self.catalog.brokers.iter().all(|b| self.client.why_not_direct(b.id).is_none());
        if direct || !pays || self.healthy_brokers().len() < brokers {
            return None;
        }
        let limit = broker_timeout(self.policy).min(deadline.left()) / 2;
        self.client.call(deadline, move |handle| handle.classic_groups(limit))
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

fn is_classic(group: &KnownGroup) -> bool {
    group.group_type == GroupType::Classic
}

fn is_empty(group: &KnownGroup) -> bool {
    matches!(group.state, GroupState::Empty | GroupState::Dead)
}

/// Leaves out a group whose state cannot be read, which is then described singly.
fn members_by_group(
    all: &ClassicGroups,
    wanted: &Groups,
) -> BTreeMap<Name, (GroupState, NameMap<Member>)> {
    let described = all.iter().filter_map(|group| {
        let (name, _) = wanted.get_key_value(&*group.name)?;
        let state = Some(members::state(&group.state))
            .filter(|state| matches!(state, GroupState::Stable | GroupState::Rebalancing))?;
        Some((Name::clone(name), (state, group.members())))
    });
    described.collect()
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
