//! One consumer group: who is in it, and who has which partitions.

use std::collections::BTreeMap;
use std::iter::repeat_n;

use partwise_core::model::assignment::Assignment;
use partwise_core::model::client_id::STAND_IN;
use partwise_core::model::observation::{GroupSample, GroupState, Member};
use partwise_core::model::time::Seconds;
use partwise_core::model::{Name, NameMap, Offsets};

use super::random::Random;
use super::spec::{Commit, GroupChange, GroupSpec};
use super::topic::Topic;
use super::worker::{Context, Cursor, Worker};

/// A rebalance stops all work for about the classic protocol's heartbeat interval.
const REBALANCE_SECONDS: Seconds = 3.0;

/// Workers that compete for a limit keep their shares of it for this long.
const SHARES_LAST: Seconds = 5.0;

#[derive(Debug)]
pub struct Group {
    pub spec: GroupSpec,
    /// The cluster's index of each topic in `spec.costs`.
    topics: Vec<usize>,
    workers: Vec<Worker>,
    stand_ins: u32,
    /// The cursors that no worker has.
    unassigned: Vec<Cursor>,
    members: NameMap<Member>,
    /// Counts the times that all members left, since they come back under new ids.
    restarts: u32,
    stable_from: Seconds,
    shares_drawn: Seconds,
    random: Random,
}

impl Group {
    /// A topic that the cluster lacks is not read.
    pub fn new(mut spec: GroupSpec, now: Seconds, topics: &[Topic], random: Random) -> Group {
        let index = |name: &Name| topics.iter().position(|topic| topic.spec.name == *name);
        spec.costs.retain(|(name, _)| index(name).is_some());
        let mut group = Group {
            topics: spec.costs.iter().filter_map(|(name, _)| index(name)).collect(),
            spec,
            workers: Vec::new(),
            stand_ins: 0,
            unassigned: Vec::new(),
            members: NameMap::new(),
            restarts: 0,
            stable_from: now,
            shares_drawn: now,
            random,
        };
        group.assign(topics);
        group
    }

    pub fn advance(&mut self, look: Seconds, topics: &[Topic]) {
        let mut context = Context { spec: &self.spec, topics, random: &mut self.random };
        for worker in &mut self.workers {
            worker.advance(look, &mut context);
        }
        if self.spec.competes && look - self.shares_drawn >= SHARES_LAST {
            self.shares_drawn = look;
            self.set_costs();
        }
    }

    pub fn change(&mut self, change: GroupChange, now: Seconds, topics: &[Topic]) {
        match change {
            GroupChange::Members(members) => {
                self.spec.members = members;
                self.restarts += u32::from(members == 0);
                self.rebalance(now, topics);
            }
            GroupChange::Rebalance => self.rebalance(now, topics),
            GroupChange::StandIns(count) => {
                self.stand_ins = count;
                self.rebalance(now, topics);
            }
            GroupChange::BalanceTopics => self.spec.balances_topics = true,
            GroupChange::SetMissingOffsets => {
                for cursor in self.cursors_mut() {
                    cursor.committed.get_or_insert(0);
                }
            }
            GroupChange::ScaleCost(factor) => {
                self.spec.costs.iter_mut().for_each(|(_, cost)| *cost *= factor);
                self.set_costs();
            }
            GroupChange::Hang(member) => {
                for worker in self.workers.iter_mut().filter(|worker| worker.member == member) {
                    worker.stop(now);
                    worker.hung = true;
                }
            }
            GroupChange::Resume => self.workers.iter_mut().for_each(|worker| worker.hung = false),
            GroupChange::SkipToEnd => self.reset(now, |cursor| cursor.log(topics).readable),
            GroupChange::Rewind(by) => {
                self.reset(now, |cursor| cursor.log(topics).readable_at(now - by))
            }
        }
    }

    /// Follows a topic that has grown or, losing its offsets, been created again.
    pub fn follow(&mut self, topic: usize, recreated: bool, now: Seconds, topics: &[Topic]) {
        if !self.topics.contains(&topic) {
            return;
        }
        self.rebalance(now, topics);
        for cursor in self.cursors_mut().filter(|cursor| recreated && cursor.topic == topic) {
            cursor.seek(0);
            cursor.committed = None;
        }
    }

    fn reset(&mut self, now: Seconds, to: impl Fn(&Cursor) -> i64) {
        self.workers.iter_mut().for_each(|worker| worker.stop(now));
        for cursor in self.cursors_mut() {
            cursor.seek(to(cursor));
            cursor.committed = Some(cursor.done);
        }
    }

    /// Members commit what they have finished before they give up a partition. A sink drops its
    /// unfinished files.
    fn rebalance(&mut self, now: Seconds, topics: &[Topic]) {
        self.workers.iter_mut().for_each(|worker| worker.stop(now));
        let commits = !matches!(self.spec.commit, Commit::FullFile(_));
        for cursor in self.cursors_mut() {
            if commits && cursor.done > 0 {
                cursor.committed = Some(cursor.done);
            }
            cursor.seek(cursor.committed.unwrap_or(0));
        }
        self.stable_from = now + REBALANCE_SECONDS;
        self.assign(topics);
    }

    fn assign(&mut self, topics: &[Topic]) {
        let mut known: BTreeMap<_, _> =
            self.cursors().map(|c| ((c.topic, c.partition), c.clone())).collect();
        let members = (self.spec.members + self.stand_ins) as usize;
        let mut shares = vec![Vec::new(); members.max(1)];
        let counts: Vec<usize> =
            self.topics.iter().map(|topic| topics[*topic].logs.len()).collect();
        let owners = owners(&counts, shares.len(), self.spec.balances_topics);
        for (cost_index, (&topic, owners)) in self.topics.iter().zip(owners).enumerate() {
            for (partition, member) in owners.into_iter().enumerate() {
                let new = || Cursor::new(topic, cost_index, partition);
                shares[member].push(known.remove(&(topic, partition)).unwrap_or_else(new));
            }
        }
        self.unassigned = if members == 0 { shares.remove(0) } else { Vec::new() };
        self.workers.clear();
        self.members.clear();
        for (member, share) in (0..).zip(shares) {
            self.add_member(member, share);
        }
        self.set_costs();
    }

    fn add_member(&mut self, member: u32, share: Vec<Cursor>) {
        let is_stand_in = member >= self.spec.members;
        if !self.spec.memberless {
            let mut assignment = Assignment::new();
            for cursor in &share {
                let topic = self.spec.costs[cursor.cost_index].0.clone();
                assignment.entry(topic).or_default().push(cursor.partition as u32);
            }
            let id = format!("{}-{}-{member}", self.spec.name, self.restarts);
            let host = Some(format!("10.0.{}.{}", 1 + member / 200, 10 + member % 200).into());
            let client_id =
                if is_stand_in { Some(STAND_IN.into()) } else { self.spec.client_id.clone() };
            self.members.insert(id.into(), Member { host, client_id, assignment });
        }
        if is_stand_in {
            return self.unassigned.extend(share);
        }
        let first_commit = self.stable_from + self.random.between(0.0, self.spec.commit_interval);
        let at_once = if self.spec.parallel { 1 } else { share.len().max(1) };
        for cursors in share.chunks(at_once) {
            self.workers.push(Worker::new(
                member,
                cursors.to_vec(),
                self.stable_from,
                first_commit,
            ));
        }
    }

    /// Where something downstream is the limit, the workers wait their turn for it.
    fn set_costs(&mut self) {
        let mut draw = || if self.spec.competes { self.random.between(0.6, 1.4) } else { 1.0 };
        let shares: Vec<f64> = self.workers.iter().map(|_| draw()).collect();
        let all: f64 = shares.iter().sum();
        for (worker, share) in self.workers.iter_mut().zip(shares) {
            let turn = self.spec.limit.map_or(0.0, |limit| all / share / limit);
            for cursor in &mut worker.cursors {
                cursor.cost = self.spec.costs[cursor.cost_index].1.max(turn);
            }
        }
    }

    fn cursors(&self) -> impl Iterator<Item = &Cursor> {
        self.workers.iter().flat_map(|worker| &worker.cursors).chain(&self.unassigned)
    }

    fn cursors_mut(&mut self) -> impl Iterator<Item = &mut Cursor> {
        self.workers.iter_mut().flat_map(|worker| &mut worker.cursors).chain(&mut self.unassigned)
    }

    pub fn has_members(&self) -> bool {
        !self.members.is_empty()
    }

    pub fn committed(&self, topic: usize, topics: &[Topic]) -> Offsets {
        let mut offsets = vec![None; topics[topic].logs.len()];
        for cursor in self.cursors().filter(|cursor| cursor.topic == topic) {
            offsets[cursor.partition] = cursor.committed;
        }
        offsets
    }

    /// Busy time over messages done on a topic, as the consumers would measure it themselves.
    pub fn measured_cost(&self, topic: usize) -> Option<Seconds> {
        let cursors = self.cursors().filter(|cursor| cursor.topic == topic);
        let (busy, worked) =
            cursors.fold((0.0, 0), |(busy, worked), c| (busy + c.busy, worked + c.worked));
        (worked > 0).then(|| busy / worked as f64)
    }

    pub fn sample(&self, now: Seconds, topics: &[Topic]) -> GroupSample {
        let mut members = self.members.clone();
        let state = if members.is_empty() {
            GroupState::Empty
        } else if now < self.stable_from {
            members.values_mut().for_each(|member| member.assignment.clear());
            GroupState::Rebalancing
        } else {
            GroupState::Stable
        };
        let committed =
            self.topics.iter().map(|&t| (topics[t].spec.name.clone(), self.committed(t, topics)));
        // The broker names no topic on which nothing is committed.
        let committed =
            committed.filter(|(_, offsets)| offsets.iter().any(Option::is_some)).collect();
        GroupSample { state, members, committed, ..GroupSample::default() }
    }
}

/// For topics with so many partitions, the member that gets each. Unless the assignor `balances` over the
/// topics, each is handed out in ranges, as every client does by default.
pub fn owners(partitions: &[usize], members: usize, balances: bool) -> Vec<Vec<usize>> {
    let mut in_turn = (0..members).cycle();
    let of_topic = |&count: &usize| {
        let range =
            |member| repeat_n(member, count / members + usize::from(member < count % members));
        match balances {
            true => in_turn.by_ref().take(count).collect(),
            false => (0..members).flat_map(range).collect(),
        }
    };
    partitions.iter().map(of_topic).collect()
}
