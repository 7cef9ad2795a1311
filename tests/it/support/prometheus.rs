//! A real Prometheus and Alertmanager, started from the files that config/ ships, and what runs them.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

use super::kafka::{eventually, lasting_port};
use super::tier;

/// A file of the repository.
pub fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of the repository as the manual and the chart adapt it to another label than `cluster`.
pub fn with_cluster_label(path: &str, label: &str) -> String {
    let text = fs::read_to_string(shipped(path)).unwrap();
    Regex::new(r"\bcluster\b").unwrap().replace_all(&text, label).into_owned()
}

/// Runs promtool on `input`, and returns all that it printed. It must succeed.
#[track_caller]
pub fn promtool(arguments: &[&str], input: &str) -> String {
    tier::needs("promtool");
    let mut stdin = tempfile::NamedTempFile::new().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    let mut command = Command::new("promtool");
    command.args(arguments).current_dir(shipped("")).stdin(stdin.reopen().unwrap());
    let output = command.output().expect("promtool is installed: run tools/setup");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "promtool {arguments:?}:\n{printed}");
    printed
}

/// A shipped config with other addresses, and two seconds in place of each wait that `waits` matches.
fn hurried(path: &str, waits: &str, addresses: &[(&str, &str)]) -> String {
    let waits = Regex::new(&format!(r"(?m)^( *(?:{waits})): \w+$")).unwrap();
    let mut text = fs::read_to_string(shipped(path)).unwrap();
    for (shipped, ours) in addresses {
        assert!(text.contains(shipped), "{path} no longer names {shipped}");
        text = text.replace(shipped, ours);
    }
    waits.replace_all(&text, "$1: 2s").into_owned()
}

/// A server of the Prometheus family, which is killed when dropped.
pub struct Server {
    process: Child,
    pub address: String,
    directory: TempDir,
}

impl Server {
    /// `names` are what its program may be called. It runs in a directory that holds `files`.
    fn start(names: &[&str], arguments: &[&str], files: &[(&str, String)]) -> Server {
        let arguments = [arguments, &["--web.listen-address={address}"]].concat();
        let mut server = Server::launch(names, &arguments, files);
        server.wait_for_page("/-/ready");
        server
    }

    /// Does not wait for it. `{address}` in an argument stands for a free port on loopback.
    pub fn launch(names: &[&str], arguments: &[&str], files: &[(&str, String)]) -> Server {
        tier::needs(names[0]);
        let directory = TempDir::new().unwrap();
        for (name, text) in files {
            fs::write(directory.path().join(name), text).unwrap();
        }
        let address = format!("127.0.0.1:{}", lasting_port());
        let spawn = |name: &&str| {
            let mut command = Command::new(name);
            command.args(arguments.iter().map(|word| word.replace("{address}", &address)));
            let log = File::create(directory.path().join("log")).unwrap();
            command.current_dir(&directory).stdin(Stdio::null()).stderr(log).spawn().ok()
        };
        let process = names.iter().find_map(spawn).expect("it is installed: run tools/setup");
        Server { process, address, directory }
    }

    pub fn wait_for_page(&mut self, path: &str) {
        let url = format!("http://{}{path}", self.address);
        self.wait_until(|_| agent().get(&url).call().is_ok_and(|page| page.status().is_success()));
    }

    /// `ready` is given the log so far.
    pub fn wait_until(&mut self, ready: impl Fn(&str) -> bool) {
        eventually("a server to be ready", || {
            let exit = self.process.try_wait().unwrap();
            let log = fs::read_to_string(self.directory.path().join("log")).unwrap();
            assert!(exit.is_none(), "it ended:\n{log}");
            ready(&log).then_some(())
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent()
}

pub struct Alertmanager(Server);

impl Alertmanager {
    /// Its receivers post to `/tickets` and `/pager` at this address.
    pub fn delivering_to(receiver: &str) -> Alertmanager {
        let config =
            hurried("config/alertmanager.yml", "group_wait", &[("127.0.0.1:5001", receiver)]);
        Alertmanager(Server::start(
            &["prometheus-alertmanager", "alertmanager"],
            &["--config.file=config.yml", "--storage.path=data", "--cluster.listen-address="],
            &[("config.yml", config)],
        ))
    }
}

pub struct Prometheus(Server);

impl Prometheus {
    /// Returns once it has scraped the partwise at this address, as the cluster `main`.
    pub fn scraping(partwise: &str, alertmanager: Option<&Alertmanager>) -> Prometheus {
        let alertmanager = alertmanager.map_or(String::new(), |it| format!("{:?}", it.0.address));
        let addresses = [("127.0.0.1:10308", partwise), ("\"127.0.0.1:9093\"", &alertmanager)];
        let prometheus = Prometheus(Server::start(
            &["prometheus"],
            &["--config.file=config.yml", "--storage.tsdb.path=data"],
            &[
                ("config.yml", hurried("config/prometheus.yml", r"\w+_interval", &addresses)),
                ("alerts.yml", hurried("config/alerts.yml", "for", &[])),
            ],
        ));
        eventually("a scrape", || prometheus.query("up == 1").pop());
        prometheus
    }

    /// The series that an instant query returns. It must be valid.
    #[track_caller]
    pub fn query(&self, expression: &str) -> Vec<Value> {
        let data = self.api("query", &[("query", expression)]);
        data["result"].as_array().unwrap().clone()
    }

    /// The `data` of a call that succeeds.
    #[track_caller]
    pub fn api(&self, path: &str, parameters: &[(&str, &str)]) -> Value {
        let request = agent().get(format!("http://{}/api/v1/{path}", self.0.address));
        let mut answer = request.query_pairs(parameters.iter().copied()).call().unwrap();
        let mut answer: Value = answer.body_mut().read_json().unwrap();
        assert_eq!(answer["status"], "success", "{parameters:?}: {answer}");
        answer["data"].take()
    }
}
