//! Thins a trace's samples to those that a longer interval would have given.

use std::collections::BTreeMap;

use partwise_core::model::Name;
use partwise_core::model::observation::{Layouts, Observation, Reading, Sample, TopicSample};
use partwise_core::model::time::{Seconds, Time};

/// The weight of the newest gap in the typical one: a late sample or an outage must not move it far.
const NEWEST_GAP_WEIGHT: f64 = 0.1;

#[derive(Debug, Default)]
pub struct Thinner {
    every: Seconds,
    last_seen: Option<Time>,
    last_kept: Time,
    typical_gap: Option<Seconds>,
    /// Topics of dropped samples, for the parts of them that are read only now and then.
    dropped: BTreeMap<Name, TopicSample>,
    dropped_other_topics: Option<Layouts>,
}

impl Thinner {
    pub fn new(every: Seconds) -> Thinner {
        Thinner { every, ..Thinner::default() }
    }

    /// The observation, unless it is a sample that comes too soon. Probes, silence and sizes always pass.
    pub fn pass(&mut self, observation: Observation) -> Option<Observation> {
        let Observation::Sample(mut sample) = observation else { return Some(observation) };
        self.hand_on(&mut sample);
        // Sizes mean something only beside the offsets that they were read with.
        if self.is_due(sample.time) || !sample.log_dirs.is_empty() {
            self.last_kept = sample.time;
            return Some(Observation::Sample(sample));
        }
        self.dropped_other_topics = sample.other_topics;
        for (name, topic) in sample.topics {
            if let Reading::Read(topic) = topic {
                self.dropped.insert(name, *topic);
            }
        }
        None
    }

    /// Whether this sample is nearer to the interval's end than the next is likely to be.
    fn is_due(&mut self, time: Time) -> bool {
        let Some(gap) =
            self.last_seen.replace(time).map(|last| time - last).filter(|gap| *gap >= 0.0)
        else {
            return true;
        };
        let gap = gap.min(self.every);
        let typical =
            self.typical_gap.map_or(gap, |typical| typical + (gap - typical) * NEWEST_GAP_WEIGHT);
        self.typical_gap = Some(typical);
        (time - self.last_kept).max(typical) + typical / 2.0 >= self.every
    }

    fn hand_on(&mut self, sample: &mut Sample) {
        sample.other_topics = sample.other_topics.take().or(self.dropped_other_topics.take());
        for (name, earlier) in std::mem::take(&mut self.dropped) {
            if let Some(Reading::Read(topic)) = sample.topics.get_mut(&name)
                && (&topic.id, topic.end.len()) == (&earlier.id, earlier.end.len())
            {
                topic.start = topic.start.take().or(earlier.start);
                topic.layout = topic.layout.take().or(earlier.layout);
                topic.config = topic.config.or(earlier.config);
                topic.records = topic.records.or(earlier.records);
            }
        }
    }
}
