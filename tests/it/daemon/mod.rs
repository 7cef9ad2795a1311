//! The command line, the HTTP server, the daemon's life and its state file.

mod commands;
mod http;
mod lifecycle;
mod offline_check;
mod recording;
mod security;
mod state;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use crate::support::kafka::Cluster;
use crate::support::partwise::{Daemon, PATIENCE, command};

const OVERLOAD_TRACE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/traces/overloaded.jsonl.gz");

/// A port that accepts connections and never answers, as a frozen broker does.
struct DeafBroker(TcpListener);

impl DeafBroker {
    fn new() -> DeafBroker {
        DeafBroker(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    /// A command that connects to it, and gives up soon.
    fn command(&self, args: &[&str]) -> Command {
        let mut command = command(args);
        command.args(["--bootstrap-servers", &self.address()]);
        command
            .env("PARTWISE_SAMPLING__TIMEOUT", "300ms")
            .env("PARTWISE_SAMPLING__INTERVAL", "200ms");
        command
    }

    fn daemon(&self, config: &str) -> Daemon {
        Daemon::start(self.command(&["run"]), config)
    }
}

/// A config that samples quickly, and sees only the topics and groups whose names start so.
fn watching(prefix: &str, interval: &str) -> String {
    format!(
        "[sampling]\ninterval = '{interval}'\ntimeout = '30s'\n\
         include_topics = ['{prefix}.*']\ninclude_groups = ['{prefix}.*']\n\
         [advice]\ninterval = '{interval}'\n"
    )
}

/// `partwise run` on the shared broker.
fn run_on_kafka(args: &[&str], config: &str) -> Daemon {
    let mut command = command(&["run", "--bootstrap-servers", &Cluster::shared().bootstrap()]);
    command.args(args);
    Daemon::start(command, config)
}

fn connect(daemon: &Daemon) -> TcpStream {
    let stream = TcpStream::connect(&daemon.address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// Sends an HTTP/1.0 request, and returns the answer's head and body.
fn exchange(mut stream: impl Read + Write, line: &str, headers: &str) -> (String, Vec<u8>) {
    let mut answer = Vec::new();
    // A server that refuses may close the connection at any point.
    _ = write!(stream, "{line} HTTP/1.0\r\n{headers}\r\n");
    _ = stream.read_to_end(&mut answer);
    let end =
        answer.windows(4).position(|four| four == b"\r\n\r\n").map_or(answer.len(), |at| at + 4);
    (String::from_utf8_lossy(&answer[..end]).into_owned(), answer[end..].to_vec())
}
