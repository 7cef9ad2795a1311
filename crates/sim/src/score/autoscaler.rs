//! Kubernetes's horizontal autoscaler with its default settings, and the two metrics that KEDA feeds it.

use std::collections::VecDeque;

use partwise_core::model::time::{MINUTE, Seconds};

/// `--horizontal-pod-autoscaler-sync-period`.
pub const SYNC: Seconds = 15.0;
/// It leaves the replicas alone while the metric is within this share of its target.
const TOLERANCE: f64 = 0.1;
/// It scales down to the highest of its recommendations of so long.
const STABILIZATION: Seconds = 5.0 * MINUTE;
/// In one sync it may double the replicas, or add this many.
const PODS_A_SYNC: u32 = 4;

/// Scales between one replica and `most`, on an external metric of the type `AverageValue`.
pub struct Autoscaler {
    pub replicas: u32,
    most: u32,
    recommendations: VecDeque<(Seconds, u32)>,
}

impl Autoscaler {
    pub fn new(replicas: u32, most: u32) -> Autoscaler {
        Autoscaler { replicas, most, recommendations: [(0.0, replicas)].into() }
    }

    /// `wanted` is the metric over its target. Without one, KEDA's fallback keeps the replicas.
    pub fn sync(&mut self, now: Seconds, wanted: Option<f64>) {
        let present = f64::from(self.replicas);
        let wanted = wanted.filter(|wanted| (wanted / present - 1.0).abs() > TOLERANCE);
        let recommended = wanted.map_or(self.replicas, |wanted| wanted.ceil() as u32);
        self.recommendations.retain(|(at, _)| now - at < STABILIZATION);
        self.recommendations.push_back((now, recommended));
        let highest = self.recommendations.iter().map(|(_, count)| *count).max().unwrap_or(0);
        let fastest = (2 * self.replicas).max(self.replicas + PODS_A_SYNC);
        let stable = self.replicas.clamp(recommended, highest);
        self.replicas = stable.min(fastest).clamp(1, self.most);
    }
}

/// What KEDA's Kafka scaler reports, over its `lagThreshold`.
pub fn by_lag(lag: u64, threshold: u64, partitions: u32) -> f64 {
    match lag / threshold > u64::from(partitions) {
        true => partitions.into(),
        false => lag as f64 / threshold as f64,
    }
}

#[test]
fn it_doubles_at_most_ignores_a_tenth_and_waits_five_minutes_to_scale_down() {
    let mut autoscaler = Autoscaler::new(10, 100);
    let story = [(15, 10.9, 10), (30, 35.0, 20), (45, 35.0, 35), (330, 3.0, 35), (345, 3.0, 3)];
    for (second, wanted, replicas) in story {
        autoscaler.sync(second.into(), Some(wanted));
        assert_eq!(autoscaler.replicas, replicas, "at {second} s");
    }
}
