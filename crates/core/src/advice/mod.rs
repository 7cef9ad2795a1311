//! Turns facts into a review. A what-if is the same function with another policy.
//!
//! ```text
//! Facts ─▶ assess ─▶ assessment ─▶ convert ─▶ Review
//!                        │            ▲  ▲
//!                        └▶ journal ──┘  wording
//! ```
//!
//! [`assess`] decides, and makes no sentence. [`journal`] says since when each thing has held, and what
//! is accepted. [`wording`] has every sentence, and decides nothing. [`convert`] puts these together.
//! [`steps`] then gives each action its steps.
//! What can be the matter is listed in [`crate::model::condition`], which also says how to add to it.

mod assess;
mod changes;
mod convert;
pub mod hysteresis;
pub mod journal;
pub mod steps;
#[cfg(any(test, feature = "test-support"))]
pub mod story;
#[cfg(test)]
mod tests;
mod wording;

use self::assess::cluster::OpenTopic;
use self::assess::{ClusterAssessment, Context};
pub use self::changes::changes;
pub use self::convert::link_finding;
use self::hysteresis::Hysteresis;
use self::journal::Journal;
pub use self::wording::commands;
use crate::model::facts::Facts;
use crate::model::policy::Policy;
use crate::model::review::Review;
use crate::model::savings::Savings;

/// The review, and what the next one needs to know of it.
pub fn review(
    facts: &Facts,
    policy: &Policy,
    previous: &Hysteresis,
    journal: &Journal,
) -> (Review, Hysteresis, Journal) {
    let context = Context::new(facts, policy);
    let groups = context.groups();
    let demands = context.demands();
    let (topics, hysteresis) = assess::topics(&demands, &groups, previous);

    let mut entry = journal::Entry::new(journal, &context);
    let accepted: Vec<_> = topics.iter().map(|topic| entry.topic(topic)).collect();
    let open: Vec<OpenTopic> = topics
        .iter()
        .zip(&accepted)
        .map(|(topic, accepted)| OpenTopic { topic, accepted })
        .collect();
    let cluster = ClusterAssessment::new(&open, &context);
    let remedies = cluster.remedies(&open, policy);
    let journal = entry.finish(&remedies);
    let spare_consumers = assess::cluster::spare_consumers(&topics);

    let converter = convert::Converter::new(&context, &journal);
    let cluster = converter.cluster(cluster, &remedies);
    let mut review = converter.review(topics.into_iter().zip(accepted), &groups, cluster);
    steps::add(&mut review, &context);
    review.savings = Savings::by_owner(
        review.topics.iter().filter_map(wording::savings::partitions).collect(),
        spare_consumers.into_iter().map(wording::savings::consumers).collect(),
    );
    (review, hysteresis, journal)
}
