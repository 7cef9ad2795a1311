//! A time scale that never jumps, and the rule for what counts as a gap on it.

use std::ops::{Add, Sub};

use crate::model::observation::Sample;
use crate::model::time::{Seconds, Time};

/// The wall clock and the uptime may drift apart by this much between two samples before the wall
/// clock is said to have jumped. NTP slews by far less.
const JUMP: Seconds = 1.0;
/// A series survives failed reads for this many intervals: offsets are cumulative, so the mean
/// across a short hole is still a measurement.
const BRIDGED_INTERVALS: f64 = 3.0;
/// Samples that are merely far apart, as in a thinned trace, still join up to this distance.
const LONGEST_STEP: Seconds = 150.0;

/// An instant on the history's scale, in seconds. The scale starts at the wall clock's time and leaves out
/// that clock's jumps, so only a [`Clock`] can say which [`Time`] it stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct HistoryTime(pub(crate) f64);

impl HistoryTime {
    /// With time cut into slots of this length, whether a new one has begun since `earlier`.
    pub fn is_in_later_slot(self, earlier: HistoryTime, length: Seconds) -> bool {
        (earlier.0 / length).floor() < (self.0 / length).floor()
    }

    pub fn max(self, other: HistoryTime) -> HistoryTime {
        HistoryTime(self.0.max(other.0))
    }

    pub fn min(self, other: HistoryTime) -> HistoryTime {
        HistoryTime(self.0.min(other.0))
    }
}

impl Sub for HistoryTime {
    type Output = Seconds;

    fn sub(self, earlier: HistoryTime) -> Seconds {
        self.0 - earlier.0
    }
}

impl Add<Seconds> for HistoryTime {
    type Output = HistoryTime;

    fn add(self, seconds: Seconds) -> HistoryTime {
        HistoryTime(self.0 + seconds)
    }
}

impl Sub<Seconds> for HistoryTime {
    type Output = HistoryTime;

    fn sub(self, seconds: Seconds) -> HistoryTime {
        HistoryTime(self.0 - seconds)
    }
}

/// How far the history's scale is ahead of the wall clock. It holds until the wall clock next jumps.
#[derive(Debug, Clone, Copy, Default)]
pub struct Shift(Seconds);

impl Shift {
    pub fn to_history(self, wall: Time) -> HistoryTime {
        HistoryTime(wall.0 + self.0)
    }

    pub fn to_wall(self, time: HistoryTime) -> Time {
        Time(time.0 - self.0)
    }
}

/// Follows the wall clock, except that it steps over the wall clock's jumps.
#[derive(Debug, Default)]
pub struct Clock {
    /// The time of the latest sample.
    pub now: HistoryTime,
    /// The wall clock's time of the latest sample.
    pub wall: Option<Time>,
    pub uptime: Option<Seconds>,
    pub last_jump: HistoryTime,
    /// Samples tried so far, whether or not the cluster answered.
    pub attempts: u64,
}

/// When something was read: enough to tell later whether the next read follows on from it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Stamp {
    pub time: HistoryTime,
    pub attempt: u64,
}

/// One sample's place in time.
#[derive(Debug, Clone, Copy)]
pub struct Tick {
    pub now: HistoryTime,
    pub wall: Time,
    attempt: u64,
    last_jump: HistoryTime,
    bridge: Seconds,
}

impl Clock {
    /// Places a wall time from around the latest sample. One that is far off has seen a jump.
    pub fn place(&self, wall: Time) -> HistoryTime {
        let after = self.wall.map(|last| wall - last).filter(|after| after.abs() <= LONGEST_STEP);
        self.now + after.unwrap_or(0.0)
    }

    /// As of the latest sample.
    pub fn shift(&self) -> Shift {
        Shift(self.wall.map_or(0.0, |wall| self.now.0 - wall.0))
    }

    /// As of a wall time that [`place`](Self::place) can place, even if the wall clock has just jumped.
    pub fn shift_at(&self, wall: Time) -> Shift {
        Shift(self.place(wall).0 - wall.0)
    }

    /// Counts an attempt that gave no sample.
    pub fn miss(&mut self) {
        self.attempts += 1;
    }

    pub fn advance(&mut self, sample: &Sample, interval: Seconds) -> Tick {
        self.attempts += 1;
        if let Some(wall) = self.wall {
            let by_wall = sample.time - wall;
            let by_uptime = self.uptime.zip(sample.uptime).map(|(then, now)| now - then);
            let by_uptime = by_uptime.filter(|seconds| *seconds >= 0.0);
            // A suspended machine looks like a jump, yet the cluster has moved on: so it is a gap.
            if by_wall < 0.0 || by_uptime.is_some_and(|seconds| (seconds - by_wall).abs() > JUMP) {
                self.last_jump = self.now + by_uptime.unwrap_or(interval) / 2.0;
                self.now = self.now + by_uptime.unwrap_or(interval);
            } else if by_uptime.is_none() && self.is_put_right(by_wall) {
                self.last_jump = self.now + interval / 2.0;
                self.now = self.now + (by_wall - self.shift().0).max(interval);
            } else {
                self.now = self.now + by_wall;
            }
        } else {
            self.now = HistoryTime(sample.time.0);
        }
        self.wall = Some(sample.time);
        self.uptime = sample.uptime;
        Tick {
            now: self.now,
            wall: sample.time,
            attempt: self.attempts,
            last_jump: self.last_jump,
            bridge: BRIDGED_INTERVALS * interval,
        }
    }

    /// Across a restart, no uptime tells a jump from time that has passed. But a clock that was set
    /// back, and now leaps as far ahead, has most likely been put right.
    fn is_put_right(&self, by_wall: Seconds) -> bool {
        let behind = self.shift().0;
        behind > LONGEST_STEP && by_wall >= behind - LONGEST_STEP
    }

    /// Whether a reading is too old to stand for the present.
    pub fn is_stale(&self, read: Stamp, interval: Seconds) -> bool {
        read.attempt < self.attempts && self.now - read.time > BRIDGED_INTERVALS * interval
    }
}

impl Tick {
    /// Stamps a read of this sample, which may carry its own wall time.
    pub fn stamp(&self, read_at: Option<Time>) -> Stamp {
        let before = read_at.map_or(0.0, |time| self.wall - time);
        let before = if (0.0..=LONGEST_STEP).contains(&before) { before } else { 0.0 };
        Stamp { time: self.now - before, attempt: self.attempt }
    }

    /// Whether the read was part of this sample.
    pub fn includes(&self, read: Stamp) -> bool {
        read.attempt == self.attempt
    }

    /// The seconds between two reads, unless there is a gap between them.
    pub fn step(&self, earlier: Option<Stamp>, later: Stamp) -> Option<Seconds> {
        let earlier = earlier.filter(|read| read.time >= self.last_jump)?;
        let seconds = later.time - earlier.time;
        let missed = later.attempt > earlier.attempt + 1;
        let longest = if missed { self.bridge } else { self.bridge.max(LONGEST_STEP) };
        (seconds > 0.0 && seconds <= longest).then_some(seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tick(clock: &mut Clock, wall: f64, uptime: f64) -> Tick {
        clock.advance(&Sample { time: Time(wall), uptime: Some(uptime), ..Sample::default() }, 10.0)
    }

    #[test]
    fn a_jump_either_way_is_a_gap_and_time_goes_on_evenly() {
        for jump in [-86_400.0, -5.0, 5.0, 86_400.0] {
            let mut clock = Clock::default();
            let before = tick(&mut clock, 1e6, 0.0).stamp(None);
            let across = tick(&mut clock, 1e6 + 10.0 + jump, 10.0);
            assert_eq!(across.step(Some(before), across.stamp(None)), None);
            let after = tick(&mut clock, 1e6 + 20.0 + jump, 20.0);
            assert_eq!(after.step(Some(across.stamp(None)), after.stamp(None)), Some(10.0));
            assert_eq!(clock.now, HistoryTime(1e6 + 20.0));
        }
    }

    #[test]
    fn a_clock_that_is_set_back_and_put_right_across_restarts_adds_no_time() {
        let mut clock = Clock::default();
        tick(&mut clock, 1e6, 500.0);
        tick(&mut clock, 1e6 + 10.0 - 86_400.0, 0.0);
        tick(&mut clock, 1e6 + 20.0 - 86_400.0, 10.0);
        tick(&mut clock, 1e6 + 60.0, 0.0);
        assert_eq!(clock.now, HistoryTime(1e6 + 60.0));
    }

    #[test]
    fn one_missed_sample_is_bridged_and_several_are_a_gap() {
        for (misses, expected) in [(1, Some(20.0)), (4, None)] {
            let mut clock = Clock::default();
            let before = tick(&mut clock, 1e6, 0.0).stamp(None);
            (0..misses).for_each(|_| clock.miss());
            let elapsed = 10.0 * f64::from(misses + 1);
            let after = tick(&mut clock, 1e6 + elapsed, elapsed);
            assert_eq!(after.step(Some(before), after.stamp(None)), expected);
        }
    }
}
