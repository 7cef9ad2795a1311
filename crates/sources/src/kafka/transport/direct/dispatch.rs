//! Sends each kind of request that direct connections carry, and hands out the answers.

use std::time::{Duration, Instant};

use crate::kafka::transport::route::Route;
use anyhow::{Result, bail};
use kafka_protocol::messages::{
    DescribeGroupsRequest, DescribeLogDirsRequest, DescribeShareGroupOffsetsRequest,
    ListGroupsRequest, ListOffsetsRequest, OffsetFetchRequest, ShareGroupDescribeRequest,
};
use partwise_core::model::BrokerId;
use partwise_core::model::observation::GroupType;

use super::api::Api;
use super::connection::Connection;
use super::streams::StreamsGroupDescribeRequest;
use crate::kafka::transport::librdkafka::code::Code;
use crate::kafka::transport::link::Link;
use crate::kafka::transport::request::{Request, Response};

/// Groups in one request to a broker that is near. There are no more because all that a request reads
/// is dated alike, and one of the broker's few handler threads is busy with it throughout.
const GROUPS_JOINED_NEARBY: usize = 100;
/// Groups in one request to a broker that is far away.
pub const MOST_GROUPS_JOINED: usize = 1_000;
/// About what a broker spends on one group. A request may grow until it takes as long as the round trip.
const TIME_FOR_A_GROUP: Duration = Duration::from_micros(200);

/// Where requests go, and where their responses do.
pub struct Target<'a> {
    pub broker: BrokerId,
    pub connection: &'a mut Connection,
    pub link: &'a Link,
    pub deliver: &'a dyn Fn(Response),
}

/// The route to a broker that has taken this connection, by the requests that it offers.
pub fn route(connection: &Connection) -> Route {
    let takes_batches = connection.version::<OffsetFetchRequest>().is_ok()
        && connection.version::<DescribeGroupsRequest>().is_ok()
        && connection.version::<ListOffsetsRequest>().is_ok();
    if takes_batches { Route::Direct } else { Route::Unbatched }
}

/// Brokers do not name their release. Version 9 of OffsetFetch came with Kafka 3.7.
pub fn is_before_3_7(connection: &Connection) -> bool {
    !connection.version::<OffsetFetchRequest>().is_ok_and(|version| version >= 9)
}

/// Sends the first few of `requests` as one, and says how many. It delivers a response to all of
/// those, or fails and delivers none.
pub async fn send(to: Target<'_>, requests: &[Request]) -> Result<usize> {
    use Request::*;
    let most = to.connection.round_trip.div_duration_f64(TIME_FOR_A_GROUP) as usize;
    let most = most.clamp(GROUPS_JOINED_NEARBY, MOST_GROUPS_JOINED);
    let requests = &requests[..most.min(requests.len())];
    match requests.first() {
        Some(OffsetFetch(..)) => call::<OffsetFetchRequest>(to, requests).await,
        Some(ListOffsets(..)) => call::<ListOffsetsRequest>(to, requests).await,
        Some(ListShareAndStreamsGroups) => call::<ListGroupsRequest>(to, requests).await,
        Some(DescribeLogDirs) => call::<DescribeLogDirsRequest>(to, requests).await,
        Some(ShareOffsets(_)) => call::<DescribeShareGroupOffsetsRequest>(to, requests).await,
        Some(DescribeGroup(_, GroupType::Classic)) => {
            call::<DescribeGroupsRequest>(to, requests).await
        }
        Some(DescribeGroup(_, GroupType::Share)) => {
            call::<ShareGroupDescribeRequest>(to, requests).await
        }
        Some(DescribeGroup(_, GroupType::Streams)) => {
            call::<StreamsGroupDescribeRequest>(to, requests).await
        }
        other => bail!("only librdkafka knows {other:?}"),
    }
}

async fn call<A: Api>(to: Target<'_>, requests: &[Request]) -> Result<usize> {
    let ((joined, count), sent) = (A::join(requests), Instant::now());
    // A broker that lacks one request is still good for the others.
    let reply = match to.connection.version::<A>() {
        Ok(version) if version >= joined.needs_version() => {
            Some(to.connection.call(&joined).await?)
        }
        _ => None,
    };
    let at = sent + sent.elapsed() / 2;
    if reply.is_some() {
        to.link.note_reply(to.broker, sent.elapsed());
        to.link.note_throttle(to.broker, to.connection.throttle_time);
    }
    for request in &requests[..count] {
        let answer = reply.as_ref().map_or(Err(Code::UNSUPPORTED), |r| A::answer(r, request));
        (to.deliver)(Response { broker: to.broker, request, answer, at });
    }
    Ok(count)
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::{ApiVersionsRequest, SaslAuthenticateRequest};
    use proptest::prelude::*;

    use super::*;
    use crate::kafka::transport::wire::{Call, Reader};

    fn refused<C: Call>(reply: &[u8]) -> bool {
        let read = |version| {
            C::read(&mut Reader::new(reply.to_vec().into(), version >= C::FLEXIBLE_FROM), version)
        };
        (C::SPOKEN.min..=C::SPOKEN.max).filter(|version| read(*version).is_ok()).count() == 0
    }

    const READERS: [fn(&[u8]) -> bool; 10] = [
        refused::<ApiVersionsRequest>,
        refused::<SaslAuthenticateRequest>,
        refused::<OffsetFetchRequest>,
        refused::<ListOffsetsRequest>,
        refused::<ListGroupsRequest>,
        refused::<DescribeLogDirsRequest>,
        refused::<DescribeGroupsRequest>,
        refused::<ShareGroupDescribeRequest>,
        refused::<DescribeShareGroupOffsetsRequest>,
        refused::<StreamsGroupDescribeRequest>,
    ];

    #[test]
    fn a_reply_that_announces_billions_of_items_is_refused() {
        assert!(refused::<ApiVersionsRequest>(b"\0\0\x7f\xff\xff\xff"));
        assert!(refused::<OffsetFetchRequest>(b"\0\0\0\0\xff\xff\xff\xff\x0f"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4_000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]
        /// Small bytes are short lengths, which lead deep into a reply.
        #[test]
        fn no_reply_panics_and_what_follows_a_whole_one_is_ignored(
            reply in prop::collection::vec(prop_oneof![8 => 0..4_u8, 1 => any::<u8>()], 0..300),
        ) {
            for refused in READERS {
                prop_assert!(refused(&reply) || !refused(&[&reply[..], b"more"].concat()));
            }
        }
    }
}
