//! Reads `sasl.jaas.config`, and gives librdkafka's properties for the login that it describes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{aws, stores};
use crate::kafka::properties::Properties;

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
    ("oauth.audience", "sasl.oauthbearer.audience"),
    ("oauth.client.credentials.grant.type", "sasl.oauthbearer.grant.type"),
    ("oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"),
];

/// Strimzi's options for other ways to get a token, which would log in as someone else if passed over.
const OTHER_GRANTS: &[&str] =
    &["oauth.refresh.token", "oauth.password.grant.", "oauth.client.assertion"];
const EXTENSIONS: &[&str] = &["extension_", "oauth.sasl.extension."];
const TRUST_STORE: &str = "oauth.ssl.truststore.";
const TOKEN_FILE: &str = "oauth.access.token.location";

/// A quoted value, which is kept as it is, or a comment.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(=\s*(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"']+))|//[^\n]*|/\*(?s:.*?)\*/"#)
        .expect("valid")
});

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
    let text = &*COMMENT.replace_all(text, "${1} ");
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
            "IAMLoginModule" | "OAuthBearerLoginModule"
                if properties.get("sasl.mechanism") == Some(aws::MECHANISM) =>
            {
                ensure!(
                    !self.options.contains_key("awsMskRegionProvider")
                        || properties.contains("sasl.aws.region"),
                    "sasl.jaas.config: awsMskRegionProvider needs Java; set sasl.aws.region"
                );
                self.copy(aws::OPTIONS, properties);
            }
            "IAMLoginModule" => bail!("IAMLoginModule needs sasl.mechanism={}", aws::MECHANISM),
            "OAuthBearerLoginModule" => self.apply_oauth(properties)?,
            _ => bail!(
                "sasl.jaas.config: librdkafka cannot run the Java class {}; use PLAIN, SCRAM, \
                 OAUTHBEARER, AWS_MSK_IAM, Kerberos or a client certificate",
                self.module
            ),
        }
        Ok(())
    }

    /// Strimzi's and Amazon's options that have no effect here.
    pub fn ignored(&self) -> impl Iterator<Item = String> {
        let is_used = |name: &str| {
            OAUTH.iter().chain(aws::OPTIONS).any(|(option, _)| *option == name)
                || EXTENSIONS
                    .iter()
                    .chain(&[TRUST_STORE, TOKEN_FILE])
                    .any(|start| name.starts_with(start))
        };
        self.options
            .keys()
            .filter(move |name| {
                (name.starts_with("oauth.") || name.starts_with("aws")) && !is_used(name)
            })
            .cloned()
    }

    fn apply_oauth(&self, properties: &mut Properties) -> Result<()> {
        let other_grant = |name: &&String| OTHER_GRANTS.iter().any(|start| name.starts_with(start));
        if let Some(name) = self.options.keys().find(other_grant) {
            bail!(
                "sasl.jaas.config: {name} needs Java; have an agent write the token to a file, and set {TOKEN_FILE}"
            );
        }
        if let Some(path) = self.options.get(TOKEN_FILE) {
            properties.default_to("sasl.oauthbearer.token.endpoint.url", format!("file:{path}"));
        } else {
            self.copy(OAUTH, properties);
        }
        let extension = |key: &str| {
            EXTENSIONS.iter().find_map(|start| Some(key.strip_prefix(start)?.to_owned()))
        };
        let extensions: Vec<String> = (self.options.iter())
            .filter_map(|(key, value)| Some(format!("{}={value}", extension(key)?)))
            .collect();
        if !extensions.is_empty() {
            properties.default_to("sasl.oauthbearer.extensions", extensions.join(","));
        }
        let option =
            |name: &str| self.options.get(name).or(self.options.get(&format!("oauth.{name}")));
        if let Some(text) = option("ssl.truststore.certificates") {
            properties
                .default_to("https.ca.pem", stores::rewrap(text).context("sasl.jaas.config")?);
        }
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
