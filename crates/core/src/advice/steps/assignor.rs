//! Says where a step's count of consumers needs another assignor.
//!
//! The range assignor, the default of most clients, deals out each topic by itself. So it leaves idle the
//! members beyond the partitions of the widest topic, however much the others have.

use std::collections::BTreeMap;

use crate::advice::assess::Context;
use crate::model::Name;
use crate::model::step::{Step, StepKind};

const DETAIL: &str = "Give it an assignor that balances over all its topics, such as cooperative-sticky. \
                      The range assignor would leave some of the consumers idle.";

/// The partitions of each group's widest topic. It is found once, as a group may read thousands.
pub type Widest = BTreeMap<Name, Option<u32>>;

pub fn add(steps: &mut [Step], widest: &mut Widest, context: &Context) {
    // The topics that the steps so far have grown, and to what count.
    let mut grown: Option<(Vec<Name>, u32)> = None;
    for step in steps {
        if step.kind == StepKind::GrowTopics {
            grown = step.partitions.map(|count| (step.topics.clone(), count));
        }
        let Some((name, consumers)) = step.group.as_ref().zip(step.consumers) else { continue };
        let Some(group) = context.facts.groups.get(name) else { continue };
        let partitions = |topic: &Name| Some(context.facts.topics.get(topic)?.partitions);
        let today = *widest
            .entry(name.clone())
            .or_insert_with(|| group.topics.keys().filter_map(partitions).max());
        let after_growth = grown
            .as_ref()
            .filter(|(topics, _)| topics.iter().any(|topic| group.topics.contains_key(topic)))
            .map(|(_, count)| *count);
        let is_beyond_the_widest = today.max(after_growth) < Some(consumers);
        if is_beyond_the_widest && group.topics.len() > 1 && group.can_part_its_topics() {
            step.balance_topics = true;
            let before = step.detail.take().map(|detail| detail + " ");
            step.detail = Some(before.unwrap_or_default() + DETAIL);
        }
    }
}
