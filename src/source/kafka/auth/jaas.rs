//! Reads `sasl.jaas.config`, and gives librdkafka's properties for the login that it describes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex::Regex;

use super::stores;
use crate::source::kafka::properties::Properties;

/// Never quotes the text, which holds a password.
const MALFORMED: &str = "sasl.jaas.config is malformed: expected `MODULE required name=\"value\" \
    ...;`, with a \\ at the end of each line but the last";

const USER: &[(&str, &str)] = &[("username", "sasl.username"), ("password", "sasl.password")];

const KERBEROS: &[(&str, &str)] = &[
    ("principal", "sasl.kerberos.principal"),
    ("keyTab", "sasl.kerberos.keytab"),
    ("serviceName", "sasl.kerberos.service.name"),
];

/// Kafka's own options, then Strimzi's.
const OAUTH: &[(&str, &str)] = &[
    ("clientId", "sasl.oauthbearer.client.id"),
    ("clientSecret", "sasl.oauthbearer.client.secret"),
    ("scope", "sasl.oauthbearer.scope"),
    ("oauth.client.id", "sasl.oauthbearer.client.id"),
    ("oauth.client.secret", "sasl.oauthbearer.client.secret"),
    ("oauth.scope", "sasl.oauthbearer.scope"),
    ("oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"),
];

static MODULE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*([\w.$]+)\s+(?i:required|requisite|sufficient|optional)\b").expect("valid")
});

static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))"#)
        .expect("valid")
});

pub struct JaasEntry {
    module: String,
    pub options: BTreeMap<String, String>,
}

pub fn parse(text: &str) -> Result<JaasEntry> {
    let head = MODULE.captures(text).context(MALFORMED)?;
    let mut rest = &text[head[0].len()..];
    let mut options = BTreeMap::new();
    while let Some(option) = OPTION.captures(rest) {
        let value = option.iter().skip(2).flatten().next().map_or("", |value| value.as_str());
        options.insert(option[1].to_owned(), unescape(value));
        rest = &rest[option[0].len()..];
    }
    if !matches!(rest.trim(), "" | ";") {
        bail!(MALFORMED);
    }
    Ok(JaasEntry { module: head[1].to_owned(), options })
}

fn unescape(value: &str) -> String {
    let mut chars = value.chars();
    std::iter::from_fn(|| match chars.next()? {
        '\\' => chars.next().map(|c| match c {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }),
        plain => Some(plain),
    })
    .collect()
}

impl JaasEntry {
    /// Fills in the properties that have no value yet, so that a secret can be kept elsewhere.
    pub fn apply(&self, properties: &mut Properties) -> Result<()> {
        match self.module.rsplit('.').next().unwrap_or_default() {
            "PlainLoginModule" => self.copy(USER, properties),
            "ScramLoginModule" if self.is_on("tokenauth") => {
                bail!("librdkafka cannot log in with a delegation token: use a SCRAM user")
            }
            "ScramLoginModule" => self.copy(USER, properties),
            "Krb5LoginModule" => {
                self.copy(KERBEROS, properties);
                if !self.options.contains_key("keyTab") {
                    // Whoever fills the ticket cache renews the ticket too.
                    properties.default_to("sasl.kerberos.min.time.before.relogin", "0");
                }
            }
            "OAuthBearerLoginModule" => self.apply_oauth(properties)?,
            _ => bail!(
                "sasl.jaas.config: librdkafka cannot run the Java class {}; use PLAIN, SCRAM, \
                 OAUTHBEARER, Kerberos or a client certificate",
                self.module
            ),
        }
        Ok(())
    }

    fn apply_oauth(&self, properties: &mut Properties) -> Result<()> {
        self.copy(OAUTH, properties);
        let extensions: Vec<String> = (self.options.iter())
            .filter_map(|(key, value)| Some(format!("{}={value}", key.strip_prefix("extension_")?)))
            .collect();
        if !extensions.is_empty() {
            properties.default_to("sasl.oauthbearer.extensions", extensions.join(","));
        }
        let option =
            |name: &str| self.options.get(name).or(self.options.get(&format!("oauth.{name}")));
        if let Some(location) = option("ssl.truststore.location") {
            let password = option("ssl.truststore.password").map_or("", String::as_str);
            let authorities = stores::authorities(location, password);
            properties.default_to("https.ca.pem", authorities.context("sasl.jaas.config")?);
        }
        if let Some(subject) = option("unsecuredLoginStringClaim_sub") {
            properties.default_to("enable.sasl.oauthbearer.unsecure.jwt", "true");
            properties.default_to("sasl.oauthbearer.config", format!("principal={subject}"));
        }
        Ok(())
    }

    fn copy(&self, names: &[(&str, &str)], properties: &mut Properties) {
        for (option, property) in names {
            if let Some(value) = self.options.get(*option) {
                properties.default_to(property, value);
            }
        }
    }

    fn is_on(&self, option: &str) -> bool {
        self.options.get(option).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
