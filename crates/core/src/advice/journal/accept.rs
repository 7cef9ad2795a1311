//! Applies the `[[accepted]]` entries to a topic, and sees whether they still hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::concerns::{Concerns, from_to, is_clearly_worse};
use super::{Key, Page};
use crate::model::accepted::{Accepted, AcceptedRule};
use crate::model::concern::{Concern, Trouble};
use crate::model::review::{Status, TopicReview};
use crate::model::time::Time;

/// How bad a concern was when it was accepted.
#[derive(Debug, Clone, PartialEq)]
pub struct Baseline {
    /// The entry's date and reason. Changing either accepts things anew, as they then are.
    pub until: i32,
    pub reason: String,
    pub level: Option<f64>,
    /// The level at which it was clearly worse. It stays lapsed, so that its ticket does not flap.
    pub exceeded: Option<f64>,
}

impl Baseline {
    fn is_of(&self, rule: &AcceptedRule) -> bool {
        self.until == rule.until.0 && self.reason == rule.reason
    }
}

/// Moves the actions and findings that are accepted out of the topic, and returns them.
pub fn apply(
    topic: &mut TopicReview,
    mut concerns: Concerns,
    page: &mut Arc<Page>,
    rules: &[AcceptedRule],
    now: Time,
) -> Vec<Accepted> {
    let is_kept = |baseline: &Baseline| rules.iter().any(|rule| baseline.is_of(rule));
    if !page.baselines.values().all(is_kept) {
        Arc::make_mut(page).baselines.retain(|_, baseline| is_kept(baseline));
    }
    if rules.is_empty() {
        return Vec::new();
    }
    for finding in &topic.findings {
        concerns.entry((finding.group.clone(), finding.kind.into())).or_default();
    }
    let mut found: BTreeMap<Key, Accepted> = BTreeMap::new();
    for (key, level) in &concerns {
        let names =
            |rule: &&AcceptedRule| rule.what == key.1 && rule.names(&topic.topic, key.0.as_deref());
        let Some(rule) = rules.iter().filter(names).max_by_key(|rule| rule.until.0) else {
            continue;
        };
        let accepted = Accepted {
            topic: topic.topic.clone(),
            group: key.0.clone(),
            what: key.1,
            reason: rule.reason.clone(),
            until: rule.until,
            lapsed: lapse(rule, key, *level, page, now),
            actions: Vec::new(),
            findings: Vec::new(),
        };
        found.insert(key.clone(), accepted);
    }
    add_symptoms(&mut found, &concerns, topic);
    move_out(topic, &concerns, &mut found);
    found.into_values().collect()
}

/// Why an entry no longer holds, if it doesn't.
fn lapse(
    rule: &AcceptedRule,
    key: &Key,
    level: Option<f64>,
    page: &mut Arc<Page>,
    now: Time,
) -> Option<String> {
    if rule.has_expired(now) {
        return Some("its date has passed".to_owned());
    }
    let known = page.baselines.get(key).filter(|baseline| baseline.is_of(rule));
    let then = known.and_then(|baseline| baseline.level).or(level);
    let worse = level.filter(|now| then.is_some_and(|then| is_clearly_worse(key.1, *now, then)));
    let exceeded = known.and_then(|baseline| baseline.exceeded).or(worse);
    if known.is_none_or(|baseline| (baseline.level, baseline.exceeded) != (then, exceeded)) {
        let (until, reason) = (rule.until.0, rule.reason.clone());
        let baseline = Baseline { until, reason, level: then, exceeded };
        Arc::make_mut(page).baselines.insert(key.clone(), baseline);
    }
    Some(format!("it got clearly worse: {}", from_to(key.1, then?, exceeded?)))
}

/// Whoever accepts too few partitions expects the lag that comes of them, short of a broken promise.
fn add_symptoms(found: &mut BTreeMap<Key, Accepted>, concerns: &Concerns, topic: &TopicReview) {
    let promising = topic.groups.iter().filter(|group| group.max_lag_seconds.is_some());
    let promising: BTreeSet<_> = promising.map(|group| Some(&group.group)).collect();
    let causes: Vec<Accepted> = found.values().filter(|it| it.lapsed.is_none()).cloned().collect();
    for cause in causes {
        for group in [cause.group.clone(), None] {
            let of_group = concerns.range((group.clone(), Concern::WORST)..);
            for (key, _) in of_group.take_while(|(key, _)| key.0 == group) {
                let is_theirs = group == cause.group || matches!(key.1, Concern::Finding(_));
                let is_expected_lag = key.1 == Trouble::FarBehind.into()
                    && matches!(cause.what, Concern::Status(status) if status <= Status::Lagging)
                    && !promising.contains(&group.as_ref());
                if is_theirs && (cause.what.has_symptom(key.1) || is_expected_lag) {
                    let symptom = Accepted { group: group.clone(), what: key.1, ..cause.clone() };
                    found.entry(key.clone()).or_insert(symptom);
                }
            }
        }
    }
}

fn move_out(topic: &mut TopicReview, concerns: &Concerns, found: &mut BTreeMap<Key, Accepted>) {
    let holds = |key: &Key| found.get(key).is_some_and(|it| it.lapsed.is_none());
    let open: BTreeSet<Concern> =
        concerns.keys().filter(|key| !holds(key)).map(|key| key.1).collect();
    let accepted: BTreeSet<Concern> = concerns.keys().map(|key| key.1).collect();
    topic.accepted = accepted.difference(&open).copied().collect();
    for group in &mut topic.groups {
        let name = Some(group.group.clone());
        group.accepted = group.labels();
        group.accepted.retain(|what| holds(&(name.clone(), *what)));
    }
    for action in std::mem::take(&mut topic.capacity.actions) {
        // The partitions are everyone's, so they are advised while any group that lacks them has not accepted that.
        let is_shared = action.partitions.is_some() && open.contains(&action.what);
        match found.get_mut(&(action.group.clone(), action.what)) {
            Some(it) if it.lapsed.is_none() && !is_shared => it.actions.push(action),
            _ => topic.capacity.actions.push(action),
        }
    }
    for finding in std::mem::take(&mut topic.findings) {
        match found.get_mut(&(finding.group.clone(), finding.kind.into())) {
            Some(it) if it.lapsed.is_none() => it.findings.push(finding),
            _ => topic.findings.push(finding),
        }
    }
}
