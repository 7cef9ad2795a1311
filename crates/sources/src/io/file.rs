//! Reads the small files that people write: configs, properties, certificates and secrets.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Twenty times the bundle of every public certificate authority.
pub const MAX_BYTES: u64 = 4 << 20;

/// Refuses the empty path that an unset variable leaves in a template: no error could name it.
pub fn named(path: &Path) -> Result<&Path> {
    ensure!(!path.as_os_str().is_empty(), "the path is empty");
    Ok(path)
}

/// Errors name the file, here and below.
pub fn bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (mut bytes, name) = (Vec::new(), named(path)?.display());
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= limit, "{name} is larger than the limit of {} MiB", limit >> 20);
    Ok(bytes)
}

/// UTF-8, or what a byte-order mark says. A byte that makes no character becomes U+FFFD.
pub fn text(path: &Path, limit: u64) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&bytes(path, limit)?).0.into_owned())
}

/// A file that holds one secret. The line end that editors add is not part of it.
pub fn secret(path: &Path) -> Result<String> {
    let (text, name) = (text(path, MAX_BYTES)?, path.display());
    let secret = text.trim_end_matches(['\r', '\n']);
    ensure!(!secret.is_empty(), "{name} is empty");
    ensure!(!secret.contains(char::REPLACEMENT_CHARACTER), "{name} is not UTF-8; save it as that");
    Ok(secret.to_owned())
}

/// `path` in `directory` if it is there, and otherwise as it is: in the working directory, where
/// Kafka's own tools look.
pub fn beside(directory: &Path, path: &Path) -> PathBuf {
    let joined = directory.join(path);
    if !path.as_os_str().is_empty() && joined.exists() { joined } else { path.to_owned() }
}

/// The name of the first of these that does not exist. An empty path is a mistake, and not absent.
pub fn first_absent<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Option<String> {
    let absent = paths.into_iter().find(|path| named(path).is_ok() && !path.exists());
    absent.map(|path| path.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret_in(contents: &[u8]) -> Result<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        secret(file.path())
    }

    #[test]
    fn a_secret_is_the_same_however_it_was_saved_and_is_never_garbled() {
        for saved in [&b"p\xc3\xa4\n"[..], b"\xef\xbb\xbfp\xc3\xa4\r\n", b"\xff\xfep\0\xe4\0"] {
            assert_eq!(secret_in(saved).unwrap(), "pä");
        }
        assert!(secret_in(b"p\xe4").unwrap_err().to_string().contains("is not UTF-8"));
        assert!(secret_in(b"\r\n").unwrap_err().to_string().contains("is empty"));
    }
}
