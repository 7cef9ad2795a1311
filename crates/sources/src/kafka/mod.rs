//! Reads a live cluster, and changes nothing in it.
//!
//! `settings` turns the user's `properties` into a client's, with `auth` for logins and key stores.
//! `sample` and `probe` decide what to ask, `transport` carries it through librdkafka or over direct
//! connections, and `check` says which step to the cluster fails.
//!
//! # A new request
//!
//! 1. In `transport/request.rs`, add it to `Request` and `Answer`. If it asks about one group, add it
//!    to `Request::group` too. Name its transport in `transport/route.rs`.
//! 2. Teach it to a transport.
//!    - A direct connection takes an `impl Call` and an `impl Api`, as in `transport/direct/log_dirs.rs`.
//!      In `dispatch.rs`, it takes an arm, and an entry among the `READERS` that get damaged replies.
//!    - librdkafka takes an arm in `queue.rs` and one in `reply.rs`. For a request that it never gets,
//!      the first is empty and the second is not needed.
//! 3. Ask it in a step of `sample` or in `probe`, through `Exchange::run`. Each request gets one
//!    dated `Response`, which is `Code::UNSUPPORTED` if the broker lacks it or nothing can carry it.

mod auth;
pub mod check;
mod clock;
mod probe;
mod properties;
mod sample;
mod settings;
mod source;
mod threads;
mod transport;

pub(crate) use self::auth::aws::requests::AwsSigner;
pub use self::settings::KafkaSettings;
pub use self::source::KafkaSource;
pub use self::transport::Route;
