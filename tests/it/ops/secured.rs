//! The daemon on a secured broker, with no more than the documented ACLs.

use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::{SystemTime, UNIX_EPOCH};

use super::certificates::Identity;
use super::client_files::{ClientFiles, TLS, login, mutual_tls, oauth};
use super::secured_broker::{self, LAG, PASSWORD, SecuredBroker, TOPIC};
use crate::support::kafka::{LOCAL_KAFKA, PATIENCE, eventually};
use crate::support::partwise::{Daemon, Outcome, poll};
use crate::support::workload::produce;

const FROM_FILE: &str = "kafka.properties_file = 'client.properties'";
const DEBUG: &str = "log.level = 'debug'";
/// Logged once the login has succeeded.
pub const READS_DIRECTLY: &str = "connected to broker 1 for direct reads";

#[track_caller]
pub fn sees_lag(daemon: &Daemon, lag: u32) {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
    let seen = poll(PATIENCE, || {
        let is_fresh = daemon.metric("last_sample_timestamp_seconds", &[])? > now;
        let seen = daemon.metric("group_lag_messages", &[("topic", TOPIC)])?;
        (is_fresh && seen == f64::from(lag)).then_some(())
    });
    assert!(seen.is_some(), "never saw a lag of {lag}:\n{}", daemon.log());
}

#[track_caller]
pub fn keeps_secret(daemon: &Daemon, secret: &str) {
    let pages = ["/", "/metrics", "/readyz", "/api/v1/review"].map(|path| daemon.get(path).1);
    for text in pages.iter().chain([&daemon.log()]) {
        assert!(!text.contains(secret), "{text}");
    }
}

/// `check` finds no permission missing, and the daemon reads the lag.
#[track_caller]
fn works(files: &ClientFiles, config: &str) {
    let report = files.check(config, &[]).success();
    assert!(report.contains("topics 1, partitions 1, groups 1, failed reads 0"), "{report}");
    assert!(report.contains("reads broker 1 over direct connections"), "{report}");
    let mut daemon = files.run(&format!("{DEBUG}\n{config}"));
    sees_lag(&daemon, LAG);
    daemon.wait_for_log(READS_DIRECTLY);
    keeps_secret(&daemon, PASSWORD);
}

#[test]
fn tls() {
    works(&ClientFiles::on("TLS"), TLS);
}

#[test]
fn mutual_tls_from_pem_files() {
    works(&ClientFiles::on("MTLS"), &mutual_tls());
}

#[test]
fn a_property_that_direct_reads_lack_leaves_everything_to_librdkafka() {
    let files = ClientFiles::on("TLS");
    let mut daemon = files.run(&format!("{DEBUG}\n{TLS}ssl.curves.list = 'P-256'"));
    daemon.wait_for_log("only librdkafka knows ssl.curves.list");
    sees_lag(&daemon, LAG);
    assert!(!daemon.log().contains(READS_DIRECTLY));
    let brokers = |name| daemon.metric("kafka_transport_brokers", &[("transport", name)]);
    assert_eq!((brokers("direct"), brokers("librdkafka")), (Some(0.0), Some(1.0)));
    let report = files.check(&format!("{TLS}ssl.curves.list = 'P-256'"), &[]).success();
    assert!(report.contains("librdkafka alone (only librdkafka knows ssl.curves"), "{report}");
    assert!(report.contains("can't read disks, share groups or Streams groups"), "{report}");
}

#[test]
fn plain_and_scram() {
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        works(&ClientFiles::on("SASL"), &login(mechanism, "partwise"));
    }
}

#[test]
fn a_password_from_the_environment() {
    let files = ClientFiles::on("SASL");
    let mut command = files.command("run");
    command.env("PARTWISE_KAFKA__PROPERTIES__SASL_PASSWORD", PASSWORD);
    let config = login("SCRAM-SHA-512", "partwise");
    sees_lag(&Daemon::start(command, config.split("[kafka.secret_files]").next().unwrap()), LAG);
}

#[test]
fn oauthbearer_beyond_the_life_of_a_token() {
    let (url, issued) = SecuredBroker::shared().token_server("kafka", 10);
    let files = ClientFiles::on("SASL");
    let mut daemon = files.run(&format!("{DEBUG}\n{}", oauth(&url)));
    sees_lag(&daemon, LAG);
    daemon.wait_for_log(READS_DIRECTLY);
    // Each is renewed halfway, so three later the first has expired.
    let so_far = issued.load(Ordering::Relaxed);
    eventually("renewals", || (issued.load(Ordering::Relaxed) >= so_far + 3).then_some(()));
    sees_lag(&daemon, LAG);
    keeps_secret(&daemon, PASSWORD);
}

#[test]
fn client_properties_that_kafkas_own_tools_take() {
    let broker = SecuredBroker::shared();
    let client = broker.authority.issue("partwise");
    let inline = |pem: String| pem.trim().replace('\n', " \\\n  ");
    let trust = format!("ssl.truststore.location=trust.jks\nssl.truststore.password={PASSWORD}");
    let stores = format!(
        "security.protocol=SSL\n{trust}\n\
         ssl.keystore.location=client.p12\nssl.keystore.password={PASSWORD}"
    );
    let pem_files = "security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.location=ca.pem\n\
        ssl.keystore.type=PEM\nssl.keystore.location=both.pem";
    let pem_inline = format!(
        "security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.certificates={}\n\
         ssl.keystore.type=PEM\nssl.keystore.certificate.chain={}\nssl.keystore.key={}",
        inline(broker.authority.certificate_pem()),
        inline(client.certificate_pem()),
        inline(client.key_pem()),
    );
    let scram = format!(
        "security.protocol=SASL_SSL\n{trust}\nsasl.mechanism=SCRAM-SHA-512\nacks=all\n\
         sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n  \
         username=\"partwise\" \\\n  password=\"{PASSWORD}\";"
    );

    for (listener, properties) in
        [("MTLS", &*stores), ("MTLS", pem_files), ("MTLS", &pem_inline), ("SASL", &scram)]
    {
        let files = ClientFiles::on(listener);
        files.write("both.pem", client.pem());
        files.write("client.properties", properties);
        if properties.contains("trust.jks") {
            import_authority(&files);
        }
        let mut tool = Command::new(LOCAL_KAFKA);
        tool.args(["tool", "TopicCommand", "--list", "--command-config=client.properties"]);
        tool.args(["--bootstrap-server", &broker.cluster.address(listener)]);
        assert!(Outcome::of(tool.current_dir(files.path(""))).success().contains(TOPIC));
        works(&files, FROM_FILE);
    }
}

/// Makes `trust.jks` as tutorials do, which gives PKCS12 whatever the name.
fn import_authority(files: &ClientFiles) {
    let mut keytool = Command::new("keytool");
    keytool.args(["-importcert", "-noprompt", "-file", "ca.pem", "-keystore", "trust.jks"]);
    Outcome::of(keytool.args(["-storepass", PASSWORD]).current_dir(files.path(""))).success();
}

#[test]
fn jks_stores_as_keytool_makes_them() {
    let files = ClientFiles::on("MTLS");
    let keytool = |arguments: &str| {
        let mut keytool = Command::new("keytool");
        keytool.args(["-J-XX:TieredStopAtLevel=1", "-noprompt"]).args(arguments.split_whitespace());
        Outcome::of(keytool.current_dir(files.path(""))).success();
    };
    keytool("-importcert -file ca.pem -keystore trust.jks -storetype JKS -storepass changeit");
    keytool(&format!(
        "-importkeystore -srckeystore client.p12 -srcstorepass {PASSWORD} -srcalias 1 \
         -destkeystore client.jks -deststoretype JKS -deststorepass {PASSWORD} -destkeypass another"
    ));
    // Amazon's guide gives the trust store no password.
    let properties = format!(
        "security.protocol=SSL\nssl.truststore.location=trust.jks\nssl.keystore.location=client.jks\n\
         ssl.keystore.password={PASSWORD}\nssl.key.password=another\n"
    );
    files.write("client.properties", &properties);
    works(&files, FROM_FILE);

    for (slip, cause) in [
        ("ssl.truststore.password=mistyped", "trust.jks: the store's password is wrong"),
        ("ssl.key.password=mistyped", "the key's password is wrong"),
        ("ssl.keystore.location=trust.jks\nssl.keystore.password=changeit", "holds no private key"),
    ] {
        files.write("client.properties", format!("{properties}{slip}"));
        let outcome = files.check(FROM_FILE, &[]);
        assert!(
            outcome.code != Some(0)
                && format!("{}{}", outcome.stdout, outcome.stderr).contains(cause),
            "{outcome:?}"
        );
    }
}

#[test]
fn client_properties_with_a_token_server() {
    let (url, _) = SecuredBroker::shared().token_server("kafka", 3600);
    let files = ClientFiles::on("SASL");
    import_authority(&files);
    let package = "org.apache.kafka.common.security.oauthbearer";
    files.write(
        "client.properties",
        format!(
            "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n\
             ssl.truststore.type=PEM\nssl.truststore.location=ca.pem\n\
             sasl.oauthbearer.token.endpoint.url={url}\n\
             sasl.login.callback.handler.class={package}.OAuthBearerLoginCallbackHandler\n\
             sasl.jaas.config={package}.OAuthBearerLoginModule required clientId='partwise' \
             clientSecret='{PASSWORD}' scope='kafka' ssl.truststore.location='trust.jks' \
             ssl.truststore.password='{PASSWORD}';"
        ),
    );
    files.check(FROM_FILE, &[]).success();
}

#[test]
fn reading_records_takes_no_token_of_its_own() {
    let (url, issued) = SecuredBroker::shared().token_server("kafka", 3600);
    let files = ClientFiles::on("SASL");
    let daemon = files.run(&format!("sampling.read_records = true\n{}", oauth(&url)));
    // Records are read with the second sample.
    eventually("samples", || daemon.metric("samples_total", &[]).filter(|count| *count >= 3.0));
    assert_eq!(issued.load(Ordering::Relaxed), 1);
}

#[test]
fn strimzis_audience_reaches_the_token_server() {
    let (sender, received) = std::sync::mpsc::channel();
    let server = super::web::serve(None, move |request| {
        _ = sender.send(request.body);
        (401, "{}".into())
    });
    let files = ClientFiles::on("SASL");
    files.write(
        "client.properties",
        format!(
            "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\nssl.truststore.location=ca.pem\n\
             sasl.jaas.config=OAuthBearerLoginModule required oauth.client.id=a oauth.client.secret={PASSWORD} \
             oauth.token.endpoint.uri='http://{server}/token' oauth.audience='kafka-api';"
        ),
    );
    let _daemon = files.run(FROM_FILE);
    assert!(received.recv_timeout(PATIENCE).unwrap().contains("audience=kafka-api"));
}

#[test]
fn a_wrong_password_is_told_once_shown_nowhere_and_mended_without_a_restart() {
    const WRONG: &str = "tr0ub4dor-and-three";
    let files = ClientFiles::on("SASL");
    files.write("password", WRONG);
    let mut daemon = files.run(&login("SCRAM-SHA-512", "partwise"));

    daemon.wait_for_log("authentication failed");
    let attempts = || daemon.metric("sample_errors_total", &[]).unwrap_or_default();
    let so_far = attempts();
    eventually("more attempts", || (attempts() >= so_far + 2.0).then_some(()));
    let log = daemon.log();
    assert_eq!(log.lines().filter(|line| line.contains("uthentication")).count(), 1, "{log}");
    assert_eq!(daemon.get("/readyz").0, 503);
    keeps_secret(&daemon, WRONG);

    files.write("password", PASSWORD);
    sees_lag(&daemon, LAG);
}

#[test]
fn certificates_from_a_new_authority_are_picked_up_without_a_restart() {
    let stores = tempfile::tempdir().unwrap();
    let (old, new) = (Identity::authority("old"), Identity::authority("new"));
    secured_broker::write_broker_stores(stores.path(), &old);
    let cluster = secured_broker::with_tls(stores.path()).start();
    secured_broker::fill(&cluster);
    let files = ClientFiles::new(&cluster.address("MTLS"), &old);
    let mut daemon = files.run(&mutual_tls());
    sees_lag(&daemon, LAG);

    cluster.stop(1);
    secured_broker::write_broker_stores(stores.path(), &new);
    cluster.restart(1);
    produce(&cluster, TOPIC, 0, 1, None);
    daemon.wait_for_log("TLS failed");

    files.enrol(&new);
    sees_lag(&daemon, LAG + 1);
}
