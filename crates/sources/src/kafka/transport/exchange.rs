//! Sends batches of requests to all brokers side by side, and gives up on one that falls silent.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use partwise_core::model::BrokerId;

use super::client::Client;
use super::direct::{Direct, Stop};
use super::librdkafka::code::Code;
use super::librdkafka::queue::{Queue, WINDOW};
use super::link::Link;
use super::request::{Request, Response, Transport};
use crate::kafka::clock::Deadline;

/// The wait for a broker that has not been heard from since it fell silent. If it answers later,
/// the next sample waits for it in full.
const SILENT_BROKER_TIMEOUT: Duration = Duration::from_millis(250);

/// One broker's requests that have no response yet.
#[derive(Default)]
struct Pending {
    /// Those for a direct connection. The next two fields hold those for librdkafka.
    direct: Vec<Request>,
    waiting: VecDeque<Request>,
    in_flight: BTreeMap<usize, (Request, Instant)>,
    /// When it last answered, or was first asked.
    progress: Option<Instant>,
    silent: bool,
}

/// One thread's way to the brokers. A sample and a probe each have their own, on one client.
pub struct Exchange {
    queue: Queue,
    direct: Option<Arc<Direct>>,
    link: Arc<Link>,
    /// How long a broker may go without answering anything, besides what a quota explains.
    broker_timeout: Duration,
    /// How long librdkafka waits for a reply, whether or not we do.
    timeout: Duration,
    brokers: BTreeMap<BrokerId, Pending>,
    /// Requests that nobody waits for any more, by ticket. A late answer is a sign of life.
    abandoned: BTreeMap<usize, BrokerId>,
    /// How many requests have gone over the wire.
    pub sent: usize,
}

impl Exchange {
    pub fn new(client: &Client, broker_timeout: Duration, timeout: Duration) -> Exchange {
        let (brokers, abandoned) = Default::default();
        let (queue, direct) = (Queue::new(Arc::clone(&client.handle)), client.direct().cloned());
        let link = Arc::clone(&client.link);
        Exchange { queue, direct, link, broker_timeout, timeout, brokers, abandoned, sent: 0 }
    }

    pub fn is_silent(&self, broker: BrokerId) -> bool {
        self.brokers.get(&broker).is_some_and(|pending| pending.silent)
    }

    pub fn any_silent(&self) -> bool {
        self.brokers.values().any(|pending| pending.silent)
    }

    /// Calls `on_response` once for each request, and returns by the deadline. Requests of one
    /// kind that follow each other to one broker are joined, where the transport can do that.
    pub fn run(
        &mut self,
        requests: impl IntoIterator<Item = (BrokerId, Request)>,
        deadline: Deadline,
        mut on_response: impl FnMut(Response),
    ) {
        while self.receive(Duration::ZERO, &mut on_response) {}
        for (broker, request) in requests {
            let pending = self.brokers.entry(broker).or_default();
            if request.transports().contains(&Transport::Direct) {
                pending.direct.push(request);
            } else {
                pending.waiting.push_back(request);
            }
        }
        self.send_directly(deadline, &mut on_response);
        loop {
            self.give_up_where_due(deadline, &mut on_response);
            self.send();
            if self.brokers.values().all(|pending| pending.in_flight.is_empty()) {
                break;
            }
            let mut wait = deadline.next_wait();
            while self.receive(std::mem::take(&mut wait), &mut on_response) {}
        }
        self.brokers.retain(|_, pending| pending.silent);
    }

    /// Waits until librdkafka has finished with every request, so that its client can be destroyed.
    pub fn finish(mut self) {
        while !self.abandoned.is_empty() && self.receive(2 * self.timeout, &mut |_| {}) {}
    }

    /// Asks all brokers side by side, and passes on to librdkafka what is left.
    fn send_directly(&mut self, deadline: Deadline, on_response: &mut impl FnMut(Response)) {
        let (on_response, sent) = (RefCell::new(on_response), Cell::new(self.sent));
        let deliver = |response: Response| on_response.borrow_mut()(response);
        if let Some(direct) = &self.direct {
            let due = self.brokers.iter_mut().filter(|(_, b)| !b.silent && !b.direct.is_empty());
            let (limits, sent, deliver) = ((self.broker_timeout, deadline), &sent, &deliver);
            // Only our connection may be dead, so librdkafka gets a brief try at a silent broker.
            let work = due.map(|(&broker, pending)| async move {
                let stop = direct.serve(broker, &mut pending.direct, limits, sent, deliver).await;
                pending.silent = stop == Some(Stop::Silent);
                // To send the rest through librdkafka would get around the quota.
                if stop == Some(Stop::Throttled) {
                    for request in &std::mem::take(&mut pending.direct) {
                        let (answer, at) = (Err(Code::TIMED_OUT), Instant::now());
                        deliver(Response { broker, request, answer, at });
                    }
                }
            });
            direct.run(join_all(work), deadline);
        }
        self.sent = sent.get();
        for (&broker, pending) in &mut self.brokers {
            for request in pending.direct.drain(..) {
                if request.transports().contains(&Transport::Librdkafka) {
                    pending.waiting.push_back(request);
                } else {
                    let is_late = pending.silent || deadline.has_passed();
                    let answer = Err(if is_late { Code::TIMED_OUT } else { Code::UNSUPPORTED });
                    deliver(Response { broker, request: &request, answer, at: Instant::now() });
                }
            }
        }
    }

    fn send(&mut self) {
        for (&broker, pending) in &mut self.brokers {
            // A silent broker gets one request, to show whether it is back.
            let window = if pending.silent { 1 } else { WINDOW };
            // Topping up in bulk wakes librdkafka's threads less often.
            if pending.in_flight.len() > window / 2 {
                continue;
            }
            while pending.in_flight.len() < window
                && let Some(request) = pending.waiting.pop_front()
            {
                self.sent += 1;
                let now = Instant::now();
                self.queue.send(broker, &request, self.sent, self.timeout);
                pending.in_flight.insert(self.sent, (request, now));
                pending.progress.get_or_insert(now);
            }
        }
    }

    /// Returns whether a reply came.
    fn receive(&mut self, wait: Duration, on_response: &mut impl FnMut(Response)) -> bool {
        let Some(reply) = self.queue.next_reply(wait) else { return false };
        let (ticket, now, answer) = (reply.ticket(), Instant::now(), reply.answer());
        let answered = reply.is_from_broker(&answer);
        let late_from = self.abandoned.remove(&ticket);
        for (&broker, pending) in &mut self.brokers {
            if let Some((request, sent)) = pending.in_flight.remove(&ticket) {
                // A broker takes up a request once it has answered the one before.
                let taken_up = pending.progress.map_or(sent, |progress| progress.max(sent));
                let at = taken_up + (now - taken_up) / 2;
                on_response(Response { broker, request: &request, answer, at });
                if answered {
                    self.link.note_reply(broker, now - sent);
                    (pending.silent, pending.progress) = (false, Some(now));
                }
                break;
            } else if late_from == Some(broker) && answered {
                pending.silent = false;
            }
        }
        true
    }

    fn give_up_where_due(&mut self, deadline: Deadline, on_response: &mut impl FnMut(Response)) {
        let (at, out_of_time) = (Instant::now(), deadline.has_passed());
        let (distance, throttle) = (self.link.round_trip(), self.link.throttle_wait());
        for (&broker, pending) in &mut self.brokers {
            let limit =
                if pending.silent { SILENT_BROKER_TIMEOUT + distance } else { Duration::MAX };
            let is_late = |since| at - since > limit.min(self.broker_timeout) + throttle;
            let fell_silent =
                pending.progress.is_some_and(is_late) && !pending.in_flight.is_empty();
            let still_silent =
                pending.silent && self.abandoned.values().any(|&owes| owes == broker);
            if !(out_of_time || fell_silent || still_silent) {
                continue;
            }
            pending.silent |= fell_silent;
            pending.progress = None;
            let in_flight = std::mem::take(&mut pending.in_flight);
            self.abandoned.extend(in_flight.keys().map(|&ticket| (ticket, broker)));
            let unanswered = in_flight.into_values().map(|(request, _)| request);
            for request in unanswered.chain(pending.waiting.drain(..)) {
                let answer = Err(Code::TIMED_OUT);
                on_response(Response { broker, request: &request, answer, at });
            }
        }
        // With nothing in flight, an old time would count against the next request.
        for pending in self.brokers.values_mut().filter(|pending| pending.in_flight.is_empty()) {
            pending.progress = None;
        }
    }
}
