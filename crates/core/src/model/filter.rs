//! Narrows a review to some owners, statuses, topics or groups.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Name;
use super::concern::{Concern, Trouble};
use super::review::{Review, TopicReview};

/// Names suggested for one that is not known.
const SUGGESTED: usize = 8;

/// What a review has been narrowed to. An empty list asks for nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Filter {
    /// The topics that they own, or read with a group of theirs.
    pub owners: Vec<String>,
    pub statuses: Vec<Concern>,
    pub topics: Vec<String>,
    /// Their topics, without the other groups.
    pub groups: Vec<String>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        *self == Filter::default()
    }

    /// Whether its reader looks after all of the cluster, and so wants to hear of the brokers.
    pub fn is_of_whole_cluster(&self) -> bool {
        self.owners.is_empty() && !self.names_topics_or_groups()
    }

    pub fn names_topics_or_groups(&self) -> bool {
        !self.topics.is_empty() || !self.groups.is_empty()
    }

    /// Refuses a name that the review does not have: a typing mistake would otherwise look healthy.
    pub fn check(&self, review: &Review) -> Result<(), String> {
        let owners = review.topics.iter().flat_map(|topic| review.owners(topic));
        known("owner", &self.owners, owners)?;
        known("topic", &self.topics, review.topics.iter().map(|topic| &*topic.topic))?;
        known("group", &self.groups, review.groups.iter().map(|group| &*group.group))
    }

    pub fn apply(&self, review: &mut Review) {
        if self.is_empty() {
            return;
        }
        let mut topics = std::mem::take(&mut review.topics);
        topics.retain(|topic| {
            let owned = || review.owners(topic).iter().any(|owner| named(&self.owners, owner));
            named(&self.topics, &topic.topic) && (self.owners.is_empty() || owned())
        });
        if !self.groups.is_empty() {
            topics.iter_mut().for_each(|topic| self.keep_groups(topic));
            topics.retain(|topic| !topic.groups.is_empty());
        }
        topics.retain(|topic| self.has_status(topic));

        let kept: BTreeSet<&Name> = topics.iter().map(|topic| &topic.topic).collect();
        let groups: BTreeSet<&Name> =
            topics.iter().flat_map(|topic| &topic.groups).map(|group| &group.group).collect();
        let concerns = |topic: Option<&Name>, group: Option<&Name>| {
            topic.is_some_and(|topic| kept.contains(topic))
                && group.map_or(self.groups.is_empty(), |group| named(&self.groups, group))
        };
        review.groups.retain(|summary| groups.contains(&summary.group));
        review.accepted.retain(|it| concerns(Some(&it.topic), it.group.as_ref()));
        review.savings.retain_mut(|savings| {
            savings.topics.retain(|it| concerns(Some(&it.name), None));
            savings.groups.retain(|it| groups.contains(&it.name));
            savings.add_up();
            let is_asked_for = named(&self.owners, savings.owner.as_deref().unwrap_or_default());
            is_asked_for && savings.spare_partitions + savings.spare_consumers > 0
        });
        if let Some(changes) = &mut review.changes {
            changes.items.retain(|it| concerns(it.topic.as_ref(), it.group.as_ref()));
            changes.verdicts.retain(|it| kept.contains(&it.topic) && self.wants(it.group.as_ref()));
        }
        if !self.is_of_whole_cluster() {
            let suffers = topics.iter().any(|topic| topic.troubles.contains(&Trouble::Unavailable));
            review
                .cluster
                .actions
                .retain(|action| suffers && action.what == Trouble::Unavailable.into());
        }
        (review.topics, review.filter) = (topics, self.clone());
    }

    fn has_status(&self, topic: &TopicReview) -> bool {
        let found = topic.findings.iter().map(|finding| Concern::Finding(finding.kind));
        self.statuses.is_empty()
            || topic.labels().into_iter().chain(found).any(|label| self.statuses.contains(&label))
    }

    /// Whether it keeps what concerns this group, or else a whole topic.
    fn wants(&self, group: Option<&Name>) -> bool {
        group.is_none_or(|group| named(&self.groups, group))
    }

    /// What concerns the topic as a whole stays, and what concerns only other groups goes.
    fn keep_groups(&self, topic: &mut TopicReview) {
        let theirs = |group: Option<&Name>| self.wants(group);
        topic.groups.retain(|group| theirs(Some(&group.group)));
        topic.findings.retain(|finding| theirs(finding.group.as_ref()));
        topic.capacity.data_loss.retain(|loss| theirs(Some(&loss.group)));
        topic.capacity.missed.retain(|missed| theirs(Some(&missed.group)));
        topic.capacity.verdicts.retain(|verdict| theirs(verdict.group.as_ref()));
        let actions = &mut topic.capacity.actions;
        actions.retain(|action| action.partitions.is_some() || theirs(action.group.as_ref()));
        topic.troubles.retain(|trouble| {
            *trouble == Trouble::Unavailable
                || topic.groups.iter().any(|group| group.troubles.contains(trouble))
        });
        topic.find_worst();
    }
}

fn named(names: &[String], name: &str) -> bool {
    names.is_empty() || names.iter().any(|one| one == name)
}

fn known<'a>(
    kind: &str,
    asked: &[String],
    all: impl Iterator<Item = &'a str>,
) -> Result<(), String> {
    let all: BTreeSet<&str> = all.take(if asked.is_empty() { 0 } else { usize::MAX }).collect();
    let Some(unknown) = asked.iter().find(|name| !all.contains(name.as_str())) else {
        return Ok(());
    };
    let lower = unknown.to_lowercase();
    let likeness = |name: &str| match name.to_lowercase() {
        name if name.contains(&lower) => 2.0,
        name => strsim::jaro_winkler(&lower, &name),
    };
    let mut nearest: Vec<(f64, &str)> = all.iter().map(|name| (likeness(name), *name)).collect();
    nearest.sort_by(|a, b| b.0.total_cmp(&a.0));
    let names: Vec<String> =
        nearest.iter().take(SUGGESTED).map(|(_, name)| format!("{name:.100}")).collect();
    let others = match all.len() {
        0 => format!("the review has no {kind}s at all"),
        1..=SUGGESTED => format!("the {kind}s are {}", names.join(", ")),
        _ => format!("the nearest {kind}s are {}", names.join(", ")),
    };
    Err(format!("there is no {kind} {unknown:?}; {others}"))
}
