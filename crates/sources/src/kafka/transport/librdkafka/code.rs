//! Error codes, as brokers and librdkafka give them.

use std::ffi::c_int;
use std::fmt;

use rdkafka::bindings as rd;
use rdkafka::types::RDKafkaRespErr;

use super::pointer::text;

/// The bindings return these codes as a Rust enum, which a newer broker's code would not fit.
pub(super) mod any_code {
    use std::ffi::{c_char, c_int};

    use rdkafka::bindings as rd;

    unsafe extern "C" {
        pub safe fn rd_kafka_err2str(code: c_int) -> *const c_char;
        pub fn rd_kafka_error_code(error: *const rd::rd_kafka_error_t) -> c_int;
        pub fn rd_kafka_event_error(event: *mut rd::rd_kafka_event_t) -> c_int;
        pub fn rd_kafka_ConfigResource_error(of: *const rd::rd_kafka_ConfigResource_t) -> c_int;
        pub fn rd_kafka_metadata(
            client: *mut rd::rd_kafka_t,
            all_topics: c_int,
            only: *mut rd::rd_kafka_topic_t,
            metadata: *mut *const rd::rd_kafka_metadata,
            timeout_ms: c_int,
        ) -> c_int;
        pub fn rd_kafka_list_groups(
            client: *mut rd::rd_kafka_t,
            only: *const c_char,
            groups: *mut *const rd::rd_kafka_group_list,
            timeout_ms: c_int,
        ) -> c_int;
    }
}

/// An error code: a broker's if positive, librdkafka's own if negative.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Code(c_int);

impl Code {
    pub const TIMED_OUT: Code = Code::of(RDKafkaRespErr::RD_KAFKA_RESP_ERR__TIMED_OUT);
    pub const CONNECTION_FAILED: Code = Code::of(RDKafkaRespErr::RD_KAFKA_RESP_ERR__TRANSPORT);
    pub const BAD_REPLY: Code = Code::of(RDKafkaRespErr::RD_KAFKA_RESP_ERR__BAD_MSG);
    pub const ALL_BROKERS_DOWN: Code =
        Code::of(RDKafkaRespErr::RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN);
    pub const UNSUPPORTED: Code = Code::of(RDKafkaRespErr::RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE);
    pub const TOPIC_DENIED: Code =
        Code::of(RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);

    const fn of(code: RDKafkaRespErr) -> Code {
        Code(code as c_int)
    }

    pub fn is_from_broker(self) -> bool {
        self.0 > 0
    }

    /// The error field of a broker's reply.
    pub fn check_broker(code: i16) -> Result<(), Code> {
        Code::check(code.into())
    }

    pub(super) fn check(code: c_int) -> Result<(), Code> {
        if code == 0 { Ok(()) } else { Err(Code(code)) }
    }

    /// Safety: `field` points to an error code in one of librdkafka's structs.
    pub(super) unsafe fn check_field(field: *const RDKafkaRespErr) -> Result<(), Code> {
        Code::check(unsafe { *field.cast::<c_int>() })
    }

    /// Safety: `error` is null or valid.
    pub(super) unsafe fn check_error(error: *const rd::rd_kafka_error_t) -> Result<(), Code> {
        if error.is_null() {
            return Ok(());
        }
        Code::check(unsafe { any_code::rd_kafka_error_code(error) })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the text is static, or lasts until this thread asks for another.
        f.write_str(&unsafe { text(any_code::rd_kafka_err2str(self.0)) })
    }
}

impl std::error::Error for Code {}
