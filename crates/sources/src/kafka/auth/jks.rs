//! Reads Java's JKS stores, which Kafka's and the vendors' guides tell people to make.
//!
//! A store is a header, its entries, and a SHA-1 of all that under the store's password. Certificates
//! lie in the clear, and each key is scrambled with a password of its own. JCEKS differs only in how it
//! protects keys.
//!
//! The `jks` crate can't open a trust store without its password, as Java does and Amazon's guide
//! relies on, and it sets memory aside for whatever length a damaged file announces.

use anyhow::{Context, Result, bail, ensure};
use bytes::Buf;
use openssl::pkey::{PKey, Private};
use openssl::sha::sha1;
use openssl::x509::X509;

const JKS: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const JCEKS: [u8; 4] = [0xce, 0xce, 0xce, 0xce];

const KEY_ENTRY: u32 = 1;
const CERTIFICATE_ENTRY: u32 = 2;
const DIGEST_BYTES: usize = 20;

/// Java hashes these words between the password and the contents.
const SALT: &[u8] = b"Mighty Aphrodite";

const DAMAGED: &str = "it is cut short or damaged";

#[derive(Default)]
pub struct JavaStore {
    pub trusted: Vec<X509>,
    pub keys: Vec<KeyEntry>,
    pub is_jceks: bool,
}

pub struct KeyEntry {
    /// A DER `EncryptedPrivateKeyInfo`.
    protected: Vec<u8>,
    /// The key's own certificate, and then its issuers.
    pub chain: Vec<X509>,
}

pub fn is_java_store(file: &[u8]) -> bool {
    file.starts_with(&JKS) || file.starts_with(&JCEKS)
}

/// With an empty password the store's digest is not checked, as in Java.
pub fn read(file: &[u8], password: &str) -> Result<JavaStore> {
    let (contents, digest) = file.split_last_chunk::<DIGEST_BYTES>().context(DAMAGED)?;
    let store = entries(contents)?;
    let expected = sha1(&[&utf16(password), SALT, contents].concat());
    ensure!(password.is_empty() || expected == *digest, "the store's password is wrong");
    Ok(JavaStore { is_jceks: file.starts_with(&JCEKS), ..store })
}

fn entries(mut rest: &[u8]) -> Result<JavaStore> {
    let rest = &mut rest;
    let (_magic, version, count) = (number(rest)?, number(rest)?, number(rest)?);
    let certificate = |rest: &mut &[u8]| {
        let _kind = (version > 1).then(|| name(rest)).transpose()?;
        X509::from_der(block(rest)?).ok().context(DAMAGED)
    };
    let mut store = JavaStore::default();
    for _ in 0..count {
        let (kind, _alias, _created) = (number(rest)?, name(rest)?, take(rest, 8)?);
        match kind {
            KEY_ENTRY => {
                let protected = block(rest)?.to_vec();
                let chain = (0..number(rest)?).map(|_| certificate(rest)).collect::<Result<_>>()?;
                store.keys.push(KeyEntry { protected, chain });
            }
            CERTIFICATE_ENTRY => store.trusted.push(certificate(rest)?),
            _ => bail!("it has an entry that is neither a private key nor a certificate"),
        }
    }
    Ok(store)
}

impl KeyEntry {
    /// The key is XORed with a chain of digests that starts from a salt, and a digest of it follows.
    pub fn unlock(&self, password: &str) -> Result<PKey<Private>> {
        let (password, fields) = (utf16(password), &mut der_value(&mut &self.protected[..])?);
        let (_algorithm, data) = (der_value(fields)?, der_value(fields)?);
        let (salt, data) = data.split_first_chunk::<DIGEST_BYTES>().context(DAMAGED)?;
        let (scrambled, digest) = data.split_last_chunk::<DIGEST_BYTES>().context(DAMAGED)?;
        let keyed = |data: &[u8]| sha1(&[&password, data].concat());
        let pad = std::iter::successors(Some(keyed(salt)), |last| Some(keyed(last))).flatten();
        let key: Vec<u8> = scrambled.iter().zip(pad).map(|(byte, pad)| byte ^ pad).collect();
        ensure!(keyed(&key) == *digest, "the key's password is wrong or missing");
        PKey::private_key_from_pkcs8(&key).ok().context("its key is of an unknown kind")
    }
}

fn utf16(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

fn take<'a>(rest: &mut &'a [u8], length: usize) -> Result<&'a [u8]> {
    rest.split_off(..length).context(DAMAGED)
}

fn number(rest: &mut &[u8]) -> Result<u32> {
    rest.try_get_u32().ok().context(DAMAGED)
}

fn name<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = rest.try_get_u16().ok().context(DAMAGED)?;
    take(rest, length.into())
}

fn block<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = number(rest)?;
    take(rest, length as usize)
}

/// The contents of the next DER element. A length byte with its top bit set counts the bytes of the length.
fn der_value<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = match usize::from(take(rest, 2)?[1]) {
        short @ ..0x80 => short,
        long => take(rest, long & 0x7f)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)),
    };
    take(rest, length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_announces_more_than_it_holds_is_refused() {
        let key_entry = [&JKS[..], b"\0\0\0\x02\xff\xff\xff\xff\0\0\0\x01\0\0", &[0; 8]].concat();
        for lengths in [&b"\xff\xff\xff\xff"[..], b"\0\0\0\0\xff\xff\xff\xff"] {
            let file = [&key_entry, lengths, &[0; DIGEST_BYTES]].concat();
            assert_eq!(read(&file, "").err().unwrap().to_string(), DAMAGED);
        }
        let entry = KeyEntry {
            protected: b"\x30\x88\xff\xff\xff\xff\xff\xff\xff\xff".into(),
            chain: vec![],
        };
        assert_eq!(entry.unlock("").unwrap_err().to_string(), DAMAGED);
    }
}
