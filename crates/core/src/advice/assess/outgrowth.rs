//! What a topic should have before growth uses up its partitions.

use super::demand::Demand;
use super::forecast::Outlook;
use super::{keys, streams};
use crate::model::capacity::Date;
use crate::model::time::DAY;
use crate::sizing;

/// A topic that is grown ahead of time should last this many months, so as to be grown only once.
pub const MONTHS_TO_LAST: f64 = 6.0;

/// Growth that uses up a topic's partitions within `capacity.plan_ahead`.
#[derive(Debug, Clone, Copy)]
pub struct Outgrowth {
    pub days_left: u32,
    pub date: Date,
    pub monthly_growth: f64,
    /// Messages a second after `MONTHS_TO_LAST`, and what one partition takes.
    pub future_rate: f64,
    pub partition_rate: f64,
    /// The fewest partitions for that rate.
    pub least: u32,
    /// `least`, spread evenly over the brokers.
    pub wanted: u32,
    /// It is one partition that will be full, so more of them won't help.
    pub is_hot: bool,
    /// The count to grow to. `None` where more would not help, or are not allowed.
    pub partitions: Option<u32>,
}

pub fn of(demand: &Demand, outlook: &Outlook) -> Option<Outgrowth> {
    let forecast = outlook.forecast?;
    let context = demand.context;
    let days_ahead = context.policy.capacity.plan_ahead.as_secs_f64() / DAY;
    let days_left = forecast.days_left().filter(|days| f64::from(*days) <= days_ahead)?;
    let partition_rate = outlook.partition_rate?;
    let future_rate = future_rate(demand, outlook)?;
    let least = sizing::ceil_ratio(&[future_rate], &[partition_rate]);
    let wanted = demand.spread(least.max(demand.partitions().saturating_add(1)));
    let allowed = demand.rule.allowed(wanted);
    let is_hot = outlook.effective_partitions.is_some()
        || keys::key_share(demand.facts) * future_rate > partition_rate;
    let can_grow = allowed > demand.partitions() && !streams::is_internal(demand.name);
    Some(Outgrowth {
        days_left,
        date: Date(context.facts.time.day().saturating_add_unsigned(days_left)),
        monthly_growth: forecast.monthly_growth?,
        future_rate,
        partition_rate,
        least,
        wanted,
        is_hot,
        partitions: (can_grow && !is_hot).then_some(allowed),
    })
}

/// Messages a second after `MONTHS_TO_LAST`, if there is a clear trend. The growth is taken as straight:
/// compounding it for months would buy, for good, what may never come.
fn future_rate(demand: &Demand, outlook: &Outlook) -> Option<f64> {
    let forecast = outlook.forecast?;
    let today = forecast.messages_per_second? * demand.growth * outlook.peak_share;
    Some(today * (1.0 + forecast.monthly_growth? * MONTHS_TO_LAST))
}

/// For a topic that is short already and still growing: the partitions that last for `MONTHS_TO_LAST`.
pub fn lasting_count(demand: &Demand, outlook: &Outlook) -> Option<u32> {
    let least = sizing::ceil_ratio(&[future_rate(demand, outlook)?], &[outlook.partition_rate?]);
    Some(demand.spread(least))
}
