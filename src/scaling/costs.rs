//! Decides which processing times the signal goes by.
//!
//! Members that wait for one database each take longer the more of them there are. To follow such a
//! cost is to add members without end. So a cost that rose together with the members is believed only
//! if it put the group behind, and more members then helped.

use crate::model::facts::{Facts, GroupFacts, ProcessingTime};
use crate::model::policy::GroupRule;
use crate::model::time::Seconds;
use crate::model::{Name, NameMap};
use crate::sizing;

/// What to make of a higher cost that was measured with more members.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rise {
    Believe,
    Doubt,
    /// Ask again at the next review.
    Wait,
}

/// By topic.
#[derive(Debug, Clone, Default)]
pub struct Costs(NameMap<Cost>);

#[derive(Debug, Clone, Copy)]
struct Cost {
    believed: Seconds,
    /// The members that the group had when that was measured.
    members: u32,
    /// The latest estimate that was judged, believed or not.
    judged: Seconds,
}

impl Costs {
    pub fn update(
        &mut self,
        group: &GroupFacts,
        rule: &GroupRule,
        facts: &Facts,
        members: u32,
        rise: Rise,
    ) {
        let mut read = group.topics.in_order();
        self.0.retain(|topic, _| read(topic).is_some());
        let configured = rule.processing_time.map(sizing::seconds);
        let (for_all, is_configured) = (configured.or(mixed(group, facts)), configured.is_some());
        for (topic, subscription) in &group.topics {
            let time = subscription.processing;
            let estimate = for_all.or(time.and_then(|time| time.estimate));
            let new = estimate.map(|seconds| Cost { believed: seconds, members, judged: seconds });
            match (self.0.get_mut(topic), new) {
                (None, Some(new)) => self.0.insert(topic.clone(), new),
                (Some(old), Some(new)) if is_configured => *old = new,
                (Some(old), Some(new)) => old.judge(new, rise),
                // A bound has overruled the measurement. Unlike the bound, this can't rise with the members.
                (Some(old), None) => {
                    let upper = time.and_then(|time| time.upper);
                    old.believed = old.believed.min(upper.unwrap_or(f64::MAX));
                }
                (None, None) => {}
            }
        }
    }

    /// Forgets the rises that were believed since then.
    pub fn go_back_to(&mut self, earlier: &Costs) {
        for (topic, cost) in self.0.iter_mut() {
            if let Some(earlier) = earlier.0.get(topic).filter(|it| it.believed < cost.believed) {
                *cost = Cost { judged: cost.judged, ..*earlier };
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn believed(&self, topic: &Name) -> Option<Seconds> {
        Some(self.0.get(topic)?.believed)
    }

    /// The cost by which consumers may be added.
    pub fn least(&self, topic: &Name, group: &GroupFacts) -> Option<Seconds> {
        self.believed(topic).or(measured(topic, group).and_then(|time| time.lower))
    }

    /// The cost by which consumers may be taken away.
    pub fn most(&self, topic: &Name, group: &GroupFacts) -> Option<Seconds> {
        self.believed(topic).or(measured(topic, group).and_then(|time| time.upper))
    }

    /// Whether the group has ever been seen to work. A quiet spell says nothing of one that has not.
    pub fn has_bound(&self, group: &GroupFacts) -> bool {
        group.topics.keys().any(|topic| self.most(topic, group).is_some())
    }
}

impl Cost {
    fn judge(&mut self, new: Cost, rise: Rise) {
        if new.judged == self.judged {
            return;
        }
        let crowded = new.believed > self.believed && new.members > self.members;
        match rise {
            Rise::Doubt if crowded => self.judged = new.judged,
            Rise::Wait if crowded => {}
            _ => *self = new,
        }
    }
}

fn measured(topic: &Name, group: &GroupFacts) -> Option<ProcessingTime> {
    group.topics.get(topic)?.processing
}

/// The mean cost of a message, for workers that divide their time between topics in an unknown way.
fn mixed(group: &GroupFacts, facts: &Facts) -> Option<Seconds> {
    let unknown = |topic: &Name| measured(topic, group).is_none_or(|time| time.estimate.is_none());
    let busy = group.mixed_load.as_ref()?.estimate.filter(|_| group.topics.keys().any(unknown))?;
    let mut topics = facts.topics.in_order();
    let rates = group.topics.keys().map(|topic| topics(topic)?.window_rate);
    Some(busy / rates.sum::<Option<f64>>()?).filter(|seconds| seconds.is_normal())
}
