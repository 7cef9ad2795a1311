//! The throttle for a plan.
//!
//! Kafka counts the live traffic of every partition in a plan against the throttle: what its leader sends
//! to all followers, and what each new replica takes in. Only the rest is left for copying.

use std::collections::BTreeMap;

use super::{Partition, Refusal};
use crate::model::BrokerId;
use crate::model::units::BytesPerSecond;

/// What the default throttle leaves for copying.
const FOR_COPYING: f64 = 50e6;
/// The default throttle allows for traffic this much above the peak that was seen.
const TRAFFIC_MARGIN: f64 = 1.2;

/// The most that any broker sends or takes in. `None` if no partition's bytes are known.
pub(super) fn live_traffic(
    partitions: &[Partition],
    planned: &[Vec<BrokerId>],
) -> Option<BytesPerSecond> {
    let mut sent = BTreeMap::<Option<BrokerId>, f64>::new();
    let mut taken_in = BTreeMap::<BrokerId, f64>::new();
    for (old, new) in partitions.iter().zip(planned).filter(|(old, new)| old.replicas != **new) {
        let Some(rate) = old.bytes_per_second else { continue };
        let mut followers = old.replicas.len().saturating_sub(1);
        for added in new.iter().filter(|id| !old.replicas.contains(id)) {
            *taken_in.entry(*added).or_default() += rate;
            followers += 1;
        }
        *sent.entry(old.leader).or_default() += rate * followers as f64;
    }
    sent.into_values().chain(taken_in.into_values()).reduce(f64::max).map(BytesPerSecond)
}

pub(super) fn choose(
    asked: Option<BytesPerSecond>,
    traffic: Option<BytesPerSecond>,
) -> Result<BytesPerSecond, Refusal> {
    let traffic = traffic.unwrap_or(BytesPerSecond(0.0));
    match asked {
        Some(asked) if asked.0 <= traffic.0 => Err(Refusal::ThrottleTooLow { traffic }),
        Some(asked) => Ok(asked),
        None => {
            let megabytes = (traffic.0 * TRAFFIC_MARGIN + FOR_COPYING) / 1e6;
            Ok(BytesPerSecond(megabytes.round() * 1e6))
        }
    }
}
