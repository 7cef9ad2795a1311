//! Reduces the server's rates to a peak for each day.
//!
//! PromQL takes an offset that dips, as a stale broker's does, for a counter that began again, and its
//! whole value for traffic. So the coarse samples go through a history, which doubts them as it does
//! live ones, and a rate counts only where the messages that the history believed bear it out.

use std::collections::{BTreeMap, VecDeque};

use partwise_core::history::History;
use partwise_core::history::clock::Shift;
use partwise_core::history::group::Activity;
use partwise_core::history::leap::Leap;
use partwise_core::history::load::LoadHistory;
use partwise_core::history::meter::Traffic;
use partwise_core::model::Name;
use partwise_core::model::observation::Sample;
use partwise_core::model::past::PastDay;
use partwise_core::model::policy::Policy;
use partwise_core::model::time::{DAY, HOUR, Seconds, Time};
use partwise_sources::prometheus::series::{Point, Series};

/// A factor. PromQL stretches a rate over its whole range, which is a little more than it has seen.
const STRETCHED: f64 = 1.25;
/// A rate that the offsets refute marks a fall. The rise that belongs to it may be too small to show
/// in a step, so rates are suspect for this long before and after.
const SUSPECT_FOR: Seconds = HOUR;

/// How the samples and the rates lie in time.
#[derive(Clone, Copy)]
pub struct Grid {
    /// Between two samples. They lie at its multiples.
    pub step: Seconds,
    /// Each rate is a mean over this long.
    pub range: Seconds,
    /// Between two rates.
    pub rate_step: Seconds,
    /// A later rate may be a peak, but its messages are counted elsewhere.
    pub counted_to: Time,
}

pub struct DailyPeaks {
    grid: Grid,
    /// It sees only the topics, and may run ahead of the import's own history.
    history: History,
    topics: BTreeMap<Name, TopicPeaks>,
}

#[derive(Default)]
struct TopicPeaks {
    /// What the history had counted at the last sample.
    counted: Traffic,
    /// The messages that it believed in each step, by the step's number. A gap has no entry.
    gains: BTreeMap<i64, f64>,
    /// Rates that were borne out. They wait until no later one can make them suspect.
    waiting: VecDeque<Point>,
    /// The last rates that have stopped waiting, over one range.
    settled: VecDeque<Point>,
    /// The times of the rates that were refuted lately.
    refuted: VecDeque<Time>,
    /// The offsets leapt, and later fell back. The rates have taken each for a burst.
    undone: Vec<Leap>,
    days: Vec<PastDay>,
    /// The shapes of the last of those days.
    load: LoadHistory,
    /// `advice.peak_window`, and the days that `advice.history` can touch.
    window: Seconds,
    recent_days: usize,
}

impl DailyPeaks {
    pub fn new(grid: Grid) -> DailyPeaks {
        DailyPeaks { grid, history: History::default(), topics: BTreeMap::new() }
    }

    /// Takes the samples in order, each before the rates that it covers. `policy` has the step as its interval.
    pub fn add_sample(&mut self, sample: &Sample, policy: &Policy) {
        let topics =
            Sample { time: sample.time, topics: sample.topics.clone(), ..Sample::default() };
        self.history.learn_sample(&topics, policy, &mut |_| Activity::default());
        let step = self.grid.step;
        let number = (sample.time.0 / step).round() as i64 - 1;
        for (name, topic) in &mut self.history.topics {
            let peaks = self.topics.entry(name.clone()).or_insert_with(|| TopicPeaks {
                window: policy.advice.peak_window.as_secs_f64(),
                recent_days: (policy.advice.history.as_secs_f64() / DAY) as usize + 2,
                ..TopicPeaks::default()
            });
            peaks.undone.extend(topic.leap.take_if(|leap| leap.is_undone).as_deref());
            let gained = topic.meter.total() - peaks.counted;
            peaks.counted = topic.meter.total();
            if (gained.seconds / step).round() == 1.0 {
                peaks.gains.insert(number, gained.messages);
            }
        }
    }

    /// Takes each topic's rates from `from` on.
    pub fn add_rates(&mut self, from: Time, rates: Vec<(Name, Series)>) {
        let first_step = ((from - self.grid.range).0 / self.grid.step).floor() as i64;
        for peaks in self.topics.values_mut() {
            peaks.gains = peaks.gains.split_off(&first_step);
        }
        for (name, series) in rates {
            if let Some(peaks) = self.topics.get_mut(&name) {
                series.points.into_iter().for_each(|rate| peaks.add(rate, self.grid));
            }
        }
    }

    pub fn finish(self) -> BTreeMap<Name, Vec<PastDay>> {
        let days = |(name, mut peaks): (Name, TopicPeaks)| {
            peaks.settle(Time(f64::INFINITY), self.grid);
            peaks.days.retain(|day| {
                let peak_at = Shift::default().to_history(day.peak_at);
                !peaks.undone.iter().any(|leap| leap.is_within(self.grid.range, peak_at))
            });
            for day in &mut peaks.days {
                day.shape = peaks.load.past_shape(day.peak_at.day(), Shift::default());
            }
            (name, peaks.days)
        };
        self.topics.into_iter().map(days).collect()
    }
}

impl TopicPeaks {
    fn add(&mut self, rate: Point, grid: Grid) {
        self.settle(rate.time - SUSPECT_FOR, grid);
        let step_of = |time: Time| (time.0 / grid.step).floor() as i64;
        let steps = step_of(rate.time - grid.range)..=step_of(rate.time);
        let most: Option<f64> = steps.map(|step| self.gains.get(&step)).sum();
        match most {
            Some(most) if (0.0..=most * STRETCHED).contains(&(rate.value * grid.range)) => {
                self.waiting.push_back(rate);
            }
            Some(_) => self.refuted.push_back(rate.time),
            None => self.note_unchecked(rate),
        }
    }

    /// A rate beside a gap never counts. If it is far above all others, it marks a fall too.
    fn note_unchecked(&mut self, rate: Point) {
        let last = self.waiting.back().or(self.settled.back());
        if last.is_some_and(|last| rate.value > 2.0 * last.value) {
            self.refuted.push_back(rate.time);
        }
    }

    /// Counts the waiting rates from before that time.
    fn settle(&mut self, before: Time, grid: Grid) {
        while let Some(rate) = self.waiting.front().copied().filter(|rate| rate.time < before) {
            self.waiting.pop_front();
            while self.refuted.front().is_some_and(|time| rate.time - *time > SUSPECT_FOR) {
                self.refuted.pop_front();
            }
            while self.settled.get(1).is_some_and(|next| rate.time - next.time >= grid.range) {
                self.settled.pop_front();
            }
            let is_suspect =
                self.refuted.front().is_some_and(|time| *time - rate.time <= SUSPECT_FOR);
            // One false rise can't be in two ranges that do not overlap.
            let earlier =
                self.settled.front().filter(|it| rate.time - it.time >= grid.range).copied();
            self.settled.push_back(rate);
            match (is_suspect, earlier) {
                (false, _) => self.count(rate, grid),
                (true, Some(earlier)) => {
                    self.count(Point { value: rate.value.min(earlier.value), ..rate }, grid)
                }
                (true, None) => {}
            }
        }
    }

    fn count(&mut self, Point { time, value: rate }: Point, grid: Grid) {
        if self.days.last().is_none_or(|day| day.peak_at.day() != time.day()) {
            self.days.push(PastDay {
                peak: rate,
                peak_at: time,
                messages: 0.0,
                seconds: 0.0,
                shape: None,
            });
        }
        let Some(day) = self.days.last_mut() else { return };
        if rate > day.peak {
            day.peak = rate;
            day.peak_at = time;
        }
        if time <= grid.counted_to {
            day.messages += rate * grid.rate_step;
            day.seconds += grid.rate_step;
            let step = Traffic { messages: rate * grid.rate_step, seconds: grid.rate_step };
            let now = Shift::default().to_history(time);
            self.load.add(step, now, time.day(), self.window, self.recent_days);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use partwise_core::model::observation::{Reading, TopicSample};

    use super::*;

    fn peak(end: impl Fn(i64, i64) -> i64, rate: impl Fn(i64) -> f64) -> f64 {
        day(end, rate).peak
    }

    /// Six hours of ten messages a second, as `end` and `rate` change them at each minute.
    fn day(end: impl Fn(i64, i64) -> i64, rate: impl Fn(i64) -> f64) -> PastDay {
        let grid = Grid { step: 300.0, range: 330.0, rate_step: 60.0, counted_to: Time(1e9) };
        let (mut peaks, mut policy) = (DailyPeaks::new(grid), Policy::default());
        policy.sampling.interval = Duration::from_secs(300);
        for minute in (0..=360).step_by(5) {
            let end = vec![Some(end(minute, 1_000_000_000 + 600 * minute))];
            let topics = [("t".into(), Reading::of(TopicSample { end, ..TopicSample::default() }))];
            let time = Time(60.0 * minute as f64);
            peaks.add_sample(
                &Sample { time, topics: topics.into_iter().collect(), ..Sample::default() },
                &policy,
            );
        }
        let points =
            (1..355).map(|minute| Point { time: Time(60.0 * minute as f64), value: rate(minute) });
        let series = Series { points: points.collect(), ..Series::default() };
        peaks.add_rates(Time(0.0), vec![("t".into(), series)]);
        peaks.finish()["t"][0]
    }

    #[test]
    fn offsets_that_come_back_after_a_dip_of_any_length_make_no_peak() {
        for minutes in [2, 6, 11, 15, 200] {
            let end = |minute, end| if (61..61 + minutes).contains(&minute) { 0 } else { end };
            let rate =
                |minute| if (61 + minutes..66 + minutes).contains(&minute) { 3e6 } else { 10.0 };
            assert_eq!(peak(end, rate), 10.0, "{minutes} minutes");
        }
    }

    #[test]
    fn a_dip_too_small_for_a_step_to_show_makes_no_peak_either() {
        let end = |minute, end| if (61..90).contains(&minute) { end - 1_200 } else { end };
        let rate = |minute| match minute {
            61..66 => 3e6,
            90..95 => 14.0,
            _ => 10.0,
        };
        assert_eq!(peak(end, rate), 10.0);
    }

    #[test]
    fn an_imported_day_tells_a_burst_from_a_load_that_lasts() {
        let end = |minute, end| if minute > 61 { end + 330_000 } else { end };
        let day = day(end, |minute| if (62..67).contains(&minute) { 1_010.0 } else { 10.0 });
        let [.., quarter, half, _, _, _, _] = day.shape.unwrap().most.map(|(messages, _)| messages);
        assert!(
            quarter > 300_000.0 && (half - quarter - 9_000.0).abs() < 900.0,
            "{quarter} {half}"
        );
    }

    #[test]
    fn a_true_burst_is_the_peak() {
        let end = |minute, end| if minute > 61 { end + 330_000 } else { end };
        assert_eq!(
            peak(end, |minute| if (62..67).contains(&minute) { 1_010.0 } else { 10.0 }),
            1_010.0
        );
    }
}
