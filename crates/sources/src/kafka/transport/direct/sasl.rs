//! SASL for a connection: PLAIN, SCRAM or OAUTHBEARER.
//!
//! Errors give a broker's code and never its words, which may quote what it was sent.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use parking_lot::Mutex;
use rdkafka::ClientConfig;
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};

use super::connection::Connection;
use crate::kafka::auth::token::Token;

pub const PROPERTIES: [&str; 3] = ["sasl.mechanism", "sasl.username", "sasl.password"];

pub struct Sasl {
    mechanism: String,
    credential: Credential,
}

enum Credential {
    Password(Arc<SASLConfig>),
    /// The message that presents the latest token.
    Bearer(Mutex<Option<Bytes>>),
}

impl Sasl {
    pub fn new(config: &ClientConfig) -> Result<Sasl> {
        let [mechanism, user, password] =
            PROPERTIES.map(|key| config.get(key).unwrap_or_default().to_owned());
        let credential = match &*mechanism {
            "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" => {
                Credential::Password(SASLConfig::with_credentials(None, user, password)?)
            }
            "OAUTHBEARER" => Credential::Bearer(Mutex::default()),
            _ => bail!("only librdkafka knows {mechanism}"),
        };
        Ok(Sasl { mechanism, credential })
    }

    pub fn set_token(&self, token: &Token) {
        if let Credential::Bearer(message) = &self.credential {
            *message.lock() = Some(bearer_message(token).into());
        }
    }

    pub async fn log_in(&self, connection: &mut Connection) -> Result<()> {
        let choice = SaslHandshakeRequest::default().with_mechanism(self.mechanism.clone().into());
        connection.call(&choice).await?;
        match &self.credential {
            Credential::Password(config) => {
                self.prove_password(Arc::clone(config), connection).await
            }
            Credential::Bearer(message) => {
                let message = message.lock().clone().context("there is no token yet")?;
                ensure!(
                    authenticate(connection, message).await?.is_empty(),
                    "it refused the token"
                );
                Ok(())
            }
        }
    }

    /// With SCRAM the last step checks that the broker knows the password too.
    async fn prove_password(
        &self,
        config: Arc<SASLConfig>,
        connection: &mut Connection,
    ) -> Result<()> {
        let mechanism = Mechname::parse(self.mechanism.as_bytes())?;
        let mut session = SASLClient::new(config).start_suggested_iter([mechanism])?;
        let mut challenge = None;
        loop {
            let mut message = Vec::new();
            let state = session.step(challenge.as_deref(), &mut message)?;
            if state.has_sent_message() {
                challenge = Some(authenticate(connection, message.into()).await?);
            }
            if state.is_finished() {
                return Ok(());
            }
        }
    }
}

async fn authenticate(connection: &mut Connection, message: Bytes) -> Result<Bytes> {
    let request = SaslAuthenticateRequest::default().with_auth_bytes(message);
    let (answer, session_lifetime_ms) = connection.call(&request).await?;
    if let Ok(milliseconds @ 1..) = u64::try_from(session_lifetime_ms) {
        connection.end_session_in(Duration::from_millis(milliseconds));
    }
    Ok(answer)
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
