//! Brings a state file of version 1 up to version 2.

use std::collections::BTreeMap;

use super::{v1, v2};

pub fn from_v1(v1::File { history, standing }: v1::File) -> v2::File {
    let (mut groups, mut costs) = (BTreeMap::new(), BTreeMap::new());
    for (name, old) in history.groups {
        let (group, cost) = split_group(old);
        if !cost.subscriptions.is_empty() {
            costs.insert(name.clone(), cost);
        }
        groups.insert(name, group);
    }
    let v1::History { cluster_id, clock, brokers, topics, .. } = history;
    v2::File { cluster_id, clock, brokers, topics, groups, costs, hysteresis: standing }
}

fn split_group(old: v1::Group) -> (v2::Group, v2::GroupCost) {
    let (mut subscriptions, mut costs) = (BTreeMap::new(), BTreeMap::new());
    for (topic, consumer) in old.consumers {
        let v1::Consumer {
            committed,
            waits,
            usual_pause,
            usual_step,
            trend,
            cost,
            rewound,
            skipped,
        } = consumer;
        if cost.baseline.is_some() {
            costs.insert(topic.clone(), evidence(cost));
        }
        subscriptions.insert(
            topic,
            v2::Subscription { committed, waits, usual_pause, usual_step, trend, rewound, skipped },
        );
    }
    let group = v2::Group {
        read: old.read,
        accounted: old.accounted,
        gone: old.gone,
        state: old.state,
        members: old.members,
        most_members: old.most_members,
        seen_alive: old.seen_alive,
        subscribes: old.subscribes,
        dormant: old.dormant,
        reassigned: old.reshuffled,
        absent: old.absent,
        subscriptions,
        last_members: old.last_members,
        member_left: old.deployed,
    };
    (group, v2::GroupCost { subscriptions: costs, busy_periods: old.episodes, mix: old.mix })
}

fn evidence(old: v1::Cost) -> v2::Cost {
    /// How long version 1 kept an upper bound that had taken the place of another.
    const SUCCESSOR_LIFE: f64 = 8.0 * 86_400.0;
    let bounds = old.ceiling.into_iter().flat_map(|v1::Ceiling { best, until, next }| {
        std::iter::once((best, until)).chain(next.map(|next| (next, until + SUCCESSOR_LIFE)))
    });
    v2::Cost {
        measurements: old.measured.into_iter().map(measured).collect(),
        upper_bounds: bounds
            .map(|(bound, until)| v2::UpperBound { measured: measured(bound), until })
            .collect(),
        change: v2::Change {
            baseline: old.baseline.map(measured),
            kept_up_within: old.kept_up_within,
            slower_since: old.slower_since,
            other_size: old.other_crew.map(measured),
        },
        backlog_seen: old.backlog_seen,
        member_left: old.deployed,
    }
}

fn measured(
    v1::Measured { basis, lower, estimate, upper, time, crew }: v1::Measured,
) -> v2::Measured {
    let kind = match basis {
        v1::Basis::Backlog => v2::Kind::Backlog,
        v1::Basis::Probe => v2::Kind::Probe,
        v1::Basis::Bound => v2::Kind::Throughput,
    };
    v2::Measured { kind, lower, estimate, upper, time, worker_count: crew }
}
