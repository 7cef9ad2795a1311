//! Reads what the cluster has: its brokers and their racks, its topics, and the names of its groups.

use std::collections::BTreeSet;
use std::time::Duration;

use partwise_core::model::BrokerId;
use partwise_core::model::observation::GroupType;
use partwise_core::model::replicas::OFFSETS_TOPIC;

use super::catalog::{KnownGroup, check_limit};
use super::context::{Sampling, broker_timeout};
use super::failures::{Cause, Refusal};
use crate::kafka::transport::{Answer, Code, ConnectionErrors, Metadata, Request, answer};

/// A rack changes only with a restart, which is nearly always seen as a broker joining.
const RACKS_LIFE: Duration = Duration::from_secs(600);

/// The pause before metadata is asked for again, after an error that came at once.
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// What the brokers said when they were asked for their groups.
#[derive(Default)]
pub struct GroupListings {
    asked: BTreeSet<BrokerId>,
    answered: BTreeSet<BrokerId>,
    failed: Vec<(BrokerId, Cause)>,
    /// Included groups for which `sampling.max_groups` left no room.
    turned_away: usize,
}

impl Sampling<'_> {
    /// Lists the groups and reads the metadata. The listing goes first because it names its
    /// broker, and so finds a frozen one before librdkafka can choose it for the metadata.
    pub(super) fn discover(
        &mut self,
        listings: &mut GroupListings,
        connected: bool,
    ) -> Result<Metadata, Refusal> {
        let mut errors = ConnectionErrors::default();
        self.client.take_notices(self.settings, &mut errors);
        errors.all_down = false;
        if connected {
            self.list_groups(listings);
        }
        let mut unsure = listings.answered.len() < listings.asked.len();
        let metadata = loop {
            if unsure {
                self.exchange.steer_metadata(self.catalog.broker_ids(), self.deadline);
            }
            let limit = broker_timeout(self.policy) + self.client.link.throttle_wait();
            let limit = limit.min(self.deadline.left());
            let metadata = self.client.metadata(limit, self.deadline);
            self.client.take_notices(self.settings, &mut errors);
            if metadata.is_some() || errors.all_down || self.deadline.has_passed() {
                break metadata;
            }
            self.deadline.within(RETRY_PAUSE).sleep();
            unsure = connected;
        };
        if let Some(metadata) = &metadata {
            self.catalog.update_brokers(metadata);
            self.exchange.set_brokers(&self.catalog.addresses);
            self.list_groups(listings);
            self.client.take_notices(self.settings, &mut errors);
        }
        // A bootstrap server can answer while the addresses that it advertises are out of reach.
        let servers = match metadata {
            Some(metadata) if !listings.answered.is_empty() => return Ok(metadata),
            Some(_) => format!("{}, which the cluster advertises", self.catalog.servers()),
            None => self.settings.redact(&self.client.servers),
        };
        Err(match self.client.link.throttle().filter(|_| !errors.all_down) {
            Some(throttle) => Refusal::Throttled(format!(
                "a quota leaves no time for a sample: broker {} asks for a pause of {:.1?} after a \
                 request; raise the quota of partwise's user or client.id, or sampling.timeout",
                throttle.broker, throttle.wait
            )),
            None => Refusal::Unreachable(errors.explain(&servers, self.clock.started.elapsed())),
        })
    }

    /// Asks the brokers that have not been asked yet.
    fn list_groups(&mut self, listings: &mut GroupListings) {
        let brokers = self.catalog.broker_ids().into_iter().filter(|&id| listings.asked.insert(id));
        let mut brokers: Vec<BrokerId> = brokers.collect();
        self.ask_for_groups(brokers.iter().map(|&broker| (broker, Request::ListGroups)), listings);
        brokers.retain(|broker| listings.answered.contains(broker));
        self.exchange.choose_routes(&brokers, self.deadline);
        let requests = brokers.into_iter().map(|id| (id, Request::ListShareAndStreamsGroups));
        self.ask_for_groups(requests, listings);
    }

    fn ask_for_groups(
        &mut self,
        requests: impl IntoIterator<Item = (BrokerId, Request)>,
        listings: &mut GroupListings,
    ) {
        let is_share_or_streams =
            |group: &KnownGroup| matches!(group.group_type, GroupType::Share | GroupType::Streams);
        self.exchange.run(requests, self.deadline, |response| {
            let broker = response.broker;
            let optional = matches!(response.request, Request::ListShareAndStreamsGroups);
            let groups = answer!(response, Groups);
            if groups.as_ref().err().is_none_or(|code| code.is_from_broker()) {
                listings.answered.insert(broker);
            } else if optional && !self.catalog.groups.values().any(is_share_or_streams) {
                // Most clusters have no such groups, and lose nothing if they can't be listed.
                return;
            }
            let groups = match groups {
                Ok(groups) => groups.into_iter(),
                Err(code) => return listings.failed.push((broker, Cause::Broker(broker, code))),
            };
            for group in groups.filter(|group| self.policy.includes_group(&group.name)) {
                // Groups that have gone are forgotten only later, so they get room of their own.
                let room = self.policy.max_groups.saturating_mul(2);
                listings.turned_away += usize::from(!self.catalog.list_group(group, broker, room));
            }
        });
    }

    /// Brings the catalog up to date. Returns whether every group was listed.
    pub(super) fn update_catalog(
        &mut self,
        metadata: Metadata,
        listings: &GroupListings,
    ) -> Result<bool, String> {
        self.catalog.update_topics(
            &metadata,
            self.policy,
            self.plan.internal_topics,
            &mut self.failures,
        )?;
        let brokers = self.catalog.broker_ids();
        let mut complete = !self.catalog.groups_offline;
        if self.catalog.groups_offline {
            self.failures.add_named("the groups in a partition of", OFFSETS_TOPIC, Cause::NoLeader);
        }
        for &(broker, cause) in &listings.failed {
            complete = false;
            // A broker that has left is no error, but its groups may not have arrived elsewhere yet.
            if brokers.contains(&broker) {
                self.failures.add("the groups of broker", || broker.to_string(), cause);
            }
        }
        self.catalog.forget_unlisted_groups(complete);
        let listed = self.catalog.groups.values().filter(|group| group.listed).count();
        check_limit(listed + listings.turned_away, self.policy.max_groups, "groups", "groups")?;
        Ok(complete)
    }

    pub(super) fn read_racks(&mut self) {
        if self.catalog.racks_read.is_some_and(|read| read.elapsed() < RACKS_LIFE) {
            return;
        }
        let request =
            self.healthy_brokers().first().map(|&broker| (broker, Request::DescribeCluster));
        self.exchange.run(request, self.deadline, |response| {
            let Ok(Answer::Brokers(described)) = response.answer else { return };
            for broker in &mut self.catalog.brokers {
                if let Some(found) = described.iter().find(|found| found.id == broker.id) {
                    broker.rack.clone_from(&found.rack);
                }
            }
            self.catalog.racks_read = Some(response.at);
        });
    }
}
