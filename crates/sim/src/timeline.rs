//! What the pipeline said over time, in a form that is easy to ask about and to print.

use std::fmt;
use std::sync::Arc;

use partwise_core::model::Name;
use partwise_core::model::concern::Trouble;
use partwise_core::model::condition::{ActionKind, ConditionKind};
use partwise_core::model::facts::ProcessingTime;
use partwise_core::model::review::{GroupReview, Review, Status, TopicReview};
use partwise_core::model::time::{Seconds, Time};

/// The findings that only describe how a group or a topic is set up. No alert reads them.
const NOTES: [ConditionKind; 6] = [
    ConditionKind::TooQuickToTime,
    ConditionKind::IdleMembers,
    ConditionKind::UnknownWorkers,
    ConditionKind::UnevenSpread,
    ConditionKind::SingleReplica,
    ConditionKind::StopsOnBrokerLoss,
];

/// One topic in one review, with the worst of its groups.
#[derive(Debug, Clone)]
pub struct Moment {
    /// Seconds from the start.
    pub at: Seconds,
    pub topic: Name,
    pub status: Status,
    pub recommended: Option<u32>,
    pub rate: Option<f64>,
    pub peak: Option<f64>,
    pub troubles: Vec<Trouble>,
    pub findings: Vec<ConditionKind>,
    pub actions: Vec<ActionKind>,
    pub lag: Option<u64>,
    pub stalled: bool,
    pub workers: Option<u32>,
    pub more_consumers_help: Option<bool>,
    pub processing: Option<ProcessingTime>,
}

impl Moment {
    /// The troubles, findings and actions, by name.
    fn remarks(&self) -> Vec<String> {
        let troubles = self.troubles.iter().map(Trouble::to_string);
        let findings = self.findings.iter().map(ConditionKind::to_string);
        troubles.chain(findings).chain(self.actions.iter().map(ActionKind::to_string)).collect()
    }

    /// The test for a group that can't be told from one near its limit. It is for later, and no alert reads it.
    fn is_offered_test(&self, kind: ActionKind) -> bool {
        kind == ActionKind::LoadTest && self.findings.contains(&ConditionKind::TooQuickToTime)
    }

    /// Whether the review asks anything of anybody. Each alert on a topic or a group rests on a
    /// status, a trouble, a finding or an action, so none fires unless this holds.
    pub fn asks_for_attention(&self) -> bool {
        !matches!(self.status, Status::Ok | Status::Learning)
            || self.stalled
            || !self.troubles.is_empty()
            || self.actions.iter().any(|kind| !self.is_offered_test(*kind))
            || self.findings.iter().any(|kind| !NOTES.contains(kind))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} at {:.0} s", self.status, self.remarks(), self.at)
    }
}

#[derive(Debug, Default)]
pub struct Timeline {
    start: Time,
    moments: Vec<Moment>,
    latest: Arc<Review>,
}

impl Timeline {
    pub fn new(start: Time) -> Timeline {
        Timeline { start, ..Timeline::default() }
    }

    pub fn note(&mut self, review: &Arc<Review>) {
        self.latest = review.clone();
        for topic in &review.topics {
            let group = topic.groups.first();
            self.moments.push(Moment {
                at: review.time - self.start,
                topic: topic.topic.clone(),
                status: topic.status,
                recommended: topic.recommended,
                rate: topic.messages_per_second,
                peak: topic.peak_messages_per_second,
                troubles: topic.troubles.clone(),
                findings: topic.findings.iter().map(|finding| finding.kind).collect(),
                actions: topic.capacity.actions.iter().map(|action| action.kind).collect(),
                lag: group.and_then(|group| group.lag),
                stalled: topic.groups.iter().any(|group| group.stalled),
                workers: group.and_then(|group| group.workers),
                more_consumers_help: group.and_then(|group| group.more_consumers_help),
                processing: group.and_then(|group| group.processing_time()),
            });
        }
    }

    pub fn review(&self) -> &Review {
        &self.latest
    }

    #[track_caller]
    pub fn of(&self, topic: &str) -> Course<'_> {
        let Some(last) = self.latest.topics.iter().find(|review| &*review.topic == topic) else {
            panic!("the last review has no topic {topic}");
        };
        Course { last, moments: self.moments.iter().filter(|m| &*m.topic == topic).collect() }
    }
}

/// The course of one topic. Its checks print it when they fail.
pub struct Course<'a> {
    pub last: &'a TopicReview,
    pub moments: Vec<&'a Moment>,
}

impl<'a> Course<'a> {
    pub fn since(mut self, at: Seconds) -> Self {
        self.moments.retain(|moment| moment.at >= at);
        assert!(!self.moments.is_empty(), "no review after {at} s");
        self
    }

    /// Leaves out the later reviews. `last` stays the latest.
    pub fn before(mut self, at: Seconds) -> Self {
        self.moments.retain(|moment| moment.at < at);
        assert!(!self.moments.is_empty(), "no review before {at} s");
        self
    }

    #[track_caller]
    pub fn group(&self) -> &'a GroupReview {
        self.last.groups.first().unwrap_or_else(|| panic!("no group in\n{self}"))
    }

    pub fn processing(&self) -> Option<ProcessingTime> {
        self.last.groups.first()?.processing_time()
    }

    pub fn first(&self, status: Status) -> Option<Seconds> {
        self.moments.iter().find(|moment| moment.status == status).map(|moment| moment.at)
    }

    pub fn has(&self, kind: ConditionKind) -> bool {
        self.last.findings.iter().any(|finding| finding.kind == kind)
    }

    /// How often something differs from one review to the next.
    pub fn changes<T: PartialEq>(&self, of: impl Fn(&Moment) -> T) -> usize {
        self.moments.windows(2).filter(|pair| of(pair[0]) != of(pair[1])).count()
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        let findings = self.last.findings.iter().map(|finding| &finding.message);
        let mut texts = findings.chain(self.last.groups.iter().map(|group| &group.explanation));
        self.check(texts.any(|text| text.contains(words)), &format!("the words {words:?}"))
    }

    #[track_caller]
    pub fn check(&self, holds: bool, expected: &str) -> &Self {
        assert!(holds, "expected {expected}, in\n{self}");
        self
    }

    #[track_caller]
    pub fn always(&self, expected: &str, holds: impl Fn(&Moment) -> bool) -> &Self {
        let broken = self.moments.iter().find(|moment| !holds(moment));
        assert!(broken.is_none(), "expected {expected} throughout, but saw {broken:?}, in\n{self}");
        self
    }

    #[track_caller]
    pub fn is(&self, status: Status) -> &Self {
        self.check(self.last.status == status, status.into_str())
    }

    #[track_caller]
    pub fn never(&self, status: Status) -> &Self {
        self.always(&format!("no {status}"), |moment| moment.status != status)
    }

    #[track_caller]
    pub fn finds(&self, kind: ConditionKind) -> &Self {
        self.check(self.has(kind), &format!("the finding {kind}"))
    }

    /// The first action of the last review is of this kind.
    #[track_caller]
    pub fn leads_with(&self, kind: ActionKind) -> &Self {
        let first = self.last.capacity.actions.first().map(|action| action.kind);
        self.check(first == Some(kind), &format!("the first action {kind}"))
    }

    #[track_caller]
    pub fn never_advises(&self, kind: ActionKind) -> &Self {
        self.always(&format!("no {kind}"), |moment| !moment.actions.contains(&kind))
    }

    /// No review asked anything of anybody.
    #[track_caller]
    pub fn stays_healthy(&self) -> &Self {
        self.always("nothing to attend to", |moment| !moment.asks_for_attention()).is(Status::Ok)
    }

    /// There was a bound, and every one that was ever given held.
    #[track_caller]
    pub fn bounds_hold(&self, truth: Seconds) -> &Self {
        let holds =
            |moment: &Moment| moment.processing.is_none_or(|time| contains(time, truth, truth));
        self.check(self.moments.iter().any(|moment| moment.processing.is_some()), "a bound");
        self.always(&format!("bounds around {truth}"), holds)
    }

    #[track_caller]
    pub fn estimates(&self, truth: Seconds, tolerance: f64) -> &Self {
        let error = self.processing().and_then(|time| error(time, truth));
        let expected = format!("an estimate within {tolerance} of {truth}");
        self.check(error.is_some_and(|error| error.abs() <= tolerance), &expected)
    }
}

impl fmt::Display for Course<'_> {
    /// Every change of advice, and some thirty reviews between them.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stride = self.moments.len().div_ceil(30).max(1);
        let mut before = None;
        for (index, m) in self.moments.iter().enumerate() {
            let advice = Some((m.status, m.recommended, m.remarks()));
            if advice != before || (self.moments.len() - 1 - index).is_multiple_of(stride) {
                let notes = m.remarks().join(" ");
                let (rate, peak, lag) =
                    (figure(m.rate), figure(m.peak), figure(m.lag.map(|lag| lag as f64)));
                let recommended = figure(m.recommended.map(f64::from));
                write!(
                    f,
                    "{:>8.0} s {:<17} -> {recommended:<4} rate {rate:<7} peak {peak:<7} ",
                    m.at, m.status
                )?;
                writeln!(f, "lag {lag:<8} {} {notes}", in_milliseconds(m.processing))?;
            }
            before = advice;
        }
        writeln!(f, "{}: {}", self.last.topic, self.last.explanation)
    }
}

/// Whether the bounds reach a truth that is known to lie between two values.
pub fn contains(time: ProcessingTime, low: Seconds, high: Seconds) -> bool {
    time.lower.is_none_or(|lower| lower <= high) && time.upper.is_none_or(|upper| upper >= low)
}

/// The estimate's error, as a share of the truth.
pub fn error(time: ProcessingTime, truth: Seconds) -> Option<f64> {
    Some(time.estimate? / truth - 1.0)
}

/// Four significant digits, or a dash.
pub fn figure(value: Option<f64>) -> String {
    let Some(value) = value else { return "-".into() };
    let decimals = if value.fract() == 0.0 { 0.0 } else { 3.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.max(0.0) as usize)
}

pub fn milliseconds(seconds: Option<Seconds>) -> String {
    figure(seconds.map(|seconds| seconds * 1e3))
}

pub fn in_milliseconds(time: Option<ProcessingTime>) -> String {
    let Some(time) = time else { return "unknown".into() };
    let [lower, estimate, upper] = [time.lower, time.estimate, time.upper].map(milliseconds);
    format!("{} {lower} / {estimate} / {upper} ms", time.basis)
}
