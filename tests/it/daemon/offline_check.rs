//! `partwise check --offline`, as a pipeline runs it: with no broker, and without the daemon's secrets.

use std::fs;
use std::io::ErrorKind;

use tempfile::TempDir;

use super::DeafBroker;
use crate::support::partwise::Outcome;

const LOGIN: &str = "[kafka.properties]\n'security.protocol' = 'SASL_SSL'\n\
                     'sasl.mechanism' = 'PLAIN'\n'sasl.username' = 'partwise'\n";
const SECRET: &str = "[kafka.secret_files]\n'sasl.password' = 'password'\n";

/// Checks a config that lies beside these files, and sees that the broker is not dialled.
fn check(config: &str, files: &[&str]) -> Outcome {
    let (broker, folder) = (DeafBroker::new(), TempDir::new().unwrap());
    fs::write(folder.path().join("partwise.toml"), config).unwrap();
    files.iter().for_each(|name| fs::write(folder.path().join(name), "hunter2").unwrap());
    let mut command = broker.command(&["check", "--offline", "--config=partwise.toml"]);
    let outcome = Outcome::of(command.current_dir(&folder));
    broker.0.set_nonblocking(true).unwrap();
    assert_eq!(broker.0.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    outcome
}

#[test]
fn a_good_config_passes_and_says_what_could_not_be_checked() {
    let whole = check(&format!("{LOGIN}{SECRET}"), &["password"]).success();
    assert!(whole.contains("valid; connects by SASL_SSL") && !whole.contains("warning"), "{whole}");

    let without = check(&format!("{LOGIN}{SECRET}"), &[]).success();
    assert!(
        without.contains("[kafka] was checked only in part: password is not here"),
        "{without}"
    );

    let prometheus = "[prometheus]\nurl = 'http://127.0.0.1:9'\nbearer_token_file = 'token'";
    assert!(check(prometheus, &[]).success().contains("token is not here"));
}

#[test]
fn a_mistake_gets_exit_code_2_even_without_the_secrets() {
    check("[[groups]]\nmatch = 'a'\nmax_lagg = '5m'", &[]).refused(2, "did you mean max_lag?");
    check(LOGIN, &[]).refused(2, "PLAIN needs sasl.password");
    let slip = format!("{}{SECRET}", LOGIN.replace("mechanism", "mechanizm"));
    check(&slip, &[]).refused(2, "did you mean sasl.mechanism?");
    let prometheus = "[prometheus]\nurl = 'http://127.0.0.1:9'\nusername = 'a'";
    check(prometheus, &[]).refused(2, "a username needs a password");
}

#[test]
fn an_acceptance_that_has_lapsed_is_a_warning_and_no_rule_is_said_to_match_nothing() {
    let config = "[[accepted]]\ntopic = 'a'\nwhat = 'idle'\nreason = 'r'\nuntil = '2020-01-01'";
    let report = check(config, &[]).success();
    assert!(report.contains("lapsed on 2020-01-01") && !report.contains("matches"), "{report}");
}
