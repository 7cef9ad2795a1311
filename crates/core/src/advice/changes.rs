//! What has changed since an earlier moment: by the journal, the verdicts and the groups' records of times.

use std::collections::BTreeSet;

use super::journal::Journal;
use super::wording;
use crate::model::change::{Change, ChangeKind, Changes};
use crate::model::condition::ConditionKind;
use crate::model::facts::Facts;
use crate::model::rise::Rise;
use crate::model::time::{Seconds, Time, Timestamp};
use crate::model::verdict::Verdict;

/// What has changed in the last so many seconds.
pub fn changes(facts: &Facts, journal: &Journal, seconds: Seconds) -> Changes {
    let all = facts.resizes.values().flat_map(|topic| &topic.verdicts);
    let mut verdicts: Vec<Verdict> =
        all.filter(|verdict| facts.time - verdict.time.0 <= seconds).cloned().collect();
    verdicts.sort_by_key(|verdict| verdict.outcome);
    let mut changes = Changes { verdicts, ..journal.changes(facts.time, seconds) };

    // The journal calls a slowdown done once it is a day old, so the record's word goes before its own.
    let slowdowns = slowdowns(facts, facts.time - seconds);
    let recorded: BTreeSet<_> =
        slowdowns.iter().map(|it| (&it.topic, &it.group, it.what)).collect();
    changes.items.retain(|it| !recorded.contains(&(&it.topic, &it.group, it.what)));
    changes.items.extend(slowdowns);
    changes.items.sort_by_key(|it| (it.kind, it.what));
    changes
}

/// The groups that take clearly longer for a message than they did `then`.
fn slowdowns(facts: &Facts, then: Time) -> Vec<Change> {
    let mut all = Vec::new();
    for (name, group) in facts.groups.iter().filter(|(_, group)| group.counts()) {
        for (topic, reader) in group.topics.iter() {
            all.extend(Rise::since(&reader.processing_history, then).map(|rise| Change {
                kind: ChangeKind::Worse,
                topic: Some(topic.clone()),
                group: Some(name.clone()),
                what: ConditionKind::ConsumerSlowed.into(),
                time: rise.first.since,
                detail: Some(wording::changes::slowdown(rise)),
            }));
        }
    }
    all
}

impl Journal {
    /// What has changed in so many seconds before `now`.
    pub fn changes(&self, now: Time, seconds: Seconds) -> Changes {
        let then = self.moment_to_compare(now, seconds);
        let since = then.min(now);
        let items = self.changes_since(then).into_iter().map(|it| Change {
            kind: it.kind,
            topic: it.topic.cloned(),
            group: it.group.cloned(),
            what: it.what,
            time: Timestamp(it.time),
            detail: it
                .difference
                .map(|difference| wording::changes::difference(it.what, difference)),
        });
        Changes {
            seconds,
            asked: false,
            since: Timestamp(since),
            cut_short: since > now - seconds,
            too_early: then > now,
            items: items.collect(),
            verdicts: Vec::new(),
        }
    }
}
