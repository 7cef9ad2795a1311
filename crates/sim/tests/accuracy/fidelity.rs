//! The simulator, held against the recordings: the same scenario must give the same lag and commits.

use partwise_core::model::observation::{Observation, Reading, Sample};
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::time::Time;
use partwise_sim::{Cluster, Commit, GroupChange, GroupSpec, Surge, TopicSpec, Traffic};

use partwise_sim::score::recording::{DEPLOY_SECONDS, Recording, Scenario};

/// One real run is held against the range of so many simulated ones.
const RUNS: u64 = 3;

/// How far a real figure may lie outside that range, as a factor.
const TOLERANCE: f64 = 1.35;

fn commit_of(scenario: &Scenario) -> Commit {
    match (scenario.commit.as_str(), scenario.client.as_deref()) {
        ("auto", Some("java")) => Commit::BetweenPolls,
        ("auto", Some("go")) => Commit::FinishedPolls,
        ("auto", _) => Commit::HandedOver,
        ("stored", _) => Commit::Finished,
        ("batch", _) => Commit::EachPoll,
        _ => scenario.buffer.map_or(Commit::EachMessage, Commit::FullFile),
    }
}

/// The rate that a run really had: at a trickle, chance takes it far from the scenario's.
fn real_rate(recording: &Recording, samples: &[Sample]) -> f64 {
    match &samples[samples.len() - 1].topics[recording.name.as_str()] {
        Reading::Read(topic) if recording.scenario.bursts.is_empty() => {
            let offsets_each = if recording.scenario.transactional { 2.0 } else { 1.0 };
            topic.end.iter().flatten().sum::<i64>() as f64 / offsets_each / samples.len() as f64
        }
        _ => recording.scenario.rate,
    }
}

fn cluster_of(recording: &Recording, rate: f64, seed: u64) -> Cluster {
    let (name, scenario) = (recording.name.as_str(), &recording.scenario);
    let mut cluster = Cluster::new(seed, Time(0.0), 1);
    let factor = scenario.burst_rate / scenario.rate;
    let surges =
        scenario.bursts.iter().map(|&(at, end)| Surge { at, lasts: end - at, every: None, factor });
    cluster.add_topic(TopicSpec {
        batch: scenario.producer_batch.unwrap_or(1),
        hot_share: scenario.hot_share,
        transactional: scenario.transactional,
        ..TopicSpec::new(
            name,
            scenario.partitions,
            Traffic { surges: surges.collect(), ..Traffic::steady(rate) },
        )
    });
    let commit = commit_of(scenario);
    let cost = if commit == Commit::EachMessage { recording.truth[0].1 } else { scenario.ms / 1e3 };
    let mut group = GroupSpec::new(name, name, scenario.members, cost);
    (group.commit, group.variable, group.memberless, group.delay) =
        (commit, scenario.variable, scenario.memberless, scenario.delay);
    if scenario.client.as_deref() == Some("go") {
        (group.poll_records, group.drains) = (200, true);
    }
    if let Some(second) = scenario.second {
        let other = &recording.truth[1].0;
        cluster.add_topic(TopicSpec::new(other, scenario.partitions, Traffic::steady(second.rate)));
        group.costs.push((other.as_str().into(), second.ms / 1e3));
    }
    cluster.add_group(group);
    for (at, change) in changes_of(scenario) {
        cluster.change_group(name, at, change);
    }
    cluster
}

fn changes_of(scenario: &Scenario) -> Vec<(f64, GroupChange)> {
    use GroupChange::*;
    let deploy = scenario.deploy_at.map(|at| (at, at + DEPLOY_SECONDS));
    let outages = scenario.outages.iter().chain(&deploy);
    let outages =
        outages.flat_map(|&(from, to)| [(from, Members(0)), (to, Members(scenario.members))]);
    outages
        .chain(scenario.hangs.iter().flat_map(|&(from, to)| [(from, Hang(0)), (to, Resume)]))
        .chain(scenario.skip_to_end_at.map(|at| (at, SkipToEnd)))
        .chain(scenario.slow_at.map(|at| (at, ScaleCost(scenario.slow_ms / scenario.ms))))
        .chain(scenario.deploy_at.map(|at| (at, ScaleCost(scenario.deploy_ms / scenario.ms))))
        .collect()
}

/// Mean lag, commits seen for each partition and minute, and the median step of a commit.
fn figures(name: &str, samples: &[Sample]) -> [f64; 3] {
    let offsets = |sample: &Sample| match (&sample.topics[name], &sample.groups[name]) {
        (Reading::Read(topic), Reading::Read(group)) => {
            let committed =
                |p: usize| group.committed.get(name).and_then(|all| all[p]).unwrap_or(0);
            topic.end.iter().enumerate().map(|(p, end)| (end.unwrap(), committed(p))).collect()
        }
        _ => Vec::new(),
    };
    let seen: Vec<Vec<(i64, i64)>> = samples.iter().map(offsets).collect();
    let lag: i64 = seen.iter().flatten().map(|(end, committed)| end - committed).sum();
    let steps =
        seen.windows(2).flat_map(|pair| pair[0].iter().zip(&pair[1]).map(|(a, b)| b.1 - a.1));
    let mut steps: Vec<_> = steps.filter(|step| *step > 0).collect();
    steps.sort_unstable();
    let partition_minutes = (seen.len() * seen[0].len()) as f64 / 60.0;
    [
        lag as f64 / seen.len() as f64,
        steps.len() as f64 / partition_minutes,
        steps[steps.len() / 2] as f64,
    ]
}

fn simulate(recording: &Recording, seed: u64, real: &[Sample]) -> [f64; 3] {
    let mut cluster = cluster_of(recording, real_rate(recording, real), seed);
    let sample = |second| {
        cluster.advance(second as f64 + 0.5);
        cluster.sample(&ReadPlan::default())
    };
    figures(&recording.name, &(0..real.len()).map(sample).collect::<Vec<_>>())
}

#[test]
fn simulated_lag_and_commits_look_like_the_recorded_ones() {
    let mut unlike = Vec::new();
    for recording in Recording::all_without_probes() {
        let sample =
            |seen| if let Observation::Sample(sample) = seen { Some(sample) } else { None };
        let samples: Vec<_> = recording.observations().into_iter().filter_map(sample).collect();
        let real = figures(&recording.name, &samples);
        let runs: Vec<_> = (0..RUNS).map(|seed| simulate(&recording, seed, &samples)).collect();
        for (index, figure) in ["mean lag", "commits a minute", "median commit"].iter().enumerate()
        {
            let simulated = || runs.iter().map(|run| run[index]);
            let (low, high) =
                (simulated().fold(f64::INFINITY, f64::min), simulated().fold(0.0, f64::max));
            let line = format!(
                "{}: {figure} {:.1}, simulated {low:.1} to {high:.1}",
                recording.name, real[index]
            );
            println!("{line}");
            if !(low / TOLERANCE..=high * TOLERANCE).contains(&real[index]) {
                unlike.push(line);
            }
        }
    }
    assert!(unlike.is_empty(), "{}", unlike.join("\n"));
}
