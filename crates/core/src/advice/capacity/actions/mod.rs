//! Turns statuses, troubles and findings into things to do, worst first.
//!
//! An action leads with what is needed. Then come the algorithm's roomier count and why, and the
//! cheaper cure.

mod cluster;
mod cure;
mod group;
mod partitions;

pub(super) use self::cluster::for_cluster;
use super::{Subject, commands, usage};
use crate::model::capacity::{Action, ActionKind as Do};
use crate::model::finding::Finding;
use crate::model::review::{Status, TopicReview};
use crate::model::units::counted;

pub(super) fn assess(topic: &mut TopicReview, subject: &Subject) {
    let mut actions = Vec::from_iter(for_status(topic, subject));
    if let Some(action) = partitions::plan_ahead(topic, subject) {
        topic.capacity.outgrowing = true;
        if let Some(to) = action.partitions {
            let drift = i64::from(to) - i64::from(topic.partitions);
            (topic.recommended, topic.drift) = (Some(to), Some(drift));
        }
        actions.push(action);
    }
    let mut findings: Vec<&Finding> = topic.findings.iter().collect();
    findings.sort_by_key(|finding| &finding.group);
    let config = topic.capacity.config.filter(|_| subject.rule.managed_by.is_none());
    let raise_retention = config
        .and_then(|config| commands::raise_retention(subject.tool_flags, &topic.topic, config));
    let grown_for = actions.iter().find_map(|action| action.group.clone());
    for (review, reader) in topic.groups.iter().zip(&subject.readers) {
        let facts = reader.subscription;
        let group = Some(&review.group);
        let findings = &findings[findings.partition_point(|it| it.group.as_ref() < group)..];
        let findings =
            &findings[..findings.iter().take_while(|it| it.group.as_ref() == group).count()];
        let is_grown_for = grown_for.as_ref() == Some(&review.group);
        actions.extend(
            group::Reader {
                topic,
                review,
                facts,
                findings,
                is_grown_for,
                raise_retention: raise_retention.as_deref(),
            }
            .actions(),
        );
    }
    actions.sort_by_key(|action| (action.urgency, action.kind));
    topic.capacity.actions = actions;
}

fn for_status(topic: &TopicReview, subject: &Subject) -> Option<Action> {
    let now = topic.partitions;
    match topic.status {
        Status::UnderPartitioned => partitions::grow(topic, subject),
        Status::Skewed if topic.groups.iter().all(|group| group.status != Status::Skewed) => {
            Some(Action::new(Do::FixSkew, "Spread the keys"))
        }
        Status::OverPartitioned => {
            let to = topic.recommended.filter(|to| *to < now)?;
            let summary =
                format!("Plan a new topic of {} in place of {now}", counted(to, "partition"));
            Some(Action { partitions: Some(to), ..Action::new(Do::Shrink, summary) })
        }
        Status::Idle if !usage::holds_state(topic) => {
            Some(Action::new(Do::Retire, "Ask whether it is still needed"))
        }
        _ => None,
    }
}
