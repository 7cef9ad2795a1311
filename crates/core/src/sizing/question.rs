//! Both algorithms put to one topic that does not exist yet. The larger result wins.

use super::{Factors, Plan, bandwidth_minimum, by_bandwidth, from_minimums, minimum, product};
use crate::model::time::Seconds;
use crate::model::units::BytesPerSecond;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Question {
    pub work: Option<Work>,
    pub bandwidth: Option<Bandwidth>,
    pub brokers: u32,
    pub min_consumers: u32,
    pub growth: f64,
}

/// The input of sizing by processing time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Work {
    pub rate: f64,
    pub producer_time: Option<Seconds>,
    pub consumer_time: Seconds,
    pub factors: Factors,
}

/// The input of sizing by bandwidth.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bandwidth {
    pub throughput: BytesPerSecond,
    pub write: Option<BytesPerSecond>,
    pub read: Option<BytesPerSecond>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Answer {
    pub partitions: u32,
    pub by_time: Option<Plan>,
    pub by_bandwidth: Option<u32>,
    /// Messages in the consumers' hands at any moment, by Little's Law.
    pub expected_lag: Option<f64>,
}

pub fn answer(question: &Question) -> Answer {
    let Question { brokers, min_consumers, growth, .. } = *question;
    let work = question.work.map(|work| Work { rate: product(work.rate, growth), ..work });
    let by_time = work.map(|Work { rate, producer_time, consumer_time, factors }| {
        let producers = producer_time.map_or(1, |time| minimum(rate, time, factors));
        let consumers = minimum(rate, consumer_time, factors).max(min_consumers);
        from_minimums(producers, consumers, brokers, factors)
    });
    let by_bandwidth = question
        .bandwidth
        .and_then(|given| bandwidth_minimum(given.throughput, given.write, given.read))
        .map(|least| by_bandwidth(least, min_consumers, growth, brokers));
    Answer {
        partitions: by_time.map(|plan| plan.partitions).max(by_bandwidth).unwrap_or(1),
        by_time,
        by_bandwidth,
        expected_lag: work.map(|work| product(work.rate, work.consumer_time)),
    }
}
