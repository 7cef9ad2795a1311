//! A topic or a group for whoever was paged: how it stands and why, in a few narrow lines.

use partwise_core::model::review::{Review, TopicReview};
use partwise_core::model::time::Timestamp;
use partwise_core::model::units::{counted, duration, number};

use super::agenda::{known_since, verdict};
use super::fold::Fold;
use super::tables::{self, GroupRow};

/// What a line begins with, and its text.
type Line = (&'static str, String);

pub(super) fn lines(review: &Review) -> Vec<Line> {
    let mut lines = Vec::new();
    if review.filter.groups.is_empty() {
        review.topics.iter().for_each(|it| lines.extend(topic(review, it)));
    }
    let groups = Fold(review).groups(tables::group_rows(review, &review.topics));
    lines.extend(groups.shown.into_iter().flat_map(group));
    lines.extend(groups.rest.map(|rest| ("\n", rest)));
    let latest = review.topics.iter().filter_map(|topic| topic.capacity.verdicts.first());
    lines.extend(latest.map(|it| ("\nVERDICT ", verdict(it))));
    lines
}

fn title(
    review: &Review,
    standing: String,
    since: Option<Timestamp>,
    owner: Option<&str>,
) -> String {
    let since = known_since(review, since).map(|since| format!(", since {since}"));
    let owner = owner.map(|owner| format!(" (owner: {owner})"));
    standing + &since.unwrap_or_default() + &owner.unwrap_or_default()
}

fn figures<const N: usize>(parts: [Option<String>; N]) -> Line {
    ("  ", parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

fn topic(review: &Review, topic: &TopicReview) -> Vec<Line> {
    let standing = tables::standing(topic.labels(), &topic.accepted, topic.is_partly_unread());
    let title = title(review, standing, topic.since(None), topic.owner.as_deref());
    let is_told = topic.groups.iter().any(|group| group.explanation == topic.explanation)
        || !topic.capacity.actions.is_empty();
    let mut lines = vec![
        ("\nTOPIC ", format!("{}: {title}", topic.topic)),
        figures([
            Some(counted(topic.partitions, "partition")),
            tables::needed_partitions(topic).map(|count| format!("needs {count}")),
            topic.messages_per_second.map(|rate| format!("{} msg/s", number(rate))),
            tables::peak(topic).map(|peak| format!("peak {peak}")),
            tables::headroom(topic).map(|(_, times)| format!("takes {times} that")),
        ]),
    ];
    lines.extend((!is_told).then(|| ("  ", topic.explanation.clone())));
    lines
}

fn group((review, topic, group): GroupRow) -> Vec<Line> {
    let standing = tables::standing(group.labels(), &group.accepted, group.stale);
    let title = title(review, standing, topic.since(Some(group)), review.group_owner(&group.group));
    let catch_up = group.catch_up_seconds.filter(|seconds| *seconds > 0.0);
    let mut actions = topic.capacity.actions.iter();
    let is_told = actions.any(|action| action.group.as_ref() == Some(&group.group));
    let mut lines = vec![
        ("\nGROUP ", format!("{} on {}: {title}", group.group, topic.topic)),
        figures([
            Some(format!("consumers {}", tables::members(group))),
            tables::needed_consumers(group).map(|count| format!("needs {count}")),
            group.lag.map(|lag| format!("lag {}", tables::count(lag))),
            tables::behind(group).map(|age| format!("{age} behind")),
            catch_up.map(|seconds| format!("catches up in {}", duration(seconds))),
            group
                .processing_time()
                .and_then(tables::processing)
                .map(|it| format!("a message {it}")),
        ]),
    ];
    lines.extend(group.cause.clone().map(|cause| ("  Cause: ", cause)));
    lines.extend((!is_told).then(|| ("  ", group.explanation.clone())));
    lines
}
