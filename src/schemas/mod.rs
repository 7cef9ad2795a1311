//! The JSON Schemas of the review and of the config.
//!
//! A test makes the files in `schemas/` from the types, and the binary holds those files. So only a
//! build of the tests compiles the types' descriptions.

#[cfg(test)]
mod generate;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Schema {
    /// What /api/v1/review and `--format json` give
    Review,
    /// A config file, in TOML or YAML
    Config,
}

impl Schema {
    pub fn text(self) -> &'static str {
        match self {
            Schema::Review => include_str!("../../schemas/review.json"),
            Schema::Config => include_str!("../../schemas/config.json"),
        }
    }
}
