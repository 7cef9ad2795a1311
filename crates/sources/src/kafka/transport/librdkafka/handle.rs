//! A librdkafka client: its life, its token, and what it has to say besides replies.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull};

use anyhow::{Result, bail};
use partwise_core::model::BrokerId;
use rdkafka::ClientConfig;
use rdkafka::bindings as rd;
use rdkafka::client::{Client, ClientContext};
use rdkafka::types::{RDKafka, RDKafkaType};

use super::code::{Code, any_code};
use super::pointer::{Owned, c_string, text};
use crate::kafka::auth::token::Token;

/// Room for one of librdkafka's error messages.
const MESSAGE_BYTES: usize = 512;

/// What librdkafka has to say, apart from replies.
pub enum Notice {
    Error(Code, String),
    Log(String),
    /// A broker's reply asked for a pause of so many milliseconds.
    Throttle(BrokerId, i32),
}

thread_local! {
    /// librdkafka has no event for these. It calls back while a thread polls for notices.
    static THROTTLES: RefCell<Vec<Notice>> = const { RefCell::new(Vec::new()) };
}

extern "C" fn on_throttle(
    _: *mut RDKafka,
    _: *const c_char,
    broker: i32,
    milliseconds: c_int,
    _: *mut c_void,
) {
    THROTTLES.with_borrow_mut(|notices| notices.push(Notice::Throttle(broker, milliseconds)));
}

/// A client. Dropping it waits for its threads, which a slow DNS server can hold up.
pub struct Handle {
    // Fields are dropped in order, and queues must go before their client.
    notices: Owned<rd::rd_kafka_queue_t>,
    pub(super) client: Owned<RDKafka>,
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
            rd::rd_kafka_conf_set_throttle_cb(copy, Some(on_throttle));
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
                let Some(event) = Owned::new(event, rd::rd_kafka_event_destroy) else {
                    return THROTTLES.with_borrow_mut(Vec::pop);
                };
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
