//! What is known of one group's time for one message of one topic, and how that has changed.

use serde::{Deserialize, Serialize};

use crate::model::facts::Basis;
use crate::model::time::{DAY, HOUR, LATEST, Seconds, Time};

/// A consumer has slowed if its lower bound is this many times what it was measured at.
const SLOWED: f64 = 1.5;
/// A slowdown that lasts this long is the new cost.
const LASTING: Seconds = DAY;
/// An upper bound is tightest at the peak, so it is kept until a weekly one can come again...
const CEILING_LIFE: Seconds = 8.0 * DAY;
/// ...or a daily one, once the members have been replaced and may run other code.
const CEILING_LIFE_AFTER_DEPLOY: Seconds = DAY + 2.0 * HOUR;
/// Two crews must differ by this much in size for their throughputs to be worth comparing.
const OTHER_CREW: f64 = 1.2;
/// Added workers that bring less than this share of what they should have met a limit downstream.
const WASTED_WORKERS: f64 = 0.3;

/// A processing time. A lower bound of zero says nothing.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub basis: Basis,
    pub lower: Seconds,
    pub estimate: Option<Seconds>,
    pub upper: Seconds,
    pub time: Time,
    /// The workers that the group had.
    pub crew: u32,
}

impl Measured {
    pub fn at_most(upper: Seconds, basis: Basis, time: Time) -> Measured {
        Measured { basis, lower: 0.0, estimate: None, upper, time, crew: 0 }
    }

    fn overlaps(&self, other: &Measured) -> bool {
        self.lower <= other.upper && other.lower <= self.upper
    }

    fn width(&self) -> Seconds {
        self.upper - self.lower
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Cost {
    /// The best evidence that has a lower bound.
    measured: Option<Measured>,
    ceiling: Option<Ceiling>,
    /// The fastest that the consumer has been, and since when it has been slower.
    baseline: Option<Measured>,
    /// The lowest upper bound from throughput since the baseline was set.
    kept_up_within: Option<Seconds>,
    slower_since: Option<Time>,
    /// The last backlog under a crew of another size.
    other_crew: Option<Measured>,
    /// The end of the last episode that was taken in.
    backlog_seen: Time,
    /// When members were last replaced.
    deployed: Time,
}

#[derive(Debug, Clone, Copy)]
pub struct Slowdown {
    pub before: Measured,
    pub since: Time,
    pub proven: bool,
}

/// The lowest upper bound, and the one that will take its place.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Ceiling {
    best: Measured,
    until: Time,
    next: Option<Measured>,
}

impl Cost {
    pub fn add(&mut self, evidence: Measured) {
        if evidence.basis == Basis::Backlog {
            if evidence.time <= self.backlog_seen {
                return;
            }
            self.backlog_seen = evidence.time;
        }
        if evidence.lower > 0.0 {
            self.add_measured(evidence)
        } else {
            self.add_ceiling(evidence)
        }
        self.compare_with_baseline(evidence);
    }

    /// Drops what was measured before `since`, if a message has since taken less than it allows.
    pub fn rule_out(&mut self, upper: Seconds, since: Time) {
        if self.measured.is_some_and(|measured| measured.time < since && upper < measured.lower) {
            // If it is a slow spell that has ended, what was known before it holds again.
            let earlier = self.baseline.filter(|_| self.slower_since.take().is_some());
            self.measured = earlier.filter(|earlier| earlier.lower > 0.0 && earlier.lower <= upper);
            self.other_crew = None;
        }
    }

    /// Members have been replaced.
    pub fn deployed(&mut self, now: Time) {
        self.deployed = now;
        if let Some(ceiling) =
            self.ceiling.as_mut().filter(|c| c.until - now > CEILING_LIFE_AFTER_DEPLOY)
        {
            (ceiling.until, ceiling.next) = (now + CEILING_LIFE_AFTER_DEPLOY, None);
        }
    }

    fn add_measured(&mut self, new: Measured) {
        if self.ceiling.is_some_and(|ceiling| ceiling.best.upper < new.lower) {
            self.ceiling = None;
        }
        if let Some(old) = self.measured {
            if old.basis == Basis::Backlog
                && new.basis == Basis::Backlog
                && crews_differ(&old, &new)
            {
                self.other_crew = Some(old);
            }
            let better =
                old.time >= self.deployed && old.overlaps(&new) && old.width() < new.width();
            let refines = old.basis == Basis::Backlog
                && new.basis == Basis::Backlog
                && new.estimate.is_some();
            // A probe rests on models and a backlog on none, so only a plain slowdown overrules it.
            let overreaches = (old.basis, new.basis) == (Basis::Backlog, Basis::Probe)
                && old.time >= self.deployed
                && (old.upper..old.upper * SLOWED).contains(&new.lower);
            if (overreaches || (better && !refines)) && new.time - old.time < LASTING {
                return;
            }
        }
        self.measured = Some(new);
    }

    fn add_ceiling(&mut self, new: Measured) {
        self.rule_out(new.upper, LATEST);
        // What was measured before a deploy gets no benefit of the doubt.
        if let Some(Measured { lower, estimate: Some(estimate), .. }) = self.measured {
            self.rule_out(new.upper * lower / estimate, self.deployed);
        }
        let lowest =
            |kept: Option<Measured>| kept.filter(|kept| kept.upper < new.upper).unwrap_or(new);
        let fresh = |best| Ceiling { best, until: new.time + CEILING_LIFE, next: None };
        self.ceiling = Some(match self.ceiling {
            Some(old) if new.time > old.until => fresh(lowest(old.next)),
            Some(old) if old.best.upper < new.upper => {
                Ceiling { next: Some(lowest(old.next)), ..old }
            }
            _ => fresh(new),
        });
    }

    fn compare_with_baseline(&mut self, new: Measured) {
        if new.basis == Basis::Bound {
            self.kept_up_within =
                Some(self.kept_up_within.map_or(new.upper, |old| old.min(new.upper)));
        }
        let Some(baseline) = self.baseline else {
            self.baseline = Some(new);
            return;
        };
        if new.estimate.unwrap_or(new.lower) > baseline.upper {
            if new.time - *self.slower_since.get_or_insert(new.time) >= LASTING {
                (self.baseline, self.kept_up_within, self.slower_since) = (Some(new), None, None);
            }
            return;
        }
        if new.lower > 0.0 {
            self.slower_since = None;
        }
        // A looser measurement must not raise the baseline, or a slow decline would never show.
        let upper = new.upper.min(baseline.upper);
        let keeps_lower = new.lower == 0.0 && baseline.lower <= upper;
        let from = if keeps_lower && (baseline.lower > 0.0 || baseline.upper == upper) {
            baseline
        } else {
            new
        };
        self.baseline =
            Some(Measured { upper, estimate: from.estimate.map(|e| e.min(upper)), ..from });
    }

    /// The cost as it is now.
    pub fn present(&self) -> Option<Measured> {
        let ceiling = self.ceiling.map(|ceiling| ceiling.best);
        let Some(measured) = self.measured else { return ceiling };
        let tighter = ceiling.filter(|_| measured.estimate.is_none()).map(|ceiling| ceiling.upper);
        Some(Measured { upper: measured.upper.min(tighter.unwrap_or(f64::INFINITY)), ..measured })
    }

    /// A slowdown that has yet to last a day. Suspicion is enough to keep the new cost from sizing,
    /// since the first bounds of a backlog are wide, and would prove a shortage before its cause.
    pub fn slowed(&self) -> Option<Slowdown> {
        let (measured, before, since) = (self.measured?, self.baseline?, self.slower_since?);
        // A group that can't do what it used to keep up with has slowed, by however little.
        let limit = (before.upper * SLOWED).min(self.kept_up_within.unwrap_or(f64::INFINITY));
        let suspected = measured.estimate.unwrap_or(measured.lower) >= limit;
        suspected.then_some(Slowdown { before, since, proven: measured.lower >= limit })
    }

    /// A smaller and a larger crew that got through much the same, if that has been seen.
    pub fn downstream_limit(&self) -> Option<(u32, u32)> {
        let (now, other) = (self.measured?, self.other_crew?);
        let (few, many) = if now.crew < other.crew { (now, other) } else { (other, now) };
        let more_workers = f64::from(many.crew) / f64::from(few.crew);
        let more_done = more_workers * few.estimate? / many.estimate?;
        let wasted = more_done - 1.0 <= WASTED_WORKERS * (more_workers - 1.0);
        (crews_differ(&few, &many) && many.lower > few.upper && wasted)
            .then_some((few.crew, many.crew))
    }
}

fn crews_differ(a: &Measured, b: &Measured) -> bool {
    let (few, many) = (a.crew.min(b.crew), a.crew.max(b.crew));
    few > 0 && f64::from(many) >= f64::from(few) * OTHER_CREW
}
