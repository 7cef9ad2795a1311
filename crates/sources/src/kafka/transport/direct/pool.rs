//! Keeps each broker's route, and its idle connections.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::connection::Connection;
use super::dispatch;
use crate::io::address::Address;
use crate::kafka::transport::route::{LIBRDKAFKA_ALONE, Route};
use partwise_core::model::BrokerId;

/// How long a broker is left to librdkafka after the first, second, third and any later failure in a row.
/// Each new attempt can cost a sample some reads, so the pauses grow quickly.
const PAUSE_SECONDS: [u64; 4] = [1, 10, 100, 600];

/// A restart costs a broker's connections one failure or two. This many in a row have another cause.
const WORTH_A_WARNING: usize = 3;

#[derive(Default)]
pub struct Pool(Mutex<BTreeMap<BrokerId, Broker>>);

struct Broker {
    address: Address,
    route: Route,
    /// As its latest connection showed.
    before_3_7: bool,
    idle: Vec<Connection>,
    /// Failures since its connections last lasted a whole sample.
    failures: usize,
    /// When to try a connection again, while it is left to librdkafka.
    retry: Instant,
}

fn not_connected() -> Route {
    Route::Librdkafka { reason: "it has not answered yet".into() }
}

impl Pool {
    /// A broker that has left or moved starts afresh.
    pub fn set_brokers(&self, addresses: &BTreeMap<BrokerId, Address>) {
        let mut brokers = self.0.lock();
        brokers.retain(|id, broker| addresses.get(id) == Some(&broker.address));
        for (&id, address) in addresses {
            brokers.entry(id).or_insert_with(|| Broker {
                address: address.clone(),
                route: not_connected(),
                before_3_7: false,
                idle: Vec::new(),
                failures: 0,
                retry: Instant::now(),
            });
        }
    }

    pub fn route(&self, id: BrokerId) -> Route {
        self.0.lock().get(&id).map_or_else(not_connected, |broker| broker.route.clone())
    }

    pub fn has_broker_before_3_7(&self) -> bool {
        self.0.lock().values().any(|broker| broker.before_3_7)
    }

    /// Called once in each sample. Returns the broker's address if a connection is to be tried.
    pub fn review_route(&self, id: BrokerId) -> Option<Address> {
        let mut brokers = self.0.lock();
        let broker = brokers.get_mut(&id)?;
        if let Route::Librdkafka { .. } = broker.route {
            return (broker.retry <= Instant::now()).then(|| broker.address.clone());
        }
        if std::mem::take(&mut broker.failures) >= WORTH_A_WARNING {
            tracing::info!("direct reads from broker {id} work again");
        }
        None
    }

    /// The broker's address, and a connection that is ready, if there is one.
    pub fn check_out(&self, id: BrokerId) -> Option<(Address, Option<Connection>)> {
        let mut brokers = self.0.lock();
        let broker = brokers.get_mut(&id)?;
        broker.idle.retain(Connection::is_fresh);
        Some((broker.address.clone(), broker.idle.pop()))
    }

    /// Takes a connection that works, or the reason for leaving the broker to librdkafka for a while.
    pub fn check_in(&self, id: BrokerId, address: &Address, used: Result<Connection>) {
        let mut brokers = self.0.lock();
        let Some(broker) = brokers.get_mut(&id).filter(|broker| broker.address == *address) else {
            return;
        };
        match used {
            Ok(connection) => {
                broker.route = dispatch::route(&connection);
                broker.before_3_7 = dispatch::is_before_3_7(&connection);
                broker.idle.push(connection);
            }
            Err(error) => broker.fail(id, &format!("{error:#}")),
        }
    }
}

impl Broker {
    fn fail(&mut self, id: BrokerId, reason: &str) {
        let pause = PAUSE_SECONDS[self.failures.min(PAUSE_SECONDS.len() - 1)];
        self.retry = Instant::now() + Duration::from_secs(pause);
        self.failures += 1;
        self.route = Route::Librdkafka { reason: reason.into() };
        self.idle.clear();
        if self.failures == WORTH_A_WARNING {
            tracing::warn!(
                "direct reads from broker {id} keep failing ({reason}), and librdkafka alone \
                 {LIBRDKAFKA_ALONE}"
            );
        } else {
            tracing::debug!("a direct read from broker {id} failed: {reason}");
        }
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn a_broker_whose_connections_fail_is_left_to_librdkafka_until_it_moves() {
        let at = |port| BTreeMap::from([(1, Address { host: "127.0.0.1".into(), port })]);
        let pool = Pool::default();
        pool.set_brokers(&at(1));
        let address = pool.review_route(1).expect("a first attempt");
        for _ in PAUSE_SECONDS {
            pool.check_in(1, &address, Err(anyhow!("it hung up")));
        }
        assert_eq!(pool.route(1), Route::Librdkafka { reason: "it hung up".into() });
        assert!(pool.review_route(1).is_none());

        pool.set_brokers(&at(2));
        assert!(pool.review_route(1).is_some_and(|address| address.port == 2));
    }
}
