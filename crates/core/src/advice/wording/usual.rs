//! Why a pause of a group is, or would be, a stall or not.

use crate::model::units::{duration, number};
use crate::model::usual::{Habit, Outlook};

pub fn outlook(outlook: Outlook) -> String {
    match outlook {
        Outlook::Steady => {
            "It runs steadily, and does not usually pause at this hour: a pause now is a stall."
                .to_owned()
        }
        Outlook::Usual { habit, seconds_left: Some(left) } => {
            format!(
                "{} A pause now would be a stall if it went on for another {}.",
                words(habit),
                duration(left)
            )
        }
        Outlook::Usual { habit, seconds_left: None } => {
            format!("{} Until then a pause is no stall.", words(habit))
        }
        Outlook::Overdue { habit } => {
            format!("{} This pause has gone well beyond that.", words(habit))
        }
        Outlook::Unfamiliar => {
            "Its pauses show no habit yet, so being away is no stall.".to_owned()
        }
    }
}

fn words(habit: Habit) -> String {
    match habit {
        Habit::Weekly { seconds } => {
            format!("At this hour of the week it usually pauses for {}.", duration(seconds))
        }
        Habit::Daily { seconds } => {
            format!("At this hour of the day it usually pauses for {}.", duration(seconds))
        }
        Habit::AnyHour { seconds } => {
            format!("Messages usually wait up to {} for it.", duration(seconds))
        }
        Habit::Threshold { messages } => {
            format!("It usually starts once about {} messages wait.", number(messages))
        }
    }
}
