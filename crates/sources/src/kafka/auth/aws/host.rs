//! Gives reqsign our files, variables, HTTP client and OpenSSL, so that it brings none of its own.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use bytes::Bytes;
use futures_util::FutureExt;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;
use parking_lot::Mutex;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{CommandExecute, CommandOutput, Context, FileRead, HttpSend, Result, StaticEnv};
use ureq::http::{Request, Response};

use crate::io::file;
use crate::io::http::{self, Proxy, Trust};
use crate::kafka::clock::Deadline;
use crate::kafka::threads::Background;

/// For STS, and for a program that gives credentials. A sample waits meanwhile.
const TIMEOUT: Duration = Duration::from_secs(5);
/// A container's or an instance's credentials come from the machine itself, if they come at all.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(2);
/// Far above any set of credentials.
const LARGEST_ANSWER: u64 = 1 << 20;

pub struct Host {
    pub context: Context,
    machine: Machine,
}

/// It keeps why its last request failed, which reqsign does not always pass on.
#[derive(Debug, Clone, Default)]
struct Machine(Arc<Mutex<Option<String>>>);

impl Host {
    pub fn new() -> Host {
        // Compose and Helm write an empty value for one that was not given.
        let envs = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty());
        let machine = Machine::default();
        let context = Context::new()
            .with_env(StaticEnv { home_dir: std::env::home_dir(), envs: envs.collect() })
            .with_file_read(machine.clone())
            .with_http_send(machine.clone())
            .with_command_execute(machine.clone())
            .with_crypto(machine.clone());
        Host { context, machine }
    }

    /// Runs one of reqsign's calls. All that it is given blocks, so it ends at the first poll.
    pub fn run<T>(&self, call: impl Future<Output = Result<T>>) -> anyhow::Result<T> {
        let result = call.now_or_never().context("reqsign waited for a runtime")?;
        result.map_err(|error| match self.machine.0.lock().take() {
            Some(cause) => anyhow!(cause),
            None => error.into(),
        })
    }
}

impl FileRead for Machine {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        Ok(file::text(Path::new(path), file::MAX_BYTES)?.into_bytes())
    }
}

impl HttpSend for Machine {
    async fn http_send(&self, request: Request<Bytes>) -> Result<Response<Bytes>> {
        let server = request.uri().host().unwrap_or_default().to_owned();
        let answer = send(request).with_context(|| format!("cannot reach {server}"));
        *self.0.lock() = answer.as_ref().err().map(|error| format!("{error:#}"));
        Ok(answer?)
    }
}

fn send(request: Request<Bytes>) -> anyhow::Result<Response<Bytes>> {
    // Only the machine's own services are spoken to in the clear, and a proxy must not see that.
    let (proxy, timeout) = match request.uri().scheme_str() {
        Some("https") => (Proxy::FromEnv, TIMEOUT),
        _ => (Proxy::None, LOCAL_TIMEOUT),
    };
    let client = http::client(&request.uri().to_string(), &Trust::System, proxy, timeout)?;
    let answer = match request.body().is_empty() {
        true => client.run(request.map(drop))?,
        false => client.run(request.map(Vec::from))?,
    };
    let (head, mut body) = answer.into_parts();
    Ok(Response::from_parts(head, body.with_config().limit(LARGEST_ANSWER).read_to_vec()?.into()))
}

impl CommandExecute for Machine {
    async fn command_execute(&self, program: &str, args: &[&str]) -> Result<CommandOutput> {
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::null());
        let running = Background::start(move || command.output());
        let output = running.wait(Deadline::after(TIMEOUT, &AtomicBool::new(false)));
        let output = output.with_context(|| format!("{program} did not end within {TIMEOUT:?}"))?;
        let output = output.with_context(|| format!("cannot run {program}"))?;
        // What it printed about a failure may hold a secret.
        let status = output.status.code().unwrap_or(-1);
        Ok(CommandOutput { status, stdout: output.stdout, stderr: Vec::new() })
    }
}

impl CryptoProvider for Machine {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        Ok(openssl::sha::sha1(input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        Ok(openssl::sha::sha256(input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        Ok(hmac(MessageDigest::sha1(), key, input)?)
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        Ok(hmac(MessageDigest::sha256(), key, input)?)
    }
}

/// `N` is the length of the digest.
pub fn hmac<const N: usize>(
    digest: MessageDigest,
    key: &[u8],
    input: &[u8],
) -> anyhow::Result<[u8; N]> {
    let (key, mut output) = (PKey::hmac(key)?, [0; N]);
    Signer::new(digest, &key)?.sign_oneshot(&mut output, input)?;
    Ok(output)
}
