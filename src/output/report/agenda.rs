//! What is accepted and what has changed, in the order and words of every report.

use std::borrow::Cow;

use partwise_core::model::Name;
use partwise_core::model::accepted::Accepted;
use partwise_core::model::change::{Change, Changes};
use partwise_core::model::concern::Concern;
use partwise_core::model::review::Review;
use partwise_core::model::time::Timestamp;
use partwise_core::model::verdict::Verdict;

/// An imported review is made once, so it can't know since when anything has held.
pub(super) fn known_since(review: &Review, since: Option<Timestamp>) -> Option<Timestamp> {
    since.filter(|_| review.imported.is_none())
}

/// A line of a list: what it is about, and what there is to say. No topic is the cluster.
#[derive(serde::Serialize)]
pub(super) struct Item<'a> {
    pub topic: Option<&'a str>,
    pub group: Option<&'a str>,
    pub text: Cow<'a, str>,
}

impl Item<'_> {
    pub fn subject(&self) -> &str {
        self.topic.unwrap_or("Cluster")
    }
}

/// How a report writes the name of a status, a trouble or a finding.
pub(super) type Naming = fn(&str) -> String;

/// `stalled (billing)`.
fn titled(what: Concern, group: Option<&Name>, naming: Naming) -> String {
    naming(what.into_str()) + &group.map(|group| format!(" ({group})")).unwrap_or_default()
}

/// What is accepted. Entries that have lapsed come first, since someone must decide again.
pub(super) fn accepted<'a>(review: &'a Review, naming: Naming) -> Vec<Item<'a>> {
    let mut all: Vec<&Accepted> = review.accepted.iter().collect();
    all.sort_by_key(|it| (it.lapsed.is_none(), it.until.0));
    let item = |it: &'a Accepted| {
        let (what, reason) = (titled(it.what, it.group.as_ref(), naming), &it.reason);
        let mut text = match &it.lapsed {
            Some(why) => {
                format!(
                    "{what} was accepted until {}, and has lapsed, as {why}. The reason was: {reason}",
                    it.until
                )
            }
            None => format!("{what}, until {}: {reason}", it.until),
        };
        text.truncate(text.trim_end_matches(['.', ' ']).len());
        text.extend(it.actions.iter().map(|action| format!(". Put off: {}", action.summary)));
        Item { topic: Some(&it.topic), group: it.group.as_deref(), text: (text + ".").into() }
    };
    all.into_iter().map(item).collect()
}

/// What the changes are counted from.
pub(super) fn changes_lead(changes: &Changes) -> String {
    if changes.too_early {
        return "Changes are listed once partwise has watched for 15 minutes.".to_owned();
    }
    let lead = match changes.items.is_empty() && changes.verdicts.is_empty() {
        true => format!("Nothing has changed since {}", changes.since),
        false => format!("Since {}", changes.since),
    };
    lead + if changes.cut_short { ", where the record begins." } else { "." }
}

/// What has changed, under `Verdicts`, `New`, `Worse`, `Better` and `Done`.
pub(super) fn changes<'a>(
    changes: &'a Changes,
    naming: Naming,
) -> Vec<(&'static str, Vec<Item<'a>>)> {
    let item = |it: &'a Change| {
        let detail = it.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        let text =
            format!("{}, at {}{detail}.", titled(it.what, it.group.as_ref(), naming), it.time);
        Item { topic: it.topic.as_deref(), group: it.group.as_deref(), text: text.into() }
    };
    let kinds = changes.items.chunk_by(|a, b| a.kind == b.kind);
    let kinds = kinds.map(|like| (like[0].kind.into_str(), like.iter().map(item).collect()));
    let judged = |it: &'a Verdict| Item {
        topic: Some(&it.topic),
        group: it.group.as_deref(),
        text: verdict(it).into(),
    };
    let verdicts: Vec<Item> = changes.verdicts.iter().map(judged).collect();
    (!verdicts.is_empty()).then_some(("verdicts", verdicts)).into_iter().chain(kinds).collect()
}

pub(super) fn verdict(verdict: &Verdict) -> String {
    format!("At {}, {}", verdict.time, verdict.summary)
}
