//! Sends batches of requests to all brokers side by side, and gives up on one that falls silent.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::clock::Deadline;
use super::connection::Connection;
use super::direct::Direct;
use super::ffi::{Code, Queue, Reply};
use super::request::{PartitionOffset, Request};
use crate::model::BrokerId;

/// Requests in flight to one broker. It works through them in turn, so more would only blur the
/// time of each read, and hold up a probe on the same connection.
const WINDOW: usize = 32;

/// The wait for a broker that has not been heard from since it fell silent. If it answers later,
/// the next sample waits for it in full.
const BRIEF_PATIENCE: Duration = Duration::from_millis(250);

/// What came of one request.
pub struct Outcome<'a> {
    pub broker: BrokerId,
    pub request: &'a Request,
    pub answer: Result<Answer<'a>, Code>,
    /// The best guess at when the broker read its answer: halfway there and back.
    pub at: Instant,
}

#[derive(Clone, Copy)]
pub enum Answer<'a> {
    /// To `Committed` and `Offsets`.
    Offsets(&'a [PartitionOffset<'a>]),
    Other(&'a Reply<'a>),
}

impl<'a> Outcome<'a> {
    pub fn offsets(&self) -> Result<&'a [PartitionOffset<'a>], Code> {
        let Answer::Offsets(offsets) = self.answer? else { return Err(Code::BAD_REPLY) };
        Ok(offsets)
    }

    pub fn reply(&self) -> Result<&'a Reply<'a>, Code> {
        let Answer::Other(reply) = self.answer? else { return Err(Code::BAD_REPLY) };
        Ok(reply)
    }
}

/// The state of our dealings with one broker.
#[derive(Default)]
struct Lane {
    waiting: VecDeque<Request>,
    in_flight: BTreeMap<usize, (Request, Instant)>,
    /// When it last answered, or was first asked.
    progress: Option<Instant>,
    silent: bool,
}

pub struct Exchange {
    queue: Queue,
    direct: Option<Arc<Direct>>,
    /// How long a broker may go without answering anything.
    patience: Duration,
    /// How long librdkafka waits for a reply, whether or not we do.
    timeout: Duration,
    lanes: BTreeMap<BrokerId, Lane>,
    /// Requests that nobody waits for any more, by ticket. A late answer is a sign of life.
    abandoned: BTreeMap<usize, BrokerId>,
    sent: usize,
}

impl Exchange {
    pub fn new(connection: &Connection, patience: Duration, timeout: Duration) -> Exchange {
        let (lanes, abandoned) = Default::default();
        let (queue, direct) =
            (Queue::new(Arc::clone(&connection.handle)), connection.direct().cloned());
        Exchange { queue, direct, patience, timeout, lanes, abandoned, sent: 0 }
    }

    pub fn requests_sent(&self) -> usize {
        self.sent
    }

    pub fn is_silent(&self, broker: BrokerId) -> bool {
        self.lanes.get(&broker).is_some_and(|lane| lane.silent)
    }

    /// Calls `on_outcome` once for each request, and returns by the deadline.
    pub fn run(
        &mut self,
        requests: impl IntoIterator<Item = (BrokerId, Request)>,
        deadline: Deadline,
        mut on_outcome: impl FnMut(Outcome),
    ) {
        while self.receive(Duration::ZERO, &mut on_outcome) {}
        for (broker, request) in self.take_short_cut(requests, deadline, &mut on_outcome) {
            self.lanes.entry(broker).or_default().waiting.push_back(request);
        }
        loop {
            self.give_up_where_due(deadline, &mut on_outcome);
            self.send();
            if self.lanes.values().all(|lane| lane.in_flight.is_empty()) {
                break;
            }
            let mut wait = deadline.next_wait();
            while self.receive(std::mem::take(&mut wait), &mut on_outcome) {}
        }
        self.lanes.retain(|_, lane| lane.silent);
    }

    /// Waits until librdkafka has finished with every request, so that its client can be destroyed.
    pub fn finish(mut self) {
        while !self.abandoned.is_empty() && self.receive(2 * self.timeout, &mut |_| {}) {}
    }

    /// Returns the requests that are left for librdkafka.
    fn take_short_cut(
        &mut self,
        requests: impl IntoIterator<Item = (BrokerId, Request)>,
        deadline: Deadline,
        on_outcome: &mut impl FnMut(Outcome),
    ) -> Vec<(BrokerId, Request)> {
        let Some(direct) = &self.direct else { return requests.into_iter().collect() };
        let (suitable, mut rest): (Vec<_>, Vec<_>) = (requests.into_iter())
            .partition(|(broker, request)| Direct::carries(request) && !self.is_silent(*broker));
        let remainder = direct.run(suitable, self.patience, deadline, on_outcome);
        self.sent += remainder.sent;
        // Only our link may be dead, so librdkafka gets a brief try and not a second full wait.
        for broker in remainder.silent {
            self.lanes.entry(broker).or_default().silent = true;
        }
        rest.extend(remainder.requests);
        rest
    }

    fn send(&mut self) {
        for (&broker, lane) in &mut self.lanes {
            // A silent broker gets one request, to show whether it is back.
            let window = if lane.silent { 1 } else { WINDOW };
            // Topping up in bulk wakes librdkafka's threads less often.
            if lane.in_flight.len() > window / 2 {
                continue;
            }
            while lane.in_flight.len() < window
                && let Some(request) = lane.waiting.pop_front()
            {
                self.sent += 1;
                let now = Instant::now();
                self.queue.send(broker, &request, self.sent, self.timeout);
                lane.in_flight.insert(self.sent, (request, now));
                lane.progress.get_or_insert(now);
            }
        }
    }

    /// Returns whether a reply came.
    fn receive(&mut self, wait: Duration, on_outcome: &mut impl FnMut(Outcome)) -> bool {
        let Some(reply) = self.queue.next_reply(wait) else { return false };
        let (ticket, answered, now) = (reply.ticket(), reply.was_answered(), Instant::now());
        let late_from = self.abandoned.remove(&ticket);
        for (&broker, lane) in &mut self.lanes {
            if let Some((request, sent)) = lane.in_flight.remove(&ticket) {
                // A broker takes up a request once it has answered the one before.
                let taken_up = lane.progress.map_or(sent, |progress| progress.max(sent));
                let at = taken_up + (now - taken_up) / 2;
                let offsets: Option<Result<Vec<_>, Code>> = match request {
                    Request::Committed(..) => Some(reply.committed().map(Iterator::collect)),
                    Request::Offsets(..) => Some(reply.offsets().map(Iterator::collect)),
                    _ => None,
                };
                let answer = offsets.as_ref().map_or(Ok(Answer::Other(&reply)), |offsets| {
                    offsets.as_deref().map(Answer::Offsets).map_err(|code| *code)
                });
                on_outcome(Outcome { broker, request: &request, answer, at });
                if answered {
                    (lane.silent, lane.progress) = (false, Some(now));
                }
            } else if late_from == Some(broker) && answered {
                lane.silent = false;
            }
        }
        true
    }

    fn give_up_where_due(&mut self, deadline: Deadline, on_outcome: &mut impl FnMut(Outcome)) {
        let (at, out_of_time) = (Instant::now(), deadline.has_passed());
        for (&broker, lane) in &mut self.lanes {
            let patience =
                if lane.silent { BRIEF_PATIENCE.min(self.patience) } else { self.patience };
            let fell_silent = lane.progress.is_some_and(|progress| at - progress > patience)
                && !lane.in_flight.is_empty();
            let still_silent = lane.silent && self.abandoned.values().any(|&owes| owes == broker);
            if !(out_of_time || fell_silent || still_silent) {
                continue;
            }
            lane.silent |= fell_silent;
            lane.progress = None;
            let in_flight = std::mem::take(&mut lane.in_flight);
            self.abandoned.extend(in_flight.keys().map(|&ticket| (ticket, broker)));
            let unanswered = in_flight.into_values().map(|(request, _)| request);
            for request in unanswered.chain(lane.waiting.drain(..)) {
                on_outcome(Outcome { broker, request: &request, answer: Err(Code::TIMED_OUT), at });
            }
        }
        // With nothing in flight, an old time would count against the next request.
        for lane in self.lanes.values_mut().filter(|lane| lane.in_flight.is_empty()) {
            lane.progress = None;
        }
    }
}
