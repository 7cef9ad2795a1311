//! The clocks of one sample or probe: what time it is, and how long it may go on.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use partwise_core::model::time::{Seconds, Time};

/// The longest wait between two looks at whether the process is stopping.
const INTERRUPT_CHECK: Duration = Duration::from_millis(100);

/// Shared by all sources, so that uptime goes on counting when a reload replaces one.
static PROCESS_START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Reads the wall clock once, so that a jump cannot fall between two reads of one observation.
#[derive(Clone, Copy)]
pub struct Clock {
    pub started: Instant,
    wall: Time,
}

impl Clock {
    pub fn start() -> Clock {
        LazyLock::force(&PROCESS_START);
        Clock { started: Instant::now(), wall: SystemTime::now().into() }
    }

    pub fn time(self, instant: Instant) -> Time {
        self.wall + instant.duration_since(self.started).as_secs_f64()
    }

    pub fn uptime(instant: Instant) -> Seconds {
        instant.duration_since(*PROCESS_START).as_secs_f64()
    }
}

/// When to stop waiting: at an instant, or as soon as the source is interrupted.
#[derive(Clone, Copy)]
pub struct Deadline<'a> {
    at: Instant,
    interrupted: &'a AtomicBool,
}

impl<'a> Deadline<'a> {
    pub fn after(limit: Duration, interrupted: &'a AtomicBool) -> Deadline<'a> {
        Deadline { at: Instant::now() + limit, interrupted }
    }

    /// This deadline, or `limit` from now if that is sooner.
    pub fn within(self, limit: Duration) -> Deadline<'a> {
        Deadline::after(limit.min(self.left()), self.interrupted)
    }

    pub fn left(self) -> Duration {
        if self.interrupted.load(Ordering::Relaxed) {
            return Duration::ZERO;
        }
        self.at.saturating_duration_since(Instant::now())
    }

    pub fn has_passed(self) -> bool {
        self.left().is_zero()
    }

    /// How long to block before looking at the deadline again.
    pub fn next_wait(self) -> Duration {
        self.left().min(INTERRUPT_CHECK)
    }

    pub fn sleep(self) {
        while !self.has_passed() {
            thread::sleep(self.next_wait());
        }
    }
}
