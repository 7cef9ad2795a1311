//! The checklist's verdicts. The reports put each into words, from the same figures.

use strum::VariantArray;

use super::has;
use crate::model::capacity::{Check, Checklist, Trend, Verdict};
use crate::model::concern::Trouble;
use crate::model::finding::FindingKind as Kind;
use crate::model::review::{Status, TopicReview};

/// A date within a quarter belongs in this quarter's plans.
const NEAR_DAYS: u32 = 90;

pub(super) fn verdicts(topic: &TopicReview) -> Checklist {
    Check::VARIANTS.iter().map(|check| (*check, verdict(*check, topic))).collect()
}

fn verdict(check: Check, topic: &TopicReview) -> Verdict {
    let capacity = &topic.capacity;
    let found = |kinds: &[Kind]| has(&topic.findings, kinds);
    let is = |status| topic.status == status || topic.groups.iter().any(|g| g.status == status);
    let (known, attention) = match check {
        Check::Throughput => (
            topic.peak_messages_per_second.is_some(),
            capacity.busiest_day.and_then(|day| day.required) > Some(topic.partitions),
        ),
        Check::PartitionCapacity => (
            capacity.partition_messages_per_second.is_some()
                || topic.proven_growth_ratio.is_some_and(|ratio| ratio >= topic.growth()),
            matches!(topic.status, Status::UnderPartitioned | Status::Unproven)
                || (topic.status == Status::Skewed && busiest_is_overloaded(topic)),
        ),
        Check::Ordering => {
            let keyed =
                capacity.keyed == Some(true) || capacity.config.is_some_and(|c| c.compacted);
            (
                keyed || capacity.keyed.is_some(),
                keyed && topic.drift.is_some_and(|drift| drift != 0),
            )
        }
        Check::Parallelism => (
            topic.groups.iter().any(|group| group.members > 0) && topic.status != Status::Learning,
            is(Status::NeedsConsumers)
                || is(Status::UnderPartitioned)
                || is(Status::Lagging)
                || topic.troubles.iter().any(|trouble| *trouble >= Trouble::Stalled)
                || found(&[Kind::IdleMembers]),
        ),
        Check::Spread => (
            capacity.replication.is_some(),
            found(&[Kind::UnevenSpread, Kind::NonPreferredLeaders, Kind::StopsOnBrokerLoss])
                || found(&[Kind::OfflinePartitions, Kind::UnderReplicated]),
        ),
        Check::Growth => {
            let forecast = capacity.forecast.filter(|forecast| forecast.trend != Trend::Unsteady);
            let days = forecast.and_then(|f| f.days_left());
            (forecast.is_some(), days.is_some_and(|days| days <= NEAR_DAYS))
        }
        Check::HotKeys => (
            topic.skew_ratio.is_some() || topic.partitions == 1,
            found(&[Kind::HotPartition]) || is(Status::Skewed),
        ),
        Check::Retention => {
            (capacity.config.is_some(), found(&[Kind::RetentionRisk, Kind::DataLost]))
        }
        Check::Overhead => (
            capacity.replication.is_some(),
            matches!(topic.status, Status::OverPartitioned | Status::Idle)
                || found(&[Kind::Unread]),
        ),
        Check::Monitoring => (true, topic.stale || topic.owner.is_none()),
    };
    match (attention, known) {
        (true, _) => Verdict::Attention,
        (false, true) => Verdict::Ok,
        (false, false) => Verdict::Unknown,
    }
}

fn busiest_is_overloaded(topic: &TopicReview) -> bool {
    let each = topic.capacity.partition_messages_per_second;
    let figures = each.zip(topic.sized_peak());
    figures.is_some_and(|(each, peak)| peak > each * topic.effective_partitions())
}
