//! What a topic's busiest partition means for its size. A key's messages stay together, however many
//! partitions there are.

use crate::model::facts::TopicFacts;

/// A partition with this many even shares is hot: it fills up at half the load of the rest.
const HOT_RATIO: f64 = 2.0;
/// Of two partitions neither can have twice an even share, so this share of all is hot too.
const HOT_SHARE: f64 = 0.8;
/// Keys that are merely hashed unevenly seldom give a partition this many even shares.
const UNEVEN_RATIO: f64 = 1.5;

/// Whether a partition with this share of the topic's messages is hot.
pub fn is_hot(share: f64, partitions: u32) -> bool {
    partitions > 1 && (share * f64::from(partitions) >= HOT_RATIO || share >= HOT_SHARE)
}

/// The partition that gets the most messages and its share of them, once the shares are known.
pub fn busiest_partition(topic: &TopicFacts) -> Option<(usize, f64)> {
    let shares = topic.shares.iter().map(|share| f64::from(*share));
    shares.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
}

/// With a partition that is proven to be hot: how many like it would carry all the traffic.
pub fn effective_partitions(topic: &TopicFacts) -> Option<f64> {
    is_hot(topic.hottest_share, topic.partitions).then(|| 1.0 / topic.hottest_share)
}

/// The share of the messages that more partitions would not split: what the busiest gets beyond the
/// others. It is 0 for a topic that is even enough.
pub fn key_share(topic: &TopicFacts) -> f64 {
    if topic.hottest_share * f64::from(topic.partitions) < UNEVEN_RATIO {
        return 0.0;
    }
    topic.hottest_share - (1.0 - topic.hottest_share) / f64::from(topic.partitions - 1)
}

/// The busiest partition's share once the topic has so many partitions. They split all but the keys
/// that make it busier than the others.
pub fn hottest_share_with(topic: &TopicFacts, partitions: u32) -> f64 {
    if partitions <= topic.partitions {
        return topic.hottest_share;
    }
    let unsplit = key_share(topic);
    unsplit + (1.0 - unsplit) / f64::from(partitions)
}
