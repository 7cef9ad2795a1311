//! Gives a share group offsets that stand for its progress, so that the rest of partwise can treat it
//! as a group that commits.
//!
//! Its start offset sticks behind one slow record, so its progress is the end offset less its lag.

use std::collections::BTreeMap;

use partwise_core::model::observation::{GroupSample, Reading, TopicSample};
use partwise_core::model::{Name, NameMap, Offsets};

/// Lags by group and topic.
pub type ShareLags = BTreeMap<Name, NameMap<Offsets>>;

/// Each partition's start offset and progress in the last sample, by group, topic and index.
#[derive(Default)]
pub struct ShareProgress(BTreeMap<(Name, Name, usize), (i64, i64)>);

impl ShareProgress {
    /// Puts each share group's progress in the place of its start offsets.
    pub fn advance(
        &mut self,
        lags: ShareLags,
        groups: &mut BTreeMap<Name, Reading<GroupSample>>,
        topics: &BTreeMap<Name, Reading<TopicSample>>,
    ) {
        self.0.retain(|(group, topic, _), _| {
            groups.contains_key(group) && topics.contains_key(topic)
        });
        for (name, lags) in lags {
            let Some(Reading::Read(group)) = groups.get_mut(&name) else { continue };
            for (topic, offsets) in group.committed.iter_mut() {
                let ends = match topics.get(topic) {
                    Some(Reading::Read(topic)) => &topic.end[..],
                    _ => &[],
                };
                for (index, offset) in offsets.iter_mut().enumerate() {
                    let Some(start) = *offset else { continue };
                    let done = || Some((*ends.get(index)?)? - (*lags.get(topic)?.get(index)?)?);
                    let last = self.0.entry((name.clone(), topic.clone(), index)).or_default();
                    *last = (start, progress(start, done(), *last));
                    *offset = Some(last.1);
                }
            }
        }
    }
}

/// The end is read a moment after the lag, so `done` wavers. It goes back only when the start does.
fn progress(start: i64, done: Option<i64>, (last_start, last_progress): (i64, i64)) -> i64 {
    let least = if start < last_start { start } else { start.max(last_progress) };
    done.unwrap_or(least).max(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_passes_a_stuck_start_and_goes_back_only_with_a_reset() {
        assert_eq!(progress(10, Some(90), (10, 50)), 90);
        assert_eq!(progress(10, Some(88), (10, 90)), 90);
        assert_eq!(progress(10, None, (10, 90)), 90);
        assert_eq!(progress(0, Some(1), (10, 90)), 1);
    }
}
