//! The requests that open a connection: which versions the broker takes, and SASL's two.

use anyhow::Result;
use bytes::Bytes;
use kafka_protocol::messages::{ApiVersionsRequest, SaslAuthenticateRequest, SaslHandshakeRequest};
use kafka_protocol::protocol::VersionRange;

use crate::kafka::transport::librdkafka::code::Code;
use crate::kafka::transport::wire::{Call, Reader, only};

impl Call for ApiVersionsRequest {
    const KEY: i16 = 18;
    const SPOKEN: VersionRange = only(0);
    const FLEXIBLE_FROM: i16 = 3;
    /// By key.
    type Reply = Vec<(i16, VersionRange)>;

    fn read(reply: &mut Reader, _: i16) -> Result<Self::Reply> {
        Code::check_broker(reply.i16()?)?;
        reply.records(|api| Ok((api.i16()?, VersionRange { min: api.i16()?, max: api.i16()? })))
    }
}

impl Call for SaslHandshakeRequest {
    const KEY: i16 = 17;
    /// From this version on, SASL's messages are framed as requests.
    const SPOKEN: VersionRange = only(1);
    const FLEXIBLE_FROM: i16 = i16::MAX;
    type Reply = ();

    fn read(reply: &mut Reader, _: i16) -> Result<()> {
        Ok(Code::check_broker(reply.i16()?)?)
    }
}

impl Call for SaslAuthenticateRequest {
    const KEY: i16 = 36;
    /// From version 1 on, the broker says when the session ends.
    const SPOKEN: VersionRange = VersionRange { min: 1, max: 2 };
    const FLEXIBLE_FROM: i16 = 2;
    /// The broker's message, and the session's life in milliseconds.
    type Reply = (Bytes, i64);

    fn read(reply: &mut Reader, _: i16) -> Result<Self::Reply> {
        Code::check_broker(reply.i16()?)?;
        let _error_message = reply.text()?;
        Ok((reply.bytes()?, reply.i64()?))
    }
}
