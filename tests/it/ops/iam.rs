//! Amazon MSK's IAM login, on a broker that checks signatures. All of AWS is a server on loopback.

use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::client_files::ClientFiles;
use super::secured::{READS_DIRECTLY, keeps_secret, sees_lag};
use super::secured_broker::{LAG, SecuredBroker};
use super::web;
use crate::support::kafka::eventually;
use crate::support::partwise::{Daemon, Outcome};

const ROLE: &str = "arn:aws:iam::123456789012:role/reader";
const CONFIG: &str = "kafka.properties_file = 'client.properties'";

/// What `IamValidator.java` takes for the secret of a key, before the key's id.
const SECRET: &str = "secret/of+";
/// The end of every session token.
const SESSION: &str = "/Session+Token==";

/// STS, a container's agent and an instance's metadata. Each answer has new keys.
struct Aws {
    files: ClientFiles,
    url: String,
    /// The path, authorization and body of each request.
    asked: Arc<Mutex<Vec<String>>>,
}

impl Aws {
    /// The ids of its keys start with `prefix`, and they last so many seconds.
    fn start(prefix: &'static str, seconds: u64) -> Aws {
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&asked);
        let address = web::serve(None, move |request| {
            let text = format!("{} {} {}", request.path, request.authorization, request.body);
            let mut log = log.lock().unwrap();
            log.push(text.clone());
            let id = format!("{prefix}{:016}", log.len());
            let end = SystemTime::now() + Duration::from_secs(seconds);
            let end = humantime::format_rfc3339_seconds(end).to_string();
            let as_json = |principal: &str| {
                let keys = json!({
                    "Code": "Success", "AccessKeyId": id, "SecretAccessKey": format!("{SECRET}{id}"),
                    "Token": format!("{principal}{SESSION}"), "Expiration": end,
                });
                (200, keys.to_string())
            };
            let as_xml = |action: &str| {
                let keys = format!(
                    "<Credentials><AccessKeyId>{id}</AccessKeyId><Expiration>{end}</Expiration>\
                     <SecretAccessKey>{SECRET}{id}</SecretAccessKey>\
                     <SessionToken>partwise{SESSION}</SessionToken></Credentials>"
                );
                (
                    200,
                    format!(
                        "<{action}Response><{action}Result>{keys}</{action}Result></{action}Response>"
                    ),
                )
            };
            match &*request.path {
                _ if text.contains("forbidden") => {
                    let error = "<Code>AccessDenied</Code><Message>not trusted</Message>";
                    (403, format!("<ErrorResponse><Error>{error}</Error></ErrorResponse>"))
                }
                "/pod" => as_json(&format!("pod-{}", log.len() % 2)),
                "/latest/api/token" => (200, "token".into()),
                "/latest/meta-data/iam/security-credentials/" => (200, "machine".into()),
                "/latest/meta-data/iam/security-credentials/machine" => as_json("partwise"),
                _ if text.contains("WithWebIdentity") => as_xml("AssumeRoleWithWebIdentity"),
                _ => as_xml("AssumeRole"),
            }
        });
        let aws = Aws { files: ClientFiles::on("IAM"), url: format!("http://{address}"), asked };
        aws.files.write("web-token", "a.web.identity\n");
        aws
    }

    /// With the `client.properties` of Amazon's guide, these options in it, and these variables.
    fn command(&self, verb: &str, options: &str, variables: &[(&str, &str)]) -> Command {
        let package = "software.amazon.msk.auth.iam";
        let properties = format!(
            "ssl.truststore.location=ca.pem\nsecurity.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM\n\
             sasl.jaas.config={package}.IAMLoginModule required {options};\n\
             sasl.client.callback.handler.class={package}.IAMClientCallbackHandler"
        );
        self.files.write("client.properties", properties);
        let mut command = self.files.command(verb);
        command.env("AWS_REGION", "eu-west-1").env("AWS_ENDPOINT_URL_STS", &self.url);
        command
            .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &self.url)
            .env("AWS_CONFIG_FILE", "profiles");
        command.envs(variables.iter().copied());
        command
    }

    /// What `partwise check` says of the login, and what AWS was asked meanwhile.
    fn check(&self, options: &str, variables: &[(&str, &str)]) -> (String, String) {
        self.files.write("partwise.toml", CONFIG);
        let mut command = self.command("check", options, variables);
        let Outcome { code, stdout, .. } =
            Outcome::of(command.args(["--config=partwise.toml", "--timeout=90s"]));
        assert!(!stdout.contains(SECRET) && !stdout.contains(SESSION), "{stdout}");
        assert_eq!(code == Some(0), stdout.contains("over direct connections"), "{stdout}");
        let login = stdout.lines().find(|line| line.contains(" authentication "));
        let asked = std::mem::take(&mut *self.asked.lock().unwrap());
        (login.unwrap_or_else(|| panic!("{stdout}")).to_owned(), asked.join("\n"))
    }

    fn run(&self, options: &str, variables: &[(&str, &str)]) -> Daemon {
        let config = "sampling.interval = '1s'\nadvice.interval = '1s'\nlog.level = 'trace'\n\
            kafka.properties.debug = 'broker'";
        Daemon::start(self.command("run", options, variables), &format!("{CONFIG}\n{config}"))
    }
}

const KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "OWNKEY"), ("AWS_SECRET_ACCESS_KEY", "secret/of+OWNKEY")];
const WEB_IDENTITY: [(&str, &str); 2] =
    [("AWS_ROLE_ARN", ROLE), ("AWS_WEB_IDENTITY_TOKEN_FILE", "web-token")];
/// The instance's metadata, which is on loopback.
const INSTANCE: [(&str, &str); 1] = [("AWS_EC2_METADATA_DISABLED", "false")];

#[test]
fn each_place_in_the_chain_of_credentials_logs_in() {
    let aws = Aws::start("CHAIN", 3600);
    aws.files.write(
        "helper",
        json!({"Version": 1, "AccessKeyId": "HELPED", "SecretAccessKey": "secret/of+HELPED"})
            .to_string(),
    );
    aws.files.write(
        "profiles",
        format!(
            "[profile plain]\r\naws_access_key_id = FILED\r\naws_secret_access_key = {SECRET}FILED\r\n\
             [profile helped]\ncredential_process = cat helper\n\
             [profile chained]\nrole_arn = {ROLE}\nsource_profile = plain\n\
             [profile machine]\nrole_arn = {ROLE}\ncredential_source = Ec2InstanceMetadata\n"
        ),
    );
    let pod = format!("{}/pod", aws.url);
    let pod = [
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*pod),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "web-token"),
    ];
    let assumed = format!(
        "awsRoleArn=\"{ROLE}\" awsRoleSessionName=ours awsRoleExternalId=shop awsStsRegion=us-west-2"
    );
    let cases: [(&str, &[_], &str, &[&str]); 9] = [
        ("", &KEYS, "the key OWNKEY from the environment", &[]),
        (
            "",
            &WEB_IDENTITY,
            "reader in the session partwise",
            &["WebIdentityToken=a.web.identity&"],
        ),
        ("", &[("AWS_PROFILE", "helped")], "the key HELPED from the profile helped", &[]),
        ("", &pod, "from the container", &["/pod a.web.identity"]),
        ("", &INSTANCE, "from the instance", &["/latest/api/token"]),
        ("awsProfileName=plain", &KEYS, "the key FILED from the profile plain", &[]),
        ("awsProfileName=chained", &[], "reader in the session partwise", &["Credential=FILED/"]),
        (
            "awsProfileName=machine",
            &INSTANCE,
            "reader in the session partwise",
            &["Credential=CHAIN"],
        ),
        (
            &assumed,
            &KEYS,
            "reader in the session ours",
            &["Credential=OWNKEY/", "/us-west-2/sts/", "ExternalId=shop"],
        ),
    ];
    for (options, variables, principal, requests) in cases {
        let (login, asked) = aws.check(options, variables);
        assert!(
            login.starts_with("ok") && login.ends_with(principal),
            "{options} {variables:?}: {login}"
        );
        assert!(requests.iter().all(|part| asked.contains(part)), "{asked}");
        assert_eq!(asked.is_empty(), requests.is_empty(), "{asked}");
    }
}

#[test]
fn a_failed_login_names_its_cause_and_never_falls_back_on_another_identity() {
    let aws = Aws::start("FAILS", 3600);
    aws.files.write("profiles", format!("[profile a]\nrole_arn = {ROLE}\nsource_profile = b\n[profile b]\nrole_arn = {ROLE}\nsource_profile = a"));
    let forbidden = ROLE.replace("reader", "forbidden");
    let role = format!("awsRoleArn=\"{ROLE}\"");
    let broken = TcpListener::bind("127.0.0.1:0").unwrap();
    let broken_url = format!("http://{}", broken.local_addr().unwrap());
    std::thread::spawn(move || broken.incoming().for_each(drop));
    let cases: [(&str, &[_], &str); 8] = [
        ("", &[], "no AWS credentials in the environment"),
        (
            "",
            &[KEYS[0], ("AWS_SECRET_ACCESS_KEY", "mistyped")],
            "as the key OWNKEY from the environment: ",
        ),
        ("", &[KEYS[0], KEYS[1], ("AWS_REGION", "")], "set sasl.aws.region or AWS_REGION"),
        (
            "",
            &[WEB_IDENTITY[1], ("AWS_ROLE_ARN", &forbidden), INSTANCE[0]],
            "forbidden: AccessDenied: not trusted",
        ),
        ("awsProfileName=absent", &INSTANCE, "the AWS profile absent is missing"),
        ("", &[("AWS_PROFILE", "absent"), INSTANCE[0]], "the AWS profile absent is missing"),
        ("awsProfileName=a", &[], "leads back to itself"),
        (
            &role,
            &[KEYS[0], KEYS[1], ("AWS_ENDPOINT_URL_STS", &broken_url)],
            "cannot reach 127.0.0.1",
        ),
    ];
    for (options, variables, cause) in cases {
        let (login, asked) = aws.check(options, variables);
        assert!(
            login.starts_with("FAILED") && login.contains(cause),
            "{options} {variables:?}: {login}"
        );
        assert!(!asked.contains("/latest/"), "{asked}");
    }
}

/// Waits until several sets of keys have come and the first has expired, with no read failed.
fn outlives_its_first_keys(prefix: &str, daemon: &Daemon) {
    sees_lag(daemon, LAG);
    let cluster = &SecuredBroker::shared().cluster;
    eventually("logins with later keys on both kinds of connection", || {
        let log = cluster.log(1);
        let keys = log.lines().filter_map(|line| line.split_once(prefix)?.1.parse::<u32>().ok());
        (keys.max() >= Some(4) && daemon.log().matches(READS_DIRECTLY).count() >= 2).then_some(())
    });
    sees_lag(daemon, LAG);
    let direct = daemon.metric("kafka_transport_brokers", &[("transport", "direct")]);
    let log = daemon.log();
    assert_eq!(
        (daemon.metric("sample_errors_total", &[]), direct),
        (Some(0.0), Some(1.0)),
        "{log}"
    );
    assert!(!log.contains("Cannot change principals") && !log.contains("a direct read"), "{log}");
    [SECRET, SESSION, "a.web.identity", "aHR0cHM6"]
        .into_iter()
        .for_each(|secret| keeps_secret(daemon, secret));
}

#[test]
fn a_role_logs_in_again_on_its_open_connection_with_each_new_key() {
    let aws = Aws::start("ROLE", 10);
    let daemon = aws.run("", &WEB_IDENTITY);
    outlives_its_first_keys("ROLE", &daemon);
    let log = daemon.log();
    assert!(log.contains("UP -> REAUTH") && !log.contains("connecting anew"), "{log}");
}

#[test]
fn a_pod_whose_session_changes_its_name_connects_anew() {
    let aws = Aws::start("PODS", 10);
    let daemon =
        aws.run("", &[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{}/pod", aws.url))]);
    outlives_its_first_keys("PODS", &daemon);
    let logins = SecuredBroker::shared().cluster.log(1);
    assert!(logins.contains("pod-0 with PODS") && logins.contains("pod-1 with PODS"));
}

#[test]
fn a_default_profile_is_used_or_refused_however_it_is_written_and_never_passed_over() {
    let aws = Aws::start("MACHINE", 3600);
    let keys =
        json!({"Version": 1, "AccessKeyId": "HELPED", "SecretAccessKey": "secret/of+HELPED"});
    aws.files.write("the helper", keys.to_string());
    let process = "credential_process = sh -c 'cat \"the helper\"'";
    let capitals = format!("AWS_ACCESS_KEY_ID = FILED\nAws_Secret_Access_Key = {SECRET}FILED");
    let cases = [
        ("keys", format!("[default]\n{process}"), "as the key HELPED from the profile default"),
        ("profiles", format!("[profile default]\n{process}"), "as the key HELPED from the profile"),
        ("keys", format!("[default]\n{capitals}"), "as the key FILED from the profile default"),
        ("keys", "[default]\naws_access_key_id = FILED".into(), "go together"),
        (
            "profiles",
            "[default]\nlogin_session = me".into(),
            "cannot log in with the login_session",
        ),
    ];
    for (file, text, outcome) in cases {
        for name in ["keys", "profiles"] {
            aws.files.write(name, if name == file { &text } else { "" });
        }
        let (login, asked) = aws.check("", &[("AWS_SHARED_CREDENTIALS_FILE", "keys"), INSTANCE[0]]);
        assert!(login.contains(outcome), "{text}: {login}");
        assert_eq!(asked, "", "{text}");
    }
}
