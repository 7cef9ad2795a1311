//! The steps of every remedy that adds no partitions.

use super::commands::{self, Position, Tools};
use crate::advice::assess::Context;
use crate::model::Name;
use crate::model::capacity::Action;
use crate::model::condition::ActionKind;
use crate::model::facts::GroupFacts;
use crate::model::review::{Status, TopicReview};
use crate::model::step::{Step, StepKind, Until};
use crate::model::units::{counted, duration};

/// One step that is the action itself, and ends when what it answers does.
pub fn plain(action: &Action, topic: Option<&TopicReview>) -> Step {
    let kind = if action.command.is_some() { StepKind::Run } else { StepKind::Manual };
    let name = topic.map(|topic| topic.topic.clone());
    let until =
        Until::Cleared { topic: name.clone(), group: action.group.clone(), what: action.what };
    Step {
        owner: topic.and_then(|topic| topic.owner.clone()),
        topics: name.into_iter().collect(),
        group: action.group.clone(),
        command: action.command.clone(),
        ..Step::new(kind, action.summary.clone(), until)
    }
}

/// They follow any steps that the action has already.
pub fn of_topic(
    action: &Action,
    topic: &TopicReview,
    context: &Context,
    tools: &Tools,
) -> Vec<Step> {
    let plain = plain(action, Some(topic));
    let group = action.group.as_ref().and_then(|name| context.facts.groups.get_key_value(name));
    let Some((name, facts)) = group else { return vec![plain] };
    let owner = context.policy.group(name).owner_of(name).or(plain.owner.clone());
    let group = Group { name, facts, topic, plain: Step { owner, ..plain } };
    let has_moved_past_a_loss = (facts.topics.get(&topic.topic))
        .is_some_and(|reader| reader.anomalies().lost.is_some() && !reader.behind);
    let steps = match action.kind {
        ActionKind::AddConsumers => action.consumers.map(|count| group.scale(count, action)),
        ActionKind::RestartConsumer => Some(vec![group.restart()]),
        // A loss that is over leaves nothing to catch up on.
        ActionKind::SaveData if has_moved_past_a_loss => None,
        ActionKind::SaveData => Some(vec![group.catch_up(action)]),
        ActionKind::FixSkew if !action.steps.is_empty() => Some(Vec::new()),
        ActionKind::ReadNewPartitions => group.read_new_partitions(context, tools),
        _ if facts.topics.get(&topic.topic).is_some_and(|reader| reader.behind) => None,
        _ => action.stop_seconds.map(|seconds| group.load_test(seconds)),
    };
    steps.unwrap_or_else(|| vec![group.plain])
}

/// One group on one topic.
struct Group<'a> {
    name: &'a Name,
    facts: &'a GroupFacts,
    topic: &'a TopicReview,
    /// The action as one step.
    plain: Step,
}

impl Group<'_> {
    fn step(&self, kind: StepKind, summary: String, until: Until) -> Step {
        Step { kind, summary, until, command: None, ..self.plain.clone() }
    }

    /// A step that ends when what the action answers does.
    fn last_step(&self, kind: StepKind, summary: String) -> Step {
        self.step(kind, summary, self.plain.until.clone())
    }

    fn stop(&self, summary: String, seconds: f64) -> Step {
        let until = Until::Members { group: self.name.clone(), count: 0, seconds };
        self.step(StepKind::StopGroup, summary, until)
    }

    fn run(&self, kind: StepKind, summary: String, count: u32) -> Step {
        let (group, topics) = (self.name.clone(), vec![self.topic.topic.clone()]);
        let until = match self.facts.assigns_itself {
            true => Until::Commits { group, topics },
            false => Until::Owned { group, topics, members: count },
        };
        Step {
            consumers: Some(count).filter(|count| *count > 0),
            ..self.step(kind, summary, until)
        }
    }

    fn start_again(&self) -> Step {
        self.run(StepKind::StartGroup, format!("Start {} again", self.name), self.facts.members)
    }

    fn scale(&self, count: u32, action: &Action) -> Vec<Step> {
        let mut steps = Vec::new();
        if action.what == Status::UnderPartitioned.into() {
            let (topic, partitions) =
                (self.topic.topic.clone(), self.topic.recommended.unwrap_or(0));
            let summary = format!("Wait until {topic} has grown");
            let until = Until::Partitions { topics: vec![topic], count: partitions };
            steps.push(self.step(StepKind::Wait, summary, until));
        }
        let summary = format!("Run {} of {}", counted(count, "consumer"), self.name);
        steps.push(self.run(StepKind::ScaleGroup, summary, count));
        steps
    }

    fn restart(&self) -> Step {
        let name = self.name;
        if self.facts.members == 0 && !self.facts.assigns_itself {
            return self.last_step(StepKind::StartGroup, format!("Start {name}"));
        }
        let stall = self.facts.topics.get(&self.topic.topic).and_then(|it| it.stall.as_deref());
        let host = stall.and_then(|stall| stall.host.as_ref());
        let mut detail = host
            .map(|host| format!("Begin with the stuck member, on {host:.100}. "))
            .unwrap_or_default();
        detail += "If it stops at the same offset again, it can't handle that message: look for the error in its log, \
                   and have it set such messages aside.";
        let step = self.last_step(StepKind::RestartGroup, format!("Restart {name}"));
        Step { detail: Some(detail), ..step }
    }

    fn catch_up(&self, action: &Action) -> Step {
        let name = self.name;
        if self.facts.members == 0 && !self.facts.assigns_itself {
            return self.last_step(StepKind::StartGroup, format!("Start {name}"));
        }
        match action.steps.is_empty() {
            true => self.plain.clone(),
            false => self.last_step(StepKind::Manual, format!("Get {name} caught up")),
        }
    }

    fn load_test(&self, seconds: f64) -> Vec<Step> {
        let summary = format!("Stop {} for {}", self.name, duration(seconds));
        let mut stop = self.stop(summary, seconds);
        let detail = "Choose a time at which it has no backlog, and the topic is at its busiest.";
        stop.detail = Some(detail.into());
        vec![stop, self.start_again()]
    }

    /// `None` for a Streams application with state, which needs the whole of a growth's steps.
    fn read_new_partitions(&self, context: &Context, tools: &Tools) -> Option<Vec<Step>> {
        let (name, topic) = (self.name, &self.topic.topic);
        let has_state = context.streams.internal_topics(name).is_some_and(|it| !it.is_empty());
        if has_state || !commands::is_legal(topic) {
            return None;
        }
        let resizes = context.facts.resizes.get(topic)?;
        let skipped = resizes.skipped_by(name).into_iter().flat_map(|it| &it.partitions);
        let mut partitions: Vec<u32> = skipped.map(|range| range.partition).collect();
        let repeats = !partitions.is_empty();
        partitions.extend(resizes.unowned_by(name).into_iter().flat_map(|it| &it.partitions));
        partitions.sort_unstable();

        let summary = format!("Set the offsets of {name} to the start of the new partitions");
        let until = Until::Rewound { group: name.clone(), topic: topic.clone() };
        let detail = "It will handle again what it has read of them so far.";
        let rewind = Step {
            detail: repeats.then(|| detail.into()),
            command: Some(tools.set_offsets(name, topic, &partitions, Position::Earliest)),
            ..self.step(StepKind::SetOffsets, summary, until)
        };
        Some(match self.facts.members {
            0 => vec![rewind],
            _ => vec![self.stop(format!("Stop {name}"), 0.0), rewind, self.start_again()],
        })
    }
}
