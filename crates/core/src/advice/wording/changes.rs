//! How a concern has changed, and why an acceptance has lapsed.

use super::causes;
use crate::advice::assess::Lapse;
use crate::advice::journal::{Difference, is_lag};
use crate::model::concern::{Concern, Trouble};
use crate::model::review::Status;
use crate::model::rise::Rise;
use crate::model::units::{duration, number};

pub fn difference(what: Concern, difference: Difference) -> String {
    match difference {
        Difference::TopicIsGone => "the topic is gone".to_owned(),
        Difference::Lasted(seconds) => format!("it lasted {}", duration(seconds)),
        Difference::Was(status) => format!("it was {}", status.into_str().replace('_', " ")),
        Difference::Level { then, now } => from_to(what, then, now),
    }
}

pub fn lapse(what: Concern, lapse: Lapse) -> String {
    match lapse {
        Lapse::Expired => "its date has passed".to_owned(),
        Lapse::Worse { then, now } => format!("it got clearly worse: {}", from_to(what, then, now)),
    }
}

pub fn slowdown(rise: Rise) -> String {
    format!("a message {}", causes::rise(rise))
}

/// The cause of a group that can't be read, so that an outage does not hide what was known.
pub fn last_known(trouble: Trouble) -> String {
    let trouble = trouble.into_str().replace('_', " ");
    format!("It can't be read just now. When it last could, it was {trouble}.")
}

/// `its need went from 1.2 to 2.1 times the partitions that it has`.
fn from_to(what: Concern, then: f64, now: f64) -> String {
    let figure = |level: f64| number((level * 10.0).round() / 10.0);
    let unit = match what {
        _ if is_lag(what) => return format!("from {} to {} behind", duration(then), duration(now)),
        Concern::Trouble(_) if now > then => return "data has been lost".to_owned(),
        Concern::Trouble(_) => return "no more data is being lost".to_owned(),
        Concern::Status(Status::UnderPartitioned) => "times the partitions that it has",
        Concern::Status(Status::NeedsConsumers) => "times the consumers that it has",
        _ => "consumers for its busiest partition",
    };
    format!("its need went from {} to {} {unit}", figure(then), figure(now))
}
