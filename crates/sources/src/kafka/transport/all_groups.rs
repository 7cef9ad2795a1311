//! The two uses of librdkafka's older call, which lists and describes every group of the cluster.
//!
//! It takes two requests a broker, and waits for the slowest. Direct connections have no need of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::librdkafka::handle::Handle;
use super::librdkafka::listing::ClassicGroups;
use super::members;
use crate::kafka::clock::Deadline;
use crate::kafka::threads::Background;
use partwise_core::model::observation::{GroupState, Member};
use partwise_core::model::{BrokerId, Name, NameMap};

/// The call saves two requests for each group that is wanted, but describes the excluded and the dead
/// groups too. About this many of those cost as much as two requests.
const BYSTANDERS_PER_GROUP: usize = 30;

/// How often to look for groups that librdkafka can't read.
const LOOK_FOR_UNREADABLE_EVERY: Duration = Duration::from_secs(300);

pub type Descriptions = BTreeMap<Name, (GroupState, NameMap<Member>)>;

pub struct AllGroups {
    handle: Arc<Handle>,
    broker_timeout: Duration,
    /// How many groups each broker last listed, excluded ones too.
    pub listed: BTreeMap<BrokerId, usize>,
    pub unreadable: Vec<Name>,
    looked_for_unreadable: Option<Instant>,
}

impl AllGroups {
    pub fn new(handle: Arc<Handle>, broker_timeout: Duration) -> AllGroups {
        AllGroups {
            handle,
            broker_timeout,
            listed: BTreeMap::new(),
            unreadable: Vec::new(),
            looked_for_unreadable: None,
        }
    }

    /// Describes the `wanted` classic groups, if that is cheaper than to ask for each. The result lacks
    /// any group whose state can't be read this way.
    pub fn describe(&self, mut wanted: Vec<&Name>, deadline: Deadline) -> Descriptions {
        let in_cluster: usize = self.listed.values().sum();
        if wanted.len() <= self.listed.len() || in_cluster > wanted.len() * BYSTANDERS_PER_GROUP {
            return Descriptions::new();
        }
        let Some(all) = self.call(deadline) else { return Descriptions::new() };
        wanted.sort_unstable();
        let mut descriptions = Descriptions::new();
        for group in all.iter() {
            let state = members::state(&group.state);
            if matches!(state, GroupState::Stable | GroupState::Rebalancing)
                && let Ok(index) = wanted.binary_search_by_key(&&*group.name, |name| &***name)
            {
                descriptions.insert(wanted[index].clone(), (state, group.members()));
            }
        }
        descriptions
    }

    /// librdkafka's usual listing leaves out share and Streams groups, whose topics would then seem to
    /// have no readers. This call lists them, and describes every group that is not classic as dead.
    pub fn look_for_unreadable(&mut self, deadline: Deadline) {
        if self.looked_for_unreadable.is_some_and(|at| at.elapsed() < LOOK_FOR_UNREADABLE_EVERY) {
            return;
        }
        self.looked_for_unreadable = Some(Instant::now());
        if let Some(all) = self.call(deadline) {
            let not_classic = all.iter().filter(|group| group.state == "Dead");
            self.unreadable = not_classic.map(|group| group.name.into()).collect();
        }
    }

    fn call(&self, deadline: Deadline) -> Option<ClassicGroups> {
        let handle = Arc::clone(&self.handle);
        let limit = self.broker_timeout.min(deadline.left()) / 2;
        Background::start(move || handle.classic_groups(limit)).wait(deadline)?
    }
}
