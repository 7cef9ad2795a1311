//! How a topic or a group stands, and the figures that follow from its advice. Every view takes them
//! from here, so that no two can disagree.

use super::Name;
use super::capacity::Urgency;
use super::concern::{Concern, Trouble};
use super::review::{GroupReview, GroupSummary, Headroom, Review, Status, TopicReview};
use super::time::{Time, Timestamp};

/// What to call something, worst first. It is `ok` only where nothing else can be said.
fn labels(troubles: &[Trouble], status: Status, doubts: [Option<Concern>; 2]) -> Vec<Concern> {
    let troubles = troubles.iter().copied().map(Concern::Trouble);
    let mut labels: Vec<Concern> =
        troubles.chain([status.into()]).chain(doubts.into_iter().flatten()).collect();
    if labels.len() > 1 {
        labels.retain(|label| *label != Status::Ok.into());
    }
    labels
}

fn likely_short(headroom: Headroom, status: Status) -> Option<Concern> {
    headroom.is_a_doubt_beside(status).then_some(Concern::LikelyShort)
}

impl GroupReview {
    pub fn labels(&self) -> Vec<Concern> {
        labels(&self.troubles, self.status, [likely_short(self.headroom, self.status), None])
    }

    /// Its members, or the consumers declared for a group that has none.
    pub fn consumers(&self) -> u32 {
        if self.members > 0 { self.members } else { self.workers.unwrap_or(0) }
    }
}

impl TopicReview {
    pub fn labels(&self) -> Vec<Concern> {
        let short = self.groups.iter().find_map(|g| likely_short(g.headroom, g.status));
        let short = if self.status.may_hide(Status::Unproven) { None } else { short };
        let outgrowing = self.capacity.outgrowing.then_some(Concern::Outgrowing);
        labels(&self.troubles, self.status, [short, outgrowing])
    }

    /// Whether there is harm, or something to do that is more than housekeeping, and is not accepted.
    pub fn needs_work(&self) -> bool {
        self.capacity.actions.iter().any(|action| action.urgency != Urgency::Later)
            || self.troubles.iter().any(|trouble| !self.accepted.contains(&(*trouble).into()))
    }

    /// Its own offsets or those of one of its groups could not be read, so it may be worse than it looks.
    pub fn is_partly_unread(&self) -> bool {
        self.stale || self.groups.iter().any(|group| group.stale)
    }

    /// The peak that the advice is for: the recurring one times growth.
    pub fn sized_peak(&self) -> Option<f64> {
        Some(self.peak_messages_per_second? * self.growth)
    }

    /// The same in bytes a second.
    pub fn sized_bytes(&self) -> Option<f64> {
        Some(self.capacity.peak_bytes_per_second? * self.growth)
    }

    /// How many partitions like its busiest would carry all its traffic.
    pub fn effective_partitions(&self) -> f64 {
        self.capacity.effective_partitions.unwrap_or(self.partitions.into())
    }

    /// Since when the topic, or one of its groups, has had its worst label. What can't be read is not `ok`.
    pub fn since(&self, group: Option<&GroupReview>) -> Option<Timestamp> {
        let worst = group.map_or_else(|| self.labels(), GroupReview::labels)[0];
        if worst == Status::Ok.into() && group.map_or(self.is_partly_unread(), |it| it.stale) {
            return None;
        }
        if let Concern::Status(_) = worst {
            return group.map_or(self.status_since, |group| group.status_since);
        }
        if let Some(since) = group.and_then(|group| group.trouble_since) {
            return Some(since);
        }
        let is_theirs = |name: Option<&Name>| group.is_none_or(|it| name == Some(&it.group));
        let actions = self.capacity.actions.iter();
        let actions = actions.filter(|it| it.what == worst && is_theirs(it.group.as_ref()));
        let troubled = self.groups.iter().filter(|it| group.is_none() && it.labels()[0] == worst);
        let troubled = troubled.filter_map(|it| it.trouble_since);
        let times = actions.filter_map(|it| it.since).chain(troubled);
        times.map(|since| since.0).reduce(Time::min).map(Timestamp)
    }

    /// The partitions that it has once its actions are done. Advice that is accepted won't be.
    pub fn planned_partitions(&self) -> u32 {
        let mut actions = self.capacity.actions.iter();
        actions.find_map(|action| action.partitions).unwrap_or(self.partitions)
    }
}

impl Review {
    pub fn group(&self, name: &str) -> Option<&GroupSummary> {
        let at = self.groups.binary_search_by(|summary| (*summary.group).cmp(name)).ok()?;
        self.groups.get(at)
    }

    pub fn group_owner(&self, name: &str) -> Option<&str> {
        self.group(name)?.owner.as_deref()
    }

    /// The owners of a topic and of its groups, each once.
    pub fn owners<'a>(&'a self, topic: &'a TopicReview) -> Vec<&'a str> {
        let groups = topic.groups.iter().filter_map(|group| self.group_owner(&group.group));
        let mut owners: Vec<&str> = topic.owner.as_deref().into_iter().chain(groups).collect();
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    /// Whether the cluster has answered lately.
    pub fn is_fresh(&self) -> bool {
        self.sampling.last_sample.is_some() && !self.sampling.stale
    }
}
