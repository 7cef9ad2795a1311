//! What `partwise check` tries: each step from a broker's name to a login, and then the ACLs.

mod acls;

use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::Result;
use rdkafka::ClientConfig;
use rdkafka::metadata::Metadata;
use serde::Serialize;

pub use self::acls::AclChecker;
use super::settings::KafkaSettings;
use super::transport::Failure;
pub use super::transport::Stage;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct CheckStep {
    pub stage: Stage,
    pub outcome: Verdict,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct Diagnosis {
    pub steps: Vec<CheckStep>,
}

impl Diagnosis {
    pub fn note(&mut self, stage: Stage, outcome: Verdict, message: impl Into<String>) {
        self.steps.push(CheckStep { stage, outcome, message: message.into() });
    }

    /// Goes as far as it can. `None` after a step has failed.
    pub fn connect(&mut self, settings: &KafkaSettings, timeout: Duration) -> Option<AclChecker> {
        let mut config = self.attempt(Stage::Config, settings.client_config())?;
        self.describe_config(&config, settings);
        let servers = config.get("bootstrap.servers").unwrap_or_default().to_owned();
        let reached = self.reach(servers.split(','), timeout)?;

        config.set("bootstrap.servers", reached.join(","));
        let acls = self.attempt(Stage::Config, AclChecker::new(config.clone(), timeout))?;
        let iam = self.attempt(Stage::Authentication, acls.log_in(settings))?;
        let metadata = match acls.metadata() {
            Ok(metadata) => metadata,
            Err(Failure { stage, cause, hint }) => {
                let who = iam.filter(|_| stage == Stage::Authentication);
                let who = who.map_or_else(String::new, |who| format!("as {who}: "));
                self.note(stage, Verdict::Failed, format!("{who}{cause}; {hint}"));
                return None;
            }
        };
        self.describe_login(&config, iam);
        self.reach_advertised(&metadata, timeout)?;
        Some(acls)
    }

    /// Notes an error as the failure of a stage.
    pub fn attempt<T>(&mut self, stage: Stage, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.note(stage, Verdict::Failed, format!("{error:#}"))).ok()
    }

    pub fn describe_config(&mut self, config: &ClientConfig, settings: &KafkaSettings) {
        self.note(Stage::Config, Verdict::Ok, format!("valid; connects by {}", protocol(config)));
        let mut warn = |message: &str| self.note(Stage::Config, Verdict::Warning, message);
        if settings.has_empty_file() {
            warn("kafka.properties_file has no properties in it");
        }
        let ignored = settings.ignored_properties();
        if !ignored.is_empty() {
            warn(&format!("these properties have no effect: {}", ignored.join(", ")));
        }
        let is_bare = matches!(config.get("sasl.mechanism"), Some("PLAIN" | "OAUTHBEARER"));
        if is_bare && protocol(config) == "SASL_PLAINTEXT" {
            warn("the credentials cross the network unencrypted; SASL_SSL would protect them");
        }
        if config.config_map().values().any(|value| value.contains(char::REPLACEMENT_CHARACTER)) {
            warn("a property's value is not UTF-8; save kafka.properties_file in that encoding");
        }
        if config.get("enable.ssl.certificate.verification") == Some("false") {
            warn("the brokers' certificates are not verified");
        }
    }

    fn describe_login(&mut self, config: &ClientConfig, iam: Option<String>) {
        if protocol(config).ends_with("SSL") {
            self.note(Stage::Tls, Verdict::Ok, "the handshake succeeded");
        }
        if let Some(mechanism) = config.get("sasl.mechanism") {
            let how = iam.map_or(mechanism.to_owned(), |who| format!("IAM, as {who}"));
            self.note(Stage::Authentication, Verdict::Ok, format!("logged in by {how}"));
        }
    }

    /// The bootstrap servers that take a connection. One is enough.
    fn reach<'a>(
        &mut self,
        servers: impl Iterator<Item = &'a str>,
        timeout: Duration,
    ) -> Option<Vec<&'a str>> {
        let resolved = self.sift(Stage::Dns, "resolved", servers.map(|s| (s, resolve(s))))?;
        let dialled = resolved.iter().map(|(server, to)| (*server, dial(server, to, timeout)));
        let reached = self.sift(Stage::Connection, "reached", dialled)?;
        Some(reached.into_iter().map(|(server, ())| server).collect())
    }

    /// Reports on attempts of which one has to succeed, and keeps those that did.
    fn sift<'a, T>(
        &mut self,
        stage: Stage,
        verb: &str,
        attempts: impl Iterator<Item = (&'a str, Result<T, String>)>,
    ) -> Option<Vec<(&'a str, T)>> {
        let (mut good, mut errors) = (Vec::new(), Vec::new());
        for (server, result) in attempts {
            match result {
                Ok(value) => good.push((server, value)),
                Err(error) => errors.push(error),
            }
        }
        if good.is_empty() {
            self.note(stage, Verdict::Failed, errors.join("; "));
            return None;
        }
        let names: Vec<&str> = good.iter().map(|(server, _)| *server).collect();
        self.note(stage, Verdict::Ok, format!("{verb} {}", names.join(", ")));
        errors.into_iter().for_each(|error| self.note(stage, Verdict::Warning, error));
        Some(good)
    }

    /// Offsets come from each broker, at the address that it gives for itself.
    fn reach_advertised(&mut self, metadata: &Metadata, timeout: Duration) -> Option<()> {
        for broker in metadata.brokers() {
            let server = format!("{}:{}", broker.host(), broker.port());
            let resolved = resolve(&server).map_err(|error| (Stage::Dns, error));
            let dialled = resolved
                .and_then(|to| dial(&server, &to, timeout).map_err(|e| (Stage::Connection, e)));
            if let Err((stage, error)) = dialled {
                let hint = format!("broker {} gives that in advertised.listeners", broker.id());
                self.note(stage, Verdict::Failed, format!("{error}; {hint}"));
                return None;
            }
        }
        Some(())
    }
}

fn protocol(config: &ClientConfig) -> String {
    config.get("security.protocol").unwrap_or_default().to_ascii_uppercase()
}

fn resolve(server: &str) -> Result<Vec<SocketAddr>, String> {
    let addresses = server.to_socket_addrs().map(Iterator::collect);
    addresses.map_err(|error| format!("cannot resolve {server}: {error}"))
}

fn dial(server: &str, addresses: &[SocketAddr], timeout: Duration) -> Result<(), String> {
    let mut cause = String::from("it has no address");
    for address in addresses {
        match TcpStream::connect_timeout(address, timeout) {
            Ok(_) => return Ok(()),
            Err(error) => cause = error.to_string(),
        }
    }
    Err(format!("cannot connect to {server}: {cause}"))
}
