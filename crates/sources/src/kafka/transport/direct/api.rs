//! What a request needs for direct connections to join it with others of its kind, and to answer each.

use std::collections::BTreeMap;

use kafka_protocol::protocol::StrBytes;
use partwise_core::model::Name;

use crate::kafka::transport::librdkafka::code::Code;
use crate::kafka::transport::request::{Answer, Request};
use crate::kafka::transport::wire::Call;

pub trait Api: Call + Sized {
    /// Joins as many from the front as go together, at least one, and says how many.
    fn join(requests: &[Request]) -> (Self, usize);

    /// The oldest version in which a broker would understand it, if that is not the oldest spoken.
    fn needs_version(&self) -> i16 {
        0
    }

    /// The part of the reply that concerns one of the joined requests.
    fn answer<'a>(reply: &'a Self::Reply, request: &'a Request) -> Result<Answer<'a>, Code>;
}

/// A reply about several groups, each of which may have failed.
pub type ByGroup<T> = BTreeMap<StrBytes, Result<T, Code>>;

/// The groups of the requests at the front that are of one kind.
pub fn leading_groups(requests: &[Request]) -> impl Iterator<Item = &Name> {
    let kind = requests.first().map(std::mem::discriminant);
    let same = move |request: &&Request| Some(std::mem::discriminant(*request)) == kind;
    requests.iter().take_while(same).map_while(Request::group)
}

pub fn of_group<'a, T>(reply: &'a ByGroup<T>, request: &Request) -> Result<&'a T, Code> {
    let found = request.group().and_then(|name| reply.get(name.as_bytes()));
    found.ok_or(Code::BAD_REPLY)?.as_ref().map_err(|code| *code)
}
