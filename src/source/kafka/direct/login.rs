//! SASL for a link: PLAIN, SCRAM or OAUTHBEARER.
//!
//! Errors give a broker's code and never its words, which may quote what it was sent.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use kafka_protocol::protocol::VersionRange;
use rdkafka::ClientConfig;
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};

use super::link::Link;
use crate::source::kafka::client::Token;
use crate::source::kafka::ffi::Code;
use crate::source::kafka::lock;

pub const PROPERTIES: [&str; 3] = ["sasl.mechanism", "sasl.username", "sasl.password"];

/// From these on, messages are framed as requests, and the broker says when the session ends.
const HANDSHAKE_VERSIONS: VersionRange = VersionRange { min: 1, max: 1 };
const AUTHENTICATE_VERSIONS: VersionRange = VersionRange { min: 1, max: 2 };

pub struct Login {
    mechanism: String,
    proof: Proof,
}

enum Proof {
    Password(Arc<SASLConfig>),
    /// The message that presents the latest token.
    Bearer(Mutex<Option<Bytes>>),
}

impl Login {
    pub fn new(config: &ClientConfig) -> Result<Login> {
        let [mechanism, user, password] =
            PROPERTIES.map(|key| config.get(key).unwrap_or_default().to_owned());
        let proof = match &*mechanism {
            "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" => {
                Proof::Password(SASLConfig::with_credentials(None, user, password)?)
            }
            "OAUTHBEARER" => Proof::Bearer(Mutex::default()),
            _ => bail!("only librdkafka knows {mechanism}"),
        };
        Ok(Login { mechanism, proof })
    }

    pub fn set_token(&self, token: &Token) {
        if let Proof::Bearer(message) = &self.proof {
            *lock(message) = Some(bearer_message(token).into());
        }
    }

    pub async fn perform(&self, link: &mut Link) -> Result<()> {
        let choice = SaslHandshakeRequest::default().with_mechanism(self.mechanism.clone().into());
        Code::check_broker(link.call(&choice, HANDSHAKE_VERSIONS).await?.error_code)?;
        match &self.proof {
            Proof::Password(config) => self.converse(Arc::clone(config), link).await,
            Proof::Bearer(message) => {
                let message = lock(message).clone().context("there is no token yet")?;
                ensure!(say(link, message).await?.is_empty(), "it refused the token");
                Ok(())
            }
        }
    }

    /// With SCRAM the last step checks that the broker knows the password too.
    async fn converse(&self, config: Arc<SASLConfig>, link: &mut Link) -> Result<()> {
        let mechanism = Mechname::parse(self.mechanism.as_bytes())?;
        let mut session = SASLClient::new(config).start_suggested_iter([mechanism])?;
        let mut heard = None;
        loop {
            let mut message = Vec::new();
            let state = session.step(heard.as_deref(), &mut message)?;
            if state.has_sent_message() {
                heard = Some(say(link, message.into()).await?);
            }
            if state.is_finished() {
                return Ok(());
            }
        }
    }
}

async fn say(link: &mut Link, message: Bytes) -> Result<Bytes> {
    let request = SaslAuthenticateRequest::default().with_auth_bytes(message);
    let reply = link.call(&request, AUTHENTICATE_VERSIONS).await?;
    Code::check_broker(reply.error_code)?;
    if let Ok(milliseconds @ 1..) = u64::try_from(reply.session_lifetime_ms) {
        link.end_session_in(Duration::from_millis(milliseconds));
    }
    Ok(reply.auth_bytes)
}

/// RFC 7628, section 3.1. Kafka takes extensions only after the token, and rsasl puts them before.
fn bearer_message(token: &Token) -> String {
    let extensions = token.extensions.iter().map(|(key, value)| format!("{key}={value}\x01"));
    format!("n,,\x01auth=Bearer {}\x01{}\x01", token.value, extensions.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extensions_follow_the_token() {
        let extensions = vec![("cluster".to_owned(), "a1".to_owned())];
        let token = Token { value: "t.k".into(), principal: "p".into(), expires_ms: 0, extensions };
        assert_eq!(bearer_message(&token), "n,,\x01auth=Bearer t.k\x01cluster=a1\x01\x01");
    }
}
