//! Logs that fill and delete segments as Kafka's do, on a disk whose last day is known.

use std::f64::consts::TAU;
use std::time::Duration;

use partwise_core::model::capacity::{SizeBasis, TopicCapacity, Urgency};
use partwise_core::model::condition::ActionKind;
use partwise_core::model::disk::{DiskOutlook, Limit, LogDir, Storage};
use partwise_core::model::observation::{
    Broker, Observation, PartitionLayout, Reading, Sample, TopicConfig, TopicSample,
};
use partwise_core::model::policy::Policy;
use partwise_core::model::review::Review;
use partwise_core::model::time::{DAY, HOUR, Seconds, Time};
use partwise_core::pipeline::Pipeline;
use partwise_core::state::testing::{bytes_of, memory_of};

/// A midnight, in UTC.
const START: Time = Time(20_000.0 * DAY);
const STEP: Seconds = 150.0;
const MESSAGE_BYTES: f64 = 250.0;
const SEGMENT_MESSAGES: f64 = 400_000.0;
/// The mean on the first day, in messages a second. The peak, at 6 in the morning, is 60% higher.
const RATE: f64 = 100.0;
const DAILY_BYTES: f64 = RATE * DAY * MESSAGE_BYTES;

/// One partition, alone on its broker. Times count from its creation.
#[derive(Clone, Copy, Default)]
struct Log {
    retention: Option<Seconds>,
    local_retention: Option<Seconds>,
    /// Its reader deletes what is this old, which moves the start and frees only whole segments.
    purged_after: Option<Seconds>,
    /// What the traffic gains each day, as a share of the first day's.
    growth: f64,
    disk_bytes: f64,
    /// From this age on, nothing is deleted.
    stuck_from: Option<Seconds>,
    /// The bytes a second with which something else fills the disk, from that age on.
    other_growth: Option<(Seconds, f64)>,
    /// partwise is restarted at this age.
    restart: Option<Seconds>,
}

impl Log {
    fn end(self, age: Seconds) -> f64 {
        // The integral of (1 + 0.6 sin(2π day)) × (1 + growth × day).
        let day = age.max(0.0) / DAY;
        let (sin, cos) = (TAU * day).sin_cos();
        let level = day + 0.6 * (1.0 - cos) / TAU;
        let gained = day * day / 2.0 + 0.6 * (sin / TAU - day * cos) / TAU;
        (RATE * DAY * (level + self.growth * gained)).floor()
    }

    /// The first offset of the segment that holds messages as old as `kept`.
    fn first(self, age: Seconds, kept: Option<Seconds>) -> f64 {
        let age = age.min(self.stuck_from.unwrap_or(age));
        kept.map_or(0.0, |kept| {
            (self.end(age - kept) / SEGMENT_MESSAGES).floor() * SEGMENT_MESSAGES
        })
    }

    fn first_on_disk(self, age: Seconds) -> f64 {
        self.first(age, self.purged_after.or(self.local_retention).or(self.retention))
    }

    fn bytes(self, age: Seconds) -> f64 {
        (self.end(age) - self.first_on_disk(age)) * MESSAGE_BYTES
    }

    fn used(self, age: Seconds) -> f64 {
        self.bytes(age) + self.other_growth.map_or(0.0, |(from, rate)| rate * (age - from).max(0.0))
    }

    fn days_until_full(self, age: Seconds) -> Option<f64> {
        let hours = (0..24 * 400).map(|hour| f64::from(hour) * HOUR);
        hours
            .into_iter()
            .find(|later| self.used(age + later) >= self.disk_bytes)
            .map(|later| later / DAY)
    }

    /// Watches it between two ages, as the daemon would. Returns a review of each hour.
    fn watch(self, from: Seconds, until: Seconds) -> Vec<Review> {
        let mut policy = Policy::default();
        policy.sampling.interval = Duration::from_secs_f64(STEP);
        let (mut pipeline, mut reviews) = (Pipeline::new(policy.clone()), Vec::new());
        for step in 0..=((until - from) / STEP) as u32 {
            let age = from + f64::from(step) * STEP;
            if self.restart == Some(age) {
                let memory = memory_of(&bytes_of(pipeline.memory())).unwrap();
                pipeline = Pipeline::resume(policy.clone(), memory);
            }
            let sample = self.sample(age, &pipeline);
            pipeline.learn(&Observation::Sample(sample));
            if step % (HOUR / STEP) as u32 == 0 {
                reviews.push(Review::clone(&pipeline.review().review));
            }
        }
        reviews
    }

    fn sample(self, age: Seconds, pipeline: &Pipeline) -> Sample {
        let (plan, offsets) = (pipeline.read_plan(), |offset: f64| vec![Some(offset as i64)]);
        let start =
            self.purged_after.map_or(self.first(age, self.retention), |kept| self.end(age - kept));
        let storage = Storage {
            segment: Limit {
                seconds: Some(7.0 * DAY),
                bytes: Some((SEGMENT_MESSAGES * MESSAGE_BYTES) as u64),
            },
            local_retention: self
                .local_retention
                .map(|seconds| Limit { seconds: Some(seconds), bytes: None }),
        };
        let config = TopicConfig {
            retention_seconds: self.retention,
            storage: Some(storage),
            ..TopicConfig::default()
        };
        let topic = TopicSample {
            end: offsets(self.end(age)),
            start: plan.start_offsets.contains("log").then(|| offsets(start)),
            local_start: plan
                .local_start_offsets
                .contains("log")
                .then(|| offsets(self.first_on_disk(age))),
            layout: Some(
                [PartitionLayout {
                    leader: Some(1),
                    replicas: vec![1].into(),
                    in_sync: vec![1].into(),
                }]
                .into(),
            ),
            config: plan.configs.contains("log").then_some(config),
            ..TopicSample::default()
        };
        let bytes = self.bytes(age);
        let dir = LogDir {
            broker: 1,
            path: "/data".into(),
            size_bytes: Some(self.disk_bytes as u64),
            free_bytes: Some((self.disk_bytes - self.used(age)) as u64),
            log_bytes: bytes as u64,
            replicas: [("log".into(), vec![(0, bytes as u64)])].into(),
        };
        Sample {
            time: START + age,
            brokers: vec![Broker { id: 1, rack: None }],
            topics: [("log".into(), Reading::of(topic))].into(),
            log_dirs: plan.log_dirs.then_some(dir).into_iter().collect(),
            ..Sample::default()
        }
    }
}

fn disk(review: &Review) -> &DiskOutlook {
    &review.cluster.brokers[0].disks[0]
}

fn capacity(review: &Review) -> &TopicCapacity {
    &review.topics[0].capacity
}

fn urgency(review: &Review) -> Option<Urgency> {
    review
        .cluster
        .actions
        .iter()
        .find(|action| action.kind == ActionKind::AddDisk)
        .map(|action| action.urgency)
}

#[track_caller]
fn assert_near(found: Option<f64>, truth: f64, tolerance: f64) {
    assert!(
        found.is_some_and(|found| (found / truth - 1.0).abs() <= tolerance),
        "{found:?} for {truth}"
    );
}

#[test]
fn a_disk_that_fills_is_dated_and_becomes_urgent_on_its_last_day() {
    for retention in [None, Some(30.0 * DAY)] {
        let log = Log { retention, disk_bytes: 12.0 * DAILY_BYTES, ..Log::default() };
        let reviews = log.watch(0.0, 11.5 * DAY);
        let second_day = &reviews[48];
        assert_near(
            disk(second_day).days_until_full,
            log.days_until_full(2.0 * DAY).unwrap(),
            0.05,
        );
        assert_eq!(urgency(second_day), Some(Urgency::BeforePeak));
        assert!(second_day.cluster.findings[0].message.contains("log adds the most"));
        assert_eq!(urgency(reviews.last().unwrap()), Some(Urgency::Now));
    }
}

#[test]
fn a_new_topic_that_retention_will_stop_in_time_fills_no_disk() {
    let log = Log { retention: Some(7.0 * DAY), disk_bytes: 10.0 * DAILY_BYTES, ..Log::default() };
    let reviews = log.watch(0.0, 9.0 * DAY);
    assert_eq!(reviews.iter().position(|review| urgency(review).is_some()), None);
    assert!(disk(&reviews[48]).days_at_least > Some(59.0));
    assert_near(capacity(&reviews[48]).disk.projected_bytes, log.bytes(9.0 * DAY), 0.02);
}

#[test]
fn a_level_disk_that_is_nearly_full_is_left_alone_though_first_seen_at_the_peak() {
    let log = Log { retention: Some(7.0 * DAY), disk_bytes: 7.8 * DAILY_BYTES, ..Log::default() };
    let reviews = log.watch(20.0 * DAY + 5.0 * HOUR, 29.0 * DAY);
    assert_eq!(reviews.iter().position(|review| urgency(review).is_some()), None);
}

#[test]
fn growing_traffic_fills_a_disk_that_retention_had_kept_level() {
    let log = Log {
        retention: Some(3.0 * DAY),
        growth: 0.01,
        disk_bytes: 4.6 * DAILY_BYTES,
        ..Log::default()
    };
    let last = log.watch(10.0 * DAY, 32.0 * DAY).pop().unwrap();
    assert_near(disk(&last).days_until_full, log.days_until_full(32.0 * DAY).unwrap(), 0.2);
}

#[test]
fn tiered_storage_counts_only_what_is_on_the_brokers_disk() {
    let (retention, local_retention) = (Some(90.0 * DAY), Some(6.0 * HOUR));
    let log = Log { retention, local_retention, disk_bytes: DAILY_BYTES, ..Log::default() };
    let last = log.watch(100.0 * DAY, 102.0 * DAY).pop().unwrap();
    assert_near(capacity(&last).disk.stored_bytes, log.bytes(102.0 * DAY), 0.05);
    assert_near(capacity(&last).disk.projected_bytes, DAILY_BYTES / 4.0, 0.15);
    assert_eq!(urgency(&last), None);
}

#[test]
fn a_messages_size_is_found_however_the_log_is_trimmed() {
    let week =
        Log { retention: Some(7.0 * DAY), disk_bytes: 100.0 * DAILY_BYTES, ..Log::default() };
    let logs = [
        Log { retention: None, ..week },
        Log { retention: Some(HOUR), ..week },
        Log { local_retention: Some(HOUR), ..week },
        Log { purged_after: Some(30.0), ..week },
        week,
    ];
    for log in logs {
        for review in &log.watch(20.0 * DAY, 20.5 * DAY)[1..] {
            let size =
                capacity(review).message_size.filter(|size| size.basis == SizeBasis::Measured);
            assert_near(size.map(|size| size.bytes), MESSAGE_BYTES, 0.01);
        }
    }
}

#[test]
fn a_disk_that_fills_against_its_settings_is_counted_down_from_what_is_seen() {
    let start = 30.0 * DAY;
    let level = Log { retention: Some(7.0 * DAY), disk_bytes: 9.0 * DAILY_BYTES, ..Log::default() };
    let logs = [
        Log { other_growth: Some((start, DAILY_BYTES / DAY)), ..level },
        Log { other_growth: Some((start, 5.0 * DAILY_BYTES / DAY)), ..level },
        Log { stuck_from: Some(start), ..level },
        Log {
            stuck_from: Some(start),
            local_retention: Some(DAY),
            disk_bytes: 2.0 * DAILY_BYTES,
            ..level
        },
    ];
    for (case, log) in logs.into_iter().enumerate() {
        let hours = (log.days_until_full(start).unwrap() * 24.0) as usize;
        let reviews = log.watch(start - DAY, start + (hours - 1) as f64 * HOUR);
        let first = reviews.iter().position(|review| urgency(review).is_some());
        let warning = first.map(|hour| 24 + hours - hour);
        assert!(
            warning >= Some(hours / 3) && warning <= Some(hours),
            "{case}: {warning:?} of {hours}"
        );
        let last = reviews.last().unwrap();
        assert_eq!(urgency(last), Some(Urgency::Now), "{case}");
        assert!(disk(last).days_until_full < Some(3.0 / 24.0), "{case}");
    }
}

#[test]
fn a_countdown_from_what_is_seen_goes_on_after_a_restart() {
    let (start, end) = (30.0 * DAY, 30.0 * DAY + 6.0 * HOUR);
    let log = Log {
        retention: Some(7.0 * DAY),
        disk_bytes: 9.0 * DAILY_BYTES,
        other_growth: Some((start, 5.0 * DAILY_BYTES / DAY)),
        restart: Some(end - 4.0 * STEP),
        ..Log::default()
    };
    let reviews = log.watch(start, end);
    let last = reviews.last().unwrap();
    assert_eq!(urgency(last), Some(Urgency::Now));
    assert!(disk(last).days_until_full < Some(6.0 / 24.0), "{:?}", disk(last));
}

#[test]
fn a_disk_that_rises_and_falls_with_the_day_is_left_alone() {
    for hours_kept in [2.0, 6.0, 12.0, 36.0] {
        let retention = Some(hours_kept * HOUR);
        // Over half full at its fullest.
        let disk_bytes = (2.0 * hours_kept + 4.0) / 24.0 * DAILY_BYTES;
        let reviews = Log { retention, disk_bytes, ..Log::default() }.watch(9.5 * DAY, 13.0 * DAY);
        let warned = reviews.iter().rposition(|review| urgency(review).is_some());
        assert!(warned < Some(24), "{hours_kept}: {warned:?}");
        let least =
            reviews[1..].iter().filter_map(|review| disk(review).days_until_full).reduce(f64::min);
        assert!(least.is_none_or(|days| days > 0.25), "{hours_kept}: {least:?}");
    }
}
