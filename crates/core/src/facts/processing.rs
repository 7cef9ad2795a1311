//! What is known of a group's processing time on one topic. It holds even while the group can't be read.

use super::lag;
use super::topic::least_share;
use super::view::SubscriptionView;
use crate::cost::group::GroupCost;
use crate::cost::params::probe::FASTEST;
use crate::cost::worker::Worker;
use crate::model::facts::{SubscriptionFacts, Unclear};

pub fn facts(view: &SubscriptionView, cost: &GroupCost) -> SubscriptionFacts {
    let clock = &view.context.history.clock;
    let record = cost.subscriptions.get(view.name).map(|it| it.record.by_wall_clock(clock.shift()));
    let on_topic = |worker: &&Worker| worker.id.assignment.contains_key(view.name);
    let workers: Vec<&Worker> = cost.workers.iter().filter(on_topic).collect();
    let residence = lag::residence(view.subscription, view.context);
    let belief = cost.belief(view.name, clock, residence);
    SubscriptionFacts {
        processing: belief.now.map(Box::new),
        unclear: if belief.is_estimated { None } else { why_unclear(&workers, cost, view) },
        slowed: belief.slowed.map(Box::new),
        processing_history: record.unwrap_or_default(),
        measured_with_fewer: cost.measured_with_fewer(view.name, view.group.reassigned),
        commit_spacing: view.subscription.usual_pause,
        busiest_share: busiest_share(&workers, view),
        ..SubscriptionFacts::default()
    }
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
        cost.probes.unclear(view.name)
    }
}

fn busiest_share(workers: &[&Worker], view: &SubscriptionView) -> f64 {
    let received = |worker: &&Worker| {
        view.topic.received.by(&worker.id.assignment[view.name]) / f64::from(worker.id.threads)
    };
    least_share(view.topic, workers.iter().map(received).fold(0.0, f64::max))
}
