//! What is known of a group's processing time on one topic. It holds even while the group can't be read.

use super::lag;
use super::topic::least_share;
use super::view::SubscriptionView;
use crate::cost::group::GroupCost;
use crate::cost::measured::Measured;
use crate::cost::params::probe::FASTEST;
use crate::cost::subscription::SubscriptionCost;
use crate::cost::worker::Worker;
use crate::model::facts::{Basis, ProcessingTime, Slowed, SubscriptionFacts, Unclear};
use crate::model::time::{DAY, Seconds};

/// The processing time can't exceed the residence time by much. It can by some, since librdkafka
/// commits a message as it hands it over: hence a factor and a generous allowance.
const RESIDENCE_FACTOR: f64 = 2.0;
const RESIDENCE_ALLOWANCE: Seconds = 30.0;

pub fn facts(view: &SubscriptionView, cost: &GroupCost) -> SubscriptionFacts {
    let evidence = cost.subscriptions.get(view.name).map(Box::as_ref);
    let on_topic = |worker: &&Worker| worker.id.assignment.contains_key(view.name);
    let workers: Vec<&Worker> = cost.workers.iter().filter(on_topic).collect();
    let present = evidence.and_then(|evidence| present_time(evidence, view));
    let slowed = evidence.and_then(SubscriptionCost::slowdown).map(|slowdown| Slowed {
        before: processing_time(slowdown.before, view),
        for_seconds: view.context.now - slowdown.since,
        proven: slowdown.proven,
    });
    // A slow spell that has not been seen again within a day is over, and the earlier time holds.
    let is_recent = present.and_then(|time| time.age).is_some_and(|age| age < DAY);
    let (processing, slowed) = match slowed {
        Some(slowed) if !is_recent => (Some(slowed.before), None),
        _ => (present, slowed),
    };
    let has_estimate = present.is_some_and(|time| time.estimate.is_some());
    SubscriptionFacts {
        processing: processing.map(Box::new),
        unclear: if has_estimate { None } else { why_unclear(&workers, cost, view) },
        slowed: slowed.map(Box::new),
        downstream_limit: evidence.and_then(SubscriptionCost::downstream_limit),
        commit_spacing: view.subscription.usual_pause,
        busiest_share: busiest_share(&workers, view),
        ..SubscriptionFacts::default()
    }
}

fn processing_time(measured: Measured, view: &SubscriptionView) -> ProcessingTime {
    ProcessingTime {
        basis: measured.basis(),
        lower: Some(measured.lower).filter(|lower| *lower > 0.0),
        estimate: measured.estimate,
        upper: Some(measured.upper),
        age: Some((view.context.now - measured.time).max(0.0).round()),
    }
}

fn present_time(evidence: &SubscriptionCost, view: &SubscriptionView) -> Option<ProcessingTime> {
    let mut time = processing_time(evidence.present()?, view);
    if time.basis == Basis::Bound
        && let Some(residence) = lag::residence(view.subscription, view.context)
    {
        let most = RESIDENCE_FACTOR * residence + RESIDENCE_ALLOWANCE;
        time.upper = time.upper.map(|upper| upper.min(most));
    }
    Some(time)
}

fn why_unclear(workers: &[&Worker], cost: &GroupCost, view: &SubscriptionView) -> Option<Unclear> {
    let (topics, window) = (&view.context.history.topics, view.context.window);
    if workers.iter().any(|worker| worker.backlog.beyond_history()) {
        Some(Unclear::OldBacklog)
    } else if workers.iter().any(|worker| worker.id.assignment.len() > 1) {
        Some(Unclear::SharedWorkers)
    } else if workers.iter().any(|worker| worker.id.rate(topics, window) > FASTEST) {
        Some(Unclear::TooCheap)
    } else {
        cost.watch.unclear(view.name)
    }
}

fn busiest_share(workers: &[&Worker], view: &SubscriptionView) -> f64 {
    let received = |worker: &&Worker| {
        view.topic.received.by(&worker.id.assignment[view.name]) / f64::from(worker.id.threads)
    };
    least_share(view.topic, workers.iter().map(received).fold(0.0, f64::max))
}
