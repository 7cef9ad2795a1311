//! Sends batches of requests to all brokers side by side, and gives up on one that falls silent.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use partwise_core::model::observation::GroupType;
use partwise_core::model::{BrokerId, Name};

use super::all_groups::AllGroups;
use super::client::{Client, Routing};
use super::direct::{Round, Stop};
use super::librdkafka::code::Code;
use super::librdkafka::queue::{Queue, WINDOW};
use super::link::Link;
use super::request::{Answer, Request, Response};
use super::route::Transport;
use crate::io::address::Address;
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
    routing: Routing,
    all_groups: AllGroups,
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
        Exchange {
            queue: Queue::new(Arc::clone(&client.handle)),
            routing: client.routing.clone(),
            all_groups: AllGroups::new(Arc::clone(&client.handle), broker_timeout),
            link: Arc::clone(&client.link),
            broker_timeout,
            timeout,
            brokers: BTreeMap::new(),
            abandoned: BTreeMap::new(),
            sent: 0,
        }
    }

    pub fn set_brokers(&mut self, addresses: &BTreeMap<BrokerId, Address>) {
        self.all_groups.listed.retain(|broker, _| addresses.contains_key(broker));
        if let Some(direct) = self.routing.direct() {
            direct.pool.set_brokers(addresses);
        }
    }

    /// To be called once in each sample for each broker that answers.
    pub fn choose_routes(&self, brokers: &[BrokerId], deadline: Deadline) {
        if let Some(direct) = self.routing.direct() {
            direct.choose_routes(brokers, self.broker_timeout, deadline);
        }
    }

    /// Makes the next request for metadata go to one of `brokers` that answers.
    ///
    /// librdkafka asks the broker that it wrote to most recently, counted in whole seconds. Finding
    /// a broker silent takes longer than that, so a small request to the others afterwards decides.
    pub fn steer_metadata(&mut self, mut brokers: Vec<BrokerId>, deadline: Deadline) {
        loop {
            brokers.retain(|broker| !self.is_silent(*broker));
            let requests = brokers.iter().map(|&broker| (broker, Request::DescribeCluster));
            self.run(requests, deadline, |_| {});
            if !brokers.iter().any(|broker| self.is_silent(*broker)) {
                return;
            }
        }
    }

    /// Groups that exist, and that no request can list or read. A name that is not `wanted` is forgotten.
    pub fn unreadable_groups(
        &mut self,
        wanted: impl Fn(&Name) -> bool,
        deadline: Deadline,
    ) -> &[Name] {
        if self.routing.direct().is_none() && self.every_broker_answers() {
            self.all_groups.look_for_unreadable(deadline);
        }
        self.all_groups.unreadable.retain(wanted);
        &self.all_groups.unreadable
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
        let mut routes = BTreeMap::new();
        for (broker, request) in requests {
            let route = routes.entry(broker).or_insert_with(|| self.routing.to(broker));
            let pending = self.brokers.entry(broker).or_default();
            match route.transport(&request) {
                Some(Transport::Direct) => pending.direct.push(request),
                Some(Transport::Librdkafka) => pending.waiting.push_back(request),
                None => on_response(Response::failed(broker, &request, Code::UNSUPPORTED)),
            }
        }
        self.send_directly(deadline, &mut on_response);
        self.describe_together(deadline, &mut on_response);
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

    fn every_broker_answers(&self) -> bool {
        !self.all_groups.listed.keys().any(|broker| self.is_silent(*broker))
    }

    /// Asks all brokers side by side. A silent one is not asked: librdkafka finds out when it is back.
    fn send_directly(&mut self, deadline: Deadline, on_response: &mut impl FnMut(Response)) {
        let Some(direct) = self.routing.direct() else { return };
        let on_response = RefCell::new(on_response);
        let deliver = |response: Response| on_response.borrow_mut()(response);
        let sent = Cell::new(self.sent);
        let round = &Round { limit: self.broker_timeout, deadline, sent, deliver: &deliver };
        let due = self.brokers.iter_mut().filter(|(_, it)| !it.silent && !it.direct.is_empty());
        let work = due.map(|(&broker, pending)| async move {
            let stop = direct.serve(broker, &mut pending.direct, round).await;
            pending.silent = stop == Some(Stop::Silent);
            if stop == Some(Stop::Failed) {
                for request in pending.direct.drain(..) {
                    (round.deliver)(Response::failed(broker, &request, Code::CONNECTION_FAILED));
                }
            }
        });
        direct.run(join_all(work), deadline);
        self.sent = round.sent.get();
        for (&broker, pending) in &mut self.brokers {
            for request in pending.direct.drain(..) {
                deliver(Response::failed(broker, &request, Code::TIMED_OUT));
            }
        }
    }

    /// Answers with one call the descriptions of classic groups that librdkafka would ask for singly.
    fn describe_together(&mut self, deadline: Deadline, on_response: &mut impl FnMut(Response)) {
        if !self.every_broker_answers() {
            return;
        }
        let waiting = self.brokers.values().flat_map(|pending| &pending.waiting);
        let wanted = waiting.filter_map(classic_group_to_describe).collect();
        let mut described = self.all_groups.describe(wanted, deadline);
        for (&broker, pending) in &mut self.brokers {
            pending.waiting.retain(|request| {
                let found = classic_group_to_describe(request).and_then(|it| described.remove(it));
                let Some((state, members)) = found else { return true };
                let answer = Ok(Answer::Members(state, members));
                on_response(Response { broker, request, answer, at: Instant::now() });
                false
            });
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
                if let Ok(Answer::Groups(groups)) = &answer {
                    self.all_groups.listed.insert(broker, groups.len());
                }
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
                on_response(Response::failed(broker, &request, Code::TIMED_OUT));
            }
        }
        // With nothing in flight, an old time would count against the next request.
        for pending in self.brokers.values_mut().filter(|pending| pending.in_flight.is_empty()) {
            pending.progress = None;
        }
    }
}

fn classic_group_to_describe(request: &Request) -> Option<&Name> {
    match request {
        Request::DescribeGroup(name, GroupType::Classic) => Some(name),
        _ => None,
    }
}
