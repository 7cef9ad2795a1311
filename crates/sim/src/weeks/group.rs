//! One group of the five weeks, with its topic and its incidents.

use std::f64::consts::TAU;

use partwise_core::model::observation::{GroupSample, GroupState, Member, Reading, TopicSample};
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};
use partwise_core::model::{Name, NameMap};

use super::schedule::{Kind, Schedule};
use super::{LENGTH, STEP};
use crate::Random;

const PARTITIONS: usize = 2;
/// Each group has an incident in each of the spans of `INCIDENTS_APART` that begin on these days.
const INCIDENT_DAYS: [f64; 3] = [15.0, 21.0, 27.0];
const INCIDENTS_APART: Seconds = 3.0 * DAY;
/// An incident must alert within twice the usual wait, plus this.
const ALERT_WITHIN: Seconds = 15.0 * MINUTE;
/// Its page must end within this of the cure.
const CLEARS_WITHIN: Seconds = 15.0 * MINUTE;
/// A stop this close to the end of a group's hours can't be told from a change of the clocks.
const NEAR_CLOSING: Seconds = 80.0 * MINUTE;
/// Kafka's default `offsets.retention.minutes`, after which the group of an old pod goes.
const OFFSETS_KEPT: Seconds = 7.0 * DAY;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// Its members go, or never come. With a shared id, those of one listener go.
    Down,
    /// Its members stay, and commit nothing.
    Hang,
    /// One partition is stuck.
    Poison,
}

#[derive(Debug, Clone, Copy)]
pub struct Incident {
    pub fault: Fault,
    pub from: Seconds,
    /// By when it must have alerted. That is known once the group has missed its first commit.
    pub by: Option<Seconds>,
    /// When the group read again.
    pub until: Option<Seconds>,
}

pub struct Group {
    /// Also the name of its topic, and the start of its pods' names.
    pub name: Name,
    pub incidents: Vec<Incident>,
    kind: Kind,
    schedule: Schedule,
    /// Messages for each partition and step, on average.
    traffic: f64,
    /// How many times that a running group gets through.
    speed: f64,
    ends: [i64; PARTITIONS],
    committed: [i64; PARTITIONS],
    running: bool,
    /// The local time of its last commit, and since when messages have waited.
    last_commit: Seconds,
    waiting_since: Option<Seconds>,
    /// Its hours have ended since the present incident began.
    missed_closing: bool,
    /// Changes with each deploy, and names the members and the pod.
    release: u64,
    next_deploy: Seconds,
    /// Each with its offsets, and when it stopped.
    old_pods: Vec<(Name, [i64; PARTITIONS], Seconds)>,
    random: Random,
}

impl Group {
    pub(super) fn draw(kind: Kind, mut random: Random) -> Group {
        let incident = |day: &f64| {
            let faults = [Fault::Down, Fault::Hang, Fault::Poison];
            let choices = if kind.is_service() && kind != Kind::SharedId { 3.0 } else { 1.0 };
            let fault = faults[random.between(0.0, choices) as usize];
            let from = day * DAY + random.between(0.0, INCIDENTS_APART);
            Incident { fault, from, by: None, until: None }
        };
        // A monthly job can't show its habit twice in five weeks.
        let days = if kind == Kind::MonthlyJob { &[][..] } else { &INCIDENT_DAYS };
        Group {
            name: format!("{kind:?}").to_lowercase().into(),
            incidents: days.iter().map(incident).collect(),
            kind,
            schedule: Schedule::draw(kind, &mut random),
            traffic: random.between(50.0, 500.0),
            speed: random.between(20.0, 200.0),
            ends: [1_000; PARTITIONS],
            committed: [1_000; PARTITIONS],
            running: false,
            last_commit: 0.0,
            waiting_since: None,
            missed_closing: false,
            release: 0,
            next_deploy: random.between(HOUR, 2.0 * DAY),
            old_pods: Vec::new(),
            random,
        }
    }

    /// The spans in which it must not page: from when it has settled, between its incidents.
    pub fn quiet_spans(&self) -> Vec<(Seconds, Seconds)> {
        let after =
            |incident: &Incident| incident.until.map_or(LENGTH, |until| until + CLEARS_WITHIN);
        let starts = [self.kind.settled()].into_iter().chain(self.incidents.iter().map(after));
        let ends = self.incidents.iter().map(|incident| incident.from).chain([LENGTH]);
        starts.zip(ends).filter(|(from, until)| from < until).collect()
    }

    pub(super) fn step(&mut self, now: Seconds, local: Seconds) {
        let lag = self.lag();
        let goes_on = self.running && lag > 0 && !self.kind.is_service();
        let is_due = goes_on || self.schedule.starts(local, lag);
        self.produce(local);
        let fault = self.fault(now, local, is_due);
        self.running = is_due && fault != Some(Fault::Down);
        if self.running && fault.is_none() && now >= self.next_deploy {
            self.deploy(now);
        }
        let working = match fault {
            _ if !self.running => 0,
            Some(Fault::Hang) => 0,
            Some(Fault::Poison) => 1,
            _ => PARTITIONS,
        };
        for (committed, end) in self.committed.iter_mut().zip(self.ends).take(working) {
            *committed = end.min(*committed + (self.speed * self.traffic) as i64);
        }
        if working == PARTITIONS {
            (self.last_commit, self.waiting_since) = (local, None);
        } else if self.lag() > 0 {
            self.waiting_since.get_or_insert(now);
        }
        self.old_pods.retain(|(.., stopped)| now - stopped < OFFSETS_KEPT);
    }

    fn lag(&self) -> i64 {
        self.ends.iter().sum::<i64>() - self.committed.iter().sum::<i64>()
    }

    /// Traffic is highest by day. A group that is scaled to zero gets a burst about once an hour.
    fn produce(&mut self, local: Seconds) {
        let mean = match self.kind {
            Kind::ScaledToZero if self.random.between(0.0, HOUR) > STEP => 0.0,
            _ => self.traffic * (1.0 - 0.7 * (TAU * local / DAY).cos()),
        };
        self.ends.iter_mut().for_each(|end| *end += self.random.poisson(mean));
    }

    /// The fault that holds now. It is mended an hour after it had to alert.
    fn fault(&mut self, now: Seconds, local: Seconds, is_due: bool) -> Option<Fault> {
        let has_lag = self.lag() > 0;
        let incident = self.incidents.iter_mut().find(|it| it.from <= now && it.until.is_none())?;
        self.missed_closing |= !self.schedule.is_open(local);
        let near_closing =
            !self.missed_closing && !self.schedule.is_open(self.last_commit + NEAR_CLOSING);
        if incident.by.is_none() && is_due && has_lag && !near_closing {
            let usual_wait = now - self.waiting_since.unwrap_or(now);
            incident.by = Some(now + usual_wait + ALERT_WITHIN);
        }
        if is_due && incident.by.is_some_and(|by| now >= by + HOUR) {
            (incident.until, self.missed_closing) = (Some(now), false);
            return None;
        }
        Some(incident.fault)
    }

    fn deploy(&mut self, now: Seconds) {
        if self.kind == Kind::PerPod {
            self.old_pods.push((self.present_name(), self.committed, now));
        }
        self.release += 1;
        self.next_deploy = now + self.random.between(HOUR, 3.0 * DAY);
    }

    fn present_name(&self) -> Name {
        let id = (self.release + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        if self.kind == Kind::PerPod {
            format!("{}-{id:016x}", self.name).into()
        } else {
            self.name.clone()
        }
    }

    /// A shared id also reads a topic that is always quiet, and whose listener never fails.
    fn other_topic(&self) -> Option<Name> {
        (self.kind == Kind::SharedId).then(|| format!("{}-other", self.name).into())
    }

    pub(super) fn topics(&self) -> impl Iterator<Item = (Name, Reading<TopicSample>)> {
        let read = |ends: [i64; PARTITIONS]| {
            Reading::of(TopicSample { end: ends.map(Some).into(), ..TopicSample::default() })
        };
        let other = self.other_topic().map(|name| (name, read([0; PARTITIONS])));
        other.into_iter().chain([(self.name.clone(), read(self.ends))])
    }

    pub(super) fn samples(&self) -> Vec<(Name, Reading<GroupSample>)> {
        let sample = |members: NameMap<Member>, committed: [i64; PARTITIONS]| {
            Reading::of(GroupSample {
                state: if members.is_empty() { GroupState::Empty } else { GroupState::Stable },
                members,
                committed: [(self.name.clone(), committed.map(Some).into())].into(),
                ..GroupSample::default()
            })
        };
        let member = |topic: Name| {
            let id = format!("{topic}-{}", self.release).into();
            let assignment = [(topic, (0..PARTITIONS as u32).collect())].into();
            (id, Member { assignment, ..Member::default() })
        };
        let read = self.running.then(|| self.name.clone()).into_iter().chain(self.other_topic());
        let present = (self.present_name(), sample(read.map(member).collect(), self.committed));
        let old =
            self.old_pods.iter().map(|(name, at, _)| (name.clone(), sample(NameMap::new(), *at)));
        old.chain([present]).collect()
    }
}
