//! A verdict in sentences.

use crate::model::units::{counted, duration, joined, number};
use crate::model::verdict::{Effect, Figures, Outcome, Skipped, Verdict};

/// A summary speaks of so many groups, the worst first. The JSON has them all.
const MOST_GROUPS: usize = 3;
/// A time for a message that has risen by this factor with more members points to a shared limit.
const SLOWER: f64 = 1.2;

pub fn summary(verdict: &Verdict) -> String {
    let Verdict { topic, from, to, .. } = verdict;
    let change = match &verdict.group {
        Some(group) => format!("{group} went from {from} to {}", counted(*to, "member")),
        None => format!("{topic} grew from {from} to {to} partitions"),
    };
    let outcome = match verdict.outcome {
        Outcome::Skipped => "and messages were skipped",
        Outcome::MayHaveSkipped => "and messages may have been skipped",
        Outcome::Settling => "and that is settling",
        Outcome::Worse => "and things got worse",
        Outcome::DidNotHelp => "and it did not help",
        Outcome::NotEnough => "which helped, but not enough",
        Outcome::Worked => "and it worked",
        Outcome::KeepsUp => "and nothing falls behind",
    };
    let mut sentences = vec![format!("{change}, {outcome}.")];
    sentences.extend(verdict.skipped.iter().take(MOST_GROUPS).map(Skipped::to_string));
    let effects = verdict.groups.iter().filter_map(|it| effect(it, verdict.group.is_none()));
    sentences.extend(effects.take(MOST_GROUPS));
    sentences.join(" ")
}

fn effect(Effect { group, outcome, before, after }: &Effect, grew: bool) -> Option<String> {
    let after = after.as_ref()?;
    let mut text = format!(
        "{group} gets through {} messages a second with {} (before: {} with {}), and its lag is {} \
         (before: {}).",
        number(after.messages_per_second),
        counted(after.members, "member"),
        number(before.messages_per_second),
        before.members,
        number(after.lag as f64),
        number(before.lag as f64),
    );
    if *outcome == Outcome::DidNotHelp {
        text += &why_not(before, after, grew);
    }
    Some(text)
}

fn why_not(before: &Figures, after: &Figures, grew: bool) -> String {
    if after.members <= before.members {
        let partitions = if grew { ", and partitions alone add no speed" } else { "" };
        return format!(" It has no more members than before{partitions}.");
    }
    match before.processing_seconds.zip(after.processing_seconds) {
        Some((old, new)) if new > SLOWER * old => format!(
            " A message now takes {} in place of {}, so its members wait for something that they \
             share, such as a lock, a pool or a rate limit.",
            duration(new),
            duration(old)
        ),
        _ => " Its members may share a limit, or one key may have most of the work.".to_owned(),
    }
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ranges = self.partitions.iter().map(|range| {
            format!("0 to {} of partition {}", range.before_offset - 1, range.partition)
        });
        let ranges = joined(&ranges.collect::<Vec<_>>());
        if self.certain {
            let least = counted(self.unowned_messages(), "message");
            write!(f, "{} skipped at least {least}, among offsets {ranges}.", self.group)
        } else {
            write!(
                f,
                "{} may have skipped up to {}: offsets {ranges}. It did, unless its \
                 auto.offset.reset is earliest or by_duration.",
                self.group,
                counted(self.messages(), "message")
            )
        }
    }
}
