//! A short-lived client that finds out whether it can log in, and which ACLs it has.

use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::metadata::Metadata;
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use crate::kafka::settings::KafkaSettings;
use crate::kafka::transport::{Failure, Stage, explain, set_token};

/// Kafka hides what a client may not describe. Only by asking for a name that no ACL is likely to
/// single out can a client learn whether its ACL covers everything.
const UNUSED_NAME: &str = "zz-partwise-check";

/// How long one request waits before the client's failures are looked at.
const ATTEMPT: Duration = Duration::from_secs(1);

/// One failure may be a broker that is restarting. This many attempts with failures are not.
const FAILED_ATTEMPTS: u32 = 3;

pub struct AclChecker {
    client: BaseConsumer<FailureLog>,
    timeout: Duration,
}

/// Keeps what librdkafka says of failed connections. Some of it comes only as a log line.
#[derive(Default)]
struct FailureLog(Mutex<Vec<Failure>>);

impl ClientContext for FailureLog {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        if facility == "FAIL" {
            self.0.lock().push(explain(message));
        }
    }

    fn error(&self, _: KafkaError, _: &str) {}
}

impl ConsumerContext for FailureLog {}

impl AclChecker {
    pub(super) fn new(mut config: ClientConfig, timeout: Duration) -> Result<AclChecker> {
        config.set("group.id", UNUSED_NAME).set("enable.partition.eof", "true");
        config.set_log_level(RDKafkaLogLevel::Info);
        Ok(AclChecker { client: config.create_with_context(FailureLog::default())?, timeout })
    }

    /// Returns whose AWS credentials it took, if it took any.
    pub(super) fn log_in(&self, settings: &KafkaSettings) -> Result<Option<String>> {
        let Some(tokens) = settings.token_source()? else { return Ok(None) };
        let Some(token) = tokens.renew()? else { return Ok(None) };
        set_token(self.client.client(), &token)?;
        Ok(tokens.is_iam().then_some(token.principal))
    }

    pub(super) fn metadata(&self) -> Result<Metadata, Failure> {
        let (began, mut failed_attempts, mut wait) = (Instant::now(), 0, ATTEMPT.min(self.timeout));
        loop {
            if let Ok(metadata) = self.client.fetch_metadata(Some(UNUSED_NAME), wait) {
                return Ok(metadata);
            }
            self.drain();
            let failures = self.client.context().0.lock();
            // The attempt that got furthest says the most.
            let furthest = failures.iter().max_by_key(|failure| failure.stage).cloned();
            match furthest {
                Some(_) => failed_attempts += 1,
                None => wait = (wait * 2).min(self.timeout.saturating_sub(began.elapsed())),
            }
            if failed_attempts == FAILED_ATTEMPTS || began.elapsed() >= self.timeout {
                return Err(furthest.unwrap_or(Failure {
                    stage: Stage::Connection,
                    cause: format!("no answer within {}", humantime::format_duration(self.timeout)),
                    hint: "check that the port is a Kafka listener",
                }));
            }
        }
    }

    pub fn may_describe_every_topic(&self) -> Result<bool> {
        let denied = Some(RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
        let metadata = self.client.fetch_metadata(Some(UNUSED_NAME), self.timeout)?;
        Ok(metadata.topics().iter().all(|topic| topic.error() != denied))
    }

    pub fn may_describe_every_group(&self) -> Result<bool> {
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition(UNUSED_NAME, 0);
        self.until_known("whether every group may be described", || {
            let answer = self.client.committed_offsets(partitions.clone(), ATTEMPT);
            let code = answer.err().map(|error| error.rdkafka_error_code());
            // A refusal to name the coordinator comes through the queue, and not as the answer.
            let mut codes = self.drain().into_iter().map(|error| error.rdkafka_error_code());
            match code {
                None | Some(Some(Code::TopicAuthorizationFailed)) => Some(true),
                Some(Some(Code::GroupAuthorizationFailed)) => Some(false),
                _ => {
                    codes.any(|code| code == Some(Code::GroupAuthorizationFailed)).then_some(false)
                }
            }
        })
    }

    /// Fetches at the end of the topic's first partition.
    pub fn may_read(&self, topic: &str) -> Result<bool> {
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_offset(topic, 0, Offset::End)?;
        self.client.assign(&partitions)?;
        self.until_known("whether records may be read", || match self.client.poll(ATTEMPT)? {
            Ok(_) | Err(KafkaError::PartitionEOF(_)) => Some(true),
            Err(KafkaError::MessageConsumption(Code::TopicAuthorizationFailed)) => Some(false),
            Err(_) => None,
        })
    }

    fn until_known(&self, what: &str, mut ask: impl FnMut() -> Option<bool>) -> Result<bool> {
        let began = Instant::now();
        loop {
            if let Some(answer) = ask() {
                return Ok(answer);
            }
            anyhow::ensure!(began.elapsed() < self.timeout, "no answer in time as to {what}");
        }
    }

    /// Serves the client's queue, and returns the errors that were in it.
    fn drain(&self) -> Vec<KafkaError> {
        let began = Instant::now();
        let events = std::iter::from_fn(|| self.client.poll(ATTEMPT / 20));
        events.take_while(|_| began.elapsed() < ATTEMPT).filter_map(Result::err).collect()
    }
}
