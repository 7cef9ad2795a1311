//! The checklist's verdicts. The reports put each into words, from the same figures.

use strum::VariantArray;

use super::topic::TopicAssessment;
use crate::model::capacity::{Check, Checklist, Trend, Verdict};
use crate::model::review::Status;

/// A date within a quarter belongs in this quarter's plans.
const NEAR_DAYS: u32 = 90;

pub fn of(topic: &TopicAssessment) -> Checklist {
    let verdict = |check: Check| {
        if figures_need_attention(check, topic) {
            Verdict::Attention
        } else if is_known(check, topic) {
            Verdict::Ok
        } else {
            Verdict::Unknown
        }
    };
    let mut checklist: Checklist = Check::VARIANTS.iter().map(|it| (*it, verdict(*it))).collect();
    let own = topic.conditions.iter().map(|(_, condition)| condition);
    let conditions = own.chain(topic.groups.iter().flat_map(|group| group.shown_conditions()));
    checklist.extend(conditions.filter_map(|it| Some((it.about().check?, Verdict::Attention))));
    checklist
}

fn is_known(check: Check, topic: &TopicAssessment) -> bool {
    let facts = topic.demand.facts;
    match check {
        Check::Throughput => topic.demand.measured_peak().is_some(),
        Check::PartitionCapacity => {
            let proven = topic.size.as_ref().and_then(|size| size.proven_growth);
            topic.outlook.partition_rate.is_some() || proven >= Some(topic.demand.growth)
        }
        Check::Ordering => topic.demand.is_compacted() || topic.demand.keyed().is_some(),
        Check::Parallelism => {
            topic.status != Status::Learning
                && topic.groups.iter().any(|group| group.subscription.group.facts.members > 0)
        }
        Check::Spread | Check::Overhead => topic.replication.is_some(),
        Check::Growth => topic.outlook.forecast.is_some_and(|it| it.trend != Trend::Unsteady),
        Check::HotKeys => facts.skew_ratio.is_some() || facts.partitions == 1,
        Check::Retention => facts.config.is_some(),
        Check::Monitoring => true,
    }
}

/// What calls for attention without being a condition.
fn figures_need_attention(check: Check, topic: &TopicAssessment) -> bool {
    let TopicAssessment { demand, outlook, .. } = topic;
    match check {
        Check::Throughput => {
            outlook.busiest_day.and_then(|day| day.required) > Some(demand.partitions())
        }
        Check::PartitionCapacity => match topic.status {
            Status::UnderPartitioned | Status::Unproven => true,
            Status::Skewed => busiest_is_overloaded(topic),
            _ => false,
        },
        Check::Ordering => {
            let has_keys = demand.is_compacted() || demand.keyed() == Some(true);
            has_keys && topic.recommended().is_some_and(|count| count != demand.partitions())
        }
        Check::Growth => {
            outlook.forecast.and_then(|it| it.days_left()).is_some_and(|days| days <= NEAR_DAYS)
        }
        Check::Monitoring => demand.facts.stale || demand.rule.owner_of(demand.name).is_none(),
        Check::Parallelism
        | Check::Spread
        | Check::HotKeys
        | Check::Retention
        | Check::Overhead => false,
    }
}

fn busiest_is_overloaded(topic: &TopicAssessment) -> bool {
    let TopicAssessment { demand, outlook, .. } = topic;
    let partitions = outlook.effective_partitions.unwrap_or(demand.partitions().into());
    let figures = outlook.partition_rate.zip(demand.measured_peak());
    figures.is_some_and(|(each, peak)| peak * demand.growth > each * partitions)
}
