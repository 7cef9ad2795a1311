//! The data that the pipeline's stages hand to each other. It imports no stage.

pub mod accepted;
pub mod assignment;
pub mod bounds;
pub mod capacity;
pub mod change;
pub mod client_id;
pub mod client_metrics;
pub mod concern;
pub mod condition;
pub mod curve;
pub mod disk;
pub mod evidence;
pub mod facts;
pub mod filter;
pub mod finding;
pub mod more_consumers;
mod name;
mod name_map;
pub mod observation;
mod overrides;
pub mod past;
pub mod pattern;
pub mod policy;
pub mod read_plan;
pub mod relevance;
pub mod replicas;
pub mod review;
pub mod rise;
pub mod rules;
pub mod savings;
pub mod scaling;
#[cfg(feature = "schema")]
mod schema;
pub mod service;
mod standing;
pub mod step;
pub mod time;
pub mod units;
pub mod usual;
pub mod verdict;
pub mod what_if;
pub mod worst;

pub use self::name::Name;
pub use self::name_map::NameMap;

/// A broker's `node.id`.
pub type BrokerId = i32;

/// The brokers that hold a partition. Up to four take no allocation.
pub type Replicas = smallvec::SmallVec<[BrokerId; 4]>;

/// The partitions that a member has of one topic. Up to four take no allocation.
pub type Assigned = smallvec::SmallVec<[u32; 4]>;

/// One offset for each partition of a topic, by index. `None` is unknown, never zero.
pub type Offsets = Vec<Option<i64>>;
