//! What whoever runs the brokers should do.

use std::collections::BTreeMap;

use super::{ClusterAssessment, OpenTopic};
use crate::model::Name;
use crate::model::capacity::Urgency;
use crate::model::concern::{Concern, Trouble};
use crate::model::condition::{ActionKind, Condition, ConditionKind};
use crate::model::evidence::Resource;
use crate::model::policy::Policy;

#[derive(Debug, Clone)]
pub struct ClusterRemedy<'a> {
    pub kind: ActionKind,
    pub urgency: Urgency,
    pub answers: Concern,
    pub plan: ClusterPlan,
    /// The cluster's own conditions that call for it, worst first.
    pub conditions: Vec<Condition>,
    /// The topics that call for it, and the first such condition of theirs.
    pub topics: Vec<&'a Name>,
    pub topic_condition: Option<Condition>,
}

/// Which of several ways a remedy takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClusterPlan {
    /// It has only one.
    Usual,
    /// More replicas than any one cluster should hold.
    SplitCluster,
    AddBrokers {
        from: usize,
        to: u32,
    },
    /// The brokers suffice, but some are over their budget.
    MoveLoad,
    /// More partitions than the service allows.
    ShedPartitions,
}

impl ClusterAssessment {
    /// One remedy of each kind that a condition of the cluster or of a topic calls for, most urgent first.
    pub fn remedies<'a>(
        &self,
        topics: &[OpenTopic<'_, 'a>],
        policy: &Policy,
    ) -> Vec<ClusterRemedy<'a>> {
        let mut by_kind = self.called_for(topics);
        // While replicas are missing, these two would only tell of the outage again.
        if let Some(restore) = by_kind.get_mut(&ActionKind::RestoreBrokers) {
            restore.answers = Trouble::Unavailable.into();
            by_kind.remove(&ActionKind::RaiseReplication);
            by_kind.remove(&ActionKind::ElectLeaders);
        }
        if self.capacity.brokers.len() <= 1 {
            by_kind.remove(&ActionKind::RaiseReplication);
        }
        if let Some(remedy) = by_kind.get_mut(&ActionKind::AddDisk)
            && let Some(Condition::DiskFilling(soonest)) = remedy.conditions.first()
            && soonest.full_in <= policy.capacity.retention_warning.as_secs_f64()
        {
            remedy.urgency = Urgency::Now;
        }
        let overruns = by_kind.remove(&ActionKind::AddBrokers).map(|it| it.conditions);
        let mut remedies: Vec<ClusterRemedy> = by_kind.into_values().collect();
        remedies.extend(self.more_room(overruns.unwrap_or_default()));
        remedies.sort_by_key(|remedy| (remedy.urgency, remedy.kind));
        remedies
    }

    fn called_for<'a>(
        &self,
        topics: &[OpenTopic<'_, 'a>],
    ) -> BTreeMap<ActionKind, ClusterRemedy<'a>> {
        let own = self.conditions.iter().map(|condition| (None, condition));
        let of_topics = topics.iter().flat_map(|open| {
            open.conditions().map(|condition| (Some(open.topic.demand.name), condition))
        });
        let mut by_kind = BTreeMap::new();
        for (topic, condition) in own.chain(of_topics) {
            let about = condition.about();
            let Some(kind) = about.remedy.filter(|it| topic.is_none() || it.is_for_the_cluster())
            else {
                continue;
            };
            let remedy =
                by_kind.entry(kind).or_insert_with(|| ClusterRemedy::new(kind, about.severity));
            match topic {
                None => remedy.conditions.push(condition.clone()),
                Some(topic) if remedy.topics.last() == Some(&topic) => {}
                Some(topic) => {
                    remedy.topics.push(topic);
                    remedy.topic_condition.get_or_insert_with(|| condition.clone());
                }
            }
        }
        by_kind
    }

    /// A what-if's brokers may also be fewer than a topic has replicas, which exceeds no budget.
    fn more_room<'a>(&self, overruns: Vec<Condition>) -> Vec<ClusterRemedy<'a>> {
        let is_of_partitions = |condition: &Condition| {
            let of_partitions = [Resource::ClusterPartitions, Resource::CompactedPartitions];
            matches!(condition, Condition::OverBudget(it) if of_partitions.contains(&it.resource))
        };
        let (of_partitions, of_replicas): (Vec<_>, Vec<_>) =
            overruns.into_iter().partition(is_of_partitions);
        let from = self.capacity.brokers.len();
        let plan = match (self.capacity.total, self.capacity.brokers_needed_after) {
            (Some(total), _) if total.replicas_after > self.capacity.budget.cluster_replicas => {
                Some(ClusterPlan::SplitCluster)
            }
            (_, Some(to)) if to as usize > from => Some(ClusterPlan::AddBrokers { from, to }),
            _ => (!of_replicas.is_empty()).then_some(ClusterPlan::MoveLoad),
        };
        let shed = (!of_partitions.is_empty()).then_some(ClusterPlan::ShedPartitions);
        let remedy = |(plan, conditions): (Option<ClusterPlan>, _)| {
            let answers = ConditionKind::OverBudget.about().severity;
            Some(ClusterRemedy {
                plan: plan?,
                conditions,
                ..ClusterRemedy::new(ActionKind::AddBrokers, answers)
            })
        };
        [(plan, of_replicas), (shed, of_partitions)].into_iter().filter_map(remedy).collect()
    }
}

impl<'a> ClusterRemedy<'a> {
    fn new(kind: ActionKind, answers: Concern) -> ClusterRemedy<'a> {
        ClusterRemedy {
            kind,
            urgency: kind.urgency(),
            answers,
            plan: ClusterPlan::Usual,
            conditions: Vec::new(),
            topics: Vec::new(),
            topic_condition: None,
        }
    }
}
