//! Keeps numbers of consumers from changing more often than they must.

use crate::model::time::{Seconds, Time};

/// Kubernetes's autoscaler ignores a change of up to a tenth.
const IGNORED_SHARE: u32 = 10;

/// A number that rises at once, and falls only to what has been enough for a while.
#[derive(Debug)]
pub struct Steady {
    value: u32,
    surplus: Option<Surplus>,
}

/// A span throughout which fewer consumers would have done.
#[derive(Debug)]
struct Surplus {
    since: Time,
    /// The most that were needed in its second half. The first may hold the tail of a burst.
    most: u32,
}

impl Steady {
    pub fn at(value: u32) -> Steady {
        Steady { value, surplus: None }
    }

    pub fn value(&self) -> u32 {
        self.value
    }

    /// It takes at least `needed` consumers, and `enough` are known to do with room to spare.
    pub fn update(&mut self, needed: u32, enough: Option<u32>, now: Time, hold: Seconds) {
        if needed > self.value {
            let noticed = self.value.saturating_add(self.value / IGNORED_SHARE + 1);
            *self = Steady::at(needed.max(noticed));
            return;
        }
        let Some(enough) = enough.filter(|enough| *enough < self.value) else {
            self.surplus = None;
            return;
        };
        let surplus = self.surplus.get_or_insert(Surplus { since: now, most: 0 });
        let lasted = (now - surplus.since).abs();
        if lasted >= hold / 2.0 {
            surplus.most = surplus.most.max(enough);
        }
        if lasted >= hold {
            *self = Steady::at(surplus.most);
        }
    }

    /// Without waiting.
    pub fn lower_to(&mut self, most: u32) {
        if most < self.value {
            *self = Steady::at(most);
        }
    }
}

/// How many members a group has, with deploys and outages left out. An autoscaler that was told of
/// the extra pod of a rolling deploy would keep it, and add another at the next.
#[derive(Debug)]
pub struct Members {
    /// The last count, other than none, that lasted for a window.
    pub usual: u32,
    present: u32,
    since: Time,
}

impl Members {
    pub fn new(count: u32, now: Time) -> Members {
        Members { usual: count, present: count, since: now }
    }

    pub fn update(&mut self, count: u32, now: Time, window: Seconds) {
        if count != self.present {
            (self.present, self.since) = (count, now);
        }
        if count > 0 && self.unchanged_for(now) >= window {
            self.usual = count;
        }
    }

    pub fn unchanged_for(&self, now: Time) -> Seconds {
        (now - self.since).abs()
    }
}
