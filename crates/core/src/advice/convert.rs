//! The one conversion from an assessment to the review. Statuses, troubles, findings and actions are
//! all projections of its conditions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::assess::cluster::{self, ClusterRemedy};
use super::assess::{
    Acceptances, ClusterAssessment, Context, GroupAssessment, GroupLoad, Key, TopicAssessment,
};
use super::changes::changes;
use super::journal::{Dates, Journal};
use super::wording::{self, commands, explanations};
use crate::model::Name;
use crate::model::accepted::Accepted;
use crate::model::capacity::{Action, ClusterCapacity, DailyPeaks, DataLoss, Date, TopicCapacity};
use crate::model::change::USUAL_LOOK_BACK;
use crate::model::concern::Concern;
use crate::model::condition::{Condition, ConditionKind};
use crate::model::facts::LinkHealth;
use crate::model::finding::Finding;
use crate::model::policy::GroupKind;
use crate::model::policy::Policy;
use crate::model::review::{GroupReview, GroupSummary, Review, Status, TopicReview};
use crate::model::usual::UsualReview;
use crate::model::verdict::{Missed, Verdict};
use crate::model::worst::Worst;

pub struct Converter<'a> {
    context: &'a Context<'a>,
    journal: &'a Journal,
    tool_flags: String,
}

impl<'a> Converter<'a> {
    pub fn new(context: &'a Context<'a>, journal: &'a Journal) -> Converter<'a> {
        Converter { context, journal, tool_flags: commands::tool_flags(&context.policy.capacity) }
    }

    pub fn review(
        &self,
        topics: impl ExactSizeIterator<Item = (TopicAssessment<'a>, Acceptances<'a>)>,
        groups: &[GroupLoad],
        cluster: ClusterCapacity,
    ) -> Review {
        let Context { facts, policy, brokers, .. } = *self.context;
        let mut accepted = Vec::new();
        let mut topics: Vec<TopicReview> = topics
            .map(|(topic, acceptances)| self.topic(&topic, &acceptances, &mut accepted))
            .collect();
        topics.sort_by_cached_key(rank);
        let mut groups: Vec<GroupSummary> =
            groups.iter().filter(|it| !it.facts.topics.is_empty()).map(summary).collect();
        find_worst(&mut topics, &mut groups);
        if facts.sampling.stale {
            topics.iter_mut().for_each(without_present_figures);
            groups.iter_mut().for_each(|group| group.utilization = None);
        }
        let history = policy.advice.history.as_secs_f64();
        let imported = facts.imported.filter(|(_, last)| facts.time - *last <= history);
        let is_what_if = policy.what_if.is_asked();
        Review {
            time: facts.time,
            cluster_id: facts.cluster_id.clone(),
            cluster_name: policy.cluster.name.clone(),
            imported_days: imported.map(|(first, last)| [first, last].map(|time| Date(time.day()))),
            sampling: facts.sampling.clone(),
            groups_unread: facts.groups_unread,
            scope: policy.sampling.scope(),
            brokers,
            what_if: policy.what_if.clone(),
            topics,
            groups,
            cluster,
            accepted,
            changes: (!is_what_if).then(|| changes(facts, self.journal, USUAL_LOOK_BACK)),
            ..Review::default()
        }
    }

    pub fn cluster(
        &self,
        cluster: ClusterAssessment,
        remedies: &[ClusterRemedy],
    ) -> ClusterCapacity {
        let action = |remedy: &ClusterRemedy| Action {
            since: self.journal.cluster.since(None, remedy.answers),
            ..wording::cluster::action(remedy, &self.tool_flags)
        };
        ClusterCapacity {
            actions: remedies.iter().map(action).collect(),
            findings: cluster.conditions.iter().filter_map(|it| finding(None, it)).collect(),
            tool_flags: self.tool_flags.clone(),
            ..cluster.capacity
        }
    }

    /// The topic's actions and findings that are accepted go to `accepted` instead.
    fn topic(
        &self,
        topic: &TopicAssessment,
        acceptances: &Acceptances,
        accepted: &mut Vec<Accepted>,
    ) -> TopicReview {
        let demand = topic.demand;
        let dates = self.journal.dates(demand.name);
        let mut set_aside = accepted_items(demand.name, acceptances);
        let mut actions = Vec::with_capacity(topic.remedies.len());
        for remedy in &topic.remedies {
            let since = dates.page.since(remedy.group, remedy.answers);
            let action =
                Action { since, ..wording::actions::action(topic, remedy, &self.tool_flags) };
            match set_aside.get_mut(&(remedy.group.cloned(), remedy.answers)) {
                Some(item) if acceptances.covers_remedy(remedy) => item.actions.push(action),
                _ => actions.push(action),
            }
        }
        let mut findings = findings(topic);
        findings.retain(|finding| {
            match set_aside.get_mut(&(finding.group.clone(), finding.kind.about().severity)) {
                Some(item) if item.lapsed.is_none() => item.findings.push(finding.clone()),
                _ => return true,
            }
            false
        });
        accepted.extend(set_aside.into_values());

        let mut groups: Vec<GroupReview> =
            topic.groups.iter().map(|it| group(it, acceptances, &dates)).collect();
        groups.sort_by_cached_key(|group| group.labels()[0]);
        let size = topic.size.as_ref();
        let recommended = topic.recommended();
        TopicReview {
            topic: demand.name.clone(),
            worst: Worst::default(),
            status: topic.status,
            status_since: dates.status_since(None, topic.status),
            troubles: topic.troubles(),
            accepted: acceptances.for_all.iter().copied().collect(),
            headroom: topic.headroom(),
            owner: demand.rule.owner_of(demand.name),
            partitions: demand.partitions(),
            required: size.and_then(|size| size.required),
            ideal: size.and_then(|size| size.ideal),
            recommended,
            drift: recommended.map(|count| i64::from(count) - i64::from(demand.partitions())),
            recommended_producers: size.and_then(|size| size.producers),
            messages_per_second: demand.facts.rate,
            peak_messages_per_second: demand.measured_peak(),
            peak_provisional: demand.peak_is_provisional(),
            growth: demand.growth,
            skew_ratio: demand.facts.skew_ratio,
            proven_growth_ratio: size.and_then(|size| size.proven_growth),
            stale: demand.facts.stale,
            explanation: explanations::topic(topic),
            delay: topic.delay(),
            sizing: size.map(|size| size.sizing.clone()),
            groups,
            findings,
            capacity: Box::new(capacity(topic, actions)),
        }
    }
}

/// Gives each topic, each group on it and each group's summary its `worst`.
fn find_worst(topics: &mut [TopicReview], summaries: &mut [GroupSummary]) {
    topics.iter_mut().for_each(TopicReview::find_worst);
    let mut by_group = BTreeMap::new();
    for group in topics.iter().flat_map(|topic| &topic.groups) {
        let worst = by_group.entry(&group.group).or_insert(group.worst);
        *worst = group.worst.min(*worst);
    }
    for summary in summaries {
        summary.worst = by_group.get(&summary.group).copied().unwrap_or(Worst::Unknown);
    }
}

/// While the cluster does not answer, the last advice stands, and rates and lag are unknown.
fn without_present_figures(topic: &mut TopicReview) {
    topic.messages_per_second = None;
    topic.capacity.bytes_per_second = None;
    for group in &mut topic.groups {
        *group = GroupReview {
            lag: None,
            lag_seconds: None,
            lag_seconds_at_least: false,
            lag_seconds_estimated: false,
            partition_lags: Default::default(),
            expected_lag: None,
            catch_up_seconds: None,
            messages_per_second: None,
            residence_seconds: None,
            ..std::mem::take(group)
        };
    }
}

fn capacity(topic: &TopicAssessment, actions: Vec<Action>) -> TopicCapacity {
    let demand = topic.demand;
    let facts = demand.facts;
    let data_loss = |group: &GroupAssessment| {
        Some(DataLoss { group: group.name().clone(), seconds: group.loses_data_in? })
    };
    let missed = |(_, condition): (_, &Condition)| match condition {
        Condition::MissesNewPartitions(missed) => Some(Missed::clone(missed)),
        _ => None,
    };
    let resizes = demand.context.facts.resizes.get(demand.name);
    let is_recent = |it: &&Verdict| demand.context.facts.time - it.time.0 <= USUAL_LOOK_BACK;
    TopicCapacity {
        actions,
        watched_seconds: facts.watched,
        mean_messages_per_second: facts.mean_rate,
        partition_messages_per_second: topic.outlook.partition_rate,
        effective_partitions: topic.outlook.effective_partitions,
        forecast: topic.outlook.forecast,
        outgrowing: topic.outgrowth.is_some(),
        busiest_day: topic.outlook.busiest_day,
        message_size: demand.message_size(),
        keyed: demand.keyed(),
        bytes_per_second: demand.in_bytes(facts.rate),
        peak_bytes_per_second: demand.in_bytes(demand.measured_peak()),
        config: facts.config,
        disk: topic.disk,
        replication: topic.replication.clone(),
        data_loss: topic.groups.iter().filter_map(data_loss).collect(),
        missed: topic.all_conditions().filter_map(missed).collect(),
        verdicts: resizes
            .into_iter()
            .flat_map(|it| it.verdicts.iter().rev())
            .filter(is_recent)
            .cloned()
            .collect(),
        checklist: topic.checklist(),
        partition_shares: facts.shares.clone(),
        layout: facts.layout.clone(),
        chart: facts.chart.clone(),
        daily_peaks: DailyPeaks(facts.daily_peaks.clone()),
    }
}

fn group(group: &GroupAssessment, acceptances: &Acceptances, dates: &Dates) -> GroupReview {
    let subscription = &group.subscription;
    let facts = subscription.facts;
    let name = group.name();
    let topic = subscription.demand.facts;
    let troubles = group.troubles();
    let is_judged = group.status != Status::Learning;
    let stale = subscription.group.facts.stale || (topic.stale && facts.lags.is_empty());
    let last_known = if stale { dates.page.last_trouble(name) } else { None };
    let mut review = GroupReview {
        group: name.clone(),
        worst: Worst::default(),
        status: group.status,
        status_since: dates.status_since(Some(name), group.status),
        trouble_since: troubles.first().and_then(|it| dates.page.since(Some(name), (*it).into())),
        troubles,
        accepted: Vec::new(),
        headroom: group.headroom,
        members: subscription.group.facts.members,
        workers: subscription.group.facts.workers,
        lag: facts.lag,
        lag_seconds: facts.lag_seconds,
        lag_seconds_at_least: facts.lag_seconds_at_least,
        lag_seconds_estimated: facts.lag_seconds_estimated,
        max_lag_seconds: subscription.group.max_lag,
        partition_lags: facts.lags.clone(),
        expected_lag: topic
            .rate
            .zip(subscription.bounds().estimate)
            .map(|(rate, time)| rate * time),
        catch_up_seconds: facts.catch_up,
        messages_per_second: facts.rate,
        residence_seconds: facts.residence,
        recommended_consumers: group.consumers,
        required_consumers: if is_judged { subscription.required_consumers() } else { None },
        need: if is_judged { subscription.need().map(Box::new) } else { None },
        unproven_ratio: (group.status == Status::Unproven).then(|| subscription.unproven_ratio()),
        in_doubt: subscription.in_doubt(),
        stalled: facts.stall.is_some(),
        stale,
        sizes: subscription.sizes,
        processing_time: subscription.time().map(Box::new),
        earlier_processing_seconds: match group.find(ConditionKind::ConsumerSlowed) {
            Some(Condition::ConsumerSlowed(slowdown)) => Some(slowdown.before),
            _ => None,
        },
        processing_history: facts.processing_history.clone(),
        more_consumers_help: subscription.group.facts.more_consumers.help(),
        explanation: explanations::group(group),
        cause: wording::actions::cause(group).or(last_known.map(wording::changes::last_known)),
    };
    if !acceptances.named.is_empty() {
        review.accepted = review.labels();
        review.accepted.retain(|what| acceptances.covers(Some(name), *what));
    }
    review
}

fn summary(group: &GroupLoad) -> GroupSummary {
    let autoscaled = group.rule.kind() == GroupKind::Autoscaled;
    let (outlook, pauses) = (group.facts.outlook, &group.facts.pauses);
    let goes_by_habit = !pauses.is_empty() && !autoscaled && group.rule.max_pause.is_none();
    let usual = (goes_by_habit && group.facts.is_live()).then(|| {
        let explanation = wording::usual::outlook(outlook);
        Box::new(UsualReview { outlook, explanation, pauses: pauses.clone() })
    });
    GroupSummary {
        group: group.name.clone(),
        worst: Worst::default(),
        owner: group.rule.owner_of(group.name).map(Name::from),
        members: group.facts.members,
        utilization: group.utilization(),
        desired: None,
        autoscaled,
        usual,
    }
}

/// Worst first.
fn findings(topic: &TopicAssessment) -> Vec<Finding> {
    let worded = |(name, condition): (Option<&Name>, &Condition)| match condition.about().severity {
        Concern::Status(status) => Some(Finding {
            kind: condition.kind(),
            group: name.cloned(),
            message: explanations::as_finding(topic.group(name?)?, status),
        }),
        _ => finding(name, condition),
    };
    let mut findings: Vec<Finding> = topic.findings().filter_map(worded).collect();
    findings.sort_by(|a, b| (a.kind, &a.group).cmp(&(b.kind, &b.group)));
    findings
}

fn finding(group: Option<&Name>, condition: &Condition) -> Option<Finding> {
    let message = wording::conditions::words(condition, group.map_or("", |name| name)).finding?;
    Some(Finding { kind: condition.kind(), group: group.cloned(), message })
}

/// The finding that the way to the brokers rules probes out, if it does.
pub fn link_finding(link: LinkHealth, policy: &Policy) -> Option<Finding> {
    finding(None, &cluster::no_probes(link, policy)?)
}

/// An item for each concern that an entry names, still without its actions and findings.
fn accepted_items(topic: &Name, acceptances: &Acceptances) -> BTreeMap<Key, Accepted> {
    let mut items = BTreeMap::new();
    for ((group, what), acceptance) in &acceptances.named {
        let item = Accepted {
            topic: topic.clone(),
            group: group.clone(),
            what: *what,
            reason: acceptance.rule.reason.clone(),
            until: acceptance.rule.until,
            lapsed: acceptance.lapse.map(|lapse| wording::changes::lapse(*what, lapse)),
            actions: Vec::new(),
            findings: Vec::new(),
        };
        items.insert((group.clone(), *what), item);
    }
    items
}

/// Worst first: what needs work, by its worst label that is not accepted, and then by how much is at stake.
fn rank(topic: &TopicReview) -> impl Ord + use<> {
    let mut open = topic.labels().into_iter().filter(|label| !topic.accepted.contains(label));
    // What is accepted comes just before what is fine.
    let worst = open.next().unwrap_or(Concern::Status(Status::Learning));
    let groups = || topic.groups.iter().filter(|group| group.sizes);
    let most_lag = groups().filter_map(|group| group.lag).max();
    let drift = topic.drift.map_or(0, i64::unsigned_abs);
    let at_stake = match worst {
        Concern::Trouble(_) => {
            (groups().filter_map(|group| group.lag_seconds).fold(0.0, f64::max) as u64, most_lag)
        }
        Concern::Status(Status::Unproven) => {
            // In tenths, so that traffic decides between those that are as far from proven.
            let ratio = groups().filter_map(|group| group.unproven_ratio).fold(0.0, f64::max);
            ((ratio * 10.0).round() as u64, topic.sized_peak().map(|peak| peak as u64))
        }
        Concern::Status(status) if status.is_overload() || status == Status::Lagging => {
            (drift, most_lag)
        }
        _ => (drift, None),
    };
    (!topic.needs_work(), worst, Reverse(at_stake))
}
