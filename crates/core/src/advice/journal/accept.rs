//! Applies the `[[accepted]]` entries to a topic, and sees whether they still hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::concerns::{Concerns, is_clearly_worse};
use super::{Key, Page};
use crate::advice::assess::{Acceptance, Acceptances, Lapse, TopicAssessment};
use crate::model::accepted::AcceptedRule;
use crate::model::concern::Concern;
use crate::model::policy::Policy;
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

pub fn apply<'a>(
    topic: &TopicAssessment,
    mut concerns: Concerns,
    page: &mut Arc<Page>,
    policy: &'a Policy,
    now: Time,
) -> Acceptances<'a> {
    let rules = policy.accepted.matching(topic.demand.name);
    let is_kept = |baseline: &Baseline| rules.iter().any(|rule| baseline.is_of(rule));
    if !page.baselines.values().all(is_kept) {
        Arc::make_mut(page).baselines.retain(|_, baseline| is_kept(baseline));
    }
    if rules.is_empty() {
        return Acceptances::default();
    }
    for (group, condition) in topic.findings() {
        concerns.entry((group.cloned(), condition.about().severity)).or_default();
    }
    let mut named = BTreeMap::new();
    for (key, level) in &concerns {
        let names = |rule: &&AcceptedRule| rule.what == key.1 && rule.is_for(key.0.as_deref());
        if let Some(rule) = rules.iter().copied().filter(names).max_by_key(|rule| rule.until.0) {
            named.insert(
                key.clone(),
                Acceptance { rule, lapse: lapse(rule, key, *level, page, now) },
            );
        }
    }
    add_symptoms(&mut named, &concerns, topic);

    let is_open = |key: &&Key| named.get(*key).is_none_or(|it| it.lapse.is_some());
    let open: BTreeSet<Concern> = concerns.keys().filter(is_open).map(|key| key.1).collect();
    let for_all = concerns.keys().map(|key| key.1).filter(|what| !open.contains(what)).collect();
    Acceptances { named, for_all }
}

/// Why an entry no longer holds, if it doesn't. The first level that is seen under it is its baseline.
fn lapse(
    rule: &AcceptedRule,
    key: &Key,
    level: Option<f64>,
    page: &mut Arc<Page>,
    now: Time,
) -> Option<Lapse> {
    if rule.has_expired(now) {
        return Some(Lapse::Expired);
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
    Some(Lapse::Worse { then: then?, now: exceeded? })
}

/// Whoever accepts a concern also accepts what it explains: in the same group, and among the topic's
/// own findings.
fn add_symptoms(
    named: &mut BTreeMap<Key, Acceptance>,
    concerns: &Concerns,
    topic: &TopicAssessment,
) {
    let causes = named.iter().filter(|(_, acceptance)| acceptance.lapse.is_none());
    let causes: Vec<(Key, Acceptance)> = causes.map(|(key, it)| (key.clone(), *it)).collect();
    for ((name, cause), acceptance) in causes {
        let group = name.as_ref().and_then(|name| topic.group(name));
        let of_group = group.iter().flat_map(|it| &it.conditions).map(|it| (name.clone(), it));
        let of_topic = topic.conditions.iter().map(|(group, it)| (group.cloned(), it));
        for (whose, condition) in of_group.chain(of_topic) {
            let key = (whose, condition.about().severity);
            if cause.explains(condition.kind()) && concerns.contains_key(&key) {
                named.entry(key).or_insert(acceptance);
            }
        }
    }
}
