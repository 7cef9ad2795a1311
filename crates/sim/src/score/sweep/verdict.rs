//! Runs one workload, and holds what was said about it against the truth.

use crate::timeline::{Timeline, contains, error, in_milliseconds};
use crate::watch::{GROUP, START, Watch};
use partwise_core::cost::params::probe::FASTEST;
use partwise_core::model::facts::Basis;
use partwise_core::model::observation::{Observation, Reading};
use partwise_core::model::policy::AdvicePolicy;
use partwise_core::model::review::Status;
use partwise_core::model::time::Seconds;

use super::outcome::Outcome;
use super::workload::{Incident, Quirk, Workload};

/// An overload is sustained if the group is given this many times what it can do, to the end.
/// Nearer to 1, a run's random arrivals may well stay below its capacity.
pub(super) const OVERLOAD: f64 = 1.1;

/// A group that is at most this busy has headroom, whatever chance does to its peak.
const COMFORTABLE: f64 = 0.6;

/// What one workload showed. A question that does not apply to it is `None`.
#[derive(Debug, Default)]
pub struct Verdict {
    pub false_alarm: bool,
    /// For a sustained overload: whether the last status asks for action.
    pub reported: Option<bool>,
    /// For a steady overload of the partitions themselves: whether it is `under_partitioned`.
    pub named: Option<bool>,
    /// For a steady load within the partitions' capacity, but past their headroom: the same.
    pub warned: Option<bool>,
    /// The same, for a load that is slow enough for probes.
    pub warned_in_range: Option<bool>,
    /// For a load that is comfortable throughout: whether any review asked for attention.
    pub nagged: Option<bool>,
    /// For a group that never stops working: whether any review called it stalled.
    pub paged: Option<bool>,
    /// For each topic with a bound in the last review: whether the bounds contain the truth.
    pub contained: Vec<bool>,
    /// The same for every review, where the cost before a deploy counts as true too.
    pub always_contained: Vec<bool>,
    /// The error of each last estimate.
    pub errors: Vec<(Basis, f64)>,
    pub outcome: Outcome,
    pub complaints: Vec<String>,
}

/// The messages that a topic has had, as each sample saw it.
#[derive(Default, Clone)]
struct Produced(Vec<(Seconds, f64)>);

impl Produced {
    fn at(&self, time: Seconds) -> f64 {
        let next = self.0.partition_point(|(at, _)| *at < time).clamp(1, self.0.len() - 1);
        let ((from, before), (to, after)) = (self.0[next - 1], self.0[next]);
        before + (after - before) * ((time - from) / (to - from)).clamp(0.0, 1.0)
    }

    /// The highest mean over any window that ended by an instant.
    fn peak(&self, window: Seconds, until: Seconds) -> f64 {
        let ends = self.0.iter().flat_map(|(at, _)| [*at, at + window]).map(|end| end.min(until));
        ends.map(|end| (self.at(end) - self.at(end - window)) / window).fold(0.0, f64::max)
    }
}

pub fn judge(workload: &Workload) -> (Verdict, Watch) {
    let mut watch = workload.watch();
    let mut produced = vec![Produced::default(); workload.topics.len()];
    watch.run(workload.until, |sample| {
        for (topic, produced) in workload.topics.iter().zip(&mut produced) {
            if let Reading::Read(read) = &sample.topics[&topic.name] {
                produced
                    .0
                    .push((sample.time - START, read.end.iter().flatten().sum::<i64>() as f64));
            }
        }
        Observation::Sample(sample)
    });
    let mut verdict = Verdict::default();
    for (topic, produced) in produced.iter().enumerate() {
        verdict.judge_alarms(workload, topic, produced, &watch.timeline);
        verdict.judge_bounds(workload, topic, &watch);
    }
    verdict.judge_overload(workload, &watch.timeline);
    verdict.judge_calm(workload, &watch.timeline);
    (verdict, watch)
}

impl Verdict {
    /// An alarm is true if the messages that really came, at the true cost, need more partitions.
    fn judge_alarms(
        &mut self,
        workload: &Workload,
        index: usize,
        produced: &Produced,
        timeline: &Timeline,
    ) {
        let (topic, advice) = (&workload.topics[index], AdvicePolicy::default());
        let course = timeline.of(&topic.name);
        let Some(at) = course.first(Status::UnderPartitioned) else { return };
        // The cost before a deploy is the best that can be known until the next backlog.
        let deployed =
            matches!(workload.incident, Incident::Deploy { at: deploy, .. } if at > deploy);
        let factor = if deployed { workload.cost_factor().max(1.0) } else { 1.0 };
        let peak = produced.peak(advice.peak_window.as_secs_f64(), at);
        let busy = peak * workload.saturated_cost(index, factor) / f64::from(topic.partitions);
        if busy <= advice.load_factor * advice.failure_tolerance {
            self.false_alarm = true;
            let seen =
                course.moments.iter().find(|moment| moment.at == at).and_then(|m| m.processing);
            let (busy, seen) = (busy * 100.0, in_milliseconds(seen));
            self.complaints.push(format!(
                "FALSE ALARM on {} at {at:.0} s, peak {busy:.1}% ({seen})",
                topic.name
            ));
        }
    }

    /// The truth is the mean cost, or what the consumers measured in this run, or between the two.
    fn judge_bounds(&mut self, workload: &Workload, index: usize, watch: &Watch) {
        let name = &workload.topics[index].name;
        let course = watch.timeline.of(name);
        let Some(time) = course.processing().filter(|time| time.lower.or(time.upper).is_some())
        else {
            return;
        };
        let factor = workload.cost_factor();
        let [before, cost] = [1.0, factor].map(|factor| workload.saturated_cost(index, factor));
        let measured =
            watch.cluster.measured_cost(GROUP, name).filter(|_| factor == 1.0).unwrap_or(cost);
        // Small polls cost more for each message than the full ones that the figure stands for.
        let measured = if workload.group.poll_seconds > 0.0 { cost } else { measured };
        let (mut low, high) = (cost.min(measured), cost.max(measured));
        if workload.quirk == Quirk::HiddenParallel {
            // Such a member is taken for one fast worker, and its cost is then a member's.
            low /= f64::from(workload.topics[index].partitions.div_ceil(workload.group.members));
        }
        let contained = contains(time, low, high);
        self.contained.push(contained);
        let mut every = course.moments.iter().filter_map(|moment| moment.processing);
        self.always_contained
            .push(every.all(|time| contains(time, low.min(before), high.max(before))));
        self.errors.extend(error(time, cost).map(|error| (time.basis, error.abs())));
        if !contained {
            let (cost, seen) = (cost * 1e3, in_milliseconds(Some(time)));
            self.complaints.push(format!("BOUNDS of {name} miss {cost:.4} ms ({seen})"));
        }
    }

    fn judge_calm(&mut self, workload: &Workload, timeline: &Timeline) {
        let (topic, group) = (&workload.topics[0], &workload.group);
        let course = timeline.of(&topic.name);
        if !matches!(workload.incident, Incident::Hang { .. } | Incident::Outage { .. }) {
            let stall = course.moments.iter().find(|moment| moment.stalled);
            self.paged = Some(stall.is_some());
            self.complaints.extend(stall.map(|m| format!("stalled at {:.0} s", m.at)));
        }
        let workers = if group.parallel { topic.partitions } else { group.members };
        let busiest = f64::from(topic.partitions.div_ceil(workers) * workers.min(topic.partitions))
            / f64::from(topic.partitions);
        let even = topic.traffic.surges.is_empty()
            && !matches!(workload.quirk, Quirk::HotKey | Quirk::UnevenKeys | Quirk::Transactions);
        if even
            && workload.incident == Incident::None
            && workload.utilization() * busiest <= COMFORTABLE
        {
            let nag = course.moments.iter().find(|moment| moment.asks_for_attention());
            self.nagged = Some(nag.is_some());
            self.complaints.extend(nag.map(|moment| format!("TOLD TO ACT: {moment}")));
        }
    }

    fn judge_overload(&mut self, workload: &Workload, timeline: &Timeline) {
        use Status::*;
        let (topic, busy) = (&workload.topics[0], workload.utilization());
        let worst =
            timeline.review().topics.iter().map(|topic| topic.status).min().unwrap_or_default();
        if busy >= OVERLOAD {
            let reported = matches!(worst, UnderPartitioned | NeedsConsumers | Skewed | Lagging);
            self.reported = Some(reported);
            if !reported {
                self.complaints.push(format!("MISSED, as {worst}"));
            }
        }
        let worker_each = match workload.quirk {
            Quirk::None | Quirk::HeavyTail => workload.group.members >= topic.partitions,
            quirk => quirk == Quirk::Sarama,
        };
        if worker_each && workload.incident == Incident::None && topic.traffic.surges.is_empty() {
            let alarmed = worst == UnderPartitioned;
            self.named = (busy >= OVERLOAD).then_some(alarmed);
            self.warned = (0.85..1.0).contains(&busy).then_some(alarmed);
            let in_range = topic.traffic.rate / f64::from(topic.partitions) <= FASTEST;
            self.warned_in_range = self.warned.filter(|_| in_range);
            if self.warned_in_range == Some(false) {
                let seen = in_milliseconds(timeline.of(&topic.name).processing());
                self.complaints.push(format!("not warned ({seen})"));
            }
            if self.named == Some(false) && self.reported == Some(true) {
                self.complaints.push(format!("reported only as {worst}"));
            }
        }
    }
}
