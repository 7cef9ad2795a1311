//! The unit, as systemd's own analyser judges it.

use std::fs;
use std::process::Command;

use crate::support::partwise::Outcome;
use crate::support::prometheus::shipped;

fn analyze(arguments: &[&str]) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    let unit = directory.path().join("partwise.service");
    let text = fs::read_to_string(shipped("systemd/partwise.service")).unwrap();
    // It checks that the program is there.
    fs::write(&unit, text.replace("/usr/local/bin/partwise", env!("CARGO_BIN_EXE_partwise")))
        .unwrap();
    Outcome::of(Command::new("systemd-analyze").args(arguments).arg(unit))
}

#[test]
fn the_unit_verifies_in_silence() {
    let outcome = analyze(&["verify", "--recursive-errors=no"]);
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.success(), "");
}

#[test]
fn the_units_exposure_is_at_most_two_out_of_ten() {
    analyze(&["security", "--offline=true", "--threshold=20"]).success();
}
