//! Simulated weeks of a cluster, as kafka_exporter and as partwise would each have seen them.
//!
//! Traffic has daily and weekly cycles, and grows. Each topic has one group, which a deploy stops for
//! a few minutes every other day. The exporter's pod restarts, is doubled for some days, and has gaps.

use std::f64::consts::TAU;
use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use serde_json::{Map, Value, json};

use super::store::Blocks;

pub const HOUR: u64 = 3_600;
pub const DAY: u64 = 24 * HOUR;
/// A Monday's midnight, at which a block begins too.
pub const START: u64 = 1_705_276_800;

/// The pod is replaced so often, and the new one takes two minutes to be scraped.
const POD_LIFE: u64 = 4 * DAY + 5 * HOUR;
const DOUBLED: std::ops::Range<u64> = 9 * DAY..13 * DAY;
/// When Prometheus was down. partwise misses the same hours, so that both go by the same traffic.
const GAPS: [std::ops::Range<u64>; 2] =
    [6 * DAY + 10 * HOUR..6 * DAY + 13 * HOUR, 16 * DAY..16 * DAY + HOUR];

#[derive(Clone, Copy)]
pub struct Shape {
    pub seconds: u64,
    pub topics: usize,
    pub partitions: usize,
    /// Between two scrapes. partwise samples as often, halfway between them.
    pub interval: u64,
}

pub struct Topic {
    /// Messages a second, at first and on average.
    rate: f64,
    monthly_growth: f64,
    /// Seconds for one message.
    pub cost: f64,
    /// The time of day of its deploys.
    deploy_at: u64,
    /// A factor on the rate, which wanders.
    mood: f64,
    running: bool,
    /// By partition, each of which has a member to itself.
    ends: Vec<f64>,
    done: Vec<f64>,
}

pub struct History {
    shape: Shape,
    random: Pcg32,
    elapsed: u64,
    pub topics: Vec<Topic>,
}

impl History {
    /// At first, the busiest members are from 35% to 50% busy at the peak.
    pub fn new(shape: Shape) -> History {
        let mut random = Pcg32::seed_from_u64(15);
        let topic = |index: usize| {
            // Three weeks are enough to date steep growth. Gentle growth may get only a range.
            let growth = if index.is_multiple_of(2) { 0.15..0.3 } else { 0.3..0.5 };
            let cost = 10_f64.powf(random.random_range(-2.5..-1.0));
            Topic {
                rate: random.random_range(0.35..0.5) / 1.5 / cost * shape.partitions as f64,
                monthly_growth: random.random_range(growth),
                cost,
                deploy_at: random.random_range(9 * HOUR..16 * HOUR),
                mood: 1.0,
                running: true,
                ends: vec![1e6; shape.partitions],
                done: vec![1e6; shape.partitions],
            }
        };
        History { topics: (0..shape.topics).map(topic).collect(), shape, random, elapsed: 0 }
    }

    /// Moves on by half an interval. Returns false at the end.
    fn step(&mut self) -> bool {
        let step = self.shape.interval / 2;
        self.elapsed += step;
        let (days, seconds) = (self.elapsed as f64 / DAY as f64, step as f64);
        let weekend = if self.elapsed / DAY % 7 >= 5 { 0.6 } else { 1.0 };
        let cycle = weekend * (1.0 - 0.5 * (TAU * days).cos());
        for topic in &mut self.topics {
            topic.mood += (1.0 - topic.mood) * seconds / 600.0
                + self.random.random_range(-0.002..0.002) * seconds.sqrt();
            let rate = topic.rate * (1.0 + topic.monthly_growth * days / 30.0) * cycle * topic.mood;
            topic.running =
                !(topic.deploy_at..topic.deploy_at + 600).contains(&(self.elapsed % (2 * DAY)));
            let capacity = if topic.running { seconds / topic.cost } else { 0.0 };
            for (end, done) in topic.ends.iter_mut().zip(&mut topic.done) {
                let mean = rate * seconds / self.shape.partitions as f64;
                let new = (mean + self.random.random_range(-1.7..1.7) * mean.sqrt()).max(0.0);
                *end += new;
                // What came in the last two seconds has not been committed.
                *done = (*done + capacity).min(*end - 2.0 * new / seconds);
            }
        }
        self.elapsed <= self.shape.seconds
    }

    fn is_scrape(&self) -> bool {
        self.elapsed.is_multiple_of(self.shape.interval)
    }

    fn is_in_gap(&self) -> bool {
        GAPS.iter().any(|gap| gap.contains(&self.elapsed))
    }

    /// The pod that is scraped now.
    fn pod(&self) -> Option<String> {
        if self.is_in_gap() {
            None
        } else if self.is_scrape() {
            (self.elapsed % POD_LIFE > 120).then(|| format!("a{}", self.elapsed / POD_LIFE))
        } else {
            DOUBLED.contains(&self.elapsed).then(|| "b".to_owned())
        }
    }

    fn write_scrape(&self, pod: &str, text: &mut String) -> std::fmt::Result {
        let time = START + self.elapsed;
        writeln!(text, r#"kafka_brokers{{pod="{pod}"}} 3 {time}"#)?;
        for (n, topic) in self.topics.iter().enumerate() {
            let members = if topic.running { self.shape.partitions } else { 0 };
            let group = format!(r#"consumergroup="g{n}""#);
            writeln!(
                text,
                r#"kafka_consumergroup_members{{{group},pod="{pod}"}} {members} {time}"#
            )?;
            for (p, (end, done)) in topic.ends.iter().zip(&topic.done).enumerate() {
                let (end, done) = (*end as u64, *done as u64);
                let labels = format!(r#"topic="t{n}",partition="{p}",pod="{pod}""#);
                writeln!(text, "kafka_topic_partition_current_offset{{{labels}}} {end} {time}")?;
                writeln!(
                    text,
                    "kafka_consumergroup_current_offset{{{group},{labels}}} {done} {time}"
                )?;
            }
        }
        Ok(())
    }

    /// The exporter's series in OpenMetrics, a block at a time.
    pub fn scrapes(mut self) -> impl Iterator<Item = String> {
        let mut going = self.step();
        std::iter::from_fn(move || {
            let (mut text, block) = (String::new(), self.elapsed / Blocks::SECONDS);
            while going && self.elapsed / Blocks::SECONDS == block {
                self.pod().into_iter().for_each(|pod| self.write_scrape(&pod, &mut text).unwrap());
                going = self.step();
            }
            Some(text).filter(|text| !text.is_empty())
        })
    }

    /// The lines of partwise's own trace, from so many seconds after the start.
    pub fn trace(mut self, from: u64) -> impl Iterator<Item = Value> {
        let samples = std::iter::from_fn(move || {
            while self.step() {
                if !self.is_scrape() && !self.is_in_gap() && self.elapsed >= from {
                    return Some(self.sample());
                }
            }
            None
        });
        [json!({"format": "partwise-trace", "version": 1})].into_iter().chain(samples)
    }

    fn sample(&self) -> Value {
        let whole = |offsets: &[f64]| Value::from_iter(offsets.iter().map(|offset| *offset as u64));
        let (mut topics, mut groups) = (Map::new(), Map::new());
        for (n, topic) in self.topics.iter().enumerate() {
            let name = format!("t{n}");
            let deploys = (self.elapsed + 2 * DAY - topic.deploy_at) / (2 * DAY);
            let members = (0..self.shape.partitions).filter(|_| topic.running);
            let members: Map<_, _> =
                members.map(|p| (format!("m{deploys}-{p}"), json!({&name: [p]}))).collect();
            let state = if topic.running { "stable" } else { "empty" };
            let committed = json!({&name: whole(&topic.done)});
            groups.insert(
                format!("g{n}"),
                json!({"state": state, "members": members, "committed": committed}),
            );
            topics.insert(name, json!({"end": whole(&topic.ends)}));
        }
        json!({"time": START + self.elapsed, "brokers": [1, 2, 3], "topics": topics, "groups": groups})
    }
}
