//! Decides which processing times the signal goes by.
//!
//! Members that wait for one database each take longer the more of them there are. To follow such a
//! cost is to add members without end. So a cost that rose together with the members is believed only
//! if it put the group behind, and more members then helped.

use super::load::Load;
use crate::model::NameMap;
use crate::model::facts::{GroupFacts, ProcessingTime, SubscriptionFacts, TopicFacts};
use crate::model::policy::GroupRule;
use crate::model::time::Seconds;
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
        topics: &[&TopicFacts],
        members: u32,
        rise: Rise,
    ) {
        self.0.retain(|topic, _| group.topics.contains_key(topic));
        let configured = rule.processing_time.map(sizing::seconds);
        let (for_all, is_configured) = (configured.or(mixed(group, topics)), configured.is_some());
        for (topic, subscription) in &group.topics {
            let time = subscription.processing();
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

    /// Of each of the load's topics, like the next two.
    pub fn believed(&self, load: &Load) -> Vec<Option<Seconds>> {
        self.believed_or(load, |_| None)
    }

    /// The costs by which consumers may be added.
    pub fn least(&self, load: &Load) -> Vec<Option<Seconds>> {
        self.believed_or(load, |time| time.lower)
    }

    /// The costs by which consumers may be taken away.
    pub fn most(&self, load: &Load) -> Vec<Option<Seconds>> {
        self.believed_or(load, |time| time.upper)
    }

    fn believed_or(
        &self,
        load: &Load,
        bound: fn(ProcessingTime) -> Option<Seconds>,
    ) -> Vec<Option<Seconds>> {
        let believed = |topic: &str| Some(self.0.get(topic)?.believed);
        load.measured().map(|(topic, time)| believed(topic).or(time.and_then(bound))).collect()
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

/// The mean cost of a message, for workers that divide their time between topics in an unknown way.
fn mixed(group: &GroupFacts, topics: &[&TopicFacts]) -> Option<Seconds> {
    let unknown =
        |it: &SubscriptionFacts| it.processing().is_none_or(|time| time.estimate.is_none());
    let busy =
        group.mixed_load.as_ref()?.estimate.filter(|_| group.topics.values().any(unknown))?;
    let rates = topics.iter().map(|topic| topic.window_rate);
    Some(busy / rates.sum::<Option<f64>>()?).filter(|seconds| seconds.is_normal())
}
