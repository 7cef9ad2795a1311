//! Follows one worker from sample to sample, and shows its commits to each kind of evidence.

use super::assign::WorkerId;
use super::backlog::{BacklogDetector, BusyPeriods, Pace};
use super::commits::{Commit, CommitReader, Depth, Sighting};
use super::limit::stint::{Stint, shortest_stint};
use super::throughput::{BacklogWindows, WindowPair, Windows};
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::model::bounds::Bounds;

/// Whatever handles one message at a time: mostly a member, or one thread of it.
#[derive(Debug)]
pub struct Worker {
    pub id: WorkerId,
    pub since: HistoryTime,
    pub commits: CommitReader,
    pub backlog: BacklogDetector,
    /// Its last commit left work from before the one before.
    pub is_behind: bool,
    /// That work was more than the group may be leaving on purpose.
    pub is_busy: bool,
    /// Since when none of its commits has left such work.
    keeps_up_since: Option<HistoryTime>,
    stint: Option<Box<Stint>>,
    stint_is_telling: bool,
    windows: Windows,
    backlog_windows: BacklogWindows,
}

/// What a worker needs to know of the group's workers as a whole.
#[derive(Debug, Clone, Copy)]
pub struct Crew {
    pub count: u32,
    /// The least that any of them has been behind by since the last deploy.
    pub floor: Depth,
}

/// What a sample showed of a worker.
#[derive(Debug, Default)]
pub struct WorkerStep {
    /// It committed, and had work left over from before its previous commit.
    pub behind: bool,
    /// It moved faster than it can work.
    pub leapt: bool,
    pub windows: Option<WindowPair>,
    pub backlog_windows: Option<WindowPair>,
}

impl Worker {
    pub fn new(id: WorkerId, since: HistoryTime) -> Worker {
        Worker {
            id,
            since,
            commits: CommitReader::default(),
            backlog: BacklogDetector::default(),
            is_behind: false,
            is_busy: false,
            keeps_up_since: None,
            stint: None,
            stint_is_telling: false,
            windows: Windows::default(),
            backlog_windows: BacklogWindows::default(),
        }
    }

    /// Its present stint, if that is long enough to go by.
    pub fn telling_stint(&self) -> Option<&Stint> {
        if self.stint_is_telling { self.stint.as_deref() } else { None }
    }

    /// The messages a second that it has lately got through: its pace if it was busy, and its arrivals
    /// if it kept up.
    pub fn throughput(&self, read: &GroupRead) -> Option<Bounds> {
        if self.is_behind {
            return self.telling_stint().map(Stint::pace);
        }
        let rate = self.id.rate(read.topics, read.context.window);
        let lately = read.now - shortest_stint(read.context.window);
        let has_kept_up = self.keeps_up_since.is_some_and(|since| since <= lately)
            && self.commits.has_committed_since(lately);
        (has_kept_up || rate == 0.0).then_some(Bounds::exactly(rate))
    }

    /// Whether the offsets of its partitions show all that it does, and nobody else's work.
    pub fn can_be_probed(&self) -> bool {
        self.id.threads == 1 && !self.commits.blind && !self.commits.compacted
    }

    pub fn step(&mut self, read: &GroupRead, crew: Crew, found: &mut BusyPeriods) -> WorkerStep {
        let mut step = WorkerStep::default();
        let sighting = self.commits.read(&self.id, crew.count, read);
        if matches!(sighting, Sighting::Displaced) {
            self.backlog.forget(found);
        }
        step.behind = matches!(sighting, Sighting::Compacted);
        let Sighting::Unbroken(commit) = sighting else {
            self.stint = None;
            self.keeps_up_since = None;
            self.backlog.interrupt();
            self.backlog_windows = BacklogWindows::default();
            self.windows.restart(&self.id, read);
            return step;
        };
        if let Some(commit) = commit {
            step.backlog_windows = self.backlog_windows.advance(&commit);
            step.behind = commit.had_work;
            step.leapt = self.follow_backlog(commit, crew, read, found) == Pace::Fast;
        }
        if step.leapt {
            self.windows.restart(&self.id, read);
        } else {
            step.windows = self.windows.advance(&self.id, &self.commits.cursors, read);
        }
        step
    }

    fn follow_backlog(
        &mut self,
        commit: Commit,
        crew: Crew,
        read: &GroupRead,
        found: &mut BusyPeriods,
    ) -> Pace {
        let stint = self.stint.take();
        self.is_behind = commit.had_work;
        self.keeps_up_since =
            if self.is_behind { None } else { self.keeps_up_since.or(Some(commit.interval.start)) };
        self.is_busy = commit.had_work
            && !self.commits.blind
            && commit.behind.is_clear_of(crew.floor, commit.gap);
        if self.commits.blind {
            return Pace::Usual;
        }
        let counts = commit.had_work && commit.interval.start >= read.history.reassigned;
        let interval = counts.then(|| commit.interval.clone());
        let pace = self.backlog.add(commit, found);
        if pace == Pace::Usual
            && let Some(interval) = interval
        {
            let seconds = interval.seconds();
            let mut stint = Stint::extended(stint, interval);
            stint.split.add(&self.commits.cursors);
            if self.is_busy {
                stint.known_busy += seconds;
            }
            // A worker that drains its backlog is at its floor, and is known to have been busy only later.
            if let Some(period) = self.backlog.open() {
                stint.known_busy = stint.known_busy.max(period.end - stint.span.start);
            }
            self.stint_is_telling = stint.is_telling(read.context.window);
            self.stint = Some(stint);
        }
        pace
    }
}
