//! One topic's offsets, at each moment.

use partwise_core::model::Offsets;
use partwise_core::model::observation::TopicSample;
use partwise_core::model::time::Time;

use super::tracks::{Moment, Partitions, Tracks};

/// A topic is taken to have at most this many partitions for each that has a series. That keeps
/// one stray label from costing memory for a million.
const MOST_FOR_EACH_SHOWN: usize = 100;

#[derive(Default)]
pub struct TopicTracks {
    pub ends: Partitions,
    pub starts: Partitions,
    pub partition_count: Tracks,
}

/// What earlier samples showed of a topic.
#[derive(Default)]
pub struct KnownTopic {
    pub seen: Time,
    ends: Offsets,
}

impl TopicTracks {
    /// `None` if the moment has no end offset. A partition that has no series is unread, and not gone.
    pub fn read(&mut self, moment: Moment, known: &mut KnownTopic) -> Option<TopicSample> {
        let most = MOST_FOR_EACH_SHOWN * self.ends.len();
        let (mut end, time) = offsets(&mut self.ends, moment, most);
        time?;
        let stated = self.partition_count.count(moment, most);
        // Only a topic that was created anew has fewer partitions, and its offsets have then gone back.
        if end.iter().zip(&known.ends).any(|(new, old)| new.is_some() && new < old) {
            known.ends.clear();
        }
        end.resize(stated.unwrap_or(known.ends.len()).max(end.len()), None);
        known.ends.resize(end.len(), None);
        known.ends.iter_mut().zip(&end).for_each(|(old, new)| *old = new.or(*old));
        known.seen = moment.time;

        let (start, _) = offsets(&mut self.starts, moment, most);
        let start = (start.len() == end.len()).then_some(start);
        Some(TopicSample { time, end, start, ..TopicSample::default() })
    }
}

/// Up to the last partition that has a point, with the time of the newest point.
fn offsets(partitions: &mut Partitions, moment: Moment, most: usize) -> (Offsets, Option<Time>) {
    let mut offsets = Offsets::new();
    let mut newest: Option<Time> = None;
    for (&number, tracks) in partitions.range_mut(..most) {
        if let Some(point) = tracks.highest(moment) {
            offsets.resize(number, None);
            offsets.push(point.whole());
            newest = Some(newest.map_or(point.time, |time| time.max(point.time)));
        }
    }
    (offsets, newest)
}
