//! Recognises a producer that was down and then sends what it owes, as a mirror or a connector does.
//! Those messages are late already, and say nothing of the load that the topic must carry.

use super::totals::Totals;
use crate::history::meter::Traffic;
use crate::model::time::{HOUR, Seconds};

/// Traffic must have held up for so many windows for its end to be an outage, and not that of a batch.
const STEADY_WINDOWS: f64 = 12.0;
/// A step is silent if it brings nothing where the usual rate would have brought this many messages.
const MISSED_MESSAGES: f64 = 10.0;
/// After a longer silence the topic is one that rests.
const LONGEST_OUTAGE: Seconds = 12.0 * HOUR;
/// A producer that catches up sends more than this many times its usual rate.
const HURRY: f64 = 1.25;
/// Traffic drifts during an outage, so up to this many times the usual messages may be owed.
const DRIFT: f64 = 1.5;

#[derive(Debug, Default)]
pub struct CatchUp {
    outage: Option<Outage>,
}

#[derive(Debug)]
struct Outage {
    /// Messages a second before it began.
    usual_rate: f64,
    /// The messages that are still to be made up for.
    owed: f64,
    silence: Seconds,
    /// For how long messages have come again, but in no hurry.
    calm: Seconds,
}

impl CatchUp {
    /// The step without the messages that make up for a silence. `before` has the steps before it.
    pub fn discount(&mut self, step: Traffic, before: &Totals, window: Seconds) -> Traffic {
        if step.messages == 0.0 && self.outage.is_none() {
            let usual_rate =
                before.slower_half(STEADY_WINDOWS * window).min(before.slower_half(window));
            if usual_rate * step.seconds >= MISSED_MESSAGES {
                self.outage = Some(Outage { usual_rate, owed: 0.0, silence: 0.0, calm: 0.0 });
            }
        }
        let Some(outage) = &mut self.outage else { return step };
        let usual = outage.usual_rate * step.seconds;
        if step.messages == 0.0 {
            outage.silence += step.seconds;
            outage.owed += DRIFT * usual;
            return step;
        }
        // A shorter silence lies between two of a producer's batches.
        if !(window..=LONGEST_OUTAGE).contains(&outage.silence) || outage.calm >= window {
            self.outage = None;
            return step;
        }
        if step.messages <= HURRY * usual || outage.owed == 0.0 {
            outage.calm += step.seconds;
            return step;
        }
        let made_up = (step.messages - usual).min(outage.owed);
        outage.owed -= made_up;
        Traffic { messages: step.messages - made_up, ..step }
    }
}
