//! Runs a printed command as its reader would: in a shell that has Kafka's scripts and `partwise`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::kafka::{LOCAL_KAFKA, release};
use super::partwise::Outcome;
use super::tier;

/// Each script of a Kafka download, and the class in `org.apache.kafka.tools` that it runs.
const SCRIPTS: [(&str, &str); 11] = [
    ("acls", "AclCommand"),
    ("cluster", "ClusterTool"),
    ("configs", "ConfigCommand"),
    ("console-consumer", "consumer.ConsoleConsumer"),
    ("consumer-groups", "consumer.group.ConsumerGroupCommand"),
    ("leader-election", "LeaderElectionCommand"),
    ("log-dirs", "LogDirsCommand"),
    ("reassign-partitions", "reassign.ReassignPartitionsCommand"),
    ("streams-application-reset", "StreamsResetter"),
    ("topics", "TopicCommand"),
    ("transactions", "TransactionsCommand"),
];

pub struct Shell {
    dir: TempDir,
    variables: Vec<(String, String)>,
}

impl Shell {
    pub fn new() -> Shell {
        tier::needs("Kafka");
        let (dir, release) = (TempDir::new().unwrap(), release());
        for (script, class) in SCRIPTS {
            let package = match class {
                "AclCommand" if release < (4, 0) => "kafka.admin",
                "ConfigCommand" if release < (4, 4) => "kafka.admin",
                _ => "org.apache.kafka.tools",
            };
            let file = dir.path().join(format!("kafka-{script}.sh"));
            let line = format!("exec '{LOCAL_KAFKA}' java -Xmx256m {package}.{class} \"$@\"");
            fs::write(&file, format!("#!/bin/sh\n{line}\n")).unwrap();
            fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
        }
        symlink(env!("CARGO_BIN_EXE_partwise"), dir.path().join("partwise")).unwrap();
        Shell { dir, variables: Vec::new() }
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Shell {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// The working directory.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn outcome(&self, line: &str) -> Outcome {
        let path = format!("{}:{}", self.dir().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", line]).current_dir(self.dir()).stdin(Stdio::null());
        Outcome::of(shell.env("PATH", path).envs(self.variables.iter().cloned()))
    }

    /// Standard output of a command that succeeded. Some of Kafka's tools exit with 0 after an error.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let outcome = self.outcome(line);
        let complains = [&outcome.stdout, &outcome.stderr].iter().any(|it| it.contains("Error"));
        assert!(outcome.code == Some(0) && !complains, "{line}\n{outcome:#?}");
        outcome.stdout
    }
}
