//! Says which stored type stands for which working type, and which fields are not saved.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::mapping::{Stored, stored, stored_in_boxes};
use super::v2;
use crate::advice::hysteresis::{
    GroupHysteresis, HeldStatuses, Hysteresis, SizingInputs, TopicHysteresis,
};
use crate::cost::Estimator;
use crate::cost::backlog::BusyTotal;
use crate::cost::group::GroupCost;
use crate::cost::interval::{CommitInterval, Work};
use crate::cost::measured::{Kind, Measured};
use crate::cost::subscription::{SubscriptionCost, UpperBound};
use crate::history::arrivals::Arrivals;
use crate::history::chart::{ChartHistory, ChartPoint};
use crate::history::clock::{Clock, Stamp};
use crate::history::group::GroupHistory;
use crate::history::losses::{Jump, Losses};
use crate::history::meter::{Meter, Traffic};
use crate::history::missed::Missed;
use crate::history::peaks::{Day, Peaks};
use crate::history::received::Received;
use crate::history::subscription::{LastReader, Subscription};
use crate::history::topic::TopicHistory;
use crate::history::trend::{LagBucket, LagTrend, Trough};
use crate::history::usual::Usual;
use crate::history::wait::Wait;
use crate::history::{BrokerHistory, History};
use crate::model::Name;
use crate::model::bounds::Bounds;
use crate::model::facts::DayPeak;
use crate::model::observation::{GroupState, Member, PartitionLayout, RecordSample, TopicConfig};
use crate::model::review::Status;
use crate::model::usual::{Pause, WaitUnderWay};
use crate::pipeline::Memory;

pub fn save(memory: &Memory) -> impl Serialize {
    let Memory { history, estimator, resizes, hysteresis, journal, courses } = memory;
    v2::File {
        cluster_id: history.cluster_id.clone(),
        clock: Stored::save(&history.clock),
        brokers: Stored::save(&history.brokers),
        topics: EntryByEntry::<_, v2::Topic>(&history.topics, PhantomData),
        groups: EntryByEntry::<_, v2::Group>(&history.groups, PhantomData),
        costs: Stored::save(&estimator.groups),
        hysteresis: Stored::save(&**hysteresis),
        missed: Stored::save(&history.missed.0),
        imported: Stored::save(&history.imported),
        journal: Stored::save(&**journal),
        resizes: Stored::save(resizes),
        courses: Stored::save(courses),
        disks: Stored::save(&history.disks),
    }
}

pub fn load(mut file: v2::File) -> Memory {
    file.costs.values_mut().for_each(super::limits::migrate_other_size);
    let mut history = History {
        cluster_id: file.cluster_id,
        clock: file.clock.load(),
        brokers: file.brokers.load(),
        topics: file.topics.load(),
        groups: file.groups.load(),
        missed: Missed(file.missed.load()),
        imported: file.imported.load(),
        disks: file.disks.load(),
        ..History::default()
    };
    // A file may hold such layouts, if it began as one of version 1.
    history.topics.values_mut().for_each(TopicHistory::drop_layout_without_replicas);
    let estimator = Estimator { groups: file.costs.load(), ..Estimator::default() };
    Memory {
        history,
        estimator,
        resizes: file.resizes.load(),
        courses: file.courses.load(),
        hysteresis: Arc::new(file.hysteresis.load()),
        journal: Arc::new(file.journal.load()),
    }
}

/// Converts each entry of a map as it is written, so that the history is never in memory twice.
struct EntryByEntry<'a, W, S>(&'a BTreeMap<Name, W>, PhantomData<S>);

impl<W, S: Stored<W> + Serialize> Serialize for EntryByEntry<'_, W, S> {
    fn serialize<O: Serializer>(&self, output: O) -> Result<O::Ok, O::Error> {
        output.collect_map(self.0.iter().map(|(name, working)| (name, S::save(working))))
    }
}

stored!(v2::Clock = Clock { now, wall, last_jump, attempts } unsaved { uptime });
stored!(v2::Stamp = Stamp { time, attempt });
stored!(v2::Broker = BrokerHistory { rack, seen });

stored!(v2::Topic = TopicHistory {
    id, read, read_whole, gone, log_since, ends, counted_ends, starts, arrivals, meter, peaks, load, chart,
    received, quiet, layout, config, records, ends_before_cut
} renamed { leap as spike } unsaved { trims, stable, contradictions, leap, lumps, worst_lag });
impl Stored<Arrivals> for v2::Arrivals {
    fn save(arrivals: &Arrivals) -> Self {
        let checkpoints = arrivals.checkpoints().map(|(time, ends)| (time.0, ends.to_vec()));
        v2::Arrivals { checkpoints: checkpoints.collect() }
    }
    fn load(self) -> Arrivals {
        let mut arrivals = Arrivals::default();
        for (time, ends) in self.checkpoints {
            arrivals.add_checkpoint(time.load(), ends.into_iter());
        }
        arrivals
    }
}
stored!(v2::Meter = Meter { points });
stored!(v2::Count = Traffic { messages, seconds });
stored!(v2::Peaks = Peaks { year, recent, imported_days, own_parts, old_partial_days });
stored!(v2::DayPeak = DayPeak { day, rate });
stored!(v2::Day = Day { day, peak, peak_at, count, window });
stored!(v2::Layout = PartitionLayout { leader, replicas, in_sync });
stored!(
    v2::TopicConfig = TopicConfig { retention_seconds, retention_bytes, compacted, min_in_sync }
        unsaved { storage }
);
stored!(v2::Records = RecordSample { records, mean_bytes, keyed });

stored!(
    v2::Group = GroupHistory {
        read,
        accounted,
        gone,
        state,
        members,
        most_members,
        seen_alive,
        subscribes,
        dormant,
        reassigned,
        absent,
        subscriptions,
        last_members,
        member_left,
        joined,
        found_running,
        usual,
        started,
        successor
    } unsaved { group_type, coordinator, memberless_commits, rebalances }
    migrated { life }
);
stored!(
    v2::Usual = Usual {
        pauses,
        first_seen,
        last_seen,
        unwatched,
        run,
        waited,
        messages,
        away,
        returns,
        catching_up,
        imported_wait
    }
);
stored!(v2::WaitUnderWay = WaitUnderWay { since, away, commits });
stored!(
    v2::Pause =
        Pause { began, ended, waited_seconds, messages, run_began, run_seconds, away, imported }
);
stored!(enum v2::GroupState = GroupState { Stable Rebalancing Empty Dead Unknown });
stored!(v2::Member = Member { host, assignment } unsaved { client_id });
stored!(
    v2::Subscription =
        Subscription { committed, waits, usual_pause, pause_at_work, usual_step, in_hand, left, trend,
            rewound, skipped, losses, last_reader }
        unsaved { unassigned, beyond_end }
);
stored!(
    v2::Wait = Wait {
        seconds,
        before,
        overtaken,
        reaches_end,
        at_end,
        has_committed,
        prompt_commits_owed
    }
    unsaved { before_at_work, growing_poll }
);
stored!(v2::Losses = Losses { trimmed_by_retention, latest } unsaved { unchecked });
stored!(v2::LastReader = LastReader { member, joined, was_stuck });
stored!(v2::Jump = Jump { at, messages });
stored!(v2::Trend = LagTrend { troughs } renamed { slices as buckets });
stored!(v2::Slice = LagBucket { end, seconds, commits, done, lag_seconds, least_lag, least_age });
stored!(v2::Trough = Trough { at, lag, age });

stored!(v2::GroupCost = GroupCost { subscriptions, busy_periods, mix, deploys, side_by_side, limits }
    unsaved { floor, workers, probes, client, assigned_by });
stored!(
    v2::Cost =
        SubscriptionCost { measurements, upper_bounds, change, record, backlog_seen, member_left }
);
stored!(v2::UpperBound = UpperBound { measured, until });
impl Stored<Measured> for v2::Measured {
    fn save(&Measured { kind, bounds, time, worker_count }: &Measured) -> Self {
        v2::Measured {
            kind: Stored::save(&kind),
            lower: bounds.least(),
            estimate: bounds.estimate,
            upper: bounds.most(),
            time: time.0,
            worker_count,
        }
    }
    fn load(self) -> Measured {
        Measured {
            kind: self.kind.load(),
            bounds: Bounds::new(self.lower, self.estimate, self.upper),
            time: self.time.load(),
            worker_count: self.worker_count,
        }
    }
}
stored!(enum v2::Kind = Kind { Throughput Restart Probe Client Imported Backlog });
stored!(v2::Episode = CommitInterval { start, end, start_slack, end_slack, commits, work, threads }
    renamed { crew as worker_count });
stored!(v2::Pool = BusyTotal { busy, work, end, deviations } renamed { crew as worker_count });
impl Stored<Bounds> for v2::Busy {
    fn save(busy: &Bounds) -> Self {
        v2::Busy { least: busy.least(), likely: busy.likely_or_least(), most: busy.most() }
    }
    fn load(self) -> Bounds {
        Bounds::new(self.least, Some(self.likely), self.most)
    }
}

stored!(v2::Standing = Hysteresis { topics });
stored!(v2::TopicStanding = TopicHysteresis { held, recommended, groups } renamed { question as inputs });
stored!(v2::Question = SizingInputs { partitions, brokers, growth, usable_share });
stored!(v2::GroupStanding = GroupHysteresis { workers, held });
stored!(enum v2::Status = Status {
    UnderPartitioned NeedsConsumers Skewed Lagging Unproven Idle OverPartitioned Learning Ok
});

stored_in_boxes!(
    v2::Cost = SubscriptionCost,
    v2::Jump = Jump,
    v2::Usual = Usual,
    v2::LastReader = LastReader
);

impl Stored<Work> for Vec<(Name, f64)> {
    fn save(work: &Work) -> Self {
        work.topics().clone().into_iter().collect()
    }
    fn load(self) -> Work {
        Work::new(self.into_iter().collect())
    }
}

impl Stored<ChartHistory> for v2::Chart {
    fn save(ChartHistory { start, step, points }: &ChartHistory) -> Self {
        v2::Chart {
            start: start.0,
            step: *step,
            points: points.iter().map(|point| [point.rate(), point.lag()]).collect(),
            imported: (0..points.len()).filter(|index| points[*index].imported).collect(),
        }
    }
    fn load(self) -> ChartHistory {
        let point = |(index, values)| {
            let mut point = ChartPoint::new(values);
            point.imported = self.imported.binary_search(&index).is_ok();
            point
        };
        let points = self.points.into_iter().enumerate().map(point).collect();
        ChartHistory { start: self.start.load(), step: self.step, points }
    }
}

impl Stored<Received> for Vec<f64> {
    fn save(received: &Received) -> Self {
        received.by_partition().to_vec()
    }
    fn load(self) -> Received {
        Received::new(self)
    }
}

impl Stored<HeldStatuses> for BTreeMap<v2::Status, Option<f64>> {
    fn save(held: &HeldStatuses) -> Self {
        Stored::save(&held.0)
    }
    fn load(self) -> HeldStatuses {
        HeldStatuses(self.load())
    }
}
