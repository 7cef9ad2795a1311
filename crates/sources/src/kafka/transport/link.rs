//! What the replies of both transports show of the way to the brokers: its length, and any quota.
//!
//! A broker answers a client that is over its quota at once, names a time, and reads nothing more from
//! that connection until the time has passed. Without that number, it would only seem to be silent.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use partwise_core::model::BrokerId;

/// Brokers measure a client over 11 seconds, so one that was just throttled is likely to be again.
const THROTTLE_LINGERS: Duration = Duration::from_secs(30);
/// No quota asks for more. A longer time is damage, and must not park a connection for good.
const LONGEST_THROTTLE: Duration = Duration::from_secs(60);

pub fn throttle_time(milliseconds: i32) -> Duration {
    Duration::from_millis(milliseconds.try_into().unwrap_or(0)).min(LONGEST_THROTTLE)
}

/// Shared by a client's samples and probes.
#[derive(Default)]
pub struct Link(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each broker's quickest reply, and the sum of the throttle times, since the last sample ended.
    quickest: BTreeMap<BrokerId, Duration>,
    throttled: Duration,
    /// To the farthest broker, as of the last sample.
    round_trip: Option<Duration>,
    last_throttle: Option<Throttle>,
}

#[derive(Clone, Copy)]
pub struct Throttle {
    pub broker: BrokerId,
    pub wait: Duration,
    pub at: Instant,
}

impl Link {
    pub fn note_reply(&self, broker: BrokerId, took: Duration) {
        let mut state = self.0.lock();
        let quickest = state.quickest.entry(broker).or_insert(took);
        *quickest = took.min(*quickest);
    }

    pub fn note_throttle(&self, broker: BrokerId, wait: Duration) {
        if !wait.is_zero() {
            let mut state = self.0.lock();
            state.throttled += wait;
            state.last_throttle = Some(Throttle { broker, wait, at: Instant::now() });
        }
    }

    /// The latest, if it was lately.
    pub fn throttle(&self) -> Option<Throttle> {
        self.0.lock().last_throttle.filter(|last| last.at.elapsed() < last.wait + THROTTLE_LINGERS)
    }

    /// How much longer than usual a broker may take before it counts as silent.
    pub fn throttle_wait(&self) -> Duration {
        self.throttle().map_or(Duration::ZERO, |throttle| throttle.wait)
    }

    pub fn round_trip(&self) -> Duration {
        self.0.lock().round_trip.unwrap_or_default()
    }

    /// Returns the round trip, and the time for which brokers have throttled since the last call.
    pub fn end_sample(&self) -> (Option<Duration>, Duration) {
        let mut state = self.0.lock();
        state.round_trip = std::mem::take(&mut state.quickest).into_values().max();
        (state.round_trip, std::mem::take(&mut state.throttled))
    }
}
