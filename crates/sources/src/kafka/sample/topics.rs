//! Reads the offsets, the settings and the ids of the included topics.

use std::collections::BTreeMap;
use std::sync::{Arc, Once};

use base64::Engine;
use partwise_core::model::observation::{Reading, TopicSample};
use partwise_core::model::{BrokerId, Name, Offsets};

use super::context::Sampling;
use super::failures::{Cause, Failures};
use super::settings::{CONFIG_KEYS, config};
use crate::kafka::transport::{Answer, Batches, Code, LogPosition, Request, Response, answer};

/// Topics in one request for settings or ids, which librdkafka also matches up in quadratic time.
const TOPICS_PER_REQUEST: usize = 250;

pub type Topics = BTreeMap<Name, Reading<TopicSample>>;

pub fn read_mut<'a>(topics: &'a mut Topics, name: &str) -> Option<&'a mut TopicSample> {
    match topics.get_mut(name)? {
        Reading::Read(topic) => Some(topic),
        Reading::NotAsked | Reading::Failed => None,
    }
}

impl Sampling<'_> {
    /// A topic whose leaders are all silent still has its layout, and no offsets.
    pub fn read_end_offsets(&mut self) -> Topics {
        let topics = self.catalog.topics.iter().map(|(name, topic)| {
            let reading = topic.layout.as_ref().map_or(Reading::Failed, |layout| {
                let (end, layout) = (vec![None; layout.len()], Some(Arc::clone(layout)));
                Reading::of(TopicSample { end, layout, ..TopicSample::default() })
            });
            (Name::clone(name), reading)
        });
        let mut topics: Topics = topics.collect();
        let mut batches = Batches::default();
        for (name, topic) in &self.catalog.topics {
            let layout = topic.layout.as_deref().unwrap_or_default();
            batches.add(name, layout.iter().zip(0..));
            for (_, index) in layout.iter().zip(0..).filter(|(p, _)| p.leader.is_none()) {
                self.failures.add(
                    what(LogPosition::End),
                    || partition(name, index),
                    Cause::NoLeader,
                );
            }
        }
        self.exchange.run(batches.requests(LogPosition::End), self.deadline, |response| {
            let time = Some(self.clock.time(response.at));
            store_offsets(response, &mut topics, &mut self.failures, |topic| {
                topic.time = time;
                &mut topic.end
            });
        });
        topics
    }

    /// Start and stable offsets and settings as the plan asks, and the ids that may have changed.
    pub fn read_what_is_due(&mut self, topics: &mut Topics) {
        let mut requests = Vec::new();
        for (position, due) in [
            (LogPosition::Stable, &self.plan.stable_offsets),
            (LogPosition::Start, &self.plan.start_offsets),
            (LogPosition::LocalStart, &self.plan.local_start_offsets),
        ] {
            let mut batches = Batches::default();
            for name in due {
                let Some(topic) = read_mut(topics, name) else { continue };
                // A leader that has just failed is neither asked nor blamed again.
                let layout = topic.layout.as_deref().unwrap_or_default().iter().zip(0..);
                batches.add(name, layout.filter(|&(_, index)| topic.end[index as usize].is_some()));
            }
            requests.extend(batches.requests(position));
        }
        requests.extend(self.topic_requests(topics));
        self.exchange.run(requests, self.deadline, |response| match response.request {
            Request::ListOffsets(position, _) => {
                // Only Apache Kafka's own tiered storage tells the local start, and sizes can do without.
                let optional = *position == LogPosition::LocalStart;
                let failures = if optional { &mut Failures::default() } else { &mut self.failures };
                store_offsets(response, topics, failures, |topic| {
                    let offsets = match position {
                        LogPosition::Start => &mut topic.start,
                        LogPosition::LocalStart => &mut topic.local_start,
                        LogPosition::Stable | LogPosition::End => &mut topic.stable,
                    };
                    offsets.get_or_insert_with(|| vec![None; topic.end.len()])
                });
            }
            Request::DescribeConfigs(_, names) => {
                let broker = response.broker;
                for (name, code) in store_configs(response, names, topics) {
                    if code != Code::TOPIC_DENIED {
                        let cause = Cause::Broker(broker, code);
                        self.failures.add_named("the settings of topic", &name, cause);
                    } else {
                        warn_of_refusal(&name);
                    }
                }
            }
            _ => {
                for (name, id) in answer!(response, TopicIds).unwrap_or_default() {
                    if let Some(known) = self.catalog.topics.get_mut(&*name)
                        && let Some(topic) = read_mut(topics, &name)
                    {
                        topic.id = topic_id(id);
                        known.written = Some(written(&topic.end).unwrap_or(0));
                    }
                }
            }
        });
        topics.values_mut().for_each(keep_below_the_end);
    }

    /// An id costs as much as a topic's metadata. So it is read with the settings, for a new
    /// topic, and when offsets have gone back.
    fn topic_requests(&mut self, topics: &Topics) -> Vec<(BrokerId, Request)> {
        let (mut configs, mut ids) = (Vec::new(), Vec::new());
        for ((name, known), reading) in self.catalog.topics.iter_mut().zip(topics.values()) {
            let Reading::Read(topic) = reading else { continue };
            if let Some(written) = written(&topic.end) {
                known.written =
                    known.written.filter(|&before| before <= written).and(Some(written));
            }
            let due = self.plan.configs.contains(name);
            if due {
                configs.push(Name::clone(name));
            }
            if due || known.written.is_none() {
                ids.push(Name::clone(name));
            }
        }
        let configs = configs.chunks(TOPICS_PER_REQUEST);
        let configs = configs.map(|names| Request::DescribeConfigs(CONFIG_KEYS, names.to_vec()));
        let ids =
            ids.chunks(TOPICS_PER_REQUEST).map(|names| Request::DescribeTopics(names.to_vec()));
        self.healthy_brokers().into_iter().cycle().zip(ids.chain(configs)).collect()
    }
}

/// The reply lists the partitions in the order of the request.
fn store_offsets(
    response: Response,
    topics: &mut Topics,
    failures: &mut Failures,
    mut place: impl FnMut(&mut TopicSample) -> &mut Offsets,
) {
    let Response { broker, request: Request::ListOffsets(position, asked), .. } = response else {
        return;
    };
    let mut replies = answer!(response, Offsets).map(Vec::into_iter);
    for (name, indices) in asked {
        let mut topic = read_mut(topics, name);
        for &index in indices {
            let offset = replies.as_mut().map_err(|code| *code).and_then(|replies| {
                let reply =
                    replies.next().filter(|r| r.index == index as usize && r.topic == **name);
                reply.ok_or(Code::BAD_REPLY)?.offset?.ok_or(Code::TIMED_OUT)
            });
            match (offset, &mut topic) {
                (Ok(offset), Some(topic)) => place(topic)[index as usize] = Some(offset),
                (Ok(_), None) => {}
                (Err(code), _) => {
                    let cause = Cause::Broker(broker, code);
                    failures.add(what(*position), || partition(name, index), cause);
                }
            }
        }
    }
}

fn what(position: LogPosition) -> &'static str {
    match position {
        LogPosition::Start | LogPosition::LocalStart => "the start offset of partition",
        LogPosition::Stable => "the last stable offset of partition",
        LogPosition::End => "the end offset of partition",
    }
}

fn partition(topic: &str, index: u32) -> String {
    format!("{}-{index}", topic.escape_debug())
}

/// Once in a process: the permission is optional, so going without it is no error.
fn warn_of_refusal(topic: &str) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        tracing::warn!(
            "retention and min.insync.replicas are unknown for {topic:?} and any other topic on \
             which the DescribeConfigs permission is missing"
        );
    });
}

/// Returns the topics that failed.
fn store_configs(response: Response, asked: &[Name], topics: &mut Topics) -> Vec<(Name, Code)> {
    let configs = match answer!(response, Configs) {
        Ok(configs) => configs,
        Err(code) => return asked.iter().map(|name| (Name::clone(name), code)).collect(),
    };
    let failed = configs.into_iter().filter_map(|(name, settings)| {
        let topic = read_mut(topics, &name)?;
        topic.config = settings.as_deref().ok().map(config);
        Some((name.into(), settings.err()?))
    });
    failed.collect()
}

/// As Kafka's tools print it.
fn topic_id(id: u128) -> Option<Name> {
    let text = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(id.to_be_bytes());
    (id != 0).then(|| text.into())
}

fn written(end: &Offsets) -> Option<i128> {
    end.iter().map(|offset| offset.map(i128::from)).sum()
}

/// Start and stable offsets are read after the end, and may have passed it meanwhile.
fn keep_below_the_end(reading: &mut Reading<TopicSample>) {
    let Reading::Read(topic) = reading else { return };
    let TopicSample { end, start, local_start, stable, .. } = &mut **topic;
    for offsets in [start, local_start, stable].into_iter().flatten() {
        offsets.iter_mut().zip(&*end).for_each(|(offset, end)| *offset = (*offset).min(*end));
    }
}
