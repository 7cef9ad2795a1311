//! Gives every action its steps, and follows them once they are begun.
//!
//! [`plan`] finds who a growth concerns, and [`grow`] lists its steps, after those of
//! [`scaling_test`]. [`others`] has those of every other
//! remedy. [`until`] checks a step's condition, and [`progress`] says which step is next.

mod assignor;
mod brokers;
pub mod commands;
mod grow;
mod objections;
mod others;
mod plan;
pub mod progress;
mod scaling_test;
#[cfg(test)]
mod tests;
pub mod until;
mod withheld;

use std::collections::BTreeMap;

use self::commands::Tools;
use self::grow::Growth;
use self::plan::{Cluster, Plan};
use self::withheld::Withheld;
use super::assess::Context;
use crate::model::Name;
use crate::model::capacity::Action;
use crate::model::review::{Review, Status, TopicReview};
use crate::model::step::{Step, StepKind, StepState, Until};

/// Completes a review whose actions have at most the steps that came with their figures.
pub(super) fn add(review: &mut Review, context: &Context) {
    let tools = Tools::new(context.policy);
    let mut of_growth = growth_steps(review, context, &tools);
    let mut widest = assignor::Widest::new();
    for topic in &mut review.topics {
        let mut actions = std::mem::take(&mut topic.capacity.actions);
        actions.retain_mut(|action| {
            let steps = match action.grows() {
                true => of_growth.remove(&topic.topic).unwrap_or_default(),
                false => others::of_topic(action, topic, context, &tools),
            };
            action.steps.extend(steps);
            scaling_test::add(action, topic, context, &tools);
            assignor::add(&mut action.steps, &mut widest, context);
            finish(action);
            !action.steps.is_empty()
        });
        topic.capacity.actions = actions;
    }
    for action in &mut review.cluster.actions {
        let step = others::plain(action, None);
        action.steps.push(step);
        finish(action);
    }
    review.objections = objections::of(review, context);
}

fn finish(action: &mut Action) {
    for (place, step) in action.steps.iter_mut().enumerate() {
        step.state = if place == 0 { StepState::Next } else { StepState::Waiting };
        step.wait = commands::wait(&step.until);
    }
}

/// By topic. Of topics that must keep one count, one has the steps, and the others wait for those.
fn growth_steps(review: &Review, context: &Context, tools: &Tools) -> BTreeMap<Name, Vec<Step>> {
    let count =
        |topic: &TopicReview| topic.capacity.actions.iter().find(|it| it.grows())?.partitions;
    let growing = review.topics.iter().filter_map(|it| Some((&it.topic, (it, count(it)?))));
    let growing: BTreeMap<&Name, (&TopicReview, u32)> = growing.collect();
    let mut readers: BTreeMap<&Name, Vec<&Name>> = BTreeMap::new();
    if !growing.is_empty() {
        for (group, facts) in context.facts.groups.iter() {
            facts.topics.keys().for_each(|topic| readers.entry(topic).or_default().push(group));
        }
    }
    let cluster = Cluster { context, readers: &readers, growing: &growing };
    let still = until::still_seconds(context.policy);

    let mut all = BTreeMap::new();
    for (name, (topic, to)) in &growing {
        let Some(leader) = leader(topic, cluster) else { continue };
        let Some(plan) = Plan::new(name, *to, cluster) else { continue };
        let steps = match Withheld::of(topic, &plan, context) {
            _ if leader != *name => vec![follow(&plan, leader)],
            Some(withheld) => vec![withheld.step(topic, *to)],
            None => Growth { plan: &plan, tools, still }.steps(),
        };
        all.insert((*name).clone(), steps);
    }
    all
}

/// The topic whose action has the steps. `None` if the one that calls for growth has been accepted.
fn leader<'a>(topic: &'a TopicReview, cluster: Cluster<'a>) -> Option<&'a Name> {
    let Some(join) = cluster.context.streams.join_of(&topic.topic) else {
        return Some(&topic.topic);
    };
    let asked = &cluster.context.policy.what_if.partitions;
    let joined = join.iter().filter_map(|name| Some(cluster.growing.get(name)?.0));
    let with_a_reason = joined.filter(|it| {
        it.status == Status::UnderPartitioned
            || it.capacity.outgrowing
            || asked.contains_key(&it.topic)
    });
    let best =
        with_a_reason.min_by_key(|it| (!asked.contains_key(&it.topic), !withheld::is_proven(it)));
    best.map(|it| &it.topic)
}

fn follow(plan: &Plan, leader: &Name) -> Step {
    let part = &plan.parts[0];
    let topics = vec![part.new_name().clone()];
    let until = Until::Partitions { topics: topics.clone(), count: plan.to };
    let summary = format!("Follow the steps of {leader}, which include {}", part.name);
    Step { owner: part.owner.clone(), topics, ..Step::new(StepKind::Wait, summary, until) }
}
