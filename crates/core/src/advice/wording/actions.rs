//! A topic's and a group's remedies, as the actions of the review.

use super::conditions::{self, words};
use super::phrases::{needs, speed_up, why_no_more, would_do};
use super::shortage::Shortage;
use super::{cautions, commands, explanations, growth};
use crate::advice::assess::remedy::{Cap, Cure, Plan, Remedy};
use crate::advice::assess::{Demand, GroupAssessment, LoadTest, TopicAssessment};
use crate::model::capacity::Action;
use crate::model::concern::Trouble;
use crate::model::condition::{Condition, ConditionKind};
use crate::model::disk::Limit;
use crate::model::evidence::Skew;
use crate::model::policy::Manager;
use crate::model::review::Status;
use crate::model::step::{Step, StepKind, Until};
use crate::model::units::{counted, duration, number, percent};

/// `tool_flags` say how Kafka's tools reach the cluster.
pub fn action(topic: &TopicAssessment, remedy: &Remedy, tool_flags: &str) -> Action {
    let demand = topic.demand;
    let group = remedy.group.and_then(|name| topic.group(name));
    let plain = in_its_own_words(remedy, group);
    let now = demand.partitions();
    match (&remedy.plan, group) {
        (Plan::RaiseRetention(limit), _) => raise_retention(demand, *limit, tool_flags, plain),
        (Plan::Grow(plan), _) => growth::now(topic, group, plan, plain),
        (Plan::GrowAsImposed(enlargement), _) => growth::as_imposed(topic, enlargement, plain),
        (Plan::GrowAhead(outgrowth, enlargement), _) => {
            growth::ahead(topic, outgrowth, enlargement, plain)
        }
        (Plan::PrepareOtherwise(outgrowth, cap), _) => growth::otherwise(outgrowth, *cap, plain),
        (Plan::MoveTraffic, _) => {
            let summary =
                format!("Move traffic off the topic, or let it have more than {now} partitions");
            Action { summary, ..plain }
        }
        (Plan::Shrink(to), _) => {
            let summary =
                format!("Plan a new topic of {} in place of {now}", counted(*to, "partition"));
            Action { summary, ..plain }
        }
        (Plan::Restart, Some(group)) => restart(group, plain),
        (Plan::CatchUp, Some(group)) => catch_up(topic, group, plain),
        (Plan::AddConsumers(cure), Some(group)) => add_consumers(group, *cure, plain),
        (Plan::AddConsumersOnceGrown, Some(group)) => {
            let count = group.consumers.unwrap_or(0);
            let summary = format!("{}. Run {count} once the topic has grown", needs(group));
            Action { summary, ..with_consumers(group, plain) }
        }
        (Plan::SpeedUp(cure, cap), Some(group)) => make_faster(group, *cure, *cap, plain),
        (Plan::SpreadKeys(cure), Some(group)) => spread_keys(group, *cure, plain),
        (Plan::Investigate, Some(group)) => {
            let is_rebalancing = group.find(ConditionKind::Rebalancing).is_some();
            let what = if is_rebalancing { "keeps rebalancing" } else { "lags" };
            Action { summary: format!("Find out why {} {what}", group.name()), ..plain }
        }
        (Plan::Test(test), Some(group)) => load_test(group, &remedy.condition, *test, plain),
        (Plan::Plain, _) | (_, None) => plain,
    }
}

/// The action as its condition words it, without what its plan adds.
fn in_its_own_words(remedy: &Remedy, group: Option<&GroupAssessment>) -> Action {
    let own_words = words(&remedy.condition, remedy.group.map_or("", |name| name));
    let mut action = Action {
        group: remedy.group.cloned(),
        summary: own_words.todo.or(own_words.finding.clone()).unwrap_or_default(),
        reason: own_words.finding,
        partitions: remedy.partitions(),
        ..Action::new(remedy.kind, remedy.urgency, remedy.answers)
    };
    if let Some(group) = group.filter(|_| action.reason.is_none()) {
        let shortage = Shortage::of(group, group.status);
        action.arithmetic = shortage.as_ref().map(Shortage::arithmetic);
        action.reason = Some(match shortage {
            Some(shortage) => shortage.plainly() + &explanations::last_rise(group),
            None => explanations::group(group),
        });
    }
    if let Condition::Skewed(skew) = &remedy.condition
        && matches!(**skew, Skew::Key { .. } | Skew::Bytes { .. })
    {
        action.cautions.push(cautions::key_order());
    }
    action
}

pub fn cause(group: &GroupAssessment) -> Option<String> {
    conditions::cause(group.cause()?, group.subscription.demand.supposed_factor.is_some())
}

/// Gives the action the group's counts.
pub(super) fn with_consumers(group: &GroupAssessment, action: Action) -> Action {
    let required_consumers = group.subscription.required_consumers();
    Action { consumers: group.consumers, required_consumers, ..action }
}

fn raise_retention(demand: &Demand, limit: Limit, tool_flags: &str, action: Action) -> Action {
    let (topic, manager) = (demand.name, demand.rule.managed_by);
    let Some(command) = commands::set_retention(tool_flags, topic, limit) else { return action };
    let until =
        Until::Retention { topic: topic.clone(), seconds: limit.seconds, bytes: limit.bytes };
    let time =
        limit.seconds.map(|seconds| format!(" to {}", duration(seconds))).unwrap_or_default();
    let detail = "That doubles it, which only buys time. See that the brokers have room for it, and halve it again \
                  once the group has caught up.";
    let step = Step {
        detail: Some(detail.into()),
        owner: demand.rule.owner_of(topic),
        topics: vec![topic.clone()],
        command: manager.is_none().then(|| command.clone()),
        change: manager.map(|manager| commands::retention_change(manager, topic, limit)),
        unmanaged_command: (manager == Some(Manager::Strimzi)).then_some(command),
        ..Step::new(StepKind::SetRetention, format!("Raise the retention of {topic}{time}"), until)
    };
    Action { command: step.command.clone(), steps: vec![step], ..action }
}

fn restart(group: &GroupAssessment, mut action: Action) -> Action {
    action.summary = format!("Get {} moving again", group.name());
    let rebalancing = group.find(ConditionKind::Rebalancing);
    if let Some(finding) = rebalancing.and_then(|it| words(it, group.name()).finding) {
        action.add_to_reason(&format!(" {finding}"));
    }
    action
}

fn catch_up(topic: &TopicAssessment, group: &GroupAssessment, mut action: Action) -> Action {
    let name = group.name();
    let max_lag = group.subscription.group.max_lag;
    let left = group.subscription.facts.catch_up.filter(|seconds| *seconds > 0.0).map(duration);
    action.summary = match (max_lag, &left) {
        (Some(promised), _) => format!("Bring the lag of {name} back under {}", duration(promised)),
        (None, Some(left)) => format!("Decide whether {name} may take {left} to catch up"),
        (None, None) => format!("Find out why {name} stays behind"),
    };
    action.add_to_reason(&format!(" {}", cause(group).unwrap_or_default()));
    if let Some(left) = left {
        action.add_to_reason(&format!(" At this pace it catches up in {left}."));
    }
    if topic.status == Status::UnderPartitioned {
        action.add_to_reason(" New partitions would not shorten this backlog.");
    } else if max_lag.is_none() {
        action.add_to_reason(" If that is normal for it, give it a max_lag.");
    }
    action
}

fn add_consumers(group: &GroupAssessment, cure: Option<Cure>, action: Action) -> Action {
    let mut action = with_consumers(group, action);
    let count = group.consumers.unwrap_or(0);
    action.summary = format!("{}. Run {count}", needs(group));
    if let Some(cure) = cure {
        action.summary += &format!(", or {}", speed_up(cure));
        action.add_to_arithmetic(&would_do(cure, "its present consumers"));
        action.processing_seconds = Some(cure.seconds);
    }
    action
}

fn make_faster(group: &GroupAssessment, cure: Cure, cap: Cap, mut action: Action) -> Action {
    let otherwise = match cap {
        Cap::GroupHasNoSay => "let it size the topic",
        Cap::MadeByStreams => "give the application more partitions and reset it",
        Cap::TopicRule => "allow the topic more partitions",
    };
    action.summary = format!("Make {} faster: {}, or {otherwise}", group.name(), speed_up(cure));
    action.add_to_reason(why_no_more(cap));
    action.add_to_arithmetic(&would_do(cure, &counted(cure.workers as u32, "partition")));
    action.required_consumers = group.subscription.required_consumers();
    action.processing_seconds = Some(cure.seconds);
    action
}

fn spread_keys(group: &GroupAssessment, cure: Option<Cure>, mut action: Action) -> Action {
    let subscription = &group.subscription;
    action.summary = format!("Spread the keys that {} reads", group.name());
    if let Some(cure) = cure {
        action.summary += &format!(", or {}", speed_up(cure));
        action.processing_seconds = Some(cure.seconds);
        action.add_to_arithmetic(&format!(
            "That partition gets {} messages a second. At {} for each, its consumer is {} busy, which leaves room for a burst.",
            number(cure.rate / cure.workers),
            duration(cure.seconds),
            percent(cure.factors.usable_share())
        ));
    }
    action.steps.push(find_the_keys(group, &action));
    let required = subscription.required_consumers();
    if required > Some(subscription.demand.partitions()) {
        action.add_to_reason(
            " Once they are spread the topic may need more partitions, so look at the advice again then."
        );
    }
    action
}

/// It is the producers that choose the keys, so the step is for the topic's owner.
fn find_the_keys(group: &GroupAssessment, action: &Action) -> Step {
    let demand = group.subscription.demand;
    let skew = match group.find(ConditionKind::Skewed) {
        Some(Condition::Skewed(skew)) => Some(**skew),
        _ => None,
    };
    let place = match skew {
        Some(Skew::Key { partition: Some(partition), .. }) => format!("partition {partition}"),
        _ => "the busiest partition".to_owned(),
    };
    let summary = format!("Find the commonest keys on {place}, and have the producers spread them");
    let detail = "To see them, run kafka-console-consumer.sh with --partition and --property print.key=true. \
                  To spread a key, send its messages under several, such as shop-7-1 to shop-7-8 in place of shop-7.";
    let (topic, group) = (demand.name.clone(), action.group.clone());
    let until =
        Until::Cleared { topic: Some(topic.clone()), group: group.clone(), what: action.what };
    Step {
        detail: Some(detail.into()),
        owner: demand.rule.owner_of(&topic),
        topics: vec![topic],
        group,
        ..Step::new(StepKind::Manual, summary, until)
    }
}

fn load_test(
    group: &GroupAssessment,
    doubt: &Condition,
    test: Option<LoadTest>,
    mut action: Action,
) -> Action {
    action.summary = match doubt {
        Condition::LikelyShort => format!("Confirm that {} is short of headroom", group.name()),
        _ => format!("Load-test {}", group.name()),
    };
    if let Some(test) = test {
        let when = if group.troubles().contains(&Trouble::FarBehind) {
            " once this backlog is gone"
        } else if test.at_peak {
            " at its peak"
        } else {
            ""
        };
        action.summary +=
            &format!("{when}: stop it for {} and let it catch up", duration(test.stop));
        action.stop_seconds = Some(test.stop);
    }
    action.summary += ", or declare its processing time";
    action
}
