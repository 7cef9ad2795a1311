//! Decides what the sampling loop logs: each change once, and a lasting trouble now and then.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use partwise_core::model::facts::Hindrance;
use partwise_core::model::observation::{Observation, Sample};
use partwise_core::model::review::{Review, Status};
use tracing::{debug, info, warn};

/// A trouble that lasts is mentioned again after this, for whoever reads only the end of the log.
const REMIND_AFTER: Duration = Duration::from_secs(600);
/// Troubles that keep changing are mentioned no more often than this.
const QUIET_FOR: Duration = Duration::from_secs(5);

/// Keeps one kind of warning from flooding the log.
#[derive(Debug, Default)]
pub struct LogLimiter(Option<(String, Instant)>);

impl LogLimiter {
    pub fn allows(&mut self, text: &str) -> bool {
        // Timings and ports differ between reports of the same trouble.
        let gist = text.replace(char::is_numeric, "");
        let wait = |last: &str| if last == gist { REMIND_AFTER } else { QUIET_FOR };
        let allowed = self.0.as_ref().is_none_or(|(last, at)| at.elapsed() >= wait(last));
        if allowed {
            self.0 = Some((gist, Instant::now()));
        }
        allowed
    }

    /// Notes that the trouble is over. Returns whether there was one.
    pub fn clear(&mut self) -> bool {
        self.0.take().is_some()
    }
}

#[derive(Debug, Default)]
pub struct SamplingLog {
    answered: bool,
    silence: LogLimiter,
    failed_reads: LogLimiter,
    overrun: LogLimiter,
    quota: LogLimiter,
}

impl SamplingLog {
    pub fn observed(&mut self, observation: &Observation) {
        match observation {
            Observation::Sample(sample) => self.sampled(sample),
            Observation::Silence { error, .. } => {
                if self.silence.allows(error) {
                    warn!(cause = error, "no answer from Kafka; trying again");
                }
            }
            Observation::Probe(probe) => {
                debug!(
                    group = &*probe.group,
                    topic = &*probe.topic,
                    requests = probe.requests,
                    "probed"
                );
            }
            Observation::ClientMetrics(metrics) => {
                debug!(groups = metrics.groups.len(), "read client metrics")
            }
            Observation::Past(_) => {}
        }
    }

    fn sampled(&mut self, sample: &Sample) {
        let (brokers, topics, groups) =
            (sample.brokers.len(), sample.topics.len(), sample.groups.len());
        if self.silence.clear() || !self.answered {
            info!(cluster_id = sample.cluster_id, brokers, topics, groups, "the cluster answers");
        }
        self.answered = true;
        debug!(brokers, topics, groups, seconds = sample.duration, "sampled");
        if sample.throttled > 0.0 && self.quota.allows("") {
            warn!(seconds = sample.throttled, "a quota holds requests back, so probes rest");
        }
        if let Some(first) = sample.errors.first()
            && self.failed_reads.allows(first)
        {
            warn!(errors = sample.errors.len(), first, "part of the sample is missing");
        }
    }

    pub fn overran(&mut self, took: Duration, interval: Duration) {
        if self.overrun.allows("") {
            warn!(
                "a sample took {took:.2?}, which overran sampling.interval ({interval:?}) and delays the next; \
                 lengthen the interval, or split the groups between instances"
            );
        }
    }
}

/// Logs the topics that came to need attention or ceased to, and a distance that has grown too long.
pub fn changes(before: &Review, after: &Review) {
    let too_far =
        |review: &Review| review.sampling.link.rules_out_watches == Some(Hindrance::Distance);
    if too_far(after) && !too_far(before) {
        let round_trip = after.sampling.link.round_trip;
        warn!(round_trip, "the brokers are too far away for probes");
    }
    let earlier: BTreeMap<_, _> =
        before.topics.iter().map(|topic| (&topic.topic, topic.status)).collect();
    let quiet = |status| matches!(status, Status::Learning | Status::Ok);
    for topic in &after.topics {
        let was = earlier.get(&topic.topic).copied().unwrap_or_default();
        if was != topic.status && !(quiet(was) && quiet(topic.status)) {
            let (status, explanation) = (topic.status.into_str(), &topic.explanation);
            info!(
                topic = &*topic.topic,
                status,
                was = was.into_str(),
                explanation,
                "status changed"
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_trouble_is_logged_once_and_again_if_it_returns() {
        let mut limiter = LogLimiter::default();
        assert!(limiter.allows("refused after 1ms"));
        assert!(!limiter.allows("refused after 25ms"));
        assert!(limiter.clear() && !limiter.clear());
        assert!(limiter.allows("refused after 1ms"));
    }
}
