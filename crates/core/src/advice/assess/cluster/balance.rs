//! Whether replicas, leaders and traffic are spread evenly over the brokers.

use super::OpenTopic;
use crate::advice::assess::keys;
use crate::model::capacity::{BrokerLoad, Load};
use crate::model::condition::Condition;
use crate::model::evidence::Spread;
use crate::model::replicas::ClusterReplicas;

/// A broker this far from an even share is worth moving data for.
pub const UNEVEN: f64 = 0.2;
/// Counts this close are as even as Kafka's own placement makes them, on however small a cluster.
const CLOSE_COUNTS: f64 = 2.0;
/// Traffic comes in lumps of whole partitions, so it is allowed more.
const UNEVEN_TRAFFIC: f64 = 0.35;
/// Below this many messages a second, no broker notices its traffic.
const NOTICEABLE_RATE: f64 = 10.0;

pub fn conditions(
    brokers: &[BrokerLoad],
    topics: &[OpenTopic],
    replicas: &ClusterReplicas,
) -> Vec<Condition> {
    // A broker that is down has handed its load to the others, and will take it back. During a
    // reassignment, old and new replicas are listed together.
    if brokers.iter().any(|broker| !broker.up) || !replicas.copying.is_empty() {
        return Vec::new();
    }
    // A broker that someone has emptied is about to be retired.
    let mut brokers = brokers.to_vec();
    brokers.retain(|broker| broker.id.is_none_or(|id| !replicas.emptied_brokers.contains(&id)));
    let brokers = &brokers;
    let uneven_counts = |count: fn(&Load) -> f64| {
        let spread = spread(brokers, count)?;
        let is_uneven = spread.most - spread.least > CLOSE_COUNTS && distance(spread) > UNEVEN;
        is_uneven.then(|| Box::new(spread))
    };
    let found = [
        uneven_counts(|load| load.replicas as f64).map(Condition::UnevenReplicas),
        uneven_counts(|load| load.leaders as f64).map(Condition::UnevenLeaders),
        uneven_traffic(brokers, topics),
    ];
    found.into_iter().flatten().collect()
}

/// Uneven traffic that a single large partition causes is not reported: moving it can't help.
fn uneven_traffic(brokers: &[BrokerLoad], topics: &[OpenTopic]) -> Option<Condition> {
    let spread = spread(brokers, |load| load.peak_messages_per_second.unwrap_or(0.0))?;
    let largest = topics.iter().filter_map(busiest_partition).fold(0.0, f64::max);
    let is_curable = largest < spread.mean || spread.most > largest * (1.0 + UNEVEN_TRAFFIC);
    let is_uneven = spread.mean >= NOTICEABLE_RATE && distance(spread) > UNEVEN_TRAFFIC;
    (is_uneven && is_curable).then(|| Condition::UnevenTraffic(Box::new(spread)))
}

/// Its messages a second at the peak, with growth, as the brokers' loads count them.
fn busiest_partition(open: &OpenTopic) -> Option<f64> {
    let demand = open.topic.demand;
    let even = 1.0 / f64::from(demand.partitions());
    let share = keys::busiest_partition(demand.facts).map_or(even, |(_, share)| share.max(even));
    Some(demand.measured_peak()? * demand.growth * share)
}

fn spread(brokers: &[BrokerLoad], measure: fn(&Load) -> f64) -> Option<Spread> {
    let values = || brokers.iter().filter_map(|it| Some((it.id?, measure(&it.load))));
    let (fullest, most) = values().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let (emptiest, least) = values().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let mean = values().map(|(_, value)| value).sum::<f64>() / brokers.len() as f64;
    Some(Spread { fullest, most, emptiest, least, mean })
}

/// How far the furthest broker is from an even share, as a share of that.
fn distance(spread: Spread) -> f64 {
    (spread.most - spread.mean).max(spread.mean - spread.least) / spread.mean
}
