//! Finds the certificate authorities that this system trusts. The built-in OpenSSL does not know.

use std::path::PathBuf;

/// A bundle, a directory or both. `SSL_CERT_FILE` and `SSL_CERT_DIR` override the usual places.
pub fn system() -> Vec<PathBuf> {
    let found = openssl_probe::probe();
    // The system's own directory only repeats its bundle.
    let adds = found.cert_file.is_none() || std::env::var_os("SSL_CERT_DIR").is_some();
    found.cert_file.into_iter().chain(found.cert_dir.filter(|_| adds)).collect()
}
