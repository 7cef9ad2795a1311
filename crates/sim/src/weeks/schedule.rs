//! When each kind of group runs, if nothing goes wrong.

use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};

use crate::Random;

/// A stop within this of a group's usual one, or of an hour before it, can't be told from that stop
/// or from a change of the clocks.
const LIKE_CLOSING: Seconds = 15.0 * MINUTE;
const CHECKPOINTS_APART: Seconds = 15.0 * MINUTE;
/// On average.
const BY_HAND_EVERY: Seconds = 3.0 * DAY;

#[derive(Debug, Clone, Copy, PartialEq, strum::VariantArray)]
pub enum Kind {
    Service,
    OffAtNight,
    OfficeService,
    OfficeJob,
    NightlyJob,
    WeekdayJob,
    MonthlyJob,
    ScaledToZero,
    /// Scaled to zero, and woken only once many messages wait.
    Threshold,
    /// Each pod has a group of its own.
    PerPod,
    /// One group id for the listeners of two topics.
    SharedId,
    /// It has no members, and commits every quarter of an hour.
    Checkpoints,
    /// Somebody runs it every few days.
    ByHand,
}

impl Kind {
    /// By when a group of this kind has shown each of its habits twice.
    pub fn settled(self) -> Seconds {
        match self {
            Kind::Service | Kind::PerPod | Kind::SharedId | Kind::MonthlyJob | Kind::ByHand => 0.0,
            Kind::ScaledToZero | Kind::Threshold | Kind::Checkpoints => DAY,
            Kind::OffAtNight | Kind::NightlyJob => 3.0 * DAY,
            Kind::OfficeService | Kind::OfficeJob | Kind::WeekdayJob => 15.0 * DAY,
        }
    }

    pub fn is_service(self) -> bool {
        matches!(
            self,
            Kind::Service | Kind::PerPod | Kind::SharedId | Kind::OffAtNight | Kind::OfficeService
        )
    }
}

/// Times are local, and count from a Monday's midnight.
#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    kind: Kind,
    /// Of the day.
    opens: Seconds,
    closes: Seconds,
    /// Between two runs of an office job.
    every: Seconds,
    /// Between two runs of a monthly job.
    pub month: Seconds,
    /// The messages at which an autoscaler starts the group.
    threshold: i64,
}

impl Schedule {
    pub fn draw(kind: Kind, random: &mut Random) -> Schedule {
        let mut whole = |low: f64, high: f64| random.between(low, high + 1.0).floor();
        let (opens, closes) = match kind {
            Kind::OffAtNight => (whole(4.0, 7.0), whole(20.0, 23.0)),
            Kind::OfficeService | Kind::OfficeJob => (whole(7.0, 9.0), whole(16.0, 19.0)),
            _ => (whole(0.0, 22.0), 24.0),
        };
        Schedule {
            kind,
            opens: opens * HOUR,
            closes: closes * HOUR,
            every: 15.0 * MINUTE * 2_f64.powf(whole(0.0, 3.0)),
            month: whole(28.0, 31.0) * DAY,
            threshold: if kind == Kind::Threshold { whole(1.0, 10.0) as i64 * 1_000 } else { 1 },
        }
    }

    /// Whether the time is within the group's hours. Only those of services and office jobs end.
    pub fn is_open(&self, local: Seconds) -> bool {
        let by_day = (self.opens..self.closes).contains(&local.rem_euclid(DAY));
        match self.kind {
            Kind::OffAtNight => by_day,
            Kind::OfficeService | Kind::OfficeJob => by_day && is_weekday(local),
            _ => true,
        }
    }

    /// Whether a group that last committed at that time seems to have ended its hours.
    pub fn looks_like_closing(&self, last_commit: Seconds) -> bool {
        let usual_stop = match self.kind {
            Kind::OffAtNight | Kind::OfficeService => self.closes,
            Kind::OfficeJob => self.closes - (self.closes - self.opens - 1.0) % self.every,
            _ => return false,
        };
        let early = usual_stop - last_commit.rem_euclid(DAY);
        early <= LIKE_CLOSING || (early - HOUR).abs() <= LIKE_CLOSING
    }

    /// When a monthly job first runs.
    pub fn first_run(&self) -> Seconds {
        DAY + self.opens
    }

    /// Whether the group is started in the step that ends now, with so many messages waiting. A job
    /// then runs until it has caught up.
    pub fn starts(&self, local: Seconds, lag: i64, random: &mut Random) -> bool {
        let comes_round = |every: Seconds| (local - self.opens).rem_euclid(every) < super::STEP;
        match self.kind {
            Kind::OfficeJob => self.is_open(local) && comes_round(self.every),
            Kind::NightlyJob => comes_round(DAY),
            Kind::WeekdayJob => comes_round(DAY) && is_weekday(local),
            Kind::MonthlyJob => (local - self.first_run()).rem_euclid(self.month) < super::STEP,
            Kind::Checkpoints => comes_round(CHECKPOINTS_APART),
            Kind::ByHand => random.between(0.0, BY_HAND_EVERY) < super::STEP,
            Kind::ScaledToZero | Kind::Threshold => lag >= self.threshold,
            _ => self.is_open(local),
        }
    }
}

fn is_weekday(local: Seconds) -> bool {
    local.rem_euclid(7.0 * DAY) < 5.0 * DAY
}
