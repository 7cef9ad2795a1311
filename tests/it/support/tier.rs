//! Keeps tests that need Kafka, Prometheus or Chromium out of `tools/test --quick`.

use std::thread;

/// `tools/test --quick` skips the modules of these names, at any depth.
const NEEDING_SERVERS: [&str; 2] = ["live", "ops"];

/// Whatever starts such a program calls this first. It fails a test that lies in the quick tier.
#[track_caller]
pub fn needs(program: &str) {
    // The harness names a test's thread after it. Threads that a test spawns have no name.
    let thread = thread::current();
    let Some(test) = thread.name().filter(|&name| name != "main") else { return };
    assert!(
        test.split("::").any(|module| NEEDING_SERVERS.contains(&module)),
        "{test} needs {program}, which `tools/test --quick` lacks: move it into a `mod live`"
    );
}
