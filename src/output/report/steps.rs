//! A task's steps, in the words of every report.

use partwise_core::advice::commands::quoted;
use partwise_core::model::review::Review;
use partwise_core::model::step::{Step, StepKind, StepState, Until};
use partwise_core::model::units::{counted, duration, joined};
use serde::Serialize;

use super::tasks::Task;

/// A report on more than a few topics, or for a group's on-call, lists only a few steps.
const FEW_TOPICS: usize = 3;
const FEW_STEPS: usize = 3;

#[derive(Serialize)]
pub(super) struct StepView<'a> {
    pub number: usize,
    pub state: StepState,
    pub summary: &'a str,
    pub owner: Option<&'a str>,
    /// Its detail, and when it is done.
    pub note: String,
    pub code: Vec<Code<'a>>,
}

/// Something to paste.
#[derive(Serialize)]
pub(super) struct Code<'a> {
    /// When it applies, if not always.
    pub lead: Option<&'static str>,
    pub is_command: bool,
    pub text: &'a str,
}

/// Empty for a task whose only step says no more than its action.
pub(super) fn views<'a>(task: &Task<'a>) -> Vec<StepView<'a>> {
    let (steps, action) = (task.steps(), task.action);
    if matches!(steps[..], [only] if only.summary == action.summary && only.detail.is_none()) {
        return Vec::new();
    }
    let mut views: Vec<StepView> =
        steps.into_iter().enumerate().map(|(place, step)| view(place + 1, step)).collect();
    // The steps may be those of several actions, each of which has a next one.
    for later in views.iter_mut().filter(|view| view.state == StepState::Next).skip(1) {
        later.state = StepState::Waiting;
    }
    views
}

/// A sentence on what the steps do to the applications, which the action's summary does not show.
pub(super) fn disruption(task: &Task) -> Option<&'static str> {
    let has = |kind| task.action.steps.iter().any(|step| step.kind == kind);
    if has(StepKind::CreateTopic) {
        Some(
            "This takes a new topic. The producers and groups are stopped, the records are copied, and each application is pointed at the new topic.",
        )
    } else if has(StepKind::StopProducers) {
        Some("The topic's producers and groups must be stopped for this.")
    } else {
        None
    }
}

/// `Next is step 2 of 8: Stop billing`.
pub(super) fn next(steps: &[StepView]) -> Option<String> {
    let next = steps.iter().find(|step| step.state == StepState::Next)?;
    Some(match (next.number, steps.len()) {
        (_, 1) => next.summary.to_owned(),
        (1, count) => format!("{count} steps, beginning with: {}", next.summary),
        (number, count) => format!("Under way. Next is step {number} of {count}: {}", next.summary),
    })
}

/// A line in place of the steps, where all of them would make the text or the Markdown too long.
pub(super) fn in_short(review: &Review, task: &Task, steps: &[StepView]) -> Option<String> {
    let topic = &*task.topic()?.topic;
    let is_named =
        !review.filter.topics.is_empty() || review.what_if.partitions.contains_key(topic);
    let is_small = review.topics.len() <= FEW_TOPICS && review.filter.groups.is_empty();
    if is_named || is_small || steps.len() <= FEW_STEPS {
        return None;
    }
    Some(format!("{}. For all of them: partwise report --topic {}", next(steps)?, quoted(topic)))
}

fn view(number: usize, step: &Step) -> StepView<'_> {
    let blocks = [
        (None, true, &step.command),
        (None, false, &step.change),
        (Some("Or, if it has no KafkaTopic:"), true, &step.unmanaged_command),
    ];
    let code = blocks.into_iter().filter_map(|(lead, is_command, text)| {
        Some(Code { lead, is_command, text: text.as_deref()? })
    });
    let sentences = step.detail.clone().into_iter().chain(done_when(&step.until));
    StepView {
        number,
        state: step.state,
        summary: &step.summary,
        owner: step.owner.as_deref(),
        note: sentences.collect::<Vec<_>>().join(" "),
        code: code.collect(),
    }
}

/// `None` where the step's summary leaves no doubt of it.
fn done_when(until: &Until) -> Option<String> {
    let condition = match until {
        Until::NoNewMessages { seconds, .. } | Until::Filled { seconds, .. } => {
            format!("no message has come for {}", duration(*seconds))
        }
        Until::NewMessages { .. } => "messages arrive".to_owned(),
        Until::Drained { .. } => "its lag is 0".to_owned(),
        Until::Members { count, seconds, .. } if *seconds > 0.0 => {
            format!("it has had {} for {}", counted(*count, "member"), duration(*seconds))
        }
        Until::Members { count, .. } => format!("it has {}", counted(*count, "member")),
        Until::Owned { topics, .. } => format!("it owns every partition of {}", joined(topics)),
        Until::Commits { .. } => "it commits".to_owned(),
        _ => return None,
    };
    Some(format!("Done when {condition}."))
}
