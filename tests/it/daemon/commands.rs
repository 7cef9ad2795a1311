//! Help, completions, and the one line that each mistake gets.

use std::fs;
use std::process::Stdio;

use tempfile::TempDir;

use super::{DeafBroker, OVERLOAD_TRACE};
use crate::support::partwise::{Outcome, command, run};

fn commands() -> Vec<String> {
    let help = run(&["--help"]).success();
    let list = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    let names = list.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(str::to_owned).collect()
}

#[test]
fn every_command_has_help_with_an_example_and_a_true_section_in_the_manual() {
    let manual = include_str!("../../../docs/commands.md");
    assert!(commands().len() >= 8);
    for name in commands() {
        let help = run(&[&name, "--help"]).success();
        assert!(help.contains("Example") && help.contains(&format!("partwise {name}")), "{help}");
        let section =
            manual.split("\n## ").find(|section| section.starts_with(&format!("`{name}")));
        let section = section.unwrap_or_else(|| panic!("docs/commands.md lacks {name}"));
        let words = section.split(|c: char| c != '-' && !c.is_alphanumeric());
        for flag in words.filter(|word| word.starts_with("--") && !word.starts_with("---")) {
            assert!(help.contains(flag), "{name} has no {flag}");
        }
    }
}

#[test]
fn it_tells_its_version_and_completes_in_every_shell() {
    assert_eq!(run(&["--version"]).success(), format!("partwise {}\n", env!("CARGO_PKG_VERSION")));
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&["completions", shell]).success().contains("state-dir"));
    }
}

#[test]
fn bad_usage_gets_one_line_and_exit_code_2() {
    run(&["replya"]).refused(2, "'replay'");
    run(&["replay"]).refused(2, "<TRACE>");
    run(&["replay", OVERLOAD_TRACE, "--every", "10"]).refused(2, "a duration with a unit");
    run(&["replay", OVERLOAD_TRACE, "--every", "0s"]).refused(2, "above 0");
    run(&["replay", OVERLOAD_TRACE, "--format", "xml"]).refused(2, "markdown");
    run(&["replay", OVERLOAD_TRACE, "--timeline", "--format", "csv"]).refused(2, "--timeline");
    run(&["demo", "--listen", "10308"]).refused(2, "--listen: http.listen: expected HOST:PORT");
}

#[test]
fn a_bad_config_gets_one_line_and_exit_code_2() {
    let (broker, dir) = (DeafBroker::new(), TempDir::new().unwrap());
    let file = dir.path().join("partwise.toml");
    let start = || {
        Outcome::of(broker.command(&["run", "--listen", "127.0.0.1:0"]).arg("--config").arg(&file))
    };
    start().refused(2, "partwise.toml: cannot read it");
    let cases = [
        ("[advice]\nlod_factor = 0.5", "did you mean load_factor?"),
        ("[advice]\nload_factor = 1.2", "at most 1, not 1.2"),
        ("[advice]\nbrokers = 0", "advice.brokers"),
        ("[advice", "line 1"),
        ("[kafka.properties]\nno.such.thing = 1", "no.such.thing"),
        ("[http.tls]\ncertificate_file = 'absent.crt'\nkey_file = 'absent.key'", "absent.crt"),
        ("[http.tls]\ncertificate_file = ''\nkey_file = ''", "certificate_file: the path is empty"),
        ("[http.basic_auth]\nusername = 'a'\npassword_file = ''", "file: the path is empty"),
        ("[kafka]\nproperties_file = ''", "properties_file: the path is empty"),
        ("[prometheus]\nurl = 'https://127.0.0.1:1'\nca_file = ''", "CA file: the path is empty"),
    ];
    for (text, cause) in cases {
        fs::write(&file, text).unwrap();
        start().refused(2, cause);
    }
}

#[test]
fn a_port_in_use_gets_one_line_and_exit_code_1() {
    let taken = DeafBroker::new();
    Outcome::of(&mut taken.command(&["run", "--listen", &taken.address()])).refused(1, "is in use");
}

#[test]
fn a_malformed_trace_gets_one_line_and_exit_code_1() {
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("trace.jsonl");
    let replay = || run(&["replay", file.to_str().unwrap()]);
    replay().refused(1, "cannot open the trace");
    let header = r#"{"format":"partwise-trace","version":1}"#;
    let cases = [
        ("time,topic\n".to_owned(), "not a partwise trace"),
        (format!("{header}\n"), "holds no sample"),
        (format!("{header}\n{{\"time\":"), "cut off before its first sample"),
        (format!("{header}\n\u{1b}[2Jnonsense\n"), "line 2: not JSON"),
    ];
    for (text, cause) in cases {
        fs::write(&file, text).unwrap();
        replay().refused(1, cause);
    }
}

#[test]
fn replay_takes_the_config_and_standard_input_and_its_timeline_ends_with_its_review() {
    let replay = |args: &[&str]| {
        let mut command = command(&["replay", "-", "--every", "10s"]);
        command.args(args).env("PARTWISE_ADVICE__BROKERS", "7");
        Outcome::of(command.stdin(fs::File::open(OVERLOAD_TRACE).unwrap()))
    };
    let review = replay(&["--format", "json"]).json();
    assert_eq!(review["brokers"], 7);
    assert_eq!(review["topics"][0]["status"], "under_partitioned");
    let timeline = replay(&["--timeline"]).success();
    assert!(timeline.lines().count() > 20);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(timeline.lines().last().unwrap()).unwrap(),
        review
    );
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let mut replay = command(&["replay", OVERLOAD_TRACE, "--timeline"]);
    let mut child = replay.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
