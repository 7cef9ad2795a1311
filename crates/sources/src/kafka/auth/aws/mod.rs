//! Amazon MSK's IAM login: OAUTHBEARER, with a token that AWS credentials have signed.
//!
//! MSK takes that on the listener on which it takes Java's own mechanism, `AWS_MSK_IAM`.

mod credentials;
mod host;
pub mod requests;
mod signature;

use anyhow::{Context, Result, bail, ensure};
use partwise_core::model::time::Time;
use reqsign_aws_v4::Credential;

use self::credentials::{Chain, Role};
use super::token::Token;
use crate::kafka::properties::{Properties, input};

pub const MECHANISM: &str = "AWS_MSK_IAM";

/// The options of Amazon's login module, each with our property.
pub const OPTIONS: &[(&str, &str)] = &[
    ("awsProfileName", "sasl.aws.profile"),
    ("awsRoleArn", "sasl.aws.role.arn"),
    ("awsRoleSessionName", "sasl.aws.role.session.name"),
    ("awsRoleExternalId", "sasl.aws.role.external.id"),
    ("awsStsRegion", "sasl.aws.sts.region"),
    ("awsRoleAccessKeyId", "sasl.aws.access.key.id"),
    ("awsRoleSecretAccessKey", "sasl.aws.secret.access.key"),
    ("awsRoleSessionToken", "sasl.aws.session.token"),
];

/// What AWS's own signers ask for.
const LIFETIME_SECONDS: i64 = 900;

/// Whose credentials sign the tokens.
pub struct Iam {
    /// `None` leaves it to AWS's variables and the profile.
    region: Option<String>,
    sts_region: Option<String>,
    keys: Option<Credential>,
    profile: Option<String>,
    /// Assumed with whichever credentials the rest leads to.
    role: Option<Role>,
}

impl Iam {
    pub fn take_from(given: &mut Properties) -> Result<Iam> {
        let servers = input::split_servers(given.get("bootstrap.servers").unwrap_or_default());
        let in_name = servers.filter_map(region_in).next().map(str::to_owned);
        let mut take =
            |name: &str| given.take(&format!("sasl.aws.{name}")).filter(|v| !v.is_empty());
        let keys = match (take("access.key.id"), take("secret.access.key"), take("session.token")) {
            (Some(access_key_id), Some(secret_access_key), session_token) => Some(Credential {
                access_key_id,
                secret_access_key,
                session_token,
                expires_in: None,
            }),
            (None, None, None) => None,
            _ => bail!("sasl.aws.access.key.id and sasl.aws.secret.access.key go together"),
        };
        let (session_name, external_id) = (take("role.session.name"), take("role.external.id"));
        Ok(Iam {
            region: take("region").or(in_name),
            sts_region: take("sts.region"),
            keys,
            profile: take("profile"),
            role: take("role.arn").map(|arn| Role { arn, session_name, external_id }),
        })
    }

    /// Looks for credentials afresh, so that rotated ones are found. That is twice in a token's life.
    pub fn token(&self, now: Time) -> Result<Token> {
        let host = host::Host::new();
        let region = match &self.region {
            Some(region) => region.clone(),
            None => credentials::configured_region(&host, self.profile.as_deref())?.context(
                "the brokers' names do not show their AWS region: set sasl.aws.region or AWS_REGION",
            )?,
        };
        let chain = Chain { host, sts_region: self.sts_region.as_deref().unwrap_or(&region) };
        let mut identity = chain.find(self.keys.as_ref(), self.profile.as_deref())?;
        if let Some(role) = &self.role {
            identity = chain.assume(role, &identity)?;
        }
        // MSK refuses a token whose credentials have run out, whatever the token says of its own life.
        let (start, keys) = (now.0 as i64, &identity.keys);
        let left = keys.expires_in.map_or(i64::MAX, |end| end.as_second() - start);
        ensure!(left > 0, "the credentials of {} have expired", identity.principal);
        let seconds = left.min(LIFETIME_SECONDS);
        Ok(Token {
            value: signature::token(keys, &region, now, seconds, signature::USER_AGENT)?,
            principal: identity.principal,
            expires_ms: (start + seconds) * 1000,
            extensions: Vec::new(),
        })
    }
}

/// MSK's brokers are named like `b-1.shop.a1b2c3.c4.kafka.eu-west-1.amazonaws.com`.
fn region_in(server: &str) -> Option<&str> {
    let labels: Vec<&str> = server.split(['.', ':']).collect();
    let is_msk =
        |pair: &&[&str]| matches!(pair, ["kafka" | "kafka-serverless", _, "amazonaws" | "api"]);
    Some(labels.windows(3).find(is_msk)?[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brokers_name_shows_its_region() {
        for (server, region) in [
            ("b-1.shop.a1b2c3.c4.kafka.eu-west-1.amazonaws.com:9098", Some("eu-west-1")),
            ("b-1.kafka.a1b2c3.c4.kafka.cn-north-1.amazonaws.com.cn:9098", Some("cn-north-1")),
            (
                "boot-a1b2.c1.kafka-serverless.us-gov-west-1.amazonaws.com:9098",
                Some("us-gov-west-1"),
            ),
            ("kafka.internal.example:9098", None),
        ] {
            assert_eq!(region_in(server), region);
        }
    }
}
