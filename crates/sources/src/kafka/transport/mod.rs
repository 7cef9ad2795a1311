//! Carries requests to the brokers. Callers use [`Exchange::run`], and never pick a transport.
//!
//! librdkafka is the client: users' properties, Kerberos and old brokers rest on it. The `direct`
//! connections beside it carry what it lacks or cannot batch. Each broker has a [`Route`], which gives
//! each request one transport. A request that fails there has failed. Metadata and the fetch of records
//! go to no broker of our choice, so they are plain calls.

mod all_groups;
mod assignment;
mod batches;
mod client;
mod direct;
mod exchange;
mod failure;
mod librdkafka;
mod link;
mod members;
mod request;
mod route;
mod wire;

pub use self::batches::Batches;
pub use self::client::{Client, ConnectionErrors, client_config};
pub use self::exchange::Exchange;
pub use self::failure::{Failure, Stage, explain};
pub use self::librdkafka::code::Code;
pub use self::librdkafka::handle::{Handle, set_token};
pub use self::librdkafka::listing::{Metadata, TopicMetadata};
pub(crate) use self::request::answer;
pub use self::request::{Answer, ListedGroup, LogPosition, PartitionOffset, Request, Response};
pub use self::route::Route;
