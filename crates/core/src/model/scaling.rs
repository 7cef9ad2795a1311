//! The signal for autoscalers.

use serde::{Deserialize, Serialize};

/// How many consumers a group should run now.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Desired {
    pub consumers: u32,
    pub basis: DesiredBasis,
}

/// What a desired number of consumers rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum DesiredBasis {
    /// Arrivals and backlog, at a processing time that is measured or configured.
    Load,
    /// An upper bound of the processing time shows that fewer than the present members will do.
    Bound,
    /// Nothing shows that another number than the present one would be right.
    Members,
    /// Added members got no more done, so the backlog is given none.
    DownstreamLimit,
}
