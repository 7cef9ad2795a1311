//! Which brokers count as the cluster's.

use std::collections::{BTreeMap, BTreeSet};

use super::clock::HistoryTime;
use crate::model::BrokerId;
use crate::model::observation::Sample;
use crate::model::time::{MINUTE, Seconds};

/// A broker that is missing from the samples still counts for this long, as in a rolling restart.
const GRACE: Seconds = 10.0 * MINUTE;

#[derive(Debug, Clone)]
pub struct BrokerHistory {
    pub rack: Option<String>,
    pub seen: HistoryTime,
}

/// A broker that is down still counts while it holds replicas, and for a while in any case.
pub fn learn(
    brokers: &mut BTreeMap<BrokerId, BrokerHistory>,
    sample: &Sample,
    holders: &BTreeSet<BrokerId>,
    now: HistoryTime,
) {
    for broker in &sample.brokers {
        brokers.insert(broker.id, BrokerHistory { rack: broker.rack.clone(), seen: now });
    }
    for id in holders {
        brokers.entry(*id).or_insert(BrokerHistory { rack: None, seen: HistoryTime::default() });
    }
    brokers.retain(|id, broker| now - broker.seen < GRACE || holders.contains(id));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::History;
    use crate::history::group::Activity;
    use crate::model::observation::{Broker, PartitionLayout, Reading, TopicSample};
    use crate::model::policy::Policy;
    use crate::model::time::Time;

    #[test]
    fn a_broker_that_is_down_counts_for_as_long_as_a_topic_in_sight_has_replicas_on_it() {
        let (mut history, mut time) = (History::default(), Time(1e9));
        // Only broker 1 is up. Empty replicas stand for a sample without the layout, `None` for one
        // without the topic.
        let mut counted = |replicas: Option<&[BrokerId]>| {
            let topic = replicas.map(|replicas| {
                let partition = PartitionLayout { replicas: replicas.into(), ..Default::default() };
                let layout = (!replicas.is_empty()).then(|| [partition].into());
                (
                    "t".into(),
                    Reading::of(TopicSample { end: vec![Some(1)], layout, ..Default::default() }),
                )
            });
            time = time + 10.0;
            let (brokers, topics) =
                (vec![Broker { id: 1, rack: None }], topic.into_iter().collect());
            let sample = Sample { time, brokers, topics, ..Sample::default() };
            history.learn_sample(&sample, &Policy::default(), &mut |_| Activity::default());
            history.brokers.keys().copied().collect::<Vec<_>>()
        };
        assert_eq!(counted(Some(&[1])), [1]);
        assert_eq!(counted(Some(&[1, 2])), [1, 2]);
        assert_eq!(counted(Some(&[])), [1, 2]);
        assert_eq!(counted(None), [1]);
        assert_eq!(counted(Some(&[])), [1, 2]);
        assert_eq!(counted(Some(&[1])), [1]);
    }
}
