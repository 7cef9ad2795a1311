//! Says where a step's count of consumers needs another assignor.
//!
//! The range assignor, the default of most clients, deals out each topic by itself. So it leaves idle the
//! members beyond the partitions of the widest topic, however much the others have.

use crate::advice::assess::Context;
use crate::model::Name;
use crate::model::step::{Step, StepKind};

const DETAIL: &str = "Give it an assignor that balances over all its topics, such as cooperative-sticky. \
                      The range assignor would leave some of the consumers idle.";

pub fn add(steps: &mut [Step], context: &Context) {
    // The topics that the steps so far have grown, and to what count.
    let mut grown: Option<(Vec<Name>, u32)> = None;
    for step in steps {
        if step.kind == StepKind::GrowTopics {
            grown = step.partitions.map(|count| (step.topics.clone(), count));
        }
        let group = step.group.as_ref().and_then(|name| context.facts.groups.get(name));
        let Some((group, consumers)) = group.zip(step.consumers) else { continue };
        let partitions = |topic: &Name| match &grown {
            Some((topics, count)) if topics.contains(topic) => Some(*count),
            _ => Some(context.facts.topics.get(topic)?.partitions),
        };
        let is_beyond_the_widest =
            group.topics.keys().filter_map(partitions).max() < Some(consumers);
        if is_beyond_the_widest && group.topics.len() > 1 && group.can_part_its_topics() {
            step.balance_topics = true;
            let before = step.detail.take().map(|detail| detail + " ");
            step.detail = Some(before.unwrap_or_default() + DETAIL);
        }
    }
}
