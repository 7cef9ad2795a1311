//! Turns Java's key and trust stores into the certificates and keys that librdkafka takes.
//!
//! A store is told by its contents: keytool writes PKCS12 whatever the file is called, and Java
//! reads that and JKS whatever `ssl.keystore.type` says.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use openssl::pkcs12::{ParsedPkcs12_2, Pkcs12};
use openssl::x509::X509;
use regex::Regex;

use super::jks::{self, JavaStore};
use crate::io::file;
use crate::kafka::properties::Properties;

/// The length of a line of PEM, by RFC 7468.
const PEM_LINE: usize = 64;

/// OpenSSL 3's reason code for an algorithm that it lacks.
const ERR_R_UNSUPPORTED: std::ffi::c_int = 0x8010C;

/// Java's properties that hold PEM text, each with librdkafka's.
const INLINE: &[(&str, &str)] = &[
    ("ssl.truststore.certificates", "ssl.ca.pem"),
    ("ssl.keystore.certificate.chain", "ssl.certificate.pem"),
    ("ssl.keystore.key", "ssl.key.pem"),
];

const PEM_FILES: &[&str] = &["ssl.certificate.location", "ssl.key.location", "ssl.crl.location"];

static PEM_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"-+BEGIN ([A-Z0-9 ]+)-+([^-]*)-+END [A-Z0-9 ]+-+").expect("valid")
});

enum Store {
    Pem(String),
    Pkcs12(ParsedPkcs12_2),
    Java(JavaStore),
}

pub fn translate(properties: &mut Properties) -> Result<()> {
    properties.discard(|key| matches!(key, "ssl.truststore.type" | "ssl.keystore.type"));
    for (java, native) in INLINE {
        if let Some(text) = properties.take(java) {
            properties.default_to(native, rewrap(&text).with_context(|| java.to_string())?);
        }
    }
    let password = properties.take("ssl.truststore.password").unwrap_or_default();
    if let Some(location) = properties.take("ssl.truststore.location") {
        let pem = authorities(&location, &password).context("ssl.truststore.location")?;
        properties.default_to("ssl.ca.pem", pem);
    }
    translate_keystore(properties).context("ssl.keystore.location")?;
    check_files(properties)?;
    let has_authorities = properties.contains("ssl.ca.pem")
        || ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| std::env::var_os(name).is_some());
    if !has_authorities {
        // The built-in OpenSSL does not know where this system keeps its certificates.
        properties.default_to("ssl.ca.location", "probe");
    }
    Ok(())
}

/// The certificates of a trust store, as PEM.
pub fn authorities(location: &str, password: &str) -> Result<String> {
    let pem = match open(location, password)? {
        Store::Pem(text) => rewrap(&text)?,
        Store::Pkcs12(store) => {
            to_pem(store.cert.into_iter().chain(store.ca.into_iter().flatten()))?
        }
        // Java trusts a key's own certificate too, so that one file can serve as both stores.
        Store::Java(store) => {
            let own = store.keys.into_iter().filter_map(|key| key.chain.into_iter().next());
            to_pem(store.trusted.into_iter().chain(own))?
        }
    };
    ensure!(pem.contains("BEGIN CERTIFICATE"), "{location} holds no certificate");
    Ok(pem)
}

fn to_pem(certificates: impl IntoIterator<Item = X509>) -> Result<String> {
    let blocks = certificates.into_iter().map(|c| c.to_pem()).collect::<Result<Vec<_>, _>>()?;
    Ok(String::from_utf8(blocks.concat())?)
}

fn translate_keystore(properties: &mut Properties) -> Result<()> {
    let password = properties.take("ssl.keystore.password").unwrap_or_default();
    let Some(location) = properties.take("ssl.keystore.location") else { return Ok(()) };
    match open(&location, &password)? {
        Store::Pem(text) => {
            ensure!(text.contains("PRIVATE KEY"), "{location} holds no private key");
            properties.default_to("ssl.certificate.location", &location);
            properties.default_to("ssl.key.location", location);
        }
        Store::Pkcs12(store) => {
            ensure!(store.pkey.is_some(), "{location} holds no private key");
            properties.set("ssl.keystore.location", location);
            properties.set("ssl.keystore.password", password);
        }
        Store::Java(store) if store.is_jceks => {
            bail!(
                "{location} is a JCEKS store, whose keys only Java reads; {}",
                conversion(&location)
            )
        }
        Store::Java(store) => {
            // Of several, the one that an authority has signed is the one that a broker would accept.
            let entry = store.keys.into_iter().rev().max_by_key(|key| key.chain.len() > 1);
            let entry = entry.with_context(|| format!("{location} holds no private key"))?;
            let key = entry.unlock(&properties.take("ssl.key.password").unwrap_or(password));
            let key =
                key.with_context(|| format!("cannot open {location} with ssl.key.password"))?;
            properties.set("ssl.key.pem", String::from_utf8(key.private_key_to_pem_pkcs8()?)?);
            properties.set("ssl.certificate.pem", to_pem(entry.chain)?);
        }
    }
    Ok(())
}

/// OpenSSL's own words for a missing file do not name it.
fn check_files(properties: &Properties) -> Result<()> {
    let authorities = properties.get("ssl.ca.location");
    let is_file = authorities.is_some_and(|path| path != "probe" && !Path::new(path).is_dir());
    for key in PEM_FILES.iter().chain(is_file.then_some(&"ssl.ca.location")) {
        let Some(path) = properties.get(key) else { continue };
        let bytes =
            file::bytes(Path::new(path), file::MAX_BYTES).with_context(|| key.to_string())?;
        ensure!(
            String::from_utf8_lossy(&bytes).contains("-----BEGIN"),
            "{key}: {path} is not PEM; give a JKS or PKCS12 store as ssl.truststore.location or \
             ssl.keystore.location"
        );
    }
    Ok(())
}

fn open(location: &str, password: &str) -> Result<Store> {
    let bytes = file::bytes(Path::new(location), file::MAX_BYTES)?;
    if jks::is_java_store(&bytes) {
        let store = jks::read(&bytes, password);
        return store.map(Store::Java).with_context(|| format!("cannot open {location}"));
    }
    let Ok(store) = Pkcs12::from_der(&bytes) else {
        let text = String::from_utf8_lossy(&bytes);
        ensure!(text.contains("-----BEGIN"), "{location} is not PEM, PKCS12 or JKS");
        return Ok(Store::Pem(text.into_owned()));
    };
    store.parse2(password).map(Store::Pkcs12).map_err(|error| {
        if error.errors().iter().any(|error| error.reason_code() == ERR_R_UNSUPPORTED) {
            anyhow!("{location} uses an obsolete cipher; with Java 17+, {}", conversion(location))
        } else {
            anyhow!("cannot open {location}: the store's password is wrong or missing")
        }
    })
}

fn conversion(location: &str) -> String {
    let converted = Path::new(location).with_extension("new.p12");
    format!(
        "convert it: keytool -importkeystore -srckeystore {location} -destkeystore {} \
         -deststoretype PKCS12",
        converted.display()
    )
}

/// Restores the line breaks of PEM, which a properties file loses and OpenSSL insists on.
pub fn rewrap(text: &str) -> Result<String> {
    let mut pem = String::new();
    for block in PEM_BLOCK.captures_iter(text) {
        let body: Vec<char> = block[2].chars().filter(|c| !c.is_whitespace()).collect();
        let lines: Vec<String> = body.chunks(PEM_LINE).map(String::from_iter).collect();
        let label = &block[1];
        pem += &format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"));
    }
    ensure!(!pem.is_empty(), "expected PEM, from -----BEGIN to -----END");
    Ok(pem)
}
