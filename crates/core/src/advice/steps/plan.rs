//! Who and what the growth of a topic concerns: the topics that go with it, and every group that reads one.

use std::collections::{BTreeMap, BTreeSet};

use crate::advice::assess::{Context, streams};
use crate::model::Name;
use crate::model::facts::{GroupFacts, Role, TopicFacts};
use crate::model::policy::Manager;
use crate::model::relevance::Relevance;
use crate::model::review::{Status, TopicReview};
use crate::model::step::Move;

pub struct Plan<'a> {
    pub from: u32,
    pub to: u32,
    /// The topic that is advised, and then those that must keep one count with it.
    pub parts: Vec<Part<'a>>,
    pub readers: Vec<Reader<'a>>,
}

/// One topic of a plan.
pub struct Part<'a> {
    pub name: &'a Name,
    pub facts: &'a TopicFacts,
    pub owner: Option<String>,
    pub manager: Option<Manager>,
    /// The topic that takes its place. Grown in place, a compacted topic would keep the old value of
    /// each key that moves for ever, even if the key is deleted.
    pub replacement: Option<Name>,
    /// A Streams application keeps its rows in a store, which the reset empties.
    pub is_table: bool,
}

/// One group of a plan.
pub struct Reader<'a> {
    pub name: &'a Name,
    pub facts: &'a GroupFacts,
    pub owner: Option<String>,
    pub kind: ReaderKind,
    /// The members to start it with, if that is known.
    pub consumers: Option<u32>,
    /// The topics that it has made, if it is a Streams application.
    pub internal_topics: Option<&'a [Name]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReaderKind {
    /// It has members, or should have.
    Service,
    /// Its consumers assign themselves partitions, so they can't be seen to stop or start.
    AssignsItself,
    /// It runs at times, and is started by its scheduler.
    Job,
    /// It has not been seen running. It may yet, so it gets offsets, but nobody waits for it.
    Dormant,
    /// The broker hands out its records, in no order.
    Share,
}

/// What every plan of one review is made from.
#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub context: &'a Context<'a>,
    /// The topics that are advised to grow, with their counts.
    pub growing: &'a BTreeMap<&'a Name, (&'a TopicReview, u32)>,
    /// For each topic, the groups that read it.
    pub readers: &'a BTreeMap<&'a Name, Vec<&'a Name>>,
}

impl<'a> Plan<'a> {
    pub fn new(topic: &'a Name, to: u32, cluster: Cluster<'a>) -> Option<Plan<'a>> {
        let joined =
            cluster.context.streams.join_of(topic).into_iter().flatten().filter(|it| *it != topic);
        let names: Vec<&Name> = [topic].into_iter().chain(joined).collect();
        let groups: BTreeSet<&Name> =
            names.iter().filter_map(|name| cluster.readers.get(*name)).flatten().copied().collect();
        let readers: Vec<Reader> =
            groups.into_iter().filter_map(|name| Reader::new(name, &names, cluster)).collect();
        let parts = names.into_iter().map(|name| Part::new(name, to, &readers, cluster));
        let parts: Vec<Part> = parts.collect::<Option<_>>()?;
        Some(Plan { from: parts[0].facts.partitions, to, parts, readers })
    }

    /// Messages without keys have no order to keep, so their producers can go on. A share group can't be
    /// given offsets ahead of time, and a Streams application must have nothing in hand.
    pub fn needs_still_topics(&self) -> bool {
        let may_have_keys = |part: &Part| {
            part.replacement.is_some() || part.facts.records.is_none_or(|records| records.keyed)
        };
        let needs_it = |it: &Reader| it.kind == ReaderKind::Share || it.internal_topics.is_some();
        self.parts.iter().any(may_have_keys) || self.readers.iter().any(needs_it)
    }

    /// The topics whose producers must stop. A reset deletes what waits in an application's repartition
    /// topics, so all its inputs must be still.
    pub fn held_topics(&self) -> Vec<Name> {
        let mut held: Vec<Name> = self.parts.iter().map(|part| part.name.clone()).collect();
        let reset = self.readers.iter().filter(|reader| reader.is_reset());
        let inputs: BTreeSet<&Name> = reset.flat_map(|reader| reader.facts.topics.keys()).collect();
        let others =
            inputs.into_iter().filter(|it| !streams::is_internal(it) && !held.contains(it));
        let others: Vec<Name> = others.cloned().collect();
        held.extend(others);
        held
    }

    pub fn parts_of<'p>(&'p self, reader: &'p Reader) -> impl Iterator<Item = &'p Part<'a>> {
        self.parts.iter().filter(|part| reader.facts.topics.contains_key(part.name))
    }
}

impl<'a> Part<'a> {
    fn new(name: &'a Name, to: u32, readers: &[Reader], cluster: Cluster<'a>) -> Option<Part<'a>> {
        let (facts, rule) =
            (cluster.context.facts.topics.get(name)?, cluster.context.policy.topic(name));
        let is_compacted = facts.config.is_some_and(|config| config.compacted);
        // Streams names a table's store after its topic, unless the application gives it a name.
        let is_stored_by = |reader: &Reader| {
            let stem = format!("{}-{name}-STATE-STORE-", reader.name);
            reader.internal_topics.into_iter().flatten().any(|topic| topic.starts_with(&stem))
        };
        Some(Part {
            name,
            facts,
            owner: rule.owner_of(name),
            manager: rule.managed_by,
            replacement: is_compacted.then(|| format!("{name}-{to}p").into()),
            is_table: readers.iter().any(is_stored_by),
        })
    }

    /// The name that its clients use afterwards.
    pub fn new_name(&self) -> &Name {
        self.replacement.as_ref().unwrap_or(self.name)
    }

    pub fn moved(&self) -> Option<Move> {
        Some(Move { from: self.name.clone(), to: self.replacement.clone()? })
    }
}

impl<'a> Reader<'a> {
    /// `None` for a group that nothing depends on.
    fn new(name: &'a Name, topics: &[&Name], cluster: Cluster<'a>) -> Option<Reader<'a>> {
        let facts = cluster.context.facts.groups.get(name)?;
        let kind = match facts.relevance() {
            Relevance::Abandoned | Relevance::Tool => return None,
            _ if facts.shares_partitions && facts.members == 0 => return None,
            _ if facts.shares_partitions => ReaderKind::Share,
            Relevance::Passing => ReaderKind::Dormant,
            _ if facts.role == Role::Job => ReaderKind::Job,
            _ if facts.assigns_itself => ReaderKind::AssignsItself,
            _ if facts.role == Role::Unknown && facts.members == 0 => ReaderKind::Dormant,
            _ => ReaderKind::Service,
        };
        let reviews = topics.iter().filter_map(|topic| Some(cluster.growing.get(*topic)?.0));
        let reviews = reviews.flat_map(|topic| &topic.groups).filter(|it| it.group == *name);
        let short = reviews
            .filter(|it| matches!(it.status, Status::UnderPartitioned | Status::NeedsConsumers));
        let advised = short.filter_map(|it| it.recommended_consumers).max();
        Some(Reader {
            name,
            facts,
            owner: cluster.context.policy.group(name).owner_of(name),
            kind,
            consumers: advised.max(Some(facts.members).filter(|count| *count > 0)),
            internal_topics: cluster.context.streams.internal_topics(name),
        })
    }

    pub fn is_reset(&self) -> bool {
        self.internal_topics.is_some_and(|topics| !topics.is_empty())
    }
}
