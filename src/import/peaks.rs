//! Reduces the server's rates to a peak for each day.
//!
//! PromQL takes an offset that dips, as a stale broker's does, for a counter that began again, and its
//! whole value for traffic. So a rate counts only where the offsets around it bear it out.

use std::collections::BTreeMap;

use partwise_core::model::Name;
use partwise_core::model::observation::{Reading, Sample};
use partwise_core::model::past::PastDay;
use partwise_core::model::time::{Seconds, Time};
use partwise_sources::prometheus::series::Series;

/// A factor. PromQL stretches a rate over its whole range, which is a little more than it has seen.
const STRETCHED: f64 = 1.25;

/// The messages that each topic gained in each step. `None` across a gap or around a dip.
pub struct Gains {
    first: Time,
    step: Seconds,
    by_topic: BTreeMap<Name, Vec<Option<f64>>>,
}

impl Gains {
    /// The samples lie at `first` and at multiples of `step` after it.
    pub fn new(samples: &[Sample], first: Time, step: Seconds) -> Gains {
        let mut by_topic: BTreeMap<Name, Vec<Option<f64>>> = BTreeMap::new();
        let mut dipped: BTreeMap<&Name, usize> = BTreeMap::new();
        for pair in samples.windows(2).filter(|pair| pair[1].time - pair[0].time < 1.5 * step) {
            let index = ((pair[0].time - first) / step).round() as usize;
            for (name, later) in &pair[1].topics {
                let (Some(Reading::Read(earlier)), Reading::Read(later)) =
                    (pair[0].topics.get(name), later)
                else {
                    continue;
                };
                let gains =
                    || earlier.end.iter().zip(&later.end).filter_map(|(a, b)| Some((*b)? - (*a)?));
                if gains().any(|gain| gain < 0) {
                    dipped.insert(name, index);
                } else if dipped.get(name).is_none_or(|at| at + 1 < index) {
                    let steps = by_topic.entry(name.clone()).or_default();
                    steps.resize(index, None);
                    steps.push(Some(gains().map(|gain| gain as f64).sum()));
                }
            }
        }
        Gains { first, step, by_topic }
    }

    /// The most messages that can have come in the `range` that ends at `time`.
    fn most(&self, steps: &[Option<f64>], time: Time, range: Seconds) -> Option<f64> {
        let index = |time: Time| (time - self.first) / self.step;
        let (from, to) = (index(time - range).floor(), index(time).floor());
        steps.get(from as usize..=to as usize).filter(|_| from >= 0.0)?.iter().copied().sum()
    }
}

#[derive(Default)]
pub struct DailyPeaks(BTreeMap<Name, Vec<PastDay>>);

impl DailyPeaks {
    /// Each rate is a mean over `range`, and they are `step` apart. Those after `counted_to` may be a
    /// peak, but their messages are counted elsewhere.
    pub fn add(
        &mut self,
        rates: Vec<(Name, Series)>,
        gains: &Gains,
        (range, step): (Seconds, Seconds),
        counted_to: Time,
    ) {
        for (name, series) in rates {
            let Some(steps) = gains.by_topic.get(&name) else { continue };
            let days = self.0.entry(name).or_default();
            for point in series.points {
                let (rate, time) = (point.value, point.time);
                let most = gains.most(steps, time, range);
                if !most.is_some_and(|most| (0.0..=most * STRETCHED).contains(&(rate * range))) {
                    continue;
                }
                if days.last().is_none_or(|day| day.peak_at.day() != time.day()) {
                    days.push(PastDay { peak: rate, peak_at: time, messages: 0.0, seconds: 0.0 });
                }
                let Some(day) = days.last_mut() else { continue };
                if rate > day.peak {
                    (day.peak, day.peak_at) = (rate, time);
                }
                if time <= counted_to {
                    (day.messages, day.seconds) = (day.messages + rate * step, day.seconds + step);
                }
            }
        }
    }

    pub fn finish(self) -> BTreeMap<Name, Vec<PastDay>> {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use partwise_core::model::observation::TopicSample;
    use partwise_sources::prometheus::series::Point;

    use super::*;

    /// Ten messages a second, with this end offset at the third of six steps, and one rate of a million.
    fn day(third: i64) -> PastDay {
        let sample = |n: i64| {
            let end = vec![Some(if n == 2 { third } else { 1_000_000_000 + 3_000 * n })];
            let topics = [("t".into(), Reading::of(TopicSample { end, ..TopicSample::default() }))];
            Sample { time: Time(300.0 * n as f64), topics: topics.into(), ..Sample::default() }
        };
        let gains = Gains::new(&(0..=6).map(sample).collect::<Vec<_>>(), Time(0.0), 300.0);
        let rate =
            |n| Point { time: Time(60.0 * f64::from(n)), value: if n == 16 { 1e6 } else { 10.0 } };
        let series = Series { points: (1..30).map(rate).collect(), ..Series::default() };
        let mut peaks = DailyPeaks::default();
        peaks.add(vec![("t".into(), series)], &gains, (330.0, 60.0), Time(1e9));
        peaks.finish()["t"][0]
    }

    #[test]
    fn a_dip_makes_no_peak_whether_or_not_a_step_falls_on_it() {
        let (unseen, seen) = (day(1_000_006_000), day(0));
        assert_eq!((unseen.peak, seen.peak), (10.0, 10.0));
        assert_eq!((unseen.seconds, unseen.messages / unseen.seconds), (23.0 * 60.0, 10.0));
    }
}
