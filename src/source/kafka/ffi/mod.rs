//! The calls that rdkafka's safe API lacks. This is the crate's only `unsafe` code.
//!
//! Every pointer has an [`Owned`] that frees it, and whatever is read through one borrows from it.
#![allow(unsafe_code)]

mod fetch;
mod listing;
mod reply;
mod request;

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};
use std::fmt;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use rdkafka::ClientConfig;
use rdkafka::bindings as rd;
use rdkafka::client::{Client, ClientContext};
use rdkafka::types::{RDKafka, RDKafkaRespErr, RDKafkaType};

use super::client::Token;
pub use fetch::Record;
pub use listing::{ClassicGroups, Metadata, TopicMetadata};
pub use reply::{ListedGroup, Reply};

/// The bindings return these codes as a Rust enum, which a newer broker's code would not fit.
mod any_code {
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
    pub const BAD_REPLY: Code = Code::of(RDKafkaRespErr::RD_KAFKA_RESP_ERR__BAD_MSG);
    pub const ALL_BROKERS_DOWN: Code =
        Code::of(RDKafkaRespErr::RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN);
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

    fn check(code: c_int) -> Result<(), Code> {
        if code == 0 { Ok(()) } else { Err(Code(code)) }
    }

    /// Safety: `field` points to an error code in one of librdkafka's structs.
    unsafe fn check_field(field: *const RDKafkaRespErr) -> Result<(), Code> {
        Code::check(unsafe { *field.cast::<c_int>() })
    }

    /// Safety: `error` is null or valid.
    unsafe fn check_error(error: *const rd::rd_kafka_error_t) -> Result<(), Code> {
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

/// A pointer from librdkafka, with the function that frees it.
struct Owned<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T),
}

// SAFETY: librdkafka ties none of its objects to the thread that made them.
unsafe impl<T> Send for Owned<T> {}

impl<T> Owned<T> {
    /// Safety: nothing else frees `pointer`, and `destroy` is the function that does.
    unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Owned<T>> {
        NonNull::new(pointer).map(|pointer| Owned { pointer, destroy })
    }

    fn get(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: promised to `new`.
        unsafe { (self.destroy)(self.get()) }
    }
}

/// Safety: `pointer` is null, or a C string that lasts for `'a`.
unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    if pointer.is_null() {
        return Cow::Borrowed("");
    }
    let text = unsafe { CStr::from_ptr(pointer) };
    text.to_str().map_or_else(|_| text.to_string_lossy(), Cow::Borrowed)
}

/// Safety: `first` is null, or the first of `count` items that last for `'a`.
unsafe fn items<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        Ok(count) if !first.is_null() => unsafe { std::slice::from_raw_parts(first, count) },
        _ => &[],
    }
}

/// Names come from librdkafka as C strings, so they hold no NUL.
fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

/// Never 0, which to librdkafka can mean "no limit", nor above its limit of an hour.
fn milliseconds(duration: Duration) -> c_int {
    duration.as_millis().clamp(1, 3_600_000) as c_int
}

/// Room for one of librdkafka's error messages.
const MESSAGE_BYTES: usize = 512;

/// What librdkafka has to say, apart from replies.
pub enum Notice {
    Error(Code, String),
    Log(String),
}

/// A client. Dropping it waits for its threads, which a slow DNS server can hold up.
pub struct Handle {
    // Fields are dropped in order, and queues must go before their client.
    notices: Owned<rd::rd_kafka_queue_t>,
    client: Owned<RDKafka>,
}

// SAFETY: every call on a client or a queue takes the locks that it needs.
unsafe impl Sync for Handle {}

impl Handle {
    /// A consumer that has subscribed to nothing. `config` must have a `group.id`.
    pub fn new(config: &ClientConfig) -> Result<Handle> {
        let config = config.clone().set("log.queue", "true").create_native_config()?;
        let mut message = [0; MESSAGE_BYTES];
        // SAFETY: `rd_kafka_new` takes over the copy of the config only if it succeeds.
        unsafe {
            let copy = rd::rd_kafka_conf_dup(config.ptr());
            rd::rd_kafka_conf_set_events(copy, rd::RD_KAFKA_EVENT_ERROR);
            let kind = RDKafkaType::RD_KAFKA_CONSUMER;
            let client = rd::rd_kafka_new(kind, copy, message.as_mut_ptr(), MESSAGE_BYTES);
            let Some(client) = Owned::new(client, rd::rd_kafka_destroy) else {
                rd::rd_kafka_conf_destroy(copy);
                bail!("{}", text(message.as_ptr()));
            };
            let notices = rd::rd_kafka_queue_get_main(client.get());
            let Some(notices) = Owned::new(notices, rd::rd_kafka_queue_destroy) else {
                bail!("librdkafka has no main queue");
            };
            rd::rd_kafka_set_log_queue(client.get(), notices.get());
            Ok(Handle { notices, client })
        }
    }

    /// Admin calls need a consumer, because librdkafka's handler of NOT_COORDINATOR assumes a
    /// group. Once that is closed, it sends no requests of its own, and can neither join nor commit.
    pub fn close_group(&self) -> Result<(), Code> {
        // SAFETY: a closed consumer stays valid until it is destroyed.
        Code::check(unsafe { rd::rd_kafka_consumer_close(self.client.get()) } as c_int)
    }

    /// The id in the latest metadata. It sends no request.
    pub fn cluster_id(&self) -> Option<String> {
        // SAFETY: the string is ours, and is copied before it is freed.
        unsafe {
            let id = NonNull::new(rd::rd_kafka_clusterid(self.client.get(), 0))?;
            let copy = text(id.as_ptr()).into_owned();
            rd::rd_kafka_mem_free(self.client.get(), id.as_ptr().cast());
            Some(copy)
        }
    }

    /// Notices pile up until they are taken.
    pub fn next_notice(&self) -> Option<Notice> {
        loop {
            // SAFETY: the event is ours, and its strings are copied before it is freed.
            unsafe {
                let event = rd::rd_kafka_queue_poll(self.notices.get(), 0);
                let event = Owned::new(event, rd::rd_kafka_event_destroy)?;
                let (mut facility, mut line, mut level) = (ptr::null(), ptr::null(), 0);
                if rd::rd_kafka_event_log(event.get(), &mut facility, &mut line, &mut level) == 0 {
                    return Some(Notice::Log(format!("{}: {}", text(facility), text(line))));
                }
                if let Err(code) = Code::check(any_code::rd_kafka_event_error(event.get())) {
                    let reason = text(rd::rd_kafka_event_error_string(event.get()));
                    return Some(Notice::Error(code, reason.into_owned()));
                }
            }
        }
    }

    pub fn set_token(&self, token: &Token) -> Result<()> {
        // SAFETY: the client lives as long as `self`.
        unsafe { set_raw_token(self.client.get(), token) }
    }
}

/// Gives an OAUTHBEARER token to one of rdkafka's own clients.
pub fn set_token<C: ClientContext>(client: &Client<C>, token: &Token) -> Result<()> {
    // SAFETY: the client lives as long as the borrow.
    unsafe { set_raw_token(client.native_ptr(), token) }
}

/// Safety: `client` is valid.
unsafe fn set_raw_token(client: *mut RDKafka, token: &Token) -> Result<()> {
    let extensions = token.extensions.iter().flat_map(|(key, value)| [key, value]);
    let extensions: Vec<CString> = extensions.map(|text| c_string(text)).collect();
    let mut extensions: Vec<*const c_char> = extensions.iter().map(|text| text.as_ptr()).collect();
    let mut message = [0; MESSAGE_BYTES];
    // SAFETY: librdkafka copies the strings, all of which outlive the call.
    unsafe {
        let code = rd::rd_kafka_oauthbearer_set_token(
            client,
            c_string(&token.value).as_ptr(),
            token.expires_ms,
            c_string(&token.principal).as_ptr(),
            extensions.as_mut_ptr(),
            extensions.len(),
            message.as_mut_ptr(),
            MESSAGE_BYTES,
        );
        if Code::check(code as c_int).is_err() {
            bail!("the OAUTHBEARER token cannot be used: {}", text(message.as_ptr()));
        }
    }
    Ok(())
}

/// Where the replies to one reader's requests arrive.
pub struct Queue {
    queue: Owned<rd::rd_kafka_queue_t>,
    handle: Arc<Handle>,
}

impl Queue {
    pub fn new(handle: Arc<Handle>) -> Queue {
        // SAFETY: the queue is ours, and is dropped before the handle.
        let queue = unsafe {
            Owned::new(rd::rd_kafka_queue_new(handle.client.get()), rd::rd_kafka_queue_destroy)
        };
        Queue { queue: queue.expect("librdkafka aborts when it cannot allocate"), handle }
    }

    /// Each request gets exactly one reply, which is an error once its timeout has passed.
    pub fn next_reply(&self, wait: Duration) -> Option<Reply<'_>> {
        let wait = if wait.is_zero() { 0 } else { milliseconds(wait) };
        // SAFETY: the event is ours, and borrows the queue, so it is freed before the client.
        unsafe {
            let event = rd::rd_kafka_queue_poll(self.queue.get(), wait);
            Owned::new(event, rd::rd_kafka_event_destroy).map(Reply::new)
        }
    }
}
