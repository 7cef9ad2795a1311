//! Settings as people write them, and the clients that they give.

use std::fs;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use partwise_core::model::time::Time;
use tempfile::TempDir;

use super::*;
use crate::kafka::transport::{Handle, client_config};

const PASSWORD: &str = "hunter-2-secret";

fn settings(text: &str) -> KafkaSettings {
    toml::from_str(text).unwrap()
}

/// Settings that name a `client.properties` with these contents, followed by `more`.
fn with_file(contents: impl AsRef<[u8]>, more: &str) -> (KafkaSettings, TempDir) {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("client.properties"), contents).unwrap();
    fs::write(directory.path().join("secret"), format!("{PASSWORD}\r\n")).unwrap();
    fs::write(directory.path().join("store.jks"), [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2]).unwrap();
    let mut settings = settings(&format!("properties_file = 'client.properties'\n{more}"));
    settings.resolve_paths(directory.path());
    (settings, directory)
}

fn value(settings: &KafkaSettings, key: &str) -> String {
    settings.client_config().unwrap().get(key).unwrap_or("(unset)").to_owned()
}

fn login(mechanism: &str, module: &str, options: &str) -> String {
    format!(
        "security.protocol=SASL_SSL\nsasl.mechanism={mechanism}\n\
         sasl.jaas.config=org.apache.kafka.{module} required \\\n  {options};\n"
    )
}

#[test]
fn brokers_may_be_a_list_or_a_string() {
    for text in [
        "bootstrap_servers = ['a:1', '[::1]:2', 'c']",
        "bootstrap_servers = 'a:1, [::1]:2,c:9092,'",
        "bootstrap_servers = 'PLAINTEXT://a:1 [::1]:2 c'",
        "properties.metadata.broker.list = 'a:1,[::1]:2,c'",
    ] {
        assert_eq!(value(&settings(text), "bootstrap.servers"), "a:1,[::1]:2,c:9092", "{text}");
    }
    assert_eq!(value(&settings(""), "bootstrap.servers"), "localhost:9092");
}

#[test]
fn keys_may_be_quoted_nested_or_underscored_and_values_of_any_type() {
    let quoted = "[properties]\n'socket.timeout.ms' = '500'\n'socket.keepalive.enable' = 'true'";
    let nested = "[properties]\nsocket.timeout.ms = 500\nsocket.keepalive.enable = true";
    let variables = "[properties]\nSOCKET_TIMEOUT_MS = 500\nsocket_keepalive_enable = true\n\
        'socket.timeout.ms' = 900";
    assert_eq!(settings(quoted), settings(nested));
    assert_eq!(settings(quoted), settings(variables));
    assert_eq!(value(&settings(nested), "socket.timeout.ms"), "500");
}

#[test]
fn a_java_file_gives_the_same_login_however_it_was_saved() {
    let clean = login("scram-sha-512", "ScramLoginModule", r#"username='me' password="pä;\\"s""#);
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n").replace("512", "512  "));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    // As Java writes it: ISO 8859-1 in comments, and escapes in values.
    let java = [b"#Gr\xfc\xdfe\n", clean.replace('ä', "\\u00e4").as_bytes()].concat();
    for contents in [clean.into_bytes(), windows.into_bytes(), utf16, java] {
        let (settings, _directory) = with_file(contents, "");
        assert_eq!(value(&settings, "sasl.mechanism"), "SCRAM-SHA-512");
        assert_eq!(value(&settings, "sasl.username"), "me");
        assert_eq!(value(&settings, "sasl.password"), "pä;\"s");
    }
}

#[test]
fn an_applications_properties_cannot_make_the_client_write() {
    let (settings, _directory) = with_file(
        "enable.auto.commit=true\nallow.auto.create.topics=true\nacks=all\nmy.app.flag=1\n\
         key.serializer=a.B\nreceive.buffer.bytes=-1\nsend.buffer.bytes=4096",
        "",
    );
    assert_eq!(value(&settings, "enable.auto.commit"), "false");
    assert_eq!(value(&settings, "allow.auto.create.topics"), "false");
    assert_eq!(value(&settings, "socket.send.buffer.bytes"), "4096");
    assert_eq!(
        settings.ignored_properties(),
        ["acks", "allow.auto.create.topics", "enable.auto.commit", "key.serializer", "my.app.flag"]
    );
}

#[test]
fn pem_on_one_line_gets_its_line_breaks_back() {
    let body = "A".repeat(70);
    let (settings, _directory) = with_file(
        format!(
            "security.protocol=SSL\nssl.endpoint.identification.algorithm=\n\
             ssl.truststore.certificates=-----BEGIN CERTIFICATE----- \\\n{body} \\\n\
             -----END CERTIFICATE-----"
        ),
        "",
    );
    let (first, second) = body.split_at(64);
    assert_eq!(
        value(&settings, "ssl.ca.pem"),
        format!("-----BEGIN CERTIFICATE-----\n{first}\n{second}\n-----END CERTIFICATE-----\n")
    );
    assert_eq!(value(&settings, "ssl.endpoint.identification.algorithm"), "none");
}

#[test]
fn kerberos_works_or_names_the_feature() {
    let options = "useKeyTab=true keyTab=\"/k.keytab\" principal=\"p@EXAMPLE.COM\"";
    let (settings, _directory) = with_file(login("GSSAPI", "Krb5LoginModule", options), "");
    if cfg!(feature = "kerberos") {
        assert_eq!(value(&settings, "sasl.kerberos.keytab"), "/k.keytab");
        assert_eq!(value(&settings, "sasl.kerberos.principal"), "p@EXAMPLE.COM");
    } else {
        assert!(settings.client_config().unwrap_err().to_string().contains("--features kerberos"));
    }
}

#[test]
fn what_cannot_work_gets_one_line_with_the_way_out_and_no_secret() {
    let tls = |line: &str| format!("security.protocol=SSL\n{line}");
    let plain = login("PLAIN", "PlainLoginModule", &format!("username=a password=\"{PASSWORD}\""));
    for (contents, way_out) in [
        (tls("ssl.truststore.location=store.jks"), "store.jks: it is cut short or damaged"),
        (tls("ssl.keystore.location=secret"), "is not PEM, PKCS12 or JKS"),
        (tls("ssl.ca.location=store.jks"), "is not PEM"),
        (tls("ssl.key.location=/no/such.key"), "cannot read /no/such.key"),
        (tls("ssl.cipher.suites=TLS_AES_256_GCM_SHA384"), "OpenSSL's names"),
        (tls("ssl.trustore.location=x"), "did you mean ssl.truststore.location?"),
        ("security.protocol=TLS".into(), "security.protocol: Invalid value"),
        ("bootstrap.servers=kafka:nine".into(), "is not host:port"),
        (format!("bootstrap.servers=me:{PASSWORD}@kafka:9092"), "no user or password"),
        ("config.providers=file".into(), "kafka.secret_files"),
        ("a=C:\\users\\me".into(), "line 1: cannot read a \\u escape"),
        (login("PLAIN", "OwnLoginModule", ""), "cannot run the Java class"),
        (
            login("AWS_MSK_IAM", "IAMLoginModule", &format!("awsRoleSecretAccessKey={PASSWORD}")),
            "sasl.aws.access.key.id and sasl.aws.secret.access.key go together",
        ),
        (login("AWS_MSK_IAM", "IAMLoginModule", "awsMskRegionProvider=a.B"), "set sasl.aws.region"),
        (
            login("AWS_MSK_IAM", "IAMLoginModule", "") + "sasl.aws.role.arm=a",
            "did you mean sasl.aws.role.arn?",
        ),
        (login("OAUTHBEARER", "OAuthBearerLoginModule", ""), "token.endpoint.url"),
        (plain.replace("\\\n", "\n"), "PLAIN needs sasl.username"),
        (
            login(
                "OAUTHBEARER",
                "OAuthBearerLoginModule",
                &format!("oauth.refresh.token={PASSWORD}"),
            ),
            "oauth.refresh.token needs Java",
        ),
        (plain.replace("\";", ";"), "sasl.jaas.config is malformed"),
    ] {
        let (settings, _directory) = with_file(&contents, "");
        let error = format!("{:#}", settings.client_config().unwrap_err());
        assert!(error.contains(way_out), "{contents}: {error}");
        assert!(!error.contains(PASSWORD) && !error.contains('\n'), "{error}");
    }
    let error = settings("properties.no.such.thing = 1").client_config().unwrap_err();
    assert!(error.to_string().starts_with("unknown Kafka property no.such.thing"), "{error}");
}

#[test]
fn a_secret_file_overrides_the_login_and_its_rotation_is_noticed() {
    let file = login("PLAIN", "PlainLoginModule", "username=a password=unused");
    let (settings, directory) = with_file(file, "secret_files.sasl.password = 'secret'");
    assert_eq!(value(&settings, "sasl.password"), PASSWORD);
    let before = settings.credentials_stamp();
    assert!(!settings.has_rotated(before));
    fs::remove_file(directory.path().join("secret")).unwrap();
    assert!(
        !settings.has_rotated(before),
        "a file that is briefly missing must not close the client"
    );

    fs::write(directory.path().join("secret"), "rotated").unwrap();
    assert!(settings.has_rotated(before));
    assert_eq!(value(&settings, "sasl.password"), "rotated");
    assert_eq!(settings.redact(&format!("{PASSWORD}, rotated")), "[redacted], [redacted]");
}

#[test]
fn a_secret_may_come_from_the_environment() {
    let named = |variable: &str| settings(&format!("secret_env.client.rack = '{variable}'"));
    assert_eq!(value(&named("CARGO_PKG_NAME"), "client.rack"), env!("CARGO_PKG_NAME"));
    let error = named(PASSWORD).client_config().unwrap_err().to_string();
    assert_eq!(error, "kafka.secret_env, client.rack: the variable it names is not set");
}

#[test]
fn printed_settings_hold_no_secret() {
    let settings = settings(&format!(
        "[properties]\nsasl.password = '{PASSWORD}'\nssl.key.pem = '{PASSWORD}'\n\
         sasl.jaas.config = 'X required password={PASSWORD};'"
    ));
    let printed = format!("{settings:?}");
    assert!(printed.contains("sasl.password") && !printed.contains(PASSWORD), "{printed}");
}

#[test]
fn a_token_is_renewed_halfway_and_serves_until_it_expires() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("token");
    let claims = URL_SAFE_NO_PAD.encode(r#"{"sub":"me","exp":1100}"#);
    fs::write(&path, format!("e30.{claims}.c2ln\n")).unwrap();
    let file = login("OAUTHBEARER", "OAuthBearerLoginModule", "extension_logicalCluster=lkc-1")
        + &format!("sasl.oauthbearer.token.endpoint.url=file://{}", path.display());
    let tokens = with_file(file, "").0.token_source().unwrap().unwrap();

    let token = tokens.renew_at(Time(1000.0)).unwrap().unwrap();
    assert_eq!((token.principal.as_str(), token.expires_ms), ("me", 1_100_000));
    assert_eq!(token.extensions, [("logicalCluster".to_owned(), "lkc-1".to_owned())]);
    assert!(tokens.renew_at(Time(1049.0)).unwrap().is_none());
    assert!(tokens.renew_at(Time(1050.0)).unwrap().is_some());

    fs::remove_file(&path).unwrap();
    assert!(tokens.renew_at(Time(1090.0)).unwrap().is_none());
    let error = tokens.renew_at(Time(1100.0)).err().unwrap().to_string();
    assert!(error.starts_with("no OAuth token: cannot read"), "{error}");
}

#[test]
fn what_javas_tools_take_makes_a_client() {
    for line in [
        "reconnect.backoff.ms=5000",
        "reconnect.backoff.ms=5000\nreconnect.backoff.max.ms=100",
        "fetch.max.bytes=524288",
        "metadata.max.age.ms=999999999999",
        "ssl.client.auth=required\nsasl.oauthbearer.expected.audience=a\nsasl.oauthbearer.jwks.endpoint.url=b",
        "sasl.oauthbearer.clock.skew.seconds=5\nsasl.kerberos.kinit.cmd=/usr/bin/kinit",
    ] {
        let start = login("PLAIN", "PlainLoginModule", "username=a password=b");
        let (settings, _directory) =
            with_file(format!("{start}bootstrap.servers=127.0.0.1:1\n{line}"), "");
        let config = client_config(&settings, Duration::from_secs(8), "").unwrap();
        assert!(config.get("sasl.kerberos.kinit.cmd").is_none());
        Handle::new(&config).unwrap_or_else(|error| panic!("{line}: {error}"));
    }
}

#[test]
fn a_password_survives_comments_around_it_and_any_character_in_it() {
    for (written, meant) in
        [("a/*b*/c//d", "a/*b*/c//d"), ("p😀", "p😀"), (r"p\\\\ud83d", r"p\ud83d")]
    {
        let options =
            format!("/* old: username=\"x\" */ username=me password=\"{written}\"; // rotated");
        let file = login("PLAIN", "PlainLoginModule", &options);
        assert_eq!(value(&with_file(file, "").0, "sasl.password"), meant);
    }
    let error = with_file(b"sasl.password=p\xe4", "").0.client_config().unwrap_err();
    assert!(format!("{error:#}").contains("sasl.password is not UTF-8"), "{error:#}");
}

#[test]
fn a_slip_in_a_properties_file_is_named() {
    let oauth = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n\
        sasl.oauthbearer.token.endpoint.url=http://127.0.0.1:1\nsasl.oauthbearer.client.id=me\n";
    for (file, cause) in [
        (format!("{oauth}sasl.oauthbearer.client.secret="), "client.secret is empty"),
        ("security.protocol=\"SSL\"".into(), "security.protocol is in quotes"),
        ("sasl.login.class='a.B'".into(), "sasl.login.class is in quotes"),
        (r"sasl.password=p\ud83d\uDE00".into(), "an emoji as itself"),
    ] {
        let error = with_file(file, "").0.client_config().unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{error:#}");
    }
    assert!(with_file("# nothing yet\n", "").0.has_empty_file());
    assert!(!with_file("client.id=me", "").0.has_empty_file());
}

#[test]
fn strimzis_options_take_effect_or_are_named() {
    let options =
        "oauth.access.token.location=\"/token\" oauth.sasl.extension.tenant=a oauth.http.retries=3";
    let (settings, _directory) =
        with_file(login("OAUTHBEARER", "OAuthBearerLoginModule", options), "");
    assert_eq!(settings.ignored_properties(), ["oauth.http.retries"]);
    let pem = "-----BEGIN CERTIFICATE----- AAAA -----END CERTIFICATE-----";
    let entry = format!(
        "OAuthBearerLoginModule required {options} oauth.ssl.truststore.certificates='{pem}';"
    );
    let mut properties = Properties::default();
    jaas::parse(&entry).unwrap().apply(&mut properties).unwrap();
    assert_eq!(properties.get("sasl.oauthbearer.extensions"), Some("tenant=a"));
    assert!(properties.get("https.ca.pem").unwrap().contains("\nAAAA\n"));
}

#[test]
fn amazons_two_files_and_our_own_properties_give_the_same_client() {
    let package = "software.amazon.msk.auth.iam";
    let options = "awsRoleArn=\"arn:aws:iam::123456789012:role/a\" awsDebugCreds=true";
    let files = [
        login("AWS_MSK_IAM", "IAMLoginModule", options)
            + &format!("sasl.client.callback.handler.class={package}.IAMClientCallbackHandler"),
        login("OAUTHBEARER", "OAuthBearerLoginModule", options)
            + &format!(
                "sasl.login.callback.handler.class={package}.IAMOAuthBearerLoginCallbackHandler\n\
                 sasl.client.callback.handler.class={package}.IAMOAuthBearerLoginCallbackHandler"
            ),
    ];
    let ours =
        settings("[properties]\nsecurity.protocol = 'SASL_SSL'\nsasl.mechanism = 'aws_msk_iam'");
    assert_eq!(value(&ours, "sasl.mechanism"), "OAUTHBEARER");
    for file in files {
        let (theirs, _directory) = with_file(file, "");
        let [a, b] = [&ours, &theirs].map(|settings| settings.translation().unwrap());
        assert_eq!(a.native, b.native);
        assert!(a.tokens.is_some() && b.tokens.is_some());
        assert_eq!(b.ignored, ["awsDebugCreds"]);
    }
}
