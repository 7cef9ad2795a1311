//! Chooses the next group to watch closely, within the request budget.

use std::collections::{BTreeMap, BTreeSet};

use crate::cost::Estimator;
use crate::cost::group::GroupCost;
use crate::cost::params::probe::FASTEST;
use crate::history::History;
use crate::history::topic::{PRESENT, TopicHistory};
use crate::model::observation::{GroupState, Probe};
use crate::model::policy::Policy;
use crate::model::read_plan::ProbeRequest;
use crate::model::review::{Review, Status};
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

#[derive(Debug, Default)]
pub struct ProbeSchedule {
    /// Until when the requests sent so far have used up the budget.
    paid_until: Option<Time>,
    /// When the last probe ended.
    ended: Time,
    /// Probes in a row that the brokers were too slow for.
    setbacks: u32,
    /// When each group was last probed on each topic, whatever came of it.
    probed: BTreeMap<(Name, Name), Time>,
}

struct Candidate<'a> {
    group: (&'a Name, &'a GroupCost),
    topic: (&'a Name, &'a TopicHistory),
    /// The worst status that a probe could settle, or `Ok` if there is none.
    doubt: Status,
    last: Time,
}

impl ProbeSchedule {
    pub fn sampled(&mut self, history: &History) {
        self.paid_until.get_or_insert(history.clock.now);
        // New members may run other code, so they count as never probed.
        self.probed.retain(|(group, _), at| {
            history.groups.get(group).is_some_and(|group| *at >= group.member_left)
        });
    }

    pub fn probed(&mut self, probe: &Probe, history: &History, policy: &Policy) {
        let (now, budget) = (history.clock.place(probe.time), policy.sampling.probe_budget);
        let cost = if budget > 0.0 { f64::from(probe.requests) / budget } else { 0.0 };
        self.paid_until = Some((self.paid_until.unwrap_or(now) + cost).max(now));
        self.ended = now;
        self.setbacks = if probe.cut_short { self.setbacks.saturating_add(1) } else { 0 };
        self.probed.insert((probe.group.clone(), probe.topic.clone()), now);
    }

    pub fn next(
        &self,
        history: &History,
        estimator: &Estimator,
        review: &Review,
        policy: &Policy,
    ) -> Option<ProbeRequest> {
        let (budget, health) = (policy.sampling.probe_budget, &history.health);
        let now = history.clock.now.max(self.ended);
        let pause = (BACK_OFF * 2_f64.powi(self.setbacks.min(16) as i32 - 1)).min(REST);
        let troubled = health.stale
            || history.silences > 0
            || health.sample_duration.is_some_and(|seconds| {
                seconds > (SLOW_SAMPLE * policy.sampling.interval.as_secs_f64()).max(1.0)
            })
            || (self.setbacks > 0 && now - self.ended < pause);
        if budget <= 0.0 || troubled {
            return None;
        }
        let window = policy.advice.peak_window.as_secs_f64();
        let reviewed = review
            .topics
            .iter()
            .flat_map(|topic| topic.groups.iter().map(|group| (&topic.topic, group)));
        let candidate = |(name, reviewed): (_, &crate::model::review::GroupReview)| {
            let (group_name, cost) = estimator.groups.get_key_value(&reviewed.group)?;
            let (group, topic) = (history.groups.get(group_name)?, history.topics.get(name)?);
            let readable = group.read == group.accounted && now - group.read?.time < window;
            let measured = cost.workers.iter().any(|worker| worker.backlog.is_deep());
            let outdated = reviewed
                .processing_time
                .and_then(|time| time.age)
                .is_some_and(|age| now - age < group.reassigned);
            let doubt = if outdated { Some(Status::UnderPartitioned) } else { reviewed.in_doubt };
            let fit = cost.fits.get(name);
            let worthwhile = doubt.is_some() && fit.is_none_or(|fit| fit.unclear.is_none());
            let allowed = if worthwhile { PROBES_IN_DOUBT } else { PROBES_OTHERWISE };
            let probes = fit.map_or(0, |fit| fit.probes);
            let last = self
                .probed
                .get(&(group_name.clone(), Name::clone(name)))
                .copied()
                .unwrap_or_default();
            // A probe that left no fit behind is not repeated at once.
            let due =
                now - last >= REST || (probes < allowed && (probes > 0 || now - last >= BACK_OFF));
            let ready = group.state != GroupState::Rebalancing
                && topic.meter.total().seconds >= PRESENT * window / 2.0;
            (readable && group.can_be_probed() && !measured && due && ready).then_some(Candidate {
                group: (group_name, cost),
                topic: (name, topic),
                doubt: doubt.unwrap_or(Status::Ok),
                last,
            })
        };
        let mut candidates: Vec<_> = reviewed.filter_map(candidate).collect();
        candidates.sort_by(|a, b| a.doubt.cmp(&b.doubt).then(a.last.0.total_cmp(&b.last.0)));
        let (request, requests) =
            candidates.iter().find_map(|candidate| candidate.request(window))?;
        // A probe that sends faster than the budget saves up first, so that the average never exceeds it.
        (self.paid_until? + requests / budget <= now + request.duration).then_some(request)
    }
}

impl Candidate<'_> {
    /// The probe of its busiest workers, and the requests that it will take.
    fn request(&self, window: Seconds) -> Option<(ProbeRequest, f64)> {
        let ((group_name, group), (name, topic)) = (self.group, self.topic);
        let workers = group.workers_on(name, topic, window);
        let busiest = workers
            .first()
            .map(|(_, rate)| *rate)
            .filter(|rate| (SLOWEST..=FASTEST).contains(rate))?;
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
