//! One group of the five weeks, with its topic and its incidents.

use std::f64::consts::TAU;

use partwise_core::model::observation::{GroupSample, GroupState, Member, Reading, TopicSample};
use partwise_core::model::past::PastTopic;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};
use partwise_core::model::usual::{PastPauses, Pause, WaitUnderWay};
use partwise_core::model::{Name, NameMap};

use super::schedule::{Kind, Schedule};
use super::{LENGTH, STEP};
use crate::Random;
use crate::watch::START;

const PARTITIONS: usize = 2;
/// Each group has an incident in each of the spans of `INCIDENTS_APART` that begin on these days.
const INCIDENT_DAYS: [f64; 3] = [15.0, 21.0, 27.0];
const INCIDENTS_APART: Seconds = 3.0 * DAY;
/// An incident must alert within twice the usual wait, plus this.
const ALERT_WITHIN: Seconds = 15.0 * MINUTE;
/// Its page must end within this of the cure.
const CLEARS_WITHIN: Seconds = 15.0 * MINUTE;
/// The days between a monthly job's runs before the last one that the import shows.
const EARLIER_MONTHS: [f64; 3] = [31.0, 30.0, 31.0];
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

impl Incident {
    fn draw_all(kind: Kind, random: &mut Random) -> Vec<Incident> {
        let days: &[f64] = match kind {
            // It runs on the second day and a month later, and the incident takes one of those runs.
            Kind::MonthlyJob if random.between(0.0, 1.0) < 0.5 => &[-3.0],
            Kind::MonthlyJob => &[15.0],
            Kind::ByHand => &[],
            _ => &INCIDENT_DAYS,
        };
        let faults: &[Fault] = match kind {
            Kind::SharedId | Kind::Checkpoints => &[Fault::Down],
            _ => &[Fault::Down, Fault::Hang, Fault::Poison],
        };
        let incident = |day: &f64| Incident {
            fault: faults[random.between(0.0, faults.len() as f64) as usize],
            from: (day * DAY + random.between(0.0, INCIDENTS_APART)).max(HOUR),
            by: None,
            until: None,
        };
        days.iter().map(incident).collect()
    }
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
    /// `zone` is how far local time is ahead of UTC.
    pub(super) fn draw(kind: Kind, zone: Seconds, mut random: Random) -> Group {
        let incidents = Incident::draw_all(kind, &mut random);
        let schedule = Schedule::draw(kind, &mut random);
        let last_month =
            (kind == Kind::MonthlyJob).then(|| schedule.first_run() - zone - schedule.month);
        Group {
            name: format!("{kind:?}").to_lowercase().into(),
            incidents,
            kind,
            schedule,
            traffic: random.between(50.0, 500.0),
            speed: random.between(20.0, 200.0),
            ends: [1_000; PARTITIONS],
            committed: [1_000; PARTITIONS],
            running: false,
            last_commit: 0.0,
            waiting_since: last_month,
            missed_closing: false,
            release: 0,
            next_deploy: random.between(HOUR, 2.0 * DAY),
            old_pods: Vec::new(),
            random,
        }
    }

    /// The last months of a monthly job. It is asked for before the first step.
    pub(super) fn past(&self) -> Option<PastTopic> {
        let last_seen = START + self.waiting_since?;
        let (mut pauses, mut ended) = (Vec::new(), last_seen);
        for seconds in EARLIER_MONTHS.map(|days| days * DAY) {
            let began = ended - seconds;
            let pause = Pause {
                began,
                ended,
                waited_seconds: seconds as f32,
                messages: (seconds / STEP * self.traffic * PARTITIONS as f64) as f32,
                run_began: began,
                run_seconds: 0.0,
                away: true,
                imported: false,
            };
            pauses.insert(0, pause);
            ended = began;
        }
        let commits = self.committed.iter().sum::<i64>() as f64;
        let past = PastPauses {
            pauses,
            first_seen: ended,
            last_seen,
            run_seconds: 0.0,
            had_members: true,
            under_way: Some(WaitUnderWay { since: last_seen, away: true, commits }),
        };
        Some(PastTopic {
            ends: self.ends.map(Some).into(),
            read: START,
            pauses: [(self.name.clone(), past)].into(),
            ..PastTopic::default()
        })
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
        let is_due = goes_on || self.schedule.starts(local, lag, &mut self.random);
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
            !self.missed_closing && self.schedule.looks_like_closing(self.last_commit);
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
        let has_member = self.running && self.kind != Kind::Checkpoints;
        let read = has_member.then(|| self.name.clone()).into_iter().chain(self.other_topic());
        let present = (self.present_name(), sample(read.map(member).collect(), self.committed));
        let old =
            self.old_pods.iter().map(|(name, at, _)| (name.clone(), sample(NameMap::new(), *at)));
        old.chain([present]).collect()
    }
}
