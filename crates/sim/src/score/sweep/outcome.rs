//! What came of following the advice, judged by the workload's true rates and costs.

use partwise_core::model::condition::{ActionKind, ConditionKind};
use partwise_core::model::policy::AdvicePolicy;

use super::operator::{Operator, Setup};
use super::verdict::{OVERLOAD, Verdict};
use super::workload::{Quirk, Workload};
use crate::group::owners;
use crate::watch::Watch;

/// A group is well if no worker is busier than this, outside bursts.
const WELL: f64 = 0.85;
/// A growth has gained a tenth if the group can take this many times the traffic that it could.
const GAINED: f64 = 1.1;
/// Where this many times the partitions would not cure a group, no growth is taken to.
const LARGEST_GROWTH: u32 = 16;

/// A question that does not apply to a workload is `None`.
#[derive(Debug, Default)]
pub struct Outcome {
    /// For an overload that consumers, partitions or a rollback can cure: whether the group is well.
    pub cured: Option<bool>,
    /// For any other overload: whether its limit or its key is named.
    pub named: Option<bool>,
    /// For a topic that was grown: whether it needed that, and gained by it.
    pub gained: Option<bool>,
    /// For a growth that gained nothing because of a limit that had not been reached: whether that is named.
    pub later_limit_named: Option<bool>,
    /// The same for a topic of one partition, whose one worker had the limit to itself. No test shows that.
    pub lone_limit_named: Option<bool>,
    pub steps: Vec<String>,
}

/// Has an operator follow the advice from the end of the workload's watch, and adds the outcome.
pub fn obey(workload: &Workload, watch: &mut Watch, verdict: &mut Verdict) {
    let mut operator = Operator::new(workload, watch);
    let before = Setup::of(workload);
    if operator.has_work() || busiest_load(workload, &before) >= OVERLOAD {
        operator.work();
    }
    let after = operator.setup;
    let mut outcome = Outcome { steps: operator.log, ..Outcome::default() };
    let is_named = names_a_cause(watch);
    let [old, new] = [&before, &after].map(|setup| busiest_load(workload, setup));

    if old >= OVERLOAD && can_be_cured(workload) {
        outcome.cured = Some(new <= WELL);
    } else if old >= OVERLOAD {
        outcome.named = Some(is_named);
    }
    if after.partitions != before.partitions {
        let without_growth = Setup { cost_factor: after.cost_factor, ..staffed(&before) };
        let gain = least_gain(workload, &without_growth, &after);
        let is_limited = gain < GAINED && workload.group.limit.is_some();
        if is_limited && !is_at_its_limit(workload, &without_growth) {
            outcome.later_limit_named = Some(is_named || new <= WELL);
        } else if is_limited && before.partitions == [1] {
            outcome.lone_limit_named = Some(is_named || new <= WELL);
        } else {
            outcome.gained = Some(gain >= GAINED && needs_partitions(workload));
        }
    }

    let failures = [
        (outcome.cured, "NOT CURED"),
        (outcome.named, "cause not named"),
        (outcome.gained, "GROWN IN VAIN"),
        (outcome.later_limit_named.or(outcome.lone_limit_named), "later limit not named"),
    ];
    for (_, failure) in failures.iter().filter(|(answer, _)| *answer == Some(false)) {
        let status = watch.timeline.review().topics[0].status;
        verdict.complaints.push(format!(
            "{failure}: from {old:.2} to {new:.2} busy, with {:?} partitions and {} members, and {status}",
            after.partitions, after.members
        ));
    }
    verdict.outcome = outcome;
}

/// By how many times the traffic that a grown topic can take has risen, for the one that gained least.
fn least_gain(workload: &Workload, before: &Setup, after: &Setup) -> f64 {
    let busiest_partition = |setup: &Setup, index: usize| {
        let partitions = setup.partitions[index];
        let share = workload.topics[index].shares(partitions).into_iter().fold(0.0, f64::max);
        share * workload.cost_with(partitions, index, setup.cost_factor)
    };
    let grown =
        (0..workload.topics.len()).filter(|it| after.partitions[*it] > before.partitions[*it]);
    let gains =
        grown.map(|index| busiest_partition(before, index) / busiest_partition(after, index));
    gains.fold(f64::INFINITY, f64::min)
}

fn names_a_cause(watch: &Watch) -> bool {
    watch.timeline.review().topics.iter().any(|topic| {
        topic.findings.iter().any(|finding| finding.kind == ConditionKind::DownstreamLimit)
            || topic.capacity.actions.iter().any(|action| action.kind == ActionKind::FixSkew)
    })
}

/// The share of its time that the busiest worker needs, outside bursts.
fn busiest_load(workload: &Workload, setup: &Setup) -> f64 {
    let workers = workload.workers(setup.partitions[0], setup.members);
    let counts: Vec<usize> = setup.partitions.iter().map(|count| *count as usize).collect();
    let hands = if workload.group.parallel { workers } else { setup.members } as usize;
    let owners = owners(&counts, hands, setup.balances_topics);
    let mut loads = vec![0.0; hands];
    for (index, (topic, owners)) in workload.topics.iter().zip(owners).enumerate() {
        let busy = topic.traffic.rate * workload.cost_with(workers, index, setup.cost_factor);
        for (share, owner) in topic.shares(setup.partitions[index]).into_iter().zip(owners) {
            loads[owner] += busy * share;
        }
    }
    loads.into_iter().fold(0.0, f64::max)
}

/// With a member for each partition.
fn staffed(setup: &Setup) -> Setup {
    Setup { members: setup.partitions.iter().sum(), balances_topics: true, ..setup.clone() }
}

/// With a member for each partition, and without the deploy that slowed it.
fn at_its_best(workload: &Workload) -> Setup {
    let setup = staffed(&Setup::of(workload));
    Setup { cost_factor: setup.cost_factor.min(1.0), ..setup }
}

fn usable_share() -> f64 {
    let advice = AdvicePolicy::default();
    advice.load_factor * advice.failure_tolerance
}

fn can_be_cured(workload: &Workload) -> bool {
    let best = at_its_best(workload);
    let partitions = best.partitions.iter().map(|count| count * LARGEST_GROWTH).collect();
    let grown = staffed(&Setup { partitions, ..best.clone() });
    [best, grown].iter().any(|setup| busiest_load(workload, setup) <= usable_share())
}

/// Neither a backfill nor a deploy that can be rolled back calls for partitions.
fn needs_partitions(workload: &Workload) -> bool {
    !matches!(workload.quirk, Quirk::Backfill | Quirk::SlowDeploy)
        || busiest_load(workload, &at_its_best(workload)) > usable_share()
}

fn is_at_its_limit(workload: &Workload, setup: &Setup) -> bool {
    let workers = f64::from(workload.workers(setup.partitions[0], setup.members));
    let unlimited = workers / (workload.group.costs[0].1 * setup.cost_factor);
    workload.group.limit.is_some_and(|limit| limit < unlimited)
}
