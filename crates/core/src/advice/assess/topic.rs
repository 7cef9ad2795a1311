//! All that is concluded about one topic and the groups on it.

use std::collections::BTreeMap;

use super::behaviour::{self, Cause};
use super::counts::Imposed;
use super::demand::Demand;
use super::forecast::Outlook;
use super::group::GroupLoad;
use super::outgrowth::{self, Outgrowth};
use super::partitions::{Readers, Size};
use super::remedy::{self, Remedy};
use super::subscription::Subscription;
use super::{bytes, checklist, headroom, replication, retention, topic_status, usage};
use crate::advice::hysteresis::TopicHysteresis;
use crate::model::Name;
use crate::model::capacity::{Checklist, Disk, Replication};
use crate::model::concern::{Concern, Trouble};
use crate::model::condition::{Condition, ConditionKind};
use crate::model::evidence::Skew;
use crate::model::review::{Delay, Headroom, Status};
use crate::model::time::Seconds;

/// A topic with its status and its counts.
pub struct SizedTopic<'a> {
    pub demand: &'a Demand<'a>,
    /// In the order of their names.
    subscriptions: Vec<Subscription<'a>>,
    status: Status,
    size: Option<Size>,
    outlook: Outlook,
    imposed: Option<Imposed<'a>>,
}

impl<'a> SizedTopic<'a> {
    /// Also returns what the next review must remember of it.
    pub fn new(
        demand: &'a Demand<'a>,
        groups: &[&'a GroupLoad<'a>],
        before: TopicHysteresis,
    ) -> (SizedTopic<'a>, TopicHysteresis) {
        let is_alone = groups.iter().filter(|group| group.facts.is_live()).count() == 1;
        let judge = |group: &&'a GroupLoad<'a>| {
            let facts = &group.facts.topics[demand.name];
            Subscription::judged(group, facts, demand, is_alone, before.groups.get(group.name))
        };
        let subscriptions: Vec<Subscription> = groups.iter().map(judge).collect();
        let readers = Readers { demand, all: &subscriptions };
        let mut held = before.held;
        let status = topic_status::update(&readers, &mut held);
        let size = (status != Status::Learning).then(|| readers.size(status, before.recommended));
        let outlook = Outlook::of(&readers, status, size.as_ref());

        let wanted = size.as_ref().map(|size| size.wanted);
        let holding = subscriptions.iter().filter(|it| !it.hysteresis.held.is_empty());
        let after = TopicHysteresis {
            inputs: demand.inputs(),
            held,
            recommended: wanted.filter(|it| *it != demand.partitions()).map(|it| (status, it)),
            groups: holding.map(|it| (it.group.name.clone(), it.hysteresis.clone())).collect(),
        };
        let size = match (size, outgrowth::lasting_count(demand, &outlook)) {
            (Some(size), Some(count)) => Some(readers.lasting(size, count)),
            (size, _) => size,
        };
        (SizedTopic { demand, subscriptions, status, size, outlook, imposed: None }, after)
    }

    /// The count that it would be advised by itself.
    pub fn recommended(&self) -> Option<u32> {
        let ahead = outgrowth::of(self.demand, &self.outlook).and_then(|it| it.partitions);
        ahead.or(self.size.as_ref().map(|size| size.advised))
    }

    pub fn impose(&mut self, imposed: Option<Imposed<'a>>) {
        self.imposed = imposed;
        if let Some((size, imposed)) = self.size.as_mut().zip(imposed) {
            size.advised = imposed.partitions;
        }
    }

    /// Its groups, each with the partitions that the topic has once the advice is followed.
    pub fn once_advised(&self) -> impl Iterator<Item = (&Subscription<'a>, u32)> {
        let partitions = self.size.as_ref().map(|size| size.advised.max(self.demand.partitions()));
        self.subscriptions.iter().filter_map(move |it| Some((it, partitions?)))
    }
}

pub struct TopicAssessment<'a> {
    pub demand: &'a Demand<'a>,
    pub status: Status,
    /// Unknown while the topic is `learning`.
    pub size: Option<Size>,
    pub outlook: Outlook,
    pub outgrowth: Option<Outgrowth>,
    pub imposed: Option<Imposed<'a>>,
    pub disk: Disk,
    pub replication: Option<Replication>,
    /// In the order of their names.
    pub groups: Vec<GroupAssessment<'a>>,
    /// The topic's own conditions, its status among them, and those of groups that have left it.
    pub conditions: Vec<(Option<&'a Name>, Condition)>,
    /// Most urgent first.
    pub remedies: Vec<Remedy<'a>>,
}

/// One group on one topic.
pub struct GroupAssessment<'a> {
    pub subscription: Subscription<'a>,
    /// Its worst status, or `learning` while the topic is.
    pub status: Status,
    pub headroom: Headroom,
    /// The consumers to run, which is the same count on all its topics.
    pub consumers: Option<u32>,
    /// Until retention may delete a message that it has not read.
    pub loses_data_in: Option<Seconds>,
    /// Worst first.
    pub conditions: Box<[Condition]>,
}

impl<'a> TopicAssessment<'a> {
    /// `consumers` has the count that each group should run.
    pub fn new(
        sized: SizedTopic<'a>,
        former_readers: &[&'a Name],
        consumers: &BTreeMap<&Name, u32>,
    ) -> TopicAssessment<'a> {
        let SizedTopic { demand, subscriptions, status, size, outlook, imposed } = sized;
        let outgrowth = outgrowth::of(demand, &outlook);
        let replication = replication::of(demand);

        let mut own = usage::conditions(&Readers { demand, all: &subscriptions }, status);
        own.extend(replication::conditions(demand, replication.as_ref()));
        own.extend(status_as_condition(status, demand));
        own.extend(outgrowth.map(|_| Condition::Outgrowing));
        let own = own.into_iter().map(|condition| (None, condition));
        let left = former_readers.iter().map(|group| (Some(*group), Condition::LeftTopic));

        let retention = bytes::retention_seconds(demand.facts, demand.rule);
        let assess = |subscription: Subscription<'a>| {
            let consumers = consumers.get(subscription.group.name).copied();
            GroupAssessment::new(subscription, status, consumers, retention)
        };
        let mut topic = TopicAssessment {
            demand,
            status,
            groups: subscriptions.into_iter().map(assess).collect(),
            size,
            outlook,
            outgrowth,
            imposed,
            disk: bytes::disk(demand),
            replication,
            conditions: own.chain(left).collect(),
            remedies: Vec::new(),
        };
        topic.remedies = remedy::for_topic(&topic);
        topic
    }

    /// The one count to act on: for a shortage or a surplus today, or ahead of growth.
    pub fn recommended(&self) -> Option<u32> {
        let ahead = self.outgrowth.and_then(|outgrowth| outgrowth.partitions);
        let imposed = self.imposed.map(|imposed| imposed.partitions);
        imposed.or(ahead).or(self.size.as_ref().map(|size| size.advised))
    }

    pub fn group(&self, name: &Name) -> Option<&GroupAssessment<'a>> {
        let at = self.groups.binary_search_by_key(&name, GroupAssessment::name).ok()?;
        self.groups.get(at)
    }

    pub fn live_groups(&self) -> impl Iterator<Item = &GroupAssessment<'a>> {
        self.groups.iter().filter(|group| group.subscription.group.facts.is_live())
    }

    /// The group that asks the most of the topic.
    pub fn sizer(&self) -> Option<&GroupAssessment<'a>> {
        self.group(self.size.as_ref()?.sizing.group.as_ref()?)
    }

    /// What the recommended partitions change for the most demanding group.
    pub fn delay(&self) -> Option<Delay> {
        super::load::delay(&self.sizer()?.subscription, self.recommended()?)
    }

    /// The group that the topic's status comes of, if it comes of one.
    pub fn culprit(&self) -> Option<&GroupAssessment<'a>> {
        let has_status = |group: &&GroupAssessment| {
            group.subscription.holds(self.status)
                && (group.subscription.sizes || self.status != Status::UnderPartitioned)
        };
        self.sizer().filter(has_status).or_else(|| self.groups.iter().find(has_status))
    }

    /// The worst of its groups', among those that count.
    pub fn headroom(&self) -> Headroom {
        let counting = self.groups.iter().filter(|it| it.subscription.group.facts.counts());
        counting.map(|group| group.headroom).min().unwrap_or_default()
    }

    /// Every condition of the topic and of its groups, with the group that it concerns.
    pub fn all_conditions(&self) -> impl Iterator<Item = (Option<&'a Name>, &Condition)> {
        let own = self.conditions.iter().map(|(group, condition)| (*group, condition));
        let of_groups = self.groups.iter().flat_map(|group| {
            group.conditions.iter().map(|condition| (Some(group.name()), condition))
        });
        own.chain(of_groups)
    }

    /// The conditions that are listed as findings. A group's status is one if the topic shows another.
    pub fn findings(&self) -> impl Iterator<Item = (Option<&'a Name>, &Condition)> {
        self.all_conditions().filter(|(_, condition)| {
            let about = condition.about();
            let is_told = match (about.severity, self.status) {
                (Concern::Status(_), Status::Learning) => true,
                (Concern::Status(Status::Unproven), Status::OverPartitioned) => true,
                (severity, shown) => severity == shown.into(),
            };
            about.is_finding && !is_told
        })
    }

    /// Its own and its groups', worst first.
    pub fn troubles(&self) -> Vec<Trouble> {
        troubles(self.all_conditions().map(|(_, condition)| condition))
    }

    pub fn checklist(&self) -> Checklist {
        checklist::of(self)
    }
}

impl<'a> GroupAssessment<'a> {
    fn new(
        subscription: Subscription<'a>,
        topic_status: Status,
        consumers: Option<u32>,
        retention: Option<Seconds>,
    ) -> Self {
        let is_learning = topic_status == Status::Learning;
        let status = if is_learning { Status::Learning } else { subscription.status() };
        let headroom = headroom::of(&subscription);
        let countdown = retention::countdown(&subscription, retention);
        let mut conditions = behaviour::conditions(&subscription);
        conditions.extend(countdown.condition);
        if headroom.is_a_doubt_beside(status) {
            conditions.push(Condition::LikelyShort);
        }
        conditions.sort_by_key(Condition::kind);
        GroupAssessment {
            consumers: if is_learning { None } else { consumers },
            subscription,
            status,
            headroom,
            loses_data_in: countdown.seconds,
            conditions: conditions.into(),
        }
    }

    pub fn name(&self) -> &'a Name {
        self.subscription.group.name
    }

    pub fn find(&self, kind: ConditionKind) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind() == kind)
    }

    /// Its conditions, without the statuses that a worse one hides.
    pub fn shown_conditions(&self) -> impl Iterator<Item = &Condition> {
        self.conditions.iter().filter(|condition| match condition.about().severity {
            Concern::Status(status) => status == self.status,
            _ => true,
        })
    }

    /// Whether a condition of this kind is only to be expected, given its others.
    pub fn has_explanation_for(&self, kind: ConditionKind) -> bool {
        self.conditions.iter().any(|condition| condition.kind().explains(kind))
    }

    /// Worst first.
    pub fn troubles(&self) -> Vec<Trouble> {
        troubles(self.conditions.iter())
    }

    pub fn cause(&self) -> Option<Cause<'_>> {
        behaviour::cause(&self.subscription, &self.conditions)
    }
}

fn troubles<'c>(conditions: impl Iterator<Item = &'c Condition>) -> Vec<Trouble> {
    let as_trouble = |condition: &Condition| match condition.about().severity {
        Concern::Trouble(trouble) => Some(trouble),
        _ => None,
    };
    let mut troubles: Vec<Trouble> = conditions.filter_map(as_trouble).collect();
    troubles.sort_unstable();
    troubles.dedup();
    troubles
}

/// The statuses that a topic can have by itself. The others it has only from a group.
fn status_as_condition(status: Status, demand: &Demand) -> Option<Condition> {
    match status {
        Status::UnderPartitioned => Some(Condition::UnderPartitioned),
        Status::Skewed => {
            Some(Condition::Skewed(Box::new(Skew::Bytes { share: demand.facts.hottest_share })))
        }
        Status::Idle => Some(Condition::Idle),
        Status::OverPartitioned => Some(Condition::OverPartitioned),
        Status::NeedsConsumers | Status::Lagging | Status::Unproven => None,
        Status::Learning | Status::Ok => None,
    }
}
