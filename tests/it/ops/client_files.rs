//! The files that an operator hands to partwise, and the commands that are run with them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::certificates::Identity;
use super::secured_broker::{PASSWORD, SecuredBroker};
use crate::support::partwise::{Daemon, Outcome, command};

/// A directory with `ca.pem`, `client.pem`, `client.key`, `client.p12` and `password`, for the user
/// `partwise`. Commands run in it.
pub struct ClientFiles {
    directory: TempDir,
    address: String,
}

impl ClientFiles {
    pub fn new(address: &str, authority: &Identity) -> ClientFiles {
        let files = ClientFiles { directory: TempDir::new().unwrap(), address: address.to_owned() };
        files.write("password", format!("{PASSWORD}\n"));
        files.enrol(authority);
        files
    }

    /// For a listener of the shared secured broker.
    pub fn on(listener: &str) -> ClientFiles {
        let broker = SecuredBroker::shared();
        ClientFiles::new(&broker.cluster.address(listener), &broker.authority)
    }

    pub fn enrol(&self, authority: &Identity) {
        let client = authority.issue("partwise");
        self.write("ca.pem", authority.certificate_pem());
        self.write("client.pem", client.certificate_pem());
        self.write("client.key", client.key_pem());
        self.write("client.p12", client.pkcs12(PASSWORD));
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        Path::join(self.directory.path(), name)
    }

    /// `partwise VERB` for this broker.
    pub fn command(&self, verb: &str) -> Command {
        let mut command = command(&[verb, "--bootstrap-servers", &self.address]);
        command.current_dir(&self.directory).env("no_proxy", "127.0.0.1");
        command
    }

    pub fn check(&self, config: &str, arguments: &[&str]) -> Outcome {
        self.write("partwise.toml", config);
        let mut command = self.command("check");
        Outcome::of(command.args(["--config=partwise.toml", "--timeout=90s"]).args(arguments))
    }

    pub fn run(&self, config: &str) -> Daemon {
        Daemon::start(self.command("run"), &format!("{QUICK}\n{config}"))
    }
}

const QUICK: &str = "sampling.interval = '1s'\nadvice.interval = '1s'";

pub const TLS: &str = "[kafka.properties]\nsecurity.protocol = 'SSL'\nssl.ca.location = 'ca.pem'\n";

pub fn mutual_tls() -> String {
    format!("{TLS}ssl.certificate.location = 'client.pem'\nssl.key.location = 'client.key'")
}

/// A login whose password is in the file `password`.
pub fn login(mechanism: &str, user: &str) -> String {
    TLS.replace("'SSL'", "'SASL_SSL'")
        + &format!(
            "sasl.mechanism = '{mechanism}'\nsasl.username = '{user}'\n\
             [kafka.secret_files]\nsasl.password = 'password'"
        )
}

/// A login at a token server, whose client secret is in the file `password`.
pub fn oauth(url: &str) -> String {
    TLS.replace("'SSL'", "'SASL_SSL'")
        + &format!(
            "sasl.mechanism = 'OAUTHBEARER'\nsasl.oauthbearer.token.endpoint.url = '{url}'\n\
             sasl.oauthbearer.client.id = 'partwise'\nhttps.ca.location = 'ca.pem'\n\
             sasl.oauthbearer.extensions = 'logicalCluster=one,pool=two'\n\
             [kafka.secret_files]\nsasl.oauthbearer.client.secret = 'password'"
        )
}
