//! Decides how long topics and groups are remembered once they are missing from the samples.
//!
//! They may not be deleted at all: a mistyped filter, a withdrawn ACL or a broker that has just
//! started hides them as well.

use std::collections::BTreeMap;

use super::clock::HistoryTime;
use super::group::GroupHistory;
use super::topic::TopicHistory;
use crate::model::Name;
use crate::model::time::{DAY, MINUTE, Seconds};

/// For this long, all is kept.
const GRACE: Seconds = 10.0 * MINUTE;
/// A group that was seen running is kept for this long, with its costs and its rhythm.
const GROUP_LIFE: Seconds = 8.0 * DAY;
/// The most topics, and the most groups, that are kept while out of sight for longer than `GRACE`.
/// A topic's peaks take up to 4 kB.
const MOST_KEPT: usize = 5_000;
/// Names in one line of the log.
const NAMED: usize = 20;

/// A topic is kept for as long as there is room, since no span of time can be trusted to be real.
pub fn topics(topics: &mut BTreeMap<Name, TopicHistory>, now: HistoryTime) {
    let mut missing = Vec::new();
    for (name, topic) in topics.iter_mut().filter(|(_, topic)| is_long_gone(topic.gone, now)) {
        topic.shelve();
        missing.push((name, topic.peaks.year.len() as f64));
    }
    let dropped = beyond_room(missing);
    drop_and_log("topics", topics, dropped);
}

pub fn groups(groups: &mut BTreeMap<Name, GroupHistory>, now: HistoryTime) {
    let (mut missing, mut dropped) = (Vec::new(), Vec::new());
    for (name, group) in groups.iter().filter(|(_, group)| is_long_gone(group.gone, now)) {
        match group.gone.filter(|since| group.seen_alive && now - *since < GROUP_LIFE) {
            Some(since) => missing.push((name, since.0)),
            None => dropped.push(name.clone()),
        }
    }
    dropped.extend(beyond_room(missing));
    drop_and_log("groups", groups, dropped);
}

fn is_long_gone(gone: Option<HistoryTime>, now: HistoryTime) -> bool {
    gone.is_some_and(|since| now - since >= GRACE)
}

/// Those of the least worth, for which there is no room. Of equals, the last names go.
fn beyond_room(mut missing: Vec<(&Name, f64)>) -> Vec<Name> {
    if missing.len() <= MOST_KEPT {
        return Vec::new();
    }
    missing
        .select_nth_unstable_by(MOST_KEPT, |a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(b.0)));
    missing[MOST_KEPT..].iter().map(|(name, _)| Name::clone(name)).collect()
}

fn drop_and_log<T>(what: &str, all: &mut BTreeMap<Name, T>, names: Vec<Name>) {
    if !names.is_empty() {
        let (count, first) = (names.len(), &names[..names.len().min(NAMED)]);
        tracing::info!(count, names = ?first, "dropped the history of {what} that are out of sight");
    }
    names.iter().for_each(|name| drop(all.remove(name)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::facts::DayPeak;

    #[test]
    fn missing_topics_are_bounded_and_those_with_the_most_days_stay() {
        let gone = |days| {
            let mut topic =
                TopicHistory { gone: Some(HistoryTime(0.0)), ..TopicHistory::default() };
            topic.peaks.year = (0..days).map(|day| DayPeak { day, rate: 1.0 }).collect();
            topic
        };
        let mut all: BTreeMap<Name, _> =
            (0..MOST_KEPT + 9).map(|n| (n.to_string().into(), gone(1))).collect();
        all.insert("orders".into(), gone(30));
        topics(&mut all, HistoryTime(400.0 * DAY));
        assert_eq!((all.len(), all["orders"].peaks.year.len()), (MOST_KEPT, 30));
    }
}
