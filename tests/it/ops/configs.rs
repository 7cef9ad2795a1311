//! Config files as people save them and as the examples give them, on a real broker.

use std::fs;

use super::client_files::ClientFiles;
use super::secured_broker::SecuredBroker;
use crate::support::partwise::{Outcome, command};
use crate::support::prometheus::shipped;

#[test]
fn a_config_works_however_it_is_written_and_saved() {
    let files = ClientFiles::on("TLS");
    let broker = SecuredBroker::shared().cluster.address("TLS");
    let quoted = format!(
        "[kafka]\nbootstrap_servers = '{broker}, {broker}'\n[kafka.properties]\n\
         'security.protocol' = 'SSL'\n'ssl.ca.location' = 'ca.pem'\n\
         'socket.timeout.ms' = '90000'\n'socket.keepalive.enable' = 'true'\n"
    );
    let bare = format!(
        "[kafka]\nbootstrap_servers = ['{broker}', '{broker}']\n[kafka.properties]\n\
         security.protocol = 'ssl'\nssl.ca.location = 'ca.pem'\n\
         socket.timeout.ms = 90000\nsocket.keepalive.enable = true\n"
    );
    let yaml = format!(
        "kafka:\n  bootstrap_servers: ['{broker}', '{broker}']\n  properties:\n    \
         security.protocol: SSL\n    ssl: {{ca.location: ca.pem}}\n    \
         socket.timeout.ms: 90000\n    socket.keepalive.enable: true\n"
    );
    let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));

    let saved =
        [("a.toml", quoted), ("b.toml", from_windows(&bare)), ("c.yaml", from_windows(&yaml))];
    // From another directory: `ca.pem` is the one beside the config.
    let reports = saved.map(|(name, text)| {
        files.write(name, text);
        Outcome::of(command(&["check", "--timeout=90s", "--config"]).arg(files.path(name)))
            .success()
    });
    assert!(reports[0].contains("the handshake succeeded"), "{}", reports[0]);
    assert!(reports.iter().all(|report| *report == reports[0]), "{reports:#?}");
}

#[test]
fn the_kubernetes_examples_config_logs_in() {
    let manifest = fs::read_to_string(shipped("deploy/kubernetes.yaml")).unwrap();
    let (_, rest) = manifest.split_once("partwise.toml: |").unwrap();
    let config = rest.split("---").next().unwrap();
    let files = ClientFiles::on("SASL");
    files
        .check(&config.replace("/run/secrets/kafka/", "").replace("ca.crt", "ca.pem"), &[])
        .success();
}
