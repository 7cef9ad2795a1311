//! Whether replicas, leaders and traffic are spread evenly over the brokers.

use super::replication::have;
use super::{Subject, finding};
use crate::model::capacity::{ClusterCapacity, Load};
use crate::model::finding::{Finding, FindingKind};
use crate::model::review::{Review, TopicReview};
use crate::model::units::{number, percent};

/// A broker this far from an even share is worth moving data for.
const UNEVEN: f64 = 0.2;
/// Counts this close are as even as Kafka's own placement makes them, on however small a cluster.
const CLOSE_COUNTS: f64 = 2.0;
/// Traffic comes in lumps of whole partitions, so it is allowed more.
const UNEVEN_TRAFFIC: f64 = 0.35;
/// Below this many messages a second, no broker notices its traffic.
const NOTICEABLE_RATE: f64 = 10.0;

pub(super) fn assess(topic: &mut TopicReview, subject: &Subject) {
    let displaced = topic.capacity.replication.as_ref().map_or(0, |r| r.non_preferred_leaders);
    if displaced > 0 {
        let those = have(displaced, topic.partitions as usize);
        let message = format!("{those} a leader other than the preferred one.");
        topic.findings.push(finding(FindingKind::NonPreferredLeaders, message));
    }
    let uneven = subject.brokers.and_then(|brokers| uneven_spread(topic.partitions, brokers));
    topic.findings.extend(uneven);
}

/// A topic with fewer partitions than brokers is left alone: each broker leads one at most.
fn uneven_spread(partitions: u32, brokers: u32) -> Option<Finding> {
    let least = partitions.checked_div(brokers).filter(|least| *least > 0)?;
    let most = partitions.div_ceil(brokers);
    let excess = f64::from(most) * f64::from(brokers) / f64::from(partitions) - 1.0;
    (excess >= UNEVEN).then(|| {
        let message = format!(
            "{partitions} partitions don't spread over {brokers} brokers: \
             at best some lead {most} and the others {least}."
        );
        finding(FindingKind::UnevenSpread, message)
    })
}

pub(super) fn cluster_findings(review: &Review) -> Vec<Finding> {
    let cluster = &review.cluster;
    // A broker that is down has handed its load to the others, and will take it back.
    if cluster.projected || cluster.brokers.iter().any(|broker| !broker.up) {
        return Vec::new();
    }
    let counts = |kind, what, of: fn(&Load) -> f64| {
        let spread = Spread::of(cluster, of)?;
        let uneven = spread.most.1 - spread.least.1 > CLOSE_COUNTS && spread.off() > UNEVEN;
        uneven.then(|| spread.finding(kind, what))
    };
    // No reassignment splits a partition, so one that outweighs an even share is its own excuse.
    let largest = review.topics.iter().filter_map(busiest_partition).fold(0.0, f64::max);
    let curable = |s: &Spread| largest < s.mean || s.most.1 > largest * (1.0 + UNEVEN_TRAFFIC);
    let traffic = Spread::of(cluster, |load| load.peak_messages_per_second.unwrap_or(0.0))
        .filter(|spread| spread.mean >= NOTICEABLE_RATE && spread.off() > UNEVEN_TRAFFIC)
        .filter(curable)
        .map(|spread| spread.finding(FindingKind::UnevenTraffic, "messages a second at the peak"));
    let replicas = counts(FindingKind::UnevenReplicas, "replicas", |load| load.replicas as f64);
    let leaders = counts(FindingKind::UnevenLeaders, "leaders", |load| load.leaders as f64);
    [replicas, leaders, traffic].into_iter().flatten().collect()
}

/// Its messages a second at the peak, with growth, as the brokers' loads count them.
fn busiest_partition(topic: &TopicReview) -> Option<f64> {
    let growth = topic.sizing.as_ref().map_or(1.0, |sizing| sizing.growth);
    let shares = topic.capacity.partition_shares.iter().map(|share| f64::from(*share));
    Some(
        topic.peak_messages_per_second?
            * growth
            * shares.fold(1.0 / f64::from(topic.partitions), f64::max),
    )
}

/// The brokers with the most and the least of something.
struct Spread {
    most: (i32, f64),
    least: (i32, f64),
    mean: f64,
}

impl Spread {
    fn of(cluster: &ClusterCapacity, measure: fn(&Load) -> f64) -> Option<Spread> {
        let values = || cluster.brokers.iter().filter_map(|b| Some((b.id?, measure(&b.load))));
        Some(Spread {
            most: values().max_by(|a, b| a.1.total_cmp(&b.1))?,
            least: values().min_by(|a, b| a.1.total_cmp(&b.1))?,
            mean: values().map(|(_, value)| value).sum::<f64>() / cluster.brokers.len() as f64,
        })
    }

    /// How far the furthest broker is from an even share.
    fn off(&self) -> f64 {
        (self.most.1 - self.mean).max(self.mean - self.least.1) / self.mean
    }

    fn finding(&self, kind: FindingKind, what: &str) -> Finding {
        let message = format!(
            "Broker {} has {} {what}, {} above an even share; broker {} has {}.",
            self.most.0,
            number(self.most.1),
            percent(self.most.1 / self.mean - 1.0),
            self.least.0,
            number(self.least.1),
        );
        finding(kind, message)
    }
}
