//! Adds imported history to the history. What partwise saw itself stays as it is.

use super::History;
use super::chart::ChartHistory;
use super::clock::{HistoryTime, Shift, Stamp};
use super::group::GroupHistory;
use super::meter::Traffic;
use super::peaks::Day;
use super::topic::TopicHistory;
use crate::model::Name;
use crate::model::past::{Past, PastDay, PastTopic};
use crate::model::policy::Policy;
use crate::model::time::{MINUTE, Seconds};

/// Two readings of one topic's offsets may disagree by the traffic of `SKEW_SECONDS`, plus `SKEW_MESSAGES`.
const SKEW_SECONDS: Seconds = 5.0 * MINUTE;
const SKEW_MESSAGES: f64 = 1_000.0;
/// Between two readings, a topic's traffic may have been this many times its peak.
const SURGE: f64 = 4.0;
/// An import that covers no more than this of a day beyond what partwise saw adds nothing to it.
const MORE_OF_A_DAY: Seconds = 10.0 * MINUTE;
/// A factor. An imported peak within this of partwise's own may be the same one, read another way.
const SAME_PEAK: f64 = 1.05;

impl History {
    /// Returns the topics that it took in. The others are gone, or are not the topics of that name here.
    pub fn learn_past<'a>(
        &mut self,
        past: &'a Past,
        policy: &Policy,
    ) -> Vec<(&'a Name, &'a PastTopic)> {
        self.missed.0.take_if(|(from, to)| past.from <= *from && *to <= past.to);
        let shift = self.clock.shift();
        let (mut taken, mut foreign) = (Vec::new(), Vec::new());
        for (name, imported) in
            past.topics.iter().filter(|(name, _)| policy.sampling.includes_topic(name))
        {
            if !self.topics.contains_key(name) && self.clock.wall >= Some(imported.read) {
                continue;
            }
            let topic = self.topics.entry(name.clone()).or_insert_with(|| TopicHistory {
                ends: imported.ends.clone(),
                read: Some(Stamp { time: shift.to_history(imported.read), attempt: 0 }),
                ..TopicHistory::default()
            });
            if !is_the_same(topic, imported, shift, past.window) {
                foreign.push(name);
                continue;
            }
            add_days(topic, &imported.days, shift, past.window, policy);
            for day in &imported.days {
                let (first, last) = self.imported.unwrap_or((day.peak_at, day.peak_at));
                self.imported = Some((first.min(day.peak_at), last.max(day.peak_at)));
            }
            topic.chart.fill(&ChartHistory::of(&imported.chart, shift));
            for group in imported.costs.keys().filter(|group| policy.sampling.includes_group(group))
            {
                // Out of sight until a sample shows it, and found running if one does.
                let group = self.groups.entry(group.clone()).or_insert_with(|| {
                    let mut group = GroupHistory {
                        gone: Some(shift.to_history(past.time)),
                        ..Default::default()
                    };
                    group.life.found_running = true;
                    group
                });
                if group.read.is_none() {
                    group.subscriptions.entry(name.clone()).or_default();
                }
            }
            taken.push((name, imported));
        }
        if let Some(first) = foreign.first() {
            tracing::warn!(
                topics = foreign.len(),
                first = &***first,
                "Prometheus has other offsets for some topics, so their history is left out; check that the selector picks this cluster"
            );
        }
        taken
    }
}

/// Whether the earlier end offsets can have grown into the later ones.
fn is_the_same(topic: &TopicHistory, imported: &PastTopic, shift: Shift, window: Seconds) -> bool {
    let Some(read) = topic.read else { return true };
    let both = topic.ends.iter().zip(&imported.ends);
    let ahead: f64 = both.filter_map(|(own, other)| Some((*own)? as f64 - (*other)? as f64)).sum();
    let later_by = read.time - shift.to_history(imported.read);
    let peaks = imported.days.iter().map(|day| day.peak).chain(topic.peaks.highest(window));
    // In the first minutes neither side has a peak yet.
    let peak = peaks.chain(topic.meter.total().rate()).fold(0.0, f64::max);
    let slack = SKEW_SECONDS * peak + SKEW_MESSAGES;
    (-slack..=slack + SURGE * peak * later_by.abs()).contains(&(ahead * later_by.signum()))
}

pub fn add_days(
    topic: &mut TopicHistory,
    days: &[PastDay],
    shift: Shift,
    window: Seconds,
    policy: &Policy,
) {
    for &PastDay { peak, peak_at, messages, seconds } in days {
        let (day, peak_at) = (peak_at.day(), shift.to_history(peak_at));
        let imported = Day { day, peak, peak_at, count: Traffic { messages, seconds }, window };
        match topic.peaks.recent.iter().rposition(|own| own.day == day) {
            None => topic.peaks.insert(imported),
            Some(index) => {
                let mut own = topic.peaks.recent[index];
                if seconds < own.count.seconds + MORE_OF_A_DAY {
                    continue;
                }
                own.count = Traffic { messages: messages.max(own.count.messages), seconds };
                if own.window == window
                    && peak > SAME_PEAK * own.peak
                    && !topic.chart.covers(peak_at)
                {
                    (own.peak, own.peak_at) = (peak, peak_at);
                }
                topic.peaks.replace(index, own);
            }
        }
    }
    let newest = topic.peaks.recent.back().map_or(HistoryTime::default(), |day| day.peak_at);
    topic.peaks.trim(newest, policy);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::Time;

    #[test]
    fn before_there_is_a_peak_the_present_rate_says_how_far_offsets_can_have_grown() {
        let mut topic = TopicHistory {
            ends: vec![Some(100_000)],
            read: Some(Stamp { time: HistoryTime(60.0), attempt: 0 }),
            ..TopicHistory::default()
        };
        topic.meter.add(HistoryTime(60.0), Traffic { messages: 1_000.0, seconds: 10.0 }, 300.0);
        let fits = |end| {
            let past = PastTopic { ends: vec![Some(end)], read: Time(30.0), ..Default::default() };
            is_the_same(&topic, &past, Shift::default(), 300.0)
        };
        assert_eq!([97_000, 0, 200_000].map(fits), [true, false, false]);
    }
}
