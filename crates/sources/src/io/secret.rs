//! Passwords and tokens from the config.

use serde::Deserialize;

/// Text that must not be printed.
#[derive(derive_more::Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[debug("<secret>")]
#[serde(transparent)]
pub struct Secret(pub String);

impl Secret {
    /// Reads a file that holds one secret. The line end that editors add is not part of it.
    pub fn read(path: &std::path::Path) -> anyhow::Result<Secret> {
        super::file::secret(path).map(Secret).map_err(|e| anyhow::anyhow!("password file: {e:#}"))
    }
}
