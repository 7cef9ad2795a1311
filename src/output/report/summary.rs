//! What every report opens with: how far to trust it, and the state of things.

use partwise_core::model::capacity::Urgency;
use partwise_core::model::filter::Filter;
use partwise_core::model::review::{Review, Status, TopicReview};
use partwise_core::model::units::{
    BytesPerSecond, counted, duration, joined, listed, number, percent,
};
use partwise_core::model::what_if::Factor;
use serde::Serialize;

use super::tables;

const IF_IT_LASTS: &str =
    "partwise keeps trying. If this lasts, run `partwise check` with the same config.";

/// A warning that the review is not simply the cluster as it is now.
#[derive(Serialize)]
pub(super) struct Banner {
    pub title: &'static str,
    pub text: String,
    /// Something is wrong, as opposed to merely unusual.
    pub alarming: bool,
}

pub(super) fn banners(review: &Review) -> Vec<Banner> {
    let health = &review.sampling;
    let cause =
        health.last_error.as_ref().map_or(String::new(), |error| format!(" Cause: {error}"));
    let sampling = match health.last_sample {
        None => {
            Some(("No data", format!("The cluster has not answered yet. {IF_IT_LASTS}{cause}")))
        }
        Some(last) if health.stale => {
            let (when, ago) = (last.rfc3339(), duration(review.time - last));
            let text = format!(
                "The cluster last answered at {when}, {ago} before this review. \
                 The advice is the last known. {IF_IT_LASTS}{cause}"
            );
            Some(("Stale", text))
        }
        Some(_) if !cause.is_empty() => Some(("Incomplete", format!("Some reads failed.{cause}"))),
        Some(_) => None,
    };
    let simulated = "This is the demo's built-in cluster. No figure here comes from a real one.";
    let banner = |alarming| move |(title, text)| Banner { title, text, alarming };
    let unusual = [
        review.simulated.then(|| ("Simulated", simulated.to_owned())),
        imported(review),
        what_if(review).map(|text| ("What if", text)),
        filtered(&review.filter).map(|text| ("Filtered", text)),
    ];
    let objections = review.objections.iter().map(|text| ("Objection", text.clone()));
    (sampling.into_iter().chain(objections).map(banner(true)))
        .chain(unusual.into_iter().flatten().map(banner(false)))
        .collect()
}

/// `partwise import` has only Prometheus to go by. A daemon has its own samples too.
fn imported(review: &Review) -> Option<(&'static str, String)> {
    if let Some(text) = &review.imported {
        return Some(("Imported", text.clone()));
    }
    let [first, last] = review.imported_days?;
    let days = if first == last { format!("on {last}") } else { format!("from {first} to {last}") };
    let text = format!(
        "Peaks and processing times that partwise did not see itself {days} come from the history in Prometheus."
    );
    Some(("Partly imported", text))
}

fn what_if(review: &Review) -> Option<String> {
    let question = &review.what_if;
    let factors = question.factors.iter().enumerate();
    let traffic = factors.map(|(place, Factor { growth, topics })| match (place, topics) {
        (0, Some(pattern)) => format!("{growth} times the traffic on topics that match {pattern}"),
        (0, None) => format!("{growth} times the traffic"),
        (_, Some(pattern)) => format!("{growth} times on other topics that match {pattern}"),
        (_, None) => format!("{growth} times on the rest"),
    });
    let brokers = question.brokers.map(|brokers| counted(brokers, "broker"));
    let parts =
        traffic.chain(brokers).chain(counts_asked(review)).collect::<Vec<_>>().join(", and ");
    let others =
        if question.partitions.is_empty() { "" } else { " Other topics keep their counts." };
    question.is_asked().then(|| {
        format!("Peaks and advice are for {parts}.{others} Lag and present rates are today's.")
    })
}

fn counts_asked(review: &Review) -> Vec<String> {
    let counts = review.what_if.partitions.iter();
    counts.map(|(topic, count)| format!("{} of {topic}", counted(*count, "partition"))).collect()
}

/// The headline for someone who has asked about counts of their own. Those are not partwise's advice.
fn verdict_on_counts(review: &Review) -> Option<String> {
    let counts = Some(counts_asked(review)).filter(|counts| !counts.is_empty())?;
    Some(match review.objections.len() {
        0 => format!("No objection to {}", joined(&counts)),
        objections => format!("{} to {}", counted(objections, "objection"), joined(&counts)),
    })
}

fn filtered(filter: &Filter) -> Option<String> {
    let names = [("owner", &filter.owners), ("topic", &filter.topics), ("group", &filter.groups)];
    let names = names.into_iter().filter(|(_, names)| !names.is_empty());
    let mut parts: Vec<String> = names.map(|(noun, names)| listed(noun, names)).collect();
    if !filter.statuses.is_empty() {
        parts.push(format!("status {}", joined(&filter.statuses)));
    }
    (!parts.is_empty()).then(|| format!("Only {}.", parts.join("; ")))
}

/// What people call the cluster.
pub(super) fn cluster(review: &Review) -> Option<&str> {
    review.cluster_name.as_deref().or(review.cluster_id.as_deref())
}

/// The topics that a headline and its tiles speak of.
pub(super) struct Scope<'a> {
    review: &'a Review,
    topics: Vec<&'a TopicReview>,
    /// Its reader looks after the brokers too.
    has_brokers: bool,
}

/// A figure under the headline: a label, a value and a note.
pub(super) type Tile = (&'static str, String, String);

impl<'a> Scope<'a> {
    pub fn all(review: &'a Review) -> Scope<'a> {
        let has_brokers = review.filter.is_of_whole_cluster();
        Scope { review, topics: review.topics.iter().collect(), has_brokers }
    }

    /// What filtering the review for the owner of these topics would leave.
    pub fn owned(review: &'a Review, topics: Vec<&'a TopicReview>) -> Scope<'a> {
        Scope { review, topics, has_brokers: false }
    }

    fn count(&self, holds: impl Fn(&TopicReview) -> bool) -> usize {
        self.topics.iter().filter(|topic| holds(topic)).count()
    }

    pub fn headline(&self) -> String {
        let (review, total) = (self.review, self.topics.len());
        if review.sampling.last_sample.is_none() {
            return "Nothing is known until the cluster answers".to_owned();
        }
        if let Some(verdict) = verdict_on_counts(review) {
            return verdict;
        }
        let all = counted(total, "topic");
        let learning = self.count(|topic| topic.status == Status::Learning);
        let has_chores = self.count(|topic| !topic.capacity.actions.is_empty()) > 0;
        let work = if has_chores { "urgent work" } else { "work" };
        let mut line = match self.count(TopicReview::needs_work) {
            _ if total == 0 && !review.filter.is_empty() => "No topic passes the filter".to_owned(),
            _ if total == 0 => "The cluster shows no topics".to_owned(),
            0 if review.sampling.stale => return format!("No fresh data on {all}"),
            0 if learning == total => format!("Still learning {all}"),
            0 if learning > 0 => format!("No work so far on {all}, with {learning} still learning"),
            0 if total == 1 => format!("The topic needs no {work}"),
            0 => format!("None of {all} needs {work}"),
            1 if total == 1 => "The topic needs work".to_owned(),
            1 => format!("1 of {all} needs work"),
            count => format!("{} of {all} need work", number(count as f64)),
        };
        if review.sampling.stale {
            return format!(
                "No fresh data; by the last known advice on size, {}",
                line.to_lowercase()
            );
        }
        let accepted = self.count(|topic| !topic.accepted.is_empty());
        let unread = self.count(TopicReview::is_partly_unread);
        line.extend((accepted > 0).then(|| format!("; {accepted} with accepted advice")));
        line.extend((unread > 0).then(|| format!("; {unread} could not be read in full")));
        let mut actions = review.cluster.actions.iter();
        if self.has_brokers && actions.any(|action| action.urgency != Urgency::Later) {
            line += "; the cluster needs attention";
        }
        line
    }

    pub fn tiles(&self) -> Vec<Tile> {
        let dated = |topic: &TopicReview| topic.capacity.forecast?.days_until_under_partitioned;
        let next = self.topics.iter().filter_map(|topic| Some((dated(topic)?, &topic.topic))).min();
        let next = next.map(|(days, it)| ("Next to run out", counted(days, "day"), it.to_string()));
        [self.partitions(), self.peaks(), self.brokers(), next].into_iter().flatten().collect()
    }

    fn partitions(&self) -> Option<Tile> {
        let sum = |of: fn(u32, u32) -> u32| {
            let each = self.topics.iter().map(|it| of(it.partitions, it.planned_partitions()));
            tables::count(each.map(u64::from).sum::<u64>())
        };
        let added = sum(|now, planned| planned.saturating_sub(now));
        let changes = match self.count(|topic| topic.recommended.is_some()) {
            0 => "no advice yet".to_owned(),
            _ => format!("{added} to add, {} to spare", sum(u32::saturating_sub)),
        };
        (!self.topics.is_empty()).then(|| ("Partitions", sum(|now, _| now), changes))
    }

    fn peaks(&self) -> Option<Tile> {
        let sum = |of: fn(&TopicReview) -> Option<f64>| {
            self.topics.iter().filter_map(|topic| of(topic)).reduce(|a, b| a + b)
        };
        let sizeless = self.count(|it| it.sized_peak() > Some(0.0) && it.sized_bytes().is_none());
        let mut note = "msg/s".to_owned();
        if let Some(bytes) = sum(TopicReview::sized_bytes) {
            let least = if sizeless > 0 { "at least " } else { "" };
            note += &format!(", {least}{}", BytesPerSecond(bytes));
        }
        if self.count(|topic| topic.growth != 1.0) > 0 {
            note += ", with growth";
        }
        Some(("Sum of peaks", number(sum(TopicReview::sized_peak)?), note))
    }

    fn brokers(&self) -> Option<Tile> {
        let cluster = &self.review.cluster;
        let needed = cluster.brokers_needed_after.filter(|_| self.has_brokers)?;
        let fullest = cluster.brokers.iter().map(|broker| broker.load.replicas_after).max()?;
        let share = percent(fullest as f64 / cluster.budget.broker_replicas as f64);
        let note = format!("{needed} needed; fullest at {share} of budget");
        Some(("Brokers", cluster.brokers.len().to_string(), note))
    }
}
