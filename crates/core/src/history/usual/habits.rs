//! Reads a group's habits from its pauses, and says what to make of the present one.
//!
//! An incident must not become usual, so a pause counts only once another like it has come: at the
//! same hour of another week or day, or straight after it.

use std::collections::BTreeMap;

use super::{LATEST, SHORT_WAIT, Usual};
use crate::model::time::{DAY, HOUR, MINUTE, Seconds, Time};
use crate::model::usual::{Habit, Outlook, Pause};

const WEEK: Seconds = 7.0 * DAY;
/// Pauses that begin within this of each other's time of day are at the same hour. It allows for a
/// change of the clocks.
const SAME_HOUR: Seconds = 75.0 * MINUTE;
/// A group is punctual if at least `PUNCTUAL_STOPS` of its stops at one hour, and three quarters of
/// them, came within `ON_TIME` of the same minute.
const PUNCTUAL_STOPS: usize = 4;
const ON_TIME: Seconds = 3.0 * MINUTE;
/// If a punctual group stops earlier by more than this, it is not its usual stop.
const EARLY: Seconds = 10.0 * MINUTE;
/// A pause may outlast the usual one by this share, but by no more than `LATE`, unless that is under
/// `LEAST_LATE_SHARE` of it.
const LATE_SHARE: f64 = 0.75;
const LATE: Seconds = 2.0 * HOUR;
const LEAST_LATE_SHARE: f64 = 0.05;
/// Values within this share of each other are even, as the lengths of the months are.
const EVEN: f64 = 0.1;
/// Messages also come while a group starts, so this many times its threshold may pile up.
const ABOVE_THRESHOLD: f64 = 1.25;
/// Waits that differ by less than this share follow a clock, whatever the messages do.
const BY_THE_CLOCK: f64 = 0.02;
/// A run is steady once it has lasted as long as the pause before it, and at least this many times
/// `advice.peak_window`: 30 minutes by default.
const SHORTEST_STEADY_RUN: f64 = 6.0;
/// A run of this length is steady after any pause.
const STEADY_RUN: Seconds = 4.0 * HOUR;

/// A calendar on which pauses may come round.
#[derive(Clone, Copy)]
struct Cycle {
    length: Seconds,
    /// How many cycles back a pause still counts.
    remembered: f64,
    /// Two times within this of each other on the cycle count as the same.
    tolerance: Seconds,
    habit: fn(Seconds) -> Habit,
}

const CYCLES: [Cycle; 2] = [
    Cycle {
        length: DAY,
        remembered: 7.0,
        tolerance: SAME_HOUR,
        habit: |seconds| Habit::Daily { seconds },
    },
    Cycle {
        length: WEEK,
        remembered: 4.0,
        tolerance: SAME_HOUR,
        habit: |seconds| Habit::Weekly { seconds },
    },
];

/// A habit, and how much longer it lets the present pause last.
#[derive(Clone, Copy)]
struct Allowance {
    habit: Habit,
    seconds_left: Seconds,
}

/// The latest pauses that have only brief runs between and after them, as a job's have.
struct Streak<'a> {
    pauses: &'a [Pause],
    /// The group is running steadily, or was until these began less than a week ago.
    after_steady_run: bool,
}

impl Usual {
    /// `is_job` says that the group is declared to run only at times, so that no run makes it steady.
    pub fn outlook(&self, now: Time, window: Seconds, is_job: bool) -> Outlook {
        let streak = self.streak(now, window);
        let steady = streak.after_steady_run && !is_job;
        let alike: Vec<Pause> =
            streak.pauses.iter().filter(|pause| pause.away == self.away).copied().collect();
        let threshold = threshold(&alike);
        let mut allowances = Vec::new();
        match threshold {
            Some(messages) if self.messages <= ABOVE_THRESHOLD * messages => {
                return Outlook::Usual { habit: Habit::Threshold { messages }, seconds_left: None };
            }
            Some(messages) => allowances
                .push(Allowance { habit: Habit::Threshold { messages }, seconds_left: 0.0 }),
            None => allowances.extend(self.at_any_hour(&alike, steady)),
        }
        // Pauses that ended at the threshold say nothing about their hour.
        let fewest_messages = threshold.map_or(0.0, |messages| ABOVE_THRESHOLD * messages);
        let runs_often = || {
            let waits: Vec<Seconds> = alike.iter().map(Pause::waited).collect();
            median(&waits).is_some_and(|wait| wait <= SHORT_WAIT)
        };
        let stopped_early = self.has_stopped_early() && (steady || runs_often());
        for mut cycle in CYCLES {
            if stopped_early {
                cycle.tolerance = EARLY;
            }
            let earlier = || {
                self.pauses.iter().filter(|pause| {
                    pause.away == self.away
                        && f64::from(pause.messages) >= fewest_messages
                        && self.can_explain(pause, now)
                })
            };
            let same_start = earlier().filter_map(|it| self.as_at_this_hour(it, cycle, window));
            allowances.extend(self.at_this_hour(cycle, same_start, !allowances.is_empty(), now));
            // A run out of hours, such as the one after an outage, does not make the next one due.
            let around = earlier().filter_map(|it| self.rest_of(it, cycle, window));
            let out_of_hours = self.at_this_hour(cycle, around, false, now);
            allowances.extend(out_of_hours.filter(|it| it.seconds_left > 0.0));
        }
        // What came at this hour may have been cut short by a run out of hours.
        if !steady && threshold.is_none() && !allowances.is_empty() {
            allowances.extend(self.as_between_most_runs(&alike));
        }
        match allowances.into_iter().max_by(|a, b| a.seconds_left.total_cmp(&b.seconds_left)) {
            Some(Allowance { habit, seconds_left }) if seconds_left > 0.0 => {
                Outlook::Usual { habit, seconds_left: Some(seconds_left) }
            }
            Some(Allowance { habit, .. }) => Outlook::Overdue { habit },
            None if steady => Outlook::Steady,
            None => Outlook::Unfamiliar,
        }
    }

    /// The longest that messages have lately waited for it, if it comes and goes as a job does.
    pub fn wait_between_runs(&self, now: Time, window: Seconds) -> Option<Seconds> {
        let streak = self.streak(now, window);
        let away = streak.pauses.iter().filter(|pause| pause.away);
        let waits: Vec<Seconds> = away.map(Pause::waited).collect();
        if streak.after_steady_run && even(&waits, 2).is_none() {
            return None;
        }
        waits.into_iter().reduce(f64::max)
    }

    /// Whether it has run just once so far, and briefly.
    pub fn is_newcomer(&self, window: Seconds) -> bool {
        self.pauses.is_empty() && !is_steady(self.run, 0.0, window)
    }

    fn streak(&self, now: Time, window: Seconds) -> Streak<'_> {
        let (mut first, mut run_after) = (self.pauses.len(), self.run);
        while first > 0 && !is_steady(run_after, self.pauses[first - 1].waited(), window) {
            first -= 1;
            run_after = self.pauses[first].run_seconds.into();
        }
        let after_steady_run = match self.pauses.get(first) {
            None => is_steady(self.run, 0.0, window),
            Some(pause) => {
                now - pause.began < WEEK
                    && is_steady(pause.run_seconds.into(), pause.waited(), window)
            }
        };
        let first = first.max(self.pauses.len().saturating_sub(LATEST));
        Streak { pauses: &self.pauses[first..], after_steady_run }
    }

    /// Whether the group always stops at the same minute, and has now stopped well before it. One hour
    /// before it does not count, since that is how a change of the clocks looks.
    fn has_stopped_early(&self) -> bool {
        // An import dates a pause too loosely.
        let long = self.pauses.iter().filter(|it| !it.imported && it.waited() > SHORT_WAIT);
        let earlier_by: Vec<Seconds> = long
            .map(|pause| nearest_to_zero(pause.began - self.last_seen, DAY))
            .filter(|by| by.abs() <= SAME_HOUR)
            .collect();
        let is_usual = |by: &&Seconds| {
            let same_minute =
                |other: &&Seconds| nearest_to_zero(**other - **by, HOUR).abs() <= ON_TIME;
            let on_time = earlier_by.iter().filter(same_minute).count();
            on_time >= PUNCTUAL_STOPS && 4 * on_time >= 3 * earlier_by.len()
        };
        let latest_usual = earlier_by.iter().rfind(is_usual);
        latest_usual.is_some_and(|by| *by > EARLY && (by - HOUR).abs() > EARLY)
    }

    fn at_any_hour(&self, pauses: &[Pause], steady: bool) -> Option<Allowance> {
        let waits: Vec<Seconds> = pauses.iter().map(Pause::waited).collect();
        let longest = waits.iter().copied().reduce(f64::max)?;
        // Two long waits can be even by chance, when somebody runs the group by hand.
        let evenly = even(&waits, if longest <= SHORT_WAIT { 2 } else { 3 });
        // A service that crashes again and again has short, uneven waits too, so for one it takes three.
        let are_short = longest <= SHORT_WAIT && waits.len() >= if steady { 3 } else { 2 };
        let seconds = evenly.or(are_short.then_some(longest))?;
        let seconds_left = seconds + lateness(seconds) - self.waited;
        Some(Allowance { habit: Habit::AnyHour { seconds }, seconds_left })
    }

    /// The wait that three quarters of the pauses have reached.
    fn as_between_most_runs(&self, pauses: &[Pause]) -> Option<Allowance> {
        let mut waits: Vec<Seconds> = pauses.iter().map(Pause::waited).collect();
        waits.sort_by(f64::total_cmp);
        let seconds = *waits.get(waits.len() / 4).filter(|_| waits.len() == LATEST)?;
        let seconds_left = seconds + lateness(seconds) - self.waited;
        Some(Allowance { habit: Habit::AnyHour { seconds }, seconds_left })
    }

    /// How long it has typically paused from this hour on, if it has done so twice. Once is enough if the
    /// hour has come round only once and the pause `began_as_usual`: so a job's second weekend is expected.
    ///
    /// `earlier` has the pauses that are like this one: how many cycles ago, and their lengths.
    fn at_this_hour(
        &self,
        cycle: Cycle,
        earlier: impl Iterator<Item = (u32, Seconds)>,
        began_as_usual: bool,
        now: Time,
    ) -> Option<Allowance> {
        let mut longest_by_cycle = BTreeMap::<u32, Seconds>::new();
        for (cycles, seconds) in earlier {
            let longest = longest_by_cycle.entry(cycles).or_default();
            *longest = longest.max(seconds);
        }
        let mut lengths: Vec<Seconds> = longest_by_cycle.into_values().collect();
        lengths.sort_by(f64::total_cmp);
        let once_is_enough =
            began_as_usual && self.last_seen - self.first_seen < 2.0 * cycle.length;
        if lengths.len() < if once_is_enough { 1 } else { 2 } {
            return None;
        }
        // Of two in the middle, the shorter: the longer may have been an incident.
        let seconds = lengths[(lengths.len() - 1) / 2];
        let seconds_left = seconds + lateness(seconds) - (now - self.last_seen);
        // Two pauses can begin at one hour by chance. They set a time to be back only if they ended alike.
        let ended_alike = lengths.windows(2).any(|pair| pair[1] - pair[0] <= SAME_HOUR);
        (seconds_left > 0.0 || once_is_enough || ended_alike)
            .then(|| Allowance { habit: (cycle.habit)(seconds), seconds_left })
    }

    /// On a quiet topic, a pause may be long just because no message came. It says nothing about the
    /// hour if messages waited only at its very end, or if the present ones came later than that.
    fn can_explain(&self, pause: &Pause, now: Time) -> bool {
        pause.waited() >= (pause.seconds() / 2.0).min(SHORT_WAIT)
            && (self.waited == 0.0 || now - self.waited < self.last_seen + pause.seconds())
    }

    /// If a pause came at the same hour as the present one: how many cycles ago, and how long the present
    /// one would be if it were like that. A job's runs vary in length, so for those their start counts too.
    fn as_at_this_hour(
        &self,
        pause: &Pause,
        cycle: Cycle,
        window: Seconds,
    ) -> Option<(u32, Seconds)> {
        // A weekend is no daily habit.
        if pause.seconds() > cycle.length + SAME_HOUR {
            return None;
        }
        if let Some(cycles) = cycle.between(pause.began, self.last_seen, self.unwatched) {
            return Some((cycles, pause.seconds()));
        }
        let runs = [self.run, pause.run_seconds.into()];
        if runs.iter().any(|run| is_steady(*run, pause.waited(), window)) {
            return None;
        }
        let cycles = cycle.between(pause.run_began, self.run_began(), 0.0)?;
        let until_next_run = (pause.ended - pause.run_began) - (self.last_seen - self.run_began());
        (until_next_run > 0.0).then_some((cycles, until_next_run))
    }

    /// If the last run was brief, and ended at an hour that a pause covered: how many cycles ago that
    /// was, and how much of the pause was left.
    fn rest_of(&self, pause: &Pause, cycle: Cycle, window: Seconds) -> Option<(u32, Seconds)> {
        let cycles = ((self.last_seen - pause.began) / cycle.length).floor();
        let rest = (pause.ended - self.last_seen) + cycles * cycle.length;
        let counts = pause.seconds() <= cycle.length + SAME_HOUR
            && (1.0..=cycle.remembered).contains(&cycles)
            && !is_steady(self.run, pause.waited(), window);
        (counts && rest > 0.0).then_some((cycles as u32, rest))
    }
}

impl Cycle {
    /// How many cycles lie between two times, if they are at the same hour. The later one may really
    /// have been up to `unsure` earlier.
    fn between(self, earlier: Time, later: Time, unsure: Seconds) -> Option<u32> {
        let at_most = later - earlier + self.tolerance;
        let cycles = (at_most / self.length).floor();
        let same_hour = at_most - cycles * self.length <= 2.0 * self.tolerance + unsure;
        (same_hour && (1.0..=self.remembered).contains(&cycles)).then_some(cycles as u32)
    }
}

/// What is left of a span after the nearest whole number of periods. It is negative if that was more.
fn nearest_to_zero(span: Seconds, period: Seconds) -> Seconds {
    span - (span / period).round() * period
}

fn is_steady(run: Seconds, beside_wait: Seconds, window: Seconds) -> bool {
    run >= beside_wait.min(STEADY_RUN).max(SHORTEST_STEADY_RUN * window)
}

fn lateness(usual: Seconds) -> Seconds {
    (LATE_SHARE * usual).min(LATE).max(LEAST_LATE_SHARE * usual)
}

/// The messages at which an autoscaler or a sink acts, if they explain the pauses better than time does.
fn threshold(pauses: &[Pause]) -> Option<f64> {
    let amounts: Vec<f64> = pauses.iter().map(|pause| pause.messages.into()).collect();
    let waits: Vec<Seconds> = pauses.iter().map(Pause::waited).collect();
    let waits_differ = spread(&waits)? > BY_THE_CLOCK.max(2.0 * spread(&amounts)?);
    if waits_differ { even(&amounts, 4) } else { None }
}

/// If the `fewest` values, and two thirds of all, lie close to the median: the largest of these.
fn even(values: &[f64], fewest: usize) -> Option<f64> {
    let median = median(values)?;
    let near = values.iter().copied().filter(|value| (value - median).abs() <= EVEN * median);
    let count = near.clone().count();
    if count >= fewest && 3 * count >= 2 * values.len() { near.reduce(f64::max) } else { None }
}

/// How far the typical value lies from the median, as a share of it.
fn spread(values: &[f64]) -> Option<f64> {
    let middle = median(values)?;
    let distances: Vec<f64> = values.iter().map(|value| (value - middle).abs()).collect();
    if middle > 0.0 { Some(median(&distances)? / middle) } else { None }
}

fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied()
}
