//! What a topic's busiest partition means for its size. A key's messages stay together, however many
//! partitions there are.

use crate::model::facts::TopicFacts;

/// A partition with this many even shares is hot: it fills up at half the load of the rest.
const HOT_RATIO: f64 = 2.0;
/// Of two partitions neither can have twice an even share, so this share of all is hot too.
const HOT_SHARE: f64 = 0.8;
/// Keys that are merely hashed unevenly seldom give a partition this many even shares.
const UNEVEN_RATIO: f64 = 1.5;
/// Uneven keys get at most this many times the partitions of even ones. Further ones gain very little.
const MOST_FOR_KEYS: f64 = 3.0;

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

/// The share of the messages that more partitions may not split: what the busiest is proven to get beyond
/// the others.
fn unsplit_share(topic: &TopicFacts) -> f64 {
    let others = (1.0 - topic.hottest_share) / f64::from(topic.partitions.saturating_sub(1));
    if topic.partitions > 1 { (topic.hottest_share - others).max(0.0) } else { 0.0 }
}

/// The same where it is too much for the chance of hashing, and else 0.
pub fn key_share(topic: &TopicFacts) -> f64 {
    let is_uneven = topic.hottest_share * f64::from(topic.partitions) >= UNEVEN_RATIO;
    if is_uneven { unsplit_share(topic) } else { 0.0 }
}

/// The busiest partition's share once the topic has so many partitions. They split all but the keys
/// that make it busier than the others.
pub fn hottest_share_with(topic: &TopicFacts, partitions: u32) -> f64 {
    if partitions <= topic.partitions {
        return topic.hottest_share;
    }
    let unsplit = unsplit_share(topic);
    unsplit + (1.0 - unsplit) / f64::from(partitions)
}

/// Whether rising traffic fills a consumer with one key before it fills one on each partition.
pub fn fills_before_the_partitions(topic: &TopicFacts) -> bool {
    key_share(topic) * f64::from(topic.partitions) >= 1.0
}

/// The fewest partitions of which the busiest keeps the headroom, where `even` would do for even keys.
/// `room` is the share of the messages that one consumer can take.
pub fn partitions_for(topic: &TopicFacts, room: f64, even: u32) -> u32 {
    let unsplit = unsplit_share(topic);
    let needed = (1.0 - unsplit) / (room - unsplit).max(0.0);
    if unsplit == 0.0 { even } else { needed.min(MOST_FOR_KEYS * f64::from(even)).ceil() as u32 }
}

/// How many partitions with even shares would take as much as so many of this topic.
pub fn like_even(topic: &TopicFacts, partitions: u32) -> f64 {
    if unsplit_share(topic) == 0.0 {
        partitions.into()
    } else {
        1.0 / hottest_share_with(topic, partitions)
    }
}
