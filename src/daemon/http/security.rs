//! TLS and basic authentication, from files that may be rotated while the server runs.

use anyhow::{Context, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use openssl::pkey::PKey;
use openssl::sha::sha256;
use openssl::ssl::{Ssl, SslAcceptor, SslMethod};
use partwise_sources::io::file;
use partwise_sources::io::secret::Secret;
use partwise_sources::io::watched::Watched;

use crate::config::{BasicAuthSettings, TlsSettings};

pub struct Tls(Watched<SslAcceptor>);

impl Tls {
    pub fn new(settings: &TlsSettings) -> anyhow::Result<Tls> {
        let settings = settings.clone();
        let files = vec![settings.certificate_file.clone(), settings.key_file.clone()];
        Watched::new("TLS certificate", files, move || acceptor(&settings)).map(Tls)
    }

    pub fn session(&self) -> anyhow::Result<Ssl> {
        Ok(Ssl::new(self.0.current().context())?)
    }
}

fn acceptor(
    TlsSettings { certificate_file, key_file }: &TlsSettings,
) -> anyhow::Result<SslAcceptor> {
    let (certificate_name, key_name) = (certificate_file.display(), key_file.display());
    file::bytes(certificate_file, file::MAX_BYTES).context("certificate_file")?;
    let key = file::bytes(key_file, file::MAX_BYTES).context("key_file")?;
    // Given no passphrase at all, OpenSSL would ask for one on the terminal.
    let key = PKey::private_key_from_pem_passphrase(&key, b"")
        .map_err(|_| anyhow!("{key_name} is not an unencrypted private key in PEM"))?;
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    acceptor
        .set_certificate_chain_file(certificate_file)
        .map_err(|_| anyhow!("{certificate_name} is not a usable certificate in PEM"))?;
    acceptor
        .set_private_key(&key)
        .and_then(|()| acceptor.check_private_key())
        .map_err(|_| anyhow!("{key_name} is not the key of {certificate_name}"))?;
    Ok(acceptor.build())
}

/// The digest of `user:password`. Digests have one length, so comparing them gives nothing away.
pub struct BasicAuth(Watched<[u8; 32]>);

impl BasicAuth {
    pub fn new(settings: &BasicAuthSettings) -> anyhow::Result<BasicAuth> {
        let BasicAuthSettings { username, password, password_file } = settings.clone();
        let files = password_file.iter().cloned().collect();
        let digest = move || {
            let from_file = password_file.as_deref().map(Secret::read).transpose()?;
            let Secret(password) =
                from_file.as_ref().or(password.as_ref()).context("no password")?;
            Ok(sha256(format!("{username}:{password}").as_bytes()))
        };
        Watched::new("HTTP password", files, digest).map(BasicAuth)
    }

    pub fn admits(&self, headers: &HeaderMap) -> bool {
        let offered =
            headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let offered = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
        let offered = offered.and_then(|(_, encoded)| BASE64_STANDARD.decode(encoded.trim()).ok());
        offered.is_some_and(|login| openssl::memcmp::eq(&sha256(&login), &self.0.current()))
    }
}
