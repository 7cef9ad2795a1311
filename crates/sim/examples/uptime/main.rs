//! The program behind `bench/uptime`.

mod service;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use partwise_core::model::Name;
use partwise_core::model::observation::{Broker, Observation, Probe, ProbeRead, Reading, Sample};
use partwise_core::model::policy::Policy;
use partwise_core::model::read_plan::ProbeRequest;
use partwise_core::model::time::{HOUR, Seconds};
use partwise_core::pipeline::Pipeline;
use partwise_sim::Random;
use partwise_sim::watch::START;

use self::service::{BROKERS, Service};

/// As in the daemon.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MOST_MEGABYTES: f64 = 200.0;
/// Memory has levelled off if the second half of the run adds no more than this share to its peak.
const MOST_GROWTH: f64 = 0.1;

/// Watches live groups, each on a topic of 10 partitions, with default settings. Prints the peak memory
/// and the probes' load for each hour, and fails unless memory levels off under 200 MB.
#[derive(Parser)]
#[command(bin_name = "bench/uptime")]
struct Options {
    #[arg(long, default_value_t = 1_000)]
    groups: usize,
    #[arg(long, default_value_t = 168, value_parser = clap::value_parser!(u32).range(2..))]
    hours: u32,
}

struct Run {
    services: BTreeMap<Name, Service>,
    pipeline: Pipeline,
    interval: Seconds,
    now: Seconds,
    next_sample: Seconds,
    /// The seconds for which groups were probed, summed over the groups.
    probed: Seconds,
}

impl Run {
    fn new(groups: usize) -> Run {
        let (policy, random) = (Policy::default(), &mut Random::new(1));
        let services = (0..groups).map(|number| Service::draw(number, random));
        Run {
            services: services.map(|service| (service.name.clone(), service)).collect(),
            interval: policy.sampling.interval.as_secs_f64(),
            pipeline: Pipeline::new(policy),
            now: 0.0,
            next_sample: 0.0,
            probed: 0.0,
        }
    }

    fn watch_until(&mut self, end: Seconds) {
        while self.now < end {
            match self.pipeline.next_probe(true) {
                Some(request) => self.probe(&request),
                None => self.pass_to(self.next_sample),
            }
        }
    }

    /// Takes the samples that are due on the way.
    fn pass_to(&mut self, time: Seconds) {
        while self.next_sample <= time {
            self.now = self.next_sample;
            self.next_sample += self.interval;
            let sample = self.sample();
            self.pipeline.observe(Observation::Sample(sample));
        }
        self.now = time;
    }

    fn sample(&mut self) -> Sample {
        let (now, plan) = (self.now, self.pipeline.read_plan());
        self.services.values_mut().for_each(|service| service.advance(now));
        let all = || self.services.iter();
        Sample {
            time: START + now,
            brokers: (1..=BROKERS as i32).map(|id| Broker { id, rack: None }).collect(),
            topics: all().map(|(name, it)| (name.clone(), Reading::of(it.topic(&plan)))).collect(),
            groups: all().map(|(name, it)| (name.clone(), Reading::of(it.group(now)))).collect(),
            ..Sample::default()
        }
    }

    fn probe(&mut self, request: &ProbeRequest) {
        let mut probes = request.unstarted(START + self.now);
        let requests = self.requests_of_a_read(&probes);
        for _ in 0..(request.duration / request.pace).round() as u32 {
            probes.iter_mut().for_each(|probe| self.read_into(probe));
            probes[0].requests += requests;
            self.pass_to(self.now + request.pace);
        }
        self.probed += request.duration * request.groups.len() as f64;
        for probe in probes {
            let ended = Probe { time: START + self.now, cut_short: false, ..probe };
            self.pipeline.observe(Observation::Probe(ended));
        }
    }

    /// One to each coordinator, and one to each leader.
    fn requests_of_a_read(&self, probes: &[Probe]) -> u32 {
        let (mut coordinators, mut leaders) = (BTreeSet::new(), BTreeSet::new());
        for probe in probes {
            let service = &self.services[&probe.group];
            coordinators.insert(service.coordinator);
            leaders.extend(probe.partitions.iter().map(|it| service.layout[*it as usize].leader));
        }
        (coordinators.len() + leaders.len()) as u32
    }

    fn read_into(&mut self, probe: &mut Probe) {
        let Some(service) = self.services.get_mut(&probe.group) else { return };
        service.advance(self.now);
        let pick =
            |all: &[i64]| probe.partitions.iter().map(|it| Some(all[*it as usize])).collect();
        let (committed, end, time) =
            (pick(&service.committed), pick(&service.ends), START + self.now);
        probe.reads.push(ProbeRead { committed_at: time, committed, end_at: time, end });
    }
}

fn peak_megabytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kibibytes = line.and_then(|line| line.split_whitespace().next()).context("no VmHWM")?;
    Ok(kibibytes.parse::<f64>()? * 1024.0 / 1e6)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (mut run, mut peaks, mut requests_before) = (Run::new(options.groups), Vec::new(), 0);
    println!("| Hour | Peak MB so far | Probes' requests a second | Groups probed at once |");
    println!("|--:|--:|--:|--:|");
    for hour in 1..=options.hours {
        run.watch_until(f64::from(hour) * HOUR);
        let requests = run.pipeline.health().probe_requests;
        let rate = (requests - std::mem::replace(&mut requests_before, requests)) as f64 / HOUR;
        let (peak, at_once) = (peak_megabytes()?, std::mem::take(&mut run.probed) / HOUR);
        println!("| {hour} | {peak:.0} | {rate:.1} | {at_once:.1} |");
        peaks.push(peak);
    }
    let (halfway, last) = (peaks[peaks.len() / 2 - 1], peaks[peaks.len() - 1]);
    ensure!(last <= MOST_MEGABYTES, "memory is over {MOST_MEGABYTES} MB");
    ensure!(last <= (1.0 + MOST_GROWTH) * halfway, "memory has not levelled off");
    Ok(())
}
