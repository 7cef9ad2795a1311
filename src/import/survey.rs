//! Reads the older history at coarse steps, a piece at a time, and learns from it in order.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use partwise_core::history::past::add_days;
use partwise_core::model::Name;
use partwise_core::model::observation::Sample;
use partwise_core::model::past::PastDay;
use partwise_core::model::policy::Policy;
use partwise_core::model::time::{MINUTE, Seconds, Time};
use partwise_core::pipeline::Memory;
use partwise_sources::prometheus::api::Api;
use partwise_sources::prometheus::offsets::Offsets;

use super::backlogs::Backlogs;
use super::peaks::{DailyPeaks, Gains};
use super::summary::Summary;

/// The step is the shorter of these up to so many series, and the longer one beyond.
const STEPS: (Seconds, Seconds) = (5.0 * MINUTE, 15.0 * MINUTE);
const MANY_SERIES: usize = 5_000;

pub struct Survey<'a> {
    offsets: &'a Offsets,
    /// As the scrapes are read.
    policy: &'a Policy,
    /// The same, with the step as its interval.
    coarse: Policy,
    step: Seconds,
    /// Multiples of the step, so that a second import reads the same points. The end is left out.
    start: Time,
    next: Time,
    end: Time,
    memory: Memory,
    peaks: DailyPeaks,
    backlogs: Backlogs,
}

impl<'a> Survey<'a> {
    pub fn new(offsets: &'a Offsets, policy: &'a Policy, (from, to): (Time, Time)) -> Survey<'a> {
        let step = if offsets.series <= MANY_SERIES { STEPS.0 } else { STEPS.1 };
        let mut coarse = policy.clone();
        coarse.sampling.interval = Duration::from_secs_f64(step);
        let (start, end) =
            (Time((from.0 / step).ceil() * step), Time((to.0 / step).floor() * step));
        let (memory, peaks, backlogs) = Default::default();
        Survey { offsets, policy, coarse, step, start, next: start, end, memory, peaks, backlogs }
    }

    /// From here on, every scrape is to be read. A step lies between this and the last coarse sample,
    /// whose offsets are older than its time, so that no rate is taken across the two.
    pub fn end(&self) -> Time {
        if self.end > self.start { self.end } else { Time::default() }
    }

    /// Reads one piece, and returns the share that has been read. `None` once all has been.
    pub fn read_next(&mut self, api: &mut Api, summary: &mut Summary) -> Result<Option<f64>> {
        if self.next >= self.end {
            return Ok(None);
        }
        let (from, step) = (self.next, self.step);
        let to = self.end.min(from + self.offsets.piece(step));
        let window = self.policy.advice.peak_window.as_secs_f64();
        let range = self.offsets.rate_range(window);
        // A peak that began before the scrapes are read whole ends a window after that.
        let rates_to = if to < self.end { to } else { to + window };
        let margin = (range / step).ceil() * step + step;
        let first = self.start.max(from - margin);
        let samples: Vec<Sample> = self.offsets.coarse(api, first, to + margin, step)?.collect();
        if !samples.is_empty() {
            let rate_step = self.offsets.rate_step(window);
            let rates = self.offsets.rates(api, from + rate_step, rates_to, window)?;
            let gains = Gains::new(&samples, first, step);
            self.peaks.add(rates, &gains, (range, rate_step), to);
            let samples: Vec<_> =
                samples.into_iter().filter(|s| (from..to).contains(&s.time)).collect();
            self.backlogs.read(
                api,
                self.offsets,
                self.policy,
                &samples,
                (self.start, self.end),
                summary,
            )?;
            for sample in &samples {
                summary.saw(sample.time);
                self.learn(sample);
            }
        }
        self.next = to;
        Ok(Some((to - self.start) / (self.end - self.start)))
    }

    fn learn(&mut self, sample: &Sample) {
        let Memory { history, estimator, .. } = &mut self.memory;
        history
            .learn_sample(sample, &self.coarse, &mut |read| estimator.learn_group_coarsely(read));
        estimator.end_sample(history);
        self.backlogs.hand_over(sample.time + self.step, estimator, history);
    }

    /// What has been learnt, and each topic's days.
    pub fn finish(mut self) -> (Memory, BTreeMap<Name, Vec<PastDay>>) {
        let (days, window) = (self.peaks.finish(), self.policy.advice.peak_window.as_secs_f64());
        let shift = self.memory.history.clock.shift();
        for (name, topic) in &mut self.memory.history.topics {
            // Coarse samples are too far apart, and too loosely dated, to give peaks.
            topic.peaks = Default::default();
            (topic.spike, topic.read_whole) = (0.0, None);
            add_days(topic, days.get(name).map_or(&[], Vec::as_slice), shift, window, self.policy);
        }
        self.memory.estimator.forget_workers();
        (self.memory, days)
    }
}
