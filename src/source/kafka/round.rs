//! One sample, step by step: who is there, what groups have committed, where the logs end, the rest.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::catalog::{Catalog, OFFSETS_TOPIC, check_limit};
use super::client::KafkaSettings;
use super::clock::{Background, Clock, Deadline};
use super::connection::{Connection, Trouble};
use super::exchange::Exchange;
use super::failures::{Cause, Failures};
use super::ffi::Metadata;
use super::request::Request;
use crate::model::BrokerId;
use crate::model::observation::Sample;
use crate::model::policy::SamplingPolicy;
use crate::model::read_plan::ReadPlan;

/// The share of the time left that groups may take. The rest is kept for the end offsets, without
/// which theirs are of no use.
const GROUPS_SHARE: f64 = 0.65;

/// A rack changes only with a restart, which is nearly always seen as a broker joining.
const RACKS_LIFE: Duration = Duration::from_secs(600);

/// The pause before metadata is asked for again, after an error that came at once.
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// How long a broker may say nothing before the sample goes on without it.
pub fn patience(policy: &SamplingPolicy) -> Duration {
    policy.timeout / 3
}

/// Why there is no sample.
pub enum Refusal {
    Unreachable(String),
    TooLarge(String),
}

/// What the steps of one sample share.
pub struct Round<'a> {
    pub settings: &'a KafkaSettings,
    pub policy: &'a SamplingPolicy,
    pub plan: &'a ReadPlan,
    pub connection: &'a Connection,
    pub exchange: &'a mut Exchange,
    pub catalog: &'a mut Catalog,
    pub clock: Clock,
    pub deadline: Deadline<'a>,
    pub failures: Failures,
}

/// What the brokers said when they were asked for their groups.
#[derive(Default)]
struct RollCall {
    asked: BTreeSet<BrokerId>,
    answered: BTreeSet<BrokerId>,
    failed: Vec<(BrokerId, Cause)>,
    /// Groups of any kind, and included ones for which the limit left no room.
    groups: usize,
    turned_away: usize,
}

impl Round<'_> {
    /// `connected` says that the client already knows the catalog's brokers.
    pub fn sample(mut self, connected: bool) -> Result<Sample, Refusal> {
        self.catalog.groups.values_mut().for_each(|group| group.listed = false);
        let mut roll = RollCall::default();
        let metadata = self.survey(&mut roll, connected).map_err(Refusal::Unreachable)?;
        let complete = self.take_stock(metadata, &roll).map_err(Refusal::TooLarge)?;

        let groups_deadline = self.deadline.within(self.deadline.left().mul_f64(GROUPS_SHARE));
        let groups = self.read_groups(roll.groups, groups_deadline);
        let mut topics = self.read_end_offsets();
        let finished = Instant::now();
        self.read_what_is_due(&mut topics);
        self.read_racks();
        self.read_records(&mut topics);

        Ok(Sample {
            time: self.clock.time(finished),
            uptime: Some(Clock::uptime(finished)),
            duration: Some(self.clock.started.elapsed().as_secs_f64()),
            cluster_id: self.connection.handle.cluster_id(),
            brokers: self.catalog.brokers.clone(),
            topics,
            groups,
            groups_incomplete: !complete,
            errors: self.failures.lines().map(|line| self.settings.redact(&line)).collect(),
        })
    }

    /// The brokers that are answering.
    pub fn healthy_brokers(&self) -> Vec<BrokerId> {
        let mut brokers = self.catalog.broker_ids();
        brokers.retain(|&broker| !self.exchange.is_silent(broker));
        brokers
    }

    /// Lists the groups and reads the metadata. The listing goes first because it names its
    /// broker, and so finds a frozen one before librdkafka can choose it for the metadata.
    fn survey(&mut self, roll: &mut RollCall, connected: bool) -> Result<Metadata, String> {
        let mut trouble = Trouble::default();
        self.connection.take_notices(self.settings, &mut trouble);
        trouble.all_down = false;
        if connected {
            self.call_roll(roll);
        }
        let mut unsure = roll.answered.len() < roll.asked.len();
        let metadata = loop {
            if unsure {
                self.steer_to_a_healthy_broker();
            }
            let metadata = self.read_metadata();
            self.connection.take_notices(self.settings, &mut trouble);
            if metadata.is_some() || trouble.all_down || self.deadline.has_passed() {
                break metadata;
            }
            self.deadline.within(RETRY_PAUSE).sleep();
            unsure = connected;
        };
        if let Some(metadata) = &metadata {
            self.catalog.update_brokers(metadata);
            if let Some(direct) = self.connection.direct() {
                direct.set_brokers(&self.catalog.addresses);
            }
            self.call_roll(roll);
            self.connection.take_notices(self.settings, &mut trouble);
        }
        // A bootstrap server can answer while the addresses that it advertises are out of reach.
        let servers = match metadata {
            Some(metadata) if !roll.answered.is_empty() => return Ok(metadata),
            Some(_) => {
                format!("{}, which the cluster advertises", self.catalog.servers())
            }
            None => self.settings.redact(&self.connection.servers),
        };
        Err(trouble.explain(&servers, self.clock.started.elapsed()))
    }

    /// Asks the brokers that have not been asked yet.
    fn call_roll(&mut self, roll: &mut RollCall) {
        let brokers = self.catalog.broker_ids().into_iter().filter(|&id| roll.asked.insert(id));
        let requests: Vec<_> = brokers.map(|broker| (broker, Request::Groups)).collect();
        self.exchange.run(requests, self.deadline, |outcome| {
            let broker = outcome.broker;
            if outcome.reply().is_ok_and(|reply| reply.was_answered()) {
                roll.answered.insert(broker);
            }
            let groups = match outcome.reply().and_then(|reply| reply.groups()) {
                Ok(groups) => groups.inspect(|_| roll.groups += 1),
                Err(code) => return roll.failed.push((broker, Cause::Broker(broker, code))),
            };
            for group in groups.filter(|group| self.policy.includes_group(&group.name)) {
                // Groups that have gone are forgotten only later, so they get room of their own.
                let room = self.policy.max_groups.saturating_mul(2);
                roll.turned_away += usize::from(!self.catalog.list_group(group, broker, room));
            }
        });
    }

    /// librdkafka asks the broker that it wrote to most recently, counted in whole seconds. Finding
    /// a broker silent takes longer than that, so a small request to the others afterwards decides.
    fn steer_to_a_healthy_broker(&mut self) {
        loop {
            let healthy = self.healthy_brokers();
            let requests = healthy.iter().map(|&broker| (broker, Request::Brokers));
            self.exchange.run(requests, self.deadline, |_| {});
            if self.healthy_brokers().len() >= healthy.len() {
                return;
            }
        }
    }

    fn read_metadata(&self) -> Option<Metadata> {
        let handle = Arc::clone(&self.connection.handle);
        let limit = patience(self.policy).min(self.deadline.left());
        Background::start(move || handle.metadata(limit)).wait(self.deadline)?.ok()
    }

    /// Brings the catalog up to date. Returns whether every group was listed.
    fn take_stock(&mut self, metadata: Metadata, roll: &RollCall) -> Result<bool, String> {
        self.catalog.update_topics(&metadata, self.policy, &mut self.failures)?;
        let brokers = self.catalog.broker_ids();
        let mut complete = !self.catalog.groups_offline;
        if self.catalog.groups_offline {
            self.failures.add_named("the groups in a partition of", OFFSETS_TOPIC, Cause::NoLeader);
        }
        for &(broker, cause) in &roll.failed {
            complete = false;
            // A broker that has left is no error, but its groups may not have arrived elsewhere yet.
            if brokers.contains(&broker) {
                self.failures.add("the groups of broker", || broker.to_string(), cause);
            }
        }
        self.catalog.forget_unlisted_groups(complete);
        let listed = self.catalog.groups.values().filter(|group| group.listed).count();
        check_limit(listed + roll.turned_away, self.policy.max_groups, "groups", "groups")?;
        Ok(complete)
    }

    fn read_racks(&mut self) {
        if self.catalog.racks_read.is_some_and(|read| read.elapsed() < RACKS_LIFE) {
            return;
        }
        let request = self.healthy_brokers().first().map(|&broker| (broker, Request::Brokers));
        self.exchange.run(request, self.deadline, |outcome| {
            let Ok(described) = outcome.reply().and_then(|reply| reply.brokers()) else { return };
            for broker in &mut self.catalog.brokers {
                if let Some(found) = described.iter().find(|found| found.id == broker.id) {
                    broker.rack.clone_from(&found.rack);
                }
            }
            self.catalog.racks_read = Some(outcome.at);
        });
    }
}
