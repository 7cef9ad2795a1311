//! Keeps idle connections, and keeps away from a broker to which connections fail.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use partwise_core::model::BrokerId;

use super::connection::Connection;
use crate::io::address::Address;
use crate::kafka::transport::request::LIBRDKAFKA_ALONE;

/// The pause after a failure. It doubles with each one in a row, up to the second figure.
const BACK_OFF: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(600));

/// A restart costs a broker's connections one failure or two. This many in a row have another cause.
const WORTH_A_WARNING: u32 = 4;

#[derive(Default)]
pub struct Pool(Mutex<BTreeMap<BrokerId, Broker>>);

#[derive(Default)]
struct Broker {
    address: Address,
    idle: Vec<Connection>,
    failures: u32,
    last_failure: String,
    retry: Option<Instant>,
}

impl Pool {
    /// A broker that has left or moved starts afresh.
    pub fn set_brokers(&self, addresses: &BTreeMap<BrokerId, Address>) {
        let mut brokers = self.0.lock();
        brokers.retain(|id, broker| addresses.get(id) == Some(&broker.address));
        for (&id, address) in addresses {
            brokers.entry(id).or_default().address.clone_from(address);
        }
    }

    /// The broker's address and a connection that is ready, if any. `None` while it is to be left alone.
    pub fn check_out(&self, id: BrokerId) -> Option<(Address, Option<Connection>)> {
        let mut brokers = self.0.lock();
        let broker = brokers.get_mut(&id).filter(|broker| broker.retry <= Some(Instant::now()))?;
        broker.idle.retain(Connection::is_fresh);
        Some((broker.address.clone(), broker.idle.pop()))
    }

    /// Why the latest use of a connection to the broker failed, if it did.
    pub fn last_failure(&self, id: BrokerId) -> Option<String> {
        self.0.lock().get(&id).filter(|b| b.failures > 0).map(|b| b.last_failure.clone())
    }

    pub fn check_in(&self, id: BrokerId, address: &Address, used: Result<Connection>) {
        let mut brokers = self.0.lock();
        let Some(broker) = brokers.get_mut(&id).filter(|broker| broker.address == *address) else {
            return;
        };
        match used {
            Ok(connection) => {
                if broker.failures >= WORTH_A_WARNING {
                    tracing::info!("direct reads from broker {id} work again");
                }
                broker.failures = 0;
                broker.idle.push(connection);
            }
            Err(error) => {
                let pause = BACK_OFF.0.saturating_mul(2_u32.saturating_pow(broker.failures));
                broker.retry = Some(Instant::now() + pause.min(BACK_OFF.1));
                broker.failures = broker.failures.saturating_add(1);
                broker.last_failure = format!("{error:#}");
                broker.idle.clear();
                if broker.failures == WORTH_A_WARNING {
                    tracing::warn!(
                        "direct reads from broker {id} keep failing ({error:#}), and librdkafka \
                         alone {LIBRDKAFKA_ALONE}"
                    );
                } else {
                    tracing::debug!("a direct read from broker {id} failed: {error:#}");
                }
            }
        }
    }
}
