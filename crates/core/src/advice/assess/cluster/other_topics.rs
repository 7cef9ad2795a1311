//! The health of the internal and the excluded topics, which have no review of their own.

use crate::advice::assess::{Context, replication};
use crate::model::condition::Condition;
use crate::model::replicas::UnhealthyPartitions;

/// The counts are `None` while there are no such topics, or where a service hides its brokers.
pub fn assess(context: &Context) -> (Option<UnhealthyPartitions>, Vec<Condition>) {
    let mut counts: Option<UnhealthyPartitions> = None;
    let mut offline = Vec::new();
    let mut under_replicated = Vec::new();
    for (name, layout) in context.facts.replicas.other_layouts() {
        let Some(found) = replication::of_layout(name, layout, None, context) else { continue };
        let counts = counts.get_or_insert_default();
        counts.offline += found.offline;
        counts.under_replicated += found.under_replicated;
        counts.non_preferred_leaders += found.non_preferred_leaders;
        if found.offline > 0 {
            offline.push(name.clone());
        }
        if found.under_replicated > 0 {
            under_replicated.push(name.clone());
        }
    }
    let mut conditions = Vec::new();
    if !offline.is_empty() {
        conditions.push(Condition::OtherTopicsOffline { topics: offline.into() });
    }
    if !under_replicated.is_empty() {
        conditions.push(Condition::OtherTopicsUnderReplicated { topics: under_replicated.into() });
    }
    (counts, conditions)
}
