//! What a topic's busiest partition means for its size. A key's messages stay together, however many
//! partitions there are.

use crate::model::facts::TopicFacts;

/// A partition with this many even shares is hot: it fills up at half the load of the rest.
pub const HOT_RATIO: f64 = 2.0;
/// Of two partitions neither can have twice an even share, so this share of all is hot too.
pub const HOT_SHARE: f64 = 0.8;
/// Keys that are merely hashed unevenly seldom give a partition this many even shares.
const UNEVEN_RATIO: f64 = 1.5;

fn ratio(topic: &TopicFacts) -> f64 {
    topic.hottest_share * f64::from(topic.partitions)
}

/// With a hot partition: how many like it would carry all the traffic.
pub fn effective_partitions(topic: &TopicFacts) -> Option<f64> {
    let hot =
        ratio(topic) >= HOT_RATIO || (topic.partitions > 1 && topic.hottest_share >= HOT_SHARE);
    hot.then(|| 1.0 / topic.hottest_share)
}

/// The share of the messages that more partitions would not split: what the busiest gets beyond the
/// others. It is 0 for a topic that is even enough.
pub fn key_share(topic: &TopicFacts) -> f64 {
    if ratio(topic) < UNEVEN_RATIO {
        return 0.0;
    }
    topic.hottest_share - (1.0 - topic.hottest_share) / f64::from(topic.partitions - 1)
}
