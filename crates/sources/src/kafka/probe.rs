//! Watches groups closely: their committed offsets, then the end offsets, over and over.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use partwise_core::model::assignment::merged;
use partwise_core::model::observation::{PartitionLayout, Probe, ProbeRead};
use partwise_core::model::read_plan::ProbeRequest;
use partwise_core::model::time::{Seconds, Time};
use partwise_core::model::{BrokerId, Name, Offsets};

use super::clock::{Clock, Deadline};
use super::sample::Catalog;
use super::transport::{Answer, Batches, Client, Exchange, LogPosition, Request};

/// A broker that takes this much longer than its distance explains is busy, and its answer cannot be
/// dated closely enough.
const BROKER_TIMEOUT: Duration = Duration::from_secs(1);
/// The round trips that one step of a read may take: it may have to connect and log in first.
const ROUND_TRIPS: u32 = 8;

/// A read is slow if it takes this long, longer than the pace, and twice as long as the quickest,
/// which shows the distance. A few in a row end the probe; one may only have queued behind a sample.
const SLOW_READ: Duration = Duration::from_millis(250);
const SLOW_READS_IN_A_ROW: u32 = 3;

/// Bounds on a request's pace and duration, whatever the budget says.
const SHORTEST: Seconds = 0.001;
const LONGEST: Seconds = 3_600.0;

/// The coordinators and layouts of the latest sample, which a probe can read while the next is taken.
#[derive(Default)]
pub struct Locations {
    coordinators: BTreeMap<Name, BrokerId>,
    layouts: BTreeMap<Name, Arc<[PartitionLayout]>>,
}

impl Locations {
    pub fn of(Catalog { groups, topics, .. }: &Catalog) -> Locations {
        let listed = groups.iter().filter(|(_, group)| group.listed);
        let layouts = topics.iter().filter_map(|(name, t)| Some((name.clone(), t.layout.clone()?)));
        let coordinators = listed.map(|(name, group)| (name.clone(), group.coordinator));
        Locations { coordinators: coordinators.collect(), layouts: layouts.collect() }
    }

    /// Those that a request needs.
    pub fn only(&self, request: &ProbeRequest) -> Locations {
        let coordinator = |group: &Name| Some((group.clone(), *self.coordinators.get(group)?));
        let layout = |topic: &Name| Some((topic.clone(), self.layouts.get(topic)?.clone()));
        Locations {
            coordinators: request.groups.keys().filter_map(coordinator).collect(),
            layouts: request
                .groups
                .values()
                .flat_map(|topics| topics.keys())
                .filter_map(layout)
                .collect(),
        }
    }

    fn commit_requests(&self, request: &ProbeRequest) -> Step {
        let requests = self.coordinators.iter().map(|(group, &coordinator)| {
            let only = request.groups[group].iter();
            let only = only.map(|(topic, some)| (topic.clone(), some.to_vec())).collect();
            (coordinator, Request::OffsetFetch(group.clone(), Some(only)))
        });
        requests.collect()
    }

    fn end_requests(&self, request: &ProbeRequest) -> Step {
        let mut batches = Batches::default();
        let wanted = merged(request.groups.values().flat_map(Clone::clone));
        for (topic, layout) in &self.layouts {
            let led = |index: &u32| Some((layout.get(*index as usize)?, *index));
            batches.add(topic, wanted[topic].iter().filter_map(led));
        }
        batches.requests(LogPosition::End)
    }
}

/// Requests that go out together.
type Step = Vec<(BrokerId, Request)>;

pub fn run(
    client: &Client,
    locations: Locations,
    request: &ProbeRequest,
    stop: &AtomicBool,
) -> Vec<Probe> {
    let timeout = BROKER_TIMEOUT + ROUND_TRIPS * client.link.round_trip();
    let (exchange, clock) = (Exchange::new(client, timeout, timeout), Clock::start());
    let steps = [locations.commit_requests(request), locations.end_requests(request)];
    let mut prober = Prober { exchange, locations, found: Found::default(), clock, timeout, stop };
    let (pace, end) = (bounded(request.pace), Deadline::after(bounded(request.duration), stop));
    let mut probes = request.unstarted(clock.time(clock.started));
    let (mut slow_reads, mut quickest, mut finished) = (0, timeout, false);
    while !finished && slow_reads < SLOW_READS_IN_A_ROW {
        // Counted from this read, so that a delay is never made up for with a burst.
        let (began, next) = (Instant::now(), end.within(pace));
        // What a quota allows is for the samples.
        if !prober.read_into(&steps, &mut probes) || client.link.throttle().is_some() {
            break;
        }
        quickest = quickest.min(began.elapsed());
        let slow = began.elapsed() > pace.max(SLOW_READ).max(2 * quickest);
        slow_reads = if slow { slow_reads + 1 } else { 0 };
        next.sleep();
        finished = end.has_passed();
    }
    let (time, mut requests) = (clock.time(Instant::now()), prober.exchange.sent as u32);
    for probe in &mut probes {
        (probe.time, probe.cut_short) = (time, !finished);
        probe.requests = std::mem::take(&mut requests);
    }
    prober.exchange.finish();
    probes
}

fn bounded(seconds: Seconds) -> Duration {
    Duration::from_secs_f64(if seconds >= SHORTEST { seconds.min(LONGEST) } else { SHORTEST })
}

struct Prober<'a> {
    exchange: Exchange,
    locations: Locations,
    found: Found,
    clock: Clock,
    timeout: Duration,
    stop: &'a AtomicBool,
}

/// The offsets of one topic that were read without an error, by partition, each with its time.
type TopicOffsets = Vec<(u32, (Time, Option<i64>))>;

/// What one read has found, by topic.
#[derive(Default)]
struct Found {
    /// By group first.
    commits: BTreeMap<Name, BTreeMap<Name, TopicOffsets>>,
    ends: BTreeMap<Name, TopicOffsets>,
}

impl Found {
    /// Keeps the room for the next read.
    fn clear(&mut self) {
        let commits = self.commits.values_mut().flat_map(BTreeMap::values_mut);
        commits.chain(self.ends.values_mut()).for_each(Vec::clear);
    }
}

impl Prober<'_> {
    /// Adds a read to each probe whose offsets all came. Returns whether it is worth going on.
    fn read_into(&mut self, steps: &[Step], probes: &mut [Probe]) -> bool {
        self.found.clear();
        steps.iter().for_each(|step| self.ask(step));
        let found = &mut self.found;
        let mut any = false;
        for probe in probes {
            let commits = found.commits.get_mut(&probe.group).and_then(|all| offsets(all, probe));
            let ends = offsets(&mut found.ends, probe).filter(|(_, end)| !end.contains(&None));
            if let Some(((committed_at, committed), (end_at, end))) = commits.zip(ends) {
                probe.reads.push(ProbeRead { committed_at, committed, end_at, end });
                any = true;
            }
        }
        any && !self.exchange.any_silent()
    }

    fn ask(&mut self, step: &Step) {
        let (requests, found) = (step.iter().cloned(), &mut self.found);
        self.exchange.run(requests, Deadline::after(self.timeout, self.stop), |response| {
            let Ok(Answer::Offsets(partitions)) = response.answer else { return };
            let at = self.clock.time(response.at);
            let topics = match response.request {
                Request::OffsetFetch(group, _) => found.commits.entry(group.clone()).or_default(),
                _ => &mut found.ends,
            };
            for run in partitions.chunk_by(|one, next| one.topic == next.topic) {
                if let Some((topic, _)) = self.locations.layouts.get_key_value(&*run[0].topic) {
                    let read =
                        run.iter().filter_map(|p| Some((p.index as u32, (at, p.offset.ok()?))));
                    topics.entry(topic.clone()).or_default().extend(read);
                }
            }
        });
    }
}

/// The offsets in the order of the probe's partitions, and the middle of the times at which they were read.
fn offsets(topics: &mut BTreeMap<Name, TopicOffsets>, probe: &Probe) -> Option<(Time, Offsets)> {
    let found = topics.get_mut(&probe.topic)?;
    found.sort_unstable_by_key(|(index, _)| *index);
    let find = |index| Some(found[found.binary_search_by_key(&index, |(at, _)| at).ok()?].1);
    let (mut first, mut last) = (Time(f64::MAX), Time(f64::MIN));
    let mut offsets = Vec::with_capacity(probe.partitions.len());
    for partition in &probe.partitions {
        let (at, offset) = find(partition)?;
        (first, last) = (first.min(at), last.max(at));
        offsets.push(offset);
    }
    (first <= last).then(|| (first + (last - first) / 2.0, offsets))
}
