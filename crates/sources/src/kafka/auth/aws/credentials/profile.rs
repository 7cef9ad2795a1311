//! Reads a profile from AWS's `config` and `credentials` files.
//!
//! reqsign's reader takes keys in lower case only, and an unreadable file for an empty one. A profile
//! would then seem to have no credentials, and the chain would go on to the machine's.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use ini::{Ini, ParseOption};
use reqsign_aws_v4::Credential;
use serde::Deserialize;

use crate::io::file;
use crate::kafka::auth::aws::host::Host;

pub struct Profile {
    pub name: String,
    /// By lower-case key.
    settings: BTreeMap<String, String>,
}

/// The profile that the environment names, if it names one.
pub fn named_by_environment(host: &Host) -> Option<String> {
    host.context.env_var("AWS_PROFILE").or_else(|| host.context.env_var("AWS_DEFAULT_PROFILE"))
}

impl Profile {
    /// A profile that neither file has is empty. Where both have a key, `credentials` wins.
    pub fn read(host: &Host, name: &str) -> Result<Profile> {
        let config = read_file(host, "AWS_CONFIG_FILE", "~/.aws/config")?;
        let credentials = read_file(host, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")?;
        let in_config = config.iter().filter(|(title, _)| {
            let words = shlex::split(title.unwrap_or_default()).unwrap_or_default();
            words == ["profile", name] || (name == "default" && words == [name])
        });
        let in_credentials = credentials.iter().filter(|(title, _)| *title == Some(name));
        let entries = in_config.chain(in_credentials).flat_map(|(_, section)| section.iter());
        let settings = entries.map(|(key, value)| (key.to_ascii_lowercase(), value.to_owned()));
        Ok(Profile { name: name.to_owned(), settings: settings.collect() })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn keys(&self) -> Result<Option<Credential>> {
        let id = self.get("aws_access_key_id");
        let secret = self.get("aws_secret_access_key");
        ensure!(
            id.is_some() == secret.is_some(),
            "aws_access_key_id and aws_secret_access_key go together"
        );
        Ok(id.zip(secret).map(|(id, secret)| Credential {
            access_key_id: id.to_owned(),
            secret_access_key: secret.to_owned(),
            session_token: self.get("aws_session_token").map(str::to_owned),
            expires_in: None,
        }))
    }

    /// Runs the profile's `credential_process`, if it has one.
    pub fn keys_from_process(&self, host: &Host) -> Result<Option<Credential>> {
        let Some(command) = self.get("credential_process") else { return Ok(None) };
        let words = shlex::split(command).unwrap_or_default();
        let (program, arguments) =
            words.split_first().context("credential_process has a quote that is not closed")?;
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let output = host.run(host.context.command_execute(program, &arguments))?;
        ensure!(output.success(), "{program} failed with status {}", output.status);
        // The parser's error could quote a secret.
        let printed: ProcessOutput = serde_json::from_slice(&output.stdout)
            .map_err(|_| anyhow!("{program} did not print credentials as JSON"))?;
        let expiry = printed.expiration.map(|time| time.parse()).transpose();
        Ok(Some(Credential {
            access_key_id: printed.access_key_id,
            secret_access_key: printed.secret_access_key,
            session_token: printed.session_token,
            expires_in: expiry.with_context(|| format!("{program} printed a bad Expiration"))?,
        }))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ProcessOutput {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

/// A file that does not exist is empty.
fn read_file(host: &Host, variable: &str, usual_path: &str) -> Result<Ini> {
    let path = host.context.env_var(variable).unwrap_or_else(|| usual_path.to_owned());
    let Some(path) = host.context.expand_home_dir(&path).filter(|path| Path::new(path).is_file())
    else {
        return Ok(Ini::new());
    };
    let text = file::text(Path::new(&path), file::MAX_BYTES)?;
    let options = ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        enabled_indented_mutiline_value: true,
        ..ParseOption::default()
    };
    Ini::load_from_str_opt(&text, options)
        .map_err(|error| anyhow!("{path}, line {}: not an AWS profile's setting", error.line))
}
