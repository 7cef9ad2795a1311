//! Turns the properties that a user gave, Java's among them, into those of a read-only client.

use anyhow::{Result, bail, ensure};
use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaConfRes;

use crate::kafka::auth::aws::{self, Iam};
use crate::kafka::auth::oauth::TokenSource;
use crate::kafka::auth::{jaas, stores};
use crate::kafka::properties::{Properties, input};

const DEFAULTS: &[(&str, &str)] = &[
    ("bootstrap.servers", "localhost:9092"),
    ("client.id", "partwise"),
    // Some admin calls need a handle with a group. It is never joined.
    ("group.id", "partwise"),
    ("security.protocol", "plaintext"),
];

/// What keeps the client from writing to the cluster, whatever the user's properties say.
const READ_ONLY: &[(&str, &str)] = &[
    ("allow.auto.create.topics", "false"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
];

/// Properties of applications that produce or consume, of a broker, or of a JVM. A name that ends in a dot
/// stands for all that start with it.
#[rustfmt::skip]
const IRRELEVANT: &[&str] = &[
    "acks", "batch.", "buffer.memory", "compression.", "delivery.timeout.ms", "enable.idempotence",
    "linger.ms", "max.block.ms", "max.request.size", "partitioner.", "retries", "transaction.",
    "transactional.id", "request.timeout.ms", "default.api.timeout.ms",
    "auto.commit.", "auto.offset.reset", "group.instance.id", "group.protocol",
    "group.remote.assignor", "heartbeat.interval.ms", "isolation.level", "max.poll.",
    "partition.assignment.strategy", "session.timeout.ms",
    "key.", "value.", "schema.registry.", "basic.auth.", "interceptor.classes", "metric.reporters",
    "metrics.", "security.providers", "ssl.provider", "ssl.protocol", "ssl.enabled.protocols",
    "ssl.keymanager.algorithm", "ssl.trustmanager.algorithm", "ssl.secure.random.implementation",
    "sasl.login.refresh.", "sasl.login.retry.", "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms", "sasl.kerberos.ticket.", "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.jwt.validator.class", "sasl.oauthbearer.expected.", "sasl.oauthbearer.jwks.",
    "sasl.oauthbearer.clock.skew.seconds", "sasl.enabled.mechanisms", "sasl.server.",
    "sasl.mechanism.inter.broker.protocol", "sasl.mechanism.controller.protocol",
    "sasl.kerberos.principal.to.local.rules", "security.inter.broker.protocol", "ssl.client.auth",
    "ssl.principal.mapping.rules", "ssl.allow.dn.changes", "ssl.allow.san.changes",
];

/// Java's properties that librdkafka has too, but holds to other limits or takes for something else.
/// A Java file's are passed over.
const FALSE_FRIENDS: &[&str] = &[
    "fetch.max.bytes",
    "max.partition.fetch.bytes",
    "message.max.bytes",
    // A path there, and a whole command line here.
    "sasl.kerberos.kinit.cmd",
];

/// Java's properties, each with librdkafka's of the same meaning.
const RENAMED: &[(&str, &str)] = &[
    ("send.buffer.bytes", "socket.send.buffer.bytes"),
    ("receive.buffer.bytes", "socket.receive.buffer.bytes"),
    ("fetch.max.wait.ms", "fetch.wait.max.ms"),
];

/// Properties that name Java classes, and the classes whose work is done here without them.
const CLASS_PROPERTIES: &[&str] = &[
    "sasl.login.callback.handler.class",
    "sasl.client.callback.handler.class",
    "sasl.login.class",
    "sasl.oauthbearer.jwt.retriever.class",
    "ssl.engine.factory.class",
];
const KNOWN_CLASSES: &[&str] = &[
    "OAuthBearerLoginCallbackHandler",
    "JaasClientOauthLoginCallbackHandler",
    "ClientCredentialsJwtRetriever",
    "DefaultJwtRetriever",
    "FileJwtRetriever",
    "IAMClientCallbackHandler",
    IAM_OVER_OAUTHBEARER,
];
const IAM_OVER_OAUTHBEARER: &str = "IAMOAuthBearerLoginCallbackHandler";

/// The names most often typed, to suggest in place of an unknown one.
#[rustfmt::skip]
const COMMON: &[&str] = &[
    "bootstrap.servers", "client.id", "security.protocol", "sasl.mechanism", "sasl.username",
    "sasl.password", "sasl.jaas.config", "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret", "sasl.oauthbearer.token.endpoint.url", "ssl.ca.location",
    "ssl.certificate.location", "ssl.key.location", "ssl.key.password", "ssl.keystore.location",
    "ssl.keystore.password", "ssl.truststore.location", "ssl.truststore.password",
    "ssl.endpoint.identification.algorithm", "socket.timeout.ms", "sasl.aws.region",
    "sasl.aws.profile", "sasl.aws.role.arn",
];

/// More edits than this make another name rather than a slip.
const FARTHEST_SLIP: usize = 3;

pub struct Translation {
    /// Each of them accepted by librdkafka.
    pub native: Properties,
    pub tokens: Option<TokenSource>,
    pub ignored: Vec<String>,
}

/// `from_file` tells the properties that only the Java file gives.
pub fn translate(mut given: Properties, from_file: impl Fn(&str) -> bool) -> Result<Translation> {
    let mut ignored =
        given.discard(|key| is_irrelevant(key) || (FALSE_FRIENDS.contains(&key) && from_file(key)));
    for (key, value) in READ_ONLY {
        if given.take(key).is_some_and(|asked| asked != *value) {
            ignored.push(key.to_string());
        }
        given.set(key, *value);
    }
    DEFAULTS.iter().for_each(|(key, value)| given.default_to(key, *value));
    translate_general(&mut given)?;

    let protocol = given.get("security.protocol").unwrap_or_default().to_ascii_lowercase();
    check_native("security.protocol", &protocol, false)?;
    let mut tokens = None;
    if protocol.starts_with("sasl") {
        tokens = translate_sasl(&mut given, &mut ignored)?;
    } else {
        ignored.extend(given.discard(|key| key.starts_with("sasl.") || key.starts_with("https.")));
    }
    if protocol.ends_with("ssl") {
        translate_tls(&mut given)?;
    } else {
        ignored.extend(given.discard(|key| key.starts_with("ssl.")));
    }

    let mut native = Properties::default();
    for (key, value) in given.0 {
        // Kafka's tools pass over what they do not know, but a slip in security must not pass.
        let is_security = ["ssl.", "sasl.", "security."].iter().any(|start| key.starts_with(start));
        if check_native(&key, &value, from_file(&key) && !is_security)? {
            native.set(&key, value);
        } else {
            ignored.push(printable(&key).to_owned());
        }
    }
    ignored.sort();
    Ok(Translation { native, tokens, ignored })
}

fn is_irrelevant(key: &str) -> bool {
    IRRELEVANT.iter().any(|name| key == *name || name.ends_with('.') && key.starts_with(name))
}

fn translate_general(given: &mut Properties) -> Result<()> {
    ensure!(
        !given.contains("config.providers"),
        "config.providers needs Java: remove it, and give the values through kafka.secret_files \
         or kafka.secret_env"
    );
    for key in CLASS_PROPERTIES {
        let Some(class) = given.take(key) else { continue };
        let name = class.rsplit('.').next().unwrap_or_default();
        if name == IAM_OVER_OAUTHBEARER {
            given.set("sasl.mechanism", aws::MECHANISM);
        }
        ensure!(
            KNOWN_CLASSES.contains(&name),
            "{key}: librdkafka cannot run the Java class {class}; use PLAIN, SCRAM, a client \
             certificate, or OAUTHBEARER with sasl.oauthbearer.token.endpoint.url (https: or file:)"
        );
    }
    for (java, native) in RENAMED {
        // Java writes -1 for the system's default, which is librdkafka's default too.
        if let Some(value) = given.take(java).filter(|value| value != "-1") {
            given.default_to(native, value);
        }
    }
    if given.get("connections.max.idle.ms") == Some("-1") {
        given.set("connections.max.idle.ms", "0");
    }
    let servers = given.take("bootstrap.servers").unwrap_or_default();
    let servers = input::split_servers(&servers).map(address).collect::<Result<Vec<_>>>()?;
    ensure!(!servers.is_empty(), "bootstrap.servers is empty: give host:port");
    given.set("bootstrap.servers", servers.join(","));
    Ok(())
}

/// `host:port`, without the listener name that a broker's own config puts before it.
fn address(server: &str) -> Result<String> {
    const KAFKA_PORT: &str = "9092";
    let bare = server.split_once("://").map_or(server, |(_, rest)| rest).trim_end_matches('/');
    ensure!(!bare.contains('@'), "a bootstrap server is host:port, with no user or password");
    let (host, port) = match bare.rsplit_once(':') {
        Some(parts) if !bare.ends_with(']') => parts,
        _ => (bare, KAFKA_PORT),
    };
    ensure!(
        !host.is_empty() && port.parse::<u16>().is_ok_and(|port| port > 0),
        "the bootstrap server {server:?} is not host:port"
    );
    Ok(format!("{host}:{port}"))
}

fn translate_sasl(
    given: &mut Properties,
    ignored: &mut Vec<String>,
) -> Result<Option<TokenSource>> {
    let mechanism = given.get("sasl.mechanism").unwrap_or("GSSAPI").to_ascii_uppercase();
    given.set("sasl.mechanism", &mechanism);
    if let Some(text) = given.take("sasl.jaas.config") {
        let login = jaas::parse(&text)?;
        login.apply(given)?;
        ignored.extend(login.ignored());
    }
    match mechanism.as_str() {
        "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" => {
            for key in ["sasl.username", "sasl.password"] {
                ensure!(given.contains(key), "{mechanism} needs {key}, or sasl.jaas.config");
            }
        }
        "OAUTHBEARER" => return TokenSource::take_from(given),
        aws::MECHANISM => {
            given.set("sasl.mechanism", "OAUTHBEARER");
            return Ok(Some(TokenSource::signed_by(Iam::take_from(given)?)));
        }
        "GSSAPI" if cfg!(feature = "kerberos") => {}
        "GSSAPI" => bail!(
            "sasl.mechanism is GSSAPI (the default), and this build has no Kerberos: set it to \
             PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, or build with --features kerberos"
        ),
        _ => bail!(
            "sasl.mechanism: librdkafka has no {mechanism}; use PLAIN, SCRAM-SHA-256, \
             SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM, GSSAPI or a client certificate"
        ),
    }
    Ok(None)
}

fn translate_tls(given: &mut Properties) -> Result<()> {
    const HOST_CHECK: &str = "ssl.endpoint.identification.algorithm";
    if given.get(HOST_CHECK) == Some("") {
        given.set(HOST_CHECK, "none");
    }
    ensure!(
        !given.get("ssl.cipher.suites").is_some_and(|suites| suites.contains("TLS_")),
        "ssl.cipher.suites takes OpenSSL's names, such as ECDHE-RSA-AES256-GCM-SHA384, with colons \
         between; `openssl ciphers -convert NAME` gives them"
    );
    stores::translate(given)
}

/// Fails for a name that librdkafka does not know, and that is close to a common one.
pub fn refuse_slip(key: &str) -> Result<()> {
    if !COMMON.contains(&key) && !is_irrelevant(key) {
        check_native(key, "", true)?;
    }
    Ok(())
}

/// Asks librdkafka about one property. False if it is `optional`, and unknown or out of range.
fn check_native(key: &str, value: &str, optional: bool) -> Result<bool> {
    let name = printable(key);
    match ClientConfig::new().set(key, value).create_native_config() {
        Ok(_) => Ok(true),
        Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..)) => {
            let distance = |other: &&&str| strsim::damerau_levenshtein(key, other);
            match COMMON.iter().filter(|c| distance(c) <= FARTHEST_SLIP).min_by_key(distance) {
                Some(nearest) => bail!("unknown Kafka property {name}; did you mean {nearest}?"),
                None if optional => Ok(false),
                None => bail!("unknown Kafka property {name}; see librdkafka's CONFIGURATION.md"),
            }
        }
        Err(KafkaError::ClientConfig(..)) if optional => Ok(false),
        Err(KafkaError::ClientConfig(_, reason, ..)) => bail!("{name}: {}", reason.trim()),
        Err(_) => bail!("{name} holds a NUL character"),
    }
}

/// A broken line continuation makes a "name" of the next line, which may be part of a secret.
pub fn printable(key: &str) -> &str {
    let is_name = key.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '.');
    if is_name && key.contains('.') { key } else { "(a name that is no property's)" }
}
