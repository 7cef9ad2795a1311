//! One broker with a listener for each kind of security, and an authorizer that denies by default.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::sign::Signer;
use serde_json::json;
use tempfile::TempDir;

use super::certificates::Identity;
use super::web;
use crate::support::kafka::{Blueprint, Cluster, LOCAL_KAFKA};
use crate::support::partwise::Outcome;
use crate::support::prometheus::shipped;
use crate::support::shell::Shell;
use crate::support::workload::{commit, produce};

/// Of every user and store.
pub const PASSWORD: &str = "correct-horse-battery";
pub const TOPIC: &str = "orders";
pub const LAG: u32 = 7;

const SECURITY: &str = "org.apache.kafka.common.security";

/// Listeners `TLS`, `MTLS`, and over TLS `SASL` and `IAM`. The user `partwise` has the ACLs that
/// docs/security.md gives, `narrow` may describe only names that start with "orders", and
/// `nobody` may do nothing.
pub struct SecuredBroker {
    pub cluster: Cluster,
    pub authority: Identity,
    token_key: PKey<Private>,
    _files: TempDir,
}

impl SecuredBroker {
    pub fn shared() -> &'static SecuredBroker {
        static SHARED: LazyLock<SecuredBroker> = LazyLock::new(SecuredBroker::start);
        &SHARED
    }

    fn start() -> SecuredBroker {
        // A static is never dropped, so its files go where `cargo clean` finds them.
        let files = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let authority = Identity::authority("authority");
        let token_key = PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap();
        write_broker_stores(files.path(), &authority);
        let blueprint = with_tls(files.path()).listener("TLS", "SSL").listener("SASL", "SASL_SSL");
        let blueprint = with_iam(blueprint, files.path());
        let cluster = with_tokens(with_passwords(blueprint), files.path(), &token_key)
            .property(
                "authorizer.class.name",
                "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            )
            // The sessions of a pod, whose name changes with its credentials.
            .property("super.users", "User:ANONYMOUS;User:pod-0;User:pod-1")
            .property("ssl.principal.mapping.rules", "RULE:^CN=(.*)$/$1/,DEFAULT")
            .start();
        grant_documented_acls(&cluster);
        grant(
            &cluster,
            "--allow-principal User:narrow --operation Describe --resource-pattern-type prefixed \
             --topic orders --group orders",
        );
        fill(&cluster);
        SecuredBroker { cluster, authority, token_key, _files: files }
    }

    /// An OAuth server over HTTPS for the client `partwise`. Its tokens last so many seconds.
    /// Returns its URL and a count of the tokens that it has issued.
    pub fn token_server(
        &'static self,
        audience: &'static str,
        seconds: u64,
    ) -> (String, Arc<AtomicU32>) {
        let issued = Arc::new(AtomicU32::new(0));
        let count = Arc::clone(&issued);
        let expected = format!("Basic {}", STANDARD.encode(format!("partwise:{PASSWORD}")));
        let address = web::serve(Some(self.authority.issue("tokens").acceptor()), move |request| {
            if request.authorization != expected || !request.body.contains("=client_credentials") {
                return (401, json!({"error": "invalid_client"}).to_string());
            }
            count.fetch_add(1, Ordering::Relaxed);
            (200, json!({"access_token": self.token(audience, seconds)}).to_string())
        });
        (format!("https://{address}/token"), issued)
    }

    fn token(&self, audience: &str, seconds: u64) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let header = json!({"alg": "RS256", "kid": "only"});
        let claims = json!({"iss": "tests", "sub": "partwise", "aud": audience, "iat": now, "exp": now + seconds});
        let signed =
            [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signer = Signer::new(MessageDigest::sha256(), &self.token_key).unwrap();
        let signature = signer.sign_oneshot_to_vec(signed.as_bytes()).unwrap();
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    }
}

/// One broker with the listener `MTLS`, which reads its stores from `directory`.
pub fn with_tls(directory: &Path) -> Blueprint {
    Cluster::with_brokers(1)
        .listener("MTLS", "SSL")
        .property("listener.name.mtls.ssl.client.auth", "required")
        .property("ssl.keystore.type", "PKCS12")
        .property("ssl.keystore.location", directory.join("broker.p12").display())
        .property("ssl.keystore.password", PASSWORD)
        .property("ssl.truststore.type", "PEM")
        .property("ssl.truststore.location", directory.join("broker-ca.pem").display())
}

pub fn write_broker_stores(directory: &Path, authority: &Identity) {
    fs::write(directory.join("broker.p12"), authority.issue("broker").pkcs12(PASSWORD)).unwrap();
    fs::write(directory.join("broker-ca.pem"), authority.certificate_pem()).unwrap();
}

/// A topic, and a group that is [`LAG`] behind on it.
pub fn fill(cluster: &Cluster) {
    cluster.create_topic(TOPIC, 1, 1);
    produce(cluster, TOPIC, 0, LAG + 1, None);
    commit(cluster, "orders-billing", TOPIC, &[(0, 1)]);
}

fn with_passwords(mut blueprint: Blueprint) -> Blueprint {
    let users = ["partwise", "narrow", "nobody"].map(|user| format!("user_{user}=\"{PASSWORD}\""));
    let plain = format!("{SECURITY}.plain.PlainLoginModule required {};", users.join(" "));
    for mechanism in ["SCRAM-SHA-256", "SCRAM-SHA-512"] {
        let key = format!("listener.name.sasl.{}.sasl.jaas.config", mechanism.to_lowercase());
        blueprint = blueprint
            .property(&key, format!("{SECURITY}.scram.ScramLoginModule required;"))
            .format_argument("--add-scram")
            .format_argument(&format!("{mechanism}=[name=partwise,password={PASSWORD}]"));
    }
    blueprint
        .property("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER")
        .property("listener.name.sasl.plain.sasl.jaas.config", plain)
}

/// The broker takes tokens that `key` has signed for the audience `kafka`, until they expire.
fn with_tokens(blueprint: Blueprint, directory: &Path, key: &PKey<Private>) -> Blueprint {
    let rsa = key.rsa().unwrap();
    let [n, e] = [rsa.n(), rsa.e()].map(|number| URL_SAFE_NO_PAD.encode(number.to_vec()));
    let keys = json!({"keys": [{"kty": "RSA", "kid": "only", "alg": "RS256", "n": n, "e": e}]});
    let file = directory.join("keys.json");
    fs::write(&file, keys.to_string()).unwrap();
    let url = format!("file:{}", file.display());
    let own = |key: &str| format!("listener.name.sasl.oauthbearer.{key}");
    let class = |name: &str| format!("{SECURITY}.oauthbearer.OAuthBearer{name}");
    blueprint
        .property(&own("sasl.jaas.config"), class("LoginModule required;"))
        .property(&own("sasl.server.callback.handler.class"), class("ValidatorCallbackHandler"))
        .property(&own("connections.max.reauth.ms"), 3_600_000)
        .property("sasl.oauthbearer.jwks.endpoint.url", &url)
        .property("sasl.oauthbearer.expected.audience", "kafka")
        .property("sasl.oauthbearer.expected.issuer", "tests")
        .java_option(&format!("-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={url}"))
}

/// The listener `IAM` checks signatures as Amazon MSK does, and ends a session with its token.
fn with_iam(blueprint: Blueprint, classes: &Path) -> Blueprint {
    let jars = Outcome::of(Command::new(LOCAL_KAFKA).arg("fetch")).success();
    let path = format!("{}/*:{}", jars.trim(), classes.display());
    let mut javac = Command::new("javac");
    javac.args(["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", &path, "-d"]).arg(classes);
    Outcome::of(javac.arg(shipped("tests/it/ops/IamValidator.java"))).success();
    let own = |key: &str| format!("listener.name.iam.oauthbearer.{key}");
    blueprint
        .listener("IAM", "SASL_SSL")
        .property("listener.name.iam.sasl.enabled.mechanisms", "OAUTHBEARER")
        .property(
            &own("sasl.jaas.config"),
            format!("{SECURITY}.oauthbearer.OAuthBearerLoginModule required;"),
        )
        .property(&own("sasl.server.callback.handler.class"), "IamValidator")
        .property(&own("connections.max.reauth.ms"), 3_600_000)
        .java_option(&format!("--class-path={path}"))
}

/// Runs the commands of the manual's first ACL example.
fn grant_documented_acls(cluster: &Cluster) {
    let manual = fs::read_to_string(shipped("docs/security.md")).unwrap().replace("\\\n", "");
    let example = manual.split("```").find(|block| block.contains("kafka-acls.sh")).unwrap();
    let shell = Shell::new();
    fs::write(shell.dir().join("admin.properties"), "client.id=operator").unwrap();
    for line in example.lines().filter(|line| line.starts_with("kafka-acls.sh")) {
        shell.run(&line.replace("kafka:9093", &cluster.bootstrap()));
    }
}

fn grant(cluster: &Cluster, arguments: &str) {
    let is_old = std::env::var("KAFKA_VERSION").is_ok_and(|version| version.starts_with("3."));
    let class = if is_old { "kafka.admin.AclCommand" } else { "org.apache.kafka.tools.AclCommand" };
    let mut command = Command::new(LOCAL_KAFKA);
    command.args(["java", class, "--bootstrap-server", &cluster.bootstrap(), "--add"]);
    Outcome::of(command.args(shlex::split(arguments).unwrap())).success();
}
