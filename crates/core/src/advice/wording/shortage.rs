//! The words for a group that has too few consumers, or too few partitions for them.

use super::phrases::{at_least, busy_consumers, needs, why_not_the_sum};
use crate::advice::assess::{GroupAssessment, Subscription};
use crate::model::policy::Parallelism;
use crate::model::review::{Need, Status};
use crate::model::units::{counted, duration, number};
use crate::sizing;

/// One group's shortage on one topic.
pub struct Shortage<'g, 'a> {
    group: &'g GroupAssessment<'a>,
    need: Need,
    is_of_partitions: bool,
}

impl<'g, 'a> Shortage<'g, 'a> {
    /// `None` unless the status is a shortage, and the group's need is known.
    pub fn of(group: &'g GroupAssessment<'a>, status: Status) -> Option<Shortage<'g, 'a>> {
        if !matches!(status, Status::UnderPartitioned | Status::NeedsConsumers) {
            return None;
        }
        let need = group.subscription.need()?;
        Some(Shortage { group, need, is_of_partitions: status == Status::UnderPartitioned })
    }

    /// What is wrong and what to mind, for a reader who wants no sum.
    pub fn plainly(&self) -> String {
        let subscription = self.subscription();
        let (count, limit) = if self.is_of_partitions {
            let count = subscription.demand.partitions();
            let partitions = counted(count, "partition");
            (count, format!("the topic's {partitions} (only one consumer can read each)"))
        } else {
            let count = subscription.group.facts.consumers();
            (count, format!("its {}", counted(count, "consumer")))
        };
        let verdict = if self.only_lingers() {
            format!("That now just fits {limit}.")
        } else if self.need.busy_consumers > f64::from(count) {
            format!("That is too much work for {limit}.")
        } else {
            format!("That leaves {limit} too little room for a burst or a restart.")
        };
        format!("{} {verdict}{}", self.work(), self.caveats())
    }

    /// The sum that gives its consumers.
    pub fn arithmetic(&self) -> String {
        let (name, when) = (self.group.name(), self.when());
        format!("The work of {name} {when} is {}.{}", self.sum(), why_not_the_sum(self.group))
    }

    /// What the status rests on, with the sum.
    pub fn explanation(&self) -> String {
        let (name, sum) = (self.group.name(), self.sum());
        let has = counted(self.subscription().demand.partitions(), "partition");
        let text = if !self.is_of_partitions {
            let (needs, why) = (needs(self.group), why_not_the_sum(self.group));
            format!("{needs}. Its work {} is {sum}.{why}", self.when())
        } else if self.only_lingers() {
            format!("The topic's {has} are now just enough for {name}: {sum}.")
        } else {
            format!("At the peak, {name} has more work than the topic's {has} allow: {sum}.")
        };
        text + &self.caveats()
    }

    fn subscription(&self) -> &Subscription<'a> {
        &self.group.subscription
    }

    /// The work fits again, and the status has yet to clear.
    fn only_lingers(&self) -> bool {
        let subscription = self.subscription();
        let has = if self.is_of_partitions {
            subscription.demand.partitions()
        } else {
            subscription.group.facts.workers.unwrap_or(0)
        };
        subscription.workers_for(self.need) <= has
    }

    /// `at the peak`.
    fn when(&self) -> String {
        let topics = self.subscription().group.facts.topics.len();
        match self.need.messages_per_second {
            None => format!("for its {topics} topics together"),
            Some(_) if self.need.at_peak => "at the peak".to_owned(),
            Some(_) => "at present".to_owned(),
        }
    }

    fn work(&self) -> String {
        let (name, when, need) = (self.group.name(), self.when(), self.need);
        let least = at_least(need.at_least);
        match need.messages_per_second.zip(need.processing_seconds) {
            Some((rate, seconds)) => format!(
                "{name} gets {} messages a second {when}, and takes {least}{} for each.",
                number(rate),
                duration(seconds)
            ),
            None => format!(
                "The work of {name} {when} keeps {least}{} busy.",
                busy_consumers(need.busy_consumers)
            ),
        }
    }

    fn sum(&self) -> String {
        let factors = self.subscription().demand.factors;
        match self.need.messages_per_second.zip(self.need.processing_seconds) {
            Some((rate, seconds)) => sizing::worked(rate, seconds, factors),
            None => sizing::worked_load(self.need.busy_consumers, factors),
        }
    }

    /// Sentences, each after a space.
    fn caveats(&self) -> String {
        if self.is_of_partitions { self.on_partitions() } else { self.on_consumers().to_owned() }
    }

    fn on_partitions(&self) -> String {
        let subscription = self.subscription();
        let group = subscription.group;
        let mut text = String::new();
        if self.only_lingers() {
            let window = duration(subscription.demand.context.window());
            text += &format!(" The status clears after {window} with 10% to spare.");
        }
        if !subscription.sizes {
            text += " Its rule says not to add partitions for it.";
        }
        if group.parallelism_is_assumed() && group.facts.parallelism == Parallelism::Partition {
            text += " Its client, or what it does in a backlog, shows that it works on its partitions side by side. If not, \
                     set parallelism = \"member\" for the group.";
        }
        text
    }

    fn on_consumers(&self) -> &'static str {
        let group = self.subscription().group;
        if self.only_lingers() {
            " The status clears once that has lasted."
        } else if group.facts.shares_partitions {
            " A share group's members may outnumber the partitions."
        } else if group.fills_its_widest_topic() {
            " The range assignor would leave the new ones idle: use cooperative-sticky, or add partitions first."
        } else if group.parallelism_is_assumed() && group.facts.parallelism == Parallelism::Member {
            " That assumes that a member handles one message at a time. If it works on its partitions \
             side by side, only more partitions help: set parallelism = \"partition\" for the group."
        } else {
            ""
        }
    }
}
