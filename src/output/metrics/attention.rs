//! The metrics of troubles, and of what is accepted.

use std::collections::BTreeMap;

use partwise_core::model::accepted::Accepted;
use partwise_core::model::capacity::Action;
use partwise_core::model::step::{Step, Until};
use partwise_core::model::verdict::Missed;

use super::Scrape;
use super::family::{Family, Series};

pub const FAMILIES: &[Family] = &[
    Family::labelled(
        "topic_trouble",
        &["topic", "trouble"],
        "1 for each trouble of the topic or of a group on it: losing_data, unavailable, stalled or far_behind.",
        |scrape, series| {
            for topic in &scrape.review.topics {
                for trouble in &topic.troubles {
                    series.add(&[&topic.topic, trouble.into_str()], Some(1.0));
                }
            }
        },
    ),
    Family::labelled(
        "group_trouble",
        &["group", "topic", "trouble"],
        "1 for each trouble of the group on the topic.",
        |scrape, series| {
            for (topic, group) in scrape.consumers() {
                for trouble in &group.troubles {
                    series.add(&[&group.group, &topic.topic, trouble.into_str()], Some(1.0));
                }
            }
        },
    ),
    Family::labelled(
        "group_unowned_messages",
        &["group", "topic"],
        "Messages on new partitions on which the group has neither a member nor an offset. With default settings it will skip them.",
        |scrape, series| missed(scrape, series, |it| Some(it.unowned.as_ref()?.messages)),
    ),
    Family::labelled(
        "group_skipped_messages",
        &["group", "topic"],
        "The most that the group can have skipped on new partitions, until its offsets are set back.",
        |scrape, series| missed(scrape, series, |it| Some(it.skipped.as_ref()?.messages())),
    ),
    Family::labelled(
        "group_sufficient_processing_seconds",
        &["group", "topic"],
        "The time for a message at which the group's work would fit, where an action offers that cure.",
        |scrape, series| {
            for topic in &scrape.review.topics {
                let actions = topic.capacity.actions.iter();
                let cures = actions.filter_map(|it| it.group.as_ref().zip(it.processing_seconds));
                for (group, seconds) in cures.collect::<BTreeMap<_, _>>() {
                    series.add(&[group, &topic.topic], Some(seconds));
                }
            }
        },
    ),
    Family::labelled(
        "topic_grows_with_another",
        &["topic"],
        "1 for a topic that must keep one count with another, whose action has the steps for both.",
        |scrape, series| {
            let waits_for_another = |it: &Action| {
                it.grows()
                    && matches!(&it.steps[..], [Step { until: Until::Partitions { .. }, .. }])
            };
            for topic in &scrape.review.topics {
                let follows = topic.capacity.actions.iter().any(waits_for_another);
                series.add(&[&topic.topic], follows.then_some(1.0));
            }
        },
    ),
    Family::labelled(
        "topic_accepted_until_timestamp_seconds",
        &["topic", "what"],
        "When the acceptance of the topic's status, trouble or finding ends. Absent once it has lapsed.",
        topics,
    ),
    Family::labelled(
        "group_accepted_until_timestamp_seconds",
        &["group", "topic", "what"],
        "The same for the group on the topic.",
        |scrape, series| {
            for it in in_force(scrape) {
                let Some(group) = &it.group else { continue };
                series.add(&[group, &it.topic, it.what.into_str()], Some(it.until.midnight().0));
            }
        },
    ),
];

fn missed(scrape: &Scrape<'_>, series: &mut Series<'_>, count: fn(&Missed) -> Option<u64>) {
    for topic in &scrape.review.topics {
        for missed in &topic.capacity.missed {
            series.add(&[&missed.group, &topic.topic], count(missed).map(|count| count as f64));
        }
    }
}

fn in_force<'a>(scrape: &Scrape<'a>) -> impl Iterator<Item = &'a Accepted> {
    scrape.review.accepted.iter().filter(|it| it.lapsed.is_none())
}

/// Where several groups have the same concern, the topic's ends with the first of theirs.
fn topics(scrape: &Scrape<'_>, series: &mut Series<'_>) {
    let mut ends = BTreeMap::new();
    for it in in_force(scrape) {
        let end = ends.entry((&it.topic, it.what)).or_insert(f64::INFINITY);
        *end = it.until.midnight().0.min(*end);
    }
    for topic in &scrape.review.topics {
        for what in &topic.accepted {
            series.add(&[&topic.topic, what.into_str()], ends.get(&(&topic.topic, *what)).copied());
        }
    }
}
