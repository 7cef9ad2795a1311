//! Brings older state files up to the present version.

use std::collections::BTreeMap;

use super::{v1, v2};
use crate::model::time::{DAY, Seconds};

/// Version 1 did not say which `advice.peak_window` a day's peak is a mean over.
const UNKNOWN_WINDOW: Seconds = 0.0;

/// Takes such peaks for means over the present window. A file of version 2 has them too, if it began
/// as one of version 1.
pub fn assume_window(file: &mut v2::File, window: Seconds) {
    let days = file.topics.values_mut().flat_map(|topic| &mut topic.peaks.recent);
    for day in days.filter(|day| day.window == UNKNOWN_WINDOW) {
        day.window = window;
    }
}

/// Version 2 kept when each group ran. Messages are taken to have waited throughout the time in between.
pub fn pauses_from_runs(file: &mut v2::File) {
    let to_wall = file.clock.wall.map_or(0.0, |wall| wall - file.clock.now);
    for group in file.groups.values_mut() {
        let Some(v2::Life { runs, found_running }) = group.life.take() else { continue };
        group.found_running = found_running;
        // A service that crashes at every start has runs too, but gets nothing done.
        let runs: Vec<_> =
            runs.iter().enumerate().filter(|(index, run)| *index == 0 || run.committed).collect();
        let (Some((_, first)), Some(last @ (_, latest))) = (runs.first(), runs.last()) else {
            continue;
        };
        let length = |(index, run): &(usize, &v2::Run)| {
            run.end - run.start + if *index == 0 && found_running { DAY } else { 0.0 }
        };
        let pause = |pair: &[(usize, &v2::Run)]| v2::Pause {
            began: pair[0].1.end + to_wall,
            ended: pair[1].1.start + to_wall,
            waited_seconds: (pair[1].1.start - pair[0].1.end) as f32,
            messages: 0.0,
            run_began: pair[0].1.start + to_wall,
            run_seconds: length(&pair[0]) as f32,
            away: true,
            imported: false,
        };
        group.started = first.start + to_wall;
        group.usual = Some(v2::Usual {
            pauses: runs.windows(2).map(pause).collect(),
            first_seen: group.started,
            last_seen: latest.end + to_wall,
            run: length(last),
            waited: group.dormant,
            away: group.dormant > 0.0,
            ..v2::Usual::default()
        });
    }
}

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
    let topics = topics.into_iter().map(|(name, old)| (name, topic(old))).collect();
    v2::File {
        cluster_id,
        clock,
        brokers,
        topics,
        groups,
        costs,
        hysteresis: standing,
        missed: v2::never_imported(),
        imported: None,
        journal: Default::default(),
        resizes: Default::default(),
        courses: Default::default(),
        disks: Default::default(),
    }
}

fn topic(old: v1::Topic) -> v2::Topic {
    let day = |v1::Day { day, peak, peak_at, count }| v2::Day {
        day,
        peak,
        peak_at,
        count,
        window: UNKNOWN_WINDOW,
    };
    v2::Topic {
        id: old.id,
        load: Default::default(),
        read: old.read,
        read_whole: old.read_whole,
        gone: old.gone,
        log_since: old.log_since,
        ends: old.ends,
        counted_ends: old.counted_ends,
        starts: old.starts,
        arrivals: old.arrivals,
        meter: old.meter,
        chart: v2::Chart {
            start: old.chart.start,
            step: old.chart.step,
            points: old.chart.points,
            imported: Vec::new(),
        },
        received: old.received,
        quiet: old.quiet,
        layout: old.layout,
        config: old.config,
        records: old.records,
        peaks: v2::Peaks {
            year: old.peaks.year,
            recent: old.peaks.recent.into_iter().map(day).collect(),
            imported_days: Vec::new(),
            own_parts: Vec::new(),
            old_partial_days: Vec::new(),
        },
        ends_before_cut: Vec::new(),
        leap: 0.0,
    }
}

/// Version 1 took every group that it had seen alive for a service.
fn life(old: &v1::Group) -> v2::Life {
    let last_seen =
        old.accounted.as_ref().filter(|_| old.seen_alive).map(|read| read.time - old.dormant);
    let runs = last_seen.map(|end| v2::Run { start: end, end, committed: true });
    v2::Life { runs: runs.into_iter().collect(), found_running: true }
}

fn split_group(old: v1::Group) -> (v2::Group, v2::GroupCost) {
    let (mut subscriptions, mut costs, life) = (BTreeMap::new(), BTreeMap::new(), life(&old));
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
        let (waits, in_hand) = (waits.into_iter().map(wait).collect(), usual_step);
        subscriptions.insert(
            topic,
            v2::Subscription {
                committed,
                waits,
                usual_pause,
                pause_at_work: usual_pause,
                usual_step,
                in_hand,
                left: false,
                losses: v2::Losses::default(),
                last_reader: None,
                trend,
                rewound,
                skipped,
            },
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
        life: Some(life),
        joined: BTreeMap::new(),
        found_running: true,
        usual: None,
        started: 0.0,
        successor: None,
    };
    (
        group,
        v2::GroupCost {
            subscriptions: costs,
            busy_periods: old.episodes,
            mix: old.mix,
            deploys: Default::default(),
            side_by_side: None,
            limits: None,
        },
    )
}

fn wait(v1::Wait { seconds, before, overtaken }: v1::Wait) -> v2::Wait {
    v2::Wait {
        seconds,
        before,
        overtaken,
        reaches_end: false,
        at_end: 0.0,
        has_committed: false,
        prompt_commits_owed: v2::all_prompt_commits(),
    }
}

fn evidence(old: v1::Cost) -> v2::Cost {
    /// How long version 1 kept an upper bound that had taken the place of another.
    const SUCCESSOR_LIFE: f64 = 8.0 * 86_400.0;
    let bounds = old.ceiling.into_iter().flat_map(|v1::Ceiling { best, until, next }| {
        std::iter::once((best, until)).chain(next.map(|next| (next, until + SUCCESSOR_LIFE)))
    });
    v2::Cost {
        record: Default::default(),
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
