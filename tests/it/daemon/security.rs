//! TLS and basic authentication, and their rotation.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::ssl::{SslConnector, SslMethod, SslVerifyMode};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};
use tempfile::TempDir;

use super::{DeafBroker, connect, exchange};
use crate::support::partwise::{Daemon, Outcome, command, run};

/// A self-signed certificate for 127.0.0.1, and its key, in PEM.
fn identity(name: &str) -> (Vec<u8>, Vec<u8>) {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
    let mut subject = X509Name::builder().unwrap();
    subject.append_entry_by_text("CN", name).unwrap();
    let (subject, mut builder) = (subject.build(), X509::builder().unwrap());
    builder.set_version(2).unwrap();
    builder.set_subject_name(&subject).unwrap();
    builder.set_issuer_name(&subject).unwrap();
    builder.set_pubkey(&key).unwrap();
    builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
    builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
    let names =
        SubjectAlternativeName::new().ip("127.0.0.1").build(&builder.x509v3_context(None, None));
    builder.append_extension(names.unwrap()).unwrap();
    builder.sign(&key, MessageDigest::sha256()).unwrap();
    (builder.build().to_pem().unwrap(), key.private_key_to_pem_pkcs8().unwrap())
}

/// Writes a certificate, its key and a password, and returns the config that uses them.
fn secured(dir: &Path, (certificate, key): &(Vec<u8>, Vec<u8>)) -> String {
    fs::write(dir.join("tls.crt"), certificate).unwrap();
    fs::write(dir.join("tls.key"), key).unwrap();
    fs::write(dir.join("password"), "hunter2\r\n").unwrap();
    let dir = dir.display();
    format!(
        "http.tls = {{ certificate_file = '{dir}/tls.crt', key_file = '{dir}/tls.key' }}\n\
         http.basic_auth = {{ username = 'ops', password_file = '{dir}/password' }}"
    )
}

/// The certificate that was shown, and the whole answer.
fn ask(daemon: &Daemon, path: &str, login: &str) -> (Vec<u8>, String) {
    let mut connector = SslConnector::builder(SslMethod::tls_client()).unwrap();
    connector.set_verify(SslVerifyMode::NONE);
    let stream = connector.build().connect("127.0.0.1", connect(daemon)).unwrap();
    let certificate = stream.ssl().peer_certificate().unwrap().to_pem().unwrap();
    let header = format!("Authorization: Basic {}\r\n", BASE64_STANDARD.encode(login));
    let (head, body) =
        exchange(stream, &format!("GET {path}"), if login.is_empty() { "" } else { &header });
    (certificate, head + &String::from_utf8_lossy(&body))
}

#[test]
fn only_the_probes_are_served_without_the_password() {
    let (broker, dir) = (DeafBroker::new(), TempDir::new().unwrap());
    let mut daemon = broker.daemon(&secured(dir.path(), &identity("first")));
    for path in ["/", "/metrics", "/api/v1/review", "/nothing"] {
        for login in ["", "ops:", "ops:hunter", "other:hunter2"] {
            let answer = ask(&daemon, path, login).1;
            assert!(
                answer.contains(" 401 ") && answer.contains("www-authenticate: Basic"),
                "{answer}"
            );
        }
    }
    assert!(ask(&daemon, "/metrics", "ops:hunter2").1.contains("partwise_build_info"));
    assert!(ask(&daemon, "/healthz", "").1.contains(" 200 "));
    daemon.wait_for_log("no answer from Kafka");
    assert!(ask(&daemon, "/readyz", "").1.ends_with("no fresh sample from Kafka\n"));
    assert!(ask(&daemon, "/readyz", "ops:hunter2").1.contains("no fresh sample from Kafka: "));
    assert!(!exchange(connect(&daemon), "GET /healthz", "").0.contains("HTTP"));
    assert!(!daemon.log().contains("hunter2"));
}

#[test]
fn a_rotated_certificate_and_password_are_taken_up_and_half_a_rotation_is_survived() {
    let (broker, dir) = (DeafBroker::new(), TempDir::new().unwrap());
    let (first, second) = (identity("first"), identity("the second"));
    let daemon = broker.daemon(&secured(dir.path(), &first));
    fs::write(dir.path().join("tls.crt"), &second.0).unwrap();
    assert_eq!(ask(&daemon, "/healthz", "").0, first.0);
    fs::write(dir.path().join("tls.key"), &second.1).unwrap();
    assert_eq!(ask(&daemon, "/healthz", "").0, second.0);

    fs::write(dir.path().join("password"), "correct horse").unwrap();
    assert!(ask(&daemon, "/metrics", "ops:hunter2").1.contains(" 401 "));
    assert!(ask(&daemon, "/metrics", "ops:correct horse").1.contains(" 200 "));
}

#[test]
fn report_and_health_reach_a_secured_daemon_or_say_what_they_lack() {
    let dir = TempDir::new().unwrap();
    let demo = Daemon::start(command(&["demo"]), &secured(dir.path(), &identity("demo")));
    let config = demo.config_file();
    run(&["health", "--listen", &demo.address, "--config", config.to_str().unwrap()]).success();

    let report = |scheme: &str, args: &[&str]| {
        let url = format!("{scheme}{}", demo.address);
        Outcome::of(
            command(&["report", "--format", "json", "--url", &url]).args(args).current_dir(&dir),
        )
    };
    let trust = ["--ca-file", "tls.crt"];
    report("http://", &[]).refused(1, "use https://");
    report("https://", &[]).refused(1, "--ca-file");
    report("https://", &trust).refused(1, "--user");
    let wrong = report("https://ops:hunter3@", &trust);
    wrong.refused(1, "password is wrong");
    assert!(!wrong.stderr.contains("hunter3"));
    let login = [trust, ["--user", "ops"], ["--password-file", "password"]].concat();
    assert_eq!(report("https://", &login).json()["simulated"], true);
}
