//! Runs the `partwise` binary: once, or as a daemon on a free port.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// For what takes a moment on an idle machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The binary, shielded from the settings in the environment of whoever runs the tests.
pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_partwise"));
    let theirs = |name: &str| name.starts_with("PARTWISE_") || name.starts_with("AWS_");
    for (name, _) in std::env::vars().filter(|(name, _)| theirs(name)) {
        command.env_remove(name);
    }
    // AWS's chain of credentials would go on to their profiles, and to the machine's metadata.
    command.env("AWS_EC2_METADATA_DISABLED", "true");
    command.env("AWS_CONFIG_FILE", "/dev/null").env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
    command
        .env_remove("STATE_DIRECTORY")
        .env_remove("XDG_STATE_HOME")
        .env_remove("HOME")
        .env_remove("NOTIFY_SOCKET")
        .args(args)
        .stdin(Stdio::null());
    command
}

/// What a command printed, and how it ended.
#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(args: &[&str]) -> Outcome {
    Outcome::of(&mut command(args))
}

impl Outcome {
    pub fn of(command: &mut Command) -> Outcome {
        let output = command.output().expect("partwise starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Standard output of a command that succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).expect("the output is JSON")
    }

    /// Asserts the exit code, and that all it printed is one line that holds `cause`.
    #[track_caller]
    pub fn refused(&self, code: i32, cause: &str) {
        assert_eq!(self.code, Some(code), "{self:?}");
        assert!(self.stdout.is_empty() && self.stderr.lines().count() == 1, "{self:?}");
        assert!(self.stderr.contains(cause), "{self:?} lacks {cause:?}");
    }
}

/// Asks until there is an answer, or the time is up.
pub fn poll<T>(within: Duration, mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match ask() {
            None if start.elapsed() < within => {
                sleep(
                    (start.elapsed() / 10)
                        .clamp(Duration::from_millis(5), Duration::from_millis(250)),
                );
            }
            answer => return answer,
        }
    }
}

/// A running `partwise run` or `partwise demo`, which is killed when dropped.
pub struct Daemon {
    child: Child,
    dir: TempDir,
    /// `127.0.0.1:PORT`.
    pub address: String,
}

impl Daemon {
    /// `partwise run` on a cluster, with this text as its TOML config.
    pub fn run(bootstrap_servers: &str, config: &str) -> Daemon {
        Daemon::start(command(&["run", "--bootstrap-servers", bootstrap_servers]), config)
    }

    pub fn demo() -> Daemon {
        Daemon::start(command(&["demo"]), "")
    }

    /// Adds `--config`, and `--listen` on a free port; then waits until the daemon listens.
    pub fn start(mut command: Command, config: &str) -> Daemon {
        let dir = TempDir::new().unwrap();
        let file = dir.path().join("partwise.toml");
        fs::write(&file, config).unwrap();
        command.arg("--config").arg(file).args(["--listen", "127.0.0.1:0"]);
        let child = command.stderr(File::create(dir.path().join("log")).unwrap()).spawn().unwrap();
        let mut daemon = Daemon { child, dir, address: String::new() };
        let line = daemon.wait_for_log("listening on http");
        let address = line.split_once("://").unwrap().1;
        daemon.address =
            address.chars().take_while(|c| c.is_ascii_digit() || ".:".contains(*c)).collect();
        daemon
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn config_file(&self) -> PathBuf {
        self.dir.path().join("partwise.toml")
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// The status and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = agent.timeout_global(Some(PATIENCE)).build().new_agent();
        let mut answer = agent
            .get(self.url(path))
            .call()
            .unwrap_or_else(|error| panic!("{error}\n{}", self.log()));
        (answer.status().as_u16(), answer.body_mut().with_config().read_to_string().unwrap())
    }

    pub fn review(&self) -> Value {
        serde_json::from_str(&self.get("/api/v1/review").1).expect("the review is JSON")
    }

    pub fn metrics(&self) -> String {
        self.get("/metrics").1
    }

    /// The value of the first series of that name (without `partwise_`) that has these labels.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let name = format!("partwise_{name}");
        let has_labels = |line: &str| {
            let has = |pair: String| {
                line.contains(&format!("{{{pair}")) || line.contains(&format!(",{pair}"))
            };
            labels.iter().all(|(label, value)| has(format!("{label}=\"{value}\"")))
        };
        let metrics = self.metrics();
        let line = metrics
            .lines()
            .find(|line| line.split(['{', ' ']).next() == Some(&name) && has_labels(line))?;
        line.rsplit(' ').next()?.parse().ok()
    }

    /// Waits for a review that satisfies the condition.
    #[track_caller]
    pub fn wait_for(&self, what: &str, within: Duration, holds: impl Fn(&Value) -> bool) -> Value {
        let found = poll(within, || Some(self.review()).filter(&holds));
        found.unwrap_or_else(|| {
            panic!("never saw {what}:\n{:.8000}\n{}", self.review().to_string(), self.log())
        })
    }

    /// Waits until a topic has a status, and returns its part of the review.
    #[track_caller]
    pub fn wait_for_status(&self, name: &str, status: &str, within: Duration) -> Value {
        let review = self.wait_for(&format!("{name} {status}"), within, |review| {
            topic(review, name)["status"] == status
        });
        topic(&review, name).clone()
    }

    /// Waits until the cluster has answered.
    #[track_caller]
    pub fn wait_until_ready(&self) {
        let ready = poll(PATIENCE, || (self.get("/readyz").0 == 200).then_some(()));
        assert!(ready.is_some(), "never ready:\n{}", self.log());
    }

    /// Standard error so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.path().join("log")).unwrap()).into_owned()
    }

    /// The first whole line of the log that holds the text.
    #[track_caller]
    pub fn wait_for_log(&mut self, text: &str) -> String {
        let found = poll(PATIENCE, || {
            let running = self.is_running();
            let log = self.log();
            let line =
                log.split_inclusive('\n').find(|line| line.contains(text) && line.ends_with('\n'));
            if line.is_some() || !running { Some(line.map(str::to_owned)) } else { None }
        });
        found.flatten().unwrap_or_else(|| panic!("never logged {text:?}:\n{}", self.log()))
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Sends `HUP`, `TERM` or the like.
    pub fn signal(&self, name: &str) {
        signal(self.pid(), name);
    }

    /// Sends SIGTERM and waits for the exit.
    #[track_caller]
    pub fn stop(&mut self) -> ExitStatus {
        self.signal("TERM");
        let status = poll(PATIENCE, || self.child.try_wait().unwrap());
        status.unwrap_or_else(|| panic!("it did not stop:\n{}", self.log()))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn signal(pid: u32, name: &str) {
    let sent = Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status();
    assert!(sent.unwrap().success());
}

/// The lines of a trace that is being recorded, but for any that is cut off.
pub fn written_so_far(trace: impl AsRef<Path>) -> Vec<Value> {
    let text = fs::read_to_string(trace).unwrap();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// A topic's part of a review, or null.
pub fn topic<'a>(review: &'a Value, name: &str) -> &'a Value {
    let mut topics = review["topics"].as_array().into_iter().flatten();
    topics.find(|topic| topic["topic"] == name).unwrap_or(&Value::Null)
}
