//! Compares the signal with scaling by lag over simulated weeks.

use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};
use partwise_sim::watch::{TOPIC, group};
use partwise_sim::{Commit, GroupSpec, Random, Surge, TopicSpec, Traffic};

use partwise_sim::score::autoscaled::{Outcome, Scaler, Workload};

/// The values of `lagThreshold` that are tried, in seconds of one consumer's work.
const THRESHOLDS: [Seconds; 9] = [0.25, 0.5, 1.0, 1.4, 2.0, 2.8, 4.0, 8.0, 16.0];
/// Consumers that a weekday's mean keeps busy.
const BUSY: f64 = 4.0;
const PARTITIONS: u32 = 24;

/// What happens besides the daily and weekly cycle, and a rolling deploy on each day.
#[derive(Clone, Copy, Default)]
struct Troubles {
    /// Twice a day, 1.5 to 3 times the traffic for 5 to 30 minutes.
    bursts: bool,
    /// A database takes no more than twice the mean traffic.
    database: bool,
    /// Every third day, messages take 1.5 to 3 times as long for one to three hours.
    slow_spells: bool,
}

const NAMES: [&str; 5] = ["cycles", "bursts", "each-poll", "slow-spells", "database"];

/// In the order of their [`NAMES`].
fn workloads(days: u32, seed: u64) -> [Workload; 5] {
    let timer = group(8, 0.02);
    let java = GroupSpec { commit: Commit::BetweenPolls, ..group(8, 0.005) };
    let each_poll = GroupSpec { commit: Commit::EachPoll, variable: true, ..group(8, 0.1) };
    let bursts = Troubles { bursts: true, ..Troubles::default() };
    let all = [
        (&timer, Troubles::default()),
        (&java, bursts),
        (&each_poll, bursts),
        (&timer, Troubles { slow_spells: true, ..Troubles::default() }),
        (&timer, Troubles { database: true, ..bursts }),
    ];
    all.map(|(group, troubles)| workload(group, troubles, days, seed))
}

fn workload(group: &GroupSpec, troubles: Troubles, days: u32, seed: u64) -> Workload {
    let rate = BUSY / group.costs[0].1;
    let traffic = Traffic { daily_swing: 0.6, weekend_dip: 0.4, ..Traffic::steady(rate) };
    // Producers that linger keep weeks cheap to simulate.
    let topic = TopicSpec { linger: 0.5, ..TopicSpec::new(TOPIC, PARTITIONS, traffic) };
    let group = GroupSpec { limit: troubles.database.then_some(2.0 * rate), ..group.clone() };
    let (mut workload, mut random) =
        (Workload { seed, ..Workload::new(topic, group) }, Random::new(seed));
    for day in 0..days {
        let midnight = f64::from(day) * DAY;
        let deploy = midnight + random.between(9.0, 17.0) * HOUR;
        workload.deploys.push(deploy..deploy + 2.0 * MINUTE);
        for half in [0.0, 0.5].into_iter().filter(|_| troubles.bursts) {
            workload.topic.traffic.surges.push(Surge {
                at: midnight + half * DAY + random.between(0.0, 11.5) * HOUR,
                lasts: random.between(5.0, 30.0) * MINUTE,
                every: None,
                factor: random.between(1.5, 3.0),
            });
        }
        if troubles.slow_spells && day % 3 == 1 {
            let (at, factor) = (midnight + random.between(0.0, DAY), random.between(1.5, 3.0));
            let over = at + random.between(1.0, 3.0) * HOUR;
            workload.cost_changes.extend([(at, factor), (over, 1.0 / factor)]);
        }
    }
    workload
}

fn print_row(scaler: &str, outcome: &Outcome) {
    println!(
        "| {scaler} | {} | {} | {:.0} | {:.1} | {} |",
        outcome.lag_at(0.99),
        outcome.lag_at(0.999),
        outcome.consumer_hours() / outcome.days(),
        outcome.rescalings() as f64 / outcome.days(),
        outcome.most_replicas(),
    );
}

#[derive(clap::Args)]
pub struct Weeks {
    #[arg(default_value_t = 14)]
    days: u32,
    #[arg(default_value_t = 1)]
    seed: u64,
    /// By default, all of them
    #[arg(value_parser = NAMES)]
    workloads: Vec<String>,
}

impl Weeks {
    fn seconds(&self) -> Seconds {
        f64::from(self.days) * DAY
    }

    fn workloads(&self) -> impl Iterator<Item = (&'static str, Workload)> {
        let is_asked_for =
            |name: &str| self.workloads.is_empty() || self.workloads.iter().any(|it| it == name);
        let all = NAMES.into_iter().zip(workloads(self.days, self.seed));
        all.filter(move |(name, _)| is_asked_for(name))
    }
}

pub fn print_tables(weeks: &Weeks) {
    let seconds = weeks.seconds();
    for (name, workload) in weeks.workloads() {
        println!(
            "\n| {name} | Lag, 99% | Lag, 99.9% | Consumer-hours a day | Rescalings a day | Most consumers |"
        );
        println!("|---|--:|--:|--:|--:|--:|");
        print_row("signal", &workload.run(Scaler::Signal, seconds));
        for threshold in THRESHOLDS.map(|work| (work / workload.group.costs[0].1).round() as u64) {
            print_row(
                &format!("lagThreshold {threshold}"),
                &workload.run(Scaler::Lag(threshold), seconds),
            );
        }
    }
}

pub fn print_course(weeks: &Weeks) {
    for (name, workload) in weeks.workloads() {
        let outcome = workload.run(Scaler::Signal, weeks.seconds());
        println!("{outcome}");
        print_row(name, &outcome);
    }
}
