//! The cluster's remedies, as the actions of the review.

use super::commands;
use super::conditions::words;
use crate::advice::assess::cluster::{ClusterPlan, ClusterRemedy};
use crate::model::capacity::Action;
use crate::model::condition::ActionKind;
use crate::model::units::listed;

pub fn action(remedy: &ClusterRemedy, tool_flags: &str) -> Action {
    let mut reasons: Vec<String> =
        remedy.conditions.iter().filter_map(|condition| words(condition, "").finding).collect();
    let topics = listed("topic", &remedy.topics);
    let mut command = None;
    let summary = match (remedy.kind, remedy.plan) {
        (_, ClusterPlan::SplitCluster) => "Shed partitions, or split the cluster".to_owned(),
        (_, ClusterPlan::MoveLoad) => "Move load off the brokers that are over budget".to_owned(),
        (_, ClusterPlan::ShedPartitions) => {
            "Shed partitions, or move to a larger cluster".to_owned()
        }
        (_, ClusterPlan::AddBrokers { from, to }) => {
            if reasons.is_empty() {
                reasons.push(format!("A topic has {to} replicas of each partition."));
            }
            format!("Grow the cluster from {from} to {to} brokers")
        }
        (ActionKind::RestoreBrokers, _) => {
            if !remedy.topics.is_empty() {
                reasons.push(format!("Writes fail on {topics}."));
            }
            "Bring the missing replicas back".to_owned()
        }
        (ActionKind::AddDisk, _) => {
            let count = remedy.conditions.len();
            let disks = if count == 1 { "a disk".to_owned() } else { format!("{count} disks") };
            reasons.truncate(1);
            format!("Make room on {disks}: add space, shorten retention or move replicas")
        }
        (ActionKind::RaiseReplication, _) => {
            reasons.push(format!("One broker's failure would stop writes to {topics}."));
            "Give every topic more replicas than its min.insync.replicas".to_owned()
        }
        (ActionKind::Reassign, _) => {
            command = Some("partwise reassign --output reassignment.json".to_owned());
            "Even out the brokers".to_owned()
        }
        (ActionKind::ElectLeaders, _) => {
            reasons.push(format!("Other replicas lead partitions of {topics}."));
            command = Some(commands::elect_leaders(tool_flags));
            "Elect the preferred leaders".to_owned()
        }
        // Any other remedy has the words of its condition.
        _ => {
            if !remedy.topics.is_empty() {
                reasons.push(format!("This concerns {topics}."));
            }
            let condition = remedy.conditions.first().or(remedy.topic_condition.as_ref());
            condition.and_then(|condition| words(condition, "").todo).unwrap_or_default()
        }
    };
    let action = Action::new(remedy.kind, remedy.urgency, remedy.answers);
    Action { summary, reason: Some(reasons.join(" ")), command, ..action }
}
