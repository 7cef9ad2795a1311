//! How soon the default probe budget gets round a whole fleet.

use partwise_core::model::observation::Observation;
use partwise_core::model::review::Status;
use partwise_core::model::time::{HOUR, MINUTE, Seconds};
use partwise_sim::timeline::{contains, in_milliseconds};
use partwise_sim::watch::Watch;
use partwise_sim::{Commit, GroupSpec, Random, TopicSpec, Traffic};

const BROKERS: i32 = 6;
/// The share of the groups that are near their limit. The others are 5% to 60% busy.
const SHARE_NEAR_LIMIT: f64 = 0.2;
/// How busy a group near its limit is.
const NEAR_LIMIT: f64 = 0.9;

/// Each way to commit, with its interval.
const COMMITS: [(Commit, Seconds); 5] = [
    (Commit::HandedOver, 5.0),
    (Commit::BetweenPolls, 5.0),
    (Commit::EachPoll, 5.0),
    (Commit::Finished, 1.0),
    (Commit::BetweenPolls, 30.0),
];

/// A group, and the topic of the same name that it reads.
struct Service {
    topic: TopicSpec,
    group: GroupSpec,
    is_near_limit: bool,
}

impl Service {
    fn draw(name: &str, random: &mut Random) -> Service {
        let members = random.between(2.0, 7.0) as u32;
        let rate = 100_f64.powf(random.between(0.0, 1.0));
        let is_near_limit = random.between(0.0, 1.0) < SHARE_NEAR_LIMIT;
        let busy = if is_near_limit { NEAR_LIMIT } else { random.between(0.05, 0.6) };
        let (commit, commit_interval) = COMMITS[random.between(0.0, 5.0) as usize];
        let variable = random.between(0.0, 1.0) < 0.5;
        let plain = GroupSpec::new(name, name, members, busy / rate);
        Service {
            topic: TopicSpec::new(name, members, Traffic::steady(rate * f64::from(members))),
            group: GroupSpec { commit, commit_interval, variable, ..plain },
            is_near_limit,
        }
    }

    fn warned_at(&self, watch: &Watch) -> Option<Seconds> {
        watch.timeline.of(&self.topic.name).first(Status::UnderPartitioned)
    }

    fn has_true_bounds(&self, watch: &Watch) -> bool {
        let least = self.group.costs[0].1;
        let most = least + self.group.commit_seconds / self.group.poll_records as f64;
        let time = watch.timeline.of(&self.topic.name).processing();
        time.is_some_and(|time| contains(time, least, most))
    }

    fn print_miss(&self, watch: &Watch) {
        let GroupSpec { members, commit, commit_interval, .. } = &self.group;
        let truth = self.group.costs[0].1 * 1e3;
        let seen = in_milliseconds(watch.timeline.of(&self.topic.name).processing());
        println!(
            "not warned: {members} members, {commit:?} {commit_interval} s, {truth:.1} ms ({seen})"
        );
    }
}

/// Returns whether no healthy group was warned, and nine in ten of those near their limit were.
pub fn print(count: usize, seed: u64) -> bool {
    let random = &mut Random::new(seed);
    let services: Vec<_> = (0..count).map(|n| Service::draw(&format!("t{n}"), random)).collect();
    let topics = services.iter().map(|service| service.topic.clone()).collect();
    let groups = services.iter().map(|service| service.group.clone()).collect();
    let mut watch = Watch::on_brokers(BROKERS, seed, topics, groups);
    watch.run(HOUR, Observation::Sample);

    let (near, healthy): (Vec<_>, Vec<_>) = services.iter().partition(|it| it.is_near_limit);
    let mut warnings = Vec::new();
    for service in &near {
        match service.warned_at(&watch) {
            Some(at) => warnings.push(at),
            None => service.print_miss(&watch),
        }
    }
    let warned_within = [15.0, 30.0, 60.0]
        .map(|minutes| warnings.iter().filter(|at| **at <= minutes * MINUTE).count());
    let true_bounds = services.iter().filter(|service| service.has_true_bounds(&watch)).count();
    let false_alarms = healthy.iter().filter_map(|service| service.warned_at(&watch)).count();
    let requests = watch.pipeline().health().probe_requests as f64 / HOUR;
    let all = near.len();
    println!("Of {all} groups at 90% load, warned within 15, 30 and 60 minutes: {warned_within:?}");
    println!("Last bounds that contain the truth: {true_bounds} of {count}");
    println!("False alarms: {false_alarms}. Requests a second: {requests:.1}");
    false_alarms == 0 && 10 * warnings.len() >= 9 * all
}
