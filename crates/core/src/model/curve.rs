//! A topic's arrival curve: the most messages that came within each of a few spans. It tells a short
//! burst from a load that lasts, and gives the delay that either causes.

use super::time::Seconds;

/// In multiples of `advice.peak_window`: from a minute to eight hours, by default.
pub const SPANS: [f64; 8] = [0.2, 1.0, 3.0, 6.0, 12.0, 24.0, 48.0, 96.0];
/// The places in `SPANS` of the window itself, and of the two spans between which a load must hold up
/// to be one that lasts.
pub const WINDOW: usize = 1;
const LASTS_FROM: usize = 2;
const LASTS_TO: usize = 3;
/// A rate that is at least this share of another is the same load, give or take its noise.
pub const SAME_LOAD: f64 = 0.8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Curve {
    pub window: Seconds,
    /// One count for each of `SPANS`.
    pub messages: [f64; SPANS.len()],
}

/// What a topic's recent days say of the shape of its load.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LoadShape {
    /// The most that came at any time.
    pub highest: Curve,
    /// The most that came in two separate events, or on most days, or that has lasted from one day into
    /// another and is still there.
    pub recurring: Curve,
    /// The messages a second that have held up until now. Unknown until a window has been watched.
    pub present: Option<f64>,
}

impl Curve {
    /// The highest mean over a window.
    pub fn peak(&self) -> f64 {
        self.messages[WINDOW] / self.window
    }

    /// The highest rate that holds up. A burst adds as much to both spans, so it has no part in this.
    fn lasting_rate(&self) -> f64 {
        let messages = self.messages[LASTS_TO] - self.messages[LASTS_FROM];
        let rate = messages.max(0.0) / ((SPANS[LASTS_TO] - SPANS[LASTS_FROM]) * self.window);
        if rate >= SAME_LOAD * self.peak() { self.peak() } else { rate }
    }

    /// The rate to size consumers for, if they are to use `usable` of their time for it. A load that
    /// lasts needs that headroom. A burst may use it up, so long as no message waits beyond `tolerated`.
    pub fn rate_to_size_for(&self, tolerated: Seconds, usable: f64) -> f64 {
        let pace = self.corners().map(|(span, messages)| messages / (span + tolerated));
        self.lasting_rate().max(usable * pace.fold(0.0, f64::max))
    }

    /// The longest that a message waits in a queue which gets through so many a second.
    pub fn delay(&self, pace: f64) -> Seconds {
        self.corners().map(|(span, messages)| messages / pace - span).fold(0.0, f64::max)
    }

    /// Spans with their messages. A burst seldom ends just as a span does, so between two spans there is
    /// also the point at which the slopes before and after them meet.
    fn corners(&self) -> impl Iterator<Item = (Seconds, f64)> {
        let point = |at: usize| (SPANS[at] * self.window, self.messages[at]);
        let slope_up_to = move |at: usize| {
            let (from, before) = if at == 0 { (0.0, 0.0) } else { point(at - 1) };
            let (to, messages) = point(at);
            (messages - before) / (to - from)
        };
        let corner_after = move |at: usize| {
            let [before, across, after] = [at, at + 1, at + 2].map(slope_up_to);
            let (span, messages) = point(at);
            let further = (point(at + 1).0 - span) * (across - after) / (before - after);
            (before > across && across > after)
                .then_some((span + further, messages + before * further))
        };
        (0..SPANS.len()).map(point).chain((0..SPANS.len() - 2).filter_map(corner_after))
    }
}

#[cfg(test)]
impl Curve {
    /// A steady `base`, and a burst of `rate` in all for so many seconds.
    pub fn of_burst(base: f64, rate: f64, seconds: Seconds) -> Curve {
        let within = |span: f64| base * span * 300.0 + (rate - base) * seconds.min(span * 300.0);
        Curve { window: 300.0, messages: SPANS.map(within) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_of_a_burst_is_that_of_a_queue_whatever_its_length() {
        for seconds in [60.0, 120.0, 400.0, 1_300.0, 2_500.0, 10_000.0] {
            let queued = (500.0 - 100.0) * seconds;
            let delay = Curve::of_burst(20.0, 500.0, seconds).delay(100.0);
            assert!((delay - queued / 100.0).abs() < 1e-6, "{delay} for {seconds}");
        }
        assert_eq!(Curve::of_burst(20.0, 90.0, 600.0).delay(100.0), 0.0);
    }

    #[test]
    fn a_burst_is_sized_for_its_delay_and_a_lasting_load_for_its_headroom() {
        let dump = Curve::of_burst(5.0, 1_000.0, 120.0);
        for tolerated in [30.0, 900.0] {
            let pace = dump.rate_to_size_for(tolerated, 0.8) / 0.8;
            assert!((dump.delay(pace) - tolerated).abs() < 1e-6);
        }
        assert_eq!(Curve::of_burst(5.0, 100.0, 1_800.0).rate_to_size_for(900.0, 0.8), 100.0);
    }
}
