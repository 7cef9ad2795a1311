//! TLS for a connection. Each property means what it means to librdkafka.

use std::fs;
use std::path::Path;
use std::pin::Pin;

use anyhow::{Context, Result};
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslConnector, SslContextBuilder, SslMethod, SslVerifyMode};
use openssl::x509::X509;
use openssl::x509::store::X509StoreBuilder;
use rdkafka::ClientConfig;
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use crate::io::authorities;

pub const PROPERTIES: [&str; 12] = [
    "enable.ssl.certificate.verification",
    "ssl.ca.location",
    "ssl.ca.pem",
    "ssl.certificate.location",
    "ssl.certificate.pem",
    "ssl.cipher.suites",
    "ssl.endpoint.identification.algorithm",
    "ssl.key.location",
    "ssl.key.password",
    "ssl.key.pem",
    "ssl.keystore.location",
    "ssl.keystore.password",
];

pub struct Tls {
    connector: SslConnector,
    checks_host: bool,
}

impl Tls {
    pub fn new(config: &ClientConfig) -> Result<Tls> {
        let is = |key, word| config.get(key).is_some_and(|value| value.eq_ignore_ascii_case(word));
        let mut context = SslConnector::builder(SslMethod::tls_client())?;
        if is("enable.ssl.certificate.verification", "false") {
            context.set_verify(SslVerifyMode::NONE);
        }
        if let Some(suites) = config.get("ssl.cipher.suites") {
            context.set_cipher_list(suites)?;
        }
        trust(&mut context, config).context("cannot load the trusted certificates")?;
        identify(&mut context, config).context("cannot load the client's certificate")?;
        let checks_host = !is("ssl.endpoint.identification.algorithm", "none");
        Ok(Tls { connector: context.build(), checks_host })
    }

    pub async fn connect(&self, host: &str, socket: TcpStream) -> Result<SslStream<TcpStream>> {
        let session = self.connector.configure()?.verify_hostname(self.checks_host);
        let mut stream = SslStream::new(session.into_ssl(host.trim_end_matches('.'))?, socket)?;
        Pin::new(&mut stream).connect().await.context("TLS failed")?;
        Ok(stream)
    }
}

/// Authorities that the user names replace the system's.
fn trust(context: &mut SslContextBuilder, config: &ClientConfig) -> Result<()> {
    let (location, pem) = (config.get("ssl.ca.location"), config.get("ssl.ca.pem"));
    if location.is_some() || pem.is_some() {
        context.set_cert_store(X509StoreBuilder::new()?.build());
    }
    for authority in pem.map_or(Ok(Vec::new()), |pem| X509::stack_from_pem(pem.as_bytes()))? {
        context.cert_store_mut().add_cert(authority)?;
    }
    let paths = match location {
        Some("probe") if pem.is_some() => Vec::new(),
        Some("probe") => authorities::system(),
        other => other.into_iter().map(Into::into).collect(),
    };
    for path in paths.iter().map(|path| Some(&**path)) {
        let (file, directory) =
            if path.is_some_and(Path::is_dir) { (None, path) } else { (path, None) };
        context.load_verify_locations(file, directory)?;
    }
    Ok(())
}

/// A key store wins over PEM text, and that over a PEM file.
fn identify(context: &mut SslContextBuilder, config: &ClientConfig) -> Result<()> {
    let (chain, key) = match config.get("ssl.keystore.location") {
        Some(path) => from_store(Path::new(path), config)?,
        None => from_pem(config)?,
    };
    let mut chain = chain.into_iter();
    if let Some((own, key)) = chain.next().zip(key) {
        context.set_certificate(&own)?;
        chain.try_for_each(|issuer| context.add_extra_chain_cert(issuer))?;
        context.set_private_key(&key)?;
    }
    Ok(())
}

/// The client's certificate followed by its issuers, and its key.
type Identity = (Vec<X509>, Option<PKey<Private>>);

fn from_store(path: &Path, config: &ClientConfig) -> Result<Identity> {
    let password = config.get("ssl.keystore.password").unwrap_or_default();
    let store = Pkcs12::from_der(&fs::read(path)?)?.parse2(password)?;
    Ok((store.cert.into_iter().chain(store.ca.into_iter().flatten()).collect(), store.pkey))
}

fn from_pem(config: &ClientConfig) -> Result<Identity> {
    let read = |text, file| match config.get(text) {
        Some(text) => Ok(Some(text.as_bytes().to_vec())),
        None => config.get(file).map(fs::read).transpose(),
    };
    let chain = read("ssl.certificate.pem", "ssl.certificate.location")?;
    let chain = chain.map(|pem| X509::stack_from_pem(&pem)).transpose()?;
    // Given no password at all, OpenSSL would ask for one on the terminal.
    let password = config.get("ssl.key.password").unwrap_or_default().as_bytes();
    let key = read("ssl.key.pem", "ssl.key.location")?;
    let key = key.map(|pem| PKey::private_key_from_pem_passphrase(&pem, password)).transpose()?;
    Ok((chain.unwrap_or_default(), key))
}

#[cfg(test)]
#[expect(dead_code, reason = "shared with the integration tests")]
#[path = "../../../../../../tests/it/ops/certificates.rs"]
mod certificates;

#[cfg(test)]
mod tests {
    use super::certificates::Identity;
    use super::*;

    /// Whether a client that knows the server as `host` accepts it.
    async fn accepts(server: &Identity, host: &str, properties: &[(&str, &str)]) -> bool {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let acceptor = server.acceptor();
        std::thread::spawn(move || acceptor.accept(listener.accept().unwrap().0).is_ok());
        let config = properties.iter().map(|&(key, value)| (key.to_owned(), value.to_owned()));
        Tls::new(&config.collect()).unwrap().connect(host, socket).await.is_ok()
    }

    #[tokio::test]
    async fn a_broker_must_have_the_right_authority_and_name_unless_told_otherwise() {
        let (ours, other) = (Identity::authority("ours"), Identity::authority("other"));
        let (broker, stranger) = (ours.issue("broker"), other.issue("broker"));
        let pem = ours.certificate_pem();
        let trust = ("ssl.ca.pem", &*pem);
        assert!(accepts(&broker, "127.0.0.1", &[trust]).await);
        assert!(!accepts(&broker, "127.0.0.1", &[("ssl.ca.location", "probe")]).await);
        assert!(!accepts(&stranger, "127.0.0.1", &[trust]).await);
        assert!(!accepts(&broker, "kafka.example", &[trust]).await);

        let any_name = ("ssl.endpoint.identification.algorithm", "none");
        assert!(accepts(&broker, "kafka.example", &[trust, any_name]).await);
        assert!(!accepts(&stranger, "kafka.example", &[trust, any_name]).await);
        let anyone = ("enable.ssl.certificate.verification", "false");
        assert!(accepts(&stranger, "127.0.0.1", &[trust, anyone]).await);
    }
}
