//! Watches one group closely: its committed offsets, then the end offsets, over and over.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::clock::{Clock, Deadline};
use super::sample::Catalog;
use super::transport::{Answer, Batches, Client, Code, Exchange, LogPosition, Request, answer};
use crate::model::observation::{PartitionLayout, Probe, ProbeRead};
use crate::model::read_plan::ProbeRequest;
use crate::model::time::{Seconds, Time};
use crate::model::{BrokerId, Name, Offsets};

/// A broker that takes this long is busy, and its answer cannot be dated closely enough.
const BROKER_TIMEOUT: Duration = Duration::from_secs(1);

/// A read is slow if it takes this long, and longer than the pace. A few in a row end the probe;
/// one may only have queued behind a sample.
const SLOW_READ: Duration = Duration::from_millis(250);
const SLOW_READS_IN_A_ROW: u32 = 3;

/// Bounds on a request's pace and duration, whatever the budget says.
const SHORTEST: Seconds = 0.001;
const LONGEST: Seconds = 3_600.0;

/// Where a probe's requests go, as of the latest sample.
pub struct Route {
    coordinator: BrokerId,
    layout: Arc<[PartitionLayout]>,
}

/// The coordinators and layouts of the latest sample, which a probe can read while the next is taken.
#[derive(Default)]
pub struct Routes {
    coordinators: BTreeMap<Name, BrokerId>,
    layouts: BTreeMap<Name, Arc<[PartitionLayout]>>,
}

impl Routes {
    pub fn of(Catalog { groups, topics, .. }: &Catalog) -> Routes {
        let listed = groups.iter().filter(|(_, group)| group.listed);
        let layouts = topics.iter().filter_map(|(name, t)| Some((name.clone(), t.layout.clone()?)));
        let coordinators = listed.map(|(name, group)| (name.clone(), group.coordinator));
        Routes { coordinators: coordinators.collect(), layouts: layouts.collect() }
    }

    pub fn find(&self, request: &ProbeRequest) -> Option<Route> {
        let layout = Arc::clone(self.layouts.get(&request.topic)?);
        Some(Route { coordinator: *self.coordinators.get(&request.group)?, layout })
    }
}

pub fn run(client: &Client, route: Route, request: &ProbeRequest, stop: &AtomicBool) -> Probe {
    let exchange = Exchange::new(client, BROKER_TIMEOUT, BROKER_TIMEOUT);
    let mut prober = Prober { exchange, route, request, clock: Clock::start(), stop };
    let (pace, end) = (bounded(request.pace), Deadline::after(bounded(request.duration), stop));
    let (mut probe, mut slow_reads) = (request.unstarted(), 0);
    while slow_reads < SLOW_READS_IN_A_ROW {
        // Counted from this read, so that a delay is never made up for with a burst.
        let (began, next) = (Instant::now(), end.within(pace));
        let Some(read) = prober.read() else { break };
        probe.reads.push(read);
        slow_reads = if began.elapsed() > pace.max(SLOW_READ) { slow_reads + 1 } else { 0 };
        next.sleep();
        if end.has_passed() {
            probe.cut_short = false;
            break;
        }
    }
    probe.time = prober.clock.time(Instant::now());
    probe.requests = prober.exchange.sent as u32;
    prober.exchange.finish();
    probe
}

fn bounded(seconds: Seconds) -> Duration {
    Duration::from_secs_f64(if seconds >= SHORTEST { seconds.min(LONGEST) } else { SHORTEST })
}

struct Prober<'a> {
    exchange: Exchange,
    route: Route,
    request: &'a ProbeRequest,
    clock: Clock,
    stop: &'a AtomicBool,
}

impl Prober<'_> {
    /// One OffsetFetch, then one ListOffsets for each leader.
    fn read(&mut self) -> Option<ProbeRead> {
        let ProbeRequest { group, topic, partitions, .. } = self.request;
        let layouts =
            partitions.iter().map(|&index| Some((self.route.layout.get(index as usize)?, index)));
        let mut batches = Batches::default();
        batches.add(topic, layouts.collect::<Option<Vec<_>>>()?.into_iter());
        let only = Some(vec![(Arc::clone(topic), partitions.clone())]);
        let commits = (self.route.coordinator, Request::OffsetFetch(Arc::clone(group), only));
        let (committed_at, committed) = self.ask([commits])?;
        let (end_at, end) = self.ask(batches.requests(LogPosition::End))?;
        let read = ProbeRead { committed_at, committed, end_at, end };
        read.end.iter().all(Option::is_some).then_some(read)
    }

    /// The offsets in the order of the probe's partitions, and the mean time of the answers.
    fn ask(
        &mut self,
        requests: impl IntoIterator<Item = (BrokerId, Request)>,
    ) -> Option<(Time, Offsets)> {
        let mut by_index = vec![None; self.route.layout.len()];
        let (mut times, mut failed) = (Vec::new(), false);
        self.exchange.run(requests, Deadline::after(BROKER_TIMEOUT, self.stop), |response| {
            times.push(response.at - self.clock.started);
            let read = answer!(response, Offsets).and_then(|found| {
                for partition in found {
                    if let Some(offset) = by_index.get_mut(partition.index) {
                        *offset = partition.offset?;
                    }
                }
                Ok(())
            });
            failed |= read.is_err();
        });
        let mean = times.iter().sum::<Duration>().checked_div(times.len() as u32)?;
        let offsets = self.request.partitions.iter().map(|&index| by_index[index as usize]);
        (!failed).then(|| (self.clock.time(self.clock.started + mean), offsets.collect()))
    }
}
