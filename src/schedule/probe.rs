//! Chooses the next group to watch closely, within the request budget.

use std::collections::BTreeSet;

use crate::history::consumer::Consumer;
use crate::history::group::GroupHistory;
use crate::history::topic::TopicHistory;
use crate::history::{History, probe};
use crate::model::observation::GroupState;
use crate::model::policy::Policy;
use crate::model::read_plan::ProbeRequest;
use crate::model::time::{HOUR, MINUTE, Seconds, Time};
use crate::model::{BrokerId, Name};

/// Below this many messages a second on a worker, a probe sees too few; samples see its queue.
const SLOWEST: f64 = 0.3;
/// A read for each message, but no more often than brokers should be asked...
const PACES: (Seconds, Seconds) = (0.1, 0.5);
/// ...for long enough to see this many messages on a worker, and several turns of a commit timer.
const MESSAGES: f64 = 200.0;
const DURATIONS: (Seconds, Seconds) = (40.0, 120.0);
/// Limits on one probe, which keep the fitting cheap and each read to a few small requests.
const MOST_WORKERS: usize = 6;
const MOST_MESSAGES: f64 = 5_000.0;
const MOST_LEADERS: usize = 3;
/// A group whose status is in doubt is probed in turn until it has had this many...
const PROBES_IN_DOUBT: u32 = 12;
/// ...any other, or one that probes can't read, this many...
const PROBES_OTHERWISE: u32 = 3;
/// ...and from then on, this often.
const REST: Seconds = HOUR;
/// The pause after a probe that brokers were too slow for. It doubles each time, up to `REST`.
const BACK_OFF: Seconds = MINUTE;
/// Brokers that need more than this share of the interval for a sample have no time to spare.
const SLOW_SAMPLE: f64 = 0.5;

/// What a probe could settle, most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    Partitions,
    Consumers,
    None,
}

struct Candidate<'a> {
    group: (&'a Name, &'a GroupHistory),
    topic: (&'a Name, &'a TopicHistory),
    doubt: Doubt,
    last: Time,
}

pub fn next_probe(history: &History, policy: &Policy) -> Option<ProbeRequest> {
    let (budget, probing, health) =
        (policy.sampling.probe_budget, &history.probing, &history.health);
    let now = history.clock.now().max(probing.ended);
    let pause = (BACK_OFF * 2_f64.powi(probing.setbacks.min(16) as i32 - 1)).min(REST);
    let troubled = health.stale
        || history.silences > 0
        || health.sample_duration.is_some_and(|seconds| {
            seconds > (SLOW_SAMPLE * policy.sampling.interval.as_secs_f64()).max(1.0)
        })
        || (probing.setbacks > 0 && now - probing.ended < pause);
    if budget <= 0.0 || troubled {
        return None;
    }
    let mut candidates = candidates(history, policy, now);
    candidates.sort_by(|a, b| a.doubt.cmp(&b.doubt).then(a.last.0.total_cmp(&b.last.0)));
    let window = policy.advice.peak_window.as_secs_f64();
    let (request, requests) = candidates.iter().find_map(|candidate| candidate.request(window))?;
    // A probe that sends faster than the budget saves up first, so that the average never exceeds it.
    (probing.paid_until? + requests / budget <= now + request.duration).then_some(request)
}

fn candidates<'a>(history: &'a History, policy: &Policy, now: Time) -> Vec<Candidate<'a>> {
    let window = policy.advice.peak_window.as_secs_f64();
    let mut candidates = Vec::new();
    for (group_name, group) in
        history.groups.iter().filter(|(_, group)| group.gone.is_none() && !group.workers.is_empty())
    {
        let readable = group.read.is_some_and(|read| {
            read == group.accounted.unwrap_or(read) && now - read.time < window
        });
        if !readable
            || group.state == GroupState::Rebalancing
            || group.workers.iter().any(|worker| worker.backlog.is_deep())
        {
            continue;
        }
        for (name, consumer) in &group.consumers {
            let Some(topic) = history.topics.get(name).filter(|topic| topic.gone.is_none()) else {
                continue;
            };
            let configured = policy.group(group_name).processing_time.is_some();
            let doubt =
                if configured { Doubt::None } else { doubt(group, consumer, name, topic, policy) };
            let study = consumer.study.as_ref();
            let worthwhile =
                doubt != Doubt::None && study.is_none_or(|study| study.unclear.is_none());
            let allowed = if worthwhile { PROBES_IN_DOUBT } else { PROBES_OTHERWISE };
            let (probes, last) = (study.map_or(0, |study| study.probes), consumer.probed);
            // A probe that left no study behind is not repeated at once.
            let due =
                now - last >= REST || (probes < allowed && (probes > 0 || now - last >= BACK_OFF));
            if due && topic.meter.total().seconds >= crate::history::topic::PRESENT * window / 2.0 {
                candidates.push(Candidate {
                    group: (group_name, group),
                    topic: (name, topic),
                    doubt,
                    last,
                });
            }
        }
    }
    candidates
}

/// Whether the load at which a status changes lies between the bounds.
fn doubt(
    group: &GroupHistory,
    consumer: &Consumer,
    name: &str,
    topic: &TopicHistory,
    policy: &Policy,
) -> Doubt {
    let cost = consumer.cost.present().filter(|cost| cost.time >= group.reshuffled);
    let (lower, upper) = cost.map_or((0.0, f64::INFINITY), |cost| (cost.lower, cost.upper));
    let rate = topic.meter.last(policy.advice.peak_window.as_secs_f64()).rate().unwrap_or(0.0);
    let peak =
        topic.peaks.recurring().map_or(rate, |peak| peak.rate.max(rate)) * policy.growth(name);
    let share = policy.load_factor(name) * policy.failure_tolerance(name);
    let open = |rate: f64, workers: usize| {
        (rate * lower..rate * upper).contains(&(workers as f64 * share))
    };
    if open(peak, topic.ends.len()) {
        Doubt::Partitions
    } else if open(rate, group.workers.len()) {
        Doubt::Consumers
    } else {
        Doubt::None
    }
}

impl Candidate<'_> {
    /// The probe of its busiest workers, and the requests that it will take.
    fn request(&self, window: Seconds) -> Option<(ProbeRequest, f64)> {
        let ((group_name, group), (name, topic)) = (self.group, self.topic);
        let workers = probe::workers(group, name, topic, window);
        let busiest = workers
            .first()
            .map(|(_, rate)| *rate)
            .filter(|rate| (SLOWEST..=probe::FASTEST).contains(rate))?;
        let duration = (MESSAGES / busiest).clamp(DURATIONS.0, DURATIONS.1);
        let leader = |partition: &u32| {
            topic.layout.as_ref().map_or(Some(0), |layout| layout.get(*partition as usize)?.leader)
        };
        let (mut partitions, mut leaders, mut messages) =
            (Vec::new(), BTreeSet::<BrokerId>::new(), 0.0);
        let mut taken = 0;
        for (own, rate) in workers {
            let Some(mut with) = own.iter().map(leader).collect::<Option<BTreeSet<_>>>() else {
                continue;
            };
            with.extend(&leaders);
            let fits = messages + rate * duration <= MOST_MESSAGES
                && with.len() <= MOST_LEADERS.max(leaders.len());
            if taken == 0 || (fits && taken < MOST_WORKERS) {
                partitions.extend(own);
                (leaders, messages, taken) = (with, messages + rate * duration, taken + 1);
            }
        }
        partitions.sort_unstable();
        let pace = (1.0 / busiest).clamp(PACES.0, PACES.1);
        let requests = (duration / pace).round() * (1 + leaders.len()) as f64;
        (taken > 0).then(|| {
            (
                ProbeRequest {
                    group: group_name.clone(),
                    topic: name.clone(),
                    partitions,
                    pace,
                    duration,
                },
                requests,
            )
        })
    }
}
