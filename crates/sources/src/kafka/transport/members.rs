//! A group's state and members, from the words in which brokers give them to any transport.

use partwise_core::model::assignment::merged;
use partwise_core::model::observation::{GroupState, Member};
use partwise_core::model::{Assigned, Name};

/// Brokers write a host as Java does, `/10.0.0.1`, and partitions in any order.
pub fn member(
    client_id: &str,
    host: &str,
    assigned: impl IntoIterator<Item = (Name, Assigned)>,
) -> Member {
    let given = |text: &str| (!text.is_empty()).then(|| Name::from(text));
    let assignment = merged(assigned);
    Member { host: given(host.trim_start_matches('/')), client_id: given(client_id), assignment }
}

/// The protocols have several names for the time between two assignments.
pub fn state(name: &str) -> GroupState {
    match name {
        "Stable" => GroupState::Stable,
        "Empty" => GroupState::Empty,
        "Dead" => GroupState::Dead,
        "" | "Unknown" => GroupState::Unknown,
        _ => GroupState::Rebalancing,
    }
}
