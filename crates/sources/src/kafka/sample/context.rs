//! What the steps of one sample share.

use std::time::Duration;

use partwise_core::model::BrokerId;
use partwise_core::model::policy::SamplingPolicy;
use partwise_core::model::read_plan::ReadPlan;

use super::catalog::Catalog;
use super::failures::Failures;
use crate::kafka::clock::{Clock, Deadline};
use crate::kafka::settings::KafkaSettings;
use crate::kafka::transport::{Client, Exchange};

/// How long a broker may say nothing before the sample goes on without it.
pub fn broker_timeout(policy: &SamplingPolicy) -> Duration {
    policy.timeout / 3
}

/// A sample that is being taken. Each step is a method, in the file of what it reads.
pub struct Sampling<'a> {
    pub settings: &'a KafkaSettings,
    pub policy: &'a SamplingPolicy,
    pub plan: &'a ReadPlan,
    pub client: &'a Client,
    pub exchange: &'a mut Exchange,
    pub catalog: &'a mut Catalog,
    pub clock: Clock,
    pub deadline: Deadline<'a>,
    pub failures: Failures,
}

impl Sampling<'_> {
    /// The brokers that are answering.
    pub fn healthy_brokers(&self) -> Vec<BrokerId> {
        let mut brokers = self.catalog.broker_ids();
        brokers.retain(|&broker| !self.exchange.is_silent(broker));
        brokers
    }
}
