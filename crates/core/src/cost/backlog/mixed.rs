//! Tells apart the processing times of topics that share their workers.
//!
//! Each total of busy periods is an equation: its messages, at their topics' times, add up to its
//! seconds. The bounds of the other topics in it then bound each topic's time.

use std::collections::BTreeMap;

use super::total::BusyTotal;
use crate::cost::measured::Measured;
use crate::cost::params::backlog::{ESTIMABLE, FEWEST_MESSAGES, ROUNDS, SIGMAS};
use crate::model::Name;
use crate::model::bounds::Bounds;
use crate::model::time::Seconds;

/// One topic's time, as far as it has been narrowed down.
struct Unknown<'a> {
    topic: &'a Name,
    lower: Seconds,
    upper: Seconds,
    /// The newest total that has messages of the topic.
    newest: &'a BusyTotal,
}

struct Equation {
    seconds: Bounds,
    terms: Vec<Term>,
}

/// The messages of one topic in an equation.
struct Term {
    /// The index of the topic's [`Unknown`].
    unknown: usize,
    messages: f64,
}

/// The time of each topic in the totals, which come newest first. `None` if no times fit them all.
pub fn narrow(totals: &[BusyTotal]) -> Option<BTreeMap<Name, Measured>> {
    let (mut unknowns, equations) = equations(totals);
    for equation in std::iter::repeat_n(&equations, ROUNDS).flatten() {
        equation.narrow(&mut unknowns)?;
    }
    let measured = |Unknown { topic, lower, upper, newest }| {
        let estimate = (upper <= lower * ESTIMABLE).then(|| (lower + upper) / 2.0);
        (topic.clone(), newest.shows(Bounds::new(lower, estimate, upper)))
    };
    Some(unknowns.into_iter().map(measured).collect())
}

/// Each topic begins with the time that it would have if it had taken all of a total's seconds.
fn equations(totals: &[BusyTotal]) -> (Vec<Unknown<'_>>, Vec<Equation>) {
    let (mut unknowns, mut equations) = (Vec::new(), Vec::new());
    let mut indexes: BTreeMap<&Name, usize> = BTreeMap::new();
    for total in totals {
        let mut equation = Equation { seconds: total.expected(), terms: Vec::new() };
        for (topic, &messages) in total.work.topics() {
            let index = *indexes.entry(topic).or_insert_with(|| {
                unknowns.push(Unknown { topic, lower: 0.0, upper: f64::INFINITY, newest: total });
                unknowns.len() - 1
            });
            let most = equation.seconds.most() / messages * chance(messages);
            unknowns[index].upper = unknowns[index].upper.min(most);
            equation.terms.push(Term { unknown: index, messages });
        }
        equations.push(equation);
    }
    (unknowns, equations)
}

/// The factor by which the mean time of a few messages may differ from that of all.
fn chance(messages: f64) -> f64 {
    1.0 + SIGMAS / messages.sqrt()
}

impl Equation {
    /// `None` if the bounds of some topic cross.
    fn narrow(&self, unknowns: &mut [Unknown]) -> Option<()> {
        let (mut all_least, mut all_most) = (0.0, 0.0);
        for term in &self.terms {
            all_least += unknowns[term.unknown].lower * term.messages;
            all_most += unknowns[term.unknown].upper * term.messages;
        }
        for &Term { unknown, messages } in &self.terms {
            if messages < FEWEST_MESSAGES {
                continue;
            }
            let time = &mut unknowns[unknown];
            let least_left = self.seconds.least() - (all_most - time.upper * messages);
            let most_left = self.seconds.most() - (all_least - time.lower * messages);
            time.lower = time.lower.max(least_left / messages / chance(messages));
            time.upper = time.upper.min(most_left / messages * chance(messages));
            if time.lower > time.upper {
                return None;
            }
        }
        Some(())
    }
}
