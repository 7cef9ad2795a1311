//! The state file: what has been learnt, in a format of its own.
//!
//! The working types can change freely, because none of them is stored. [`v2`] has the structs of
//! versions 2 and 3, of which 3 is written, and [`convert`] maps it to and from the working types. [`v1`] is frozen, and is read
//! through [`migrate`]. [`envelope`] puts the version before the body and a checksum after it.
//!
//! To store something new, add a field with `#[serde(default)]` to `v2` and name it in `convert`. If
//! its struct still comes from `v1`, copy that into `v2` first. Any other change to a released
//! version is a new version, with a migration and a sample in `tests/data/state`.

mod convert;
mod courses;
mod disks;
mod envelope;
mod journal;
mod limits;
mod load;
mod mapping;
mod migrate;
mod resizes;
#[cfg(any(test, feature = "test-support"))]
pub mod testing;
mod v1;
mod v2;

pub use self::envelope::{Unreadable, read, write};
