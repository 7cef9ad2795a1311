//! Adds imported history to the history, checks it, and takes it out again. What partwise saw itself
//! stays as it is.

use std::ops::RangeBounds;

use super::History;
use super::clock::{HistoryTime, Shift, Stamp};
use super::group::GroupHistory;
use super::meter::Traffic;
use super::peaks::Day;
use super::topic::TopicHistory;
use crate::model::Name;
use crate::model::observation::{self, Sample};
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

/// End offsets, and when they were read.
#[derive(Clone, Copy)]
struct Reading<'a> {
    ends: &'a [Option<i64>],
    time: HistoryTime,
}

impl History {
    /// Returns the topics that it took in. The others are gone, or are not the topics of that name here.
    /// What earlier imports brought of the same days is replaced.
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
            forget_days(topic, past.from.day()..=past.to.day(), shift);
            add_days(topic, &imported.days, shift, past.window, policy);
            topic.chart.import(&imported.chart, shift);
            for day in &imported.days {
                let (first, last) = self.imported.unwrap_or((day.peak_at, day.peak_at));
                self.imported = Some((first.min(day.peak_at), last.max(day.peak_at)));
            }
            for group in imported.costs.keys().filter(|it| policy.sampling.includes_group(it)) {
                self.expect_reader(group, name, shift.to_history(past.time));
            }
            for (group, pauses) in
                imported.pauses.iter().filter(|(it, _)| policy.sampling.includes_group(it))
            {
                self.expect_reader(group, name, shift.to_history(past.time));
                if let Some(group) = self.groups.get_mut(group) {
                    group.import_pauses(pauses, past.time);
                }
            }
            taken.push((name, imported));
        }
        warn_of_foreign(&foreign);
        taken
    }

    /// The group is out of sight until a sample shows it, and found running if one does.
    fn expect_reader(&mut self, group: &Name, topic: &Name, now: HistoryTime) {
        let group = self.groups.entry(group.clone()).or_insert_with(|| GroupHistory {
            gone: Some(now),
            found_running: true,
            ..Default::default()
        });
        if group.read.is_none() {
            group.subscriptions.entry(topic.clone()).or_default();
        }
    }

    /// Drops the topics that only an import has shown, and whose offsets the sample refutes. Returns them.
    pub fn check_imports_live(&mut self, sample: &Sample, policy: &Policy) -> Vec<Name> {
        let time = self.clock.shift().to_history(sample.time);
        let window = policy.advice.peak_window.as_secs_f64();
        let refuted = self.drop_unsampled(|name, topic| match sample.topics.get(name) {
            Some(observation::Reading::Read(live)) => {
                !can_be_one_log(topic, Reading { ends: &live.end, time }, 0.0, window)
            }
            _ => false,
        });
        warn_of_foreign(&Vec::from_iter(&refuted));
        refuted
    }

    /// The same for a later import, which then takes their place.
    pub fn check_imports_against(&mut self, past: &Past) -> Vec<Name> {
        let shift = self.clock.shift();
        self.drop_unsampled(|name, topic| {
            past.topics.get(name).is_some_and(|new| !is_the_same(topic, new, shift, past.window))
        })
    }

    /// Leaves only what partwise saw itself. Returns how many topics had imported history.
    pub fn forget_imports(&mut self) -> usize {
        let unsampled = self.drop_unsampled(|_, _| true).len();
        let shift = self.clock.shift();
        self.imported = None;
        self.groups
            .values_mut()
            .filter_map(|it| it.usual.as_mut())
            .for_each(|it| it.forget_imported());
        let forgotten = self.topics.values_mut().map(|topic| forget_days(topic, .., shift));
        unsampled + forgotten.filter(|days| !days.is_empty()).count()
    }

    /// Drops the topics that no sample has read, if they pass the test.
    fn drop_unsampled(&mut self, is_wrong: impl Fn(&Name, &TopicHistory) -> bool) -> Vec<Name> {
        // Samples are counted from 1.
        let unsampled =
            self.topics.iter().filter(|(_, it)| it.read.is_some_and(|read| read.attempt == 0));
        let wrong = unsampled.filter(|(name, topic)| is_wrong(name, topic));
        let wrong: Vec<Name> = wrong.map(|(name, _)| name.clone()).collect();
        if wrong.is_empty() {
            return wrong;
        }
        self.topics.retain(|name, _| wrong.binary_search(name).is_err());
        self.groups.retain(|_, group| {
            if group.read.is_none() {
                group.subscriptions.retain(|name, _| wrong.binary_search(name).is_err());
            }
            group.read.is_some() || !group.subscriptions.is_empty()
        });
        if self.topics.values().all(|topic| topic.peaks.imported_days.is_empty()) {
            self.imported = None;
        }
        wrong
    }
}

fn warn_of_foreign(topics: &[&Name]) {
    if let Some(first) = topics.first() {
        tracing::warn!(
            topics = topics.len(),
            first = &***first,
            "Prometheus has other offsets for some topics, so their history is left out; check that the selector picks this cluster"
        );
    }
}

/// Returns those of the days that had been imported.
fn forget_days(topic: &mut TopicHistory, days: impl RangeBounds<i32>, shift: Shift) -> Vec<i32> {
    topic.chart.forget_imported(|time| days.contains(&shift.to_wall(time).day()));
    let gone = topic.peaks.forget_imported(days);
    topic.load.days.retain(|shape| gone.binary_search(&shape.day).is_err());
    gone
}

fn is_the_same(topic: &TopicHistory, imported: &PastTopic, shift: Shift, window: Seconds) -> bool {
    let peak = imported.days.iter().map(|day| day.peak).fold(0.0, f64::max);
    let reading = Reading { ends: &imported.ends, time: shift.to_history(imported.read) };
    can_be_one_log(topic, reading, peak, window)
}

/// Whether the earlier of the topic's end offsets and the other ones can have grown into the later.
fn can_be_one_log(topic: &TopicHistory, other: Reading, other_peak: f64, window: Seconds) -> bool {
    let Some(read) = topic.read else { return true };
    let both = topic.ends.iter().zip(other.ends);
    let ahead: f64 = both.filter_map(|(own, other)| Some((*own)? as f64 - (*other)? as f64)).sum();
    let later_by = read.time - other.time;
    // In the first minutes neither side has a peak yet.
    let rates = [topic.peaks.highest(window), topic.meter.total().rate()];
    let peak = rates.into_iter().flatten().fold(other_peak, f64::max);
    let slack = SKEW_SECONDS * peak + SKEW_MESSAGES;
    (-slack..=slack + SURGE * peak * later_by.abs()).contains(&(ahead * later_by.signum()))
}

/// A day that partwise saw a part of takes a higher peak only from the hours that it did not watch.
pub fn add_days(
    topic: &mut TopicHistory,
    days: &[PastDay],
    shift: Shift,
    window: Seconds,
    policy: &Policy,
) {
    for past in days {
        topic.load.import(past, shift, window);
        let PastDay { peak, peak_at, messages, seconds, .. } = *past;
        let (day, peak_at) = (peak_at.day(), shift.to_history(peak_at));
        let imported = Day { day, peak, peak_at, count: Traffic { messages, seconds }, window };
        match topic.peaks.recent.iter().rposition(|own| own.day == day) {
            None => topic.peaks.import_day(imported),
            Some(index) => {
                let mut own = topic.peaks.recent[index];
                if seconds < own.count.seconds + MORE_OF_A_DAY {
                    continue;
                }
                own.count = Traffic { messages: messages.max(own.count.messages), seconds };
                if own.window == window
                    && peak > SAME_PEAK * own.peak
                    && !topic.chart.was_watched(peak_at)
                {
                    (own.peak, own.peak_at) = (peak, peak_at);
                }
                topic.peaks.import_into(index, own);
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
