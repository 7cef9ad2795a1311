//! The steps that grow a topic without skipping or reordering a message, whatever its clients' settings.
//!
//! Order is kept by emptying the old partitions before any key moves. Nothing is skipped because each
//! group is given an offset on each new partition before it starts, so `auto.offset.reset` never applies.

use super::commands::{self, NewTopic, Position, Tools};
use super::plan::{Part, Plan, Reader, ReaderKind};
use crate::model::Name;
use crate::model::policy::Manager;
use crate::model::step::{Move, Step, StepKind, Until};
use crate::model::time::Seconds;
use crate::model::units::{counted, duration, joined};

pub struct Growth<'a> {
    pub plan: &'a Plan<'a>,
    pub tools: &'a Tools,
    /// For how long end offsets must stand still.
    pub still: Seconds,
}

impl Growth<'_> {
    pub fn steps(&self) -> Vec<Step> {
        use ReaderKind::{AssignsItself, Dormant, Job, Service, Share};
        let Plan { parts, readers, .. } = self.plan;
        let of = |kinds: &'static [ReaderKind]| {
            readers.iter().filter(move |it| kinds.contains(&it.kind))
        };
        let holds = self.plan.needs_still_topics();

        let mut steps: Vec<Step> = parts.iter().filter_map(|part| self.create(part)).collect();
        if holds {
            steps.push(self.stop_producers());
            steps.extend(of(&[Service, AssignsItself, Job]).map(|it| self.drain(it)));
        }
        let moving = of(&[Share]).filter(|it| !self.moves(it).is_empty());
        steps.extend(moving.clone().map(|it| self.drain(it)));
        steps.extend(of(&[Service, AssignsItself, Job]).chain(moving).map(|it| self.stop(it)));
        steps.extend(parts.iter().filter_map(|part| self.copy(part)));
        steps.extend(self.grow());
        steps.extend(readers.iter().filter_map(|it| self.reset(it)));
        for reader in of(&[Service, AssignsItself, Job, Dormant]) {
            steps.extend(self.plan.parts_of(reader).map(|part| self.set_offsets(reader, part)));
        }
        steps.extend(parts.iter().filter_map(|part| self.rewrite(part)));
        steps.extend(of(&[Service, Share]).map(|it| self.start(it)));
        steps.extend(of(&[Job]).filter_map(|it| self.switch_job(it)));
        if holds {
            steps.push(self.start_producers());
        }
        steps.extend(of(&[AssignsItself]).map(|it| self.start(it)));
        steps.extend(self.verdict());
        steps
    }

    fn by_topic_owner(&self, topics: Vec<Name>, step: Step) -> Step {
        Step { owner: self.plan.parts[0].owner.clone(), topics, ..step }
    }

    fn by_group_owner(&self, reader: &Reader, topics: Vec<Name>, step: Step) -> Step {
        let owner = reader.owner.clone().or_else(|| self.plan.parts[0].owner.clone());
        Step { owner, group: Some(reader.name.clone()), topics, ..step }
    }

    fn moves(&self, reader: &Reader) -> Vec<Move> {
        self.plan.parts_of(reader).filter_map(Part::moved).collect()
    }

    fn create(&self, part: &Part) -> Option<Step> {
        let (name, to) = (part.replacement.as_ref()?, self.plan.to);
        let topic = NewTopic { name, partitions: to, like: part.facts };
        let summary = format!("Create {name}, with {to} partitions, to replace {}", part.name);
        let until = Until::Partitions { topics: vec![name.clone()], count: to };
        let mut step = Step {
            detail: Some(format!(
                "{0} is compacted. Grown in place, it would keep old values and deleted keys for ever. \
                 Give the new topic any other settings and ACLs that {0} has.",
                part.name
            )),
            owner: part.owner.clone(),
            topics: vec![name.clone()],
            partitions: Some(to),
            ..Step::new(StepKind::CreateTopic, summary, until)
        };
        let command = Some(self.tools.create(topic));
        step.change = part.manager.map(|it| commands::creation_change(it, part.name, topic));
        match part.manager {
            None => step.command = command,
            Some(Manager::Strimzi) => step.unmanaged_command = command,
            Some(Manager::Terraform) => {}
        }
        Some(step)
    }

    fn stop_producers(&self) -> Step {
        let topics = self.plan.held_topics();
        let summary = format!("Stop the producers of {}", joined(&topics));
        let until = Until::NoNewMessages { topics: topics.clone(), seconds: self.still };
        let mut detail =
            "Keys move to other partitions, so the old ones must be empty first, or new \
                          messages overtake old ones of the same key."
                .to_owned();
        let drains = self.plan.readers.iter().filter_map(|reader| self.drain_seconds(reader));
        if let Some(seconds) = drains.reduce(f64::max) {
            let time = duration(seconds);
            detail += &format!(" With today's backlog they stay stopped for {time} or more.");
        }
        let step = Step::new(StepKind::StopProducers, summary, until);
        self.by_topic_owner(topics, Step { detail: Some(detail), ..step })
    }

    fn drained_topics(&self, reader: &Reader) -> Vec<Name> {
        match reader.is_reset() {
            true => reader.facts.topics.keys().cloned().collect(),
            false => self.plan.parts_of(reader).map(|part| part.name.clone()).collect(),
        }
    }

    /// `None` for a group without a backlog.
    fn drain_seconds(&self, reader: &Reader) -> Option<Seconds> {
        let seconds_for = |name: &Name| {
            let on_topic = reader.facts.topics.get(name).filter(|it| it.behind)?;
            Some(on_topic.lag? as f64 / on_topic.rate.filter(|rate| *rate > 0.0)?)
        };
        self.drained_topics(reader).iter().filter_map(seconds_for).reduce(f64::max)
    }

    fn drain(&self, reader: &Reader) -> Step {
        let topics = self.drained_topics(reader);
        let detail = match self.drain_seconds(reader) {
            Some(seconds) => Some(format!("That takes about {} at its pace.", duration(seconds))),
            None if reader.facts.members == 0 && reader.kind != ReaderKind::AssignsItself => Some(
                "It is not running. Run it, or delete the group if it is gone for good.".into(),
            ),
            None => None,
        };
        let summary = format!("Let {} read to the end of {}", reader.name, joined(&topics));
        let until = Until::Drained { group: reader.name.clone(), topics: topics.clone() };
        let step = Step { detail, ..Step::new(StepKind::Drain, summary, until) };
        self.by_group_owner(reader, topics, step)
    }

    fn stop(&self, reader: &Reader) -> Step {
        let summary = match reader.kind {
            ReaderKind::Job => {
                format!("Keep {} from running until it has its offsets", reader.name)
            }
            _ => format!("Stop {}", reader.name),
        };
        let detail = match reader.kind {
            ReaderKind::AssignsItself => "It has no members, so partwise can't see whether it has.",
            _ => "Offsets can be set only while a group has no members. Pause any autoscaler.",
        };
        let until = Until::Members { group: reader.name.clone(), count: 0, seconds: 0.0 };
        let step = Step::new(StepKind::StopGroup, summary, until);
        self.by_group_owner(reader, Vec::new(), Step { detail: Some(detail.into()), ..step })
    }

    /// A topic that is empty today may stay so, and then leaves nothing to wait for.
    fn filled(&self, part: &Part) -> Until {
        let topics = vec![part.new_name().clone()];
        match part.facts.retained_messages {
            Some(0) => Until::Partitions { topics, count: self.plan.to },
            _ => Until::Filled { topics, seconds: self.still },
        }
    }

    fn copy(&self, part: &Part) -> Option<Step> {
        let moved = part.moved()?;
        let summary = format!("Copy every record of {} to {}", moved.from, moved.to);
        let until = self.filled(part);
        let detail = "Keep each key, value and header, and the order within each partition. Let the \
                      partitioner that the topic's producers use choose the new partition, which \
                      MirrorMaker does not.";
        Some(Step {
            detail: Some(detail.into()),
            owner: part.owner.clone(),
            topics: vec![part.name.clone()],
            moves: vec![moved],
            ..Step::new(StepKind::CopyTopic, summary, until)
        })
    }

    /// One step for all the topics, so that no side of a join is grown without the others.
    fn grow(&self) -> Option<Step> {
        let Plan { from, to, parts, .. } = self.plan;
        let grown = || parts.iter().filter(|part| part.replacement.is_none());
        let names = |keep: &dyn Fn(&Part) -> bool| -> Vec<Name> {
            grown().filter(|part| keep(part)).map(|part| part.name.clone()).collect()
        };
        let topics = names(&|_| true);
        let owner = grown().next()?.owner.clone();
        let command = |topics: Vec<Name>| {
            let new_topics = parts.iter().filter_map(|part| part.replacement.as_ref());
            let mut commands: Vec<String> = new_topics.map(|it| self.tools.describe(it)).collect();
            commands.push(self.tools.grow(&topics, *from, *to));
            (!topics.is_empty()).then(|| commands.join(" && "))
        };
        let change = |part: &Part| Some(commands::growth_change(part.manager?, part.name, *to));
        let changes: Vec<String> = grown().filter_map(change).collect();
        let stopped = match self.plan.needs_still_topics() {
            true => "The producers and the groups must still be stopped.",
            false => "The groups must still be stopped.",
        };
        let summary = format!("Grow {} from {from} to {to} partitions", joined(&topics));
        let until = Until::Partitions { topics: topics.clone(), count: *to };
        Some(Step {
            detail: Some(format!("This can't be undone. {stopped}")),
            owner,
            topics,
            partitions: Some(*to),
            command: command(names(&|part| part.manager.is_none())),
            change: (!changes.is_empty()).then(|| changes.join("\n")),
            // Strimzi leaves alone a topic that has no KafkaTopic, and partwise can't see which have one.
            unmanaged_command: command(names(&|part| part.manager == Some(Manager::Strimzi))),
            irreversible: true,
            ..Step::new(StepKind::GrowTopics, summary, until)
        })
    }

    fn reset(&self, reader: &Reader) -> Option<Step> {
        let topics = reader.internal_topics.filter(|_| reader.is_reset())?.to_vec();
        let summary = format!("Delete the internal topics of {}", reader.name);
        let step = Step {
            detail: Some(
                "It makes them anew as it starts, with the new count and no state.".into(),
            ),
            command: Some(self.tools.reset_streams(reader.name, &topics)),
            irreversible: true,
            ..Step::new(StepKind::ResetStreams, summary, Until::Deleted { topics: topics.clone() })
        };
        Some(self.by_group_owner(reader, topics, step))
    }

    fn set_offsets(&self, reader: &Reader, part: &Part) -> Step {
        let (group, topic) = (reader.name.clone(), part.new_name().clone());
        let first = if part.replacement.is_some() { 0 } else { self.plan.from };
        let partitions: Vec<u32> = (first..self.plan.to).collect();
        // A group that was drained has read all that a copy holds. One that lost its state needs it again.
        let has_read_it = reader.internal_topics.is_none() && reader.kind != ReaderKind::Dormant;
        let (position, summary) = match (&part.replacement, has_read_it) {
            (None, _) => {
                (Position::Earliest, format!("the start of the new partitions of {topic}"))
            }
            (Some(_), false) => (Position::Earliest, format!("the start of {topic}")),
            (Some(_), true) => (Position::Latest, format!("the end of {topic}")),
        };
        let command = Some(self.tools.set_offsets(&group, &topic, &partitions, position));
        let summary = format!("Set the offsets of {group} to {summary}");
        let until = Until::Committed { group, topic: topic.clone(), partitions };
        let step = Step { command, ..Step::new(StepKind::SetOffsets, summary, until) };
        self.by_group_owner(reader, vec![topic], step)
    }

    fn rewrite(&self, part: &Part) -> Option<Step> {
        if !part.is_table || part.replacement.is_some() {
            return None;
        }
        let topics = vec![part.name.clone()];
        let summary = format!("Write the latest value of every key to {} again", part.name);
        let detail = "It is read as a table, whose rows must now be on their new partitions.";
        let until = self.filled(part);
        let step = Step::new(StepKind::RewriteKeys, summary, until);
        Some(Step { detail: Some(detail.into()), owner: part.owner.clone(), topics, ..step })
    }

    fn start(&self, reader: &Reader) -> Step {
        let (group, moves) = (reader.name.clone(), self.moves(reader));
        let topics: Vec<Name> =
            self.plan.parts_of(reader).map(|it| it.new_name().clone()).collect();
        let members = reader.consumers.unwrap_or(1);
        if reader.kind == ReaderKind::Share && moves.is_empty() {
            let summary = format!("Wait until {group} has the new partitions");
            let until = Until::Owned { group, topics: topics.clone(), members: 1 };
            return self.by_group_owner(reader, topics, Step::new(StepKind::Wait, summary, until));
        }
        let mut summary = format!("Start {group}");
        summary.extend(reader.consumers.map(|it| format!(" with {}", counted(it, "consumer"))));
        summary += &switching(&moves);
        let until = match reader.kind {
            ReaderKind::AssignsItself => Until::Commits { group, topics: topics.clone() },
            _ => Until::Owned { group, topics: topics.clone(), members },
        };
        let clear_state = reader.internal_topics.is_some();
        let detail = "First delete its folder in state.dir on every instance. Each stream thread counts \
                      as a consumer.";
        let step = Step {
            detail: clear_state.then(|| detail.into()),
            consumers: reader.consumers,
            moves,
            clear_state,
            ..Step::new(StepKind::StartGroup, summary, until)
        };
        self.by_group_owner(reader, topics, step)
    }

    /// A job needs no start, unless it must be told of a new topic.
    fn switch_job(&self, reader: &Reader) -> Option<Step> {
        (!self.moves(reader).is_empty()).then(|| self.start(reader))
    }

    fn start_producers(&self) -> Step {
        let moves: Vec<Move> = self.plan.parts.iter().filter_map(Part::moved).collect();
        let topics = self.plan.held_topics();
        let summary = format!("Start the producers of {}{}", joined(&topics), switching(&moves));
        let new_names = self.plan.parts.iter().map(|part| part.new_name().clone());
        let until = Until::NewMessages { topics: new_names.collect() };
        let detail = "Start them as new processes. One that was only paused sends keys by the old count \
                      until it refreshes its metadata, which by default takes up to 5 minutes.";
        let step = Step::new(StepKind::StartProducers, summary, until);
        self.by_topic_owner(topics, Step { detail: Some(detail.into()), moves, ..step })
    }

    fn verdict(&self) -> Option<Step> {
        let topic = self.plan.parts.iter().find(|part| part.replacement.is_none())?.name.clone();
        let until = Until::Verdict { topic: topic.clone() };
        let step = Step::new(StepKind::Wait, "Wait for the verdict", until);
        Some(self.by_topic_owner(vec![topic], step))
    }
}

fn switching(moves: &[Move]) -> String {
    moves.iter().map(|it| format!(", on {} in place of {}", it.to, it.from)).collect()
}
