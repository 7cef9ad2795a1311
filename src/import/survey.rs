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
use super::peaks::{DailyPeaks, Grid};
use super::summary::Summary;

const STEP: Seconds = 5.0 * MINUTE;
/// The step where there are more than [`MANY_SERIES`].
const LONG_STEP: Seconds = 15.0 * MINUTE;
const MANY_SERIES: usize = 5_000;

pub struct Survey<'a> {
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
    pub fn new(offsets: &Offsets, policy: &'a Policy, (from, to): (Time, Time)) -> Survey<'a> {
        let step = if offsets.series <= MANY_SERIES { STEP } else { LONG_STEP };
        let mut coarse = policy.clone();
        coarse.sampling.interval = Duration::from_secs_f64(step);
        let (start, end) =
            (Time((from.0 / step).ceil() * step), Time((to.0 / step).floor() * step));
        let window = policy.advice.peak_window.as_secs_f64();
        let (range, rate_step) = (offsets.rate_range(window), offsets.rate_step(window));
        let peaks = DailyPeaks::new(Grid { step, range, rate_step, counted_to: end });
        let (memory, backlogs) = Default::default();
        Survey { policy, coarse, step, start, next: start, end, memory, peaks, backlogs }
    }

    /// From here on, every scrape is to be read. A step lies between this and the last coarse sample,
    /// whose offsets are older than its time, so that no rate is taken across the two.
    pub fn end(&self) -> Time {
        if self.end > self.start { self.end } else { Time::default() }
    }

    /// Reads one piece, and returns the share that has been read. `None` once all has been.
    pub fn read_next(
        &mut self,
        api: &mut Api,
        offsets: &mut Offsets,
        summary: &mut Summary,
    ) -> Result<Option<f64>> {
        if self.next >= self.end {
            return Ok(None);
        }
        let (from, step) = (self.next, self.step);
        let to = self.end.min(from + offsets.piece(step));
        let window = self.policy.advice.peak_window.as_secs_f64();
        // A peak that began before the scrapes are read whole ends a window after that.
        let last =
            if to < self.end { to - step } else { to + (window / step).ceil() * step + step };
        let mut samples = offsets.coarse(api, from, last, step)?;
        if !samples.is_empty() {
            samples.iter().for_each(|sample| self.peaks.add_sample(sample, &self.coarse));
            // A rate is checked against the sample after it, so those of the last step wait for the next piece.
            let rates = offsets.rates(api, from - step, last - 1.0, window)?;
            self.peaks.add_rates(from - step, rates);
            let range = offsets.rate_range(window);
            summary.coarse_peaks = (range - offsets.interval > window).then_some(range);

            samples.retain(|sample| sample.time < to);
            let within = (self.start, self.end);
            self.backlogs.read(api, offsets, self.policy, &samples, within, summary)?;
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
            topic.load = Default::default();
            (topic.spike, topic.read_whole) = (0.0, None);
            let days = days.get(name).map_or(&[][..], Vec::as_slice);
            add_days(topic, days, shift, window, self.policy);
        }
        self.memory.estimator.forget_workers();
        (self.memory, days)
    }
}
