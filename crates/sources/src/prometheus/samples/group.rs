//! One group's commits and members, at each moment.

use std::collections::BTreeMap;

use partwise_core::model::observation::{GroupSample, GroupState, Member, Reading, TopicSample};
use partwise_core::model::time::Time;
use partwise_core::model::{Name, NameMap, Offsets};

use super::tracks::{Moment, Partitions, Tracks};
use crate::prometheus::exporter::{GroupSource, Members, Progress};

/// A higher count is taken for a broken series.
const MOST_MEMBERS: usize = 10_000;

#[derive(Default)]
pub struct GroupTracks {
    /// By topic. A lag that is summed over the topic stands as its partition 0.
    pub progress: BTreeMap<Name, Partitions>,
    pub members: Tracks,
}

/// What earlier samples showed of a group.
#[derive(Default)]
pub struct KnownGroup {
    pub seen: Time,
    committed: NameMap<Offsets>,
    members: usize,
    has_had_members: bool,
}

pub enum Shown {
    Group(GroupSample),
    /// It has no members, and the exporter does not say which topics it reads.
    OnlyItsName,
    Nothing,
}

impl GroupTracks {
    pub fn read(
        &mut self,
        source: GroupSource,
        topics: &NameMap<Reading<TopicSample>>,
        moment: Moment,
        known: &mut KnownGroup,
    ) -> Shown {
        let mut group = GroupSample::default();
        for (name, partitions) in &mut self.progress {
            let ends = match topics.get(name) {
                Some(Reading::Read(topic)) => &topic.end[..],
                _ => &[],
            };
            let topic = OnTopic { name, ends, before: known.committed.get(name) };
            topic.read(source, partitions, moment, &mut group);
        }
        let count = self.members.count(moment, MOST_MEMBERS);
        known.members = count.unwrap_or(known.members);
        if !group.committed.is_empty() {
            known.committed.clone_from(&group.committed);
            known.has_had_members |= known.members > 0;
            if source.members() == Members::Labelled {
                group.state =
                    if group.members.is_empty() { GroupState::Empty } else { GroupState::Stable };
            }
            // Members that are only counted have no assignments, and the group no known state.
            group
                .members
                .extend((0..known.members).map(|n| (n.to_string().into(), Member::default())));
        } else if count == Some(0) && known.has_had_members && group.time.is_none() {
            // Some exporters show commits only while a group has members. Without any, they stand still.
            group.committed.clone_from(&known.committed);
            group.state = GroupState::Empty;
        } else if count == Some(0) {
            return Shown::OnlyItsName;
        } else {
            return Shown::Nothing;
        }
        known.seen = moment.time;
        Shown::Group(group)
    }
}

/// A group on one topic.
struct OnTopic<'a> {
    name: &'a Name,
    /// Empty if the topic was not read.
    ends: &'a [Option<i64>],
    /// The group's commits in the last sample.
    before: Option<&'a Offsets>,
}

impl OnTopic<'_> {
    fn read(
        &self,
        source: GroupSource,
        partitions: &mut Partitions,
        moment: Moment,
        group: &mut GroupSample,
    ) {
        let mut committed = vec![None; self.ends.len()];
        for (&number, tracks) in partitions {
            let Some((point, owner)) = tracks.newest(moment) else { continue };
            group.time = Some(group.time.map_or(point.time, |time| time.max(point.time)));
            let Some(&end) = self.ends.get(number) else { continue };
            match (source.progress, point.whole()) {
                (_, None) => {}
                // Exporters read the end offsets first, so a commit may lie beyond them.
                (Progress::Committed(_), Some(offset)) => {
                    committed[number] = Some(end.map_or(offset, |end| offset.min(end)));
                }
                (Progress::Lag(_), Some(lag)) => {
                    committed[number] = end.map(|end| end - lag).filter(|offset| *offset >= 0);
                }
                (Progress::TopicLag(_), Some(lag)) => {
                    committed = self.spread(lag).unwrap_or(committed)
                }
            }
            if let (Some((id, member)), Members::Labelled) = (owner, source.members()) {
                let member = group.members.entry(id.clone()).or_insert_with(|| member.clone());
                member.assignment.entry(self.name.clone()).or_default().push(number as u32);
            }
        }
        if committed.iter().any(Option::is_some) {
            group.committed.insert(self.name.clone(), committed);
        }
    }

    /// Commits that add up to the lag. Each partition is taken to have done the same share of what
    /// was waiting in it.
    fn spread(&self, lag: i64) -> Option<Offsets> {
        let ends: Vec<i64> = self.ends.iter().copied().collect::<Option<_>>()?;
        let before = |partition: usize| self.before?.get(partition).copied()?;
        let waiting =
            |(partition, end): (usize, &i64)| (end - before(partition).unwrap_or(0)).max(0);
        let mut shares: Vec<i64> = ends.iter().enumerate().map(waiting).collect();
        if shares.iter().all(|share| *share == 0) {
            shares.clone_from(&ends);
        }
        let total = shares.iter().map(|share| *share as f64).sum::<f64>().max(1.0);
        let commit = |(end, share): (&i64, i64)| {
            Some((end - (lag as f64 * share as f64 / total).round() as i64).max(0))
        };
        Some(ends.iter().zip(shares).map(commit).collect())
    }
}
