//! Carries requests to the brokers. Callers use [`Exchange::run`], and never pick a transport.
//!
//! librdkafka is the client: users' properties, Kerberos and old brokers rest on it. The `direct`
//! connections beside it carry what it lacks or cannot batch. Metadata, the description of all
//! classic groups and the fetch of records go to no broker of our choice, so they are plain calls.

mod assignment;
mod batches;
mod client;
mod direct;
mod exchange;
mod failure;
mod librdkafka;
mod link;
pub mod members;
mod request;
mod wire;

pub use self::batches::Batches;
pub use self::client::{Client, ConnectionErrors, client_config};
pub use self::exchange::Exchange;
pub use self::failure::{Failure, Stage, explain};
pub use self::librdkafka::code::Code;
pub use self::librdkafka::handle::{Handle, set_token};
pub use self::librdkafka::listing::{ClassicGroups, Metadata, TopicMetadata};
pub(crate) use self::request::answer;
pub use self::request::{
    Answer, LIBRDKAFKA_ALONE, ListedGroup, LogPosition, PartitionOffset, Request, Response,
};
